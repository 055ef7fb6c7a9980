"""The derivative of one formula, a rule at a time, from the outside in."""

from collections import Counter
from dataclasses import dataclass

from derive.algebra.rules.sums import within
from derive.calculus.dependence import Kind
from derive.calculus.derivation import Step
from derive.calculus.pullbacks import UNREMARKABLE, describe, rule_name
from derive.calculus.sweep import Flow, Range, Site, Sweep, Trail, close
from derive.core import build
from derive.core.build import add, mul
from derive.core.term import BINDERS, ONE, Term

MAX_STEPS = 10
MAX_TERMS = 8


@dataclass(frozen=True, slots=True)
class Pending:
    """A node whose derivative is still to take, with its adjoint, inside the sums over `ranges`."""

    node: Term
    adjoint: Term
    ranges: tuple[Range, ...] = ()


def lecture(sweep: Sweep, left: Term, formula: Term, result: Term) -> list[Step]:
    """A chain that starts from `left`, the derivative of `formula`, and ends in `result`."""
    normal, polish = sweep.simplifier.normal, sweep.simplifier.polish
    parts: list[Pending | Term] = [Pending(formula, ONE)] if sweep.live(formula) else []
    steps: list[Step] = []
    before = normal(build.diff(formula, sweep.variable))
    rules = ["constant"] if not parts else []
    while (waiting := [p for p in parts if isinstance(p, Pending)]) and len(steps) < MAX_STEPS:
        parts = _next(sweep, parts, waiting, Trail(rules))
        if len(parts) > MAX_TERMS:
            break
        terms = [normal(_unfinished(sweep, part) if isinstance(part, Pending) else part) for part in parts]
        counts = Counter(terms)  # the two halves of a product rule are often one term twice
        terms = [term if count == 1 else normal(mul(build.num(count), term)) for term, count in counts.items()]
        right = add(build.zeros(result.shape), *map(polish, terms))
        if normal(right) != before:
            steps.append(Step(left, right, describe(rules)))
            before, rules = normal(right), []
    if steps and before == normal(result):
        return [*steps[:-1], Step(left, result, steps[-1].rule)]
    last = describe(rules) if rules else "chain rule" if waiting else "simplify"
    return [*steps, Step(left, result, last)] if result != left else steps


def _next(sweep: Sweep, parts: list[Pending | Term], waiting: list[Pending], trail: Trail) -> list[Pending | Term]:
    """One rule, wherever it applies. A defined name waits until all the ways to it have been collected."""

    def urgency(part: Pending) -> tuple[int, bool, bool]:
        # A slight rule goes first, so that the terms keep in step and may meet.
        height = max(map(sweep.dependence.height, part.node.free), default=0)
        return height, not _is_defined(sweep, part.node), _rule(sweep, part.node) in UNREMARKABLE

    first = max(waiting, key=urgency)
    alike = [part for part in waiting if (part.node, part.ranges) == (first.node, first.ranges)]
    if len(alike) > 1:
        trail.rules.append("collect terms")
        merged = Pending(first.node, sweep.simplifier.shorten(add(*(part.adjoint for part in alike))), first.ranges)
        return [merged if part is first else part for part in parts if part is first or part not in alike]
    rule = _rule(sweep, first.node)
    due = [part for part in waiting if _rule(sweep, part.node) == rule and urgency(part)[1] == urgency(first)[1]]
    advanced = (_advance(sweep, part, trail) if isinstance(part, Pending) and part in due else [part] for part in parts)
    return [new for group in advanced for new in group]


def _own_term(sweep: Sweep, node: Term) -> bool:
    """Whether the node is a sum over the members of the variable's family, each in a term of its own."""
    if node.op != "sum" or len(sweep.variable.args) != 1:
        return False
    moving = [name for name in node.args[0].free if sweep.live(name)]
    return len(moving) == 1 and moving[0].data == sweep.variable.data and moving[0].args == (node.args[1],)


def _is_defined(sweep: Sweep, node: Term) -> bool:
    return node.op == "sym" and sweep.dependence.kind(node) is Kind.DEFINED


def _rule(sweep: Sweep, node: Term) -> str:
    if _is_defined(sweep, node):
        inner = _rule(sweep, sweep.dependence.body(node))
        return "definition" if inner in UNREMARKABLE else inner
    return "only one term depends on it" if _own_term(sweep, node) else rule_name(node, sweep.live)


def _finished(sweep: Sweep, flow: Flow, ranges: tuple[Range, ...]) -> list[Pending | Term]:
    for each in ranges:
        flow = close(flow, each)
    return [sweep.arrive(site, g) for site, g in flow]


def _unfinished(sweep: Sweep, part: Pending) -> Term:
    term = sweep.unknown(part.node, part.adjoint)
    for each in part.ranges:
        term = build.over("sum", term, *each)
    return term


def _is_linear_map(sweep: Sweep, node: Term) -> bool:
    moving = [argument for argument in node.args if sweep.live(argument)]
    return node.op == "matmul" and len(moving) == 1 and moving[0].op in ("sym", "transpose")


def _advance(sweep: Sweep, part: Pending, trail: Trail) -> list[Pending | Term]:
    """Apply the node's rule, and go on through what is too slight, or of too high an order, to stop at."""
    node, g, ranges, variable = part.node, part.adjoint, part.ranges, sweep.variable
    value, rule = node, _rule(sweep, node)
    while _is_defined(sweep, node):
        node = sweep.dependence.body(node)
    if node.op == "sym" or sweep.is_unknown(node):
        trail.rules += ["definition"] * (node is not value)
        return (
            [_unfinished(sweep, Pending(node, g, ranges))]
            if sweep.is_unknown(node)
            else _finished(sweep, [(Site(node), g)], ranges)
        )
    if _own_term(sweep, node):
        body, index, low, high = node.args
        own = sweep.variable.args[0]
        following = [(build.substitute(body, {index: own}), mul(within(sweep.simplifier.normal, own, low, high), g))]
    elif node.op == "sum" and node.args[1] not in g.free:
        body, index, low, high = node.args
        following, ranges = [(body, g)], ((index, low, high), *ranges)
    elif node.op in BINDERS or node.op == "expect":
        return _finished(sweep, sweep(node, g, trail), ranges)
    else:
        following = list(sweep.pull_back(node, g, value))
    trail.rules.append(rule)
    parts: list[Pending | Term] = []
    for argument, adjoint in following:
        inner = Pending(argument, sweep.simplifier.shorten(adjoint), ranges)
        writable = argument.is_scalar or variable.is_scalar or (argument.is_vector and variable.is_vector)
        slight = _rule(sweep, argument) in UNREMARKABLE
        if rule in UNREMARKABLE or rule == "definition":
            slight = slight or (
                _is_linear_map(sweep, argument) and not (node.is_scalar and node is part.node and g == ONE)
            )
        else:
            slight = slight and argument.op not in ("add", "mul", "sum")
        final = (argument.op == "sym" and not _is_defined(sweep, argument)) or sweep.is_unknown(argument)
        stops = writable and not slight and not final
        parts += [inner] if stops else _advance(sweep, inner, trail)
    return parts


def inner_matrices(sweep: Sweep, formula: Term) -> list[Term]:
    """The parts of a formula that a lecture would name, since a matrix's derivative by a matrix can't be written."""
    found: dict[Term, None] = {}
    pending = [formula]
    while pending:
        node = pending.pop()
        if node.op == "inverse" and sweep.live(node):
            found[node] = None
        elif node.op in ("norm", "det", "logsumexp") and node.args[0].op != "sym" and sweep.live(node.args[0]):
            found[node.args[0]] = None
        elif node.op not in BINDERS and node.op not in ("sym", "call", "diff", "at", "expect"):
            pending += reversed(node.args)
    return list(found)

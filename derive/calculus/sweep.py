"""One backward pass through one formula, down to the names in it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from derive.algebra.rules.sums import solve_for, within
from derive.algebra.simplifier import Simplifier
from derive.calculus.dependence import Dependence, Kind, gap
from derive.calculus.naming import FOR_VECTORS, Names
from derive.calculus.preparation import renamed
from derive.calculus.pullbacks import STEPPED, has_kink, no_rule, pull_back, rule_name, with_derivative
from derive.core import build
from derive.core.build import add, matmul, mul, transpose
from derive.core.term import BINDERS, ONE, Term
from derive.errors import UnsupportedError

Range = tuple[Term, Term, Term]  # index, low, high
Hold = Callable[[Term, Term, "Trail"], Term]  # (node, its adjoint, the way there) -> the adjoint, or a name for it


@dataclass(frozen=True, slots=True)
class Site:
    """A name that an adjoint has reached, once for each value of the indices in `ranges`, innermost first."""

    name: Term
    ranges: tuple[Range, ...] = ()


Flow = list[tuple[Site, Term]]


@dataclass
class Trail:
    """What a pass went through."""

    rules: list[str] = field(default_factory=list)
    kinks: list[str] = field(default_factory=list)
    jumps: bool = False
    remarks: list[str] = field(default_factory=list)
    passed: list[tuple[Term, str]] = field(default_factory=list)  # each node, with its rule

    def rules_to(self, term: Term) -> list[str]:
        """The rules on the way to one term, without those of the other branches."""
        names = {name.data for name in term.free}
        return [
            rule
            for node, rule in self.passed
            if rule == "unknown function" or names <= {name.data for name in node.free}
        ]


class Sweep:
    def __init__(self, dependence: Dependence, simplifier: Simplifier, names: Names) -> None:
        self.dependence = dependence
        self.variable = dependence.variable
        self.live = dependence.live
        self.simplifier = simplifier
        self.names = names

    def __call__(
        self, formula: Term, seed: Term, trail: Trail, name: Term | None = None, hold: Hold | None = None
    ) -> Flow:
        """`name` is what the formula defines. A shared subterm is passed once, with all of its adjoint."""
        flow: Flow = []
        adjoints = {formula: [seed]}
        order = self._order(formula)
        while order:
            node = order.pop()
            if node not in adjoints:
                continue
            g = self.simplifier.shorten(add(*adjoints.pop(node)))
            if g == build.zeros(g.shape):
                continue
            if node.op == "sym" and self.dependence.kind(node) is not Kind.OPAQUE:
                flow.append((Site(node), g))
                continue
            g = hold(node, g, trail) if hold else g
            self._record(node, trail)
            if node.op in BINDERS or node.op == "expect":
                flow += self._through_binder(node, g, trail)
            elif self.is_unknown(node):
                flow.append((Site(self.variable), self.unknown(node, g)))
            else:
                for argument, adjoint in self.pull_back(node, g, name if name and node is formula else node):
                    if argument not in adjoints and argument not in node.args and argument not in order:
                        order.append(argument)  # a rule made it up
                    adjoints.setdefault(argument, []).append(adjoint)
        return flow

    def _order(self, formula: Term) -> list[Term]:
        """The nodes that depend on the variable, each after its arguments."""
        order: dict[Term, None] = {}

        def visit(node: Term) -> None:
            if node not in order and self.live(node):
                if node.op not in BINDERS and node.op not in ("sym", "expect"):
                    for argument in reversed(node.args):
                        visit(argument)
                order[node] = None

        visit(formula)
        return list(order)

    def _record(self, node: Term, trail: Trail) -> None:
        rule = "unknown function" if node.op == "sym" else rule_name(node, self.live)
        if node.op != "indicator":
            trail.rules.append(rule)
            trail.passed.append((node, rule))
        if has_kink(node):
            trail.kinks.append(rule)
        trail.jumps |= node.op in STEPPED

    def pull_back(self, node: Term, g: Term, value: Term) -> Iterator[tuple[Term, Term]]:
        return self._through_call(node, g) if node.op == "call" else pull_back(node, g, value, self.live)

    def is_unknown(self, node: Term) -> bool:
        """Whether the chain rule stops here, at something that depends on the variable in a way that is not given."""
        if node.op in ("sym", "diff", "at"):
            return node.op != "sym" or self.dependence.kind(node) is Kind.OPAQUE
        if node.op != "call":
            return False
        opaque = any(self.dependence.kind(name) is Kind.OPAQUE for name in node.free)
        return opaque or self.dependence.context.lookup(node) is not None or node.is_matrix

    def unknown(self, node: Term, g: Term) -> Term:
        return with_derivative(node, g, self.variable, self.names.index(node, g, self.variable))

    def _through_call(self, node: Term, g: Term) -> Iterator[tuple[Term, Term]]:
        context = self.dependence.context
        for place, argument in enumerate(node.args):
            if not self.live(argument):
                continue
            index = self.names.index(node, g)
            whole = argument.args[0] if argument.op in ("entry", "row", "column") else argument
            others = context.reach(*node.args[:place], *node.args[place + 1 :])
            if whole.op == "sym" and whole.data not in others:
                yield argument, with_derivative(node, g, argument, index)
                continue
            slot = build.sym(self.names.spare(FOR_VECTORS[2:]), shape=argument.shape)
            general = with_derivative(
                node.with_args((*node.args[:place], slot, *node.args[place + 1 :])), g, slot, index
            )
            slopes = (part for part in general.walk() if part.op == "diff" and part.args[1] == slot)
            yield argument, build.substitute(general, {slope: build.at(slope, slot, argument) for slope in slopes})

    def _through_binder(self, node: Term, g: Term, trail: Trail) -> Flow:
        if node.op in ("limit", "order", "argmaxover", "argminover", "average", "masses", "total"):
            raise no_rule(f"the {rule_name(node, self.live)}")
        if node.op in ("expect", "integral"):
            return self._through_average(node, g, trail)
        if node.args[1] in g.free:
            node = renamed(node, self.names.index(node, g, self.variable))
        body, index, low, high = node.args
        if node.op == "stack":
            g = build.row(g, index)
        elif node.op == "prod":
            if body.is_matrix:
                raise no_rule("a product of matrices over an index")
            g = mul(g, build.div(node, body))
        elif node.op != "sum":
            g = mul(g, build.indicator(build.rel(body, "=", node)))
        return close(self(body, g, trail), (index, low, high))

    def _through_average(self, node: Term, g: Term, trail: Trail) -> Flow:
        body = node.args[0]
        # The adjoint may be random itself, so it stays outside where it can.
        outside, inside = (g, ONE) if g.is_scalar else (ONE, g)
        flow = [
            (site, mul(outside, Term(node.op, (part, *node.args[1:]), None, part.shape)))
            for site, part in self(body, inside, trail)
        ]
        if node.op == "integral":
            for sign, end in zip((-1, 1), node.args[2:], strict=True):
                if self.live(end):
                    value = self.dependence.context.replace(body, {node.args[1]: end})
                    flow += self(end, mul(build.num(sign), matmul(transpose(g), value)), trail)
        return flow

    def arrive(self, site: Site, g: Term) -> Term:
        """What an adjoint at a member of the variable's family gives the variable itself."""
        ranges = list(site.ranges)
        own = list(site.name.args)
        for place, wanted in enumerate(self.variable.args):
            if gap(own[place], wanted) == 0:
                continue
            found = next((each for each in ranges if each[0] in own[place].free), None)
            index = found[0] if found else next((n for n in own[place].free if n not in wanted.free), None)
            value = solve_for(index, own[place], wanted) if index else None
            change = {index: value} if index and value else {}
            if found and value:
                ranges.remove(found)
                mask = within(self.simplifier.normal, value, *found[1:])
            else:
                mask = build.delta(own[place], wanted)
                change = {} if found else change
            g = mul(mask, build.substitute(g, change))
            own = [build.substitute(other, change) for other in own]
            ranges = [(k, build.substitute(low, change), build.substitute(high, change)) for k, low, high in ranges]
        if g.shape != self.variable.shape:
            first, second = build.spell(site.name), build.spell(self.variable)
            raise UnsupportedError(f"{first} and {second} differ in shape, yet may be one; give the index a value")
        for each in ranges:
            g = build.over("sum", g, *each)
        return g


def close(flow: Flow, over: Range) -> Flow:
    """The flow outside a sum, from the flow inside it."""
    index = over[0]
    return [
        (Site(site.name, (*site.ranges, over)), g)
        if index in site.name.free or any(index in bound.free for each in site.ranges for bound in each[1:])
        else (site, build.over("sum", g, *over))
        for site, g in flow
    ]

"""An optimum over a function or a density, as one over the list of its values."""

from collections.abc import Callable
from dataclasses import replace

from derive.algebra.simplifier import Simplifier
from derive.calculus.derivation import Step
from derive.calculus.expressions.written import rewrite, with_definitions
from derive.calculus.naming import Names
from derive.calculus.solving.solution import Solution
from derive.calculus.solving.tidying import tidied
from derive.core import build
from derive.core.context import Context, Definition
from derive.core.operators import apply
from derive.core.term import ONE, PI, ZERO, Term
from derive.errors import UnsupportedError
from derive.notation.latex.printer import to_latex

FUNCTIONS = ("density", "entrywise", "call")
_UNNAMED = build.sym(r"\varsigma")
_COUNT = build.sym(r"\text{outcomes}")


def over_what_is_named(term: Term, context: Context) -> Term:
    r"""Below an `\arg\max`, a bare letter stands for the function `p(y)`, or for all of the `p_k`, that it begins."""
    first, *rest = term.args if term.op == "add" else (term,)
    if first.op not in ("argmin", "argmax", "argminover", "argmaxover", "minover", "maxover"):
        return term
    body, letter = _with_one_outcome(build.add(first.args[0], *rest), context), first.args[1]
    name = letter.name if letter.op == "sym" and not letter.args else r"\pi" if letter == PI else None
    nodes = [node for formula in context.formulas(body) for node in formula.walk()]
    named = [node for node in nodes if name and node != letter and _letter(node) == name]
    if not named or (letter in nodes and all(node.op != "density" for node in named)):
        return term
    if not first.op.startswith("arg"):
        raise UnsupportedError(rf"over all of ${name}$, ask for the \arg\max or the \arg\min")
    plain = [node for node in named if all(arg.op == "sym" and not arg.args for arg in node.args)]
    if letter in nodes or not plain:
        raise UnsupportedError(
            rf"cannot tell what ${name}$ ranges over; make it a vector, as in {name} \in \mathbb{{R}}^K"
        )
    constraints = () if first.op.endswith("over") else first.args[2:]
    return Term("argmin" if "min" in first.op else "argmax", (body, plain[0], *constraints), None, plain[0].shape)


def _with_one_outcome(term: Term, context: Context) -> Term:
    r"""`KL(p \| q)` names no outcome. It gets that of the other densities."""
    outcomes = {node.data.over for node in term.walk() if node.op == "density"} - {(_UNNAMED.name,)}
    (label, *_), *others = outcomes or [(Names(context.taken | context.reach(term)).take(("x", "y", "z")),)]

    def relabelled(node: Term) -> Term:
        args = tuple(map(relabelled, node.args))
        if node.op == "density" and node.data.over == (_UNNAMED.name,):
            return Term(node.op, args, node.data._replace(over=(label,)), node.shape)
        return build.sym(label) if node == _UNNAMED else node.with_args(args)

    return relabelled(term) if not others and _UNNAMED in term.walk() else term


def _letter(node: Term) -> str | None:
    if node.op == "density":
        return str(node.data.name).partition("(")[0]
    return node.name.removesuffix("_{#}") if node.op in ("sym", *FUNCTIONS) else None


def over_its_values(term: Term, context: Context, optimum: Callable[[Term, Context], Solution]) -> Solution:
    """A density must also sum to 1."""
    body, function, *constraints = term.args
    lists = _Lists(function)
    variable = lists.member(function, lists.value)
    if function.op == "density":
        constraints = list(dict.fromkeys([build.rel(build.total_over(function, lists.value), "=", ONE), *constraints]))
    parts = [lists.listed(with_definitions(part, context)) for part in (body, *constraints)]
    positive = (
        build.rel(ZERO, "<", own) for own, node in lists.nodes.items() if node.op == "density" and own != variable
    )
    listed = Term(term.op, (parts[0], variable, *dict.fromkeys(parts[1:])), None, term.shape)
    found = optimum(listed, context.assuming(*positive))

    def restored(step: Step) -> Step:
        left = term if step.left == listed else lists.restored(step.left)
        return replace(step, left=left, right=lists.restored(step.right))

    steps = tuple(map(restored, found.steps))
    named = context.extended(Definition(step.left, step.right) for step in steps if step.defines)
    others = tuple(map(lists.restored, found.others))
    result = lists.restored(found.result)
    if (shorter := rewrite(result, _whole_mass)) != result:
        result = tidied(shorter, Simplifier(named))
        steps = (*steps, Step(term, result, "a density sums to 1"))
    return replace(found, subject=term, result=result, others=others, steps=steps, context=named)


def _whole_mass(node: Term) -> Term | None:
    if node.op != "total" or (density := node.args[0]).op != "density" or len(density.data.over) != 1:
        return None
    outcome = density.args[-len(density.data.given) - 1]
    return ONE if outcome == node.args[1] and sum(outcome in own.free for own in density.args) == 1 else None


class _Lists:
    """Each function of the value that is summed over becomes a family, with that value as its index."""

    def __init__(self, function: Term) -> None:
        slots = function.data if function.op == "density" else None
        self.value = function.args[-len(slots.given) - 1] if slots else function.arguments[0]
        if self.value.op != "sym" or not self.value.is_scalar or (slots and len(slots.over) != 1):
            raise UnsupportedError("an optimum over a function is found for a function of one scalar name")
        self.nodes: dict[Term, Term] = {}  # each family's member at `value`, and what it stands for

    def member(self, node: Term, value: Term) -> Term:
        general = build.substitute(node, {value: self.value})
        written = to_latex(build.substitute(general, {self.value: _UNNAMED}))
        known = build.sym(written.replace(_UNNAMED.name, "#"), *(self.value,) * written.count(_UNNAMED.name))
        self.nodes[known] = general
        return known.with_args((value,) * len(known.args))

    def listed(self, term: Term, running: Term | None = None) -> Term:
        if term.op == "divergence" and term.args[0].op == term.args[1].op == "masses":
            first, second = (build.substitute(own.args[0], {own.args[1]: self.value}) for own in term.args)
            return self.listed(build.total_over(build.mul(first, apply("log", build.div(first, second))), self.value))
        if term.op == "average" and term.args[2].op == "masses":
            body, name, (mass, own) = *term.args[:2], term.args[2].args
            return self.listed(build.total_over(build.mul(build.substitute(mass, {own: name}), body), name))
        if term.op in ("total", "sum") and running is None:
            return build.over("sum", self.listed(term.args[0], term.args[1]), term.args[1], ONE, _COUNT)
        if term.op in FUNCTIONS and running in term.free:
            return self.member(term, running)
        return term.with_args(tuple(self.listed(arg, running) for arg in term.args))

    def restored(self, term: Term) -> Term:
        if term.op == "sym" and (node := self.nodes.get(term.with_args((self.value,) * len(term.args)))):
            return build.substitute(node, {self.value: term.args[0]})
        args = tuple(map(self.restored, term.args))
        if term.op == "sum" and term.args[3] == _COUNT:
            name = args[1] if self.value in args[0].free else self.value  # q(i) would read as another density
            return build.total_over(build.substitute(args[0], {args[1]: name}), name)
        return term.with_args(args)

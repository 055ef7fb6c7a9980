"""What samples are asked of an arg max or an arg min."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from derive.checking.movable import free_names
from derive.checking.question import Test
from derive.checking.wording import as_positive
from derive.core import build
from derive.core.context import Context
from derive.core.operators import apply
from derive.core.term import TRUE, TWO, ZERO, Term
from derive.errors import UnsupportedError
from derive.meaning import conventions
from derive.meaning.names import lone_name
from derive.meaning.trees import core, factors, scripted, spell, swap, terms_of, unscripted
from derive.numeric.compare import compare
from derive.syntax.tree import Node

SCALES = (conventions.POSITIVE | conventions.RATE) - conventions.COUNT
APPLIED = ("call", "entrywise", "density")


def without_their_set(left: Node, right: Node) -> tuple[Node, ...] | None:
    r"""Two optima over one set that is only named, as `\theta \in \Theta` is, each over its bare variable."""
    heads = [factors(terms_of(side)[0])[0] for side in (left, right)]
    below = unscripted(heads[0])[1]
    if any(word.text not in ("argmin", "argmax") or own != below for word, own, _ in map(unscripted, heads)):
        return None
    if len(below.children) != 3 or below.children[1].text != r"\in":
        return None
    variable, _, among = below.children
    if not (lone_name(variable) and lone_name(among)) or r"\mathbb" in spell(among):
        return None
    return tuple(
        swap(side, head, scripted(core(head), variable)) for head, side in zip(heads, (left, right), strict=True)
    )


def over_any_set(terms: Sequence[Term], context: Context) -> Iterator[Test]:
    """The set may leave out the best point of all, so the objectives must also rank any two points alike."""
    if (alike := alike_objectives(terms[0], terms[1], context)) is None:
        raise UnsupportedError("cannot compare these optima over a set that has no formula")
    yield with_positive_scales(alike if _has_a_pole(*terms[:2]) else _ranked(alike, *terms[:2]))


def _ranked(alike: Test, left: Term, right: Term) -> Test:
    variable = left.args[1]
    rival = build.sym(f"rival {variable.name}", shape=variable.shape)

    def with_rank(direction: Term, best: Term) -> Term:
        gain = build.sub(_gain(best), build.at(_gain(best), variable, rival))
        return build.mul(build.add(TWO, apply("sign", gain)), direction)

    return replace(alike, left=with_rank(alike.left, left), right=with_rank(alike.right, right))


def _has_a_pole(*optima: Term) -> bool:
    """Across one, an objective jumps against the way that it improves."""
    powers = ((node.args, best.args[1]) for best in optima for node in best.args[0].walk() if node.op == "pow")
    return any(
        exponent.op == "num" and exponent.value < 0 and variable in base.free and base.ops.isdisjoint(("norm", "exp"))
        for (base, exponent), variable in powers
    )


def _gain(best: Term) -> Term:
    return best.args[0] if best.op == "argmax" else build.neg(best.args[0])


def unsearchable(terms: Sequence[Term], context: Context) -> str | None:
    """The variable of an optimum that samples would hold still: a function, a distribution, or a random name."""
    for best in (node for term in context.formulas(*terms) for node in term.walk()):
        if best.op in ("argmin", "argmax"):
            moved = {node.name for node in best.args[1].walk() if node.op == "sym"}
            nodes = [node for term in context.formulas(best.args[0]) for node in term.walk()]
            still = {node.data.family if node.op == "density" else node.name for node in nodes if node.op in APPLIED}
            still |= {name.name for node in nodes if node.op == "expect" for one in node.args[1:] for name in one.free}
            if found := moved & (still | context.random):
                return min(found)
    return None


def alike_objectives(left: Term, right: Term, context: Context) -> Test | None:
    """Two objectives that improve in the same direction everywhere have the same optimum."""
    if not {left.op, right.op} <= {"argmin", "argmax"} or left.args[1:] != right.args[1:] or left.args[1].op != "sym":
        return None
    if unsearchable((left, right), context):
        return None

    def direction(best: Term) -> Term:
        slope = build.diff(_gain(best), best.args[1])
        return apply("sign", slope) if slope.is_scalar else build.div(slope, apply("norm", slope, build.num(2)))

    complaint = "the two objectives do not improve in the same direction"
    alike = Test(direction(left), "=", direction(right), context, complaint=complaint, is_only_sufficient=True)
    return _ranked(alike, left, right) if _has_a_pole(left, right) else alike


def with_positive_scales(test: Test) -> Test:
    """A deviation or a step size that was left unsaid to be positive would turn an objective round."""
    names = (name for name in free_names(build.sub(test.left, test.right), test.context) if name.is_scalar)
    scales = sorted((name for name in names if name.name in SCALES), key=build.spell)
    if not scales or compare(test.left, test.relation, test.right, test.context).status == "holds":
        return test
    given = test.context.assuming(*(build.rel(ZERO, "<", name) for name in scales))
    return replace(test, context=given, reading=as_positive(name.name for name in scales))


def does_best(best: Term, value: Term, context: Context) -> Test:
    """No value that meets the constraints does better, and this one meets them."""
    body, variable, *constraints = best.args
    cost = body if best.op == "argmin" else build.neg(body)
    if constraints:
        feasible = build.cases(
            cost, build.logic("and", *constraints), build.add(apply("abs", cost), build.num(10**9)), TRUE
        )
    own = build.at(feasible if constraints else cost, variable, value)
    complaint = "the objective is better than at the value that is claimed, or that value breaks a constraint"
    return Test(own, r"\le", cost, context.assuming(*constraints), complaint=complaint)

"""Whether the linear map in the gradient of a quadratic is positive definite."""

from collections.abc import Iterator
from dataclasses import dataclass

from derive.algebra.normal.decide import decide
from derive.algebra.state import coefficient_of, links, peel, summands
from derive.calculus.solving.linear import Linear
from derive.core import build
from derive.core.context import Context
from derive.core.term import ONE, ZERO, Term


@dataclass(frozen=True)
class Convexity:
    assumed: tuple[Term, ...]
    may_be_singular: tuple[Term, ...]


def convexity(linear: Linear, context: Context) -> Convexity | None:
    """What must be assumed for the map to be positive semidefinite, or None if it surely is not."""
    assumed = list(positive_if(linear.scale, context))
    singular = []
    for matrix in (linear.left, linear.right):
        if matrix != ONE:
            parts = [peel(part) for part in summands(matrix)]
            needs = [need for scalars, array in parts for need in _semidefinite(scalars, array, context)]
            is_mixed = any(coefficient_of(part)[0] < 0 for part in summands(matrix))
            is_symmetrised = len(parts) == 2 and parts[1][1] == build.transpose(parts[0][1])
            if is_mixed or len(needs) > len(parts) + 1 or (is_symmetrised and needs):
                needs = [build.has_property(matrix, "positive definite")]
            elif not any(_is_definite(array, [*context.facts, *needs]) for _, array in parts):
                singular.append(matrix)
            assumed += needs
    if decide(linear.scale, "<", ZERO, context):
        definite = all(
            matrix == ONE or not list(_semidefinite([], matrix, context)) for matrix in (linear.left, linear.right)
        )
        if definite:
            return None
        assumed = [build.has_property(build.neg(linear.left), "positive definite")]
    return Convexity(tuple(dict.fromkeys(assumed)), tuple(singular))


def positive_if(scalar: Term, context: Context) -> Iterator[Term]:
    """Conditions, each on one factor, that make it positive."""
    if decide(ZERO, "<", scalar, context):
        return
    coefficient, rest = coefficient_of(scalar)
    if coefficient < 0:
        yield build.rel(ZERO, "<", scalar)
        return
    for factor in rest.args if rest.op == "mul" else (rest,):
        base = factor.args[0] if factor.op == "pow" and factor.args[1].op == "num" else factor
        if not decide(ZERO, "<", factor, context):
            is_square = base is not factor and factor.args[1].data % 2 == 0
            yield build.rel(base, r"\ne", ZERO) if is_square else build.rel(ZERO, "<", base)


def _semidefinite(scalars: list[Term], array: Term, context: Context) -> Iterator[Term]:
    sizes = {name for node in array.walk() for count in node.shape for name in count.free}
    yield from (need for need in positive_if(build.mul(*scalars), context) if need.args[1] not in sizes)
    chain = links(array)
    while len(chain) > 1 and (chain[0] == build.transpose(chain[-1]) or chain[-1] == build.transpose(chain[0])):
        chain = chain[1:-1]
    centre = build.matmul(*chain)
    if centre.op == "sum":
        yield from _semidefinite(*peel(centre.args[0]), context)
    elif centre.op == "diag":
        if not decide(ZERO, r"\le", centre.args[0], context):
            yield build.rel(ZERO, "<", centre.args[0])
    elif chain and centre.op not in ("identity", "ones"):
        centre = centre.args[0] if centre.op == "transpose" else centre
        centre = centre.args[0] if centre.op == "inverse" else centre
        if not any(
            build.has_property(centre, f"positive {kind}") in context.facts for kind in ("definite", "semidefinite")
        ):
            yield build.has_property(centre, "positive definite")


def _is_definite(array: Term, facts: list[Term]) -> bool:
    inner = array.args[0] if array.op == "inverse" else array
    return array.op == "identity" or build.has_property(inner, "positive definite") in facts

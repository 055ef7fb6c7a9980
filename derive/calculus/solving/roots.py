"""The values of a name that make a term zero."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from derive.algebra.factoring import TooManyTermsError, expand
from derive.algebra.simplifier import Simplifier
from derive.algebra.state import as_power, coefficient_of, factors, summands
from derive.calculus.solving.conditions import is_singular, positive_counts
from derive.calculus.solving.linear import Linear, linear_form
from derive.calculus.solving.tidying import presented, tidied
from derive.core import build
from derive.core.term import MINUS_ONE, ONE, Term
from derive.errors import UnsupportedError
from derive.notation.latex.printer import to_latex


class SingularError(UnsupportedError):
    """A linear equation with no solution, or with infinitely many."""


@dataclass(frozen=True)
class Roots:
    values: tuple[Term, ...]
    equation: Term  # with its terms collected, as a reader would write it before solving it
    inverted: tuple[Term, ...] = ()  # the matrices that must be invertible
    linear: Linear | None = None  # if the term itself is linear in the name


def find_roots(gap: Term, unknown: Term, simplifier: Simplifier) -> Roots | None:
    """None if no closed form is found. Definitions that hold the unknown must have been put in."""
    if gap.shape != unknown.shape:
        return None
    if linear := linear_form(gap, unknown, simplifier):
        return _of_linear(linear, unknown, simplifier, linear)
    for other, name in _rearranged(gap, unknown, simplifier) if unknown.is_matrix else ():
        if linear := linear_form(other, name, simplifier):
            found = _of_linear(linear, name, simplifier)
            if name == unknown:
                return found
            inverse = build.inverse(unknown)
            value = tidied(build.inverse(found.values[0]), simplifier)
            return Roots((value,), build.substitute(found.equation, {name: inverse}), found.values)
    from derive.calculus.solving.scalars import real_roots  # it loads SymPy

    normal = simplifier.normal(gap)
    values = real_roots(normal, unknown, simplifier.context.assuming(*positive_counts(normal)))
    if values is None and unknown.is_vector:
        values = _entry_by_entry(gap, unknown, simplifier)
    if values is None:
        return None
    return Roots(tuple(tidied(value, simplifier) for value in values), balanced(gap, simplifier))


def _entry_by_entry(gap: Term, vector: Term, simplifier: Simplifier) -> list[Term] | None:
    index = build.fresh_index(gap.free | {node.args[1] for node in gap.walk() if node.op == "sum"}, "kjirs")
    entry = build.sym("the entry")
    own = build.substitute(simplifier.normal(build.entry(gap, index)), {build.entry(vector, index): entry})
    found = None if vector in own.free else find_roots(own, entry, simplifier)
    return [build.stack(value, index, vector.rows) for value in found.values] if found else None


def cleared(unknown: Term, value: Term) -> Term | None:
    """The equation just before the last division: n μ = Σ x."""
    below = [factor for factor in factors(value) if factor.is_scalar and as_power(factor)[1] == MINUS_ONE]
    above = build.mul(*(factor for factor in factors(value) if factor not in below))
    return build.rel(build.mul(*(factor.args[0] for factor in below), unknown), "=", above) if below else None


def balanced(gap: Term, simplifier: Simplifier) -> Term:
    """That it is zero, with what is subtracted moved to the right."""
    with suppress(TooManyTermsError):
        sign, rest = coefficient_of(gap)
        gap = (
            rest if rest.op == "add" and sign else simplifier.polish(expand(simplifier.normal, simplifier.normal(gap)))
        )
    sides: tuple[list[Term], list[Term]] = ([], [])
    for part in summands(gap):
        is_subtracted = coefficient_of(part)[0] < 0
        sides[is_subtracted].append(build.neg(part) if is_subtracted else part)
    left, right = (build.add(build.zeros(gap.shape), *side) for side in sorted(sides, key=lambda side: not side))
    return build.rel(left, "=", right)


def _of_linear(linear: Linear, unknown: Term, simplifier: Simplifier, own: Linear | None = None) -> Roots:
    matrices = tuple(matrix for matrix in (linear.left, linear.right) if matrix != ONE)
    moved = build.matmul(linear.left, unknown, linear.right)
    for matrix in matrices:
        if is_singular(matrix, simplifier.context):
            raise SingularError(
                f"${to_latex(matrix)}$ has no inverse, so ${to_latex(moved)} = {to_latex(linear.target)}$ "
                "has infinitely many solutions, or none"
            )
    return Roots(
        (presented(linear.solution(simplifier), simplifier.context),),
        build.rel(moved, "=", linear.target),
        matrices,
        own,
    )


def _rearranged(gap: Term, matrix: Term, simplifier: Simplifier) -> Iterator[tuple[Term, Term]]:
    """Terms that are zero where `gap` is, each with the name that it may be linear in."""
    if matrix.rows != matrix.cols:
        return
    normal, inverse = simplifier.normal, build.sym("the inverse", shape=matrix.shape)
    with suppress(TooManyTermsError):
        for term in (gap, build.transpose(gap)):
            opened = expand(normal, normal(term))
            yield opened, matrix
            yield _inside_sums(opened, matrix, simplifier), matrix
            if matrix not in (other := build.substitute(opened, {build.inverse(matrix): inverse})).free:
                yield other, inverse


def _inside_sums(gap: Term, matrix: Term, simplifier: Simplifier) -> Term:
    """With the matrix on both sides, which clears the inverses in the gradient of a Gaussian's likelihood."""

    def flanked(term: Term) -> Term:
        if term.op == "add":
            return build.add(*map(flanked, term.args))
        if term.op == "mul" and sum(not factor.is_scalar for factor in term.args) == 1:
            return build.mul(*(factor if factor.is_scalar else flanked(factor) for factor in term.args))
        if term.op == "sum" and term.args[1] not in matrix.free:
            return term.with_args((flanked(term.args[0]), *term.args[1:]))
        return build.matmul(matrix, term, matrix)

    return simplifier.normal(flanked(gap))

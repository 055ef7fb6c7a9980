"""A gradient as a linear map of the variable, the root of that map, and whether it is positive definite."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from derive.algebra.factoring import TooManyTermsError, expand
from derive.algebra.normal.decide import decide
from derive.algebra.normal.facts import lowering_under, relevant_facts
from derive.algebra.normal.forms import Form, NoFormError
from derive.algebra.normal.frames import Strategy
from derive.algebra.normal.writing import Writer
from derive.algebra.simplifier import Simplifier
from derive.algebra.size import size
from derive.algebra.state import coefficient_of, links, peel, summands
from derive.calculus.expressions.exact import exact_forms
from derive.calculus.expressions.simplest import simplest
from derive.calculus.expressions.written import rewrite
from derive.calculus.gradient import differentiate
from derive.core import build
from derive.core.context import Context
from derive.core.term import ONE, ZERO, Term


@dataclass(frozen=True)
class Linear:
    """`scale (left w right - target)`. A side with no matrix on it is 1."""

    scale: Term
    left: Term
    right: Term
    target: Term

    @property
    def is_scalar(self) -> bool:
        return self.left == self.right == ONE

    def collected(self, variable: Term, sign: Term) -> Term:
        moved = build.matmul(self.left, variable, self.right)
        return build.mul(sign, self.scale, build.sub(moved, self.target) if self.target.op != "zeros" else moved)

    def solution(self, simplifier: Simplifier) -> Term:
        if self.target.op == "zeros" or self.target == ZERO:
            return self.target
        scalars, array = ([], self.target) if self.is_scalar else peel(self.target)
        product = build.mul(*scalars, build.matmul(build.inverse(self.left), array, build.inverse(self.right)))
        if self.left.op in ("inverse", "diag") or self.right.op in ("inverse", "diag"):
            return simplifier.polish(simplifier.shorten(product))
        return (
            min(product, simplest(product, simplifier), key=size)
            if array.op == "add" and not self.is_scalar
            else product
        )


def linear_form(gradient: Term, variable: Term, simplifier: Simplifier) -> Linear | None:
    def tidy(term: Term) -> Term:
        short = simplifier.polish(simplifier.shorten(term))
        if term.is_scalar:
            return _without_inner_fractions(min(short, simplest(term, simplifier), key=size), context)
        scalars, array = peel(short)
        return build.mul(_without_inner_fractions(build.mul(*scalars), context), array)

    def spread(term: Term) -> Term:
        return simplifier.polish(expand(simplifier.normal, simplifier.normal(term)))

    context = simplifier.context
    try:
        sides = _sides(spread(gradient), variable) if variable.is_matrix else _hessian(gradient, variable, context)
        if sides is None or any(variable.data in context.reach(simplifier.normal(side)) for side in sides):
            return None
        scale, matrices = ONE, []
        for side in sides:
            own, matrix = (side, ONE) if side.is_scalar else _scale_of(spread(side))
            scale = build.mul(scale, own)
            matrices.append(matrix if matrix == ONE else _identity_last(_upright(spread(matrix), context)))
    except TooManyTermsError:
        return None
    scale = tidy(scale)
    if scale == ZERO or any(matrix.op == "zeros" for matrix in matrices):
        return None
    at_zero = context.replace(gradient, {variable: build.zeros(variable.shape)})
    return Linear(scale, matrices[0], matrices[1], tidy(build.div(build.neg(at_zero), scale)))


def _without_inner_fractions(scalar: Term, context: Context) -> Term:
    def depth(term: Term) -> int:
        is_reciprocal = term.op == "pow" and term.args[1].op == "num" and term.args[1].data < 0
        return is_reciprocal + max(map(depth, term.args), default=0)

    return (
        min([scalar, *exact_forms(scalar, context)], key=lambda form: (depth(form), size(form)))
        if depth(scalar) > 1
        else scalar
    )


def _hessian(gradient: Term, variable: Term, context: Context) -> tuple[Term, Term] | None:
    """A gradient that jumps has a constant derivative too, and is not linear."""
    jumps = (node for node in gradient.walk() if node.op in ("sign", "indicator", "cases", "floor", "ceil", "diff"))
    if variable.rows == ONE != variable.cols or any(variable.data in context.reach(node) for node in jumps):
        return None
    return differentiate(build.diff(gradient, variable), context), ONE


def _sides(gradient: Term, variable: Term) -> tuple[Term, Term] | None:
    """(A, B) such that the part of the gradient that holds the variable is A W B."""
    pairs = []
    for part in summands(gradient):
        scalars, array = peel(part)
        chain = links(array)
        if variable in chain:
            place = chain.index(variable)
            before = build.matmul(*chain[:place]) if place else build.identity(variable.rows)
            after = build.matmul(*chain[place + 1 :]) if chain[place + 1 :] else build.identity(variable.cols)
            pairs.append((build.mul(*scalars), before, after))
        elif variable in part.free:
            return None
    if len({after for _, _, after in pairs}) == 1:
        return build.add(*(build.mul(scale, before) for scale, before, _ in pairs)), pairs[0][2]
    if len({before for _, before, _ in pairs}) == 1:
        return pairs[0][1], build.add(*(build.mul(scale, after) for scale, _, after in pairs))
    return None


def _scale_of(matrix: Term) -> tuple[Term, Term]:
    """The scalar in front of its first term, and the matrix divided by that."""
    parts = [peel(part) for part in summands(_identity_last(matrix))]
    if all(array.op == "identity" for _, array in parts):
        return build.add(*(build.mul(*scalars) for scalars, _ in parts)), ONE
    scale = build.mul(*parts[0][0])
    return scale, build.div(matrix, scale)


def _upright(matrix: Term, context: Context) -> Term:
    """Without the transposes of what is symmetric."""

    def plain(node: Term) -> Term | None:
        is_square = node.op == "transpose" and node.rows == node.cols
        return node.args[0] if is_square and decide(node, "=", node.args[0], context) else None

    return rewrite(matrix, plain)


def _identity_last(matrix: Term) -> Term:
    return build.add(*sorted(summands(matrix), key=lambda part: peel(part)[1].op == "identity"))


@dataclass(frozen=True)
class Convexity:
    assumed: tuple[Term, ...]
    may_be_singular: tuple[Term, ...]


def convexity(linear: Linear, context: Context) -> Convexity | None:
    """What must be assumed for the map to be positive semidefinite, or None if it surely is not."""
    assumed = list(_positive(linear.scale, context))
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


def _positive(scalar: Term, context: Context) -> Iterator[Term]:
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
    yield from (need for need in _positive(build.mul(*scalars), context) if need.args[1] not in sizes)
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


def lone_root(derivative: Term, variable: Term, context: Context) -> Term | None:
    """The root of a fraction whose numerator is linear in the variable, or in its square."""
    with suppress(NoFormError):
        lowering = lowering_under(relevant_facts(context, derivative), context, Strategy())
        ring, name = lowering.ring, lowering.lower(variable).atom
        numerator = ring.primitive(lowering.lower(derivative))[2]
        degrees = {dict(monomial).get(name, 0) for monomial in numerator.terms} if name else set()
        if len(degrees) != 2 or any(name in atom.free and atom is not name for atom in numerator.atoms()):
            return None
        moving = Form(
            {tuple(i for i in m if i[0] is not name): v for m, v in numerator.terms.items() if name in dict(m)}
        )
        fixed = Form({monomial: value for monomial, value in numerator.terms.items() if name not in dict(monomial)})
        writer = Writer(lowering)
        if moving.terms[moving.lead] < 0:
            moving, fixed = -moving, -fixed
        return build.power(build.div(writer.term(-fixed), writer.term(moving)), build.inverse(build.num(max(degrees))))
    return None

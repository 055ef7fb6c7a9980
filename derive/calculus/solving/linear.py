"""A term as a linear map of a name, and the root of that map."""

from dataclasses import dataclass

from derive.algebra.factoring import TooManyTermsError, expand
from derive.algebra.normal.decide import decide
from derive.algebra.simplifier import Simplifier
from derive.algebra.size import size
from derive.algebra.state import as_power, factors, links, peel, summands
from derive.calculus.expressions.exact import exact_forms
from derive.calculus.expressions.simplest import simplest
from derive.calculus.expressions.written import rewrite
from derive.calculus.gradient import differentiate
from derive.calculus.solving.tidying import presented
from derive.core import build
from derive.core.context import Context
from derive.core.term import MINUS_ONE, ONE, ZERO, Term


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
            own, matrix = (side, ONE) if side.is_scalar else _scale_of(spread(_upright(spread(side), context)))
            scale = build.mul(scale, own)
            matrices.append(matrix if matrix == ONE else _identity_last(spread(matrix)))
    except TooManyTermsError:
        return None
    scale = tidy(scale)
    if scale == ZERO or any(matrix.op == "zeros" for matrix in matrices):
        return None
    at_zero = context.replace(gradient, {variable: build.zeros(variable.shape)})
    target = tidy(build.div(build.neg(at_zero), scale))
    parts = summands(simplifier.normal(build.neg(at_zero)))
    if len(parts) == 2 and all(any(as_power(factor)[1] == MINUS_ONE for factor in factors(part)) for part in parts):
        target = build.add(*(presented(tidy(build.div(part, scale)), context) for part in parts))  # a weighted mean
    return Linear(scale, matrices[0], matrices[1], target)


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
        if not is_square:
            return None
        (inner,) = node.args
        is_hessian = (
            inner.op == inner.args[0].op == "diff" and inner.args[1] == inner.args[0].args[1] if inner.args else False
        )
        return inner if is_hessian or decide(node, "=", inner, context) else None

    return rewrite(matrix, plain)


def _identity_last(matrix: Term) -> Term:
    return build.add(*sorted(summands(matrix), key=lambda part: peel(part)[1].op == "identity"))

"""Sums, products and powers of terms whose sizes may still be open."""

import math
from collections.abc import Sequence

from derive.core import build
from derive.core.operators import apply
from derive.core.term import MINUS_ONE, ONE, TRUE, ZERO, Op, Term
from derive.errors import ShapeError, UnsupportedError
from derive.meaning import choices
from derive.meaning.building.builder import Builder
from derive.meaning.drafting.draft import Draft
from derive.meaning.drafting.rows import TIMES

MAX_FOLDED_FACTORIAL = 200


def rank(term: Term) -> int:
    return len(term.shape) - term.shape.count(ONE)


def conform(builder: Builder, terms: Sequence[Term]) -> list[Term]:
    """Bring terms that combine entry by entry to one shape, as far as their open sizes allow."""
    if all(term.is_scalar for term in terms):
        return list(terms)
    model = max(terms, key=lambda term: (_filler(term) is None and not term.is_scalar, rank(term)))
    fitted = [
        term if term.is_scalar or builder.sizes.match(term, model) else _refit(builder, term, model) for term in terms
    ]
    return list(map(builder.sizes.resolve, fitted))


def _filler(term: Term) -> Op | None:
    """`ones`, `zeros` or `identity`, if the term is a multiple of one."""
    arrays = [factor for factor in term.args if not factor.is_scalar] if term.op == "mul" else [term]
    return arrays[0].op if len(arrays) == 1 and arrays[0].op in ("ones", "zeros", "identity") else None


def is_filler(term: Term) -> bool:
    return _filler(term) in ("ones", "zeros")


def _refit(builder: Builder, term: Term, model: Term) -> Term:
    """A vector of ones takes any shape, and a bias is repeated for each row."""
    sizes = builder.sizes
    if is_filler(term) and sizes.is_loose(term):
        scalars = [factor for factor in term.args if factor.is_scalar]
        return build.mul(*scalars, Term(_filler(term) or "ones", (), None, model.shape))
    if model.is_matrix and not term.is_matrix:
        if term.rows == ONE:
            sizes.unify(term.cols, model.cols)
        elif sizes.size(term.rows) != sizes.size(model.rows) and sizes.unify(term.rows, model.cols):
            return build.transpose(term)
    elif is_literal_list(term) and sizes.match(build.transpose(term), model):
        return build.transpose(term)
    return term


def is_literal_list(term: Term) -> bool:
    arrays = [factor for factor in term.args if not factor.is_scalar] if term.op == "mul" else [term]
    return len(arrays) == 1 and arrays[0].op == "blocks" and arrays[0].is_vector


def add(builder: Builder, terms: Sequence[Term]) -> Term:
    square = next((term for term in terms if term.is_matrix and term.rows == term.cols), None)
    if square is not None and ONE in terms and builder.choose(choices.ONE_AS_IDENTITY):
        terms = [build.identity(square.rows) if term == ONE else term for term in terms]
    fitted = conform(builder, terms)
    try:
        return build.add(*fitted)
    except ShapeError as error:
        raise builder.misfit(error.message, *fitted) from None


def build_sum(builder: Builder, draft: Draft) -> Term:
    return add(builder, builder.terms(draft))


def hadamard(builder: Builder, terms: Sequence[Term]) -> Term:
    fitted = conform(builder, terms)
    try:
        model = max(fitted, key=rank)
        return build.mul(*(term if term.is_scalar else build.broadcast(term, model.shape) for term in fitted))
    except ShapeError:
        arrays = [build.describe(term.shape) for term in fitted if not term.is_scalar]
        raise builder.misfit(f"{' and '.join(arrays[:2])} do not match entry by entry", *fitted) from None


def build_hadamard(builder: Builder, draft: Draft) -> Term:
    terms = builder.terms(draft)
    if draft.data == r"\circ" and any(term.is_scalar for term in terms):
        raise UnsupportedError(r"a composition with \circ is not known to derive; write f(g(x))")
    return hadamard(builder, terms)


def divide(builder: Builder, numerator: Term, denominator: Term) -> Term:
    if denominator.is_scalar or numerator.is_scalar:
        return build.div(numerator, denominator)
    if numerator.is_matrix and denominator.is_matrix and not builder.sizes.match(numerator, denominator):
        raise UnsupportedError("a quotient of matrices of two shapes is not known to derive")
    return hadamard(builder, [numerator, build.power(denominator, MINUS_ONE)])


def build_product(builder: Builder, draft: Draft) -> Term:
    """Factors side by side. Scalars, and runs that multiply out to one, come to the front."""
    scalars: list[Term] = []
    chain: list[Term] = []
    for term, sign in zip(builder.terms(draft), draft.data, strict=True):
        if term.is_scalar:
            scalars.append(build.power(term, MINUS_ONE) if sign == "/" else term)
        elif sign == "/":
            chain = [divide(builder, _closed(builder, [], chain), term)]
        elif len(chain) < 2 or chain[-1].rows == ONE:
            chain.append(term)
            while len(chain) > 1 and (joined := _join(builder, chain[-2], chain[-1], sign)):
                chain[-2:] = [] if joined.is_scalar else [joined]
                scalars += [joined] * joined.is_scalar
    return _closed(builder, scalars, chain)


def _closed(builder: Builder, scalars: list[Term], chain: list[Term]) -> Term:
    chain = list(map(builder.sizes.resolve, chain))
    if len(chain) > 1:
        raise builder.misfit(" cannot multiply ".join(build.describe(term.shape) for term in chain[:2]), *chain[:2])
    return build.mul(*scalars, *chain)


def _join(builder: Builder, left: Term, right: Term, sign: str) -> Term | None:
    sizes = builder.sizes
    is_entrywise = _is_entrywise(left) or _is_entrywise(right)
    if left.is_vector and right.is_vector:
        if sign == r"\times":
            raise UnsupportedError("the cross product is not known to derive")
        if not (sign in TIMES or sign == r"\odot" or is_literal_list(left) or is_entrywise):
            return None
        if sign == "*" and (builder.reading.is_asked or builder.knowledge.has_said("convolution")):
            raise UnsupportedError(
                r"a star between vectors may be a convolution, or either product; write \odot, x^\top y or the sum"
            )
        if not sizes.unify(left.rows, right.rows):
            return None
        is_dot = is_literal_list(left) or (sign in TIMES and _is_inner_product(builder, sign))
        return (build.dot if is_dot else build.mul)(sizes.resolve(left), sizes.resolve(right))
    if is_literal_list(left) and right.is_matrix:
        left = build.transpose(left)
    if left.is_tensor or right.is_tensor:
        raise UnsupportedError("an array of three axes or more has no matrix product; write it with indices")
    are_alike = left.shape == right.shape and not builder.reading.is_asked
    if are_alike and sign == "*" and left.is_matrix and builder.choose(choices.STAR_BY_ENTRY):
        return build.mul(left, right)
    if are_alike and sign == r"\cdot" and left.is_matrix and builder.choose(choices.DOT_OF_MATRICES):
        return apply("trace", build.matmul(build.transpose(left), right))
    if are_alike and sign == r"\cdot" and left.rows == ONE and builder.choose(choices.DOT_OF_ROWS):
        return build.matmul(left, build.transpose(right))
    if (left.cols == ONE) == (right.rows == ONE) and sizes.unify(left.cols, right.rows):
        return _matmul(sizes.resolve(left), sizes.resolve(right))
    if (sign in TIMES or is_entrywise) and sizes.match(left, right):
        return build.mul(sizes.resolve(left), sizes.resolve(right))
    return None


def _is_inner_product(builder: Builder, sign: str) -> bool:
    return builder.choose(choices.STAR_AS_DOT) if sign == "*" else not builder.choose(choices.DOT_BY_ENTRY)


def _is_entrywise(term: Term) -> bool:
    """A function taken entry by entry, whose product with its like is often written with no sign."""
    return term.op in ("entrywise", "sigmoid", "tanh", "relu", "indicator", "sign")


def _matmul(left: Term, right: Term) -> Term:
    scalars, arrays = [], []
    for term in (left, right):
        inner = [factor for factor in term.args if not factor.is_scalar] if term.op == "mul" else []
        if len(inner) == 1:
            scalars += [factor for factor in term.args if factor.is_scalar]
        arrays.append(inner[0] if len(inner) == 1 else term)
    return build.mul(*scalars, build.matmul(*arrays))


def build_transpose(builder: Builder, draft: Draft) -> Term:
    term = builder.term(draft.args[0])
    if term.is_tensor:
        raise UnsupportedError("an array of three axes or more has no one transpose; write it with indices")
    if draft.data is True and term.is_scalar:  # T is a count here
        return build.power(term, builder.term(Draft("index", (), "T")))
    return build.transpose(term)


def build_power(builder: Builder, draft: Draft) -> Term:
    base, exponent = builder.terms(draft)
    if not exponent.is_scalar:
        if (
            exponent.is_matrix
            and not draft.data
            and builder.sizes.size(exponent.rows) == builder.sizes.size(exponent.cols)
        ):
            raise UnsupportedError(r"a matrix in an exponent is known only in e^A")
        return build.power(*conform(builder, [base, exponent]))
    if not base.is_matrix:
        if exponent == MINUS_ONE and not base.is_scalar and not draft.data:
            raise UnsupportedError("a vector has no inverse")
        return build.power(base, exponent)
    is_of_function = draft.args[0].op in ("function", "call") and draft.data and base.op not in ("diag", "expm")
    if is_of_function or (exponent != MINUS_ONE and builder.choose(choices.ENTRYWISE_POWER)):
        return build.power(base, exponent)
    base = builder.sizes.square(base)
    if base.rows != base.cols:
        if exponent == MINUS_ONE:
            raise builder.misfit(f"an inverse needs a square matrix, and this is {build.describe(base.shape)}", base)
        return build.power(base, exponent)
    return build.identity(base.rows) if exponent == ZERO else build.matpow(base, exponent)


def build_root(builder: Builder, draft: Draft) -> Term:
    base, order = builder.term(draft.args[0]), builder.scalar(draft.args[1], "the degree of a root")
    if order.op == "num" and order.data % 2 == 1:
        return build.mul(apply("sign", base), build.power(apply("abs", base), build.div(ONE, order)))
    return build.power(base, build.div(ONE, order))


def factorial(term: Term) -> Term:
    if term.op == "num" and term.data.denominator == 1 and 0 <= term.data <= MAX_FOLDED_FACTORIAL:
        return build.num(math.factorial(int(term.data)))
    return apply("gamma", build.add(term, ONE))


def build_binomial(builder: Builder, draft: Draft) -> Term:
    """It is zero where more are chosen than there are, which matters under a sum."""
    top, bottom = (builder.scalar(arg, "a binomial coefficient") for arg in draft.args)
    value = build.div(factorial(top), build.mul(factorial(bottom), factorial(build.sub(top, bottom))))
    if builder.ranges.get(bottom) == top or (top.free | bottom.free).isdisjoint(builder.values.values()):
        return value
    is_whole = build.rel(apply("floor", apply("abs", top)), "=", top)
    outside = build.logic("or", build.rel(bottom, "<", ZERO), build.logic("and", is_whole, build.rel(top, "<", bottom)))
    return build.cases(ZERO, outside, value, TRUE)

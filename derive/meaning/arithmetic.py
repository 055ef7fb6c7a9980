"""Sums, products and powers of terms whose shapes may still be open."""

from collections.abc import Sequence

from derive.core import build
from derive.core.term import MINUS_ONE, ONE, ZERO, Term
from derive.errors import ShapeError, UnsupportedError
from derive.meaning import choices
from derive.meaning.names import is_capital, letter, stem_of
from derive.meaning.reader import Reader
from derive.meaning.shapes import SMALL_CONSTANTS

# Capitals that are matrices more often than numbers or random variables.
MATRIX_LETTERS = frozenset({"A", "B", "C", "M", "P", "Q", "U", "V", "W", "X", r"\Sigma", r"\Lambda"})


def rank(term: Term) -> int:
    return 0 if term.is_scalar else 1 + term.is_matrix


def conform(reader: Reader, terms: Sequence[Term], spare: frozenset[str] = SMALL_CONSTANTS) -> list[Term]:
    """Bring terms that combine entry by entry to one shape, as far as what is undeclared allows."""
    if all(term.is_scalar for term in terms):
        return list(terms)
    shapes = reader.shapes
    model = max(terms, key=lambda term: (_filler(term) is None and not term.is_scalar, rank(term)))
    # The bias beside `X w` is one number, and the one beside `W x` a vector.
    if not shapes.is_loose(model) and not any(letter(_stem(name)) in ("W", "U", "V", "A") for name in model.free):
        spare = spare | {"b"}
    fitted = []
    for term in terms:
        if term.is_scalar:
            if _filler(model) is None or _filler(model) == "identity":
                shapes.promote(term, rank(model), spare)
        elif not shapes.match(term, model):
            term = _refit(reader, term, model)
        fitted.append(term)
    return [shapes.resolve(term) for term in fitted]


def _filler(term: Term) -> str | None:
    """`ones`, `zeros` or `identity`, if the term is a multiple of one."""
    arrays = [factor for factor in term.args if not factor.is_scalar] if term.op == "mul" else [term]
    return arrays[0].op if len(arrays) == 1 and arrays[0].op in ("ones", "zeros", "identity") else None


def is_filler(term: Term) -> bool:
    return _filler(term) in ("ones", "zeros")


def _refit(reader: Reader, term: Term, model: Term) -> Term:
    """A vector of ones takes any shape, and a bias is repeated for each row."""
    shapes = reader.shapes
    if is_filler(term) and shapes.is_loose(term):
        scalars = [factor for factor in term.args if factor.is_scalar]
        return build.mul(*scalars, Term(_filler(term) or "", (), None, model.shape))  # type: ignore[arg-type]
    if model.is_matrix and not term.is_matrix:
        if term.rows == ONE:
            shapes.unify(term.cols, model.cols)
        elif shapes.size(term.rows) != shapes.size(model.rows) and shapes.unify(term.rows, model.cols):
            return build.transpose(term)
    elif is_literal_list(term) and shapes.match(build.transpose(term), model):
        return build.transpose(term)
    return term


def is_literal_list(term: Term) -> bool:
    arrays = [factor for factor in term.args if not factor.is_scalar] if term.op == "mul" else [term]
    return len(arrays) == 1 and arrays[0].op == "blocks" and arrays[0].is_vector


def add(reader: Reader, terms: Sequence[Term]) -> Term:
    square = next((term for term in terms if term.is_matrix and term.rows == term.cols), None)
    if square is not None and ONE in terms and reader.choose(choices.ONE_AS_IDENTITY):
        terms = [build.identity(square.rows) if term == ONE else term for term in terms]
    fitted = conform(reader, terms)
    try:
        return build.add(*fitted)
    except ShapeError as error:
        raise reader.misfit(error.message, *fitted) from None


def hadamard(reader: Reader, terms: Sequence[Term], explicit: bool = True) -> Term:
    if explicit and all(term.is_scalar for term in terms):
        reader.shapes.promote(terms[-1])
    fitted = conform(reader, terms, frozenset() if explicit else SMALL_CONSTANTS)
    try:
        model = max(fitted, key=rank)
        return build.mul(*(term if term.is_scalar else build.broadcast(term, model.shape) for term in fitted))
    except ShapeError:
        arrays = [build.describe(term.shape) for term in fitted if not term.is_scalar]
        raise reader.misfit(f"{' and '.join(arrays[:2])} do not match entry by entry", *fitted) from None


def divide(reader: Reader, numerator: Term, denominator: Term) -> Term:
    if denominator.is_scalar or numerator.is_scalar:
        return build.div(numerator, denominator)
    return hadamard(reader, [numerator, build.power(denominator, MINUS_ONE)], explicit=False)


def multiply(reader: Reader, terms: Sequence[Term], dotted: Sequence[bool] = ()) -> Term:
    """The product of factors side by side. `dotted` says which of them follow a multiplication sign."""
    _promote_factors(reader, terms)
    if all(term.is_scalar for term in terms) and any(term.op in ("sum", "norm", "pow", "trace") for term in terms[1:]):
        reader.coefficients.add(terms[0])
    scalars: list[Term] = []
    chain: list[Term] = []
    for place, term in enumerate(terms):
        if term.is_scalar:
            scalars.append(term)
            continue
        chain.append(term)
        while len(chain) > 1 and (joined := _join(reader, chain[-2], chain[-1], any(dotted[place : place + 1]))):
            chain[-2:] = [] if joined.is_scalar else [joined]
            if joined.is_scalar:
                scalars.append(joined)
        if len(chain) > 1 and chain[-1].rows != ONE:
            break
    if len(chain) > 1:
        left, right = (reader.shapes.resolve(term) for term in chain[:2])
        raise reader.misfit(f"{build.describe(left.shape)} cannot multiply {build.describe(right.shape)}", left, right)
    return build.mul(*scalars, *map(reader.shapes.resolve, chain))


def _join(reader: Reader, left: Term, right: Term, dotted: bool) -> Term | None:
    shapes = reader.shapes
    if left.is_vector and right.is_vector:
        if not (dotted or is_literal_list(left) or _is_entrywise(left) or _is_entrywise(right) or reader.entrywise):
            return None
        if not shapes.unify(left.rows, right.rows):
            return None
        left, right = shapes.resolve(left), shapes.resolve(right)
        if is_literal_list(left) or (dotted and not reader.choose(choices.DOT_BY_ENTRY)):
            return build.dot(left, right)
        return build.mul(left, right)
    if is_literal_list(left) and right.is_matrix:
        left = build.transpose(left)
    if (left.cols == ONE) == (right.rows == ONE) and shapes.unify(left.cols, right.rows):
        return _matmul(shapes.resolve(left), shapes.resolve(right))
    if (dotted or _is_entrywise(left) or _is_entrywise(right)) and shapes.match(left, right):
        return build.mul(shapes.resolve(left), shapes.resolve(right))
    return None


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


def _promote_factors(reader: Reader, terms: Sequence[Term]) -> None:
    """Scalars are written on the left, so what follows a row or a matrix is an array. So is a capital before one."""
    shapes = reader.shapes
    open_row = False
    for place, term in enumerate(terms):
        following = terms[place + 1] if place + 1 < len(terms) else None
        if not term.is_scalar:
            open_row = term.cols != ONE
        elif open_row and all(later.is_scalar or later.rows != ONE for later in terms[place:]):
            if is_capital(_stem(term)) or all(later.is_scalar for later in terms[place:]):
                shapes.promote(
                    term, spare=SMALL_CONSTANTS - {r"\alpha", "c"} if not _is_row(terms[:place]) else frozenset()
                )
        elif following is not None and term in shapes.keys and is_capital(_stem(term)):
            if not following.is_scalar and following.rows != ONE and _filler(following) is None:
                if (
                    letter(_stem(term)) not in "KLNT"
                    and term not in reader.coefficients
                    and not reader.choose(choices.SCALARS)
                ):
                    shapes.promote(term, 2)
            elif is_matrix_letter(reader, term) and is_matrix_letter(reader, following) and term != following:
                if not reader.choose(choices.SCALARS):
                    shapes.promote(term, 2)


def _is_row(terms: Sequence[Term]) -> bool:
    """Whether the arrays so far multiply out to a row, which nothing but an array can close."""
    row = False
    for term in terms:
        if not term.is_scalar:
            row = (row or term.rows == ONE) and term.cols != ONE
    return row


def _stem(term: Term) -> str:
    return stem_of(term.data) if term.op == "sym" else ""


def is_matrix_letter(reader: Reader, term: Term) -> bool:
    is_random = reader.random or reader.survey.texts & {"E", r"\mathbb{E}", "Var", "Cov"}
    return term in reader.shapes.keys and _is_written_as_matrix(term) and not is_random


def _is_written_as_matrix(term: Term) -> bool:
    """With an index, a Latin capital is more often an entry or one of a sample."""
    return term.data in MATRIX_LETTERS or _stem(term) in (r"\Sigma", r"\Lambda")


def transposed(reader: Reader, term: Term) -> Term:
    if term.is_scalar:
        reader.shapes.promote(term)
    return build.transpose(term)


def power(reader: Reader, base: Term, exponent: Term) -> Term:
    shapes = reader.shapes
    if not exponent.is_scalar:
        if exponent.is_matrix and not reader.entrywise and shapes.size(exponent.rows) == shapes.size(exponent.cols):
            raise UnsupportedError("the exponential of a matrix is not known to derive")
        return (
            build.power(*conform(reader, [base, exponent], frozenset({""})))
            if not base.is_scalar
            else build.power(base, exponent)
        )
    if base.is_scalar and exponent == MINUS_ONE and _has_only_matrix_letters(reader, base):
        if not reader.choose(choices.SCALARS):
            shapes.promote(base, 2)
    if not base.is_matrix:
        if exponent == MINUS_ONE and not base.is_scalar and not reader.entrywise:
            raise UnsupportedError("a vector has no inverse")
        return build.power(base, exponent)
    if exponent != MINUS_ONE and reader.choose(choices.ENTRYWISE_POWER):
        return build.power(base, exponent)
    base = shapes.square(base)
    if base.rows != base.cols:
        if exponent == MINUS_ONE:
            raise reader.misfit(f"an inverse needs a square matrix, and this is {build.describe(base.shape)}", base)
        return build.power(base, exponent)
    return build.identity(base.rows) if exponent == ZERO else build.matpow(base, exponent)


def _has_only_matrix_letters(reader: Reader, term: Term) -> bool:
    return bool(term.free) and all(is_matrix_letter(reader, name) for name in term.free)

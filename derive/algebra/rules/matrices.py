"""Normal forms of matrix products, transposes, inverses, traces and the parts of an array."""

from collections.abc import Sequence

from derive.algebra.arithmetic import is_negative, primitive, product
from derive.algebra.size import size
from derive.algebra.state import (
    Normaliser,
    Rule,
    as_power,
    basis,
    chain,
    coefficient_of,
    factors,
    is_basis,
    is_integer,
    is_listed,
    links,
    peel,
    summands,
)
from derive.core import build
from derive.core.build import column, entry, identity, inverse, matmul, mul, neg, ones, power, row, transpose, zeros
from derive.core.entries import BY_ENTRY, by_entry, entry_inside, tabulated
from derive.core.operators import apply, total
from derive.core.term import MINUS_ONE, ONE, TWO, ZERO, Term


def _is_diagonal(term: Term) -> bool:
    return term.op == "diag" and term.is_matrix


def _is_basis_row(term: Term) -> bool:
    return term.op == "transpose" and is_basis(term.args[0])


def _matmul(s: Normaliser, node: Term) -> Term:
    scalars: list[Term] = []
    parts: list[Term] = []
    for arg in node.args:
        own, array = peel(arg)
        if array.op == "add":
            content, array = primitive(s, array)
            own += [] if content == 1 else [build.num(content)]
        scalars += own
        if array.op == "zeros":
            return zeros(node.shape)
        if array.op == "ones" and array.is_matrix:
            parts += [ones((array.rows, ONE)), ones((ONE, array.cols))]
        elif array.op != "identity":
            parts += links(array)
    result = _reduce(s, parts) if parts else identity(node.rows)
    return product(s, [*scalars, result], node.shape) if scalars else result


def _reduce(s: Normaliser, parts: list[Term]) -> Term:
    if len(parts) == 1:
        return parts[0]
    for rewrite in (_inner_scalar, _neighbours, _inverse_of_run):
        if (found := rewrite(s, parts)) is not None:
            start, stop, new = found
            rest = [*parts[:start], new, *parts[stop:]]
            arrays = [part for part in rest if not part.is_scalar]
            return s(mul(*(part for part in rest if part.is_scalar), *([chain(arrays)] if arrays else [])))
    if len(parts) == 2 and parts[0].op == parts[1].op == "ones" and parts[0].is_vector:
        return ones((parts[0].rows, parts[1].cols))
    whole = chain(parts)
    if not whole.is_scalar:
        return whole
    if any(map(is_listed, parts)):
        return s(_entry_of_product(parts, ONE, ONE))
    if len(parts) == 2:
        return _inner_product(s, s(transpose(parts[0])), parts[1])
    if len(parts) == 3 and parts[0].op == parts[2].op == "ones":
        if parts[1].op == "mul":
            return s(apply("trace", build.dot(parts[1].args[0], mul(*parts[1].args[1:]))))
        if as_power(parts[1])[1] == TWO:
            return s(power(apply("norm", as_power(parts[1])[0], TWO), TWO))
    flipped = tuple(s(transpose(part)) for part in reversed(parts))
    half = len(parts) // 2
    if flipped == whole.args and len(parts) % 2 == 0 and apply("norm", chain(parts[half:]), TWO) in s.done:
        return s(power(apply("norm", chain(parts[half:]), TWO), TWO))
    return s.first.setdefault(("scalar", frozenset((whole.args, flipped))), whole)


def _entry_of_product(parts: Sequence[Term], i: Term, j: Term) -> Term:
    """As a sum over the inner index next to a factor that is given entry by entry."""
    cut = max(1, next(place for place, part in enumerate(parts) if is_listed(part)))
    left, right = chain(parts[:cut]), chain(parts[cut:])
    ((k, count),) = build.fresh_axes((left.cols,), left, right, i, j)
    return build.over("sum", mul(entry(left, i, k), entry(right, k, j)), k, ONE, count)


Rewritten = tuple[int, int, Term] | None  # the run that goes, and what takes its place


def _inner_scalar(s: Normaliser, parts: list[Term]) -> Rewritten:
    start = None
    for place, part in enumerate(parts):
        if part.shape[0] is ONE:
            start = place
        elif part.shape[1] is ONE and start is not None and place + 1 - start < len(parts):
            return start, place + 1, chain(parts[start : place + 1])
    return None


def _as_matrix_power(term: Term) -> tuple[Term, Term]:
    if term.op == "transpose" and term.args[0].op in ("inverse", "matpow"):
        base, exponent = _as_matrix_power(term.args[0])
        return transpose(base), exponent
    if term.op == "inverse":
        return term.args[0], MINUS_ONE
    return (term.args[0], term.args[1]) if term.op == "matpow" else (term, ONE)


def _neighbours(s: Normaliser, parts: list[Term]) -> Rewritten:
    for place in range(len(parts) - 1):
        left, right = parts[place : place + 2]
        if _is_diagonal(left) and parts[-1].cols == ONE:
            return place, len(parts), mul(left.args[0], chain(parts[place + 1 :]))
        if _is_diagonal(right) and parts[0].rows == ONE:
            return 0, place + 2, transpose(mul(transpose(chain(parts[: place + 1])), right.args[0]))
        if left.op == "row" and parts[-1].cols == ONE and not is_basis(parts[-1]):
            return place, len(parts), entry(matmul(left.args[0], *parts[place + 1 :]), left.args[1])
        if (new := _pair(s, left, right)) is not None:
            return place, place + 2, new
    return None


def _pair(s: Normaliser, left: Term, right: Term) -> Term | None:
    if is_basis(right):
        return column(left, right.args[1])
    if _is_basis_row(left):
        return row(right, left.args[0].args[1])
    if left.op == "kron" and (found := _kronecker_times(left, right)) is not None:
        return found
    if (
        left.op == "transpose"
        and left.args[0].op == right.op == "vec"
        and left.args[0].args[0].shape == right.args[0].shape
    ):
        return total(mul(left.args[0].args[0], right.args[0]))
    if s.values and (value := s.value(pair := chain((left, right)))) is not pair:
        return value
    if left.op == "ones" and left.rows == ONE and right.op == "transpose" and right.is_matrix:
        sums = _pair(s, right.args[0], ones((left.cols, ONE)))
        return sums and transpose(sums)
    if right.op == "ones" and left.is_matrix and s.meaning(left).op == "softmax":
        return ones((left.rows, ONE))
    if _is_diagonal(left):
        return _scale_rows(s, left.args[0], right)
    if left.is_matrix and left.shape == right.shape:
        (base, first), (other, second) = _as_matrix_power(left), _as_matrix_power(right)
        if base == other:
            return build.matpow(base, build.add(first, second))
    if _has_orthonormal_columns(s, right) or s.has(left, "orthogonal"):
        return identity(left.rows) if s(transpose(left)) == right else None
    return None


def _has_orthonormal_columns(s: Normaliser, x: Term) -> bool:
    if x.op == "eigenvectors":
        return s(transpose(x.args[0])) == x.args[0]
    return x.op in ("left_vectors", "right_vectors") or (x.is_matrix and s.has(x, "orthogonal"))


def _kronecker_times(product: Term, right: Term) -> Term | None:
    a, b = product.args
    if right.op == "vec" and right.args[0].shape == (b.cols, a.cols):
        return apply("vec", matmul(b, right.args[0], transpose(a)))
    if right.op == "kron" and (a.cols, b.cols) == (right.args[0].rows, right.args[1].rows):
        return apply("kron", matmul(a, right.args[0]), matmul(b, right.args[1]))
    return None


def _scale_rows(s: Normaliser, scale: Term, matrix: Term) -> Term | None:
    if _is_diagonal(matrix):
        return apply("diag", mul(scale, matrix.args[0]))
    if matrix.cols == ONE:
        return mul(scale, matrix)
    for factor in factors(matrix):
        if factor.op == "exp":
            sums = s(matmul(factor, ones((factor.cols, ONE))))
            if any(base == sums and is_negative(order) for base, order in map(as_power, factors(scale))):
                shares = mul(apply("softmax", factor.args[0]), *(f for f in factors(matrix) if f is not factor))
                return matmul(apply("diag", mul(scale, sums)), shares)
    return None


def _inverse_of_run(s: Normaliser, parts: list[Term]) -> Rewritten:
    """The inverse of a product cancels against that product, or against a square factor at either end of it."""
    for place, part in enumerate(parts):
        base, order = _as_matrix_power(part)
        if order is ONE or order != MINUS_ONE or (base := s(base)).op != "matmul":
            continue
        run = list(base.args)
        if parts[place + 1 : place + 1 + len(run)] == run:
            return place, place + 1 + len(run), identity(part.rows)
        if place >= len(run) and parts[place - len(run) : place] == run:
            return place - len(run), place + 1, identity(part.rows)
        if run[0].shape == part.shape and parts[place + 1 : place + 2] == run[:1]:
            return place, place + 2, inverse(chain(run[1:]))
        if run[-1].shape == part.shape and parts[place - 1 : place] == run[-1:]:
            return place - 1, place + 1, inverse(chain(run[:-1]))
    return None


def _as_column(vector: Term) -> tuple[Term, Term] | None:
    """The matrix of which a vector is a column, and its place there."""
    if vector.op == "transpose" and vector.args[0].op == "row":
        return transpose(vector.args[0].args[0]), vector.args[0].args[1]
    return (vector.args[0], vector.args[1]) if vector.op == "column" and not is_basis(vector) else None


def _inner_product(s: Normaliser, left: Term, right: Term) -> Term:
    """Both sides are multiplied entry by entry first, so that factors cancel and their places don't matter."""
    if left != right and (these := _as_column(left)) and (those := _as_column(right)):
        return s(entry(matmul(transpose(these[0]), those[0]), these[1], those[1]))
    scalars, array = peel(product(s, (left, right), right.shape))
    first, *rest = sorted(factors(array), key=size)
    base, exponent = as_power(first)
    unit = ones(right.shape)
    if array.op in ("ones", "zeros"):
        result = right.rows if array.op == "ones" else ZERO
    elif rest:
        pair = (s(transpose(first)), product(s, rest, right.shape))
        result = s(chain(pair)) if "matmul" in (pair[0].op, pair[1].op) else chain(pair)
    elif is_basis(first) or s.meaning(first).op == "softmax":
        result = ONE
    elif first.op == "diag":
        result = s(apply("trace", first.args[0]))
    elif base.op == "abs":
        result = s(power(apply("norm", base.args[0], exponent), exponent))
    elif exponent == TWO:
        plain = left == right and base.op in ("sym", "row", "column") and apply("norm", base, TWO) not in s.done
        result = chain((transpose(base), base)) if plain else s(power(apply("norm", base, TWO), TWO))
    else:
        result = s(total(first)) if first.op == "matmul" else chain((ones((ONE, unit.rows)), first))
    return product(s, [*scalars, s.value(result) if s.values else result], result.shape)


def _transpose(s: Normaliser, node: Term) -> Term:
    (x,) = node.args
    scalars, array = peel(x)
    if scalars:
        return product(s, [*scalars, s(transpose(array))], node.shape)
    match x.op:
        case "transpose":
            return x.args[0]
        case "ones" | "zeros" | "identity":
            return Term(x.op, (), None, node.shape)
        case "diag" if x.is_matrix:
            return x
        case "sum" | "average" | "expect" | "integral" | "total":
            pushed = s(Term(x.op, (transpose(x.args[0]), *x.args[1:]), None, node.shape))
            return pushed if size(pushed) < size(node) and (x.rows == ONE or size(pushed) < size(x)) else node
        case "kron":
            return s(apply("kron", *map(transpose, x.args)))
        case "stack" if x.is_matrix and tabulated(x)[0].is_scalar:
            body, axes = tabulated(x)
            return s(build.tabulate(body, *axes[::-1]))
        case "expm" | "logm" if s(transpose(x.args[0])) == x.args[0]:
            return x
        case "matmul":
            return s(chain(transpose(part) for part in reversed(x.args)))
        case "inverse" | "matpow":
            flipped = s(transpose(x.args[0]))
            return node if size(flipped) > size(x.args[0]) else s(x.with_args((flipped, *x.args[1:])))
        case "sym" if x.rows == x.cols and _is_symmetric(s, x):
            return x
        case op if op in BY_ENTRY and not x.is_vector:
            pushed = s(by_entry(x, map(transpose, x.args)))
            return pushed if size(pushed) <= size(x if x.is_matrix else node) else node
    return node


def _is_symmetric(s: Normaliser, name: Term) -> bool:
    if s.has(name, "symmetric"):
        return True
    # A name that stands for a square matrix of other defined names could lead down a whole network.
    body = s.meaning(name)
    if body is name or any(s.context.below(*s.context.uses(used)) for used in s.context.uses(name.name)):
        return False
    return name.name not in s.context.below(name.name) and s(transpose(body)) == s(body)


def _inverse(s: Normaliser, node: Term) -> Term:
    (x,) = node.args
    scalars, array = peel(x)
    if scalars:
        return s(build.div(inverse(array), mul(*scalars)))
    match x.op:
        case "inverse":
            return x.args[0]
        case "identity":
            return x
        case "transpose":
            return s(transpose(inverse(x.args[0])))
        case "diag":
            return s(apply("diag", power(x.args[0], MINUS_ONE)))
        case "matpow":
            return s(build.matpow(x.args[0], neg(x.args[1])))
        case "kron" if all(part.rows == part.cols for part in x.args):
            return s(apply("kron", *map(inverse, x.args)))
    return s(transpose(x)) if _has_orthonormal_columns(s, x) else node


def _matpow(s: Normaliser, node: Term) -> Term:
    x, exponent = node.args
    if exponent == ZERO or x.op == "identity":
        return identity(x.rows)
    if exponent in (ONE, MINUS_ONE):
        return s(build.matpow(x, exponent))
    if x.op == "transpose":
        return s(transpose(build.matpow(x.args[0], exponent)))
    if x.op in ("inverse", "matpow") and is_integer(exponent):
        base, inner = _as_matrix_power(x)
        return s(build.matpow(base, mul(inner, exponent)))
    return node


def _trace(s: Normaliser, node: Term) -> Term:
    (x,) = node.args
    scalars, array = peel(x)
    if scalars:
        return s(mul(*scalars, apply("trace", array)))
    match x.op:
        case "zeros":
            return ZERO
        case "identity" | "ones":
            return x.rows
        case "transpose":
            return s(apply("trace", x.args[0]))
        case "diag":
            return s(total(x.args[0]))
        case "kron" if all(part.rows == part.cols for part in x.args):
            return s(mul(*(apply("trace", part) for part in x.args)))
        case _ if is_listed(x):
            ((k, count),) = build.fresh_axes((x.rows,), x)
            return s(build.over("sum", entry(x, k, k), k, ONE, count))
        case "matmul":
            return _trace_of_product(s, x.args)
    return x if x.is_scalar else node


def _trace_of_product(s: Normaliser, parts: tuple[Term, ...]) -> Term:
    for place, part in enumerate(parts):
        if part.rows == ONE:
            return s(chain(parts[place:] + parts[:place]))
    turned = s(chain((parts[-1], *parts[:-1])))
    if len(links(turned)) < len(parts):
        return s(apply("trace", turned))
    flipped = tuple(s(transpose(part)) for part in reversed(parts))
    if len(parts) == 2 and flipped == parts:
        return s(power(apply("norm", min(parts, key=size), TWO), TWO))
    turns = frozenset(run[place:] + run[:place] for run in (parts, flipped) for place in range(len(parts)))
    return s.first.setdefault(("trace", turns), apply("trace", chain(parts)))


def _det(s: Normaliser, node: Term) -> Term:
    (x,) = node.args
    if x.op == "identity":
        return ONE
    if x.op in ("transpose", "inverse"):
        return s(power(apply("det", x.args[0]), ONE if x.op == "transpose" else MINUS_ONE))
    if x.op == "kron" and all(part.rows == part.cols for part in x.args):
        a, b = x.args
        return s(mul(power(apply("det", a), b.rows), power(apply("det", b), a.rows)))
    return node


def _diag(s: Normaliser, node: Term) -> Term:
    (x,) = node.args
    scalars, array = peel(x)
    if scalars:
        return s(mul(*scalars, apply("diag", array)))
    if x.is_scalar:
        return x
    if x.op == "zeros":
        return zeros(node.shape)
    if is_basis(x):
        return chain((x, transpose(x)))
    if not x.is_matrix:
        return identity(node.rows) if x.op == "ones" else s(apply("diag", transpose(x))) if x.rows == ONE else node
    if x.op in ("identity", "ones"):
        return ones(node.shape)
    if _is_diagonal(x):
        return x.args[0]
    if x.op == "transpose":
        return s(apply("diag", x.args[0]))
    for place, part in enumerate(links(x), 1):
        if part.cols == ONE:  # an outer product
            return s(mul(chain(x.args[:place]), transpose(chain(x.args[place:]))))
    return s(by_entry(x, (a if a.is_scalar else apply("diag", a) for a in x.args))) if x.op in BY_ENTRY else node


def _norm(s: Normaliser, node: Term) -> Term:
    x, order = node.args
    coefficient, rest = coefficient_of(x)
    if x.is_scalar:
        return s(apply("abs", x))
    if x.op == "zeros":
        return ZERO
    if order == ONE and s.never_negative(x):
        return s(total(x))
    if x.op == "kron" and order != ZERO:
        return s(mul(*(apply("norm", part, order) for part in x.args)))
    if (matrix := _unstacked(x)) is not None:
        return s(apply("norm", matrix, order))
    if order != ZERO and (coefficient != 1 or x.op == "transpose"):
        return s(mul(build.num(abs(coefficient)), apply("norm", rest if coefficient != 1 else x.args[0], order)))
    return s.first.setdefault(("norm", order, frozenset((x, s(neg(x))))), node) if x.op == "add" else node


def _unstacked(x: Term) -> Term | None:
    """The matrix that a sum of multiples of `vec`s is the `vec` of."""
    parts = [peel(part) for part in summands(x)]
    if any(array.op != "vec" for _, array in parts) or len({array.args[0].shape for _, array in parts}) > 1:
        return None
    return build.add(*(mul(*scalars, array.args[0]) for scalars, array in parts))


def _extreme(s: Normaliser, node: Term) -> Term:
    """Eigenvalues and singular values come largest first."""
    body, index, low, high = node.args
    if body.op == "entry" and body.args[0].op in ("eigenvalues", "singular_values") and body.args[1] == index:
        return node if index in body.args[0].free else entry(body.args[0], low if node.op == "maxover" else high)
    return node


def _triangle(s: Normaliser, node: Term) -> Term:
    scalars, array = peel(node.args[0])
    if scalars:
        return s(mul(*scalars, node.with_args((array,))))
    return array if array.op in (node.op, "zeros", "identity") or _is_diagonal(array) else node


def _mode_product(s: Normaliser, node: Term) -> Term:
    """Scalars come out, and the modes go in rising order."""
    (these, array), (those, matrix), mode = peel(node.args[0]), peel(node.args[1]), node.args[2]
    if these or those:
        return s(mul(*these, *those, apply(node.op, array, matrix, mode)))
    if array.op == node.op and array.args[2].value > mode.value:
        return s(apply(node.op, apply(node.op, array.args[0], matrix, mode), *array.args[1:]))
    return array if matrix.op == "identity" else node


def _entry(s: Normaliser, node: Term) -> Term:
    if node.args[0].is_tensor:
        inner = entry_inside(node.args[0], node.args[1:])
        return node if inner is None else s(inner)
    x, i, j = node.args
    match x.op:
        case "ones" | "zeros":
            return ONE if x.op == "ones" else ZERO
        case "identity":
            return s(build.delta(i, j))
        case "transpose":
            return s(entry(x.args[0], j, i))
        case "row":
            return s(entry(x.args[0], x.args[1], j))
        case "column":
            return s(build.delta(x.args[1], i) if is_basis(x) else entry(x.args[0], i, x.args[1]))
        case "diag":
            return s(mul(build.delta(i, j), entry(x.args[0], i)) if x.is_matrix else entry(x.args[0], i, i))
        case "stack":
            return s(entry(build.substitute(x.args[0], {x.args[1]: i}), ONE, j))
        case "blocks" if is_integer(i) and is_integer(j) and all(cell.is_scalar for cell in x.args):
            if 1 <= i.value <= len(x.data) and 1 <= j.value <= x.data[0]:
                return x.args[int((i.value - 1) * x.data[0] + j.value - 1)]
        case "sum":
            return s(entry_inside(x, (i, j)) or node)
        case "matmul":
            first, *middle, last = x.args
            if any(map(is_listed, x.args)):
                return s(_entry_of_product(x.args, i, j))
            if first.cols == ONE or last.rows == ONE or _is_diagonal(first) or _is_diagonal(last):
                return s(matmul(row(first, i), *middle, column(last, j)))
            if x.rows == ONE:
                return s(entry(transpose(x), j))
            if line := _as_column(last):
                return s(entry(matmul(first, *middle, line[0]), i, line[1]))
            if x.is_matrix and size(turned := s(transpose(x))) < size(x):
                return s(entry(turned, j, i))
        case "sym" if x.is_matrix and s.properties.has(x, "symmetric"):
            return s.first.setdefault(("entry", x, frozenset((i, j))), node)
        case op if op in BY_ENTRY:
            return s(by_entry(x, (entry(arg, i, j) for arg in x.args)))
    return node


def _line(s: Normaliser, node: Term) -> Term:
    """A row or a column."""
    x, index = node.args
    along, across = (row, column) if node.op == "row" else (column, row)
    unit = basis(x.rows if node.op == "row" else x.cols, index)
    unit = transpose(unit) if node.op == "row" else unit
    match x.op:
        case "ones" | "zeros":
            return Term(x.op, (), None, node.shape)
        case "identity":
            return unit
        case "transpose":
            return s(transpose(across(x.args[0], index)))
        case "diag":
            return s(mul(entry(x.args[0], index), unit))
        case "stack" if node.op == "row":
            return s(build.substitute(x.args[0], {x.args[1]: index}))
        case "matmul" if node.op == "row":
            return s(matmul(row(x.args[0], index), *x.args[1:]))
        case "matmul":
            return s(matmul(*x.args[:-1], column(x.args[-1], index)))
        case op if op in BY_ENTRY:
            return s(by_entry(x, (arg if arg.is_scalar else along(arg, index) for arg in x.args)))
    return node


RULES: dict[str, Rule] = {
    "matmul": _matmul,
    "transpose": _transpose,
    "inverse": _inverse,
    "matpow": _matpow,
    "trace": _trace,
    "det": _det,
    "diag": _diag,
    "norm": _norm,
    "maxover": _extreme,
    "minover": _extreme,
    "tril": _triangle,
    "triu": _triangle,
    "mode_product": _mode_product,
    "entry": _entry,
    "row": _line,
    "column": _line,
}

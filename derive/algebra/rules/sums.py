"""Index sums: constants come out, deltas pick their term, and the rest becomes matrix notation where there is one."""

from derive.algebra.factoring import TooManyTermsError, expand
from derive.algebra.state import Normaliser, Rule, basis, chain, factors, is_basis, is_integer, links, peel, summands
from derive.core import build
from derive.core.build import add, column, matmul, mul, neg, ones, power, row, transpose
from derive.core.entries import BY_ENTRY, by_entry
from derive.core.operators import apply
from derive.core.term import INFINITY, MINUS_ONE, ONE, TRUE, ZERO, Term

# A sum that runs up to one of these stops short of the end of what it indexes.
INDEX_NAMES = frozenset("ijlrst")


class NoMatrixFormError(Exception):
    """The values of a term over an index are no array that has a name."""


class Lift:
    """Turns a scalar, row or column that depends on an index into the array with one row for each value of it."""

    def __init__(self, index: Term, count: Term) -> None:
        self.index = index
        self.count = count
        self.done: dict[Term, Term] = {}

    def __call__(self, term: Term) -> Term:
        if term.is_matrix or term.is_tensor or self.index in term.rows.free | term.cols.free:
            raise NoMatrixFormError
        if term not in self.done:
            self.done[term] = self._lift(term)
        return self.done[term]

    def varies(self, term: Term) -> bool:
        return self.index in term.free

    def _lift(self, term: Term) -> Term:
        if not self.varies(term):
            return matmul(ones((self.count, ONE)), _as_row(term))
        x = term.args[0] if term.args else term
        match term.op:
            case "transpose":
                return self(x)
            case "row" | "column" if term.args[1] == self.index and not self.varies(x):
                return self._counted(x if term.op == "row" else transpose(x))
            case "entry" if not x.is_tensor:
                return self._entry(*term.args)
            case "matmul":
                return self._product(term.args)
            case "norm" if not self.varies(order := term.args[1]) and order.op != "const" and order != ZERO:
                return power(_row_sums(power(apply("abs", self(x)), order)), power(order, MINUS_ONE))
            case "softmax":
                return apply("softmax", self(x))
            case "logsumexp":
                return apply("log", _row_sums(apply("exp", self(x))))
            case "cases":
                return self(add(*(mul(value, mask) for value, mask in branches(term))))
            case "indicator" if x.op == "rel" and x.data == r"\ne" and self.index in x.args:
                other = x.args[x.args[0] == self.index]
                if other.op == "sym" and other.data in INDEX_NAMES and not self.varies(other):
                    return build.sub(ones((self.count, ONE)), basis(self.count, other))
            case "rel" if term.data == "=" and self.index in term.args:
                raise NoMatrixFormError
            case op if op in BY_ENTRY and not (op == "entrywise" and any(map(self.varies, term.args[:-1]))):
                shape = (self.count, _as_row(term).cols)
                return by_entry(term, (self._operand(arg, shape) for arg in term.args))
        raise NoMatrixFormError

    def _operand(self, term: Term, shape: tuple[Term, Term]) -> Term:
        if term.is_scalar and not self.varies(term):
            return term
        if term.op in ("rel", "and", "or", "not"):  # a condition is no value, so it cannot be repeated
            lifted = self._lift(term) if self.varies(term) else term
            if lifted.shape != shape:
                raise NoMatrixFormError
            return lifted
        return build.broadcast(self(term), shape)

    def _counted(self, array: Term) -> Term:
        if array.rows != self.count:
            raise NoMatrixFormError
        return array

    def _entry(self, x: Term, i: Term, j: Term) -> Term:
        if self.varies(x):
            place = j if x.rows == ONE else i
            if place == self.index and self(x).cols == self.count:
                return apply("diag", self(x))
            if not self.varies(place):
                return column(self(x), place)
        elif i == j == self.index and x.rows == x.cols:
            return self._counted(apply("diag", x))
        elif i == self.index and not self.varies(j):
            return self._counted(x if x.cols == ONE else column(x, j))
        elif j == self.index and not self.varies(i):
            return self._counted(transpose(x if x.rows == ONE else row(x, i)))
        raise NoMatrixFormError

    def _product(self, parts: tuple[Term, ...]) -> Term:
        first, *middle, last = parts
        if any(map(self.varies, middle)):
            raise NoMatrixFormError
        if not self.varies(last):
            return matmul(self(first), *middle, last)
        if not self.varies(first):
            return matmul(self(last), transpose(chain(parts[:-1])))
        if first.rows != ONE or last.cols != ONE:
            raise NoMatrixFormError
        return _row_sums(mul(matmul(self(first), *middle), self(last)))

    def total(self, term: Term) -> Term:
        """The sum over the index."""
        if not term.is_matrix:  # of a tensor, this raises
            sums = matmul(transpose(self(term)), ones((self.count, ONE)))
            return transpose(sums) if term.rows == ONE else sums
        scalars, array = peel(term)
        parts = links(array)
        for place, part in enumerate(parts[:-1], 1):
            if part.cols == ONE:
                left, right = chain(parts[:place]), chain(parts[place:])
                weights = [apply("diag", self(mul(*scalars)))] if scalars else []
                return matmul(transpose(self(left)), *weights, self(right))
        raise NoMatrixFormError


def _as_row(term: Term) -> Term:
    return transpose(term) if term.is_vector else term


def _row_sums(matrix: Term) -> Term:
    return matmul(matrix, ones((matrix.cols, ONE)))


def branches(cases: Term) -> list[tuple[Term, Term]]:
    """Each value of a `cases`, with the mask of where it is taken."""
    found = []
    failed: list[Term] = []
    for value, condition in zip(cases.args[::2], cases.args[1::2], strict=True):
        holds = [] if condition == TRUE else [build.indicator(condition)]
        found.append((value, mul(*failed, *holds)))
        failed.append(build.indicator(build.logic("not", condition)))
    return found


def solve_for(index: Term, expression: Term, value: Term) -> Term | None:
    """The index at which `expression`, the index plus a constant, has that value."""
    rest = [part for part in summands(expression) if part != index]
    if len(rest) != len(summands(expression)) - 1 or any(index in part.free for part in (*rest, value)):
        return None
    return add(value, *map(neg, rest))


def within(s: Normaliser, value: Term, low: Term, high: Term) -> Term:
    """The mask of `low ≤ value ≤ high`. A lone index or a numeral is taken to be a place in what it indexes."""
    masks = []
    for smaller, larger in ((low, value), (value, high)):
        gap = s(build.sub(larger, smaller))
        name = add(*(part for part in summands(value) if part.op != "num"))
        shift = s(build.sub(value, name))
        if gap.op == "num":
            masks.append(ONE if gap.data >= 0 else ZERO)
        elif smaller is low:
            presumed = low.op == "num" and name.op == "sym" and low.data <= 1 + shift.data
            masks.append(ONE if presumed else build.indicator(build.rel(low, r"\le", value)))
        else:
            last = add(*(part for part in summands(high) if part.op == "num"))
            presumed = name == ZERO or (name.op == "sym" and shift.data <= (ZERO if high.op == "num" else last).data)
            presumed = presumed and not any(name.data in INDEX_NAMES for name in high.free)
            masks.append(ONE if presumed else build.indicator(build.rel(value, r"\le", high)))
    return mul(*masks)


def _picks(term: Term, index: Term) -> bool:
    """Whether the term is a delta or has a basis vector in the index."""
    if term.op == "indicator":
        return term.is_scalar and term.args[0].op == "rel" and term.args[0].data == "=" and index in term.free
    if term.op in ("add", "mul", "matmul", "transpose"):
        return any(_picks(arg, index) for arg in term.args)
    return is_basis(term) and index in term.free


def _sum(s: Normaliser, node: Term) -> Term:
    body, index, low, high = node.args
    if s.context.definitions and index.name in s.context.below(*(name.name for name in body.free)):
        return node  # the index stands in a definition, out of sight
    if index not in body.free:
        return node if INFINITY in high.walk() or INFINITY in low.walk() else s(mul(add(high, neg(low), ONE), body))
    if s(build.sub(high, low)) == ZERO:
        return s(build.substitute(body, {index: low}))
    for rewrite in (_constants_out, _delta, _matrix_form, _term_by_term, _multiplied_out, _listed, _expanded):
        if (result := rewrite(s, node)) is not None:
            return s(result)
    anonymous = build.substitute(body, {index: build.sym(f"index {sum(n.op == 'sum' for n in body.walk())}")})
    return s.first.setdefault(("sum", anonymous, low, high), node)


def _over(node: Term, body: Term) -> Term:
    return build.over("sum", body, *node.args[1:])


def _constants_out(s: Normaliser, node: Term) -> Term | None:
    body, index = node.args[:2]
    if body.op == "mul":
        constant = [factor for factor in body.args if index not in factor.free]
        if outside := [factor for factor in constant if factor.is_scalar] or constant:
            return mul(*outside, _over(node, mul(*(factor for factor in body.args if factor not in outside))))
    scalars, array = peel(body)
    if array.op == "diag" and array.is_matrix:
        return apply("diag", _over(node, mul(*scalars, array.args[0])))
    if array.op == "matmul" and not body.is_scalar:
        if index not in array.args[0].free:
            return matmul(array.args[0], _over(node, mul(*scalars, chain(array.args[1:]))))
        if index not in array.args[-1].free:
            return matmul(_over(node, mul(*scalars, chain(array.args[:-1]))), array.args[-1])
    return None


def _delta(s: Normaliser, node: Term) -> Term | None:
    body, index, low, high = node.args
    for factor in factors(body):
        if factor.op == "indicator" and _picks(factor, index):
            left, right = factor.args[0].args
            value = solve_for(index, left, right) or solve_for(index, right, left)
            # Only another index is sure to be a whole number.
            if value is not None and all(part.op == "sym" or is_integer(part) for part in summands(value)):
                rest = mul(*(other for other in factors(body) if other is not factor))
                return mul(within(s, value, low, high), build.substitute(rest, {index: value}))
    return None


def _matrix_form(s: Normaliser, node: Term) -> Term | None:
    body, index, low, high = node.args
    try:
        return Lift(index, high).total(body) if low == ONE else None
    except NoMatrixFormError:
        return None


def _term_by_term(s: Normaliser, node: Term) -> Term | None:
    """Split a sum of sums only if a part then loses its summation sign."""
    body, index = node.args[:2]
    if body.op != "add":
        return None
    parts = [s(_over(node, part)) for part in body.args]
    stuck = [any(f.op == "sum" and f.args[2:] == node.args[2:] for f in part.walk()) for part in parts]
    if all(stuck) and (_is_partial(node) or not _picks(body, index)):
        return None
    if sum(stuck) < 2 or _picks(body, index):
        return add(*parts)
    kept = add(*(part for part, is_stuck in zip(body.args, stuck, strict=True) if is_stuck))
    return add(_over(node, kept), *(part for part, is_stuck in zip(parts, stuck, strict=True) if not is_stuck))


def _is_partial(node: Term) -> bool:
    return node.args[2] != ONE or node.args[3].op == "add"


def _multiplied_out(s: Normaliser, node: Term) -> Term | None:
    """Open a bracket that hides a delta or a basis vector."""
    body, index = node.args[:2]
    if _is_partial(node) or body.is_tensor:
        return None
    scalars, array = peel(body)
    for parts, join in ((factors(body), mul), ((*scalars, *links(array)), matmul)):
        for place, part in enumerate(parts):
            inner = part.args[0] if part.op == "transpose" else part
            if inner.op == "add" and _picks(inner, index):
                terms = inner.args if inner is part else map(transpose, inner.args)
                return add(*(_over(node, join(*parts[:place], term, *parts[place + 1 :])) for term in terms))
    return None


def _expanded(s: Normaliser, node: Term) -> Term | None:
    """The rows of a matrix, as in distances between points, may have a matrix form once they are multiplied out."""
    body, index = node.args[:2]
    if _is_partial(node) or not any(part.op in ("row", "column") and index in part.free for part in body.walk()):
        return None
    try:
        terms = summands(expand(s, body))
    except TooManyTermsError:
        return None
    if len(terms) < 2:
        return None
    result = s(add(*(node.with_args((term, *node.args[1:])) for term in terms)))
    return None if any(part.op in ("sum", "stack") for part in result.walk()) else result


def _listed(s: Normaliser, node: Term) -> Term | None:
    """Basis vectors with weights are the list of those weights."""
    body, index, _, count = node.args
    scalars, array = peel(body)
    first, last = links(array)[0], links(array)[-1]
    unit = build.column(build.identity(count), index)
    if node.args[2] != ONE or body.is_scalar or body.is_tensor or index in body.rows.free | body.cols.free:
        return None
    if first == unit:
        return build.stack(matmul(*scalars, *links(array)[1:]), index, count)
    if last == transpose(unit):
        return transpose(build.stack(transpose(matmul(*scalars, *links(array)[:-1])), index, count))
    return None


def one_sum(s: Normaliser, term: Term) -> Term | None:
    """A sum of terms, with those that are sums over one range under one summation sign."""
    groups: dict[tuple[Term, ...], list[tuple[Term, Term]]] = {}
    for part in term.args:
        last = factors(part)[-1]
        if last.op == "sum" and last.shape == term.shape:
            groups.setdefault(last.args[2:], []).append((part, last))
    group = max(groups.values(), key=len, default=[])
    if len(group) < 2 or (index := group[0][1].args[1]) in term.free:
        return None
    bodies = [mul(*factors(part)[:-1], build.substitute(own.args[0], {own.args[1]: index})) for part, own in group]
    joined = {part for part, _ in group}
    return s(add(_over(group[0][1], add(*bodies)), *(part for part in term.args if part not in joined)))


def _stack(s: Normaliser, node: Term) -> Term:
    body, index, _, count = node.args
    try:
        return s(Lift(index, count)(body))
    except NoMatrixFormError:
        constant = [factor for factor in factors(body) if factor.is_scalar and index not in factor.free]
        if not constant:
            return _expanded(s, node) or node
        return s(mul(*constant, build.stack(mul(*(f for f in factors(body) if f not in constant)), index, count)))


RULES: dict[str, Rule] = {"sum": _sum, "stack": _stack}

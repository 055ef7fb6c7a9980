"""From a formula in an index to the array of its values, in matrix notation."""

from derive.algebra.indices import INDEX_NAMES
from derive.algebra.state import basis, chain, links, peel
from derive.core import build
from derive.core.build import add, column, matmul, mul, ones, power, row, transpose
from derive.core.entries import BY_ENTRY, by_entry
from derive.core.operators import apply
from derive.core.term import MINUS_ONE, ONE, TRUE, ZERO, Term


class NoMatrixFormError(Exception):
    """The values of a term over an index are no array that has a name."""


class Lift:
    """Turns a scalar, row or column that depends on an index into the array with one row for each value of it."""

    def __init__(self, index: Term, count: Term, picks: bool = False) -> None:
        """If it `picks`, a name that the index is set equal to is one of its values, and so has a basis vector."""
        self.picks = picks
        self._places: set[Term] = set()  # the indices, such as a class, of entries along this axis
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
            case "indicator" if x.is_scalar and x.relation in ("=", r"\ne") and self.index in x.args:
                other = x.args[x.args[0] == self.index]
                is_index = other in self._places or (other.op == "sym" and other.name.rstrip("'") in INDEX_NAMES)
                if not self.varies(other) and (is_index if x.relation != "=" else self.picks and other.op == "sym"):
                    unit = basis(self.count, other)
                    return unit if x.relation == "=" else build.sub(ones((self.count, ONE)), unit)
            case "rel" if term.relation == "=" and self.index in term.args:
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
        self._places = {node.args[1] for node in term.walk() if node.op == "entry" and node.args[0].rows == self.count}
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

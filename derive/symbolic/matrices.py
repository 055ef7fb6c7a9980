"""Terms in SymPy's own classes alone: `MatrixSymbol`, `MatMul`, `Trace`, `Matrix`."""

import re
from collections.abc import Callable
from functools import reduce
from operator import add, mul

import sympy

from derive.algebra.bridge import SCALAR_ALGEBRA, Expr, entry_function
from derive.core import build
from derive.core.operators import OPERATORS
from derive.core.term import INFINITY, TWO, Term
from derive.errors import UnsupportedError
from derive.notation.latex.printer import to_latex
from derive.symbolic.names import sympy_name
from derive.symbolic.writing import CALCULUS_RULES, Writer

MAX_EXPLICIT_ENTRIES = 10_000


class MatrixWriter(Writer):
    """An array whose entries are all known comes out as an explicit matrix, and any other as a matrix expression."""

    def _to_sympy(self, term: Term) -> Expr:
        if self.is_ordinary(term):
            return super()._to_sympy(term)
        if term.is_tensor:
            raise _refusal(term)
        if term.op in _RULES:
            value = _RULES[term.op](self, term)
        elif term.op in SCALAR_ALGEBRA:
            value = self._entrywise(term)
        elif term.op in CALCULUS_RULES and term.op not in ("call", "entrywise", "diff", "at"):
            value = self._over(term)
        elif term.op in OPERATORS and term.op != "sg" and (formula := OPERATORS[term.op].formula):
            value = self.to_sympy(formula(*term.args))
        elif term.op == "call" and term.is_scalar and not self.is_defined(term) and term.name not in self.families:
            value = self._other_term(term)
        else:
            raise _refusal(term)
        return _only_entry(value) if term.is_scalar and value.is_Matrix else value

    def matrix(self, term: Term) -> Expr:
        value = self.to_sympy(term)
        return value if value.is_Matrix else sympy.ImmutableMatrix([[value]])

    def shape(self, term: Term) -> tuple[Expr, Expr]:
        return self.to_sympy(term.rows), self.to_sympy(term.cols)

    def _over(self, term: Term) -> Expr:
        body, *limits = map(self.to_sympy, term.args)
        if not term.is_scalar:
            return _tabulate(self.shape(term), lambda i, j: CALCULUS_RULES[term.op](term, body[i, j], *limits))
        return CALCULUS_RULES[term.op](term, body, *limits)

    def _symbol(self, term: Term) -> Expr:
        subscripted = re.fullmatch(r"([^#^_]+)_\{#(?:,?#)*\}", term.name)
        if self.is_defined(term) or (term.name in self.families and not (subscripted and term.is_scalar)):
            raise _refusal(term)
        if subscripted and term.is_scalar:
            return sympy.IndexedBase(sympy_name(build.sym(subscripted[1])))[tuple(map(self.to_sympy, term.args))]
        return sympy.MatrixSymbol(sympy_name(term), *self.shape(term))

    def _constant(self, term: Term) -> Expr:
        rows, cols = self.shape(term)
        kind = {"ones": sympy.OneMatrix, "zeros": sympy.ZeroMatrix}.get(term.op)
        constant = kind(rows, cols) if kind else sympy.Identity(rows)
        return constant.as_explicit() if _is_small((rows, cols)) else constant

    def _product(self, term: Term) -> Expr:
        scale = sympy.Mul(*(self.to_sympy(factor) for factor in term.args if factor.is_scalar))
        arrays = [self.to_sympy(factor) for factor in term.args if not factor.is_scalar]
        if not arrays:
            return scale
        if all(map(_is_explicit, arrays)):
            return reduce(sympy.matrix_multiply_elementwise, arrays) * scale
        return sympy.MatMul(scale, sympy.HadamardProduct(*arrays)) if arrays[1:] else _scaled(scale, arrays[0])

    def _entrywise(self, term: Term) -> Expr:
        arrays, at = entry_function(term, self.to_sympy)
        values = [self.to_sympy(array) for array in arrays]
        if not values:
            return at()
        if len(values) == 1 and not _is_explicit(values[0]):
            if term.op == "pow" and term.args[1].is_scalar:
                return sympy.HadamardPower(values[0], self.to_sympy(term.args[1]))
            entry = sympy.Dummy("x")
            return values[0].applyfunc(sympy.Lambda(entry, at(entry)))
        return _tabulate(self.shape(term), lambda i, j: at(*(value[i, j] for value in values)))

    def _norm(self, term: Term) -> Expr:
        array, order = term.args
        values = self.matrix(array)
        if order == TWO:
            return sympy.sqrt(_only_entry(values.T * values))
        if order == INFINITY:
            if not _is_explicit(values):
                raise _refusal(term)
            return sympy.Max(*map(abs, values))
        p = self.to_sympy(order)
        return _total(values.applyfunc(lambda x: abs(x) ** p)) ** (1 / p)

    def _diag(self, term: Term) -> Expr:
        values = self.matrix(term.args[0])
        if term.args[0].is_matrix:
            return _tabulate(self.shape(term), lambda i, j: values[i, i])
        return sympy.ImmutableMatrix.diag(*values) if _is_explicit(values) else sympy.DiagMatrix(values)

    def _part(self, term: Term) -> Expr:
        values = self.matrix(term.args[0])
        indices = [self.to_sympy(index) - 1 for index in term.args[1:]]
        if term.op == "entry":
            return values[indices[0], indices[1]]
        return _tabulate(
            self.shape(term), lambda i, j: values[(indices[0], j) if term.op == "row" else (i, indices[0])]
        )

    def _blocks(self, term: Term) -> Expr:
        cells = iter(term.args)
        rows = [[self.matrix(next(cells)) for _ in range(length)] for length in term.data]
        if all(_is_explicit(cell) for row in rows for cell in row):
            return sympy.ImmutableMatrix.vstack(*(sympy.ImmutableMatrix.hstack(*row) for row in rows))
        return sympy.BlockMatrix(rows)

    def _stack(self, term: Term) -> Expr:
        body, index = self.matrix(term.args[0]), self.to_sympy(term.args[1])
        return _tabulate(self.shape(term), lambda i, j: body[0, j].subs(index, i + 1))

    def _extreme(self, term: Term) -> Expr:
        body, index, low, high = map(self.to_sympy, term.args)
        if not (low.is_Integer and high.is_Integer and term.is_scalar):
            raise _refusal(term)
        return (sympy.Max if term.op == "maxover" else sympy.Min)(*(body.subs(index, k) for k in range(low, high + 1)))

    def _of_explicit(self, term: Term) -> Expr:
        values = self.matrix(term.args[0])
        if not _is_explicit(values):
            raise _refusal(term)
        return sympy.Integer(values.rank()) if term.op == "rank" else values.norm(2)


def _refusal(term: Term) -> UnsupportedError:
    return UnsupportedError(f"stock SymPy has no way to write {to_latex(term)}; derive.to_numpy can evaluate it")


def _is_explicit(matrix: Expr) -> bool:
    return isinstance(matrix, sympy.MatrixBase)


def _is_small(shape: tuple[Expr, Expr]) -> bool:
    return all(sympy.S(size).is_Integer for size in shape) and bool(shape[0] * shape[1] <= MAX_EXPLICIT_ENTRIES)


def _tabulate(shape: tuple[Expr, Expr], entry: Callable[[Expr, Expr], Expr]) -> Expr:
    if _is_small(shape):
        return sympy.ImmutableMatrix(*shape, entry)
    i, j = sympy.Dummy("i"), sympy.Dummy("j")
    body = entry(sympy.S.Zero if shape[0] == 1 else i, sympy.S.Zero if shape[1] == 1 else j)
    return sympy.FunctionMatrix(*shape, sympy.Lambda((i, j), body))


def _only_entry(matrix: Expr) -> Expr:
    return matrix.trace() if _is_explicit(matrix) else sympy.Trace(matrix)


def _scaled(scale: Expr, matrix: Expr) -> Expr:
    """`*` would move a scalar such as a trace into the product, or multiply a sum out."""
    return matrix * scale if _is_explicit(matrix) or not matrix.is_MatAdd else sympy.MatMul(scale, matrix)


def _total(matrix: Expr) -> Expr:
    if _is_explicit(matrix):
        return sympy.Add(*matrix)
    return sympy.Trace(sympy.OneMatrix(1, matrix.rows) * matrix * sympy.OneMatrix(matrix.cols, 1))


def _inverse(matrix: Expr) -> Expr:
    if _is_explicit(matrix) and matrix.det() == 0:
        raise UnsupportedError("at these values the matrix has no inverse")
    return matrix.inv()


def _on_matrices(rule: Callable[..., Expr]) -> Callable[[MatrixWriter, Term], Expr]:
    return lambda writer, term: rule(*map(writer.matrix, term.args))


_RULES: dict[str, Callable[[MatrixWriter, Term], Expr]] = {
    "sym": MatrixWriter._symbol,
    **dict.fromkeys(("ones", "zeros", "identity"), MatrixWriter._constant),
    "add": lambda writer, term: reduce(add, map(writer.to_sympy, term.args)),
    "mul": MatrixWriter._product,
    "matmul": _on_matrices(lambda *factors: reduce(mul, factors)),
    "matpow": lambda writer, term: writer.matrix(term.args[0]) ** writer.to_sympy(term.args[1]),
    "transpose": _on_matrices(lambda matrix: matrix.T),
    "inverse": _on_matrices(_inverse),
    "trace": _on_matrices(_only_entry),
    "det": _on_matrices(lambda matrix: matrix.det() if _is_explicit(matrix) else sympy.Determinant(matrix)),
    "kron": _on_matrices(sympy.kronecker_product),
    "norm": MatrixWriter._norm,
    "diag": MatrixWriter._diag,
    **dict.fromkeys(("entry", "row", "column"), MatrixWriter._part),
    "blocks": MatrixWriter._blocks,
    "stack": MatrixWriter._stack,
    **dict.fromkeys(("maxover", "minover"), MatrixWriter._extreme),
    **dict.fromkeys(("rank", "spectral"), MatrixWriter._of_explicit),
}

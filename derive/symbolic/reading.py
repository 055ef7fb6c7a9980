"""Stock SymPy as terms: symbols, matrix expressions, and indexed sums."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cached_property, partial, reduce

import numpy as np
import sympy
from sympy.core.function import AppliedUndef
from sympy.matrices.expressions.applyfunc import ElementwiseApplyFunction
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.algebra.bridge import Expr, ScalarBridge, ordered_sum
from derive.core import build
from derive.core.context import Context
from derive.core.entries import BY_ENTRY, by_entry
from derive.core.operators import apply
from derive.core.term import MINUS_ONE, ONE, SCALAR, ZERO, Shape, Term
from derive.errors import DeriveError, ShapeError, UnsupportedError
from derive.notation.latex.printer import to_latex
from derive.symbolic.carrier import Carrier, Setting
from derive.symbolic.indexing import Layout, layouts
from derive.symbolic.names import named

SIGNS: dict[str, Callable[[Term], Term]] = {
    "positive": lambda x: build.rel(x, ">", ZERO),
    "negative": lambda x: build.rel(x, "<", ZERO),
    "nonnegative": lambda x: build.rel(x, r"\ge", ZERO),
    "nonpositive": lambda x: build.rel(x, r"\le", ZERO),
}
# SymPy's classes whose arguments are all expressions.
MATRIX_RULES: dict[type, Callable[..., Term]] = {
    sympy.Mul: build.matmul,
    sympy.Pow: build.matpow,
    sympy.MatAdd: ordered_sum,
    sympy.MatMul: build.matmul,
    sympy.MatPow: build.matpow,
    sympy.Inverse: build.matpow,
    sympy.Transpose: build.transpose,
    sympy.Adjoint: build.transpose,
    sympy.Trace: lambda x: x if x.is_scalar else apply("trace", x),
    sympy.Determinant: lambda x: x if x.is_scalar else apply("det", x),
    sympy.HadamardProduct: build.mul,
    sympy.HadamardPower: build.power,
    sympy.KroneckerProduct: lambda *factors: reduce(partial(apply, "kron"), factors),
    sympy.DotProduct: lambda *pair: build.dot(*(x if x.cols == ONE else build.transpose(x) for x in pair)),
    sympy.DiagMatrix: lambda x: apply("diag", x),
    sympy.DiagonalOf: lambda x: apply("diag", x),
    sympy.Identity: build.identity,
    sympy.ZeroMatrix: lambda rows, cols: build.zeros((rows, cols)),
    sympy.OneMatrix: lambda rows, cols: build.ones((rows, cols)),
    MatrixElement: lambda x, row, column: build.entry(x, build.add(row, ONE), build.add(column, ONE)),
}


def as_expression(value: object) -> Expr:
    """Numbers and arrays of them as SymPy's. Text is refused, since SymPy would run it as Python."""
    if isinstance(value, sympy.MatrixBase):
        return value.as_immutable()
    if isinstance(value, np.ndarray | sympy.NDimArray):
        return as_expression(value.tolist())
    if isinstance(value, sympy.Expr | sympy.logic.boolalg.Boolean) and not isinstance(value, sympy.Lambda):
        return value
    if isinstance(value, int | float | Fraction | np.integer | np.floating) and not isinstance(value, bool):
        return sympy.sympify(value.item() if isinstance(value, np.generic) else value, strict=True)
    if isinstance(value, list | tuple) and value:
        rows = [[as_expression(cell) for cell in (row if isinstance(row, list | tuple) else [row])] for row in value]
        if len(set(map(len, rows))) > 1 or not rows[0] or any(cell.is_Matrix for row in rows for cell in row):
            raise ShapeError("an array is a list of numbers, or a list of rows of one length")
        return sympy.ImmutableMatrix(rows)
    kind = "an empty list" if isinstance(value, list | tuple) else type(value).__name__
    raise DeriveError(f"a number, an array or a SymPy expression is needed here, not {kind}")


class Reader(ScalarBridge):
    """Gathers the setting of all that it reads, so that results come back in the caller's own symbols."""

    def __init__(self, *expressions: Expr) -> None:
        """`expressions` are looked over for the ranges of their indices."""
        super().__init__()
        self.context = Context()
        self.symbols: dict[Term, Expr] = {}
        self._owners: dict[tuple[str, tuple[Term, ...]], Expr] = {}
        self._expressions_read = expressions
        self._layouts = layouts(expr for expr in expressions if not isinstance(expr, Carrier))

    @property
    def setting(self) -> Setting:
        return Setting(self.context, self.symbols)

    @cached_property
    def _reserved(self) -> set[Term]:
        """The names that a `Dummy` must not take."""
        kinds = sympy.Symbol, sympy.MatrixSymbol
        symbols = (symbol for expr in self._expressions_read for symbol in expr.atoms(*kinds) if not symbol.is_Dummy)
        return {named(symbol.name) for symbol in symbols}

    def adopt(self, setting: Setting) -> None:
        self.context = _merged(self.context, setting.context)
        for term, symbol in setting.symbols.items():
            self.symbols.setdefault(term, symbol)
            if term.is_scalar:
                self._terms.setdefault(symbol, term)

    def assume_layout(self, indexed: Expr, array: Term) -> None:
        """An `IndexedBase` that was in none of the expressions stands for `array`, and counts from 0."""
        if indexed.base not in self._layouts:
            self._layouts[indexed.base] = Layout(0, indexed.indices)
            self._terms.setdefault(indexed.base, array)

    def read(self, *expressions: Expr) -> tuple[Term, ...]:
        """Raises ShapeError where one name has two shapes."""
        terms = tuple(map(self.from_sympy, expressions))
        shapes: dict[tuple[str, tuple[Term, ...]], Shape] = {}
        for name in (name for term in terms for name in term.free):
            if (other := shapes.setdefault((name.data, name.args), name.shape)) != name.shape:
                both = sorted(map(build.describe, (other, name.shape)))
                raise ShapeError(f"{to_latex(name)} is both {both[0]} and {both[1]}; give it one shape throughout")
        return terms

    def _from_sympy(self, expr: Expr) -> Term:
        if isinstance(expr, Carrier):
            self.adopt(expr.setting)
            self._reserved.update(build.sym(name.name, *name.args) for name in expr.term.free)
            return expr.term
        if type(expr) in MATRIX_RULES:
            return MATRIX_RULES[type(expr)](*map(self.from_sympy, expr.args))
        for kind, reader in _READERS:
            if isinstance(expr, kind):
                return reader(self, expr)
        return super()._from_sympy(expr)

    def name(self, owner: Expr, shape: Shape = SCALAR) -> Term:
        term = named(
            str(owner.name).lstrip("_0123456789") or "u" if isinstance(owner, sympy.Dummy) else str(owner.name), shape
        )
        while isinstance(owner, sympy.Dummy) and ((term.data, term.args) in self._owners or term in self._reserved):
            term = build.sym(term.data + "'", *term.args)
        other = self._owners.setdefault((term.data, term.args), owner)
        if other != owner:
            raise DeriveError(f"two different SymPy symbols are both written {to_latex(term)}; use one, or rename one")
        return term

    def _symbol(self, symbol: Expr) -> Term:
        term = self.name(symbol)
        self.symbols[term] = symbol
        facts = [fact(term) for sign, fact in SIGNS.items() if getattr(symbol, f"is_{sign}")][:1]
        facts += [build.has_property(term, "integer")] if symbol.is_integer else []
        facts += [build.rel(term, r"\ne", ZERO)] if symbol.is_nonzero and not facts else []
        self.context = _merged(self.context, Context(facts=tuple(facts), taken=frozenset({term.data})))
        return term

    def _array(self, owner: Expr, sizes: tuple[Expr, ...]) -> Term:
        shape = (*map(self.from_sympy, sizes), ONE)[: max(len(sizes), 2)]
        term = self.name(owner, SCALAR if shape == SCALAR else shape)
        self.context = _merged(self.context, Context(taken=frozenset({term.data})))
        return term

    def _indexed_base(self, base: Expr) -> Term:
        layout = self._layout(base)
        term = self._array(base, layout.sizes)
        if not term.is_scalar:
            self.symbols[term] = base[(layout.origin,) * len(layout.sizes)]
        return term

    def _layout(self, base: Expr) -> Layout:
        if base not in self._layouts:
            raise UnsupportedError(f"the shape of {base} is not known; give it one, as in IndexedBase('w', shape=(n,))")
        return self._layouts[base]

    def _indexed(self, expr: Expr) -> Term:
        indices = tuple(map(self.from_sympy, expr.indices))
        layout = self._layout(expr.base)
        if len(indices) != len(layout.sizes):
            raise ShapeError(f"{expr.base} is used with different numbers of indices")
        shift = build.num(1 - layout.origin)
        return build.entry(self.from_sympy(expr.base), *(build.add(index, shift) for index in indices))

    def _over_limits(self, expr: Expr) -> Term:
        op = "sum" if isinstance(expr, sympy.Sum) else "prod" if isinstance(expr, sympy.Product) else "integral"
        body = self.from_sympy(expr.function)
        for limits in expr.limits:
            if len(limits) != 3:
                raise UnsupportedError("an integral needs both of its limits")
            index, low, high = map(self.from_sympy, limits)
            if build.add(index, ONE) in _entry_indices(body) and low == ZERO:  # our indices count from 1
                body = build.substitute(body, {index: build.add(index, MINUS_ONE)})
                low, high = ONE, build.add(high, ONE)
            body = build.over(op, body, index, low, high)  # type: ignore[arg-type]
        return body

    def _derivative(self, expr: Expr) -> Term:
        body = self.from_sympy(expr.expr)
        for variable, count in expr.variable_count:
            if not count.is_Integer:
                raise UnsupportedError("the order of a derivative must be a number")
            for _ in range(count):
                body = build.diff(body, self.from_sympy(variable))
        return body

    def _subs(self, expr: Expr) -> Term:
        body = self.from_sympy(expr.expr)
        for variable, value in zip(expr.variables, expr.point, strict=True):
            body = build.at(body, self.from_sympy(variable), self.from_sympy(value))
        return body

    def _limit(self, expr: Expr) -> Term:
        body, name, point = map(self.from_sympy, expr.args[:3])
        side = str(expr.args[3])
        return build.limit(body, name, point, side if len(side) == 1 and not expr.args[2].is_infinite else "")

    def _call(self, expr: Expr) -> Term:
        name = named(expr.name)
        return build.call(name.data, *name.args, *map(self.from_sympy, expr.args))

    def _each_entry(self, expr: Expr) -> Term:
        variable, array = self.from_sympy(expr.function.variables[0]), self.from_sympy(expr.expr)

        def lift(term: Term) -> Term:
            if variable not in term.free or term == variable:
                return array if term == variable else term
            if term.op == "call" and len(term.args) == term.data.count("#") + 1:
                return build.entrywise(term.data, 0, *term.args[:-1], lift(term.args[-1]))
            if term.op not in BY_ENTRY:
                raise UnsupportedError(f"{to_latex(term)} cannot be applied to each entry of an array")
            return by_entry(term, map(lift, term.args))

        return build.broadcast(lift(self.from_sympy(expr.function.expr)), array.shape)

    def _function_matrix(self, expr: Expr) -> Term:
        rows, cols = map(self.from_sympy, expr.shape)
        i, j = map(self.from_sympy, expr.lamda.variables)
        from_one = {i: build.add(i, MINUS_ONE), j: ZERO if cols == ONE else build.add(j, MINUS_ONE)}
        body = build.substitute(self.from_sympy(expr.lamda.expr), from_one)
        return build.stack(body if cols == ONE else build.transpose(build.stack(body, j, cols)), i, rows)

    def _slice(self, expr: Expr) -> Term:
        matrix = self.from_sympy(expr.parent)
        if expr.shape == (1, expr.parent.cols):
            return build.row(matrix, self.from_sympy(expr.rowslice[0] + 1))
        if expr.shape == (expr.parent.rows, 1):
            return build.column(matrix, self.from_sympy(expr.colslice[0] + 1))
        raise UnsupportedError("a slice of a matrix must be one whole row or column")

    def _cells(self, matrix: Expr) -> Term:
        if 0 in matrix.shape:
            raise ShapeError("this matrix is empty")
        return build.blocks([[self.from_sympy(cell) for cell in cells] for cells in matrix.tolist()])


_READERS: tuple[tuple[type | tuple[type, ...], Callable[[Reader, Expr], Term]], ...] = (
    (sympy.Symbol, Reader._symbol),
    (sympy.Idx, lambda reader, index: reader.from_sympy(index.label)),
    (sympy.MatrixSymbol, lambda reader, matrix: reader._array(matrix, matrix.shape)),
    (sympy.IndexedBase, Reader._indexed_base),
    (sympy.Indexed, Reader._indexed),
    ((sympy.Sum, sympy.Product, sympy.Integral), Reader._over_limits),
    (sympy.Derivative, Reader._derivative),
    (sympy.Subs, Reader._subs),
    (sympy.Limit, Reader._limit),
    (AppliedUndef, Reader._call),
    (ElementwiseApplyFunction, Reader._each_entry),
    (sympy.FunctionMatrix, Reader._function_matrix),
    (sympy.MatrixSlice, Reader._slice),
    (sympy.BlockMatrix, lambda reader, matrix: reader._cells(matrix.blocks)),
    (sympy.MatrixBase, Reader._cells),
)


def _entry_indices(term: Term) -> Iterator[Term]:
    return (index for node in term.walk() if node.op in ("entry", "row", "column") for index in node.args[1:])


def _merged(first: Context, second: Context) -> Context:
    if first is second:
        return first
    for name in first.definitions.keys() & second.definitions.keys():
        if first.definitions[name] != second.definitions[name]:
            raise DeriveError(f"these expressions define {name.replace('#', 'i')} differently; parse them together")
    return Context(
        {**first.definitions, **second.definitions},
        tuple(dict.fromkeys((*first.facts, *second.facts))),
        first.random | second.random,
        first.taken | second.taken,
    )

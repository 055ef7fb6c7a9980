"""Expressions in stock SymPy alone."""

from collections.abc import Mapping

import sympy
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.algebra.bridge import Expr
from derive.core.context import Context
from derive.core.term import Term
from derive.errors import UnsupportedError
from derive.symbolic.formula import Formula, Scalar, to_sympy
from derive.symbolic.matrices import MatrixWriter
from derive.symbolic.names import sympy_name


def as_stock(expr: Expr) -> Expr:
    if isinstance(expr, sympy.And):
        return sympy.And(*map(as_stock, expr.args))
    if isinstance(expr, sympy.Rel):
        return expr.func(*map(as_stock, expr.args), evaluate=False)
    if isinstance(expr, Formula) and any(node.op == "diff" for node in expr.term.walk()):
        expr = expr.doit()
    return MatrixWriter(expr.setting, expr.term).to_sympy(expr.term) if isinstance(expr, Formula) else expr


def in_callers_terms(term: Term, context: Context, symbols: Mapping[Term, Expr]) -> Expr:
    """A scalar made from arrays that all came as `IndexedBase` goes back as sums over their entries."""
    expr = to_sympy(term, context, symbols)
    if not isinstance(expr, Scalar) or any(not name.is_scalar and name not in symbols for name in expr.term.free):
        return expr
    firsts = {sympy_name(name): symbols[name] for name in expr.term.free if not name.is_scalar}

    def indexed(matrix: Expr, *indices: Expr) -> Expr:
        first = firsts[matrix.name]
        return first.base[tuple(index + origin for index, origin in zip(indices, first.indices, strict=False))]

    try:
        stock = as_stock(expr).replace(sympy.Trace, _diagonal_sum)
    except UnsupportedError:
        return expr
    stock = stock.replace(
        lambda part: isinstance(part, MatrixElement) and part.parent.is_symbol, lambda part: indexed(*part.args)
    )
    return expr if stock.has(sympy.MatrixSymbol) else stock


def _diagonal_sum(matrix: Expr) -> Expr:
    index = sympy.Dummy("i")
    return matrix[0, 0] if matrix.rows == 1 else sympy.Sum(matrix[index, index], (index, 0, matrix.rows - 1))

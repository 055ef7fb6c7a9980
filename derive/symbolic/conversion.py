"""The ways out: to stock SymPy, and to a function of NumPy arrays."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import sympy
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.algebra.bridge import RELATIONS, Expr
from derive.core.context import Context
from derive.core.term import ONE, Term
from derive.errors import DeriveError, UnsupportedError
from derive.notation.latex.printer import to_latex
from derive.numeric.evaluate import Evaluator
from derive.render.code.names import Identifiers, plain_name
from derive.symbolic.inlining import inputs
from derive.symbolic.names import sympy_name
from derive.symbolic.nodes import Formula, Scalar
from derive.symbolic.operations import resolve, variable_of
from derive.symbolic.reading import Reader
from derive.symbolic.stock import StockWriter
from derive.symbolic.writing import to_sympy


def as_stock(expr: Expr) -> Expr:
    if not isinstance(expr, Formula):
        return expr
    if any(node.op == "diff" for node in expr.term.walk()):
        return as_stock(worked) if (worked := expr.doit()) != expr else _write(expr)
    return _write(expr)


def _write(expr: Formula) -> Expr:
    writer, term = StockWriter(expr.setting, expr.term), expr.term
    if term.op == "rel" and term.data in ("=", r"\ne"):
        return RELATIONS[term.data](*map(writer.to_sympy, term.args), evaluate=False)
    return writer.to_sympy(term)


def in_callers_terms(term: Term, context: Context, symbols: Mapping[Term, Expr]) -> Expr:
    """A scalar made from arrays that all came as `IndexedBase` goes back as sums over their entries."""
    expr = to_sympy(term, context, dict(symbols))
    if not isinstance(expr, Scalar) or any(not name.is_scalar and name not in symbols for name in expr.term.free):
        return expr
    firsts = {sympy_name(name): symbols[name] for name in expr.term.free if not name.is_scalar}

    def indexed(matrix: Expr, *indices: Expr) -> Expr:
        first = firsts[matrix.name]
        return first.base[tuple(index + origin for index, origin in zip(indices, first.indices, strict=False))]

    try:
        stock = _write(expr).replace(sympy.Trace, _diagonal_sum)
    except UnsupportedError:
        return expr
    stock = stock.replace(
        lambda part: isinstance(part, MatrixElement) and part.parent.is_symbol, lambda part: indexed(*part.args)
    )
    return expr if stock.has(sympy.MatrixSymbol) else stock


def _diagonal_sum(matrix: Expr) -> Expr:
    index = sympy.Dummy("i")
    return matrix[0, 0] if matrix.rows == 1 else sympy.Sum(matrix[index, index], (index, 0, matrix.rows - 1))


def name_latex(name: Expr) -> str:
    reader = Reader(name)
    return to_latex(variable_of(name, ONE, reader))


def as_function(expr: Expr, parameters: Sequence[object]) -> Callable[..., Any]:
    reader = Reader(expr)
    (term,) = reader.read(expr)
    if any(node.op == "diff" for node in term.walk()):
        worked = expr.doit() if isinstance(expr, Formula) else expr.replace(sympy.Derivative, sympy.diff)
        (term,) = reader.read(worked)
    needed = inputs(term, reader.context)
    sizes = {size for name in needed for size in name.shape}
    indices = {index for name in needed for arg in name.args for index in arg.free}
    listed = [each for given in parameters for each in (given if isinstance(given, list | tuple) else [given])]
    chosen = [resolve(each, term, reader) for each in listed]
    if len(set(chosen)) < len(chosen) or any(name.op != "sym" for name in chosen):
        raise DeriveError("the parameters must be names, each given once")
    order = [*chosen, *(name for name in needed if name not in (*chosen, *sizes, *indices))]
    labels = _labels(list(dict.fromkeys([*order, *needed])))
    used = reader.context.reach(term, *sizes, *term.shape)
    evaluator = Evaluator([term], reader.context)

    def function(*arguments: Any, **named: Any) -> Any:
        if len(arguments) > len(order):
            raise DeriveError(f"this function takes {', '.join(list(labels)[: len(order)]) or 'no arguments'}")
        values = dict(zip(order, arguments, strict=False))
        for label, value in named.items():
            name = labels[label] if label in labels else resolve(label, term, reader)
            if name in values or name not in labels.values():
                why = "is given twice" if name in values else f"is none of {', '.join(labels)}"
                raise DeriveError(f"the argument {label} {why}")
            values[name] = value
        if any(map(callable, values.values())):
            raise DeriveError("the arguments of this function are numbers or arrays")
        (result,) = evaluator({name: value for name, value in values.items() if name.data in used})
        return result.ravel() if term.is_vector else result

    plain = inspect.Parameter.POSITIONAL_OR_KEYWORD
    signature = inspect.Signature([inspect.Parameter(label, plain) for label in list(labels)[: len(order)]])
    function.__signature__ = signature  # type: ignore[attr-defined]
    function.__doc__ = to_latex(term)
    return function


def _labels(names: list[Term]) -> dict[str, Term]:
    identifiers = Identifiers()
    return {identifiers.new(plain_name(name)): name for name in names}

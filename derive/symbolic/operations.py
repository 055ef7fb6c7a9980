"""What the methods of a `Formula` do: each goes to terms, works there, and comes back."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
import sympy

from derive.algebra.bridge import Expr
from derive.algebra.simplifier import simplify as simplify_term
from derive.calculus.gradient import gradient
from derive.core import build
from derive.core.context import Context
from derive.core.term import ONE, Term
from derive.errors import DeriveError, ShapeError, UnsupportedError
from derive.notation.latex.printer import to_latex
from derive.numeric.evaluate import evaluate
from derive.symbolic.inlining import inline, inputs, moves
from derive.symbolic.names import named, same_name
from derive.symbolic.nodes import ArraySymbol, Formula, Head, Setting
from derive.symbolic.reading import Reader, rebuilt
from derive.symbolic.stock import StockWriter
from derive.symbolic.writing import Writer, to_sympy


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


def in_setting(term: Term, setting: Setting) -> Expr:
    return Writer(setting, term).to_sympy(term)


def _written(term: Term, reader: Reader) -> Expr:
    return to_sympy(term, reader.context, reader.symbols)


def combine(operation: Callable[..., Term], *operands: object) -> Expr:
    expressions = [as_expression(operand) for operand in operands]
    if not all(isinstance(expr, sympy.Expr) for expr in expressions):
        raise DeriveError("a condition is not a value; for 1 where it holds and 0 elsewhere, use sympy.Piecewise")
    reader = Reader(*expressions)
    terms = reader.read(*expressions)
    return in_setting(operation(*terms), reader.setting)


def rebuild(head: Head, operands: tuple[Expr, ...]) -> Expr:
    expressions = [as_expression(operand) for operand in operands]
    reader = Reader(*expressions)
    reader.adopt(head.setting)
    term = rebuilt(head.term, reader.read(*expressions))
    return in_setting(term, reader.setting)


def free_symbols(formula: Formula) -> Iterator[Expr]:
    writer = Writer(formula.setting, formula.term)
    return map(writer.to_sympy, inputs(formula.term, formula.setting.context))


def resolve(key: object, term: Term, reader: Reader) -> Term:
    """What `key` stands for in the term. Only its name counts, so `Symbol("w")` and `"w"` find the vector `w`."""
    if isinstance(key, str | sympy.Symbol | sympy.MatrixSymbol | sympy.IndexedBase | ArraySymbol):
        wanted = key.term if isinstance(key, ArraySymbol) else named(key if isinstance(key, str) else str(key.name))
        reached = reader.context.reach(term) & reader.context.definitions.keys()
        bodies = [term, *(each.body for name in reached for each in reader.context.definitions[name])]
        for node in (node for body in bodies for node in body.walk()):
            for name in (node, *node.rows.free, *node.cols.free):
                if same_name(name, wanted):
                    return name
        if not isinstance(key, sympy.MatrixSymbol):
            return wanted
    if isinstance(key, sympy.Indexed):
        reader.assume_layout(key, resolve(key.base, term, reader))
    return reader.from_sympy(as_expression(key))


def _pairs(args: Sequence[Any]) -> list[tuple[object, Expr]]:
    given = [args] if len(args) == 2 else args[0] if len(args) == 1 else None
    if isinstance(given, Iterable) and not isinstance(given, str):
        pairs = list(given.items() if isinstance(given, Mapping) else given)
        if all(isinstance(pair, tuple | list | sympy.Tuple) and len(pair) == 2 for pair in pairs):
            return [(old, as_expression(new)) for old, new in pairs]
    raise DeriveError('subs takes a name and its value, or a dict of them, as in subs({"w": [1, 2]})')


def substitute(formula: Formula, args: Sequence[Any], simultaneous: bool) -> Expr:
    """Once every array has its entries, the result is a stock SymPy number, expression or matrix."""
    pairs = _pairs(args)
    reader = Reader(*(new for _, new in pairs))
    term = reader.from_sympy(formula)
    present = _parts(term, reader.context)
    pairs = [(key, value) for key, value in pairs if resolve(key, term, reader) in present]
    if not pairs:
        return formula
    term = _worked_out(term, reader)
    for batch in [pairs] if simultaneous else [[pair] for pair in pairs]:
        changes: dict[Term, Term] = {}
        for key, value in batch:
            if (old := resolve(key, term, reader)) in _parts(term, reader.context):
                changes |= _changes(old, reader.from_sympy(value))
        term, reader.context = _changed(term, changes, reader.context)
    is_approximate = any(value.has(sympy.Float) for _, value in pairs)
    if is_approximate and not inputs(term, reader.context):
        with suppress(DeriveError):  # SymPy has a word for what has no real value
            return as_expression(evaluate(term, reader.context, {}))
    result = _written(term, reader)
    if isinstance(result, Formula) and not any(node.op == "sym" and not node.is_scalar for node in result.term.walk()):
        try:
            result = StockWriter(result.setting, result.term).to_sympy(result.term).doit()
        except UnsupportedError:
            return result
    elif isinstance(result, Formula):
        result = simplify(result)
    return result.evalf() if is_approximate and not isinstance(result, Formula) and hasattr(result, "evalf") else result


def _parts(term: Term, context: Context) -> set[Term]:
    nodes = {*term.walk(), *inputs(term, context)}
    return nodes.union(*(size.free for node in nodes for size in node.shape))


def _changes(old: Term, new: Term) -> dict[Term, Term]:
    """An array's value also settles its dimensions."""
    if new.is_scalar:
        return {old: build.broadcast(new, old.shape)}
    if new.op == "blocks" and new.is_vector and old.rows == ONE:
        new = build.blocks([list(new.args)])
    changes = {old: new}
    for own, given in zip(old.shape, new.shape, strict=True):
        if own != given and (own.op != "sym" or changes.setdefault(own, given) != given):
            raise ShapeError(f"{to_latex(old)} is {build.describe(old.shape)}, not {build.describe(new.shape)}")
    return changes


def _changed(term: Term, changes: dict[Term, Term], context: Context) -> tuple[Term, Context]:
    """The variable of a derivative that is still open cannot be replaced, so the derivative is taken at the value."""
    held = {old: new for old, new in changes.items() if new.op != "sym" and moves(term, old)}
    changes = {old: new for old, new in changes.items() if old not in held}
    for old, new in held.items():
        term = build.at(term, old, new)
    definitions = {
        name: tuple(
            replace(each, target=build.substitute(each.target, own), body=build.substitute(each.body, own))
            for each in family
            for own in [{old: new for old, new in changes.items() if old not in (*each.parameters, *each.patterns)}]
        )
        for name, family in context.definitions.items()
        if not any(old.data == name for old in changes)
    }
    facts = tuple(fact for fact in context.facts if not fact.free & changes.keys())
    return build.substitute(term, changes), replace(context, definitions=definitions, facts=facts)


def _worked_out(term: Term, reader: Reader) -> Term:
    done: dict[Term, Term] = {}

    def visit(node: Term) -> Term:
        if node not in done:
            args = tuple(map(visit, node.args))
            done[node] = _derivative(args[0], args[1], reader) if node.op == "diff" else node.with_args(args)
        return done[node]

    return inline(visit(term), reader.context)


def _derivative(body: Term, variable: Term, reader: Reader) -> Term:
    derivation = gradient(body, variable, reader.context)
    reader.context = derivation.context
    return derivation.result


def work_out(formula: Formula) -> Expr:
    reader = Reader()
    return _written(_worked_out(reader.from_sympy(formula), reader), reader)


def differentiate(formula: Formula, variables: Sequence[Any]) -> Expr:
    """`variables` are as for `sympy.diff`: each may be followed by, or paired with, an order."""
    flat = [part for each in variables for part in (each if isinstance(each, tuple | sympy.Tuple) else [each])]
    if not flat and len(flat := list(formula.free_symbols)) != 1:
        raise DeriveError('say what to differentiate by, as in diff("w")')
    reader = Reader()
    term = reader.from_sympy(formula)
    order: list[Term] = []
    for each in flat:
        if isinstance(each, int | sympy.Integer) and order and each >= 0:
            order[-1:] = order[-1:] * int(each)
        else:
            order.append(variable_of(each, term, reader))
    for variable in order:
        term = _derivative(term, variable, reader)
    return _written(term, reader)


def variable_of(key: object, term: Term, reader: Reader) -> Term:
    variable = resolve(key, term, reader)
    if (variable.args[0] if variable.op in ("entry", "row", "column") else variable).op != "sym":
        raise DeriveError(f"a derivative is taken by a name or an entry of one, and {to_latex(variable)} is neither")
    return variable


def simplify(formula: Formula) -> Expr:
    return in_setting(simplify_term(formula.term, formula.setting.context), formula.setting)


def equals(formula: Formula, other: object) -> bool | None:
    from derive.symbolic.claims import check_expression

    verdicts = {result.verdict for result in check_expression(sympy.Eq(formula, as_expression(other), evaluate=False))}
    return True if verdicts <= {"proved", "tested"} else False if verdicts & {"wrong", "conditional"} else None


def entry(array: Formula, index: Any) -> Expr:
    indices = list(index) if isinstance(index, tuple) else [index]
    if len(indices) == 1 and not array.term.is_matrix:
        indices.insert(int(array.term.is_vector), 0)
    whole = [isinstance(each, slice) and each == slice(None) for each in indices]
    if len(indices) != 2:
        raise ShapeError(f"this is {build.describe(array.term.shape)}; index it as in A[0, 1], A[0, :] or w[0]")
    positions = [as_expression(0 if is_whole else each) for each, is_whole in zip(indices, whole, strict=True)]
    for position, size in zip(positions, array.shape, strict=True):
        if position.is_Matrix or not isinstance(position, sympy.Expr):
            raise ShapeError("an index is a whole number or a symbol")
        if position.is_negative or (position - size).is_nonnegative or position.is_integer is False:
            raise ShapeError(f"{position} is no index of {build.describe(array.term.shape)}; indices count from 0")

    def pick(term: Term, row: Term, column: Term) -> Term:
        if whole[0]:
            return term if whole[1] else build.column(term, column)
        return build.row(term, row) if whole[1] else build.entry(term, row, column)

    return combine(pick, array, *(position + 1 for position in positions))

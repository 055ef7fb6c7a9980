"""The functions of `import derive`. Each takes LaTeX or SymPy, and raises `DeriveError` for what it cannot use.

SymPy is imported only when an expression of its kind goes in or comes out.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from derive.api.arguments import (
    FilePath,
    Statements,
    as_latex,
    as_path,
    as_statements,
    as_strings,
    public,
    require_sympy,
    scope_of,
)
from derive.api.results import Gradient, Results
from derive.core import build
from derive.core.term import ONE
from derive.errors import DeriveError
from derive.meaning.knowledge.heads import head_of
from derive.meaning.scope import Posed, Scope
from derive.notation.latex.printer import to_latex
from derive.syntax.parser import parse_expression

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from sympy import Expr

    from derive.calculus.request import Answer
    from derive.reporting.build import Report
    from derive.reporting.working import Version

_AT_IN_LATEX = '`at` goes with a cost in LaTeX, as in at={"w": [1, 2]}; for SymPy, use derive.to_numpy'


@public
def parse(latex: str, let: Statements = ()) -> Expr:
    r"""The formula as a SymPy expression, with the names that `let` defines written out.

    >>> parse(r"\frac{x^2}{2} + \sin x")
    x**2/2 + sin(x)
    """
    symbols: dict[Any, Expr] = {}
    if not isinstance(latex, str):
        posed, symbols = _from_sympy(latex, None, let, "latex")
    else:
        posed = _pose_sides(as_latex(latex, "latex"), scope_of(let))
    from derive.symbolic.formula import to_sympy

    return to_sympy(posed.terms[0], posed.context, symbols)


@public
def grad(
    cost: str | Expr, wrt: str | Expr = "w", let: Statements = (), *, at: Mapping[str, Any] | None = None
) -> Gradient:
    """The derivative of `cost` by `wrt`, step by step, checked against finite differences.

    `cost` may be a definition, `J = ...`. Of a vector, the result is the Jacobian. With a cost in LaTeX, `at` may map
    names to numbers or arrays: the result then has `.value` and `.gradient_value`.
    """
    if isinstance(cost, str):
        return Gradient(answers(cost, [wrt], let, at)[0])
    from derive.calculus.gradient import gradient
    from derive.calculus.request import Answer

    if at is not None:
        raise DeriveError(_AT_IN_LATEX)
    posed, symbols = _from_sympy(cost, wrt, let, "cost")
    return Gradient(Answer(gradient(posed.terms[0], posed.variable or ONE, posed.context)), symbols)


def answers(cost: str, wrts: Sequence[str | Expr], let: Statements, at: Mapping[str, Any] | None) -> list[Answer]:
    """One for each name. They share their adjoints."""
    from derive.calculus import request

    if at is not None and not isinstance(at, Mapping):
        raise DeriveError(_AT_IN_LATEX)
    names = [_with_backslash(as_latex(wrt, "wrt") if isinstance(wrt, str) else _sympy_name(wrt)) for wrt in wrts]
    subject, definition = _subject(as_latex(cost, "cost"))
    if at is not None and any(callable(value) for value in at.values()):
        raise DeriveError("the values of `at` are numbers or arrays")
    point = (
        None if at is None else dict(zip(map(_with_backslash, as_strings(at.keys(), "at")), at.values(), strict=True))
    )
    return request.answers(subject, list(dict.fromkeys(names)), [*as_statements(let), *definition], point)


@public
def check(claim: str | Expr, let: Statements = ()) -> Results:
    """A result for each step, as `derive check -e` gives. From SymPy, a claim is an `Eq` or an inequality."""
    if not isinstance(claim, str):
        require_sympy(claim, "claim")
        from derive.symbolic.claims import check_expression

        return Results.of(check_expression(claim, as_statements(let)))
    from derive.checking.session import check_claim

    results = check_claim(as_latex(claim, "claim"), as_statements(let))
    if not results:
        raise DeriveError("there is nothing to check; a claim has a relation, as in 1 + 1 = 2")
    return Results.of(results)


@public
def check_files(paths: FilePath | Iterable[FilePath], executor: Executor | None = None) -> Results:
    """The results for files and folders, in order, on any `concurrent.futures` executor.

    A file that cannot be read gives one `unchecked` result that fails, and does not stop the rest.
    """
    from derive.running import runner

    if executor is not None and not callable(getattr(executor, "submit", None)):
        raise DeriveError(f"executor must be a concurrent.futures.Executor, not {type(executor).__name__}")
    given = paths if isinstance(paths, Iterable) and not isinstance(paths, str | bytes) else [paths]
    return Results.of(runner.check_files([as_path(path, "paths") for path in given], executor))


@public
def report(
    source: FilePath,
    out: FilePath = "reports",
    formats: Sequence[str] = ("tex", "pdf"),
    name: str | None = None,
    *,
    version: Version = "full",
) -> Report:
    """Fills the holes of a file, a topic or Markdown text, checks it, and typesets it into the folder `out`."""
    from derive.reporting.build import report as build_report

    as_path(source, "source")
    if name is not None and not (isinstance(name, str) and as_path(name, "name") == os.path.basename(name) != ""):
        raise DeriveError('name must be the stem of a file, such as "notes"')
    return build_report(source, as_path(out, "out"), as_strings(formats, "formats"), name, version)


@public
def to_sympy(expression: str | Expr | Gradient, let: Statements = ()) -> Expr:
    """The expression in stock SymPy alone: arrays become `MatrixSymbol` expressions, whose indices count from 0."""
    from derive.symbolic.conversion import as_stock

    return as_stock(_expression(expression, let))


@public
def to_numpy(expression: str | Expr | Gradient, *parameters: str | Expr, let: Statements = ()) -> Callable[..., Any]:
    """A function of NumPy arrays that evaluates the expression. No code is generated or run.

    It takes its arguments in the order of `parameters`, which is alphabetical by default, or by name. Dimensions
    follow from the arrays, and a vector comes back flat.
    """
    from derive.symbolic.evaluation import as_function
    from derive.symbolic.operations import resolve, worked_out
    from derive.symbolic.reading import Reader

    expr = _expression(expression, let)
    reader = Reader(expr)
    term = worked_out(reader.read(expr)[0], reader)
    listed = [each for given in parameters for each in (given if isinstance(given, list | tuple) else [given])]
    return public(as_function(term, reader.context, [resolve(each, term, reader) for each in listed]))


def _expression(given: object, let: Statements) -> Expr:
    return given.expr if isinstance(given, Gradient) else parse(given, let)  # type: ignore[arg-type]


def _subject(cost: str) -> tuple[str, list[str]]:
    """What to differentiate, and the definition that gives it a name, if `cost` is one."""
    node = parse_expression(cost)
    if node.kind != "chain":
        return cost, []
    left, relation, *rest = node.children
    if relation.text not in ("=", ":=") or len(rest) > 1 or not head_of(left):
        raise DeriveError("a cost is an expression, or one definition such as J = x^2", relation.span, cost)
    return cost[left.start : left.end], [cost]


def _pose_sides(latex: str, scope: Scope) -> Posed:
    """An expression, or a chain of comparisons as one condition."""
    node = parse_expression(latex, scope.words)
    if node.kind != "chain":
        return scope.pose(latex)
    sides, signs = node.children[::2], node.children[1::2]
    for sign in signs:
        if sign.text not in ("=", ":=", r"\ne", "<", ">", r"\le", r"\ge"):
            raise DeriveError("this is a statement, not an expression; give it in `let`", sign.span, latex)
    posed = scope.pose(*(latex[side.start : side.end] for side in sides))
    pairs = zip(posed.terms, signs, posed.terms[1:], strict=False)
    relations = (build.rel(left, sign.text.lstrip(":"), right) for left, sign, right in pairs)
    return Posed((build.logic("and", *relations),), posed.context)


def _with_backslash(name: str) -> str:
    from derive.syntax.symbols import GREEK

    return f"\\{name}" if f"\\{name}" in GREEK else name


def _sympy_name(wrt: object) -> str:
    require_sympy(wrt, "wrt")
    from derive.symbolic.operations import variable_of
    from derive.symbolic.reading import Reader

    return to_latex(variable_of(wrt, ONE, Reader(wrt)))


def _from_sympy(expression: object, wrt: object, let: Statements, what: str) -> tuple[Posed, dict[Any, Expr]]:
    require_sympy(expression, what)
    if what == "cost" and not isinstance(wrt, str):
        require_sympy(wrt, "wrt")
    from derive.symbolic.posing import pose

    return pose(expression, wrt, as_statements(let))

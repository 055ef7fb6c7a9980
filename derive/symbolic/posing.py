"""A SymPy expression read under LaTeX statements, which may define its symbols or say more about them."""

from collections.abc import Sequence

from derive.algebra.bridge import Expr
from derive.core import build
from derive.core.term import Term
from derive.errors import ShapeError
from derive.meaning.scope import Posed, Scope
from derive.notation.latex.printer import space_latex, to_latex
from derive.symbolic.nodes import Setting
from derive.symbolic.operations import as_expression, variable_of
from derive.symbolic.reading import Reader


def pose(expression: object, wrt: object, let: Sequence[str]) -> tuple[Posed, dict[Term, Expr]]:
    """Also gives the caller's symbols, for the result to be written in."""
    expr = as_expression(expression)
    reader = Reader(expr)
    (term,) = reader.read(expr)
    if let:
        term = _under(let, term, reader)
    variable = None if wrt is None else variable_of(wrt, term, reader)
    return Posed((term,), reader.context, variable), reader.symbols


def declaration(name: Term) -> str:
    return rf"{to_latex(name)} \in {space_latex(name.shape)}"


def _under(let: Sequence[str], term: Term, reader: Reader) -> Term:
    names = sorted((name for name in term.free if name.data not in reader.context.definitions), key=repr)
    calls = [node for node in term.walk() if node.op == "call"]
    scope = Scope()
    for statement in (*(declaration(name) for name in names if not name.is_scalar), *let):
        scope.let(statement)
    if not names and not calls:
        return term
    known = [node for node in (*names, *calls) if node.op == "sym" or node.data in scope.knowledge.defined]
    posed = scope.pose(*map(to_latex, known), ranks={to_latex(name): 0 for name in names if name.is_scalar})
    for own, stated in zip(known, posed.terms, strict=True):
        if own.shape != stated.shape:
            raise ShapeError(
                f"{to_latex(own)} is {build.describe(own.shape)} in SymPy, and {build.describe(stated.shape)} in "
                "`let`; an array must be a MatrixSymbol or an IndexedBase of the same shape"
            )
    reader.adopt(Setting(posed.context, {}))
    return term

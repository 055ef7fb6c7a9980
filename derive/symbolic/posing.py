"""A SymPy expression read under LaTeX statements, which may define its symbols or say more about them."""

from collections.abc import Sequence

from derive.algebra.bridge import Expr
from derive.core import build
from derive.core.term import Term
from derive.errors import ShapeError
from derive.meaning.scope import Posed, Scope
from derive.notation.latex.printer import space_latex, to_latex
from derive.symbolic.carrier import Setting
from derive.symbolic.operations import variable_of
from derive.symbolic.reading import Reader, as_expression


def pose(expression: object, wrt: object, let: Sequence[str]) -> tuple[Posed, dict[Term, Expr]]:
    """Also gives the caller's symbols, for the result to be written in."""
    expr = as_expression(expression)
    reader = Reader(expr)
    (term,) = reader.read(expr)
    adopt(let, term, reader)
    variable = None if wrt is None else variable_of(wrt, term, reader)
    return Posed((term,), reader.context, variable), reader.symbols


def declaration(name: Term) -> str:
    return rf"{to_latex(name)} \in {space_latex(name.shape)}"


def adopt(let: Sequence[str], term: Term, reader: Reader) -> None:
    """Add to the reader's context what the statements say of the names in the term."""
    if not let:
        return
    names = sorted((name for name in term.free if name.data not in reader.context.definitions), key=repr)
    calls = [node for node in term.walk() if node.op == "call"]
    scope = Scope()
    for statement in (*(declaration(name) for name in names if not name.is_scalar), *let):
        scope.let(statement)
    if not names and not calls:
        return
    known = [node for node in (*names, *calls) if node.op == "sym" or node.name in scope.names()]
    posed = scope.pose(*map(to_latex, known), ranks={to_latex(name): 0 for name in names if name.is_scalar})
    for own, stated in zip(known, posed.terms, strict=True):
        if own.shape != stated.shape:
            raise ShapeError(
                f"{to_latex(own)} is {build.describe(own.shape)} in SymPy, and {build.describe(stated.shape)} in "
                "`let`; an array must be a MatrixSymbol or an IndexedBase of the same shape"
            )
    reader.adopt(Setting(posed.context, {}))

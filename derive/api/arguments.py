"""What callers hand to the Python API, checked at the door, and the errors that they get back."""

import os
import sys
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from derive.errors import DeriveError, LimitError
from derive.meaning.scope import Scope

Statements = str | Iterable[str]
FilePath = str | os.PathLike[str]
_Parameters = ParamSpec("_Parameters")
_Returned = TypeVar("_Returned")

# What Python makes of the start of `\alpha`, `\beta`, `\frac`, `\theta` and the like in a string that is not raw.
_ESCAPED = {"\a": "a", "\b": "b", "\f": "f", "\v": "v"}
_ESCAPED_WORDS = ("\ttheta", "\ttop", "\ttimes", "\ttext", "\ttau", "\ttanh", "\ttilde", "\nnabla", "\rright", "\rrho")


def public(function: Callable[_Parameters, _Returned]) -> Callable[_Parameters, _Returned]:
    """An error shows the caller's line and the formula with a caret, without the frames inside `derive`."""

    @wraps(function)
    def guarded(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Returned:
        try:
            return function(*args, **kwargs)
        except RecursionError:
            raise LimitError("this is nested too deeply; give some of its parts names") from None
        except DeriveError as error:
            from derive.render.terminal import format_error

            quotation = format_error(error).partition("\n")[2]
            if quotation and not hasattr(error, "__notes__"):
                error.add_note(quotation)
            raise error.with_traceback(None) from None

    return guarded


def as_latex(text: str, what: str) -> str:
    """The formula, with any dollar signs around it blanked out."""
    if not text.isprintable():
        lost = [letter for control, letter in _ESCAPED.items() if control in text]
        lost += [word[1] for word in _ESCAPED_WORDS if word[0] + word[2:] in text]
        if lost:
            raise DeriveError(f'Python took a \\{lost[0]} in {what} for an escape; write it as a raw string, r"..."')
    inner = text.strip()
    if len(inner) > 2 and inner[0] == inner[-1] == "$" and "$" not in inner.strip("$"):
        return text.replace("$", " ")
    return text


def as_strings(given: object, what: str) -> list[str]:
    items: list[Any] = (
        list(given) if isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping) else [given]
    )
    for item in items:
        if not isinstance(item, str):
            raise DeriveError(f"{what} must be a string or a list of strings, not {type(item).__name__}")
    return items


def as_statements(let: Statements | None) -> list[str]:
    return [] if let is None else [as_latex(statement, "let") for statement in as_strings(let, "let")]


def scope_of(let: Statements) -> Scope:
    scope = Scope()
    for statement in as_statements(let):
        scope.let(statement)
    return scope


def as_path(given: object, what: str) -> str:
    path = os.fspath(given) if isinstance(given, os.PathLike) else given
    if not isinstance(path, str):
        raise DeriveError(f"{what} must be a string or a path, not {type(given).__name__}")
    if "\0" in path:
        raise DeriveError(f"{what} has a NUL character in it")
    return path


def require_sympy(given: object, what: str) -> None:
    sympy = sys.modules.get("sympy")
    if isinstance(given, bool) and what == "claim":
        raise DeriveError("Python has already decided `==` and `!=`; write the claim as sympy.Eq(left, right)")
    if sympy is None or not isinstance(given, sympy.Basic | sympy.MatrixBase):
        raise DeriveError(f"{what} must be LaTeX in a string, or a SymPy expression, not {type(given).__name__}")

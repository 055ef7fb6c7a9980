"""A term as a SymPy expression, where SymPy has no sound class for it. `formula` gives it its methods."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import sympy

from derive.algebra.bridge import Expr
from derive.core.context import Context
from derive.core.term import Term


@dataclass(frozen=True, slots=True)
class Setting:
    """What a term needs around it.

    `symbols` are SymPy's for its names: the caller's own, where they gave any. For an array that the caller gave as an
    `IndexedBase`, there is its first entry.
    """

    context: Context
    symbols: Mapping[Term, Expr]


class Head(sympy.Atom):  # type: ignore[misc]
    """The first argument of a `Carrier`. The others are `symbols`, one for each name that the term depends on."""

    __slots__ = ("_identity", "setting", "symbols", "term")

    def __new__(cls, term: Term, setting: Setting, symbols: tuple[Expr, ...]) -> "Head":
        head: Head = super().__new__(cls)
        head.term, head.setting, head.symbols = term, setting, symbols
        formulas = setting.context.formulas(term)
        shapes = [node.shape for formula in formulas for node in formula.walk() if not node.is_scalar]
        head._identity = repr((formulas, shapes, setting.context.facts))
        return head

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.term, self.setting, self.symbols

    def _hashable_content(self) -> tuple[str, ...]:
        return (self._identity,)

    def _sympystr(self, printer: Any) -> str:
        return repr(repr(self.term))

    _sympyrepr = _sympystr


class Carrier(sympy.Expr):  # type: ignore[misc]
    __slots__ = ()

    @property
    def term(self) -> Term:
        term: Term = self.args[0].term
        return term

    @property
    def setting(self) -> Setting:
        setting: Setting = self.args[0].setting
        return setting

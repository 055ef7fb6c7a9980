"""SymPy classes for what SymPy has no sound calculus for: arrays, and scalars that are made from them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import sympy
from sympy.printing.pretty.stringpict import prettyForm

from derive.algebra.bridge import Expr
from derive.core import build
from derive.core.context import Context
from derive.core.term import Term
from derive.errors import UnsupportedError
from derive.notation.latex.printer import to_latex
from derive.notation.unicode import to_unicode
from derive.symbolic.names import sympy_name


@dataclass(frozen=True, slots=True)
class Setting:
    """What a term needs around it.

    `symbols` are SymPy's for its scalar names: the caller's own, where they gave any. For an array that the caller gave
    as an `IndexedBase`, there is its first entry.
    """

    context: Context
    symbols: Mapping[Term, Expr]


class Head(sympy.Atom):  # type: ignore[misc]
    """The first argument of a `Formula`: what it does to the others."""

    __slots__ = ("operands", "setting", "term")

    def __new__(cls, term: Term, setting: Setting, operands: tuple[Expr, ...]) -> "Head":
        head: Head = super().__new__(cls)
        head.term, head.setting, head.operands = term, setting, operands
        return head

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.term, self.setting, self.operands

    def _hashable_content(self) -> tuple[str, ...]:
        found = self.setting.context.lookup(self.term)
        return self.term.op, str(self.term.data), repr(self.term.shape), repr(found[0].body) if found else ""

    def _sympystr(self, printer: Any) -> str:
        return repr(self.term.op if self.term.data is None else f"{self.term.op} {self.term.data}")

    _sympyrepr = _sympystr


def _operations() -> Any:
    from derive.symbolic import operations  # which makes these classes, so cannot be imported before them

    return operations


def _arithmetic(ours: Callable[[Term, Term], Term], stock: Callable[..., Expr]) -> tuple[Callable[..., Expr], ...]:
    def apply(left: Expr, right: Expr) -> Expr:
        try:
            return _operations().combine(ours, left, right)
        except UnsupportedError:  # SymPy's own routines divide by `I`, and the like, to see what comes of it
            return stock(left, right)

    return apply, lambda self, other: apply(other, self)


def _quotient(left: Term, right: Term) -> Term:
    return build.matmul(left, build.inverse(right))


class Formula(sympy.Expr):  # type: ignore[misc]
    """An expression with arrays or defined names in it. As with SymPy's matrices, `*` is the matrix product."""

    __slots__ = ()
    _op_priority = 12.0  # above that of SymPy's matrices
    _iterable = False  # though it can be indexed

    def __new__(cls, head: Head, *operands: Expr) -> Expr:
        if operands != head.operands:
            return _operations().rebuild(head, operands)
        kind = Scalar if head.term.is_scalar else ArraySymbol if head.term.op == "sym" else Array
        return sympy.Expr.__new__(kind, head, *operands)

    @property
    def term(self) -> Term:
        term: Term = self.args[0].term
        return term

    @property
    def setting(self) -> Setting:
        setting: Setting = self.args[0].setting
        return setting

    @property
    def free_symbols(self) -> set[Expr]:
        return set(_operations().free_symbols(self))

    __add__, __radd__ = _arithmetic(build.add, sympy.Add)
    __sub__, __rsub__ = _arithmetic(build.sub, lambda left, right: sympy.Add(left, -right))
    __mul__, __rmul__ = _arithmetic(build.matmul, sympy.Mul)
    __matmul__, __rmatmul__ = __mul__, __rmul__
    __truediv__, __rtruediv__ = _arithmetic(_quotient, lambda left, right: sympy.Mul(left, right**-1))
    __pow__, __rpow__ = _arithmetic(build.matpow, sympy.Pow)

    def __neg__(self) -> Expr:
        return _operations().combine(build.neg, self)

    def subs(self, *args: Any, simultaneous: bool = False, **_: Any) -> Expr:
        """Takes a name as a symbol, a `MatrixSymbol` or a string, and an array as a matrix, a list or NumPy's."""
        return _operations().substitute(self, args, simultaneous)

    def _eval_subs(self, old: Expr, new: Expr) -> Expr:
        return self.subs(old, new)

    def diff(self, *variables: Any, **_: Any) -> Expr:
        """By an array, the gradient has that array's shape."""
        return _operations().differentiate(self, variables)

    def _eval_derivative(self, variable: Expr) -> Expr:
        return self.diff(variable)

    def doit(self, **_: Any) -> Expr:
        """With its derivatives worked out."""
        return _operations().work_out(self)

    def _eval_simplify(self, **_: Any) -> Expr:
        return _operations().simplify(self)

    def equals(self, other: Any, failing_expression: bool = False) -> bool | None:
        """True if the two are proved or tested equal, False if they differ, and None if that was not decided."""
        verdict: bool | None = _operations().equals(self, other)
        return verdict

    def _eval_transpose(self) -> Expr:
        return _operations().combine(build.transpose, self)

    def _latex(self, printer: Any) -> str:
        latex = to_latex(self.term)
        inside_another = printer._print_level > 1 and self.term.op not in ("sym", "entry", "call")
        return rf"\left( {latex} \right)" if inside_another else latex

    def _sympystr(self, printer: Any) -> str:
        text = to_unicode(to_latex(self.term))
        return f"({text})" if printer._print_level > 1 and " " in text else text

    def _pretty(self, printer: Any) -> Any:
        return prettyForm(self._sympystr(printer))


class Scalar(Formula):
    __slots__ = ()
    is_commutative = True


class Array(Formula):
    __slots__ = ()
    is_commutative = False

    @property
    def shape(self) -> tuple[Expr, Expr]:
        """Rows and columns. A vector is a column."""
        rows, cols = (_operations().in_setting(size, self.setting) for size in self.term.shape)
        return rows, cols

    @property
    def T(self) -> Expr:
        return self._eval_transpose()

    def inv(self) -> Expr:
        return _operations().combine(build.inverse, self)

    def __getitem__(self, index: Any) -> Expr:
        """Counts from 0, as SymPy does."""
        return _operations().entry(self, index)

    __iter__ = None  # or Python would index it for ever


class ArraySymbol(Array):
    __slots__ = ()
    is_symbol = True
    _diff_wrt = True

    @property
    def name(self) -> str:
        return sympy_name(self.term)

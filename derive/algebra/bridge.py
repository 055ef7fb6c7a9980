"""Scalar terms as SymPy expressions, and back. Importing this module imports SymPy."""

import math
import sys
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import partial, reduce
from inspect import CO_GENERATOR
from types import FrameType
from typing import Any

import sympy

from derive.core import build
from derive.core.entries import BY_ENTRY
from derive.core.operators import OPERATORS, apply
from derive.core.term import IMAGINARY, INFINITY, ONE, PI, TRUE, ZERO, E, Term
from derive.errors import LimitError, UnsupportedError

Expr = Any  # SymPy ships no types

MAX_EXACT_BITS = 100_000
MAX_CALLS = 3_000_000
CONSTANTS = {PI: "pi", E: "E", INFINITY: "oo", IMAGINARY: "I"}
RELATIONS = {"=": "Eq", r"\ne": "Ne", "<": "Lt", r"\le": "Le"}
RELATION_SIGNS = {"==": "=", "!=": r"\ne", "<": "<", "<=": r"\le", ">": ">", ">=": r"\ge"}
# SymPy would differentiate through a stopped gradient.
SCALAR_ALGEBRA = BY_ENTRY - {"entrywise", "sg"}
# Each takes SymPy, or something with its names, and then the arguments.
_STRUCTURE: dict[str, Callable[[Any, list[Expr]], Expr]] = {
    "add": lambda s, terms: s.Add(*terms),
    "mul": lambda s, factors: s.Mul(*factors),
    "pow": lambda s, pair: s.Pow(*pair),
    "and": lambda s, parts: s.And(*parts),
    "or": lambda s, parts: s.Or(*parts),
    "not": lambda s, parts: s.Not(*parts),
    "indicator": lambda s, parts: s.Piecewise((1, parts[0]), (0, True)),
    "cases": lambda s, parts: s.Piecewise(*zip(parts[::2], parts[1::2], strict=True)),
}


class _OutOfCalls(BaseException):
    """Not an Exception, which SymPy would catch and carry on from."""


@contextmanager
def bounded(share: float = 1) -> Iterator[None]:
    """SymPy has no limit of its own, and a count of its calls gives the same answer on any machine."""
    left = MAX_CALLS * share

    def count(frame: FrameType, *_: object) -> None:
        nonlocal left
        left -= 1
        # Python would swallow the error in what it is clearing away, and stop counting.
        if left < 0 and not frame.f_code.co_flags & CO_GENERATOR and "sympy" in frame.f_code.co_filename:
            raise _OutOfCalls

    before = sys.gettrace()
    sys.settrace(count)
    try:
        yield
    except _OutOfCalls:
        raise LimitError("SymPy did not finish within the limit of work") from None
    finally:
        sys.settrace(before)


def _step(x: Term, at_zero: Term) -> Term:
    jump = build.indicator(build.rel(x, ">", ZERO))
    return jump if at_zero == ZERO else build.add(jump, build.mul(at_zero, build.delta(x, ZERO)))


def _polygamma(order: Term, x: Term) -> Term:
    if order not in (ZERO, ONE):
        raise UnsupportedError("of the polygamma functions, derive knows the first two")
    return apply("digamma" if order == ZERO else "trigamma", x)


def ordered_sum(*terms: Term) -> Term:
    """SymPy forgets the order of a sum, and would often start it with a minus sign."""
    numerals = [term.args[0] if term.op == "mul" else term for term in terms]
    first = next((place for place, each in enumerate(numerals) if each.op != "num" or each.data > 0), 0)
    return build.add(*terms[first : first + 1], *terms[:first], *terms[first + 1 :])


TERM_RULES: dict[type, Callable[..., Term]] = {
    **{getattr(sympy, own.sympy): partial(apply, name) for name, own in OPERATORS.items() if own.sympy},
    sympy.Max: lambda *terms: reduce(partial(apply, "max"), terms),
    sympy.Min: lambda *terms: reduce(partial(apply, "min"), terms),
    sympy.polygamma: _polygamma,
    sympy.loggamma: lambda x: apply("log", apply("gamma", x)),
    sympy.Add: ordered_sum,
    sympy.Mul: build.mul,
    sympy.Pow: build.power,
    sympy.cot: lambda x: build.div(apply("cos", x), apply("sin", x)),
    sympy.sec: lambda x: build.div(ONE, apply("cos", x)),
    sympy.csc: lambda x: build.div(ONE, apply("sin", x)),
    sympy.coth: lambda x: build.div(ONE, apply("tanh", x)),
    sympy.sech: lambda x: build.div(ONE, apply("cosh", x)),
    sympy.erfc: lambda x: build.sub(ONE, apply("erf", x)),
    sympy.factorial: lambda x: apply("gamma", build.add(x, ONE)),
    sympy.Heaviside: _step,
    sympy.KroneckerDelta: lambda left, right, *bounds: build.delta(left, right),
    sympy.UnevaluatedExpr: lambda x: x,
    # Every term is real.
    sympy.re: lambda x: x,
    sympy.conjugate: lambda x: x,
    sympy.im: lambda x: ZERO,
    sympy.And: lambda *parts: build.logic("and", *parts),
    sympy.Or: lambda *parts: build.logic("or", *parts),
    sympy.Not: lambda part: build.logic("not", part),
}


class ScalarBridge:
    """Converts in both directions. What is not scalar algebra, such as a name, a norm or a sum, crosses as a real
    symbol and comes back as it was. SymPy's own simplifications are made on the way, so `x/x` comes back as 1.
    """

    def __init__(self, positive: Container[Term] = ()) -> None:
        self._positive = positive
        self._expressions: dict[Term, Expr] = {}
        self._terms: dict[Expr, Term] = {getattr(sympy, CONSTANTS[term]): term for term in (PI, E, INFINITY)}

    def to_sympy(self, term: Term) -> Expr:
        if term not in self._expressions:
            self._expressions[term] = self._to_sympy(term)
        return self._expressions[term]

    def from_sympy(self, expr: Expr) -> Term:
        """Raises `UnsupportedError` for what no term can say, such as an imaginary number."""
        if expr not in self._terms:
            self._terms[expr] = self._from_sympy(expr)
        return self._terms[expr]

    def _to_sympy(self, term: Term) -> Expr:
        if term.op == "num":
            return sympy.Rational(term.data.numerator, term.data.denominator)
        if term.op == "const":
            return getattr(sympy, CONSTANTS[term])
        if term.op in SCALAR_ALGEBRA and term.is_scalar:
            return scalar_operation(term, self.to_sympy)
        return self._other_term(term)

    def _other_term(self, term: Term) -> Expr:
        known = {"positive": True} if term in self._positive else {"real": True}
        symbol = sympy.Symbol(f"t{len(self._terms)}", **known)
        self._terms[symbol] = term
        return symbol

    def _from_sympy(self, expr: Expr) -> Term:
        if isinstance(expr, sympy.Rational):
            return build.num(Fraction(int(expr.p), int(expr.q)))
        if isinstance(expr, sympy.Float):  # as it was typed, not as it is stored
            return build.num(Fraction(str(expr) if math.isinf(expr) else repr(float(expr))))
        if expr is sympy.true or expr is sympy.false:
            return TRUE if expr else build.logic("or")
        if expr is sympy.S.NegativeInfinity:
            return build.neg(INFINITY)
        if isinstance(expr, sympy.Rel):
            return build.rel(self.from_sympy(expr.lhs), RELATION_SIGNS[expr.rel_op], self.from_sympy(expr.rhs))
        if isinstance(expr, sympy.Piecewise):
            parts = [self.from_sympy(part) for pair in expr.args for part in pair.args]
            return build.indicator(parts[1]) if parts[::2] == [ONE, ZERO] and parts[3] == TRUE else build.cases(*parts)
        if type(expr) in TERM_RULES:
            arguments = expr.as_ordered_terms() if expr.is_Add else expr.args
            return TERM_RULES[type(expr)](*map(self.from_sympy, arguments))
        return self._other_expression(expr)

    def _other_expression(self, expr: Expr) -> Term:
        if expr is sympy.nan or expr is sympy.zoo:
            raise UnsupportedError("this has no value: it divides by zero, or is otherwise undefined")
        if expr is sympy.I:
            raise UnsupportedError("this is a complex number, and derive works with real ones only")
        raise UnsupportedError(f"SymPy's {type(expr).__name__} is not something that derive knows")


def scalar_operation(term: Term, operand: Callable[[Term], Expr], library: Any = sympy) -> Expr:
    """The operation at the top of `term`, on the scalars that `operand` gives for its parts."""
    own = OPERATORS.get(term.op)
    if own and own.formula and not own.sympy:
        return operand(own.formula(*term.args))
    arguments = list(map(operand, term.args))
    if arguments and isinstance(arguments[-1], sympy.Basic) and _is_huge(term.op, arguments):
        raise LimitError(f"this number is too large to write out exactly (the limit is {MAX_EXACT_BITS:,} bits)")
    try:
        if term.op in _STRUCTURE:
            return _STRUCTURE[term.op](library, arguments)
        return getattr(library, own.sympy if own else RELATIONS[term.data])(*arguments)
    except (TypeError, ValueError):  # how SymPy refuses to order what is not real
        raise UnsupportedError("this compares numbers that are undefined or not real") from None


def entry_function(
    term: Term, scalar: Callable[[Term], Expr], library: Any = sympy
) -> tuple[list[Term], Callable[..., Expr]]:
    """The arrays that an entrywise operation takes, and the function of an entry of each that it applies."""

    places: dict[Term, Term] = {}

    def named(node: Term) -> Term:
        """Or an operator's formula would take its operands apart. SymPy has no arrays of conditions."""
        if node is term or node.op in ("rel", "and", "or", "not"):
            return node.with_args(tuple(arg if arg.is_scalar else named(arg) for arg in node.args))
        return places.setdefault(node, build.sym(f"operand {len(places)}", shape=node.shape))

    general = named(term)

    def function(*entries: Expr) -> Expr:
        values = dict(zip(places.values(), entries, strict=True))

        def visit(node: Term) -> Expr:
            if node.is_scalar or node.op in ("ones", "zeros"):
                return scalar({"ones": ONE, "zeros": ZERO}.get(node.op, node))
            return values[node] if node in values else scalar_operation(node, visit, library)

        return scalar_operation(general, visit, library)

    return list(places), function


def _is_huge(op: str, arguments: list[Expr]) -> bool:
    """SymPy would work `10^{10^{10}}` out digit by digit."""
    if op not in ("pow", "gamma") or not arguments[-1].is_Rational:
        return False
    base = arguments[0].as_coeff_Mul()[0]
    bits = max(abs(base.p), base.q).bit_length() - 1 if base.is_Rational else 0
    return bool(bits * abs(arguments[-1]) > MAX_EXACT_BITS)

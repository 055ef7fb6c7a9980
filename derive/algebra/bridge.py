"""Scalar terms as SymPy expressions, and back. Importing this module imports SymPy."""

import math
from collections.abc import Callable, Container
from fractions import Fraction
from typing import Any

import sympy

from derive.core import build
from derive.core.operators import apply
from derive.core.term import INFINITY, ONE, PI, TRUE, ZERO, E, Term
from derive.errors import LimitError, UnsupportedError

Expr = Any  # SymPy ships no types

MAX_EXACT_BITS = 100_000
CONSTANTS = {PI: sympy.pi, E: sympy.E, INFINITY: sympy.oo}
RELATIONS = {"=": sympy.Eq, r"\ne": sympy.Ne, "<": sympy.Lt, r"\le": sympy.Le}
RELATION_SIGNS = {"==": "=", "!=": r"\ne", "<": "<", "<=": r"\le", ">": ">", ">=": r"\ge"}
FUNCTIONS = {
    **{name: getattr(sympy, name) for name in "exp log sin cos tan sinh cosh tanh sign floor erf gamma".split()},
    "arcsin": sympy.asin,
    "arccos": sympy.acos,
    "arctan": sympy.atan,
    "abs": sympy.Abs,
    "ceil": sympy.ceiling,
    "max": sympy.Max,
    "min": sympy.Min,
}
SCALAR_RULES: dict[str, Callable[..., Expr]] = {
    **FUNCTIONS,
    "add": sympy.Add,
    "mul": sympy.Mul,
    "pow": sympy.Pow,
    "sigmoid": lambda x: 1 / (1 + sympy.exp(-x)),
    "softplus": lambda x: sympy.log(1 + sympy.exp(x)),
    "relu": lambda x: sympy.Max(x, 0),
    "and": sympy.And,
    "or": sympy.Or,
    "not": sympy.Not,
    "indicator": lambda condition: sympy.Piecewise((1, condition), (0, True)),
    "cases": lambda *parts: sympy.Piecewise(*zip(parts[::2], parts[1::2], strict=True)),
}


def _folded(name: str) -> Callable[..., Term]:
    def fold(first: Term, *rest: Term) -> Term:
        for term in rest:
            first = apply(name, first, term)
        return first

    return fold


def _applied(name: str) -> Callable[..., Term]:
    return _folded(name) if name in ("max", "min") else lambda *arguments: apply(name, *arguments)


def _step(x: Term, at_zero: Term) -> Term:
    jump = build.indicator(build.rel(x, ">", ZERO))
    return jump if at_zero == ZERO else build.add(jump, build.mul(at_zero, build.delta(x, ZERO)))


def ordered_sum(*terms: Term) -> Term:
    """SymPy forgets the order of a sum, and would often start it with a minus sign."""
    numerals = [term.args[0] if term.op == "mul" else term for term in terms]
    first = next((place for place, each in enumerate(numerals) if each.op != "num" or each.data > 0), 0)
    return build.add(*terms[first : first + 1], *terms[:first], *terms[first + 1 :])


TERM_RULES: dict[type, Callable[..., Term]] = {
    **{function: _applied(name) for name, function in FUNCTIONS.items()},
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
        self._terms: dict[Expr, Term] = {expr: term for term, expr in CONSTANTS.items()}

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
            return CONSTANTS[term]
        if not (term.op in SCALAR_RULES or term.op == "rel") or not term.is_scalar:
            return self._other_term(term)
        return scalar_operation(term, [self.to_sympy(arg) for arg in term.args])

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


def scalar_operation(term: Term, arguments: list[Expr]) -> Expr:
    """The operation at the top of `term`, on scalars that are already SymPy's."""
    if _is_huge(term.op, arguments):
        raise LimitError(f"this number is too large to write out exactly (the limit is {MAX_EXACT_BITS:,} bits)")
    try:
        return (RELATIONS[term.data] if term.op == "rel" else SCALAR_RULES[term.op])(*arguments)
    except (TypeError, ValueError):  # how SymPy refuses to order what is not real
        raise UnsupportedError("this compares numbers that are undefined or not real") from None


def _is_huge(op: str, arguments: list[Expr]) -> bool:
    """SymPy would work `10^{10^{10}}` out digit by digit."""
    if op not in ("pow", "gamma") or not arguments[-1].is_Rational:
        return False
    base = arguments[0].as_coeff_Mul()[0]
    bits = max(abs(base.p), base.q).bit_length() - 1 if base.is_Rational else 0
    return bool(bits * abs(arguments[-1]) > MAX_EXACT_BITS)

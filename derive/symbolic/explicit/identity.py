"""Whether an expression is exactly zero, in SymPy's sparse polynomials, which are far quicker than `expand`."""

from collections import Counter
from functools import cache
from math import prod

import sympy
from sympy.polys.rings import PolyElement, ring

from derive.algebra.bridge import Expr

Ratio = tuple[PolyElement, Counter[PolyElement]]  # a numerator, and the factors below it


def vanish(gaps: list[Expr]) -> bool:
    """False says nothing. Each function of an argument is a new unknown, so few of their identities are used."""
    unknowns: dict[Expr, Expr] = {}
    roots: dict[Expr, Expr] = {}  # what each square root is of

    def unknown(expr: Expr) -> Expr:
        return unknowns.setdefault(expr, sympy.Symbol(f"unknown {len(unknowns)}"))

    @cache
    def rational(expr: Expr) -> Expr:
        if expr.is_Symbol or expr.is_Rational:
            return expr
        if expr.is_Add or expr.is_Mul:
            return expr.func(*map(rational, expr.args))
        base, exponent = expr.as_base_exp()
        if exponent.is_Integer and exponent != 1:
            return rational(base) ** exponent
        if exponent.is_Rational and exponent.q == 2:
            roots[root := unknown(sympy.Tuple(sympy.expand(rational(base))))] = rational(base)
            return root**exponent.p
        if exponent != 1:
            parts = (part.as_coeff_Mul() for part in sympy.Add.make_args(sympy.expand(rational(exponent))))
            inner = base if base is sympy.E else sympy.expand(rational(base))
            return prod(
                inner**own if rest == 1 else unknown(sympy.Tuple(inner, rest / own.q)) ** own.p for own, rest in parts
            )
        if isinstance(expr, sympy.Heaviside):
            return rational(sympy.Piecewise((1, expr.args[0] > 0), (0, True)))
        if expr.is_Piecewise and expr.args[0].cond.is_Relational and hasattr(expr.args[0].cond, "gts"):
            (value, condition), rest = expr.args[0], sympy.Piecewise(*expr.args[1:])
            margin = sympy.expand(rational(condition.gts - condition.lts))
            is_turned = margin.could_extract_minus_sign()  # at a tie, either side's value is a subgradient
            step = unknown(sympy.Tuple(-margin if is_turned else margin, 0, 0))
            return rational(value) * (1 - step if is_turned else step) + rational(rest) * (
                step if is_turned else 1 - step
            )
        return unknown(
            expr.func(*(sympy.expand(rational(arg)) for arg in expr.args))
            if expr.is_Function and not expr.is_Piecewise
            else expr
        )

    plain = list(map(rational, gaps))
    names = sorted(set().union(*(own.free_symbols for own in (*plain, *roots.values())), roots), key=str)
    polynomials, *generators = ring(names or "x", sympy.QQ)
    generator = dict(zip(names, generators, strict=False))

    def total(parts: list[Ratio]) -> Ratio:
        below: Counter[PolyElement] = Counter()
        for _, own in parts:
            below |= own
        return sum(top * prod(f**k for f, k in (below - own).items()) for top, own in parts), below

    @cache
    def ratio(expr: Expr) -> Ratio:
        if expr.is_Add:
            return total(list(map(ratio, expr.args)))
        if expr.is_Mul:
            parts = list(map(ratio, expr.args))
            return prod(top for top, _ in parts), sum((own for _, own in parts), Counter())
        if expr.is_Pow:
            (top, below), power = ratio(expr.base), int(expr.exp)
            if power < 0:
                top, below = (
                    prod((f**k for f, k in below.items()), start=polynomials.one) / top.LC,
                    Counter([top.monic()]),
                )
            return top ** abs(power), Counter({factor: k * abs(power) for factor, k in below.items()})
        return generator[expr] if expr.is_Symbol else polynomials(expr), Counter()

    def reduced(top: PolyElement) -> PolyElement:
        for root, square in reversed(roots.items()):
            own, (above, below) = generator[root], ratio(square)
            most, under = top.degree(own) // 2 if top else 0, prod(f**k for f, k in below.items())
            powers = range(2 * most + 2) if most else ()
            top = (
                sum(
                    top.coeff_wrt(own, k) * own ** (k % 2) * above ** (k // 2) * under ** (most - k // 2)
                    for k in powers
                )
                if most
                else top
            )
        return top

    return not any(reduced(ratio(gap)[0]) for gap in plain)

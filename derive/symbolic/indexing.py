"""The shape of an `IndexedBase`, and whether it counts from 0 or from 1, as its sums show them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import sympy

from derive.algebra.bridge import Expr


@dataclass(frozen=True, slots=True)
class Layout:
    origin: int
    sizes: tuple[Expr, ...]


Range = tuple[Expr, Expr]


def layouts(expressions: Iterable[Expr]) -> dict[Expr, Layout]:
    """An array with no sign of counting from 1 counts from 0, as is SymPy's custom."""
    ranges: dict[Expr, dict[int, list[Range]]] = {}
    for expr in expressions:
        for base in expr.atoms(sympy.IndexedBase):
            ranges.setdefault(base, defaultdict(list, {axis: [] for axis in range(len(base.shape or ()))}))
        limits = [limit for loop in sympy.ordered(expr.atoms(sympy.Sum, sympy.Product)) for limit in loop.limits]
        for indexed in sympy.ordered(expr.atoms(sympy.Indexed)):
            for axis, index in enumerate(indexed.indices):
                ranges[indexed.base][axis] += _ranges(index, limits)
    origins = {base: _origin(base, axes) for base, axes in ranges.items()}
    usual = int(set(origins.values()) - {None} == {1})
    found = {}
    for base, axes in ranges.items():
        origin = usual if (own := origins[base]) is None else own
        if axes:
            found[base] = Layout(origin, tuple(base.shape or (_size(base, axis, axes[axis], origin) for axis in axes)))
    return found


def _ranges(index: Expr, limits: list[tuple[Expr, Expr, Expr]]) -> list[Range]:
    if index.is_Integer:
        return [(index, index)]
    offsets = ((index - name, low, high) for name, low, high in limits)
    return [(low + offset, high + offset) for offset, low, high in offsets if offset.is_Integer]


def _origin(base: Expr, axes: dict[int, list[Range]]) -> int | None:
    if any(low == 0 for ranges in axes.values() for low, _ in ranges):
        return 0
    if base.shape:
        reaches_the_end = any(high == size for axis, size in enumerate(base.shape) for _, high in axes[axis])
        return 1 if reaches_the_end else None
    return 1 if any(axes.values()) else None


def _size(base: Expr, axis: int, ranges: list[Range], origin: int) -> Expr:
    highs = [high for _, high in ranges if not high.is_Integer] or [high for _, high in ranges]
    if not highs:
        return sympy.Symbol(f"{'npqrst'[min(axis, 5)]}_{base.name}")
    return max(highs, key=lambda high: high.as_coeff_Add()[0]) + 1 - origin

"""Arrays one entry at a time, down to sums of scalars, and those sums in forms that do not overflow."""

from functools import reduce
from typing import NamedTuple

from derive.algebra.state import as_power, chain, factors, is_integer
from derive.core import build
from derive.core.build import add, entry, mul, sub
from derive.core.context import Context
from derive.core.entries import entry_inside
from derive.core.operators import apply
from derive.core.term import BINDERS, MINUS_ONE, ONE, TRUE, TWO, ZERO, Term

LOWEST = build.num(-(10**30))  # for an exponent: as good as minus infinity, and less itself it is zero


def any_entry(array: Term, *beside: Term) -> tuple[Term, list[build.Axis]]:
    """An entry at new indices, with the axes that they run along."""
    axes = build.fresh_axes(tuple(build.real_axes(array)), array, *beside)
    indices = (index for index, _ in axes)
    return entry(array, *(next(indices) if size != ONE or array.is_tensor else ONE for size in array.shape)), axes


def inside(term: Term) -> Term | None:
    """A scalar that is made of arrays, written with their entries, one step down."""
    x = term.args[0] if term.args else term
    if term.op == "entry":
        return _entry(x, term.args[1:])
    if term.op == "matmul":
        return _entry(term, (ONE, ONE))
    if term.op == "pow" and x.op == "norm" and x.args[1] == term.args[1] and x.args[1].op == "num":
        return _over_entries(build.power(x.args[0] if x.args[1] == TWO else apply("abs", x.args[0]), x.args[1]))
    if term.op == "norm" and term.args[1].op == "num" and term.args[1] != ZERO:
        powers = inside(Term("pow", (term, term.args[1]), None, term.shape))
        return powers and build.power(powers, build.div(ONE, term.args[1]))
    if term.op == "trace":
        return _over_entries(apply("diag", x))
    return apply("log", _over_entries(apply("exp", x))) if term.op == "logsumexp" else None


def _over_entries(array: Term) -> Term:
    cell, axes = any_entry(array)
    return build.sum_over(cell, *axes)


def _entry(x: Term, indices: tuple[Term, ...]) -> Term | None:
    i, j = indices[:2]
    match x.op:
        case "transpose":
            return entry(x.args[0], j, i)
        case "row":
            return entry(x.args[0], x.args[1], j)
        case "column":
            return entry(x.args[0], i, x.args[1])
        case "identity":
            return build.delta(i, j)
        case "diag":
            return mul(build.delta(i, j), entry(x.args[0], i)) if x.is_matrix else entry(x.args[0], i, i)
        case "matmul":
            left, right = x.args[0], chain(x.args[1:])
            ((k, count),) = build.fresh_axes((left.cols,), x, i, j)
            if count == ONE:
                return mul(entry(left, i, ONE), entry(right, ONE, j))
            return build.sum_over(mul(entry(left, i, k), entry(right, k, j)), (k, count))
        case "maxover" | "minover" if x.args[1] not in i.free | j.free:
            return build.over(x.op, entry(x.args[0], *indices), *x.args[1:])
    return entry_inside(x, indices)


class Scaled(NamedTuple):
    """exp(scale) times the rest."""

    scale: Term
    rest: Term


class Stabiliser:
    """Takes the largest exponent out of every sum of exponentials that is divided by, or has its logarithm taken."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self._done: dict[tuple[Term, bool], Term] = {}
        self._grows: dict[Term, bool] = {}

    def __call__(self, term: Term, in_sum: bool = False) -> Term:
        if not term.args or term.op == "sym":
            return term
        if (term, in_sum) not in self._done:
            self._done[term, in_sum] = self._stable(term, in_sum)
        return self._done[term, in_sum]

    def _stable(self, term: Term, in_sum: bool) -> Term:
        term = _with_sigmoids(term) if term.op in ("mul", "pow") else term
        x = term.args[0]
        # The library has the logarithm of a whole softmax, but not of one that varies with an index.
        is_share = in_sum and _is_share(x) and any(own.args for own in x.args[0].free)
        is_log = term.op == "log" and (is_share or (self._is_a_sum(x) and _beside_one(x) is None))
        if not (is_log or (term.op in ("mul", "matmul") and self._divides(term))):
            return term.with_args(tuple(self(arg, in_sum or term.op in BINDERS) for arg in term.args))
        cell, axes = any_entry(x if is_log else term)
        scale, rest = self.scaled(cell)
        logarithm = add(scale, *_logarithms(rest))
        stable = logarithm if is_log else mul(*[apply("exp", scale)] * (scale != ZERO), rest)
        whole = build.tabulate(stable, *axes) if axes else stable
        return whole if whole.shape == term.shape else build.transpose(whole)

    def _body(self, term: Term) -> Term:
        is_plain = term.op == "sym" and term.name not in self.context.below(term.name)
        return (self.context.unfold(term) if is_plain else None) or term

    def grows(self, term: Term) -> bool:
        """Whether it is made of exponentials, by sums, products and quotients."""
        if term not in self._grows:
            if term.op == "sym":
                parts: tuple[Term, ...] = () if (body := self._body(term)) is term else (body,)
            elif term.op in ("sum", "stack", "entry", "row", "column", "transpose", "diag"):
                parts = term.args[:1]
            else:
                is_power = term.op == "pow" and is_integer(term.args[1]) and _beside_one(term.args[0]) is None
                parts = term.args if term.op in ("add", "mul", "matmul") or is_power else ()
            self._grows[term] = term.op == "exp" or any(map(self.grows, parts))
        return self._grows[term]

    def _is_a_sum(self, term: Term) -> bool:
        body = self._body(term)
        return self.grows(body) and body.op != "exp" and not (body.op == "pow" and _beside_one(body.args[0]))

    def _divides(self, product: Term) -> bool:
        parts = (part for arg in product.args for part in factors(arg.args[0] if arg.op == "diag" else arg))
        below = [base for base, order in map(as_power, parts) if is_integer(order) and order.value < 0]
        return any(self._is_a_sum(base) or _is_small(base) for base in below)

    def _opened(self, term: Term) -> Term | None:
        if term.op == "entry" and term.args[0].op == "sym":
            return entry(self._body(term.args[0]), *term.args[1:])
        return self._body(term) if term.op == "sym" else inside(term)

    def scaled(self, term: Term) -> Scaled:
        """Of a scalar."""
        if term.op == "normal_cdf":
            return Scaled(apply("log", self(term)), ONE)
        if term.op == "exp":
            return Scaled(self(term.args[0], True), ONE)
        array = term.args[0] if term.op == "entry" else term
        if array.op != "mul" and not self.grows(term) and not _is_small(as_power(term)[0]):
            return Scaled(ZERO, term if array.op == "matmul" else self(term, True))
        if term.op == "pow" and not is_integer(term.args[1]):
            return Scaled(ZERO, self(term, True))
        if term.op == "pow":
            scale, rest = self.scaled(term.args[0])
            return Scaled(ZERO if scale == ZERO else mul(term.args[1], scale), build.power(rest, term.args[1]))
        if term.op == "mul":
            scales, rests = zip(*map(self.scaled, term.args), strict=True)
            scale = add(*scales)
            for condition in filter(
                None, map(_condition, rests if scale != ZERO else ())
            ):  # a term that is left out must not set the scale
                scale = build.cases(scale, condition, LOWEST, TRUE)
            return Scaled(scale, mul(*rests))
        if term.op == "add":
            parts = list(map(self.scaled, term.args))
            top = reduce(lambda left, right: apply("max", left, right), dict.fromkeys(part.scale for part in parts))
            return Scaled(top, add(*(_below(top, part) for part in parts)))
        if term.op == "sum":
            part = self.scaled(term.args[0])
            top = build.over("maxover", part.scale, *term.args[1:]) if term.args[1] in part.scale.free else part.scale
            return Scaled(top, build.over("sum", _below(top, part), *term.args[1:]))
        opened = self._opened(term)
        return Scaled(ZERO, term) if opened is None or opened == term else self.scaled(opened)


def _is_share(term: Term) -> bool:
    return term.op == "entry" and term.args[0].op == "softmax"


def _is_small(term: Term) -> bool:
    """Whether it underflows where its logarithm is still a modest number."""
    return _is_share(term) or term.op == "normal_cdf"


def _below(top: Term, part: Scaled) -> Term:
    return part.rest if part.scale == top else mul(apply("exp", sub(part.scale, top)), part.rest)


def _logarithms(rest: Term) -> list[Term]:
    base, order = as_power(rest)
    return [] if rest == ONE else [mul(order, apply("log", base))] if order == MINUS_ONE else [apply("log", rest)]


def _condition(mask: Term) -> Term | None:
    """That of an indicator, or of one less an indicator, as an entry of 𝟏𝟏ᵀ - I is."""
    while mask.op == "entry" and (inner := inside(mask)):
        mask = inner
    if mask.op == "add" and len(mask.args) == 2 and mask.args[1].op == "mul" and mask.args[1].args[0] == MINUS_ONE:
        is_one = mask.args[0] == ONE or inside(mask.args[0]) == ONE
        other = _condition(mul(*mask.args[1].args[1:])) if is_one else None
        return other and build.logic("not", other)
    return mask.args[0] if mask.op == "indicator" else None


def _beside_one(term: Term) -> Term | None:
    """The z of 1 + exp(z)."""
    others = [part for part in term.args if part != ONE and part.op != "ones"] if term.op == "add" else []
    return others[0].args[0] if len(others) == 1 == len(term.args) - 1 and others[0].op == "exp" else None


def _with_sigmoids(product: Term) -> Term:
    """1 / (1 + exp(z)) is σ(-z), and exp(z) times that is σ(z)."""
    parts = list(factors(product))
    for place, (base, order) in enumerate(map(as_power, tuple(parts))):
        if is_integer(order) and order.value < 0 and (z := _beside_one(base)) is not None:
            count = -order.value
            if (above := apply("exp", z)) in parts:
                parts[parts.index(above)], count = apply("sigmoid", z), count - 1
            parts[place] = build.power(apply("sigmoid", build.neg(z)), build.num(count)) if count else ONE
    return product if parts == list(factors(product)) else mul(*parts)

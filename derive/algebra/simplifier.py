"""A term as a textbook would write it: in the shortest of several arrangements, with the author's names.

The value is kept wherever the term is defined and the context's facts hold.
"""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress

from derive.algebra import arithmetic
from derive.algebra.arithmetic import is_negative
from derive.algebra.factoring import SCALAR_GAIN, TooManyTermsError, expand, factor, hoist, together
from derive.algebra.indices import plainly_indexed
from derive.algebra.normal.decide import vanishes
from derive.algebra.rules import matrices, sums
from derive.algebra.rules.names import Folds
from derive.algebra.rules.sums import listed, one_sum
from derive.algebra.size import size
from derive.algebra.state import (
    Normaliser,
    anonymous,
    as_power,
    coefficient_of,
    constant_entry,
    factors,
    is_basis,
    is_integer,
    is_listed,
    peel,
    scaled,
    summands,
)
from derive.core import build
from derive.core.context import Context, Definition
from derive.core.entries import tabulated
from derive.core.term import MINUS_ONE, ONE, Term

RULES = arithmetic.RULES | matrices.RULES | sums.RULES
MAX_REARRANGED_SIZE = 240
MAX_LISTED = 8  # rows or columns of an array that is written entry by entry
LISTING_GAIN = 4  # what matrix notation must save, round an array that is given entry by entry
REGROUPING_GAIN = 2  # what it must save to undo the brackets that a term came with
CANCELLING = frozenset({"inverse", "matpow", "trace", "diag", "indicator", "sign", "exp", "column"})
REARRANGED = frozenset({"add", "mul", "matmul", "trace"})


def simplify(term: Term, context: Context | None = None) -> Term:
    """Parts of the term that are the whole body of a definition get its name. No name is replaced by its body."""
    context = context or Context()
    if context.is_complex(term):  # the rules are for real numbers
        return term
    inside = context.reach(term)
    names = [name for name in context.definitions if context.uses(name) and context.uses(name) <= inside]
    simplifier = Simplifier(context, names)
    simplifier.keep_signs_of([term])
    simplifier.folds.whole = simplifier.normal(term)
    return simplifier.polish(simplifier.shorten(term))


class Simplifier:
    """Simplifies many terms under one context, sharing the work. `names` are the defined names that it may bring in."""

    def __init__(self, context: Context, names: Collection[str] = (), lifts: bool = True) -> None:
        self.context = context
        self.normal = Normaliser(context, RULES, lifts)
        self.folds = Folds(self.normal, names)
        self.reserved: frozenset[Term] = frozenset()  # names that stand beside a result, and so are none for an index
        self._shortest: dict[Term, Term] = {}
        self._polished: dict[Term, Term] = {}
        self._written: set[Term] = set()
        self._means: dict[str, bool] = {}
        for fact in self.normal.properties.others:
            if fact.op == "rel":
                self._learn(fact.args[0], fact.args[1], fact.relation)
        self.normal.done.clear()

    def _learn(self, left: Term, right: Term, relation: str) -> None:
        s = self.normal
        if relation == "=":
            short, long = sorted((s(left), s(right)), key=size)
            if long.is_matrix and long == build.transpose(short):
                s.properties.add(short, "symmetric")
            elif long.op not in ("sym", "num", "entry") or (long.args[:1] and long.args[0].op == "matmul"):
                self._learn_value(long, short)
        elif relation != r"\ne" and (bound := constant_entry(s(left))) and bound.op == "num" and bound.value >= 0:
            s.properties.add(right, "positive" if relation == "<" or bound.value else "never negative")

    def _learn_value(self, long: Term, short: Term) -> None:
        s = self.normal
        if long.op == "entry" and long.args[0].is_vector and long.args[1].op == "sym" and not short.free:
            long = long.args[0]  # it holds for every entry
        if long.op == "pow" and long.args[0].op == "norm" and short == ONE:
            long = long.args[0]
        if short.shape == long.shape or short.is_scalar:
            key = anonymous(long) if long.op in ("matmul", "sum", "norm") else long
            if key == long or not short.free:
                s.values[key] = s(build.broadcast(short, long.shape))

    def keep_signs_of(self, terms: Iterable[Term]) -> None:
        """Differences that the author wrote stay the way round that they were written."""
        self._written.update(self.normal(node) for term in terms for node in term.walk() if node.op == "add")

    def shorten(self, term: Term) -> Term:
        """The shortest normal form that is found."""
        term = self.normal(term)
        if not term.args or term.op in ("sym", "diff", "at"):
            return term
        if term not in self._shortest:
            if "add" not in term.ops and not (self.folds.names or self.folds.exact or self.context.definitions):
                return term  # there is nothing to rearrange, and nothing to name
            self._shortest[term] = term  # stops a circle of rewritings
            result = build.zeros(term.shape) if self._vanishes(term) else self.folds(term)
            if result is None and term.op == "stack":
                body, axes = tabulated(term)
                inner = (self.shorten(body), axes) if body.is_scalar else (self.shorten(term.args[0]), axes[:1])
                result = self.normal(listed(*inner))
            elif result is None:
                args = [self.shorten(arg) for arg in term.args]
                if term.op in ("mul", "matmul", "transpose"):
                    args = [hoist(self.normal, arg, always=True) for arg in args]
                result = self.normal(term.with_args(tuple(args)))
                if result.op in REARRANGED and "add" in result.ops and size(result) <= MAX_REARRANGED_SIZE:
                    result = self._rearranged(result)
                result = self.folds(result) or result
            self._shortest[term] = result
            self._shortest.setdefault(result, result)
        return self._shortest[term]

    def _rearranged(self, term: Term) -> Term:
        measure = _size_as_sum if term.op == "add" else size
        grouped = factor(self.normal, term)
        other = min(self._regroupings(term), key=measure, default=grouped)
        return hoist(self.normal, other if measure(other) + REGROUPING_GAIN <= measure(grouped) else grouped, False)

    def _regroupings(self, term: Term) -> Iterator[Term]:
        s = self.normal
        if term.op == "add" and len(term.args) == 2 and term.args[1].op == "mul" and term.args[0].op in ("num", "ones"):
            sigmoid = term.args[1].args[-1]
            if (
                sigmoid.op == "sigmoid"
                and s(build.sub(ONE, sigmoid)) == term
                and coefficient_of(sigmoid.args[0])[0] < 0
            ):
                yield s(sigmoid.with_args((build.neg(sigmoid.args[0]),)))
        if (
            term.op == "add"
            and not term.ops.isdisjoint(("sigmoid", "indicator"))
            and (fewer := _with_complements(s, term)) is not None
        ):
            with suppress(TooManyTermsError):
                if 2 * size(fewer := factor(s, expand(s, fewer))) <= size(term):  # or else the cases read better
                    yield fewer
        if term.op == "add" and (joined := one_sum(s, term)) is not None:
            yield self.shorten(joined)
        if term.op in ("mul", "matmul") and not s.values and not any(map(_may_cancel, term.walk())):
            return
        with suppress(TooManyTermsError):
            expanded = expand(s, term)
            if expanded != term and size(expanded) <= 2 * size(term):
                yield factor(s, s(build.add(*map(self._tidy, summands(expanded)))))
            yield together(s, term)

    def _tidy(self, term: Term) -> Term:
        return self.shorten(term) if self.folds.names else term

    def finish(self, term: Term) -> Term:
        """`shorten`, and also what it takes a look at the entries, or inside the definitions, to see."""
        term = self.shorten(term)
        if size(term) > 2 * MAX_REARRANGED_SIZE:
            return term
        if all(is_integer(n) and n.value <= MAX_LISTED for n in term.shape) and not (term.is_scalar or term.is_tensor):
            rows, cols = (list(map(build.num, range(1, int(n.value) + 1))) for n in term.shape)
            if any(node.op == "stack" or (is_basis(node) and node.args[1].op == "num") for node in term.walk()):
                return build.blocks([[self.shorten(build.entry(term, i, j)) for j in cols] for i in rows])
        if is_listed(term) and term.rows != ONE:
            axes = _axes_of(term)
            cell = self.finish(build.entry(term, *(index for index, _ in axes)))
            by_entries = self.normal(build.tabulate(cell, *axes))
            return by_entries if term.is_tensor or size(by_entries) <= size(term) + LISTING_GAIN else term
        for definition in sorted(self.folds.definitions, key=lambda own: not own.target.is_scalar):  # a norm first
            term = min(term, self._rescaled(term, definition), key=size)
        return term

    def _rescaled(self, term: Term, definition: Definition) -> Term:
        """In terms of what is normalised, such as x̂ = (x - μ) / σ, the scale often drops out."""
        scalars, core = _scale_and_core(definition.body)
        if not scalars:
            return term
        changes: dict[Term, Term] = {}
        for node in (node for node in term.walk() if node.op == core.op):
            for values in self.folds.choices(definition, core, node):
                if self.normal(build.substitute(core, values)) in (node, self.normal(build.neg(node))):
                    name, *scale = (build.substitute(part, values) for part in (definition.target, *scalars))
                    sign = ONE if self.normal(build.substitute(core, values)) == node else MINUS_ONE
                    changes |= {base: base for base, _ in map(as_power, scale)}
                    changes[node] = build.div(build.mul(sign, name), build.mul(*scale))
        return self.shorten(_replaced(term, changes)) if changes else term

    def _vanishes(self, node: Term) -> bool:
        """Whether this is a sum of deviations from their own mean, which takes the exact normal form to see."""
        if not self.context.definitions or not _is_summed(node):
            return False
        near = {name.name for name in node.free}
        near |= {used for name in near for used in self.context.uses(name)}
        means = {name for name in near if self._is_mean(name)}
        through = {name for name in near if self.context.uses(name) & means and name not in self.context.below(*means)}
        return bool(means) and vanishes(node, self.context, frozenset(means | through))

    def _is_mean(self, name: str) -> bool:
        if name not in self._means:
            bodies = [
                self.normal(tabulated(own.body)[0]) for own in self.context.definitions.get(name, ()) if not own.opaque
            ]
            self._means[name] = any(_is_summed(part) for body in bodies for part in factors(body)) and not any(
                node.op == "pow" and not is_negative(node.args[1]) for body in bodies for node in body.walk()
            )
        return self._means[name]

    def polish(self, term: Term, *beside: Term) -> Term:
        """A normal term as it is best read: with few minus signs in front, and plain indices. It is normal no more."""
        return plainly_indexed(self._signed(term), (*self.reserved, *beside), self.context.taken)

    def _signed(self, term: Term) -> Term:
        if not term.args or term.op in ("sym", "diff"):
            return term
        if term not in self._polished:
            node = self._absorb_sign(term) if term.op == "mul" else self._under_one_sign(term) or term
            args = list(map(self._signed, node.args)) if node.op != "sym" else list(node.args)
            if node.op == "add":
                leader = next((arg for arg in args if coefficient_of(arg)[0] > 0), args[0])
                if term not in self._written or (coefficient_of(args[0])[0] < 0 and leader.op in ("num", "ones")):
                    args.sort(key=lambda arg: arg is not leader)
                if len(args) == 2 and term.is_matrix and args[0] == build.transpose(args[1]):
                    args.reverse()
            elif node.op == "mul":
                args = list(map(_as_divisor, args))
                if any(arg.op == "mul" for arg in args):  # a bracket became a multiple of one sum
                    node = build.mul(*args)
                    args = list(node.args)
            self._polished[term] = node.with_args(tuple(args))
        return self._polished[term]

    def _under_one_sign(self, term: Term) -> Term | None:
        """`Σ (x_i - y_i) + m b` as `Σ (x_i + b - y_i)`, if that is the bracket that the author wrote."""
        summed = [part for part in term.args if factors(part)[-1].op == "sum"] if term.op == "add" else []
        if len(summed) != 1 or (total := factors(summed[0])[-1]).shape != term.shape:
            return None
        body, index, low, high = total.args
        scale, count = build.mul(*factors(summed[0])[:-1]), build.add(high, build.neg(low), ONE)
        others = [part for part in term.args if part is not summed[0]]
        if not scale.is_scalar or any(index in part.free for part in others):
            return None
        shares = [body, *(build.div(part, build.mul(scale, count)) for part in others)]
        for sign in (ONE, MINUS_ONE):
            if (whole := self.normal(build.add(*(build.mul(sign, share) for share in shares)))) in self._written:
                return build.mul(self.normal(build.mul(sign, scale)), total.with_args((whole, index, low, high)))
        return None

    def _absorb_sign(self, term: Term) -> Term:
        coefficient, rest = coefficient_of(term)
        flipped = self._flip(rest) if coefficient < 0 else None
        return term if flipped is None else scaled(-coefficient, flipped)

    def _flip(self, term: Term) -> Term | None:
        """The term negated by turning round a difference in it, if it has one that the author did not write."""
        if term.op == "add":
            pairs = [coefficient_of(part) for part in term.args]
            complement = any(rest.op in ("num", "ones") and c > 0 for c, rest in pairs)
            if term in self._written or complement or all(c > 0 for c, _ in pairs):
                return None
            return term.with_args(tuple(scaled(-c, rest) for c, rest in pairs))
        odd = term.op == "pow" and is_integer(term.args[1]) and term.args[1].value % 2
        places = (
            len(term.args)
            if term.op in ("mul", "matmul")
            else int(odd or term.op in ("transpose", "sum", "average", "stack"))
        )
        for place in range(places):
            if (flipped := self._flip(term.args[place])) is not None:
                return term.with_args((*term.args[:place], flipped, *term.args[place + 1 :]))
        return None


def _is_summed(node: Term) -> bool:
    if node.op == "add":
        return any(factors(part)[-1].op == "sum" for part in node.args)
    if node.op == "entry":
        return _is_summed(node.args[0])
    return node.op == "sum" or (node.op == "matmul" and "ones" in (node.args[0].op, node.args[-1].op))


def _axes_of(array: Term) -> list[build.Axis]:
    """Those of an array of its shape within it, which has the author's letters."""
    sizes = build.real_axes(array)
    for node in array.walk():
        axes = tabulated(node)[1] if node.op == "stack" else []
        if [count for _, count in axes] == sizes and array.free.isdisjoint(index for index, _ in axes):
            return axes
    return build.fresh_axes(tuple(sizes), array)


def _replaced(term: Term, changes: dict[Term, Term]) -> Term:
    """Unlike `substitute`, this also replaces what has a bound index in it."""
    if term in changes or term.op == "sym":
        return changes.get(term, term)
    return term.with_args(tuple(_replaced(arg, changes) for arg in term.args))


def _scale_and_core(body: Term) -> tuple[list[Term], Term]:
    """The scalars in front of an array, of a difference, or of a norm, as in a standard deviation."""
    if not body.is_scalar:
        return peel(body)
    above = [factor for factor in factors(body) if not is_negative(as_power(factor)[1])]
    if len(above) == 1 and above[0].op in ("add", "entry"):
        return [factor for factor in factors(body) if factor is not above[0]], above[0]
    inside, order = as_power(body)
    for base, inner in map(as_power, factors(inside)) if order.op == "num" else ():
        if base.op == "norm" and build.mul(inner, order) == ONE:
            return [build.power(f, order) for f in factors(inside) if as_power(f)[0] is not base], base
    return [], body


def _with_complements(s: Normaliser, term: Term) -> Term | None:
    """A sum with σ(-z) as 1 - σ(z) if it has both, and likewise a mask and its opposite."""
    present = dict.fromkeys(node for node in term.walk() if node.op in ("sigmoid", "indicator"))
    changes: dict[Term, Term] = {}
    for node in present if len(present) > 1 else ():
        (x,) = node.args
        opposite = s(node.with_args((build.neg(x) if node.op == "sigmoid" else build.logic("not", x),)))
        is_kept = coefficient_of(summands(x)[0])[0] > 0 if node.op == "sigmoid" else x.relation == "<"
        if is_kept and opposite in present and node not in changes:
            changes[opposite] = build.sub(ONE, node)
    return s(build.substitute(term, changes)) if changes else None


def _may_cancel(node: Term) -> bool:
    """Whether multiplying out a product with this inside could remove anything."""
    if node.op == "matmul":
        return any(part.op == "ones" for part in node.args)
    return node.op in CANCELLING or (node.op == "pow" and not (is_integer(node.args[1]) and node.args[1].value > 0))


def _as_divisor(factor: Term) -> Term:
    """A scalar to the power `1 - p` goes below the line."""
    base, exponent = as_power(factor)
    pairs = [coefficient_of(part) for part in summands(exponent)]
    if base.op != "norm" or exponent.op == "num" or any(c > 0 and rest != ONE for c, rest in pairs):
        return factor
    return build.power(build.power(base, build.add(*(scaled(-c, rest) for c, rest in reversed(pairs)))), MINUS_ONE)


def _size_as_sum(term: Term) -> int:
    return size(term) + SCALAR_GAIN * (term.op == "mul" and not term.is_scalar and peel(term)[1].op == "add")

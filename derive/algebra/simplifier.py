"""A term as a textbook would write it: in the shortest of several arrangements, with the author's names.

The value is kept wherever the term is defined and the context's facts hold.
"""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress

from derive.algebra.factoring import SCALAR_GAIN, TooManyTermsError, expand, factor, hoist, together
from derive.algebra.rules import arithmetic as simplify_arithmetic
from derive.algebra.rules import matrices as simplify_matrices
from derive.algebra.rules import sums as simplify_sums
from derive.algebra.rules.names import Folds
from derive.algebra.rules.sums import one_sum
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
    peel,
    scaled,
    summands,
)
from derive.core import build
from derive.core.context import Context
from derive.core.term import BINDERS, MINUS_ONE, ONE, Term

RULES = {**simplify_arithmetic.RULES, **simplify_matrices.RULES, **simplify_sums.RULES}
MAX_REARRANGED_SIZE = 160
MAX_LISTED = 8  # rows or columns of an array that is written entry by entry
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

    def __init__(self, context: Context, names: Collection[str] = ()) -> None:
        self.context = context
        self.normal = Normaliser(context, RULES)
        self.folds = Folds(self.normal, names)
        self._shortest: dict[Term, Term] = {}
        self._polished: dict[Term, Term] = {}
        self._written: set[Term] = set()
        for fact in context.facts:
            self._learn(fact)
        if context.facts:
            self.normal.done.clear()

    def _learn(self, fact: Term) -> None:
        s = self.normal
        if fact.op == "and":
            for part in fact.args:
                self._learn(part)
        elif fact.op == "property":
            s.properties.add((_subject(fact.args[0]), fact.data))
        elif fact.op == "rel" and fact.data in ("<", r"\le"):
            low, high = fact.args
            if (bound := constant_entry(s(low))) is not None and bound.op == "num" and bound.data >= 0:
                s.properties.add((_subject(high), "positive" if fact.data == "<" or bound.data else "never negative"))
        elif fact.op == "rel" and fact.data == "=":
            short, long = sorted(map(s, fact.args), key=size)
            if long == build.transpose(short):
                s.properties.add((_subject(short), "symmetric"))
            elif long.op not in ("sym", "num", "entry") or (long.args[:1] and long.args[0].op == "matmul"):
                self._learn_value(long, short)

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
            self._shortest[term] = term  # stops a circle of rewritings
            result = build.zeros(term.shape) if self._vanishes(term) else self.folds(term)
            if result is None:
                args = [self.shorten(arg) for arg in term.args]
                if term.op in ("mul", "matmul", "transpose"):
                    args = [hoist(self.normal, arg, always=True) for arg in args]
                result = self.normal(term.with_args(tuple(args)))
                if result.op in REARRANGED and size(result) <= MAX_REARRANGED_SIZE:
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
        if term.op == "add" and (fewer := _with_complements(s, term)) is not None:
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
        """`shorten`, and also what it takes a look inside the definitions to see."""
        term = self.shorten(term)
        if size(term) > MAX_REARRANGED_SIZE:
            return term
        present = set(term.walk())
        if all(is_integer(n) and n.data <= MAX_LISTED for n in term.shape) and not (term.is_scalar or term.is_tensor):
            rows, cols = (map(build.num, range(1, int(n.data) + 1)) for n in term.shape)
            if any(node.op == "stack" or (is_basis(node) and node.args[1].op == "num") for node in present):
                places = list(cols)
                return build.blocks([[self.shorten(build.entry(term, i, j)) for j in places] for i in rows])
        named = [(d.target, d.body) for d in self.folds.definitions if not d.patterns]
        for name, body in sorted(named, key=lambda pair: not pair[0].is_scalar):  # a norm, before what is inside it
            scalars, core = _scale_and_core(body)
            if scalars and core in present and not any(n.op in BINDERS for n in present):
                # In terms of a normalised array, such as x̂ = (x - μ) / σ, the scale often drops out.
                kept = {base: base for base, _ in map(as_power, scalars)}
                rescaled = self.shorten(build.substitute(term, {**kept, core: build.div(name, build.mul(*scalars))}))
                term = min(term, rescaled, key=size)
        return term

    def _vanishes(self, node: Term) -> bool:
        """Whether this is a sum of deviations from their own mean."""
        if node.op != "matmul" or "ones" not in (node.args[0].op, node.args[-1].op):
            return False
        if not any(part.op == "add" or self.normal.meaning(part).op == "add" for part in node.walk()):
            return False
        # The mean is opened, and the deviations if they have a name, but not what they are deviations of.
        for deviations in dict.fromkeys((node, self._opened(node, scalars=False))):
            with suppress(TooManyTermsError):
                opened = self._opened(deviations, scalars=True)
                if opened is not node and expand(self.normal, self.normal(opened)) == build.zeros(node.shape):
                    return True
        return False

    def _opened(self, term: Term, scalars: bool) -> Term:
        """With the bodies of its defined scalars, or else of its defined arrays."""
        names = (name for name in term.free if name.is_scalar == scalars)
        return build.substitute(term, {name: body for name in names if (body := self.normal.meaning(name)) is not name})

    def polish(self, term: Term) -> Term:
        """A normal term with as few minus signs in front as it can have. The result is no longer in normal form."""
        if not term.args or term.op in ("sym", "diff"):
            return term
        if term not in self._polished:
            node = self._absorb_sign(term) if term.op == "mul" else self._under_one_sign(term) or term
            args = list(map(self.polish, node.args)) if node.op != "sym" else list(node.args)
            if node.op == "add":
                leader = next((arg for arg in args if coefficient_of(arg)[0] > 0), args[0])
                if term not in self._written or (coefficient_of(args[0])[0] < 0 and leader.op in ("num", "ones")):
                    args.sort(key=lambda arg: arg is not leader)
                if len(args) == 2 and args[0] == build.transpose(args[1]):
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
        sums = [part for part in term.args if factors(part)[-1].op == "sum"] if term.op == "add" else []
        if len(sums) != 1 or (total := factors(sums[0])[-1]).shape != term.shape:
            return None
        body, index, low, high = total.args
        scale, count = build.mul(*factors(sums[0])[:-1]), build.add(high, build.neg(low), ONE)
        others = [part for part in term.args if part is not sums[0]]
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
        odd = term.op == "pow" and is_integer(term.args[1]) and term.args[1].data % 2
        places = len(term.args) if term.op in ("mul", "matmul") else int(odd or term.op in ("transpose", "sum"))
        for place in range(places):
            if (flipped := self._flip(term.args[place])) is not None:
                return term.with_args((*term.args[:place], flipped, *term.args[place + 1 :]))
        return None


def _scale_and_core(body: Term) -> tuple[list[Term], Term]:
    """The scalars in front of an array, or in front of a norm, as in a standard deviation."""
    if not body.is_scalar:
        return peel(body)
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
        is_kept = coefficient_of(summands(x)[0])[0] > 0 if node.op == "sigmoid" else x.data == "<"
        if is_kept and opposite in present and node not in changes:
            changes[opposite] = build.sub(ONE, node)
    return s(build.substitute(term, changes)) if changes else None


def _may_cancel(node: Term) -> bool:
    """Whether multiplying out a product with this inside could remove anything."""
    if node.op == "matmul":
        return any(part.op == "ones" for part in node.args)
    return node.op in CANCELLING or (node.op == "pow" and not (is_integer(node.args[1]) and node.args[1].data > 0))


def _as_divisor(factor: Term) -> Term:
    """A scalar to the power `1 - p` goes below the line."""
    base, exponent = as_power(factor)
    pairs = [coefficient_of(part) for part in summands(exponent)]
    if base.op != "norm" or exponent.op == "num" or any(c > 0 and rest != ONE for c, rest in pairs):
        return factor
    return build.power(build.power(base, build.add(*(scaled(-c, rest) for c, rest in reversed(pairs)))), MINUS_ONE)


def _size_as_sum(term: Term) -> int:
    return size(term) + SCALAR_GAIN * (term.op == "mul" and not term.is_scalar and peel(term)[1].op == "add")


def _subject(term: Term) -> object:
    """What a fact is about: a whole array if it is of any entry, and a whole family if it is of any member."""
    if term.op == "entry" and len({i for i in term.args[1:] if i.op == "sym"}) == len(build.real_axes(term.args[0])):
        term = term.args[0]
    return term.data if term.op == "sym" and term.args and all(index.op == "sym" for index in term.args) else term

"""A formula made ready for reverse mode: functions called, inner derivatives taken, sums in matrix form."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial, reduce

from derive.algebra.factoring import TooManyTermsError, expand
from derive.algebra.indices import names_beside, renamed
from derive.algebra.simplifier import Simplifier
from derive.algebra.state import is_integer
from derive.calculus.expectations import (
    as_average,
    as_sum,
    density_at,
    normal_divergence,
    opened_logs,
    reparameterised,
    split_by_moments,
    variable_of,
)
from derive.calculus.naming import Names
from derive.core import build
from derive.core.context import Context, names_in
from derive.core.entries import BY_ENTRY, by_entry
from derive.core.operators import apply
from derive.core.term import BINDERS, E, Term
from derive.errors import UnsupportedError

MAX_UNROLLED = 512
LAWS = frozenset({"law", "masses"})
REWRITTEN = frozenset(
    {"sum", "stack", "const", "kron", "vec", "eigenvalues", "singular_values"}
)  # what may have a form that is better to differentiate


class Preparation:
    """Uses no facts and brings in no names: both hold at a point, and would change a derivative taken from there.

    `derivative` takes a context, a body and a variable. Unless it `lifts`, sums over entries stay as they are.
    """

    def __init__(
        self,
        context: Context,
        variables: Sequence[Term],
        derivative: Callable[[Context, Term, Term], Term],
        lifts: bool = True,
    ) -> None:
        self.context = context
        self._derivative = derivative
        self._moving = reduce(moving, variables, context)
        self._moved = {name for variable in variables for name in names_in(variable, top=True)}
        self.reserved = frozenset().union(*(variable.free for variable in variables))
        self.calls: dict[Term, Term] = {}  # each call of a defined function, and what it came to
        self.rules: dict[str, None] = {}  # what it did to the means
        self._done: dict[tuple[Term, bool], Term] = {}
        functions = {name: own for name, own in context.definitions.items() if name == r"\sigma"}
        self._plain = Simplifier(Context(functions, taken=context.taken), lifts=lifts)

    def __call__(self, term: Term) -> Term:
        r"""A function with parameters, such as `f_\theta(x)`, keeps its name."""
        term = self.opened(term, keeps=True)
        ops = term.ops
        return self._plain.normal(term) if ops & REWRITTEN or {"exp", "pow"} <= ops else term

    def opened(self, term: Term, keeps: bool = False) -> Term:
        """With every function called and every derivative taken, and otherwise as it is."""
        if not term.args or term.op == "sym":
            return term
        if (term, keeps) not in self._done:
            self._done[term, keeps] = self._open(term, keeps)
        return self._done[term, keeps]

    def _open(self, term: Term, keeps: bool) -> Term:
        context = self.context
        if term.op == "diff":
            return self._derivative(self._moving, *term.args)
        if term.op == "at":
            body, variable, value = term.args
            inner = Preparation(moving(self._moving, variable), (), self._derivative)
            return self._at(inner.opened(body), variable, self.opened(value))
        if term.op in BINDERS:
            term = self._in_the_open(term)
        if term.op == "sum" and (terms := _unrolled(term)) is not None:
            return build.add(build.zeros(term.shape), *(self.opened(own, keeps) for own in terms))
        found = context.lookup(term)
        if found is not None and not found[0].opaque:
            self.calls[term] = body = self.opened(context.unfold(term) or self._by_entry(term), keeps)
            is_kept = keeps and term.op == "call" and any(mark in term.name for mark in "@#") and body.op not in LAWS
            return term.with_args(tuple(self.opened(arg, keeps) for arg in term.args)) if is_kept else body
        if term.op in ("expect", "mass") and self._moved & context.drawn_from(term):
            return self.opened(as_average(self._without(context.random, term), context), keeps)
        if term.op == "expect":
            term = self._without(context.random, term)
        if term.op == "pow" and term.args[0] == E:
            return Term("exp", (self.opened(term.args[1], keeps),), None, term.shape)
        args = tuple(self.opened(arg, keeps) for arg in term.args)
        if term.op == "pdf":
            return self.opened(own, keeps) if (own := density_at(args[0], self._law(args[1]))).op != "pdf" else own
        if term.op == "average":
            return self._average(args[0], args[1], self._law(args[2]), keeps)
        if term.op == "divergence":
            return self._divergence(self._law(args[0]), self._law(args[1]), keeps)
        return term.with_args(args)

    def _in_the_open(self, binder: Term) -> Term:
        """With its name in sight wherever it stands, and none of the variable's own indices."""
        name = binder.args[1]
        if self.context.definitions and not name.args:
            binder = self._without(frozenset({name.name}), binder)
        if name not in self.reserved:
            return binder
        if binder.op in LAWS or binder.op in ("average", "total"):
            return renamed(binder, build.primed(name, self.reserved | binder.args[0].free))
        names = Names(self.context.taken, self.context.reach(binder))
        return renamed(binder, names.indices(1, binder, binder.args[0], *self.reserved)[0])

    def _law(self, law: Term) -> Term:
        body = self.context.unfold(law) if law.op == "sym" else None
        return law if body is None else self._law(self.opened(body, keeps=True))

    def _average(self, body: Term, name: Term, law: Term, keeps: bool) -> Term:
        if name not in body.free:
            return body
        if (finite := as_sum(body, name, law, self.opened)) is not None:
            self.rules["the mean as a sum"] = None
            return self._plain.normal(finite)
        if law.op != "law":
            return build.average(body, name, law)
        inner = replace(self._moving, random=self._moving.random - {name.name})
        known, rest = split_by_moments(self.opened(body), name, law, partial(self._derivative, inner))
        if rest == build.zeros(rest.shape):
            self.rules["moments"] = None
            return self._multiplied_out(known) if name.is_scalar else self._plain.shorten(known)
        if self._moved & self.context.reach(law):
            names = Names(self.context.taken | self.context.reach(body, law) | names_beside(name))
            if (noisy := reparameterised(self.opened(body), name, law, names)) is not None:
                self.rules["reparameterisation"] = None
                return noisy
        return build.average(body, name, law)

    def _multiplied_out(self, term: Term) -> Term:
        with suppress(TooManyTermsError):
            return expand(self._plain.normal, self._plain.normal(term))
        return self._plain.shorten(term)

    def _divergence(self, first: Term, second: Term, keeps: bool) -> Term:
        if first.data == second.data == "normal":
            self.rules["KL of two Gaussians"] = None
            return self._plain.shorten(normal_divergence(first, second))
        name = variable_of(first, second, Names(self.context.taken | self.context.reach(first, second)))
        own, other = (self.opened(density_at(name, law), keeps) for law in (first, second))
        ratio = apply("log", build.div(own, other))
        if own.op == "pdf":
            ratio = self._plain.normal(opened_logs(build.sub(apply("log", own), apply("log", other)), name))
        mean = self._average(ratio, name, first, keeps)
        return build.divergence(first, second) if mean.op == "average" and mean.args[2] == first else mean

    def _at(self, body: Term, variable: Term, value: Term) -> Term:
        if any(node.op == "diff" and variable in node.args[1].free for node in body.walk()):
            return build.at(body, variable, value)
        return self.opened(self.context.replace(body, {variable: value}))

    def _by_entry(self, term: Term) -> Term:
        """A defined scalar function, or a derivative of one, of each entry of its argument."""
        name, order = term.data
        parameter = build.sym("parameter")
        body = self.opened(build.call(name, *term.args[:-1], parameter))
        for _ in range(order):
            body = self._derivative(self._moving, body, parameter)

        def spread(node: Term) -> Term:
            if node == parameter:
                return term.args[-1]
            if parameter not in node.free:
                return node
            if node.op not in BY_ENTRY:
                raise UnsupportedError(f"{name} is not made of entrywise functions, so it needs a scalar argument")
            return by_entry(node, map(spread, node.args))

        if term.is_scalar:
            return build.substitute(body, {parameter: term.args[-1]})
        return build.broadcast(spread(body), term.shape)

    def _without(self, bound: frozenset[str], node: Term) -> Term:
        """The node, with the bodies of the names in its own body that are defined from what it binds."""
        context = self.context

        def visit(term: Term) -> Term:
            bodies = {
                name: visit(context.unfold(name) or name)
                for name in term.free
                if (found := context.lookup(name)) and not found[0].opaque
                if bound & (below := context.below(name.name)) and name.name not in below
            }
            return build.substitute(term, bodies)

        return node.with_args((visit(node.args[0]), *node.args[1:]))


def moving(context: Context, variable: Term) -> Context:
    """Without the facts about the variable: what holds of it at this point does not hold once it moves."""
    names = set(names_in(variable, top=True))
    facts = tuple(fact for fact in context.facts if fact.op == "follows" or names.isdisjoint(context.reach(fact)))
    return context if facts == context.facts else replace(context, facts=facts)


def _unrolled(term: Term) -> list[Term] | None:
    """The terms of a sum over a known number of members of a family, which may each have their own definition."""
    body, index, low, high = term.args
    if not (is_integer(low) and is_integer(high)) or high.value - low.value >= MAX_UNROLLED:
        return None
    if not any(index in name.args for name in body.free) or high.value - low.value > 8 * len(body.free):
        return None
    return [build.substitute(body, {index: build.num(k)}) for k in range(int(low.value), int(high.value) + 1)]

"""A formula made ready for reverse mode: functions called, inner derivatives taken, sums in matrix form."""

from collections.abc import Callable
from dataclasses import replace

from derive.algebra.simplifier import RULES
from derive.algebra.state import Normaliser, is_integer
from derive.calculus.naming import Names
from derive.core import build
from derive.core.context import Context, names_in
from derive.core.entries import BY_ENTRY, by_entry
from derive.core.term import BINDERS, E, Term
from derive.errors import UnsupportedError

MAX_UNROLLED = 512


class Preparation:
    """Uses no facts and brings in no names: both hold at a point, and would change a derivative taken from there."""

    def __init__(
        self, context: Context, variable: Term | None, derivative: Callable[[Context, Term, Term], Term]
    ) -> None:
        self.context = context
        self._derivative = derivative  # (context, body, variable) -> it, worked out
        self._moving = context if variable is None else moving(context, variable)
        self.reserved = variable.free if variable is not None else frozenset()
        self.calls: dict[Term, Term] = {}  # each call of a defined function, and what it came to
        self._done: dict[Term, Term] = {}
        functions = {name: own for name, own in context.definitions.items() if name == r"\sigma"}
        self._normal = Normaliser(Context(functions, taken=context.taken), RULES)

    def __call__(self, term: Term) -> Term:
        term = self.opened(term)
        ops = {node.op for node in term.walk()}
        return self._normal(term) if ops & {"sum", "stack", "const"} or {"exp", "pow"} <= ops else term

    def opened(self, term: Term) -> Term:
        """With every function called and every derivative taken, and otherwise as it is."""
        if not term.args or term.op == "sym":
            return term
        if term not in self._done:
            self._done[term] = self._open(term)
        return self._done[term]

    def _open(self, term: Term) -> Term:
        if term.op == "diff":
            return self._derivative(self._moving, *term.args)
        if term.op == "at":
            body, variable, value = term.args
            inner = Preparation(moving(self._moving, variable), None, self._derivative)
            return self._at(inner.opened(body), variable, self.opened(value))
        if term.op in BINDERS and term.args[1] in self.reserved:
            term = renamed(term, Names(self.context.taken).index(term, *self.reserved))
        if term.op == "sum" and (terms := _unrolled(term)) is not None:
            return build.add(build.zeros(term.shape), *map(self.opened, terms))
        found = self.context.lookup(term)
        if found is not None and not found[0].opaque:
            body = self.context.unfold(term) or self._by_entry(term)
            self.calls[term] = self.opened(body)
            return self.calls[term]
        if term.op == "expect":
            term = term.with_args((self._without_random_names(term.args[0]),))
        if term.op == "pow" and term.args[0] == E:
            return Term("exp", (self.opened(term.args[1]),), None, term.shape)
        return term.with_args(tuple(map(self.opened, term.args)))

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

    def _without_random_names(self, term: Term) -> Term:
        """An adjoint cannot be averaged before it has passed through every definition that is random."""
        bodies = {
            name: self._without_random_names(self.context.unfold(name) or name)
            for name in term.free
            if (found := self.context.lookup(name)) and not found[0].opaque
            if self.context.random & (below := self.context.below(name.data)) and name.data not in below
        }
        return build.substitute(term, bodies)


def moving(context: Context, variable: Term) -> Context:
    """Without the facts about the variable: what holds of it at this point does not hold once it moves."""
    names = set(names_in(variable, top=True))
    facts = tuple(fact for fact in context.facts if names.isdisjoint(context.reach(fact)))
    return context if facts == context.facts else replace(context, facts=facts)


def renamed(binder: Term, index: Term) -> Term:
    return binder.with_args((build.substitute(binder.args[0], {binder.args[1]: index}), index, *binder.args[2:]))


def _unrolled(term: Term) -> list[Term] | None:
    """The terms of a sum over a known number of members of a family, which may each have their own definition."""
    body, index, low, high = term.args
    if not (is_integer(low) and is_integer(high)) or high.data - low.data >= MAX_UNROLLED:
        return None
    if not any(index in name.args for name in body.free) or high.data - low.data > 8 * len(body.free):
        return None
    return [build.substitute(body, {index: build.num(k)}) for k in range(int(low.data), int(high.data) + 1)]

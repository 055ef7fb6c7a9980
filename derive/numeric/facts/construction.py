"""Facts being turned into definitions: `‖u‖ = 1` into `u = r / ‖r‖`, where the hidden name r is drawn freely.

Such a fact then holds exactly, at every precision, wherever a search moves r.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from derive.core import build
from derive.core.context import Context, Definition, names_in
from derive.core.term import SCALAR, Shape, Term
from derive.numeric.evaluation.compiler import HIDDEN, name_of
from derive.numeric.facts.relevance import general_indices
from derive.numeric.roles import Roles


def renamed(term: Term, old: str, new: Callable[[Term], Term]) -> Term:
    """With each member of a name replaced."""

    @cache
    def visit(node: Term) -> Term:
        if node.op == "sym" and node.name == old:
            return new(node)
        return node.with_args(tuple(map(visit, node.args))) if node.args else node

    return visit(term)


def raw(member: Term) -> Term:
    return build.sym(HIDDEN + member.name, *member.args, shape=member.shape)


def helper(member: Term, role: str, shape: Shape = SCALAR) -> Term:
    """One more hidden name for each member."""
    return build.sym(f"{HIDDEN}{role} of {member.name}", *member.args, shape=shape)


def is_zero(term: Term) -> bool:
    return term.op == "zeros" or (term.op == "num" and not term.value)


class Construction:
    """`facts` are those that are still to be met, and `names` those that have been given a definition."""

    def __init__(self, facts: Sequence[Term], context: Context, roles: Roles) -> None:
        self.facts = list(dict.fromkeys(facts))
        self.context = context
        self.roles = roles
        self.names: set[str] = set()
        self._general: dict[Term, list[str]] = {}
        self._names: dict[Term, frozenset[str]] = {}

    def general(self, fact: Term) -> list[str]:
        if fact not in self._general:
            self._general[fact] = general_indices(fact, self.roles.dimensions)
        return self._general[fact]

    def names_in(self, term: Term) -> frozenset[str]:
        if term not in self._names:
            self._names[term] = frozenset(names_in(term))
        return self._names[term]

    def reaches(self, term: Term, name: str) -> bool:
        return name in self.names_in(term) or self.is_behind(term, name)

    def is_behind(self, term: Term, name: str) -> bool:
        """Whether a term depends on a name through a definition."""
        return name in self.context.below(*(own for own in self.names_in(term) if own in self.context.definitions))

    def about(self, name: str, beside: Term) -> list[Term]:
        return [fact for fact in self.facts if fact is not beside and name in self.names_in(fact)]

    def is_free(self, member: Term) -> bool:
        """Whether it is a name that may take any real values."""
        if member.op != "sym" or member.name in self.context.definitions or member.name in self.context.laws:
            return False
        return not self.is_whole(member.name)

    def is_whole(self, name: str) -> bool:
        if name in self.roles.dimensions or name in self.roles.indices:
            return True
        whole = (
            fact
            for fact in self.facts
            if fact.op == "property" and fact.name in ("integer", "binary", "sign", "one-hot")
        )
        return any(name in self.names_in(fact) for fact in whole)

    def is_every(self, member: Term, fact: Term) -> bool:
        """Whether it stands for all the members of its name, and the fact has no other free index."""
        return all(index.op == "sym" for index in member.indices) and sorted(
            own.name for own in member.indices
        ) == self.general(fact)

    def is_random(self, term: Term) -> bool:
        """Whether its value differs between outcomes."""
        if not self.context.random or self.context.random.isdisjoint(self.context.reach(term)):
            return False
        if name := name_of(term):
            bodies = [
                own.body for own in self.context.definitions.get(name, ()) if name not in self.context.below(name)
            ]
            return name in self.context.random or not bodies or any(map(self.is_random, (*bodies, *term.args)))
        return any(map(self.is_random, term.args[term.op == "expect" :]))

    def opened(self, term: Term) -> Term:
        """A defined name, as its formula."""
        for _ in range(4):
            found = self.context.lookup(term) if term.op == "sym" else None
            if found is None or found[0].opaque or term.name in self.names:
                break
            term = self.context.unfold(term) or term
        return term

    def is_nought(self, term: Term) -> bool:
        return is_zero(term) or (term.op == "sym" and is_zero(self.context.unfold(term) or term))

    def sides(self, fact: Term) -> Iterator[tuple[Term, Term]]:
        """Of an equation, each way round."""
        if fact.op == "rel" and fact.data == "=":
            for own, other in (fact.args, fact.args[::-1]):
                yield self.opened(own), other

    def define(self, fact: Term, target: Term, body: Term, *facts: Term) -> bool:
        """Meet a fact by a definition. `facts` are those of the hidden names that it brings in."""
        patterns = frozenset(
            free for index in target.indices for free in index.free if free.name not in self.roles.dimensions
        )
        old = self.context.definitions.get(target.name, ())
        own = sorted(
            (*old, Definition(target, build.broadcast(body, target.shape), patterns)),
            key=lambda each: bool(each.patterns),
        )
        random = (
            self.context.random | {HIDDEN + target.name} if target.name in self.context.random else self.context.random
        )
        self.context = replace(
            self.context, definitions={**self.context.definitions, target.name: tuple(own)}, random=random
        )
        self.names.add(target.name)
        self.facts = [*(other for other in self.facts if other != fact), *facts]
        return True

    def rewrite(self, fact: Term, new: Term) -> None:
        self.facts[self.facts.index(fact)] = new

    def hand_down(self, fact: Term, name: str) -> None:
        """A fact that holds of a name if it holds of its raw form."""
        self.rewrite(fact, renamed(fact, name, raw))

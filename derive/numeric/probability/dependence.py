"""Which random names may depend on which, from the facts `apart`, `alike` and `follows`.

Two variables are joined unless a fact parts them. Each largest group that is joined throughout shares one source of
chance, and sources are independent. So what is stated holds exactly, and what is not stated is false in general.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations
from random import Random

from derive.core.context import conjuncts
from derive.core.laws import LAWS
from derive.core.term import ZERO, Term
from derive.numeric.evaluation.compiler import Compiler, name_of
from derive.numeric.evaluation.definitions import split_offset
from derive.numeric.evaluation.frames import Key

# A name, with the indices of one member; or with None, for all the members that are not singled out.
Variable = tuple[str, tuple[int, ...] | None]
Clique = tuple[Variable, ...]
Node = Variable | Clique
FACTS = frozenset({"apart", "alike", "follows"})


def variable_of(member: Term) -> Variable:
    is_one = member.indices and all(index.op == "num" for index in member.indices)
    return member.name, tuple(int(index.value) for index in member.indices) if is_one else None


def bound_at(member: Term, indices: tuple[int, ...]) -> dict[str, int]:
    """The values of the free indices of a member, at which it is the one with those indices."""
    pairs = zip(map(split_offset, member.indices), indices, strict=True)
    return {base.name: index - shift for (base, shift), index in pairs if base.op == "sym"}


def _covers(general: Variable, own: Variable) -> bool:
    return general[0] == own[0] and general[1] in (None, own[1])


@dataclass
class _Statement:
    groups: list[list[Variable]]
    given: list[Variable] = field(default_factory=list)

    def parts(self, first: Variable, second: Variable) -> bool:
        places = [
            {place for place, group in enumerate((*self.groups, self.given)) if any(_covers(own, one) for own in group)}
            for one in (first, second)
        ]
        return bool(places[0] and places[1]) and len(places[0] | places[1]) > 1


class Dependence:
    """`unmet` are the facts that could not be built in."""

    def __init__(self, program: Compiler) -> None:
        self._program, context = program, program.context
        self.laws: dict[Variable, tuple[Term, Term]] = {}  # a member, and its law
        self.classes: dict[Variable, str] = {}  # of those that are alike: the name whose values they share
        self.parents: dict[Variable, tuple[Term, tuple[Term, ...]]] = {}  # a member, and what it is independent given
        self.separate: set[str] = set()  # the families whose members are independent
        self.unmet: list[Term] = []
        self._statements: list[_Statement] = []
        members = [node for node in program.nodes if name_of(node) and node.name in context.random]
        self._families = {member.name for member in members if member.indices}
        self.variables: dict[Variable, None] = dict.fromkeys(
            sorted((name, None) for name in {own.name for own in members})
        )
        facts = [part for fact in context.facts for part in conjuncts(fact) if part.op in FACTS]
        for op, take in (("follows", self._follows), ("apart", self._apart), ("alike", self._alike)):
            self.unmet += [fact for fact in facts if fact.op == op and not take(fact)]
        self.variables = {
            own: None for own in self.variables if own[0] in self._families or own[0] not in context.definitions
        }
        joins = {
            own: {other for other in self.variables if other != own and self._may_join(own, other)}
            for own in self.variables
        }
        self.cliques = list(_cliques([], list(self.variables), [], joins))

    def _is_undefined(self, member: Term) -> bool:
        """So is the start of a recurrence."""
        rules = self._program.rules(member.name)
        if not rules or variable_of(member)[1] is None:
            return not rules
        found = self._program.context.lookup(member)
        return found is None or (bool(found[0].patterns) and rules[-1].direction > 0 and member.indices[0].value <= 0)

    def _sources(self, term: Term) -> list[Term]:
        """The random names with no definition that a term rests on. Under a plain mean, none is random."""
        context, found, pending = self._program.context, [], [term]
        seen: set[Term | str] = set()
        while pending:
            node = pending.pop()
            if node in seen:
                continue
            seen.add(node)
            if (name := name_of(node)) and self._is_undefined(node):
                found += [node] if name in context.random else []
            elif name and name not in seen:
                seen.add(name)
                pending += [own.body for own in context.definitions[name]]
                if node.op == "sym" and len(node.args) == 1 and name in context.below(name):
                    pending.append(node.with_args((ZERO,)))
            pending += node.args[1:] if node.op == "expect" else node.args
        return found

    def _register(self, terms: list[Term]) -> list[Variable]:
        variables = [variable_of(term) for term in terms]
        self.variables.update(dict.fromkeys(variables))
        return variables

    def _follows(self, fact: Term) -> bool:
        member, law = fact.args
        if member.op == "entry" and not any(index.free & law.free for index in member.args[1:]):
            member = member.args[0]
        if member.op != "sym" or law.op != "law" or self._sources(member) != [member]:
            return False
        (variable,) = self._register([member])
        self._statements.append(
            _Statement([[variable]], self._register([own for own in self._sources(law) if own.name != member.name]))
        )
        return self.laws.setdefault(variable, (member, law)) == (member, law)

    def _apart(self, fact: Term) -> bool:
        count = len(fact.args) - fact.data
        groups, given = [self._sources(group) for group in fact.args[:count]], fact.args[count:]
        conditions = [own for term in given for own in self._sources(term)]
        groups = [[own for own in group if own not in conditions] for group in groups]
        for first, second in combinations(groups, 2):
            if any(not own.indices and own in second for own in first):
                return False
        members = [own for group in groups for own in group]
        if given and {own.name for own in members} & {own.name for own in conditions}:
            return False
        self.separate.update(own.name for own in members if own.indices and variable_of(own)[1] is None)
        self._statements.append(_Statement([self._register(group) for group in groups], self._register(conditions)))
        is_built = True
        for own in members if given else ():
            if self.law(variable_of(own)) is None:
                is_built &= all(term.op == "sym" and term in conditions and self._is_discrete(term) for term in given)
                is_built &= self.parents.setdefault(variable_of(own), (own, given))[1] == given
        return is_built

    def _is_discrete(self, member: Term) -> bool:
        return (member.is_scalar and self.law(variable_of(member)) is None) or not self.is_continuous(member.name)

    def _alike(self, fact: Term) -> bool:
        """The facts about one are already stated of all, so those with a law need nothing more."""
        members = [self._sources(part) for argument in fact.args for part in conjuncts(argument)]
        is_grouped = any(argument.op == "and" for argument in fact.args) or any(len(own) != 1 for own in members)
        if is_grouped and len(fact.args) > 1:
            return False
        flat = [own for group in members for own in group]
        for group in [[own] for own in flat if own.indices] if is_grouped else [flat]:
            variables = [own for own in self._register(group) if self.law(own) is None]
            shared = next((self.classes[own] for own in variables if own in self.classes), group[0].name)
            self.classes.update(dict.fromkeys(variables, shared))
        return True

    def _may_join(self, first: Variable, second: Variable) -> bool:
        if first[0] == second[0] and first[0] in self.separate:
            return False
        return not any(statement.parts(first, second) for statement in self._statements)

    def variable(self, key: Key) -> Variable:
        return key if key in self.variables else (key[0], None)

    def law(self, variable: Variable) -> tuple[Term, Term] | None:
        return self.laws.get(variable) or self.laws.get((variable[0], None))

    def shared(self, variable: Variable) -> str | None:
        return self.classes.get(variable) or self.classes.get((variable[0], None))

    def given(self, variable: Variable) -> tuple[Term, tuple[Term, ...]] | None:
        return self.parents.get(variable) or self.parents.get((variable[0], None))

    def is_continuous(self, name: str) -> bool:
        return any(own[0] == name and LAWS[law.name].kind == "continuous" for own, (_, law) in self.laws.items())

    def is_fixed(self, variable: Variable) -> bool:
        """Whether its distribution is given, so that it is a source of its own."""
        return bool(self.law(variable) or self.shared(variable))

    def is_separate(self, variable: Variable) -> bool:
        return variable[1] is None and variable[0] in self.separate

    def is_lone(self, clique: Clique) -> bool:
        """Whether its source has only one member to serve."""
        free = [own for own in clique if not self.is_fixed(own)]
        is_many = free[0][1] is None and free[0][0] in self._families and not self.is_separate(free[0])
        return len(free) == 1 and not is_many

    def pairing(self, random: Random) -> dict[Node, Node]:
        """Some of the joins of fixed variables, none sharing an end. Each pair is made to lean together."""
        random_names = self._program.context.random
        fixed = [
            own for own in self.variables
            if self.is_fixed(own) and not self.given(own)
            and not ((law := self.law(own)) and random_names & self._program.context.reach(law[1]))
        ]  # fmt: skip
        joins: list[tuple[Node, Node]] = [
            (own, own) for own in fixed if own[0] in self._families - self.separate and own[1] is None
        ]
        for clique in self.cliques:
            inside = [own for own in clique if own in fixed]
            joins += combinations(inside, 2)
            joins += [(own, clique) for own in inside if not all(map(self.is_fixed, clique))]
        random.shuffle(joins)
        partners: dict[Node, Node] = {}
        for first, second in joins:
            if first not in partners and second not in partners:
                partners[first], partners[second] = second, first
        return partners


def _cliques(
    chosen: list[Variable], open_: list[Variable], closed: list[Variable], joins: dict[Variable, set[Variable]]
) -> Iterator[Clique]:
    """By Bron and Kerbosch."""
    if not open_ and not closed:
        yield tuple(chosen)
        return
    pivot = joins[(open_ + closed)[0]]
    for own in [own for own in open_ if own not in pivot]:
        near = joins[own]
        yield from _cliques([*chosen, own], [x for x in open_ if x in near], [x for x in closed if x in near], joins)
        open_, closed = [other for other in open_ if other != own], [*closed, own]

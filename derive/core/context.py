"""What is known about the names in a term."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from derive.core.build import add, neg, substitute
from derive.core.term import IMAGINARY, Term


@dataclass(frozen=True, slots=True)
class Definition:
    """`target` is a `sym`, or a `call` on its parameters. Each of its indices is a pattern or a fixed value.

    A pattern is a name in `patterns`, plus or minus a number, and matches any index: `h_t`, `x_{t+1}`. A fixed value
    matches itself alone: `h_0`, `a^{[L]}`. Parameters are dynamic, as in `at`: names defined from them follow.

    An `opaque` definition stands for a formula that the author did not give, such as that of a prediction. Its body is
    an unknown function of what the name may depend on. It can be sampled, but must never be printed.
    """

    target: Term
    body: Term
    patterns: frozenset[Term] = frozenset()
    opaque: bool = False
    stated: Term | None = None  # the equation that it is shown as, if it is a factor of a decomposition

    @property
    def name(self) -> str:
        return self.target.name

    @property
    def indices(self) -> tuple[Term, ...]:
        return self.target.indices

    @property
    def parameters(self) -> tuple[Term, ...]:
        return self.target.arguments

    def match(self, indices: tuple[Term, ...]) -> dict[Term, Term] | None:
        """The value of each pattern name that makes this definition apply at those indices."""
        found: dict[Term, Term] = {}
        for own, given in zip(self.indices, indices, strict=True):
            if name := next(iter(own.free & self.patterns), None):
                shift = [neg(part) for part in own.args if part != name] if own.op == "add" else []
                if found.setdefault(name, add(given, *shift)) != add(given, *shift):
                    return None
            elif own != given:
                return None
        return found


@dataclass(frozen=True)
class Context:
    """A name's definitions are in order of precedence, fixed indices first. No name is defined from itself, except
    through a recurrence. Where no definition gives a recurrence its start, the member at index 0 is free.
    """

    definitions: Mapping[str, tuple[Definition, ...]] = field(default_factory=dict)
    facts: tuple[Term, ...] = ()  # conditions that hold; one on a family, as in `p_i > 0`, holds for every member
    random: frozenset[str] = frozenset()  # names of the random variables
    taken: frozenset[str] = frozenset()  # every name in use, so that new ones can avoid them

    def lookup(self, term: Term) -> tuple[Definition, dict[Term, Term]] | None:
        """The definition of a `sym`, `call` or `entrywise`, with the values of its patterns."""
        if term.op not in ("sym", "call", "entrywise"):
            return None
        if term.name not in self.definitions:
            return None
        fixed, general = self._filed(term.name)
        indices = term.indices
        for definition in (*fixed.get(indices, ()), *general):
            if bool(definition.parameters) == (term.op != "sym"):
                found = definition.match(indices)
                if found is not None:
                    return definition, found
        return None

    @cached_property
    def _files(self) -> dict[str, tuple[dict[tuple[Term, ...], list[Definition]], list[Definition]]]:
        return {}

    def _filed(self, name: str) -> tuple[dict[tuple[Term, ...], list[Definition]], list[Definition]]:
        """A name's definitions by their fixed indices, and those with patterns: a network may have hundreds."""
        if name not in self._files:
            fixed, general = self._files[name] = ({}, [])
            for definition in self.definitions.get(name, ()):
                if any(index.free & definition.patterns for index in definition.indices):
                    general.append(definition)
                else:
                    fixed.setdefault(definition.indices, []).append(definition)
        return self._files[name]

    def assuming(self, *facts: Term) -> "Context":
        return replace(self, facts=(*self.facts, *facts))

    def extended(self, definitions: Iterable[Definition]) -> "Context":
        """With definitions of new names."""
        added: dict[str, list[Definition]] = {}
        for definition in definitions:
            added.setdefault(definition.name, []).append(definition)
        if not added:
            return self
        merged = {**self.definitions, **{name: tuple(own) for name, own in added.items()}}
        return replace(self, definitions=merged, taken=self.taken.union(added))

    def unfold(self, term: Term) -> Term | None:
        """One step of definition for a `sym` or `call`, with names kept unless a changed parameter is inside them."""
        found = self.lookup(term) if term.op != "entrywise" else None
        if found is None:
            return None
        definition, indices = found
        body = substitute(definition.body, indices)
        arguments = term.args[len(definition.indices) :]
        parameters = [substitute(parameter, indices) for parameter in definition.parameters]
        if len(parameters) != len(arguments):
            return None
        changed = {old: new for old, new in zip(parameters, arguments, strict=True) if old != new}
        return self.replace(body, changed) if changed else body

    def replace(self, term: Term, changed: Mapping[Term, Term]) -> Term:
        """`substitute`, reaching into the definitions of names that depend on what changes."""
        names = {name for old in changed for name in names_in(old, top=True)}
        inner = {}
        for name in term.free:
            if name not in changed and names & self.below(name.name) and name.name not in self.below(name.name):
                body = self.unfold(name)
                if body is not None:
                    inner[name] = self.replace(body, changed)
        return substitute(term, {**changed, **inner})

    @cached_property
    def _uses(self) -> dict[str, frozenset[str]]:
        return {}

    def uses(self, name: str) -> frozenset[str]:
        """The names that stand in the definitions of a name."""
        if name not in self._uses:
            self._uses[name] = frozenset(
                used
                for definition in self.definitions.get(name, ())
                for used in set(names_in(definition.body))
                - {own.name for own in (*definition.parameters, *definition.patterns)}
            )
        return self._uses[name]

    def below(self, *names: str) -> set[str]:
        """Every name that those are defined from, at any depth."""
        found: set[str] = set()
        pending = list(names)
        while pending:
            new = self.uses(pending.pop()) - found
            found |= new
            pending.extend(new)
        return found

    def reach(self, *terms: Term) -> set[str]:
        """The names in those terms, and every name that they are defined from."""
        names = {name for term in terms for name in names_in(term)}
        return names | self.below(*names)

    def varies(self, term: Term) -> bool:
        """Whether its value may differ between outcomes. A mean's does only with what is given."""
        if term.op in ("sym", "call", "entrywise") and not self.random.isdisjoint(self.reach(term)):
            return True
        return bool(self.random) and any(map(self.varies, term.args[term.op == "expect" :]))

    def formulas(self, *terms: Term) -> list[Term]:
        """Those terms, and the bodies of the definitions that they rest on."""
        reached = self.reach(*terms)
        return [*terms, *(d.body for name, own in self.definitions.items() if name in reached for d in own)]

    @cached_property
    def laws(self) -> dict[str, Term]:
        """The `follows` fact of each random name that has one."""
        parts = (part for fact in self.facts for part in conjuncts(fact))
        return {name: fact for fact in parts if fact.op == "follows" for name in names_in(fact.args[0], top=True)}

    def drawn_from(self, *terms: Term) -> set[str]:
        """The names that the laws of the random names in those terms rest on, at any depth."""
        found: set[str] = set()
        new = self.reach(*terms) if self.laws else set()
        while new := self.reach(*(self.laws[name].args[1] for name in new if name in self.laws)) - found:
            found |= new
        return found

    @cached_property
    def complex_names(self) -> frozenset[str]:
        """Those that are declared complex, or have the imaginary unit in their own definition."""
        parts = (part for fact in self.facts for part in conjuncts(fact))
        declared = (fact for fact in parts if fact.op == "property" and fact.name == "complex")
        defined = (name for name, own in self.definitions.items() if any(_has_imaginary(d.body) for d in own))
        return frozenset((*(name for fact in declared for name in names_in(fact)), *defined))

    def is_complex(self, term: Term) -> bool:
        """Whether a value in the term may be other than real."""
        return _has_imaginary(term) or bool(self.complex_names and self.complex_names & self.reach(term))


def _has_imaginary(term: Term) -> bool:
    return "const" in term.ops and IMAGINARY in term.walk()


def conjuncts(fact: Term) -> Iterator[Term]:
    if fact.op == "and":
        for part in fact.args:
            yield from conjuncts(part)
    else:
        yield fact


def names_in(term: Term, top: bool = False) -> Iterator[str]:
    """The names of the free symbols and of the functions and densities in a term; with `top`, only the outermost."""
    for node in term.walk():
        if node.op == "entrywise":
            yield node.name
        elif node.op in ("call", "density") or (node.op == "sym" and (node.args or node in term.free)):
            yield node.name
            if top:
                return

"""What a scope has been told, kept as syntax.

A definition is read again with each statement that uses it. So a name that had no shape when it was defined takes the
one that later use gives it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from derive.core.term import Shape
from derive.meaning.indexing import Indexing
from derive.meaning.names import Name, is_word, letter, stem_of, stems
from derive.syntax.tree import Node

FACTS_KEPT_FOR_A_LETTER = 16


@dataclass(frozen=True, slots=True)
class Place:
    section: int = 0
    paragraph: int = 0
    serial: int = 0  # counts statements


@dataclass(frozen=True, slots=True)
class Declared:
    name: Name
    dimensions: tuple[Node, ...]  # none, one or two; an empty node is a size that was not given
    latex: str
    place: Place
    domain: tuple[Node, ...] | None = None  # of a function, whose `dimensions` are those of its value


@dataclass(frozen=True, slots=True, eq=False)
class Defined:
    name: Name
    parameters: tuple[Node, ...]
    body: Node
    latex: str
    place: Place
    shape: Shape | None = None  # where declarations alone settle it
    example: bool = False  # only numbers, so it ends with its section
    is_constant: bool = False  # `f(x) = 0` ends there too


@dataclass(frozen=True, slots=True)
class Fact:
    node: Node  # a relation; or with `property`, the name that has it
    latex: str
    place: Place
    lasting: bool  # a property of a name, which outlives its section
    property: str = ""


@dataclass
class Knowledge:
    """Declarations and definitions are filed by template, and then by member."""

    place: Place = field(default_factory=Place)
    declared: dict[str, dict[str, Declared]] = field(default_factory=dict)
    defined: dict[str, dict[str, Defined]] = field(default_factory=dict)
    facts: dict[str, tuple[Fact, ...]] = field(default_factory=dict)  # by each letter in them
    introduced: dict[str, int] = field(default_factory=dict)  # the serial at which a stem last took a new meaning
    random: dict[str, Node] = field(default_factory=dict)  # a stem, and its distribution
    matrices: set[str] = field(default_factory=set)  # undeclared, but used as matrices in this section
    foreign: set[str] = field(default_factory=set)  # complex, or with more than two axes
    layout: dict[str, bool] = field(default_factory=dict)  # the conventions that the file has shown
    taken: set[str] = field(default_factory=set)
    words: set[str] = field(default_factory=set)  # names of several letters
    mentioned: set[Name] = field(default_factory=set)  # the names in the bodies of definitions
    newest: Defined | None = None
    indexing: Indexing = field(default_factory=Indexing)
    labels: set[tuple[str, str]] = field(default_factory=set)  # `x_c` was introduced as a name of its own

    def copy(self) -> "Knowledge":
        return Knowledge(
            self.place,
            {template: dict(members) for template, members in self.declared.items()},
            {template: dict(members) for template, members in self.defined.items()},
            dict(self.facts),
            dict(self.introduced),
            dict(self.random),
            set(self.matrices),
            set(self.foreign),
            dict(self.layout),
            set(self.taken),
            set(self.words),
            set(self.mentioned),
            self.newest,
            self.indexing,
            set(self.labels),
        )

    def take_in(self, nodes: Sequence[Node]) -> list[Node]:
        """The statements of a formula, with the indices that it and those before it have shown."""
        self.indexing = self.indexing.after(nodes, self.labels)
        return list(map(self.indexing.marked, nodes))

    def note_label(self, name: Name) -> None:
        stem = stem_of(name.template)
        if len(name.template) == len(stem) + len("_{c}"):
            self.labels.add((stem, name.template[-2]))

    def move_to(self, section: int, paragraph: int) -> None:
        if section != self.place.section:
            self.matrices = set()
        self.place = Place(section, paragraph, self.place.serial + 1)

    def is_old(self, place: Place) -> bool:
        return place.section != self.place.section

    def declaration(self, name: Name) -> Declared | None:
        members = self.declared.get(name.template, {})
        return members.get(name.member) or members.get("*")

    def definition(self, name: Name) -> Defined | None:
        members = self.defined.get(name.template, {})
        return members.get(name.member) or members.get("*")

    def add_fact(self, fact: Fact) -> None:
        for key in {letter(stem) for stem in stems(fact.node)}:
            others = [old for old in self.facts.get(key, ()) if (old.node, old.property) != (fact.node, fact.property)]
            self.facts[key] = (*filter(self.in_force, others[-FACTS_KEPT_FOR_A_LETTER:]), fact)

    def drop_facts(self, dropped: Iterable[Fact]) -> None:
        for fact in list(dropped):
            for key in {letter(stem) for stem in stems(fact.node)}:
                self.facts[key] = tuple(other for other in self.facts.get(key, ()) if other is not fact)

    def in_force(self, fact: Fact) -> bool:
        return fact.lasting or not self.is_old(fact.place)

    def facts_on(self, stem: str) -> list[Fact]:
        return [fact for fact in self.facts.get(letter(stem), ()) if self.in_force(fact)]

    def define(self, defined: Defined) -> None:
        self.note_label(defined.name)
        members = self.defined.setdefault(defined.name.template, {})
        if defined.name.member in members:
            self.introduced[stem_of(defined.name.template)] = self.place.serial
        self.words.update(filter(is_word, [stem_of(defined.name.template)]))
        members[defined.name.member] = self.newest = replace(defined, place=self.place)

    def restate(self, defined: Defined, body: Node) -> None:
        self.defined[defined.name.template][defined.name.member] = replace(defined, body=body, place=self.place)

    def forget_definition(self, name: Name) -> None:
        if self.defined.get(name.template, {}).pop(name.member, None):
            self.introduced[stem_of(name.template)] = self.place.serial

    def statements(self) -> list[str]:
        """All that is in force, in the order in which it was said."""
        records: list[Declared | Defined | Fact] = [
            *(record for members in self.declared.values() for record in members.values()),
            *(record for members in self.defined.values() for record in members.values()),
            *(fact for facts in self.facts.values() for fact in facts if self.in_force(fact)),
        ]
        return list(dict.fromkeys(record.latex for record in sorted(records, key=lambda record: record.place.serial)))

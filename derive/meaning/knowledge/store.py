"""What is known at one place of a document. It never changes, whatever the document goes on to say."""

from bisect import bisect_right
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import wraps
from operator import itemgetter
from typing import Any, Concatenate, ParamSpec, TypeVar

from derive.meaning import vocabulary
from derive.meaning.knowledge.records import Declared, Defined, Place, Premise, Reach, Use
from derive.meaning.names import Name, letter, names_in
from derive.meaning.trees import stems
from derive.syntax.tree import Node

Key = tuple[str, ...]
Query = tuple[str, tuple[Any, ...]]  # a method of `Knowledge`, and its arguments: strings, or tuples of them
Record = Declared | Defined | Premise | Use
Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")
OPENING_PARAGRAPHS = 5
UNUSED = Use(Place())


@dataclass
class History:
    """Every value that each key has had, with the time from which it had it. It is only ever added to."""

    versions: dict[Key, list[tuple[int, Any]]] = field(default_factory=dict)
    members: dict[Key, dict[str, int]] = field(default_factory=dict)  # of a family, each with its first time
    now: int = 0

    def put(self, key: Key, value: object) -> None:
        self.now += 1
        self.versions.setdefault(key, []).append((self.now, value))
        if len(key) == 3:
            self.members.setdefault(key[:2], {}).setdefault(key[2], self.now)

    def get(self, key: Key, time: int) -> Any:
        versions = self.versions.get(key)
        if not versions:
            return None
        count = len(versions) if versions[-1][0] <= time else bisect_right(versions, time, key=itemgetter(0))
        return versions[count - 1][1] if count else None

    def copy(self) -> "History":
        versions = {key: list(values) for key, values in self.versions.items()}
        return History(versions, {key: dict(members) for key, members in self.members.items()}, self.now)


def _query(
    method: Callable[Concatenate["Knowledge", Arguments], Answer],
) -> Callable[Concatenate["Knowledge", Arguments], Answer]:
    """Each answer is kept, which also lists all that a check of a step depended on."""

    name = method.__name__
    call: Callable[..., Answer] = method

    @wraps(method)
    def ask(self: "Knowledge", /, *arguments: object) -> Answer:
        answer: Answer = self.answers.get((name, arguments), ...)
        if answer is ...:
            answer = self.answers[name, arguments] = call(self, *arguments)
        return answer

    return ask  # type: ignore[return-value]


class Knowledge:
    """`cited` are the labels that the text refers to just here, which brings their statements into reach."""

    def __init__(self, history: History, place: Place, cited: tuple[str, ...] = ()) -> None:
        self._history, self._time = history, history.now
        self.place = place
        self.cited = cited
        self.answers: dict[Query, Any] = {}

    def _get(self, *key: str) -> Any:
        return self._history.get(key, self._time)

    def distance(self, record: Record) -> Reach:
        return self.place.distance(record.place)

    def is_old(self, record: Record) -> bool:
        return self.distance(record) is Reach.DOCUMENT

    def is_cited(self, record: Defined | Premise) -> bool:
        return any(label in self.cited for label in record.labels)

    def _in_force(self, record: Defined | Premise) -> bool:
        is_goal = record.is_goal if isinstance(record, Defined) else record.kind == "goal"
        if is_goal and self.place.proves(record.place):
            return False
        if self.is_cited(record):
            return True
        block, here = record.place.block, self.place.block
        if isinstance(record, Defined) and here and here.kind != "example" and _is_of_an_example(record):
            return self.place.shares_block(record.place)  # a theorem is not about the example before it
        if isinstance(record, Defined) and here and here.kind == "proof" and _is_the_only_step(record):
            return True  # a paper gives its method in one section, and analyses it in another
        if isinstance(record, Premise) and block and block.kind in ("theorem", "proof", "example"):
            is_hypothesis = block.kind == "theorem" and record.reach > Reach.SENTENCE
            return self.place.shares_block(record.place) and (is_hypothesis or self.distance(record) <= record.reach)
        return self.distance(record) <= record.reach or self.is_inherited(record)

    def is_inherited(self, record: Defined | Premise) -> bool:
        """What a section opens with holds in its subsections too. Its examples do not."""
        is_general = not (isinstance(record, Defined) and record.is_example) and record.place.block is None
        return is_general and record.reach is Reach.SECTION and record.place.section in self.place.within

    @_query
    def declared(self, template: str, member: str) -> Declared | None:
        found: Declared | None = self._get("declared", template, member)
        return found

    @_query
    def defined(self, template: str, member: str) -> Defined | None:
        found: Defined | None = self._get("defined", template, member)
        while found is not None and not self._in_force(found):
            found = found.earlier if found.reach < Reach.SECTION or found.is_goal else None
        return found

    def declaration(self, name: Name) -> Declared | None:
        if not name.indices:
            return self.declared(name.template, "")
        return self.declared(name.template, name.member) or self.declared(name.template, "*")

    def definition(self, name: Name) -> Defined | None:
        if not name.indices:
            return self.defined(name.template, "")
        return self.defined(name.template, name.member) or self.defined(name.template, "*")

    @_query
    def members(self, kind: str, template: str) -> tuple[str, ...]:
        """Those of a family that have been "declared", or "defined"."""
        members = self._history.members.get((kind, template), {})
        return tuple(member for member, time in members.items() if time <= self._time)

    def declarations(self, template: str) -> list[Declared]:
        return [found for member in self.members("declared", template) if (found := self.declared(template, member))]

    def definitions(self, template: str) -> list[Defined]:
        return [found for member in self.members("defined", template) if (found := self.defined(template, member))]

    @_query
    def premises(self, letters: tuple[str, ...]) -> tuple[Premise, ...]:
        """Those in force that have any of the letters, oldest first."""
        found = {premise: None for text in letters for premise in self._get("premises", text) or ()}
        return tuple(sorted(filter(self._in_force, found), key=lambda premise: premise.place.serial))

    @_query
    def numbered(self, letters: tuple[str, ...]) -> tuple[Premise, ...]:
        """The equations with a label that earlier sections gave outside any theorem or proof, oldest first."""
        found = {premise: None for text in letters for premise in self._get("premises", text) or ()}
        own = (one for one in found if one.labels and one.kind == "equation" and one.place.block is None)
        return tuple(sorted(filter(self.is_old, own), key=lambda premise: premise.place.serial))

    @_query
    def said_with(self, template: str, member: str, letters: tuple[str, ...]) -> tuple[Premise, ...]:
        """What the section of an old definition took those letters to be, if nothing has been said of them since."""
        defined = self.defined(template, member)
        if defined is None or not self.is_old(defined) or self.is_outdated(template, member):
            return ()
        section = defined.place.section
        closing = self._get("closing", str(section)) or 0
        said = {
            one: None
            for text in letters
            if self._get("renewed", text) == self._history.get(("renewed", text), closing)
            if all(self.is_old(one) for one in self.premises((text,)) if one.kind == "property")
            for one in self._history.get(("premises", text), closing) or ()
        }
        return tuple(
            one
            for one in said
            if (one.reach, one.place.section, one.place.block) == (Reach.SECTION, section, None)
            if _is_of_the_model(one) and not self._in_force(one)
        )

    @_query
    def lapsed(self, template: str) -> tuple[Defined, ...]:
        """The step of a method that an earlier section gave and that is not in force, and then its starting values."""
        step: Defined | None = self._get("defined", template, "*")
        if step is None or not _is_a_step_of_a_section(step) or self._in_force(step):
            return ()
        members = (self._get("defined", template, one) for one in self.members("defined", template) if one != "*")
        return step, *(one for one in members if one and one.place.section == step.place.section)

    def law_of(self, name: Node) -> Node | None:
        said = (one for one in reversed(self.premises_on(stems(name))) if one.quality == "random" and one.node == name)
        return next((one.details[0] for one in said if one.details and one.details[0].kind != "empty"), None)

    def has_a_set(self, names: Iterable[str]) -> bool:
        own = set(names)
        return any(one.quality == "set" and one.node.text in own for one in self.premises_on(own))

    def premises_on(self, names: Iterable[str]) -> tuple[Premise, ...]:
        return self.premises(tuple(sorted(set(map(letter, names)))))

    @_query
    def is_at_an_opening(self) -> bool:
        """Whether the formulas of this section began only a few paragraphs ago."""
        first: Place = self._get("opening") or self.place
        return first.section != self.place.section or self.place.paragraph - first.paragraph <= OPENING_PARAGRAPHS

    @_query
    def use(self, stem: str) -> Use:
        found: Use | None = self._get("use", stem)
        if found is None or not self.is_old(found):
            return found or UNUSED
        return Use(found.place, summed=found.summed) if found.summed else UNUSED

    @_query
    def is_outdated(self, template: str, member: str) -> bool:
        """Whether a name in a definition has since been given another meaning."""
        defined = self._get("defined", template, member)
        if defined is None:
            return False
        own = {stem for node in defined.parameters for stem in stems(node)} | {defined.name.stem}
        return any((self._get("renewed", stem) or 0) > defined.place.serial for stem in set(stems(defined.body)) - own)

    @_query
    def is_superseded(self, template: str, member: str, beside: tuple[str, ...]) -> bool:
        """Whether a name beside this one has since had another shape, so that the text is on another problem."""
        declared = self._get("declared", template, member)
        others = (self._get("declared", stem, "") for stem in beside if self._get("renewed", stem))
        return declared is not None and any(
            other.place.paragraph > declared.place.paragraph
            and self._get("renewed", other.name.template) == other.place.serial
            for other in filter(None, others)
        )

    @_query
    def between(self, first: tuple[str, str], second: tuple[str, str]) -> Reach:
        """How far apart two names, each a template and a member, were defined."""
        found = filter(None, (self._get("defined", *name) for name in (first, second)))
        places: list[Place] = sorted((one.place for one in found), key=lambda place: place.serial)
        return places[1].distance(places[0]) if len(places) == 2 else Reach.SENTENCE

    @_query
    def has_said(self, topic: str) -> bool:
        """Whether the prose so far has spoken of something, such as "frobenius" or "symmetric"."""
        return bool(self._get("said", topic))

    @_query
    def setting(self, what: str) -> str:
        """See `words.settings`."""
        how, place, reach = self._get("setting", what) or ("", self.place, Reach.DOCUMENT)
        return how if self.place.distance(place) <= reach else ""

    @_query
    def has_independent_examples(self) -> bool:
        """Whether the prose of this section has said so, or any before it has of its examples."""
        return bool(self._get("said", "independent") or self._get("said", f"independent in {self.place.section}"))

    def without_definitions(self) -> "Knowledge":
        """What is asked of it is noted here."""
        view = _Undefined(self._history, self.place, self.cited)
        view._time, view.answers = self._time, self.answers
        return view

    def place_of(self, latex: str) -> tuple[str, int] | None:
        """The file and the line where a premise or a definition was stated. No verdict may depend on it."""
        found: tuple[str, int] | None = self._get("stated", latex)
        return found


def is_a_step(defined: Defined) -> bool:
    is_general = not defined.is_goal and bool(defined.name.patterns)
    return is_general and any(name.template == defined.name.template for name in names_in(defined.body))


def _is_a_step_of_a_section(defined: Defined) -> bool:
    return defined.reach is Reach.SECTION and is_a_step(defined)


def _is_the_only_step(defined: Defined) -> bool:
    block = defined.place.block
    return (
        defined.earlier is None and (block is None or block.kind == "definition") and _is_a_step_of_a_section(defined)
    )


def _is_of_the_model(premise: Premise) -> bool:
    """A property, or a moment that is supposed."""
    is_a_moment = any(vocabulary.moment_of(letter(node.text)) for node in premise.node.walk() if not node.children)
    return premise.kind == "property" or (premise.kind == "equation" and is_a_moment and not premise.is_derived)


def _is_of_an_example(defined: Defined) -> bool:
    block = defined.place.block
    is_an_array = defined.is_example and any(node.kind == "matrix" for node in defined.body.walk())
    return is_an_array or (block is not None and block.kind == "example")


QUERIES = frozenset(name for name, method in vars(Knowledge).items() if hasattr(method, "__wrapped__"))


class _Undefined(Knowledge):
    def defined(self, template: str, member: str, /) -> None:
        return None

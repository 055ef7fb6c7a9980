"""The state that every rule of drafting shares."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

from derive.errors import DeriveError, UnsupportedError
from derive.meaning import choices, conventions
from derive.meaning.choices import Reading
from derive.meaning.drafting.draft import Draft, Mention
from derive.meaning.knowledge.abbreviations import abbreviated, may_be_abbreviated
from derive.meaning.knowledge.hats import HAT, with_a_hat, without_hats
from derive.meaning.knowledge.normalisers import filed
from derive.meaning.knowledge.records import OF_FUNCTIONS, OWN, Declared, Defined, Reach
from derive.meaning.knowledge.store import Knowledge, is_a_step
from derive.meaning.names import Name, Parts, letter, lone_name, name_of, names_in
from derive.meaning.survey import Survey
from derive.meaning.trees import core, factors, spell, stems
from derive.syntax.tree import Node

Rule = Callable[["Drafter", Node], Draft]
# Reads the factor that starts at a place of a row, with all that it reaches over, and says where the next starts.
FactorRule = Callable[["Drafter", Sequence[Node], int], tuple[Draft, int] | None]


@dataclass(frozen=True)
class Grammar:
    nodes: Mapping[str, Rule]
    factors: Sequence[FactorRule]


class Drafter:
    def __init__(self, grammar: Grammar, knowledge: Knowledge, reading: Reading, statement: Survey) -> None:
        self._grammar = grammar
        self.knowledge = knowledge
        self.reading = reading
        self.choose = reading.choose
        self.statement = statement
        self.survey = statement  # of the statement, or of the definition that is being drafted
        self.within: Defined | None = None
        self.bound: frozenset[str] = frozenset()
        self.is_by_entry = False
        self.moving: tuple[Node, ...] = ()  # what the differentials are taken of
        self.balls: set[Node] = set()  # the sets that something is projected onto
        self.mentions: list[Mention] = []
        # A part is met again in each edit of a claim. The survey is kept, so that no other gets its id.
        self._drafts: dict[object, tuple[Draft, list[Mention], Survey]] = {}
        self._names: dict[object, tuple[Name, Parts, Survey]] = {}
        self._definitions: dict[str, Defined | None] = {}
        self._generalised: dict[Defined, Defined] = {}
        self._hatless: dict[Defined, Defined] = {}
        self._abbreviated: dict[Defined, Defined] = {}
        self._stepped: set[str] = set()  # the families that are followed for one step only

    def draft(self, node: Node) -> Draft:
        key = (id(self.survey), node, self.bound, self.is_by_entry)
        if key not in self._drafts:
            count = len(self.mentions)
            self._drafts[key] = self._drafted(node), self.mentions[count:], self.survey
        else:
            self.mentions += self._drafts[key][1]
        return self._drafts[key][0]

    def _drafted(self, node: Node) -> Draft:
        rule = self._grammar.nodes.get(node.kind)
        if rule is None:
            raise UnsupportedError(_unknown(node), node.span)
        try:
            draft = rule(self, node)
        except DeriveError as error:
            error.span = error.span or node.span
            raise
        draft.span = draft.span or node.span
        return draft

    def factor(self, row: Sequence[Node], place: int) -> tuple[Draft, int]:
        for rule in self._grammar.factors:
            if found := rule(self, row, place):
                found[0].span = found[0].span or (row[place].start, row[found[1] - 1].end)
                return found
        return self.draft(row[place]), place + 1

    def end_of_factor(self, row: Sequence[Node], place: int) -> int:
        count = len(self.mentions)
        end = self.factor(row, place)[1]
        del self.mentions[count:]
        return end

    @cached_property
    def _summed(self) -> frozenset[str]:
        """A letter that one definition sums over is an index in the others too."""
        uses = (self.knowledge.use(stem).summed for node in self.statement.nodes for stem in stems(node))
        return frozenset().union(*uses, self.statement.summed) & conventions.SPARE_INDEX

    @property
    def indices(self) -> frozenset[str]:
        if not self._summed:
            return self.bound
        return self.bound | (self._summed - self.survey.values - self.survey.applied.keys())

    def name(self, parts: Parts) -> Name:
        if parts.is_plain:
            return name_of(parts)
        # By all but the exponent. Equal nodes may differ in what is known to be an index, so not by their values.
        written = parts.stem, parts.mark, parts.primes, parts.parameters, parts.unseen
        key = (written, id(parts.subscripts), id(parts.upper), id(self.survey), self.bound)
        if key not in self._names:
            name = name_of(parts, self.indices)
            is_on_a_path = len(name.indices) == 1 and self.knowledge.defined(name.template.replace("#", "t"), "")
            is_next = self.bound.isdisjoint(name.patterns) and str(name) in self._next_iterates
            self._names[key] = Name(str(name)) if is_on_a_path or is_next else name, parts, self.survey
        return self._names[key][0]

    @cached_property
    def _next_iterates(self) -> dict[str, Defined]:
        """Under a mean, `x_{t+1}` is made from an `x_t` that is given, and not from all the noise before it."""
        statement = self.statement
        if self.reading.is_asked or statement.texts.isdisjoint(conventions.EXPECTATION):
            return {}
        names = {name for node in statement.nodes for name in names_in(node) if name.indices}
        rules = (rule for name in names if (rule := self.knowledge.definition(name)) and rule.name == name)
        steps = {
            str(rule.name): rule
            for rule in sorted(rules, key=lambda rule: rule.latex)
            if is_a_step(rule) and _are_of_one_step(names, rule) and statement.summed.isdisjoint(rule.name.patterns)
        }
        if not steps or self.choose(choices.WHOLE_RUN):
            return {}
        self._stepped = {rule.name.template for rule in steps.values()}
        return {text: replace(rule, head=replace(rule.head, name=Name(text))) for text, rule in steps.items()}

    def mention(self, parts: Parts, is_whole: bool = False) -> Mention:
        name = self.name(parts)
        indices = tuple(map(self.index, name.indices))
        self.mentions.append(Mention(parts, name, indices, self.bound, self.survey, is_whole))
        return self.mentions[-1]

    def named(self, parts: Parts, is_whole: bool = False) -> Draft:
        return Draft("name", (), self.mention(parts, is_whole))

    def index(self, node: Node) -> Draft:
        """A subscript, a limit of a sum, or a size."""
        if node.kind == "sum":
            return Draft("add", tuple(map(self.index, node.children)))
        if node.kind == "signed" and node.text == "-":
            return Draft("neg", (self.index(node.children[0]),))
        text = "T" if node.text == r"\top" else spell(node)
        if text in self.bound:
            return Draft("bound", (), text)
        if node.kind != "name" and node.text != r"\top":
            return self.draft(node)
        defined = self.definition(Name(text))
        if defined and _is_count(defined) and defined is not self.within:
            return self.named(Parts(text), is_whole=True)
        return Draft("index", (), text)

    def is_own(self, stem: str) -> bool:
        """Whether the words have given a letter another meaning than its usual one."""
        return self.knowledge.setting(stem) == OWN

    def declaration(self, name: Name) -> Declared | None:
        return self.knowledge.declaration(name) or (
            self.knowledge.declaration(label) if (label := _label(name)) else None
        )

    def definition(self, name: Name) -> Defined | None:
        if name.indices:  # two that are equal may differ in what is known to be an index
            return self._definition(name)
        if name.template not in self._definitions:
            self._definitions[name.template] = self._definition(name)
        return self._definitions[name.template]

    def _definition(self, name: Name) -> Defined | None:
        if name.template in self._next_iterates or name.template in self._stepped:
            return self._next_iterates.get(name.template)
        defined = self.knowledge.definition(name)
        if defined is None and (label := _label(name)) and (labelled := self.knowledge.definition(label)):
            # `A_h = ...` turns out to be a family, once a sum runs over h.
            marked = tuple(replace(node, is_index=True) for node in name.indices)
            general = replace(labelled, head=replace(labelled.head, name=Name(name.template, marked)))
            defined = self._generalised.setdefault(labelled, general)
        if defined is None and name.indices and (lapsed := self._lapsed(name.template)):
            defined = next((one for one in lapsed if one.name == name), lapsed[0])
        if defined and self._has_qualities(defined) and self.choose(choices.BY_ITS_QUALITIES):
            return None
        if (estimate := self._estimate(name)) and self.choose(choices.WITHOUT_HATS):
            return self._hatless.setdefault(estimate, without_hats(estimate))
        if defined and may_be_abbreviated(defined) and (short := abbreviated(defined, self.statement)):
            defined = self._abbreviated.setdefault(defined, short) if self.choose(choices.ABBREVIATED) else defined
        if letter(name.stem) == "Z" and (implied := self.knowledge.definition(filed(name))):
            is_later = defined is None or implied.place.distance(defined.place) > Reach.NEARBY
            if is_later and (defined is None or defined.place.serial < implied.place.serial):
                defined = implied if self.choose(choices.NORMALISER) else defined
        return self.usable(defined)

    def definitions(self, template: str) -> list[Defined]:
        """Of the members of a family."""
        if template in self._next_iterates or template in self._stepped:
            return list(filter(None, [self._next_iterates.get(template)]))
        return list(filter(None, map(self.usable, self._lapsed(template) or self.knowledge.definitions(template))))

    def _lapsed(self, template: str) -> tuple[Defined, ...]:
        found = () if self.reading.is_asked else self.knowledge.lapsed(template)
        return found if found and self.choose(choices.LAPSED_STEP) else ()

    def _has_qualities(self, defined: Defined) -> bool:
        if len(defined.parameters) != 1 or self.reading.is_asked:
            return False
        said = self.knowledge.premises_on([defined.name.stem])
        return any(one.quality in OF_FUNCTIONS and lone_name(one.node) == defined.name for one in said)

    def _estimate(self, name: Name) -> Defined | None:
        """The definition of the name with a hat, for a statement that has none."""
        is_own = self.within is None or self.within in self._hatless.values()
        if self.reading.is_asked or not is_own or self._has_a_hat:
            return None
        return self.knowledge.definition(with_a_hat(name))

    @cached_property
    def _has_a_hat(self) -> bool:
        return any(text.startswith(HAT) for text in self.statement.texts)

    def usable(self, defined: Defined | None) -> Defined | None:
        if defined is None or (choices.NEW_NAMES in self.reading.choices and self.knowledge.is_old(defined)):
            return None
        if defined.worked and choices.LAST_FORM in self.reading.choices:
            return defined.worked
        earlier = defined.earlier
        if earlier and not earlier.is_example and not self.knowledge.is_old(earlier) and not earlier.is_goal:
            if len(earlier.parameters) == len(defined.parameters) and choices.EARLIER_FORMULA in self.reading.choices:
                return earlier
        return defined

    @contextmanager
    def binding(self, letters: Iterable[str]) -> Iterator[None]:
        saved, self.bound = self.bound, self.bound.union(letters)
        try:
            yield
        finally:
            self.bound = saved

    @contextmanager
    def by_entry(self, on: bool = True) -> Iterator[None]:
        saved, self.is_by_entry = self.is_by_entry, on
        try:
            yield
        finally:
            self.is_by_entry = saved

    @contextmanager
    def elsewhere(self, survey: Survey, bound: frozenset[str], within: Defined | None = None) -> Iterator[None]:
        """Draft another statement, where the indices that are bound here mean nothing."""
        saved = self.survey, self.bound, self.within, self.is_by_entry, self.moving
        self.survey, self.bound, self.within, self.is_by_entry, self.moving = survey, bound, within, False, ()
        try:
            yield
        finally:
            self.survey, self.bound, self.within, self.is_by_entry, self.moving = saved


def _are_of_one_step(names: set[Name], rule: Defined) -> bool:
    own = {name for name in names if name.template == rule.name.template} - {rule.name}
    return bool(own) and own.issubset(names_in(rule.body))


def _label(name: Name) -> Name | None:
    """The same spelling as a name of its own, if none of its subscripts is usually an index."""
    if not name.indices or not conventions.SPARE_INDEX.issuperset([node.text for node in name.indices]):
        return None
    return Name(str(name))


def _is_count(defined: Defined) -> bool:
    counts = conventions.COUNT | {"q", "h"}
    if core(factors(defined.body)[0]).text in ("argmax", "argmin"):
        return True
    return not defined.parameters and all(
        node.kind in ("sum", "signed", "product") or node.text.isdigit() or node.text in counts
        for node in defined.body.walk()
    )


def _unknown(node: Node) -> str:
    if node.kind == "error":
        return node.text
    if node.kind == "empty":
        return "something is missing here"
    what = {"text": "words", "list": "a list", "chain": "a relation"}.get(node.kind, node.text or node.kind)
    return f"cannot read {what} as a value here"

"""One attempt at reading a statement: the state that every reading rule shares."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from derive.core import build
from derive.core.context import Definition
from derive.core.term import Term
from derive.errors import DeriveError, ShapeError, UnsupportedError
from derive.meaning.choices import Choice, Trait
from derive.meaning.knowledge import Defined, Knowledge
from derive.meaning.names import Name, Parts, name_of
from derive.meaning.shapes import Guesses, Shapes
from derive.meaning.survey import Survey
from derive.syntax.tree import Node

Rule = Callable[["Reader", Node], Term]
GUESSED = r"no shapes were found that fit here; declare them, as in W \in \mathbb{R}^{m \times n}"


class MisfitError(ShapeError):
    """Shapes that cannot fit, though none of them is a guess."""


@dataclass(frozen=True, slots=True)
class Options:
    choices: frozenset[Choice] = frozenset()
    shallow: bool = False  # leave definitions unread
    equations: bool = True  # read what the section assumes, and not only the properties that last


class Reader:
    def __init__(
        self, rules: Mapping[str, Rule], knowledge: Knowledge, options: Options, guesses: Guesses, survey: Survey
    ) -> None:
        self.rules = rules
        self.knowledge = knowledge
        self.options = options
        self.guesses = guesses
        self.survey = survey  # of the statement, or of the definition that is being read
        self.shapes = Shapes(guesses, self.body_of)
        self.bound: dict[str, Term] = {}  # indices, and the parameters of a function that is being put in
        self.ranges: dict[Term, Term] = {}  # the last value of each bound index that starts at 1
        self.offered: dict[Choice, None] = {}
        self.traits: set[Trait] = set()
        self.definitions: dict[tuple[str, str], Definition] = {}
        self.examples: dict[Term, Term] = {}
        self.reading: list[Defined] = []  # the definitions that are open, outermost first
        self.recurrent: set[Defined] = set()  # those that were met again while open
        self.coefficients: set[Term] = set()  # names that were seen to scale a number, so are no matrices
        self.unread: set[tuple[str, str]] = set()
        self.failures: list[tuple[Defined, DeriveError]] = []
        self.seen: dict[Term, None] = {}  # every name met, in order
        self.wanted: set[str] = set()  # templates that were looked for in vain
        self.by_member: set[str] = set()  # families whose members were given shapes of their own
        self.variables: dict[Term, None] = {}  # differentiated by
        self.dependents: dict[Term, dict[Term, None]] = {}  # a name with no formula, and its variables if known
        self.arguments: dict[str, tuple[Node, ...]] = {}  # what each unknown function was first applied to
        self.random: set[str] = set()
        self.averaged: set[str] = set()  # every name under an expectation
        self.measures: set[str] = set()
        self.facts: list[Term] = []  # that notation itself implies
        self.lists: list[Term] = []  # written with commas, so neither plainly rows nor columns
        self.entrywise = False  # inside a construct that works entry by entry
        self.moving: tuple[Node, ...] = ()  # what the differentials are taken of
        self.has_equations = False  # the section assumes something of these names
        self.fresh = 0

    def read(self, node: Node) -> Term:
        rule = self.rules.get(node.kind)
        if rule is None:
            raise UnsupportedError(_unknown(node), node.span)
        try:
            return rule(self, node)
        except ShapeError as error:
            if not isinstance(error, MisfitError):
                raise UnsupportedError(GUESSED if "?" in error.message else error.message, node.span) from None
            error.span = error.span or node.span
            raise
        except DeriveError as error:
            error.span = error.span or node.span
            raise

    def scalar(self, node: Node, what: str) -> Term:
        term = self.read(node)
        if not term.is_scalar:
            raise UnsupportedError(f"{what} must be a scalar, and this is {build.describe(term.shape)}", node.span)
        return term

    def choose(self, choice: Choice) -> bool:
        """Whether this attempt takes the less usual reading, which is thereby known to matter."""
        self.offered[choice] = None
        return choice in self.options.choices

    def name(self, parts: Parts) -> Name:
        if not self.bound or parts.is_plain:
            return name_of(parts)
        parameters = {node.text for node in self.reading[-1].parameters} if self.reading else set()
        return name_of(
            parts,
            {
                stem
                for stem, term in self.bound.items()
                if term in self.ranges or (term.is_scalar and stem not in parameters)
            },
        )

    def body_of(self, term: Term) -> Term | None:
        if term.op not in ("sym", "call"):
            return None
        member = ",".join(map(build.spell, term.args[: term.data.count("#")]))
        found = self.definitions.get((term.data, member)) or self.definitions.get((term.data, "*"))
        is_recurrence = found is not None and any(name.data == term.data for name in found.body.free)
        return found.body if found and not is_recurrence else None

    def new_key(self, what: str) -> str:
        self.fresh += 1
        return f"{what} {self.fresh}"

    @contextmanager
    def binding(self, names: Mapping[str, Term], last: Term | None = None) -> Iterator[None]:
        saved = self.bound, self.ranges
        self.bound = {**self.bound, **names}
        self.ranges = {index: size for index, size in self.ranges.items() if index not in names.values()}
        if last is not None:
            self.ranges.update(dict.fromkeys(names.values(), last))
        try:
            yield
        finally:
            self.bound, self.ranges = saved

    @contextmanager
    def inside(self, defined: Defined, names: Mapping[str, Term]) -> Iterator[None]:
        """Read a definition's body, where the indices bound around its use mean nothing."""
        saved = self.bound, self.ranges, self.survey, self.entrywise
        self.bound, self.ranges, self.entrywise = dict(names), {}, False
        self.survey = Survey.of((defined.body, *defined.parameters))
        self.reading.append(defined)
        try:
            yield
        finally:
            self.reading.pop()
            self.bound, self.ranges, self.survey, self.entrywise = saved

    @contextmanager
    def by_entry(self, on: bool = True) -> Iterator[None]:
        saved, self.entrywise = self.entrywise, on
        try:
            yield
        finally:
            self.entrywise = saved

    def note_index(self, index: Term, size: Term) -> None:
        """An index that runs from 1 to n over an axis of unknown length makes that length n, and the reverse."""
        last = self.ranges.get(index)
        if last is not None and not last.free.intersection(self.bound.values()):
            self.shapes.unify(size, last)

    def misfit(self, message: str, *terms: Term) -> DeriveError:
        """Shapes that do not fit are a fault only where none of them is our own guess."""
        pending, seen = list(terms), set()
        while pending:
            for term in pending.pop().walk():
                if term in seen:
                    continue
                seen.add(term)
                if not term.is_scalar and (term in self.shapes.keys or self.shapes.is_loose(term)):
                    return UnsupportedError(GUESSED)
                if (body := self.body_of(term)) is not None:
                    pending.append(body)
        return MisfitError(message)


def _unknown(node: Node) -> str:
    if node.kind == "error":
        return node.text
    if node.kind == "empty":
        return "something is missing here"
    what = {"text": "words", "list": "a list", "chain": "a relation"}.get(node.kind, node.text or node.kind)
    return f"cannot read {what} as a value here"

"""The state that every rule of building shares."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from derive.core import build
from derive.core.context import Definition
from derive.core.term import Term
from derive.errors import DeriveError, ShapeError, UnsupportedError
from derive.meaning.drafting.draft import Draft, Moment
from derive.meaning.symbols import Body
from derive.meaning.types.kinds import Kinds
from derive.meaning.types.sizes import Sizes

Rule = Callable[["Builder", Draft], Term]
GUESSED = r"no shapes were found that fit here; declare them, as in W \in \mathbb{R}^{m \times n}"


class MisfitError(ShapeError):
    """Shapes that cannot fit, though none of them is a guess."""


@dataclass(frozen=True, slots=True)
class Averaged:
    """What stands under one expectation."""

    moment: Moment
    terms: tuple[Term, ...]


class Builder:
    def __init__(self, rules: Mapping[str, Rule], kinds: Kinds) -> None:
        self._rules = rules
        self.kinds, self.symbols = kinds, kinds.symbols
        self.knowledge, self.reading = self.symbols.knowledge, self.symbols.reading
        self.choose, self.traits = self.reading.choose, self.reading.traits
        self.sizes = Sizes()
        self.values: dict[str, Term] = {}  # of bound letters, and of the parameters of a function that is put in
        self.ranges: dict[Term, Term] = {}  # the last value of each bound index that starts at 1
        self.built: dict[Body, Definition] = {}
        self.definitions: dict[tuple[str, str], Definition] = {}  # by template and member
        self.examples: dict[Term, Term] = {}
        self.unread: dict[Body, DeriveError] = {}
        self.used: dict[Body, None] = {}
        self.seen: dict[Term, None] = {}  # every name met, in order
        self.letters: set[str] = set()  # that were ever bound
        self.guessed: set[Term] = set()
        self.variables: dict[Term, None] = {}  # differentiated by
        self.dependents: dict[Term, dict[Term, None]] = {}  # a name with no formula, and its variables if known
        self.averaged: list[Averaged] = []
        self.facts: list[Term] = []  # that notation itself implies
        self.lists: list[Term] = []  # written with commas, so neither plainly rows nor columns
        self.nesting = 0
        self._fresh = 0
        self._settled = -1
        self._terms: dict[object, Term] = {}

    def term(self, draft: Draft) -> Term:
        if self._settled != len(self.sizes.solved):
            return self._term(draft)
        key = (draft, *self.values.items())
        if key not in self._terms:
            term = self._term(draft)
            if self._settled != len(self.sizes.solved):
                return term
            self._terms[key] = term
        return self._terms[key]

    @contextmanager
    def reusing(self) -> Iterator[None]:
        """A draft is built once, as long as no more sizes are solved."""
        self._settled = len(self.sizes.solved)
        try:
            yield
        finally:
            self._settled = -1

    def _term(self, draft: Draft) -> Term:
        try:
            return self._rules[draft.op](self, draft)
        except DeriveError as error:
            if isinstance(error, ShapeError) and not isinstance(error, MisfitError):
                raise UnsupportedError(GUESSED if "?" in error.message else error.message, draft.span) from None
            error.span = error.span or draft.span
            raise

    def terms(self, draft: Draft) -> list[Term]:
        return [self.term(arg) for arg in draft.args]

    def scalar(self, draft: Draft, what: str) -> Term:
        term = self.term(draft)
        if not term.is_scalar:
            raise UnsupportedError(f"{what} must be a scalar, and this is an array", draft.span)
        return term

    def met(self, term: Term) -> Term:
        self.seen[term] = None
        return term

    def body_of(self, term: Term) -> Term | None:
        """The formula of a name, unless it is a recurrence."""
        if term.op not in ("sym", "call"):
            return None
        member = ",".join(map(build.spell, term.args[: term.data.count("#")]))
        found = self.definitions.get((term.data, member)) or self.definitions.get((term.data, "*"))
        return found.body if found and all(name.data != term.data for name in found.body.free) else None

    def new_size(self) -> Term:
        self._fresh += 1
        return self.sizes.unknown(f"size {self._fresh}")

    def new_name(self, like: Term) -> Term:
        taken = {name.data for name in self.seen} | self.symbols.drafter.statement.texts | self.symbols.present
        spellings = (text + "'" * primes for primes in range(len(taken) + 1) for text in ("u", "v", r"\xi"))
        return self.met(build.sym(next(text for text in spellings if text not in taken), shape=like.shape))

    @contextmanager
    def binding(self, values: Mapping[str, Term], last: Term | None = None, alone: bool = False) -> Iterator[None]:
        """With `alone`, what was bound before means nothing."""
        saved = self.values, self.ranges
        self.letters.update(values)
        self.values = dict(values) if alone else {**self.values, **values}
        self.ranges = {} if alone else {k: size for k, size in self.ranges.items() if k not in values.values()}
        if last is not None:
            self.ranges.update(dict.fromkeys(values.values(), last))
        try:
            yield
        finally:
            self.values, self.ranges = saved

    def note_index(self, index: Term, size: Term) -> None:
        """An index that runs from 1 to n over an axis of unknown length makes that length n, and the reverse."""
        last = self.ranges.get(index)
        if last is not None and not last.free.intersection(self.values.values()):
            self.sizes.unify(size, last)

    def misfit(self, message: str, *terms: Term) -> DeriveError:
        """Shapes that do not fit are a fault only where none of them is our own guess."""
        pending, seen = list(terms), set()
        while pending:
            for term in pending.pop().walk():
                if term not in seen:
                    seen.add(term)
                    if not term.is_scalar and (term in self.guessed or self.sizes.is_loose(term)):
                        return UnsupportedError(GUESSED)
                    pending += filter(None, [self.body_of(term)])
        return MisfitError(message)

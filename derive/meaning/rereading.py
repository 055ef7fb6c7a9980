"""Variants of a relation, read where the relation itself was: only what differs is read again."""

from collections.abc import Hashable, Sequence
from typing import Any

from derive.core import build
from derive.core.term import Term
from derive.errors import DeriveError
from derive.meaning import choices, differentials, forms
from derive.meaning.interpret import Meaning, fit_sides, interpret, read_written
from derive.meaning.knowledge import Knowledge
from derive.meaning.reader import Options, Reader
from derive.meaning.shapes import ReadAgain
from derive.syntax.tree import Node


class _Remembering(Reader):
    def __init__(self, like: Reader) -> None:
        super().__init__(forms.RULES, like.knowledge, like.options, like.guesses, like.survey)
        self.known: dict[Hashable, Term] = {}
        self.learnt: dict[Hashable, Term] = {}  # from the present variant

    def read(self, node: Node) -> Term:
        if self.reading:
            return super().read(node)
        key = node, self.entrywise, tuple(self.bound.items()), tuple(self.ranges.items())
        term = self.known.get(key)
        if term is None:
            term = self.learnt[key] = super().read(node)
        return term


class Rereader:
    """Every name keeps the role that it has in the relation, so a variant's terms belong in `meaning.context`.

    They still hold unknown sizes, which `sizes` names.
    """

    def __init__(self, meaning: Meaning, last: Reader, sides: Sequence[Node]) -> None:
        self.meaning, self.sizes = meaning, last.shapes.solved
        self._reader = reader = _Remembering(last)
        self.terms = fit_sides(reader, *read_written(reader, sides, related=True))
        reader.known, reader.learnt = reader.learnt, {}
        self._solved, self._context = dict(reader.shapes.solved), self._extent()
        self._saved: list[tuple[dict[str, Any], str, Any]] = [
            (vars(owner), name, value)
            for owner in (reader, reader.shapes, reader.guesses)
            for name, value in vars(owner).items()
            if isinstance(value, dict | set | list) and value is not reader.known and value is not reader.rules
        ]

    @classmethod
    def of(cls, knowledge: Knowledge, sides: Sequence[Node], options: Options) -> "Rereader | None":
        """None if the relation cannot be read, or only as a whole."""
        if choices.IMPLIED_SUMS in options.choices or differentials.operands(knowledge, sides):
            return None
        readers: list[Reader] = []
        meaning = interpret(knowledge, sides, options, related=True, watch=readers.append).outcome
        try:
            return cls(meaning, readers[-1], sides) if isinstance(meaning, Meaning) else None
        except (DeriveError, ReadAgain, RecursionError):
            return None

    def _extent(self) -> tuple[int, ...]:
        """How much the reader has gathered of what a context is made from."""
        reader = self._reader
        parts = reader.definitions, reader.failures, reader.examples, reader.random, reader.facts
        return (*map(len, parts), len(reader.variables) * (choices.Trait.NO_FORMULA in self.meaning.traits))

    def read(self, sides: Sequence[Node | None]) -> list[Term] | None:
        """None stands for a side as it was. Gives None if the variant needs a context of its own.

        Raises DeriveError if it makes no sense, and ReadAgain if it would make an array of a scalar.
        """
        reader = self._reader
        for attributes, name, value in self._saved:
            attributes[name] = value.copy()
        pairs = zip(sides, self.terms, strict=True)
        terms = fit_sides(reader, *(term if side is None else reader.read(side) for side, term in pairs))
        if self._extent() != self._context:
            return None
        if reader.shapes.solved == self._solved:
            reader.known.update(reader.learnt)
            return terms
        new = {size: value for size, value in reader.shapes.solved.items() if size not in self._solved}
        if any(size in self.sizes and value.op != "sym" for size, value in new.items()):
            return None
        own = {size: value for size, value in new.items() if size not in self.sizes}
        return [build.substitute(term, own) for term in terms]

"""Statements in words, as premises about the names that they speak of."""

from collections.abc import Sequence

from derive.documents.model import Formula
from derive.meaning.knowledge.heads import is_bare
from derive.meaning.knowledge.recorder import Recorder
from derive.meaning.names import lone_name
from derive.meaning.trees import items
from derive.meaning.words import cues
from derive.syntax.tree import Clause


def take_words(recorder: Recorder, formulas: Sequence[Formula], position: int, clauses: Sequence[Clause]) -> None:
    """Take in what the prose says of a formula, before its own statements are read."""
    formula = formulas[position]
    if not formula.display and len(clauses) == 1 and cues.find("universal", cues.last_words(formula, 5)):
        node = clauses[0].node
        if node.kind != "chain" and is_bare(node):
            for name in filter(None, map(lone_name, items(node))):
                recorder.release(name)

"""Real formulas, cut up and shuffled, never give a traceback or a span outside the text."""

import re
from itertools import pairwise
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from derive.checking.mending.edits import near_misses
from derive.notation.reader import lay_out
from derive.syntax.parser import parse_formula

LINES = (Path(__file__).parent / "readings.md").read_text("utf-8").splitlines()
FORMULAS = [line for line, below in pairwise(LINES) if below.startswith("    ") and line[0] != " "]
PIECE = re.compile(r"\\(?:begin|end)\{\w+\}|\\[a-zA-Z]+ ?|\\.|.")
PIECES = sorted({piece for formula in FORMULAS for piece in PIECE.findall(formula)})


@st.composite
def mutated_formulas(draw):
    pieces = PIECE.findall(draw(st.sampled_from(FORMULAS)))
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(pieces)))
        pieces[start : start + draw(st.integers(0, 3))] = draw(st.lists(st.sampled_from(PIECES), max_size=3))
    return "".join(pieces)


def assert_survives(latex):
    assert lay_out(latex).kind
    for clause in parse_formula(latex):
        assert (clause.error is None) == (clause.node.kind != "empty")
        spans = [node.span for node in clause.node.walk()] + [(clause.start, clause.end)]
        spans += [edit.span for edit in near_misses(clause.node, latex, clause.node)]
        assert all(0 <= start <= end <= len(latex) for start, end in spans)


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(mutated_formulas() | st.text(max_size=12))
def test_any_input(latex):
    assert_survives(latex)

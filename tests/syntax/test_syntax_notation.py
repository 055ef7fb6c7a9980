"""Runs readings.md: in each fenced block, a formula is followed by the indented clauses that it must give."""

import re
from pathlib import Path

import pytest

from derive.errors import LimitError, NotationError, UnsupportedError
from derive.syntax.lexer import tokenize
from derive.syntax.limits import MAX_DEPTH, MAX_LENGTH
from derive.syntax.parser import parse_expression, parse_formula

BLOCKS = re.findall(r"```\n(.*?)```", (Path(__file__).parent / "readings.md").read_text("utf-8"), re.DOTALL)
READINGS = [case for block in BLOCKS for case in re.findall(r"^(\S.*)\n((?:    .*\n)+)", block, re.MULTILINE)]


def outline(node):
    if node.children:
        return f"({node.kind}{node.text} {' '.join(map(outline, node.children))})"
    if node.kind in ("name", "number", "relation", "operator"):
        return node.text + (f"«{node.note}»" if node.note else "")
    return {"empty": "_", "error": "error"}.get(node.kind, f"{node.kind}:{node.text}")


def describe(clause):
    link = f"[{clause.link}] " if clause.link else ""
    body = f"{type(clause.error).__name__} at {clause.error.span[0]}" if clause.error else outline(clause.node)
    body += "".join(f" with {outline(name)} for {outline(part)}" for name, part in clause.named)
    return link + body + (f" # {clause.remark}" if clause.remark else "")


@pytest.mark.parametrize(("latex", "expected"), READINGS, ids=[latex for latex, _ in READINGS])
def test_reading(latex, expected):
    assert [describe(clause) for clause in parse_formula(latex)] == [line.strip() for line in expected.splitlines()]


def test_names_in_scope_are_not_split():
    assert parse_expression("dWx", {"Wx"}) == parse_expression(r"d \mathit{Wx}")
    assert len(parse_expression("dWx").children) == 3


def test_spans_cover_what_was_typed():
    latex = "\\mathbf{y} &= \\left( a + b \\right)^{2} \\\\\n &- \\frac{1}{2} \\hat x_i."
    left, _, right = parse_expression(latex).children
    typed = [latex[node.start : node.end] for node in (left, *right.children)]
    assert typed == [r"\mathbf{y}", r"\left( a + b \right)^{2}", r"- \frac{1}{2} \hat x_i"]


def test_unicode_tokens_keep_their_place():
    assert [(token.text, token.span) for token in tokenize("α\u00a0≤ x")] == [
        (r"\alpha", (0, 1)),
        (r"\le", (2, 3)),
        ("x", (4, 5)),
    ]


@pytest.mark.parametrize(
    ("latex", "kind", "place"),
    [
        (r"\|x\|^2 + (a", NotationError, "("),
        (r"a + \oops b", UnsupportedError, r"\oops"),
        (r"a = 1, b = 2", UnsupportedError, "b"),
        (r"\frac{a}", UnsupportedError, r"\frac{a}"),
        (r"a +", UnsupportedError, "+"),
        (r"\quad", UnsupportedError, r"\quad"),
    ],
)
def test_an_expression_fails_at_the_place(latex, kind, place):
    with pytest.raises(kind) as caught:
        parse_expression(latex)
    assert caught.value.source == latex
    assert latex[slice(*caught.value.span)] == place


NESTINGS = [
    ("(", ")"),
    ("{a", "}"),
    (r"\frac{1}{", "}"),
    ("x^{", "}"),
    (r"\sqrt", ""),
    (r"\hat", ""),
    ("-", ""),
    ("", "!"),
]
NESTINGS += [("x^(", ")"), (r"\left|1+", r"\right|"), (r"\begin{pmatrix}", r"\end{pmatrix}"), (r"a \over ", "")]


@pytest.mark.parametrize(("opening", "closing"), NESTINGS)
def test_deep_nesting_is_refused(opening, closing):
    (clause,) = parse_formula("y = " + opening * 5000 + " x" + closing * 5000)
    assert isinstance(clause.error, LimitError)
    assert str(MAX_DEPTH) in clause.error.message


def test_nesting_within_the_limit_is_read():
    depth = MAX_DEPTH - 1
    assert sum(node.kind == "group" for node in parse_expression("(" * depth + "x" + ")" * depth).walk()) == depth


def test_length_is_limited():
    assert len(parse_expression("+".join("x" * 5000)).children) == 5000
    assert isinstance(parse_formula("x" * (MAX_LENGTH + 1))[0].error, LimitError)

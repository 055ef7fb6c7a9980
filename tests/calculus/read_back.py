"""Printed derivations, put before the checker as a reader would put them."""

import re

from derive.checking.session import check_document
from derive.documents.load import document_from_text
from derive.notation.latex.printer import equation_latex

TOKEN = re.compile(r"\\[A-Za-z]+|\\.|[^\s{}]")
LAYOUT = {r"\left", r"\right", r"\,", r"\;", r"\!", "\\ "}


def tokens(*latex):
    return sum(token not in LAYOUT for text in latex for token in TOKEN.findall(text))


def verdicts(given, formulas):
    """The results for each of the formulas, after the given statements."""
    text = "\n\n".join(f"$${latex}$$" for latex in (*given, *formulas))
    results = check_document(document_from_text(text, "steps.md"))
    return [[r for r in results if r.line == 2 * (len(given) + place) + 1] for place in range(len(formulas))]


def assert_steps_pass(given, derivation):
    lines = [equation_latex(step.left, step.right) for step in derivation.steps]
    assert lines
    for step, latex, results in zip(derivation.steps, lines, verdicts(given, lines), strict=True):
        is_decomposition = step.rule.endswith("decomposition")
        wanted = {"defined", "assumed"} if is_decomposition else {"defined"} if step.defines else {"proved", "tested"}
        assert step.rule
        assert results, latex
        assert all(result.verdict in wanted for result in results), (latex, [(r.verdict, r.reason) for r in results])

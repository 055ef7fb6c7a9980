"""A derivation for a terminal, as LaTeX and as JSON."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from derive.calculus.derivation import Check, Derivation
from derive.calculus.expressions.names import Reading, reading_of
from derive.calculus.request import Answer
from derive.calculus.solving.solution import sides_latex
from derive.core.build import real_axes
from derive.core.term import SCALAR, Shape, Term
from derive.notation.latex.printer import equation_latex, space_latex, to_latex, where_latex
from derive.notation.unicode import to_unicode
from derive.render.terminal import printable, width

MATHS = re.compile(r"\$(.+?)\$")
MAX_LISTED_NAMES = 10
RULE_COLUMN = 72  # the furthest right that rules are lined up
SHORT_SIDE = 24  # a longer left side gets a line of its own


def _rows(derivation: Derivation) -> Iterator[tuple[str, str, str]]:
    """Each step's left side, the rest of it, and its rule. The left side is empty where the chain goes on."""
    before = None
    for step in derivation.steps:
        left, rest = sides_latex(step, derivation)
        yield "" if step.left == before else left, rest, step.rule
        before = step.left


def plain_maths(markdown: str) -> str:
    return MATHS.sub(lambda found: to_unicode(found[1]), markdown)


def reading_note(remark: str) -> str:
    """Which meaning was taken, where two are common."""
    return f"Reading: {remark}."


def reading_rows(reading: Reading, maths: Callable[[str], str] = to_unicode) -> list[tuple[str, str]]:
    """The shape of each name, and what was held constant."""

    def listed(names: Sequence[Term]) -> str:
        more = len(names) - MAX_LISTED_NAMES
        return ", ".join(maths(to_latex(name)) for name in names[:MAX_LISTED_NAMES]) + f" and {more} more" * (more > 0)

    shapes: dict[Shape, list[Term]] = {}
    for name in reading.names:
        shapes.setdefault(name.shape, []).append(name)
    groups = [listed(names) + " " + maths(rf"\in {space_latex(shape)}").strip() for shape, names in shapes.items()]
    shown = "; ".join(groups[:MAX_LISTED_NAMES]) + "; …" * (len(groups) > MAX_LISTED_NAMES)
    return [(label, text) for label, text in (("read as", shown), ("constant", listed(reading.constant))) if text]


def _update(answer: Answer) -> str | None:
    update = answer.update
    return equation_latex(answer.variable, update, r"\leftarrow") if update else None


def check_text(check: Check) -> str:
    return f"agrees with {check.method} at {check.points} points; largest relative error {check.max_relative_error:.1e}"


def steps_text(derivation: Derivation) -> list[str]:
    """A line for each step, with its rule beside it."""
    lines: list[tuple[str, str]] = []
    indent = 0
    for left, right, rule in _rows(derivation):
        head = to_unicode(left) if left else ""
        if width(head) > SHORT_SIDE:
            lines.append((head, ""))
            head, indent = "", 1
        indent = width(head) or indent
        lines.append((f"{head or ' ' * indent} {to_unicode(right).strip()}", rule))
    column = max((width(line) for line, rule in lines if rule and width(line) <= RULE_COLUMN), default=0)
    return [printable(f"{line}{' ' * (column - width(line))}   [{rule}]" if rule else line) for line, rule in lines]


def answer_text(answers: Sequence[Answer]) -> str:
    """Of one cost, by one name or several."""
    derivations = [answer.derivation for answer in answers]
    kind = "gradient" if answers[0].cost.is_scalar else "Jacobian"
    several = len(answers) > 1
    results = (
        equation_latex(own.steps[-1].left if own.steps else own.subject, own.result)
        if several
        else to_latex(own.result)
        for own in derivations
    )
    sections = {
        kind: map(to_unicode, results),
        "where": map(to_unicode, where_latex(definition for own in derivations for definition in own.where)),
        "update": map(to_unicode, filter(None, map(_update, answers))),
        "at point": (
            f"value {_numbers(own.value)}, {kind} {_numbers(own.gradient_value)}"
            for own in answers
            if own.value is not None
        ),
        "check": (check_text(own.check) for own in derivations),
    }
    rows = [("" if place else label, line) for label, lines in sections.items() for place, line in enumerate(lines)]
    rows += reading_rows(_reading(answers))
    rows += (("note", plain_maths(note)) for note in _notes(answers))
    summary = [printable(f"{label:<10}{text}") for label, text in rows]
    steps = steps_text(replace(derivations[0], steps=tuple(step for own in derivations for step in own.steps)))
    return "\n".join([*steps, "", *summary]).lstrip("\n")


def _reading(answers: Sequence[Answer]) -> Reading:
    subjects = Term("and", tuple(answer.derivation.subject for answer in answers), None, SCALAR)
    return reading_of(subjects, answers[0].derivation.context)


def _notes(answers: Sequence[Answer]) -> list[str]:
    remarks = (reading_note(remark) for answer in answers for remark in answer.remarks)
    return list(dict.fromkeys([*remarks, *(note for answer in answers for note in answer.derivation.notes)]))


def _numbers(value: Any) -> str:
    return f"[{', '.join(map(_numbers, value))}]" if isinstance(value, list) else f"{value:.6g}"


def answer_latex(answers: Sequence[Answer]) -> str:
    """An `align*` environment, with what is no formula in comments after it."""
    rows, remarks = [], []
    for answer in answers:
        derivation = answer.derivation
        rows += [rf"{left} &{right} && \text{{{rule}}}".lstrip() for left, right, rule in _rows(derivation)]
        if not derivation.steps or derivation.steps[-1].right != derivation.result:
            rows.append(f"{to_latex(derivation.subject)} &= {to_latex(derivation.result)}")
        remarks.append(f"The result {check_text(derivation.check)}.")
        if answer.value is not None:
            value, derivative = _numbers(answer.value), _numbers(answer.gradient_value)
            remarks.append(f"At the point, the value is {value}, and its derivative {derivative}.")
    for update in filter(None, map(_update, answers)):
        rows.append(update.replace(r"\leftarrow", r"&\leftarrow", 1) + r" && \text{gradient descent}")
    body, comments = " \\\\\n  ".join(rows), (f"% {line}" for line in (*remarks, *_notes(answers)))
    return printable("\n".join([r"\begin{align*}", f"  {body}", r"\end{align*}", *comments]))


def answer_json(answers: Sequence[Answer]) -> str:
    """An object, or a list of them for several names."""
    records = list(map(_record, answers))
    return json.dumps(records if records[1:] else records[0], indent=2)


def _record(answer: Answer) -> dict[str, Any]:
    derivation, check, reading = answer.derivation, answer.derivation.check, _reading([answer])
    record: dict[str, Any] = {
        "wrt": to_latex(answer.variable),
        "gradient": to_latex(derivation.result),
        "where": where_latex(derivation.where),
        "steps": [{"latex": equation_latex(step.left, step.right), "rule": step.rule} for step in derivation.steps],
        "update": _update(answer),
        "check": {"max_relative_error": check.max_relative_error, "points": check.points, "method": check.method},
        "notes": _notes([answer]),
        "shapes": {to_latex(name): list(map(to_latex, real_axes(name))) for name in reading.names},
        "constant": list(map(to_latex, reading.constant)),
    }
    return record if answer.value is None else record | {"value": answer.value, "gradient_value": answer.gradient_value}

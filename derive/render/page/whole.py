"""One page that needs nothing else: the documents, a summary, and the details of each step for its script to show."""

import base64
import hashlib
import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib.resources import files

from derive.checking.result import Result
from derive.documents.load import kind_of
from derive.documents.macros.tokens import respelled
from derive.documents.model import Document, Formula
from derive.notation.unicode import to_unicode
from derive.render.coverage import Coverage
from derive.render.findings import is_crash, place
from derive.render.page.mathml import Marked, as_text, mathml
from derive.render.page.prose import STAND_IN, prose

# Each kind of step has a sign of its own, so that colour is never needed.
SIGNS = {"confirmed": "✓", "failed": "✗", "suspect": "!", "unchecked": "?", "assumed": "A", "defined": "D"}
_KINDS = {"proved": "confirmed", "tested": "confirmed", "wrong": "failed", "conditional": "failed"}
REASONS_SHOWN = 6

Expander = Callable[[str], str]


@dataclass(frozen=True, slots=True)
class Checked:
    document: Document
    results: Sequence[Result]
    owners: Sequence[int]  # for each result, the index of its formula


@dataclass(frozen=True, slots=True)
class _Step:
    number: int
    result: Result
    formula: Formula
    section: str

    @property
    def kind(self) -> str:
        return "suspect" if self.result.suspect else _KINDS.get(self.result.verdict, self.result.verdict)


def page(run: Sequence[Checked], errors: Sequence[str], warnings: Sequence[str]) -> str:
    builder = _Builder()
    documents = "".join(builder.document(number, one) for number, one in enumerate(run) if one.document.formulas)
    style, script = (files(__package__).joinpath(name).read_text("utf-8") for name in ("page.css", "page.js"))
    allowed = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{allowed}'"
    data = json.dumps(
        {"steps": builder.details, "maths": list(builder.maths)}, ensure_ascii=False, separators=(",", ":")
    )
    paths = [one.document.path for one in run]
    title = as_text(paths[0] if len(paths) == 1 else f"{len(paths)} documents")
    notices = "".join(
        f"<li><b>{level}:</b> {as_text(message)}</li>"
        for level, messages in (("error", errors), ("warning", warnings))
        for message in messages
    )
    return (
        f'<!doctype html>\n<html lang="en"><head><meta charset="utf-8"><title>derive check: {title}</title>'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
        f'<meta name="viewport" content="width=device-width, initial-scale=1"><style>{style}</style></head><body>'
        f"{_filters(builder.steps)}<main><section id=summary><h1>{title}</h1>{_overview(builder.steps)}"
        f"{_folded('Errors and warnings', len(errors) + len(warnings), f'<ul>{notices}</ul>', bool(errors))}"
        f"{_lists(builder.steps)}{_contents(builder.steps)}</section>{documents}</main>"
        '<aside id=details tabindex=-1 aria-label="The verdict on a step" aria-live=polite hidden></aside>'
        f'<script type="application/json" id=data>{data.replace("<", chr(92) + "u003c")}</script>'
        f"<script>{script}</script></body></html>"
    )


class _Builder:
    def __init__(self) -> None:
        self.steps: list[_Step] = []
        self.details: list[dict[str, object]] = []
        self.maths: dict[str, int] = {}  # each typeset formula of the details, with its number
        self._typeset: dict[str, int] = {}  # by its LaTeX

    def document(self, number: int, checked: Checked) -> str:
        document = checked.document
        anchors = [f"f{number}-{index}" for index in range(len(document.formulas))]
        on_line: dict[tuple[str, int], list[int]] = defaultdict(list)
        labels: dict[str, str] = {}
        for index, formula in enumerate(document.formulas):
            for line in {anchor.line for anchor in formula.anchors}:
                on_line[formula.path, line].append(index)
            for label in (*(name for _, name in formula.labels), formula.block.label if formula.block else ""):
                labels.setdefault(label, anchors[index])
        marks: dict[int, list[Marked]] = defaultdict(list)
        for index, result in zip(checked.owners, checked.results, strict=True):
            formula = document.formulas[index]
            step = _Step(len(self.steps), result, formula, document.sections[formula.section])
            self.steps.append(step)
            marks[index].append(_marked(step))
            self.details.append(
                self._details(result, _premises(result, document, on_line, anchors), _expander(formula))
            )
        left = set(range(len(anchors)))

        def filled(found: re.Match[str]) -> str:
            if found[1] is None:
                label = bytes.fromhex(found[2]).decode()
                return (
                    f'<a href="#{labels[label]}">({as_text(label)})</a>' if label in labels else f"({as_text(label)})"
                )
            left.discard(int(found[1]))
            return typeset(int(found[1]))

        def typeset(index: int) -> str:
            formula = document.formulas[index]
            look = "hint" if formula.hidden else "display" if formula.display else "inline"
            shown = mathml(formula.latex, formula.display and not formula.hidden, marks.get(index, ()))
            return f"<span class={look} id={anchors[index]}>{shown}</span>"

        text = STAND_IN.sub(filled, prose(document.flow, kind_of(document.path)))
        # Those in a preamble, or wherever else the words are not shown.
        text += "".join(f"<p>{typeset(index)}</p>" for index in sorted(left) if index in marks)
        return f"<article><h2>{as_text(document.path)}</h2>{text}</article>"

    def _details(
        self, result: Result, premises: Iterable[tuple[str, str, str, str]], expand: Expander
    ) -> dict[str, object]:
        fix = result.fix
        details = {
            "verdict": "suspect" if result.suspect else result.verdict,
            "place": place(result),
            "step": self._maths(expand(result.latex)),
            "source": result.latex,
            "reason": result.reason,
            "counterexample": result.counterexample,
            "fix": fix and [self._maths(expand(fix.latex)), fix.latex, fix.message],
            "condition": result.condition and [self._maths(expand(result.condition))],
            "reading": result.reading,
            "types": [(self._maths(name), description) for name, description in result.types],
            "premises": [
                (self._maths(latex) if latex else -1, words, where, link) for latex, words, where, link in premises
            ],
        }
        return {key: value for key, value in details.items() if value or key == "step"}

    def _maths(self, latex: str) -> int:
        if latex not in self._typeset:
            self._typeset[latex] = self.maths.setdefault(
                mathml(latex.replace("&", " ") if r"\begin" not in latex else latex), len(self.maths)
            )
        return self._typeset[latex]


def _premises(
    result: Result, document: Document, on_line: dict[tuple[str, int], list[int]], anchors: Sequence[str]
) -> Iterator[tuple[str, str, str, str]]:
    """Each as LaTeX or as words, with its place, and the formula that it is in or next to."""
    for premise in result.premises:
        beside = on_line.get((premise.path, premise.line), [])
        squeezed = "".join(premise.latex.split())
        holders = [index for index in beside if squeezed in "".join(document.formulas[index].written.split())]
        index = next(iter(holders or beside), None)
        latex = premise.latex if index is None else _expander(document.formulas[index])(premise.latex)
        is_words = bool(re.search(r"(?<![\\{])\b[a-z]{2,} [a-z]{3,}|[^\x00-\u2fff]", latex)) and r"\text" not in latex
        where = f"line {premise.line}" if premise.path == result.path else f"{premise.path}:{premise.line}"
        yield "" if is_words else latex, latex * is_words, where, "" if index is None else anchors[index]


def _expander(formula: Formula) -> Expander:
    """Results quote the author's macros, which only their formula can typeset."""
    expansions = {call.written: formula.latex[slice(*call.span)] for call in formula.calls}
    return lambda latex: respelled(latex, expansions)


def _marked(step: _Step) -> Marked:
    name = as_text(f"{'suspect' if step.result.suspect else step.result.verdict}, line {step.result.line}")
    button = f'<button class="mark {step.kind}" id=s{step.number} aria-label="{name}">{SIGNS[step.kind]}</button>'
    return Marked(*step.result.span, f'<mrow class="step {step.kind}" data-step={step.number}>', button)


def _badge(kind: str) -> str:
    return f'<span class="badge {kind}" aria-hidden=true>{SIGNS[kind]}</span>'


def _filters(steps: Sequence[_Step]) -> str:
    counts = Counter(step.kind for step in steps)
    boxes = "".join(
        f"<label><input type=checkbox value={kind}{' checked' * (kind != 'defined')}>"
        f"{_badge(kind)} {counts[kind]:,} {kind}</label>"
        for kind in SIGNS
    )
    return (
        f'<nav aria-label=Filters><a href="#summary">Summary</a>{boxes}'
        "<label><input type=checkbox id=only> only these</label>"
        '<span class=keys title="the next and the previous step"><kbd>j</kbd> ↓ <kbd>k</kbd> ↑</span></nav>'
    )


def _overview(steps: Sequence[_Step]) -> str:
    coverage = Coverage.of(step.result for step in steps)
    reasons = "".join(
        f"<tr><td>{count:,}<td>{as_text(why)}<td>{as_text(what)}"
        for count, why, what in coverage.reasons[:REASONS_SHOWN]
    )
    table = f"<table class=counts><tr><th>Steps<th>Why<th>What to do{reasons}</table>"
    headline = (
        f"<p class=headline>{coverage.headline}, {coverage.failed:,} failed, {coverage.undecided:,} undecided.</p>"
    )
    return headline + _folded("Undecided", coverage.undecided, table, True)


def _folded(title: str, count: int, body: str, is_open: bool) -> str:
    return f"<details{' open' * is_open}><summary>{title} ({count:,})</summary>{body}</details>" if count else ""


def _lists(steps: Sequence[_Step]) -> str:
    lists = {
        "Failed": [step for step in steps if step.kind == "failed"],
        "Internal errors": [step for step in steps if is_crash(step.result)],
        "Suspects, likeliest first": sorted(
            (step for step in steps if step.kind == "suspect"), key=lambda step: -step.result.belief
        ),
    }
    return "".join(
        _folded(title, len(listed), f"<ol>{''.join(map(_listed, listed))}</ol>", len(listed) <= 20)
        for title, listed in lists.items()
    )


def _listed(step: _Step) -> str:
    return f'<li><a href="#s{step.number}">{as_text(place(step.result))}</a> {as_text(step.result.reason)}</li>'


def _contents(steps: Sequence[_Step]) -> str:
    """A row for each file, for each of its sections, and for each theorem with its proof."""
    tree: dict[str, dict[tuple[int, str], dict[str, list[_Step]]]] = {}
    for step in steps:
        block = step.formula.block
        section = tree.setdefault(step.formula.path, {}).setdefault((step.formula.section, step.section), {"": []})
        section.setdefault(block.title if block and block.kind in ("theorem", "proof") else "", []).append(step)
    rows = []
    for path, sections in tree.items():
        inside = {key: [step for part in section.values() for step in part] for key, section in sections.items()}
        rows.append(_row(0, path, [step for section in inside.values() for step in section]))
        for key, section in sections.items():
            rows += [_row(1, plain_title(key[1]), inside[key])] * bool(key[1])
            rows += [_row(2, plain_title(title), part) for title, part in section.items() if title]
    head = "".join(f"<th>{_badge(kind)} {kind}" for kind in SIGNS)
    table = f"<table class='counts contents'><tr><th>Where{head}{''.join(rows)}</table>"
    return _folded("By file, section and theorem", len(rows), table, len(rows) <= 30)


def plain_title(title: str) -> str:
    """Without its markup."""
    title = re.sub(r"\$([^$]+)\$", lambda found: to_unicode(found[1]), title)
    return re.sub(r"\\[A-Za-z]+\*?|[{}*`]", "", title.replace("~", " "))


def _row(depth: int, title: str, steps: Sequence[_Step]) -> str:
    counts = Counter(step.kind for step in steps)
    first = min(steps, key=lambda step: (step.kind == "defined", step.number))
    cells = "".join(f"<td>{counts[kind] or ''}" for kind in SIGNS)
    return f'<tr class=depth{depth}><th scope=row><a href="#s{first.number}">{as_text(title)}</a>{cells}'

"""From a scanner's marks to formulas, each with its place, its prose and the hints that are about it."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace

from derive.documents.hints import Hint, fingerprint, read_hint
from derive.documents.macros.configuration import from_front_matter
from derive.documents.macros.expansion import Macros
from derive.documents.marks import Mark, Traced, line_starts, plain_spacing
from derive.documents.model import Anchor, Call, Document, Formula, Piece, Waiver
from derive.documents.spanning import spare_spanning_brackets
from derive.documents.theorems import Theorems
from derive.errors import DeriveError, LimitError

PROSE_KEPT = 600  # characters on each side of a formula
MAX_FORMULA = 200_000  # characters

_DEFINING = ("definition", "settings", "input", "package", "theorem", "inline", "display")  # kinds of mark that may
_SPACING = re.compile("(?<![ \t])[ \t]++(?=\n)|[\u00a0\u200b\ufeff]")
_DELIMITED = re.compile(r"\s*+(?:\\\[|\$\$)\s*+(.*)(?:\\\]|\$\$)\s*+", re.DOTALL)  # a macro may be a whole display
_TRIMMED = re.compile(r"\s*+(.*)", re.DOTALL)
_LABEL = re.compile(r"\\(?:label|tag\*?)\s*\{\s*([^{}]*?)\s*\}|\(\\#(eq:[\w/-]+)\)")
_REFERENCE = re.compile(r"\(?\\(?:eq)?ref\{[^{}]*+\}\)?")
_LEVEL = re.compile(r" *(#+)|\\((?:sub)*)section")
_TABLE = re.compile(r"\\(begin|end)\{(?:tabular[x*y]?|longtable|tabu|tblr)\}|<(/?)table\b")
_RELATION = re.compile(r"[=<>≤≥≈≠∈←]|\\(?:[lgn]eq?|approx|in|equiv|propto|succ|prec|leftarrow|gets|triangleq|coloneq)")


class Page:
    """One text that is being read: a file, or a cell of a notebook."""

    def __init__(self, text: str, path: str, cell: int | None = None) -> None:
        self.original = text
        self.text = plain_spacing(text)
        self.path = path
        self.cell = cell
        self._starts = line_starts(self.text)

    def position(self, offset: int) -> tuple[int, int]:
        line = bisect_right(self._starts, offset)
        return line, offset - self._starts[line - 1] + 1

    def offset(self, line: int, column: int) -> int:
        return self._starts[line - 1] + column - 1

    def place(self, offset: int) -> str:
        cell = "" if self.cell is None else f":cell {self.cell}"
        return "{}{}:{}:{}".format(self.path, cell, *self.position(offset))

    def anchors(self, latex: Traced) -> tuple[Anchor, ...]:
        text, origins = latex.text, latex.origins
        if isinstance(origins, range):
            breaks = [start for start in line_starts(text) if start < len(text)]
        else:
            breaks = [i for i in range(len(text)) if not i or origins[i] != origins[i - 1] + 1 or text[i - 1] == "\n"]
        return tuple(Anchor(offset, *self.position(origins[offset])) for offset in breaks)


@dataclass
class Assembly:
    """One scope's formulas, as its pages are read in order. `include` reads the files that a mark names."""

    include: Callable[[Mark, Page, "Assembly"], None]
    macros: Macros = field(default_factory=Macros)
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    _formulas: list[Formula] = field(default_factory=list)
    _texts: dict[tuple[str, int | None], str] = field(default_factory=dict)
    looked_for: list[str] = field(default_factory=list)
    _only_borrows: bool = False
    _flow: list[Piece] = field(default_factory=list)
    _inputs: list[tuple[str, str]] = field(default_factory=list)
    _open_pages: list[str] = field(default_factory=list)
    _theorems: Theorems = field(default_factory=Theorems)
    _sections: list[str] = field(default_factory=lambda: [""])
    _open_sections: list[tuple[int, int]] = field(default_factory=list)  # the level of each, and its number
    _open_tables: int = 0
    _in_row: bool = False
    _section_start: int = 0
    _paragraph: int = 0
    _prose: list[str] = field(default_factory=list)  # since the last formula or heading
    _unfinished: int | None = None  # the formula that this prose follows
    _hints: list[tuple[Hint, int]] = field(default_factory=list)  # each with the length that `_prose` then had
    _naming_hints: dict[str, list[Hint]] = field(default_factory=dict)

    def read(self, page: Page, marks: Iterable[Mark]) -> None:
        if self._only_borrows:
            for mark in (mark for mark in marks if mark.kind in _DEFINING):
                with suppress(DeriveError):
                    self._take(mark, page)
            return
        self._texts[page.path, page.cell] = page.original
        self._inputs += [(parent, page.path) for parent in self._open_pages[-1:]]
        self._open_pages.append(page.path)
        self._flow.append(Piece("page", page.path))
        self._paragraph += 1
        done = 0
        for mark in marks:
            self._read_prose(page, done, mark.start)
            done = max(done, mark.end)
            try:
                self._take(mark, page)
            except DeriveError as error:
                self.errors.append(f"{page.place(mark.start)}: {error.message}")
        self._read_prose(page, done, len(page.text))
        self._prose.append("\n" * (page.cell is not None))
        self._open_pages.pop()

    def borrower(self) -> "Assembly":
        """One whose macros and kinds of theorem are ours, and whose formulas are not."""
        return Assembly(self.include, self.macros, _only_borrows=True, _theorems=Theorems(self._theorems.environments))

    def document(self, path: str) -> Document:
        self._end_prose()
        formulas = [
            replace(formula, block=block) if block else formula
            for formula, block in zip(self._formulas, self._theorems.blocks(), strict=True)
        ]
        return Document(
            path,
            tuple(spare_spanning_brackets(formulas)),
            tuple(self.errors),
            tuple(self.warnings),
            self._texts,
            tuple(self._sections),
            tuple(self._inputs),
            looked_for=tuple(dict.fromkeys(self.looked_for)),
            flow=tuple(self._flow),
        )

    def _read_prose(self, page: Page, start: int, end: int) -> None:
        if start <= end:
            self._prose.append(page.text[start:end])
            self._flow.append(Piece("prose", self._prose[-1]))
            self._theorems.prose(page.text, start, end)
            for edge in _TABLE.finditer(page.text, start, end):
                self._open_tables = max(0, self._open_tables + (-1 if edge[1] == "end" or edge[2] else 1))

    def _take(self, mark: Mark, page: Page) -> None:
        match mark.kind:
            case "inline" | "display":
                self._add_formula(mark, page)
            case "hint":
                self._add_hint(mark, page)
            case "heading":
                self._end_prose()
                self._sections.append(" ".join(mark.body.text.split()))
                self._section_start = mark.start
                level = _level(page.text, mark.start)
                above = [one for one in self._open_sections if 1 < one[0] < level]
                self._open_sections = [*above, (level, len(self._sections) - 1)]
                self._flow.append(Piece("heading", self._sections[-1]))
                self._theorems.heading(self._sections[-1])
            case "paragraph" | "row":
                self._paragraph += 1
                self._in_row = mark.kind == "row"
            case "reference":
                self._prose.append(rf"\eqref{{{mark.body.text}}}")
                self._flow.append(Piece("reference", mark.body.text))
            case "hidden":
                self._flow.append(Piece("hidden", page.text[mark.start : mark.end]))
            case "theorem":
                self._theorems.declare(*mark.body.text.split("}{", 1))
            case "label":
                self._theorems.label(mark.body.text)
            case "definition":
                self.macros.define(mark.body)
            case "settings":
                settings = from_front_matter(mark.body.text)
                for definition in settings.definitions:
                    self.macros.define(definition)
                for name in settings.files:
                    self.include(replace(mark, body=Traced.whole(name)), page, self)
            case "input" | "package":
                self.include(mark, page, self)
            case "unclosed":
                self.warnings.append(f"{page.place(mark.start)}: this {mark.body.text} is never closed, so is not read")

    def _end_prose(self) -> str:
        prose = re.sub(r" \n", "\n", "".join(self._prose))
        if self._unfinished is not None:
            self._formulas[self._unfinished] = replace(self._formulas[self._unfinished], after=prose[:PROSE_KEPT])
        self._prose, self._unfinished = [], None
        self._hints = [(hint, -1) for hint, _ in self._hints]
        return prose[-PROSE_KEPT:]

    def _add_hint(self, mark: Mark, page: Page) -> None:
        hint = read_hint(mark.body, page.place(mark.start))
        for statement in hint.statements:
            if formula := self._formula(replace(mark, body=statement), page):
                resets = [waiting for waiting, _ in self._hints if waiting.directive == "reset"]
                self._hints = [entry for entry in self._hints if entry[0].directive != "reset"]
                self._append(replace(_hinted(formula, resets), hidden=True))
        if hint.target:
            self._naming_hints.setdefault(hint.target, []).append(hint)
        elif hint.directive:  # of several with one word, the last stands
            self._hints = [entry for entry in self._hints if _word(entry[0]) != _word(hint)]
            self._hints.append((hint, len(self._prose)))

    def _add_formula(self, mark: Mark, page: Page) -> None:
        if not (formula := self._formula(mark, page)):
            return
        if _REFERENCE.fullmatch(formula.latex):  # MathJax wants dollars around it, but it is a word of the sentence
            self._prose.append(formula.latex)
            self._append(formula)
            return
        if self._hints or self._naming_hints:
            formula = _hinted(formula, self._hints_about(formula))
        self._append(replace(formula, before=self._end_prose()))
        self._unfinished = len(self._formulas) - 1

    def _append(self, formula: Formula) -> None:
        self._flow.append(Piece("formula", number=len(self._formulas)))
        self._formulas.append(formula)
        self._theorems.formula(formula.latex)

    def _hints_about(self, formula: Formula) -> list[Hint]:
        """A hint passes over the `$x$` of "for small $x$, $$…$$", unless it stands right before it."""
        says_something = formula.display or bool(_RELATION.search(formula.latex))

        def applies(hint: Hint, prose_length: int) -> bool:
            touches = prose_length >= 0 and not "".join(self._prose[prose_length:]).strip("> \t\n")
            return says_something or touches or hint.directive == "reset"

        hints = [hint for hint, length in self._hints if applies(hint, length)]
        self._hints = [entry for entry in self._hints if entry[0] not in hints]
        if naming := self._naming_hints.get(fingerprint(formula.written)):
            named = {_word(hint): hint for hint in naming}  # one of each word; the others are for a later copy
            naming[:] = [hint for hint in naming if named[_word(hint)] is not hint]
            hints += named.values()
        return hints

    def _formula(self, mark: Mark, page: Page) -> Formula | None:
        latex = written = mark.body.sub(_SPACING, lambda found: " " * (found[0] == "\u00a0")).strip()
        problem = None
        calls: list[Call] = []
        try:
            if len(written.text) > MAX_FORMULA:
                raise LimitError(f"the formula is longer than the limit of {MAX_FORMULA:,} characters")
            latex = self.macros.expand(written, calls)
            if latex.text != written.text:
                found = _DELIMITED.fullmatch(latex.text) or _TRIMMED.fullmatch(latex.text)
                assert found
                first, latex = found.start(1), latex.cut(*found.span(1)).strip()
                calls = [_moved(call, -first) for call in calls] if first else calls
        except LimitError as error:
            latex, problem = written.cut(0, PROSE_KEPT), error.message
        if not latex.text:
            return None
        labels = [(0, mark.label)] * bool(mark.label) + [
            (found.start(), found[found.lastindex or 0]) for found in _LABEL.finditer(latex.text)
        ]
        return Formula(
            latex.text,
            page.path,
            page.anchors(latex),
            display=mark.kind == "display",
            cell=page.cell,
            section=len(self._sections) - 1,
            within=tuple(number for _, number in self._open_sections[:-1]),
            paragraph=self._paragraph,
            problem=problem,
            span=(mark.start, mark.end),
            section_start=self._section_start,
            written=written.text,
            labels=tuple(labels),
            in_table=self._in_row or self._open_tables > 0,
            calls=tuple(call for call in calls if call.span[0] >= 0 and call.span[1] <= len(latex.text)),
        )


def _level(text: str, start: int) -> int:
    r"""2 for `##` and `\section`. A heading that does not show its level is at the top."""
    found = _LEVEL.match(text, start)
    return 1 if found is None else len(found[1]) if found[1] else 2 + found[2].count("sub")


def _moved(call: Call, by: int) -> Call:
    span, *own = ((start + by, end + by) for start, end in (call.span, *call.own))
    return replace(call, span=span, own=tuple(own))


def _word(hint: Hint) -> tuple[str | None, int, int]:
    return hint.directive, hint.row, hint.step


def _hinted(formula: Formula, hints: list[Hint]) -> Formula:
    whole = [hint for hint in hints if not (hint.row or hint.step)]
    return replace(
        formula,
        directives=frozenset(hint.directive for hint in whole if hint.directive),
        hint_reason="; ".join(hint.reason for hint in whole if hint.reason),
        waivers=tuple(
            Waiver(hint.row, hint.step, hint.reason, hint.place) for hint in hints if hint.directive == "skip"
        ),
    )

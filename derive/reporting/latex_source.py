"""A LaTeX document given back with its holes filled. Only each `?` is taken out; all else is put in beside it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from derive.calculus.solving.solution import answer_latex
from derive.documents.model import Formula
from derive.notation.layout import NOTHING, row
from derive.notation.reader import lay_out
from derive.render.typeset.lines import align_at_relation, break_lines, natural_width
from derive.render.typeset.tex import escape, line_of_cells, to_tex
from derive.render.typeset.widths import text_width, width
from derive.reporting.filling import Row, answering_rows, leading_rows
from derive.reporting.working import Answer, Solved, Work, place_of

ROOM = 31.0  # ems: the standard classes' line, less an equation's number
RULE_TYPE = 0.8
HAS_AMSMATH = re.compile(r"amsmath|mathtools|ams(?:art|book|proc)|beamer|acmart|\\begin\{(?:align|gather|split)")
# What stands in for amsmath's commands where the preamble, which is the author's, does not load it.
IN_PLAIN_LATEX = {
    r"\\operatorname\*?\{([^{}]*)\}": r"\\mathop{\\mathrm{\1}}\\nolimits ",
    r"\\text\{": r"\\mbox{",
    r"\\boldsymbol\b": r"\\mathbf",
    r"\\begin\{bmatrix\}": r"\\left[\\begin{array}{*{60}c}",
    r"\\end\{bmatrix\}": r"\\end{array}\\right]",
    r"\\begin\{cases\}": r"\\left\\{\\begin{array}{ll}",
    r"\\end\{cases\}": r"\\end{array}\\right.",
}
HAS_BLACKBOARD = re.compile(r"amssymb|amsfonts|ams(?:art|book|proc)|beamer|acmart|unicode-math|\\mathbb")
TOKENS = re.compile(r"(?<!\\)%.*|\\(?:begin|end)\s*\{([^{}]*)\}|\\\\|\\left\b|\\right\b|\\.|[{}&]")
ALIGNED = re.compile(r"(?:fl)?align(?:ed)?\*?|split")
SINGLE = re.compile(r"equation\*?|displaymath")
OPENING = re.compile(r"(?:\$\$|\\\[|\\begin\s*\{[^{}]*\})(?:\s*(?:\\(?:label|tag\*?)\{[^{}]*\}|%.*))*")
RELATION = re.compile(r"(?:=|\\approx)\s*$")
AFTER_THE_HOLE = re.compile(r"(?:[ \t]*\+[^,.\n$%]*?\))?[ \t]*[,.;]?")

Edit = tuple[int, int, str]


@dataclass(frozen=True, slots=True)
class Filled:
    texts: dict[str, str]  # of the main file, and of each that it takes in and that has a hole, by path
    problems: list[str]  # the holes that could not be written
    warnings: list[str]


def filled_sources(work: Work) -> Filled:
    document = work.source.document
    texts = {path: text for (path, _), text in document.texts.items()} | {document.path: work.source.sheets[0].text}
    everything = re.sub(r"(?<!\\)%.*", "", "\n".join(texts.values()))
    has_amsmath = bool(HAS_AMSMATH.search(everything))
    edits: dict[str, list[Edit]] = {document.path: []}
    problems = []
    for solved in (spot.content for spot in work.spots if isinstance(spot.content, Solved) and spot.content.answers):
        text = texts[solved.formula.path]
        places = [_place(solved.formula, answer.question.span[0], text) for answer in solved.answers]
        if any(text[place : place + 1] != "?" for place in places):
            problems.append(f"{place_of(solved.formula)}: the hole is not filled: its ? is inside a macro")
        else:
            edits.setdefault(solved.formula.path, []).extend(_edits(solved, text, places, has_amsmath))
    stand_ins = ({} if has_amsmath else IN_PLAIN_LATEX) | (
        {} if HAS_BLACKBOARD.search(everything) else {r"\\mathbb\b": r"\\mathbf"}
    )
    warning = f"{document.path}: holes get their results without steps, since it does not load amsmath"
    filled = {path: _applied(texts[path], own, stand_ins) for path, own in edits.items()}
    return Filled(filled, problems, [warning] if any(edits.values()) and not has_amsmath else [])


def _applied(text: str, edits: list[Edit], stand_ins: dict[str, str]) -> str:
    parts, done = [], 0
    for start, end, new in sorted(dict.fromkeys(edits), key=lambda edit: edit[:2]):
        for command, stand_in in {r"\\mathbb\{1\}": r"\\mathbf{1}", **stand_ins}.items():
            new = re.sub(command, stand_in, new)
        parts += [text[done:start], new.replace("\n", "\r\n" if "\r\n" in text else "\n")]
        done = end
    return "".join(parts) + text[done:]


def _place(formula: Formula, offset: int, text: str) -> int:
    line, column = formula.position(offset)
    return [0, *(found.end() for found in re.finditer(r"\r\n|\r|\n", text))][line - 1] + column - 1


def _edits(solved: Solved, text: str, places: list[int], has_amsmath: bool) -> Iterator[Edit]:
    start, end = solved.formula.span
    before: list[Row] = []
    has_room = solved.formula.display and has_amsmath and not solved.brief
    for answer, place in zip(solved.answers, places, strict=True):
        steps = list(_with_steps(answer, text, start, place, is_alone=len(places) == 1)) if has_room else []
        before += leading_rows(answer.derivation, solved.just_shown) if steps else []
        yield from steps or [(place, place + 1, _tex(answer_latex(answer.derivation)))]
    words = list(solved.notes)
    if solved.formula.display and has_amsmath:  # new names come first, so that `derive check` knows them
        named = {line.cells[0] for line in before}
        rows = (Row(align_at_relation(lay_out(latex))) for latex in solved.where)
        if before := [*(line for line in rows if line.cells[0] not in named), *before]:
            yield start, start, "\\begin{align*}\n" + " \\\\\n".join(_lines(before, ROOM)) + "\n\\end{align*}\n"
    elif solved.where:
        words.insert(0, f"Here {', '.join(f'${latex}$' for latex in solved.where)}.")
    if note := _prose(" ".join(words)):
        yield end, end, f"\n{{\\small ({note})}}" if solved.formula.display else f" ({note})"


def _with_steps(answer: Answer, text: str, start: int, place: int, is_alone: bool) -> Iterator[Edit]:
    """Nothing, if the hole stands where there is no room for more lines."""
    environment, columns, depth = _surroundings(text[start:place])
    opening, relation = OPENING.match(text, start), RELATION.search(text, start, place)
    is_aligned = bool(ALIGNED.fullmatch(environment)) and columns == 1
    is_single = is_alone and (not environment or bool(SINGLE.fullmatch(environment))) and not columns
    if depth or not opening or not relation or not (is_aligned or is_single):
        return
    rows = answering_rows(answer.derivation, is_exact=relation[0].startswith("="))
    left = lay_out(text[opening.end() : relation.start()]) if is_single else lay_out(answer.question.latex)
    hangs = is_single and width(left) > ROOM / 3
    lines = _lines(rows, ROOM - (1 if hangs else min(width(left), ROOM / 2)), rule_last=False)
    separator = " \\nonumber\\\\\n" if is_aligned and re.fullmatch("(?:fl)?align", environment) else " \\\\\n"
    first = re.sub(r"^\s*&\s*(?:=|\\approx)\s*", "", lines[0])
    after = AFTER_THE_HOLE.match(text, place + 1)
    stop = after.end() if after else place + 1
    yield place, place + 1, separator.join([first, *lines[1:]])
    yield (
        stop,
        stop,
        _rule(rows[-1].rule, rows[-1], ROOM - (1 if hangs else width(left)), separator) + " \\end{aligned}" * is_single,
    )
    if is_single:
        yield opening.end(), opening.end(), " \\begin{aligned}" + " &" * hangs + " "
        yield relation.start(), relation.start(), "\\\\\n&" if hangs else "&"


def _surroundings(before: str) -> tuple[str, int, int]:
    """The innermost environment at the end of the text, the number of `&` in its row, and the brackets open in it."""
    levels: list[list[str | int]] = [["", 0, 0]]
    for found in TOKENS.finditer(before):
        token = found[0]
        if found[1] is not None:
            levels = [*levels, [found[1], 0, 0]] if token.startswith(r"\begin") else levels[:-1] or levels
        elif token in ("&", "\\\\"):
            levels[-1][1] = int(levels[-1][1]) + 1 if token == "&" else 0
        elif token in ("{", "}", r"\left", r"\right"):
            levels[-1][2] = int(levels[-1][2]) + (1 if token in ("{", r"\left") else -1)
    return str(levels[-1][0]), int(levels[-1][1]), int(levels[-1][2])


def _lines(rows: list[Row], room: float, rule_last: bool = True) -> list[str]:
    lines: list[str] = []
    room_beside = room - max(width(own.cells[0]) for own in rows)
    for own, group in zip(rows, break_lines([own.cells for own in rows], room), strict=True):
        lines += map(line_of_cells, group)
        if rule_last or own is not rows[-1]:
            lines[-1:] = (lines[-1] + _rule(own.rule, Row(group[-1]), room_beside, "\0")).split("\0")
    return lines


def _rule(rule: str, line: Row, room: float, separator: str) -> str:
    """Beside its step, or under it."""
    if not rule:
        return ""
    fits = natural_width([(NOTHING, row(line.cells[-1].items))]) + 2 + RULE_TYPE * text_width(rule) <= room
    return ("" if fits else f"{separator}&") + rf" \quad \text{{\footnotesize ({_prose(rule)})}}"


def _tex(latex: str) -> str:
    return to_tex(lay_out(latex))


def _prose(markdown: str) -> str:
    """Its formulas are not between dollar signs, so that checking the result does not take them for claims."""
    parts = re.split(r"\$([^$]+)\$", markdown)
    return "".join(rf"\ensuremath{{{_tex(part)}}}" if place % 2 else escape(part) for place, part in enumerate(parts))

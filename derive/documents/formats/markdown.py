"""Markdown, with its mathematics as GitHub, Jekyll, MyST, Quarto, Pandoc and Jupyter spell it."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

from derive.documents.formats.delimiters import BLANK_LINE, OPENING, formula_at, without_comments
from derive.documents.formats.rst import equations, scan_rst
from derive.documents.macros.definitions import DEFINING, definition_end
from derive.documents.marks import Mark, Traced, comment, line_starts, plain_spacing

_SIGN_OF_MATHS = re.compile(
    r"\$[$`]|\\[(\[]|\\begin|\{math\}|:math:|math::|[`~] *math|math/tex|\{% *m|derive:|[{<%] *include|8<|" + DEFINING
)
_FRONT_MATTER = re.compile(r"(---|\+\+\+) *\n(?=[\w\"'#-]|\n\w+:).*?\n(?:\1|\.\.\.) *(?:\n|$)", re.DOTALL)
_OPTIONS = re.compile(r"\A(?:[^\S\n]*+:[\w-]+:.*\n)+|\A\s*+---\s*\n(?:.*\n)*?\s*---\s*\n")
_QUOTE_MARKS = re.compile(r"(?:[ \t]*+(?:(?:[-+*]|\d+[.)]) +)?>)++")
_BAR = re.compile(r" ?(\\?\||&#124;|&vert;) ?")
# MyST's, Quarto's and d2l's.
_LABEL_AFTER = re.compile(r"(?<=\$\$)(?: *\(([\w:.-]+)\) *(?:\n|$)|\s*\{#([\w:.-]+)\}|\s*:eqlabel:`([^`\n]+)`)")
_REFERRING = re.compile(r"[{:](?:eq|eqref|ref|numref|prf:ref)[}:]")
_TICKS = re.compile(rf"`+|{BLANK_LINE}")
_INLINE = re.compile(
    rf"(?=[$\\<`{{:(\[*\]h%@-])(?:(?P<opening>{OPENING})|(?P<definition>{DEFINING})"
    r"|\\\\\$(?=\d)|<span>\$</span>|\\."  # a dollar sign, as Jupyter and GitHub have it escaped
    r"|(?<![^\n])%[ ](?P<remark>.*)|\{\{< *include +(?P<include>[^\s<>]++) *>\}\}"
    r"|\{%-? *include(?:_relative)? +(?P<liquid_include>[\w./-]++)[^%\n]*+%\}|-+8<-+ +\"(?P<snippet>[^\"\n]++)\""
    r"|(?<![\w.])@(?P<cited>(?:eq|thm|lem|cor|prp|def)-[\w-]++)|:{3,}+ ?\{include\} +(?P<colon_include>\S++)\n *:{3,}"
    r"|(?P<comment><!--)|(?P<mdx_comment>\{/\*)"
    r"|(?P<script><script type=.math/tex(?P<mode>; *mode=display)?.>)"
    r"|<(?P<element>code|pre|script|style|kbd|tt|samp)\b"
    r"|\{% *(?:(?P<tufte_display>math)|(?P<tufte_inline>m)) *%\}"
    r"|\{%-? *(?P<liquid>highlight|comment)\b"
    r"|(?P<role>\{[\w:-]{1,30}\}|:[a-z]{1,30}:)?(?P<ticks>`+)"
    r"|(?<![^\n ]):{3,}+ ?\{(?:(?P<colon_math>math)|(?P<colon_code>code|code-block|code-cell|raw|mermaid))\}"
    r"|(?P<markup>\]\([^\s()]*+\)|https?://[^\s<>()]*+|[(\[]\*\*(?=\$)|(?<=\$)\*\*[)\]]|(?<=\$\$ )\{#[\w:-]+\}))"
)


def scan_markdown(text: str, always: bool = False) -> list[Mark]:
    """The marks of `text`, in order. Unless `always`, one that can hold no mathematics is not scanned."""
    if not (always or _may_have_maths(text)):
        return []
    from derive.documents.formats.commonmark import read_blocks

    text = plain_spacing(text)
    starts = [*line_starts(text), len(text)]
    front = _FRONT_MATTER.match(text)
    begin = front.end() if front else 0
    blocks = read_blocks(text, starts, bisect_left(starts, begin))
    quotes = _Quotes(text, starts, blocks.quoted)
    marks = [Mark("settings", 0, begin, Traced.of(text, 0, begin))] if front else []
    marks += map(quotes.restore, _Inline(quotes.blanked, blocks.fences).marks(begin))
    marks = _labelled(text, _joined_at_bars(text, marks, lambda at: bisect_right(starts, at) - 1 in blocks.table_rows))
    marks = [_in_table(mark) if bisect_right(starts, mark.start) - 1 in blocks.table_rows else mark for mark in marks]
    # A row of a display that is `=`, or starts with `+`, looks like a heading or a list.
    offsets = [mark.start for mark in marks]
    points = [
        replace(point, end=point.start)
        for point in blocks.points
        if not (index := bisect_left(offsets, point.end)) or marks[index - 1].end <= point.end
    ]
    return sorted([*points, *marks], key=lambda mark: mark.start)


def _may_have_maths(text: str) -> bool:
    """Spares a page of prose, prices and shell prompts the cost of finding its blocks."""
    dollars = re.finditer(r"\$", text)
    return bool(_SIGN_OF_MATHS.search(text)) or any(formula_at(text, dollar.start(), "$") for dollar in dollars)


def _joined_at_bars(text: str, marks: list[Mark], is_in_table: Callable[[int], bool]) -> list[Mark]:
    """`$P(a$ &#124; $b)$` is one formula, which its author cut so that Markdown would see no table."""
    joined: list[Mark] = []
    for mark in marks:
        last = joined[-1] if joined else mark
        bar = last.kind == mark.kind == "inline" and _BAR.fullmatch(text, last.end, mark.start)
        if bar and (bar[1] != "|" or not is_in_table(mark.start)) and len(last.body.text) < 1000:
            opened = sum(map(last.body.text.count, "([")) > sum(map(last.body.text.count, ")]"))
            if opened:
                origins = [*last.body.origins, bar.start(1), *mark.body.origins]
                joined[-1] = Mark("inline", last.start, mark.end, Traced(f"{last.body.text}|{mark.body.text}", origins))
                continue
        joined.append(mark)
    return joined


def _labelled(text: str, marks: list[Mark]) -> list[Mark]:
    return [
        replace(mark, label=label[label.lastindex or 0])
        if mark.kind == "display" and (label := _LABEL_AFTER.match(text, mark.end))
        else mark
        for mark in marks
    ]


class _Quotes:
    """The `>` that start the lines of block quotes."""

    def __init__(self, text: str, starts: list[int], quoted: set[int]) -> None:
        self.starts = starts
        self.depths: dict[int, int] = {}  # by line
        self.levels: dict[int, int] = {}  # by offset: 1 for a line's first `>`
        for line in quoted:
            if found := _QUOTE_MARKS.match(text, starts[line]):
                offsets = [offset for offset in range(*found.span()) if text[offset] == ">"]
                self.depths[line] = len(offsets)
                self.levels.update((offset, level) for level, offset in enumerate(offsets, 1))
        self.blanked = re.sub(">", lambda found: " " if found.start() in self.levels else ">", text)

    def restore(self, mark: Mark) -> Mark:
        """A `>` beyond the depth at which a formula opened is a row that starts with "greater than"."""
        if not self.levels or "\n" not in mark.body.text:
            return mark
        depth = self.depths.get(bisect_right(self.starts, mark.start) - 1, 0)
        pairs = zip(mark.body.text, mark.body.origins, strict=True)
        text = "".join(">" if self.levels.get(origin, 0) > depth else char for char, origin in pairs)
        return replace(mark, body=replace(mark.body, text=text))


def _in_table(mark: Mark) -> Mark:
    r"""In a table a bar must be typed `\|`. Bars that pair up, and are not doubled, are left as a norm's."""
    if mark.kind in ("inline", "display") and (mark.body.text.count(r"\|") % 2 or r"\|\|" in mark.body.text):
        return replace(mark, body=mark.body.sub(re.compile(r"\\\|"), lambda found: "|"))
    return mark


class _Inline:
    """One pass from left to right, so that whatever opens first wins: a `$` in code, or a tick in a formula."""

    def __init__(self, text: str, fences: list[Mark]) -> None:
        self.text = text
        self.fences = fences
        self.absent: set[str] = set()  # closings that the rest of the text does not have
        self.tick_runs: dict[int, list[int]] = defaultdict(list)  # by length; blank lines under 0
        for found in _TICKS.finditer(text):
            self.tick_runs[found[0].count("`")].append(found.start())

    def marks(self, position: int) -> Iterator[Mark]:
        for fence in [*self.fences, Mark("hidden", len(self.text), len(self.text))]:
            while position < fence.start and (found := _INLINE.search(self.text, position, fence.start)):
                mark = self._mark(found)
                position = mark.end if mark else found.end()
                if mark and found["colon_math"]:
                    yield from self._directive(mark.start, mark.end, mark.body, is_myst=True)
                elif mark:
                    yield replace(mark, body=without_comments(mark.body)) if mark.kind == "display" else mark
            if position <= fence.start < fence.end:
                yield from self._fence(fence)
                position = fence.end

    def _fence(self, fence: Mark) -> Iterator[Mark]:
        if fence.kind == "display":
            yield from self._directive(
                fence.start,
                fence.end,
                fence.body,
                is_myst=self.text[fence.start : fence.start + 20].lstrip("`~ ")[:1] == "{",
            )
        elif fence.kind == "hidden" and fence.body.text:  # reStructuredText
            yield from (mark.within(fence.body, fence.end) for mark in scan_rst(fence.body.text))
        else:
            yield fence

    def _mark(self, found: re.Match[str]) -> Mark | None:
        text, (start, end) = self.text, found.span()
        if opening := found["opening"]:
            formula = formula_at(text, start, opening)
            if formula is None and opening == "$$" and text[start - 1 : start] in ("", "\n"):
                return Mark("unclosed", start, end, Traced.of(text, start, end))
            return formula
        if found["definition"]:
            stop = definition_end(text, start)
            return Mark("definition", start, stop, Traced.of(text, start, stop)) if stop else None
        if found["remark"] is not None:  # MyST's comment
            return comment(text, start, end, found.span("remark"))
        if found.lastgroup in ("include", "liquid_include", "snippet", "colon_include"):
            return Mark("input", start, end, Traced.of(text, *found.span(found.lastgroup)))
        if found["cited"]:
            return Mark("reference", start, end, Traced.of(text, *found.span("cited")))
        if found["ticks"]:
            return self._code_span(found)
        if found["markup"]:
            return Mark("hidden", start, end)
        return self._enclosed(found)

    def _enclosed(self, found: re.Match[str]) -> Mark | None:
        text, (start, end) = self.text, found.span()
        closings = {
            "comment": "-->",
            "mdx_comment": r"\*/\}",
            "script": "</script>",
            "element": f"</{found['element']}>",
            "liquid": f"end{found['liquid']}",
            "tufte_display": r"\{% *endmath *%\}",
            "tufte_inline": r"\{% *em *%\}",
            "colon_math": "\n *:::",
            "colon_code": "\n *:::",
        }
        closing = next((closing for group, closing in closings.items() if found[group]), None)
        if closing is None or closing in self.absent:
            return None
        if not (closed := re.compile(closing).search(text, end)):
            self.absent.add(closing)
            return None
        inner_end, stop = closed.span()
        if found["comment"] or found["mdx_comment"]:
            return comment(text, start, stop, (end, inner_end))
        if found["script"] or found["tufte_display"] or found["tufte_inline"]:
            display = found["mode"] or found["tufte_display"]
            return Mark("display" if display else "inline", start, stop, Traced.of(text, end, inner_end))
        if found["colon_math"]:
            return Mark("display", start, stop, Traced.of(text, end, inner_end))
        if found["element"] == "script":
            return Mark("settings", start, stop, Traced.of(text, end, inner_end))
        return Mark("hidden", start, stop)

    def _code_span(self, found: re.Match[str]) -> Mark | None:
        def following(length: int) -> int:
            runs = self.tick_runs[length]
            index = bisect_left(runs, found.end())
            return runs[index] if index < len(runs) else len(self.text)

        length = len(found["ticks"])
        closing = following(length)
        if closing >= following(0):
            return None
        if found["role"] in ("{math}", ":math:"):
            return Mark("inline", found.start(), closing + length, Traced.of(self.text, found.end(), closing))
        if _REFERRING.fullmatch(found["role"] or ""):
            return Mark("reference", found.start(), closing + length, Traced.of(self.text, found.end(), closing))
        return Mark("hidden", found.start(), closing + length)

    def _directive(self, start: int, end: int, inside: Traced, is_myst: bool) -> list[Mark]:
        """A math fence, without its options. Read again, since the marks of a quote have been blanked since."""
        body = (Traced.of(self.text, inside.origins[0], inside.origins[-1] + 1) if inside.text else inside).strip()
        options = _OPTIONS.match(body.text)
        body = body.sub(_OPTIONS)
        marks = list(equations(body, start, options[0] if options else "")) if is_myst else []
        return (
            [*marks[:-1], replace(marks[-1], end=end)]
            if marks
            else [Mark("display", start, end, without_comments(body))]
        )

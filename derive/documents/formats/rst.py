"""reStructuredText, as a file or as a docstring."""

import re
from collections.abc import Iterator

from derive.documents.formats.delimiters import BLANK_LINE, OPENING, formula_at, without_comments
from derive.documents.marks import Mark, Traced, comment, line_starts

_EXPLICIT = re.compile(
    r"\s*+(?:(?:[-*+]|\d+[.)]|#\.) ++)*+(?P<dots>\.\.)(?:\s++(?:(?P<directive>[\w:-]+?) ?::|(?P<note>\[[^\]]+\]))?|$)"
)
_LITERAL_DIRECTIVES = frozenset(
    "code code-block sourcecode literalinclude parsed-literal raw doctest testcode testoutput testsetup plot ipython "
    "jupyter-execute graphviz highlight toctree".split()
)
_ADORNMENT = re.compile(r"\s*+([=\-~^\"'#*+_])\1{2,}+\s*+$")
_ITEM = re.compile(r"\s*+(?:[-*+|]|\d+[.)]|#\.|:\w[^:`]*:)\s")
_BORDER = re.compile(r"(?m)^ *+\+[-=+]++")
_TALLEST_ROW = 4_000  # characters
_OPTIONS = re.compile(r"(?m)^[^\S\n]*+:[\w-]+:.*")
_LABEL = re.compile(r"(?m)^\s*:?(?:label|name): *(\S+)")
_REFERRING = (":eq:", ":ref:", ":numref:")
_TABLE_RULE = re.compile(r"\s*+=++(?: ++=++)++\s*+$")
_BLOCK = re.compile(rf"(?:(?!{BLANK_LINE})[\s\S])++")
_SPAN = rf"(?:(?!{BLANK_LINE})[^`])++"
_ROLES = rf":math:`(?P<role>{_SPAN})`|``(?:(?!``|{BLANK_LINE})[\s\S])++``|`(?P<text>{_SPAN})`(?P<suffix>:math:)?"
_DOCSTRING_INLINE = rf"(?P<opening>{OPENING})|{_ROLES}|<!--(?P<comment>(?:(?!<!--).)*?)-->|\\."


def scan_rst(text: str, docstring: bool = False) -> Iterator[Mark]:
    """A docstring may also be Markdown, so there dollars and fences count too."""
    inline = re.compile(_DOCSTRING_INLINE if docstring else _ROLES)
    default_is_math = bool(re.search(r"(?m)^\.\. default-role:: math", text))
    blocks = list(_blocks(text, docstring))
    points = [block for block in blocks if block.start == block.end]
    marks = [block for block in blocks if block.start < block.end]
    position = 0
    for block in [*marks, Mark("hidden", len(text), len(text))]:
        while position < block.start and (found := inline.search(text, position, block.start)):
            mark = _inline(text, found, default_is_math)
            position = mark.end if mark else found.end()
            points += [mark] if mark else []
        position = max(position, block.end)
    return iter(sorted([*points, *marks], key=lambda mark: mark.start))


def _inline(text: str, found: re.Match[str], default_is_math: bool) -> Mark | None:
    start, end = found.span()
    if found.lastgroup == "opening":
        return formula_at(text, start, found[0])
    if found.lastgroup == "comment":
        return comment(text, start, end, found.span("comment"))
    if found["role"]:
        return Mark("inline", start, end, _in_its_cell(text, Traced.of(text, *found.span("role"))))
    if found["text"] and text.endswith(":raw-latex:", 0, start) and found["text"].startswith(r"\begin"):
        return Mark("display", start, end, Traced.of(text, *found.span("text")))  # as Pandoc writes a bare environment
    if found["text"] and text.endswith(_REFERRING, 0, start):
        return Mark("reference", text.rindex(":", 0, start - 1), end, Traced.of(text, *found.span("text")))
    has_no_role = text[start - 1 : start] != ":" and text[end : end + 1] not in ("_", ":")
    if found["suffix"] or (found["text"] and default_is_math and has_no_role):
        return Mark("inline", start, end, Traced.of(text, *found.span("text")))
    return Mark("hidden", start, end) if found[0][0] == "`" else None


def _in_its_cell(text: str, body: Traced) -> Traced:
    """A formula over several lines of a grid table, without the borders and the cells beside its own."""
    if not re.search(r"\| *\n *\|", body.text):
        return body
    start = body.origins[0]
    borders = _BORDER.findall(text, max(0, start - _TALLEST_ROW), start)
    column = start - text.rfind("\n", 0, start) - 1
    if not borders or (right := borders[-1].find("+", column)) < 0:
        return body
    left, kept = borders[-1].rfind("+", 0, column), []
    for index, char in enumerate(body.text):
        if left < column < right or char == "\n":
            kept.append(index)
        column = 0 if char == "\n" else column + 1
    return Traced("".join(body.text[index] for index in kept), [body.origins[index] for index in kept])


def _indent(line: str) -> int:
    return len(line.expandtabs()) - len(line.expandtabs().lstrip())


def _blocks(text: str, docstring: bool) -> Iterator[Mark]:
    lines = text.split("\n")
    starts = [*line_starts(text), len(text) + 1]

    def end_of_block(first: int, indent: int) -> int:
        """The line after the last that is indented further."""
        last = first
        for number in range(first + 1, len(lines)):
            if lines[number].strip():
                if _indent(lines[number]) <= indent:
                    break
                last = number
        return last + 1

    # A docstring's first line starts after the quotes, so its indent is that of the rest.
    margin = min((_indent(line) for line in lines[1:] if line.strip()), default=0) if docstring else 0
    number = 0
    table: int | None = None  # the indent of the directive whose content is a table
    in_simple_table = False
    while number < len(lines):
        line, start, following = lines[number], starts[number], number + 1
        words, indent = line.strip(), _indent(line) if number else margin
        table = None if words and table is not None and indent <= table else table
        in_simple_table = bool(words) and (in_simple_table or bool(_TABLE_RULE.match(line)))
        is_row = in_simple_table or table is not None or (words.startswith("|") and words.endswith("|"))
        if words and (number == 0 or not lines[number - 1].strip() or _ITEM.match(line) or in_simple_table):
            yield Mark("row" if is_row else "paragraph", start, start)
        if explicit := _EXPLICIT.match(line):
            name = (explicit["directive"] or "").lower()
            indent = indent if words.startswith("..") else explicit.start("dots")  # it opens a list item
            table = indent if name.endswith("table") else table
            if name == "include":
                stop = start + len(line)
                yield Mark("input", start, stop, Traced.of(text, start + explicit.end(), stop).strip())
            elif name == "math" or name in _LITERAL_DIRECTIVES or not (name or explicit["note"]):
                alone = number == 0 and not lines[min(1, len(lines) - 1)].strip()
                following = end_of_block(
                    number, indent - (docstring and alone and name == "math" and words == ".. math::")
                )
                first, end = start + explicit.start("dots"), starts[following] - 1
                if name == "math":
                    content = Traced.of(text, start + explicit.end(), end)
                    yield from equations(content.sub(_OPTIONS), first, content.text)
                elif name == "raw":
                    yield Mark("settings", first, end, Traced.of(text, first, end))
                else:
                    yield comment(text, first, end, (first + 2, end))
        elif words.startswith(">>>") or (docstring and words.startswith("```")):
            is_fence = words.startswith("```")
            while following < len(lines) and ("```" not in lines[following] if is_fence else lines[following].strip()):
                following += 1
            inside = Traced.of(text, min(starts[number + 1], len(text)), starts[following] - 1)
            following = min(following + is_fence, len(lines))
            yield Mark("display" if words == "```math" else "hidden", start, starts[following] - 1, inside)
        elif words.endswith("::") and (following := end_of_block(number, indent)) > number + 1:
            yield Mark("hidden", starts[number + 1], starts[following] - 1)
        elif words and following < len(lines) and _ADORNMENT.match(lines[following]) and not docstring:
            yield Mark("heading", start, start, Traced.of(text, start, start + len(line)))
        number = following


def equations(content: Traced, start: int, options: str) -> Iterator[Mark]:
    """A blank line in a `math` directive parts one equation from the next, unless an environment or a brace is open."""
    label = _LABEL.search(options)
    first = depth = 0
    blocks = list(_BLOCK.finditer(content.text))
    for block in blocks:
        depth += block[0].count(r"\begin") + block[0].count("{") - block[0].count(r"\end") - block[0].count("}")
        if (depth <= 0 or block is blocks[-1]) and (part := content.cut(first, block.end()).strip()).text:
            stop = part.origins[-1] + 1
            yield Mark("display", start, stop, without_comments(part), label[1] if label else "")
            start, first, depth, label = stop, block.end(), 0, None

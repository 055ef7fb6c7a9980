"""The docstrings of a Python file, which is parsed and never run."""

import ast
import io
import re
import tokenize
import warnings
from collections.abc import Iterator

from derive.documents.formats.rst import scan_rst
from derive.documents.marks import Mark, Traced, comment, line_starts, plain_spacing
from derive.errors import DeriveError

_MAY_HAVE_MATHS = re.compile(r"\$|\\[(\[]|\\begin|:math:|math ?::|```math|derive:")
_QUOTES = re.compile(r"""([rRuU]?)("{3}|'{3}|"|')""")
# Any other escape stays as typed: whoever forgot the `r` before `\frac` did not mean a form feed.
_ESCAPE = re.compile(r"""\\(?:([\\'"])| ?\n)""")


def scan_python(source: str, path: str) -> Iterator[Mark]:
    """Each docstring is a section. A hint may also be a comment: `# derive: skip`."""
    if not _MAY_HAVE_MATHS.search(source):
        return
    text = plain_spacing(source)
    starts = line_starts(text)
    source = source.replace("\r\n", "\n").replace("\r", "\n")
    parts = [*_docstrings(source, text, starts, path), *_hint_comments(source, text, starts)]
    done = 0
    for part in sorted(parts, key=lambda part: part.start):
        yield Mark("hidden", done, part.start)
        done = part.end
        if part.kind == "hint":
            yield part
            continue
        yield Mark("heading", part.start, part.start)
        yield from (mark.within(part.body, part.end) for mark in scan_rst(part.body.text, docstring=True))
    yield Mark("hidden", done, len(text))


def _docstrings(source: str, text: str, starts: list[int], path: str) -> Iterator[Mark]:
    """Every string that is a statement by itself, so those of attributes too."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except SyntaxError as error:
        raise DeriveError(f"{path}:{error.lineno or 1}: this is not Python that can be parsed: {error.msg}") from None
    except (RecursionError, MemoryError, ValueError):
        raise DeriveError(f"{path}: this is not Python that can be parsed: it is nested too deeply") from None
    lines = source.split("\n")

    def offset(line: int, byte: int) -> int:
        words = lines[line - 1]
        return starts[line - 1] + (byte if words.isascii() else len(words.encode()[:byte].decode()))

    for statement in ast.walk(tree):
        if isinstance(statement, ast.Expr) and isinstance(node := statement.value, ast.Constant):
            start, end = offset(node.lineno, node.col_offset), offset(node.end_lineno or 1, node.end_col_offset or 0)
            if isinstance(node.value, str) and (quotes := _QUOTES.match(text, start)):
                body = Traced.of(text, quotes.end(), end - len(quotes[2]))
                if quotes[1].lower() != "r":
                    body = body.sub(_ESCAPE, lambda found: found[1] or "")
                yield Mark("heading", quotes.end(), end - len(quotes[2]), body)


def _hint_comments(source: str, text: str, starts: list[int]) -> Iterator[Mark]:
    if not re.search(r"#\s*derive:", source):
        return
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        if token.type == tokenize.COMMENT:
            start = starts[token.start[0] - 1] + token.start[1]
            end = start + len(token.string)
            if (mark := comment(text, start, end, (start + 1, end))).kind == "hint":
                yield mark

"""The macros that a page's front matter or script gives to Pandoc, MyST, KaTeX or MathJax."""

import re
from collections.abc import Iterator

from derive.documents.macros.definitions import DEFINING, definition_end
from derive.documents.marks import Traced

_STRING = r"""(?:"(?P<double>(?:[^"\\\n]|\\.)*+)"|'(?P<single>[^'\n]*+)')"""
# MyST and KaTeX have a backslash in the name: `'\half': '\frac12'`.
_ENTRY = re.compile(rf"""(?<!\\)(?P<slashes>\\\\?)(?P<name>[A-Za-z]++)["']?:[ ]*+{_STRING}""")
# MathJax has none, so only those count that follow `macros: {` without a break: `half: "\\frac12", b: ["\\bf #1", 1]`.
_TABLE = re.compile(r"""[mM]acros["']?:\s*+\{""")
_TABLE_ENTRY = re.compile(
    rf"""[\s,]*+["']?(?P<name>[A-Za-z]++)["']?:\s*+(?:\[\s*+)?{_STRING}(?:\s*+,\s*+\d\s*+\]|\s*+\])?"""
)


def configured_macros(settings: Traced) -> Iterator[Traced]:
    """Each as a definition in LaTeX."""
    text, done = settings.text, 0
    for found in re.finditer(DEFINING, text):
        if found.start() >= done and (stop := definition_end(text, found.start())):
            yield settings.cut(found.start(), done := stop)
    for entry in _ENTRY.finditer(text):
        yield _definition(entry, is_escaped=len(entry["slashes"]) == 2 or entry["double"] is not None)
    for table in _TABLE.finditer(text):
        done = table.end()
        while listed := _TABLE_ENTRY.match(text, done):
            yield _definition(listed, is_escaped=True)
            done = listed.end()


def _definition(entry: re.Match[str], is_escaped: bool) -> Traced:
    body = entry["double"] or entry["single"] or ""
    body = body.replace("\\\\", "\\") if is_escaped else body
    count = max(re.findall("#([1-9])", body), default="0")
    return Traced.whole(rf"\newcommand\{entry['name']}[{count}]{{{body}}}")

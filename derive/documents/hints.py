"""What a hint says: statements in `$…$`, or a word about the next formula."""

import re
from dataclasses import dataclass
from typing import cast, get_args

from derive.documents.marks import Traced
from derive.documents.model import Directive
from derive.errors import DeriveError

DIRECTIVES: tuple[str, ...] = get_args(Directive)
REPORT_WORDS = ("result", "plot", "table")  # `derive report` reads these; to the checker they say nothing

_WORD = re.compile(r"\s*+([^\s:$,]*+)\s*+(?:\$([^$]++)\$(?=\s*+(?::|$)))?[\s:,-]*+(.*)", re.DOTALL)
_PART = re.compile(r"(?:row (\d{1,6}))?[, ]*+(?:step (\d{1,6}))? *+(?=:|$|\$)")
_STATEMENT = re.compile(r"(\$\$?)((?:[^$\\]|\\.)++)\1", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Hint:
    statements: tuple[Traced, ...] = ()
    directive: Directive | None = None
    reason: str = ""
    target: str = ""  # the fingerprint of the formula that it names: `skip $1 + 1 = 3$: why`
    row: int = 0
    step: int = 0
    place: str = ""


def fingerprint(latex: str) -> str:
    """What a hint must repeat of a formula to name it."""
    return "".join(latex.replace("$", "").split())


def read_hint(body: Traced, place: str = "") -> Hint:
    text, row, step = body.text, 0, 0
    if text[:5].lower() == "skip " and (part := _PART.match(text, 5)):
        text, row, step = text[:5] + text[part.end() :], int(part[1] or 0), int(part[2] or 0)
    found = _WORD.match(text)
    assert found  # every part of the pattern is optional
    word, named, rest = found[1].lower(), found[2] or "", found[3]
    if word in REPORT_WORDS:
        return Hint()
    statements = tuple(body.cut(*statement.span(2)) for statement in _STATEMENT.finditer(body.text))
    if word == "assume" and statements and not _STATEMENT.sub("", rest).strip(" ,;.and"):
        return Hint(statements)  # `assume $x > 0$` states it
    if word in DIRECTIVES:
        return Hint((), cast(Directive, word), " ".join(rest.split()), fingerprint(named), row, step, place)
    if statements and word in ("", "let", "where", "with", "suppose"):
        return Hint(statements)
    raise DeriveError(_complaint(found[1]))


def _complaint(word: str) -> str:
    from difflib import get_close_matches

    if close := get_close_matches(word.lower(), [*DIRECTIVES, *REPORT_WORDS], n=1):
        return f'unknown hint "{word}"; did you mean "{close[0]}"?'
    opening = f'unknown hint "{word[:40]}"' if word else "this hint says nothing"
    return f"{opening}; write statements between dollars, as in $x > 0$, or one of {', '.join(DIRECTIVES)}"

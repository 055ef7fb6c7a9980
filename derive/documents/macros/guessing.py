"""Macros that a site defines out of our sight, where the way that a document uses them leaves no doubt."""

import re
from collections import defaultdict
from collections.abc import Iterable

from derive.documents.macros.definitions import GROUP
from derive.syntax.commands import is_known
from derive.syntax.symbols import GREEK

_COMMAND = re.compile(r"\\(?:[A-Za-z]+|.)")
_BOLD = re.compile(r"\\(?:v|m|b|bf|vec|vect|vector|mat|matr|mtx|bold|bvec|tens|tensor)")
_BOLD_LETTER = re.compile(r"\\(?:bf|b|v|m|r[vm]|(?=.bf$))([A-Za-z])(?:bf)?")
_BLACKBOARD_LETTER = re.compile(r"\\(?:bb|s|(?=.bb$))([A-Z])(?:bb)?")
_BOLD_GREEK = re.compile(rf"\\(?:bf|bm|b|v)({'|'.join(letter[1:] for letter in GREEK)})")
# What stands between these is a value by itself, which no operator, bar or transpose is.
_BEFORE_A_VALUE = re.compile(r"(?:^|[=<>+,(&-]|\\[lg]eq?|\\frac\{|\}\{)\s*$")
_AFTER_A_VALUE = re.compile(rf"(?:_(?:\w|{GROUP}))?\s*(?:$|[=<>+,)&}}-]|\\[lg]eq?\b|\\in\b|\\right\))")
_SCRIPT_LETTER = re.compile(r"\\(?:cal|mc|c|g|(?=.cal$))([A-Z])(?:cal)?")
_HATTED_LETTER = re.compile(r"\\hat([A-Za-z])")
_EXPECTATION = re.compile(r"\\[a-z]*(?:E|Exp|[eE]xpect\w*)(?:[A-Z][a-z]*)?")
_ONE_LETTER = re.compile(r"\s*\{\s*(?:[A-Za-z]|\\[A-Za-z]+)\s*\}")
_TWO_GROUPS = re.compile(rf"\s*({GROUP})\s*{GROUP}")
_THREE_GROUPS = re.compile(rf"(?:\s*{GROUP}){{3}}")
_SIGNS = {r"\grad": r"\nabla", r"\given": r"\mid", r"\prob": r"\mathbb{P}", r"\expect": r"\mathbb{E}"}
_TRANSPOSE = re.compile(r"\\(?:transp(?:ose)?|tran|trans)")
_RAISED = re.compile(r"\^\s*\{?\s*$")
_DERIVATIVES = {r"\deriv": "d", r"\pdv": r"\partial", r"\pderiv": r"\partial", r"\dv": "d"}
_CALL = re.compile(r"\(|\\left\(")


def guesses(formulas: Iterable[str]) -> dict[str, str]:
    """For each such macro, the body of its definition."""
    uses: dict[str, list[tuple[str, int]]] = defaultdict(list)
    for latex in formulas:
        for found in _COMMAND.finditer(latex):
            uses[found[0]].append((latex, found.end()))
    found_bodies = (
        (name, _guess(name, places)) for name, places in uses.items() if name[1:].isalpha() and not is_known(name)
    )
    return {name: body for name, body in found_bodies if body}


def _guess(name: str, uses: list[tuple[str, int]]) -> str | None:
    def always(pattern: re.Pattern[str]) -> bool:
        return all(pattern.match(*use) for use in uses)

    if _BOLD.fullmatch(name) and always(_ONE_LETTER):
        return r"\boldsymbol{#1}"
    if _EXPECTATION.fullmatch(name) and always(_TWO_GROUPS):
        draws = any(r"\sim" in found[1] for use in uses if (found := _TWO_GROUPS.match(*use)))
        return r"\mathbb{E}_{#1}\left[#2\right]" if draws else None
    if name in _DERIVATIVES and always(_TWO_GROUPS) and not any(_THREE_GROUPS.match(*use) for use in uses):
        return rf"\frac{{{_DERIVATIVES[name]} #1}}{{{_DERIVATIVES[name]} #2}}"
    if any(latex[end : end + 20].lstrip().startswith("{") for latex, end in uses):
        return None
    for pattern, font in (
        (_BOLD_LETTER, r"\mathbf"),
        (_SCRIPT_LETTER, r"\mathcal"),
        (_HATTED_LETTER, r"\hat"),
        (_BLACKBOARD_LETTER, r"\mathbb"),
    ):
        if letter := pattern.fullmatch(name):
            return f"{font}{{{letter[1]}}}"
    if letter := _BOLD_GREEK.fullmatch(name):
        return rf"\boldsymbol{{\{letter[1]}}}"
    if _TRANSPOSE.fullmatch(name):
        raised = {bool(_RAISED.search(latex[max(0, end - len(name) - 4) : end - len(name)])) for latex, end in uses}
        return None if len(raised) > 1 else r"\top" if raised.pop() else r"^\top"
    if name in _SIGNS:
        return _SIGNS[name]
    is_value = any(
        latex != name
        and _AFTER_A_VALUE.match(latex, end)
        and _BEFORE_A_VALUE.search(latex[max(0, end - len(name) - 12) : end - len(name)])
        for latex, end in uses
    )
    return rf"\mathit{{{name[1:]}}}" if (is_value or always(_CALL)) and len(name) > 2 and "dots" not in name else None

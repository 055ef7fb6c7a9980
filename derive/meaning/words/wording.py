r"""Premises as they are listed, such as `\Sigma is symmetric`: LaTeX, with plain words in it."""

import re

from derive.meaning.words.qualities import QUALITIES

_WORD = r"(?<![\\{\w])[A-Za-z][A-Za-z-]+(?![\w}])"
_KNOWN = frozenset({"length", "given"}).union(*(re.findall(_WORD, one.shown) for one in QUALITIES.values()))
_VERB = re.compile(
    " (?:{}) ".format("|".join(sorted({one.shown.split()[0] for one in QUALITIES.values() if one.shown})))
)
_RUN = re.compile(rf"(?:[ -](?:a (?=[A-Za-z]{{2}}))?{_WORD})+ ?")


def is_worded(premise: str) -> bool:
    return _VERB.search(premise) is not None and "=" not in premise


def typeset(premise: str) -> str:
    r"""LaTeX throughout: `\Sigma\text{ is symmetric}`. A premise that is a formula stays as it is."""

    def as_text(run: re.Match[str]) -> str:
        return rf"\text{{{run[0]}}}" if _KNOWN.issuperset(re.findall(_WORD, run[0])) else run[0]

    return _RUN.sub(as_text, premise) if is_worded(premise) else premise

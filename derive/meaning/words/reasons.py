"""The formulas that follow a step to justify it: "..., since $x^T g = 0$"."""

import re
from collections.abc import Iterator, Sequence

from derive.documents.model import Formula
from derive.meaning.words import cues
from derive.meaning.words.standing import is_no_supposition

MAX_REASONS = 10
_STEP = r"(?:(?:in)?equalit(?:y|ies)|steps?|lines?|equations?|identity|bound|\(\w{1,3}\))"
_BECAUSE = r"(?:use[sd]?|using|follows?|holds?|due to|because|since|by|comes? from)\b"
_GOES_ON = re.compile(
    r"\W*(?:(?:since|because|using|provided|as long as|so long as|if|when(?:ever)?|by|due to|thanks to|recall(?:ing)?"
    r"|noting|given|assuming|under|which (?:follows|holds|uses|is (?:due|true|valid)))\b|as\s*$"
    r"|因为|由于|这是因为|왜냐하면)",
    re.IGNORECASE,
)
_LOOKS_BACK = re.compile(
    rf"\W*(?:(?:here|above|in the \w+ {_STEP}),? we (?:have )?use|we (?:have )?used|this {_BECAUSE}|this is because"
    rf"|(?:the (?:\w+ ){{0,2}})?{_STEP} (?:\w+ ){{0,2}}{_BECAUSE}|这里|上式.{{0,8}}(?:用|因为|由于))",
    re.IGNORECASE,
)
_TURNS = re.compile(
    r"\b(?:so|hence|thus|therefore|then|otherwise|unless|but|or|not|impl(?:y|ies)|yields?|gives"
    r"|we (?:get|have(?! used)|obtain))\b|所以|因此|则|可得|따라서|그러므로",
    re.IGNORECASE,
)
# Within a formula: a reference, words, or a number over a relation.
_NOTE = re.compile(
    r"\\\w*ref\*?\{[^{}]*\}|\\(?:text\w*|mbox)\{[^{}]*\}|\\tag\*?\{[^{}]* [^{}]*\}|\\(?:overset|stackrel)\{[^{}]*\}"
)
_TAG = re.compile(r"\\tag\*?\s*\{((?:[^{}$]|\$[^$]*+\$|\{[^{}]*+\})*+)\}")
_KOREAN_ENDING = re.compile(r"\s*(?:일 때|이므로|이기 때문)\S*\s*[.。]")


def cited_for(formulas: Sequence[Formula], position: int) -> list[str]:
    """What its sentence cites; and for a display, what its own rows and the sentences that explain it do."""
    formula = formulas[position]
    words = [cues.sentence_before(formula), cues.tail(formula)]
    if formula.display:
        notes = " ".join(_NOTE.findall(formula.latex))
        words += [formula.before.rpartition("\n\n")[2], notes]
        if _is_explained(formula):
            words += [one.after.partition("\n\n")[0] for one in (formula, *reasons_after(formulas, position))]
    return cues.citations(" ".join(words))


def reasons_within(formula: Formula) -> Iterator[str]:
    r"""The formulas of its `\tag{since $x > 0$}`."""
    for tag in _TAG.findall(formula.latex) if "$" in formula.latex else ():
        if not (_TURNS.search(tag) or is_no_supposition(tag.partition("$")[0], formula)):
            yield from tag.split("$")[1::2]


def _is_explained(formula: Formula) -> bool:
    lead = formula.after
    has_ended = cues.has_stop(formula) or lead.lstrip()[:1] == "." or lead.lstrip(" \n(")[:1].isupper()
    return bool(_LOOKS_BACK.match(lead) or cues.WHERE.match(lead) or (not has_ended and _GOES_ON.match(lead)))


def reasons_after(formulas: Sequence[Formula], position: int) -> Iterator[Formula]:
    formula = formulas[position]
    later = formulas[position + 1 : position + 1 + MAX_REASONS]
    if not (_is_explained(formula) or any(_KOREAN_ENDING.match(one.after) for one in later[:2])):
        return
    for count, other in enumerate(later):
        words = other.before.lstrip(" .\n") if not count else other.before
        is_far = other.section != formula.section or other.paragraph > formula.paragraph + 2
        if is_far or other.display or other.directives or _TURNS.search(words) or is_no_supposition(words, formula):
            return
        if cues.ends_sentence(words) and not _LOOKS_BACK.match(cues.sentence_before(other)):
            return
        yield other

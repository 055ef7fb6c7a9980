r"""What the words settle about notation: the base of `\log`, a layout, or that σ is not the sigmoid."""

import re
from collections.abc import Iterator, Sequence

from derive.documents.model import Formula
from derive.meaning.knowledge.records import OWN, Reach
from derive.meaning.words import cues
from derive.meaning.words.norms import norms_named

Setting = tuple[str, str, Reach]  # what is settled, how, and how far that holds

_LOG = r"\b(?:logs?|logarithms?)\b"
# Of each kind, the text must name just one.
_KINDS = {
    "log": {
        "2": rf"{_LOG}[^.]{{0,40}}\bbase[ -](?:2|two)\b|\bbase[ -](?:2|two) log|以\s*2\s*为底|밑이 2",
        "e": rf"\bnatural log|{_LOG} (?:are|is) natural|自然对数|자연 ?로그",
    },
    "layout": {
        "numerator": r"numerator[- ]layout|分子布局|분자 ?(?:레이아웃|배치|중심|표기)",
        "denominator": r"denominator[- ]layout|分母布局|분모 ?(?:레이아웃|배치|중심|표기)",
    },
}
_KIND_PATTERNS = {key: {how: re.compile(text) for how, text in ways.items()} for key, ways in _KINDS.items()}
_ANY_KIND = re.compile("log|layout|对数|为底|布局|로그|밑이|분자|분모")
# The words with which a letter keeps its usual meaning.
_USUAL = {
    r"\sigma": r"sigmoid|logistic|시그모이드|逻辑",
    r"\Gamma": r"gamma|감마|伽[马玛]",
    r"\pi": r"circle|circumference|constant|irrational|원주율|圆周率",
    "e": r"euler|base|natural|exponential|constant|irrational|자연|自然",
}
_NO_DENSITY = re.compile(r"polynomial|value function|action[- ]value|unnormali[sz]ed|多项式|价值函数|다항식")
_NAME = re.compile(r"\s*(\\[a-zA-Z]+|[a-zA-Z])(\^\{?(?:\*|\\star|\\ast)\}?)?\s*(\([^()=]{1,12}\))?[\s,.]*")
_IS = re.compile(r"\s*(?:be|is|denotes?|represents?|stands for) (?:an?|the|any|some|our) |\s*(?:是|为|表示)|[은는] ")
_A_NOUN = re.compile(r"(?:activation|non-?linearity|probability|prior|error|residual)(?: function)?\s*\$?$")
_DEPENDS = re.compile(r"(?:[\w ]{0,50}, which | (?:also |itself )?)(?:depends on|is a function of)(?: [\w-]+){0,3} ")
_REGIME = re.compile(r"\b(?:for|when|with) (?:a |very |sufficiently )*(large|small)\s*\$?$", re.IGNORECASE)
_VARIABLE = re.compile(r"\b(?:as a function of|(?:not depend on|independent of|not involving))\s*\$?$", re.IGNORECASE)
_FUNCTION_SPACE = re.compile(r"\s*L(?:\^\{?p\}?\s*$|[_^]\{?(?:[p12]|\\infty)\}?\()")
_FIELD = re.compile(r"GF\W*\(|\\mathbb\s*\{?[FZ]\}?_(?:\{?[2pq]\b)")


def settings_in(text: str) -> Iterator[Setting]:
    text = text.lower()
    for key, ways in _KIND_PATTERNS.items() if _ANY_KIND.search(text) else ():
        if found := [how for how, pattern in ways.items() if pattern.search(text)]:
            yield key, found[0] if len(found) == 1 else "", Reach.SECTION
    if re.search(_USUAL[r"\sigma"], text):
        yield r"\sigma", "", Reach.DOCUMENT


def settings_at(formulas: Sequence[Formula], position: int) -> Iterator[Setting]:
    """Those that the words make of one inline formula."""
    formula = formulas[position]
    for sort, kind in norms_named(formulas, position):
        yield f"{sort} norm", kind, Reach.SECTION if kind == "any" else Reach.DOCUMENT
    if _FUNCTION_SPACE.match(formula.latex):
        yield "function space", formula.latex, Reach.SECTION
    if _FIELD.search(formula.latex):
        yield "field", formula.latex, Reach.SECTION
    if formula.display or not (name := _NAME.fullmatch(formula.latex)):
        return
    stem, lead, tail = name[1], cues.last_words(formula, 5), cues.tail(formula)
    is_described = bool(_IS.match(formula.after) or _A_NOUN.search(lead))
    words = f"{lead} {tail}".lower()
    if is_described and stem in _USUAL and not name[2] and not re.search(_USUAL[stem], words):
        yield stem, OWN, Reach.SECTION
    if is_described and stem in ("p", "q"):
        yield stem, OWN if _NO_DENSITY.search(words) else "", Reach.SECTION
    if regime := _REGIME.search(lead):
        yield f"size of {stem}", regime[1].lower(), Reach.SENTENCE
    if _VARIABLE.search(lead):
        yield "variable", stem, Reach.SENTENCE
    following = _NAME.fullmatch(formulas[position + 1].latex) if position + 1 < len(formulas) else None
    if following and not name[3] and _DEPENDS.fullmatch(formula.after):
        yield f"cause of {stem}", following[1], Reach.SECTION

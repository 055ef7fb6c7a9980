"""How far a formula can be relied on. One that the words deny, ask about or have yet to show is no premise."""

import re
from collections.abc import Sequence

from derive.documents.model import Formula
from derive.meaning.knowledge.records import Reach
from derive.meaning.words import cues

_NOT = r"(?:\bnot|\bcannot|\bnever|\bno longer|n['’]t)"
_SHOW = r"(?:show|prove|establish|verify|check)"
_WITHHELD_BEFORE = re.compile(
    rf"(?:{_NOT} (?:\w+ly |always )?(?:assume|require|have|guarantee|imply|conclude|hold|true|the case)"
    r"|\bwithout (?:assuming|requiring)|\bno (?:guarantee|reason to expect)|\bwhether(?: or not)?|\bunless"
    rf"|\b(?:wants?|wish|needs?|aim|going|remains|suffices|enough|(?:goal|aim) is|like|have) to {_SHOW}"
    rf"|(?:\bwill|\bshall|['’]ll) (?:now |first |next )?{_SHOW}"
    r"|不要求|不假设|不一定有?|不能保证|未必有?|是否有?|(?:需要?|要|欲)证明?)(?: that)?[\s:,：]*\$?$",
    re.IGNORECASE,
)
_WITHHELD_AFTER = re.compile(
    rf"\s*(?:(?:does|need|may|might|will) ?{_NOT} (?:\w+ly |always )?hold|fails\b|is (?:false|not true|violated)"
    r"|[은는이가]? ?성립하지 않|不(?:一定)?成立)"
)
_A_QUESTION = re.compile(r"\W*(?:Is|Are|Does|Must|Can)\b(?!.*\b(?:if|when|given|where|with|for)\b)")
_ONE_OF_SEVERAL = re.compile(r"\b(?:either|otherwise)\b[\s,]*\$?$|\beither\b.*\bor\s*\$?$", re.IGNORECASE)
_EXCEPTING = re.compile(r"\b(?:unless|except|(?<!and )only (?:if|when|for|at)|even (?:if|when))\b", re.IGNORECASE)
_EXACTLY_WHEN = re.compile(r"\b(?:iff|only (?:if|when|for|at))\s*\$?$|当且仅当", re.IGNORECASE)
_WHEN_IT_IS_TIGHT = re.compile(
    r"(?<!first )(?<!second )(?<!last )\b(?:equality|tight)\b(?: \w+){0,6}? (?:if|iff|when|at|for)\W*$|取等|等号|등호",
    re.IGNORECASE,
)
_BOUND = re.compile(r"[<>≤≥]|\\(?:[lg]eq?(?:slant)?|[lg]t|(?:pre|suc)c(?:eq)?)(?![a-zA-Z])")
_ONLY_MENTIONED = re.compile(
    r"(?:\bprobability that|\b(?:called|said to be)\b.*\bif|\bencourag\w+(?: \w+)?|\bas soon as|\buntil"
    r"|\b(?:corresponds?|reduces?) to|\brecovered (?:by setting|for|when|with)"
    r"|\b(?:prior|previous|earlier|existing) (?:works?|analys[ie]s) (?:assum|requir)\w+[\w ,]*"
    r"|\bunlike\b.*\b(?:who|which)\b[\w ]*)\s*\$?$",
    re.IGNORECASE,
)
# `A = A^T` or `Q^T Q = I`, as what a word means or what a supposed one comes to.
_OF_A_MATRIX = re.compile(r"(?:\^\s*\{?\s*(?:\\\w+\{)?(?:T|\\top|\\intercal)\b|\\succ)")
_SPELLS_OUT_A_WORD = re.compile(
    r"\b(?:is|are) (?:[\w*_-]+ ){1,4}(?:if|iff|when)(?: and only if)?[\s:]*\$?$"
    r"|^\W*(?:If|When)\b.*\b(?:is|are) [\w-]+,\s*(?:then|we have)?\s*\$?$"
    r"|(?:若|如果).*(?:对称|正交|正定).{0,4}[，,]\s*(?:则|那么)\s*\$?$"
)
_SOME_INDICES = re.compile(r"\s*([ijkt])\s*(?:(?:\\geq?|>)\s*[A-Za-z]_|\\in\s*[A-CIJS]\b)")
_THERE_IS = re.compile(r"\bthere (?:exists?|is)(?: \w+){0,3}\s*\$?$", re.IGNORECASE)
_A_VALUE = re.compile(r"\s*\\?\w+\s*=\s*\\?\w+\s*$")
_LISTED = re.compile(r"\s*([a-z])\s*=\s*\d+(?:\s*,\s*\d+)+\s*$")
_FOR = re.compile(r"\bfor(?: each(?: of)?)?\s*$", re.IGNORECASE)
LOOKS_BACK = 4  # formulas
_A_RANGE = re.compile(r"\s*\\?\w+\s*=\s*\w+\s*:\s*\w+\s*$")
_UP_TO = re.compile(r"\s*(?:(?:up |down )?to|through|到|至|부터)\s*(?:\$|\d|$)")
_INDEX = r"\s*\$?[ijk](?![\w'^_(])"
_OF_SOME_MEMBER = re.compile(rf"(?:\\exists|for (?:some|at least one)[\s}}]*){_INDEX}")


def is_an_exception(words: str) -> bool:
    return _EXCEPTING.search(words) is not None


def is_no_supposition(words: str, formula: Formula) -> bool:
    """What follows "with equality if" or "unless" is not what the formula is stated under."""
    return is_an_exception(words) or bool(_WHEN_IT_IS_TIGHT.search(words) and _BOUND.search(formula.latex))


def _is_of_some_members(formulas: Sequence[Formula], position: int) -> bool:
    r"""With "for $t \ge t_0$" or "there is a $t$" beside it, it is no premise about every t."""
    formula = formulas[position]
    beside = [] if cues.ends_sentence(formula.before) else formulas[position - 1 : position]
    beside = [*beside, *(formulas[position + 1 : position + 2] if cues.tail(formula).startswith("for") else ())]
    for other in beside:
        some = _SOME_INDICES.match(other.latex)
        index = some[1] if some else other.latex.strip() if _THERE_IS.search(other.before[-40:]) else ""
        if index in tuple("ijkt") and re.search(rf"_\{{?{index}\b", formula.latex):
            return True
    return False


def _is_for_listed_values(formulas: Sequence[Formula], position: int) -> bool:
    """What is said "for $x = 1, 2, 3$" is not said of the next three."""
    for place in range(position, max(position - LOOKS_BACK, 0), -1):
        if cues.ends_sentence(formulas[place].before):
            break
        earlier = formulas[place - 1]
        if (listed := _LISTED.match(earlier.latex)) and _FOR.search(earlier.before[-20:]):
            return re.search(rf"=\s*{listed[1]}\b", formulas[position].latex) is not None
    return False


def _starts_a_range(latex: str, tail: str) -> bool:
    """`t = 0` to T, and `t = 1:T`."""
    return bool(_A_RANGE.match(latex) or (_A_VALUE.match(latex) and _UP_TO.match(tail)))


def reach_of(formulas: Sequence[Formula], position: int, sentence: str) -> Reach:
    formula = formulas[position]
    lead, tail = " ".join(cues.lead_in(formula).split()[-12:]), cues.tail(formula)
    if _WITHHELD_BEFORE.search(lead) or _WITHHELD_AFTER.match(tail):
        return Reach.NOWHERE
    if _A_QUESTION.match(sentence) or _starts_a_range(formula.latex, tail):
        return Reach.NOWHERE
    following = "".join(other.latex for other in formulas[position + 1 : position + 2] if len(tail) < 24)
    if _OF_SOME_MEMBER.search(f"{formula.latex} {tail}{following[:2]}"):
        return Reach.NOWHERE
    if _WHEN_IT_IS_TIGHT.search(lead) or (_EXACTLY_WHEN.search(lead) and _A_VALUE.match(formula.latex)):
        return Reach.SENTENCE
    if not formula.display and (_ONLY_MENTIONED.search(sentence[-120:]) or _is_of_some_members(formulas, position)):
        return Reach.SENTENCE
    if not formula.display and (_ONE_OF_SEVERAL.search(sentence[-120:]) or _is_for_listed_values(formulas, position)):
        return Reach.SENTENCE
    if len(formula.latex) < 60 and _OF_A_MATRIX.search(formula.latex) and _SPELLS_OUT_A_WORD.search(sentence[-120:]):
        return Reach.SENTENCE
    is_a_case = not formula.display and cues.find("case", cues.last_words(formula, 4))
    return Reach.PARAGRAPH if formula.in_table else Reach.NEARBY if is_a_case else Reach.DOCUMENT

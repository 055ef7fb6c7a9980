"""A slope that is given case by case, where only words say which case each formula is for."""

from collections.abc import Iterator, Sequence
from itertools import islice, product

from derive.checking.belief.failure import Failure
from derive.checking.premises.selection import has_cases
from derive.core import build
from derive.core.term import ZERO, Term
from derive.meaning.choices import Trait
from derive.meaning.words import cues
from derive.notation.latex.printer import to_latex
from derive.notation.unicode import to_unicode

MAX_CASES = 10


def it_holds_in_one_case(failure: Failure) -> str | None:
    step = failure.step
    left, context = failure.meaning.terms[0], failure.meaning.context
    is_split = step.has_a_rival or left.op == "at" or cues.find("one case", cues.lead_in(step.formula))
    if not (is_split and failure.has(Trait.DERIVATIVE) and step.relation == "=") or step.is_required:
        return None
    if has_cases(failure.meaning.terms[1:2]):
        return None
    left = left.args[0] if left.op == "at" else left
    nodes = list(dict.fromkeys(node for term in (left, *context.formulas(left)) for node in term.walk()))
    cases = dict.fromkeys((*(one for node in nodes for one in _branches(node)), *_index_cases(left, nodes)))
    found = next(filter(failure.holds_assuming, islice(cases, MAX_CASES)), None)
    reason = "it holds if {}; if that is the case meant, state it in a formula"
    return reason.format(to_unicode(to_latex(found))) if found else None


def _branches(node: Term) -> Iterator[Term]:
    if node.op == "cases":
        tests = [one for one in node.args[1::2] if one.op == "rel"]
        yield from (*tests, *(build.rel(one.args[0], build.NEGATED[one.data], one.args[1]) for one in tests))
    elif node.op in ("abs", "relu", "sign") or (node.op in ("max", "min") and len(node.args) == 2):
        first, second = (*node.args, ZERO)[:2]
        yield from (build.rel(first, sign, second) for sign in "><")


def _index_cases(left: Term, nodes: Sequence[Term]) -> Iterator[Term]:
    """Of the index that the variable has, and any other that is not summed over."""
    own = [index for index in _indices(left.args[1]) if index.free] if left.op == "diff" else []
    others = dict.fromkeys(index for node in nodes for index in _indices(node) if index.free and index not in own)
    for first, second in product(own, (one for one in others if one in left.free or one.args)):
        yield from (build.rel(first, sign, second) for sign in ("=", r"\ne"))


def _indices(node: Term) -> tuple[Term, ...]:
    return node.args if node.op == "sym" else node.args[1:] if node.op == "entry" else ()

r"""Which names a sentence speaks of for all their values ("for every $y \in C$"), and which indices at only one."""

import re
from collections.abc import Iterator, Sequence

from derive.documents.model import Formula
from derive.meaning import conventions
from derive.meaning.outline.witnesses import sentence_of
from derive.meaning.trees import first_side, stems
from derive.syntax.parser import parse_formula

_EVERY = re.compile(r"(?:\b(?:all|any|every|each|arbitrary)\b(?: [\w-]+){0,3}|任意的?|所有的?|모든|임의의)\s*$")
_AND = re.compile(r"[\s,，]*(?:and|和|与|[와과])?\s*")
_ONE_OF = re.compile(
    r"(?:\b(?:some|there (?:exists?|is)|pick|choose|select)\b(?: [\w-]+){0,3}|存在|某个|어떤)\s*$", re.IGNORECASE
)
_PICKED = re.compile(r"\s*(?:be|denote) (?:such that|the (?:first|last|smallest|largest|least|index)|an index)")
_AN_INDEX = re.compile(r"\s*([ijkmnt]|\\ell)\s*(?:$|\\in\b|\\[lg]e|[<>])")
_THERE_IS = re.compile(r"\bthere (?:exists?|is|are)\b|\\exists|存在", re.IGNORECASE)
_BY_INDUCTION = re.compile(r"(?:suppos|assum)[^.]*induct|induct\w+ (?:hypothesis|assumption)|归纳假设", re.IGNORECASE)


def singled_out(formulas: Sequence[Formula], position: int) -> frozenset[str]:
    """As in "pick $i$ with $x_i > 0$"."""
    sentence = sentence_of(formulas, position)
    if any(_BY_INDUCTION.search(formula.before[-120:]) for formula in sentence):
        return conventions.ITERATION
    named = (one for one in sentence if _ONE_OF.search(one.before[-40:]) or _PICKED.match(one.after))
    return frozenset(found[1] for one in named if (found := _AN_INDEX.match(one.latex)))


def depends_on_a_choice(formulas: Sequence[Formula], position: int) -> bool:
    """After "for every x there is a y", what is said of one y does not hold at every x."""
    said = " ".join(f"{one.before[-120:]} {one.latex[:40]}" for one in sentence_of(formulas, position))
    every = re.search(r"for (?:all|any|every|each)|\\forall|任意", said, re.IGNORECASE)
    return every is not None and _THERE_IS.search(said, every.end()) is not None


def quantified_in(formulas: Sequence[Formula], position: int) -> frozenset[str]:
    return frozenset(_quantified(sentence_of(formulas, position)))


def _quantified(sentence: Sequence[Formula]) -> Iterator[str]:
    is_listing = False
    for formula in sentence:
        is_listing = bool(_EVERY.search(formula.before[-60:]) or (is_listing and _AND.fullmatch(formula.before)))
        is_bound = is_listing and not formula.display
        for clause in parse_formula(formula.latex):
            is_bound = bool(_EVERY.search(clause.remark)) or (is_bound and clause.link in ("", "and", "if"))
            if is_bound:
                yield from stems(first_side(clause.node))

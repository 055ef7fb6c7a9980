r"""Which names a sentence speaks of for all their values, within which bounds, and which indices at only one."""

import re
from collections.abc import Iterator, Sequence

from derive.documents.model import Formula
from derive.meaning import conventions
from derive.meaning.knowledge.heads import is_bare
from derive.meaning.survey import Survey
from derive.meaning.trees import OPPOSITE, first_side, is_dots, items, relation, stems, steps, unsigned
from derive.syntax.parser import parse_formula
from derive.syntax.tree import Node

_EVERY = re.compile(r"(?:\b(?:all|any|every|each|arbitrary)\b(?: [\w-]+){0,3}|任意的?|所有的?|모든|임의의)\s*$")
_FOR = re.compile(
    r"(?:\b(?:for|when|whenever|on)(?: (?:all|any|every|each))?|任意的?|所有的?|当|모든)\s*$", re.IGNORECASE
)
_AND = re.compile(r"[\s,，]*(?:and|和|与|[와과])?\s*")
_ONE_OF = re.compile(
    r"(?:\b(?:some|there (?:exists?|is)|pick|choose|select)\b(?: [\w-]+){0,3}|存在|某个|어떤)\s*$", re.IGNORECASE
)
_PICKED = re.compile(r"\s*(?:be|denote) (?:such that|the (?:first|last|smallest|largest|least|index)|an index)")
_AN_INDEX = re.compile(r"\s*([ijkmnt]|\\ell)\s*(?:$|\\in\b|\\[lg]e|[<>])")
_THERE_IS = re.compile(r"\bthere (?:exists?|is|are)\b|\\exists|存在", re.IGNORECASE)
_BY_INDUCTION = re.compile(r"(?:suppos|assum)[^.]*induct|induct\w+ (?:hypothesis|assumption)|归纳假设", re.IGNORECASE)


def singled_out(sentence: Sequence[Formula]) -> frozenset[str]:
    """As in "pick $i$ with $x_i > 0$"."""
    if any(_BY_INDUCTION.search(formula.before[-120:]) for formula in sentence):
        return conventions.ITERATION
    named = (one for one in sentence if _ONE_OF.search(one.before[-40:]) or _PICKED.match(one.after))
    return frozenset(found[1] for one in named if (found := _AN_INDEX.match(one.latex)))


def depends_on_a_choice(sentence: Sequence[Formula]) -> bool:
    """After "for every x there is a y", what is said of one y does not hold at every x."""
    said = " ".join(f"{one.before[-120:]} {one.latex[:40]}" for one in sentence)
    every = re.search(r"for (?:all|any|every|each)|\\forall|任意", said, re.IGNORECASE)
    return every is not None and _THERE_IS.search(said, every.end()) is not None


def quantified_in(sentence: Sequence[Formula]) -> Iterator[str]:
    is_listing = False
    for formula in sentence:
        is_listing = is_listing and bool(_AND.fullmatch(formula.before)) and _lists_names(formula)
        is_listing |= bool(_EVERY.search(formula.before[-60:]))
        is_bound = is_listing and not formula.display
        for clause in parse_formula(formula.latex):
            is_bound = bool(_EVERY.search(clause.remark)) or (is_bound and clause.link in ("", "and", "if"))
            if is_bound:
                yield from stems(first_side(clause.node))


def _lists_names(formula: Formula) -> bool:
    return all(is_bare(first_side(clause.node)) for clause in parse_formula(formula.latex))


def bounds_in(sentence: Sequence[Formula], own: Formula) -> tuple[Node, ...]:
    """Those that say where the formula holds: after it in its display, or after "for" in its sentence."""
    led = [one for one in sentence if one is not own and not one.display and _FOR.search(one.before[-30:])]
    clauses = [*parse_formula(own.latex)[1:], *(clause for one in led for clause in parse_formula(one.latex))]
    plain = (one.node for one in clauses if one.node.kind == "chain" and one.link in ("", "if", "and"))
    return tuple(bound for node in plain for step in steps(node) for bound in _as_bounds(*step))


def _as_bounds(left: Node, sign: str, right: Node) -> Iterator[Node]:
    ends = items(right.children[0]) if right.kind == "group" and right.text in ("[]", "()", "[)", "(]") else ()
    if sign == r"\in" and len(ends) == 2:
        yield from (*_as_bounds(ends[0], r"\le", left), *_as_bounds(left, r"\le", ends[1]))
    elif sign == "=" and any(map(is_dots, listed := items(right))) and not is_dots(listed[-1]):
        low, high = sorted((listed[0], listed[-1]), key=lambda end: end.kind != "number")
        if low.kind == "number" != high.kind:
            yield from (*_as_bounds(low, r"\le", left), *_as_bounds(left, r"\le", high))
    elif sign in ("<", r"\le") and left.text == "||" and left.children[0].kind == "name" and right.kind == "number":
        inner = left.children[0]
        yield from (relation(Node("signed", "-", (right,)), sign, inner), relation(inner, sign, right))
    elif sign in (r"\ne", r"\notin") and left.kind == "name":
        yield relation(left, sign, right)
    elif sign in OPPOSITE and not Survey((left, right)).applied:
        finite = ((one, other) for one in items(left) for other in items(right))
        yield from (
            relation(one, sign, other) for one, other in finite if r"\infty" not in (unsigned(one).text, other.text)
        )

r"""The point of a mean value theorem: "for some $\xi \in [a, b]$", before a formula, in it or after it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from derive.documents.model import Formula
from derive.meaning.names import lone_name
from derive.meaning.trees import items
from derive.meaning.words import cues
from derive.syntax.parser import parse_formula
from derive.syntax.tree import Node

NEIGHBOURS = 4
_SOME = re.compile(r"\b(?:for (?:some|a certain)|there (?:exists?|is|are))\b|\\exists|存在|对某个|어떤", re.IGNORECASE)
_BETWEEN = re.compile(r"\s*(?:\w+ ){0,2}between\s*$")


@dataclass(frozen=True, slots=True)
class Witness:
    name: Node
    low: Node
    high: Node


def _ranged(node: Node) -> Witness | None:
    parts, signs = node.children[::2], [sign.text for sign in node.children[1::2]]
    if node.kind != "chain":
        return None
    if signs == [r"\in"] and parts[1].kind == "group" and parts[1].text in ("[]", "()", "(]", "[)"):
        ends = items(parts[1].children[0])
        return Witness(parts[0], *ends) if len(ends) == 2 and lone_name(parts[0]) else None
    is_between = len(signs) == 2 and set(signs) <= {"<", r"\le"} and lone_name(parts[1])
    return Witness(parts[1], parts[0], parts[2]) if is_between else None


def sentence_of(formulas: Sequence[Formula], position: int) -> Sequence[Formula]:
    def goes_on(place: int) -> bool:
        before, own = formulas[place - 1 : place + 1]
        is_near = own.section == before.section and own.paragraph <= before.paragraph + 1
        return is_near and not (cues.ends_sentence(own.before) or cues.has_stop(before))

    first = last = position
    while first > max(position - NEIGHBOURS, 0) and goes_on(first):
        first -= 1
    while last < min(position + NEIGHBOURS, len(formulas) - 1) and goes_on(last + 1):
        last += 1
    return formulas[first : last + 1]


def witnesses_of(formulas: Sequence[Formula], position: int) -> Iterator[Witness]:
    is_some = False
    sentence = sentence_of(formulas, position)
    for place, formula in enumerate(sentence):
        is_led = bool(_SOME.search(cues.last_words(formula, 6)))
        is_some = is_led or (is_some and formula.before.strip(" \n,") in ("", "and") and not formula.display)
        for clause in parse_formula(formula.latex) if is_some or _SOME.search(formula.latex) else ():
            if (is_some or _SOME.search(clause.remark)) and (found := _ranged(clause.node)):
                yield found
        ends = sentence[place + 1 : place + 3]
        if is_led and len(ends) == 2 and _BETWEEN.match(formula.after) and ends[1].before.strip() == "and":
            nodes = [clause.node for one in (formula, *ends) for clause in parse_formula(one.latex)]
            yield from [Witness(*nodes)] if len(nodes) == 3 and lone_name(nodes[0]) else ()


def witness_in(witnesses: Sequence[Witness], *sides: Node) -> Witness | None:
    """The one that an equation has, where it is not all of a side. On both, it is a parameter, or in two slopes."""
    own = [one for one in witnesses if any(one.name in side.walk() for side in sides)]
    if len(own) != 1 or own[0].name in sides:
        return None
    is_on_both = all(own[0].name in side.walk() for side in sides)
    are_slopes = all(any(node.kind == "prime" for node in side.walk()) for side in sides)
    return own[0] if are_slopes or not is_on_both else None

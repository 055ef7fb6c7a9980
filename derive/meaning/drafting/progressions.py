r"""The general term of a run whose first terms leave out what is 0 or 1, as `r_t + \gamma r_{t+1} + \dots` does.

A term is guessed from one that is written, and kept if it gives the values of the others.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product
from zlib import crc32

from derive.meaning import conventions
from derive.meaning.trees import bracketed, factors, is_dots, joined, scripted, swap, terms_of, unscripted, unsigned
from derive.syntax.tree import EMPTY, Node

INDEX = Node("name", r"\iota")
FIRST_VALUES = (0, 1, 2, 3)  # of the letter that counts, in the term before the dots
MAX_PLACES = 4  # in a term, where something may count
SURE_OF = 3  # terms that fit, after which no other pattern is likely
_COUNTS = {text: 9 + 4 * place for place, text in enumerate(sorted(conventions.COUNT))}
_KNOWN = _COUNTS | dict.fromkeys(conventions.IDENTITY, 1)


@dataclass(frozen=True, slots=True)
class Progression:
    term: Node  # in INDEX
    low: int
    high: Node
    before: Sequence[Node]  # the terms that are no part of it
    after: Sequence[Node]
    is_sure: bool = True


@lru_cache(maxsize=64)  # each reading asks again
def progression_in(terms: tuple[Node, ...]) -> Progression | None:
    gaps = [place for place, node in enumerate(terms) if is_dots(node)]
    if len(gaps) != 1 or not gaps[0] or any(is_dots(node) for term in terms for node in [*unsigned(term).walk()][1:]):
        return None
    if gaps[0] == len(terms) - 1:
        return _endless(terms[:-1])
    before, after = terms[: gaps[0]], terms[gaps[0] + 1 :]
    if found := _up_to_a_letter(before, after):
        return found
    if found := _up_to_a_letter(after[::-1], before[::-1]):
        return replace(found, before=found.after[::-1], after=found.before[::-1])
    return _from_its_start(before, after)


def _up_to_a_letter(before: Sequence[Node], after: Sequence[Node]) -> Progression | None:
    for letter, start in product(_counts_in(after[0]), FIRST_VALUES):
        if any(letter in term.walk() for term in before[-1:]):
            continue
        term, end = swap(after[0], letter, INDEX), _value(letter, 0)
        behind = _fitting(term, before[::-1], start, -1)
        ahead = _fitting(term, after[1:], end + 1, 1)
        if behind and behind + ahead > 1:
            high = joined("sum", [letter, _whole(ahead)]) if ahead else letter
            return Progression(term, start + 1 - behind, high, before[: len(before) - behind], after[1 + ahead :])
    return None


def _counts_in(term: Node) -> list[Node]:
    return list(dict.fromkeys(node for node in term.walk() if node.kind == "name" and node.text in conventions.COUNT))


def _from_its_start(before: Sequence[Node], after: Sequence[Node]) -> Progression | None:
    r"""In `g_t + \beta g_{t-1} + \dots + \beta^{t-1} g_1`, one t counts and the other does not."""
    count = min(len(before), SURE_OF)
    moving = _moving(before[-1], count - 1, (0, 1, -1)) if count > 1 else ()
    for term in (term for term in moving if _fitting(term, before[-count:], 0, 1) == count):
        for letter, shift in product(_counts_in(after[0]), (0, -1, 1, -2)):
            if _fitting(term, after[:1], _value(letter, 0) + shift, 1):
                high = joined("sum", [letter, _whole(shift)] if shift else [letter])
                return Progression(term, 0, high, before[:-count], after[1:])
    return None


def _endless(terms: Sequence[Node]) -> Progression | None:
    """All its terms must fit, unless many do."""
    for count in range(len(terms), min(len(terms), SURE_OF) - 1, -1) if len(terms) > 1 else ():
        moving = _moving(terms[-1], count - 1, (0, 1, 2, -1))
        fitting = [term for term in moving if _fitting(term, terms[-count:], 0, 1) == count]
        if len({round(_value(term, count + 1), 9) for term in fitting}) == 1:
            return Progression(fitting[0], 0, Node("symbol", r"\infty"), terms[:-count], (), count >= SURE_OF)
    return None


def _moving(last: Node, place: int, sizes: Sequence[int]) -> Iterator[Node]:
    """Each way in which the whole numbers of the term at that place may move, and its sign turn."""
    body = joined("product", [_with_its_power(node) for node in factors(unsigned(last))])
    numbers = [id(node) for node in body.walk() if node.kind == "number" and node.text.isdigit()]
    turning = scripted(bracketed(_whole(-1), "()"), EMPTY, INDEX)
    for steps in product(sizes, repeat=len(numbers)) if len(numbers) <= MAX_PLACES else ():
        moved = _moved(body, dict(zip(numbers, steps, strict=True)), place)
        for term in (moved, joined("product", [turning, *factors(moved)])) if any(steps) else ():
            yield from (term, Node("signed", "-", (term,)))


def _with_its_power(node: Node) -> Node:
    return scripted(node, EMPTY, _whole(1)) if node.kind in ("name", "group") else node


def _moved(node: Node, steps: dict[int, int], place: int, is_script: bool = False) -> Node:
    sign = -1 if node.text == "-" else 1
    if step := sign * steps.get(id(unsigned(node)), 0):
        moving = INDEX if abs(step) == 1 else Node("product", "", (_whole(abs(step)), INDEX))
        start = _whole(sign * int(unsigned(node).text) - step * place)
        total = Node("sum", "", (moving if step > 0 else Node("signed", "-", (moving,)), start))
        return total if is_script else bracketed(total, "()")
    stays_in = is_script and node.kind in ("sum", "group")
    children = [
        _moved(one, steps, place, stays_in or (node.kind == "script" and number > 0))
        for number, one in enumerate(node.children)
    ]
    flat = (term for one in children for term in (terms_of(one) if node.kind == "sum" else (one,)))
    return replace(node, children=tuple(flat)) if children else node


def _whole(value: int) -> Node:
    return Node("signed", "-", (_whole(-value),)) if value < 0 else Node("number", str(value))


def _fitting(term: Node, written: Sequence[Node], start: float, step: int) -> int:
    """How many of those the term gives, from the first."""
    for count, node in enumerate(written):
        if not math.isclose(_value(term, start + count * step), _value(node, 0), rel_tol=1e-9):
            return count
    return len(written)


def _value(node: Node, index: float) -> float:
    try:
        return _worked_out(node, index)
    except (ArithmeticError, ValueError):
        return math.nan


def _worked_out(node: Node, index: float) -> float:
    """Anything but arithmetic is a number that depends on its parts."""
    if node == INDEX or node.kind == "number":
        return index if node == INDEX else float(node.text)
    own = [_worked_out(child, index) for child in node.children if child.kind != "operator" or child.text == "/"]
    match node.kind, node.text:
        case "sum", _:
            return sum(own)
        case "signed", "-":
            return -own[0]
        case "product", _:
            return math.prod(own)
        case "fraction", _:
            return own[0] / own[1]
        case "group", "()" | "[]":
            return own[0]
        case "postfix", "!":
            return math.gamma(own[0] + 1)
        case "script", _ if unscripted(node)[2] is not EMPTY and node.children[2].kind != "group":
            return math.pow(_stand_in("", own[:2]) if unscripted(node)[1] is not EMPTY else own[0], own[2])
        case "script", _:
            return _stand_in("", own[: 2 + (unscripted(node)[2] is not EMPTY)])
    return _KNOWN.get(node.text) or _stand_in(node.kind + node.text, own)


def _stand_in(label: str, parts: Sequence[float]) -> float:
    return 1.25 + crc32(f"{label}{[round(part, 7) + 0.0 for part in parts]}".encode()) / 2**32

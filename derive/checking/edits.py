"""The small slips that authors make, each as the edit of the LaTeX that would mend it."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, islice, pairwise
from typing import Literal

from derive.errors import Span
from derive.meaning import conventions
from derive.meaning.names import is_word, parts_of
from derive.meaning.trees import core, factors, mentions
from derive.syntax.tree import EMPTY, Node

Kind = Literal["sign", "factor", "power", "transpose", "index", "symbol", "absolute", "order", "term"]

MAX_EDITS = 150
_MAX_PLACES = 400
_MAX_CHOICES = 6
_CONFUSED = {"sin": "cos", "cos": "sin", "sinh": "cosh", "cosh": "sinh", "min": "max", "max": "min", "tan": "tanh"}
_EASILY_LOST = {"log": r"\log", "ln": r"\ln", r"\nabla": r"\nabla"}
_NOT_FACTORS = frozenset({"operator", "symbol", "word", "text"})


@dataclass(frozen=True, slots=True)
class Edit:
    span: Span
    replacement: str
    message: str
    kind: Kind

    def apply(self, source: str) -> str:
        return source[: self.span[0]] + self.replacement + source[self.span[1] :]


def near_misses(side: Node, source: str, other: Node, hidden: Sequence[str] = ()) -> Iterator[Edit]:
    """Edits of `side`, likeliest first. `other` is what it should equal, and may come from another source.

    `hidden` are the names that only the definitions of `other` have.
    """
    writer = _Writer(source, side, other, hidden)
    unchanged = set(islice(other.walk(), _MAX_PLACES))
    ranked: dict[tuple[Span, str], tuple[float, Edit]] = {}
    for place in islice(_places(side), _MAX_PLACES):
        # What was copied from the other side is less likely to hold the slip.
        penalty = place.depth / 5 + 2 * (place.parent in unchanged)
        for rule in _RULES:
            for rarity, edit in rule(place, writer):
                if _is_whole(source[slice(*edit.span)]) and _is_whole(edit.replacement):
                    ranked.setdefault((edit.span, edit.replacement), (rarity + penalty, edit))
    return (edit for _, edit in sorted(ranked.values(), key=lambda entry: entry[0])[:MAX_EDITS])


def _is_whole(latex: str) -> bool:
    """Whether it can be cut out or pasted in with no brace or sized bracket left alone."""
    depth = 0
    for mark in re.findall(r"\\[a-zA-Z]+|\\.|[{}]", latex):
        depth += (mark in ("{", r"\left", r"\begin")) - (mark in ("}", r"\right", r"\end"))
        if depth < 0:
            return False
    return depth == 0


@dataclass(frozen=True, slots=True)
class _Place:
    node: Node
    parent: Node = EMPTY
    position: int = 0
    depth: int = 0
    in_index: bool = False
    in_exponent: bool = False

    @property
    def is_term(self) -> bool:
        """A term of a sum, or all of the side, of an argument or of an exponent."""
        is_whole = self.parent.kind in ("empty", "sum", "group", "row", "root") or self.is_exponent
        return is_whole and not self.in_index and self.node.kind not in _NOT_FACTORS | {"list", "chain"}

    @property
    def is_exponent(self) -> bool:
        return self.parent.kind == "script" and self.position == 2 and not self.in_index

    @property
    def is_applied(self) -> bool:
        """A name before a bracket that holds no sum."""
        after = self.parent.children[self.position + 1 : self.position + 2] if self.parent.kind == "product" else ()
        return any(map(_holds_arguments, after)) and parts_of(self.node) is not None

    @property
    def is_operand(self) -> bool:
        """A name or a bracket, with its scripts."""
        is_base = self.parent.kind in ("script", "prime") and self.position == 0
        base = self.node.children[0] if self.node.kind == "script" else self.node
        return base.kind in ("name", "group", "prime", "matrix") and not (is_base or self.in_index)


def _holds_arguments(node: Node) -> bool:
    bracket = core(node)
    is_bracket = bracket.kind == "group" and bracket.text in ("()", "[]")
    return is_bracket and bracket.children[0].kind not in ("sum", "fraction")


def _places(side: Node) -> Iterator[_Place]:
    """Outermost first."""
    places = [_Place(side)]
    for place in places:
        yield place
        node = place.node
        for position, child in enumerate(node.children):
            if child.kind != "empty" and not (position == 2 and _is_transpose(child) and _takes_powers(node)):
                is_index = node.kind == "script" and (position == 1 or (position == 2 and _has_upper_index(node)))
                is_raised = place.in_exponent or (node.kind == "script" and position == 2)
                places.append(_Place(child, node, position, place.depth + 1, place.in_index or is_index, is_raised))


def _has_upper_index(script: Node) -> bool:
    base, _, sup = script.children
    return base.text in (r"\sum", r"\prod", r"\int") or (
        base.kind == "name" and base.text != "e" and sup.kind == "group"
    )


def _takes_powers(node: Node) -> bool:
    return node.kind == "script" and not _has_upper_index(node)


def _is_transpose(node: Node) -> bool:
    return node.text in (r"\top", "T") and not node.children


def _first(values: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(values))[:_MAX_CHOICES]


def _spelling(node: Node) -> str | None:
    """LaTeX for a name with simple scripts, which is all that is borrowed from the other side."""
    if node.kind in ("name", "number") or node.text == r"\top":
        return node.text
    parts = [_spelling(child) if child.kind != "empty" else "" for child in node.children]
    if None in parts:
        return None
    if node.kind == "script" and node.children[0].kind == "name":
        return "".join(
            f"{mark}{{{part}}}" if mark else f"{part}" for mark, part in zip(("", "_", "^"), parts, strict=True) if part
        )
    if node.kind == "group" and node.text in ("()", "[]", "||"):
        return f"{node.text[0]}{parts[0]}{node.text[1]}"
    return f"{node.text}{parts[0]}" if node.kind == "signed" and node.text == "-" else None


class _Writer:
    """Makes edits that fit their surroundings, and knows which symbols are at hand."""

    def __init__(self, source: str, side: Node, other: Node, hidden: Sequence[str]) -> None:
        self.source = source
        places = [*islice(_places(other), _MAX_PLACES), *islice(_places(side), _MAX_PLACES)]
        names = [place for place in places if place.node.kind == "name"]
        self.indices = _first(place.node.text for place in names if place.in_index)
        self.names = _first(place.node.text for place in names if not place.in_index)
        self.numbers = _first(place.node.text for place in places if place.node.kind == "number" and not place.in_index)
        limits = (p.node.text for p in names if p.in_index and p.parent.kind == "script" and p.position == 2)
        operands = (
            _spelling(place.node)
            for place in places
            if place.is_operand and place.node.text != "()" and not place.is_applied
        )
        spelled = list(filter(None, operands))
        own = {node.text for node in islice(side.walk(), _MAX_PLACES)}
        self.lost = _first(name for name in spelled if name not in own and any(p.node.text == name for p in names))
        self.hidden, self.lost = hidden, _first([*hidden, *self.lost])
        self.limits = _first(limits)
        self.given = _first(
            place.node.text for place in places if place.parent.kind in ("list", "group") and place.node.kind == "name"
        )
        words = {place.node.text for place in places if place.node.kind in ("word", "symbol")}
        self.functions = [spelled for word, spelled in _EASILY_LOST.items() if word in words]
        self.factors = _first([*hidden, *self.limits, *self.lost, *spelled])
        self.has_arrays = any(re.search(r"^[A-Z]|bf|bold|\\[A-Z]", place.node.text) for place in names) or any(
            _is_transpose(node) for place in places for node in place.node.children
        )

    def text(self, node: Node) -> str:
        return self.source[node.start : node.end]

    def tight(self, node: Node) -> str:
        """Its text, in brackets if it would not hold together as a factor."""
        return f"({self.text(node)})" if node.kind in ("sum", "signed") else self.text(node)

    def edit(self, span: Span, text: str, message: str, kind: Kind) -> Edit:
        before, after = self.source[max(span[0] - 24, 0) : span[0]], self.source[span[1] : span[1] + 1]
        if _would_join(before, text or after):
            text = " " + text
        if text and _would_join(text, after):
            text += " "
        return Edit(span, text, f"{message} it holds", kind)

    def replace(self, place: _Place, text: str, kind: Kind, message: str = "") -> Edit:
        """Puts `text` in the place of a node, in braces where TeX would take only its first token."""
        node = place.node
        message = message or f'with "{" ".join(text.split())}" here'
        before = self.source[max(node.start - 24, 0) : node.start].rstrip()
        is_argument = place.parent.kind in ("fraction", "root", "binomial") or (
            place.parent.kind == "script" and place.position
        )
        if mark := {"<super>": "^", "<sub>": "_"}.get(
            unicodedata.decomposition(self.text(node)[:1] or " ").split(" ")[0]
        ):
            text = f"{mark}{{{unicodedata.normalize('NFKC', text)}}}"
        elif is_argument and len(text) > 1 and not before.endswith(("{", "[", r"\over")):
            text = f"{{{text}}}"
        return self.edit(node.span, text, message, kind)

    def raised(self, node: Node, power: str) -> str:
        """The node with one more superscript."""
        has_room = node.kind != "prime" and (node.kind != "script" or node.children[2].kind == "empty")
        return f"{self.text(node)}^{power}" if has_room else f"({self.text(node)})^{power}"

    def lowered(self, place: _Place, kind: Kind, message: str) -> Edit:
        """Takes the superscript off a script."""
        base, sub, _ = place.node.children
        index = "" if sub.kind == "empty" else f"_{{{unicodedata.normalize('NFKC', self.text(sub))}}}"
        return self.replace(place, (base.text if base.kind == "name" else self.text(base)) + index, kind, message)


def _would_join(left: str, right: str) -> bool:
    return bool(re.search(r"\\[a-zA-Z]+$", left) and right[:1].isalpha()) or (
        left[-1:].isalnum() and right[:1].isdigit()
    )


# Each rule gives the edits of one place, with how rare that slip is, from 0.
_Found = Iterator[tuple[float, Edit]]


def _sign(place: _Place, writer: _Writer) -> _Found:
    node = place.node
    rarity = 5.0 if place.in_index else 0.0
    if node.kind == "signed" and writer.text(node)[:1] in ("-", "−"):
        if place.parent.kind == "sum" and place.position:
            yield rarity, writer.edit((node.start, node.start + 1), "+", 'with "+" here', "sign")
        else:
            yield rarity, writer.edit((node.start, node.start + 1), "", 'without this "-"', "sign")
    elif place.parent.kind == "sum" and place.position:
        plus = writer.source.rfind("+", place.parent.children[place.position - 1].end, node.start)
        if plus >= 0:
            yield rarity, writer.edit((plus, plus + 1), "-", 'with "-" here', "sign")
    elif place.is_term and node.kind != "signed" and not (place.is_exponent and node.text == "2"):
        rarity = 3 if place.parent.kind == "group" else 0.5
        yield rarity, writer.replace(place, "-" + writer.tight(node), "sign", "with the opposite sign here")


def _missing_factor(place: _Place, writer: _Writer) -> _Found:
    if not place.is_term:
        return
    if place.node.kind == "signed":
        place = _Place(place.node.children[0], place.node)
    if place.node.kind == "number":
        return
    text = writer.tight(place.node)
    times = r" \cdot " if text[:1].isdigit() else " "
    rarity = 3 if place.parent.kind == "group" else 1
    yield rarity, writer.replace(place, f"2{times}{text}", "factor", "with a factor of 2 here")
    yield rarity, writer.replace(place, rf"\frac{{1}}{{2}}{times}{text}", "factor", "with a factor of 1/2 here")
    yield rarity + 4, writer.replace(place, f"3{times}{text}", "factor", "with a factor of 3 here")
    for order, factor in enumerate(writer.factors):
        rank = rarity + (0 if factor in writer.lost else 3) + order / 3
        yield rank, writer.replace(place, f"{factor}{times}{text}", "factor", f'with a factor of "{factor}" here')
        if factor not in map(_spelling, factors(place.node)):  # to leave it out is another edit
            divided = rf"\frac{{1}}{{{factor}}}{times}{text}"
            yield rank + 1, writer.replace(place, divided, "factor", f'divided by "{factor}"')
        if writer.has_arrays:
            yield rank + 1, writer.replace(place, f"{text} {factor}", "factor", f'with "{factor}" after this')


def _extra_factor(place: _Place, writer: _Writer) -> _Found:
    node = place.node
    if node.kind == "fraction" and not place.in_index:
        top, bottom = node.children
        if not any(part.text in (r"\partial", "d") for part in islice(top.walk(), 3)):
            flipped = rf"\frac{{{writer.text(bottom)}}}{{{writer.text(top)}}}"
            yield 2, writer.replace(place, flipped, "power", "with this fraction the other way up")
            if top.text != "1" or place.parent.kind != "product":
                yield 3, writer.replace(place, writer.tight(top), "factor", "without the denominator")
    if place.parent.kind != "product" or place.in_index or node.kind in _NOT_FACTORS:
        return
    row, position = place.parent.children, place.position
    before, after = row[position - 1] if position else EMPTY, row[position + 1 : position + 2]
    if before.kind in ("word", "symbol") or (node.kind == "script" and node.children[0].kind in _NOT_FACTORS):
        return
    if (
        place.is_applied
        or (_holds_arguments(node) and parts_of(before))
        or (node.kind == "name" and is_word(node.text))
    ):
        return  # neither a function nor its argument is left by itself, and a word may be a unit
    start, end = node.span
    if before.kind == "operator" and (before.text == "/" or not after or after[0].kind == "operator"):
        start = before.start
    elif after and after[0].kind == "operator":
        if after[0].text == "/":
            return
        end = after[0].end
    rarity = 1 if node.kind in ("number", "fraction") else 3
    yield rarity, writer.edit((start, end), "", f'without "{" ".join(writer.text(node).split())}"', "factor")


def _number(place: _Place, writer: _Writer) -> _Found:
    node = place.node
    if node.kind != "number" or not node.text.isdigit() or len(node.text) > 9:
        return
    value = int(node.text)
    kind: Kind = "index" if place.in_index else "power" if place.is_exponent else "factor"
    nearby = [(2.0, value + 1), (2.0, value - 1)]
    if not place.in_index:
        nearby += [(2.0, value * 2), (2.0, value // 2 if value % 2 == 0 else value)]
        nearby += [(1.0 if place.in_exponent else 5.0, value + step) for step in (2, -2)]  # as from 1/2 to 3/2
        nearby += [(4.0, int(number)) for number in writer.numbers if number.isdigit() and len(number) < 10]
    for rarity, near in nearby:
        if near != value and (near > 0 or (near == 0 and place.in_index)) and not (near == 1 and place.is_exponent):
            is_usual_start = place.parent.kind == "chain" and near == 1  # of a sum
            yield 0.5 if is_usual_start else rarity + place.in_index, writer.replace(place, str(near), kind)


def _power(place: _Place, writer: _Writer) -> _Found:
    node = place.node
    has_power = node.kind == "script" and node.children[2].kind != "empty" and not _has_upper_index(node)
    if has_power and not _is_transpose(node.children[2]) and node.children[0].text != "e":
        yield 1.5, writer.lowered(place, "power", "without this power")
    elif place.is_operand and not has_power:
        yield 2, writer.replace(place, writer.raised(node, "2"), "power", "with this squared")
        yield 4.5, writer.replace(place, writer.raised(node, "{-1}"), "power", "with the inverse of this")
        yield 6, writer.replace(place, rf"\sqrt{{{writer.text(node)}}}", "power", "with the square root of this")
        for limit in writer.limits if node.kind == "name" else ():
            yield 4, writer.replace(place, writer.raised(node, f"{{{limit}}}"), "power")
    if node.kind == "root":
        yield 2, writer.replace(place, writer.tight(node.children[0]), "power", "without this root")
    if place.depth == 0 and node.kind in ("sum", "product", "fraction", "number"):
        yield 2.5, writer.replace(place, rf"\sqrt{{{writer.text(node)}}}", "power", "with the square root of this")
        yield 3.5, writer.replace(place, rf"\left({writer.text(node)}\right)^2", "power", "with this squared")
    if place.is_exponent and node.kind == "name":
        yield from _off_by_one(place, writer, "power", 2)


def _off_by_one(place: _Place, writer: _Writer, kind: Kind, rarity: float) -> _Found:
    for step in ("-1", "+1"):
        yield rarity, writer.replace(place, place.node.text + step, kind)


def _transpose(place: _Place, writer: _Writer) -> _Found:
    node = place.node
    if node.kind == "script" and _is_transpose(node.children[2]) and not _has_upper_index(node):
        yield 1, writer.lowered(place, "transpose", "without this transpose")
    elif writer.has_arrays and place.is_operand and node.text not in ("||", "‖‖"):
        yield 2, writer.replace(place, writer.raised(node, r"\top"), "transpose", "with this transposed")
    elif writer.has_arrays and place.depth == 0 and node.kind in ("sum", "product"):
        yield 3, writer.replace(place, rf"\left({writer.text(node)}\right)^\top", "transpose", "with this transposed")


def _index(place: _Place, writer: _Writer) -> _Found:
    node = place.node
    if not place.in_index:
        return
    if node.kind == "name" and not (place.parent.kind == "chain" and place.position == 0):
        for index in writer.indices:
            if index != node.text:
                yield 2.5, writer.replace(place, index, "index")
        for name in writer.hidden if place.parent.kind == "sum" else ():  # a stride
            yield 2, writer.replace(place, f"{name} {node.text}", "index")
        for name in writer.names if place.parent.kind == "script" and place.position == 2 else ():
            yield 3, writer.replace(place, name, "index")
        if place.parent.kind not in ("product", "sum", "signed"):
            yield from _off_by_one(place, writer, "index", 3)
    elif node.kind in ("product", "list"):
        for first, second in pairwise(node.children):
            if first != second and "operator" not in (first.kind, second.kind):
                old, new = writer.text(first), writer.text(second)
                between = "," if node.kind == "list" else " " * _would_join(new, old)
                text = (
                    writer.source[node.start : first.start] + new + between + old + writer.source[second.end : node.end]
                )
                yield 2, writer.replace(place, text, "index")


def _lost_index(place: _Place, writer: _Writer) -> _Found:
    """`y` for `y_i`."""
    node = place.node
    if node.kind == "name" and place.is_operand and node.text not in conventions.DENSITY:
        for spelled in writer.factors:
            if spelled.startswith((f"{node.text}_", f"{node.text}^{{(")):
                yield 1, writer.replace(place, spelled, "index")


def _conditioning(place: _Place, writer: _Writer) -> _Found:
    r"""`p(z)` for `p(z \mid x)`, or the reverse, or the two the other way round."""
    before = place.parent.children[place.position - 1] if place.position else EMPTY
    if place.node.text != "()" or place.parent.kind != "product" or core(before).text not in conventions.DENSITY:
        return
    inside = place.node.children[0]
    if inside.text == "|" and len(inside.children) == 2:
        drawn, given = map(writer.text, inside.children)
        texts = [drawn, rf"{given} \mid {drawn}", f"{drawn}, {given}"]
    else:
        texts = [rf"{writer.text(inside)} \mid {name}" for name in writer.given if not mentions(inside, name)][:2]
    for text in texts:
        yield 2, writer.edit(inside.span, text, f'with "{text}" here', "symbol")


def _lost_function(place: _Place, writer: _Writer) -> _Found:
    r"""A `\log` or `\nabla` that the other side has."""
    if place.is_term and place.node.kind not in ("number", "signed") and place.depth < 4:
        for word in writer.functions:
            text = f"{word} {writer.tight(place.node)}"
            yield 3.5, writer.replace(place, text, "symbol", f'with "{word}" before this')


def _symbol(place: _Place, writer: _Writer) -> _Found:
    node = place.node
    if node.kind == "name" and not place.in_index:
        for name in writer.names:
            if name != node.text:
                is_alike = name in node.text or node.text in name  # a hat or a font apart
                yield 2 if is_alike else 4, writer.replace(place, name, "symbol")
    elif node.kind == "word" and node.text in _CONFUSED:
        yield 2, writer.replace(place, "\\" + _CONFUSED[node.text], "symbol")
    elif node.text in (r"\sum", r"\prod"):
        yield 4, writer.replace(place, r"\prod" if node.text == r"\sum" else r"\sum", "symbol")


def _exchange(place: _Place, writer: _Writer) -> _Found:
    """Two names, each in the other's place."""
    if place.depth:
        return
    names = [one.node for one in islice(_places(place.node), 60) if one.node.kind == "name" and not one.in_index]
    once = sorted((node for node in names if names.count(node) == 1), key=lambda node: node.start)
    for first, second in combinations(once[:5], 2):
        is_alike = first.text[-1].isupper() == second.text[-1].isupper() and len(first.text) == len(second.text)
        if is_alike and writer.source[first.end : second.start].strip():
            old, new = writer.text(first), writer.text(second)
            text = new + writer.source[first.end : second.start] + old
            yield 3, writer.edit((first.start, second.end), text, f'with "{old}" and "{new}" exchanged', "order")


def _absolute(place: _Place, writer: _Writer) -> _Found:
    node = place.node
    if node.kind == "group" and node.text == "||":
        inside = node.children[0]
        text = writer.text(inside) if inside.kind == "name" else f"({writer.text(inside)})"
        yield 2.5, writer.replace(place, text, "absolute", "without the absolute value")
    elif place.is_operand or (place.depth == 0 and node.kind != "number"):
        inside = node.children[0] if node.kind == "group" and node.text == "()" else node
        if inside.kind in ("list", "chain", "empty"):
            return
        rarity = 2.5 if place.depth == 0 else 4.5
        yield rarity, writer.replace(place, f"|{writer.text(inside)}|", "absolute", "with the absolute value of this")


def _order(place: _Place, writer: _Writer) -> _Found:
    if place.node.kind != "product" or place.in_index or not writer.has_arrays:
        return
    for first, second in pairwise(node for node in place.node.children if node.kind != "operator"):
        bases = [node.children[0] if node.kind == "script" else node for node in (first, second)]
        if first != second and all(base.kind in ("name", "group", "matrix", "fraction") for base in bases):
            swapped = writer.text(second) + (writer.source[first.end : second.start] or " ") + writer.text(first)
            yield 2, writer.edit((first.start, second.end), swapped, "with these two the other way round", "order")


def _extra_term(place: _Place, writer: _Writer) -> _Found:
    if place.parent.kind != "sum":
        return
    node, terms = place.node, place.parent.children
    kind: Kind = "index" if place.in_index or (place.in_exponent and node.kind == "number") else "term"
    if place.position:
        start, end = terms[place.position - 1].end, node.end
        plus = writer.source.rfind("+", start, node.start)
        if plus >= 0 and node.kind != "signed" and not place.in_index:
            yield 3, writer.edit((plus, plus + 1), r"\cdot", 'with a product in place of this "+"', "term")
    else:
        start, end = node.start, terms[1].start
    yield 2.5, writer.edit((start, end), "", f'without "{" ".join(writer.text(node).split())}"', kind)


def _missing_term(place: _Place, writer: _Writer) -> _Found:
    node = place.node
    if node.kind == "operator" and node.text in (r"\cdot", r"\times", "*") and not place.in_index:
        yield 4, writer.replace(place, "+", "term")
    before = place.parent.children[place.position - 1] if place.position else EMPTY
    if place.parent.kind == "product" and node.kind == "number" and before.kind == "group" and not place.in_index:
        for sign in "+-":  # nobody writes a number after a bracket
            yield 0, writer.edit((node.start, node.start), f"{sign} ", f'with "{sign}" before this', "sign")
    if place.parent.kind == "product" and place.position and before.kind not in _NOT_FACTORS and not place.in_index:
        if before.end < node.start and node.kind not in _NOT_FACTORS | {"group"}:
            yield 5, writer.edit((node.start, node.start), "+ ", 'with "+" before this', "term")
    if place.in_index or not (place.depth == 0 or node.kind == "sum"):
        return
    for order, term in enumerate(["1", *writer.factors]):
        for sign in "+-":
            text = f"{writer.text(node)} {sign} {term}"
            rarity = 2.5 if term in writer.lost else 4.5  # only the other side has it
            yield rarity + order / 3, writer.replace(place, text, "term", f'with "{sign} {term}" after this')


def _bracket(place: _Place, writer: _Writer) -> _Found:
    """A bracket or an exponent that was closed one term too soon."""
    if place.node.kind != "sum" or place.in_index:
        return
    for first, second in pairwise(place.node.children):
        added = second.children[0] if second.kind == "signed" else second
        sign, span = "-" if added is not second else "+", (first.start, second.end)
        if first.kind == added.kind == "script" and first.children[:2] == added.children[:2]:
            base, powers = first.children[0], (writer.text(node.children[2]) for node in (first, added))
            text = f"{writer.text(base)}^{{{f' {sign} '.join(powers)}}}"
            yield 3, writer.edit(span, text, "with both terms in one exponent", "factor")
        body = first.children[0] if first.kind == "signed" else first
        if body.kind == "product" and not any(node.kind == "operator" for node in body.children):
            rest = body.children[1]
            text = f"({writer.source[rest.start : first.end]} {sign} {writer.text(added)})"
            yield 4, writer.edit((rest.start, second.end), text, "with brackets round these two terms", "factor")


_RULES: tuple[Callable[[_Place, _Writer], _Found], ...] = (
    _sign,
    _missing_factor,
    _extra_factor,
    _number,
    _power,
    _transpose,
    _index,
    _lost_index,
    _conditioning,
    _lost_function,
    _symbol,
    _absolute,
    _order,
    _exchange,
    _extra_term,
    _missing_term,
    _bracket,
)

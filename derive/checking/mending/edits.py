"""The small slips that authors make, each as the edit of the LaTeX that would mend it."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, islice, pairwise

from derive.checking.mending.places import (
    MAX_PLACES,
    NOT_FACTORS,
    Edit,
    Kind,
    Place,
    Writer,
    has_upper_index,
    holds_arguments,
    is_transpose,
    places_in,
    spelling,
    would_join,
)
from derive.errors import Span
from derive.meaning import conventions
from derive.meaning.names import is_index, is_word, parts_of, split_subscripts
from derive.meaning.trees import core, factors, mentions, unscripted, unsigned
from derive.syntax.tree import EMPTY, Node

MAX_EDITS = 150
_CONFUSED = {"sin": "cos", "cos": "sin", "sinh": "cosh", "cosh": "sinh", "min": "max", "max": "min", "tan": "tanh"}
_CONFUSED |= {"det": "operatorname{tr}", "tr": "det"}


def near_misses(side: Node, source: str, other: Node, hidden: Sequence[str] = ()) -> Iterator[Edit]:
    """Edits of `side`, likeliest first. `other` is what it should equal, and may come from another source.

    `hidden` are the names that only the definitions of `other` have.
    """
    writer = Writer(source, side, other, hidden)
    unchanged = set(islice(other.walk(), MAX_PLACES))
    ranked: dict[tuple[Span, str], tuple[float, Edit]] = {}
    for place in islice(places_in(side), MAX_PLACES):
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


# Each rule gives the edits of one place, with how rare that slip is, from 0.
_Found = Iterator[tuple[float, Edit]]


def _sign(place: Place, writer: Writer) -> _Found:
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


def _sense(place: Place, writer: Writer) -> _Found:
    """An arg max for an arg min, however it is typed."""
    node = place.node
    found = re.search("arg.*?(min|max)", writer.text(node)) if node.text in ("argmin", "argmax") else None
    if found and found[1] == node.text[3:]:
        other = _CONFUSED[found[1]]
        yield (
            0,
            writer.edit(
                (node.start + found.start(1), node.start + found.end(1)), other, f'with "{other}" here', "sign"
            ),
        )


def _missing_factor(place: Place, writer: Writer) -> _Found:
    if not place.is_term:
        return
    if place.node.kind == "signed":
        place = Place(place.node.children[0], place.node)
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
        if factor not in map(spelling, factors(place.node)):  # to leave it out is another edit
            divided = rf"\frac{{1}}{{{factor}}}{times}{text}"
            yield rank + 1, writer.replace(place, divided, "factor", f'divided by "{factor}"')
        if writer.has_arrays:
            yield rank + 1, writer.replace(place, f"{text} {factor}", "factor", f'with "{factor}" after this')


def _extra_factor(place: Place, writer: Writer) -> _Found:
    node = place.node
    if node.kind == "fraction" and not place.in_index:
        top, bottom = node.children
        if not any(part.text in (r"\partial", "d") for part in islice(top.walk(), 3)):
            flipped = rf"\frac{{{writer.text(bottom)}}}{{{writer.text(top)}}}"
            yield 2, writer.replace(place, flipped, "power", "with this fraction the other way up")
            if top.text != "1" or place.parent.kind != "product":
                yield 3, writer.replace(place, writer.tight(top), "factor", "without the denominator")
    if place.parent.kind != "product" or place.in_index or node.kind in NOT_FACTORS:
        return
    row, position = place.parent.children, place.position
    before, after = row[position - 1] if position else EMPTY, row[position + 1 : position + 2]
    if before.kind in ("word", "symbol") or (node.kind == "script" and node.children[0].kind in NOT_FACTORS):
        return
    if place.is_applied or (holds_arguments(node) and parts_of(before)) or (node.kind == "name" and is_word(node.text)):
        return  # neither a function nor its argument is left by itself, and a word may be a unit
    if node is row[-1] and writer.text(node).startswith((r"\text", r"\mathrm")):
        return  # and so may an upright letter
    start, end = node.span
    if before.kind == "operator" and (before.text == "/" or not after or after[0].kind == "operator"):
        start = before.start
    elif after and after[0].kind == "operator":
        if after[0].text == "/":
            return
        end = after[0].end
    rarity = 1 if node.kind in ("number", "fraction") else 3
    yield rarity, writer.edit((start, end), "", f'without "{" ".join(writer.text(node).split())}"', "factor")


def _number(place: Place, writer: Writer) -> _Found:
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


def _power(place: Place, writer: Writer) -> _Found:
    node = place.node
    has_power = node.kind == "script" and node.children[2].kind != "empty" and not has_upper_index(node)
    if has_power and not is_transpose(node.children[2]) and node.children[0].text != "e":
        yield 1.5, writer.lowered(place, "power", "without this power")
        if node.children[2].text == "2" and node.children[0].kind == "name" and node.children[1].kind == "empty":
            yield 3, writer.replace(place, f"|{writer.text(node.children[0])}|", "power")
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
    if node.text in ("n", "N", "t", "k") and place.parent.kind == "fraction" and place.position:
        yield from _off_by_one(place, writer, "factor", 1.5)
    if place.is_exponent and node.kind == "name":
        yield from _off_by_one(place, writer, "power", 2)


def _off_by_one(place: Place, writer: Writer, kind: Kind, rarity: float) -> _Found:
    for step in ("-1", "+1"):
        yield rarity, writer.replace(place, place.node.text + step, kind)


def _transpose(place: Place, writer: Writer) -> _Found:
    node = place.node
    if node.kind == "script" and is_transpose(node.children[2]) and not has_upper_index(node):
        yield 1, writer.lowered(place, "transpose", "without this transpose")
    elif (parts := parts_of(node)) and sum(
        one.kind == "name" and is_index(one) for one in split_subscripts(parts.subscripts)
    ) == 2:
        return  # an author would exchange the indices
    elif writer.has_arrays and place.is_operand and node.text not in ("||", "‖‖"):
        yield 2, writer.replace(place, writer.raised(node, r"\top"), "transpose", "with this transposed")
    elif writer.has_arrays and place.depth == 0 and node.kind in ("sum", "product"):
        yield 3, writer.replace(place, rf"\left({writer.text(node)}\right)^\top", "transpose", "with this transposed")


def _index(place: Place, writer: Writer) -> _Found:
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
            for index in writer.indices if first == second else ():  # `A_{rr}` for `A_{rs}`
                yield 0.5, writer.edit(second.span, index, f'with "{index}" here', "index")
            if first != second and "operator" not in (first.kind, second.kind):
                old, new = writer.text(first), writer.text(second)
                between = "," if node.kind == "list" else " " * would_join(new, old)
                text = (
                    writer.source[node.start : first.start] + new + between + old + writer.source[second.end : node.end]
                )
                yield 2, writer.replace(place, text, "index")


def _lost_index(place: Place, writer: Writer) -> _Found:
    """`y` for `y_i`."""
    node = place.node
    if node.kind == "name" and place.is_operand and node.text not in conventions.DENSITY:
        for spelled in writer.operands:
            if spelled.startswith((f"{node.text}_", f"{node.text}^{{(", f"{node.text}'")):
                yield 1, writer.replace(place, spelled, "index")


def _conditioning(place: Place, writer: Writer) -> _Found:
    r"""`p(z)` for `p(z \mid x)`, or the reverse, or the two the other way round."""
    before = place.parent.children[place.position - 1] if place.position else EMPTY
    if place.node.text not in ("()", "[]") or place.node.kind != "group" or place.parent.kind != "product":
        return
    inside = place.node.children[0]
    if inside.text == "‖" and len(inside.children) == 2:
        texts = [r" \,\|\, ".join(map(writer.text, inside.children[::-1]))]
    elif core(before).text not in conventions.DENSITY | conventions.EXPECTATION | {"H", "I", r"\pi"}:
        return
    elif inside.text == "|" and len(inside.children) == 2:
        drawn, given = map(writer.text, inside.children)
        texts = [drawn, rf"{given} \mid {drawn}", f"{drawn}, {given}"]
        # To leave something out of a density's condition is how a model is stated.
        others = [name for name in writer.names if not mentions(inside, name)] if core(before).text == "H" else []
        texts += [rf"{drawn} \mid {name}, {given}" for name in others[:3]]
    else:
        texts = [rf"{writer.text(inside)} \mid {name}" for name in writer.given if name not in writer.text(inside)][:3]
        texts += [f"{inside.text}^c"] * (inside.text in conventions.EVENT and writer.has_complements)
    for text in texts:
        yield 2, writer.edit(inside.span, text, f'with "{text}" here', "symbol")


def _measure(place: Place, writer: Writer) -> _Found:
    """A mean under the wrong one of two distributions."""
    base, below, _ = unscripted(place.node)
    laws = (node for node in below.walk() if node.text in ("p", "q")) if base.text in conventions.EXPECTATION else ()
    for node in laws:
        other = "q" if node.text == "p" else "p"
        yield 3, writer.edit(node.span, other, f'with "{other}" here', "symbol")


def _complement(place: Place, writer: Writer) -> _Found:
    """`p` for `1 - p`, or the reverse."""
    node = place.node
    if node.kind == "name" and node.text in conventions.FRACTION and place.is_operand and not place.in_index:
        yield 3.5, writer.replace(place, f"(1 - {node.text})", "factor")
    elif node.kind == "sum" and len(node.children) == 2 and node.children[0].text == "1" and not place.in_index:
        if node.children[1].kind == "signed":
            yield 3, writer.replace(place, writer.text(node.children[1].children[0]), "factor")


def _mirrored(place: Place, writer: Writer) -> _Found:
    r"""`A^\top B A` for `A B A^\top`, and `B A C` for `C A B`."""
    row = place.node.children if place.node.kind == "product" and writer.has_arrays and not place.in_index else ()
    for first, last in zip(row, row[2:], strict=False):
        if first != last and parts_of(first) and parts_of(last):
            text = writer.text(last) + writer.source[first.end : last.start] + writer.text(first)
            is_one_name = core(first) == core(last)
            message = "with the transpose on the other side" if is_one_name else "with the outer factors exchanged"
            yield 2.5, writer.edit((first.start, last.end), text, message, "transpose" if is_one_name else "order")


def _lost_function(place: Place, writer: Writer) -> _Found:
    r"""A `\log` or `\nabla` that the other side has."""
    node = place.node
    before = place.parent.children[place.position - 1] if place.position else EMPTY
    if place.in_index or place.depth > 5 or (place.parent.kind == "product" and core(before).text in ("log", "ln")):
        return
    is_density = place.is_applied and core(node).text in conventions.DENSITY | {r"\pi"}
    is_whole = place.is_term or (place.parent.kind == "signed" and node.kind == "product")
    is_last = place.parent.kind == "product" and node is place.parent.children[-1] and not parts_of(before)
    if is_density or (is_whole and node.kind not in ("number", "signed")) or (is_last and place.is_operand):
        for word in writer.functions or [r"\log"] * is_density:
            text = f"{word} {writer.tight(node)}"
            yield 2.5, writer.replace(place, text, "symbol", f'with "{word}" before this')
    if is_density and core(before).text == r"\nabla" and r"\log" not in writer.functions:
        yield 1, writer.replace(place, rf"\log {writer.text(node)}", "symbol", r'with "\log" before this')


def _symbol(place: Place, writer: Writer) -> _Found:
    node = place.node
    if node.kind == "name" and not place.in_index:
        for name in writer.names:  # a prior, or a proposal, may have a letter of its own
            if name != node.text and not (name in conventions.DENSITY and node.text not in conventions.DENSITY):
                is_alike = name in node.text or node.text in name  # a hat or a font apart
                is_accent = is_alike and any(mark in name + node.text for mark in (r"\tilde", r"\bar"))
                yield 2 if is_alike else 4, writer.replace(place, name, "accent" if is_accent else "symbol")
    elif node.kind == "word" and node.text in _CONFUSED:
        yield 2, writer.replace(place, "\\" + _CONFUSED[node.text], "symbol")
    elif node.text in (r"\sum", r"\prod"):
        yield 4, writer.replace(place, r"\prod" if node.text == r"\sum" else r"\sum", "symbol")


def _exchange(place: Place, writer: Writer) -> _Found:
    """Two names, each in the other's place."""
    if place.depth:
        return
    names = [one.node for one in islice(places_in(place.node), 60) if one.node.kind == "name" and not one.in_index]
    once = sorted((node for node in names if names.count(node) == 1), key=lambda node: node.start)
    for first, second in combinations(once[:5], 2):
        is_alike = first.text[-1].isupper() == second.text[-1].isupper() and len(first.text) == len(second.text)
        if is_alike and writer.source[first.end : second.start].strip():
            old, new = writer.text(first), writer.text(second)
            text = new + writer.source[first.end : second.start] + old
            yield 3, writer.edit((first.start, second.end), text, f'with "{old}" and "{new}" exchanged', "order")


def _absolute(place: Place, writer: Writer) -> _Found:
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


def _order(place: Place, writer: Writer) -> _Found:
    if place.node.kind != "product" or place.in_index or not writer.has_arrays:
        return
    for first, second in pairwise(node for node in place.node.children if node.kind != "operator"):
        bases = [node.children[0] if node.kind == "script" else node for node in (first, second)]
        if first != second and all(base.kind in ("name", "group", "matrix", "fraction") for base in bases):
            swapped = writer.text(second) + (writer.source[first.end : second.start] or " ") + writer.text(first)
            yield 2, writer.edit((first.start, second.end), swapped, "with these two the other way round", "order")


def _extra_term(place: Place, writer: Writer) -> _Found:
    if place.parent.kind != "sum":
        return
    node, terms = place.node, place.parent.children
    kind: Kind = "index" if place.in_index else "power" if place.in_exponent and node.kind == "number" else "term"
    if place.position:
        start, end = terms[place.position - 1].end, node.end
        plus = writer.source.rfind("+", start, node.start)
        if plus >= 0 and node.kind != "signed" and not place.in_index:
            yield 3, writer.edit((plus, plus + 1), r"\cdot", 'with a product in place of this "+"', "term")
    else:
        start, end = node.start, terms[1].start
    yield 2.5, writer.edit((start, end), "", f'without "{" ".join(writer.text(node).split())}"', kind)


def _missing_term(place: Place, writer: Writer) -> _Found:
    node = place.node
    if node.kind == "operator" and node.text in (r"\cdot", r"\times", "*") and not place.in_index:
        yield 4, writer.replace(place, "+", "term")
    before = place.parent.children[place.position - 1] if place.position else EMPTY
    if place.parent.kind == "product" and node.kind == "number" and before.kind == "group" and not place.in_index:
        for sign in "+-":  # nobody writes a number after a bracket
            yield 0, writer.edit((node.start, node.start), f"{sign} ", f'with "{sign}" before this', "sign")
    if place.parent.kind == "product" and place.position and before.kind not in NOT_FACTORS and not place.in_index:
        if before.end < node.start and node.kind not in NOT_FACTORS and not holds_arguments(node):
            yield (
                2 if core(node).text == core(before).text == "‖‖" else 5,
                writer.edit((node.start, node.start), "+ ", 'with "+" before this', "term"),
            )
    if place.in_index or not (place.depth == 0 or node.kind == "sum"):
        return
    has_one = node.kind == "sum" and unsigned(node.children[-1]).text == "1"
    for order, term in enumerate(["1"] * (not has_one) + writer.factors):
        for sign in "+-":
            text = f"{writer.text(node)} {sign} {term}"
            rarity = 2.5 if term in writer.lost else 4.5  # only the other side has it
            yield rarity + order / 3, writer.replace(place, text, "term", f'with "{sign} {term}" after this')


def _bracket(place: Place, writer: Writer) -> _Found:
    """A bracket or an exponent that was closed too soon."""
    if place.node.kind != "sum" or place.in_index:
        return
    lead = place.node.children[0]
    if len(place.node.children) > 2 and lead.kind == "product" and lead.children[0].kind in ("number", "fraction"):
        span = lead.children[1].start, place.node.end
        if lead.children[1].kind != "operator":
            text = rf"\left({writer.source[slice(*span)]}\right)"
            yield 1.5, writer.edit(span, text, "with brackets round all these terms", "factor")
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


_RULES: tuple[Callable[[Place, Writer], _Found], ...] = (
    _sign,
    _sense,
    _missing_factor,
    _extra_factor,
    _number,
    _power,
    _transpose,
    _index,
    _lost_index,
    _conditioning,
    _measure,
    _complement,
    _mirrored,
    _lost_function,
    _symbol,
    _absolute,
    _order,
    _exchange,
    _extra_term,
    _missing_term,
    _bracket,
)

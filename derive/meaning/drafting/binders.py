"""Operators that bind a name: sums, products, extremes and limits."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise, takewhile

from derive.core import build
from derive.core.term import Op
from derive.errors import UnsupportedError
from derive.meaning import choices, conventions
from derive.meaning.choices import Trait
from derive.meaning.drafting.averages import over_the_sample
from derive.meaning.drafting.conditions import condition, is_any_set, logic
from derive.meaning.drafting.densities import draft_total, speaks_of_densities
from derive.meaning.drafting.draft import ALL, Draft, Over, constant
from derive.meaning.drafting.drafter import Drafter
from derive.meaning.drafting.impulses import sifted
from derive.meaning.drafting.integrals import draft_integral
from derive.meaning.names import Name, is_capital, letter, lone_name, name_of, parameter_name, parts_of
from derive.meaning.ranges import (
    OVER,
    Range,
    as_a_tail,
    has_free,
    indices_of,
    is_a_law,
    is_optimum,
    is_subscript,
    ranges_of,
)
from derive.meaning.survey import Survey
from derive.meaning.trees import (
    COMPARISONS,
    ONE,
    bracketed,
    core,
    factors,
    is_argument,
    is_dots,
    items,
    joined,
    mentions,
    relation,
    scripted,
    spell,
    steps,
    swap,
    unscripted,
    unsigned,
)
from derive.syntax.tree import EMPTY, Node

EVERY_INDEX = Node("name", r"\aleph")  # how many there are, of which a set has some
RANGES_OF_VALUES = frozenset({"Val", "supp", "dom"})  # of what stands in their brackets
APPROACHES = {r"\to": "", r"\downarrow": "+", r"\uparrow": "-"}
UNKNOWN_BINDERS = frozenset("sup inf limsup liminf esssup essinf plim arg".split())


def set_size(node: Node) -> Draft:
    return constant(build.sym(f"|{spell(node)}|"))


def draft_binder(drafter: Drafter, row: Sequence[Node], place: int) -> tuple[Draft, int] | None:
    head = row[place]
    base, below, _ = unscripted(head)
    if base.kind == "word" and base.text in UNKNOWN_BINDERS and place + 1 < len(row):
        raise UnsupportedError(f"cannot tell what this {base.text} is taken over", head.span)
    if base.kind not in ("symbol", "word") or (base.kind == "word" and below is EMPTY):
        return None
    if base.text == r"\int":
        return draft_integral(drafter, row, place)
    rest = row[place + 1 :]
    whole = joined("product", rest)
    if base.text == "lim":
        return _limit(drafter, below, whole), len(row)
    if base.text not in OVER:
        return None
    is_free = letter(below.text) in conventions.PARAMETER or (is_optimum(head, whole) and not _counts(drafter, head))
    if base.text in ("max", "min") and rest and (numbers := _listed_numbers(below)):
        each = joined("list", [_at_member(whole, below.children[0].text, member) for member in numbers], ",")
        return drafter.draft(joined("product", [base, bracketed(each, "()")])), len(row)
    if base.kind == "word" and is_free and not _is_over_a_set(drafter, base.text, below):
        return _optimum(drafter, base.text, below, whole), len(row)
    if base.text == r"\sum" and below.kind == "name" and (collapsed := sifted(drafter, rest, below)):
        with drafter.elsewhere(Survey((*drafter.survey.nodes, collapsed)), drafter.bound, drafter.within):
            return drafter.draft(collapsed), len(row)
    if base.text == r"\sum" and rest and (values := _drawn(drafter, head, whole)):
        return draft_total(drafter, values, whole), len(row)
    if base.text == r"\sum" and (listed := _listed_outcome(drafter, head, rest)) and drafter.choose(choices.OUTCOMES):
        body = swap(whole, listed, core(listed))
        with drafter.elsewhere(Survey((body,)), drafter.bound, drafter.within):
            return draft_total(drafter, [core(listed)], body), len(row)
    found = _paired(drafter, ranges_of(head), whole) if below is not EMPTY else _implied_range(drafter, whole)
    if not found and rest and head.text == r"\sum" and (written := _with_a_range(drafter, whole)):
        with drafter.elsewhere(Survey((*drafter.survey.nodes, written)), drafter.bound, drafter.within):
            return drafter.draft(written), len(row)
    if not found or not rest:
        raise UnsupportedError("cannot tell what this runs over", head.span)
    end = _end_of_body(drafter, rest, found, base.text)
    return _over(drafter, OVER[base.text], found, joined("product", rest[:end])), place + 1 + end


def _counts(drafter: Drafter, head: Node) -> bool:
    r"""The t of `\min_{t \le T}` is an index, where the statement has a sum over it."""
    sums = (node for node in drafter.survey.everything if node.kind == "script" and core(node).text == r"\sum")
    own = set(indices_of(head)) if unscripted(head)[1].kind == "chain" else set()
    return bool(own) and own <= conventions.INDEX.intersection(index for node in sums for index in indices_of(node))


def _listed_numbers(below: Node) -> tuple[Node, ...]:
    r"""Those of `r \in \{-1, 1\}`."""
    name, sign, among = below.children if len(below.children) == 3 else (EMPTY,) * 3
    listed = items(among.children[0]) if name.kind == "name" and sign.text == r"\in" and among.text == "{}" else ()
    return listed if len(listed) > 1 and all(unsigned(member).kind == "number" for member in listed) else ()


def _with_a_range(drafter: Drafter, body: Node) -> Node | None:
    """A bare sum runs over the one variable of its densities, or else over a sample."""
    applied = Survey((body,)).applied.items()
    drawn = {
        items(inside, ("|", ";"))[0]
        for key, own in applied
        if key in conventions.DENSITY
        for inside in own
        if inside.kind != "empty"
    }
    if not drawn:
        return over_the_sample(drafter, body)
    name = drawn.pop()
    return (
        None
        if drawn or name.kind != "name"
        else joined("product", [scripted(Node("symbol", r"\sum"), name), bracketed(body)])
    )


def _drawn(drafter: Drafter, head: Node, body: Node) -> list[Node]:
    r"""The names of `\sum_{x, z} p(x, z)`, which run over all the values that they can take."""
    _, below, above = unscripted(head)
    if above is not EMPTY or not speaks_of_densities(drafter):
        return []
    names = [name for item in items(below) for name in items(steps(item)[0][0] if _is_among(item) else item)]
    subscripts = [spell(name) for name in names if is_subscript(body, spell(name))]
    counted = {node.children[0] for node in drafter.survey.everything if node.kind == "group" and node.text == "||"}
    is_data = any(_is_among(item) and item.children[2] in counted for item in items(below))
    if is_data and any(core(item.children[-1]).text not in conventions.DATA for item in items(below) if item.children):
        drafter.reading.traits.add(Trait.FOREIGN_WORD)  # the set may as well be all the values
    is_a_part = any(_is_among(item) and _is_a_part(drafter, item) for item in items(below))
    return names if all(map(lone_name, names)) and not (subscripts or is_data or is_a_part) else []


def _listed_outcome(drafter: Drafter, head: Node, row: Sequence[Node]) -> Node | None:
    r"""The `x_i` of `\sum_i p(x_i) f(x_i)`, where i does nothing else."""
    if drafter.reading.is_asked:  # in a cost they are examples
        return None
    found, body = ranges_of(head) or [], joined("product", row)
    if len(found) != 1 or found[0].low not in (EMPTY, ONE) or found[0].condition is not EMPTY:
        return None
    if found[0].among is not EMPTY or found[0].high.kind not in ("empty", "name") or "/" in (one.text for one in row):
        return None
    weights = takewhile(lambda one: core(one).kind != "word", row)  # under a logarithm it weighs nothing
    for name, bracket in pairwise(weights):
        if core(name).text in conventions.DENSITY and bracket.kind == "group" and is_argument(bracket):
            inside = bracket.children[0]
            value = inside.children[-1] if inside.kind == "chain" and inside.children[1].text == "=" else inside
            is_member = unscripted(value)[1].text == found[0].index and not drafter.survey.is_bare(core(value).text)
            is_member &= len(row) > 2 and not is_capital(core(value).text)  # events need not cover all, nor be apart
            if is_member and not mentions(swap(body, value, core(value)), found[0].index):
                return value
    return None


def _is_a_part(drafter: Drafter, among: Node) -> bool:
    r"""The A of `\sum_{x \in A} p(x)` is an event, and not all the values; nor are both of two sets."""
    name, _, whole = among.children[:3]
    if whole.text in ("A", "B", "E") and core(name).text not in (whole.text.lower(), "u"):
        return True
    sums = (unscripted(node)[1] for node in drafter.statement.everything if core(node).text == r"\sum")
    return any(_is_among(one) and one.children[0] == among.children[0] and one != among for one in sums)


def _is_among(node: Node) -> bool:
    if node.kind != "chain" or node.children[1].text != r"\in":
        return False
    head, *rest = factors(node.children[2])
    return parts_of(head) is not None and (not rest or (len(rest) == 1 and letter(head.text) in RANGES_OF_VALUES))


def _is_over_a_set(drafter: Drafter, word: str, below: Node) -> bool:
    r"""In `\sup_{w \in W}`, nothing is known of W, so it may as well be finite."""
    if word.startswith("arg") or not _is_among(below) or drafter.reading.is_asked:
        return False
    stem = core(below.children[2]).text
    return stem not in conventions.REALS | {r"\Delta"} and r"\mathbb" not in stem and bool(lone_name(below.children[0]))


def _paired(drafter: Drafter, found: list[Range] | None, body: Node) -> list[Range] | None:
    r"""`\sum_{i<j}` runs over both, unless the statement has j outside it."""
    if not found or len(found) > 1 or found[0].condition.kind != "chain":
        return found
    first, other = found[0], found[0].condition.children[2]
    is_index = other.text in conventions.INDEX - drafter.bound and is_subscript(body, other.text)
    if is_index and found[0].condition.children[1].text == r"\ne" and not mentions(body, first.index):
        return [replace(first, index=other.text)]  # the sign reads the same both ways
    is_index &= not (drafter.definition(Name(other.text)) or drafter.declaration(Name(other.text)))
    is_index &= not (drafter.within and other.text in drafter.within.name.patterns)
    if not is_index or _stands_outside(drafter, other.text):
        return found
    return [Range(first.index, high=first.high), replace(first, index=other.text)]


def _stands_outside(drafter: Drafter, index: str) -> bool:
    def outside(node: Node) -> bool:
        row = factors(node)
        end = next((n for n, part in enumerate(row) if core(part).text in OVER and mentions(part, index)), len(row))
        inner = row[:end] if node.kind == "product" else node.children if end else ()
        return node.text == index or any(map(outside, inner))

    return any(map(outside, drafter.survey.nodes))


def _implied_range(drafter: Drafter, body: Node) -> list[Range]:
    r"""A bare `\sum` runs over the one index that is not yet bound."""
    free = [
        text for text in sorted(conventions.INDEX - drafter.bound) if is_subscript(body, text) and has_free(body, text)
    ]
    return [Range(free[0])] if len(free) == 1 else []


def _end_of_body(drafter: Drafter, rest: Sequence[Node], found: list[Range], sign: str) -> int:
    r"""Where it matters, as for `\prod_i x_i \cdot c`, the body ends at a sign after which the index is not used."""
    for place, node in enumerate(rest[1:] if sign != r"\sum" else (), 1):
        starts_another = core(node).text == sign and unscripted(rest[place - 1])[0].text not in OVER
        if starts_another or (node.kind == "operator" and node.text in (r"\cdot", r"\times", "/")):
            if not any(has_free(joined("product", rest[place:]), item.index) for item in found):
                return len(rest) if drafter.choose(choices.LONG_PRODUCT) else place
        elif sign == r"\prod" and node.text == "exp" and core(rest[place - 1]).text not in OVER:
            if not any(has_free(joined("product", rest[place:]), item.index) for item in found):
                return place if drafter.choose(choices.SHORT_PRODUCT) else len(rest)
    return len(rest)


def _over(drafter: Drafter, op: Op, found: list[Range], body: Node) -> Draft:
    first, rest = as_a_tail(found[0], body) if op == "sum" else found[0], found[1:]
    if any(node.kind == "label" and node.text == first.index for node in body.walk()):
        raise UnsupportedError(f"cannot tell how this depends on {first.index}; write that as an argument")
    members: Sequence[Node] = _separate_members(drafter, first, body)
    if first.among.kind == "group" and first.among.text == "{}":
        listed = items(first.among.children[0])
        if any(map(is_dots, listed)):
            first = Range(first.index, listed[0], listed[-1])
        elif all(member.kind in ("number", "signed") for member in listed):
            members = listed
    if members and not rest and op in ("sum", "prod"):
        terms = tuple(drafter.draft(_at_member(body, first.index, member)) for member in members)
        return Draft("add", terms) if op == "sum" else Draft("hadamard", terms, "")
    first = _among_all(drafter, first) if op in ("sum", "prod") else _up_to_a_limit(first)
    low, high = _limits(drafter, first)
    # A name that runs over the members of a set is a number like any other, and not its place in the set.
    is_a_place = is_subscript(body, first.index) and not is_a_law(body, first.index)
    is_value = first.low is EMPTY and first.index not in conventions.INDEX and not is_a_place
    spare = [text for text in "jnikm" if text not in drafter.survey.texts | drafter.bound]
    if op == "sum" and is_value and spare and not rest and _is_one_of_the_weights(drafter, first):
        other = _as_a_member(body, first.index, spare[0])
        return Draft("add", (drafter.draft(body), _over(drafter, op, [Range(spare[0])], other)))
    if is_value and spare and first.condition is EMPTY and first.among is not EMPTY and "'" not in first.index:
        # Each member is one of a family, whose shape its use shows. Names that run together share the index.
        together = [first, *takewhile(lambda other: other.among == first.among and other.low is EMPTY, rest)]
        is_pair = first.among.text in conventions.DATA
        for one in together if is_pair else [first]:
            body = _as_a_member(body, one.index, spare[0])
        first, rest, is_value = Range(spare[0]), rest[(len(together) - 1) * is_pair :], False
    if is_a_law(body, first.index):
        raise UnsupportedError("cannot tell which distributions this runs over")
    with drafter.binding([first.index]), drafter.by_entry(False):
        inner = _over(drafter, op, rest, body) if rest else drafter.draft(body)
        only = ALL if first.condition is EMPTY else condition(drafter, first.condition)
    if only is not ALL and op not in ("sum", "prod"):
        raise UnsupportedError("an extreme over the indices that meet a condition is not known to derive")
    return Draft("over", (inner, low, high, only), Over(op, first.index, is_value, has_free(body, first.index)))


def _as_a_member(body: Node, stem: str, index: str) -> Node:
    name = Node("name", stem)
    return swap(body, name, scripted(name, EMPTY, bracketed(Node("name", index), "()")))


def _is_one_of_the_weights(drafter: Drafter, found: Range) -> bool:
    r"""The w that `\sum_w w^2` is differentiated by is one of its terms, and the sum is then of the others."""
    name = Node("name", found.index)
    is_moved = any(name in one.variables for one in drafter.statement.derivatives)
    is_moved |= drafter.reading.is_asked and drafter.statement.nodes[-1] == name
    return is_moved and found == Range(found.index) and found.index in ("w", r"\theta")


def _up_to_a_limit(found: Range) -> Range:
    _, sign, high = (*found.condition.children, EMPTY, EMPTY, EMPTY)[:3]
    is_a_limit = len(found.condition.children) == 3 and sign.text == r"\le" and found.high is EMPTY
    return Range(found.index, ONE, high) if is_a_limit else found


def _ranges_in(drafter: Drafter) -> list[Range]:
    heads = (node for node in drafter.survey.everything if node.kind == "script" and core(node).text in OVER)
    return [found for head in heads for found in ranges_of(head) or ()]


def _among_all(drafter: Drafter, found: Range) -> Range:
    """A sum over some of the indices, as one over all that has a condition."""
    if found.condition is EMPTY and _is_a_moving_set(drafter, found.among):
        found = Range(found.index, condition=relation(Node("name", found.index), r"\in", found.among))
    elif not _is_outside_a_set(found):
        return found
    whole = (one for one in _ranges_in(drafter) if one.index == found.index and one.among is one.condition is EMPTY)
    return replace(next(whole, Range(found.index, ONE, EVERY_INDEX)), condition=found.condition)


def _is_outside_a_set(found: Range) -> bool:
    return found.among is EMPTY and found.condition.kind == "chain" and found.condition.children[1].text == r"\notin"


def _is_a_moving_set(drafter: Drafter, among: Node) -> bool:
    """`N(i)`, the `S_k` of a sum over k, or a set beside its complement."""
    if among is EMPTY or not is_any_set(drafter, among):
        return False
    is_moving = among.kind == "product" or any(mentions(among, index) for index in drafter.bound)
    return is_moving or any(
        _is_outside_a_set(one) and one.condition.children[2] == among for one in _ranges_in(drafter)
    )


def count_of_members(drafter: Drafter, among: Node) -> Draft | None:
    """The size of such a set, beside a sum over it."""
    if not (_is_a_moving_set(drafter, among) and drafter.survey.is_set(among)):
        return None
    return _over(drafter, "sum", [Range(r"\iota", among=among)], ONE)


def _separate_members(drafter: Drafter, found: Range, body: Node) -> list[Node]:
    """A short range over members that were given shapes one by one is written out."""
    if not (found.low.text.isdigit() and found.high.text.isdigit()) or found.condition is not EMPTY:
        return []
    names = (name_of(parts) for node in body.walk() if (parts := parts_of(node)))
    tables = [drafter.knowledge.declarations(name.template) for name in names if name.patterns]
    if all(any(one.name.patterns for one in table) or len({one.dimensions for one in table}) < 2 for table in tables):
        return []
    values = range(int(found.low.text), int(found.high.text) + 1)
    return [Node("number", str(value)) for value in values] if len(values) <= max(map(len, tables)) else []


def _at_member(body: Node, index: str, member: Node) -> Node:
    return swap(body, Node("name", index), member if member.kind == "number" else bracketed(member, "()"))


def _limits(drafter: Drafter, found: Range) -> tuple[Draft, Draft]:
    among = found.among
    if among.kind == "group" and among.text == "[]" and among.children[0].kind == "name":
        return ALL, drafter.index(among.children[0])
    if among is not EMPTY:
        if any(mentions(among, index) for index in drafter.bound) or not lone_name(among) or r"\mathbb" in spell(among):
            raise UnsupportedError("cannot read the set that this runs over", among.span)
        return ALL, set_size(among)
    if found.high is EMPTY and found.low not in (EMPTY, ONE):
        raise UnsupportedError("this range has no upper limit")
    low, high = (ALL if end is EMPTY else drafter.index(end) for end in (found.low, found.high))
    return low, high


def _optimum(drafter: Drafter, word: str, below: Node, body: Node) -> Draft:
    first, *limits = items(below, (",", ":", ";"))
    others = list(takewhile(lambda node: node.kind != "chain", limits))
    variable, limits = first, limits[len(others) :]
    if first.kind == "chain":
        sides = [side for side in first.children[::2] if lone_name(side)]
        sides += [node for node in first.children[0].walk() if node.kind == "name" and mentions(body, node.text)]
        variable = max(sides, key=lambda side: mentions(body, core(side).text), default=first)
        is_free = first.children[1].text == r"\in" and core(first.children[2]).text in conventions.REALS
        limits += [first] * (not is_free)
    is_read = all(limit.kind == "chain" and limit.children[1].text in COMPARISONS | {r"\in"} for limit in limits)
    is_read = is_read and not any(is_any_set(drafter, one.children[2]) for one in limits if _is_among(one))
    if not all(map(parameter_name, (variable, *others))) or not is_read:
        raise UnsupportedError(f"{word} is known over names, with relations as its constraints", below.span)
    names = [drafter.draft(node) for node in (variable, *others)]
    # A search never lands on the one point that `x \ne 0` leaves out.
    kept = [one for one in limits if word.startswith("arg") or one.children[1].text != r"\ne"]
    constraints = [condition(drafter, limit) for limit in kept]
    return Draft("optimum", (drafter.draft(body), logic("and", *names) if others else names[0], *constraints), word)


def _limit(drafter: Drafter, below: Node, body: Node) -> Draft:
    if below.kind != "chain" or below.children[1].text not in APPROACHES or not lone_name(below.children[0]):
        raise UnsupportedError(r"a limit needs a name and a point, as in \lim_{x \to 0}", below.span)
    variable, (point, which, side) = below.children[0], unscripted(below.children[2])
    point, side = (scripted(point, which), side) if side.text in ("+", "-") else (below.children[2], EMPTY)
    if point.text == r"\infty" and is_subscript(body, spell(variable)) and not _is_only_an_order(body, variable):
        raise UnsupportedError("the limit of a sequence is not known to derive")
    if spell(variable).startswith(r"\Delta") and any(node.text == r"\sum" for node in body.walk()):
        raise UnsupportedError("the limit of a Riemann sum is not known to derive")
    drafter.reading.traits.add(Trait.DERIVATIVE)
    return Draft(
        "limit",
        (drafter.draft(body), drafter.draft(point), drafter.draft(variable)),
        side.text or APPROACHES[below.children[1].text],
    )


def _is_only_an_order(body: Node, variable: Node) -> bool:
    scripts = (unscripted(node) for node in body.walk() if node.kind == "script")
    return all(base.text == "‖‖" for base, below, _ in scripts if mentions(below, variable.text))

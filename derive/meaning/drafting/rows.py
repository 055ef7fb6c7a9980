"""A flat row of factors, and a sum of such rows: which are operators, and how far each reaches."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from derive.core.term import MINUS_ONE, ZERO
from derive.errors import UnsupportedError
from derive.meaning import choices, leibniz, ranges, vocabulary
from derive.meaning.drafting import ellipses
from derive.meaning.drafting.draft import Draft, constant
from derive.meaning.drafting.drafter import Drafter
from derive.meaning.drafting.scripts import function, times
from derive.meaning.knowledge.heads import is_numeric
from derive.meaning.trees import bracketed, core, factors, is_dots, joined, mentions, spell, unbracketed, unsigned
from derive.syntax.tree import Node

TIMES = frozenset({r"\cdot", r"\times", "*"})
SLASHES = ("/", r"\div")
BY_ENTRY = frozenset({r"\odot", r"\oslash", r"\circ"})
EXTREMES = {r"\wedge": "min", r"\vee": "max"}
LOOSE = BY_ENTRY | {r"\otimes", r"\bmod", *EXTREMES}
OPERATOR_SYMBOLS = frozenset({r"\sum", r"\prod", r"\int", r"\nabla", r"\partial"})
Unit = tuple[str, Draft]  # with the sign before it: none between factors that touch, and a space between others


def is_operator(node: Node) -> bool:
    """Whether a node acts on what follows it."""
    return node.text in OPERATOR_SYMBOLS or (node.kind == "word" and vocabulary.is_function(node.text))


def draft_sum(drafter: Drafter, node: Node) -> Draft:
    if any(map(is_dots, (node := ellipses.with_dots_apart(node)).children)):
        return drafter.draft(ellipses.close_sum(drafter, node))
    terms = [drafter.draft(term) for term in _regrouped(drafter, list(node.children))]
    return Draft("add", tuple(terms)) if len(terms) > 1 else terms[0]


def _regrouped(drafter: Drafter, terms: list[Node]) -> list[Node]:
    r"""Let a `\sum` or an integral reach over the later terms that have its index or its `dx`."""
    for place, term in enumerate(terms[:-1]):
        row = list(factors(unsigned(term)))
        if _awaits_its_body(row[-1]) and terms[place + 1].kind == "signed":  # `\max_p -f(p)`
            body = Node("group", "[]", (joined("sum", terms[place + 1 :]),), row[-1].end, terms[-1].end)
            merged = joined("product", [*row, body])
            return [*terms[:place], replace(term, children=(merged,)) if term.kind == "signed" else merged]
        found = _reach(drafter, row, terms[place + 1 :]) if len(row) > 1 else None
        if found is None:
            continue
        head, count = found
        inside = joined("sum", [joined("product", row[head + 1 :]), *terms[place + 1 : place + 1 + count]])
        merged = joined("product", [*row[: head + 1], Node("group", "[]", (inside,), row[head].end, inside.end)])
        merged = replace(term, children=(merged,)) if term.kind == "signed" else merged
        return [*terms[:place], merged, *_regrouped(drafter, terms[place + 1 + count :])]
    return terms


def _awaits_its_body(node: Node) -> bool:
    return node.kind == "script" and core(node).text in (*ranges.OVER, "lim")


def _reach(drafter: Drafter, row: list[Node], later: list[Node]) -> tuple[int, int] | None:
    """The place of the operator that reaches on, and how many terms it takes."""
    for head, node in enumerate(row[:-1]):
        sign = core(node).text
        if sign == r"\sum":
            indices = [index for index in ranges.indices_of(node) if index not in drafter.bound]
            reached = [n for n, term in enumerate(later, 1) if any(ranges.has_free(term, i) for i in indices)]
            if reached and not drafter.choose(choices.SHORT_SUM):
                return head, reached[-1]
        elif sign in ("argmin", "argmax", "min", "max") and ranges.is_optimum(node, joined("product", row[head + 1 :])):
            repeats = (
                n for n, term in enumerate(later) if any(core(one).text == sign and one.children for one in term.walk())
            )
            if count := next(repeats, len(later)):
                return head, count
        elif sign == r"\int" and not ranges.differential_in(row[head + 1 :]):
            for count, term in enumerate(later, 1):
                if ranges.differential_in(factors(unsigned(term))):
                    return head, count
        elif head == 0 and (variable := leibniz.variable_of_operator(node)) and core(row[1]).kind != "group":
            if not any(map(leibniz.has_derivative, later)) and any(mentions(term, variable) for term in later):
                is_idle = sign == "lim" and not any(mentions(factor, variable) for factor in row[1:])
                if is_idle or drafter.choose(choices.LONG_DERIVATIVE):
                    return head, len(later)
    return None


def draft_product(drafter: Drafter, node: Node) -> Draft:
    row = leibniz.as_fractions(list(factors(node)))
    if any(map(is_dots, row)):
        return drafter.draft(ellipses.close_product(drafter, row))
    if any(first.kind == second.kind == "matrix" and second.text == ".." for first, second in pairwise(row)):
        raise UnsupportedError("an array with no brackets stands beside another; write them as the blocks of one")
    is_mixed = len(row) == 2 and row[0].kind == "number" and row[1].kind == "fraction"
    if is_mixed and all(part.kind == "number" for part in row[1].children) and drafter.choose(choices.MIXED_NUMBER):
        return Draft("add", tuple(map(drafter.draft, row)))
    if _may_be_numbered(drafter, row) and drafter.choose(choices.ITEM_NUMBER):
        return drafter.draft(joined("product", row[1:]))
    if _is_zero_log_zero(row):
        return constant(ZERO)
    row = _with_whole_numbers(row)
    if any(first.text == "%" and second.kind == "number" for first, second in pairwise(row)):
        raise UnsupportedError(r"cannot tell a per cent sign from a remainder; write \bmod for that")
    is_by_entry = any(factor.kind == "operator" and factor.text in BY_ENTRY for factor in row)
    with drafter.by_entry(is_by_entry or (drafter.is_by_entry and len(row) == 1)):
        return _combined(drafter, _units(drafter, row))


def _may_be_numbered(drafter: Drafter, row: list[Node]) -> bool:
    """`(2) (uv)' = u'v + uv'`, in a list of rules."""
    is_first = row[0].start <= 1 and drafter.survey is drafter.statement and not drafter.reading.is_asked
    is_a_number = row[0].text == "()" and row[0].children[0].text in tuple("23456789")
    return is_first and is_a_number and len(row) > 1 and row[1].kind != "operator" and not is_numeric(row[1])


def _is_zero_log_zero(row: list[Node]) -> bool:
    """In an entropy, that is 0."""
    own = [unbracketed(node) for node in row if node.text not in TIMES]
    return len(own) == 3 and own[0].text == own[2].text == "0" and core(own[1]).text in ("log", "ln")


def _with_whole_numbers(row: list[Node]) -> list[Node]:
    r"""In `8 \times 10^3 / 2 \times 10^2`, what follows the slash is one number."""
    powers = [place for place, node in enumerate(row) if node.kind == "script" and node.children[0].text == "10"]
    for place in powers[:0:-1]:
        if (
            place > 3
            and row[place - 3].text == "/"
            and row[place - 2].kind == "number"
            and row[place - 1].text in TIMES
        ):
            row[place - 2 : place + 1] = [bracketed(joined("product", row[place - 2 : place + 1]))]
    return row


def refuse_lone_operator(drafter: Drafter, row: Sequence[Node], place: int) -> None:
    if is_operator(core(row[place])):
        raise UnsupportedError(f"cannot tell what {spell(core(row[place]))} acts on", row[place].span)


def _is_mode(sign: str) -> bool:
    return sign.startswith(r"\times_")


def _units(drafter: Drafter, row: Sequence[Node]) -> list[Unit]:
    units: list[Unit] = []
    place, sign = 0, ""
    while place < len(row):
        node = row[place]
        if node.kind == "operator":
            sign = node.text
            if not (sign in TIMES | LOOSE or sign in SLASHES or _is_mode(sign)) or not units or place + 1 == len(row):
                raise UnsupportedError(f"cannot read {sign} here", node.span)
            place += 1
            continue
        if place and not sign:
            before = row[place - 1]
            if node.kind == before.kind == "number":
                raise UnsupportedError("two numbers stand side by side", (before.start, node.end))
            is_apart = before.kind != "number" and before.end < node.start
            sign = " " * (is_apart or "group" in (core(before).kind, core(node).kind) or is_operator(core(node)))
        draft, end = drafter.factor(row, place)
        is_an_operator = node.kind == "word" or core(node).text.startswith(r"\mathcal")
        if is_an_operator and end == place + 1 < len(row) and row[end].kind != "operator":
            drafter.reading.traits.add(choices.Trait.FOREIGN_WORD)  # it may act on what follows
        place = end
        units.append((sign, draft))
        sign = ""
    return units


def _combined(drafter: Drafter, units: list[Unit]) -> Draft:
    r"""`\odot` binds more loosely than a product, and a slash takes the factors that stand side by side after it."""
    cut = max((place for place, (sign, _) in enumerate(units) if sign in LOOSE or _is_mode(sign)), default=0)
    if cut:
        sign = units[cut][0]
        if sign in EXTREMES and all(draft.op in ("name", "call", "differential") for _, draft in units):
            drafter.reading.traits.add(choices.Trait.FOREIGN_WORD)  # it may join forms, or truths
        return _loosely_joined(
            sign, _combined(drafter, units[:cut]), _combined(drafter, [("", units[cut][1]), *units[cut + 1 :]])
        )
    merged: list[Unit] = []
    place = 0
    while place < len(units):
        sign, draft = units[place]
        place += 1
        if sign in SLASHES:
            end = _end_of_denominator(drafter, units, place, merged[-1][1].op == "term")
            if end > place:
                draft, place = times(draft, *(unit for _, unit in units[place:end])), end
        merged.append(("/" if sign in SLASHES else sign, draft))
    if len(merged) == 1:
        return merged[0][1]
    signs = tuple(r"\odot" if drafter.is_by_entry and sign in ("", " ") else sign for sign, _ in merged)
    return Draft("product", tuple(draft for _, draft in merged), signs)


def _loosely_joined(sign: str, left: Draft, right: Draft) -> Draft:
    if sign in EXTREMES:
        return function(EXTREMES[sign], left, right)
    if sign == r"\otimes":
        return Draft("kron", (left, right))
    if sign == r"\bmod":
        return Draft("add", (left, Draft("neg", (times(right, function("floor", Draft("divide", (left, right)))),))))
    if _is_mode(sign):
        axis = sign.removeprefix(r"\times_").strip("{}")
        if not axis.isdigit():
            raise UnsupportedError("a mode product needs the number of its axis")
        return Draft("mode", (left, right), int(axis))
    return Draft(
        "hadamard", (left, Draft("entry_power", (right, constant(MINUS_ONE))) if sign == r"\oslash" else right), sign
    )


def _end_of_denominator(drafter: Drafter, units: list[Unit], start: int, is_after_number: bool) -> int:
    """`a/bc` has `bc` under the line, but `1/2 x`, `a/b c` and `1/(2m) x` have one factor there."""

    def end(signs: tuple[str, ...]) -> int:
        ends = (n for n in range(start, len(units)) if units[n][0] not in signs or units[n][1].op == "transpose")
        return next(ends, len(units))

    longest, first = end(("", " ")), units[start - 1][1]
    usual = start if is_after_number and first.op == "term" and first.data.op == "num" else min(end(("",)), longest)
    if longest > start and drafter.choose(choices.SLASH):
        return longest if usual == start else start
    return usual

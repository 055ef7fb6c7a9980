"""A flat row of factors: which of them are operators, and how far each reaches."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from derive.core import build
from derive.core.operators import apply
from derive.core.term import MINUS_ONE, Term
from derive.errors import UnsupportedError
from derive.meaning import arithmetic, calls, choices, derivatives, differentials, ellipses, functions, ranges
from derive.meaning.names import core, factors, joined, letter, mentions, parts_of, spell
from derive.meaning.reader import Reader
from derive.syntax.tree import Node

TIMES = frozenset({r"\cdot", r"\times", "*"})
BY_ENTRY = frozenset({r"\odot", r"\oslash", r"\circ"})
OPERATOR_SYMBOLS = frozenset({r"\sum", r"\prod", r"\int", r"\nabla", r"\partial"})


def is_operator(node: Node) -> bool:
    """Whether a node acts on what follows it."""
    return node.text in OPERATOR_SYMBOLS or (node.kind == "word" and functions.is_function(node.text))


def size_of_set(reader: Reader, node: Node) -> Term | None:
    parts = parts_of(node)
    if parts and (
        parts.stem.startswith(r"\mathcal") or (parts.stem == letter(parts.stem) and reader.survey.is_set(node))
    ):
        return ranges.set_size(node)
    return None


def regroup(reader: Reader, terms: list[Node]) -> list[Node]:
    r"""Let a `\sum` or an integral reach over the later terms that have its index or its `dx`."""
    for place, term in enumerate(terms[:-1]):
        row = list(factors(term.children[0] if term.kind == "signed" else term))
        found = _reach(reader, row, terms[place + 1 :])
        if found is None:
            continue
        head, count = found
        body = Node(
            "group", "[]", (joined("sum", [joined("product", row[head + 1 :]), *terms[place + 1 : place + 1 + count]]),)
        )
        body = replace(body, start=row[head].end, end=terms[place + count].end)
        merged = joined("product", [*row[: head + 1], body])
        merged = replace(term, children=(merged,)) if term.kind == "signed" else merged
        return [*terms[:place], merged, *regroup(reader, terms[place + 1 + count :])]
    return terms


def _reach(reader: Reader, row: list[Node], later: list[Node]) -> tuple[int, int] | None:
    for head, node in enumerate(row[:-1]):
        if core(node).text == r"\sum":
            indices = [index for index in ranges.indices_of(node) if index not in reader.bound]
            count = max(
                (n + 1 for n, term in enumerate(later) if any(ranges.has_free(term, i) for i in indices)), default=0
            )
            if count and not reader.choose(choices.SHORT_SUM):
                return head, count
        elif core(node).text in ("argmin", "argmax", "min", "max") and ranges.is_optimum(
            node, joined("product", row[head + 1 :])
        ):
            repeats = (
                n
                for n, term in enumerate(later)
                if any(core(inner).text == core(node).text and inner.kind == "script" for inner in term.walk())
            )
            if count := next(repeats, len(later)):
                return head, count
        elif core(node).text == r"\int" and not ranges.differential_in(row[head + 1 :]):
            for count, term in enumerate(later, 1):
                if ranges.differential_in(factors(term.children[0] if term.kind == "signed" else term)):
                    return head, count
        elif head == 0 and (variable := derivatives.variable_of_operator(node)) and core(row[1]).kind != "group":
            rest_is_plain = not any(map(derivatives.has_derivative, later))
            if (
                rest_is_plain
                and any(mentions(term, variable) for term in later)
                and reader.choose(choices.LONG_DERIVATIVE)
            ):
                return head, len(later)
    return None


def read_product(reader: Reader, node: Node) -> Term:
    row = derivatives.as_fractions(list(factors(node)))
    if any(map(ellipses.is_dots, row)):
        return reader.read(ellipses.close_product(row))
    if (
        len(row) == 2
        and row[0].kind == "number"
        and _is_proper_fraction(row[1])
        and reader.choose(choices.MIXED_NUMBER)
    ):
        return build.add(reader.read(row[0]), reader.read(row[1]))
    if any(first.text == "%" and second.kind == "number" for first, second in pairwise(row)):
        raise UnsupportedError("a remainder is not known to derive")
    is_by_entry = any(factor.kind == "operator" and factor.text in BY_ENTRY for factor in row)
    with reader.by_entry(is_by_entry or (reader.entrywise and len(row) == 1)):
        return _combine(reader, _units(reader, row))


def _is_proper_fraction(node: Node) -> bool:
    return node.kind == "fraction" and all(child.kind == "number" for child in node.children)


def _units(reader: Reader, row: Sequence[Node]) -> list[tuple[str, Term]]:
    """Each factor with the sign before it: none between factors that touch, and a space between others."""
    units: list[tuple[str, Term]] = []
    place, sign = 0, ""
    while place < len(row):
        node = row[place]
        if node.kind == "operator":
            sign = node.text
            if sign not in TIMES | BY_ENTRY | {"/", r"\div", r"\otimes"} or not units or place + 1 == len(row):
                raise UnsupportedError(f"cannot read {sign} here", node.span)
            place += 1
            continue
        if place and not sign:
            before = row[place - 1]
            if node.kind == before.kind == "number":
                raise UnsupportedError("two numbers stand side by side", (before.start, node.end))
            is_apart = before.kind != "number" and before.end < node.start
            sign = " " * (is_apart or "group" in (core(before).kind, core(node).kind) or is_operator(core(node)))
        term, place = read_unit(reader, row, place)
        units.append((sign, term))
        sign = ""
    return units


def read_unit(reader: Reader, row: Sequence[Node], place: int) -> tuple[Term, int]:
    """The factor that starts at `place`, with all that it reaches over, and where the next starts."""
    operators = (ranges.read_big_operator, derivatives.read_derivative, differentials.read_differential)
    for rule in (*operators, calls.read_call, functions.read_function):
        if found := rule(reader, row, place):
            return found
    if is_operator(core(row[place])):
        raise UnsupportedError(f"cannot tell what {spell(core(row[place]))} acts on", row[place].span)
    return reader.read(row[place]), place + 1


def _combine(reader: Reader, units: list[tuple[str, Term]]) -> Term:
    r"""`\odot` binds more loosely than a product, and a slash takes the factors that stand side by side after it."""
    cuts = [place for place, (sign, _) in enumerate(units) if place and (sign in BY_ENTRY or sign == r"\otimes")]
    if cuts:
        sign = units[cuts[-1]][0]
        left, right = (
            _combine(reader, units[: cuts[-1]]),
            _combine(reader, [("", units[cuts[-1]][1]), *units[cuts[-1] + 1 :]]),
        )
        if sign == r"\otimes":
            for term in (left, right):
                reader.shapes.promote(term)
            reader.traits.add(choices.Trait.FOREIGN_WORD)  # some write an outer or entrywise product so
            return apply("kron", left, right)
        if sign == r"\circ" and (left.is_scalar or right.is_scalar):
            raise UnsupportedError(r"a composition with \circ is not known to derive; write f(g(x))")
        return arithmetic.hadamard(reader, [left, build.power(right, MINUS_ONE) if sign == r"\oslash" else right])
    terms: list[Term] = []
    dotted: list[bool] = []
    place = 0
    while place < len(units):
        sign, term = units[place]
        place += 1
        if sign in ("/", r"\div"):
            end = _end_of_denominator(reader, units, place, terms[-1].op == "num")
            if end > place:
                term, place = build.mul(term, *(unit for _, unit in units[place:end])), end
            if term.is_scalar:
                term = build.power(term, MINUS_ONE)
            else:
                terms, dotted, term = (
                    [],
                    [],
                    arithmetic.divide(reader, arithmetic.multiply(reader, terms, dotted), term),
                )
        terms.append(term)
        dotted.append(sign in TIMES)
        if sign == r"\times" and len(terms) > 1 and term.is_vector and terms[-2].is_vector:
            raise UnsupportedError("the cross product is not known to derive")
    return terms[0] if len(terms) == 1 else arithmetic.multiply(reader, terms, dotted)


def _end_of_denominator(reader: Reader, units: list[tuple[str, Term]], start: int, is_after_number: bool) -> int:
    """`a/bc` has `bc` under the line, but `1/2 x`, `a/b c` and `1/(2m) x` have one factor there."""

    def end(signs: tuple[str, ...]) -> int:
        return next(
            (n for n in range(start, len(units)) if units[n][0] not in signs or not units[n][1].is_scalar), len(units)
        )

    longest = end(("", " ")) if units[start - 1][1].is_scalar else start
    usual = start if is_after_number and units[start - 1][1].op == "num" else min(end(("",)), longest)
    if longest > start and reader.choose(choices.SLASH):
        return longest if usual == start else start
    return usual

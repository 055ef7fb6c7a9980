r"""Orders of growth that are made of powers and logarithms: `n \cdot O(n^{-2}) + \log n / n = O(\log n / n)`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import count, product

from derive.checking.question import Test
from derive.core import build
from derive.core.context import Context
from derive.core.term import ZERO, Term
from derive.meaning import conventions
from derive.meaning.names import letter, stem_of
from derive.meaning.outline.roles import order_of
from derive.meaning.trees import bracketed, joined
from derive.syntax.tree import Node

LARGE = frozenset("T t n N m M d K k".split())
SMALL = frozenset(r"h \epsilon \varepsilon \delta \eta".split())
SPEEDS = (0, 1, 2, 5)  # each name that moves is some power of one that grows
MAX_MOVING = 3
NOT_SHOWN = "these orders of growth were not shown to agree"

Rate = tuple[Fraction, Fraction]  # the power of what grows, and that of its logarithm


class _UnknownRateError(Exception):
    pass


def with_constants(side: Node) -> Node:
    """Each `O(g)` as g times a number of its own, so that no two cancel."""
    numbers = count(1)

    def replaced(node: Node) -> Node:
        row = list(map(replaced, node.children))
        for place in reversed(range(len(row) - 1) if node.kind == "product" else ()):
            if (
                (found := order_of(joined("product", row[place : place + 2])))
                and found[0] == "O"
                and "tilde" not in row[place].text
            ):
                number = next(numbers)
                factors = [Node("number", f"1.{number**3 + 36}"), Node("operator", r"\cdot"), bracketed(found[1], "()")]
                row[place : place + 2] = [bracketed(joined("product", factors))]
        return joined("product", row) if node.kind == "product" else replace(node, children=tuple(row)) if row else node

    return replaced(side)


def of_that_order(sign: str, terms: Sequence[Term], context: Context) -> Iterator[Test]:
    """Nothing, unless all that moves plainly grows or plainly shrinks, and the rates are known."""
    try:
        own, bound = (_written_out(term, context) for term in terms[:2])
        moving = sorted(bound.free | {name for name in own.free if _direction(name)}, key=build.spell)
        if own.free.isdisjoint(bound.free) or len(moving) > MAX_MOVING or not all(map(_direction, moving)):
            return
        paths = [
            speeds for speeds in product(SPEEDS, repeat=len(moving)) if all(speeds) or (any(speeds) and sign != "o")
        ]
        ways = ({name: speed * _direction(name) for name, speed in zip(moving, path, strict=True)} for path in paths)
        pairs = [(_rate(own, way, sign == r"\Theta"), _rate(bound, way, True)) for way in ways]
    except _UnknownRateError:
        return
    is_met = {"O": tuple.__le__, "o": tuple.__lt__, r"\Theta": tuple.__eq__}[sign]
    missed = build.num(sum(not is_met(*pair) for pair in pairs))
    said = (f"{name.data} {'grows' if _direction(name) > 0 else 'shrinks'}" for name in moving)
    yield Test(missed, "=", ZERO, Context(), reading=f"orders as {' and '.join(said)}", doubt=NOT_SHOWN)


def _direction(name: Term) -> int:
    return (name.data in LARGE) - (name.data in SMALL)


def _written_out(term: Term, context: Context, depth: int = 8) -> Term:
    if term.op == "sym" and (found := context.lookup(term)) and depth:
        return _written_out(build.substitute(found[0].body, found[1]), context, depth - 1)
    is_a_constant = term.op == "sym" and letter(stem_of(term.data)) in conventions.CONSTANT | conventions.SCALE
    if not term.is_scalar or (term.op == "sym" and (term.args or not (is_a_constant or _direction(term)))):
        raise _UnknownRateError
    if term.op not in ("sym", "num", "const", "add", "mul", "pow", "log") or context.lookup(term):
        raise _UnknownRateError
    return term.with_args(tuple(_written_out(arg, context, depth) for arg in term.args)) if term.args else term


def _rate(term: Term, way: Mapping[Term, int], is_exact: bool) -> Rate:
    """Or else an upper bound on it, which terms that cancel do not spoil."""
    if term.op == "sym" or not any(way.get(name) for name in term.free):
        return Fraction(way.get(term, 0)), Fraction(0)
    if term.op == "pow" and term.args[1].op == "num":
        power, logs = _rate(term.args[0], way, is_exact or term.args[1].value < 0)
        return power * term.args[1].value, logs * term.args[1].value
    if term.op == "log" and _rate(term.args[0], way, True)[0]:
        return Fraction(0), Fraction(1)
    if term.op not in ("add", "mul"):
        raise _UnknownRateError
    rates = [_rate(arg, way, is_exact) for arg in term.args]
    if term.op == "mul":
        return sum((rate[0] for rate in rates), Fraction(0)), sum((rate[1] for rate in rates), Fraction(0))
    leading = [arg for arg, rate in zip(term.args, rates, strict=True) if rate == max(rates)]
    if (
        is_exact
        and len(leading) > 1
        and any(node.op == "num" and node.value < 0 for arg in leading for node in _scales(arg))
    ):
        raise _UnknownRateError
    return max(rates)


def _scales(term: Term) -> Iterator[Term]:
    yield term
    for arg in term.args if term.op in ("add", "mul") else ():
        yield from _scales(arg)

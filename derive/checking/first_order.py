"""`f(x + dx) - f(x) = f'(x) dx` drops what is of higher order in its differentials, as everyone understands."""

from collections.abc import Iterator

from derive.checking.question import Test
from derive.core import build
from derive.core.context import Context
from derive.core.term import ZERO, Term
from derive.meaning.building.derivatives import CHANGE

SCALE = build.sym("scale of the changes")


def to_first_order(left: Term, right: Term, context: Context) -> Iterator[Test]:
    changes = sorted((name for name in left.free if name.name.startswith(CHANGE)), key=build.spell)
    sums = (node for node in left.walk() if node.op == "add")
    if any(change in node.args for node in sums for change in changes):
        scaled = build.substitute(left, {change: build.mul(SCALE, change) for change in changes})
        linear = build.add(build.at(scaled, SCALE, ZERO), build.at(build.diff(scaled, SCALE), SCALE, ZERO))
        yield Test(linear, "=", right, context, reading="the left side to first order in its differentials")

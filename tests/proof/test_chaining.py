"""Whatever the chaining of links accepts holds at every point that meets them."""

import math
import random

import pytest

from derive.core import build
from derive.core.operators import apply
from derive.core.sketches import Link, Names, sketched
from derive.core.term import ONE, ZERO
from derive.proof.chaining import chain

a, b, c, x, n, i = map(build.sym, "abcxni")
NAMES = Names(frozenset("cn"), frozenset("cn"))
POSITIVE = [build.rel(ZERO, "<", c)]
OVER_X = sketched("written", "", x)
POINTS = (-1.5, 0.3, 2.0)  # that x runs over, under a mean or a supremum
CONTEXTS = [
    lambda t: build.add(t, x),
    lambda t: build.sub(ONE, t),
    lambda t: build.mul(c, t),
    lambda t: build.mul(x, t),
    lambda t: build.mul(t, t),
    lambda t: build.div(c, t),
    lambda t: build.div(ONE, build.add(t, c)),
    lambda t: build.power(t, build.num(3)),
    build.sqrt,
    lambda t: apply("exp", t),
    lambda t: apply("log", t),
    lambda t: sketched("size", "bars ", t),
    lambda t: sketched("size", "norm ", build.add(t, c)),
    lambda t: sketched("larger", "", t, c),
    lambda t: sketched("function", "f", t),
    lambda t: sketched("mean", "", build.mul(t, x), OVER_X),
    lambda t: sketched("mean", "", build.add(t, x), OVER_X),
    lambda t: sketched("greatest", "", build.sub(t, x), OVER_X),
    lambda t: sketched("greatest", "", build.mul(x, t), OVER_X),
    lambda t: build.over("sum", build.mul(t, c), i, ONE, n),
]


def value(term, point):
    """Raises ValueError or ZeroDivisionError where it is not defined."""
    if term.op in ("num", "sym"):
        return float(term.value) if term.op == "num" else point[term.name]
    kind = term.name.split()[0] if term.op == "call" else term.op
    if kind in ("mean", "greatest"):
        each = [value(term.args[0], point | {"x": own}) for own in POINTS]
        return max(each) if kind == "greatest" else sum(each) / len(each)
    if kind == "sum":
        return point["n"] * value(term.args[0], point)
    rules = {"add": lambda *parts: sum(parts), "mul": lambda *parts: math.prod(parts), "pow": math.pow}
    rules |= {"exp": math.exp, "log": math.log, "size": abs, "larger": max, "function": math.sin}
    return rules[kind](*(value(arg, point) for arg in term.args))


def is_ever_false(goal, link, rng):
    for _ in range(60):
        point = {name: rng.uniform(-3, 3) for name in "abx"} | {"c": rng.uniform(0.1, 3), "n": 3}
        point["a"], point["b"] = sorted((point["a"], point["b"])) if link.relation != "=" else [point["a"]] * 2
        try:
            low, high = (value(side, point) for side in goal.args)
        except (ValueError, ZeroDivisionError, OverflowError):
            continue
        if low > high + 1e-9 * (1 + abs(high)):
            return True
    return False


@pytest.mark.parametrize("seed", range(4))
def test_a_bound_is_put_in_only_where_the_whole_is_monotone(seed):
    rng, accepted = random.Random(seed), 0
    for _ in range(120):
        link, sides = build.rel(a, rng.choice(["=", r"\le", r"\le"]), b), [a, b]
        for context in rng.choices(CONTEXTS, k=rng.randint(1, 3)):
            sides = list(map(context, sides))
        goal = build.rel(sides[0], rng.choice([r"\le", r"\ge"]), sides[1])
        if chain(goal, [Link(link, "")], POSITIVE, NAMES) is not None:
            accepted += 1
            assert not is_ever_false(goal, link, rng), goal
    assert accepted > 30


def test_links_are_added_up_and_only_those_that_are_needed_are_given():
    p, q, r = (sketched("function", name, x) for name in "pqr")
    links = [Link(build.rel(p, r"\le", build.mul(c, q)), "first"), Link(build.rel(a, "<", b), "idle")]
    links.append(Link(build.rel(q, "<", r), "second"))
    goal = build.rel(p, "<", build.mul(c, r))
    assert {link.latex for link in chain(goal, links, POSITIVE, NAMES)} == {"first", "second"}
    assert chain(goal, links, [], NAMES) is None
    assert chain(goal, links[:2], POSITIVE, NAMES) is None


def test_a_factor_that_may_be_zero_is_not_cancelled():
    link = Link(build.rel(build.mul(a, x), "=", build.mul(b, x)), "")
    assert chain(build.rel(a, "=", b), [link], [], NAMES) is None
    assert chain(build.rel(a, "=", b), [link], [build.rel(ZERO, "<", x)], NAMES) == (link,)


def test_what_pins_a_name_is_not_used_where_that_name_is_bound():
    link = Link(build.rel(x, "=", a), "", pins=frozenset("x"))
    left, right = (sketched("mean", "", sketched("function", "f", name), OVER_X) for name in (x, a))
    assert chain(build.rel(left, "=", right), [link], [], NAMES) is None

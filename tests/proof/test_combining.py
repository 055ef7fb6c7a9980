"""Whatever is accepted as a combination of bounds and squares holds at every point that meets the bounds."""

import random

import numpy as np
import pytest

from derive.core import build
from derive.core.sketches import EUCLIDEAN, INNER, OVERALL, Link, Names, sketched
from derive.core.term import ONE, TWO, ZERO
from derive.proof.combining import combine

a, c, u, v, w, z = map(build.sym, "acuvwz")
NAMES = Names(*[frozenset("ac")] * 3)
FACTS = [build.rel(ZERO, "<", c), build.rel(ZERO, "<", a), build.rel(a, r"\le", ONE)]
FACTORS = [ONE, TWO, build.num(3), c, a, build.div(ONE, c), build.add(ONE, c), build.sub(ONE, a), build.mul(a, a)]
POINTS, OUTCOMES = 4000, 2


def square(vector):
    return build.power(sketched("size", EUCLIDEAN, vector), TWO)


def mean(term):
    return sketched("mean", OVERALL, term, sketched("written", "", build.sym("E")))


def value(term, point):
    """The axes are the point, the outcome and the entry."""
    if term.op in ("num", "sym"):
        return float(term.value) if term.op == "num" else point[term.name]
    kind = term.name.split()[0] if term.op == "call" else term.op
    if kind == "mean":
        return value(term.args[0], point).mean(axis=1, keepdims=True)
    parts = [value(arg, point) for arg in term.args]
    if kind in ("size", "word"):
        product = (parts[0] * parts[-1]).sum(axis=2, keepdims=True)
        return np.sqrt(product) if kind == "size" else product
    return {
        "add": lambda: sum(parts),
        "mul": lambda: np.prod(np.broadcast_arrays(*parts), axis=0),
        "pow": lambda: parts[0] ** parts[1],
    }[kind]()


def slack(relation, point):
    gap = value(relation.args[1], point) - value(relation.args[0], point) + np.zeros((POINTS, 1, 1))
    return gap.min(axis=(1, 2))


def random_part(rng):
    first, second = rng.sample([u, v, w, z], 2)
    scaled = build.mul(rng.choice(FACTORS), second)
    return rng.choice([square(first), square(build.sub(first, scaled)), sketched("word", INNER, first, second)])


def random_side(rng, count):
    return build.add(*(build.mul(rng.choice(FACTORS), random_part(rng)) for _ in range(count)))


@pytest.mark.parametrize("seed", range(3))
def test_a_true_combination_is_found_and_one_with_a_slip_is_accepted_only_if_it_still_holds(seed):
    rng, draws = random.Random(seed), np.random.default_rng(seed)
    point = {
        name: draws.normal(size=(POINTS, OUTCOMES, 2)) * np.exp(draws.normal(size=(POINTS, 1, 1))) for name in "uvwz"
    }
    point |= {"c": np.exp(draws.normal(0, 2, (POINTS, 1, 1))), "a": draws.uniform(size=(POINTS, 1, 1))}
    found = refused = 0
    for _ in range(25):
        link = build.rel(random_part(rng), r"\le", random_side(rng, 2))
        multiple, spare = rng.choice(FACTORS), square(build.sub(*rng.sample([u, v, w], 2)))
        around = rng.choice([mean, lambda term: term])
        for is_slipped in (False, True):
            low = build.mul(rng.choice(FACTORS) if is_slipped else multiple, link.args[0])
            high = build.add(
                build.mul(multiple, link.args[1]), build.neg(spare) if is_slipped and rng.random() < 0.3 else spare
            )
            goal = build.rel(around(low), r"\le", around(high))
            if combine(goal, [Link(link, "")], FACTS, NAMES) is None:
                refused += 1
                continue
            found += not is_slipped
            assert (slack(goal, point)[slack(link, point) >= 0] > -1e-6).all(), (goal, link)
    assert found > 18
    assert refused > 10


def test_a_sign_that_the_facts_leave_open_is_not_taken():
    link = Link(build.rel(square(u), r"\le", square(v)), "")
    goal = build.rel(build.mul(build.sub(ONE, a), square(u)), r"\le", build.mul(build.sub(ONE, a), square(v)))
    assert combine(goal, [link], FACTS, NAMES) == (link,)
    almost = [*FACTS[:2], build.rel(a, r"\le", build.div(build.num(1001), build.num(1000)))]
    assert combine(goal, [link], almost, NAMES) is None

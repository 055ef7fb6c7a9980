"""Short ways to build the terms of a test."""

from fractions import Fraction

from derive.core import build as b
from derive.core.build import expect, matmul, num, over, power, sub, sym, transpose
from derive.core.context import Context, Definition
from derive.core.operators import apply
from derive.core.term import ONE, TWO, Term
from derive.numeric.compare import compare

LE, GE = r"\le", r"\ge"
i, j, k, t, m, n = map(sym, "ijktmn")


def given(*items, random=()):
    definitions = {}
    for item in items:
        if isinstance(item, Definition):
            definitions[item.name] = (*definitions.get(item.name, ()), item)
    return Context(definitions, tuple(item for item in items if isinstance(item, Term)), frozenset(random))


def function(name):
    return lambda *arguments: apply(name, *arguments)


exp, log, sin, cos, tanh, det, trace, size = map(function, ["exp", "log", "sin", "cos", "tanh", "det", "trace", "abs"])


def part(top, bottom):
    return num(Fraction(top, bottom))


def square(term):
    return power(term, TWO)


def norm(term, order=TWO):
    return apply("norm", term, order)


def total(body, index=i, high=n, low=ONE):
    return over("sum", body, index, low, high)


def member(name, shape=ONE.shape):
    return lambda *indices: sym(name + "_{" + "#" * len(indices) + "}", *indices, shape=shape)


def f(*arguments):
    return b.call("f", *arguments)


def variance(term, *conditions):
    centred = sub(term, expect(term, *conditions))
    return expect(square(centred) if term.is_scalar else matmul(centred, transpose(centred)), *conditions)


def check_pair(case, random=(), seed=""):
    """A case is a left side, a relation, a right side that is right, one that is wrong, and what is given."""
    left, relation, right, wrong, *facts = case
    context = given(*facts, random=random)
    for side, wanted in ((right, "holds"), (wrong, "fails")):
        if side is not None:
            result = compare(left, relation, side, context, seed=seed)
            assert result.status == wanted, result

"""A closed form as a textbook prints it."""

from functools import partial

from derive.algebra.normal.decide import decide
from derive.algebra.simplifier import Simplifier
from derive.algebra.size import size
from derive.algebra.state import as_power, coefficient_of, constant_entry, summands
from derive.calculus.expressions.simplest import simplest
from derive.calculus.expressions.written import rewrite
from derive.core import build
from derive.core.context import Context
from derive.core.operators import apply
from derive.core.term import HALF, MINUS_ONE, TWO, ZERO, Term


def tidied(term: Term, simplifier: Simplifier) -> Term:
    term = rewrite(simplifier.shorten(term), _without_logarithms)
    short = simplifier.polish(simplifier.shorten(term))
    return presented(min(short, simplest(term, simplifier), key=size) if term.is_scalar else short, simplifier.context)


def presented(term: Term, context: Context) -> Term:
    return rewrite(rewrite(term, partial(_with_positive_brackets, context)), _under_one_root)


def _with_positive_brackets(context: Context, node: Term) -> Term | None:
    """(1 - a) / (1 - a b) for (a - 1) / (a b - 1), where a and b are known to be below 1."""
    if node.op != "mul":
        return None
    parts = []
    for base, power in map(as_power, node.args):
        if base.op == "add" and power.op == "num" and abs(power.value) == 1:
            base = build.add(*(_with_positive_brackets(context, part) or part for part in base.args))
            is_negative = all(coefficient_of(part)[0] < 0 for part in summands(base))
            if is_negative or (base.is_scalar and context.facts and decide(base, "<", ZERO, context)):
                turned = sorted(map(build.neg, summands(base)), key=lambda part: coefficient_of(part)[0] < 0)
                parts.append(MINUS_ONE)
                base = build.add(*turned)
        parts.append(build.power(base, power))
    return build.mul(*parts)


def _without_logarithms(node: Term) -> Term | None:
    """exp(z - log S) as exp(z) / S, which is what a multiplier leaves."""
    if node.op != "exp":
        return None
    scales, rest = [], []
    for part in summands(node.args[0]):
        coefficient, inner = coefficient_of(constant_entry(part) or part)
        if inner.op == "log" and inner.is_scalar:
            scales.append(build.power(inner.args[0], build.num(coefficient)))
        else:
            rest.append(part)
    return build.mul(*scales, apply("exp", build.add(build.zeros(node.shape), *rest))) if scales else None


def _under_one_root(node: Term) -> Term | None:
    """√(S / n) for √S / √n, and ‖a‖ for √(aᵀa)."""
    if node.op == "pow" and node.args[1].op == "num" and abs(node.args[1].value) == HALF.value:
        square = node.args[0]
        if square.op == "matmul" and square.args[1:] and square == build.dot(square.args[-1], square.args[-1]):
            return build.power(apply("norm", square.args[-1], TWO), build.mul(TWO, node.args[1]))
    powers = [as_power(factor) for factor in node.args] if node.op == "mul" else []
    roots = [
        (base, power)
        for base, power in powers
        if power.op == "num" and abs(power.value) == HALF.value and base.is_scalar
    ]
    if len(roots) < 2 or sum(base.op == "add" for base, _ in roots) > 1:
        return None
    outside = (build.power(base, power) for base, power in powers if (base, power) not in roots)
    if all(power.value < 0 for _, power in roots):
        return build.mul(build.power(build.mul(*(base for base, _ in roots)), build.neg(HALF)), *outside)
    return build.mul(
        build.sqrt(build.mul(*(build.power(base, build.mul(TWO, power)) for base, power in roots))), *outside
    )

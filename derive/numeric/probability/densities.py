"""Rules for probability that is written with densities: `density`, `total`, `pdf`, `average` and `divergence`.

An optimum of a function with no formula runs over a support too.
"""

from functools import cache

import numpy as np

from derive.core import build
from derive.core.laws import LAWS
from derive.core.operators import apply
from derive.core.term import INFINITY, ZERO, Term
from derive.errors import UnsupportedError
from derive.numeric.arithmetic.conditions import is_close
from derive.numeric.arithmetic.floats import FLOATS
from derive.numeric.arithmetic.values import UndefinedError, Value, as_scalar, is_array, is_lenient
from derive.numeric.evaluation.compiler import HIDDEN, Compiler, name_of
from derive.numeric.evaluation.frames import Code, Frame, Function
from derive.numeric.evaluation.lanes import across, gathered, tidied, together
from derive.numeric.probability.laws import Distribution, checked, density_formula, packed, settled
from derive.numeric.probability.supports import Supports
from derive.numeric.probability.tables import Tables
from derive.numeric.rules import endless, moves, operations, optimising
from derive.numeric.rules.operations import Rule

LINE = (build.neg(INFINITY), INFINITY)


def _summed(program: Compiler, term: Term, name: Term, function: Function) -> Code:
    """The sum over the support of a name."""
    supports, size = program.part(Supports), program.size(name)

    def evaluate(frame: Frame) -> Value:
        values = supports.of(name.name, size(frame), frame)
        results = together(function, np.array(values, dtype=float), frame) if frame.backend is FLOATS else None
        if results is None:
            return frame.backend.add([function(frame, value) for value in values])
        return tidied(results.sum(axis=0), term.is_scalar)

    return evaluate


def _is_tabled(program: Compiler, body: Term, name: Term) -> bool:
    """Whether a sum over a few values can stand for a `total`: so it can if it has no formula to get wrong."""
    if name.name.startswith(HIDDEN) or program.part(Supports).is_tabled(name.name):
        return True
    nodes = program.below(body)
    if any(
        node.op == "pdf" and node.args[1].op == "law" and name.name in program.context.reach(node.args[0])
        for node in nodes
    ):
        return False
    unknown = (
        node for node in nodes if node.op == "density" or (name_of(node) and node.args and not program.rules(node.name))
    )
    if next(unknown, None) is None:
        raise UnsupportedError(
            f"it is not said what {build.spell(name)} runs over; give the sum or integral its limits"
        )
    return True


def _total(program: Compiler, term: Term) -> Code:
    body, name = term.args
    if _is_tabled(program, body, name):
        return _summed(program, term, name, program.function(body, name))
    factors = body.args if body.op == "mul" else (body,)
    for place, factor in enumerate(factors):
        if factor.op == "pdf" and factor.args[0] == name and name.name not in program.context.reach(factor.args[1]):
            return program.code(build.average(build.mul(*factors[:place], *factors[place + 1 :]), name, factor.args[1]))
    laws = [node.args[1] for node in program.below(body) if node.op == "pdf" and node.args[1].op == "law"]
    if any(LAWS[law.name].kind == "discrete" for law in laws):
        return program.code(build.over("sum", body, name, ZERO, INFINITY))
    return program.code(build.over("integral", body, name, *LINE))


def _integral(program: Compiler, term: Term) -> Code:
    """One over the whole line, of a density with no formula, is a `total`."""
    body, name, *ends = term.args
    if "density" in program.ops and tuple(ends) == LINE and program.part(Supports).is_tabled(name.name):
        return program.code(build.total_over(body, name))
    return endless.RULES["integral"](program, term)


def _plain_law(law: Term) -> Term:
    """The masses that a named law gives are that law."""
    if law.op == "masses" and law.args[0].op == "pdf" and law.args[0].args[0] == law.args[1]:
        return _plain_law(law.args[0].args[1])
    if law.op not in ("law", "masses"):
        raise UnsupportedError(f"{build.spell(law)} is not a distribution that can be worked out")
    return law


def _pdf(program: Compiler, term: Term, is_log: bool = False) -> Code:
    value, law = term.args[0], _plain_law(term.args[1])
    if law.op == "law":
        return checked(program, law, program.code(density_formula(value, law, is_log)))
    mass = build.at(law.args[0], law.args[1], value)
    return program.code(apply("log", mass) if is_log else mass)


def _log(program: Compiler, term: Term) -> Code:
    """Far out, a density underflows and its logarithm does not."""
    return (
        _pdf(program, term.args[0], is_log=True) if term.args[0].op == "pdf" else operations.RULES["log"](program, term)
    )


def _average(program: Compiler, term: Term) -> Code:
    body, name, law = *term.args[:2], _plain_law(term.args[2])
    function = program.function(body, name)
    if law.op == "masses":
        mass = program.function(*law.args)
        if _is_tabled(program, *law.args):
            return _summed(program, term, law.args[1], lambda frame, value: function(frame, value) * mass(frame, value))
        point = build.sym(f"{HIDDEN}mass", shape=name.shape)
        weighed = build.mul(build.at(body, name, point), build.at(law.args[0], law.args[1], point))
        return program.code(build.over("integral", weighed, point, *LINE))
    distribution = Distribution(program, law, name.shape)
    traits = cache(lambda: endless.traits(program, body, frozenset({name.name})))

    def evaluate(frame: Frame) -> Value:
        shapes = []

        def compute(count: int) -> Value:
            def leaf(own: Frame, point: Value) -> Value:
                value = function(own, point)
                shapes.append(value.shape[-2:] if is_array(value) else ())
                return packed(own, value, 1, count)

            return distribution.over(frame, leaf, count)

        with endless.blaming(term, frame):
            total = settled(compute, *distribution.extent(frame), traits, frame)[..., :-2, :]
        return as_scalar(total) if term.is_scalar else total.reshape(*total.shape[:-2], *shapes[-1])

    return evaluate


def _divergence(program: Compiler, term: Term) -> Code:
    first, second = map(_plain_law, term.args)
    point = build.sym(HIDDEN + "drawn", shape=first.shape)
    own, other = (apply("log", build.pdf(point, law)) for law in (first, second))
    return program.code(build.average(build.sub(own, other), point, first))


def _optimum(program: Compiler, term: Term, gives_value: bool = False) -> Code:
    """A function with no formula is least, or greatest, at one of the few values that its argument takes."""
    supports = program.part(Supports)
    if term not in supports.optima:
        return optimising.RULES[term.op](program, term)
    body, variable = term.args
    function, size, sign = (
        moves.moved(program, body, variable),
        program.size(variable),
        1 if term.op == "argmin" else -1,
    )

    def evaluate(frame: Frame) -> Value:
        values = supports.of(variable.name, size(frame), frame)
        heights = across(function, np.array(values, dtype=frame.backend.dtype), frame) * sign
        least = heights.min(axis=0)
        if gives_value:
            return tidied(least * sign, True)
        is_tied = is_close(frame.backend, heights, np.broadcast_to(least, heights.shape)).sum(axis=0) != 1
        if is_tied.any() and not (frame.lanes > 1 and is_lenient()):
            raise UndefinedError("the optimum is reached at more than one point")
        place = gathered(lambda own: values[own[0]], [tidied(heights.argmin(axis=0), True)])
        return place * tidied(np.where(is_tied, np.nan, 1)) if is_tied.any() else place

    return evaluate


def _at(program: Compiler, term: Term) -> Code:
    place = term.args[2]
    if place.op in ("argmin", "argmax") and place.args == term.args[:2] and place in program.part(Supports).optima:
        return _optimum(program, place, gives_value=True)
    return optimising.RULES["at"](program, term)


RULES: dict[str, Rule] = {
    "argmin": _optimum,
    "argmax": _optimum,
    "at": _at,
    "density": lambda program, term: program.code(program.part(Tables).formula(term)),
    "total": _total,
    "integral": _integral,
    "pdf": _pdf,
    "log": _log,
    "average": _average,
    "divergence": _divergence,
}

"""Rules for what has no last step: series, integrals, limits and orders."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from derive.core.context import conjuncts, names_in
from derive.core.term import Term
from derive.errors import UnsupportedError
from derive.numeric.analysis import limits
from derive.numeric.analysis.integrals import Integrand, integral
from derive.numeric.analysis.series import series
from derive.numeric.arithmetic.values import UndefinedError, Value, is_array, whole
from derive.numeric.evaluation.compiler import Compiler, is_branching, name_of
from derive.numeric.evaluation.frames import Code, Frame, Function
from derive.numeric.rules.operations import Rule

LOOPS = ("sum", "prod", "maxover", "minover", "argmaxover", "argminover", "stack")
JUMPS = ("maxover", "minover", "argmaxover", "argminover", "rank")
ALGEBRAIC = frozenset(
    {"sym", "add", "mul", "matmul", "transpose", "entry", "row", "column", "blocks", "stack", "sum", "prod", "trace"}
    | {"det", "diag", "kron", "vec", "norm", "expect", "average", "law", "diff", "at", "sg"}
)
FARTHEST_TERM = 10**5


@dataclass(frozen=True)
class Traits:
    """How a body uses some names."""

    has_branches: bool
    is_polynomial: bool
    has_waves: bool
    counts: bool  # as an index, a size or the end of a range
    horizon: int  # the largest numeral in it that may switch a late term on


def _is_algebraic(node: Term, logged: set[Term]) -> bool:
    """`logged` are the densities that stand only under a logarithm."""
    if node.op == "pow":
        return node.args[1].op == "num" and node.args[1].value > 0 and node.args[1].value.denominator == 1
    if node.op in ("log", "pdf"):
        density = node if node.op == "pdf" else node.args[0]
        return density in logged and density.args[1].data == "normal"
    return node.op in ALGEBRAIC


def traits(program: Compiler, body: Term, names: frozenset[str]) -> Traits:
    nodes = program.below(body)
    parameters = {part.name for own in program.definitions for part in own.parameters}
    moving = program.above(*sorted(names | parameters))
    if any(not moving.isdisjoint(names_in(index)) for node in nodes if name_of(node) for index in node.indices):
        moving |= {part.name for own in program.definitions for part in own.patterns}

    def moves(*terms: Term) -> bool:
        return any(not moving.isdisjoint(names_in(term)) for term in terms)

    def counters(node: Term) -> tuple[Term, ...]:
        own = node.args[2:] if node.op in LOOPS else node.args[1:] if node.op in ("entry", "row", "column") else ()
        return (*own, *(node.indices if name_of(node) else ()), *(() if node.is_scalar else node.shape))

    def has_edges(node: Term) -> bool:
        return node.op == "pdf" and node.args[1].data != "normal"

    logged = {
        node.args[0] for node in nodes if node.op == "log" and node.args[0].op == "pdf" and nodes[node.args[0]] == 1
    }
    branches = [node for node in nodes if is_branching(node) or node.op in ("rel", *JUMPS) or has_edges(node)]
    has_branches = any(moves(node) for node in branches)
    numerals = [abs(node.value) for node in nodes if node.op == "num"] if has_branches else []
    counted = [part for node in nodes for part in counters(node) if part.op != "num"]
    return Traits(
        has_branches,
        not any(
            moves(node)
            for node in nodes
            if not _is_algebraic(node, logged) and not (name_of(node) and program.rules(node.name))
        ),
        any(node.op in ("sin", "cos") or node.data == "i" for node in nodes),
        any(not names.isdisjoint(names_in(part)) for part in counted),
        int(max((numeral for numeral in numerals if numeral <= FARTHEST_TERM), default=0)),
    )


def _own_traits(program: Compiler, term: Term) -> Traits:
    known = program.part(_known_traits)
    if term not in known:
        known[term] = traits(program, term.args[0], frozenset({term.args[1].name}))
    return known[term]


def _known_traits(program: Compiler) -> dict[Term, Traits]:
    return {}


@contextmanager
def blaming(term: Term, frame: Frame) -> Iterator[None]:
    spread = frame.backend.spread
    try:
        yield
    except UndefinedError as error:
        error.blamed.append(term)
        raise
    finally:
        frame.backend.set_spread(spread)  # what is lost in a tail is meant to be


def _noted(value: Value, term: Term, frame: Frame) -> Value:
    if not is_array(value) and abs(value) == math.inf:
        frame.run.diverged = term
    return value


def endless(program: Compiler, term: Term, body: Function, low: Value, high: Value, frame: Frame) -> Value:
    """A sum or a product over infinitely many indices."""
    if term.op not in ("sum", "prod"):
        raise UnsupportedError(
            "of the operations over infinitely many indices, only sums and products can be worked out"
        )
    own = _own_traits(program, term)

    def half(start: int, sign: int) -> Value:
        def summand(inner: Frame, index: Value) -> Value:
            value = body(inner, index * sign)
            return value if term.op == "sum" else inner.backend.log(value)

        return series(summand, start, frame, term.is_scalar, own.horizon, can_look_far=not own.counts)

    with blaming(term, frame):
        if low != -math.inf:
            total = half(whole(low), 1)
        else:
            total = half(0, -1) + half(1, 1) if high == math.inf else half(-whole(high), -1)
    return _noted(total, term, frame) if term.op == "sum" else frame.backend.exp(total)


def _integral(program: Compiler, term: Term) -> Code:
    if not term.args[1].is_scalar:
        raise UnsupportedError("an integral over a vector or a matrix cannot be worked out between limits")
    own, low, high = _own_traits(program, term), *map(program.code, term.args[2:])
    integrand = Integrand(program.function(*term.args[:2]), term.is_scalar, own.has_branches, own.has_waves, term)

    def evaluate(frame: Frame) -> Value:
        ends = low(frame), high(frame)
        with blaming(term, frame):
            return _noted(integral(integrand, *ends, frame), term, frame)

    return evaluate


def _limit(program: Compiler, term: Term) -> Code:
    """An `order` too."""
    body, name, target = term.args
    function, point, size = program.function(body, name), program.code(target), program.size(name)
    facts = (part for fact in program.context.facts for part in conjuncts(fact))
    is_whole = any(fact.op == "property" and fact.name == "integer" and fact.args[0] == name for fact in facts)
    own = _own_traits(program, term)
    may_swing = own.has_waves or own.has_branches or is_whole
    pace: limits.Pace = "counted" if own.counts else "whole" if is_whole else "real"

    def evaluate(frame: Frame) -> Value:
        path = limits.Path(function, point(frame), term.data, pace, size(frame), may_swing)
        with blaming(term, frame):
            if term.op == "order":
                return limits.order(path, frame)
            return _noted(limits.limit(path, frame), term, frame)

    return evaluate


RULES: dict[str, Rule] = {"integral": _integral, "limit": _limit, "order": _limit}

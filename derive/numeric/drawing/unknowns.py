"""An unknown function, as the terms call it: on scalars, on arrays, or entry by entry."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

from numpy import ndarray

from derive.core.term import Term
from derive.errors import UnsupportedError
from derive.numeric.arithmetic.floats import FLOATS
from derive.numeric.arithmetic.values import UndefinedError, Value, as_column, as_scalar, is_array, joined
from derive.numeric.drawing.curvature import KINDS, Limits, Terrain
from derive.numeric.drawing.functions import Instance, Waves
from derive.numeric.drawing.intervals import Interval
from derive.numeric.evaluation.compiler import Compiler
from derive.numeric.evaluation.frames import Frame, Key, Size
from derive.numeric.probability.dependence import bound_at


def _as_column(values: list[Value], frame: Frame) -> Value:
    return joined([as_column(frame.backend.matrix(own)) for own in values or [0]], -2)


def _shaped(value: Value, shape: tuple[int, ...], frame: Frame) -> Value:
    column = frame.backend.matrix(value)
    return column.reshape(*column.shape[:-2], *shape)


@dataclass(frozen=True)
class UnknownFunction:
    key: Key
    instance: Instance
    limits: Limits | None  # if facts give it a shape
    turn: int
    pace: float  # of its waves
    # A table of densities, or a limit, asks for the same few values again and again. Each has the spread that it noted.
    _known: dict[tuple[Value, ...], tuple[Value, int]] = field(default_factory=dict, compare=False)

    def __call__(self, inputs: list[Value], size: Size, frame: Frame, by_entry: bool) -> Value:
        arrays = [own for own in inputs if type(own) is ndarray]
        has_arrays = bool(arrays) and any(own.shape[-2:] != (1, 1) for own in arrays)
        if self.limits and by_entry and has_arrays:
            x = as_column(inputs[0])
            parts = [self([as_scalar(x[..., place : place + 1, :])], None, frame, True) for place in range(x.shape[-2])]
            return _shaped(_as_column(parts, frame), inputs[0].shape[-2:], frame)
        is_column = bool(self.limits) or (not by_entry and (has_arrays or bool(size)))
        inputs = [_as_column(inputs, frame)] if is_column else inputs
        count, outputs = inputs[0].shape[-2] if is_column else len(inputs), size[0] * size[1] if size else 1
        frame.spend(12 + (count * outputs // 8 if frame.backend is FLOATS else (count + 10) * outputs))
        if self.limits:
            value = self._curved(inputs[0], outputs, self.limits, frame)
        elif is_column or arrays:
            value = self._wavy(inputs, count, outputs, is_column, frame)
        else:
            value = self._at_numbers(inputs, outputs, frame)
        return _shaped(value, size, frame) if size else value

    def _wavy(self, inputs: list[Value], count: int, outputs: int, is_column: bool, frame: Frame) -> Value:
        waves = frame.run.source.choose((self.key, count, outputs), partial(Waves, count, outputs, self.pace))
        angles = waves.of_column(inputs[0], frame.backend) if is_column else waves.of_scalars(inputs, frame.backend)
        return self.instance(angles, inputs, is_column)

    def _at_numbers(self, inputs: list[Value], outputs: int, frame: Frame) -> Value:
        backend, key = frame.backend, (outputs, *inputs)
        before = backend.spread
        if (known := self._known.get(key)) is None:
            backend.set_spread(0)
            try:
                known = self._wavy(inputs, len(inputs), outputs, False, frame), backend.spread
            finally:
                backend.set_spread(max(before, backend.spread))
            if not is_array(known[0]):
                self._known[key] = known
        elif known[1] > before:
            backend.set_spread(known[1])
        return known[0]

    def _curved(self, x: Value, outputs: int, limits: Limits, frame: Frame) -> Value:
        frame.spend(30 * outputs)
        count, source, backend = x.shape[-2], frame.run.source, frame.backend
        if limits.centre is not None and limits.centre.shape[-2] != count:
            raise UndefinedError("a function is given arguments of two sizes", hint="size")
        # The members of a family are first all extreme alike, and then each its own way.
        is_mixed = self.key[1] and self.turn > 1
        kind = source.choose((self.key, "kind"), lambda random: random.randrange(len(KINDS)) if is_mixed else self.turn)
        terrains = source.choose(
            (self.key, count, outputs), lambda random: [Terrain(count, kind, random) for _ in range(outputs)]
        )
        heights = [own.height(x, limits, self.instance.gain, self.instance.offset, backend) for own in terrains]
        if outputs == 1:
            return heights[0]
        # The slopes of the outputs add as squares.
        is_free = limits.steepness is None and limits.smoothness is None
        return _as_column(heights, frame) * (1 if is_free else backend.number(outputs) ** -0.5)


def limits_of(
    program: Compiler, key: Key, shapes: Mapping[str, Term], stated: Interval, kept: Interval, frame: Frame
) -> Limits:
    """From the facts that give a function its shape, and the interval of its values."""
    backend = frame.backend

    def values(kind: str, terms: tuple[Term, ...]) -> list[Value]:
        inner = Frame(frame.run, frame.run.layer, bound_at(shapes[kind].args[0], key[1]))
        return [program.code(term)(inner) for term in terms]

    def constant(kind: str, usual: float | None) -> Value | None:
        return (
            next(iter(values(kind, shapes[kind].args[1:])), usual and backend.number(usual)) if kind in shapes else None
        )

    sign = 1 if "convex" in shapes or "strongly convex" in shapes else -("concave" in shapes)
    has_clash = "strongly convex" in shapes and not shapes.keys().isdisjoint({"lipschitz", "linear", "concave"})
    if has_clash or stated.high < math.inf or (sign < 0 and (stated.low > -math.inf or "least" in shapes)):
        name = key[0].split("_")[0].split("(")[0]
        raise UnsupportedError(f"samples have no function on the whole space with all that is assumed of {name}")
    centre = _as_column(values("least", shapes["least"].args[0].arguments), frame) if "least" in shapes else None
    smoothness, convexity = constant("smooth", None), constant("strongly convex", 0.5)
    if smoothness is not None and convexity is not None:
        convexity = backend.minimum(convexity, smoothness)
    floor = kept.low + (kept.low not in kept.edges) / 8 if kept.low > -math.inf and sign >= 0 else None
    return Limits(sign, "linear" in shapes, smoothness, convexity, constant("lipschitz", 1.5), centre, floor)

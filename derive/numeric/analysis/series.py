"""Infinite sums. Each has no value unless it is seen to converge, and is infinite only if it is seen to diverge."""

import math
from contextlib import suppress
from itertools import pairwise

import numpy as np

from derive.errors import LimitError
from derive.numeric.analysis.extrapolation import fading, richardson
from derive.numeric.arithmetic.floats import FLOATS
from derive.numeric.arithmetic.values import (
    DivergenceError,
    ImpreciseError,
    UnsettledError,
    Value,
    always,
    is_finite,
    is_lenient,
    largest,
    peak,
)
from derive.numeric.evaluation.frames import Frame, Function
from derive.numeric.evaluation.lanes import NO_VALUE, along, scanned, tidied

ACCURACY = 1e-10  # of a sum that is extrapolated, relative to its largest term
MIN_TERMS = 64
MAX_TERMS = 4096
MAX_COUNTED_TERMS = 256  # of a family, whose members are drawn one by one
FAR = np.array([round(80 * 1.7**step) for step in range(32)])


def series(term: Function, start: int, frame: Frame, is_scalar: bool, horizon: int, can_look_far: bool) -> Value:
    """No term before `horizon` is taken to say anything of those after it."""
    backend, run = frame.backend, frame.run
    negligible = 1e-17 if backend is FLOATS or not can_look_far else 1e-40
    most = max(MAX_TERMS if can_look_far else MAX_COUNTED_TERMS, 4 * horizon)
    count = MIN_TERMS << (max(horizon - start, 0) // (MIN_TERMS // 2)).bit_length()
    effort = run.effort
    terms, far = _terms(term, start, start + count, frame), None
    # With more digits, few terms are needed.
    effort += 4 * (run.effort - effort)
    while True:
        run.effort = min(run.effort, effort) if backend is FLOATS else run.effort
        sizes = abs(terms).max(axis=(-2, -1), keepdims=True)
        top, tail, before = (
            sizes.max(axis=0),
            sizes[count * 3 // 4 :].max(axis=0),
            sizes[count // 4 : count // 2].max(axis=0),
        )
        if far is None and can_look_far:
            far = _far_sizes(term, start, frame)
        later = 0 if far is None else far[count <= FAR].max(axis=0, initial=0)
        if not np.any((tail > negligible * top) | (later > negligible * top)):
            run.allow(peak(np.where(is_finite(top), top, 0)) * negligible * 1e4)
            return tidied(terms.sum(axis=0), is_scalar)
        is_falling = always((tail < 0.99 * before) & (later <= tail))
        if count > MIN_TERMS:
            if backend is not FLOATS and can_look_far and (verdict := _divergence(term, frame, is_scalar)):
                return verdict
            if is_falling and (total := _accelerated(terms, max(horizon - start + 8, 8), frame)) is not None:
                run.allow(ACCURACY * peak(top))
                return tidied(total, is_scalar)
            will_fall = far is not None and always(far[-1] < tail)
            if count >= most or not (is_falling or will_fall):
                is_slow = always(tail > 0.25 * before)
                if backend is FLOATS and is_falling and always(tail < 0.48 * before):
                    raise ImpreciseError
                raise UnsettledError(
                    "an infinite sum was not seen to converge",
                    hint="above one" if is_falling and is_slow else "unit" if can_look_far else "small",
                )
        terms = np.concatenate(np.broadcast_arrays(terms, _terms(term, start + count, start + 2 * count, frame)))
        count *= 2


def _indices(indices: Value, frame: Frame) -> Value:
    return indices.astype(float) if frame.backend is FLOATS else indices


def _terms(term: Function, start: int, stop: int, frame: Frame) -> Value:
    terms = scanned(term, _indices(np.arange(start, stop), frame), frame)
    frame.run.budget.charge(200 + terms.size * (30 if terms.dtype == object else 1) // 4)
    is_bad = ~is_finite(terms)
    if is_bad.any() and not (is_lenient() and frame.lanes > 1):
        term(frame, start + int(is_bad.reshape(len(terms), -1).any(axis=1).argmax()))  # raises the reason
        raise ImpreciseError
    return terms


def _far_sizes(term: Function, start: int, frame: Frame) -> Value | None:
    """A glimpse of the terms to come: a late peak must not be missed."""
    with suppress(*NO_VALUE):
        sizes = abs(scanned(term, _indices(FAR + start, frame), frame))
        return np.where(sizes == sizes, sizes, 0).max(axis=(-2, -1), keepdims=True)
    return None


def _divergence(term: Function, frame: Frame, is_scalar: bool) -> Value:
    """±∞ if, very far out, the terms have one sign and are no smaller than c/k; else 0. It raises if they swing."""
    try:
        near, far = ([term(frame, frame.backend.number(2**bits + step)) for step in range(6)] for bits in (40, 80))
    except (*NO_VALUE, LimitError):
        return 0
    if frame.backend.mp.mag(size := max(map(largest, far))) < -200:  # type: ignore[attr-defined]
        return 0
    is_steady = is_scalar and not far[0].imag and all(value * far[0] > 0 for value in near + far)
    if is_steady and min(map(abs, far)) * 2**40 >= (1 - 1e-9) * max(map(abs, near)):
        return far[0] * math.inf
    if size >= 0.5 * max(map(largest, near)):
        raise DivergenceError("the terms of an infinite sum do not go to zero", hint="unit")
    return 0


def _accelerated(terms: Value, skipped: int, frame: Frame) -> Value | None:
    """The sum of terms that swing, or fall like a power, if two estimates agree on it."""
    count, top = len(terms), abs(terms).max(axis=0)
    counts = [count >> halvings for halvings in range(6, -1, -1) if count >> halvings >= 2 * skipped]
    if frame.backend is not FLOATS and terms[0].size == 1 and all(values := terms.ravel().tolist()[skipped:]):
        if len({first * second > 0 for first, second in pairwise(values) if not first.imag}) == 1:
            first, second = (_levin(terms.ravel().tolist(), skipped, order, frame) for order in (24, 32))
            is_summable = values[-1] * values[-2] < 0 or abs(values[-1]) < 0.499 * abs(terms[count // 2 - 1].item())
            if is_summable and abs(first - second) <= 1e-14 * abs(second):
                return frame.backend.matrix(second)
    if len(counts) < 3 or count < 256:
        return None
    plain = [terms[:own].sum(axis=0) for own in counts]
    faded = [
        (terms[:own] * along(_weights(own, frame), terms)).sum(axis=0) for own in counts if own >= 4 * skipped + 32
    ]
    for sums in (plain, faded):
        if len(sums) > 2:
            total, error = richardson(sums)
            if always(error <= ACCURACY / 100 * largest(top)):
                return total
    return None


def _weights(count: int, frame: Frame) -> Value:
    """They leave the first quarter of the terms whole."""
    return frame.backend.adopt(fading((np.arange(count) / count - 0.25) / 0.75))


def _levin(terms: list[Value], skipped: int, order: int, frame: Frame) -> Value:
    partial, numerator, denominator = sum(terms[:skipped]), 0, 0
    for offset, term in enumerate(terms[skipped : skipped + order + 1]):
        partial += term
        weight = (-1) ** offset * math.comb(order, offset) * (skipped + offset + 1) ** (order - 2)
        share = frame.backend.number(weight) / term
        numerator += share * partial
        denominator += share
    return numerator / denominator

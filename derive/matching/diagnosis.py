"""What a function computes, when it is not the formula."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import combinations, product
from typing import Any

import numpy as np

from derive.checking.mending.edits import near_misses
from derive.checking.mending.places import Edit
from derive.core import build
from derive.core.context import Context
from derive.core.term import ONE, Term
from derive.errors import DeriveError
from derive.matching.outcomes import Outcome, agrees, fitted
from derive.notation.latex.printer import to_latex
from derive.notation.unicode import to_unicode
from derive.numeric.evaluate import Evaluator
from derive.syntax.parser import parse_formula
from derive.syntax.tree import EMPTY, Node

# From the statements and the formula, one of them edited, to the term that they pose.
Pose = Callable[[Sequence[str]], tuple[Term, Context]]

MAX_SCALARS = 8
MAX_READINGS = 600


def _computes(term: Term, context: Context, outcomes: Sequence[Outcome]) -> bool:
    evaluator = Evaluator([term], context)
    for own in outcomes:
        value = np.asarray(evaluator(own.trial.values)[0])
        if not agrees(own.got, value, max(own.tolerance, 1e-6 * float(abs(value).max()))):
            return False
    return True


def _sides(source: str) -> Iterator[Node]:
    for clause in parse_formula(source, frozenset()):
        if not clause.error:
            yield clause.node.children[-1] if clause.node.kind == "chain" else clause.node


def _contrast(side: Node, source: str, edit: Edit) -> str:
    """The smallest fraction or term that holds the edit, after it and before."""
    start, end = edit.span
    terms = [side, *(term for node in side.walk() if node.kind == "sum" for term in node.children)]
    around = [*terms, *(node for node in side.walk() if node.kind == "fraction")]
    parts = [node for node in around if node.start <= start and end <= node.end]
    parts = [node for node in parts if edit.replacement.strip() or node.span != edit.span] or [side]
    part = min(parts, key=lambda node: node.end - node.start)
    before, after = (
        source[part.start : part.end],
        source[part.start : start] + edit.replacement + source[end : part.end],
    )
    return f"with {to_unicode(after).strip()} for {to_unicode(before).strip()}"


def near_miss(sources: Sequence[str], pose: Pose, outcomes: Sequence[Outcome], editable: int) -> tuple[int, str] | None:
    """Which source a small edit makes the function's formula, and that edit in words. The last ones are `editable`."""
    edits = [
        (rank, place, side, edit)
        for place in range(len(sources) - editable, len(sources))
        if place == len(sources) - 1 or "=" in sources[place]
        for side in _sides(sources[place])
        for rank, edit in enumerate(near_misses(side, sources[place], EMPTY))
    ]
    likely = sorted(edits, key=lambda entry: (entry[0], -entry[1]))[:MAX_READINGS]
    # Of two edits that come to the same, the one that takes something away reads better: λ/m, and not 2 λ/2m.
    for _, place, side, edit in sorted(likely, key=lambda entry: bool(entry[3].replacement.strip())):
        try:
            if _computes(*pose([*sources[:place], edit.apply(sources[place]), *sources[place + 1 :]]), outcomes):
                return place, _contrast(side, sources[place], edit)
        except DeriveError:
            continue
    return None


def _monomial(ratios: list[float], errors: list[float], outcomes: Sequence[Outcome]) -> Term | None:
    """A small fraction times powers of a few scalars, that has those values at the trials."""
    shared = [
        name for name in outcomes[0].trial.values if all(own.trial.values.get(name) is not None for own in outcomes)
    ]
    shared.sort(key=build.spell)
    scalars = [name for name in shared if name.is_scalar and all(own.trial.values[name] for own in outcomes)]
    best = int(np.argmin(np.array(errors) / (np.abs(ratios) + 1e-300)))
    for count in range(4):
        for names, signs in product(combinations(scalars[:MAX_SCALARS], count), product((1, -1), repeat=count)):
            pairs = list(zip(names, signs, strict=True))
            values = [float(np.prod([own.trial.values[name] ** sign for name, sign in pairs])) for own in outcomes]
            factor = Fraction(ratios[best] / values[best]).limit_denominator(12)
            if factor and (abs(np.array(ratios) - float(factor) * np.array(values)) <= errors).all():
                return build.mul(build.num(factor), *(build.power(name, build.num(sign)) for name, sign in pairs))
    return None


def _multiple(targets: list[Any], bases: list[Any], outcomes: Sequence[Outcome]) -> Term | None:
    """The monomial that turns each base into its target."""
    ratios, errors, kept = [], [], []
    for target, base, own in zip(targets, bases, outcomes, strict=True):
        size = float(abs(base).max())
        ratio = float((target * base).sum() / (base * base).sum()) if size > 1e-12 else 0.0
        slack = own.tolerance * 4 * (1 + abs(ratio))
        if abs(target - ratio * base).max() > slack:
            return None
        if size > 1e-12:
            ratios.append(ratio)
            errors.append(slack / size)
            kept.append(own)
    return _monomial(ratios, errors, kept) if len(kept) > 2 else None


def plain_difference(outcomes: Sequence[Outcome]) -> str | None:
    """A transpose, a factor, or one more term: slips that need no place in the formula."""
    if all(own.got.ndim == 2 and agrees(own.got.T, own.expected, own.tolerance) for own in outcomes):
        return "the transpose of this"
    results: list[Any] = [fitted(own.got, own.expected) for own in outcomes]
    if any(result is None or not np.isfinite(result).all() for result in results):
        return None
    if factor := _multiple(results, [own.expected for own in outcomes], outcomes):
        return f"this times {to_unicode(to_latex(factor))}"
    extras = [result - own.expected for result, own in zip(results, outcomes, strict=True)]
    # Latin letters first, which leaves the Greek ones to be the coefficient.
    for name in (*sorted(outcomes[0].trial.values, key=lambda name: name.data.startswith("\\")), ONE):
        values = [
            np.ones_like(own.expected) if name is ONE else np.asarray(own.trial.values.get(name, ()))
            for own in outcomes
        ]
        fits = all(value.shape == extra.shape for value, extra in zip(values, extras, strict=True))
        if fits and (factor := _multiple(extras, values, outcomes)):
            return f"this with one more term, {to_unicode(to_latex(build.mul(factor, name)))}"
    return None

"""A formula that the text names as a standard one, and that is one small edit away from that."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from derive.checking.mending.edits import near_misses
from derive.checking.mending.misses import Miss, mend
from derive.checking.mending.places import Edit
from derive.checking.standards.formulas import Standard, sketch_of, standards
from derive.checking.standards.values import Values
from derive.errors import DeriveError
from derive.meaning import conventions
from derive.meaning.knowledge.heads import head_of, is_bare
from derive.meaning.names import letter, parts_of
from derive.meaning.outline.steps import Side, Step
from derive.meaning.trees import core, factors
from derive.meaning.words import cues

NAMED_WITHIN = 200  # characters before the formula
MAX_SIZE = 60  # names and numbers
DENSITIES = {*map(letter, conventions.DENSITY), "f", "Bern", "Bin", "Poi", "Poisson", "Beta", "Gamma", "Gam", "Lap"}


@dataclass(frozen=True, slots=True)
class Departure:
    standard: Standard
    miss: Miss


def departure_of(step: Step) -> Departure | None:
    if not _states_a_formula(step):
        return None
    near = f"{step.formula.before[-NAMED_WITHIN:]} {step.sentence[-NAMED_WITHIN:]} {step.left.latex}".lower()
    named = [one for one in standards() if _may_be(one, step, near)]
    if not named:
        return None
    with suppress(DeriveError), np.errstate(all="ignore"):
        written = sketch_of(step.right.node)
        found = [(one, one.instances(written)) for one in named]
        return _by_an_edit(step, [pair for pair in found if len(pair[1]) and not pair[0].is_among(written, pair[1])])
    return None


def _states_a_formula(step: Step) -> bool:
    left = step.left.node
    is_named = step.role == "expression" or left.kind == "text" or bool(head_of(left) or parts_of(left))
    is_given = step.relation in ("=", ":=", r"\equiv", r"\leftarrow") or (not step.relation and step.formula.display)
    return is_named and is_given and not step.is_later and not is_bare(step.right.node) and step.size <= MAX_SIZE


def _may_be(standard: Standard, step: Step, near: str) -> bool:
    if not standard.words:
        return len(re.findall(r"\\l(?:og|n)", step.right.latex)) == 2
    head = letter(core(factors(step.left.node)[0]).text)
    is_a_density = head in DENSITIES and len(factors(step.left.node)) > 1 and step.role != "expression"
    if standard.density != is_a_density and (standard.density or head != "f"):
        return False
    return standard.is_named_in(near) and standard.is_named_in(f"{near} {cues.tail(step.formula).lower()}")


def _by_an_edit(step: Step, found: list[tuple[Standard, Values]]) -> Departure | None:
    for edit, side in _mended(step, {kind for standard, _ in found for kind in standard.slips}):
        with suppress(DeriveError):
            term = sketch_of(side.node)
            for standard, instances in found:
                if edit.kind in standard.slips and standard.is_among(term, instances):
                    return Departure(standard, Miss(step.right, edit, side.latex))
    return None


def _mended(step: Step, kinds: set[str]) -> Iterator[tuple[Edit, Side]]:
    """A sign is sooner turned than added, and one that leads the formula is doubted after the others."""
    side = step.right
    edits = near_misses(side.node, side.formula.latex, step.left.node) if kinds else ()
    for edit in sorted(edits, key=lambda one: (len(one.replacement) > 1, one.span[0] == side.node.start)):
        old = side.formula.latex[slice(*edit.span)]
        if edit.kind == "power" and sum(map(str.isalpha, old)) > sum(map(str.isalpha, edit.replacement)):
            continue  # a power that is a name makes a family of formulas
        if side.formula.latex[edit.span[0] - 2 : edit.span[1] + 2] == "^{-1}" and not edit.replacement:
            continue  # the inverse of a standard formula is another quantity, such as a precision
        if edit.kind in kinds and (mended := mend(side, edit, step)):
            yield edit, mended

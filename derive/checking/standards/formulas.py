"""The table of standard formulas, and whether a formula is one of them."""

import math
import re
import tomllib
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from itertools import product

import numpy as np

from derive.checking.standards.values import (
    AVERAGES,
    POINTS,
    Values,
    is_a_count,
    is_a_score,
    kind_of,
    letter_of,
    operands,
    parts_in,
    value_of,
)
from derive.core.term import MINUS_ONE, Term
from derive.meaning.knowledge.recorder import Recorder
from derive.meaning.sketching.terms import Sketcher
from derive.syntax.parser import parse_expression
from derive.syntax.tree import Node

MAX_UNKNOWNS = 6
SCORE = "z"
_TABLE = tomllib.loads(files(__package__).joinpath("table.toml").read_text(encoding="utf-8"))


def sketch_of(node: Node) -> Term:
    """With nothing known of its names. Raises DeriveError."""
    return Sketcher(Recorder().known, [node], is_bound=True).sketch(node)[0]


def unknowns_in(term: Term) -> list[Term]:
    return list(dict.fromkeys(part for part in parts_in(term) if operands(part) is None))


def _marks(term: Term) -> set[str]:
    kinds = set(map(kind_of, parts_in(term)))
    return (kinds & {"exp", "log", "larger"}) | ({"sum"} if kinds & AVERAGES else set())


def _may_be_of(form: Term, written: Term) -> bool:
    """Exponents less their greatest guard against overflow, and a far shorter formula has named some parts."""
    own, usual = (sum(operands(part) is None for part in parts_in(term)) for term in (written, form))
    exponents = (inner for part in parts_in(written) if part.op == "exp" for inner in parts_in(part))
    return 2 * own > usual and _marks(form) <= _marks(written) and "greatest" not in map(kind_of, exponents)


@dataclass(frozen=True)
class Standard:
    """See `table.toml`."""

    name: str
    forms: list[str]
    slips: list[str]
    words: str = ""
    unless: str = ""
    scaled: bool = False
    density: bool = False
    sure: bool = True

    @cached_property
    def terms(self) -> list[Term]:
        return [sketch_of(parse_expression(form)) for form in self.forms]

    def is_named_in(self, text: str) -> bool:
        return re.search(self.words, text) is not None and not (self.unless and re.search(self.unless, text))

    def instances(self, written: Term) -> Values:
        """The values of its forms, with each choice of parts of a formula for their letters."""
        found = [_instances(form, written) for form in self.terms if _may_be_of(form, written)]
        return np.concatenate([np.empty((0, POINTS)), *found])

    def is_among(self, term: Term, instances: Values) -> bool:
        ratios = value_of(term, {}) / instances
        wanted = np.abs(ratios[:, :1]) * _sign_of_counts(term) if self.scaled else 1.0
        return bool(np.any(np.all(np.abs(ratios / wanted - 1) < 1e-9, axis=1)))


def _sign_of_counts(term: Term) -> float:
    """A divisor such as n - 1 is positive, though its stand-in may not be."""
    divisors = (part for part in parts_in(term) if part.op == "pow" and part.args[1] == MINUS_ONE)
    own = (part for part in divisors if part.args[0].op == "add" and all(map(is_a_count, unknowns_in(part))))
    return math.prod(float(np.sign(value_of(part, {})[0])) for part in own)


@cache
def standards() -> list[Standard]:
    return [Standard(name, **entry) for name, entry in _TABLE["formulas"].items()]


def _instances(form: Term, written: Term) -> Values:
    letters, unknowns = unknowns_in(form), unknowns_in(written)
    scores = [part for part in parts_in(written) if is_a_score(part)]
    if len(unknowns) > MAX_UNKNOWNS + len(scores) or all(map(is_a_count, unknowns)):  # any constant would fit
        return np.empty((0, POINTS))

    def options(name: str) -> list[Term]:
        allowed = _TABLE["letters"].get(name)
        return [one for one in unknowns if not allowed or letter_of(one) in allowed] + scores * (name == SCORE)

    choices = [own for own in product(*(options(one.name) for one in letters)) if len(set(own)) == len(own)]
    if not choices:
        return np.empty((0, POINTS))
    values = {part: value_of(part, {}) for part in (*unknowns, *scores)}
    return value_of(form, {one: np.array([values[own[n]] for own in choices]) for n, one in enumerate(letters)})

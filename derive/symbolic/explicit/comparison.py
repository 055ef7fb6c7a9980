"""SymPy's own derivative and update, compared with ours."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from random import Random
from typing import Any, Literal

import sympy
from sympy.core.function import AppliedUndef

from derive.algebra.bridge import RELATIONS, Expr, bounded
from derive.calculus.derivation import Derivation
from derive.core import build
from derive.core.context import conjuncts
from derive.core.term import Term
from derive.errors import DeriveError, LimitError, UnsupportedError
from derive.symbolic.explicit import helpers
from derive.symbolic.explicit.identity import vanish
from derive.symbolic.explicit.sizes import Sizes
from derive.symbolic.explicit.translation import Translation, Workspace

LONG = 36  # nodes, past which every size is 2
POINTS, ATTEMPTS = 3, 60
DIGITS, AGREED_DIGITS = 60, 40
EXACT_SHARE = 0.15  # of SymPy's limit of work
SYMMETRIC = ("symmetric", "positive definite", "positive semidefinite")
TWO_VALUED = {"binary": (0, 1), "sign": (1, -1)}


class MismatchError(DeriveError):
    """SymPy's derivation gives another result than ours."""


@dataclass(frozen=True)
class Agreement:
    kind: Literal["exact", "at points", "not compared"]
    sizes: Sizes | None = None
    reason: str = ""  # why they were not compared
    point: dict[Expr, Expr] = field(default_factory=dict)  # one at which they were
    gaps: list[Expr] = field(default_factory=list)  # between the entries of the two
    assumed: dict[Expr, Expr] = field(default_factory=dict)  # the symbols that the facts give a value


class Library:
    """SymPy and the helpers, under one name."""

    def __getattr__(self, name: str) -> Any:
        return getattr(helpers, name, None) or getattr(sympy, name)

    def assign(self, name: str, value: Expr) -> Expr:
        return value


def compare_with_sympy(derivation: Derivation, updated: Term | None = None) -> Agreement:
    """The subject is a derivative, or what `updated` becomes. Raises MismatchError if the results differ."""
    reason = ""
    formulas = derivation.context.formulas(derivation.subject)
    is_long = len({node for formula in formulas for node in formula.walk()}) > LONG
    for first in (2,) if is_long else (3, 2):  # a matrix that is singular at the one may not be at the other
        sympy.core.cache.clear_cache()  # so that the work that is counted does not depend on what came before
        try:
            with bounded(0.5):
                sizes = Sizes((derivation.subject, derivation.result), derivation.context, first)
                found = _compare(derivation, updated, sizes)
                if sizes.has_two_indices:
                    _compare(derivation, updated, Sizes((derivation.subject,), derivation.context, first, apart=True))
            return found
        except MismatchError:
            raise
        except LimitError:
            reason = "it is too much work"
        except DeriveError as error:
            reason = error.message
        except (
            AttributeError,
            ArithmeticError,
            LookupError,
            TypeError,
            ValueError,
            NotImplementedError,
            RecursionError,
        ):
            reason = "it cannot be written out at small sizes"
    return Agreement("not compared", reason=reason)


def _compare(derivation: Derivation, updated: Term | None, sizes: Sizes) -> Agreement:
    translation = Translation(Workspace(Library(), sizes))
    theirs, ours = (translation.value(term) for term in (derivation.subject, derivation.result))
    theirs, ours = translation.released(theirs), translation.released(ours)
    if updated is not None:
        theirs = helpers.collected(theirs, translation.value(updated))
    facts = Facts(translation)
    assumed = (
        next(iter(sympy.solve(helpers.entries(*facts.zeros), dict=True, manual=True)), None) if facts.zeros else {}
    )
    if assumed is None:
        raise UnsupportedError("its assumptions cannot be met at small sizes")
    pairs = list(zip(helpers.entries(theirs), helpers.entries(ours), strict=True))
    points = [point for point, _ in zip(_agreeing_points(pairs, facts, assumed), range(POINTS), strict=False)]
    if len(points) < POINTS:
        raise UnsupportedError("too few points were found at which it is defined and meets the assumptions")
    gaps = [(own - shown).xreplace(assumed) for own, shown in pairs]
    is_exact = False
    with suppress(DeriveError, TypeError, ValueError), bounded(EXACT_SHARE):
        is_exact = vanish(gaps)
    return Agreement("exact" if is_exact else "at points", sizes, point=points[0], gaps=gaps, assumed=assumed)


class Facts:
    """What is assumed of the names that a translation has met. `zeros` are arrays and scalars that must vanish."""

    def __init__(self, translation: Translation) -> None:
        self._translation, self.sizes = translation, translation.sizes
        self.zeros: list[Expr] = []
        self.bounds: list[tuple[str, Expr]] = []  # that 0 is below, or other than, each entry
        self.choices: list[tuple[Expr, tuple[int, ...]]] = []
        self.definite: list[Expr] = []
        context = translation.context
        names = {name.name for name in translation.space.leaves}
        for fact in (part for whole in context.facts for part in conjuncts(whole)):
            if context.reach(fact) & names:
                for instance in self._instances(fact):
                    self._take(instance)

    def _instances(self, fact: Term) -> Iterator[Term]:
        """A fact about `p_i` holds for every member."""
        places = {"sym": 0, "entry": 1, "row": 1, "column": 1}
        indices = (arg for node in fact.walk() if node.op in places for arg in node.args[places[node.op] :])
        running = [own for own in dict.fromkeys(indices) if own in fact.free and own.name not in self.sizes.counts]
        for values in product((1, 2, 3), repeat=len(running)):
            yield build.substitute(fact, dict(zip(running, map(build.num, values), strict=True)))

    def _take(self, fact: Term) -> None:
        value = self._translation.matrix
        try:
            if fact.op == "rel":
                gap = value(build.sub(*(build.broadcast(side, fact.shape) for side in reversed(fact.args))))
                if fact.data != "=":
                    self.bounds.append((fact.data, gap))
                elif not isinstance(gap, sympy.MatrixBase) or not gap.expand().is_zero_matrix:
                    self.zeros.append(gap)
            elif fact.op == "property" and fact.name in SYMMETRIC:
                self.zeros.append(value(build.sub(fact.args[0], build.transpose(fact.args[0]))))
                self.definite.append(value(fact.args[0]))
            elif fact.op == "property" and fact.name in TWO_VALUED:
                self.choices.append((value(fact.args[0]), TWO_VALUED[fact.name]))
            elif not (fact.op == "property" and fact.name == "integer" and self.sizes.is_whole(fact.args[0])):
                self.sizes.doubt = "an assumption in it could not be given to SymPy"
        except UnsupportedError as error:
            if "out of range" not in error.message:
                self.sizes.doubt = "an assumption in it could not be given to SymPy"


def _agreeing_points(
    pairs: list[tuple[Expr, Expr]], facts: Facts, assumed: dict[Expr, Expr]
) -> Iterator[dict[Expr, Expr]]:
    everything = [*(side for pair in pairs for side in pair), *(gap for _, gap in facts.bounds), *assumed.values()]
    symbols = sorted(set().union(*map(_symbols, helpers.entries(*everything))), key=str)
    random = Random(0)
    for attempt in range(ATTEMPTS):
        signs, top = ((1, -1), 190) if attempt % 3 == 0 else ((1,), 190 if attempt % 3 == 1 else 45)
        point = {
            own: sympy.Rational(random.randint(11, top), 101) * (1 if own.is_positive else random.choice(signs))
            for own in symbols
        }
        for values, choices in facts.choices:
            point |= {own: sympy.Integer(random.choice(choices)) for own in values if own.is_Symbol}
        for matrix in facts.definite:
            point |= {own: abs(point.get(own, sympy.S.One)) + 4 for own in matrix.diagonal() if own.is_Symbol}
        point |= {own: value.xreplace(point) for own, value in assumed.items()}
        number = _Numbers(point, random)
        with suppress(TypeError, ZeroDivisionError):  # how SymPy refuses to order what is not real
            if all(getattr(sympy, RELATIONS[sign])(0, number(own)) for sign, gap in facts.bounds for own in gap):
                values = [(number(theirs), number(ours)) for theirs, ours in pairs]
                if all(own.is_Number and own.is_finite for pair in values for own in pair):
                    _require_equal(values, facts.sizes.doubt)
                    yield point


def _require_equal(values: list[tuple[Expr, Expr]], doubt: str) -> None:
    for place, (theirs, ours) in enumerate(values, 1):
        if abs(theirs - ours) > (1 + abs(theirs)) / 10**AGREED_DIGITS:
            if doubt:
                raise UnsupportedError(f"{doubt}, and then the results differ")
            raise MismatchError(
                f"SymPy's derivation gives {float(theirs):.6g} for entry {place} at a test point, and the matrix rules "
                f"give {float(ours):.6g}; this is a fault in derive, and not in the formula"
            )


def _symbols(expr: Expr) -> set[Expr]:
    """Each shared part is visited once, which `free_symbols` does not promise."""
    seen, pending = {expr}, [expr]
    while pending:
        new = set(pending.pop().args) - seen
        seen |= new
        pending += new
    return {part for part in seen if part.is_Symbol}


class _Numbers:
    """Values at a point. Each unknown function, and each of its derivatives, has a random one."""

    def __init__(self, point: dict[Expr, Expr], random: Random) -> None:
        self._known = {symbol: value.evalf(DIGITS) for symbol, value in point.items()}
        self._random = random
        self._drawn: dict[tuple[str, ...], Expr] = {}

    def __call__(self, expr: Expr) -> Expr:
        if expr not in self._known:
            arguments = list(map(self, expr.args))
            if isinstance(expr, AppliedUndef):
                key = (expr.name, *(f"{complex(own):.12g}" for own in arguments))
                value: Expr = self._drawn.setdefault(key, sympy.Float(self._random.uniform(0.1, 0.9), DIGITS))
            elif (expr.is_Relational or expr.is_Add) and _is_a_tie(expr, arguments):
                value = expr.func(0, 0)
            else:
                value = expr.func(*arguments) if arguments else expr
            self._known[expr] = value.evalf(DIGITS) if value.is_number and not value.is_Number else value
        return self._known[expr]


def _is_a_tie(expr: Expr, arguments: list[Expr]) -> bool:
    """Rounding must not decide a branch, as it would between r and clip(r)."""
    gap = sympy.Add(*arguments) if expr.is_Add else arguments[0] - arguments[1]
    return bool(gap.is_Float and abs(gap) < abs(arguments[0]) / 10 ** (DIGITS - 8))

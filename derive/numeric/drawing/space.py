"""What the points of one comparison have in common."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from derive.core.context import names_in
from derive.core.term import Term
from derive.numeric.arithmetic.values import (
    UndefinedError,
)
from derive.numeric.evaluation.compiler import Compiler, is_endless
from derive.numeric.evaluation.frames import Budget
from derive.numeric.facts.domains import Domain, Facts
from derive.numeric.probability.supports import Supports
from derive.numeric.roles import Roles

LAST_MEMBER, LAST_RANDOM_MEMBER = 20, 8  # of a family that is zero from some index on
LEVELS = 3  # the values that one random name takes
LEAST, MOST = Fraction(1e-100), Fraction(1e100)  # of the constants that points are drawn near
ANYTHING = Domain()


class UnmetError(Exception):
    """This point could not be brought to meet the facts."""

    def __init__(self, *indefinite: Term) -> None:
        self.indefinite = indefinite  # matrices that should have been definite


class UnbuiltError(UndefinedError):
    """What a fact gives for a name has no value at this point, as √y has none for y < 0."""


@dataclass(frozen=True)
class Space:
    """All that the points of one comparison share."""

    program: Compiler
    roles: Roles
    facts: Facts
    budget: Budget
    claimed: int  # how many of the program's terms are the claim's; the rest are facts
    built: Sequence[Term]  # the facts that constructions should have met

    @cached_property
    def constants(self) -> list[float]:
        return [float(value) for value in self.roles.constants if LEAST < value < MOST] or [1.0]

    @cached_property
    def supports(self) -> Supports | None:
        return (
            None
            if self.program.ops.isdisjoint({"density", "total", "masses", "argmin", "argmax"})
            else self.program.part(Supports)
        )

    @cached_property
    def finite_families(self) -> frozenset[str]:
        """Those that a series runs over, and that may as well end: then it converges, and at once."""
        program = self.program
        if "limit" in program.ops or self.constants[-1] > LAST_RANDOM_MEMBER:
            return frozenset()
        summed = (node for series in program.nodes if is_endless(series) for node in program.below(series.args[0]))
        names = {node.name for node in summed if node.op == "sym" and node.args} - {*program.context.definitions}
        names -= {
            name for fact in (*self.facts.open, *program.context.laws.values()) for name in program.context.reach(fact)
        }
        names -= {name for fact in program.context.facts if fact.op == "alike" for name in names_in(fact)}
        return frozenset(
            name for name in names - program.context.below(*program.constructed) if self._may_be_zero(name)
        )

    def _may_be_zero(self, name: str) -> bool:
        domain = self.facts.domains.get(name, ANYTHING)
        is_allowed = (
            own.limit.op == "num"
            and (own.limit.value * (1 if own.is_upper else -1) > 0 or not (own.limit.value or own.is_strict))
            for own in domain.bounds
        )
        return all(is_allowed) and domain.properties <= {"integer", "binary"}

    @cached_property
    def levels(self) -> int:
        """Enough for the covariance of a random vector to have full rank."""
        return LEVELS + 2 * ("cholesky" in self.program.ops)

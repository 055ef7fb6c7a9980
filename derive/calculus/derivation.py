"""What the calculus hands back."""

from dataclasses import dataclass

from derive.core.context import Context, Definition
from derive.core.term import Term


@dataclass(frozen=True, slots=True)
class Step:
    """A true equation by itself. One whose left side is that of the step before goes on the same chain."""

    left: Term
    right: Term
    rule: str
    defines: bool = False  # it names an adjoint


@dataclass(frozen=True, slots=True)
class Check:
    """How a result compared with what the numbers alone give."""

    max_relative_error: float
    points: int
    method: str = "finite differences"


@dataclass(frozen=True, slots=True)
class Derivation:
    subject: Term  # what was asked for
    result: Term
    steps: tuple[Step, ...]
    where: tuple[Definition, ...]  # the new names that the result uses, in order
    context: Context  # with those names in it
    check: Check
    notes: tuple[str, ...] = ()  # Markdown sentences, such as that this is a subgradient at a kink

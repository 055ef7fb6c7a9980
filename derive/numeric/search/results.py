"""What a comparison finds."""

from dataclasses import dataclass, field
from typing import Literal

from derive.core.term import Term
from derive.numeric.arithmetic.values import Value


@dataclass(frozen=True)
class Counterexample:
    """If a side diverges, `remark` says how. That side is then infinite, or NaN if it has no value at all."""

    values: tuple[tuple[Term, Value], ...]
    left: Value
    right: Value
    remark: str = ""


@dataclass(frozen=True)
class Comparison:
    """`max_error` is relative, or absolute where the sides are smaller than 1. `reason` says why it is undecided."""

    held: int = 0
    failed: int = 0
    undefined: int = 0
    max_error: float = 0.0
    counterexample: Counterexample | None = None
    unsatisfiable: bool = False
    used: tuple[Term, ...] = ()
    reason: str = ""
    steps: int = field(default=0, compare=False)  # the work that it took

    @property
    def status(self) -> Literal["holds", "fails", "undecided"]:
        if self.failed:
            return "fails"
        return "holds" if self.held and not self.reason else "undecided"

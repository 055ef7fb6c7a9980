"""Whether a relation holds at one point: in floats where they can tell, and otherwise with more digits."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from derive.errors import LimitError
from derive.numeric.arithmetic.floats import FLOATS, Backend
from derive.numeric.arithmetic.values import (
    DivergenceError,
    ImpreciseError,
    UndefinedError,
    Value,
    is_array,
    peak,
)
from derive.numeric.evaluation.frames import Code, Frame

FIRST_DIGITS = 100
MAX_DIGITS = 3200
WIDE_GAP = 0.05  # of the larger side
MAX_EXPONENT_BITS = 2**20


@dataclass(frozen=True)
class Reading:
    """Both sides at one point. `gap` is the worst entry's: |left - right| for an equation, else left - right.

    `divergence` is set if just one side diverges. That side is then infinite, or NaN if it has no value at all.
    """

    left: Value
    right: Value
    gap: Value
    scale: Value
    accuracy: Value
    divergence: DivergenceError | None = None
    remark: str = ""

    @property
    def error(self) -> float:
        """Relative, or absolute for sides smaller than 1."""
        return float(max(self.gap, 0) / max(self.scale, 1)) if abs(self.gap) < math.inf else 0.0


@dataclass(frozen=True)
class Judge:
    r"""`relation` is one of = \ne < \le. `tolerance` is absolute. `span` counts the digits that constants cover."""

    left: Code
    relation: str
    right: Code
    tolerance: float = 0.0
    span: int = 0
    states_infinity: bool = False  # elsewhere, two sides that diverge are not thereby equal

    def _sides(self, frame: Frame) -> tuple[Value, Value, DivergenceError | None]:
        values, errors = [], []
        for code in (self.left, self.right):
            try:
                values.append(code(frame))
            except DivergenceError as error:
                values.append(math.nan)
                errors.append(error)
        if errors and (self.relation == r"\ne" or len(errors) > 1 or frame.run.diverged):
            raise errors[0]
        if (
            not errors
            and (term := frame.run.diverged)
            and [peak(value) == math.inf for value in values].count(True) == 1
        ):
            errors.append(DivergenceError("", term, hint="fading" if term.op == "integral" else "unit"))
        return values[0], values[1], errors[0] if errors else None

    def read(self, frame: Frame) -> Reading:
        left, right, divergence = self._sides(frame)
        accuracy, is_equation = frame.run.accuracy, self.relation in ("=", r"\ne")
        if divergence and str(divergence):
            return Reading(left, right, math.inf, 0, accuracy, divergence)
        if is_array(left) and is_array(right) and left.shape != right.shape:
            raise UndefinedError("the two sides differ in size", hint="size")
        sizes = [peak(left), peak(right)]
        if frame.backend is FLOATS and not sum(sizes) < math.inf and not frame.run.diverged:
            if not (left is math.inf or right is math.inf) or not min(sizes) < math.inf:
                raise ImpreciseError
        if min(sizes) == math.inf and frame.run.diverged and not self.states_infinity:
            raise UndefinedError("both sides diverge", hint="fading")
        if is_array(left) or is_array(right):
            with np.errstate(all="ignore"):
                gaps = np.where(left == right, 0, left - right)
            gap = peak(gaps) if is_equation else frame.backend.real(gaps).max(keepdims=True).item()
        else:
            gap = 0 if left == right else abs(left - right) if is_equation else frame.backend.real(left - right)
        if gap != gap:
            raise UndefinedError("infinities cancel")
        return Reading(
            left, right, gap, max((size for size in sizes if size < math.inf), default=0), accuracy, divergence
        )

    def verdict(self, sign: int) -> bool:
        """From the sign of the gap."""
        return {"=": sign == 0, r"\ne": sign != 0, "<": sign < 0, r"\le": sign <= 0}[self.relation]

    def rough_sign(self, reading: Reading, noise: float) -> int:
        """The sign of the gap, or 0 if noise or the tolerance may account for it."""
        allowance = self.tolerance if self.relation != "<" else 0
        if abs(reading.gap) <= noise + allowance + reading.accuracy:
            return 0
        return 1 if reading.gap > 0 else -1

    def settle(
        self,
        start: Callable[[Backend], Frame],
        rough: Reading | None,
        is_wary: bool,
        is_exact: bool,
        is_hasty: bool = False,
    ) -> tuple[bool, Reading]:
        """Rounding shrinks as digits are added, and a true gap stays as it is. `rough` is what floats gave.

        If `is_wary`, a tie is not believed while some term of a sum was too small to be seen. `is_exact` says that no
        derivative or solution uses up most of the digits. If `is_hasty`, a wide gap need not be seen twice.
        """
        from derive.numeric.arithmetic.precise import TOO_LARGE, Precise  # it loads mpmath

        share = 0.8 if is_exact else 0.3
        digits = FIRST_DIGITS * (1 + int((self.span + 18) / share) // FIRST_DIGITS)
        before, rounds, spread = rough, 0, math.inf
        while digits <= MAX_DIGITS:
            backend = Precise(digits, watchful=True)
            now = self.read(start(backend))
            if backend.mp.mag(now.scale) > MAX_EXPONENT_BITS:
                raise LimitError(TOO_LARGE)
            gap = abs(now.gap)
            if gap == math.inf:
                return self.verdict(1 if now.gap > 0 else -1), now
            is_tie = not self.rough_sign(now, backend.number(10) ** -int(digits * share) * now.scale)
            # A term lost beside a larger one leaves the same false gap, or tie, at every precision that is too low.
            smallness = max(0, -backend.mp.mag(gap) * 3 // 10) if gap and not is_tie else 0
            has_shrunk = rounds and before and gap <= abs(before.gap) * 1e-8 and gap <= 1e-24 * max(now.scale, 1)
            # What is lost may itself be rounding, which is the smaller the more digits there are.
            lost = backend.spread if backend.spread < spread + 20 else 0
            if is_tie or has_shrunk:
                needed = int(lost / share) + 20
                is_hiding = digits < needed and not now.accuracy
                if self.verdict(0) and not (is_wary and is_hiding):
                    return True, now
                if now.accuracy:
                    break
                if rounds > (not is_tie) and not is_hiding:
                    return False, now
            else:
                needed = max(lost, smallness) + 50
                is_clear = now.gap < -1e-12 * max(now.scale, 1)
                is_steady = before is not None and abs(now.gap - before.gap) <= 1e-5 * gap + 3 * (
                    before.accuracy + now.accuracy
                ) * (gap > 100 * before.accuracy)
                if is_clear and self.verdict(-1):
                    return True, now
                is_wide = is_hasty and gap > WIDE_GAP * now.scale
                if (is_steady or is_wide) and digits >= needed:
                    return self.verdict(1 if now.gap > 0 else -1), now
                if rounds > 1 and digits >= needed:
                    break
            spread = backend.spread
            before, digits, rounds = now, -(-max(2 * digits, needed) // 100) * 100, rounds + 1
        raise UndefinedError("rounding hides the answer")

"""How much of a document was confirmed, why the rest was not, and what its author can do about that."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from derive.checking.result import Result
from derive.documents.model import DEFINE_IT
from derive.render.findings import PASSING, place

REASONS_SHOWN = 3

_UNKNOWN_MACRO = re.compile(r"(\\[A-Za-z]+) is not known; ")
# Reasons that differ only in their particulars, with what they have in common and what to do.
_KINDS = {
    _UNKNOWN_MACRO.pattern: ("a macro is unknown", DEFINE_IT),
    r"^internal error": ("an internal error", "please report it"),
    r"is not read yet|cannot (?:be )?read|is not known|nothing follows|nothing to stand on": (
        "the notation is not known",
        "-v shows where; write that part out",
    ),
    r"a (?:scalar|vector|matrix)\b|shapes?\b": (
        "the shapes are not clear",
        r"declare them, as in W \in \mathbb{R}^{m \times n}",
    ),
    r"^it holds if": ("it holds under a condition that no formula states", "state that in a formula or a hint"),
    r"no formula": ("a name has no formula", "define it, in a hint if need be"),
    r"follows (?:from line|a step)": ("it rests on a step that is in doubt", "mend that one first"),
    r"not follow|no identity": ("it does not follow from the formulas before it", "state what it uses in a hint"),
}
_ASSUMED = ("it was taken as given", 'if it should follow, give it a "claim" hint')
_SUSPECT = ("it is false as it was read, and may be a mistake", "list these with --suspects")


@dataclass(frozen=True, slots=True)
class Coverage:
    """Of the displayed steps. A definition is no step to confirm, and an assumption counts as undecided."""

    steps: int
    confirmed: int
    failed: int
    reasons: tuple[tuple[int, str, str], ...]  # of the undecided, commonest first: how many, why, and what to do

    @staticmethod
    def of(results: Iterable[Result]) -> "Coverage":
        steps = [result for result in results if result.display and result.verdict != "defined" and not result.waived]
        confirmed = sum(result.verdict in PASSING for result in steps)
        reasons = Counter(_reason(result) for result in steps if result.verdict in ("unchecked", "assumed"))
        listed = tuple((count, *reason) for reason, count in reasons.most_common())
        return Coverage(len(steps), confirmed, len(steps) - confirmed - reasons.total(), listed)

    @property
    def undecided(self) -> int:
        return self.steps - self.confirmed - self.failed

    @property
    def headline(self) -> str:
        steps = f"{self.steps:,} displayed step{'s' * (self.steps != 1)}"
        return f"{self.confirmed:,} of {steps} confirmed ({100 * self.confirmed // max(1, self.steps)}%)"

    def lines(self) -> list[str]:
        """Nothing where every step was decided, as the count of verdicts then says it all."""
        width = len(str(self.undecided)) + 2
        reasons = [f"{count:{width}} {why}: {what}" for count, why, what in self.reasons[:REASONS_SHOWN]]
        return [f"{self.headline}, {self.undecided:,} undecided:", *reasons] if reasons else []


def _reason(result: Result) -> tuple[str, str]:
    if result.suspect or result.verdict == "assumed":
        return _SUSPECT if result.suspect else _ASSUMED
    if kind := next((kind for pattern, kind in _KINDS.items() if re.search(pattern, result.reason)), None):
        return kind
    why, _, what = result.reason.partition("; ")
    return why, what or "-v shows where"


def unknown_macros(results: Sequence[Result]) -> list[str]:
    """A warning for each that cost a step, at its first place. A sign of LaTeX's own that has no meaning is none."""
    found: dict[str, list[Result]] = {}
    for result in results:
        if result.verdict == "unchecked" and not result.waived and (macro := _UNKNOWN_MACRO.search(result.reason)):
            found.setdefault(macro[1], []).append(result)
    if not found:
        return []
    from derive.notation.reader import lay_out

    return [
        f"{place(steps[0])}: {macro} is not known, so {len(steps)} step{' is' if len(steps) == 1 else 's are'} "
        f"not checked; {DEFINE_IT}"
        for macro, steps in found.items()
        if any(box.kind == "fault" for box in lay_out(f"{macro}{{a}}{{b}}").walk())
    ]

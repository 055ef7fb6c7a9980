"""What every output format says about results, whatever its layout."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from derive.checking.result import VERDICTS, Result, Verdict

PASSING = ("proved", "tested")
DECIDED = ("proved", "tested", "wrong", "conditional")


@dataclass(frozen=True, slots=True)
class Tally:
    counts: dict[Verdict, int]
    failed: int
    waived: int
    claims: int
    decided: int

    @staticmethod
    def of(results: list[Result], strict: bool = False) -> "Tally":
        counts = Counter(result.verdict for result in results)
        heeded = Counter(result.verdict for result in results if not result.waived)
        decided = sum(count for verdict, count in heeded.items() if verdict in DECIDED)
        return Tally(
            counts={verdict: counts[verdict] for verdict in VERDICTS},
            failed=sum(result.fails(strict) for result in results),
            waived=len(results) - heeded.total(),
            claims=decided + heeded["unchecked"],
            decided=decided,
        )

    @property
    def percent_decided(self) -> float:
        return 100 * self.decided / self.claims if self.claims else 100.0

    def __str__(self) -> str:
        counts = ", ".join(f"{count} {verdict}" for verdict, count in self.counts.items())
        return counts + (f" ({self.waived} of these waived by a hint)" if self.waived else "")


def is_crash(result: Result) -> bool:
    return result.reason.startswith("internal error")


def suspects(results: Iterable[Result]) -> list[Result]:
    """Likeliest first."""
    return sorted((result for result in results if result.suspect), key=lambda result: -result.belief)


def place(result: Result) -> str:
    cell = "" if result.cell is None else f":cell {result.cell}"
    return f"{result.path}{cell}:{result.line}:{result.column}"


def headline(result: Result) -> str:
    word = "suspect" if result.suspect else result.verdict
    return f"{word}: {result.reason}" if result.reason else word


def notes(result: Result, strict: bool = False) -> list[str]:
    """What there is to say beside the headline and the fix."""
    says_condition = result.condition and "holds if" not in result.reason
    only_strictly = strict and result.fails(strict) and not result.fails()
    candidates = [
        result.counterexample,
        says_condition and f"it holds if {result.condition}",
        result.reading and f"reading: {result.reading}",
        result.assumptions and f"using {', '.join(result.assumptions)}",
        only_strictly and result.doubtful and 'this may be a false identity; if it is meant, give it an "assume" hint',
        only_strictly and not result.doubtful and "with --strict, a claim that is not decided fails",
    ]
    return [note for note in candidates if isinstance(note, str) and note]


def advice(result: Result, strict: bool = False) -> Iterable[str]:
    """The notes and the fix, for a format that has no caret to point with."""
    if result.fix:
        yield f"try: {' '.join(result.fix.latex.split())}"
    yield from notes(result, strict)

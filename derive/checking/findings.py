"""What the check of one step gives. It has no position in a file, so it can be kept from one run to the next."""

from dataclasses import dataclass

from derive.checking.result import Verdict
from derive.errors import Span


@dataclass(frozen=True, slots=True)
class Mend:
    message: str
    latex: str  # the whole side, as mended
    replacement: str
    span: Span
    on_left: bool = False


@dataclass(frozen=True, slots=True)
class Judgement:
    verdict: Verdict
    reason: str = ""
    counterexample: str | None = None
    mend: Mend | None = None
    condition: str | None = None
    reading: str | None = None
    assumptions: tuple[str, ...] = ()
    definitions: tuple[str, ...] = ()
    span: Span | None = None  # of a fault; otherwise the right side is what is judged
    on_left: bool = False
    doubtful: bool = False


@dataclass(frozen=True, slots=True)
class Finding:
    """`alarm` takes the place of `judgement` if the `signals`, with those of the steps around it, weigh enough.

    It takes the place of a pass only if a line that the pass rests on has raised an alarm itself.
    """

    judgement: Judgement | None
    alarm: Judgement | None = None
    signals: tuple[str, ...] = ()
    conventions: tuple[tuple[str, bool], ...] = ()  # it holds only with, or only without, each of these
    types: tuple[tuple[str, str], ...] = ()
    needs_its_proof: bool = False  # it is a theorem's, and passes by what the proof has stated

    @property
    def is_a_pass(self) -> bool:
        return self.judgement is not None and self.judgement.verdict in ("proved", "tested")

"""What a passage says in words, before any name in it is looked up."""

from dataclasses import dataclass

from derive.meaning.knowledge.records import Reach


@dataclass(frozen=True, slots=True)
class Phrase:
    quality: str
    details: tuple[str, ...] = ()  # LaTeX: the L of "L-smooth"


@dataclass(slots=True, eq=False)
class Statement:
    """It holds from the formula at `start`, up to that at `end`, or else as far as its `reach`."""

    subjects: tuple[str, ...]  # LaTeX
    phrases: tuple[Phrase, ...]
    mood: str
    position: int  # of the formula at which it is said
    line: int
    start: int = 0
    end: int | None = None
    reach: Reach = Reach.SECTION
    renews: Reach | None = None  # what words said of its subjects from further away than this no longer holds


@dataclass(frozen=True, slots=True)
class Unread:
    """Something was said of a subject, and not understood."""

    start: int
    subject: str  # LaTeX


@dataclass(frozen=True, slots=True)
class Withdrawal:
    """Those qualities of those names no longer hold. With no names, of any name; with no qualities, any hypothesis."""

    start: int
    qualities: frozenset[str] = frozenset()
    names: tuple[str, ...] = ()
    beyond: Reach | None = None  # only what was said from further away than this


Saying = Statement | Withdrawal | Unread

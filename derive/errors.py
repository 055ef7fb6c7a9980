"""The errors that users see."""

Span = tuple[int, int]


class DeriveError(Exception):
    """Input that `derive` cannot use. `span` points into `source`, the LaTeX at fault, where those are known."""

    def __init__(self, message: str, span: Span | None = None, source: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.span = span
        self.source = source


class NotationError(DeriveError):
    """A formula that cannot be right under any reading, such as one with a bracket never closed.

    `fix` is a span of `source`, and what to put there. `fix_in_words` tells of one that is too long to quote.
    """

    def __init__(
        self,
        message: str,
        span: Span | None = None,
        source: str | None = None,
        fix: tuple[Span, str] | None = None,
        fix_in_words: str = "",
    ) -> None:
        super().__init__(message, span, source)
        self.fix, self.fix_in_words = fix, fix_in_words


class ShapeError(NotationError):
    """Shapes that cannot fit."""


class UnsupportedError(DeriveError):
    """Notation or mathematics that may well be right, but that `derive` does not know."""


class PatternError(UnsupportedError):
    """Terms with dots between them that fit no general term."""


class LimitError(UnsupportedError):
    """Input past a stated limit of size, nesting or work."""

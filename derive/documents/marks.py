"""What a scanner finds in a text, and text that remembers where each of its characters came from."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal


@dataclass(frozen=True, slots=True)
class Traced:
    """`text[i]` stands for the character at `origins[i]` of the text that was scanned."""

    text: str = ""
    origins: Sequence[int] = ()

    @staticmethod
    def of(text: str, start: int, end: int) -> "Traced":
        return Traced(text[start:end], range(start, end))

    @staticmethod
    def whole(text: str) -> "Traced":
        return Traced.of(text, 0, len(text))

    def cut(self, start: int, end: int) -> "Traced":
        return Traced(self.text[start:end], self.origins[start:end])

    def strip(self) -> "Traced":
        end = len(self.text.rstrip())
        ends_in_control_space = (end - len(self.text[:end].rstrip("\\"))) % 2
        return self.cut(len(self.text) - len(self.text.lstrip()), end + ends_in_control_space)

    def sub(self, pattern: re.Pattern[str], replace: Callable[[re.Match[str]], str] = lambda found: "") -> "Traced":
        """Like `re.sub`, for replacements no longer than the match. They keep the places of its start and end."""
        parts: list[str] = []
        origins: list[int] = []
        done = 0
        for found in pattern.finditer(self.text):
            if (new := replace(found)) != found[0]:
                parts += [self.text[done : found.start()], new]
                origins += self.origins[done : found.start()]
                if new:
                    origins += [self.origins[found.start()], *self.origins[found.end() - len(new) + 1 : found.end()]]
                done = found.end()
        if not parts:
            return self
        return Traced("".join(parts) + self.text[done:], [*origins, *self.origins[done:]])


MarkKind = Literal[
    "inline",  # a formula; the body is its LaTeX, free of the host format's escapes
    "display",
    "hint",  # the body is what follows `derive:`
    "hidden",  # neither prose nor mathematics: code, or a comment
    "heading",  # a point at which a section starts; the body is its title
    "label",  # of the section or theorem that it stands in
    "row",  # a point at which a row of a table starts, which is a paragraph too
    "reference",  # to an equation or a theorem, in a spelling other than LaTeX's; the body is its label
    "theorem",  # declares a theorem-like environment; the body is `name}{Title`
    "paragraph",  # a point at which a paragraph, list item or table row starts
    "definition",  # of a macro, outside any formula
    "settings",  # front matter or a script, which may define macros, and is otherwise hidden
    "input",  # the body is the file's name, or for `\import`, `folder}{name`
    "package",  # the body is a list of names, which are read if they are the project's own
    "unclosed",  # a display that never ends; the body is its opening
]


@dataclass(frozen=True, slots=True)
class Mark:
    """`start` and `end` are offsets in the scanned text, delimiters included. What no mark covers is prose."""

    kind: MarkKind
    start: int
    end: int
    body: Traced = Traced()
    label: str = ""  # that the host format gives to a display

    def within(self, part: Traced, end: int) -> "Mark":
        """A mark of `part.text`, placed in the text that `part` is from, where the part stops at `end`."""
        start, stop = (part.origins[at] if at < len(part.text) else end for at in (self.start, self.end))
        body = Traced(self.body.text, [part.origins[origin] for origin in self.body.origins])
        return replace(self, start=start, end=stop, body=body)


# One that starts a line stays, as it does not indent.
_FIXED_SPACE = re.compile("(?<=[^\n\u00a0])\u00a0+|[\u2007\u202f]")


def plain_spacing(text: str) -> str:
    """The same offsets, with every line ending in `\\n` and ordinary spaces for non-breaking ones."""
    text = text.replace("\r\n", " \n").replace("\r", "\n")
    return text if text.isascii() else _FIXED_SPACE.sub(lambda found: " " * len(found[0]), text)


def line_starts(text: str) -> list[int]:
    return [0, *(found.end() for found in re.finditer("\n", text))]


def comment(text: str, start: int, end: int, inside: tuple[int, int]) -> Mark:
    """The mark of a comment, whose words are at `inside`: a hint if they start with `derive:`."""
    if found := re.compile(r"\s*derive:").match(text, *inside):
        return Mark("hint", start, end, Traced.of(text, found.end(), inside[1]).strip())
    return Mark("hidden", start, end)

"""TeX's tokens, each with the place it came from, and how arguments are taken from them."""

import re

from derive.documents.marks import Traced

MAX_RESPELLED = 400  # different texts, in one formula
COMMAND = re.compile(r"\\[A-Za-z]+")
_TOKEN = re.compile(r"\\[A-Za-z]+|\\.|#[1-9#]|.", re.DOTALL)

Token = tuple[str, int]  # its text and origin


class UnclosedError(Exception):
    """An argument runs to the end of the formula."""


class Tokens:
    """What is left to read, as a stack."""

    def __init__(self, tokens: list[Token]) -> None:
        self.stack = tokens[::-1]
        self.reach = 0  # where the last argument that was taken ends

    def _pop(self) -> Token:
        text, origin = token = self.stack.pop()
        self.reach = origin + len(text)
        return token

    def peek(self) -> str:
        """The next token that is not a space."""
        while self.stack and self.stack[-1][0].isspace():
            self.stack.pop()
        return self.stack[-1][0] if self.stack else ""

    def take(self, text: str) -> bool:
        return self.peek() == text and bool(self._pop())

    def argument(self) -> list[Token]:
        braced = self.enclosed("{", "}")
        return braced if braced is not None else [self._pop()] if self.stack else []

    def enclosed(self, opening: str, closing: str) -> list[Token] | None:
        """What stands between the two, if `opening` comes next."""
        if not self.take(opening):
            return None
        tokens: list[Token] = []
        braces = brackets = 0
        while self.stack:
            text, _ = token = self._pop()
            if text == closing and braces == brackets == 0:
                return tokens
            braces += (text == "{") - (text == "}")
            if braces == 0 and opening + closing in ("[]", "()"):
                brackets += (text == opening) - (text == closing)
            tokens.append(token)
        raise UnclosedError


def split(latex: Traced) -> list[Token]:
    return [(found[0], latex.origins[found.start()]) for found in _TOKEN.finditer(latex.text)]


def texts(tokens: list[Token]) -> tuple[str, ...]:
    return tuple(text for text, _ in tokens)


def joined(tokens: list[Token]) -> tuple[Traced, list[int]]:
    """The text, and where in it each token starts."""
    parts: list[str] = []
    origins: list[int] = []
    starts: list[int] = []
    for text, origin in tokens:
        if text[0].isalpha() and parts and COMMAND.fullmatch(parts[-1]):
            parts.append(" ")
            origins.append(origin)
        parts.append(text)
        starts.append(len(origins))
        origins += range(origin, origin + len(text))
    return Traced("".join(parts), origins), starts


def respelled(latex: str, spellings: dict[str, str]) -> str:
    """With each key of `spellings` replaced where it stands as whole tokens, the longest first."""
    found = sorted((text for text in spellings if text in latex), key=len, reverse=True)[:MAX_RESPELLED]
    if not found:
        return latex
    whole = (re.escape(text) + "(?![A-Za-z])" * bool(re.search(r"\\[A-Za-z]+$", text)) for text in found)

    def spelled(part: re.Match[str]) -> str:
        written = spellings.get(part[0], part[0])
        runs_on = re.search(r"\\[A-Za-z]+$", written) and latex[part.end() : part.end() + 1].isalpha()
        return written + " " * bool(runs_on)

    return re.sub("|".join([*whole, r"\\[A-Za-z]+|\\."]), spelled, latex)

"""Python identifiers for names in LaTeX. Nothing but letters, digits and underscores gets through."""

import keyword
import re
import unicodedata

from derive.core.build import spell
from derive.core.term import Term
from derive.render.code.helpers import HELPERS

# Marks that are read after the letter, as in "y hat".
ACCENTS = {"hat": "hat", "widehat": "hat", "bar": "bar", "overline": "bar", "tilde": "tilde", "widetilde": "tilde"}
ACCENTS |= {"dot": "dot", "ddot": "ddot", "check": "check"}
SIGNS = {"'": "prime", "*": "star", "ast": "star", "-": "minus", "+": "plus", "ell": "l"}
_FONT = re.compile(r"math[a-z]+|text[a-z]*|operatorname|boldsymbol|bm|pmb|vec|left|right")
_PIECE = re.compile(r"\\([a-zA-Z]+)|([^\W_]+|['*+-])")
# What the generated code itself calls.
RESERVED = frozenset(
    {*keyword.kwlist, "np", "torch", "math", "cache", "sum", "range", "len", "min", "max", "abs", "int", "float"}
    | {"scipy", "like", "cost_and_gradient", "value_and_derivative", *HELPERS}
)


def plain_name(name: Term | str) -> str:
    r"""`\hat{y}_i` as `y_hat_i`, and `W^{[#]}` as `W`."""
    words: list[str] = []
    accents: list[str] = []
    for command, text in _PIECE.findall(unicodedata.normalize("NFKC", name if isinstance(name, str) else spell(name))):
        if command in ACCENTS:
            accents.append(ACCENTS[command])
        elif not _FONT.fullmatch(command):
            words.extend((SIGNS.get(command or text, command.removeprefix("var") or text), *accents))
            accents.clear()
    joined = "".join(letter for letter in "_".join(words) if f"_{letter}".isidentifier())
    return joined if joined.isidentifier() else f"x{joined}"


class Identifiers:
    """Hands out each identifier once."""

    def __init__(self) -> None:
        self._taken = set(RESERVED)
        self._temporaries = 0

    def new(self, wanted: str) -> str:
        while wanted in self._taken:
            wanted += "_"
        self._taken.add(wanted)
        return wanted

    def temporary(self) -> str:
        self._temporaries += 1
        return self.new(f"t{self._temporaries}")

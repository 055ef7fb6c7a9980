"""New names that clash with none of the author's."""

import re
from collections.abc import Iterable, Iterator
from itertools import count

from derive.core import build
from derive.core.term import Term

FOR_VECTORS = (r"\delta", "g", "u", "v", "q", r"\xi", r"\zeta", r"\nu")
FOR_MATRICES = (r"\Delta", "G", "U", "V", "Q", r"\Xi", r"\Omega", r"\Psi")
FOR_PARTS = {False: ("r", "u", "v", "q"), True: ("R", "U", "M", "Q")}  # by whether it is a matrix
FOR_COSTS = ("J", r"\mathcal{L}", "F", "C", r"\Phi")
FOR_RATES = (r"\alpha", r"\eta", r"\gamma", r"\tau", r"\kappa")
FOR_INDICES = tuple("kjirs")
SCRIPTS = re.compile(r"[_^].*")


class Names:
    """A letter counts as taken whatever scripts it has, since `g` beside `g_1` would read as a vector and its entry."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._letters = {SCRIPTS.sub("", name) for name in taken}
        self._families: dict[str, str] = {}  # a letter that was given out -> its scripts
        self._members: set[tuple[str, tuple[Term, ...]]] = set()
        self._numbers = count(1)

    def spare(self, letters: Iterable[str]) -> str:
        """A free letter, which stays free."""
        return next(letter for letter in _with_accents(tuple(letters)) if letter not in self._letters)

    def take(self, letters: Iterable[str]) -> str:
        letter = self.spare(letters)
        self._letters.add(letter)
        return letter

    def index(self, *beside: Term) -> Term:
        used = {name.data for term in beside for name in term.free}
        return build.sym(self.spare(letter for letter in _primed(FOR_INDICES, len(used)) if letter not in used))

    def adjoint(self, like: Term, owner: Term | None) -> Term:
        r"""The adjoint in the definition of `h^{[2]}` is `\delta^{[2]}`, if that is free."""
        letters = FOR_MATRICES if like.is_matrix else FOR_VECTORS
        if owner is not None and owner.args:
            scripts = "".join(re.findall(r"[_^]\{[^{}]*#[^{}]*\}", owner.data))
            if scripts.count("#") != len(owner.args):
                scripts = "_{" + ",".join("#" * len(owner.args)) + "}"
            return self._member(letters, scripts, owner.args, like)
        if sum(letter not in self._letters for letter in letters) > len(letters) // 2:
            return build.sym(self.take(letters), shape=like.shape)
        return self._member(letters, "_{#}", (build.num(next(self._numbers)),), like)

    def _member(self, letters: tuple[str, ...], scripts: str, indices: tuple[Term, ...], like: Term) -> Term:
        numbered = all(index.op == "num" for index in indices)
        for letter in _with_accents(letters):
            shared = numbered and self._families.get(letter) == scripts and (letter, indices) not in self._members
            if shared or letter not in self._letters:
                break
        self._letters.add(letter)
        if numbered:
            self._families[letter] = scripts
            self._members.add((letter, indices))
        return build.sym(letter + scripts, *indices, shape=like.shape)


def _primed(letters: tuple[str, ...], most: int) -> Iterator[str]:
    return (letter + "'" * primes for primes in range(most + 2) for letter in letters)


def _with_accents(letters: tuple[str, ...]) -> Iterator[str]:
    while True:
        yield from letters
        letters = tuple(rf"\tilde{{{letter}}}" for letter in letters)

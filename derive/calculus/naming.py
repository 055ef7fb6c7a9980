"""New names that clash with none of the author's."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import count, islice

from derive.algebra.indices import USUAL, names_beside
from derive.calculus.sites import Site
from derive.core import build
from derive.core.context import Definition
from derive.core.term import Term

FOR_VECTORS = (r"\delta", "g", "u", "v", "q", r"\xi", r"\zeta", r"\nu")
FOR_MATRICES = (r"\Delta", "G", "U", "V", "Q", r"\Xi", r"\Omega", r"\Psi")
FOR_PARTS = {False: ("r", "u", "v", "q"), True: ("R", "U", "M", "Q")}  # by whether it is a matrix
FOR_COSTS = ("J", r"\mathcal{L}", "F", "C", r"\Phi")
FOR_RATES = (r"\alpha", r"\eta", r"\gamma", r"\tau", r"\kappa")
FOR_INDICES = tuple("kjislru")
FOR_PLACES = ("k", "j", "s", "r")  # at which a maximum is taken
FOR_SHARES = ("p", "q", "s", "a")
FOR_RESPONSIBILITIES = (r"\gamma", "r", "w", "q")
FOR_SLOTS = ("u", "v", "q", r"\xi")  # the arguments of an unknown function
FOR_VALUES = ("x", "z", "u", "v")  # of a law
FOR_NOISE = (r"\epsilon", r"\xi", r"\zeta", "u")
SCRIPTS = re.compile(r"[_^].*")


class Names:
    """A letter counts as taken whatever scripts it has, since `g` beside `g_1` would read as a vector and its entry."""

    def __init__(self, taken: Iterable[str], near: Iterable[str] | None = None) -> None:
        """`near` are those of them that the formulas at hand use. Only these keep i, j and k from being indices."""
        self._letters = {SCRIPTS.sub("", name) for name in taken}
        self._far = set() if near is None else set(USUAL) - {SCRIPTS.sub("", name) for name in near}
        self._families: dict[str, str] = {}  # a letter that was given out -> its scripts
        self._members: set[tuple[str, tuple[Term, ...]]] = set()
        self._numbers = count(1)

    def spare(self, letters: Iterable[str]) -> str:
        """A free letter, which stays free."""
        return next(letter for letter in _with_accents(tuple(letters)) if letter not in self._letters)

    def take(self, letters: Iterable[str]) -> str:
        letter = self.spare(letters)
        self._letters.add(letter)
        self._far.discard(letter)
        return letter

    def indices(self, count: int, *beside: Term) -> list[Term]:
        """Indices that none of those terms has free, or as a size."""
        used = names_beside(*beside) | (self._letters - self._far)
        spellings = (letter + "'" * primes for primes in range(len(used) + count) for letter in FOR_INDICES)
        return [build.sym(name) for name in islice((name for name in spellings if name not in used), count)]

    def new(
        self, letters: tuple[str, ...], like: Term, indices: tuple[Term, ...] = (), owner: Term | None = None
    ) -> Term:
        r"""A name of that shape. The adjoint in the definition of `h^{[2]}` is `\delta^{[2]}`, if that is free."""
        if indices:
            scripts = (
                "".join(re.findall(r"[_^]\{[^{}]*#[^{}]*\}", owner.name)) if owner and owner.args == indices else ""
            )
            fits = scripts.count("#") == len(indices)
            return self._member(letters, scripts if fits else "_{" + "#" * len(indices) + "}", indices, like)
        if sum(letter not in self._letters for letter in letters) > len(letters) // 2 or len(letters) < len(
            FOR_VECTORS
        ):
            return build.sym(self.take(letters), shape=like.shape)
        return self._member(letters, "_{#}", (build.num(next(self._numbers)),), like)

    def _member(self, letters: tuple[str, ...], scripts: str, indices: tuple[Term, ...], like: Term) -> Term:
        numbered = all(index.op == "num" for index in indices)
        for letter in _with_accents(letters):
            shared = numbered and self._families.get(letter) == scripts and (letter, indices) not in self._members
            if shared or letter not in self._letters:
                break
        self._letters.add(letter)
        self._far.discard(letter)
        if numbered:
            self._families[letter] = scripts
            self._members.add((letter, indices))
        return build.sym(letter + scripts, *indices, shape=like.shape)


class Glossary:
    """The names that one derivation brings in. `polish` makes a body fit to be shown."""

    def __init__(self, names: Names, polish: Callable[..., Term]) -> None:
        self.names = names
        self.polish = polish
        self.definitions: list[Definition] = []
        self._known: dict[Term, Term] = {}

    def name(self, body: Term, letters: tuple[str, ...], site: Site, owner: Term | None = None) -> Term | None:
        """It has an index for each sum round the site that the body varies in. Within a mean there is no name."""
        if any(each.op != "sum" and each.binds(body) for each in site.ranges):
            return None
        if body not in self._known:
            running = tuple(index for index in site.indices if index in body.free)
            is_numbered = owner is not None and not running and all(index.op == "num" for index in owner.args)
            name = self._known[body] = self.names.new(
                letters, body, owner.args if owner and is_numbered else running, owner
            )
            self.definitions.append(Definition(name, self.polish(body, name), frozenset(running)))
        return self._known[body]


def _with_accents(letters: tuple[str, ...]) -> Iterator[str]:
    while True:
        yield from letters
        letters = tuple(rf"\tilde{{{letter}}}" for letter in letters)

"""Patterns, filed by how they can begin. Each is compiled only when a text has a word that it might match."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

KEY = 4  # characters
_ATOM = re.compile(r"(\(\?<?[=!]|\[[^]]*\]|\\.|[a-z]+(?![?*])|.)([?*+]|\{[\d,]+\})?")
_ANY = frozenset({""})
_START = re.compile(r"\S")


@dataclass
class Entry:
    kind: str
    value: str
    written: str
    spell: Callable[[str], str]  # gives it as `re` reads it

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(self.spell(self.written))


def _beginnings(atoms: Iterator[tuple[str, str]], slot: frozenset[str]) -> tuple[set[str], str]:
    """Those of a group, and what follows its closing bracket."""
    found: set[str] = set()
    is_first = True
    for atom, repeat in atoms:
        if atom == ")":
            return found, repeat
        own: set[str] | frozenset[str] = {atom.removeprefix("\\")[:KEY]}
        if atom.startswith("("):
            own, repeat = _beginnings(atoms, slot)
        elif atom == "$" or atom.startswith("[") or atom == r"\S":
            own = slot if atom == "$" else _ANY if "a-z" in atom or atom == r"\S" else set(atom[1:-1])
        if atom == "|":
            is_first = True
        elif is_first and own and atom != " " and not atom.startswith("(?"):
            found |= own
            is_first = repeat in ("?", "*")
    return found, ""


class Lexicon:
    """`slot` is what a `$` can begin with."""

    def __init__(self, entries: Sequence[Entry], slot: frozenset[str]) -> None:
        self._entries = entries
        self._filed: dict[str, list[int]] = defaultdict(list)
        self._candidates: dict[str, list[Entry]] = {}
        for place, entry in enumerate(entries):
            for key in _beginnings(iter(_ATOM.findall(entry.written)), slot)[0]:
                self._filed[key].append(place)

    def _may_match(self, start: str) -> list[Entry]:
        if start not in self._candidates:
            places = {place for length in range(KEY + 1) for place in self._filed.get(start[:length], ())}
            self._candidates[start] = [self._entries[place] for place in sorted(places)]
        return self._candidates[start]

    def scan(self, text: str) -> Iterator[tuple[Entry, re.Match[str]]]:
        """At each place, the first entry that matches. The last must match any character."""
        end = 0
        while following := _START.search(text, end):
            start = following.start()
            for entry in self._may_match(text[start : start + (KEY if "a" <= following[0] <= "z" else 1)]):
                if (found := entry.pattern.match(text, start)) and found.end() > start:
                    yield entry, found
                    end = found.end()
                    break

"""A language as its table gives it: the words of a sentence, and the frames in which they say something.

A table in `languages/` has:

script    a pattern that a sentence in this language has
space     what a space in an entry stands for; `edge` is what must follow an entry, and `plural` marks a plural noun
borrows   a language whose names for qualities are understood in this one too
numbers   the words for 0 and 1
entries   patterns, over text in lower case. With a `kind`, each key is a quality (see `qualities`) or a mood (see
          `moods`); without, each key is a kind of word. `$` is a formula or a number, and `§` a size such as `n × d`.
          A line break is ignored, and so is a space at the end of a key
rules     names for patterns over the kinds of words, in which spaces mean nothing
frames    patterns with a `(subject: …)` and what it `(says: …)`

Every language also has the kinds in `COMMON`. A word that has no entry is a `word`, which fits few frames: so "almost
symmetric", "block diagonal" and "convex in expectation" say nothing.
"""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import count
from pathlib import Path
from typing import Any

from derive.meaning.words.lexicon import Entry, Lexicon
from derive.meaning.words.sentences import CUT, DISPLAY, NAME, RELATION, SIZE, Sentence

OTHER_LANGUAGES = ("korean", "chinese")  # a sentence is in the first whose script it has, or else in English
BORROWED = ("possession", "noun", "quality", "denied")
COMMON = {
    "name": f"[{NAME}01]",
    "relation": RELATION,
    "display": DISPLAY,
    "doubt": CUT,
    "comma": "[,，—–]|--+|-(?= )",
    "stop": "[;:；：.。!！¶•]",
    "open": "[(（]",
    "shut": "[)）]",
    "word": r"[a-z]+(['-][a-z]+)*|\S",
}
_FOREIGN = re.compile(r"[^\W\dA-Za-zΑ-ω_]")
_SLOT = re.compile(f"[{NAME}{RELATION}{DISPLAY}{SIZE}]")
_CAPITALISED = re.compile(r"[A-Za-z]{2,}")
# A letter or a number that was typed with no dollars round it. "a" is a word, and so is "A" before one.
_BARE = re.compile(
    r"(?<![A-Za-z0-9'\\.])(?:(?:[b-wyzB-Zα-ωΓ-Ω]|x(?! [a-zA-Z0-9]\b)|A(?! (?!(?:is|be|and|has|are|denotes) )[a-z◊§]))"
    r"(?:_\w)?²?|(?![01](?![0-9]|\.[0-9]))[0-9]+(?:\.[0-9]+)?)(?![A-Za-z0-9'])"
)
_GROUP = re.compile(r"(?<!\\)\((?!\?)")
_CLASS_OR_SIGN = re.compile(r"\(\?<[=!][^()]*\)|\[[^]]*\]| \??|\$")
_FRAME_WORD = re.compile(r"\((subject|says):|[a-z]+|\s+")


@dataclass(frozen=True, slots=True)
class Word:
    kind: str
    value: str  # its quality or its mood
    details: tuple[str, ...]  # the LaTeX of the formulas in it
    offset: int
    position: int  # of the first formula that is not before it


@dataclass(frozen=True, slots=True)
class Match:
    """The places, among the words of a sentence, of those that fill a frame."""

    span: range
    subject: tuple[int, ...]
    says: tuple[int, ...]


@cache
def _table(name: str) -> dict[str, Any]:
    return tomllib.loads((Path(__file__).parent / "languages" / f"{name}.toml").read_text(encoding="utf-8"))


class Language:
    def __init__(self, name: str) -> None:
        self._table = table = _table(name)
        self.is_english = name == "english"
        entries = list(entries_of(table))
        if lender := table.get("borrows"):
            entries += [entry for entry in entries_of(_table(lender)) if entry.kind in BORROWED]
        entries += [Entry(kind, "", pattern, str) for kind, pattern in COMMON.items()]
        kinds = dict.fromkeys(("nouns", *(entry.kind for entry in entries)))
        self._letters = {kind: chr(ord("À") + place) for place, kind in enumerate(kinds)}
        numbers = [word if word.isascii() else word[0] for word in table["numbers"]]
        self._lexicon = Lexicon(entries, frozenset((NAME, RELATION, "0", "1", *numbers)))
        self._numbers = {"0": "0", "1": "1", **table["numbers"]}
        self._number = re.compile(rf"(?<![a-z])(?:{'|'.join(self._numbers)})(?![a-z])")
        self._plural = re.compile(table["plural"])

    def words(self, sentence: Sentence) -> list[Word]:
        bare: dict[int, str] = {}

        def as_formula(found: re.Match[str]) -> str:
            bare[found.start()] = found[0].replace("²", "^2")
            return NAME.ljust(len(found[0]))

        text = _CAPITALISED.sub(lambda found: found[0].lower(), sentence.characters).replace("\n", " ")
        text = _BARE.sub(as_formula, text)
        found = []
        for entry, match in self._lexicon.scan(text):
            kind, value = entry.kind, entry.value
            slots = list(_SLOT.finditer(text, *match.span())) if kind != "word" else []
            details = tuple(
                bare.get(one.start()) or sentence.text.slot_from(sentence.start + one.start()).latex for one in slots
            )
            if not details and (kind == "name" or "$" in entry.written):
                details = tuple(self._numbers[word] for word in self._number.findall(match[0]))
            if kind == "noun" and self._plural.search(match[0].partition(" of ")[0]):
                kind = "nouns"
            offset = sentence.start + match.start()
            found.append(Word(kind, value, details, offset, sentence.text.slot_from(offset).position))
        return found

    @cached_property
    def _frames(self) -> dict[str, list[re.Pattern[str]]]:
        numbers = count()

        def spelled(found: re.Match[str]) -> str:
            if found[1]:
                return f"(?P<{found[1]}{next(numbers)}>"
            if found[0] in self._table["rules"]:
                return _FRAME_WORD.sub(spelled, self._table["rules"][found[0]])
            return self._letters[found[0]] if found[0].strip() else ""

        return {
            group: [re.compile(_GROUP.sub("(?:", _FRAME_WORD.sub(spelled, frame))) for frame in frames]
            for group, frames in self._table["frames"].items()
        }

    def matches(self, group: str, words: list[Word]) -> Iterator[Match]:
        letters = "".join(self._letters[word.kind] for word in words)
        for found in (found for frame in self._frames[group] for found in frame.finditer(letters)):
            subject, says = (
                tuple(
                    place for name in found.groupdict() if name.startswith(part) for place in range(*found.span(name))
                )
                for part in ("subject", "says")
            )
            yield Match(range(*found.span()), subject, says)


def entries_of(table: dict[str, Any]) -> Iterator[Entry]:
    signs = {"$": f"(?:[{NAME}{RELATION}01]|{'|'.join(table['numbers'])})", " ": table["space"], " ?": "[ -]*"}

    def spell(written: str) -> str:
        pattern = _CLASS_OR_SIGN.sub(lambda found: signs.get(found[0], found[0]), written)
        return _GROUP.sub("(?:", f"({pattern})") + str(table["edge"])

    for entries in table["entries"]:
        for key, written in entries.items():
            kind, value = (entries["kind"], key.strip()) if "kind" in entries else (key, "")
            if key != "kind":
                yield Entry(kind, value, written.replace("\n", ""), spell)


_language = cache(Language)


def language_of(sentence: Sentence) -> Language:
    text = sentence.characters
    others = () if not _FOREIGN.search(text) else OTHER_LANGUAGES
    return _language(next((name for name in others if re.search(_table(name)["script"], text)), "english"))

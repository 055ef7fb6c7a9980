"""How each part of a sentence is meant: as a fact, a supposition or a reason, or not as true at all.

let       introduces a name: "let", "consider"        reason    "since"
suppose   a hypothesis that goes on: "assume"         where     explains the formula before it
if        a supposition: "if", "when"                 recall    explains the sentence before it: "here"
any       "for any"                                   result    "then", "so"
case      an example                                  contrast  "otherwise", "but"
plain     none of these                               general   "in general"
doubt     a hedge, or something still to be shown     denial    "not"
dropping  "without this assumption"
"""

from collections.abc import Sequence
from itertools import dropwhile, takewhile

from derive.meaning.words.language import Word

UNTRUE = ("doubt", "denial")
HYPOTHESES = ("let", "suppose", "if", "any")
FORMULAS = ("relation", "display")
_LEADS = ("lead", "each")
_FRESH = ("reason", "where", "recall", "result", "contrast")  # a doubt does not reach past these
_QUALITIES = ("quality", "possession", "noun", "nouns", "plain")
_DESCRIBING = (*_QUALITIES, "indefinite", "article", "comma", "and", "open")


def moods_of(words: Sequence[Word], opening: str = "plain") -> list[str]:
    """A lead gives its mood to the words after it, and an ending, as in Korean, to those before it."""
    moods: list[str] = []
    mood, first = opening, 0
    for place, word in enumerate(words):
        if word.kind == "doubt" and mood != "denial":
            mood = "denial" if word.value == "denial" else "doubt"
        elif word.kind == "comma" and mood in ("if", "reason") and _ends_the_clause(words, place):
            mood = "result"
        elif word.kind in _LEADS:
            is_new_clause = place > 0 and words[place - 1].kind in ("comma", "stop")
            is_supposed = mood == "doubt" and word.value in ("if", "any")
            if mood not in UNTRUE or word.value in _FRESH or is_new_clause or is_supposed:
                mood = word.value
                first = place if mood in ("result", "contrast") else first
        moods.append(mood)
        if word.kind == "ending":
            moods[first:] = [_ended(own, word.value) for own in moods[first:]]
            mood, first = "result" if word.value in ("if", "reason") else "plain", place + 1
    return moods


def _ends_the_clause(words: Sequence[Word], comma: int) -> bool:
    """Whether the comma stands for a "then", as in "if A is symmetric, so is B"."""
    is_after_a_clause = words[comma - 1].kind in (*_QUALITIES, "verb", "relation")
    rest = words[comma + 1 :]
    goes_on = not rest or rest[0].kind in ("and", "also", "quality", "possession")
    return is_after_a_clause and not goes_on and all(word.value != "result" for word in rest)


def _ended(mood: str, ending: str) -> str:
    return ending if ending in UNTRUE or (ending != "plain" and mood not in (*UNTRUE, "if", "any")) else mood


def is_taken_back(words: Sequence[Word], end: int, mood: str) -> bool:
    """By what follows, as in "A is symmetric or skew", "A is orthogonal if…" and "A is diagonal, at least roughly"."""
    rest = words[end:]
    following = next((word for word in rest if word.kind not in _DESCRIBING), None)
    if following and (following.value == "doubt" or (following.kind == "or" and len(words[end - 1].details) < 2)):
        return True
    aside = list(
        takewhile(lambda word: word.kind not in (*FORMULAS, "comma", "stop", "shut"), dropwhile(_is_a_pause, rest))
    )
    is_about_it = aside and (aside[0].kind in ("which", "pronoun") or aside[0].value == "contrast")
    if is_about_it and any(word.value == "denial" for word in aside):  # "…, but we do not"
        return all(word.kind not in ("name", "denied", "verb", *_QUALITIES) for word in aside)
    for place, word in enumerate(rest):
        if word.kind in (*FORMULAS, "stop", "ending", "we") or (word.kind == "lead" and word.value != "if"):
            return False
        if word.kind == "lead":
            return not place or (mood in ("plain", "result", "contrast") and rest[place - 1].kind != "and")
    return False


def _is_a_pause(word: Word) -> bool:
    return word.kind in ("comma", "open")


def explained_until(words: Sequence[Word], end: int) -> int | None:
    """Where the formulas end that spell out or justify what was just said, and so cannot rest on it."""
    rest = [place for place in range(end, len(words)) if not _is_a_pause(words[place])]
    if not rest:
        return None
    first = words[rest[0]]
    if first.kind == "gloss" or (first.kind == "lead" and first.value == "reason"):
        turns = (place for place in rest[1:] if words[place].kind == "lead" and words[place].value == "result")
        return next(turns, len(words))
    formula = rest[first.kind == "with" :][:1]
    is_beside = first.kind == "with" or words[end].kind == "open"
    return formula[0] + 1 if is_beside and formula and words[formula[0]].kind == "relation" else None

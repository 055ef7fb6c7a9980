"""The clauses of one sentence: what each says, and of what."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import dropwhile, pairwise, takewhile

from derive.meaning.knowledge.records import Reach
from derive.meaning.words.language import Language, Match, Word, language_of
from derive.meaning.words.moods import FORMULAS, UNTRUE, is_taken_back, moods_of
from derive.meaning.words.qualities import NAMING, OF_PARTS, QUALITIES, USUAL_LETTERS
from derive.meaning.words.sentences import Sentence
from derive.meaning.words.statements import Phrase, Statement, Unread, Withdrawal
from derive.meaning.words.subjects import Referents, entries_of

MOST_WORDS = 200
OF_CHANCE = ("moment", "law", "independent")
NOUNS, SYMBOLS = ("noun", "nouns"), ("name", "relation")
ADJECTIVES = ("quality", "possession", "verb", "abstract", "factored")
UNKNOWN = frozenset({"word", "participle"})
Said = tuple[tuple[str, ...], tuple[Phrase, ...]]  # the subjects, and what is said of them


@dataclass
class Clause:
    statement: Statement
    span: range  # of its words
    is_attribute: bool  # it begins as "a symmetric matrix A" does


@dataclass
class Parsed:
    sentence: Sentence
    language: Language
    words: list[Word]
    moods: list[str]
    asides: set[str]  # such as "also" and "now", which may stand anywhere
    understood: set[int] = field(default_factory=set)  # the places of the words that gave a statement
    topic: tuple[str, ...] = ()  # what "it" would be

    def position(self, place: int) -> int:
        """That of the first formula from that word on."""
        is_inside = place < len(self.words)
        return self.words[place].position if is_inside else self.sentence.text.slot_from(self.sentence.end).position

    def formulas(self, start: int = 0, end: int | None = None) -> list[int]:
        """The positions of those that state something."""
        return [word.position for word in self.words[start:end] if word.kind in FORMULAS]

    @cached_property
    def turns(self) -> list[int]:
        """The places where the sentence goes on to another case."""
        first = next((place for place, word in enumerate(self.words) if word.kind in FORMULAS), len(self.words))
        return [
            place
            for place, (word, mood) in enumerate(zip(self.words, self.moods, strict=True))
            if (word.kind == "lead" and word.value in ("contrast", "general", "dropping"))
            or (mood == "if" and place > first and (word.kind == "lead" or self.moods[place - 1] != "if"))
        ]


def parse(sentence: Sentence, opening: str = "plain") -> Parsed | None:
    """`opening` is the mood in which it begins."""
    language = language_of(sentence)
    written = language.words(sentence)[sentence.is_item :]
    spoken = [word for word in written if word.kind != "aside"]
    # A "that" casts doubt, as in "the chance that", unless a known word leads up to it.
    words = spoken[:1] + [word for lead, word in pairwise(spoken) if (lead.kind, word.value) != ("lead", "that")]
    if not 0 < len(words) <= MOST_WORDS:
        return None
    is_question = sentence.characters.rstrip().endswith(("?", "？"))
    moods = ["doubt"] * len(words) if is_question else moods_of(words, opening)
    return Parsed(sentence, language, words, moods, {word.value for word in written if word.kind == "aside"})


def clauses_of(parsed: Parsed, referents: Referents) -> list[Clause]:
    """All that is said of one subject, in one mood, is one clause."""
    parsed.topic = referents.topic
    words, found = parsed.words, dict[tuple[tuple[str, ...], str, int], Clause]()
    for match, group, mood in _matches(parsed):
        named, phrases = _said(parsed, match, referents)
        if not (named and phrases):
            continue
        parsed.understood.update((*match.subject, *match.says))
        parsed.topic = named if group != "attributes" or not found else parsed.topic
        first = words[(match.subject or match.says)[0]]
        statement = Statement(named, (), mood, first.position, parsed.sentence.text.line(first.offset))
        key = named, mood, bisect_right(parsed.turns, match.span.start)
        clause = found.setdefault(key, Clause(statement, match.span, group == "attributes"))
        clause.span = range(clause.span.start, max(clause.span.stop, match.span.stop))
        # "Given Z" qualifies all that its sentence says of chance.
        given = (Phrase("given", word.details) for word in words if word.value == "given")
        clause.statement.phrases = tuple(dict.fromkeys((*clause.statement.phrases, *phrases, *given)))
    others = (place for place, word in enumerate(words) if word.kind in (*SYMBOLS, *NOUNS, "display"))
    referents.topic = parsed.topic if len(found) == 1 and parsed.understood.issuperset(others) else ()
    return list(found.values())


def _matches(parsed: Parsed) -> Iterator[tuple[Match, str, str]]:
    """Those that are meant as true, in order, each with its group of frames and its mood."""
    words, language = parsed.words, parsed.language
    if not any(word.kind in ADJECTIVES or word.kind in NOUNS for word in words):
        return
    objects = {place for match in language.matches("objects", words) for place in match.span}
    groups = ("attributes", "predicates", "reasons")
    matches = [(match, group) for group in groups for match in language.matches(group, words)]
    for match, group in sorted(matches, key=lambda pair: pair[0].span.start):
        moods = [parsed.moods[place] for place in (*match.subject, *match.says)]
        if not moods or not set(moods).isdisjoint(UNTRUE):
            continue
        if group == "predicates" and (match.subject[0] in objects or is_taken_back(words, match.span.stop, moods[0])):
            continue
        yield match, group, "reason" if group == "reasons" and moods[0] != "if" else moods[0]


def _said(parsed: Parsed, match: Match, referents: Referents) -> Said:
    own = [parsed.words[place] for place in match.subject]
    said = [word for place in match.says if (word := parsed.words[place]).kind in (*NOUNS, *ADJECTIVES)]
    phrases = _phrases(said, parsed.topic)
    if named := tuple(word.details[0] for word in own if word.kind in (*SYMBOLS, "display")):
        referents.roles.update((word.value, named) for word in said[-1:] if word.value in USUAL_LETTERS)
        is_of_entries = any(parsed.words[place].kind == "parts" for place in match.says)
        return _of_entries(named, phrases) if is_of_entries else (named, phrases)
    if not own:  # "by independence"
        about = parsed.formulas(match.span.stop)[:1] or parsed.formulas(0, match.span.start)[-1:]
        return (referents.implied(said[0].value, about) if len(said) == 1 else ()), phrases
    first = own[0]
    if first.kind == "pronoun":
        return _antecedent(parsed, match.subject[0], referents), phrases
    if first.value in NAMING:
        return first.details[:1], (*phrases, Phrase(NAMING[first.value], first.details[1:]))
    if first.value == "entries" and (len(own) == 1 or _is_of_chance(phrases)):
        return _of_entries(first.details, phrases)
    if first.value in OF_PARTS and len(own) == 1:
        return first.details, _of_the_whole(first.value, phrases)
    roles = [word.value for word in own if word.kind in NOUNS]
    sorts = {QUALITIES[role].sort for role in roles}
    fitting = tuple(one for one in phrases if sorts <= QUALITIES[one.quality].fits and not QUALITIES[one.quality].sort)
    return (referents.in_roles(roles, first.position) if fitting else ()), fitting


def _is_of_chance(phrases: Sequence[Phrase]) -> bool:
    return any(QUALITIES[one.quality].has in OF_CHANCE or one.quality == "iid" for one in phrases)


def _of_entries(arrays: tuple[str, ...], phrases: tuple[Phrase, ...]) -> Said:
    if _is_of_chance(phrases):
        own = tuple(one for one in phrases if not QUALITIES[one.quality].is_shape)
        return tuple(entry for latex in arrays for entry in entries_of(latex)), own
    return arrays, _of_the_whole("entries", phrases)


def _of_the_whole(part: str, phrases: Sequence[Phrase]) -> tuple[Phrase, ...]:
    whole = OF_PARTS[part]
    return tuple(replace(one, quality=whole[one.quality]) for one in phrases if one.quality in whole)


def _phrases(said: Sequence[Word], topic: tuple[str, ...]) -> tuple[Phrase, ...]:
    """The last of a row of nouns says what the subject is, and a word that cannot describe that says nothing."""
    nouns = [word for word in said if word.kind in NOUNS]
    sort = QUALITIES[nouns[-1].value].sort if nouns else ""
    if any(word.details for word in nouns[:-1]):
        return ()
    others = [word for word in nouns if QUALITIES[word.value].sort != sort and word.value not in ("constant", "random")]
    fitting = (word for word in said if word not in others and (not sort or sort in QUALITIES[word.value].fits))
    # "Its minimiser" is that of the last subject.
    return tuple(Phrase(word.value, word.details or topic * (word.value == "minimiser")) for word in fitting)


def _antecedent(parsed: Parsed, place: int, referents: Referents) -> tuple[str, ...]:
    """The subject that opens the sentence, if nothing else that could be meant has come since."""
    words = parsed.words[:place]
    is_plural = [word.kind for word in words[:2]] == ["article", "nouns"]
    others = [
        word
        for own, word in enumerate(words)
        if own not in parsed.understood
        and (word.kind in (*SYMBOLS, "nouns") or (word.kind == "noun" and not is_plural))
    ]
    if is_plural and others == words[1:2]:
        return referents.in_roles([others[0].value], others[0].position)
    return () if others else parsed.topic


def unread(parsed: Parsed) -> Iterator[Unread]:
    """The names of which it says something that no table has: "P is a Toeplitz matrix", "for a stable A"."""
    is_unused = (place not in parsed.understood and word.kind in ADJECTIVES for place, word in enumerate(parsed.words))
    kinds = ["word" if unused else word.kind for word, unused in zip(parsed.words, is_unused, strict=True)]
    for place, word in enumerate(parsed.words):
        if word.kind not in SYMBOLS:
            continue
        rest = dropwhile((*SYMBOLS, "comma", "and").__contains__, kinds[place:])
        said = list(takewhile(lambda kind: kind not in ("stop", "lead", "display", "each"), rest))
        is_described = said[:1] in (["is"], ["are"], ["has"], ["with"], ["which"]) and not UNKNOWN.isdisjoint(said)
        before = list(takewhile((*UNKNOWN, *NOUNS, "indefinite", "each").__contains__, kinds[:place][::-1]))
        is_described |= not UNKNOWN.isdisjoint(before) and not {"indefinite", "each"}.isdisjoint(before)
        is_described |= not parsed.language.is_english and place not in parsed.understood
        if is_described:
            yield Unread(parsed.position(0), word.details[0])


def withdrawals(parsed: Parsed, last: Statement | None) -> Iterator[Withdrawal]:
    """A quality that is denied no longer holds: of the names beside it, or if there are none, of any.

    `last` is the statement that "this assumption" would be.
    """
    words, is_denied = parsed.words, "denial" in parsed.moods
    for place, word in enumerate(words):
        if word.kind == "denied" or (is_denied and word.kind in ADJECTIVES and place not in parsed.understood):
            beside = words[max(place - 8, 0) : place + 3]
            names = tuple(one.details[0] for one in beside if one.kind == "name")
            yield Withdrawal(parsed.position(0), frozenset({word.value}), names)
        elif word.kind == "lead" and word.value == "general":
            yield Withdrawal(word.position)
        elif word.kind == "lead" and word.value == "dropping":
            yield Withdrawal(word.position)
            yield Withdrawal(word.position, frozenset(QUALITIES), last.subjects if last else ())
        elif word.kind == "each" and (freed := [one for one in words[place + 1 : place + 2] if one.kind == "name"]):
            yield Withdrawal(word.position, frozenset(QUALITIES), freed[0].details, Reach.PARAGRAPH)

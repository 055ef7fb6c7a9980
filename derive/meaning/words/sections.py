"""From which formula to which each statement of a section holds."""

from collections.abc import Sequence
from dataclasses import replace

from derive.documents.model import Block, Formula
from derive.meaning.knowledge.records import Reach
from derive.meaning.words.clauses import Clause, Parsed, clauses_of, parse, unread, withdrawals
from derive.meaning.words.moods import FORMULAS, explained_until
from derive.meaning.words.qualities import QUALITIES
from derive.meaning.words.sentences import Sentence, remarks, sentences
from derive.meaning.words.statements import Saying, Statement
from derive.meaning.words.subjects import Referents

LONGEST_THEOREM = 40  # formulas
SUPPOSING = ("let", "suppose", "if")
EXPLAINING = ("where", "recall")


class Section:
    """`said` is what its prose says, in order."""

    def __init__(self, formulas: Sequence[Formula], positions: range) -> None:
        self.said: list[Saying] = []
        self._formulas, self._positions = formulas, positions
        self._referents = Referents(formulas, positions)
        self._supposed: list[Statement] = []  # those whose end is still to come
        self._last: Statement | None = None  # that gave more than a shape
        self._is_supposing = False  # an "if" of an earlier sentence is still in force
        self._list_mood = "plain"  # that the items of a list take from the sentence before them
        self._concluded: Block | None = None  # the theorem that has come to its "then"
        self._in_cases: Block | None = None  # the theorem that supposes one thing, and then another
        for sentence in sentences(formulas, positions):
            self._read(sentence)
        self._close(positions.stop)
        for position in positions:
            for parsed in filter(None, map(parse, remarks(formulas[position], position))):
                stated = (clause.statement for clause in clauses_of(parsed, self._referents))
                given = (one for one in stated if one.mood in ("reason", "where", "plain", "suppose"))
                self.said += [replace(one, start=position, end=position + 1) for one in given]

    def _formula(self, position: int) -> Formula:
        return self._formulas[min(position, self._positions.stop - 1)]

    def _theorem(self, statement: Statement) -> Block | None:
        block = self._formula(statement.position).block
        return block if block and block.kind == "theorem" else None

    def _read(self, sentence: Sentence) -> None:
        parsed = parse(sentence, self._list_mood if sentence.is_item else "plain")
        if parsed is None or not _goes_on(parsed):
            self._close(sentence.text.slot_from(sentence.start).position)
        if parsed is None:
            return
        clauses = clauses_of(parsed, self._referents)
        self.said += (*withdrawals(parsed, self._last), *unread(parsed))
        if parsed.turns and self._is_supposing:
            self._close(parsed.position(parsed.turns[0]))
        for clause in clauses:
            if not self._is_goal(parsed, clause):
                self._place(parsed, clause)
        self._is_supposing |= "if" in parsed.moods
        if "result" in parsed.moods:
            self._concluded = self._formula(parsed.position(0)).block
        if not sentence.is_item:
            opens_a_list = not sentence.characters.rstrip().endswith((".", "。")) or "doubt" in parsed.moods[:2]
            mood = parsed.moods[-1] if opens_a_list else "plain"
            self._list_mood = {"if": "doubt", "where": "recall"}.get(mood, mood)
        if "recall" not in parsed.moods or any(word.kind == "display" for word in parsed.words):
            self._referents.last_stated = parsed.formulas()[-1:]

    def _close(self, position: int) -> None:
        """What a theorem supposes goes on to its end, and through its proof."""
        kept = [one for one in self._supposed if self._theorem(one) not in (None, self._in_cases)]
        for statement in self._supposed:
            statement.end = None if statement in kept else position
        self._supposed, self._is_supposing = kept[-LONGEST_THEOREM:], False

    def _is_goal(self, parsed: Parsed, clause: Clause) -> bool:
        """What a theorem asserts in words is no premise of its proof."""
        block = self._theorem(clause.statement)
        if block is None or clause.is_attribute or clause.statement.mood in (*SUPPOSING, *EXPLAINING):
            return False
        if "result" in parsed.moods[: clause.span.stop] or self._concluded == block:
            return True
        after = parsed.position(len(parsed.words))
        later = self._formulas[after : after + LONGEST_THEOREM]
        is_before_its_goal = any(one.display and one.block == block for one in later)
        return not is_before_its_goal and set(parsed.moods[: clause.span.start]).isdisjoint(SUPPOSING)

    def _place(self, parsed: Parsed, clause: Clause) -> None:
        statement, formula = clause.statement, self._formula(clause.statement.position)
        is_trailing = statement.mood in ("if", "any") and _trails(parsed, clause)
        statement.start = self._start(parsed, clause, is_trailing)
        statement.renews, statement.reach = _renews(parsed, clause), _reach(parsed, clause, formula.block)
        self.said.append(statement)
        self._last = statement if not all(QUALITIES[one.quality].is_shape for one in statement.phrases) else self._last
        is_supposed = self._is_supposing or "if" in parsed.moods[: clause.span.stop] or formula.in_table
        if not (is_supposed or _is_generic(parsed, clause)):
            return
        is_a_case = statement.mood == "if" and "also" not in parsed.asides
        later = [turn for turn in parsed.turns if turn >= clause.span.stop and "also" not in parsed.asides]
        if is_a_case:
            self._end_other_cases(statement, parsed.position(0))
        if is_trailing and parsed.formulas(clause.span.stop):
            statement.end = statement.start + 1
        elif later:
            statement.end = parsed.position(later[0])
        else:
            self._supposed.append(statement)
        if is_a_case and statement.end is not None:
            self._in_cases = formula.block

    def _end_other_cases(self, statement: Statement, sentence_start: int) -> None:
        """The proof of a theorem with several cases may assume none of them."""
        block = self._theorem(statement)
        earlier = [one for one in self._supposed if one.mood == "if" and block and self._theorem(one) == block]
        if earlier and all(one.position < sentence_start for one in earlier):
            self._in_cases = block
            for one in earlier:
                one.end = statement.start
                self._supposed.remove(one)

    def _start(self, parsed: Parsed, clause: Clause, is_trailing: bool) -> int:
        """A clause may be about the formula before it; and the formula after a clause may be what it rests on."""
        statement, first = clause.statement, clause.span.start
        turn = max((place for place in parsed.turns if place < _opening(parsed, clause)), default=0)
        leads = (mood for mood in reversed(parsed.moods[turn : first + 1]) if mood not in ("plain", "suppose", "let"))
        is_where = next(leads, "") in EXPLAINING or (first > 0 and parsed.words[first - 1].kind == "with")
        is_reason = statement.mood == "reason" and _trails(parsed, clause)
        before = parsed.formulas(turn, first)
        about = before[-1:] if is_trailing else before[:1] if is_where or is_reason else []
        if (is_reason and not before) or (is_where and "recall" in parsed.moods):
            about = self._referents.last_stated or about
        if about and self._formula(about[0]).block == self._formula(statement.position).block:
            return about[0]
        is_a_shape = all(QUALITIES[one.quality].is_shape for one in statement.phrases)
        until = None if is_a_shape or statement.mood == "if" else explained_until(parsed.words, clause.span.stop)
        return statement.position if until is None else parsed.position(until)


def _goes_on(parsed: Parsed) -> bool:
    """Whether a sentence stays with what the one before it supposed."""
    first = parsed.words[0]
    is_led = first.kind == "lead" and first.value in ("result", "where")
    return (is_led or first.kind == "display") and not parsed.sentence.is_item


def _opening(parsed: Parsed, clause: Clause) -> int:
    """The place of the word that gave a clause its mood."""
    places = reversed(range(clause.span.start + 1))
    mood = clause.statement.mood
    return min(next((place + 1 for place in places if parsed.moods[place] != mood), 0), clause.span.start)


def _trails(parsed: Parsed, clause: Clause) -> bool:
    """Whether a clause belongs to the formula before it, and not to one after it."""
    opening, rest = _opening(parsed, clause), parsed.words[clause.span.stop :]
    lead = next((word.value for word in rest if word.kind == "lead"), "")
    if clause.statement.mood != "reason" and (lead == "result" or not parsed.formulas(0, opening)):
        return False
    following = next((word.kind for word in rest if word.kind not in ("comma", "shut")), "")
    is_attached = opening > 0 and parsed.words[opening - 1].kind in (*FORMULAS, "open")
    return is_attached or not parsed.formulas(clause.span.stop) or following in ("and", "stop", "lead")


def _is_generic(parsed: Parsed, clause: Clause) -> bool:
    """Whether it speaks of any such thing, as "for a symmetric matrix A" does, and not of one."""
    before = [word.kind for word in parsed.words[max(clause.span.start - 2, 0) : clause.span.start]]
    is_indefinite = before in (["indefinite"], ["for", "indefinite"], ["of", "indefinite"])
    return before[-1:] in (["for"], ["each"]) or (
        clause.is_attribute and (is_indefinite or clause.statement.mood == "any")
    )


def _renews(parsed: Parsed, clause: Clause) -> Reach | None:
    mood = clause.statement.mood
    if "also" in parsed.asides:
        return None
    if "anew" in parsed.asides or (mood == "any" and clause.is_attribute):
        return Reach.SENTENCE if mood != "if" else None
    return Reach.PARAGRAPH if mood == "let" else None


def _reach(parsed: Parsed, clause: Clause, block: Block | None) -> Reach:
    is_narrowed = (
        parsed.words[0].kind in ("for", "preposition") and clause.statement.mood == "plain"
    )  # "At the optimum,"
    if is_narrowed or "case" in parsed.moods[: clause.span.stop]:
        return Reach.NEARBY
    is_standing = "always" in parsed.asides or (block is not None and block.kind in ("assumption", "theorem"))
    return Reach.DOCUMENT if is_standing else Reach.SECTION

"""The names that a statement is about: those in its formulas, and those that "the weights" stands for."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import compress

from derive.documents.model import Formula
from derive.meaning import conventions, vocabulary
from derive.meaning.names import Name, bold, is_capital, letter, lone_name, parts_of
from derive.meaning.survey import Survey
from derive.meaning.trees import (
    SEPARATORS,
    core,
    factors,
    is_dots,
    items,
    joined,
    scripted,
    spell,
    stems,
    swap,
    unscripted,
)
from derive.meaning.words.qualities import QUALITIES, USUAL_LETTERS
from derive.syntax.parser import parse_formula
from derive.syntax.tree import EMPTY, Node

INDEX = Node("name", "i")
NEAR = 12  # formulas, on either side
LONGEST = 300  # characters of a subject
_INTRODUCING = frozenset(r"= := \equiv \in : \sim > < \ge \le \ne \succ \succeq \to".split())
_ONE_LETTER = re.compile(r"(?<=[_^])\{(\w)\}")


@dataclass(frozen=True, slots=True)
class Subject:
    node: Node
    latex: str
    relation: Node = EMPTY  # that introduces it, as in "let A ∈ ℝⁿˣⁿ be symmetric"
    source: str = ""  # the LaTeX of that
    count: Node = EMPTY  # the n of `x_1, …, x_n`, whose node is `x_i`

    @staticmethod
    def of(node: Node) -> "Subject":
        return Subject(node, _ONE_LETTER.sub(r"\1", spell(node)))

    @property
    def stem(self) -> str:
        """Its first name."""
        return next(stems(self.node), "")

    @property
    def signs(self) -> set[str]:
        """Of the relation that introduces it."""
        return {sign.text for sign in self.relation.children[1::2]}

    @property
    def name(self) -> Name | None:
        return lone_name(self.node)

    @property
    def is_family(self) -> bool:
        return bool(self.name and self.name.patterns)

    @property
    def is_capital(self) -> bool:
        return is_capital(core(self.node).text)

    @property
    def arguments(self) -> tuple[Node, ...]:
        row = factors(self.node)
        is_call = len(row) == 2 and lone_name(row[0]) and row[1].kind == "group" and row[1].text == "()"
        return items(row[1].children[0], SEPARATORS) if is_call else ()

    def as_function(self) -> "Subject":
        """The f of `f(x)`."""
        head = factors(self.node)[0]
        return replace(self, node=head, latex=Subject.of(head).latex) if self.arguments else self


@lru_cache(maxsize=1024)
def subjects_in(latex: str) -> tuple[Subject, ...]:
    """None, if any part of the formula is neither a value nor introduces a name."""
    found: list[Subject] = []
    for clause in parse_formula(latex) if len(latex) <= LONGEST else ():
        node, relation = _as_an_entry(clause.node), EMPTY
        if node.kind == "chain":
            relation = node
            is_between = len(node.children) == 5 and node.children[0].kind == "number"
            node = node.children[2 * is_between]
        if node.kind in ("error", "empty") or any(sign.text not in _INTRODUCING for sign in relation.children[1::2]):
            return ()
        found += [
            replace(one, relation=relation, source=latex[clause.start : clause.end]) for one in _members(node, latex)
        ]
    return tuple(found)


def _as_an_entry(node: Node) -> Node:
    """`y[o, t]` is `y_{o, t}`."""
    row = factors(node)
    if len(row) != 2 or row[0].kind != "name" or row[1].text != "[]" or row[0].text in conventions.EXPECTATION:
        return node
    indices = [replace(one, is_index=True) for one in items(row[1].children[0])]
    is_plain = all(one.kind == "name" and not is_capital(one.text) for one in indices)
    return replace(scripted(row[0], joined("list", indices, ",")), end=node.end) if is_plain else node


def _members(node: Node, latex: str) -> Iterator[Subject]:
    base, below, above = unscripted(node)
    if base.text in ("{}", "()") and (
        below.kind == "chain" or (base.text == "{}" and Subject.of(base.children[0]).is_family)
    ):
        from_one = below.kind == "chain" and below.children[2].text == "1"
        yield from (replace(one, count=above) if from_one else one for one in _members(base.children[0], latex))
        return
    nodes = items(node)
    if not any(map(is_dots, nodes)):
        yield from (Subject(one, latex[one.start : one.end].strip() or spell(one)) for one in nodes)
        return
    first, last = lone_name(nodes[0]), lone_name(nodes[-1])
    if first and len(first.indices) == 1 and first.indices[0].text in ("0", "1"):
        count = last.indices[0] if last and len(last.indices) == 1 and first.indices[0].text == "1" else EMPTY
        yield replace(Subject.of(swap(nodes[0], first.indices[0], INDEX)), count=count)


def entries_of(latex: str) -> list[str]:
    """Any entry of each array, if none has a subscript of its own."""
    own = subjects_in(latex)
    return [one.latex + ("_{ij}" if one.is_capital else "_i") for one in own if all("_" not in o.latex for o in own)]


class Referents:
    """What words such as "the weights" stand for, in one section."""

    def __init__(self, formulas: Sequence[Formula], positions: range) -> None:
        self._formulas, self._positions = formulas, positions
        self.roles: dict[str, tuple[str, ...]] = {}  # the names that were last called so
        self.topic: tuple[str, ...] = ()  # all that the sentence before spoke of
        self.last_stated: list[int] = []  # the formula that the sentence before ended with, if any

    def in_roles(self, roles: Sequence[str], position: int) -> tuple[str, ...]:
        """Nothing, unless each role is that of just one name."""
        first, last = self._positions[0], self._positions[-1]
        before, here = (self._formulas[min(max(place, first), last)] for place in (position - 1, position))
        if not USUAL_LETTERS.keys() >= set(roles) or before.block not in (None, here.block):
            return ()
        around = range(max(position - NEAR, first), min(position + NEAR, last + 1))
        displays = [place for place in around if self._formulas[place].display]
        nearest = displays[max(bisect_left(displays, position) - 1, 0) :][:2]
        is_near = (abs(self._formulas[place].paragraph - here.paragraph) <= 2 or place in nearest for place in around)
        written = list(_written(self._formulas[place] for place in compress(around, is_near)))
        found = [self._in_role(role, written) for role in roles]
        return tuple(found) if all(found) else ()

    def _in_role(self, role: str, written: Sequence[Subject]) -> str:
        """The name that was given that role, or else the only one that usually has it, with any index."""
        given = {one.stem for latex in self.roles.get(role, ()) for one in subjects_in(latex)}
        usual = {font(text) for text in USUAL_LETTERS[role].split() for font in (str, bold)}
        own = [one for one in written if one.stem in (given or usual)]
        general = (one for one in own if one.name and one.is_family and all(not i.children for i in one.name.indices))
        found = next(general, None) or next((one for one in own if one.node.kind == "name"), None)
        return found.latex if found and len({one.stem for one in own}) == 1 else ""

    def implied(self, quality: str, about: Sequence[int]) -> tuple[str, ...]:
        """Of "by convexity", the one function in the formula; of "by independence", its two random names."""
        formulas = [self._formulas[position] for position in about or self.last_stated]
        survey = Survey(tuple(clause.node for formula in formulas for clause in parse_formula(formula.latex)))
        if QUALITIES[quality].rivals in ("curvature", "smoothness", "steepness") and quality != "linear":
            functions = [key for key in survey.applied if letter(key) in conventions.FUNCTION - {"L"}]
            has_others = any(node.kind == "word" and vocabulary.is_function(node.text) for node in survey.everything)
            return tuple(functions) if len(functions) == 1 and not has_others else ()
        if quality != "independent":
            return ()
        written = list(_written(formulas))
        random = [one for one in written if letter(one.stem) in conventions.RANDOM_CAPITAL]
        random = random or [one for one in written if letter(one.stem) in conventions.RANDOM]
        if len({one.name and one.name.template for one in random}) == 1:
            return tuple(one.latex for one in random if one.is_family)[:1]
        pair = tuple(dict.fromkeys(one.latex for one in random))
        return pair if len(pair) == 2 and not any(one.is_family for one in random) else ()


def _written(formulas: Iterable[Formula]) -> Iterator[Subject]:
    """Each name, with its indices and without its exponent."""
    pending = [clause.node for formula in formulas for clause in parse_formula(formula.latex)][::-1]
    while pending:
        node = pending.pop()
        if (parts := parts_of(node)) is None:
            pending += reversed(node.children)
        else:
            yield Subject.of(node if parts.exponent is EMPTY else scripted(*unscripted(node)[:2]))

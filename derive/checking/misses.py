"""The one small edit, if there is one, that makes a false claim hold."""

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice, zip_longest

from derive.calculus.expressions.exact import exact_forms
from derive.checking.claim import Claim, Side
from derive.checking.edits import Edit, near_misses
from derive.checking.screen import Screen
from derive.checking.section import Given, narrowed
from derive.checking.trial import Trial, read_claim, sample, says_nothing
from derive.core import build
from derive.core.term import Term
from derive.errors import DeriveError
from derive.meaning.choices import Trait
from derive.meaning.interpret import Meaning
from derive.meaning.knowledge import Knowledge
from derive.meaning.names import factors, letter, name_of, parts_of
from derive.meaning.statements import is_bare, names_in
from derive.notation.latex.printer import to_latex
from derive.syntax.parser import parse_expression

LIKELY = 30
RESHAPING = frozenset({"transpose", "order"})
STEPS_FOR_A_NODE = 20  # of evaluation, that take as long as reading one node does
MARKS = ("name", "number", "word", "symbol", "fraction")
PLAIN_TRAITS = frozenset({Trait.FIRM_SHAPES, Trait.GUESSED_ARRAY})
WEAKER = {"<": r"\le", ">": r"\ge"}
OPPOSITE = {"<": ">", ">": "<", r"\le": r"\ge", r"\ge": r"\le"}


@dataclass(frozen=True, slots=True)
class Miss:
    side: Side
    edit: Edit
    mended: str  # the side, or with a changed relation the whole step
    repeats: bool = False  # it only makes one side repeat the other, which is no sign of a slip


@dataclass(frozen=True, slots=True)
class Search:
    """Which edits are worth trying, and how much work they may take."""

    kinds: frozenset[str] | None = None
    stray: str = ""  # a stem that only the right side has, so that the edit must remove it or bring it to the left
    missing: str = ""  # likewise, one that only the left side has
    work: int = 12_000
    in_section: bool = False  # the mended claim may lean on the section's equations

    def admits(self, claim: Claim, side: Side, edit: Edit) -> bool:
        if (self.kinds is not None and edit.kind not in self.kinds) or not (claim.is_equation or edit.kind == "sign"):
            return False
        old = side.formula.latex[slice(*edit.span)]
        if edit.kind == "symbol" and letter(old) == letter(edit.replacement) and "hat" not in old + edit.replacement:
            return False  # a font left off is no slip of the mathematics
        removed, brought = (self.stray, self.missing) if side is claim.right else (self.missing, self.stray)
        return all(
            not stem or sign * (edit.replacement.count(letter(stem)) - old.count(letter(stem))) > 0
            for stem, sign in ((removed, -1), (brought, 1))
        )


def mend(side: Side, edit: Edit, knowledge: Knowledge) -> Side | None:
    text = side.formula.latex
    latex = text[side.node.start : edit.span[0]] + edit.replacement + text[edit.span[1] : side.node.end]
    try:
        node = knowledge.indexing.marked(parse_expression(latex, knowledge.words))
        return Side(node, replace(side.formula, latex=latex))
    except DeriveError:
        return None


def edits_of(claim: Claim) -> Iterator[tuple[Side, Edit]]:
    """Slips are likelier on the right, and a chain's left side was already checked."""
    right = list(near_misses(claim.right.node, claim.right.formula.latex, claim.left.node))
    ahead = len(right) if claim.is_later else 20
    yield from ((claim.right, edit) for edit in right[:ahead])
    yield from ((claim.right, edit) for edit in _wherever_copied(claim.right, right))
    is_fixed = claim.is_second_equation or is_bare(claim.left.node)
    left = [] if is_fixed else near_misses(claim.left.node, claim.left.formula.latex, claim.right.node)
    for edits in zip_longest(right[ahead:], left):
        yield from ((side, edit) for side, edit in zip((claim.right, claim.left), edits, strict=True) if edit)


def _wherever_copied(side: Side, edits: list[Edit]) -> Iterator[Edit]:
    """A slip inside a bracket that is written twice is made twice."""
    groups = [node for node in side.node.walk() if node.kind == "group" and node.children[0].kind == "sum"]
    text = side.formula.latex
    for group in dict.fromkeys(group for group in groups if groups.count(group) > 1):
        inside = group.children[0]
        for edit in edits:
            if edit.kind in ("sign", "transpose") and inside.start <= edit.span[0] and edit.span[1] <= inside.end:
                mended = text[inside.start : edit.span[0]] + edit.replacement + text[edit.span[1] : inside.end]
                whole = side.latex.replace(text[inside.start : inside.end], mended)
                yield Edit(side.node.span, whole, f'with "{mended}" in each bracket it holds', edit.kind)


def find_miss(claim: Claim, trial: Trial, knowledge: Knowledge, search: Search = Search()) -> Miss | None:
    if not claim.is_equation and (miss := _other_relation(claim, trial)):
        return miss
    special = [rule(claim, trial.meaning) for rule in (_cross_term, _sizes_for_numbers) if trial.meaning]
    edits = (pair for pair in edits_of(claim) if search.admits(claim, *pair))
    found: Miss | None = None
    seen: set[tuple[Term, ...]] = set()
    screen = Screen.of(claim, knowledge, trial.attempt.choices, search.in_section) if trial.meaning else None
    work, weight = 0, _weight(trial.meaning) if trial.meaning else 0
    for rank, (side, edit) in enumerate(chain(islice(edits, LIKELY), *special, edits)):
        if work + (screen.steps // STEPS_FOR_A_NODE if screen else 0) > search.work:
            break
        new = mend(side, edit, knowledge)
        if new is None:
            continue
        changed = replace(claim, right=new) if side is claim.right else replace(claim, left=new)
        work += 20
        prospect = screen.prospect(changed) if screen else "open"
        if prospect == "hopeless" or (prospect == "unlikely" and rank >= LIKELY and edit.kind not in RESHAPING):
            work += weight // 2
            continue
        meaning = read_claim(changed, knowledge, trial.attempt.choices, search.in_section).outcome
        if isinstance(meaning, DeriveError) or meaning.terms in seen or meaning.unread:
            continue
        seen.add(meaning.terms)
        work += _weight(meaning)
        given = (
            next(narrowed(changed, knowledge, meaning), None) if search.in_section else Given(meaning, meaning.context)
        )
        if given is None:
            continue
        hint = sample(changed, *given[:2], quick=True)[0]
        work += hint.steps // STEPS_FOR_A_NODE
        if hint.status == "holds" and sample(changed, *given[:2])[0].status == "holds":
            is_empty = search.in_section and says_nothing(changed, *given[:2])
            miss = Miss(side, edit, new.latex, is_empty or _repeats(changed, meaning) or _repeats_in_writing(changed))
            if not miss.repeats:
                return miss
            found = found or miss
            if not claim.is_later:
                break
    return found


def _weight(meaning: Meaning) -> int:
    """How much there is to read and evaluate."""
    bodies = [found.body for members in meaning.context.definitions.values() for found in members]
    return sum(1 for term in (*meaning.terms, *bodies) for _ in term.walk())


def _repeats_in_writing(claim: Claim) -> bool:
    return claim.left.node == claim.right.node or (claim.is_second_equation and _names_itself(claim))


def _names_itself(claim: Claim) -> bool:
    head = parts_of(factors(claim.left.node)[0])
    is_call = len(factors(claim.left.node)) > 1
    return head is not None and not is_call and name_of(head) in names_in(claim.right.node)


def _sizes_for_numbers(claim: Claim, meaning: Meaning) -> Iterator[tuple[Side, Edit]]:
    """A formula that was worked in two dimensions has a 2 where it needs the size."""
    sizes = sorted({to_latex(size) for node in meaning.terms[0].walk() for size in node.shape if size.op == "sym"})
    for node in claim.right.node.walk():
        for size in sizes if node.kind == "number" and node.text in ("2", "3") else ():
            yield claim.right, Edit(node.span, f"{{{size}}}", f'with "{size}" here it holds', "symbol")


def _cross_term(claim: Claim, meaning: Meaning) -> Iterator[tuple[Side, Edit]]:
    """The one term that is missing where a bracket was multiplied out."""
    left, right = meaning.terms
    has_bracket = any(
        part.op == "add" for node in left.walk() if node.op in ("pow", "mul", "norm", "matmul") for part in node.args
    )
    if (
        not (has_bracket and right.op == "add" and left.is_scalar and left.free == right.free)
        or meaning.traits - PLAIN_TRAITS
    ):
        return
    gap = next(exact_forms(build.sub(left, right), meaning.context), None)
    if gap is not None and gap.op != "add" and gap.free:
        term = to_latex(gap) if to_latex(gap).startswith("-") else f"+ {to_latex(gap)}"
        yield (
            claim.right,
            Edit(claim.right.node.span, f"{claim.right.latex} {term}", f'with "{term}" after this it holds', "term"),
        )


def _other_relation(claim: Claim, trial: Trial) -> Miss | None:
    if trial.meaning is None or trial.context is None or claim.left.formula is not claim.right.formula:
        return None
    for relation in filter(
        None, (WEAKER.get(claim.relation), OPPOSITE.get(claim.relation), WEAKER.get(OPPOSITE.get(claim.relation, "")))
    ):
        if sample(replace(claim, relation=relation), trial.meaning, trial.context)[0].status == "holds":
            edit = Edit(claim.relation_span, relation, f'with "{relation}" here it holds', "sign")
            return Miss(claim.right, edit, f"{claim.left.latex} {relation} {claim.right.latex}")
    return None


def _repeats(claim: Claim, meaning: Meaning) -> bool:
    """One side is the other, or its definition. The same thing in another notation is a statement, though."""
    left, right = meaning.terms
    if _unordered(left) == _unordered(right):
        signs = [
            Counter(node.text for node in side.node.walk() if node.kind in MARKS) for side in (claim.left, claim.right)
        ]
        return claim.is_second_equation or signs[0] == signs[1] or claim.size < 4
    forms = [{_unordered(side), _unordered(meaning.context.unfold(side) or side)} for side in (left, right)]
    return bool(forms[0] & forms[1])


def _unordered(term: Term) -> Hashable:
    """What two terms share if they differ only in the order of their terms and scalar factors."""
    parts = [_unordered(arg) for arg in term.args]
    if term.op in ("add", "mul"):
        return term.op, frozenset((part, parts.count(part)) for part in parts)
    return term.op, term.data, tuple(parts)

"""The one small edit, if there is one, that makes a false claim hold."""

import re
import sys
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache
from itertools import chain, islice, product, zip_longest

from derive.calculus.expressions.exact import exact_forms
from derive.checking.claims import Claim, claim_of, sample
from derive.checking.findings import Mend
from derive.checking.mending.edits import near_misses
from derive.checking.mending.places import Edit
from derive.checking.mending.screen import Screen
from derive.checking.parts.following import follow
from derive.checking.premises import selection
from derive.checking.premises.multiples import as_multiple
from derive.checking.question import Test
from derive.checking.trial import Trial, holds, read_claim, says_nothing, tests_of
from derive.core import build
from derive.core.operators import apply
from derive.core.term import Term
from derive.errors import DeriveError
from derive.meaning import conventions
from derive.meaning.choices import Trait
from derive.meaning.interpret import Meaning
from derive.meaning.knowledge.heads import is_bare
from derive.meaning.knowledge.store import Knowledge
from derive.meaning.names import is_word, letter, name_of, names_in, parts_of, stem_of
from derive.meaning.outline.steps import Side, Step
from derive.meaning.ranges import indices_of
from derive.meaning.trees import OPPOSITE, core, factors, stems, terms_of, unsigned
from derive.notation.latex.printer import to_latex
from derive.numeric.compare import QUICK_STEPS
from derive.syntax.parser import parse_expression
from derive.syntax.tree import Node

LIKELY = 30
FEW_BY_ARITHMETIC = 8
RESHAPING = frozenset({"transpose", "order"})
STEPS_FOR_A_NODE = 20  # of evaluation, that take as long as reading one node does
MARKS = ("name", "number", "word", "symbol", "fraction")
PLAIN_TRAITS = frozenset({Trait.DECLARED_ARRAY, Trait.GUESSED_ARRAY})
LETTERS = re.compile(r"\\(?!frac|cdot|left|right|times)[a-zA-Z]+|(?<![\\a-zA-Z])[a-zA-Z]+")
WEAKER = {"<": r"\le", ">": r"\ge"}


@dataclass(frozen=True, slots=True)
class Miss:
    side: Side
    edit: Edit
    mended: str  # the side, or with a changed relation the whole step
    repeats: bool = False  # it only makes one side repeat the other, which is no sign of a slip
    is_trivial: bool = False  # it leaves a side that nobody would write, such as `1 - 1`
    has_premises: bool = False  # it holds by earlier equations

    @property
    def changes_names(self) -> bool:
        old = self.side.formula.latex[slice(*self.edit.span)]
        return sorted(LETTERS.findall(old)) != sorted(LETTERS.findall(self.edit.replacement))

    def as_mend(self, step: Step) -> Mend:
        on_left = self.side is step.left and self.side is not step.right
        return Mend(self.edit.message, self.mended, self.edit.replacement, self.edit.span, on_left)


@dataclass(frozen=True, slots=True)
class Search:
    """Which edits are worth trying, and how much work they may take."""

    kinds: frozenset[str] | None = None
    stray: str = ""  # a stem that only the right side has, so that the edit must remove it or bring it to the left
    missing: str = ""  # likewise, one that only the left side has
    work: int = 12_000
    edits: int = sys.maxsize
    with_premises: bool = False  # the mended claim may lean on earlier equations
    is_tight: bool = False  # any edit may mend an inequality, if it leaves a bound that can be reached

    def admits(self, step: Step, side: Side, edit: Edit) -> bool:
        if (self.kinds is not None and edit.kind not in self.kinds) or (
            step.relation in OPPOSITE and edit.kind != "sign" and not self.is_tight
        ):
            return False
        old = side.formula.latex[slice(*edit.span)]
        if edit.kind == "symbol" and letter(old) == letter(edit.replacement) and "hat" not in old + edit.replacement:
            return False  # a font left off is no slip of the mathematics
        removed, brought = (self.stray, self.missing) if side is step.right else (self.missing, self.stray)
        return all(
            not stem or sign * (edit.replacement.count(letter(stem)) - old.count(letter(stem))) > 0
            for stem, sign in ((removed, -1), (brought, 1))
        )


def mend(side: Side, edit: Edit, step: Step) -> Side | None:
    text = side.formula.latex
    latex = text[side.node.start : edit.span[0]] + edit.replacement + text[edit.span[1] : side.node.end]
    node = _parsed(latex, step)
    return Side(node, replace(side.formula, latex=latex)) if node else None


def _parsed(latex: str, step: Step) -> Node | None:
    try:
        return step.indexing.marked(parse_expression(latex, _words(step.left.node) | _words(step.right.node)))
    except DeriveError:
        return None


@lru_cache(maxsize=8)
def _words(side: Node) -> frozenset[str]:
    return frozenset(node.text for node in side.walk() if node.kind == "name" and is_word(node.text))


def _spliced(node: Node, text: str, edit: Edit, step: Step) -> Node | None:
    """With only the term or the bracket that holds the edit parsed again, so its offsets mean nothing."""
    start, end = edit.span
    for place, child in enumerate(node.children):
        if not (child.start <= start and end <= child.end and child.start < child.end):
            continue
        new = _spliced(child, text, edit, step) if child.children else None
        is_whole = node.kind in ("sum", "fraction", "row") or (node.kind == "group" and node.text == "()")
        if (
            new is None
            and is_whole
            and child.kind not in ("list", "chain")
            and (edit.replacement or child.span != edit.span)
        ):
            new = _parsed(text[child.start : start] + edit.replacement + text[end : child.end], step)
        if new is None or (node.kind == "script" and place):
            return None
        inner = new.children if node.kind == new.kind == "sum" else (new,)
        return Node(node.kind, node.text, (*node.children[:place], *inner, *node.children[place + 1 :]), *node.span)
    return None


def _with_side(step: Step, old: Side, new: Side) -> Claim | None:
    try:
        return claim_of(replace(step, right=new) if old is step.right else replace(step, left=new))
    except DeriveError:
        return None


def edits_of(step: Step, hidden: Sequence[str] = ()) -> Iterator[tuple[Side, Edit]]:
    """Slips are likelier on the right, and a chain's left side was already checked."""
    right = list(near_misses(step.right.node, step.right.formula.latex, step.left.node, hidden))
    ahead = len(right) if step.is_later else 20
    yield from ((step.right, edit) for edit in right[:ahead])
    yield from ((step.right, edit) for edit in _wherever_copied(step.right, right))
    is_fixed = step.role == "restatement" or is_bare(step.left.node)
    left = [] if is_fixed else near_misses(step.left.node, step.left.formula.latex, step.right.node)
    for edits in zip_longest(right[ahead:], left):
        yield from ((side, edit) for side, edit in zip((step.right, step.left), edits, strict=True) if edit)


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
    trial = trial if search.with_premises else trial.general or trial
    if (not claim.is_equation or _may_be_jensen(claim, trial)) and (miss := _other_relation(claim, trial)):
        return miss
    screen = Screen.of(claim, trial)
    with closing(screen) if screen else nullcontext():
        return _by_an_edit(claim, trial, knowledge, search, screen)


def _by_an_edit(claim: Claim, trial: Trial, knowledge: Knowledge, search: Search, screen: Screen | None) -> Miss | None:
    step = claim.step
    special = [rule(step, trial.meaning) for rule in (_cross_term, _sizes_for_numbers, _small_numbers) if trial.meaning]
    edits = (pair for pair in edits_of(step, _hidden(step, trial.meaning)) if search.admits(step, *pair))
    found: Miss | None = None
    seen: set[tuple[Term, ...]] = set()
    work, weight = 0, _weight(trial.meaning) if trial.meaning else 0
    for rank, (side, edit) in enumerate(chain(islice(edits, LIKELY), *special, edits)):
        if rank >= search.edits or work + (screen.steps // STEPS_FOR_A_NODE if screen else 0) > search.work:
            break
        if screen and screen.lacks_a_name(side is step.right, edit):
            work += 20 + weight // 2
            continue
        node = _spliced(side.node, side.formula.latex, edit, step) if screen else None
        new = Side(node, side.formula) if node else mend(side, edit, step)
        if not new or not (changed := _with_side(step, side, new)):
            continue
        work += 20 if screen else 60
        prospect = screen.prospect(changed, edit) if screen else "open"
        if prospect == "hopeless" or (prospect == "unlikely" and rank >= LIKELY and edit.kind not in RESHAPING):
            work += weight // 2
            continue
        new = mend(side, edit, step) if node else new
        if not new or not (changed := _with_side(step, side, new)):
            continue
        attempt = read_claim(changed, knowledge, trial.attempt.choices, bool(trial.stated and trial.given))
        meaning, work = attempt.outcome, work + 3 * attempt.size
        if isinstance(meaning, DeriveError) or meaning.terms in seen or meaning.unread:
            continue
        seen.add(meaning.terms)
        for test in _tests(changed, meaning, trial, knowledge):
            hint = sample(changed, test, quick=True)[0]
            work += (hint.steps or QUICK_STEPS) // STEPS_FOR_A_NODE  # one that ran out of steps tells of none
            if hint.status != "holds":
                continue
            repeats = (trial.given is not None and says_nothing(test)) or _repeats(changed.step, meaning)
            repeats |= any(_is_the_same(fact, meaning) for fact, _ in trial.stated) or _repeats_in_writing(changed.step)
            miss = Miss(side, edit, new.latex, repeats, is_trivial(new, changed.step))
            is_idle = miss.repeats or miss.is_trivial
            if (found and is_idle) or sample(changed, test)[0].status != "holds":
                continue  # only the first idle one is kept, so no other is worth confirming
            if changed.is_equation or _is_tight(changed, test):
                if not is_idle:
                    return replace(miss, has_premises=trial.given is not None)
                found = miss
        if found and not step.is_later:
            break
    return found


def miss_by_arithmetic(step: Step, knowledge: Knowledge) -> Miss | None:
    """One of the likeliest edits, after which the step follows from earlier ones where samples cannot tell."""
    edits = ((side, edit) for side, edit in edits_of(step) if edit.kind in ("sign", "factor") and side is step.right)
    for side, edit in islice(edits, FEW_BY_ARITHMETIC):
        new = mend(side, edit, step)
        if new and not is_trivial(new, step) and not _repeats_in_writing(changed := replace(step, right=new)):
            if (found := follow(changed, knowledge)) and len(found.stated) + len(found.defined) > 1:
                return Miss(side, edit, new.latex, has_premises=True)
    return None


def _hidden(step: Step, meaning: Meaning | None) -> list[str]:
    """The plain numbers that the left side rests on, or the equation that is solved, and that the right side lacks."""
    if meaning is None:
        return []
    context = meaning.context
    own = (meaning.terms[0], *meaning.terms[2:])
    nodes = {node for term in (*own, *context.formulas(*own)) for node in term.free}
    written = {*stems(step.left.node), *stems(step.right.node), *conventions.INDEX - {"n", "m"}}
    names = (node.data for node in nodes if node.op == "sym" and node.is_scalar and node.data == letter(node.data))
    return sorted({name for name in names if name == stem_of(name) and " " not in name} - written)[:2]


def _tests(claim: Claim, meaning: Meaning, trial: Trial, knowledge: Knowledge) -> list[Test]:
    """Those of a mended claim, under the premises that the claim itself was tried with."""
    try:
        if trial.given is None:
            return list(tests_of(claim, meaning.terms, meaning, None))
        chosen = [premise for _, premise in trial.stated]
        stated = [pair for premise in chosen for pair in meaning.equations if pair[1] is premise]
        givens = selection.givens(meaning, stated, selection.examples_that_apply(meaning, knowledge))
        is_equation = claim.step.relation == "=" and claim.is_exact and claim.step.follows
        alike = as_multiple(stated[0][0], meaning.terms, meaning.context, meaning.variables) if stated else ()
        return [*islice(alike, is_equation)] + [
            test for given in givens for test in tests_of(claim, meaning.terms, meaning, given)
        ]
    except DeriveError:
        return []


def _is_tight(claim: Claim, test: Test) -> bool:
    """Many edits make a bound weak enough to hold. The author's is one whose sides can meet."""
    margin = build.mul(build.num(Fraction(1, 50)), build.add(apply("abs", test.left), apply("abs", test.right)))
    low, high = (test.left, test.right) if test.relation in ("<", r"\le") else (test.right, test.left)
    return sample(claim, replace(test, left=build.add(low, margin), relation=r"\le", right=high))[0].status == "fails"


def is_trivial(side: Side, step: Step) -> bool:
    """It subtracts a thing from itself, or divides it so; a sum has lost its index; or it has the other side in it."""
    other = step.left.node if side is step.right else step.right.node
    if other.kind == "name" and other in side.node.walk() and step.role == "relation" and side.node.kind != "matrix":
        return not any(node.text in ("T", r"\top") or node.kind == "signed" for node in side.node.walk())
    for node in side.node.walk():
        if node.kind == "product" and not step.is_later and _is_weighted(other, node):
            return True
        added = [term for term in node.children if term.kind != "signed"] if node.kind == "sum" else []
        if any(term.kind == "signed" and term.children[0] in added for term in node.children):
            return True
        if node.kind == "fraction" and node.children[0] == node.children[1]:
            return True
        for head in node.children[:-1] if node.kind == "product" else ():
            if core(head).text == r"\sum" and any(
                sum(one.text == index for one in side.node.walk()) < 2 for index in indices_of(head)
            ):
                return True
    return False


def _is_weighted(other: Node, row: Node) -> bool:
    r"""The `p(x)` of `\sum_k \pi_k p(x)`, a mixture that has lost its components."""
    last = factors(other)
    return core(row.children[0]).text == r"\sum" and len(last) > 1 and row.children[2:] == tuple(last)


def _weight(meaning: Meaning) -> int:
    """How much there is to read and evaluate."""
    bodies = [found.body for members in meaning.context.definitions.values() for found in members]
    return sum(1 for term in (*meaning.terms, *bodies) for _ in term.walk())


def _repeats_in_writing(step: Step) -> bool:
    return step.left.node == step.right.node or (step.role == "restatement" and _names_itself(step))


def _names_itself(step: Step) -> bool:
    head = parts_of(factors(step.left.node)[0])
    is_call = len(factors(step.left.node)) > 1
    return head is not None and not is_call and name_of(head) in names_in(step.right.node)


def _sizes_for_numbers(step: Step, meaning: Meaning) -> Iterator[tuple[Side, Edit]]:
    """A formula that was worked in two dimensions has a 2 where it needs the size."""
    sizes = sorted({to_latex(size) for node in meaning.terms[0].walk() for size in node.shape if size.op == "sym"})
    for node in step.right.node.walk():
        for size in sizes if node.kind == "number" and node.text in ("2", "3") else ():
            yield step.right, Edit(node.span, f"{{{size}}}", f'with "{size}" here it holds', "symbol")


def _small_numbers(step: Step, meaning: Meaning) -> Iterator[tuple[Side, Edit]]:
    """Where a short polynomial is multiplied out, any of its coefficients may have been worked out wrongly."""
    left, right = meaning.terms[:2]
    if step.is_later and left.free == right.free and left.ops | right.ops <= {"add", "mul", "pow", "sym", "num"}:
        terms = terms_of(step.right.node)
        numbers = [node for node in (factors(unsigned(term))[0] for term in terms) if node.kind == "number"]
        for node, value in product(numbers if len(terms) <= 4 else (), range(1, 13)):
            yield step.right, Edit(node.span, str(value), f'with "{value}" here it holds', "factor")


def _cross_term(step: Step, meaning: Meaning) -> Iterator[tuple[Side, Edit]]:
    """The one term that is missing where a bracket was multiplied out."""
    left, right = meaning.terms[:2]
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
            step.right,
            Edit(step.right.node.span, f"{step.right.latex} {term}", f'with "{term}" after this it holds', "term"),
        )


def _may_be_jensen(claim: Claim, trial: Trial) -> bool:
    """A logarithm that has moved inside a sum or a mean."""
    if trial.meaning is None or claim.step.relation != "=":
        return False
    left, right = (
        any(node.op == "log" and node.args[0].op in ("sum", "total", "average", "expect") for node in term.walk())
        for term in trial.meaning.terms[:2]
    )
    return left != right and all(any(node.op == "log" for node in term.walk()) for term in trial.meaning.terms[:2])


def _other_relation(claim: Claim, trial: Trial) -> Miss | None:
    step, test = claim.step, trial.test
    if test is None or test.relation != step.relation or step.left.formula is not step.right.formula:
        return None
    opposite = OPPOSITE.get(step.relation, "")
    others = (r"\ge", r"\le") if claim.is_equation else (WEAKER.get(step.relation), opposite, WEAKER.get(opposite))
    for relation in filter(None, others):
        if holds(claim, replace(test, relation=relation)):
            edit = Edit(step.relation_span, relation, f'with "{relation}" here it holds', "sign")
            return Miss(step.right, edit, f"{step.left.latex} {relation} {step.right.latex}")
    return None


def _repeats(step: Step, meaning: Meaning) -> bool:
    """One side is the other, or its definition. The same thing in another notation is a statement, though."""
    left, right = meaning.terms[:2]
    if _unordered(left) == _unordered(right):
        signs = [
            Counter(node.text for node in side.node.walk() if node.kind in MARKS) for side in (step.left, step.right)
        ]
        return step.role == "restatement" or signs[0] == signs[1] or step.size < 4
    forms = [{_unordered(side), _unordered(meaning.context.unfold(side) or side)} for side in (left, right)]
    return bool(forms[0] & forms[1])


def _is_the_same(earlier: Term, meaning: Meaning) -> bool:
    return list(map(_unordered, earlier.args)) == list(map(_unordered, meaning.terms[:2]))


def _unordered(term: Term) -> Hashable:
    """What two terms share if they differ only in the order of their terms and scalar factors."""
    parts = [_unordered(arg) for arg in term.args]
    if term.op in ("add", "mul"):
        return term.op, frozenset((part, parts.count(part)) for part in parts)
    return term.op, term.data, tuple(parts)

"""What keeps a false relation from raising an alarm, though it seems meant to hold. Each gives its reason."""

import math

import numpy as np

from derive.checking import prose, rounding
from derive.checking.failure import Failure, is_by_an_absent_name
from derive.checking.second_reader import holds_as_second_reader_reads, is_ambiguous
from derive.checking.trial import sample
from derive.core import build
from derive.core.context import names_in
from derive.core.term import ZERO
from derive.meaning.choices import Trait
from derive.meaning.names import letter, stem_of, stems
from derive.meaning.statements import is_numeric
from derive.notation.latex.printer import to_latex
from derive.notation.unicode import to_unicode
from derive.syntax.tree import Node

OTHER_UNITS = "the sides may be in different units, which derive does not convert"
UNIT_STEPS = (8, 24, 60, 100, 3600, *(base**power for base in (1000, 1024) for power in range(1, 7)))


def another_reading_holds(failure: Failure) -> str | None:
    excuse = failure.trial.excuse
    return f"it holds only with {excuse.description}; {excuse.advice}" if excuse else None


def second_reader_disagrees(failure: Failure) -> str | None:
    claim = failure.claim
    is_scalar = all(node.is_scalar for term in failure.meaning.terms for node in term.walk())
    if is_scalar and (is_ambiguous(claim.left.node) or is_ambiguous(claim.right.node)):
        if holds_as_second_reader_reads(claim.left.latex, claim.relation, claim.right.latex):
            return "it holds as a second reader brackets it, and not as derive does; add brackets to say which is meant"
    return None


def rounding_explains_it(failure: Failure) -> str | None:
    is_loose = rounding.is_loose(failure.claim, failure.comparison)
    return "the sides are close, but differ by more than the digits shown allow" if is_loose else None


def arithmetic_is_of_another_kind(failure: Failure) -> str | None:
    """Worked numbers that change their unit, divide whole numbers, or convolve."""
    claim, example = failure.claim, failure.comparison.counterexample
    if example is None or not claim.is_equation:
        return None
    text = f"{claim.right.formula.before} {claim.right.formula.after}"
    if not any(failure.symbols) and (found := prose.OTHER_NUMBERS.search(text)):
        return f'it is false of real numbers, and the text says "{found[0]}…"'
    magnitudes = [_magnitudes(side.node) for side in (claim.left, claim.right)]
    if magnitudes[0] != magnitudes[1] and set().union(*magnitudes) == set().union(*failure.symbols):
        return OTHER_UNITS
    has_star = any(node.kind == "operator" and node.text == "*" for node in claim.left.node.walk())
    if has_star and np.size(example.left) > 1 and prose.CONVOLVING.search(text):
        return "its star may be a convolution, which is not known to derive"
    if np.size(example.left) != 1 or np.size(example.right) != 1 or not is_numeric(claim.right.node):
        return None
    exact, shown = float(np.ravel(example.left)[0]), float(np.ravel(example.right)[0])
    if shown.is_integer() and abs(exact - shown) < 1 and not exact.is_integer() and prose.WHOLE_DIVISION.search(text):
        return r"it holds only if rounded to a whole number; write \lfloor and \rfloor for that"
    has_unit = any(node.kind == "text" for node in claim.right.node.walk()) or claim.remark.strip().isalpha()
    if has_unit and exact * shown > 0:
        ratio = max(exact / shown, shown / exact)
        if any(math.isclose(ratio, step, rel_tol=0.03) for step in UNIT_STEPS):
            return OTHER_UNITS
    return None


def _magnitudes(side: Node) -> set[str]:
    """The letters of `7B` and `14GB`."""
    found = set()
    for row in (node.children for node in side.walk() if node.kind == "product"):
        is_after_number = False
        for factor in row:
            is_after_number = factor.kind == "number" or (is_after_number and factor.text in ("K", "M", "G", "T", "B"))
            found |= {factor.text} if is_after_number and factor.kind == "name" else set()
    return found


def is_worked_at_one_size(failure: Failure) -> str | None:
    """A sum of no declared length is set equal to its first few terms, and that is all there are."""
    meaning = failure.meaning
    nodes = [node for term in meaning.terms for node in term.walk()]
    written = {
        int(index.data)
        for node in nodes
        if node.op in ("sym", "entry")
        for index in (node.args if node.op == "sym" else node.args[1:2])
        if index.op == "num"
    }
    records = (record for members in failure.knowledge.declared.values() for record in members.values())
    declared = {stem for record in records for size in record.dimensions for stem in stems(size)}
    counts = {node.args[3] for node in nodes if node.op in ("sum", "prod") and node.args[3].op == "sym"}
    counts = {count for count in counts if count.data not in declared}
    if not counts or len(written) < 2 or written != set(range(1, len(written) + 1)):
        return None
    given = meaning.context.assuming(*(build.rel(count, "=", build.num(len(written))) for count in counts))
    if sample(failure.claim, meaning, given)[0].status != "holds":
        return None
    return f"it holds if there are {len(written)} terms, which no formula states; add that in a hint"


def rests_on_what_was_not_read(failure: Failure) -> str | None:
    if failure.meaning.unread and not failure.is_slip:
        defined, error = failure.meaning.unread[0]
        return f"it uses a definition that could not be read ({error.message}): {defined.latex}"
    unknown = {
        node.data[0] if node.op == "entrywise" else node.data
        for term in failure.meaning.terms
        for node in term.walk()
        if node.op in ("call", "entrywise") and not failure.meaning.context.lookup(node)
    }
    if failure.trial.unmet and not failure.is_slip:
        return f"it may follow from the equations before it, but {failure.trial.unmet}"
    for equation, fact in failure.trial.equations:
        if unknown & set(names_in(equation)) and not failure.is_slip:
            return f"it may follow from {fact.latex}, which samples cannot be made to meet"
    powers = (node for term in failure.meaning.terms for node in term.walk() if node.op == "exp" and node.is_matrix)
    if any(node.rows == node.cols for node in powers) and not (failure.has(Trait.DERIVATIVE) or failure.is_slip):
        return "it fails with exp taken entry by entry, and the exponential of a matrix is not known to derive"
    return None


def may_count_from_zero(failure: Failure) -> str | None:
    r"""In `w_0 + \sum_j w_j x_j = w^T x`, the vector w starts at the intercept, and x has a 1 to go with it."""
    sides = [list(term.walk()) for term in failure.meaning.terms]
    for own, other in (sides, sides[::-1]):
        starts = (node for node in own if node.op == "sym" and node.args == (ZERO,) and node.is_scalar)
        wholes = [node for node in other if node.op == "sym" and node.is_vector]
        if not (failure.trial.examples or any(node.op == "entry" for node in other)):
            members = (node.args[0].walk() for node in other if node.op == "sum" and node.args[2] == ZERO)
            wholes += [node for terms in members for node in terms if node.op == "sym" and node.args]
        letters = {letter(stem_of(node.data)) for node in wholes}
        first = next((node for node in starts if node not in other and letter(stem_of(node.data)) in letters), None)
        if first is not None and failure.slip_kind in (None, "term"):
            return f"it may count {to_unicode(to_latex(first))} as an intercept, whose input is 1; derive counts from 1"
    return None


def rests_on_a_name_with_no_formula(failure: Failure) -> str | None:
    if failure.has(Trait.NO_FORMULA) and not failure.is_slip:
        context = failure.meaning.context
        names = [stem_of(name) for name, found in context.definitions.items() if any(one.opaque for one in found)]
        return f"it depends on {names[0] if names else 'a name'}, which has no formula; define it, in a hint if need be"
    is_vague = failure.has(Trait.FOREIGN_WORD, Trait.PROBABILITY, Trait.KNOWN_DISTRIBUTION)
    if is_vague and not failure.is_slip:
        return "it may rest on laws of an operator or a distribution that derive does not know"
    return None


def differentiates_through_a_name_with_no_formula(failure: Failure) -> bool:
    """That is a claim which cannot be decided, where `dx/dt = -x` is an assumption."""
    left = failure.meaning.terms[0]
    if left.op != "diff" or not failure.has(Trait.NO_FORMULA) or not failure.symbols[1]:
        return False
    found = failure.meaning.context.lookup(left.args[0])
    return left.args[0].op not in ("sym", "entry") or (found is not None and not found[0].opaque)


def is_by_a_name_that_stands_for_a_part(failure: Failure) -> str | None:
    """With `f = (x + y) z` and `q = x + y`, a derivative by q means f as rewritten."""
    if is_by_an_absent_name(failure) and not failure.is_slip:
        return "the formula that is differentiated does not use this variable; write it with that name"
    return None


def prose_disowns_it(failure: Failure) -> str | None:
    formula = failure.claim.right.formula
    text = f"{prose.lead_in(formula)} {prose.tail(formula)} {failure.claim.remark}"
    found = prose.DISOWNING.search(text)
    if not found and (found := prose.OMITTING.search(text)) and failure.is_slip and failure.miss:
        found = found if failure.miss.edit.kind == "term" or not failure.claim.is_later else None
    return found and f'it is false as written, and the text says "{found[0]}…"; hint `wrong` or `skip` if that is meant'


def prose_gives_a_condition(failure: Failure) -> str | None:
    claim, formula = failure.claim, failure.claim.right.formula
    random = failure.meaning.context.random
    is_about_several = len(random) > 1 or any("#" in name for name in random)
    if not (failure.symbols[0] | failure.symbols[1]) or (failure.is_plain_slip and not is_about_several):
        return None
    words = prose.HOLDING_FIXED if failure.has(Trait.DERIVATIVE) and not claim.is_later else prose.RESTING
    found = prose.SUPPOSING.search(claim.remark)
    if not claim.is_later and not failure.has(Trait.DERIVATIVE):
        found = found or prose.SUPPOSING.search(f"{prose.last_words(formula)} {prose.tail(formula)}")
    elif not claim.is_later and not failure.is_slip:
        found = found or prose.SETTING.search(f"{prose.last_words(formula)} {prose.tail(formula)}")
    if not found and (resting := words.search(f"{formula.before} {formula.after} {claim.remark}")):
        is_plain_slip = failure.is_slip and failure.miss is not None and failure.miss.edit.kind != "term"
        is_plain_slip &= not (is_about_several and prose.INDEPENDENT.search(f"{formula.before} {formula.after}"))
        found = None if is_plain_slip or (failure.is_slip and failure.has(Trait.DERIVATIVE)) else resting
    return found and f'it is false in general, and may rest on the words "{found[0]}…"; state the condition in a hint'


# Doubts of reading are about what the formula says, so they hold even where the user calls it a claim.
DOUBTS_OF_READING = (
    another_reading_holds,
    second_reader_disagrees,
    rounding_explains_it,
    arithmetic_is_of_another_kind,
    rests_on_what_was_not_read,
    may_count_from_zero,
    rests_on_a_name_with_no_formula,
)
DOUBTS_OF_INTENT = (
    is_worked_at_one_size,
    is_by_a_name_that_stands_for_a_part,
    prose_disowns_it,
    prose_gives_a_condition,
)

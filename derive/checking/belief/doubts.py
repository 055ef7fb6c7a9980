"""Signs that a false relation is no mistake. Each gives the reason that the author is told."""

import re
from collections import Counter
from dataclasses import replace
from fractions import Fraction

from derive.checking.belief.failure import SHORT, Failure
from derive.checking.belief.intent import (
    closes_its_passage,
    has_only_numbers,
    is_a_long_near_miss,
    is_a_textbook_quantity,
    is_an_instance,
    is_plain_algebra,
    nearly_follows_from_what_was_said,
    works_out_a_derivative,
    works_out_a_law,
)
from derive.checking.claims import claim_of, sample
from derive.checking.mending.conditions import Condition, free_names
from derive.checking.question import Test
from derive.checking.trial import holds, try_reading
from derive.core import build
from derive.core.context import names_in
from derive.core.term import ONE, ZERO, Term
from derive.meaning.choices import Trait
from derive.meaning.drafting.likelihoods import INDEPENDENT
from derive.meaning.drafting.rows import is_operator
from derive.meaning.knowledge.heads import is_bare, is_numeric
from derive.meaning.leibniz import has_derivative
from derive.meaning.names import letter, stem_of
from derive.meaning.outline.steps import Step
from derive.meaning.ranges import ranges_of
from derive.meaning.trees import core, factors, stems, terms_of
from derive.meaning.words import cues
from derive.notation.latex.printer import to_latex
from derive.notation.unicode import to_unicode
from derive.syntax.tree import Node

DERIVED_NAMES = (r"\bar", r"\overline", r"\hat", r"\tilde", r"\mu")
NUMERAL = re.compile(r"[0-9]{0,6}\.?[0-9]{1,6}")
STATE_IT = "state the condition in a formula or a hint"


def unstated(condition: Condition) -> str:
    return f"it holds if {to_unicode(condition.latex)}, which no formula states; add that in a hint"


def _given(failure: Failure, *facts: Term) -> Test:
    left, right = failure.meaning.terms[:2]
    return Test(left, "=", right, failure.meaning.context.assuming(*facts))


def has_a_name_with_no_formula(failure: Failure) -> str | None:
    if not failure.has(Trait.NO_FORMULA) or failure.slip:
        return None
    definitions = failure.meaning.context.definitions
    names = [stem_of(name) for name, found in definitions.items() if any(one.opaque for one in found)]
    return f"it depends on {names[0] if names else 'a name'}, which has no formula; define it, in a hint if need be"


def may_rest_on_a_model(failure: Failure) -> str | None:
    """Independence, and which distribution is meant, are mostly given in words."""
    is_factorised = (
        failure.meaning.terms[0].op == "density" and not _is_claimed_of_all(failure) and only_relates_densities(failure)
    )
    is_independence = _only_lacks_a_condition(failure) and not _is_claimed_of_all(failure)
    is_known = (failure.slip and not (is_factorised or is_independence)) or works_out_a_law(failure)
    if not failure.has(Trait.PROBABILITY, Trait.MOMENT) or failure.is_bound or is_known:
        return None
    if (_has_one_variable(failure) or _is_claimed_of_all(failure)) and closes_its_passage(failure):
        return None
    terms = failure.meaning.terms
    nodes = (node for term in (*terms, *failure.meaning.context.formulas(*terms)) for node in term.walk())
    if not any(
        node.op in ("expect", "mass") or (node.op == "density" and node.data.name.count("@") > 1) for node in nodes
    ):
        return None
    if failure.has_words_in_force and any(fact.op == "apart" for fact in failure.meaning.context.facts):
        return None
    return f"it is false for some joint distributions; if it rests on independence or a law, {STATE_IT}"


def _only_lacks_a_condition(failure: Failure) -> bool:
    r"""`P(A \cap B) = P(A) P(B)` is how independence is stated."""
    slip = failure.slip
    is_so = slip is not None and r"\mid" in slip.edit.replacement and not failure.step.is_later
    sides = failure.step.left.node, failure.step.right.node
    return is_so and {"|", "log", "ln"}.isdisjoint(node.text for side in sides for node in side.walk())


def _is_claimed_of_all(failure: Failure) -> bool:
    return any(cues.find(cue, failure.step.sentence) for cue in ("any", "by a rule"))


def _has_one_variable(failure: Failure) -> bool:
    """Then no independence can matter."""
    context, terms = failure.meaning.context, failure.meaning.terms
    nodes = (node for term in (*terms, *context.formulas(*terms)) for node in term.walk())
    drawn = {label for node in nodes if node.op == "density" for label in node.data.over} | context.random
    return len(drawn) == 1 and "#" not in min(drawn)


def only_relates_densities(failure: Failure) -> str | None:
    """A factorisation is how a model is stated."""
    is_plain = all(
        node.op in ("density", "mul", "prod", "total", "sym", "num", "add", "entry") for node in failure.nodes()
    )
    has_density = failure.slip_kind != "index" and any(node.op == "density" for node in failure.nodes())
    return (
        f"it is false for some joint distributions; if it states a model, {STATE_IT}"
        if is_plain and has_density
        else None
    )


def states_a_symmetry(failure: Failure) -> str | None:
    r"""`\pi(x) P(x, y) = \pi(y) P(y, x)` says something of π and P."""
    left, right = failure.step.left.node, failure.step.right.node
    own, other = ([node for node in side.walk() if not node.children] for side in (left, right))
    pairs = {(one.text, two.text) for one, two in zip(own, other, strict=False) if one != two}
    is_mirrored = len(own) == len(other) and len(pairs) == 2 and pairs == {pair[::-1] for pair in pairs}
    is_so = is_mirrored and failure.has(Trait.UNKNOWN_FUNCTION) and not failure.step.is_later
    return f"it is false for some functions, and may state a symmetry; {STATE_IT}" if is_so else None


def is_short(failure: Failure) -> str | None:
    is_so = failure.step.size < SHORT and any(failure.symbols)
    return f"it is false in general; if it is a condition or a special case, {STATE_IT}" if is_so else None


def may_be_a_new_definition(failure: Failure) -> str | None:
    is_meant = is_a_long_near_miss(failure) or is_an_instance(failure) or is_a_textbook_quantity(failure)
    is_so = failure.is_restatement and not (is_meant or (failure.step.follows and failure.slip))
    return "it differs from the earlier formula for this name" if is_so else None


def has_an_unknown_function(failure: Failure) -> str | None:
    return (
        f"it is false for some functions; define them, or {STATE_IT}" if failure.has(Trait.UNKNOWN_FUNCTION) else None
    )


def bounds_something_unknown(failure: Failure) -> str | None:
    """What a bound on a probability or on an unknown function rests on is said in words."""
    is_so = not failure.claim.is_equation and failure.has(Trait.PROBABILITY, Trait.MOMENT, Trait.UNKNOWN_FUNCTION)
    is_known = nearly_follows_from_what_was_said(failure) or (failure.slip_kind == "sign" and not failure.trial.given)
    is_known |= (failure.has_words_in_force or bool(failure.trial.given)) and closes_its_passage(failure)
    return f"it is false for some functions or distributions; {STATE_IT}" if is_so and not is_known else None


def only_denies_an_identity(failure: Failure) -> str | None:
    r"""`\ne` often means "not in general"; and `0 = 1` ends a proof by contradiction."""
    step = failure.step
    is_absurd = step.follows and not step.is_later and {step.left.node.kind, step.right.node.kind} == {"number"}
    is_supposed = step.relation == r"\ne" and not (is_numeric(step.left.node) or is_numeric(step.right.node))
    is_so = is_absurd or is_supposed or failure.is_a_general_inequation
    return "it is false as written, and may be meant so" if is_so else None


def is_mended_only_by_a_large_cut(failure: Failure) -> str | None:
    slip = failure.slip
    cut = slip.side.formula.latex[slice(*slip.edit.span)] if slip and not slip.edit.replacement.strip() else ""
    is_so = len(re.findall(r"\\[a-zA-Z]+|\w", cut)) > 3
    return f"it is false unless a part of it vanishes; {STATE_IT}" if is_so else None


def only_drops_a_part(failure: Failure) -> str | None:
    """A step that does nothing else is there to say that the part vanishes, or is 1."""
    left, right = failure.step.left.node, failure.step.right.node
    split = terms_of if left.kind == "sum" else factors
    kept, whole = (Counter(node for node in split(side) if node.kind != "operator") for side in (right, left))
    dropped = [inner for node in whole - kept for inner in node.walk()]
    has_names = not all(map(is_numeric, whole - kept)) and not any(
        is_operator(one) or has_derivative(one) for one in dropped
    )
    is_so = (
        failure.step.relation == "="
        and kept < whole
        and has_names
        and not is_bare(right)
        and failure.slip_kind != "sign"
    )
    return f"it is false unless the part that it drops does not matter; {STATE_IT}" if is_so else None


def has_equations_that_were_not_met(failure: Failure) -> str | None:
    unmet = failure.trial.unmet
    return f"it may follow from the equations before it, but {unmet}" if unmet else None


def rests_on_another_passage(failure: Failure) -> str | None:
    if not failure.has(Trait.OLD_DEFINITION, Trait.PRIMED_VARIABLE) or failure.slip:
        return None
    return "it is false with the meanings that its names had before; if one has a new meaning here, define it again"


def may_follow_from_an_equation(failure: Failure) -> str | None:
    """One that could not be met, or one about an unknown function that could not be put in."""
    if failure.trial.unmet and (failure.slip_kind == "term" or (failure.step.follows and not failure.slip)):
        return f"it may follow from the equations before it, but {failure.trial.unmet}"
    context, used = failure.meaning.context, failure.trial.given.used if failure.trial.given else ()
    unknown = {
        name
        for node in failure.nodes()
        if node.op in ("call", "entrywise") and not context.lookup(node)
        for name in names_in(node, top=True)
    }
    about = (
        premise for fact, premise in failure.trial.stated if unknown & set(names_in(fact)) and premise.latex not in used
    )
    premise = next(about, None)
    return f"it may follow from {premise.latex}, which could not be put in" if premise and not failure.slip else None


def replaces_a_name_by_its_value(failure: Failure) -> str | None:
    r"""What drops out of a step was given in words: a `\bar y`, a name that cannot cancel, or one at a plain value."""
    given = {name.data for name in failure.meaning.examples} if failure.trial.given else set()
    lost = failure.symbols[0] - failure.symbols[1] - given - failure.meaning.context.laws.keys()
    lost -= {node.name for node in failure.nodes() if node.op == "density" and _is_claimed_of_all(failure)}
    if not lost or failure.step.relation != "=" or failure.has(Trait.DERIVATIVE) or failure.slip:
        return None
    context = failure.meaning.context
    spoken = context.reach(*context.facts, *(fact for fact, _ in failure.trial.stated))
    if failure.has_words_in_force and lost <= (spoken if closes_its_passage(failure) else context.random):
        return None
    reason = f"it is false unless {stem_of(min(lost))} has a value that no formula gives; {STATE_IT}"
    written = list(stems(failure.step.left.node))
    if any(
        name.startswith(DERIVED_NAMES) or "*" in name or "star" in name or written.count(stem_of(name)) == 1
        for name in lost
    ):
        return reason
    names = [name for name in free_names(failure.meaning.terms, failure.meaning.context) if name.data in lost]
    for value in dict.fromkeys((ZERO, ONE, *_values_shown(failure.step))) if names else ():
        test = _given(failure, *(build.rel(name, "=", value) for name in names))
        if sample(failure.claim, test, quick=True)[0].status == "holds":
            return reason
    return None


def _values_shown(step: Step) -> list[Term]:
    """What a name may have been, to leave the numbers that are new on the right."""
    left, right = (
        {Fraction(node.text) for node in side.node.walk() if node.kind == "number" and NUMERAL.fullmatch(node.text)}
        for side in (step.left, step.right)
    )
    new = sorted(right - left - {0})[:2]
    return [build.num(value) for one in new for value in (one, one / 2, 2 * one, 1 - one, 1 / one, 1 - 1 / one)]


def is_worked_at_one_size(failure: Failure) -> str | None:
    """A sum of no declared length is set equal to its first few terms, and that is all there are."""
    nodes = list(failure.nodes())
    places = (
        index
        for node in nodes
        if node.op in ("sym", "entry")
        for index in (node.args if node.op == "sym" else node.args[1:2])
    )
    written = {int(index.data) for index in places if index.op == "num"}
    counts = {node.args[3] for node in nodes if node.op in ("sum", "prod") and node.args[3].op == "sym"}
    if (
        not counts
        or len(written) < 2
        or written != set(range(1, len(written) + 1))
        or failure.has(Trait.DECLARED_ARRAY)
    ):
        return None
    is_so = holds(failure.claim, _given(failure, *(build.rel(count, "=", build.num(len(written))) for count in counts)))
    return f"it holds if there are {len(written)} terms, which no formula states; add that in a hint" if is_so else None


def _stops_short(side: Node) -> bool:
    r"""`\sum_{i < d}`, where d is a size."""
    ranges = (found for node in side.walk() if core(node).text == r"\sum" for found in ranges_of(node) or ())
    bounds = (found.condition.children for found in ranges if found.condition.kind == "chain")
    return any(len(own) == 3 and own[1].text == "<" and own[2].text in ("d", "D", "n", "N") for own in bounds)


def may_count_from_zero(failure: Failure) -> str | None:
    r"""In `w_0 + \sum_j w_j x_j = w^T x`, the vector w starts at the intercept, and x has a 1 to go with it."""
    sides = [list(term.walk()) for term in failure.meaning.terms[:2]]
    if any(node.op == "entry" for side in sides for node in side) and any(map(_stops_short, failure.claim.nodes)):
        return "it may count its entries from 0; derive counts from 1"
    for own, other in (sides, sides[::-1]):
        starts = (node for node in own if node.op == "sym" and node.args == (ZERO,) and node.is_scalar)
        wholes = [
            node for node in other if node.op == "sym" and node.is_vector and not failure.meaning.context.lookup(node)
        ]
        if not (failure.meaning.examples or any(node.op == "entry" for node in other)):
            members = (node.args[0].walk() for node in other if node.op == "sum" and node.args[2] == ZERO)
            wholes += [node for terms in members for node in terms if node.op == "sym" and node.args]
        letters = {letter(stem_of(node.data)) for node in wholes}
        first = next((node for node in starts if node not in other and letter(stem_of(node.data)) in letters), None)
        if first is not None and failure.slip_kind in (None, "term"):
            return f"it may count {to_unicode(to_latex(first))} as an intercept, whose input is 1; derive counts from 1"
    return None


def is_by_a_name_that_stands_for_a_part(failure: Failure) -> str | None:
    """With `f = (x + y) z` and `q = x + y`, a derivative by q means f as rewritten."""
    reason = "the formula that is differentiated does not use this variable; write it with that name"
    return reason if failure.is_by_an_absent_name else None


def drops_a_constant(failure: Failure) -> str | None:
    """A log-likelihood is often written without the terms that do not matter to its maximum."""
    step = failure.step
    is_of_a_name = factors(step.left.node)[0].text in ("log", "ln") and failure.has(
        Trait.DEFINED_NAME, Trait.PROBABILITY
    )
    if (
        step.relation != "="
        or not is_of_a_name
        or failure.slip_kind not in (None, "term")
        or not failure.claim.is_exact
    ):
        return None
    reason = r"it may hold up to a constant; write + \text{const} for that"
    if failure.symbols[0] - failure.symbols[1]:
        return reason
    loose = claim_of(replace(step, remark="const"))
    trial = try_reading(loose, failure.knowledge, failure.trial.attempt, screen=True, with_premises=False)
    return reason if trial.status == "holds" else None


def is_mended_only_by_a_name(failure: Failure) -> str | None:
    """To add, drop or swap a name also mends a step that rests on an equation which derive has not seen."""
    slip = failure.slip
    if slip is None or slip.edit.kind not in ("factor", "symbol", "term") or is_plain_algebra(failure):
        return None
    reason = f"it is false in general; if it rests on what a name stands for, {STATE_IT}"
    return reason if slip.changes_names else None


def is_not_exact(failure: Failure) -> str | None:
    is_so = not failure.claim.is_exact and failure.step.equation is None
    return "it does not hold in any sense that derive knows for this sign" if is_so else None


def prose_is_in_another_language(failure: Failure) -> str | None:
    formula = failure.step.formula
    is_so = cues.is_unread(f"{formula.before} {formula.after}") and not (
        has_only_numbers(failure) or works_out_a_derivative(failure)
    )
    return f"it is false in general, and may rest on words that derive cannot read; {STATE_IT}" if is_so else None


def prose_disowns_it(failure: Failure) -> str | None:
    found = cues.find("disowning", f"{failure.step.sentence[-200:]} {_around(failure.step)}")
    return found and f'it is false as written, and the text says "{found}…"; hint `wrong` or `skip` if that is meant'


def prose_leaves_something_out(failure: Failure) -> str | None:
    found = cues.find("omitting", _around(failure.step)) if failure.claim.is_exact else None
    is_other_slip = found and failure.step.is_later and failure.slip_kind not in (None, "term")
    return None if not found or is_other_slip else f'it is false as written, and the text says "{found}…"'


def _around(step: Step) -> str:
    return f"{cues.lead_in(step.formula)} {cues.tail(step.formula)} {step.remark}"


def prose_introduces_it(failure: Failure) -> str | None:
    """As a condition, an equation to solve, or a new meaning for a name."""
    step, formula = failure.step, failure.step.formula
    may_vary = any(failure.symbols) or (not formula.display and r"\pi" in stems(step.left.node))
    if not (may_vary or failure.is_restatement or failure.has(Trait.DEFINED_NAME)):
        return None
    found = cues.find("supposing", step.remark) if not step.follows else None
    is_solved = step.follows and failure.is_restatement and failure.slip is not None
    if failure.is_restatement and not is_solved:
        found = found or cues.find("redefining", cues.lead_in(formula)[-60:])
    if not step.is_later and step.role != "solution" and not is_solved:
        cue = "setting" if failure.has(Trait.DERIVATIVE, Trait.MOMENT) else "supposing"
        found = found or cues.find(cue, f"{cues.last_words(formula, 6)} {cues.tail(formula)}")
    elif not failure.slip and len(step.earlier) == 1 and is_bare(step.earlier[0].node):  # two formulas for one name
        found = found or cues.find("solving", cues.lead_in(formula))
    return found and f'it is false in general, and may rest on the words "{found}…"; {STATE_IT}'


def prose_varies_the_model(failure: Failure) -> str | None:
    """Words such as "for one sample" change a formula that is not written again, and by more than a sign."""
    step, slip = failure.step, failure.slip
    words = cues.lead_in(step.formula).strip()
    if len(words.split()) < 3:  # a bare "then" goes on from the sentence before
        words = " ".join(step.formula.before.split()[-14:])
    is_open = not (failure.has_words_in_force or failure.has(Trait.DERIVATIVE) or failure.slip_kind == "sign")
    found = cues.find("rescaled", words) if is_open and failure.symbols[0] else None
    is_of_a_formula = failure.has(Trait.DEFINED_NAME) and not step.is_later
    is_of_a_formula &= not failure.is_restatement or failure.has(Trait.DERIVATIVE)
    if is_of_a_formula and (slip is None or slip.changes_names):
        found = found or cues.find("varying", words)
    return found and f'it is false as its names were given, and the text says "{found.strip()}…"; define them again'


def prose_may_give_a_condition(failure: Failure) -> str | None:
    step, formula = failure.step, failure.step.formula
    if failure.has_words_in_force or INDEPENDENT in failure.meaning.remarks:
        return None
    cue = "holding fixed" if failure.has(Trait.DERIVATIVE) and not step.is_later else "resting"
    found = cues.find(cue, f"{formula.before} {formula.after} {step.remark}") if any(failure.symbols) else None
    return found and f'it is false in general, and may rest on the words "{found}…"; {STATE_IT}'


def prose_describes_a_name(failure: Failure) -> str | None:
    """In words that no table has, as "P is a Toeplitz matrix" does."""
    random = failure.meaning.context.random
    names = (
        stem_of(node.name)
        for node in failure.nodes()
        if node.op == "call" or (node.op == "sym" and (not node.is_scalar or node.name in random))
    )
    name = next((stem for stem in names if failure.knowledge.use(stem).has_unread_words), None)
    is_open = (
        name
        and (failure.slip_kind in (None, "transpose", "order") or failure.step.relation in ("<", ">"))
        and not failure.has(Trait.DERIVATIVE)
        and any(failure.symbols)
    )
    return f"it is false in general, and may rest on what the text says of {name}; {STATE_IT}" if is_open else None


def prose_speaks_of_independence(failure: Failure) -> str | None:
    """And no premise came of it."""
    context, formula = failure.meaning.context, failure.step.formula
    is_about_several = len(context.random) > 1 or any("#" in name for name in context.random)
    if not (is_about_several or failure.has(Trait.PROBABILITY)) or any(fact.op == "apart" for fact in context.facts):
        return None
    if INDEPENDENT in failure.meaning.remarks:
        return None
    found = cues.find("independent", f"{formula.before} {formula.after} {failure.step.remark}")
    return found and f'it is false in general, and may rest on the words "{found}…"; {STATE_IT}'


def holds_under_a_plain_condition(failure: Failure) -> str | None:
    """A matrix is symmetric or orthogonal, or a number positive, far more often than anyone says so."""
    condition = failure.condition
    if condition is None or condition.kind not in ("symmetric", "orthogonal", "positive"):
        return None
    return unstated(condition)


def has_an_unstated_condition(failure: Failure) -> str | None:
    """One that is customary, or that the prose has spoken of."""
    condition = failure.condition
    if condition is None:
        return None
    is_mended_better = condition.kind in ("range", "positive") and failure.slip_kind not in (None, "absolute")
    is_mended_better &= failure.step.size >= SHORT
    is_mended_better |= failure.slip is not None and failure.is_in_a_read_passage and failure.has_words_in_force
    if not (condition.is_customary or (failure.knowledge.has_said(condition.kind) and not is_mended_better)):
        return None
    return unstated(condition)

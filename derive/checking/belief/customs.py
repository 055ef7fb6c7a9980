"""Ways of writing that are false as they stand, and that every reader understands."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

from derive.checking.belief.failure import Failure, is_zero
from derive.checking.trial import holds
from derive.core import build
from derive.core.laws import law
from derive.core.term import INFINITY, ONE, ZERO, Term
from derive.meaning import conventions, vocabulary
from derive.meaning.choices import Trait
from derive.meaning.knowledge.heads import head_of, is_bare
from derive.meaning.names import is_capital, letter, stem_of
from derive.meaning.trees import core, factors, items, joined, stems, terms_of, unbracketed
from derive.meaning.words import cues
from derive.syntax.tree import Node

SET_TO_ZERO = re.compile(
    r"(?:\s|&|\\[,;!\\])*(?:=|\\(?:stackrel|overset)\{[^{}]*\}\{=\})\s*(?:0|\\\w+\{0\})(?![.\d]\d)"
)
HYPOTHESIS = re.compile(r"H\}?_\{?\w{1,4}\}?\s*(?::|\\colon)(?:\s|&|~|\\[,; ]|\\q?quad)*$")
DROPPED_FACTORS = (-1, 2, -2, Fraction(1, 2), Fraction(-1, 2))


def a_factor_is_dropped_beside_zero(failure: Failure) -> str | None:
    """`dL/dw = x (w x - y) = 0`."""
    step, test = failure.step, failure.trial.test
    if not (test and failure.has(Trait.DERIVATIVE) and SET_TO_ZERO.match(step.formula.latex, step.right.node.end)):
        return None
    tests = (replace(test, right=build.mul(build.num(factor), test.right)) for factor in DROPPED_FACTORS)
    is_so = step.relation == "=" and any(holds(failure.claim, one) for one in tests)
    return "the sides differ by a constant factor, which does not matter where they are zero" if is_so else None


def a_range_was_given_in_words(failure: Failure) -> str | None:
    """A density "on [0, 1]" is integrated over the whole line, and then over that."""
    ranges = [{node.args[2:] for node in failure.nodes(side) if node.op == "integral"} for side in (0, 1)]
    is_narrowed = any(INFINITY in ends for ends in ranges[0]) and ranges[1] and ranges[0].isdisjoint(ranges[1])
    is_so = is_narrowed and failure.has(Trait.DEFINED_NAME) and failure.slip is None
    return "its function may be zero outside a range that no formula gives; write it with cases" if is_so else None


def a_variable_may_be_a_count(failure: Failure) -> str | None:
    r"""`P(X > 3) = P(X \ge 4)`."""
    test, context = failure.trial.test, failure.meaning.context
    sides = (node.args for node in failure.nodes() if node.op == "rel")
    drawn = {
        name: None
        for pair in sides
        for name, value in (pair, pair[::-1])
        if name.op == "sym" and name.data in context.random and name.data not in {*context.laws, *context.definitions}
        if context.random.isdisjoint(context.reach(value))
    }
    slots = (slot for node in failure.nodes() if node.op == "density" for slot in _drawn_slots(node))
    drawn |= {build.sym(label): None for label, value in slots if value in (ZERO, ONE)}
    if test is None or not drawn:
        return None
    for quality, words in (("integer", "a whole number"), ("binary", "0 or 1")):
        facts = (build.has_property(name, quality) for name in drawn)
        if holds(failure.claim, replace(test, context=test.context.assuming(*facts))):
            return f"it holds if {stem_of(next(iter(drawn)).data)} is {words}, which no formula states"
    return None


def _drawn_slots(density: Term) -> Iterator[tuple[str, Term]]:
    over, given = density.data.over, density.data.given
    return zip(over, density.args[len(density.args) - len(over) - len(given) :], strict=False)


def a_method_is_only_rough(failure: Failure) -> str | None:
    """The midpoint rule may be far off, and its arithmetic right."""
    step = failure.step
    is_worked = step.relation == r"\approx" and not any(failure.symbols) and step.right.node.kind in ("sum", "product")
    found = is_worked and not step.is_later and cues.find("estimating", step.sentence)
    return f'the sides are far apart, and the text says "{found}…"' if found else None


def _sizes(node: Node) -> list[Node]:
    row = factors(unbracketed(node))
    return list(row[::2]) if len(row) == 3 and row[1].text == r"\times" and all(map(is_bare, row[::2])) else []


def it_multiplies_shapes(failure: Failure) -> str | None:
    r"""`(m \times n)(n \times p) = m \times p`."""
    row = [_sizes(node) for node in factors(failure.step.left.node) if node.kind != "operator"]
    is_so = len(row) > 1 and all(row) and _sizes(failure.step.right.node) == [row[0][0], row[-1][1]]
    return "it seems to multiply shapes, and not numbers" if is_so else None


def a_constant_is_absorbed(failure: Failure) -> str | None:
    r"""With `+ C` on both sides, or with `\propto` after a logarithm."""
    step = failure.step
    has_both = all(terms_of(side.node)[-1].text == "C" and side.node.kind == "sum" for side in (step.left, step.right))
    is_of_a_log = step.relation == r"\propto" and factors(step.left.node)[0].text in ("log", "ln")
    is_so = (has_both and failure.slip_kind in (None, "term")) or is_of_a_log
    return r"it may hold up to a constant; write + \text{const} for that" if is_so else None


def its_entries_may_be_blocks(failure: Failure) -> str | None:
    r"""In `|\Sigma| = |\Sigma_{22}| \cdots`, all the bars are determinants."""
    inside = (name for node in failure.nodes() if node.op == "abs" for name in node.args[0].walk())
    is_so = any(node.op == "det" for node in failure.nodes()) and any(
        name.op == "sym" and is_capital(stem_of(name.data)) for name in inside
    )
    return "its bars may be determinants of blocks; declare their shapes" if is_so else None


def one_side_is_in_degrees(failure: Failure) -> str | None:
    r"""`360 / 6 = 60^\circ`."""
    left, right = ({node.text for node in side.node.walk()} for side in (failure.step.left, failure.step.right))
    is_so = not any(failure.symbols) and r"\circ" in left ^ right and r"\pi" not in left | right
    is_so &= not any(node.op in vocabulary.INVERSES.values() for node in failure.nodes())
    return "it may leave the degree sign off one side" if is_so else None


def a_label_may_be_a_sign(failure: Failure) -> str | None:
    """`|y f(x)| = |f(x)|`."""
    test = failure.trial.test
    labels = {name for term in failure.meaning.terms[:2] for name in term.free if name.name == "y" and name.is_scalar}
    if test is None or not labels or not any(node.op in ("abs", "norm") for node in failure.nodes()):
        return None
    context = test.context.assuming(build.has_property(labels.pop(), "sign"))
    is_so = holds(failure.claim, replace(test, context=context))
    return "it holds if y is 1 or -1, which no formula states" if is_so else None


def one_event_may_lie_in_the_other(failure: Failure) -> str | None:
    r"""`P(A_{01} \mid A_0) = P(A_{01}) / P(A_0)`, of two sets with one letter."""
    row, right = factors(failure.step.left.node), failure.step.right.node
    if len(row) != 2 or row[0].text not in conventions.DENSITY or row[1].kind != "group" or right.kind != "fraction":
        return None
    events = items(row[1].children[0], ("|",))
    chances = tuple(joined("product", [row[0], replace(row[1], children=(event,))]) for event in events)
    is_so = chances == right.children and len({core(event) for event in events}) == 1
    return "it holds if the first event lies within the second, which no formula states" if is_so else None


def it_is_a_hypothesis_to_test(failure: Failure) -> str | None:
    r"""`H_1: \theta \ne 0`."""
    left = failure.step.left
    is_so = HYPOTHESIS.search(left.formula.latex[max(left.node.start - 40, 0) : left.node.start])
    return "it states a hypothesis, which need not be true" if is_so else None


def it_sets_a_new_function_to_zero(failure: Failure) -> str | None:
    """`g(x, y) = x + y = 0` names a constraint and states it."""
    step = failure.step
    head = head_of(step.earlier[0].node) if len(step.earlier) == 1 and is_zero(step.right) else None
    is_new = head is not None and head.parameters and step.left.formula is step.earlier[0].formula
    is_so = is_new and step.relation == "=" and not failure.has(Trait.DERIVATIVE, Trait.MOMENT, Trait.PROBABILITY)
    is_so = is_so and not failure.is_left_constant
    return "it is false in general, and may be an equation to solve" if is_so else None


def a_chance_is_differentiated(failure: Failure) -> str | None:
    """Samples draw a variable with no law from a few values, so its distribution function is flat."""
    context = failure.meaning.context
    slopes = (node for node in failure.nodes() if node.op == "diff")
    chances = (node for one in slopes for term in context.formulas(one.args[0]) for node in term.walk())
    has_chance = any(node.op == "expect" and node.args[0].op == "indicator" for node in chances)
    is_so = has_chance and context.random - {*context.laws, *context.definitions}
    return "the density of a variable whose law is not given is not known to derive" if is_so else None


def a_prior_ignores_the_inputs(failure: Failure) -> str | None:
    r"""`p(w \mid X, y) \propto p(y \mid X, w) p(w)`: the inputs alone say nothing of the parameters."""
    left, right = ([node.data for node in failure.nodes(side) if node.op == "density"] for side in (0, 1))
    letters = conventions.PARAMETER | conventions.WEIGHTS
    priors = {one.over for one in right if not one.given and all(letter(name) in letters for name in one.over)}
    is_so = failure.slip_kind not in ("sign", "power") and any(
        one.over in priors
        and len(one.given) > 1
        and any(letter(name) == "x" for name in one.given)
        and any(
            {*other.over, *other.given} == {*one.over, *one.given} and one.over[0] in other.given for other in right
        )
        and all(letter(name) != "x" for other in right for name in other.over)
        for one in left
    )
    return "it holds if the prior does not depend on the inputs, which no formula states" if is_so else None


def one_density_has_two_variables(failure: Failure) -> str | None:
    """`p_t(a)` and `p_t(a_t)` may be one function, where derive sees the laws of two variables."""
    lone = {node.data for node in failure.nodes() if node.op == "density" and len(node.data.over) == 1}
    kinds = Counter((one.name, letter(stem_of(one.over[0]))) for one in lone if not one.given and "_" in one.family)
    is_so = any(count > 1 for count in kinds.values())
    return "it may use one density at two values, which derive took for two variables" if is_so else None


def a_sum_may_end_at_a_named_size(failure: Failure) -> str | None:
    r"""After `p_k = 1/K`, `\sum_k` has K terms."""
    test, context = failure.trial.test, failure.meaning.context
    written = {stem for side in failure.claim.nodes for stem in stems(side)}
    counts = {node.args[3] for node in failure.nodes() if node.op in ("sum", "prod") and node.args[3].op == "sym"}
    unsaid = [count for count in counts if count.data not in written]
    named = sorted(context.reach(*failure.meaning.terms[:2]).intersection(conventions.SIZE) - written)
    for size in (build.sym(name) for name in named if test and unsaid and build.sym(name) not in counts):
        facts = (build.rel(count, "=", size) for count in unsaid)
        if test and holds(failure.claim, replace(test, context=test.context.assuming(*facts))):
            return f"it holds if its sums have {size.data} terms; give their limits"
    return None


def a_name_stands_for_any_member(failure: Failure) -> str | None:
    r"""`\sum_i \operatorname{Var}[X_i] = n \operatorname{Var}[X]`, of members with one law."""
    random = failure.meaning.context.random
    members = {stem_of(name) for name in random if "#" in name}
    is_so = failure.slip_kind in (None, "index", "symbol") and not members.isdisjoint(random)
    return f"it may use {min(members & random)} for any one of its members, which derive does not" if is_so else None


def it_is_for_another_case(failure: Failure) -> str | None:
    """A name gets one formula for each case."""
    step = failure.step
    is_so = failure.is_restatement and not failure.has(Trait.DERIVATIVE) and cues.find("another case", step.sentence)
    return "it differs from the earlier formula for this name, which may be for another case" if is_so else None


def a_gamma_may_be_by_its_scale(failure: Failure) -> str | None:
    test = failure.trial.test
    if test is None or failure.knowledge.has_said("rate"):
        return None
    laws = (fact.args[1] for fact in test.context.facts if fact.op == "follows" and fact.args[1].data == "gamma")
    scaled = {one: law("gamma", one.args[0], build.div(ONE, one.args[1])) for one in laws if one.args[1].free}
    facts = tuple(build.substitute(fact, scaled) for fact in test.context.facts)
    is_so = scaled and holds(failure.claim, replace(test, context=replace(test.context, facts=facts)))
    return (
        "it holds if the Gamma is given by its scale; derive takes its second parameter for the rate" if is_so else None
    )


CUSTOMS = (
    it_is_for_another_case,
    a_gamma_may_be_by_its_scale,
    it_is_a_hypothesis_to_test,
    it_sets_a_new_function_to_zero,
    a_chance_is_differentiated,
    a_prior_ignores_the_inputs,
    one_density_has_two_variables,
    a_sum_may_end_at_a_named_size,
    a_name_stands_for_any_member,
    one_side_is_in_degrees,
    a_label_may_be_a_sign,
    one_event_may_lie_in_the_other,
    a_method_is_only_rough,
    it_multiplies_shapes,
    its_entries_may_be_blocks,
    a_constant_is_absorbed,
    a_range_was_given_in_words,
    a_factor_is_dropped_beside_zero,
    a_variable_may_be_a_count,
)

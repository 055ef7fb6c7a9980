"""Ways of writing probability that are false of some distributions, and that every reader understands."""

from collections import Counter
from dataclasses import replace

from derive.checking.belief.failure import Failure
from derive.checking.trial import holds
from derive.core import build
from derive.core.laws import law
from derive.core.term import ONE, ZERO
from derive.meaning import conventions
from derive.meaning.choices import Trait
from derive.meaning.names import letter, stem_of
from derive.meaning.trees import core, factors, items, joined
from derive.numeric.probability.supports import slots

PARAMETERS = conventions.PARAMETER | conventions.WEIGHTS


def a_variable_may_be_a_count(failure: Failure) -> str | None:
    r"""`P(X > 3) = P(X \ge 4)`."""
    context = failure.meaning.context
    sides = (node.args for node in failure.nodes() if node.op == "rel")
    drawn = {
        name: None
        for pair in sides
        for name, value in (pair, pair[::-1])
        if name.op == "sym" and name.data in context.random and name.data not in {*context.laws, *context.definitions}
        if context.random.isdisjoint(context.reach(value))
    }
    over = (slot for node in failure.nodes() if node.op == "density" for slot in slots(node)[: len(node.data.over)])
    drawn |= {build.sym(label): None for (label, _), value in over if value in (ZERO, ONE)}
    if not drawn:
        return None
    for quality, words in (("integer", "a whole number"), ("binary", "0 or 1")):
        if failure.holds_assuming(*(build.has_property(name, quality) for name in drawn)):
            return f"it holds if {stem_of(next(iter(drawn)).data)} is {words}, which no formula states"
    return None


def one_event_may_lie_in_the_other(failure: Failure) -> str | None:
    r"""`P(A_{01} \mid A_0) = P(A_{01}) / P(A_0)`, of two sets with one letter."""
    row, right = factors(failure.step.left.node), failure.step.right.node
    if len(row) != 2 or row[0].text not in conventions.DENSITY or row[1].kind != "group" or right.kind != "fraction":
        return None
    events = items(row[1].children[0], ("|",))
    chances = tuple(joined("product", [row[0], replace(row[1], children=(event,))]) for event in events)
    is_so = chances == right.children and len({core(event) for event in events}) == 1
    return "it holds if the first event lies within the second, which no formula states" if is_so else None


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
    priors = {one.over for one in right if not one.given and all(letter(name) in PARAMETERS for name in one.over)}
    is_so = failure.slip_kind not in ("sign", "power") and any(
        one.over in priors
        and len(one.given) > 1
        and any(letter(stem_of(name)) == "x" for name in one.given)
        and any(
            {*other.over, *other.given} == {*one.over, *one.given} and one.over[0] in other.given for other in right
        )
        and all(letter(stem_of(name)) != "x" for other in right for name in other.over)
        for one in left
    )
    return "it holds if the prior does not depend on the inputs, which no formula states" if is_so else None


def new_data_depends_only_on_the_parameters(failure: Failure) -> str | None:
    r"""`p(y \mid D) = \int p(y \mid \theta) p(\theta \mid D) d\theta`."""
    left = failure.meaning.terms[0]
    if left.op != "density" or not left.data.given or failure.slip_kind in ("sign", "power"):
        return None
    summed = {node.args[1].name for node in failure.nodes(1) if node.op == "total"}
    right = [node.data for node in failure.nodes(1) if node.op == "density"]
    own = {name.lower() for name in summed if letter(stem_of(name)) in PARAMETERS}
    is_so = len(right) == 2 and any(one.over == left.data.over and own & set(one.given) for one in right)
    is_so = is_so and any(own == set(one.over) and one.given for one in right)
    return "it holds if the data are independent given the parameters, which no formula states" if is_so else None


def one_density_has_two_variables(failure: Failure) -> str | None:
    """`p_t(a)` and `p_t(a_t)` may be one function, where derive sees the laws of two variables."""
    lone = {node.data for node in failure.nodes() if node.op == "density" and len(node.data.over) == 1}
    kinds = Counter((one.name, letter(stem_of(one.over[0]))) for one in lone if not one.given and "_" in one.family)
    is_so = any(count > 1 for count in kinds.values())
    return "it may use one density at two values, which derive took for two variables" if is_so else None


def a_name_stands_for_any_member(failure: Failure) -> str | None:
    r"""`\sum_i \operatorname{Var}[X_i] = n \operatorname{Var}[X]`, of members with one law."""
    random = failure.meaning.context.random
    members = {stem_of(name) for name in random if "#" in name}
    is_so = failure.slip_kind in (None, "index", "symbol") and not members.isdisjoint(random)
    return f"it may use {min(members & random)} for any one of its members, which derive does not" if is_so else None


def a_law_may_be_given_in_words(failure: Failure) -> str | None:
    """`E[X^2]` is worked out for an X with no law, and only an edit of the moment itself would make it follow."""
    context, given = failure.meaning.context, failure.trial.given
    lawless = (context.random & failure.symbols[0]) - {*context.laws, *context.definitions}
    if given is None or len(lawless) != 1 or not context.random.isdisjoint(failure.symbols[1]):
        return None
    if not failure.has(Trait.MOMENT) or failure.slip is None or failure.slip.side != failure.step.left:
        return None
    return f"it may rest on the distribution of {min(lawless)}, which no formula gives; state it in a hint"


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


OF_CHANCE = (
    a_gamma_may_be_by_its_scale,
    a_chance_is_differentiated,
    a_prior_ignores_the_inputs,
    new_data_depends_only_on_the_parameters,
    one_density_has_two_variables,
    a_name_stands_for_any_member,
    one_event_may_lie_in_the_other,
    a_variable_may_be_a_count,
    a_law_may_be_given_in_words,
)

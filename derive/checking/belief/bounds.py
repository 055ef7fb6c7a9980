"""What a proof takes for granted when it goes from bound to bound, and a counterexample does not."""

from dataclasses import replace

from derive.checking.belief.failure import Failure
from derive.checking.claims import sample
from derive.checking.premises.instances import is_about_function
from derive.checking.premises.recursions import stepped_families
from derive.core import build
from derive.core.term import ONE, ZERO, Term
from derive.meaning import conventions
from derive.meaning.knowledge.records import OF_FUNCTIONS
from derive.meaning.names import letter, stem_of
from derive.meaning.survey import Survey
from derive.meaning.trees import stems
from derive.notation.latex.printer import to_latex

OVER_ALL_POINTS = frozenset({"sum", "prod", "total", "average", "expect", "integral"})
SHARES = frozenset({r"\gamma", r"\rho", r"\beta", r"\delta", r"\kappa", "q"})  # as factors of a contraction


def an_old_method_has_a_start(failure: Failure) -> str | None:
    """A bound on iterates rests on where they began, which another section said."""
    old = (one for one in failure.meaning.definitions if one.name.patterns and failure.knowledge.is_old(one))
    name = next((one.name for one in old if one.name.stem in stems(one.body)), None)
    is_so = name and not failure.claim.is_equation and not failure.step.is_required
    return f"it is false for some starts of {name.stem}; state its start again" if name and is_so else None


def a_recursion_was_met_once(failure: Failure) -> str | None:
    premise = failure.trial.met_once
    is_open = premise and not failure.slip
    return f"it may follow by induction, which derive cannot do from {premise}" if is_open else None


def a_bound_for_all_was_met_at_one(failure: Failure) -> str | None:
    """A sum or a mean has the values of a function at more points than the counterexample met the premise at."""
    general = next((premise for _, premise in failure.trial.stated if premise.is_universal), None)
    is_so = general and _bounds_before(failure) and any(node.op in OVER_ALL_POINTS for node in failure.nodes())
    return f"it may follow from {general.latex} at every point, which derive cannot use" if general and is_so else None


def a_function_was_only_some_values(failure: Failure) -> str | None:
    """To meet a premise, each value of a function became a name. What else was said of the function was then lost."""
    given, stated = failure.trial.given, failure.trial.stated
    if not (given and given.is_abstract) or failure.step.is_required or (failure.slip and failure.slip.has_premises):
        return None
    context = failure.meaning.context
    said = [premise for fact, premise in stated if is_about_function(fact, context)]
    shaped = [fact for fact in context.facts if fact.op == "property" and fact.name in OF_FUNCTIONS]
    is_so = said and (shaped or (len(said) > 1 and any(one.is_universal for one in said)))
    return f"it may follow from {said[0].latex} and what else is said of that function" if is_so else None


def a_premise_for_all_is_of_an_unknown(failure: Failure) -> str | None:
    r"""`\|Ax\| \le c \|x\|` for all x says something of A, which one x does not. Of a function, instances are tried."""
    step, knowledge = failure.step, failure.knowledge
    if step.is_required or (failure.slip and failure.slip.has_premises):
        return None
    defined = set(map(stem_of, failure.meaning.context.definitions))
    own = {stem_of(name) for name in failure.symbols[0] | failure.symbols[1]} - defined - conventions.COUNT
    for premise in knowledge.premises_on(own):
        survey = Survey((premise.node,))
        is_earlier = premise.kind == "equation" and premise.place.serial < step.chain and not premise.is_derived
        is_of_a_function = any(key not in conventions.EXPECTATION | conventions.DENSITY for key in survey.applied)
        if premise.general and is_earlier and not is_of_a_function and (own - premise.general) & survey.values:
            return f"it may follow from {premise.latex} at other points, which derive cannot choose; state them"
    return None


def a_recursion_has_a_start(failure: Failure) -> str | None:
    """A bound on `w_k` alone, after one on `w_{k+1}` by `w_k`, rests on where they began."""
    stepped = {name for fact, _ in failure.trial.stated if fact.relation != "=" for name in stepped_families(fact)}
    members = {node for node in failure.nodes() if node.op == "sym" and node.data in stepped}
    is_open = len(members) == 1 and stepped.isdisjoint(failure.meaning.context.definitions)
    is_so = is_open and not failure.step.is_required
    return f"it is false for some starts of {stem_of(members.pop().data)}; state its start" if is_so else None


def iterates_have_a_rule(failure: Failure) -> str | None:
    """A bound between an iterate and the next is about a method, and not about any two points."""
    if failure.claim.is_equation or failure.step.is_required or failure.step.is_later:
        return None
    families = stepped_families(*failure.meaning.terms[:2]) - failure.meaning.context.definitions.keys()
    is_so = families and failure.trial.given is None
    return f"it is false for some sequences {stem_of(min(families))}; state their update rule" if is_so else None


def a_name_may_be_free_to_choose(failure: Failure) -> str | None:
    """A bound with a λ that the claim has lost holds for every λ, and the counterexample meets it at one."""
    context, bounds = failure.meaning.context, _bounds_before(failure)
    stated = [context.reach(fact) for fact, _ in failure.trial.stated]
    for fact in bounds:
        plain = {name.data for name in fact.free if not name.args} - conventions.INDEX - context.definitions.keys()
        lost = plain - context.reach(*failure.meaning.terms[:2]) - _sizes(fact)
        if own := [name for name in sorted(lost) if sum(name in among for among in stated) == 1]:
            return f"it may follow by a choice of {own[0]}, which derive cannot make; state its value"
    return None


def its_constants_may_be_positive(failure: Failure) -> str | None:
    terms = (*failure.meaning.terms[:2], *(bounds := _bounds_before(failure)))
    random = failure.meaning.context.random
    written = (node for term in (*terms, *failure.meaning.context.formulas(*terms)) for node in term.free)
    names = sorted({one for one in written if one.is_scalar and one.data not in random | conventions.INDEX}, key=repr)
    if not (bounds and names and (test := failure.trial.test)):
        return None
    positive = [build.rel(ZERO, "<", name) for name in names]
    shares = [build.rel(name, "<", ONE) for name in names if letter(stem_of(name.data)) in SHARES]
    for more in ([], shares)[: 1 + bool(shares)]:
        own = replace(test, context=test.context.assuming(*positive, *more))
        if sample(failure.claim, own)[0].status != "fails":
            limits = "".join(f", and {to_latex(fact)}" for fact in more)
            return f"it may need its constants to be positive{limits}; state that in a formula or a hint"
    return None


def _bounds_before(failure: Failure) -> list[Term]:
    """Those that an inequality was tried with, unless a slip shows that they are all that it needs."""
    if failure.claim.is_equation or failure.step.is_required or failure.trial.given is None:
        return []
    bounds = [fact for fact, _ in failure.trial.stated if fact.relation in ("<", ">", r"\le", r"\ge")]
    return [] if bounds and failure.slip else bounds


def _sizes(fact: Term) -> set[str]:
    return {name.data for node in fact.walk() for size in node.shape for name in size.free}


OF_BOUNDS = (
    an_old_method_has_a_start,
    a_recursion_has_a_start,
    a_recursion_was_met_once,
    a_bound_for_all_was_met_at_one,
    iterates_have_a_rule,
    a_name_may_be_free_to_choose,
    a_premise_for_all_is_of_an_unknown,
    a_function_was_only_some_values,
    its_constants_may_be_positive,
)

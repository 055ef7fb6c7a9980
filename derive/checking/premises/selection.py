"""Which premises a claim is tried with."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import islice

from derive.checking.premises.instances import abstracted, instances, is_about_function
from derive.checking.premises.stand_ins import Running
from derive.checking.premises.substitution import Given, is_a_factorisation, put_in
from derive.core import build
from derive.core.context import Context, Definition, names_in
from derive.core.term import ONE, ZERO, Term
from derive.errors import DeriveError
from derive.meaning import conventions
from derive.meaning.building.derivatives import STEP
from derive.meaning.interpret import Meaning
from derive.meaning.knowledge.records import Premise, Reach
from derive.meaning.knowledge.store import Knowledge
from derive.meaning.names import Name, letter, stem_of
from derive.meaning.outline.steps import Step
from derive.meaning.readings import with_examples
from derive.meaning.trees import stems
from derive.meaning.words.wording import is_worded
from derive.notation.latex.printer import equation_latex
from derive.numeric.compare import compare

MAX_EQUATIONS = 5
KINKED = frozenset({"max", "min", "abs", "relu", "sign", "cases", "indicator", "clip"})
Stated = tuple[Term, Premise]


def candidates(step: Step, knowledge: Knowledge, meaning: Meaning) -> list[Stated]:
    """Those that touch the claim: first what it cites, and then the latest."""
    context, sides = meaning.context, set(meaning.terms[:2])
    # A formula for a derivative is meant everywhere, and not only where it was set to zero.
    is_slope = meaning.terms[0].op == "diff" and bool(meaning.terms[1].free)
    has_kinks = any(not KINKED.isdisjoint(term.ops) for term in (*sides, *context.formulas(*sides)))

    written = set() if has_cases(sides) else {name for side in sides for name in side.free}

    def picks_a_case(fact: Term, premise: Premise) -> bool:
        """`i = j` for a formula with both, or a bound that says which side of a kink is meant."""
        is_supposed = knowledge.distance(premise) is Reach.SENTENCE and not (premise.is_derived or premise.is_universal)
        if fact.relation in ("=", r"\ne") and fact.args[0].data in conventions.INDEX and fact.args[1].op == "sym":
            return (is_supposed or premise.kind == "case") and fact.free & written >= {fact.args[0]}
        return has_kinks and is_supposed and fact.relation in ("<", ">", r"\le", r"\ge")

    found = [
        (fact, premise)
        for fact, premise in reversed(meaning.equations)
        if (premise.place.serial < step.chain or knowledge is not step.knowledge)
        and not (fact.op == "rel" and set(fact.args) == sides and not step.is_later)
        and (_is_equation(fact) or step.relation != "=" or picks_a_case(fact, premise))
        and not (step.equation and premise.node == step.equation.node)
        and not (_is_one_step_behind(fact, meaning) and not premise.is_universal)
        and not (is_slope and _fixes(fact, meaning.variables, context) and not picks_a_case(fact, premise))
        and not _has_an_idle_derivative(fact, context)
        and not _is_of_other_values(fact, meaning)
        and not (premise.kind == "case" and not premise.is_universal and _is_of_one_term(fact, meaning))
    ]
    cases = {premise.node.children[0]: premise for _, premise in reversed(found) if premise.kind == "case"}
    found = [pair for pair in found if pair[1].kind != "case" or pair[1] in cases.values()]
    found.sort(key=lambda pair: (not knowledge.is_cited(pair[1]), not _bounds_a_part(pair[0], meaning)))
    found = list(islice((pair for pair in found if not is_identity(pair[0], context)), MAX_EQUATIONS))
    # An equation with a name of its own, which no other has, says nothing of the claim's names.
    names = [
        context.reach(fact) - set(context.definitions) - conventions.INDEX - _placeholders(fact) for fact, _ in found
    ]
    own = context.reach(*meaning.terms) | {name.data for name in meaning.examples}
    sizes = context.reach(*(size for term in meaning.terms for node in term.walk() for size in node.shape))
    own |= context.reach(*(fact for fact in context.facts if not own.isdisjoint(context.reach(fact))))
    counts = Counter(name for among in names for name in among)
    return [
        (fact, premise)
        for (fact, premise), among in zip(found, names, strict=True)
        if (among & own or picks_a_case(fact, premise))
        and (
            premise.is_universal
            or (step.follows and premise is found[0][1] and knowledge.distance(premise) is Reach.SENTENCE)
            or _bounds_a_part(fact, meaning)
            or all(name in own | sizes or counts[name] > 1 for name in among)
        )
    ]


def has_cases(sides: Iterable[Term]) -> bool:
    """A formula that tells its cases apart is meant for all of them."""
    return any(not side.ops.isdisjoint(("cases", "indicator")) for side in sides)


def may_explain(step: Step, knowledge: Knowledge, meaning: Meaning) -> bool:
    """Whether what was said before speaks of each name that stands once in an equation, and so cannot cancel."""
    if step.relation != "=" or meaning.variables or meaning.context.random or step.is_required or step.follows:
        return True
    said = knowledge.premises_on(stem for side in (step.left, step.right) for stem in stems(side.node))
    if any(one.kind == "equation" and is_worded(one.latex) for one in said):
        return True  # "H is the Hessian of f" speaks of all that f is made from
    context = meaning.context
    left, right = ({letter(stem_of(name)) for name in context.reach(side)} for side in meaning.terms[:2])
    written = Counter(letter(stem) for side in (step.left, step.right) for stem in stems(side.node))
    known = {letter(stem_of(name)) for name in (*context.definitions, *(name.data for name in meaning.examples))}
    lone = {text for text in (left ^ right) - known - conventions.INDEX - {*conventions.SIZE} if written[text] == 1}
    return all(any(one.place.serial < step.chain for one in knowledge.premises_on([text])) for text in lone)


def is_identity(fact: Term, context: Context) -> bool:
    """An earlier equation that held by itself adds nothing."""
    names = context.reach(fact)
    definitions = tuple((name, context.definitions[name]) for name in sorted(names & context.definitions.keys()))
    facts = tuple(one for one in context.facts if not names.isdisjoint(context.reach(one)))
    return fact.op == "rel" and _holds(fact, definitions, facts, context.random)


@lru_cache(maxsize=1024)
def _holds(
    fact: Term,
    definitions: tuple[tuple[str, tuple[Definition, ...]], ...],
    facts: tuple[Term, ...],
    random: frozenset[str],
) -> bool:
    context = Context(dict(definitions), facts, random)
    left, right = (context.reach(side) - context.definitions.keys() for side in fact.args)
    try:
        return right <= left and compare(fact.args[0], fact.data, fact.args[1], context, quick=True).status == "holds"
    except DeriveError:
        return False


def _fixes(fact: Term, variables: Sequence[Term], context: Context) -> bool:
    """Whether it holds only at some values of a variable, and says nothing of an unknown function."""
    names = context.reach(fact)
    if is_a_factorisation(fact) or any(found.opaque for name in names for found in context.definitions.get(name, ())):
        return False
    return any(variable.data in names for variable in variables) and not is_about_function(fact, context)


def _has_an_idle_derivative(fact: Term, context: Context) -> bool:
    """One that is zero only because no formula shows its variable would make the other side zero too."""
    slopes = (node.args for node in fact.walk() if node.op == "diff") if "diff" in fact.ops else ()
    return any(context.reach(body).isdisjoint(names_in(variable, top=True)) for body, variable in slopes)


def _is_of_other_values(fact: Term, meaning: Meaning) -> bool:
    """A bound on a value of a function that a claim about means does not have."""
    low = fact.args[0] if fact.relation in ("<", r"\le") else None
    sides = meaning.terms[:2]
    is_a_value = low is not None and low.op == "call" and any("expect" in side.ops for side in sides)
    return is_a_value and not any(node == low for side in sides for node in side.walk())


def _is_of_one_term(case: Term, meaning: Meaning) -> bool:
    """After "if x_i = 0", a sum or a product over i has its other terms still."""
    indices = {name for member in case.free for index in member.args for name in index.free}
    binders = (node for term in meaning.terms[:2] for node in term.walk() if node.op in ("sum", "prod"))
    return bool(indices) and any(
        node.args[1] in indices and not case.free.isdisjoint(node.args[0].free - indices) for node in binders
    )


def _is_one_step_behind(fact: Term, meaning: Meaning) -> bool:
    """The hypothesis of an induction, where the claim is its next case."""
    if fact.op != "rel" or fact.relation == "=":
        return False
    counters = (name for name in fact.free if name.name in conventions.ITERATION)
    following = (build.substitute(side, {name: build.add(name, ONE)}) for name in counters for side in fact.args)
    return any(side in meaning.terms[:2] and side not in fact.args for side in following)


def _bounds_a_part(fact: Term, meaning: Meaning) -> bool:
    sides = {side for side in fact.args if side.args and side.op != "sym"} if fact.op == "rel" else set()
    return any(node in sides for node in meaning.terms[0].walk())


def _placeholders(fact: Term) -> set[str]:
    r"""The w of `\nabla J(w^*)`."""
    return {node.args[1].data for node in fact.walk() if node.op == "at" and node.args[1].op == "sym"}


def _is_equation(fact: Term) -> bool:
    return all(part.op == "rel" and part.data == "=" for part in (fact.args if fact.op == "and" else (fact,)))


def examples_that_apply(meaning: Meaning, knowledge: Knowledge) -> Mapping[Term, Term]:
    """A formula with `x` on both sides is a rule for every x, and one far from an example is not about it."""
    left, right = meaning.terms[:2]
    is_worked_out = not left.free or not right.free
    return {
        name: value
        for name, value in meaning.examples.items()
        if name not in left.free & right.free
        and (is_worked_out or name.args or is_near(Name(name.data), knowledge))
        and (is_worked_out or name.args or _is_telling(name, value, knowledge))
    }


def _is_telling(name: Term, value: Term, knowledge: Knowledge) -> bool:
    """Much holds at zero, so that value counts only in its own paragraph."""
    given = knowledge.definition(Name(name.data))
    return (value != ZERO and value.op != "zeros") or (
        given is not None and knowledge.distance(given) <= Reach.PARAGRAPH
    )


def is_near(name: Name, knowledge: Knowledge) -> bool:
    """Whether a name has an example value that the text is still working with."""
    given = knowledge.definition(name)
    return given is not None and given.is_example and knowledge.place.paragraph - given.place.paragraph <= 1


def givens(meaning: Meaning, stated: Sequence[Stated], examples: Mapping[Term, Term]) -> Iterator[Given]:
    """One context with all of those premises; or one for each instance of the first that holds for all values."""
    values = tuple(equation_latex(name, value) for name, value in examples.items())
    context = meaning.context
    running = Running.of(context.formulas(*meaning.terms))
    start = Given(with_examples(replace(meaning, equations=()), examples), used=values, running=running)
    bounds = [
        pair
        for pair in stated
        if is_about_function(pair[0], context) and (pair[1].is_universal or not _is_equation(pair[0]))
    ]
    general = next((pair for pair in bounds if pair[1].is_universal), None)
    for instance in instances(general[0], general[1].fixed, meaning.terms, context) if general else [None]:
        facts = [instance if instance and general and premise is general[1] else fact for fact, premise in stated]
        given = abstracted(start, (*meaning.terms, *facts)) if bounds else start
        for own, (_, premise) in zip(facts, stated, strict=True):
            try:
                own = _worked_out(own, context) if STEP in own.free else own
                given = put_in(given, own, premise, meaning.terms) or given
            except DeriveError:
                continue
        if given.used:
            yield _without_idle_moments(given, meaning)


def _worked_out(differentiated: Term, context: Context) -> Term:
    """An equation between differentials is linear in them, and can be solved for one."""
    from derive.calculus.gradient import differentiate  # few claims need the calculus

    return differentiated.with_args(tuple(differentiate(side, context) for side in differentiated.args))


def _without_idle_moments(given: Given, meaning: Meaning) -> Given:
    """A moment that was put in is also a fact about the distribution, which matters only to a moment that is left."""
    context = given.context
    formulas = (*map(given.rewrite, meaning.terms), *context.formulas(*meaning.terms))
    if any(node.op == "expect" for term in formulas for node in term.walk()):
        return given
    facts = tuple(fact for fact in context.facts if all(node.op != "expect" for node in fact.walk()))
    return replace(given, context=replace(context, facts=facts))


def is_close(premise: Premise, knowledge: Knowledge) -> bool:
    return knowledge.is_cited(premise) or knowledge.distance(premise) <= Reach.NEARBY

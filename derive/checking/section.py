"""The equations and example values of its section that a claim may lean on."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from derive.checking.claim import Claim
from derive.core.context import Context
from derive.core.term import BINDERS, ZERO, Term
from derive.meaning.interpret import Meaning
from derive.meaning.knowledge import Fact, Knowledge
from derive.meaning.names import Name
from derive.meaning.scope import with_examples
from derive.notation.latex.printer import equation_latex

MAX_EQUATIONS = 5
NEARBY_PARAGRAPHS = 1


class Given(NamedTuple):
    meaning: Meaning
    context: Context
    used: tuple[str, ...] = ()  # the LaTeX of what was put in


def narrowed(claim: Claim, knowledge: Knowledge, meaning: Meaning) -> Iterator[Given]:
    """With all that the section assumes; then, in case that cannot all hold, with its last word."""
    meaning, rewrites = _rewritten(claim, _without_past_cases(meaning, knowledge))
    examples = _examples_that_apply(meaning, knowledge)
    equations = _equations_that_bind(claim, meaning)
    spelled = (*rewrites, *(equation_latex(name, value) for name, value in examples.items()))
    if spelled or equations:
        yield Given(meaning, with_examples(replace(meaning, equations=equations), examples), spelled)
    if len(equations) > 1 and equations[0][1].place.paragraph != equations[-1][1].place.paragraph:
        last = tuple(pair for pair in equations if pair[1].place.paragraph == equations[-1][1].place.paragraph)
        yield Given(meaning, with_examples(replace(meaning, equations=last), examples), spelled)


def _without_past_cases(meaning: Meaning, knowledge: Knowledge) -> Meaning:
    """A case such as `i = j` or `Cov(X, Y) = 0` holds only while the text speaks of it."""

    def is_past(equation: Term, fact: Fact) -> bool:
        is_far = knowledge.place.paragraph - fact.place.paragraph > NEARBY_PARAGRAPHS
        is_uncorrelated = ZERO in equation.args and any(
            arg.op == "expect" and arg.args[0].op != "sym" for arg in equation.args
        )
        return is_far and (is_uncorrelated or all(arg.op in ("sym", "num", "entry") for arg in equation.args))

    return replace(meaning, equations=tuple(pair for pair in meaning.equations if not is_past(*pair)))


def _rewritten(claim: Claim, meaning: Meaning) -> tuple[Meaning, tuple[str, ...]]:
    """A given expectation, or value of an unknown function, is put in, since samples cannot be moved to meet it."""
    values: dict[Term, tuple[Term, Fact]] = {}
    for equation, fact in meaning.equations:
        if equation.op == "rel" and equation.data == "=" and not _restates(equation, meaning, claim):
            name, value = equation.args
            is_unknown = name.op == "expect" or (name.op in ("call", "entrywise") and not meaning.context.lookup(name))
            if is_unknown and name.shape == value.shape and name not in value.walk():
                values[name] = value, fact
    used: dict[Fact, None] = {}

    def put_in(term: Term) -> Term:
        if term in values:
            used[values[term][1]] = None
            return values[term][0]
        is_moved = term.op in ("diff", "at", *BINDERS)
        return term if is_moved else term.with_args(tuple(map(put_in, term.args)))

    terms = tuple(map(put_in, meaning.terms)) if values else meaning.terms
    left_over = tuple(pair for pair in meaning.equations if pair[1] not in used)
    return replace(meaning, terms=terms, equations=left_over), tuple(fact.latex for fact in used)


def _equations_that_bind(claim: Claim, meaning: Meaning) -> tuple[tuple[Term, Fact], ...]:
    """An equation with a name of its own, which no other has, says nothing of the claim's names."""
    context = meaning.context
    found = [
        pair for pair in meaning.equations if not _restates(pair[0], meaning, claim) and _can_be_met(pair[0], context)
    ]
    found = found[-MAX_EQUATIONS:]
    names = [context.reach(term) - set(context.definitions) for term, _ in found]
    own = context.reach(*meaning.terms) | {name.data for name in meaning.examples}
    counts = Counter(name for among in names for name in among)
    return tuple(
        pair
        for pair, among in zip(found, names, strict=True)
        if among & own and all(name in own or counts[name] > 1 for name in among)
    )


def _can_be_met(equation: Term, context: Context) -> bool:
    """Samples can be moved to meet an equation in names, but not one about an unknown function."""
    calls = (node for node in equation.walk() if node.op in ("call", "entrywise"))
    is_opaque = any(found.opaque for name in context.reach(equation) for found in context.definitions.get(name, ()))
    return not is_opaque and all(map(context.lookup, calls))


def _restates(fact: Term, meaning: Meaning, claim: Claim) -> bool:
    return fact.op == "rel" and set(fact.args) == set(meaning.terms) and not claim.is_later


def _examples_that_apply(meaning: Meaning, knowledge: Knowledge) -> Mapping[Term, Term]:
    """A formula with `x` on both sides is a rule for every x, and one far from an example is not about it."""
    left, right = meaning.terms
    is_worked_out = not left.free or not right.free
    return {
        name: value
        for name, value in meaning.examples.items()
        if name not in left.free & right.free and (is_worked_out or name.args or is_near(Name(name.data), knowledge))
    }


def is_near(name: Name, knowledge: Knowledge) -> bool:
    """Whether a name has an example value that the text is still working with."""
    given = knowledge.definition(name)
    return (
        given is not None and given.example and knowledge.place.paragraph - given.place.paragraph <= NEARBY_PARAGRAPHS
    )

"""The usual conditions that authors leave unsaid, one of which may make a false claim true."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations, islice, permutations

from derive.checking.claims import Claim
from derive.checking.premises.selection import has_cases
from derive.checking.premises.substitution import HELPERS
from derive.checking.trial import Trial, holds
from derive.core import build
from derive.core.context import Context, conjuncts
from derive.core.operators import total
from derive.core.term import ONE, ZERO, Term
from derive.meaning import conventions
from derive.meaning.choices import Trait
from derive.meaning.names import letter, stem_of
from derive.notation.latex.printer import to_latex
from derive.proof.conditions import sufficient

MAX_CONDITIONS = 40
SMALL = frozenset({r"\epsilon", r"\varepsilon", r"\delta"})
ARITHMETIC = frozenset({"add", "mul", "pow", "sym", "num"})
SIGN_SENSITIVE = frozenset(
    {"abs", "sign", "max", "min", "relu", "pow", "norm", "cases", "indicator", "log", "arccos", "arcsin"}
)


@dataclass(frozen=True, slots=True)
class Condition:
    term: Term
    kind: str  # the key of the words that would state it in prose
    is_customary: bool = False

    @property
    def latex(self) -> str:
        return to_latex(self.term)


def free_names(terms: tuple[Term, ...], context: Context) -> list[Term]:
    """The names that a claim is about, once definitions are put in."""
    bodies = [found.body for name in sorted(context.reach(*terms)) for found in context.definitions.get(name, ())]
    names = (node for term in (*terms, *bodies) for node in term.walk() if node.op == "sym")
    free = {name.data for term in (*terms, *bodies) for name in term.free}
    return list(
        {
            name.data: name
            for name in names
            if name.data not in context.definitions and (name.args or name.data in free)
        }.values()
    )


def _sums(terms: list[Term], name: Term) -> Iterator[Term]:
    """The sum of a family, over each range that the claim sums it over."""
    for node in (node for term in terms for node in term.walk() if node.op == "sum"):
        for member in node.args[0].walk():
            if member.data == name.data and member.op == "sym" and node.args[1] in member.args and member.is_scalar:
                yield node.with_args((member, *node.args[1:]))


def _numbers_that_scale(terms: tuple[Term, ...]) -> list[Term]:
    """The constants of a bound, and the brackets of them that multiply something."""
    nodes = [node for term in terms for node in term.walk()]
    names = [
        node
        for node in nodes
        if node.op == "sym" and node.is_scalar and not node.args and node.name not in conventions.INDEX
    ]
    sums = (arg for node in nodes if node.op == "mul" for arg in node.args if arg.op == "add")
    return list(dict.fromkeys((*names, *(one for one in sums if one.ops <= ARITHMETIC and one.free <= {*names}))))


def _of_usual_size(terms: tuple[Term, ...]) -> Iterator[Condition]:
    """In a bound, an ε or a δ is below 1, and a condition number is above."""
    names = [name for term in terms for name in term.free if name.is_scalar and not name.args]
    letters = {name: letter(stem_of(name.data)) for name in sorted(names, key=build.spell)}
    limits = [build.rel(name, "<", ONE) for name, own in letters.items() if own in SMALL]
    limits += [build.rel(name, ">", ONE) for name, own in letters.items() if own == r"\kappa"]
    scales = conventions.SCALE | conventions.COUNT | SMALL
    positive = (build.rel(name, ">", ZERO) for name, own in letters.items() if own in scales)
    if limits:
        yield Condition(build.logic("and", *positive, *limits), "range", True)


def _is_a_chance(name: Term) -> bool:
    return letter(stem_of(name.data)) in ("p", "q", r"\pi")


def _independence(names: list[Term], context: Context) -> Iterator[Condition]:
    """Names that are each given a law of their own are mostly meant to be drawn apart."""
    laws = (part for fact in context.facts for part in conjuncts(fact) if part.op == "follows")
    lawful = {fact.args[0].data for fact in laws if fact.args[0].op == "sym"}
    drawn = [name for name in names if name.data in lawful]
    if len(drawn) > 1 or any(name.indices for name in drawn):
        yield Condition(build.apart(*drawn), "independent", True)


def _candidates(
    claim: Claim, relation: str, terms: tuple[Term, ...], context: Context, is_declared: bool
) -> Iterator[Condition]:
    names = [name for name in free_names(terms, context) if not name.data.startswith(HELPERS)]
    everything = [*terms, *(found.body for members in context.definitions.values() for found in members)]
    has_signs = not claim.is_equation or any(node.op in SIGN_SENSITIVE for term in everything for node in term.walk())
    values = [name for name in names if not name.is_matrix]
    if any(node.kind == "binomial" for side in claim.nodes for node in side.walk()):
        counts = [name for name in values if name.data in conventions.COUNT]
        for fewer, more in permutations(counts[:3], 2):  # no more are chosen than there are
            yield Condition(build.rel(fewer, r"\le", more), "range", True)
    yield from _independence(names, context)
    for name in names:
        if name.is_matrix and name.rows == name.cols:
            own = letter(stem_of(name.data))
            is_usual = own == r"\Lambda" or (own in conventions.SYMMETRIC and not is_declared)
            yield Condition(build.has_property(name, "symmetric"), "symmetric", is_usual)
    squares = [build.has_property(name, "symmetric") for name in names if name.is_matrix and name.rows == name.cols]
    if len(squares) > 1 and not claim.step.is_required:
        yield Condition(build.logic("and", *squares), "symmetric")
    if has_signs:
        usual = conventions.POSITIVE if claim.is_equation or claim.step.is_required else conventions.SCALE
        customary = [name for name in values if name.is_scalar and letter(stem_of(name.data)) in usual]
        for name in dict.fromkeys((*customary, *values)):
            yield Condition(build.rel(name, ">", ZERO), "positive", name in customary)
        if len(customary) > 1:
            yield Condition(build.logic("and", *(build.rel(name, ">", ZERO) for name in customary)), "positive", True)
        if not (claim.is_equation or claim.step.is_required):
            yield from _of_usual_size(terms)
        if claim.step.has_busy_names and not claim.is_equation and len(factors := _numbers_that_scale(terms)) > 2:
            yield Condition(build.logic("and", *(build.rel(factor, ">", ZERO) for factor in factors)), "range")
        for term in islice(sufficient(terms[0], relation, terms[1], context), 8):
            yield Condition(term, "range")
        scalars = [name for name in values if name.is_scalar]
        for pair in combinations(scalars, 2) if len(scalars) <= 4 else ():
            yield Condition(build.logic("and", *(build.rel(name, ">", ZERO) for name in pair)), "positive")
        for name in values:
            between = build.logic("and", build.rel(ZERO, "<", name), build.rel(name, "<", ONE))
            yield Condition(between, "range", _is_a_chance(name))
    indices = {index for term in terms for name in term.free for index in name.args if index.op == "sym"}
    indices |= {
        index
        for term in terms
        for node in term.walk()
        if node.op == "entry"
        for index in node.args[1:]
        if index in term.free
    }
    has_slope = any(node.op == "diff" for node in terms[0].walk()) and not claim.step.is_required
    is_by_cases = has_slope and claim.step.knowledge.has_said("cases of indices") and not has_cases(terms)
    for first, second in combinations(sorted(indices, key=repr)[:4], 2) if has_slope else ():
        is_usual = is_by_cases or not {first.data, second.data} <= conventions.INDEX
        for sign in (r"\ne", "=")[: 1 + is_by_cases]:
            yield Condition(build.rel(first, sign, second), "distinct", is_usual)
    for name in names:
        sums = [total(name)] if name.is_vector else list(dict.fromkeys(_sums(everything, name)))[:2]
        if name.is_matrix and letter(name.data) in conventions.LABEL:
            sums = [build.matmul(name, build.ones((name.cols, ONE)))]
        yield from (Condition(build.rel(term, "=", ONE), "simplex", _is_a_chance(name)) for term in sums)
        if letter(stem_of(name.data)) in conventions.LABEL:
            yield Condition(build.has_property(name, "binary"), "label")
            yield Condition(build.has_property(name, "sign"), "label")
        if name.is_matrix and not claim.is_equation and name.rows == name.cols:
            yield Condition(build.has_property(name, "positive semidefinite"), "definite")
        if name.is_matrix and letter(name.data) in conventions.ORTHOGONAL:
            yield Condition(build.rel(build.dot(name, name), "=", build.identity(name.cols)), "orthogonal")


def find_condition(claim: Claim, trial: Trial) -> Condition | None:
    test = trial.test
    if test is None or test.complaint or (trial.given and trial.given.is_abstract):
        return None
    is_declared = Trait.GUESSED_ARRAY not in trial.attempt.traits
    found = _candidates(claim, test.relation, (test.left, test.right), test.context, is_declared)
    is_of_chance = Trait.PROBABILITY in trial.attempt.traits  # a range for a random name would be another law
    conditions = (one for one in islice(found, MAX_CONDITIONS) if not (is_of_chance and one.kind == "range"))
    tests = ((one, replace(test, context=test.context.assuming(one.term))) for one in conditions)
    return next((one for one, own in tests if holds(claim, own, one.is_customary)), None)

"""The usual conditions that authors leave unsaid, one of which may make a false claim true."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, islice

from derive.checking.claim import Claim
from derive.checking.trial import Trial, sample
from derive.core import build
from derive.core.context import Context
from derive.core.operators import total
from derive.core.term import ONE, ZERO, Term
from derive.meaning.choices import Trait
from derive.meaning.names import letter, stem_of
from derive.notation.latex.printer import to_latex
from derive.proof.conditions import sufficient

MAX_CONDITIONS = 40
LABELS = frozenset({"y", "t", "Y", "T"})
SIGN_SENSITIVE = frozenset(
    {"abs", "sign", "max", "min", "relu", "pow", "norm", "cases", "indicator", "log", "arccos", "arcsin"}
)
# Names that are positive by custom: scales, counts and rates.
POSITIVE_BY_CUSTOM = frozenset(r"\sigma \eta \lambda \epsilon \varepsilon \tau n m N M K T d r".split())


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


def _candidates(claim: Claim, terms: tuple[Term, ...], context: Context, is_declared: bool) -> Iterator[Condition]:
    names = free_names(terms, context)
    everything = [*terms, *(found.body for members in context.definitions.values() for found in members)]
    has_signs = not claim.is_equation or any(node.op in SIGN_SENSITIVE for term in everything for node in term.walk())
    values = [name for name in names if not name.is_matrix]
    for name in names:
        if name.is_matrix and name.rows == name.cols:
            own = letter(stem_of(name.data))
            is_usual = own == r"\Lambda" or (own in (r"\Sigma", "D") and not is_declared)
            yield Condition(build.has_property(name, "symmetric"), "symmetric", is_usual)
    if has_signs:
        for name in sorted(values, key=_is_customary, reverse=True):
            yield Condition(build.rel(name, ">", ZERO), "positive", _is_customary(name))
        if len(customary := list(filter(_is_customary, values))) > 1:
            yield Condition(build.logic("and", *(build.rel(name, ">", ZERO) for name in customary)), "positive", True)
        for term in islice(sufficient(terms[0], claim.relation, terms[1], context), 8):
            yield Condition(term, "range")
        scalars = [name for name in values if name.is_scalar]
        for pair in combinations(scalars, 2) if len(scalars) <= 4 else ():
            yield Condition(build.logic("and", *(build.rel(name, ">", ZERO) for name in pair)), "positive")
        for name in values:
            yield Condition(build.logic("and", build.rel(ZERO, "<", name), build.rel(name, "<", ONE)), "range")
    for name in names:
        sums = [total(name)] if name.is_vector else list(dict.fromkeys(_sums(everything, name)))[:2]
        if name.is_matrix and letter(name.data) in LABELS:
            sums = [build.matmul(name, build.ones((name.cols, ONE)))]
        yield from (Condition(build.rel(term, "=", ONE), "simplex") for term in sums)
        if letter(stem_of(name.data)) in LABELS:
            yield Condition(build.has_property(name, "binary"), "label")
            yield Condition(build.has_property(name, "sign"), "label")
        if name.is_matrix and not claim.is_equation and name.rows == name.cols:
            yield Condition(build.has_property(name, "positive semidefinite"), "definite")
        if name.is_matrix and letter(name.data) in "OQUV":
            yield Condition(build.rel(build.dot(name, name), "=", build.identity(name.cols)), "orthogonal")


def _is_customary(name: Term) -> bool:
    return name.is_scalar and letter(stem_of(name.data)) in POSITIVE_BY_CUSTOM


def find_condition(claim: Claim, trial: Trial) -> Condition | None:
    meaning, context = trial.meaning, trial.context
    if meaning is None or context is None:
        return None
    is_declared = Trait.GUESSED_ARRAY not in meaning.traits
    for condition in islice(_candidates(claim, meaning.terms, context, is_declared), MAX_CONDITIONS):
        given = context.assuming(condition.term)
        if all(sample(claim, meaning, given, quick)[0].status == "holds" for quick in (True, False)):
            return condition
    return None

"""The signs that a false relation was meant to hold."""

import re
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction

from derive.checking import prose
from derive.checking.claim import Claim
from derive.checking.failure import LONG, VAGUE, Failure, is_by_an_absent_name, sets_a_condition
from derive.checking.misses import OPPOSITE
from derive.checking.section import is_near
from derive.checking.trial import sample
from derive.checking.unstated import free_names
from derive.core import build
from derive.core.term import ONE, ZERO, Term
from derive.meaning.choices import Trait
from derive.meaning.names import Name, core, factors, stems
from derive.meaning.statements import is_bare, is_numeric
from derive.meaning.survey import is_argument
from derive.proof.prove import prove

DERIVED_NAMES = (r"\bar", r"\overline", r"\hat", r"\tilde", r"\mu")
NUMERAL = re.compile(r"[0-9]{0,6}\.?[0-9]{1,6}")
MONOMIAL = frozenset({"sym", "num", "entry", "pow", "mul", "matmul", "transpose"})


def has_only_numbers(failure: Failure) -> bool:
    claim, names = failure.claim, failure.symbols[0] | failure.symbols[1]
    if (claim.is_second_equation and not (names and is_numeric(claim.right.node))) or failure.has(Trait.OLD_DEFINITION):
        return False
    is_condition = claim.right.node.text == "0" or (is_bare(claim.left.node) and not claim.is_later)
    are_given = len(names) <= len(failure.trial.examples) and all(
        is_near(Name(name), failure.knowledge) for name in names
    )
    return not names or (are_given and not is_condition)


def works_something_out(failure: Failure) -> bool:
    claim = failure.claim
    if not claim.is_equation or claim.is_second_equation or failure.new_symbols or sets_a_condition(failure):
        return False
    if is_by_an_absent_name(failure) or failure.has(
        Trait.NO_FORMULA,
        Trait.FOREIGN_WORD,
        Trait.PROBABILITY,
        Trait.MOMENT,
        Trait.OLD_DEFINITION,
        Trait.PRIMED_VARIABLE,
    ):
        return False
    if any(
        term.op in ("diff", "limit", "integral") or (term.op == "entrywise" and term.data[1])
        for term in failure.meaning.terms[0].walk()
    ) or _is_limit_formula(failure):
        return not failure.has(Trait.UNKNOWN_FUNCTION) or _differentiates_a_formula(failure)
    if failure.has(Trait.UNKNOWN_FUNCTION, Trait.CONVENTION) or _spells_out_a_name(failure):
        return False
    if _holds_at_a_plain_value(failure):
        return False
    return claim.is_later or (failure.has(Trait.DEFINED_NAME) and _is_function_of_something(claim))


def _is_limit_formula(failure: Failure) -> bool:
    return failure.meaning.terms[1].op == "limit"


def _differentiates_a_formula(failure: Failure) -> bool:
    """`f'(x) = f(x)` says something of f. `d/dx f(x^2) = ...` and the limit of a quotient hold for any f."""
    left, context = failure.meaning.terms[0], failure.meaning.context
    everything = [
        *failure.meaning.terms,
        *(found.body for members in context.definitions.values() for found in members),
    ]
    unknown = [
        node
        for term in everything
        for node in term.walk()
        if node.op in ("call", "entrywise") and not context.lookup(node)
    ]
    variables = {name.data for name in failure.meaning.variables}
    if _is_limit_formula(failure) or (variables and not any(variables & context.reach(*node.args) for node in unknown)):
        return True
    if left.op != "diff":
        return False
    body = failure.meaning.context.unfold(left.args[0]) or left.args[0]
    right_has_derivative = any(
        term.op == "diff" or (term.op == "entrywise" and term.data[1]) for term in failure.meaning.terms[1].walk()
    )
    return right_has_derivative and not (body.op in ("call", "entrywise") and all(arg.op == "sym" for arg in body.args))


def _is_function_of_something(claim: Claim) -> bool:
    row = factors(claim.left.node.children[0] if claim.left.node.kind == "signed" else claim.left.node)
    is_norm = len(row) == 1 and core(row[0]).text in ("‖‖", "||")
    is_call = core(row[0]).kind == "word" or (len(row) == 2 and is_argument(row[1]))
    is_inverse = len(row) == 1 and row[0].kind == "script" and claim.size >= LONG
    return (is_norm or is_call or is_inverse) and not (is_bare(claim.right.node) and not is_numeric(claim.right.node))


def _spells_out_a_name(failure: Failure) -> bool:
    r"""A `\bar y` or an `x^*` that drops out of a step was replaced by what the words say it is."""
    lost = failure.symbols[0] - failure.symbols[1]
    return any(name.startswith(DERIVED_NAMES) or "*" in name or "star" in name for name in lost)


def _holds_at_a_plain_value(failure: Failure) -> bool:
    """A name that drops out may have been given a value in words."""
    lost = failure.symbols[0] - failure.symbols[1]
    names = [name for name in free_names(failure.meaning.terms, failure.meaning.context) if name.data in lost]
    for value in dict.fromkeys((ZERO, ONE, *_values_shown(failure.claim))) if names else ():
        given = failure.meaning.context.assuming(*(build.rel(name, "=", value) for name in names))
        if sample(failure.claim, failure.meaning, given, quick=True)[0].status == "holds":
            return True
    return False


def _values_shown(claim: Claim) -> list[Term]:
    """What a name may have been, to leave the numbers that are new on the right."""
    left, right = (
        {Fraction(node.text) for node in side.node.walk() if node.kind == "number" and NUMERAL.fullmatch(node.text)}
        for side in (claim.left, claim.right)
    )
    new = sorted(right - left - {0})[:2]
    return [build.num(value) for one in new for value in (one, one / 2, 2 * one, 1 - one, 1 / one, 1 - 1 / one)]


def is_near_miss(failure: Failure) -> bool:
    return failure.is_slip


def holds_nowhere(failure: Failure) -> bool:
    r"""A bound that no values meet is no constraint. One that is barely met, as `\|x\| \le 0` is, may end a proof."""
    claim, meaning = failure.claim, failure.meaning
    sides = (claim.left.node, claim.right.node)
    if not failure.is_bound or claim.relation not in OPPOSITE or all(map(is_bare, sides)):
        return False
    if failure.has(*VAGUE, Trait.UNKNOWN_FUNCTION, Trait.DEFINED_NAME) or not any(map(is_numeric, sides)):
        return False
    ops = {node.op for term in meaning.terms for node in term.walk()}
    if "mass" in ops or ops <= MONOMIAL:
        return False  # a density's entropy can be negative, and so can what is named `R^2`
    formula = claim.right.formula
    if prose.IMPOSSIBLE.search(f"{prose.lead_in(formula)} {prose.next_sentence(formula)}"):
        return False
    facts = [fact for side in sides for stem in stems(side) for fact in failure.knowledge.facts_on(stem)]
    may_follow = claim.follows or prose.CONCLUDING.search(prose.lead_in(formula))
    is_alone = not may_follow and all(fact.lasting for fact in facts) and failure.has(Trait.MOMENT)
    turned = replace(claim, relation=r"\ge" if claim.relation in ("<", r"\le") else r"\le")
    bare = replace(meaning.context, facts=())
    if sample(turned, meaning, bare, quick=True)[0].status != "holds":
        return False
    if is_alone:
        return sample(turned, meaning, bare)[0].status == "holds"
    # Samples may miss a narrow region where the bound is met.
    return prove(meaning.terms[0], build.NEGATED[claim.relation], meaning.terms[1], bare) is not None


def holds_in_two_dimensions(failure: Failure) -> bool:
    """True of every matrix of one small size, it was worked there and meant for all."""
    context, claim = failure.meaning.context, failure.claim
    names = free_names(failure.meaning.terms, context)
    sizes = {name.rows for name in names if name.is_matrix and name.rows == name.cols and name.rows.op == "sym"}
    if len(sizes) != 1 or not claim.is_equation or failure.new_symbols or failure.has(*VAGUE, Trait.DEFINED_NAME):
        return False
    small = (context.assuming(build.rel(min(sizes, key=repr), "=", build.num(size))) for size in (2, 3))
    return any(
        all(sample(claim, failure.meaning, given, quick)[0].status == "holds" for quick in (True, False))
        for given in small
    )


def user_says_so(failure: Failure) -> bool:
    return failure.claim.is_required


EVIDENCE: tuple[Callable[[Failure], bool], ...] = (
    user_says_so,
    has_only_numbers,
    works_something_out,
    is_near_miss,
    holds_nowhere,
    holds_in_two_dimensions,
)

"""What samples cannot show, so that a claim which holds at all of them may still be false."""

from dataclasses import replace

from derive.checking.claims import Claim, sample
from derive.checking.commuting import commuted
from derive.checking.continuity import ONLY_OF_MASSES, with_cells
from derive.checking.premises.instances import is_about_function
from derive.checking.question import Test
from derive.checking.slack import runs_out_of_room
from derive.core import build
from derive.core.context import Context
from derive.core.term import INFINITY, ZERO, Term
from derive.meaning.words import cues
from derive.notation.latex.printer import to_latex
from derive.numeric.compare import Comparison

OUT_OF_REACH = "it bounds something of which nothing is stated; state what it uses in a hint"
FEW_OUTCOMES = "it holds for a few outcomes, and nothing says how many there are"
ONLY_ONE_TO_ONE = "it holds only if different outcomes give different values"
NO_GROWTH_STATED = "it rests on how a function with no formula grows; state that in a hint"
NOT_OF_DENSITIES = "the entropy of a function of a continuous variable is not known to derive"


def blind_spot(claim: Claim, test: Test, comparison: Comparison, is_proved: bool) -> str | None:
    if not is_proved and _is_out_of_reach(test, comparison):
        return OUT_OF_REACH
    if (spread := with_cells(claim, test)) and sample(claim, spread)[0].failed:
        return ONLY_OF_MASSES
    if pair := commuted(claim, test):
        return f"it holds if {' and '.join(pair)} are numbers, and not if they are matrices; declare them"
    if is_proved:
        return None
    if _rests_on_far_values(test):
        return NO_GROWTH_STATED
    if _bounds_a_table_by_a_number(test):
        return FEW_OUTCOMES
    if count := runs_out_of_room(claim, test):
        return f"it holds for small {to_latex(count)}, but its sides draw together, and no larger one can be tried"
    if not (observed := _observed(test)):
        return None
    formula = claim.step.formula
    if cues.find("continuous", f"{formula.before[-200:]} {claim.step.sentence}") and "mass" in test.left.ops:
        return NOT_OF_DENSITIES
    return ONLY_ONE_TO_ONE if sample(claim, _with_ties(test, observed), quick=True)[0].failed else None


def _is_out_of_reach(test: Test, comparison: Comparison) -> bool:
    """Samples of a tail or an extreme are tame, so a bound on something unknown may hold at all of them by chance."""
    if test.relation in ("=", r"\ne"):
        return False
    context = test.context
    if test.relation in ("<", ">") and "expect" in test.left.ops and is_about_function(test.left, context):
        return True  # only a few functions may bring the sides together
    if not (test.left.free and test.right.free):
        return False
    low, high = (test.left, test.right) if test.relation in ("<", r"\le") else (test.right, test.left)
    nodes = [node for term in context.formulas(low) for node in term.walk()]
    ops = {node.op for node in nodes}
    if ops.isdisjoint(("argmin", "argmax")) and not ops >= {"expect", "indicator"}:
        return False
    unknown = {node.name for node in nodes if node.op in ("call", "entrywise")} | context.random & context.reach(low)
    bounding = (fact for fact in comparison.used if fact.op not in ("alike", "apart"))
    return bool(unknown - context.definitions.keys() - context.reach(high, *bounding))


def _rests_on_far_values(test: Test) -> bool:
    """The functions that are drawn grow slowly, so each of them has `f(x) / x` tend to 0."""
    context = test.context
    nodes = (node for term in context.formulas(test.left, test.right) for node in term.walk())
    far = (node for node in nodes if node.op == "limit" and INFINITY in node.args[2].walk())
    return any(
        part.op in ("call", "entrywise") and limit.args[1] in part.free and _is_unknown(part, context)
        for limit in far
        for part in limit.args[0].walk()
    )


def _bounds_a_table_by_a_number(test: Test) -> bool:
    r"""`H(p) \le 2`. Only the ends of a probability are the same for every size."""
    number, other = sorted((test.left, test.right), key=lambda side: len(side.ops - {"num", "mul", "pow", "log"}))
    parts = [part for side in (test.left, test.right) if side.op == "add" for part in side.args]
    constants = (one for one in (number, *parts) if one.ops <= {"num", "mul", "pow", "log"})
    is_a_number = any(one not in (ZERO, build.num(1), build.num(-1)) for one in constants)
    nodes = [node for term in test.context.formulas(other) for node in term.walk()]
    tables = [node for node in nodes if node.op == "mass" or (node.op == "density" and not test.context.lookup(node))]
    is_over_all = not other.ops.isdisjoint(("total", "average", "expect", "divergence", "argmax", "argmin", "at"))
    is_sized = any(fact.op in ("follows", "property") for fact in test.context.facts)
    return test.relation not in ("=", r"\ne") and is_a_number and bool(tables) and is_over_all and not is_sized


def _observed(test: Test) -> list[Term]:
    """The formulas whose values are conditioned on, or have an entropy."""
    context = test.context
    nodes = (node for term in context.formulas(test.left, test.right) for node in term.walk())
    seen = (part for node in nodes if node.op in ("mass", "expect") for part in node.args[node.op == "expect" :])
    bodies = (found[0].body if part.op == "sym" and (found := context.lookup(part)) else part for part in seen)
    return [body for body in bodies if body.op not in ("sym", "entry", "rel", "and", "or", "not")]


def _with_ties(test: Test, observed: list[Term]) -> Test:
    """Drawn at random, no two sums are equal, and every function is one to one."""
    context = test.context
    nodes = [node for term in observed for node in term.walk()]
    calls = {node: ZERO for node in nodes if node.op in ("call", "entrywise") and _is_unknown(node, context)}
    drawn = {node for node in nodes if node.op == "sym" and node.is_scalar and node.data in context.random}
    free = sorted((name for name in drawn if name.data not in {*context.laws, *context.definitions}), key=build.spell)
    left, right = (build.substitute(side, calls) for side in (test.left, test.right))
    return replace(
        test, left=left, right=right, context=context.assuming(*(build.has_property(one, "binary") for one in free))
    )


def _is_unknown(call: Term, context: Context) -> bool:
    return call.is_scalar and not context.lookup(call) and call.name not in context.reach(*context.facts)

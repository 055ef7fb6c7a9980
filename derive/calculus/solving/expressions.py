"""Any other hole: an expression with its definitions put in, expanded, and simplified under the assumptions."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from derive.algebra.simplifier import Simplifier
from derive.algebra.size import size
from derive.algebra.state import summands
from derive.calculus.derivation import Check, Derivation, Step
from derive.calculus.expressions.analysis import evaluated
from derive.calculus.expressions.exact import literal
from derive.calculus.expressions.simplest import KINKS, count_of, simplest
from derive.calculus.expressions.written import rewrite, squares_multiplied_out, with_definitions, written_out
from derive.calculus.gradient import differentiate
from derive.calculus.solving.equations import put
from derive.calculus.solving.functions import FUNCTIONS
from derive.calculus.solving.moments import MEANS, as_peak, with_means, with_what_laws_need
from derive.calculus.solving.optima import OPTIMA, optimum, with_optima
from derive.calculus.solving.problem import Problem
from derive.calculus.solving.solution import Solution
from derive.calculus.solving.tidying import presented, tidied
from derive.calculus.verification import verify
from derive.core import build
from derive.core.context import Context, Definition
from derive.core.term import Term
from derive.errors import DeriveError, UnsupportedError
from derive.notation.latex.printer import to_latex
from derive.numeric.compare import compare
from derive.numeric.evaluate import evaluate


def work_out(term: Term, context: Context) -> Derivation:
    if peak := as_peak(term, context):
        return _posterior_mean(term, peak, context)
    if term.op == "at" and term.args[2].op in OPTIMA and term.args[2].args[:2] == term.args[:2]:
        return _extreme_value(term, optimum(term.args[2], context))
    (start,), context = with_optima((term,), context)
    if best := next((node for own in context.formulas(start) for node in own.walk() if node.op in OPTIMA), None):
        notes = " ".join(optimum(best, context).notes)  # which raises the reason, if it has no closed form
        raise UnsupportedError(f"${to_latex(best)}$ has several values, or needs more assumptions. {notes}".strip())
    # Samples cannot find an optimum, so the check starts from its closed form, which has had a check of its own.
    steps = [] if start == term else [Step(term, start, "closed form")]
    result = start
    simplifier = Simplifier(context)
    for right, rule in _stages(start, simplifier):
        if right == result or to_latex(right) == to_latex(result):
            continue
        if steps and _only_reorders(result, right):
            rule = steps.pop().rule
        steps.append(Step(term, right, rule))
        result = right
    check = _checked(start, result, context)
    return Derivation(term, result, tuple(steps), (), context, check, _notes(result, context, bool(steps)))


def _posterior_mean(term: Term, peak: Term, context: Context) -> Derivation:
    facts = tuple(fact for fact in context.facts if fact.op != "follows")
    found = optimum(peak, replace(context, facts=facts, random=frozenset()))
    steps = (*found.steps[:-1], Step(term, found.result, "a normal law's mean is its peak"))
    named = context.extended(Definition(step.left, step.right) for step in steps if step.defines)
    return Solution(term, found.result, steps, (), named, found.check)


def _extreme_value(term: Term, found: Solution) -> Derivation:
    """`min` or `max`."""
    body, variable = found.subject.args[:2]
    context, value = found.context, found.value
    if value is None:
        there = with_definitions(_at(body, variable, found.result, context), context)
        forms = [tidied(there, Simplifier(context))]
        if len(found.subject.args) == 2 and variable.op == "sym" and not variable.is_scalar:
            with suppress(DeriveError):  # unless it is no quadratic
                problem = Problem(found.subject, context)
                verify(there, short := problem.quadratic_value(problem.formula, found.result), context)
                forms.append(short)
        _checked(there, value := min(forms, key=size), context)
    is_plain = not found.others and found.value is None and variable.op == "sym"
    steps = [step for step in found.steps if is_plain or step.left != found.subject]
    return Solution(term, value, (*steps, Step(term, value, "its value there")), (), context, found.check, found.notes)


def _at(body: Term, variable: Term, value: Term, context: Context) -> Term:
    if variable.op in FUNCTIONS:
        raise UnsupportedError(r"over a function, ask for the \arg\max or the \arg\min")
    pairs = zip(variable.args, value.args, strict=True) if variable.op == "and" else [(variable, value)]
    for name, own in pairs:
        body = put(body, name, own, context)
    return body


def _checked(term: Term, result: Term, context: Context) -> Check:
    try:
        check = verify(term, result, context)
    except UnsupportedError:
        alone = compare(term, "=", term, context, quick=True)
        if alone.held or alone.unsatisfiable:
            raise
        raise UnsupportedError(f"this has no value: {alone.reason.rpartition(': ')[2]}") from None
    return check if _has(term, "diff") else replace(check, method="random values" if term.free else "evaluation")


def _stages(term: Term, simplifier: Simplifier) -> Iterator[tuple[Term, str]]:
    context, given = simplifier.context, term
    yield (term := differentiate(term, context)), "differentiate"
    yield (term := with_definitions(term, context)), "definition"
    yield (term := differentiate(term, context)), "differentiate"
    if any(node.op in MEANS for node in term.walk()):
        is_divergence = _has(term, "divergence")
        closed, simplifier = with_means(term, context), Simplifier(with_what_laws_need(context, term))
        if closed != term:  # multiplied out, bias and variance would be lost again
            parts = (simplifier.polish(simplifier.shorten(part)) for part in summands(closed))
            spelled = presented(build.add(build.zeros(closed.shape), *parts), context)
            yield spelled, "the divergence of these laws" if is_divergence else "means and variances"
            shortest = min(simplifier.polish(simplifier.shorten(closed)), simplest(closed, simplifier), key=size)
            if size(shortest) < size(spelled) and not _has(closed, "expect"):
                yield presented(shortest, context), "simplify"
            return
    for op, rule in (("integral", "integrate"), ("limit", "take the limit")):
        yield (term := evaluated(term, op, context)), rule
    if _has(term, "blocks"):
        yield (term := rewrite(term, lambda node: literal(node, context))), "work out the entries"
        yield (term := written_out(term, context, literals=True)), "write out the norm"
    result = simplest(squares_multiplied_out(term), simplifier)
    if count_of(result, KINKS) < count_of(term, KINKS):
        yield result, "signs under the assumptions" if term.free else "arithmetic"
    else:
        yield result, "expand and collect" if term.free else "arithmetic"
    summed = evaluated(result, "sum", context)
    if summed != result:
        yield simplest(summed, simplifier), "sum the series"
    elif _only_reorders(given, result):
        yield written_out(result, context, literals=False), "write out by entries"


def _has(term: Term, op: str) -> bool:
    return any(node.op == op for node in term.walk())


def _only_reorders(before: Term, after: Term) -> bool:
    if (before.op, before.data, len(before.args)) != (after.op, after.data, len(after.args)):
        return False
    if before.op not in ("add", "mul"):
        return all(map(_only_reorders, before.args, after.args))
    return all(any(_only_reorders(old, new) for new in after.args) for old in before.args)


def _notes(result: Term, context: Context, changed: bool) -> tuple[str, ...]:
    if result.is_scalar and not result.free and result.op != "num":
        with suppress(DeriveError, ArithmeticError):
            value = float(evaluate(result, context, {}))
            if abs(value) < float("inf"):
                return (f"That is about {value:.6g}.",)
    return () if changed or not result.args else ("No simpler form was found.",)

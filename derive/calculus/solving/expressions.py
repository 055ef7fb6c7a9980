"""Any other hole: an expression with its definitions put in, expanded, and simplified under the assumptions."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from derive.algebra.simplifier import Simplifier
from derive.calculus.derivation import Check, Derivation, Step
from derive.calculus.expressions.analysis import evaluated
from derive.calculus.expressions.exact import literal
from derive.calculus.expressions.simplest import KINKS, count_of, simplest
from derive.calculus.expressions.written import rewrite, squares_multiplied_out, with_definitions, written_out
from derive.calculus.gradient import differentiate
from derive.calculus.solving.optima import with_optima
from derive.calculus.verification import verify
from derive.core.context import Context
from derive.core.term import Term
from derive.errors import DeriveError, UnsupportedError
from derive.notation.latex.printer import to_latex
from derive.numeric.compare import compare
from derive.numeric.evaluate import evaluate


def work_out(term: Term, context: Context) -> Derivation:
    # Samples cannot find an optimum, so the check starts from its closed form, which has had a check of its own.
    (start,), context = with_optima((term,), context)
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

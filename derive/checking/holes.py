"""A hole as a question for the calculus."""

from dataclasses import replace

from derive.checking.findings import Finding, Judgement
from derive.checking.result import Question
from derive.core import build
from derive.errors import DeriveError, NotationError
from derive.meaning.interpret import Options
from derive.meaning.outline.document import as_user_error
from derive.meaning.outline.roles import order_of
from derive.meaning.outline.steps import Step
from derive.meaning.readings import sensible_reading, with_examples
from derive.meaning.scope import Scope
from derive.meaning.trees import terms_of, unscripted


def question(step: Step, scope: Scope) -> Question | Finding:
    """A finding, if it cannot be read."""
    sides = [*step.earlier, step.unknown] if step.unknown else [step.left, *filter(None, [step.updated])]
    try:
        meaning = sensible_reading(
            step.knowledge, [side.node for side in sides], Options(scope.conventions, related=bool(step.unknown))
        )
        first, *rest = meaning.terms
        term = build.rel(first, "=", rest[0]) if step.unknown else first
    except Exception as error:
        return _refusal(step, as_user_error(error))
    context = with_examples(meaning)
    return Question(
        term,
        replace(context, taken=context.taken | scope.recorder.taken),
        f"{sides[0].latex} = {sides[1].latex}" if step.unknown else step.left.latex,
        step.right.node.span,
        rest[0] if rest and not step.unknown else None,
        rest[1] if step.unknown else None,
        r"\approx" if step.relation == r"\approx" or _order(step) is not None else "=",
        _order(step),
        meaning.remarks,
    )


def _order(step: Step) -> int | None:
    """`? + O(h^3)` asks for the terms up to the second order, and so does `? + o(h^2)`."""
    for sign, size in filter(None, map(order_of, terms_of(step.right.node))):
        power = unscripted(size)[2].text or "1"
        if power.isdigit():
            return int(power) - (sign != "o")
    return None


def _refusal(step: Step, error: DeriveError) -> Finding:
    left = step.left.node
    span = error.span if error.span and left.start <= error.span[0] <= left.end else left.span
    if isinstance(error, NotationError):
        return Finding(Judgement("wrong", error.message, span=span, on_left=True))
    return Finding(Judgement("unchecked", f"this hole cannot be filled: {error.message}", span=span, on_left=True))

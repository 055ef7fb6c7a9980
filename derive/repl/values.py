"""`:eval`: an expression at numbers."""

import json
import re
from typing import Any

import numpy as np

from derive.calculus.expressions.names import inputs
from derive.calculus.holes import fill
from derive.core.term import Term
from derive.errors import DeriveError
from derive.meaning.scope import Scope
from derive.notation.latex.printer import to_latex
from derive.notation.unicode import to_unicode
from derive.numeric.evaluate import evaluate
from derive.repl.pad import State
from derive.repl.statements import as_latex, pointing_at

USAGE = "write it as in :eval J at w = [1, 2], lambda = 0.1"
_WORKED_OUT_FIRST = frozenset({"diff", "argmin", "argmax"})


def evaluate_line(argument: str, state: State) -> str:
    """`EXPRESSION at NAME = VALUE, ...`. With no expression, it is that of the last result."""
    expression, *given = re.split(r"(?:^|\s)(?:at|with)\s", argument, maxsplit=1)
    if not given and "=" in expression:
        expression, given = "", [expression]
    if not expression.strip():
        if state.question is None:
            raise DeriveError(f"there is no result to evaluate yet; {USAGE}")
        expression = state.question.latex
    point = dict(_assignment(text, state) for text in _split(given[0])) if given else {}
    line = as_latex(expression, state)
    with pointing_at(line):
        posed = state.session.scope.copy().pose(line.latex, *point, ranks={name: v.ndim for name, v in point.items()})
    (term, *names), context = posed.terms, posed.context
    for latex, name in zip(point, names, strict=True):
        if name.op != "sym":
            raise DeriveError(f"{latex} is not a name, so it cannot be given a value")
    if any(node.op in _WORKED_OUT_FIRST for node in term.walk()):
        derivation = fill(term, context)
        term, context = derivation.result, derivation.context
    _require_values(inputs(term, context), names)
    value = evaluate(term, context, dict(zip(names, point.values(), strict=True)))
    if term.is_scalar:
        return _number(value)
    return np.array2string(value.ravel() if term.is_vector else value, 120, separator=", ", formatter={"all": _number})


def _require_values(needed: list[Term], given: list[Term]) -> None:
    """Names them all at once. The evaluator would stop at the first."""
    settled = {name for each in (*needed, *given) for part in (*each.shape, *each.args) for name in part.free}
    missing = [name for name in needed if name not in settled and not name.args and name not in given]
    if missing:
        raise DeriveError(f"no value is given for {', '.join(to_unicode(to_latex(name)) for name in missing)}; {USAGE}")


def _number(value: Any) -> str:
    return f"{value + 0:.10g}"


def _split(text: str) -> list[str]:
    """At the commas outside all brackets."""
    parts, depth, start = [], 0, 0
    for place, char in enumerate(text):
        depth += (char in "([{") - (char in ")]}")
        if char in ",;" and depth == 0:
            parts.append(text[start:place])
            start = place + 1
    return [part for part in (*parts, text[start:]) if part.strip()]


def _assignment(text: str, state: State) -> tuple[str, Any]:
    name, _, value = (part.strip() for part in text.partition("="))
    if not name or not value:
        raise DeriveError(f'"{text.strip()}" gives no name a value; {USAGE}')
    return as_latex(name, state).latex, _value(name, value, state)


def _value(name: str, text: str, state: State) -> Any:
    if not text.startswith("["):
        line = as_latex(text, state)
        with pointing_at(line):
            posed = Scope().pose(line.latex)
        value = np.asarray(evaluate(posed.terms[0], posed.context, {}))
        return value.ravel() if posed.terms[0].is_vector else value
    try:
        return np.array(json.loads(re.sub(r"(?<![0-9])\.(?=[0-9])", "0.", text)), dtype=float)
    except (ValueError, TypeError, OverflowError):
        raise DeriveError(f"the value of {name} must be like [1, 2] or [[1, 2], [3, 4]]") from None

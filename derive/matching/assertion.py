"""`derive.assert_matches`."""

from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from derive.api.arguments import Statements, as_latex, as_statements, public, scope_of
from derive.calculus.gradient import work
from derive.core import build
from derive.core.context import Context
from derive.core.term import Term
from derive.errors import DeriveError
from derive.matching.binding import Binding, bind, candidates, find, parameters_of
from derive.matching.calling import Caller
from derive.matching.diagnosis import near_miss, plain_difference
from derive.matching.outcomes import Judge, Outcome
from derive.matching.trials import extreme_trials, trials
from derive.meaning.scope import Scope
from derive.notation.latex.printer import to_latex
from derive.notation.unicode import to_unicode
from derive.numeric.program import Program
from derive.render.code.names import plain_name


def assert_matches(
    function: Callable[..., Any],
    latex: str,
    let: Statements = (),
    *,
    wrt: str | None = None,
    names: Mapping[str, str] | None = None,
    samples: int = 12,
    rtol: float | None = None,
) -> None:
    r"""Raise AssertionError unless a NumPy or PyTorch function computes the formula, at sampled inputs.

    Parameters are bound by name: `y_hat` is `\hat{y}`, and `lam` or `lambda_` is `\lambda`. `names` maps any other to
    its LaTeX. With `wrt`, the function gives the derivative by that name, or a pair of the value and the derivative.
    The tolerance follows the function's own precision, unless `rtol` sets it, relative to the largest entry.
    """
    __tracebackhide__ = True  # for pytest
    if message := _mismatch(function, latex, let, wrt, dict(names or {}), samples, rtol):
        raise AssertionError(message)


class _Problem:
    """The formula as posed, with the names that the parameters stand for."""

    def __init__(self, latex: str, let: list[str], wrt: str | None, extras: Sequence[str] = ()) -> None:
        self.latex, self.let, self.wrt = latex, let, wrt
        self.scope: Scope = scope_of(let)
        posed = self.scope.pose(latex, *extras, wrt=wrt)
        self.context = posed.context
        self.extras = posed.terms[1:]
        self.terms = [posed.terms[0]]
        if posed.variable is not None:
            self.terms.append(build.diff(posed.terms[0], posed.variable))

    def diagnose(self, place: int, outcomes: Sequence[Outcome]) -> str | None:
        def edited(sources: Sequence[str]) -> tuple[Term, Context]:
            problem = _Problem(sources[-1], list(sources[:-1]), self.wrt)
            return problem.terms[place], problem.context

        if found := near_miss([*self.let, self.latex], edited, outcomes, len(self.let) + 1):
            where = "" if found[0] == len(self.let) else f" in {to_unicode(self.let[found[0]])}"
            return f"this {found[1]}{where}"
        return plain_difference(outcomes) or self._slip_in_derivative(self.terms[place], outcomes)

    def _slip_in_derivative(self, term: Term, outcomes: Sequence[Outcome]) -> str | None:
        """The code may follow the derivative as it is written out, and slip there."""
        if term.op != "diff":
            return None
        try:
            written = to_latex(work(term.args[0], term.args[1], self.context, explain=False).result)
        except DeriveError:
            return None

        def edited(sources: Sequence[str]) -> tuple[Term, Context]:
            posed = self.scope.pose(sources[-1], self.latex)
            return posed.terms[0], posed.context

        found = near_miss([written], edited, outcomes, 1)
        return found and f"the derivative, {to_unicode(written)}, {found[1]}"


def _pose(
    function: Callable[..., Any], latex: str, let: list[str], wrt: str | None, names: dict[str, str]
) -> tuple[_Problem, list[Binding]]:
    parameters = parameters_of(function)
    if unknown := sorted(names.keys() - {parameter.name for parameter in parameters}):
        raise DeriveError(f'`names` has "{unknown[0]}", and the function has no such parameter')
    problem = _Problem(latex, let, wrt)
    # A parameter may be a name that is declared, and that the formula happens not to need.
    known = candidates(Program(problem.context, problem.terms))
    declared = {
        plain_name(name): [(build.sym(name), False)]
        for name in (*sorted(problem.context.taken), *problem.scope.names())
    }
    for name in (parameter.name for parameter in parameters if parameter.name not in names):
        if not find(name, known) and (found := find(name, declared)):
            names[name] = found[0].data
    if names:
        problem = _Problem(latex, let, wrt, [as_latex(text, "a name") for text in names.values()])
    given = dict(zip(names, problem.extras, strict=True))
    return problem, bind(parameters, Program(problem.context, problem.terms), given)


@public
def _mismatch(
    function: Callable[..., Any],
    latex: str,
    let: Statements,
    wrt: str | None,
    names: dict[str, str],
    samples: int,
    rtol: float | None,
) -> str | None:
    if not all(isinstance(text, str) for text in (latex, wrt or "", *names.values())):
        raise DeriveError("the formula, `wrt` and the values of `names` must be strings of LaTeX")
    if not isinstance(samples, int) or samples < 1 or not (rtol is None or 0 <= rtol < 1):
        raise DeriveError("`samples` must be at least 1, and `rtol` from 0 up to 1")
    wrt = wrt and as_latex(wrt, "the variable")
    problem, bindings = _pose(function, as_latex(latex, "the formula"), as_statements(let), wrt, names)
    call = Caller(function, bindings)
    plain = trials(problem.terms, bindings, problem.context, samples, latex)
    first = call(plain[0].arguments)
    is_pair = wrt is not None and isinstance(first, tuple) and len(first) == 2
    for place in (0, 1) if is_pair else (None,):
        judge = Judge(call, place, rtol, plain)
        outcomes = list(map(judge.outcome, plain))
        extreme = judge.extreme_outcomes(extreme_trials(problem.terms, bindings, problem.context, latex))
        if failure := next((own for own in chain(outcomes, extreme) if not own.agrees), None):
            subject = (
                to_unicode(latex)
                if place == 0 or not wrt
                else f"the derivative of {to_unicode(latex)} by {to_unicode(wrt)}"
            )
            slip = (
                None
                if failure.trial.kind != "plain"
                else problem.diagnose(-1 if place is None else place, [failure, *outcomes])
            )
            head = f"{getattr(function, '__name__', type(function).__name__)} does not compute {subject}"
            return "\n".join([head, *_findings(failure, slip, _unreceived(problem, bindings, failure))])
    return None


def _unreceived(problem: _Problem, bindings: Sequence[Binding], failure: Outcome) -> list[Term]:
    """The names that the formula needs, and that the function could not know."""
    received = Program(problem.context, [own.term for own in bindings])
    known = {node.data for node in received.nodes if node.op == "sym"}
    counted = {node.args[3].data for node in Program(problem.context, problem.terms).nodes if node.op == "sum"}
    return [name for name in failure.trial.values if name.data not in known | counted]


def _findings(failure: Outcome, slip: str | None, unreceived: Sequence[Term]) -> list[str]:
    lines = [f"your code computes {slip}"] if slip else []
    if failure.trial.kind == "extreme":
        lines.append("they agree at numbers near 1, but not at these")
    elif failure.trial.kind == "long":
        longest = max(max(np.shape(value), default=1) for value in failure.trial.values.values())
        lines.append(f"they agree on short arrays, but not on these, of up to {longest} entries a side")
    elif unreceived:
        listed = ", ".join(to_unicode(build.spell(name)) for name in unreceived)
        lines.append(f"no parameter receives {listed}; add one, or use `let` to give a value or make it a dimension")
    expected = failure.expected
    if expected.ndim == 2 and 1 in expected.shape and failure.got.ndim < 2:
        expected = expected.ravel()
    if failure.got.size != expected.size or (failure.got.ndim == 2 and failure.got.shape != expected.shape):
        lines.append(f"your code gives shape {failure.got.shape}, and the formula {expected.shape}")
    lines += [_shown(f"{name} = ", value) for name, value in failure.trial.arguments.items()]
    # Enough digits for the two to be seen to differ.
    digits = next((count for count in range(4, 17) if _shown("", expected, count) != _shown("", failure.got, count)), 4)
    return [*lines, _shown("the formula gives ", expected, digits), _shown("your code gives   ", failure.got, digits)]


def _shown(label: str, value: Any, digits: int = 4) -> str:
    if isinstance(value, list):
        return "\n".join(_shown(label.replace(" =", f"[{place}] ="), member) for place, member in enumerate(value))
    form = {"all": lambda item: f"{item:.{digits}g}"}
    return label + np.array2string(np.asarray(value), separator=", ", prefix=label, threshold=60, formatter=form)  # type: ignore[arg-type]

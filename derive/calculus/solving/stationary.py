"""An optimum with no constraint, found where the gradient is zero."""

from collections.abc import Sequence
from contextlib import suppress

from derive.algebra.size import size
from derive.calculus.derivation import Check, Step
from derive.calculus.expressions.exact import literal
from derive.calculus.expressions.written import with_definitions, written_out
from derive.calculus.solving.conditions import positive_names
from derive.calculus.solving.equations import admissible, merged
from derive.calculus.solving.linear import Linear
from derive.calculus.solving.problem import Problem, UnboundedError
from derive.calculus.solving.roots import Roots, SingularError, balanced, cleared, find_roots
from derive.calculus.solving.solution import Solution, implication, is_zero, proviso
from derive.calculus.solving.thresholds import soft_threshold, with_penalty_named
from derive.calculus.verification import verify
from derive.core import build
from derive.core.term import ZERO, Term
from derive.errors import LimitError, UnsupportedError
from derive.notation.latex.printer import to_latex

JUMPS = frozenset({"sign", "indicator", "cases", "floor", "ceil", "abs", "max", "min"})


def unconstrained(problem: Problem) -> Solution:
    if smooth := with_penalty_named(problem):
        return _within_its_range(problem, soft_threshold(problem, smooth))
    gradient = problem.gradient(problem.formula)
    problem.step(problem.slope, gradient, "differentiate")
    if not problem.moves(gradient):
        linear = "its logarithm" if problem.is_logarithm else "this"
        raise UnboundedError(f"there is no single {problem.best}: {linear} is linear in {problem.name}")
    roots = stationary_points(problem, gradient)
    equation = _equation(problem, gradient, roots)
    if roots.linear and not roots.linear.is_scalar and equation is roots.equation:
        problem.step(problem.slope, roots.linear.collected(problem.variable, problem.sign), "collect terms")
    problem.steps.append(implication(is_zero(problem.slope), equation, "set to zero"))
    if roots.linear:
        return _within_its_range(problem, _quadratic(problem, roots.linear, roots.values[0]))
    values, assumed, notes = best_of(problem, [_as_asked(problem, own) for own in roots.values], problem.facts)
    problem.steps.append(Step(problem.term, values[0], "solve"))
    checks = (_is_stationary(problem, value, assumed) for value in values)
    return problem.solution(values, assumed, merged(checks, "finite differences"), notes)


def _equation(problem: Problem, gradient: Term, roots: Roots) -> Term:
    """That the gradient is zero, in the shortest form that is not yet the answer."""
    forms = [
        roots.equation,
        cleared(problem.variable, _as_asked(problem, roots.values[0])) if len(roots.values) == 1 else None,
    ]
    unsolved = [form for form in forms if form and problem.variable not in form.args]
    return min(unsolved, key=size) if unsolved else balanced(gradient, problem.simplifier)


def stationary_points(problem: Problem, gradient: Term) -> Roots:
    if any(node.op in JUMPS and problem.moves(node) for node in gradient.walk()):
        raise problem.no_closed_form()
    try:
        roots = find_roots(build.mul(problem.sign, gradient), problem.variable, problem.simplifier)
    except SingularError as error:
        raise SingularError(
            f"there is no single {problem.best}: {error.message}; add a penalty, or ask for the solution of least norm"
        ) from None
    if roots is None:
        raise problem.no_closed_form()
    return roots


def _as_asked(problem: Problem, result: Term) -> Term:
    """With sums over entries, if the question had those."""
    has_sums = problem.variable.is_scalar and any(node.op == "sum" for node in problem.formula.walk())
    return written_out(result, problem.context, literals=False) if has_sums else result


def _quadratic(problem: Problem, linear: Linear, result: Term) -> Solution:
    result = _as_asked(problem, result)
    problem.steps.append(Step(problem.term, result, "solve"))
    assumed, singular = problem.curvature(linear)
    if numbers := literal(with_definitions(result, problem.context), problem.context):
        problem.steps.append(Step(problem.term, result := numbers, "work out the entries"))
    notes = [problem.convex_if(assumed)]
    if singular := [own for own in singular if with_definitions(own, problem.context).free]:
        matrices = " and ".join(f"${to_latex(matrix)}$" for matrix in singular)
        notes.append(f"It needs {matrices} to be invertible; otherwise the {problem.best} is at more than one point.")
    return problem.solution([result], assumed, _is_stationary(problem, result, []), notes)


def _is_stationary(problem: Problem, value: Term, assumed: list[Term]) -> Check:
    # A covariance that is moved by one entry is none, so there its density is taken as the formula that it has.
    slope = build.diff(problem.formula, problem.variable) if problem.variable.is_matrix else problem.slope
    context, zero = problem.context.assuming(*assumed), build.zeros(slope.shape)
    with suppress(LimitError):
        return verify(build.at(slope, problem.variable, value), zero, context)
    check = verify(slope, gradient := problem.gradient(problem.formula), context)  # in two steps, which is less work
    verify(build.at(gradient, problem.variable, value), zero, context)
    return check


def _within_its_range(problem: Problem, found: Solution) -> Solution:
    """The optimum over all values is the answer only where it meets what was assumed of the variable."""
    values, needs = admissible([found.result], problem.body, problem.variable, problem.facts, found.context)
    if not values:
        raise UnsupportedError(
            f"the {problem.best} over all values is at ${to_latex(found.result)}$, which breaks what was assumed of "
            rf"{problem.name}; write that as a constraint, as in \arg\min_{{x \ge 0}}"
        )
    assumed = [fact for fact in found.context.facts if fact not in problem.context.facts]
    notes = [*found.notes, *([f"It needs {proviso(needs)}."] if needs else [])]
    return problem.solution(values, [*assumed, *needs], found.check, notes)


def best_of(
    problem: Problem, candidates: Sequence[Term], facts: list[Term], objective: Term | None = None
) -> tuple[list[Term], list[Term], list[str]]:
    """The stationary points that no value beats, what had to be assumed for that, and the notes that say so."""

    def best_if(supposed: list[Term]) -> tuple[list[Term], list[Term]]:
        values, assumed = [], list(supposed)
        for candidate in candidates:
            kept, needs = admissible(
                [candidate], problem.body, problem.variable, problem.facts, problem.context.assuming(*supposed)
            )
            if kept and problem.beats_others(candidate, problem.context.assuming(*supposed, *needs, *facts), objective):
                values.append(candidate)
                assumed += needs
        return values, list(dict.fromkeys(assumed))

    signs = list(dict.fromkeys(sign for value in candidates for sign in positive_names(value)))
    attempts = [[], signs] if signs else [[]]
    if problem.is_logarithm and problem.variable.is_scalar:  # a rate, say, which nobody has called positive
        attempts.append([*signs, build.rel(ZERO, "<", problem.variable)])
    for supposed in attempts:
        values, assumed = best_if(supposed)
        if values:
            for sign in supposed if len(supposed) > 1 else ():
                same, fewer = best_if([own for own in assumed if own != sign])
                assumed = fewer if same == values and len(fewer) < len(assumed) else assumed
            notes = [f"It needs {proviso(assumed)}."] if assumed else []
            if objective or not problem.is_proved_best(values[0], problem.context.assuming(*assumed, *facts)):
                notes.append(f"This {problem.best} was tested against other values, and not proved.")
            return values, assumed, notes
    if not candidates:
        raise UnboundedError(f"no {problem.best} was found: the gradient is nowhere zero")
    listed = " and ".join(f"${to_latex(value)}$" for value in candidates)
    raise UnboundedError(f"the gradient is zero at {listed}, but that is not always the {problem.best}")

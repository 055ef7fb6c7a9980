"""A quadratic with an L1 penalty, whose entries do not interact: the soft threshold."""

from derive.algebra.normal.decide import decide
from derive.algebra.size import size
from derive.calculus.derivation import Step
from derive.calculus.expressions.written import rewrite
from derive.calculus.gradient import differentiate
from derive.calculus.solving.conditions import positive_counts
from derive.calculus.solving.linear import linear_form
from derive.calculus.solving.problem import Problem
from derive.calculus.solving.solution import Solution
from derive.calculus.verification import FailedCheckError
from derive.core import build
from derive.core.operators import apply
from derive.core.term import ONE, TRUE, TWO, ZERO, Term
from derive.errors import UnsupportedError
from derive.notation.latex.printer import to_latex

_PENALTY = build.sym("the L1 norm")


def with_penalty_named(problem: Problem) -> Term | None:
    """The objective with a name for the L1 norm of the variable, if it has that."""
    variable = problem.variable

    def named(node: Term) -> Term | None:
        if node.op == "pow" and node.args == (apply("abs", variable), TWO):  # which has no kink
            return build.power(variable, TWO)
        if node.op == "sum" and variable.is_vector:
            entries = (apply("abs", build.entry(variable, node.args[1])), node.args[1], ONE, variable.rows)
            return _PENALTY if node.args == entries else None
        return (
            _PENALTY
            if node == (apply("abs", variable) if variable.is_scalar else apply("norm", variable, ONE))
            else None
        )

    smooth = rewrite(problem.formula, named)
    if _PENALTY in smooth.free:
        return smooth
    problem.formula = smooth
    return None


def soft_threshold(problem: Problem, smooth: Term) -> Solution:
    variable, sign, context = problem.variable, problem.sign, problem.context
    weight = problem.tidy(differentiate(build.diff(build.mul(sign, smooth), _PENALTY), context))
    gradient = problem.gradient(build.substitute(smooth, {_PENALTY: ZERO}))
    linear = linear_form(build.mul(sign, gradient), variable, problem.simplifier)
    if linear is None or _PENALTY in weight.free or problem.moves(weight):
        raise problem.no_closed_form()
    if not linear.is_scalar:
        raise UnsupportedError(
            "with an L1 penalty there is a closed form only where the entries do not interact, "
            r"as in \frac{1}{2}\|w - z\|^2 + \lambda\|w\|_1"
        )
    if decide(weight, "<", ZERO, context):
        raise UnsupportedError("the L1 term has a negative weight here, so the soft threshold does not apply")
    centre, threshold, gain = linear.solution(problem.simplifier), problem.tidy(build.div(weight, linear.scale)), ONE
    if size(pull := problem.tidy(build.mul(linear.scale, centre))) < size(centre):
        centre, threshold, gain = pull, weight, problem.tidy(build.inverse(linear.scale))
    slope = build.add(gradient, build.mul(sign, weight, apply("sign", variable)))
    problem.step(problem.slope, slope, "differentiate away from zero")
    if variable.is_scalar:
        above, below = build.sub(centre, threshold), build.add(centre, threshold)
        sides = build.mul(gain, above), build.rel(above, ">", ZERO), build.mul(gain, below), build.rel(below, "<", ZERO)
        problem.steps.append(Step(problem.term, build.cases(*sides, ZERO, TRUE), "solve on each side"))
    result = build.mul(gain, apply("sign", centre), apply("max", build.sub(apply("abs", centre), threshold), ZERO))
    problem.steps.append(Step(problem.term, result, "soft threshold"))
    assumed, _ = problem.curvature(linear)
    if not decide(ZERO, r"\le", weight, context.assuming(*assumed, *positive_counts(smooth))):
        assumed.append(build.rel(ZERO, r"\le", weight))
    check = problem.beats_others(result, context.assuming(*assumed))
    if check is None:
        raise FailedCheckError("the result failed its check, so it is not shown; this is a fault in derive")
    small = to_latex(build.rel(apply("abs", centre), r"\le", threshold))
    return problem.solution(
        [result], assumed, check, [problem.convex_if(assumed), f"It is exactly zero where ${small}$."]
    )

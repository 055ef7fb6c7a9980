"""An optimum under constraints, by Lagrange's multipliers."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from derive.calculus.derivation import Step
from derive.calculus.expressions.written import squares_multiplied_out, with_definitions
from derive.calculus.gradient import differentiate
from derive.calculus.naming import Names
from derive.calculus.solving.conditions import truth
from derive.calculus.solving.equations import confirmed, invertible, merged, put
from derive.calculus.solving.linear import linear_form
from derive.calculus.solving.problem import Problem, UnboundedError, inner_product
from derive.calculus.solving.roots import Roots, balanced, find_roots
from derive.calculus.solving.solution import Solution, implication, is_zero, proviso, tuple_of
from derive.calculus.solving.stationary import best_of, stationary_points, unconstrained
from derive.calculus.solving.tidying import tidied
from derive.calculus.verification import FailedCheckError, verify
from derive.core import build
from derive.core.context import Context, Definition
from derive.core.operators import apply, total
from derive.core.term import HALF, ONE, TRUE, TWO, ZERO, Term
from derive.errors import UnsupportedError
from derive.notation.latex.printer import to_latex

FOR_EQUATIONS = (r"\lambda", r"\mu", r"\nu", r"\beta", r"\eta")
FOR_INEQUALITIES = (r"\alpha", r"\mu", r"\nu")
FOR_LAGRANGIANS = (r"\mathcal{L}", r"\Lambda", r"\mathcal{J}")


def constrained(problem: Problem) -> Solution:
    """An inequality is first left out, then made to hold with equality. A family of them leads to the dual problem."""
    if unread := next((own for own in problem.constraints if own.op != "rel" or own.data == r"\ne"), None):
        raise UnsupportedError(f"a constraint is an equation or an inequality, and ${to_latex(unread)}$ is neither")
    equations = [own for own in problem.constraints if own.data == "="]
    bounds = [own for own in problem.constraints if own.data != "="]
    if not bounds:
        return _on_the_surface(problem)
    if not equations and len(bounds) == 1 and _is_family(bounds[0], problem) and bounds[0].data != "<":
        if problem.variable not in bounds[0].args:
            return _dual(problem, bounds[0])
    relaxed, inner = problem.relaxed(*equations), None
    with suppress(UnboundedError):
        inner = _on_the_surface(relaxed) if equations else unconstrained(relaxed)
    found = _feasible(inner, bounds, problem) if inner else None
    if found:
        return found
    if inner and not equations and (clipped := _clipped(inner, bounds, problem)):
        return clipped
    if len(bounds) > 1 or not bounds[0].is_scalar or bounds[0].data == "<":
        raise UnsupportedError(
            f"no closed form was found: it is not known which constraints hold at the {problem.best}"
        )
    return _at_the_bound(problem, inner, equations, bounds[0])


def _feasible(inner: Solution, bounds: Sequence[Term], problem: Problem) -> Solution | None:
    """Those optima without the inequalities that meet them anyway."""
    verdicts = {
        value: {truth(put(own, problem.variable, value, inner.context), inner.context) for own in bounds}
        for value in (inner.result, *inner.others)
    }
    values = [value for value, found in verdicts.items() if found == {"always"}]
    if not values or any("sometimes" in found and "never" not in found for found in verdicts.values()):
        return None
    steps = (*inner.steps[:-1], replace(inner.steps[-1], right=values[0]))
    notes = (*inner.notes, f"It meets {proviso(bounds)} with no multiplier.")
    return replace(inner, result=values[0], others=tuple(values[1:]), steps=steps, notes=notes)


def _checked(problem: Problem, inner: Solution, result: Term, steps: Sequence[Step], notes: Sequence[str]) -> Solution:
    """Against every value that meets the constraints."""
    check = problem.beats_others(result, inner.context.assuming(*problem.constraints, *problem.facts))
    if check is None:
        raise UnsupportedError(f"no closed form was found: ${to_latex(result)}$ is not always the {problem.best}")
    return replace(inner, result=result, others=(), steps=tuple(steps), check=check, notes=tuple(notes))


def _clipped(inner: Solution, bounds: Sequence[Term], problem: Problem) -> Solution | None:
    """Bounds on the variable itself, where its entries do not interact."""
    result = inner.result
    for bound in bounds:
        low, high = bound.args
        is_lower = high == problem.variable
        if bound.data == "<" or problem.variable not in bound.args or problem.moves(low if is_lower else high):
            return None
        result = apply("max", result, low) if is_lower else apply("min", result, high)
    result = tidied(result, problem.simplifier)
    steps = [
        *(step for step in inner.steps if step.left != problem.term),
        Step(problem.term, result, "clip to the bounds"),
    ]
    return _checked(problem, inner, result, steps, inner.notes)


def _at_the_bound(problem: Problem, inner: Solution | None, equations: list[Term], bound: Term) -> Solution:
    edge = _on_the_surface(problem.relaxed(*equations, build.rel(bound.args[0], "=", bound.args[1])))
    inside = put(bound, problem.variable, inner.result, inner.context) if inner else None
    if inner is None or inside is None or truth(inside, inner.context) == "never":
        notes = (f"The {problem.best} is where ${to_latex(bound)}$ holds with equality.", *edge.notes)
        return replace(_checked(problem, edge, edge.result, edge.steps, notes), others=edge.others)
    if edge.others or inner.others:
        raise problem.no_closed_form()
    result = build.cases(inner.result, inside, edge.result, TRUE)
    steps = [
        *(step for step in edge.steps if step.left != problem.term),
        Step(problem.term, result, "inside, or at the bound"),
    ]
    return _checked(
        problem,
        replace(edge, value=None, context=edge.context.assuming(*inner.context.facts)),
        result,
        steps,
        edge.notes,
    )


def _is_family(bound: Term, problem: Problem) -> bool:
    return not bound.is_scalar or bool(_running(bound, problem))


def _running(constraint: Term, problem: Problem) -> list[Term]:
    """The indices that a constraint holds for every value of."""
    places = {"sym": 0, "entry": 1, "row": 1, "column": 1}
    indices = (arg for node in constraint.walk() if node.op in places for arg in node.args[places[node.op] :])
    return [
        index
        for index in dict.fromkeys(indices)
        if index in constraint.free - problem.body.free - problem.variable.free
    ]


@dataclass(frozen=True)
class _Lagrangian:
    name: Term
    formula: Term
    gaps: dict[Term, Term]  # what each multiplier multiplies
    context: Context

    def slope(self, variable: Term) -> Term:
        return build.diff(self.name, variable)


def _gap(constraint: Term, problem: Problem) -> Term:
    """A length is squared, which takes the root out of its derivative."""
    left, right = (
        sorted(constraint.args, key=lambda side: not problem.moves(side)) if constraint.data == "=" else constraint.args
    )
    if left.op == "norm" and left.args[1] == TWO and not problem.moves(right):
        left, right = build.power(left, TWO), build.power(right, TWO)
    return build.sub(left, right)


def _lagrangian(problem: Problem, names: Names, gaps: dict[Term, Term], added: Term) -> tuple[_Lagrangian, Term]:
    """Also gives its gradient. `added` is what the multipliers add to the objective."""
    name = build.sym(names.take(FOR_LAGRANGIANS))
    written = build.add(problem.objective, added)
    formula = build.add(problem.formula, with_definitions(added, problem.context, problem.moves))
    context = problem.context.extended([Definition(name, written)])
    context = replace(context, taken=context.taken | {multiplier.name for multiplier in gaps})
    lagrangian = _Lagrangian(name, formula, gaps, context)
    problem.simplifier.keep_signs_of([formula])
    gradient = problem.gradient(formula)
    problem.steps.append(Step(name, written, "the Lagrangian", defines=True))
    problem.steps.append(Step(lagrangian.slope(problem.variable), gradient, "differentiate"))
    return lagrangian, gradient


def _on_the_surface(problem: Problem) -> Solution:
    variable, names = problem.variable, Names(problem.context.taken | problem.context.reach(problem.term))
    if any(_running(own, problem) for own in problem.constraints):
        raise UnsupportedError("write a family of equations as one equation of vectors")
    gaps = {build.sym(names.take(FOR_EQUATIONS), shape=own.shape): _gap(own, problem) for own in problem.constraints}
    added = build.add(*(build.neg(inner_product(multiplier, gap)) for multiplier, gap in gaps.items()))
    lagrangian, gradient = _lagrangian(problem, names, gaps, added)
    if found := _eigenvector(problem, lagrangian, gradient):
        return found
    if not (roots := stationary_points(problem, gradient)).values:
        raise problem.no_closed_form()
    stationary = is_zero(lagrangian.slope(variable))
    problem.steps.append(implication(stationary, _either(variable, roots.values), "set to zero"))
    checks = [
        verify(build.at(stationary.args[0], variable, value), stationary.args[1], lagrangian.context)
        for value in roots.values
    ]
    values, met, notes = list(roots.values), [], []
    for (multiplier, gap), constraint in zip(gaps.items(), problem.constraints, strict=True):
        if solved := _with_multiplier(problem, values, multiplier, gap, constraint):
            values, inverted = solved
            met.append(constraint)
            notes += invertible(inverted, values[0], problem.context)
        else:
            notes.append(f"Here ${to_latex(multiplier)}$ is the value at which ${to_latex(constraint)}$.")
    # The best for every value of a multiplier is the best under its constraint, at the value that meets it.
    left = [
        build.neg(inner_product(name, gap))
        for (name, gap), own in zip(gaps.items(), problem.constraints, strict=True)
        if own not in met
    ]
    objective = build.add(problem.objective, *left) if left else None
    values, assumed, tested = best_of(problem, values, [*met, *problem.facts], objective)
    context = lagrangian.context.assuming(*assumed)
    checks += (confirmed(put(own, variable, value, context), context) for own in met for value in values)
    problem.steps.append(Step(problem.term, values[0], "put the multiplier in" if met else "the stationary point"))
    found = problem.solution(values, assumed, merged(checks, "its conditions"), [*notes, *tested])
    return replace(found, context=context)


def _either(name: Term, values: Sequence[Term]) -> Term:
    return build.logic("or", *(build.rel(name, "=", value) for value in values))


def _with_multiplier(
    problem: Problem, values: list[Term], multiplier: Term, gap: Term, constraint: Term
) -> tuple[list[Term], Roots] | None:
    """The values at which the multiplier makes its constraint hold."""
    simplifier, context, solved = problem.simplifier, problem.context, []
    for value in values:
        put_in = squares_multiplied_out(put(gap, problem.variable, value, context))
        roots = find_roots(simplifier.normal(_squares_as_products(put_in)), multiplier, simplifier)
        if roots is None:
            return None
        solved += [tidied(build.substitute(value, {multiplier: root}), simplifier) for root in roots.values]
    if len(values) == 1 and roots and roots.values:
        left, right = map(problem.tidy, put(constraint, problem.variable, values[0], context).args)
        before = build.rel(left, "=", right)
        problem.steps.append(implication(before, _either(multiplier, roots.values), "meet the constraint"))
    return (solved, roots) if solved and roots else None


def _squares_as_products(term: Term) -> Term:
    squares = (node for node in term.walk() if node.op == "pow" and node.args[0].op == "norm")
    return build.substitute(
        term,
        {
            node: build.dot(vector, vector)
            for node in squares
            if node.args[1] == node.args[0].args[1] == TWO and (vector := node.args[0].args[0]).is_vector
        },
    )


def _eigenvector(problem: Problem, lagrangian: _Lagrangian, gradient: Term) -> Solution | None:
    """A quadratic form on a sphere."""
    variable, (multiplier, gap), simplifier = problem.variable, next(iter(lagrangian.gaps.items())), problem.simplifier
    if len(lagrangian.gaps) > 1 or not variable.is_vector or not gap.is_scalar:
        return None
    form, sphere = (linear_form(problem.gradient(own), variable, simplifier) for own in (problem.formula, gap))
    if not (
        form and sphere and sphere.is_scalar and not form.is_scalar and form.target.op == sphere.target.op == "zeros"
    ):
        return None
    matrix = problem.tidy(build.mul(build.div(form.scale, sphere.scale), form.left))
    equation = build.rel(build.matmul(matrix, variable), "=", build.mul(multiplier, variable))
    problem.steps.append(implication(is_zero(lagrangian.slope(variable)), equation, "set to zero"))
    at_zero = problem.context.replace(gap, {variable: build.zeros(variable.shape)})
    radius = tidied(build.sqrt(build.div(build.mul(build.num(-2), at_zero), sphere.scale)), simplifier)
    place, which = (ONE, "largest") if problem.best == "maximum" else (matrix.rows, "smallest")
    result = build.mul(radius, build.column(apply("eigenvectors", matrix), place))
    check = problem.beats_others(result, problem.context.assuming(*problem.constraints))
    if check is None:
        raise FailedCheckError("the result failed its check, so it is not shown; this is a fault in derive")
    rise = build.mul(HALF, sphere.scale, build.power(radius, TWO), build.entry(apply("eigenvalues", matrix), place))
    value = tidied(
        build.add(problem.context.replace(problem.formula, {variable: build.zeros(variable.shape)}), rise), simplifier
    )
    verify(build.at(problem.objective, variable, result), value, problem.context)
    problem.steps.append(Step(problem.term, result, f"the {which} eigenvalue"))
    note = (
        f"The {problem.best} is at an eigenvector of ${to_latex(matrix)}$ for its {which} eigenvalue. "
        "If that eigenvalue is repeated, any such eigenvector of this length will do."
    )
    return replace(
        problem.solution([result, build.neg(result)], [], check, [note]), context=lagrangian.context, value=value
    )


def dual_with_others(problem: Problem, whole: Term) -> Solution:
    """Over the problem's variable and names such as a bias, in which the Lagrangian is linear."""
    if len(problem.constraints) != 1 or problem.constraints[0].data != r"\le" or len(whole.args) > 3:
        raise UnsupportedError(
            "with several names in one constraint, only the dual of a family of inequalities is found"
        )
    problem.term = whole
    found = _dual(problem, problem.constraints[0], whole.args[1].args[1:])
    result = tuple_of(found.result, *whole.args[1].args[1:])
    rest = ", ".join(map(to_latex, result.args[1:]))
    note = f"Then ${rest}$ is such that each constraint with a positive multiplier holds with equality."
    steps = (*found.steps[:-1], replace(found.steps[-1], right=result))
    return replace(found, result=result, steps=steps, notes=(*found.notes, note))


def _dual(problem: Problem, bound: Term, others: Sequence[Term] = ()) -> Solution:
    variable, names = problem.variable, Names(problem.context.taken | problem.context.reach(problem.term))
    gap, running = build.sub(*bound.args), _running(bound, problem)
    multiplier = build.sym(names.take(FOR_INEQUALITIES) + "_{#}" * len(running), *running, shape=gap.shape)
    if len(running) > 1 or problem.moves(problem.gradient(total(gap))):
        raise UnsupportedError("the dual problem is found for one family of linear constraints")
    weighted = inner_product(multiplier, gap)
    for index in running:
        weighted = build.over("sum", weighted, index, ONE, _count(index, bound, problem, names))
    lagrangian, gradient = _lagrangian(problem, names, {multiplier: gap}, build.mul(problem.sign, weighted))
    roots = stationary_points(problem, gradient)
    if roots.linear is None:
        raise problem.no_closed_form()
    (result,), slope = roots.values, lagrangian.slope(variable)
    assumed, _ = problem.curvature(roots.linear)
    context = lagrangian.context.assuming(*assumed)
    problem.steps.append(implication(is_zero(slope), build.rel(variable, "=", result), "set to zero"))
    checks = [verify(build.at(slope, variable, result), build.zeros(slope.shape), context)]
    there, conditions = build.at(lagrangian.name, variable, result), [build.rel(ZERO, r"\le", multiplier)]
    for name in others:  # the Lagrangian is bounded in it only where its slope is zero, and then it drops out
        own = problem.tidy(differentiate(build.diff(lagrangian.formula, name), context))
        if own.free & {variable, *others}:
            raise problem.no_closed_form()
        checks.append(verify(lagrangian.slope(name), own, context))
        conditions.append(balanced(own, problem.simplifier))
        problem.steps.append(implication(is_zero(lagrangian.slope(name)), conditions[-1], "set to zero"))
        there = build.at(there, name, build.zeros(name.shape))
    without = build.substitute(lagrangian.formula, {name: build.zeros(name.shape) for name in others})
    dual = problem.quadratic_value(without, result)
    checks.append(verify(there, dual, context))
    problem.steps += [Step(there, dual, "the dual function"), Step(problem.term, result, "at the optimum of the dual")]
    way = "maximise" if problem.best == "minimum" else "minimise"
    notes = [
        f"Here the multipliers {way} the dual function under {proviso(conditions)}.",
        problem.convex_if(assumed),
    ]
    return replace(
        problem.solution([result], assumed, merged(checks, "its conditions"), notes), context=context, value=dual
    )


def _count(index: Term, bound: Term, problem: Problem, names: Names) -> Term:
    """How far an index runs: along an array, or as far as any sum over it, or else to a new name."""
    for node in bound.walk():
        if node.op in ("entry", "row", "column") and index in node.args[1:]:
            return node.args[0].shape[node.args.index(index, 1) - (node.op != "column")]
    bodies = (own.body for family in problem.context.definitions.values() for own in family)
    sums = (node for body in (problem.body, *bodies) for node in body.walk() if node.op == "sum")
    return next((node.args[3] for node in sums if node.args[1] == index), None) or build.sym(names.take("mnN"))

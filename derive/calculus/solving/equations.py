r"""An equation solved for a name: `\nabla_w J = 0 \Rightarrow w = ?`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from derive.algebra.simplifier import Simplifier
from derive.calculus.derivation import Check, Step
from derive.calculus.expressions.exact import literal
from derive.calculus.expressions.written import rewrite, with_definitions
from derive.calculus.gradient import differentiate
from derive.calculus.solving.conditions import (
    freed,
    positive_counts,
    positive_names,
    rank_bounds,
    real_if,
    set_apart,
    truth,
)
from derive.calculus.solving.convexity import convexity
from derive.calculus.solving.roots import Roots, find_roots
from derive.calculus.solving.solution import Solution, implication, proviso
from derive.calculus.verification import verify
from derive.core import build
from derive.core.context import Context
from derive.core.term import ONE, Term
from derive.errors import UnsupportedError
from derive.notation.latex.printer import to_latex


def solve(equation: Term, unknown: Term, context: Context) -> Solution:
    """Every real solution that meets the assumptions about the unknown, each put back into the equation."""
    name = to_latex(unknown)
    if equation.op != "rel" or equation.data != "=":
        raise UnsupportedError("only one equation can be solved, and no inequality")
    unknown, equation, context = set_apart(unknown, equation, _without_its_own_definition(equation, context))
    if unknown.op != "sym":
        raise UnsupportedError(f"an equation is solved for a whole name, and {name} is none")
    context, facts = freed(context, unknown)
    context = replace(context, facts=tuple(fact for fact in context.facts if fact != equation))
    facts = [fact for fact in facts if fact != equation]
    if unknown.name not in context.reach(equation):
        raise UnsupportedError(f"this equation does not hold {name}")
    steps: list[Step] = []
    sides = []
    for side in equation.args:
        worked = differentiate(side, context)
        opened = with_definitions(worked, context, lambda own: unknown.name in context.reach(own))
        sides.append(opened := differentiate(opened, context))
        if opened != side:
            steps.append(Step(side, opened, "definition" if worked == side else "differentiate"))
    simplifier = Simplifier(context.assuming(*(fact for fact in facts if fact.op == "property")))
    simplifier.keep_signs_of(sides)
    gap = build.sub(*sides)
    roots = find_roots(gap, unknown, simplifier)
    if roots is None:
        raise _unsolved(gap, unknown, simplifier)
    if (
        roots.linear
        and roots.values[0].op == "zeros"
        and invertible(roots, unknown, context)
        and _is_shifted(roots.inverted[0])
    ):
        raise UnsupportedError(
            f"${to_latex(roots.equation)}$ is an eigenvalue equation, which zero and every eigenvector solve; "
            r"to choose among them, ask for an \arg\max with a constraint"
        )
    values, needs = admissible(roots.values, equation, unknown, facts, context)
    # A covariance that is moved by one entry is none, so a matrix is put into the sides as they were worked out.
    tested = build.rel(sides[0], "=", sides[1]) if unknown.is_matrix else equation
    checks = [verify(step.left, step.right, simplifier.context) for step in steps if unknown.is_matrix]
    values, needs = _true_roots(tested, unknown, values, needs, context)
    if not values:
        raise UnsupportedError(f"there is no real solution for {name}{' that meets the assumptions' * bool(facts)}")
    values = [literal(with_definitions(value, context), context) or value for value in values]
    answer = build.logic("or", *(build.rel(unknown, "=", value) for value in values))
    if unknown not in roots.equation.args and set(roots.equation.args) != set(equation.args):
        steps.append(implication(equation, roots.equation, "collect terms"))
    steps.append(implication(equation, answer, "solve"))
    context = context.assuming(*needs)
    check = merged(
        (*checks, *(confirmed(_put_in(tested, unknown, value), context) for value in values)), "its equation"
    )
    notes = [*([f"It needs {proviso(needs)}."] if needs else []), *invertible(roots, values[0], context)]
    return Solution(equation, values[0], tuple(steps), (), context, check, tuple(notes), tuple(values[1:]), unknown)


def _true_roots(
    equation: Term, unknown: Term, values: list[Term], needs: list[Term], context: Context
) -> tuple[list[Term], list[Term]]:
    """Squaring brings in false roots. One that is true for only some values of other names needs their signs."""
    kept = []
    for value in values:
        condition = _put_in(equation, unknown, value)
        if truth(condition, context.assuming(*needs)) == "always":
            kept.append(value)
        elif signs := positive_names(value):
            if len(values) > 1 or truth(condition, context.assuming(*needs, *signs)) != "always":
                raise UnsupportedError(
                    f"whether ${to_latex(value)}$ is a solution depends on the values of other names; give their ranges"
                )
            return values, [*needs, *signs]
    return kept, needs


def _without_its_own_definition(equation: Term, context: Context) -> Context:
    """`x = a z + e`, solved for z, takes x as given."""
    simplifier = Simplifier(Context())
    for name, other in (equation.args, equation.args[::-1]):
        body = context.unfold(name) if name.op == "sym" else None
        if body is not None and simplifier.normal(body) == simplifier.normal(other):
            return replace(context, definitions={k: own for k, own in context.definitions.items() if k != name.name})
    return context


def _is_shifted(matrix: Term) -> bool:
    return any(node.op == "identity" for node in matrix.walk())


def _unsolved(gap: Term, unknown: Term, simplifier: Simplifier) -> UnsupportedError:
    name = to_latex(unknown)
    if unknown not in simplifier.shorten(gap).free:
        return UnsupportedError(f"{name} cancels out of this equation, so it has every value as a solution, or none")
    if gap.shape != unknown.shape:
        return UnsupportedError(
            f"the equation is of {build.describe(gap.shape)}, and {name} is {build.describe(unknown.shape)}, so there "
            r"may be many solutions or none; ask for an \arg\min of the error, or of the norm"
        )
    return UnsupportedError(f"no closed form was found for {name}")


def _put_in(condition: Term, unknown: Term, value: Term) -> Term:
    left, right = (build.broadcast(build.at(side, unknown, value), condition.shape) for side in condition.args)
    return build.rel(left, condition.data, right)


def admissible(
    values: Iterable[Term], asked: Term, unknown: Term, facts: Sequence[Term], context: Context
) -> tuple[list[Term], list[Term]]:
    """The values that can be real and meet the facts about the unknown, and what else must hold for them to."""
    kept: list[Term] = []
    needs: list[Term] = []
    for value in values:
        own = list(real_if(value, context, asked))
        for fact in facts:
            if fact.op == "property" and fact.name in ("integer", "binary", "sign", "one-hot"):
                raise UnsupportedError(f"{to_latex(unknown)} is discrete, and closed forms are found over real numbers")
            if (
                fact.op == "property"
                and fact.name == "positive definite"
                and put(fact.args[0], unknown, value, context) == value
            ):
                own += (build.rel(value.rows, r"\le", bound) for bound in rank_bounds(value)[:1])
            if fact.op == "rel":
                own.append(put(fact, unknown, value, context))
        found = {condition: truth(condition, context) for condition in own}
        if "never" not in found.values():
            kept.append(value)
            needs += (own for own in found if found[own] == "sometimes" and not _fails_only_at_its_edge(own, context))
    return kept, list(dict.fromkeys(needs))


def _fails_only_at_its_edge(condition: Term, context: Context) -> bool:
    """As a sample's variance is positive."""
    return condition.data == "<" and truth(build.rel(condition.args[0], r"\le", condition.args[1]), context) == "always"


def put(term: Term, unknown: Term, value: Term, context: Context) -> Term:
    """A value for `p_i` is one for every member."""
    term = with_definitions(term, context, lambda own: unknown.name in context.reach(own))
    bound = frozenset(node.args[1] for node in term.walk() if node.op == "sum")
    for own in [node for node in value.walk() if node.op == "sum" and node.args[1] in bound - unknown.free]:
        index = build.fresh_index(
            bound | term.free | value.free | {node.args[1] for node in value.walk() if node.op == "sum"}
        )
        body = build.substitute(own.args[0], {own.args[1]: index})
        value = rewrite(value, {own: build.over("sum", body, index, *own.args[2:])}.get)  # no Σᵢ inside Σᵢ
    members = (node for node in term.walk() if node.op == "sym" and node.name == unknown.name)
    is_general = all(index.op == "sym" for index in unknown.args)
    values = {
        own: build.substitute(value, dict(zip(unknown.args, own.args, strict=True))) for own in members if is_general
    }

    def visit(node: Term) -> Term:
        if node.op in ("diff", "at") and unknown in node.free:
            return build.at(node, unknown, value)
        return values.get(node) or (value if node == unknown else node.with_args(tuple(map(visit, node.args))))

    return visit(term)


def invertible(roots: Roots, value: Term, context: Context) -> list[str]:
    """Nothing is said of a positive definite matrix, nor of one of numbers, which has been inverted already."""
    found = (
        convexity(replace(roots.linear, scale=ONE), context.assuming(*positive_counts(value))) if roots.linear else None
    )
    is_definite = found is not None and not found.assumed and not found.may_be_singular
    doubtful = [own for own in roots.inverted if with_definitions(own, context).free and not is_definite]
    return [f"It needs {' and '.join(f'${to_latex(own)}$' for own in doubtful)} to be invertible."] if doubtful else []


def confirmed(equation: Term, context: Context) -> Check:
    left, right = (build.broadcast(side, equation.shape) for side in equation.args)
    return verify(left, right, context)


def merged(checks: Iterable[Check], method: str) -> Check:
    made = list(checks)
    return Check(max(check.max_relative_error for check in made), sum(check.points for check in made), method)

"""An `argmin` or an `argmax` that is being worked on: what every method of solving it shares."""

from fractions import Fraction

from derive.algebra.normal.decide import decide
from derive.algebra.simplifier import Simplifier
from derive.algebra.size import size
from derive.calculus.derivation import Check, Step
from derive.calculus.expressions.simplest import simplest
from derive.calculus.expressions.written import rewrite, with_definitions
from derive.calculus.gradient import differentiate
from derive.calculus.naming import FOR_COSTS, Names
from derive.calculus.solving.conditions import freed, positive_counts
from derive.calculus.solving.convexity import convexity, positive_if
from derive.calculus.solving.equations import put
from derive.calculus.solving.linear import Linear
from derive.calculus.solving.solution import Solution, proviso
from derive.calculus.verification import SAMPLES
from derive.core import build
from derive.core.context import Context, Definition, conjuncts
from derive.core.laws import LAWS
from derive.core.operators import apply, total
from derive.core.term import MINUS_ONE, ONE, TWO, ZERO, Term
from derive.errors import ShapeError, UnsupportedError
from derive.notation.latex.printer import to_latex
from derive.numeric.compare import compare

SHORT = 24  # a longer objective gets a name
NEAR, FAR = build.num(Fraction(1, 1000)), build.num(10**9)


class UnboundedError(UnsupportedError):
    """There is no optimum, though there may be one under a constraint."""


class Problem:
    """`facts` are what was assumed of the variable. `context` is without them, since the variable moves."""

    def __init__(self, term: Term, context: Context) -> None:
        self.term = term
        self.body, self.variable, *constraints = term.args
        if not self.body.is_scalar:
            raise ShapeError(
                f"only a scalar has a least or greatest value, and this is {build.describe(self.body.shape)}"
            )
        if self.variable.op != "sym":
            raise UnsupportedError("a closed form is found for a whole name, and not for one entry of it")
        self.name = to_latex(self.variable)
        self.constraints = [part for constraint in constraints for part in conjuncts(constraint)]
        self.given = context
        self.context, self.facts = freed(context, self.variable)
        if not self.moves(self.body):
            raise UnsupportedError(f"this does not depend on {self.name}, so every value is as good as any")
        self.facts += [own for own in self.constraints if own.op == "property"]
        self.constraints = [own for own in self.constraints if own.op != "property"]
        self.simplifier = Simplifier(self.context.assuming(*(fact for fact in self.facts if fact.op == "property")))
        self.sign, self.best = (ONE, "minimum") if term.op == "argmin" else (MINUS_ONE, "maximum")
        self.steps: list[Step] = []
        self.objective, self.formula = self.body, with_definitions(self.body, self.context, self.moves)
        self.needs: list[Term] = []
        if term.op == "argmax" and _is_product(self.formula):
            scale = build.mul(
                *(factor for factor in _factors(self.formula) if not self.moves(factor) and not _has_factorial(factor))
            )
            self.needs += positive_if(scale, self.context)
            self.objective, self.formula = apply("log", self.body), _logarithm(self.formula)
        self.formula = rewrite(self.formula, self._opened_logarithm)
        self.is_logarithm = self.objective is not self.body
        if self.is_logarithm or (size(self.body) > SHORT and not self.constraints):
            self._name_the_objective()
        self.simplifier.keep_signs_of([self.formula])
        self.slope = build.diff(self.objective, self.variable)

    def _name_the_objective(self) -> None:
        letters = (r"\ell", *FOR_COSTS) if self.is_logarithm else FOR_COSTS
        name = build.sym(Names(self.context.taken | self.context.reach(self.term)).take(letters))
        self.context = self.context.extended([Definition(name, self.objective)])
        rule = "take the logarithm" if self.is_logarithm else "name the objective"
        self.steps.append(Step(name, self.objective, rule, defines=True))
        self.objective = name

    def moves(self, term: Term) -> bool:
        return self.variable.name in self.context.reach(term)

    def _opened_logarithm(self, node: Term) -> Term | None:
        return _logarithm(node.args[0]) if node.op == "log" and self.moves(node) and _is_product(node.args[0]) else None

    def tidy(self, term: Term) -> Term:
        return self.simplifier.polish(self.simplifier.shorten(term))

    def gradient(self, formula: Term) -> Term:
        found = differentiate(build.diff(formula, self.variable), self.context)
        return self.tidy(found) if any(fact.op == "property" for fact in self.facts) else found

    def step(self, left: Term, right: Term, rule: str) -> None:
        normal = self.simplifier.normal
        if not any(step.left == left and normal(step.right) == normal(right) for step in self.steps):
            self.steps.append(Step(left, right, rule))

    def no_closed_form(self) -> UnsupportedError:
        return UnsupportedError(
            f"no closed form was found for where the gradient by {self.name} is zero; "
            "ask for the gradient, or for an update rule, instead"
        )

    def curvature(self, linear: Linear) -> tuple[list[Term], list[Term]]:
        """What must be assumed for a quadratic to have an optimum, and the matrices that may yet be singular."""
        found = convexity(linear, self.context.assuming(*positive_counts(self.formula)))
        if found is None:
            raise UnboundedError(f"there is no {self.best}: this is unbounded in {self.name}")
        return list(found.assumed), list(found.may_be_singular)

    def convex_if(self, assumed: list[Term]) -> str:
        subject = "The logarithm" if self.is_logarithm else "The objective"
        shape = "convex" if self.best == "minimum" else "concave"
        return f"{subject} is {shape}{f' if {proviso(assumed)}' * bool(assumed)}, so this is its {self.best}."

    def beats_others(self, result: Term, context: Context, objective: Term | None = None) -> Check | None:
        """No value that meets the facts of the context does better. With no facts, none does nearby or far away."""
        objective = objective or self.objective
        rivals = [self.variable]
        if not any(map(self.moves, context.facts)):
            rivals.append(build.add(result, build.mul(NEAR, self.variable)))
            rivals += [build.mul(FAR, self.variable)] if self.variable.is_scalar else []
        is_family = bool(self.variable.args) and any(fact.op == "rel" and self.moves(fact) for fact in context.facts)
        there = (
            put(objective, self.variable, result, context) if is_family else build.at(objective, self.variable, result)
        )
        best, points = build.mul(self.sign, there), 0
        for rival in rivals:
            other = build.mul(self.sign, build.at(objective, self.variable, rival))
            comparison = compare(best, r"\le", other, context, seed="closed form", samples=SAMPLES)
            if comparison.failed or (rival is self.variable and comparison.status != "holds"):
                return None
            points += comparison.held
        return Check(0.0, points, "other values")

    def is_proved_best(self, result: Term, context: Context) -> bool:
        best = put(self.formula, self.variable, result, context)
        return bool(decide(ZERO, r"\le", build.mul(self.sign, build.sub(self.formula, best)), context))

    def quadratic_value(self, formula: Term, result: Term) -> Term:
        """A quadratic at its optimum is its value at zero, plus half its slope there times the optimum."""
        origin = {self.variable: build.zeros(self.variable.shape)}
        constant = simplest(self.context.replace(formula, origin), self.simplifier)
        slope = self.context.replace(self.gradient(formula), origin)
        return build.add(constant, self.tidy(build.div(inner_product(slope, result), TWO)))

    def solution(self, values: list[Term], assumed: list[Term], check: Check, notes: list[str]) -> Solution:
        if unsaid := [need for need in self.needs if need not in assumed]:
            assumed, notes = [*assumed, *unsaid], [*notes, f"It needs {proviso(unsaid)}."]
        context = self.context.assuming(*assumed) if assumed else self.context
        return Solution(self.term, values[0], tuple(self.steps), (), context, check, tuple(notes), tuple(values[1:]))

    def relaxed(self, *constraints: Term) -> "Problem":
        """The same with other constraints."""
        other = Problem(Term(self.term.op, (self.body, self.variable, *constraints), None, self.term.shape), self.given)
        other.term, other.facts, other.simplifier = self.term, list(self.facts), self.simplifier
        return other


def inner_product(left: Term, right: Term) -> Term:
    return build.dot(left, right) if right.is_vector else total(build.mul(left, right))


def _is_product(term: Term) -> bool:
    """As a likelihood is."""
    if term.op == "mul":
        is_negative = any(factor.op == "num" and factor.value < 0 for factor in term.args)
        return not is_negative and any(map(_is_product, term.args)) and all(factor.op != "add" for factor in term.args)
    return term.op in ("prod", "pdf") or (term.op == "exp" and term.is_scalar) or _is_power(term)


def _factors(term: Term) -> list[Term]:
    parts = term.args if term.op == "mul" else term.args[:1] if term.op == "prod" else ()
    return [factor for part in parts for factor in _factors(part)] or [term]


def _has_factorial(term: Term) -> bool:
    return any(node.op == "gamma" for node in term.walk())


def _is_power(term: Term) -> bool:
    return term.op == "pow" and term.is_scalar and bool(term.args[1].free)


def _logarithm(term: Term) -> Term:
    """Up to a constant, wherever the term is positive."""
    if term.op == "prod":
        return build.over("sum", _logarithm(term.args[0]), *term.args[1:])
    if term.op == "mul" and term.is_scalar:
        return build.add(*map(_logarithm, term.args))
    if _is_power(term) or (term.op == "pow" and term.is_scalar and term.args[1].op == "num" and term.args[1].value % 2):
        return build.mul(term.args[1], _logarithm(term.args[0]))
    if term.op == "pdf" and term.args[1].op == "law":
        value, law = term.args
        return LAWS[law.name].log_density(value, *law.args)
    return term.args[0] if term.op == "exp" else apply("log", term)

"""Minimisers in closed form: quadratics, the soft threshold, and a scalar whose derivative has one root."""

from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

from derive.algebra.normal.decide import decide
from derive.algebra.simplifier import Simplifier
from derive.algebra.size import size
from derive.calculus.derivation import Check, Derivation, Step
from derive.calculus.expressions.exact import literal
from derive.calculus.expressions.written import rewrite, with_definitions, written_out
from derive.calculus.gradient import differentiate
from derive.calculus.solving.linear import Linear, convexity, linear_form, lone_root
from derive.calculus.verification import SAMPLES, FailedCheckError, verify
from derive.core import build
from derive.core.context import Context
from derive.core.operators import apply
from derive.core.term import ONE, TRUE, ZERO, Term
from derive.errors import DeriveError, ShapeError, UnsupportedError
from derive.notation.latex.printer import to_latex
from derive.numeric.compare import compare

NUDGE = build.num(Fraction(1, 1000))
_OPTIMA = ("argmin", "argmax")
_PENALTY = build.sym("the L1 norm")


def minimise(term: Term, context: Context) -> Derivation:
    """`term` is an `argmin` or an `argmax`. What had to be assumed is in the notes, and in the result's context."""
    return _problem(term, context, certain=False).solved()


def with_optima(terms: tuple[Term, ...], context: Context) -> tuple[tuple[Term, ...], Context]:
    """Each `argmin` and `argmax`, in the terms and in the definitions, by its closed form.

    One is left as it is unless its objective is shown to be convex with nothing more assumed.
    """

    def solved(node: Term) -> Term | None:
        if node.op == "at" and node.args[2].op in _OPTIMA:  # a least or greatest value
            return node.with_args((*node.args[:2], put_in(node.args[2])))
        if node.op in _OPTIMA:
            with suppress(DeriveError):
                derivation = _problem(node, context, certain=True).solved()
                return derivation.result if derivation.context.facts == context.facts else None
        return None

    def put_in(term: Term) -> Term:
        return rewrite(term, solved) if any(node.op in _OPTIMA for node in term.walk()) else term

    definitions = {
        name: tuple(own if (body := put_in(own.body)) is own.body else replace(own, body=body) for own in members)
        for name, members in context.definitions.items()
    }
    changed = context if definitions == context.definitions else replace(context, definitions=definitions)
    return tuple(map(put_in, terms)), changed


def _problem(term: Term, context: Context, certain: bool) -> "_Problem":
    """With `certain`, a stationary point that is only tested to be the best is refused."""
    body, variable = term.args
    if not body.is_scalar:
        raise ShapeError(f"only a scalar has a least or greatest value, and this is {build.describe(body.shape)}")
    if variable.op != "sym":
        raise UnsupportedError("a closed form is found for a whole name, and not for one entry of it")
    if variable.data not in context.reach(body):
        raise UnsupportedError(f"this does not depend on {build.spell(variable)}, so every value is as good as any")
    return _Problem(term, context, certain)


class _Problem:
    def __init__(self, term: Term, context: Context, certain: bool) -> None:
        self.certain = certain
        self.term = term
        self.body, self.variable = term.args
        self.given = context
        free = tuple(fact for fact in context.facts if not self._moves(fact))
        definitions = {
            name: own for name, own in context.definitions.items() if name != self.variable.data or "#" in name
        }
        self.context = replace(context, facts=free, definitions=definitions)
        self.simplifier = Simplifier(self.context)
        self.sign = ONE if term.op == "argmin" else build.neg(ONE)
        self.best = "minimum" if term.op == "argmin" else "maximum"
        self.formula = with_definitions(self.body, self.context, self._moves)
        self.simplifier.keep_signs_of([self.formula])
        self.slope = build.diff(self.body, self.variable)
        self.steps: list[Step] = []

    def _moves(self, term: Term) -> bool:
        return self.variable.data in self.given.reach(term)

    def _tidy(self, term: Term) -> Term:
        return self.simplifier.polish(self.simplifier.shorten(term))

    def _gradient(self, formula: Term) -> Term:
        return differentiate(build.diff(formula, self.variable), self.context)

    def _step(self, left: Term, right: Term, rule: str) -> None:
        normal = self.simplifier.normal
        if not any(step.left == left and normal(step.right) == normal(right) for step in self.steps):
            self.steps.append(Step(left, right, rule))

    def solved(self) -> Derivation:
        smooth = rewrite(self.formula, lambda node: _PENALTY if self._is_l1_norm(node) else None)
        if _PENALTY in smooth.free:
            return self._soft_threshold(smooth)
        gradient = self._gradient(self.formula)
        self._step(self.slope, gradient, "differentiate")
        if not self._moves(gradient):
            raise UnsupportedError(f"there is no single {self.best}: this is linear in {build.spell(self.variable)}")
        linear = linear_form(build.mul(self.sign, gradient), self.variable, self.simplifier)
        if linear is not None:
            return self._quadratic(linear)
        root = lone_root(gradient, self.variable, self.given) if self.variable.is_scalar else None
        if root is None or self.certain:
            raise self._no_closed_form()
        return self._lone_root(self._tidy(root))

    def _no_closed_form(self) -> UnsupportedError:
        name = build.spell(self.variable)
        return UnsupportedError(
            f"no closed form was found: the gradient is not of the form A {name} - b; "
            f"ask for the gradient, or for an update rule, instead"
        )

    def _quadratic(self, linear: Linear) -> Derivation:
        if not linear.is_scalar:
            self._step(self.slope, linear.collected(self.variable, self.sign), "collect terms")
        result = linear.solution(self.simplifier)
        if self.variable.is_scalar and any(node.op == "sum" for node in self.formula.walk()):
            result = written_out(result, self.context, literals=False)  # as the question was
        self.steps.append(Step(self.term, result, "set to zero, and solve"))
        assumed, notes = self._curvature(linear)
        if numbers := literal(with_definitions(result, self.context), self.context):
            self.steps.append(Step(self.term, result := numbers, "work out the entries"))
            notes = notes[: 1 + bool(numbers.free)]  # a matrix of numbers has just been inverted
        check = verify(build.at(self.slope, self.variable, result), build.zeros(self.variable.shape), self.context)
        return self._derivation(result, self._assuming(assumed), check, notes)

    def _curvature(self, linear: Linear) -> tuple[list[Term], list[str]]:
        found = convexity(linear, self._assuming(self._counts()))
        if found is None:
            raise UnsupportedError(f"there is no {self.best}: this is unbounded in {build.spell(self.variable)}")
        notes = self._convex_if(list(found.assumed))
        if found.may_be_singular:
            matrices = " and ".join(f"${to_latex(matrix)}$" for matrix in found.may_be_singular)
            notes.append(f"It needs {matrices} to be invertible; otherwise the {self.best} is at more than one point.")
        return list(found.assumed), notes

    def _counts(self) -> list[Term]:
        """That each size, and each number of terms, is positive, which goes without saying."""
        nodes = list(self.formula.walk())
        counts = [count for node in nodes for count in (*node.shape, *(node.args[3:] if node.op == "sum" else ()))]
        return [build.rel(ZERO, "<", count) for count in dict.fromkeys(counts) if count.op == "sym"]

    def _assuming(self, conditions: list[Term]) -> Context:
        return self.context.assuming(*conditions)

    def _derivation(self, result: Term, context: Context, check: Check, notes: list[str]) -> Derivation:
        if (
            len(self.context.facts) < len(self.given.facts)
            and context.facts[: len(self.given.facts)] != self.given.facts
        ):
            notes.append(f"What was assumed of ${to_latex(self.variable)}$ itself is not taken as a constraint.")
        return Derivation(self.term, result, tuple(self.steps), (), context, check, tuple(notes))

    def _is_l1_norm(self, node: Term) -> bool:
        variable = self.variable
        if node.op == "sum" and variable.is_vector:
            return node.args == (apply("abs", build.entry(variable, node.args[1])), node.args[1], ONE, variable.rows)
        return node == apply("norm", variable, ONE) or (variable.is_scalar and node == apply("abs", variable))

    def _soft_threshold(self, smooth: Term) -> Derivation:
        cost = build.mul(self.sign, smooth)
        weight = self._tidy(differentiate(build.diff(cost, _PENALTY), self.context))
        if _PENALTY in weight.free:  # as in |w|^2, which has no kink
            squares = {build.power(_PENALTY, build.num(2)): build.power(self.variable, build.num(2))}
            plain = build.substitute(smooth, squares) if self.variable.is_scalar else smooth
            if _PENALTY in plain.free:
                raise self._no_closed_form()
            self.formula = plain
            return self.solved()
        plain = build.substitute(smooth, {_PENALTY: ZERO})
        linear = linear_form(build.mul(self.sign, self._gradient(plain)), self.variable, self.simplifier)
        if linear is None or self._moves(weight):
            raise self._no_closed_form()
        if not linear.is_scalar:
            raise UnsupportedError(
                "with an L1 penalty there is a closed form only where the entries do not interact, "
                r"as in \frac{1}{2}\|w - z\|^2 + \lambda\|w\|_1"
            )
        centre, threshold, gain = linear.solution(self.simplifier), self._tidy(build.div(weight, linear.scale)), ONE
        if size(pull := self._tidy(build.mul(linear.scale, centre))) < size(centre):
            centre, threshold, gain = pull, weight, self._tidy(build.inverse(linear.scale))
        slope = build.add(self._gradient(plain), build.mul(self.sign, weight, apply("sign", self.variable)))
        self._step(self.slope, slope, "differentiate away from zero")
        if self.variable.is_scalar:
            above, below = build.sub(centre, threshold), build.add(centre, threshold)
            sides = (
                build.mul(gain, above),
                build.rel(above, ">", ZERO),
                build.mul(gain, below),
                build.rel(below, "<", ZERO),
            )
            self.steps.append(Step(self.term, build.cases(*sides, ZERO, TRUE), "solve on each side"))
        shrunk = apply("max", build.sub(apply("abs", centre), threshold), ZERO)
        result = build.mul(gain, apply("sign", centre), shrunk)
        self.steps.append(Step(self.term, result, "soft threshold"))
        if decide(weight, "<", ZERO, self.context):
            raise UnsupportedError("the L1 term has a negative weight here, so the soft threshold does not apply")
        assumed, notes = self._curvature(linear)
        if not decide(ZERO, r"\le", weight, self._assuming([*assumed, *self._counts()])):
            assumed.append(build.rel(ZERO, r"\le", weight))
            notes = self._convex_if(assumed)
        small = build.rel(apply("abs", centre), r"\le", threshold)
        notes.append(f"It is exactly zero where ${to_latex(small)}$.")
        context = self._assuming(assumed)
        check = self._beats_others(result, context)
        if check is None:
            raise FailedCheckError("the result failed its check, so it is not shown; this is a fault in derive")
        return self._derivation(result, context, check, notes)

    def _convex_if(self, assumed: list[Term]) -> list[str]:
        shape = "convex" if self.best == "minimum" else "concave"
        return [f"The objective is {shape}{_proviso(' if', assumed)}, so this is its {self.best}."]

    def _lone_root(self, result: Term) -> Derivation:
        self.steps.append(Step(self.term, result, "set to zero, and solve"))
        names = sorted((name for name in result.free if name.is_scalar and not name.args), key=lambda name: name.data)
        for assumed in ([], [build.rel(ZERO, "<", name) for name in names]):
            context = self.given.assuming(*assumed)
            if self._beats_others(result, context):
                with suppress(FailedCheckError):
                    check = verify(build.at(self.slope, self.variable, result), ZERO, context)
                    note = f"That this stationary point is the {self.best} was tested at random values, and not proved"
                    return self._derivation(result, context, check, [f"{note}{_proviso(', with', assumed)}."])
        raise UnsupportedError(f"the derivative is zero at {to_latex(result)}, but that is not always the {self.best}")

    def _beats_others(self, result: Term, context: Context) -> Check | None:
        """No value does better, whether it is anywhere or close by."""
        best, points = build.mul(self.sign, build.at(self.body, self.variable, result)), 0
        for rival in (self.variable, build.add(result, build.mul(NUDGE, self.variable))):
            other = build.mul(self.sign, build.at(self.body, self.variable, rival))
            comparison = compare(best, r"\le", other, context, seed="closed form", samples=SAMPLES)
            if comparison.status != "holds":
                return None
            points += comparison.held
        return Check(0.0, points, "other values")


def _proviso(opening: str, conditions: list[Term]) -> str:
    return f"{opening} {' and '.join(f'${_spell(condition)}$' for condition in conditions)}" if conditions else ""


def _spell(condition: Term) -> str:
    if condition.op == "rel" and condition.args[0] == ZERO:
        return to_latex(condition.args[1]) + (" > 0" if condition.data == "<" else r" \ge 0")
    return to_latex(condition)

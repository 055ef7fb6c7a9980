"""Derivatives: gradients, Jacobians, Hessians and single entries."""

from dataclasses import dataclass, field, replace

from derive.algebra.simplifier import Simplifier
from derive.algebra.size import size
from derive.calculus.dependence import Dependence, Kind
from derive.calculus.derivation import Derivation, Step
from derive.calculus.jacobian import matrix_of
from derive.calculus.lecture import inner_matrices, lecture
from derive.calculus.naming import FOR_COSTS, FOR_PARTS, Names
from derive.calculus.preparation import Preparation
from derive.calculus.pullbacks import ROUND_NORMS, STEPPED, describe, describe_chain
from derive.calculus.reverse import Reverse
from derive.calculus.sweep import Sweep, Trail
from derive.calculus.verification import verify
from derive.core import build
from derive.core.build import diff, transpose
from derive.core.context import Context, Definition, names_in
from derive.core.term import ONE, Term
from derive.errors import LimitError, UnsupportedError

MAX_RESULT_SIZE = 100_000
FEW_NAMES = 2  # with no more than these, the result is also tried without any
NAME_COST = 4
ONE_LINE = 32


@dataclass(frozen=True)
class Worked:
    """A derivative that has not been checked yet."""

    result: Term
    steps: tuple[Step, ...] = ()
    where: tuple[Definition, ...] = ()
    trail: Trail = field(default_factory=Trail)
    depths: tuple[Term, ...] = ()


def gradient(cost: Term, variable: Term, context: Context) -> Derivation:
    """The derivative of `cost` by `variable`, shaped as `build.diff` says, and checked by finite differences."""
    subject = diff(cost, variable)
    if moved := context.random & set(names_in(variable, top=True)):  # a parameter, though it stands in an expectation
        context = replace(context, random=context.random - moved)
    worked = work(cost, variable, context, explain=True)
    named = [Definition(step.left, step.right) for step in worked.steps if step.defines]
    known = {definition.target for definition in worked.where}
    extended = context.extended([*(d for d in named if d.target not in known), *worked.where])
    check = verify(subject, worked.result, extended, worked.depths)
    return Derivation(
        subject, worked.result, worked.steps, worked.where, extended, check, _notes(worked, subject, context)
    )


def differentiate(term: Term, context: Context) -> Term:
    """The term with every `diff` in it worked out: unchecked, with no steps and no new names.

    Derivatives of unknown functions stay as `diff`. Raises UnsupportedError where there is no rule, and for a
    recurrence of unknown length, whose answer needs a name.
    """
    if not any(node.op == "diff" for node in term.walk()):
        return term
    return Preparation(context, None, _unnamed).opened(term)


def _notes(worked: Worked, subject: Term, context: Context) -> tuple[str, ...]:
    found = []
    if ROUND_NORMS.intersection(worked.trail.kinks):
        found.append("A norm has no derivative where its argument is zero. There, zero is a subgradient of it.")
    if kinks := [kink for kink in dict.fromkeys(worked.trail.kinks) if kink not in ROUND_NORMS]:
        found.append(f"At a kink ({', '.join(kinks)}) there is no derivative, and this gives a subgradient.")
    written = [subject, *(d.body for name in context.reach(subject) for d in context.definitions.get(name, ()))]
    if worked.trail.jumps and any(node.op in STEPPED for term in written for node in term.walk()):
        found.append("A step function has derivative zero, except at its jumps, where it has none.")
    if "unknown function" in worked.trail.rules:
        found.append("The derivative of a function that has no formula is kept as a term.")
    return (*found, *worked.trail.remarks)


def _unnamed(context: Context, body: Term, variable: Term) -> Term:
    worked = work(body, variable, context, explain=False)
    if worked.where:
        raise UnsupportedError("this derivative runs through a recurrence of unknown length; ask for it by itself")
    return worked.result


def work(body: Term, variable: Term, context: Context, explain: bool) -> Worked:
    """With `explain`, there are steps, and adjoints may get names."""
    whole = variable.args[0] if variable.op in ("entry", "row", "column") else variable
    if whole.op != "sym":
        raise UnsupportedError("a derivative is taken by a name, or by an entry, row or column of one")
    problem = _Problem(body, variable, whole, context, explain)
    if body.is_scalar and variable is whole:
        worked = problem.gradient() if explain else problem.plainly(problem.formula, ONE)
        return replace(worked, result=problem.simplifier.polish(worked.result))
    worked = problem.by_probe()
    result = problem.simplifier.polish(worked.result)
    if not explain:
        return replace(worked, result=result)
    rule = (describe_chain if len(set(worked.trail.rules)) > 1 else describe)(worked.trail.rules)
    return replace(
        worked, result=result, steps=(*problem.opening(), *worked.steps, Step(diff(body, variable), result, rule))
    )


class _Problem:
    def __init__(self, body: Term, variable: Term, whole: Term, context: Context, explain: bool) -> None:
        self.body = body
        self.variable = variable
        self.context = context
        self.prepare = Preparation(context, variable, _unnamed)
        self.dependence = Dependence(whole, context, self.prepare, opens_losses=not explain)
        is_cost = body.is_scalar and variable is whole
        self.named = (
            is_cost and body.op == "sym" and Dependence(whole, context, self.prepare).kind(body) is Kind.DEFINED
        )
        self.written = (context.unfold(body) or body) if self.named or body.op == "call" else body
        self.formula = self.prepare(self.written if self.named else body)
        self.dependence.live(self.formula)
        reached = context.reach(self.written)
        self.taken = context.taken | reached | set(names_in(body)) | set(names_in(variable))
        self.simplifier = Simplifier(context, [name for name in context.definitions if name in reached])
        self.simplifier.keep_signs_of([self.formula, *self.dependence.bodies()])
        for call, value in self.prepare.calls.items():
            if call != body and whole not in call.args and size(call) <= size(value) + 1:
                self.simplifier.folds.exact[self.simplifier.normal(value)] = call

    def _sweep(self) -> Sweep:
        return Sweep(self.dependence, self.simplifier, Names(self.taken))

    def _run(self, reverse: Reverse, formula: Term, seed: Term) -> Worked:
        result = reverse.run(formula, seed)
        if size(result) > MAX_RESULT_SIZE:
            raise LimitError(f"this derivative would take more than {MAX_RESULT_SIZE:,} symbols to write")
        return Worked(result, tuple(reverse.steps), tuple(reverse.where), reverse.trail, tuple(reverse.depths))

    def plainly(self, formula: Term, seed: Term) -> Worked:
        return self._run(Reverse(self._sweep(), None, naming=False), formula, seed)

    def opening(self) -> list[Step]:
        """The first derivative, before the second."""
        if self.body.op != "diff" or self.formula == self.body:
            return []
        first = Step(self.body, self.formula, "first derivative")
        return [first, Step(diff(self.body, self.variable), diff(self.formula, self.variable), "substitute")]

    def gradient(self) -> Worked:
        layered = self.dependence.is_layered(self.formula)
        worked = self._attempt(layered, naming=True)
        if 0 < len(worked.where) <= FEW_NAMES and not worked.depths:
            plain = self._attempt(layered, naming=False)
            length = size(worked.result) + sum(size(definition.body) + NAME_COST for definition in worked.where)
            worked = (
                plain
                if size(plain.result) <= max(min(length, ONE_LINE), length - 2 * NAME_COST * len(worked.where))
                else worked
            )
        if layered:
            return worked
        left = diff(self.body, self.variable)
        result = self.simplifier.polish(worked.result)
        steps = [*worked.steps, *self.opening()]
        if self.body.op != "diff" and self.written != self.body:
            steps.append(Step(left, diff(self.written, self.variable), "definition"))
        if self._is_rewritten():
            steps.append(
                Step(left, diff(self.simplifier.polish(self.formula), self.variable), "sums as matrix products")
            )
        sweep = self._sweep()
        inner = inner_matrices(sweep, self.formula) if self.variable.is_matrix and not worked.where else []
        if 0 < len(inner) <= FEW_NAMES and not self.dependence.bodies():
            return replace(worked, steps=(*steps, *self._by_parts(inner, left, result)))
        return replace(worked, steps=(*steps, *lecture(sweep, left, self.formula, result)))

    def _by_parts(self, inner: list[Term], left: Term, result: Term) -> list[Step]:
        """The chain rule through new names for those parts of the cost."""
        names = Names(self.taken)
        parts = {part: build.sym(names.take(FOR_PARTS[part.is_matrix]), shape=part.shape) for part in inner}
        context = self.context.extended(Definition(name, part) for part, name in parts.items())
        outer = build.substitute(self.formula, parts)
        dependence = Dependence(self.variable, context, self.prepare)
        reverse = Reverse(Sweep(dependence, self.simplifier, names), outer, naming=False)
        reverse.run(outer, ONE)
        whole = diff(outer, self.variable)
        chain = next(step for step in reverse.steps if step.left == whole)
        return [
            *(Step(name, part, "name the inner part", defines=True) for part, name in parts.items()),
            *(step for step in reverse.steps if step.left != whole),
            Step(left, chain.right, chain.rule),
            Step(left, result, "substitute and simplify"),
        ]

    def _is_rewritten(self) -> bool:
        before, after = (sum(node.op == "sum" for node in term.walk()) for term in (self.written, self.formula))
        return after < before and not any(name.args for name in self.formula.free - self.written.free)

    def _attempt(self, layered: bool, naming: bool) -> Worked:
        sweep = self._sweep()
        opening = []
        label = self.body if layered else None
        if layered and self.body.op not in ("sym", "call"):
            label = build.sym(sweep.names.take(FOR_COSTS))
            opening.append(Step(label, self.body, "name the cost", defines=True))
        if label and self._is_rewritten():
            opening.append(Step(label, self.simplifier.polish(self.formula), "sums as matrix products"))
        worked = self._run(Reverse(sweep, label, naming), self.formula, ONE)
        return replace(worked, steps=(*opening, *worked.steps))

    def by_probe(self) -> Worked:
        """Reverse mode gives the derivative's product with any array. The derivative itself is read off from that."""
        body, variable, simplifier = self.body, self.variable, self.simplifier
        probe = ONE if body.is_scalar else build.sym("probe", shape=body.shape)
        index = Names(self.taken).index(body, variable)

        def collected(g: Term) -> Term:
            if not (g.is_vector and probe.is_vector) or size(g) <= 2 * NAME_COST:
                return g
            matrix = simplifier.shorten(matrix_of(g, probe, index))
            return min(g, simplifier.normal(build.matmul(matrix, probe)), key=lambda t: (t is g) + size(t) // 2)

        worked = self._run(Reverse(self._sweep(), None, naming=False, tidy=collected), self.formula, probe)
        if worked.where and not body.is_scalar:
            raise UnsupportedError("only a scalar can be differentiated through a recurrence of unknown length")
        product = worked.result
        if variable.op != "sym":
            product = simplifier.shorten(variable.with_args((product, *variable.args[1:])))
        if variable.is_scalar and not body.is_scalar:
            product = work(product, probe, self.context, explain=False).result
        elif not body.is_scalar:
            product = transpose(matrix_of(product, probe, index))
        return replace(worked, result=simplifier.finish(product))

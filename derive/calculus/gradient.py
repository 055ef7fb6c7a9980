"""Derivatives: gradients, Jacobians, Hessians and single entries."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from derive.algebra.simplifier import Simplifier
from derive.algebra.size import size
from derive.algebra.state import summands
from derive.calculus.dependence import Dependence, Kind
from derive.calculus.derivation import Derivation, Step
from derive.calculus.jacobian import matrix_of
from derive.calculus.kinks import Ties
from derive.calculus.naming import FOR_COSTS, FOR_PARTS, Glossary, Names
from derive.calculus.preparation import Preparation
from derive.calculus.presentation import Worked, notes, presented
from derive.calculus.pullbacks import describe, describe_chain, rule_name
from derive.calculus.reverse import Reverse
from derive.calculus.sites import Site
from derive.calculus.steps import Adjoints, Chain
from derive.calculus.verification import verify
from derive.core import build
from derive.core.build import diff, transpose
from derive.core.context import Context, Definition, names_in
from derive.core.laws import LAWS
from derive.core.term import BINDERS, ONE, Term
from derive.errors import LimitError, UnsupportedError

MAX_RESULT_SIZE = 100_000
FEW_NAMES = 2  # with no more than these, the result is also tried without any
FEW_INDEXED_NAMES = 5
NAME_COST = 4
ONE_LINE = 32
SHORT_COST = 12  # one that is written out under each derivative, and gets no name
MATRIX_FORM_GAIN = 0.75  # index form must be shorter than this share of matrix form


def gradient(cost: Term, variable: Term, context: Context) -> Derivation:
    """The derivative of `cost` by `variable`, shaped as `build.diff` says, and checked by finite differences."""
    return gradients(cost, [variable], context)[0]


def gradients(cost: Term, variables: Sequence[Term], context: Context) -> list[Derivation]:
    """One backward pass serves all the plain names among them. The first of those has the steps that they share."""
    moved = {name for variable in variables for name in names_in(variable, top=True)}
    if context.random & moved:  # a parameter, though it stands in an expectation
        context = replace(context, random=context.random - moved)
    distinct = list(dict.fromkeys(variables))
    plain = [own for own in distinct if cost.is_scalar and own.op == "sym" and not context.lookup(own)]
    found: dict[Term, Derivation] = {}
    for group in filter(None, (plain, *([own] for own in distinct if own not in plain))):
        for variable, worked in zip(group, _explained(cost, group, context), strict=True):
            subject, extended = diff(cost, variable), context.extended(worked.named)
            check = verify(subject, worked.result, extended, worked.depths)
            remarks = notes(worked, subject, context)
            found[variable] = Derivation(subject, worked.result, worked.steps, worked.where, extended, check, remarks)
        context = replace(context, taken=extended.taken)
    return [found[variable] for variable in variables]


def differentiate(term: Term, context: Context) -> Term:
    """The term with every `diff` in it worked out: unchecked, with no steps and no new names.

    Derivatives of unknown functions stay as `diff`. Raises UnsupportedError where there is no rule, and for a
    recurrence of unknown length, whose answer needs a name.
    """
    if "diff" not in term.ops:
        return term
    return Preparation(context, (), _unnamed).opened(term)


def work(body: Term, variable: Term, context: Context, explain: bool) -> Worked:
    """With `explain`, there are steps, and adjoints may get names."""
    if explain:
        return _explained(body, [variable], context)[0]
    problem = _Problem(body, [variable], context, explain=False)
    if not problem.is_gradient:
        return problem.by_probe()
    attempt = problem.attempt(holds=False)
    return Worked(problem.simplifier.polish(attempt.results[0]), attempt.reverse, tuple(attempt.reverse.where))


def _unnamed(context: Context, body: Term, variable: Term) -> Term:
    worked = work(body, variable, context, explain=False)
    if worked.named:
        raise UnsupportedError("this derivative runs through a recurrence of unknown length; ask for it by itself")
    return worked.result


@dataclass(frozen=True)
class _Attempt:
    problem: "_Problem"
    reverse: Reverse
    results: list[Term]

    @property
    def length(self) -> int:
        return sum(map(size, self.results)) + sum(size(own.body) + NAME_COST for own in self.reverse.where)


def _explained(body: Term, variables: Sequence[Term], context: Context) -> list[Worked]:
    problem = _Problem(body, variables, context, explain=True)
    if not problem.is_gradient:
        return presented([problem.by_probe()], problem.names(), problem.simplifier)
    best = problem.shortest()
    if problem.is_indexed and best.length > ONE_LINE:
        by_index = _Problem(body, variables, context, explain=True, lifts=False).shortest()
        share = 1 if "stack" in best.results[0].ops else MATRIX_FORM_GAIN
        best = by_index if by_index.length <= share * best.length else best
    return presented(best.problem.told(best), best.reverse.names, best.problem.simplifier)


class _Problem:
    def __init__(
        self, body: Term, variables: Sequence[Term], context: Context, explain: bool, lifts: bool = True
    ) -> None:
        wholes = [own.args[0] if own.op in ("entry", "row", "column") else own for own in variables]
        if any(whole.op != "sym" for whole in wholes):
            raise UnsupportedError("a derivative is taken by a name, or by an entry, row or column of one")
        if context.is_complex(body):
            raise UnsupportedError("the rules of calculus here are for real numbers, and this may be complex")
        self.body = body
        self.variables = variables
        self.context = context
        self.explain = explain
        self.prepare = Preparation(context, variables, _unnamed, lifts)
        self.dependence = Dependence(wholes, context, self.prepare, opens_losses=not explain)
        self.is_gradient = body.is_scalar and wholes == list(variables)
        is_named = self.is_gradient and body.op == "sym"
        is_named = is_named and Dependence(wholes, context, self.prepare).kind(body) is Kind.DEFINED
        is_named = is_named or (body.op == "call" and self.dependence.body(body) is not body)
        self.written = (context.unfold(body) or body) if is_named else body
        self.formula = self.prepare(self.written)
        self.dependence.live(self.formula)
        self.ties = Ties(self._formulas, self.dependence.live)
        reached = context.reach(self.written)
        self.near = reached.union(names_in(body), *map(names_in, variables))
        laws = (node for term in self._formulas() for node in term.walk() if node.op == "law")
        required = [fact for law in laws for fact in LAWS[law.name].requires(*law.args) if fact.op == "property"]
        known = [name for name in context.definitions if name in reached]
        self.simplifier = Simplifier(context.assuming(*required) if required else context, known, lifts)
        self.simplifier.reserved = self.prepare.reserved
        self.simplifier.keep_signs_of(self._formulas())
        for call, value in self.prepare.calls.items():
            is_of_variable = not set(wholes).isdisjoint(call.args) and "@" not in call.name
            if call != body and not is_of_variable and value.args and size(call) <= size(value) + 1:
                self.simplifier.folds.exact[self.simplifier.normal(value)] = call

    def _formulas(self) -> list[Term]:
        return [self.formula, *self.dependence.bodies()]

    def names(self) -> Names:
        return Names(self.context.taken | self.near, self.near)

    @property
    def is_indexed(self) -> bool:
        """Whether something on the way to the variables is defined entry by entry, or member by member."""
        moving = self.dependence.moving()
        families = (name for name in moving if self.dependence.kind(name) is Kind.DEFINED)
        return any(
            (found := self.context.lookup(name)) and (found[0].body.op == "stack" or (name.is_scalar and found[1]))
            for name in families
        )

    def _run(self, formula: Term, seed: Term, holds: bool, tidy: Callable[[Term], Term] | None = None) -> _Attempt:
        names = self.names()
        glossary = Glossary(names, self.simplifier.polish) if self.explain and tidy is None else None
        reverse = Reverse(
            self.dependence, self.simplifier, names, self.ties, glossary, holds, tidy=tidy or (lambda g: g)
        )
        # A quotient that has a name, as Rayleigh's does, comes back in its own derivative.
        is_quotient = self.explain and self.body.op == "sym" and formula.op == "mul" and self.written is not self.body
        reverse.run(
            Site(formula),
            seed,
            self.body if is_quotient and rule_name(formula, self.dependence.live) == "product rule" else None,
        )
        first = summands(formula)[0].free
        results = [reverse.result(variable, variable not in first) for variable in self.dependence.variables]
        if max(map(size, results)) > MAX_RESULT_SIZE:
            raise LimitError(f"this derivative would take more than {MAX_RESULT_SIZE:,} symbols to write")
        return _Attempt(self, reverse, results)

    def attempt(self, holds: bool) -> _Attempt:
        return self._run(self.formula, ONE, holds)

    def shortest(self) -> _Attempt:
        """With names for its adjoints, unless it is about as short without."""
        named = self.attempt(holds=True)
        count = sum(move.is_named for move in named.reverse.moves)
        few = FEW_INDEXED_NAMES if self.is_indexed else FEW_NAMES
        if not 0 < count <= few or any(move.recurrences for move in named.reverse.moves) or len(self.variables) > 1:
            return named
        plain = self.attempt(holds=False)
        return (
            plain if plain.length <= max(min(named.length, ONE_LINE), named.length - 2 * NAME_COST * count) else named
        )

    def _opening(self) -> list[Step]:
        """The first derivative, before the second."""
        if self.body.op != "diff" or self.formula == self.body:
            return []
        first, (variable,) = Step(self.body, self.formula, "first derivative"), self.variables[:1]
        return [first, Step(diff(self.body, variable), diff(self.formula, variable), "substitute")]

    def _rewriting(self) -> str:
        """What was done to the cost before any derivative was taken, if that is worth a step."""
        nodes = list(self.written.walk())
        if self.prepare.rules and any(node.op in ("average", "divergence", "expect") for node in nodes):
            return ", ".join(self.prepare.rules)
        if any(node.op == "kron" for node in nodes) and "kron" not in self.formula.ops:
            return "Kronecker product"
        is_lifted = sum(node.op == "sum" for node in self.formula.walk()) < sum(node.op == "sum" for node in nodes)
        is_plain = not any(name.args for name in self.formula.free - self.written.free)
        return "sums as matrix products" if is_lifted and is_plain else ""

    def told(self, attempt: _Attempt) -> list[Worked]:
        reverse, polish = attempt.reverse, self.simplifier.polish
        results = list(map(polish, attempt.results))
        is_listed = "stack" in results[0].ops and not self.variables[0].is_vector
        if len(results) == 1 and not (
            self.dependence.is_layered(self.formula) or (is_listed and self.dependence.bodies())
        ):
            named, steps = self._as_a_chain(reverse, results[0])
            return [Worked(results[0], reverse, (*reverse.where, *named), tuple(steps))]
        label, named, opening = self._label(self.body, reverse.names)
        if rule := self._rewriting():
            opening.append(Step(label, polish(self.formula), rule))
        adjoints = Adjoints(reverse, label)
        shared = [*opening, *adjoints.shared()]
        found = []
        for variable, result, shown in zip(self.variables, attempt.results, results, strict=True):
            own = adjoints.derivative(
                Site(variable), [part for part in reverse.ends if part.site.node == variable], result
            )
            found.append(
                Worked(shown, reverse, (*named, *reverse.where), (*shared, *own[:-1], replace(own[-1], right=shown)))
            )
            shared = []
        return found

    def _label(self, cost: Term, names: Names) -> tuple[Term, list[Definition], list[Step]]:
        if cost.op in ("sym", "call"):
            return cost, [], []
        label = build.sym(names.take(FOR_COSTS))
        return label, [Definition(label, cost)], [Step(label, cost, "name the cost", defines=True)]

    def _as_a_chain(self, reverse: Reverse, result: Term) -> tuple[list[Definition], list[Step]]:
        (variable,) = self.variables
        left, steps = diff(self.body, variable), self._opening()
        if self.body.op != "diff" and self.written != self.body:
            steps.append(Step(left, diff(self.written, variable), "definition"))
        if rule := self._rewriting():
            steps.append(Step(left, diff(self.simplifier.polish(self.formula), variable), rule))
        inner = list(_inner_matrices(self.formula, self.dependence.live)) if variable.is_matrix else []
        if not 0 < len(set(inner)) <= FEW_NAMES or self.dependence.bodies() or reverse.where:
            chain = Chain(reverse).steps(left, self.formula, result)
            return [], [
                *(step for step in chain if step.defines),
                *steps,
                *(step for step in chain if not step.defines),
            ]
        named, by_parts = self._by_parts(dict.fromkeys(inner), reverse.names, left, result)
        return named, [*steps, *by_parts]

    def _by_parts(
        self, inner: Iterable[Term], names: Names, left: Term, result: Term
    ) -> tuple[list[Definition], list[Step]]:
        """The chain rule through new names for those parts of the cost."""
        parts = {part: build.sym(names.take(FOR_PARTS[not part.is_vector]), shape=part.shape) for part in inner}
        named = [Definition(name, part) for part, name in parts.items()]
        outer = build.substitute(self.formula, parts)
        dependence = Dependence(self.variables, self.context.extended(named), self.prepare)
        reverse = Reverse(dependence, self.simplifier, names, self.ties).run(Site(outer), ONE)
        steps = [Step(own.target, own.body, "name the inner part", defines=True) for own in named]
        label, cost, naming = (outer, [], []) if size(outer) <= SHORT_COST else self._label(outer, names)
        adjoints = Adjoints(reverse, label)
        named, steps = named + cost, [*steps, *naming, *adjoints.shared()]
        (chain,) = adjoints.derivative(Site(self.variables[0]), reverse.ends, None, by_entry=False)
        return named, [*steps, Step(left, chain.right, chain.rule), Step(left, result, "substitute and simplify")]

    def by_probe(self) -> Worked:
        """Reverse mode gives the derivative's product with any array. The derivative itself is read off from that."""
        body, (variable,), simplifier = self.body, self.variables, self.simplifier
        probe = ONE if body.is_scalar else build.sym("probe", shape=body.shape)
        (index,) = self.names().indices(1, body, variable)

        def collected(g: Term) -> Term:
            if not (g.is_vector and probe.is_vector) or size(g) <= 2 * NAME_COST:
                return g
            matrix = simplifier.shorten(matrix_of(g, probe, index))
            return min(g, simplifier.normal(build.matmul(matrix, probe)), key=lambda t: (t is g) + size(t) // 2)

        attempt = self._run(self.formula, probe, holds=False, tidy=collected)
        reverse, product = attempt.reverse, attempt.results[0]
        if reverse.where and not body.is_scalar:
            raise UnsupportedError("only a scalar can be differentiated through a recurrence of unknown length")
        if variable.op != "sym":
            product = simplifier.shorten(variable.with_args((product, *variable.args[1:])))
        if variable.is_scalar and not body.is_scalar:
            product = work(product, probe, self.context, explain=False).result
        elif not body.is_scalar:
            product = transpose(matrix_of(product, probe, index))
        result = simplifier.polish(simplifier.finish(product))
        recurrences = [own for move in reverse.moves for own in move.recurrences]
        rules = [move.rule for move in reverse.moves if move.rule != "definition"]
        rules += (rule for own in recurrences for rule in own.rules)
        last = Step(diff(body, variable), result, (describe_chain if len(set(rules)) > 1 else describe)(rules))
        steps = (*self._opening(), *(step for own in recurrences for step in own.steps(None)), last)
        return Worked(result, reverse, tuple(reverse.where), steps)


def _inner_matrices(node: Term, live: Callable[[Term], bool]) -> Iterable[Term]:
    """The parts of a formula that a lecture would name, since a matrix's derivative by a matrix can't be written."""
    if node.op == "inverse" and live(node):
        yield node
    elif node.op in ("norm", "det", "logsumexp") and node.args[0].op != "sym" and live(node.args[0]):
        yield node.args[0]
    elif node.op not in BINDERS and node.op not in ("sym", "call", "diff", "at", "expect"):
        for arg in node.args:
            yield from _inner_matrices(arg, live)

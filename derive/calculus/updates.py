"""Update rules, collected in the updated name so that its decay factor shows."""

from dataclasses import replace

from derive.algebra.simplifier import Simplifier
from derive.algebra.state import factors, summands
from derive.calculus.derivation import Derivation, Step
from derive.calculus.gradient import gradient
from derive.calculus.naming import FOR_RATES, Names
from derive.calculus.verification import verify
from derive.core import build
from derive.core.build import add, mul
from derive.core.context import Context, Definition
from derive.core.term import ONE, ZERO, Term
from derive.notation.latex.printer import to_latex

MAX_UNFOLDED = 16


def descent(derivation: Derivation) -> Term:
    """The right side of a step of gradient descent, with a rate that is none of the author's names."""
    variable = derivation.subject.args[1]
    context = derivation.context
    rate = build.sym(Names(context.taken | context.reach(derivation.subject)).spare(FOR_RATES))
    step = build.sub(variable, mul(rate, derivation.result))
    return _Collector(variable, context).collect(step)


def update(term: Term, updated: Term, context: Context) -> Derivation:
    """`term` is what `updated` becomes."""
    collector = _Collector(updated, context)
    worked = collector.with_derivatives(term)
    result = collector.collect(worked)
    simplifier = collector.simplifier
    named = collector.named_gradients(result)
    steps = [Step(d.target, d.body, "name the adjoint", defines=True) for d in collector.where]
    steps += named
    before, spread = term, collector.distributed(worked)
    for right, rule in (
        (worked, "substitute the gradient"),
        (spread, "distribute" if spread.free == worked.free else "substitute and distribute"),
        (result, "collect terms"),
    ):
        if (
            right is result
            and steps
            and steps[-1].left == term
            and simplifier.normal(right) == simplifier.normal(before)
        ):
            steps[-1] = Step(term, right, steps[-1].rule)
        elif simplifier.normal(right) != simplifier.normal(before):
            steps.append(Step(term, right, rule))
        before = right
    # Each gradient has had its own check, unrolled if need be, so what is left to check is the collecting.
    check = verify(worked, result, collector.context)
    checks = [check, *(each.check for each in collector.derivations.values())]
    check = replace(checks[-1], max_relative_error=max(each.max_relative_error for each in checks))
    notes = tuple(dict.fromkeys(note for each in collector.derivations.values() for note in each.notes))
    if collector.split(worked)[0] == [ONE]:
        notes += (f"No other term is a multiple of ${to_latex(updated)}$, so there is no decay factor to collect.",)
    return Derivation(term, result, tuple(steps), tuple(collector.where), collector.context, check, notes)


class _Collector:
    def __init__(self, updated: Term, context: Context) -> None:
        self.updated = updated
        self.context = context
        self.simplifier = Simplifier(context)
        self.derivations: dict[Term, Derivation] = {}
        self.where: list[Definition] = []
        self._parts: dict[Term, tuple[list[Term], list[Term]]] = {}

    def with_derivatives(self, term: Term) -> Term:
        if term.op != "diff":
            return term.with_args(tuple(map(self.with_derivatives, term.args))) if term.op != "at" else term
        if term not in self.derivations:
            self.derivations[term] = derivation = gradient(term.args[0], term.args[1], self.context)
            self.where += derivation.where
            self.context = self.context.extended(derivation.where)
        return self.derivations[term].result

    def named_gradients(self, term: Term) -> list[Step]:
        """What the gradients come to that the term holds under names, as a moment estimate does."""
        reached = self.context.reach(term)
        definitions = [d for name, own in self.context.definitions.items() if name in reached for d in own]
        return [
            Step(d.target, self.with_derivatives(d.body), "substitute the gradient")
            for d in definitions
            if d not in self.where and not d.parameters and "diff" in d.body.ops
        ]

    def split(self, term: Term, opened: frozenset[str] = frozenset()) -> tuple[list[Term], list[Term]]:
        """The coefficients of the updated name in a term, and the other terms. Only scalars are multiplied out."""
        if term == self.updated:
            return [ONE], []
        if term not in self._parts:
            own, others = self._split(term, opened)
            self._parts[term] = (own, others) if own else ([], [term])
        return self._parts[term]

    def _split(self, term: Term, opened: frozenset[str]) -> tuple[list[Term], list[Term]]:
        if term.op == "add":
            pairs = [self.split(part, opened) for part in term.args]
            return [c for own, _ in pairs for c in own], [rest for _, others in pairs for rest in others]
        if term.op == "mul":
            moving = [factor for factor in term.args if not factor.is_scalar or self._moves(factor)]
            arrays = [factor for factor in moving if not factor.is_scalar] or moving
            if len(arrays) == 1:
                scale = [factor for factor in term.args if factor is not arrays[0]]
                own, others = self.split(arrays[0], opened)
                return [mul(*scale, c) for c in own], [mul(*scale, rest) for rest in others]
        found = self.context.lookup(term) if term.op == "sym" else None
        if not found or found[0].opaque or term.name in opened or len(opened) >= MAX_UNFOLDED:
            return [], []
        if not self._holds_a_gradient(term.name):
            return [], []
        return self.split(self.with_derivatives(self.context.unfold(term) or term), opened | {term.name})

    def _moves(self, term: Term) -> bool:
        defined = [name for name in term.free if name.name in self.context.definitions]
        return self.updated in term.walk() or self.updated.name in self.context.reach(*defined) - {
            n.name for n in defined
        }

    def _holds_a_gradient(self, name: str) -> bool:
        """A velocity is opened to show the decay in it. A prediction keeps its name."""
        definitions = self.context.definitions
        bodies = [d.body for used in (name, *self.context.below(name)) for d in definitions.get(used, ())]
        own = [part for d in definitions[name] for part in summands(d.body)]
        return any(node.op == "diff" for body in bodies for node in body.walk()) or (
            not self.updated.is_scalar and any(self.updated in factors(part) for part in own)
        )

    def distributed(self, term: Term) -> Term:
        own, others = self.split(term)
        s = self.simplifier
        parts = [mul(c, self.updated) for c in own]
        return add(*(s.polish(s.normal(part)) for part in (*parts[:1], *others, *parts[1:])))

    def collect(self, term: Term) -> Term:
        own, others = self.split(term)
        s = self.simplifier
        s.keep_signs_of(others)
        decay = s.normal(add(*(s.shorten(c) for c in own)))
        kept = [] if decay == ZERO else [mul(s.polish(decay), self.updated)]
        rest = s.normal(add(build.zeros(term.shape), *map(s.shorten, others)))
        return add(*kept, *map(s.polish, summands(rest)))

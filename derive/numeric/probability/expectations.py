"""Rules for random names: `expect`, and `mass`."""

from collections.abc import Callable, Iterator
from functools import cache

from derive.core import build
from derive.core.context import conjuncts
from derive.core.term import ONE, Term
from derive.errors import UnsupportedError
from derive.numeric.arithmetic.conditions import every, is_close
from derive.numeric.arithmetic.values import UndefinedError, Value, as_scalar, has_lanes, is_array, whole
from derive.numeric.evaluation.compiler import Compiler, mentioned_in
from derive.numeric.evaluation.frames import Code, Frame
from derive.numeric.probability.laws import POINT, density_formula, packed
from derive.numeric.probability.outcomes import Outcomes, SampleSpace, outside
from derive.numeric.rules.endless import blaming, traits
from derive.numeric.rules.operations import Rule

CONDITIONS = frozenset({"rel", "and", "or", "not", "property"})
Factor = Callable[[Frame], Value]


class _Conditional:
    """The sum over outcomes of a body, where some terms have given values and some events have happened.

    A discrete term is given by leaving out the outcomes in which it differs. A name with a law is put to its value,
    and each outcome is weighed by the density that it gives that value.
    """

    def __init__(self, program: Compiler, body: Term, given: tuple[Term, ...]) -> None:
        self.program, self.space = program, program.part(SampleSpace)
        self.given: list[tuple[Term, Term]] = []  # each with its value
        events = []
        for term in given:
            for part in conjuncts(term):
                sides = [pair for pair in (part.args, part.args[::-1]) if part.data == "=" and part.op == "rel"]
                if pair := next(
                    (pair for pair in sides if self._is_continuous(pair[0]) and not self._is_random(pair[1])), None
                ):
                    self.given.append((pair[0], pair[1]))
                elif part.op in CONDITIONS:
                    events.append(build.indicator(part))
                elif self._is_random(part):
                    self.given.append((part, part))
        if not all(event.is_scalar for event in events):
            raise UnsupportedError("an event must be a condition on scalars")
        self.body = build.mul(*events, body)
        self.code, self.event = program.code(self.body), program.code(build.mul(*events))
        self.has_events = bool(events)
        self.steps = program.weight(self.body) + 12
        self.has_branches = cache(self._has_branches)

    def _is_random(self, term: Term) -> bool:
        return not self.program.context.random.isdisjoint(self.program.context.reach(term))

    def _is_continuous(self, term: Term) -> bool:
        return any(map(self.space.dependence.is_continuous, self.program.context.reach(term)))

    def _has_branches(self) -> bool:
        names = frozenset(filter(self.space.dependence.is_continuous, self.program.context.random))
        return traits(self.program, self.body, names).has_branches

    def _members(self, frame: Frame) -> Iterator[tuple[Term, Value]]:
        """Each term that is given, with its value. A stack of names is taken apart."""
        for term, value in self.given:
            if term.op == "stack" and term is value and self._is_continuous(term):
                count = whole(self.program.code(term.args[3])(frame))
                for index in range(1, count + 1):
                    member = build.substitute(term.args[0], {term.args[1]: build.num(index)})
                    member = member.args[0] if member.op == "transpose" else member
                    yield member, self.program.code(member)(frame)
            else:
                yield term, self.program.code(value)(frame)

    def sums(self, frame: Frame, is_mass: bool) -> tuple[Value, Value]:
        """The weighted sum of the body, and that of the weights."""
        program, outcomes = self.program, Outcomes(self.space, frame)
        factors: list[Factor] = []
        derived = []
        for term, value in self._members(frame):
            lawful = self.space.lawful(program.key(term)(frame)) if term.op == "sym" else None
            if lawful and lawful.key not in outcomes.known:
                outcomes.known[lawful.key] = value
                law = lawful.distribution.law
                if is_mass or self._is_random(law):
                    point = build.sym(POINT.name, shape=term.shape)
                    density = program.function(density_formula(point, law, is_log=False), point)
                    factors.append(lambda own, a=lawful, f=density, x=value: f(a.inside(own), x))  # type: ignore[misc]
            elif not self._is_continuous(term):
                factors.append(_matching(program.code(term), value))
            elif term.op == "sym" and not is_mass:
                outcomes.known[program.key(term)(frame)] = value
                derived.append(term)
            else:
                raise _too_hard()
        shapes = []

        def leaf(own: Frame, weight: Value, count: int) -> Value:
            own.spend(self.steps)
            for factor in factors:
                weight = factor(own) * weight
            value = self.code(own)
            shapes.append(value.shape[-2:] if is_array(value) else ())
            column = packed(own, value, weight, count)
            return column * self.event(own) if self.has_events else column

        column = outcomes.mean(leaf, self.has_branches)
        self._require_separate(derived, outcomes, frame)
        total = column[..., :-2, :]
        total = as_scalar(total) if self.body.is_scalar else total.reshape(*total.shape[:-2], *shapes[-1])
        return total, as_scalar(column[..., -1:, :])

    def _require_separate(self, derived: list[Term], outcomes: Outcomes, frame: Frame) -> None:
        """To put a defined name to its value is to condition on it only if nothing else shares its sources."""
        taken = dict(outcomes.sources)
        for term in derived:
            key = self.program.key(term)(frame)
            others = {own: value for own, value in outcomes.known.items() if own != key}
            own = Outcomes(self.space, frame, others).find(self.program.code(term))
            pairs = self.space.pairs([*own.values(), *outcomes.sources.values()], frame)
            if own.keys() & taken.keys() or any((first.key in own) != (second.key in own) for first, second in pairs):
                raise _too_hard()


def _too_hard() -> UnsupportedError:
    return UnsupportedError(
        "a continuous quantity can be given only if it has a law of its own, or the rest depends on nothing behind it"
    )


def _matching(code: Code, value: Value) -> Factor:
    return lambda frame: frame.backend.truth(every(is_close(frame.backend, code(frame), value)))


def _expect(program: Compiler, term: Term) -> Code:
    conditional, mentioned = _Conditional(program, term.args[0], term.args[1:]), sorted(mentioned_in(term))

    def mean(frame: Frame) -> Value:
        with blaming(term, frame):
            total, weight = conditional.sums(frame, is_mass=False)
        if len(term.args) == 1:
            return total
        if not has_lanes(weight) and weight == 0:
            raise UndefinedError("what is given has probability zero", *term.args[1:])
        return total / weight

    def evaluate(frame: Frame) -> Value:
        bound = tuple((name, frame.bound[name]) for name in mentioned if name in frame.bound)
        if conditional.given or any(is_array(value) for _, value in bound):
            return mean(frame)
        # It is the same in every outcome of a mean around it.
        layer = outside(frame)
        if (term, bound) not in layer.values:
            layer.values[term, bound] = mean(Frame(frame.run, layer, dict(bound)))
        return layer.values[term, bound]

    return evaluate


def _mass(program: Compiler, term: Term) -> Code:
    """Of a name with a continuous law, the density."""
    conditional = _Conditional(program, ONE, term.args)
    return lambda frame: conditional.sums(frame, is_mass=True)[0]


RULES: dict[str, Rule] = {"expect": _expect, "mass": _mass}

"""Which definition of a name applies at given indices."""

import math
from collections.abc import Callable
from functools import cached_property

from derive.core.context import Context, Definition
from derive.core.term import Term
from derive.numeric.arithmetic.values import Value
from derive.numeric.evaluation.frames import Code, Frame

# A recurrence that runs downwards from no stated end is free from this index on.
LAST_MEMBER = 12


def split_offset(index: Term) -> tuple[Term, int]:
    """`t - 1` as `t` and -1."""
    if index.op == "add" and len(index.args) == 2:
        for name, shift in (index.args, index.args[::-1]):
            if shift.op == "num" and shift.data.denominator == 1:
                return name, int(shift.data)
    return index, 0


class Rule:
    """One definition, compiled when it is first used."""

    def __init__(self, definition: Definition, context: Context, compile: Callable[[Term], Code]) -> None:
        self.definition = definition
        self._context = context
        self._compile = compile

    @cached_property
    def body(self) -> Code:
        return self._compile(self.definition.body)

    @cached_property
    def direction(self) -> int:
        """1 for a recurrence that runs upwards, -1 for one that runs downwards, and 0 for any other definition."""
        definition = self.definition
        if not definition.patterns or definition.name not in self._context.below(definition.name):
            return 0
        own = max(split_offset(index)[1] for index in definition.indices)
        steps = [
            max(split_offset(index)[1] for index in node.args[: len(definition.indices)]) - own
            for node in definition.body.walk()
            if node.data == definition.name and node.args
        ]
        return -1 if steps and min(steps) > 0 else 1

    @cached_property
    def _members(self) -> tuple[float, float]:
        """The indices between which a recurrence applies."""
        if self.direction >= 0:
            return 0 if self.direction else -math.inf, math.inf
        ends = [own.indices for own in self._context.definitions[self.definition.name] if not own.patterns]
        if any(index.op != "num" for indices in ends for index in indices):
            return -math.inf, math.inf
        return -math.inf, LAST_MEMBER + max((int(index.value) for indices in ends for index in indices), default=0)

    @cached_property
    def _indices(self) -> list[tuple[Term, str, int]]:
        """Each index, with the name of its pattern if it is one, and its shift."""
        split = [(own, *split_offset(own)) for own in self.definition.indices]
        return [(own, name.data if name in self.definition.patterns else "", shift) for own, name, shift in split]

    def match(self, indices: tuple[int, ...], frame: Frame) -> dict[str, Value] | None:
        found: dict[str, Value] = {}
        for (own, name, shift), given in zip(self._indices, indices, strict=True):
            if name:
                low, high = self._members
                if found.setdefault(name, given - shift) != given - shift or not low < given < high:
                    return None
            elif self._compile(own)(frame.run.root) != given:
                return None
        return found


class RuleTable:
    """The definitions of a name that take so many arguments. Numbered members are found at once, however many."""

    def __init__(self, rules: list[Rule], arity: int) -> None:
        self._numbered: dict[tuple[int, ...], Rule] = {}
        self._general: list[Rule] = []
        for rule in rules:
            if len(rule.definition.parameters) != arity:
                continue
            if all(index.op == "num" for index in rule.definition.indices):
                self._numbered.setdefault(tuple(index.data for index in rule.definition.indices), rule)
            else:
                self._general.append(rule)

    def find(self, indices: tuple[int, ...], frame: Frame) -> tuple[Rule, dict[str, Value]] | None:
        """The definition that applies, and the values of its patterns."""
        if indices in self._numbered:
            return self._numbered[indices], {}
        for rule in self._general:
            if (bound := rule.match(indices, frame)) is not None:
                return rule, bound
        return None

"""Compiled look-up of names: bound indices, moved values, definitions, and last the source."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from derive.core.context import Definition
from derive.core.term import Term
from derive.numeric.backend import UndefinedError, Value, entries, whole
from derive.numeric.differences import repeated_slope
from derive.numeric.frames import Code, Frame, Key, Layer

if TYPE_CHECKING:
    from derive.numeric.program import Program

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

    def __init__(self, program: "Program", definition: Definition) -> None:
        self.program = program
        self.definition = definition

    @cached_property
    def body(self) -> Code:
        return self.program.code(self.definition.body)

    @cached_property
    def weight(self) -> int:
        return self.program.weight(self.definition.body) + 8

    @cached_property
    def parameters(self) -> list[tuple[Term, Callable[[Frame], Key]]]:
        return [(parameter, key_of(self.program, parameter)) for parameter in self.definition.parameters]

    @cached_property
    def direction(self) -> int:
        """1 for a recurrence that runs upwards, -1 for one that runs downwards, and 0 for any other definition."""
        definition = self.definition
        if not definition.patterns or definition.name not in self.program.context.below(definition.name):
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
        is_endless = self.direction < 0 and len(self.program.rules(self.definition.name)) == 1
        return 0 if self.direction > 0 else -math.inf, LAST_MEMBER if is_endless else math.inf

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
            elif self.program.code(own)(frame.run.root) != given:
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


def key_of(program: "Program", term: Term) -> Callable[[Frame], Key]:
    name = term.data[0] if term.op == "entrywise" else term.data
    indices = [(program.code(index), index) for index in term.args[: name.count("#")]]
    if not indices:
        key = (name, ())
        return lambda frame: key
    if len(indices) == 1:
        ((only, term),) = indices
        return lambda frame: (name, (at if type(at := only(frame)) is int else whole(at, term),))
    return lambda frame: (name, tuple([whole(code(frame), index) for code, index in indices]))


def _work_out(rule: Rule, bound: dict[str, Value], layer: Layer, frame: Frame) -> Value:
    frame.run.spend(rule.weight)
    return rule.body(Frame(frame.run, layer, bound))


def symbol(program: "Program", term: Term) -> Code:
    name, find_key, size = term.data, key_of(program, term), program.size(term)
    table = program.table(name, 0)
    is_random, is_defined = name in program.context.random, bool(program.rules(name))
    only_key = None if term.args else (name, ())

    def missing(key: Key, layer: Layer, frame: Frame) -> Value:
        if is_defined and (found := table.find(key[1], frame)):
            return layer.remember(key, lambda: _work_out(*found, layer, frame))
        if layer.parent is None or (is_random and layer.is_outcome):
            value = frame.run.source.value(key, lambda: size(frame), Frame(frame.run, layer, {}))
            layer.values[key] = value
            return value
        return None

    def look_up(frame: Frame) -> Value:
        if name in frame.bound:
            return frame.bound[name]
        key, layer = only_key or find_key(frame), frame.layer
        while layer.parent is not None:
            if name in layer.affected:
                value = layer.values.get(key)
                if value is not None or (value := missing(key, layer, frame)) is not None:
                    return value
            layer = layer.parent
        value = layer.values.get(key)
        return missing(key, layer, frame) if value is None else value

    return look_up


def _applier(program: "Program", term: Term, name: str) -> Callable[[Frame, list[Value]], Value]:
    """Applies the function that a `call` or an `entrywise` names. Given no values, it takes the term's own."""
    find_key = key_of(program, term)
    arguments = term.args[name.count("#") :]
    codes = [program.code(argument) for argument in arguments]
    names = [key_of(program, argument) if argument.op == "sym" else None for argument in arguments]
    table = program.table(name, len(arguments))
    size = program.size(term) if term.op == "call" else lambda frame: None

    def changes_for(rule: Rule, inner: Frame, frame: Frame, given: list[Value]) -> dict[Key, Value]:
        changes = {}
        for place, (parameter, find_parameter) in enumerate(rule.parameters):
            key, own_key = find_parameter(inner), names[place]
            if given:
                changes[key] = given[place]
            elif not own_key or own_key(frame) != key or key[0] in frame.bound:
                changes[key] = value = codes[place](frame)
                if arguments[place].is_scalar:
                    continue
                for axis, (own, other) in enumerate(zip(parameter.shape, arguments[place].shape, strict=True)):
                    if own != other and own.op == "sym":
                        changes[key_of(program, own)(inner)] = value.shape[axis]
        return changes

    def apply(frame: Frame, given: list[Value]) -> Value:
        key, layer = find_key(frame), frame.layer
        if found := table.find(key[1], frame):
            rule, bound = found
            inner = Frame(frame.run, layer, bound)
            if changes := changes_for(rule, inner, frame, given):
                frame.run.spend(rule.weight)
                try:
                    return rule.body(inner.move(changes, program.above(*(moved for moved, _ in changes))))
                except UndefinedError as error:
                    error.blamed.extend(arguments)
                    raise
            value = layer.values.get((rule, key))
            if value is None:
                return layer.remember((rule, key), lambda: _work_out(rule, bound, layer, frame))
            return value
        inputs = given or [item for code in codes for item in entries(code(frame))]
        return frame.run.source.function(key, inputs, size(frame), frame)

    return apply


def call(program: "Program", term: Term) -> Code:
    apply = _applier(program, term, term.data)
    return lambda frame: apply(frame, [])


def entrywise(program: "Program", term: Term) -> Code:
    name, order = term.data
    apply, argument = _applier(program, term, name), program.code(term.args[-1])

    def evaluate(frame: Frame) -> Value:
        def at(x: Value) -> Value:
            return repeated_slope(lambda value: apply(frame, [value]), x, order, frame.run)

        x = argument(frame)
        if program.rules(name) or term.is_scalar:
            return frame.backend.each(at, x)
        return repeated_slope(lambda shift: apply(frame, [x + shift]), 0, order, frame.run)

    return evaluate

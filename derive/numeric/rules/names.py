"""Compiled look-up of names: bound indices, moved values, definitions, and last the source."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from derive.core.build import spell, sym
from derive.core.context import Definition
from derive.core.term import Term
from derive.errors import UnsupportedError
from derive.numeric.analysis.differences import repeated_slope
from derive.numeric.arithmetic.values import (
    UndefinedError,
    Value,
    VaryingError,
    as_column,
    as_scalar,
    whole_lanes,
)
from derive.numeric.evaluation.compiler import Compiler
from derive.numeric.evaluation.definitions import Rule
from derive.numeric.evaluation.frames import Changes, Code, Frame, Key, Layer
from derive.numeric.evaluation.lanes import across, gathered, picked, tidied

DEFINITION_STEPS = 8
MEMBER_STEPS = 6


def _work_out(program: Compiler, rule: Rule, bound: dict[str, Value], layer: Layer, frame: Frame) -> Value:
    inner = Frame(frame.run, layer, bound)
    inner.spend(program.weight(rule.definition.body) + DEFINITION_STEPS)
    return rule.body(inner)


def symbol(program: Compiler, term: Term) -> Code:
    name, size = term.data, program.size(term)
    table = program.table(name, 0) if program.rules(name) else None
    is_random, is_constructed = name in program.context.random, name in program.constructed

    def missing(key: Key, layer: Layer, frame: Frame) -> Value:
        is_own = layer.parent is None or (is_random and layer.outcomes is not None)
        if table and (is_own or not is_constructed) and (found := table.find(key[1], frame)):
            return layer.remember(key, partial(_work_out, program, *found, layer, frame))
        if not is_own:
            return None
        value = frame.run.source.value(key, partial(size, frame), Frame(frame.run, layer, {}))
        if type(value) is np.ndarray:
            frame.run.make_room(value.shape[-2] * value.shape[-1])
        layer.values[key] = value
        return value

    def member(frame: Frame, key: Key = (name, ())) -> Value:
        if name in frame.bound:
            return frame.bound[name]
        layer = frame.layer
        while layer.parent is not None:
            if name in layer.affected:
                value = layer.values.get(key)
                if value is not None or (value := missing(key, layer, frame)) is not None:
                    return value
            layer = layer.parent
        value = layer.values.get(key)
        return missing(key, layer, frame) if value is None else value

    if not term.args:
        return member
    find_key = program.key(term)

    def in_lanes(frame: Frame) -> Value:
        indices = [whole_lanes(program.code(index)(frame), index) for index in term.args]
        frame.run.spend(np.broadcast(*indices).size * MEMBER_STEPS)
        return gathered(lambda own: member(frame, (name, own)), indices)

    def look_up(frame: Frame) -> Value:
        try:
            key = find_key(frame)
        except VaryingError:
            return in_lanes(frame)
        return member(frame, key)

    return look_up


def _unknown(program: Compiler, term: Term, name: str) -> Callable[[Key, list[Value], Frame], Value]:
    """A function with no definition. A random one takes the value of a random name as one more input."""
    by_entry = term.op == "entrywise"
    size = (lambda frame: None) if by_entry else program.size(term)
    chance = [program.code(sym(name, *term.indices))] if name in program.context.random else []
    return lambda key, inputs, frame: frame.run.source.function(
        key, inputs + [code(frame) for code in chance], size(frame), frame, by_entry
    )


def _applied(
    program: Compiler,
    rule: Rule,
    inner: Frame,
    changes: Changes,
    held: Callable[[Frame], Changes],
    blamed: tuple[Term, ...],
) -> Value:
    inner.spend(program.weight(rule.definition.body) + DEFINITION_STEPS)
    try:
        return rule.body(inner.move(changes, program.above(*(moved for moved, _ in changes)), held))
    except UndefinedError as error:
        error.blamed.extend(blamed)
        raise


def _is_circular(definition: Definition) -> bool:
    nodes = list(definition.body.walk())
    is_own = (
        node.op == "call" and node.name == definition.name and len(node.args) == len(definition.target.args)
        for node in nodes
    )
    return not definition.indices and any(is_own) and not any(node.op in ("cases", "indicator") for node in nodes)


def call(program: Compiler, term: Term) -> Code:
    name, find_key = term.data, program.key(term)
    arguments = term.arguments
    codes = [program.code(argument) for argument in arguments]
    table, unknown = program.table(name, len(arguments)), _unknown(program, term, name)
    key_of = cache(program.key) if program.rules(name) else program.key
    if any(
        _is_circular(rule.definition)
        for rule in program.rules(name)
        if len(rule.definition.parameters) == len(arguments)
    ):
        raise UnsupportedError(f"{spell(term)} is defined from itself, with no case to start from")

    def changes_for(rule: Rule, inner: Frame, frame: Frame) -> Changes:
        changes = {}
        for parameter, argument, code in zip(rule.definition.parameters, arguments, codes, strict=True):
            key = key_of(parameter)(inner)
            if argument.op != "sym" or key_of(argument)(frame) != key or key[0] in frame.bound:
                changes[key] = code(frame)
                if not argument.is_scalar and parameter.shape != argument.shape:
                    for own, other in zip(parameter.shape, argument.shape, strict=False):
                        if own != other and own.op == "sym":
                            changes[key_of(own)(inner)] = program.code(other)(frame)
        return changes

    def evaluate(frame: Frame) -> Value:
        key, layer = find_key(frame), frame.layer
        if not (found := table.find(key[1], frame)):
            return unknown(key, [code(frame) for code in codes], frame)
        rule, bound = found
        inner = Frame(frame.run, layer, bound, lanes=frame.lanes)
        if changes := changes_for(rule, inner, frame):
            return _applied(program, rule, inner, changes, lambda own: changes_for(rule, own, frame.held()), arguments)
        value = layer.values.get((rule, key))
        if value is None:
            return layer.remember((rule, key), lambda: _work_out(program, rule, bound, layer, frame))
        return value

    return evaluate


def entrywise(program: Compiler, term: Term) -> Code:
    name, order = term.data
    find_key, argument = program.key(term), program.code(term.args[-1])
    table, unknown = program.table(name, 1), _unknown(program, term, name)

    def evaluate(frame: Frame) -> Value:
        key, x = find_key(frame), argument(frame)
        if not (found := table.find(key[1], frame)):
            return repeated_slope(lambda own, shift: unknown(key, [x + shift], own), 0, order, frame, term.is_scalar)
        rule, bound = found
        parameter = program.key(rule.definition.parameters[0])(Frame(frame.run, frame.layer, bound))

        def of_entry(select: Callable[[Value], Value], outer: Frame) -> Value:
            def held(_: Frame) -> Changes:
                return {parameter: select(argument(frame.held()))}

            def function(own: Frame, value: Value) -> Value:
                inner = Frame(own.run, own.layer, bound, lanes=own.lanes)
                return _applied(program, rule, inner, {parameter: value}, held, term.args[-1:])

            return repeated_slope(function, select(x), order, outer, True)

        if term.is_scalar:
            return of_entry(lambda value: value, frame)
        rows, cols = x.shape[-2:]
        results = across(lambda own, place: of_entry(partial(_entry, place), own), np.arange(rows * cols), frame)
        return tidied(np.moveaxis(results, 0, -1).reshape(*results.shape[1:-2], rows, cols))

    return evaluate


def _entry(place: Value, array: Value) -> Value:
    return as_scalar(picked(as_column(array), place, -2))


RULES: dict[str, Callable[[Compiler, Term], Code]] = {"sym": symbol, "call": call, "entrywise": entrywise}

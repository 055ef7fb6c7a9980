"""Finding a name in a term, giving it a value, and differentiating by it. `reader` holds the context, which changes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import sympy

from derive.algebra.bridge import Expr
from derive.calculus.expressions.names import inputs
from derive.calculus.gradient import gradient
from derive.core import build
from derive.core.context import Context
from derive.core.term import ONE, Term
from derive.errors import DeriveError, ShapeError
from derive.notation.latex.printer import to_latex
from derive.symbolic.carrier import Carrier
from derive.symbolic.inlining import inline, moves
from derive.symbolic.names import named
from derive.symbolic.reading import Reader, as_expression

Pairs = list[tuple[object, Expr]]


def resolve(key: object, term: Term, reader: Reader) -> Term:
    """What `key` stands for in the term. Only its name counts, so `Symbol("w")` and `"w"` find the vector `w`."""
    if isinstance(key, sympy.Dummy):
        names = (name for name in inputs(term, reader.context) if reader.symbols.get(name) == key)
        return next(names, None) or reader.from_sympy(key)
    is_name = isinstance(key, Carrier) and key.term.op == "sym"
    if is_name or isinstance(key, str | sympy.Symbol | sympy.MatrixSymbol | sympy.IndexedBase):
        wanted = key.term if isinstance(key, Carrier) else named(key if isinstance(key, str) else str(key.name))  # type: ignore[attr-defined]
        found = _named_like(wanted, term, reader.context)
        if found or not isinstance(key, sympy.MatrixSymbol):
            return found or wanted
    if isinstance(key, sympy.Indexed):
        reader.assume_layout(key, resolve(key.base, term, reader))
    return reader.from_sympy(as_expression(key))


def _named_like(wanted: Term, term: Term, context: Context) -> Term | None:
    """The name itself, or else that member of a family, or that entry of an array."""
    nodes = [node for formula in context.formulas(term) for node in formula.walk()]
    names = [
        name for node in nodes for name in (node, *(n for size in node.shape for n in size.free)) if name.op == "sym"
    ]
    members = sorted((name for name in names if name.name == wanted.name), key=lambda name: name.args != wanted.args)
    if members:
        indices = {old: new for old, new in zip(members[0].args, wanted.args, strict=True) if old.op == "sym"}
        return build.substitute(members[0], indices).with_args(wanted.args)
    stem, _, script = wanted.name.rpartition("_")
    array = next((name for name in names if name.name == stem and not name.is_scalar), None)
    if array is None or script.strip("{#,}"):
        return None
    indices_given = list(wanted.args)
    if array.is_matrix and len(indices_given) == 1 and to_latex(indices_given[0]).isdigit():  # A_12
        indices_given = [build.num(int(digit)) for digit in to_latex(indices_given[0])]
    if len(indices_given) != len(build.real_axes(array)) or build.num(0) in indices_given:
        raise ShapeError(f"{to_latex(wanted)} is no entry of {build.describe(array.shape)}; subscripts count from 1")
    return build.entry(array, *[ONE] * (array.rows == ONE), *indices_given)


def is_variable(term: Term) -> bool:
    return (term.args[0] if term.op in ("entry", "row", "column") else term).op == "sym"


def variable_of(key: object, term: Term, reader: Reader) -> Term:
    variable = resolve(key, term, reader)
    if not is_variable(variable):
        raise DeriveError(f"a derivative is taken by a name or an entry of one, and {to_latex(variable)} is neither")
    return variable


def pairs_of(args: Sequence[Any]) -> Pairs:
    given = [args] if len(args) == 2 else args[0] if len(args) == 1 else None
    if isinstance(given, Iterable) and not isinstance(given, str):
        pairs = list(given.items() if isinstance(given, Mapping) else given)
        if all(isinstance(pair, tuple | list | sympy.Tuple) and len(pair) == 2 for pair in pairs):
            return [(old, as_expression(new)) for old, new in pairs]
    raise DeriveError('subs takes a name and its value, or a dict of them, as in subs({"w": [1, 2]})')


def substituted(term: Term, pairs: Pairs, simultaneous: bool, reader: Reader) -> Term | None:
    """None if the term has none of those names."""

    def present(key: object) -> Term | None:
        old = resolve(key, term, reader)
        nodes = {*term.walk(), *inputs(term, reader.context)}
        families = {node.name for node in nodes if node.op == "sym" and node != old and any(i.free for i in node.args)}
        if (old.op == "entry" and old.args[0] in nodes) or (old.op == "sym" and old.name in families):
            raise DeriveError(f"{to_latex(old)} cannot be given a value by itself; give the whole array its value")
        return old if old in nodes.union(*(size.free for node in nodes for size in node.shape)) else None

    if not any(present(key) for key, _ in pairs):
        return None
    term = worked_out(term, reader)
    for batch in [pairs] if simultaneous else [[pair] for pair in pairs]:
        changes: dict[Term, Term] = {}
        for key, value in batch:
            if old := present(key):
                is_new = value.is_Dummy or (value.is_Symbol and named(value.name) not in term.free)
                if is_new and old.op == "sym" and not old.is_scalar:  # the array only gets another name
                    reader.symbols[new := reader.name(value, old.shape)] = value
                else:
                    new = reader.from_sympy(value)
                changes |= _changes(old, new)
        term, reader.context = _changed(term, changes, reader.context)
    return term


def _changes(old: Term, new: Term) -> dict[Term, Term]:
    """An array's value also settles its dimensions."""
    if new.is_scalar:
        return {old: build.broadcast(new, old.shape)}
    if new.op == "blocks" and new.is_vector and old.rows == ONE:
        new = build.blocks([list(new.args)])
    changes = {old: new}
    for own, given in zip(old.shape, new.shape, strict=True):
        if own != given and (own.op != "sym" or changes.setdefault(own, given) != given):
            raise ShapeError(f"{to_latex(old)} is {build.describe(old.shape)}, not {build.describe(new.shape)}")
    return changes


def _changed(term: Term, changes: dict[Term, Term], context: Context) -> tuple[Term, Context]:
    """The variable of a derivative that is still open cannot be replaced, so the derivative is taken at the value."""
    held = {old: new for old, new in changes.items() if new.op != "sym" and moves(term, old)}
    changes = {old: new for old, new in changes.items() if old not in held}
    for old, new in held.items():
        term = build.at(term, old, new)
    definitions = {
        name: tuple(
            replace(each, target=build.substitute(each.target, own), body=build.substitute(each.body, own))
            for each in family
            for own in [{old: new for old, new in changes.items() if old not in (*each.parameters, *each.patterns)}]
        )
        for name, family in context.definitions.items()
        if not any(old.data == name for old in changes)
    }
    facts = tuple(fact for fact in context.facts if not fact.free & changes.keys())
    return build.substitute(term, changes), replace(context, definitions=definitions, facts=facts)


def worked_out(term: Term, reader: Reader) -> Term:
    done: dict[Term, Term] = {}

    def visit(node: Term) -> Term:
        if node not in done:
            args = tuple(map(visit, node.args))
            done[node] = _derivative(args[0], args[1], reader) if node.op == "diff" else node.with_args(args)
        return done[node]

    return inline(visit(term), reader.context)


def _derivative(body: Term, variable: Term, reader: Reader) -> Term:
    derivation = gradient(body, variable, reader.context)
    reader.context = derivation.context
    return derivation.result


def differentiated(term: Term, variables: Sequence[Any], reader: Reader) -> Term:
    """`variables` are as for `sympy.diff`: each may be followed by, or paired with, an order."""
    order: list[Term] = []
    for each in (part for own in variables for part in (own if isinstance(own, tuple | sympy.Tuple) else [own])):
        if isinstance(each, int | sympy.Integer) and order and each >= 0:
            order[-1:] = order[-1:] * int(each)
        else:
            order.append(variable_of(each, term, reader))
    for variable in order:
        term = _derivative(term, variable, reader)
    return term

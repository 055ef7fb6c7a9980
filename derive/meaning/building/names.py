"""The term for a name: an entry of an array, a defined name or a free one. And the terms for definitions."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from derive.core import build
from derive.core.context import Definition
from derive.core.term import ONE, SCALAR, ZERO, Shape, Term
from derive.errors import DeriveError, LimitError, UnsupportedError
from derive.meaning import choices, conventions
from derive.meaning.building.builder import Builder
from derive.meaning.choices import Trait
from derive.meaning.drafting.draft import ALL, Draft
from derive.meaning.names import Name, light
from derive.meaning.symbols import Body, Symbol
from derive.meaning.types.kinds import is_zero


def build_index(builder: Builder, draft: Draft) -> Term:
    text = draft.data
    if text in builder.values:
        return builder.values[text]
    # The L of `a^{[L]}` is not the loss L. Braces tell the two apart, and print alike.
    declared, defined = builder.knowledge.declaration(Name(text)), builder.knowledge.definition(Name(text))
    is_other = (declared and declared.dimensions) or (defined and not defined.is_example) or builder.kinds.rank(text)
    return builder.met(build.sym(f"{{{text}}}" if is_other else text))


def build_name(builder: Builder, draft: Draft) -> Term:
    return of_symbol(builder, builder.symbols.of[draft.data])


def of_symbol(builder: Builder, symbol: Symbol) -> Term:
    template = symbol.mention.name.template
    if template in builder.values:
        return builder.values[template]
    if owner := builder.kinds.owner(symbol):
        array = of_symbol(builder, builder.symbols.of[owner.array])
        if not owner.indices:
            return array
        part = pick(builder, array, owner.indices)
        return build.transpose(part) if owner.is_column and not owner.is_slice and array.is_matrix else part
    if symbol.mean_of:
        index = build.sym("i")
        count = builder.scalar(symbol.dimensions[0], "a count") if symbol.dimensions else builder.new_size()
        with builder.binding({"i": index}, count):
            member = of_symbol(builder, builder.symbols.of[symbol.mean_of])
        count = builder.sizes.size(count)
        return build.div(build.over("sum", member, index, ONE, count), count)
    indices = indices_of(builder, symbol)
    for body in symbol.family:
        if body.defined.is_example and not _is_start(builder, body) and body in builder.built:
            builder.examples[builder.built[body].target] = builder.built[body].body
    return (symbol.body and _defined(builder, symbol, symbol.body, indices)) or free(builder, symbol, indices)


def pick(builder: Builder, array: Term, subscripts: tuple[Draft, ...]) -> Term:
    """An entry, a row or a column."""
    if (
        array.is_scalar
        or len(subscripts) > len(array.shape)
        or (array.is_tensor and len(subscripts) != len(array.shape))
    ):
        raise UnsupportedError("cannot tell what this subscript picks out")
    indices = [None if draft is ALL else builder.scalar(draft, "an index") for draft in subscripts]
    if len(indices) == 1 and array.rows == ONE:
        indices.insert(0, ONE)
    for index, size in zip(indices, array.shape, strict=False):
        if index is not None:
            builder.note_index(index, size)
    array = builder.sizes.resolve(array)
    if array.is_tensor:
        if None in indices:
            raise UnsupportedError("a slice of an array of three axes is not known to derive; write its entries")
        return build.entry(array, *filter(None, indices))
    row, column = (*indices, None)[:2]
    if row is None:
        return array if column is None else build.column(array, column)
    return build.row(array, row) if column is None else build.entry(array, row, column)


def indices_of(builder: Builder, symbol: Symbol) -> tuple[Term, ...]:
    indices = tuple(builder.scalar(draft, "an index") for draft in symbol.mention.indices)
    for axis, index in enumerate(indices):
        if index in builder.ranges:
            builder.note_index(index, builder.sizes.unknown(f"{light(symbol.mention.name.template)} axis {axis}"))
    return indices


def declared_shape(builder: Builder, symbol: Symbol, indices: tuple[Term, ...]) -> Shape | None:
    declared = symbol.declared
    if declared is None:
        return SCALAR if symbol.is_intercept else None
    with builder.binding(patterns_at(declared.name, indices), alone=True):
        sizes = [_size(builder, draft, declared.name.template) for draft in symbol.dimensions]
    shape = tuple(sizes) if len(sizes) > 2 else (*sizes, ONE, ONE)[:2]
    return SCALAR if shape == SCALAR else shape


def _size(builder: Builder, draft: Draft, template: str) -> Term:
    size = builder.sizes.unknown(template + " size") if draft is ALL else builder.scalar(draft, "a dimension")
    if size.op == "num" and (size.data < 1 or size.data.denominator != 1):
        raise UnsupportedError(f"a dimension must be a whole number from 1 up, and this is {size.data}")
    return size


def patterns_at(name: Name, indices: tuple[Term, ...]) -> dict[str, Term]:
    """The value that each running index of a declared or defined name takes at those indices."""
    pairs = zip(name.indices, indices, strict=False)
    return {node.text: index for node, index in pairs if node.kind == "name" and node.text in name.patterns}


def free(builder: Builder, symbol: Symbol, indices: tuple[Term, ...]) -> Term:
    is_function = symbol.declared is not None and symbol.declared.domain is not None and not symbol.dimensions
    shape = None if is_function else declared_shape(builder, symbol, indices)
    layer = indices[0] if symbol.is_layered else None
    guess = builder.sizes.guess(symbol.key, builder.kinds.rank(symbol.key), layer) if shape is None else shape
    term = builder.met(build.sym(symbol.mention.name.template, *indices, shape=guess))
    if shape is None and not term.is_scalar:
        builder.guessed.add(term)
        builder.traits.add(Trait.GUESSED_ARRAY)
    return term


def _is_start(builder: Builder, body: Body) -> bool:
    """`h_0 = 0` beside a formula for `h_t` is part of the definition, and no mere example."""
    name, known = body.defined.name, builder.knowledge
    return bool(name.indices and (known.defined(name.template, "*") or body.defined in known.lapsed(name.template)))


def _defined(builder: Builder, symbol: Symbol, body: Body, indices: tuple[Term, ...]) -> Term | None:
    definition = builder.built.get(body)
    if definition is None:
        if body in builder.unread:
            note_unread(builder, body)
            builder.dependents.setdefault(free(builder, symbol, indices), {})
        return None
    if body.defined.is_example and not _is_start(builder, body) and definition.body.is_scalar:
        # It leaves its name free, and is put in only if a claim needs it.
        term = free(builder, symbol, indices)
        if term.is_scalar or definition.body == ZERO:
            builder.examples[term] = build.broadcast(definition.body, term.shape)
        return term
    is_a_constant = body.parameters and body.defined.name.template in conventions.SCALE
    if is_a_constant and builder.knowledge.is_old(body.defined) and Trait.DERIVATIVE not in builder.traits:
        return builder.met(build.sym(f"{{{body.defined.name}}}"))  # the L of a bound is not the L(w) of another section
    note_use(builder, body)
    if body.draft is not None and is_zero(body.draft) and indices:
        return None
    template = definition.name if not body.parameters else symbol.mention.name.template
    if body.parameters:  # named without its arguments, a function is its value at its own parameters
        value = build.sym(template.replace("@", ""), *definition.indices, shape=definition.body.shape)
        builder.definitions[value.data, f"{body.defined.name.member} as a value"] = replace(definition, target=value)
        template = value.data
    patterns = definition.match(indices) or {} if len(indices) == len(definition.indices) else {}
    shape = builder.sizes.resolve(build.substitute(build.zeros(definition.body.shape), patterns)).shape
    if not body.parameters and (declared := declared_shape(builder, symbol, indices)):
        builder.sizes.match(build.zeros(shape), build.zeros(declared))
    return builder.met(builder.sizes.resolve(build.sym(template, *indices, shape=shape)))


def note_unread(builder: Builder, body: Body) -> None:
    builder.used[body] = None
    builder.traits.add(Trait.NO_FORMULA)
    if body.defined.worked and not builder.reading.is_asked:
        builder.choose(choices.LAST_FORM)


def note_use(builder: Builder, body: Body) -> None:
    defined, knowledge = body.defined, builder.knowledge
    builder.used[body] = None
    builder.traits.add(Trait.DEFINED_NAME)
    if defined.earlier and not defined.earlier.is_example and not knowledge.is_old(defined.earlier):
        builder.choose(choices.EARLIER_FORMULA)
    if defined.worked and not builder.reading.is_asked:
        builder.choose(choices.LAST_FORM)
    if knowledge.is_old(defined):
        builder.traits.add(Trait.OLD_DEFINITION)
        builder.choose(choices.NEW_NAMES)
        if defined.parameters and defined.name.template in conventions.ANY_FUNCTION:
            builder.traits.add(Trait.OLD_FUNCTION)
    if knowledge.is_outdated(defined.name.template, defined.name.member):
        builder.traits.add(Trait.OLD_DEFINITION)


def build_definition(builder: Builder, body: Body) -> None:
    """One that cannot be read leaves its name without a formula."""
    builder.kinds.enter(body)
    try:
        if body.draft is None:
            raise body.error or UnsupportedError("it cannot be read")
        definition = _by_entries(builder, body, body.draft) if body.array else _definition(builder, body, body.draft)
    except LimitError:
        raise
    except DeriveError as error:
        if not body.array:
            builder.unread[body] = error
        return
    finally:
        builder.kinds.enter(None)
    builder.built[body] = definition
    if not body.defined.is_example or not definition.body.is_scalar or _is_start(builder, body):
        builder.definitions[definition.name, "" if body.array else body.defined.name.member] = definition


def _definition(builder: Builder, body: Body, draft: Draft) -> Definition:
    name = body.defined.name
    patterns = {text: build.sym(text) for text in sorted(name.patterns)}
    with builder.binding(patterns, alone=True):
        indices = tuple(map(builder.term, body.indices))
        parameters = [builder.term(parameter) for parameter in body.parameters]
        # `p_i`, made from `z_i`, has as many members as z has.
        for axis, index in enumerate(indices):
            if index.op == "sym" and index.data in name.patterns - conventions.TIME - conventions.LAYER:
                builder.ranges[index] = builder.sizes.unknown(f"{light(name.template)} axis {axis}")
        outer = set(builder.variables)
        value = builder.term(draft)
        for own in set(parameters) - outer:
            builder.variables.pop(own, None)
        if not parameters and (body.is_recurrent or (value == ZERO and indices)):
            value = _like_its_members(builder, body, indices, value)
    value = builder.sizes.resolve(value)
    if not parameters:
        return Definition(build.sym(name.template, *indices, shape=value.shape), value, frozenset(patterns.values()))
    target = build.call(function_name(body), *indices, *parameters, shape=value.shape)
    return Definition(target, value, frozenset(patterns.values()))


def function_name(body: Body) -> str:
    return body.defined.name.template + body.defined.head.brackets


def _like_its_members(builder: Builder, body: Body, indices: tuple[Term, ...], value: Term) -> Term:
    template = body.defined.name.template
    others = (symbol for symbol in builder.symbols.of.values() if symbol.mention.name.template == template)
    symbol = next(others, None)
    member = free(builder, symbol, indices) if symbol else value
    if value == ZERO:
        return build.zeros(member.shape)
    if not builder.sizes.match(member, value):
        raise UnsupportedError("the members of this recurrence differ in shape; declare it")
    return value


def _by_entries(builder: Builder, body: Body, draft: Draft) -> Definition:
    """An array that was defined entry by entry."""
    symbol = next(symbol for symbol in builder.symbols.of.values() if symbol.body is body)
    indices = {node.text: build.sym(node.text) for node in body.defined.name.indices}
    sizes = declared_shape(builder, symbol, ()) or builder.sizes.guess(body.array, len(indices))
    with builder.binding(indices, alone=True):
        builder.ranges = dict(zip(indices.values(), sizes, strict=False))
        entry = builder.scalar(draft, "an entry")
    array = build.tabulate(entry, *zip(indices.values(), map(builder.sizes.size, sizes), strict=False))
    return Definition(build.sym(body.array, shape=array.shape), array)


def fit_first_members(builder: Builder) -> None:
    """`a^{[0]} = x` has the shape that the general member has at 0."""
    sizes = builder.sizes
    for (template, member), start in list(builder.definitions.items()):
        general = builder.definitions.get((template, "*"))
        with suppress(ValueError):
            patterns = general.match(start.indices) if general and member != "*" else None
            if general is None or patterns is None or general.parameters or general.body.is_scalar:
                continue
            model = sizes.resolve(build.substitute(build.zeros(general.body.shape), patterns))
            if start.body.is_scalar:
                target = build.sym(template, *start.indices, shape=model.shape)
                builder.definitions[template, member] = Definition(target, build.broadcast(start.body, model.shape))
            elif not sizes.match(start.body, model):
                pairs = zip(start.body.shape, model.shape, strict=True)
                builder.facts += [build.rel(size, "=", own) for own, size in pairs if own != size]


def layers_in_range(builder: Builder, terms: list[Term]) -> list[Term]:
    """Where a cost is given at the last layer L, no layer that a claim names comes after that."""
    bodies = (found.body for found in builder.definitions.values())
    lasts = {one for one in _layers(bodies) if one.op == "sym" and one.data in ("L", "{L}")}
    own = dict.fromkeys(one for one in _layers(terms) if any(name.data in ("l", r"\ell") for name in one.free))
    return [build.rel(one, r"\le", last) for last in lasts for one in own] if len(lasts) == 1 else []


def _layers(terms: Iterable[Term]) -> Iterator[Term]:
    return (name.args[0] for term in terms for name in term.free if name.args and "^" in name.data)

"""Reading the definitions that a statement uses."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from derive.core import build
from derive.core.context import Definition
from derive.core.operators import apply
from derive.core.term import ONE, ZERO, Shape, Term
from derive.errors import DeriveError, LimitError, UnsupportedError
from derive.meaning import choices, symbols
from derive.meaning.choices import Trait
from derive.meaning.knowledge import Defined
from derive.meaning.names import (
    Name,
    core,
    letter,
    light,
    parameter_name,
    parts_of,
    spell,
    stem_of,
    stems,
    without_square,
)
from derive.meaning.reader import Reader
from derive.syntax.tree import Node

# Deeper than this, definitions are read from the oldest on, so that a long network needs no deep recursion.
NESTED_DEFINITIONS = 12
MAX_NESTED_CALLS = 40
NOISE = frozenset({r"\epsilon", r"\varepsilon", r"\xi", "e"})


def find(reader: Reader, name: Name) -> Defined | None:
    defined = reader.knowledge.definition(name)
    return defined if defined is not None and _in_force(reader, defined) else None


def _in_force(reader: Reader, defined: Defined) -> bool:
    if not reader.knowledge.is_old(defined.place):
        return True
    is_passing = defined.example or (defined.is_constant and bool(defined.parameters))
    return not is_passing and choices.NEW_NAMES not in reader.options.choices


def by_entries(reader: Reader, name: Name) -> Defined | None:
    """The definition of `s_i`, where `s` itself has none."""
    if name.indices or find(reader, name):
        return None
    for stem in dict.fromkeys((name.template, light(name.template))):
        for template in (stem + "_{#}", stem + "_{#,#}"):
            defined = reader.knowledge.defined.get(template, {}).get("*")
            if (
                defined
                and _in_force(reader, defined)
                and not defined.parameters
                and all(node.kind == "name" and node.text not in symbols.STEP_LETTERS for node in defined.name.indices)
                and not {stem, name.template} & set(stems(defined.body))
            ):
                return defined
    return None


def match_patterns(name: Name, indices: tuple[Term, ...]) -> dict[str, Term]:
    """The value that each running index of a declared or defined name takes at those indices."""
    found = {}
    for node, index in zip(name.indices, indices, strict=True):
        if node.kind == "name" and node.text in name.patterns:
            found[node.text] = index
    return found


def _note_use(reader: Reader, defined: Defined) -> None:
    reader.traits.add(Trait.DEFINED_NAME)
    knowledge = reader.knowledge
    if knowledge.is_old(defined.place):
        reader.traits.add(Trait.OLD_DEFINITION)
        reader.choose(choices.NEW_NAMES)
        if defined.parameters and defined.name.template in ("f", "g", "h"):
            reader.traits.add(Trait.OLD_FUNCTION)
    own = {stem for node in defined.parameters for stem in stems(node)} | {stem_of(defined.name.template)}
    if any(knowledge.introduced.get(stem, 0) > defined.place.serial for stem in set(stems(defined.body)) - own):
        reader.traits.add(Trait.OLD_DEFINITION)


def read_defined(reader: Reader, name: Name, indices: tuple[Term, ...]) -> Term | None:
    """The term for a name that has a definition which can be read."""
    members = reader.knowledge.defined.get(name.template, {})
    exact = members.get(",".join(map(build.spell, indices)))
    is_fixed = all(index.op == "num" for index in indices)
    defined = exact or members.get("*")
    if defined is None or not _in_force(reader, defined):
        if members and not is_fixed:
            _load_members(reader, name.template)
        return None if reader.options.shallow else _read_by_entries(reader, name)
    if defined in reader.reading and not defined.name.patterns:
        return None
    if _is_a_model(defined) and reader.choose(choices.AS_DATA):
        return None
    if reader.options.shallow:
        return None if defined.shape is None or defined.name.patterns else _as_term(defined, indices, defined.shape)
    if defined.example and not _is_start(reader, defined):
        return _read_example(reader, defined, name, indices)
    if defined in reader.reading:
        reader.recurrent.add(defined)
        return None
    definition = load(reader, defined)
    if definition is None:
        reader.dependents.setdefault(symbols.free_symbol(reader, name, indices, name.template), {})
        reader.traits.add(Trait.NO_FORMULA)
        return None
    if defined.name.patterns or not is_fixed:
        _load_members(reader, name.template)
    patterns = definition.match(indices) or {}
    shape = reader.shapes.resolve(build.substitute(build.zeros(definition.body.shape), patterns)).shape
    if defined.parameters:
        # Named without its arguments, a function is its value at its own parameters.
        value = build.sym(name.template, *definition.indices, shape=definition.body.shape)
        reader.definitions[name.template, f"{defined.name.member} as a value"] = replace(definition, target=value)
    if definition.body == ZERO and indices:
        return None
    return build.sym(name.template, *indices, shape=shape)


def _is_start(reader: Reader, defined: Defined) -> bool:
    """`h_0 = 0` beside a formula for `h_t` is part of the definition, and no mere example."""
    return bool(defined.name.indices) and "*" in reader.knowledge.defined[defined.name.template]


def _is_a_model(defined: Defined) -> bool:
    r"""`y = X \beta + \varepsilon` says how the data came about; once they are seen, y does not move with β."""
    last = defined.body.children[-1] if defined.body.kind == "sum" else defined.body
    return last is not defined.body and not defined.parameters and letter(core(last).text) in NOISE


def _as_term(defined: Defined, indices: tuple[Term, ...], shape: Shape) -> Term:
    return build.sym(defined.name.template, *indices, shape=shape)


def _read_example(reader: Reader, defined: Defined, name: Name, indices: tuple[Term, ...]) -> Term | None:
    """A scalar example leaves its name free, and is put in only if a claim needs it."""
    with reader.inside(defined, {}):
        try:
            value = reader.read(defined.body)
        except DeriveError as error:
            reader.failures.append((defined, error))
            return None
    if value.is_scalar:
        term = symbols.free_symbol(reader, name, indices, symbols.guess_key(reader, name.template, indices))
        if term.is_scalar or value == ZERO:
            reader.examples[term] = build.broadcast(value, term.shape)
        return term
    _note_use(reader, defined)
    key = name.template, defined.name.member
    if key in reader.definitions:
        return reader.shapes.resolve(reader.definitions[key].target)
    if shape := symbols.declared_shape(reader, name, indices):
        reader.shapes.match(value, build.zeros(shape))
    value = reader.shapes.resolve(value)
    term = _as_term(defined, indices, value.shape)
    reader.definitions[name.template, defined.name.member] = Definition(term, value)
    return term


def _load_members(reader: Reader, template: str) -> None:
    """A running index can reach any member of a family, such as the start of a recurrence."""
    if not reader.options.shallow:
        for defined in list(reader.knowledge.defined[template].values()):
            if _in_force(reader, defined) and defined not in reader.reading:
                if not defined.example or _is_start(reader, defined):
                    load(reader, defined)
                elif defined.name.member.isdigit():
                    _read_example(reader, defined, defined.name, (build.num(int(defined.name.member)),))


def load(reader: Reader, defined: Defined) -> Definition | None:
    """Read a definition once. One that cannot be read leaves its name without a formula."""
    key = defined.name.template, defined.name.member
    if key not in reader.definitions and key not in reader.unread:
        if len(reader.reading) == NESTED_DEFINITIONS:
            _load_older(reader, defined)
        if len(reader.reading) > MAX_NESTED_CALLS:
            raise LimitError(f"definitions are nested more than {MAX_NESTED_CALLS} deep, each before those it uses")
        try:
            reader.definitions[key] = _read_definition(reader, defined)
        except LimitError:
            raise
        except DeriveError as error:
            reader.unread.add(key)
            reader.failures.append((defined, error))
    if key in reader.definitions:
        _note_use(reader, defined)
    return reader.definitions.get(key)


def _load_older(reader: Reader, newest: Defined) -> None:
    everything = (defined for members in reader.knowledge.defined.values() for defined in members.values())
    older = [defined for defined in everything if defined.place.serial < newest.place.serial]
    opened, reader.reading = reader.reading, []
    try:
        for defined in sorted(older, key=lambda defined: defined.place.serial):
            if _in_force(reader, defined) and not defined.example and defined not in opened:
                load(reader, defined)
    finally:
        reader.reading = opened


def _read_definition(reader: Reader, defined: Defined) -> Definition:
    patterns = {text: build.sym(text) for text in sorted(defined.name.patterns)}
    template = defined.name.template
    with reader.inside(defined, patterns):
        indices = tuple(symbols.read_index(reader, node) for node in defined.name.indices)
        key = symbols.guess_key(reader, template, indices)
        parameters = [_read_parameter(reader, node) for node in defined.parameters]
        own = {
            node.text: term for node, term in zip(defined.parameters, parameters, strict=True) if node.kind == "name"
        }
        with reader.binding(own):
            reader.ranges.update(_axes(reader, defined.name, indices))
            body = reader.read(defined.body)
        if defined in reader.recurrent or (body == ZERO and indices):
            body = _close_recurrence(reader, defined, indices, key, body)
        elif not parameters and (shape := symbols.declared_shape(reader, defined.name, indices)):
            reader.shapes.match(body, build.zeros(shape))
    body = reader.shapes.resolve(body)
    target = (build.call if parameters else build.sym)(template, *indices, *parameters, shape=body.shape)
    return Definition(target, body, frozenset(patterns.values()))


def _axes(reader: Reader, name: Name, indices: tuple[Term, ...]) -> dict[Term, Term]:
    """`p_i`, made from `z_i`, has as many members as z has."""
    return {
        index: reader.shapes.unknown(f"{light(name.template)} axis {axis}")
        for axis, index in enumerate(indices)
        if index.op == "sym" and index.data in name.patterns - symbols.STEP_LETTERS - symbols.LAYER_LETTERS
    }


def _close_recurrence(reader: Reader, defined: Defined, indices: tuple[Term, ...], key: str, body: Term) -> Term:
    """The members of a recurrence have one shape, unless it was declared."""
    member = symbols.free_symbol(reader, defined.name, indices, key)
    if body == ZERO:
        return build.zeros(member.shape)
    if member.is_scalar and not body.is_scalar:
        reader.shapes.promote(member, 1 + body.is_matrix)
    if body.is_scalar and not member.is_scalar:
        reader.shapes.promote(body, 1 + member.is_matrix)
    if not reader.shapes.match(member, body):
        raise UnsupportedError("the members of this recurrence differ in shape; declare it")
    return body


def _read_parameter(reader: Reader, node: Node) -> Term:
    name = parameter_name(node)
    assert name is not None
    defined = find(reader, name)
    if defined is not None and (
        defined in reader.reading
        or (defined.parameters and defined.place.paragraph != reader.reading[-1].place.paragraph)
    ):
        return build.sym(name.template, *symbols.indices_of(reader, name))
    return symbols.whole(reader, name)


def _read_by_entries(reader: Reader, name: Name) -> Term | None:
    """An array that was defined entry by entry."""
    defined = by_entries(reader, name)
    if defined is None or defined in reader.reading:
        return None
    key = name.template, ""
    if key not in reader.definitions:
        declared = symbols.declared_shape(reader, name, ())
        indices = {node.text: build.sym(node.text) for node in defined.name.indices}
        sizes = declared or (
            reader.shapes.unknown(name.template + " rows"),
            reader.shapes.unknown(name.template + " cols"),
        )
        with reader.inside(defined, indices), suppress(UnsupportedError):
            reader.ranges = dict(zip(indices.values(), sizes, strict=False))
            body = reader.read(defined.body)
            if body.is_scalar and len(indices) == len(defined.name.indices):
                first, *second = indices.values()
                if second:
                    body = build.transpose(build.stack(body, second[0], reader.shapes.size(sizes[1])))
                body = build.stack(body, first, reader.shapes.size(sizes[0]))
                reader.definitions[key] = Definition(build.sym(name.template, shape=body.shape), body)
    if key not in reader.definitions:
        return None
    _note_use(reader, defined)
    return reader.shapes.resolve(reader.definitions[key].target)


def call_defined(reader: Reader, defined: Defined, name: Name, nodes: Sequence[Node]) -> Term | None:
    """A defined function at those arguments, or None if its definition cannot be read."""
    indices = symbols.indices_of(reader, name)
    arguments = [_read_argument(reader, *pair) for pair in zip(nodes, defined.parameters, strict=True)]
    definition = load(reader, defined)
    if definition is None:
        return None
    patterns = definition.match(indices) or {}
    parameters = [reader.shapes.resolve(build.substitute(term, patterns)) for term in definition.parameters]
    body = build.substitute(definition.body, patterns)
    for place, (parameter, argument) in enumerate(zip(parameters, arguments, strict=True)):
        if argument.op == "num" and argument.data == 0:
            arguments[place] = build.zeros(parameter.shape)
        elif argument.is_scalar and not parameter.is_scalar and body.is_scalar:
            reader.shapes.promote(argument, 1 + parameter.is_matrix)
    pairs = list(zip(parameters, arguments, strict=True))
    if len(pairs) == 1 and body == build.div(ONE, build.add(ONE, apply("exp", build.neg(parameters[0])))):
        return apply("sigmoid", arguments[0])
    has_moments = any(term.op in ("expect", "mass") for term in body.walk())
    if not has_moments and all(reader.shapes.match(parameter, argument) for parameter, argument in pairs):
        shape = reader.shapes.resolve(body).shape
        return build.call(name.template, *indices, *map(reader.shapes.resolve, arguments), shape=shape)
    if len(pairs) == 1 and parameters[0].is_scalar and body.is_scalar and not has_moments:
        return build.entrywise(name.template, 0, *indices, arguments[0])
    return _put_in(reader, defined, indices, arguments)


def _read_argument(reader: Reader, node: Node, parameter: Node) -> Term:
    """A function of a variance is kept as one of its root."""
    if without_square(parameter) is parameter:
        return reader.read(node)
    return build.sqrt(reader.read(node)) if without_square(node) is node else reader.read(without_square(node))


def _put_in(reader: Reader, defined: Defined, indices: tuple[Term, ...], arguments: list[Term]) -> Term:
    """Read the body again at arguments that are not of its parameters' shapes."""
    if any(node.kind != "name" for node in defined.parameters) or len(reader.reading) > NESTED_DEFINITIONS:
        raise UnsupportedError(f"the arguments do not fit the definition of {spell_name(defined.name)}")
    names = {node.text: argument for node, argument in zip(defined.parameters, arguments, strict=True)}
    with reader.inside(defined, {**match_patterns(defined.name, indices), **names}):
        try:
            return reader.read(defined.body)
        except DeriveError as error:
            raise UnsupportedError(f"the arguments do not fit the definition of {spell_name(defined.name)}") from error


def spell_name(name: Name) -> str:
    head, *rest = name.template.split("#")
    return head + "".join(spell(index) + text for index, text in zip(name.indices, rest, strict=True))


def takes(defined: Defined, nodes: Sequence[Node]) -> bool:
    """`p(x \\mid y)` and `p(y \\mid x)` are different densities, though `f(x, y)` and `f(y, x)` are one function."""
    if len(nodes) != len(defined.parameters):
        return False
    if stem_of(defined.name.template) not in ("p", "q", "P") or len(nodes) == 1:
        return True
    written = [(parts_of(node), parts_of(parameter)) for node, parameter in zip(nodes, defined.parameters, strict=True)]
    return all(given is None or own is None or given.stem == own.stem for given, own in written)


def fit_first_members(reader: Reader) -> None:
    """`a^{[0]} = x` has the shape that the general member has at 0."""
    for (template, member), start in list(reader.definitions.items()):
        general = reader.definitions.get((template, "*"))
        patterns = general.match(start.indices) if general and member != "*" else None
        if general is None or patterns is None or general.parameters or general.body.is_scalar:
            continue
        model = reader.shapes.resolve(build.substitute(build.zeros(general.body.shape), patterns))
        reader.shapes.promote(start.body, 1 + model.is_matrix)
        if start.body.is_scalar:
            target = build.sym(template, *start.indices, shape=model.shape)
            reader.definitions[template, member] = Definition(target, build.broadcast(start.body, model.shape))
        elif not reader.shapes.match(start.body, model):
            sizes = zip(start.body.shape, model.shape, strict=True)
            reader.facts += [build.rel(general_size, "=", own) for own, general_size in sizes if own != general_size]

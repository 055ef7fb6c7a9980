"""A name before a bracket: a function that is applied, or a factor."""

from collections.abc import Sequence
from dataclasses import replace

from derive.core import build
from derive.core.operators import apply
from derive.core.term import SCALAR, Term
from derive.errors import UnsupportedError
from derive.meaning import choices, conditions, definitions, derivatives, forms, functions, probability, symbols
from derive.meaning.choices import Trait
from derive.meaning.knowledge import Defined
from derive.meaning.names import Name, Parts, core, is_bold, is_word, items, letter, lone_name, parts_of, stem_of
from derive.meaning.reader import Reader
from derive.syntax.tree import EMPTY, Node

FUNCTION_LETTERS = frozenset(r"f g h F G J L \ell \phi \varphi \psi \Phi \sigma \Omega \Gamma".split())
ACTIVATIONS = frozenset(r"f g h \phi \varphi \psi \sigma \rho".split())
OF_A_MATRIX = frozenset({r"\lambda", r"\rho", r"\kappa"})  # an eigenvalue, the spectral radius, the condition number
INDICATORS = symbols.ONES | {r"\mathbb{I}", "I", r"\mathbf{I}", r"\delta", r"\chi"}
SEPARATORS = (",", ";", "|", "‖")


def read_call(reader: Reader, row: Sequence[Node], place: int) -> tuple[Term, int] | None:
    head = row[place]
    following = row[place + 1] if place + 1 < len(row) else EMPTY
    if found := _read_indicator(reader, head, following, place):
        return found
    bracket, parts = core(following), parts_of(head)
    if parts is None or bracket.kind != "group" or bracket.text not in ("()", "[]", "{}"):
        return None
    inside = bracket.children[0]
    if core(head).kind == "word" and functions.is_function(core(head).text) and not _definition(reader, parts, inside):
        return None
    term = probability.read_call(reader, parts, head, bracket)
    if term is None:
        if not _is_applied(reader, parts, bracket, core(head).kind == "word"):
            return None
        term = apply_name(reader, parts, inside)
    return forms.decorate(reader, term, following), place + 2


def _read_indicator(reader: Reader, head: Node, following: Node, place: int) -> tuple[Term, int] | None:
    if core(head).text not in INDICATORS and head.text != "1":
        return None
    if head.kind == "script" and _is_condition(head.children[1]):
        return build.indicator(conditions.read_condition(reader, head.children[1])), place + 1
    if head.kind != "script" and core(following).kind == "group" and _is_condition(core(following)):
        term = build.indicator(conditions.read_condition(reader, core(following)))
        return forms.decorate(reader, term, following), place + 2
    return None


def _is_condition(node: Node) -> bool:
    return node.kind == "chain" or (node.kind in ("group", "list") and _is_condition(node.children[0]))


def _function_name(reader: Reader, parts: Parts) -> Name:
    return reader.name(replace(parts, primes=0, exponent=EMPTY))


def _definition(reader: Reader, parts: Parts, inside: Node) -> Defined | None:
    defined = definitions.find(reader, _function_name(reader, parts))
    if defined and defined not in reader.reading and definitions.takes(defined, items(inside, SEPARATORS)):
        return defined
    return None


def _has_lone_term(node: Node, stem: str) -> bool:
    terms = (term.children[0] if term.kind == "signed" else term for term in node.children)
    return node.kind == "sum" and Node("name", stem) in terms


def _is_applied(reader: Reader, parts: Parts, bracket: Node, is_word_node: bool) -> bool:
    inside = bracket.children[0]
    name = _function_name(reader, parts)
    if parts.is_plain and parts.stem in reader.bound:
        return False
    defined, declared = definitions.find(reader, name), reader.knowledge.declaration(name)
    if defined and defined.parameters and parts.is_plain and _has_lone_term(inside, parts.stem):
        return False  # in `s(1 - s)`, the name stands for its value
    if (defined and defined.parameters) or (declared and declared.domain is not None):
        return bracket.text == "()" or inside.kind == "list"
    if parts.subscripts and _has_vector_value(reader, replace(parts, subscripts=())):
        return True
    if parts.exponent.text in forms.TRANSPOSES or parts.stem in symbols.ONES | symbols.ZEROS:
        return False
    if inside.kind == "list":
        is_vector = bracket.text == "[]" or ((defined or declared) and not is_word_node)
        return not (
            is_vector and inside.text == "," and letter(parts.stem) not in FUNCTION_LETTERS and not is_word(parts.stem)
        )
    if bracket.text != "()" and not is_word_node:
        return False
    is_lone = lone_name(inside) is not None or inside.kind == "number"
    if defined or declared:
        # `J(w)` after `J = ...` is that same J, at w.
        return defined is not None and is_lone and (letter(parts.stem) in FUNCTION_LETTERS or is_word(parts.stem))
    key = parts.stem + "_" * bool(parts.subscripts)
    is_usual = letter(parts.stem) in FUNCTION_LETTERS or is_word(parts.stem)
    if name.template in reader.guesses.functions:
        usual = True
    elif parts.primes or (parts.upper.text == "()" and is_usual):
        usual = is_usual or is_lone
    elif parts.exponent.kind == "signed" and letter(parts.stem) in ACTIVATIONS - {r"\sigma", r"\rho"}:
        usual = True
    elif parts.exponent is not EMPTY and not (is_usual and is_lone):
        usual = False
    elif reader.survey.is_bare(key) and not (is_usual and is_lone and not is_bold(parts.stem)):
        usual = is_lone and inside.kind != "number" and letter(parts.stem) not in "ex"
    else:
        usual = is_usual or any(lone_name(other) for other in reader.survey.arguments(key))
    if usual and not is_word(parts.stem) and not parts.primes and letter(parts.stem) not in "fg":
        is_once = len(set(reader.survey.arguments(key))) == 1 and inside.kind == "sum"
        may_be_factor = is_once and (parts.subscripts or letter(parts.stem) not in ACTIVATIONS)
        usual = not reader.choose(choices.AS_FACTOR if may_be_factor else choices.AS_PRODUCT)
    elif not usual and not reader.survey.is_bare(key):
        usual = reader.choose(choices.AS_CALL)
    return usual


def apply_name(reader: Reader, parts: Parts, inside: Node) -> Term:
    """A function that the document defined, or one that is unknown, at what stands in its brackets."""
    order, exponent = parts.primes, parts.exponent
    if exponent.kind == "signed" and exponent.children[0].text == "1":
        raise UnsupportedError("the inverse of a function is not known to derive")
    if parts.upper.text == "()" and not definitions.find(reader, _function_name(reader, parts)):
        bare = replace(parts, upper=EMPTY)
        count = parts.upper.children[0]
        if definitions.find(reader, _function_name(reader, bare)) or count.text in ("n", "k"):
            if count.kind != "number":
                raise UnsupportedError("a derivative of unknown order cannot be checked")
            parts, order = bare, int(count.text)
    if len(parts.subscripts) == 1 and not order and _has_vector_value(reader, replace(parts, subscripts=())):
        value = apply_name(reader, replace(parts, subscripts=(), exponent=EMPTY), inside)
        return forms.raise_to(reader, symbols.pick(reader, value, parts.subscripts), exponent)
    name, nodes = _function_name(reader, parts), items(inside, SEPARATORS)
    if order and len(nodes) != 1:
        raise UnsupportedError("a prime on a function of several arguments does not say which one changes")
    if order:
        reader.traits.add(Trait.DERIVATIVE)
        term = derivatives.slope(reader, lambda x: _at_terms(reader, parts, name, x), order, reader.read(nodes[0]))
    else:
        term = _at_nodes(reader, parts, name, inside)
    with reader.by_entry():
        return forms.raise_to(reader, term, exponent)


def _has_vector_value(reader: Reader, parts: Parts) -> bool:
    declared = reader.knowledge.declaration(_function_name(reader, parts))
    return declared is not None and declared.domain is not None and len(declared.dimensions) == 1


def _at_terms(reader: Reader, parts: Parts, name: Name, argument: Term) -> Term:
    """The function at a term, by way of a name that is bound to it."""
    with reader.binding({derivatives.PLACEHOLDER.text: argument}):
        return _at_nodes(reader, parts, name, derivatives.PLACEHOLDER)


def _at_nodes(reader: Reader, parts: Parts, name: Name, inside: Node) -> Term:
    nodes = items(inside, SEPARATORS)
    if not reader.options.shallow and (defined := _definition(reader, parts, inside)):
        if term := definitions.call_defined(reader, defined, name, nodes):
            return term
        reader.traits.add(Trait.NO_FORMULA)
    value = definitions.find(reader, name)
    declared = reader.knowledge.declaration(name)
    if not value and declared and declared.domain == () and declared.dimensions and inside.kind == "name":
        if inside.text not in reader.bound and all(other == inside for other in reader.survey.arguments(parts.stem)):
            # A path `x(t)` is also written `x`, and is differentiated by.
            path = symbols.whole(reader, name)
            reader.dependents.setdefault(path, {})[reader.read(inside)] = None
            return path
    if value and not value.parameters and value not in reader.reading and not reader.options.shallow:
        return _value_at(reader, name, nodes)
    if value is None and parts.stem == r"\sigma" and len(nodes) == 1 and not reader.knowledge.declaration(name):
        reader.traits.add(Trait.CONVENTION)
        return apply("sigmoid", reader.read(nodes[0]))
    if value is None and parts.stem == r"\Gamma" and len(nodes) == 1:
        return apply("gamma", reader.read(nodes[0]))
    return _unknown(reader, name, nodes, is_overloaded=value is not None)


def _value_at(reader: Reader, name: Name, nodes: Sequence[Node]) -> Term:
    """`J(w)` or `J(w_t)`, where J was defined as a value and not as a function."""
    term = symbols.whole(reader, name)
    for node in nodes:
        argument = reader.read(node)
        names = [other for other in reader.seen if other.op == "sym" and not other.args]
        own = [other for other in names if argument.op == "sym" and other.data == stem_of(argument.data)]
        if not own or not reader.shapes.match(own[0], argument):
            raise UnsupportedError(f"{definitions.spell_name(name)} was not defined as a function of this", node.span)
        term = build.at(term, own[0], argument)
    return term


def _unknown(reader: Reader, name: Name, nodes: Sequence[Node], is_overloaded: bool) -> Term:
    stem = stem_of(name.template)
    reader.traits.add(Trait.UNKNOWN_FUNCTION)
    if is_word(stem) and not stem.endswith(("oss", "ost")):
        reader.traits.add(Trait.FOREIGN_WORD)
    indices = symbols.indices_of(reader, name)
    arguments = [reader.read(node) for node in nodes if node.text != r"\dots"]
    if not arguments:
        raise UnsupportedError("this function has no argument")
    if letter(stem) in OF_A_MATRIX and any(argument.is_matrix for argument in arguments):
        reader.traits.add(Trait.FOREIGN_WORD)
    template = name.template + "{}" * (is_overloaded and not reader.options.shallow)
    reader.guesses.functions.add(name.template)
    reader.arguments.setdefault(name.template, tuple(nodes))
    declared = reader.knowledge.declaration(name)
    if declared and declared.domain and EMPTY not in declared.domain and len(arguments) == 1:
        reader.shapes.promote(arguments[0], len(declared.domain))
    shape = symbols.declared_shape(reader, name, indices, function=True) if declared else None
    if declared and declared.domain == () and shape == SCALAR and len(arguments) == 1:
        return build.entrywise(template, 0, *indices, arguments[0])
    if shape is None and len(arguments) == 1 and _acts_by_entry(reader, name, arguments[0]):
        return build.entrywise(template, 0, *indices, arguments[0])
    key = f"{name.template}({len(arguments)})"
    term = build.call(template, *indices, *arguments, shape=shape or reader.shapes.guess(key))
    if shape is None:
        reader.shapes.keys[term] = key
    return term


def _acts_by_entry(reader: Reader, name: Name, argument: Term) -> bool:
    """An unknown function of an array is an activation if it is primed, or if a vector is made with it."""
    stem = stem_of(name.template)
    if reader.shapes.rank(f"{name.template}(1)"):
        return False
    if argument.is_scalar:
        return True
    if letter(stem) not in ACTIVATIONS or is_bold(stem):
        return False
    if letter(stem) not in "fgh" or name.template in reader.guesses.activations:
        return True
    defined = reader.reading[-1] if reader.reading else None
    makes_layer = defined is not None and not defined.parameters and letter(stem_of(defined.name.template)) in "ahzAHZ"
    if makes_layer:
        reader.guesses.activations.add(name.template)
    return makes_layer

"""Functions at their arguments: those of the operator table, those that the document defines, and unknown ones."""

from collections.abc import Sequence
from functools import reduce

from derive.core import build
from derive.core.operators import OPERATORS, apply
from derive.core.term import HALF, ONE, SCALAR, ZERO, Term
from derive.errors import DeriveError, UnsupportedError
from derive.meaning import choices, conventions, vocabulary
from derive.meaning.building import arithmetic, names
from derive.meaning.building.builder import Builder
from derive.meaning.building.dependence import names_below
from derive.meaning.choices import Trait
from derive.meaning.drafting.draft import Callee, Draft, Function
from derive.meaning.names import is_word, letter, stem_of
from derive.meaning.symbols import Body, Symbol
from derive.meaning.trees import stems
from derive.meaning.types.kinds import call_key

MAX_NESTING = 12
SPECIAL = {r"\Phi": "normal_cdf", r"\psi": "digamma"}


def build_call(builder: Builder, draft: Draft) -> Term:
    return at_arguments(builder, draft, builder.terms(draft))


def at_arguments(builder: Builder, draft: Draft, arguments: list[Term]) -> Term:
    """The `call` or `function` of a draft, at other arguments than its own."""
    if draft.op == "function":
        return _of_the_table(builder, draft.data, arguments)
    callee: Callee = draft.data
    symbol = builder.symbols.of[callee.mention]
    indices, body = names.indices_of(builder, symbol), symbol.body
    if body and body.parameters and callee.has_formula:
        if body in builder.built:
            return _defined(builder, body, indices, arguments)
    if body in builder.unread and body:
        names.note_unread(builder, body)
    if body and not body.parameters and body in builder.built and not body.defined.is_example:
        if not _is_another_time(body, arguments):
            return _value_at(builder, symbol, arguments)
    declared = symbol.declared
    is_an_array = declared and not declared.domain and declared.dimensions
    if not body and (is_an_array or callee.is_a_link) and len(arguments) == 1:
        if arguments[0].op == "sym" and len(set(callee.mention.survey.arguments(symbol.key))) <= 1:
            # A path `x(t)` is also written `x`, and is differentiated by.
            path = names.free(builder, symbol, indices)
            builder.dependents.setdefault(path, {})[arguments[0]] = None
            return path
    return _unknown(builder, draft, symbol, indices, arguments)


def _of_the_table(builder: Builder, function: Function, arguments: list[Term]) -> Term:
    first = arguments[0]
    name = (function.of_a_matrix if first.is_matrix else "") or function.name
    if name in ("max", "min"):
        if len(arguments) == 1:
            return _extreme_entry(name, first)
        return reduce(lambda a, b: apply(name, a, b), arithmetic.conform(builder, arguments))
    if name == "diag" and len(arguments) > 1:
        arguments = [first := build.blocks([[argument] for argument in arguments])]
    if name in vocabulary.MATRIX_FUNCTIONS and first.is_matrix and (found := _of_a_matrix(builder, function, first)):
        return found
    is_entrywise = OPERATORS[name].entrywise if name in OPERATORS else name not in ("sum", "mean", "logdet")
    if first.is_scalar and not is_entrywise:
        if name in ("trace", "det"):
            return first
        raise UnsupportedError(f"{name} needs an array")
    if name in vocabulary.OF_SQUARE_MATRICES or (name == "diag" and first.is_matrix):
        first = builder.sizes.square(first)
        if first.shape != (first.rows,) * 2:
            raise builder.misfit(f"{name} needs a square matrix, and this is {build.describe(first.shape)}", first)
    if name not in OPERATORS:
        return vocabulary.COMPOSITES[name](first)
    return apply(name, *(arithmetic.conform(builder, arguments) if is_entrywise else [first, *arguments[1:]]))


def _of_a_matrix(builder: Builder, function: Function, matrix: Term) -> Term | None:
    """The exponential, logarithm or root of a square matrix, unless it is meant entry by entry."""
    matrix = builder.sizes.square(matrix) if function.is_under_trace else builder.sizes.resolve(matrix)
    if matrix.rows != matrix.cols:
        return None
    is_of_chances = (builder.body_of(matrix) or matrix).op in ("softmax", "sigmoid")
    is_of_matrix = (function.by_entry or is_of_chances) == builder.choose(choices.OTHER_MATRIX_FUNCTION)
    builder.reading.remarks[
        f"{function.name} {'as a function of the matrix' if is_of_matrix else 'entry by entry'}"
    ] = None
    if not is_of_matrix:
        return None
    return (
        build.matpow(matrix, HALF)
        if function.name == "sqrt"
        else apply(vocabulary.MATRIX_FUNCTIONS[function.name], matrix)
    )


def _extreme_entry(name: str, array: Term) -> Term:
    if not array.is_vector:
        raise UnsupportedError(f"{name} needs a vector, or two values")
    index = build.fresh_index(array.free)
    return build.over("maxover" if name == "max" else "minover", build.entry(array, index), index, ONE, array.rows)


def _defined(builder: Builder, body: Body, indices: tuple[Term, ...], given: list[Term]) -> Term:
    names.note_use(builder, body)
    definition, sizes = builder.built[body], builder.sizes
    patterns = definition.match(indices) or {}
    parameters = [sizes.resolve(build.substitute(term, patterns)) for term in definition.parameters]
    value = build.substitute(definition.body, patterns)
    pairs = [
        (own, build.zeros(own.shape) if term == ZERO else term) for own, term in zip(parameters, given, strict=True)
    ]
    arguments = [argument for _, argument in pairs]
    if len(pairs) == 1 and value == build.div(ONE, build.add(ONE, apply("exp", build.neg(parameters[0])))):
        return apply("sigmoid", arguments[0])
    if not any(term.op in ("expect", "mass") for term in value.walk()):
        if all(sizes.match(*pair) for pair in pairs):
            return build.call(
                definition.name, *indices, *map(sizes.resolve, arguments), shape=sizes.resolve(value).shape
            )
        if len(pairs) == 1 and parameters[0].is_scalar and value.is_scalar:
            return build.entrywise(definition.name, 0, *indices, arguments[0])
    return _put_in(builder, body, indices, arguments)


def _put_in(builder: Builder, body: Body, indices: tuple[Term, ...], arguments: Sequence[Term]) -> Term:
    """The formula of a function, at arguments that are random or are not of its parameters' shapes."""
    misfit = UnsupportedError(f"the arguments do not fit the definition of {body.defined.name}")
    own = [parameter.data.name for parameter in body.parameters]
    is_other_density = body.defined.name.stem in conventions.DENSITY and any(
        given.is_scalar != taken.is_scalar
        for given, taken in zip(arguments, builder.built[body].parameters, strict=True)
    )
    if is_other_density or any(name.indices for name in own) or builder.nesting > MAX_NESTING or body.draft is None:
        raise misfit
    values = {name.template: argument for name, argument in zip(own, arguments, strict=True)}
    builder.nesting += 1
    try:
        with builder.binding({**names.patterns_at(body.defined.name, indices), **values}, alone=True):
            return builder.term(body.draft)
    except DeriveError as error:
        raise misfit from error
    finally:
        builder.nesting -= 1


def _is_another_time(body: Body, arguments: Sequence[Term]) -> bool:
    """`W(t)` is not the W of a formula that has no t."""
    names = {name.name for argument in arguments for name in argument.free}
    return names <= conventions.TIME and conventions.TIME.isdisjoint(stems(body.defined.body))


def _value_at(builder: Builder, symbol: Symbol, arguments: Sequence[Term]) -> Term:
    """`J(w)` or `J(w_t)`, where J was defined as a value and not as a function."""
    term = names.of_symbol(builder, symbol)
    for argument in arguments:
        plain = (other for other in builder.seen if other.op == "sym" and not other.args)
        own = next((other for other in plain if argument.op == "sym" and other.data == stem_of(argument.data)), None)
        if own is None or own.data not in names_below(builder, [term]) or not builder.sizes.match(own, argument):
            raise UnsupportedError(f"{symbol.mention.name} was not defined as a function of this")
        term = build.at(term, own, argument)
    return term


def _unknown(builder: Builder, draft: Draft, symbol: Symbol, indices: tuple[Term, ...], arguments: list[Term]) -> Term:
    name = symbol.mention.name
    if name.template in SPECIAL and len(arguments) == 1 and not (symbol.declared or symbol.body):
        is_usual = builder.reading.is_asked and name.template == r"\Phi" and not builder.kinds.rank(call_key(draft))
        if (arguments[0].is_scalar or not is_usual) and is_usual != builder.choose(choices.SPECIAL_FUNCTION):
            builder.reading.remarks.update({"Φ as the normal distribution function": None} if is_usual else {})
            return apply(SPECIAL[name.template], arguments[0])
    builder.traits.add(Trait.UNKNOWN_FUNCTION)
    is_of_matrix = letter(name.stem) in (r"\lambda", r"\rho", r"\kappa") and any(term.is_matrix for term in arguments)
    is_operator = name.stem.startswith(r"\mathrm") or is_word(name.stem)
    if is_of_matrix or (is_operator and letter(name.stem).lower() not in conventions.LOSS_WORDS):
        builder.traits.add(Trait.FOREIGN_WORD)
    template = name.template + "{}" * (symbol.body is not None)
    for earlier in [term for term in builder.seen if term.op == "call" and term.data == template and not indices][:1]:
        for pair in zip(earlier.args, arguments, strict=False):  # a function has one domain
            if pair[0].is_vector and pair[1].is_vector and letter(name.stem) in conventions.ANY_FUNCTION:
                builder.sizes.match(*pair)
    arguments = list(map(builder.sizes.resolve, arguments))
    shape = names.declared_shape(builder, symbol, indices)
    is_by_entry = shape in (None, SCALAR) and len(arguments) == 1 and "@" not in template
    if is_by_entry and builder.kinds.acts_by_entry(draft):
        return builder.met(build.entrywise(template, 0, *indices, arguments[0]))
    key = call_key(draft)
    guess = shape or builder.sizes.guess(key, builder.kinds.rank(key))
    term = builder.met(build.call(template + draft.data.brackets, *indices, *arguments, shape=guess))
    builder.guessed.update([term] * (shape is None))
    return term

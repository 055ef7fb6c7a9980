r"""Derivatives in every spelling: `\frac{\partial f}{\partial x}`, `df/dx`, `\partial_x`, `\nabla`, and primes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from derive.core import build
from derive.core.operators import OPERATORS, apply, total
from derive.core.term import INFINITY, ONE, TWO, ZERO, Term
from derive.errors import ShapeError, UnsupportedError
from derive.meaning import calls, choices, definitions, forms, products, symbols
from derive.meaning.choices import Trait
from derive.meaning.knowledge import Defined
from derive.meaning.names import (
    Parts,
    core,
    factors,
    is_bold,
    items,
    joined,
    letter,
    light,
    lone_name,
    mentions,
    parts_of,
    unbracketed,
    unscripted,
    without_square,
)
from derive.meaning.reader import Reader
from derive.meaning.shapes import ReadAgain
from derive.meaning.survey import is_argument, is_differential
from derive.syntax.tree import EMPTY, Node

MAX_ORDER = 4
PLACEHOLDER = Node("name", r"\xi''")
CONSTANT_LETTERS = frozenset({"a", "b", "c", "k", "C", "K"})


@dataclass(frozen=True, slots=True)
class Leibniz:
    body: Node  # empty where it follows the fraction
    variables: tuple[Node, ...]  # one for each order


def split_fraction(node: Node) -> Leibniz | None:
    if node.kind != "fraction":
        return None
    (top, *body), below = factors(node.children[0]), factors(node.children[1])
    if not (is_differential(top) and len(below) >= 2 and is_differential(below[0])):
        return None
    variables: list[Node] = []
    starts = [place for place, factor in enumerate(below) if is_differential(factor) and place + 1 < len(below)]
    for start, end in zip(starts, [*starts[1:], len(below)], strict=True):
        variable = joined("product", below[start + 1 : end])
        base, subscript, above = unscripted(variable)
        count = unscripted(below[start])[2]
        if above.kind == "number" and unscripted(top)[2] is not EMPTY:
            variable, count = replace(variable, children=(base, subscript, EMPTY)), above
        variables += [variable] * (int(count.text) if count.text.isdigit() and len(count.text) == 1 else 1)
    order = unscripted(top)[2]
    if (order.text or "1") != str(len(variables)) or order.kind not in ("empty", "number"):
        return Leibniz(Node("error", "a derivative of unknown or unmatched order cannot be checked"), ())
    return Leibniz(joined("product", body), tuple(variables))


def as_fractions(row: list[Node]) -> list[Node]:
    """`dy/dx` as the fraction that it is."""
    for slash, node in enumerate(row):
        if node.text == "/" and slash + 2 < len(row) and is_differential(row[slash + 1]):
            starts = [
                place
                for place in range(slash)
                if is_differential(row[place]) and row[place].text == row[slash + 1].text
            ]
            if starts:
                parts = (joined("product", row[starts[-1] : slash]), joined("product", row[slash + 1 : slash + 3]))
                fraction = Node("fraction", "", parts, row[starts[-1]].start, row[slash + 2].end)
                return [*row[: starts[-1]], fraction, *as_fractions(row[slash + 3 :])]
    return row


def _is_subscripted_operator(node: Node) -> bool:
    return core(node).text == r"\nabla" or (core(node).text == r"\partial" and unscripted(node)[1] is not EMPTY)


def variable_of_operator(node: Node) -> str | None:
    """The stem of the variable of a derivative or limit whose operand follows it."""
    fraction, below = split_fraction(node), unscripted(node)[1]
    if fraction and fraction.body is EMPTY:
        return core(fraction.variables[0]).text
    if core(node).text == "lim" and below.kind == "chain":
        return below.children[0].text
    return core(below).text if _is_subscripted_operator(node) and below is not EMPTY else None


def has_derivative(node: Node) -> bool:
    return any(inner.text in (r"\nabla", r"\partial", "lim") or split_fraction(inner) for inner in node.walk())


def read_derivative(reader: Reader, row: Sequence[Node], place: int) -> tuple[Term, int] | None:
    head = row[place]
    fraction = split_fraction(head)
    if fraction is None and not _is_subscripted_operator(head):
        return _read_hessian_letter(reader, row, place)
    reader.traits.add(Trait.DERIVATIVE)
    if fraction is not None and not fraction.variables:
        raise UnsupportedError(fraction.body.text, head.span)
    if fraction is not None and fraction.body is not EMPTY:
        following = row[place + 1] if place + 1 < len(row) else EMPTY
        if is_argument(following) and _takes_arguments(reader, fraction.body, following):
            term = _at_arguments(reader, fraction.body, core(following).children[0], fraction.variables, True)
            return forms.decorate(reader, term, following), place + 2
        return _differentiate(reader, fraction.body, fraction.variables, True, in_numerator=True), place + 1
    end = _end_of_operand(reader, row, place + 1)
    if end == place + 1:
        raise UnsupportedError("cannot tell what this derivative acts on", head.span)
    body, outer = (
        _without_transpose(row[place + 1 : end])
        if fraction is None
        else (joined("product", row[place + 1 : end]), EMPTY)
    )
    if fraction is not None:
        return _differentiate(reader, body, fraction.variables, True), end
    _, below, above = unscripted(head)
    if above.text in forms.TRANSPOSES:
        above, outer = EMPTY, above
    if above is not EMPTY and above.text != "2":
        raise UnsupportedError("cannot read this power of a derivative", head.span)
    return forms.raise_to(reader, _read_nabla(reader, body, below, 2 if above.text else 1, core(head).text), outer), end


def _read_hessian_letter(reader: Reader, row: Sequence[Node], place: int) -> tuple[Term, int] | None:
    r"""`\mathbf{H} f(x)`."""
    if row[place].text != r"\mathbf{H}" or len(row) < place + 3 or not is_argument(row[place + 2]):
        return None
    if not _is_defined_function(reader, row[place + 1]):
        return None
    reader.traits.add(Trait.DERIVATIVE)
    return _read_nabla(reader, joined("product", row[place + 1 : place + 3]), EMPTY, 2, r"\nabla"), place + 3


def _without_transpose(operand: Sequence[Node]) -> tuple[Node, Node]:
    r"""In `\nabla f(x)^\top`, the gradient is what is transposed."""
    base, below, above = unscripted(operand[-1])
    if above.text in forms.TRANSPOSES and below is EMPTY and len(operand) <= 2 and parts_of(operand[0]):
        if len(operand) == 1 or is_argument(base):
            return joined("product", [*operand[:-1], base]), above
    return joined("product", operand), EMPTY


def _is_function_like(reader: Reader, node: Node) -> bool:
    parts = parts_of(node)
    if parts is None:
        return False
    is_usual = letter(parts.stem) in calls.FUNCTION_LETTERS | {"l"} or (
        len(letter(parts.stem)) > 1 and "\\" not in letter(parts.stem)
    )
    return is_usual or _is_defined_function(reader, node)


def _is_defined_function(reader: Reader, node: Node) -> bool:
    name = lone_name(node)
    defined = name and definitions.find(reader, name)
    return bool(defined and defined.parameters)


def _end_of_operand(reader: Reader, row: Sequence[Node], start: int) -> int:
    """A derivative reaches over the rest of the product, but not past its own bracket or another derivative."""
    if start == len(row):
        return start
    head, first = core(row[start - 1]).text, row[start]
    if _is_subscripted_operator(first) or split_fraction(first):
        return (
            _end_of_operand(reader, row, start + 1)
            if variable_of_operator(first) or core(first).text == r"\nabla"
            else start + 1
        )
    if core(first).text in (r"\sum", r"\prod", r"\int"):
        return len(row)
    is_call = (
        start + 1 < len(row)
        and is_argument(row[start + 1])
        and _is_function_like(
            reader, core(first) if first.kind != "script" else replace(first, children=(*first.children[:2], EMPTY))
        )
    )
    short = start + 1 + is_call
    if products.is_operator(core(first)):
        short = products.read_unit(reader, row, start)[1]
    long = next(
        (n for n in range(short, len(row)) if split_fraction(row[n]) or _is_subscripted_operator(row[n])), len(row)
    )
    long -= long > short and row[long - 1].kind == "operator"
    if long == short:
        return short
    is_closed = first.kind == "group" and first.text == "[]"
    is_gradient_of_name = head == r"\nabla" and (is_call or _is_function_like(reader, core(first)))
    is_transposed = unscripted(first)[2].text in forms.TRANSPOSES and short == start + 1
    if is_transposed and row[short].kind != "operator" and not is_gradient_of_name:
        return long  # `x^T x` is one quantity
    is_gradient_of_name |= is_call and any(map(has_derivative, row[short:long]))
    usually_short = is_gradient_of_name or (is_closed and row[short].kind == "operator") or row[short].text == r"\odot"
    return short if usually_short != reader.choose(choices.SHORT_DERIVATIVE) else long


def _takes_arguments(reader: Reader, body: Node, following: Node) -> bool:
    r"""Whether the bracket in `\frac{df}{dx}(a)` holds an argument, and is no factor."""
    inside = core(following).children[0]
    if lone_name(body) is None:
        return False
    is_simple = inside.kind in ("list", "number") or lone_name(inside) is not None
    is_call = len(factors(inside)) == 2 and is_argument(factors(inside)[1])
    return (_is_defined_function(reader, body) and (is_simple or is_call)) or (
        _is_function_like(reader, body) and (is_simple or is_call)
    )


def _read_nabla(reader: Reader, body: Node, below: Node, order: int, sign: str) -> Term:
    row = factors(body)
    is_call = len(row) == 2 and is_argument(row[1]) and row[1].kind == "group" and _is_function_like(reader, row[0])
    if below is EMPTY:
        if not is_call and _is_defined_function(reader, body):
            defined = definitions.find(reader, lone_name(body) or reader.name(Parts("")))
            assert defined is not None
            row, is_call = (body, Node("group", "()", (joined("list", defined.parameters, ","),))), True
        if not is_call:
            raise UnsupportedError(r"cannot tell what this gradient is taken by; write \nabla_w", body.span)
        return _at_arguments(reader, row[0], row[1].children[0], (EMPTY,) * order, False)
    variables = items(below) if sign == r"\partial" else (below,)
    if below.kind == "list" and sign != r"\partial":
        raise UnsupportedError("a gradient by several names at once is not known to derive", below.span)
    if is_call and len(variables) == 1 and below not in items(row[1].children[0], calls.SEPARATORS):
        arguments = items(row[1].children[0], calls.SEPARATORS)
        if any(_is_iterate(argument, below) for argument in arguments):
            return _at_arguments(reader, row[0], row[1].children[0], (below,) * order, False)
    return _differentiate(reader, body, variables * order, sign == r"\partial", gradient=sign == r"\nabla")


def _is_iterate(argument: Node, variable: Node) -> bool:
    r"""`\theta_t` in `\nabla_\theta J(\theta_t)` is where the gradient is taken."""
    given, own = parts_of(argument), parts_of(variable)
    return given is not None and own is not None and own.is_plain and given.stem == own.stem and given.exponent is EMPTY


def _at_arguments(reader: Reader, head: Node, inside: Node, variables: Sequence[Node], is_fraction: bool) -> Term:
    """The derivative of a function by some of its parameters, at those arguments. An empty variable means all."""
    parts = parts_of(head)
    assert parts is not None
    nodes = items(inside, calls.SEPARATORS)
    defined = definitions.find(reader, reader.name(parts))
    parameters = defined.parameters if defined and len(defined.parameters) == len(nodes) else nodes
    if defined and defined.parameters and not reader.options.shallow:
        definitions.load(reader, defined)
    arguments = [reader.read(node) for node in nodes]
    if len(nodes) == 1 and is_fraction and arguments[0].is_scalar and not is_bold(core(variables[0]).text):
        return calls.apply_name(reader, replace(parts, primes=len(variables)), inside)
    stand_ins = [
        _stand_in(reader, argument, parameter, bool(defined))
        for argument, parameter in zip(arguments, parameters, strict=True)
    ]
    names = [Node("name", f"{PLACEHOLDER.text}{place}") for place in range(len(nodes))]
    with reader.binding({name.text: term for name, term in zip(names, stand_ins, strict=True)}):
        term = calls.apply_name(reader, parts, joined("list", names, ","))
    for count, variable in enumerate(variables):
        chosen = _parameters_meant(variable, parameters, nodes, stand_ins)
        if len(chosen) == 1:
            term = _diff(reader, term, chosen[0], is_fraction, gradient=not is_fraction and not count)
        elif term.is_scalar or term.is_vector:
            cells = [term] if term.is_scalar else term.args
            term = build.blocks([[build.diff(cell, by) for cell in cells] for by in chosen])
    for stand_in, argument in zip(stand_ins, arguments, strict=True):
        is_zero = argument.op == "num" and argument.data == 0
        term = build.at(term, stand_in, build.zeros(stand_in.shape) if is_zero else argument)
    return term


def _stand_in(reader: Reader, argument: Term, parameter: Node, is_defined: bool) -> Term:
    """The argument itself if it is the parameter, else a new name that can be moved alone."""
    own = reader.read(parameter) if is_defined else argument
    if argument.is_scalar and not own.is_scalar:
        reader.shapes.promote(argument, 1 + own.is_matrix)
    may_follow = not is_defined and any(template == argument.data for template, _ in reader.definitions)
    if argument == own and argument.op == "sym" and not may_follow:
        return argument
    shape = own.shape if argument.op == "num" else argument.shape
    taken = {name.data for name in reader.seen} | reader.knowledge.taken
    text = next(
        text + "'" * n for n in range(len(taken) + 1) for text in ("u", "v", r"\xi") if text + "'" * n not in taken
    )
    term = build.sym(text, shape=shape)
    reader.seen[term] = None
    return term


def _parameters_meant(
    variable: Node, parameters: Sequence[Node], nodes: Sequence[Node], terms: list[Term]
) -> list[Term]:
    if len(terms) == 1 or (variable is EMPTY and all(term.is_scalar for term in terms)):
        return terms
    for options in (parameters, nodes):
        found = [
            term for node, term in zip(options, terms, strict=True) if node == variable or _is_iterate(node, variable)
        ]
        if len(found) == 1:
            return found
    raise UnsupportedError("cannot tell which argument this derivative is taken by")


def _differentiate(
    reader: Reader,
    body: Node,
    nodes: Sequence[Node],
    is_fraction: bool,
    gradient: bool = False,
    in_numerator: bool = False,
) -> Term:
    if _may_be_partial(reader, body, nodes) and reader.choose(choices.PARTIAL):
        return _at_arguments(reader, body.children[0], body.children[1].children[0], nodes, is_fraction)
    with reader.by_entry(False):
        operand = _read_operand(reader, body)
        term = operand
        for count, node in enumerate(reversed(nodes)):
            base, below, above = unscripted(node)
            is_row = above.text in forms.TRANSPOSES
            root = without_square(unbracketed(node))
            variable = _read_variable(reader, replace(node, children=(base, below, EMPTY)) if is_row else root)
            if lone_name(unbracketed(body)) and (in_numerator or core(body).text not in CONSTANT_LETTERS):
                _note_dependent(reader, operand, variable)
            term = reader.shapes.resolve(term)
            if is_row and term.is_scalar:
                term = build.transpose(_diff(reader, term, variable, False))
            elif root is not unbracketed(node) and variable.is_scalar:
                term = build.div(_diff(reader, term, variable, False), build.mul(TWO, variable))
            else:
                term = _diff(
                    reader, term, variable, is_fraction and len(nodes) == 1 and not is_row, gradient and not count
                )
    return term


def _may_be_partial(reader: Reader, body: Node, variables: Sequence[Node]) -> bool:
    r"""In `\partial_w f(h, w)`, where h depends on w, an author may or may not let h move."""
    row = factors(body)
    if len(row) != 2 or row[1].kind != "group" or row[1].text != "()" or not lone_name(row[0]):
        return False
    arguments = items(row[1].children[0], calls.SEPARATORS)
    others = [node for node in arguments if node not in variables]
    may_move = any((name := lone_name(node)) is None or definitions.find(reader, name) for node in others)
    return len(arguments) > 1 and may_move and all(variable in arguments for variable in variables)


def _read_operand(reader: Reader, body: Node) -> Term:
    """A bare `f` is the function at the arguments that it has elsewhere."""
    name = lone_name(body)
    if body.kind == "name" and (newest := _newest_namesake(reader, body.text)):
        name = newest.name
        return symbols.whole(reader, name)
    if name and not definitions.find(reader, name):
        parts = parts_of(body)
        assert parts is not None
        written = reader.survey.arguments(parts.stem + "_" * bool(parts.subscripts))
        nodes = reader.arguments.get(name.template) or (items(written[0], calls.SEPARATORS) if written else ())
        if nodes and all(map(lone_name, nodes)) and _is_function_like(reader, body):
            return calls.apply_name(reader, parts, joined("list", nodes, ","))
    return reader.read(body)


def _newest_namesake(reader: Reader, stem: str) -> Defined | None:
    """Just after `f_a(x) = a x`, a bare f is that function."""
    newest = reader.knowledge.newest
    is_namesake = newest is not None and newest.parameters and newest.name.template.startswith(stem + "_")
    return newest if newest and is_namesake and newest.place.paragraph == reader.knowledge.place.paragraph else None


def _read_variable(reader: Reader, node: Node) -> Term:
    variable = reader.read(node)
    whole = variable.args[0] if variable.op in ("entry", "row", "column") else variable
    if whole.op != "sym":
        raise UnsupportedError("a derivative can be taken only by a name, or by an entry of one", node.span)
    reader.variables[whole] = None
    return variable


def _note_dependent(reader: Reader, operand: Term, variable: Term) -> None:
    """A name with no formula that is differentiated is some function of the variable."""
    name = operand.args[0] if operand.op in ("entry", "row", "column") else operand
    whole = variable.args[0] if variable.op in ("entry", "row", "column") else variable
    if name.op == "sym" and light(name.data) != light(whole.data) and name not in reader.bound.values():
        reader.dependents.setdefault(name, {})[whole] = None


def _diff(reader: Reader, body: Term, variable: Term, is_fraction: bool, gradient: bool = False) -> Term:
    shapes = reader.shapes
    if variable.is_scalar and variable in shapes.keys and gradient and _is_only_in_norms(body, variable):
        shapes.promote(variable)
    body, variable = shapes.resolve(body), shapes.resolve(variable)
    if not (body.is_scalar or variable.is_scalar):
        body = build.transpose(body) if body.rows == ONE else body
        if variable.rows == ONE or body.is_matrix or variable.is_matrix:
            raise UnsupportedError("this derivative has more than two axes, so it is no matrix")
    try:
        term = build.diff(body, variable)
    except ShapeError as error:
        raise UnsupportedError(error.message) from None
    if variable.is_scalar:
        return term
    if body.is_scalar:
        return build.transpose(term) if is_fraction and reader.choose(choices.ROW_LAYOUT) else term
    is_transposed = reader.choose(choices.TRANSPOSED_JACOBIAN) if is_fraction else gradient
    return build.transpose(term) if is_transposed else term


def _is_only_in_norms(body: Term, variable: Term) -> bool:
    return any(term.op == "abs" and term.args[0] == variable for term in body.walk())


def slope(reader: Reader, function: Callable[[Term], Term], order: int, argument: Term) -> Term:
    """The derivative of a function of one argument, at that argument."""
    if order > MAX_ORDER:
        raise UnsupportedError(f"derivatives above order {MAX_ORDER} cannot be checked")
    reader.traits.add(Trait.DERIVATIVE)
    value = function(argument)
    if value.op == "entrywise":
        return build.entrywise(value.data[0], order, *value.args)
    scalar = _stand_in(reader, ZERO, EMPTY, False)
    if not argument.is_scalar and value.is_scalar and value.op == "call":
        if value in reader.shapes.keys and value.data not in reader.guesses.activations:
            reader.guesses.activations.add(value.data)
            raise ReadAgain
        raise UnsupportedError("a prime on a function of a vector is not known to derive")
    term = function(scalar)
    if term.op == "call" and term.is_scalar and term.args[-1] == scalar:
        return build.entrywise(term.data, order, *term.args[:-1], argument)
    if not argument.is_scalar:
        return _slope_by_entry(term, scalar, order, argument)
    for _ in range(order):
        term = build.diff(term, scalar)
    return build.at(term, scalar, argument)


def _slope_by_entry(term: Term, scalar: Term, order: int, argument: Term) -> Term:
    rule = OPERATORS[term.op].slope if term.op in OPERATORS else None
    if rule is None or order != 1 or term.args != (scalar,):
        raise UnsupportedError("this derivative cannot be taken entry by entry")
    # The gradient of the sum of the entries is the slope at each, and the witness can take that by itself.
    moved = build.sym(scalar.data, shape=argument.shape)
    return build.at(build.diff(total(apply(term.op, moved)), moved), moved, argument)


def unmarked(parts: Parts) -> tuple[Parts, int]:
    r"""The `y` of `y''` or `\dot y`, and the order that the marks show."""
    accent, _, rest = parts.stem.partition("{")
    dots = {r"\dot": 1, r"\ddot": 2}.get(accent, 0)
    return replace(parts, stem=rest[:-1] if dots else parts.stem, primes=0, exponent=EMPTY), dots + parts.primes


def read_marked_name(reader: Reader, parts: Parts) -> Term | None:
    """After `y = x^2`, `y'` may be dy/dx."""
    if not parts.primes and "dot" not in parts.stem:
        return None
    bare, order = unmarked(parts)
    defined = definitions.find(reader, reader.name(bare)) if order else None
    if not defined or defined.example or definitions.find(reader, reader.name(replace(parts, exponent=EMPTY))):
        return None
    text = "x" if parts.primes and mentions(defined.body, "x") else "t"
    if not mentions(defined.body, text) or not reader.choose(choices.MARK_AS_SLOPE):
        return None
    reader.traits.add(Trait.DERIVATIVE)
    term, variable = symbols.read_name(reader, bare), _read_variable(reader, Node("name", text))
    for _ in range(order if variable.is_scalar else 0):
        term = build.diff(term, variable)
    return term if variable.is_scalar else None


def note_prime(reader: Reader, parts: Parts) -> None:
    """`y'` may be a name of its own, or the derivative of y."""
    name = reader.name(replace(parts, exponent=EMPTY))
    if (
        not definitions.find(reader, name)
        and not reader.knowledge.declaration(name)
        and name.template not in reader.bound
    ):
        reader.traits.add(Trait.PRIMED_VARIABLE)


def read_primed_expression(reader: Reader, node: Node) -> Term:
    """`(x^2)'` where there is one name to differentiate by, and `(AB)'` as a transpose."""
    term = reader.read(node.children[0])
    if not term.is_scalar and len(node.text) == 1:
        return build.transpose(term)
    names = [name for name in term.free if not name.args]
    names = [name for name in names if name.data == "x"] or names
    if len(names) != 1:
        raise UnsupportedError("cannot tell what this prime differentiates by")
    reader.traits.add(Trait.DERIVATIVE)
    reader.variables[names[0]] = None
    for _ in node.text:
        term = build.diff(term, names[0])
    return term


def read_evaluated(reader: Reader, bracket: Node, below: Node, above: Node) -> Term:
    r"""`f|_{x = a}`, `[F(x)]_a^b`, and the column `[x_i]_{i=1}^n`."""
    inside = bracket.children[0]
    if bracket.text == "[]" and below.kind == "chain" and above is not EMPTY and below.children[2].text == "1":
        index, count = build.sym(below.children[0].text), symbols.read_index(reader, above)
        with reader.binding({index.data: index}, count):
            body = reader.read(inside)
        if body.rows == ONE and any(index in name.args for name in body.walk()):
            return build.stack(body, index, count)
    term = reader.read(inside)
    if above is EMPTY:
        for setting in items(below):
            if setting.kind != "chain" or setting.children[1].text != "=":
                raise UnsupportedError("cannot tell where this is evaluated", below.span)
            variable, value = reader.read(setting.children[0]), reader.read(setting.children[2])
            if value.is_scalar and not variable.is_scalar:
                reader.shapes.promote(value, 1 + variable.is_matrix)
                value = build.broadcast(value, variable.shape)
            if variable.op != "sym" or not reader.shapes.match(variable, value):
                raise UnsupportedError("cannot tell where this is evaluated", below.span)
            term = build.at(term, variable, value)
        return term
    names = [name for name in term.free if not name.args and (len(term.free) == 1 or name.data == "x")]
    if below.kind == "chain":
        names, below = [reader.read(below.children[0])], below.children[2]
        above = above.children[2] if above.kind == "chain" else above
    if len(names) != 1 or any(mentions(limit, names[0].data) for limit in (below, above)):
        raise UnsupportedError("cannot tell which name takes these limits")
    high, low = (
        build.limit(term, names[0], end, "") if INFINITY in end.walk() else build.at(term, names[0], end)
        for end in (reader.scalar(limit, "a limit") for limit in (above, below))
    )
    return build.sub(high, low)

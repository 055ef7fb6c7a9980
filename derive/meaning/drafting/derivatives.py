"""Derivatives and differentials: what each acts on, and what it is taken by."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from derive.core.term import TWO
from derive.errors import UnsupportedError
from derive.meaning import choices, conventions
from derive.meaning.choices import Trait
from derive.meaning.drafting import calls
from derive.meaning.drafting.draft import Derivative, Draft, constant
from derive.meaning.drafting.drafter import Drafter
from derive.meaning.drafting.implied import is_nudged
from derive.meaning.drafting.rows import is_operator
from derive.meaning.drafting.scripts import decorate, pick, raise_to, times
from derive.meaning.knowledge.functionals import pointwise
from derive.meaning.knowledge.store import Knowledge
from derive.meaning.leibniz import (
    has_derivative,
    is_subscripted_operator,
    split_fraction,
    unmarked,
    variable_of_operator,
)
from derive.meaning.names import (
    Name,
    Parts,
    is_bold,
    is_capital,
    letter,
    lone_name,
    names_in,
    parts_of,
    squared,
    without_square,
)
from derive.meaning.survey import Survey, key_of
from derive.meaning.trees import (
    SEPARATORS,
    bracketed,
    core,
    factors,
    is_argument,
    items,
    joined,
    mentions,
    neighbours,
    scripted,
    swap,
    unbracketed,
    unscripted,
)
from derive.meaning.vocabulary import is_function
from derive.syntax.tree import EMPTY, Node

SAMPLES = (r"\xi", r"\zeta")
MAX_ORDER = 4
STAND_IN = Node("name", r"\varpi")


def draft_derivative(drafter: Drafter, row: Sequence[Node], place: int) -> tuple[Draft, int] | None:
    head = row[place]
    fraction = split_fraction(head)
    if fraction is None and not is_subscripted_operator(head):
        return _hessian_letter(drafter, row, place)
    drafter.reading.traits.add(Trait.DERIVATIVE)
    if fraction is not None and not fraction.variables:
        raise UnsupportedError(fraction.body.text, head.span)
    if fraction is not None and fraction.body is not EMPTY:
        following = row[place + 1] if place + 1 < len(row) else EMPTY
        if is_argument(following) and _takes_arguments(drafter, fraction.body, following):
            draft = _at_arguments(drafter, fraction.body, core(following).children[0], fraction.variables, "fraction")
            return decorate(drafter, draft, following), place + 2
        return _differentiate(drafter, fraction.body, fraction.variables, "fraction", in_numerator=True), place + 1
    end = _end_of_operand(drafter, row, place + 1)
    if end == place + 1:
        raise UnsupportedError("cannot tell what this derivative acts on", head.span)
    if fraction is not None:
        return _differentiate(drafter, joined("product", row[place + 1 : end]), fraction.variables, "fraction"), end
    body, outer = _without_transpose(row[place + 1 : end])
    _, below, above = unscripted(head)
    if above.text in conventions.TRANSPOSE:
        above, outer = EMPTY, above
    if above is not EMPTY and above.text != "2":
        raise UnsupportedError("cannot read this power of a derivative", head.span)
    return raise_to(drafter, _nabla(drafter, body, below, 2 if above.text else 1, core(head).text), outer), end


def _hessian_letter(drafter: Drafter, row: Sequence[Node], place: int) -> tuple[Draft, int] | None:
    r"""`\mathbf{H} f(x)`."""
    if row[place].text != r"\mathbf{H}" or len(row) < place + 3 or not is_argument(row[place + 2]):
        return None
    if not calls.is_defined_function(drafter, row[place + 1]):
        return None
    drafter.reading.traits.add(Trait.DERIVATIVE)
    return _nabla(drafter, joined("product", row[place + 1 : place + 3]), EMPTY, 2, r"\nabla"), place + 3


def _without_transpose(operand: Sequence[Node]) -> tuple[Node, Node]:
    r"""In `\nabla f(x)^\top`, the gradient is what is transposed."""
    base, below, above = unscripted(operand[-1])
    is_call = len(operand) > 1 and is_argument(base) and parts_of(operand[-2]) is not None
    is_lone = len(operand) == 1 or (is_call and all(core(node).kind == "word" for node in operand[:-2]))
    if above.text in conventions.TRANSPOSE and below is EMPTY and is_lone and parts_of(operand[0]):
        return joined("product", [*operand[:-1], base]), above
    return joined("product", operand), EMPTY


def _is_derivative(node: Node) -> bool:
    return is_subscripted_operator(node) or split_fraction(node) is not None


def _end_of_operand(drafter: Drafter, row: Sequence[Node], start: int) -> int:
    """A derivative reaches over the rest of the product, but not past another derivative."""
    if start == len(row):
        return start
    head, first = core(row[start - 1]).text, row[start]
    if _is_derivative(first):
        is_operator_too = variable_of_operator(first) or core(first).text == r"\nabla"
        return _end_of_operand(drafter, row, start + 1) if is_operator_too else start + 1
    if core(first).text in (r"\sum", r"\prod", r"\int"):
        return len(row)
    base, below, above = unscripted(first)
    is_call = start + 1 < len(row) and is_argument(row[start + 1])
    is_call = is_call and (calls.is_function_like(drafter, scripted(base, below)) or base.text in conventions.DENSITY)
    short = drafter.end_of_factor(row, start) if is_operator(core(first)) else start + 1 + is_call
    long = next((n for n in range(short, len(row)) if _is_derivative(row[n])), len(row))
    long -= long > short and row[long - 1].kind == "operator"
    if long == short:
        return short
    is_of_name = head == r"\nabla" and (is_call or calls.is_function_like(drafter, core(first)))
    if above.text in conventions.TRANSPOSE and short == start + 1 and row[short].kind != "operator" and not is_of_name:
        return long  # `x^T x` is one quantity
    is_of_name |= is_call and any(map(has_derivative, row[short:long]))
    is_closed = first.kind == "group" and first.text == "[]" and row[short].kind == "operator"
    is_short = is_of_name or is_closed or row[short].text == r"\odot"
    # The shorter reach is the forgotten product rule, unless the statement is that rule, worked on both sides.
    if is_short or sum(map(_is_derivative, drafter.survey.everything)) > 1 + _is_on_the_left(drafter, row[start]):
        return short if is_short != drafter.choose(choices.OTHER_REACH) else long
    return short if first.kind == "group" and drafter.choose(choices.SHORT_DERIVATIVE) else long


def _is_on_the_left(drafter: Drafter, node: Node) -> bool:
    return len(drafter.survey.nodes) > 1 and any(inner is node for inner in drafter.survey.nodes[0].walk())


def _takes_arguments(drafter: Drafter, body: Node, following: Node) -> bool:
    r"""Whether the bracket in `\frac{df}{dx}(a)` holds an argument, and is no factor."""
    inside = core(following).children[0]
    is_simple = inside.kind in ("list", "number") or lone_name(inside) is not None
    is_call = len(factors(inside)) == 2 and is_argument(factors(inside)[1])
    return lone_name(body) is not None and calls.is_function_like(drafter, body) and (is_simple or is_call)


def _nabla(drafter: Drafter, body: Node, below: Node, order: int, sign: str) -> Draft:
    row = factors(body)
    is_call = (
        len(row) == 2 and row[1].kind == "group" and is_argument(row[1]) and calls.is_function_like(drafter, row[0])
    )
    if below is EMPTY and (parameter := _only_parameter(body)):
        below = parameter
    if below is EMPTY and not is_call and not lone_name(body):
        below = _only_parameter(joined("list", drafter.survey.nodes)) or _only_argument(body) or EMPTY
    if below is EMPTY and not is_call and not lone_name(body) and not drafter.reading.is_asked:
        below = _usual_variable(drafter, body)
    if below is EMPTY:
        if not is_call and (parts := parts_of(body)) and (defined := drafter.definition(drafter.name(parts))):
            row, is_call = (body, bracketed(joined("list", defined.parameters, ","), "()")), bool(defined.parameters)
        if not is_call:
            raise UnsupportedError(r"cannot tell what this gradient is taken by; write \nabla_w", body.span)
        return _at_arguments(drafter, row[0], row[1].children[0], (EMPTY,) * order, "gradient")
    if below.kind == "list" and sign != r"\partial":
        raise UnsupportedError("a gradient by several names at once is not known to derive", below.span)
    variables = items(below)
    if is_call and len(variables) == 1:
        arguments = items(row[1].children[0], SEPARATORS)
        if below not in arguments and any(_is_iterate(argument, below) for argument in arguments):
            return _at_arguments(drafter, row[0], row[1].children[0], (below,) * order, "gradient")
    return _differentiate(drafter, body, variables * order, "fraction" if sign == r"\partial" else "gradient")


def _only_parameter(body: Node) -> Node | None:
    r"""`\nabla \log p_\theta(x)` is taken by θ."""
    subscripts = {below for _, below, _ in map(unscripted, body.walk()) if letter(below.text) in conventions.PARAMETER}
    return subscripts.pop() if len(subscripts) == 1 else None


def _usual_variable(drafter: Drafter, body: Node) -> Node:
    r"""`\nabla (x^T A x)` is taken by x, if no other letter could be meant. That is too unsure for an alarm."""
    names = {node for node in body.walk() if node.kind == "name"}
    usual = [node for node in names if letter(node.text) in conventions.PARAMETER | conventions.WEIGHTS | {"x"}]
    if len(usual) != 1:
        return EMPTY
    drafter.reading.traits.add(Trait.FOREIGN_WORD)
    drafter.reading.remarks[f"the gradient by {usual[0].text}"] = None
    return usual[0]


def _only_argument(body: Node) -> Node | None:
    r"""`\nabla \log f(x)` is taken by x."""
    calls_ = (second for first, second in neighbours(body.walk()) if parts_of(first) and is_argument(second))
    written = {core(call).children[0] for call in calls_}
    names = {node for node in written if lone_name(node)}
    return names.pop() if len(names) == 1 else None


def _is_iterate(argument: Node, variable: Node) -> bool:
    r"""`\theta_t` in `\nabla_\theta J(\theta_t)` is where the gradient is taken."""
    given, own = parts_of(argument), parts_of(variable)
    return (
        given is not None
        and own is not None
        and own.is_plain
        and given.stem == own.stem
        and given.exponent is own.exponent is EMPTY
    )


def _at_arguments(drafter: Drafter, head: Node, inside: Node, variables: Sequence[Node], style: str) -> Draft:
    """The derivative of a function by some of its parameters, at those arguments. An empty variable means all."""
    parts = parts_of(head)
    assert parts is not None
    if len(variables) > MAX_ORDER:
        raise UnsupportedError(f"derivatives above order {MAX_ORDER} cannot be checked")
    defined = drafter.definition(drafter.name(parts))
    if defined and not any(variable.text for variable in variables) and (applied := pointwise(defined, STAND_IN)):
        with drafter.elsewhere(Survey((applied,)), drafter.bound, defined):
            slope = _differentiate(drafter, bracketed(applied), [STAND_IN] * len(variables), style)
        return Draft("at", (slope, drafter.draft(STAND_IN), drafter.draft(inside)))
    call = calls.apply_name(drafter, parts, inside)
    nodes = items(inside, SEPARATORS)
    if call.op not in ("call", "function") or len(call.args) < len(nodes):
        raise UnsupportedError("cannot tell which argument this derivative is taken by")
    defined, own = calls.definition_of(drafter, parts, inside), len(call.args) - len(nodes)
    parameters = defined.parameters[own:] if defined else nodes
    places = [_place_meant(variable, parameters, nodes) for variable in variables]
    entries = [unscripted(variable)[1] for variable in variables if variable not in (*parameters, *nodes)]
    if len(nodes) == 1 and style == "fraction" and any(one not in (EMPTY, unscripted(nodes[0])[1]) for one in entries):
        if EMPTY in entries or len(entries) != len(variables) or len(entries) > 2:
            raise UnsupportedError("cannot tell which entries this derivative is taken by")
        whole = Draft("derived", (call,), Derivative("gradient", (own,) * len(entries)))
        return pick(drafter, whole, tuple(entries))
    is_prime = len(nodes) == 1 and style == "fraction" and not is_bold(core(variables[0]).text)
    kind = Derivative("prime" if is_prime else "fraction" if style == "fraction" else "gradient")
    return Draft("derived", (call,), replace(kind, places=tuple(None if at is None else own + at for at in places)))


def _place_meant(variable: Node, parameters: Sequence[Node], nodes: Sequence[Node]) -> int | None:
    if len(nodes) == 1 or variable is EMPTY:
        return 0 if len(nodes) == 1 else _beside_the_data(nodes)
    for options in (parameters, nodes):
        found = [place for place, node in enumerate(options) if node == variable or _is_iterate(node, variable)]
        if len(found) == 1:
            return found[0]
    raise UnsupportedError("cannot tell which argument this derivative is taken by")


def _beside_the_data(nodes: Sequence[Node]) -> int | None:
    r"""`\nabla f(x; \xi)` is not taken by the sample, and `\nabla \ell(x, y, \theta)` is by the parameters."""
    letters = [letter(core(node).text) for node in nodes]
    own = [place for place, text in enumerate(letters) if text not in SAMPLES]
    if len(own) == 1:
        return own[0]
    parameters = [place for place, text in enumerate(letters) if text in ("w", r"\theta")]
    is_of_data = len(parameters) == 1 and all(text in (*"xyz", "()") for text in set(letters) - {"w", r"\theta"})
    return parameters[0] if is_of_data and (letters[parameters[0]] != "w" or not parameters[0]) else None


def _differentiate(
    drafter: Drafter, body: Node, nodes: Sequence[Node], style: str, in_numerator: bool = False
) -> Draft:
    if _is_at_a_point(drafter, body, nodes) or (
        _may_be_partial(drafter, body, nodes) and drafter.choose(choices.PARTIAL)
    ):
        return _at_arguments(drafter, body.children[0], body.children[1].children[0], nodes, style)
    if len(nodes) == 1 and (by_a_part := _by_a_formula(drafter, body, unbracketed(nodes[0]), style)):
        return by_a_part
    is_named = bool(lone_name(without_square(unbracketed(body)))) and (in_numerator or core(body).text not in "abckCK")
    with drafter.by_entry(False):
        draft = _operand(drafter, body)
        for count, node in enumerate(reversed(nodes)):
            base, below, above = unscripted(node)
            is_row = above.text in conventions.TRANSPOSE
            node = scripted(base, below) if is_row else unbracketed(node)
            root = node if _is_a_name_of_its_own(drafter, node) else without_square(node)
            kind = Derivative("plain", (), is_named)
            if is_row or (style == "gradient" and not count) or (style == "fraction" and len(nodes) == 1):
                kind = replace(kind, style="row" if is_row else "gradient" if style == "gradient" else "fraction")
            variable = drafter.draft(root)
            draft = Draft("diff", (draft, variable), kind, node.span)
            if root is not node:  # by a variance, of which only the root is a name
                draft = Draft("divide", (draft, times(constant(TWO), variable)))
    draft.span = None
    return draft


def _by_a_formula(drafter: Drafter, body: Node, part: Node, style: str) -> Draft | None:
    r"""By the `w x + b` that a formula is written in, or by `\log \sigma`."""
    own, parts = {name for name in names_in(part) if not is_function(letter(name.stem))}, parts_of(part)
    is_an_inverse = parts is not None and parts.exponent.kind == "signed"
    if (parts and not is_an_inverse) or part.kind not in ("sum", "product", "fraction", "script") or not own:
        return None
    is_a_call = len(factors(part)) == 2 and is_argument(factors(part)[1]) and factors(part)[0].kind != "word"
    if core(part).kind == "group" or drafter.reading.is_asked or (is_a_call and part not in body.walk()):
        return None
    changed = swap(body, part, STAND_IN)
    rest = names_in(changed) - {Name(STAND_IN.text)}
    if changed != body and own.isdisjoint(rest) and not any(map(drafter.definition, rest - _functions_in(changed))):
        slope = _differentiate(drafter, changed, [STAND_IN], style)
        return Draft("at", (slope, drafter.draft(STAND_IN), drafter.draft(part)))
    name = next(node for node in part.walk() if node.kind == "name")
    if own != {Name(name.text)} or is_capital(name.text) or is_bold(name.text) or is_a_call:
        return None
    return Draft("divide", tuple(_differentiate(drafter, one, [name], style) for one in (body, part)))


def _functions_in(node: Node) -> set[Name]:
    return set(map(Name, Survey((node,)).applied))


def _is_a_name_of_its_own(drafter: Drafter, node: Node) -> bool:
    square = squared(parts) if (parts := parts_of(node)) else None
    return square is not None and drafter.definition(drafter.name(square)) is not None


def _is_at_a_point(drafter: Drafter, body: Node, variables: Sequence[Node]) -> bool:
    r"""`\frac{d}{dx} f(x_0)`, where f has a formula and `x_0` has none."""
    row = factors(body)
    if len(row) != 2 or row[1].kind != "group" or row[1].text != "()" or not calls.is_defined_function(drafter, row[0]):
        return False
    point, name = row[1].children[0], lone_name(row[1].children[0])
    is_fixed = name is not None and not name.patterns and not drafter.definition(name)
    return is_fixed and all(point != variable and _is_iterate(point, variable) for variable in variables)


def _may_be_partial(drafter: Drafter, body: Node, variables: Sequence[Node]) -> bool:
    r"""In `\partial_w f(h, w)`, where h depends on w, an author may or may not let h move."""
    row = factors(body)
    if len(row) != 2 or row[1].kind != "group" or row[1].text != "()" or not lone_name(row[0]):
        return False
    arguments = items(row[1].children[0], SEPARATORS)
    others = [node for node in arguments if node not in variables]
    may_move = any((name := lone_name(node)) is None or drafter.definition(name) for node in others)
    return len(arguments) > 1 and may_move and all(variable in arguments for variable in variables)


def _operand(drafter: Drafter, body: Node) -> Draft:
    """A bare `f` is the function at the arguments that it has elsewhere, unless it is a variable too."""
    parts, links = parts_of(body), drafter.survey.links
    if parts and parts.exponent is EMPTY and not drafter.definition(drafter.name(parts)) and body not in links:
        written = drafter.survey.arguments(key_of(parts)) or drafter.statement.arguments(key_of(parts))
        is_applied = calls.is_function_like(drafter, body)
        if unshifted := [one for one in written if any(calls.is_shifted(other, one) for other in written)]:
            written, is_applied = unshifted, True
        if not written and (used := drafter.knowledge.use(key_of(parts)).arguments):
            is_applied |= used.kind == "list"
            written = [used] * (not drafter.survey.is_bare(key_of(parts)) or used.kind == "list")
        if written and is_applied and all(factors(one)[0] in links for one in items(written[0])):
            return calls.apply_name(drafter, parts, joined("list", [factors(one)[0] for one in items(written[0])], ","))
        if written and all(map(lone_name, items(written[0], SEPARATORS))) and is_applied:
            return calls.apply_name(drafter, parts, written[0])
    return drafter.draft(body)


def marked_as_slope(drafter: Drafter, parts: Parts) -> Draft | None:
    """After `y = x^2`, `y'` may be dy/dx."""
    if not parts.primes and "dot" not in parts.stem:
        return None
    bare, order = unmarked(parts)
    defined = drafter.definition(drafter.name(bare)) if order else None
    if not defined or defined.is_example or drafter.definition(drafter.name(replace(parts, exponent=EMPTY))):
        return None
    text = "x" if parts.primes and mentions(defined.body, "x") else "t"
    if not mentions(defined.body, text) or not drafter.choose(choices.MARK_AS_SLOPE):
        return None
    drafter.reading.traits.add(Trait.DERIVATIVE)
    draft = drafter.named(bare)
    for _ in range(order):
        draft = Draft("diff", (draft, drafter.named(Parts(text))), Derivative("plain"))
    return draft


def _is_d(node: Node) -> bool:
    return node.kind == "name" and node.text == "d"


def differentials_in(knowledge: Knowledge, survey: Survey) -> tuple[Node, ...]:
    """What follows each `d`, if the relation is one between differentials."""
    if "d" not in survey.texts or knowledge.definition(Name("d")) or knowledge.declaration(Name("d")):
        return ()
    rows = [[node.children for node in side.walk() if node.kind == "product"] for side in survey.nodes]
    found = [[node for row in own for before, node in pairwise(row) if _is_d(before)] for own in rows]
    is_zero = [side.text in conventions.ZEROS | {"0"} and sum(map(len, found)) > 1 for side in survey.nodes]
    if not all(map(any, zip(found, is_zero, strict=True))) or sum(map(_is_d, survey.everything)) > sum(map(len, found)):
        return ()
    following = tuple(node for own in found for node in own)
    is_distance = any(core(node).text == "()" and core(node).children[0].kind == "list" for node in following)
    is_other = any(node.text == r"\int" or split_fraction(node) for node in survey.everything)
    sums = (node.children for node in survey.everything if node.kind == "sum" and mentions(node, "d"))
    is_mixed = any(not mentions(term, "d") for terms in sums for term in terms)
    is_mixed &= not any(is_nudged(node, "d") for node in survey.everything)
    is_a_factor = all(core(node).kind == "word" for node in following)  # `d \log n`
    pairs = (pair for own in rows for row in own for pair in pairwise(row))
    is_an_array = any(name in following and core(one).text == "[]" for name, one in pairs)  # `dp[i]`, as in code
    return () if is_distance or is_other or is_mixed or is_a_factor or is_an_array else following


def draft_differential(drafter: Drafter, row: Sequence[Node], place: int) -> tuple[Draft, int] | None:
    r"""`d(X^{-1})`: the change in a formula, to first order, as each X moves by its own dX."""
    if not drafter.moving or not _is_d(row[place]) or place + 1 == len(row):
        return None
    drafter.reading.traits.add(Trait.DERIVATIVE)
    body, end = drafter.factor(row, place + 1)
    written = dict.fromkeys(node if lone_name(node) else core(node) for node in map(unbracketed, drafter.moving))
    values = (node for node in written if drafter.survey.is_bare(node.text) or not drafter.survey.arguments(node.text))
    names = (node for node in values if lone_name(node) and core(node).kind != "word")
    return Draft("differential", (body, *(drafter.draft(node) for node in names))), end

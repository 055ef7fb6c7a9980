"""The terms for derivatives, differentials and values at a point."""

from collections.abc import Iterable

from derive.core import build
from derive.core.operators import OPERATORS, apply, total
from derive.core.term import INFINITY, ONE, ZERO, Term
from derive.errors import ShapeError, UnsupportedError
from derive.meaning import choices
from derive.meaning.building import calls
from derive.meaning.building.builder import Builder
from derive.meaning.choices import Trait
from derive.meaning.drafting.draft import ALL, Derivative, Draft
from derive.meaning.names import light

CHANGE = r"\mathrm{d}"
STEP = build.sym(r"\xi'''")


def whole_of(term: Term) -> Term:
    return term.args[0] if term.op in ("entry", "row", "column") else term


def as_variable(builder: Builder, term: Term) -> Term:
    if whole_of(term).op != "sym":
        raise UnsupportedError("a derivative can be taken only by a name, or by an entry of one")
    builder.variables[whole_of(term)] = None
    return term


def build_diff(builder: Builder, draft: Draft) -> Term:
    body, variable = builder.terms(draft)
    as_variable(builder, variable)
    name, whole = whole_of(body), whole_of(variable)
    if draft.data.names_its_body and name.op == "sym" and light(name.data) != light(whole.data):
        if name not in builder.values.values():
            builder.dependents.setdefault(name, {})[whole] = None
    return _diff(builder, body, variable, draft.data.style)


def _diff(builder: Builder, body: Term, variable: Term, style: str) -> Term:
    body, variable = builder.sizes.resolve(body), builder.sizes.resolve(variable)
    if not (body.is_scalar or variable.is_scalar):
        body = build.transpose(body) if body.rows == ONE else body
        if not (body.is_vector and variable.is_vector):
            raise UnsupportedError("this derivative has more than two axes; write it for one entry")
    try:
        term = build.diff(body, variable)
    except ShapeError as error:
        raise UnsupportedError(error.message) from None
    if variable.is_scalar or variable.is_tensor:
        return term
    if style == "fraction":
        is_transposed = builder.choose(choices.ROW_LAYOUT if body.is_scalar else choices.TRANSPOSED_JACOBIAN)
    else:
        is_transposed = style == ("row" if body.is_scalar else "gradient")
    return build.transpose(term) if is_transposed else term


def build_derived(builder: Builder, draft: Draft) -> Term:
    """The derivative of a function by some of its parameters, at its arguments."""
    call, kind = draft.args[0], draft.data
    arguments = builder.terms(call)
    value = calls.at_arguments(builder, call, arguments)
    if kind.style == "prime" and (value.op == "entrywise" or not arguments[-1].is_scalar):
        if found := _slope_by_entry(builder, value, arguments[-1], len(kind.places)):
            return found
    moved = set(range(len(arguments))) if None in kind.places else set(kind.places)
    stand_ins = [
        _stand_in(builder, call, place, term) if place in moved else term for place, term in enumerate(arguments)
    ]
    term = calls.at_arguments(builder, call, stand_ins)
    if (
        kind.style == "prime"
        and term.op == "call"
        and term.is_scalar
        and len(arguments) == 1
        and stand_ins[0].is_scalar
    ):
        return build.entrywise(term.data, len(kind.places), *term.args[:-1], arguments[0])
    for count, place in enumerate(kind.places):
        term = _by_parameters(builder, term, stand_ins if place is None else [stand_ins[place]], kind, count)
    for stand_in, argument in zip(stand_ins, arguments, strict=True):
        term = build.at(term, stand_in, build.zeros(stand_in.shape) if argument == ZERO else argument)
    return term


def _by_parameters(builder: Builder, term: Term, chosen: list[Term], kind: Derivative, count: int) -> Term:
    if len(chosen) == 1:
        style = "plain" if count or (kind.style != "gradient" and len(kind.places) > 1) else kind.style
        return _diff(builder, term, chosen[0], "fraction" if style == "prime" else style)
    if not all(by.is_scalar for by in chosen) or not (term.is_scalar or term.op == "blocks"):
        raise UnsupportedError("cannot tell which argument this derivative is taken by")
    cells = [term] if term.is_scalar else term.args
    return build.blocks([[build.diff(cell, by) for cell in cells] for by in chosen])


def _stand_in(builder: Builder, call: Draft, place: int, argument: Term) -> Term:
    """The argument itself if it is the parameter, else a new name that can be moved alone."""
    body = builder.symbols.of[call.data.mention].body if call.op == "call" else None
    parameters = builder.built[body].parameters if body in builder.built and body else ()
    own = builder.sizes.resolve(parameters[place]) if len(parameters) == len(call.args) else argument
    others = [term for other, term in enumerate(builder.terms(call)) if other != place]
    defined = {template for template, _ in builder.definitions}
    is_shared = any(name == argument or name.data in defined for term in others for name in term.free)
    may_follow = not parameters and argument.data in defined
    if argument == own and argument.op == "sym" and not may_follow and not is_shared:
        return argument
    return builder.new_name(own if argument.op == "num" else argument)


def _slope_by_entry(builder: Builder, value: Term, argument: Term, order: int) -> Term | None:
    if value.op == "entrywise":
        return build.entrywise(value.data[0], order, *value.args)
    if value.is_scalar:
        return None
    if value.op not in OPERATORS or not OPERATORS[value.op].entrywise or order != 1 or value.args != (argument,):
        raise UnsupportedError("this derivative cannot be taken entry by entry")
    # The gradient of the sum of the entries is the slope at each, and the witness can take that by itself.
    moved = builder.new_name(argument)
    return build.at(build.diff(total(apply(value.op, moved)), moved), moved, argument)


def build_primed(builder: Builder, draft: Draft) -> Term:
    """`(x^2)'` where there is one name to differentiate by, and `(AB)'` as a transpose."""
    term = builder.term(draft.args[0])
    if not term.is_scalar and draft.data == 1:
        return build.transpose(term)
    variable = as_variable(builder, _only_name(term, "cannot tell what this prime differentiates by"))
    builder.traits.add(Trait.DERIVATIVE)
    for _ in range(draft.data):
        term = build.diff(term, variable)
    return term


def _only_name(term: Term, otherwise: str) -> Term:
    names = [name for name in term.free if not name.args]
    names = [name for name in names if name.data == "x"] or names
    if len(names) != 1:
        raise UnsupportedError(otherwise)
    return names[0]


def build_at(builder: Builder, draft: Draft) -> Term:
    body, variable, value = builder.terms(draft)
    value = build.broadcast(value, variable.shape) if value.is_scalar else value
    if variable.op != "sym" or not builder.sizes.match(variable, value):
        raise UnsupportedError("cannot tell where this is evaluated")
    return build.at(body, variable, value)


def build_between(builder: Builder, draft: Draft) -> Term:
    """`[F(x)]_a^b`."""
    unclear = "cannot tell which name takes these limits"
    term = builder.term(draft.args[0])
    name = _only_name(term, unclear) if draft.args[1] is ALL else builder.term(draft.args[1])
    ends = [builder.scalar(end, "a limit") for end in draft.args[2:]]
    if name.op != "sym" or term.op == "limit" or any(name in end.free for end in ends):
        raise UnsupportedError(unclear)
    low, high = (build.limit(term, name, end) if INFINITY in end.walk() else build.at(term, name, end) for end in ends)
    return build.sub(high, low)


def build_differential(builder: Builder, draft: Draft) -> Term:
    body, *written = builder.terms(draft)
    changes = {name: _change(builder, name) for name in _free(builder, written) or _free(builder, builder.seen)}
    if body.op == "sym" and builder.body_of(body) is None:
        return _change(builder, body)
    if body.op == "transpose" and body.args[0] in changes:
        return build.transpose(changes[body.args[0]])
    for name, change in changes.items():
        body = build.at(body, name, build.add(name, build.mul(STEP, change)))
    return build.at(build.diff(body, STEP), STEP, ZERO)


def _free(builder: Builder, names: Iterable[Term]) -> list[Term]:
    sizes = {size for name in builder.seen for size in name.shape}
    return [name for name in names if name.op == "sym" and builder.body_of(name) is None and name not in sizes]


def _change(builder: Builder, name: Term) -> Term:
    change = build.sym(CHANGE + name.data, *name.args, shape=name.shape)
    builder.guessed.update([change] * (name in builder.guessed))
    return change

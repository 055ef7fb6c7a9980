"""A premise put in: solved for one of its unknowns, so that every sample meets it with no search."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from derive.checking.premises.recursions import SIZES, has_other_members, quantity_in, rate_of
from derive.checking.premises.stand_ins import Running, as_random_as
from derive.core import build
from derive.core.context import Context, Definition, names_in
from derive.core.operators import apply
from derive.core.term import BINDERS, MINUS_ONE, ONE, SCALAR, TWO, ZERO, Shape, Term
from derive.errors import DeriveError
from derive.meaning.knowledge.records import Premise

Rewrite = Callable[[Term], Term]
HELPERS = ("gap ", "share ", "loose ", "run ")  # how the names that are made here begin
OF_A_LAW = frozenset({"follows", "apart", "alike", "expect"})
VALUE = "value "  # and how those begin that stand for the value of an unknown function
INVERSES = {"exp": "log", "log": "exp"}
OPAQUE = frozenset({"expect", "average", "divergence", "total", "density", "diff", "at", "integral", "limit"})


@dataclass(frozen=True)
class Given:
    """A context in which some premises hold. `rewrite` takes the terms of a claim into it."""

    context: Context
    rewrite: Rewrite = lambda term: term
    used: tuple[str, ...] = ()
    is_abstract: bool = False  # the values of unknown functions are names in it
    running: Running = field(default_factory=Running)


def everywhere(given: Given, change: Rewrite) -> Given:
    context, before = given.context, given.rewrite
    definitions = {
        name: tuple(replace(own, body=change(own.body)) for own in members)
        for name, members in context.definitions.items()
    }
    changed = replace(context, definitions=definitions)
    return replace(given, context=changed, rewrite=lambda term: change(before(term)))


def is_unknown(term: Term, context: Context) -> bool:
    """Whether it has no formula that samples could work out from its parts."""
    if term.op in ("sym", "call", "entrywise"):
        found = context.lookup(term)
        return found is None or found[0].opaque
    if term.op in ("diff", "at", "integral", "limit"):
        inside = (
            node for node in term.args[0].walk() if node.op in ("call", "entrywise", "density") or context.lookup(node)
        )
        return any(is_unknown(node, context) for node in inside)
    return term.op in OPAQUE


def put_in(given: Given, fact: Term, premise: Premise, claim: Sequence[Term]) -> Given | None:
    """None if the premise can be neither solved nor left to the samples."""
    fact = given.rewrite(fact)
    used = replace(given, used=(*given.used, premise.latex))
    if ends := _as_a_range(fact, given.context):
        return replace(used, context=used.context.assuming(*ends))
    for part in fact.args if fact.op == "and" else (fact,):
        if not (found := _unrolled(used, part, premise, claim) or _solved(used, part, premise, claim)):
            found = _as_fact(used, part)
        if found is None:
            return None
        used = found
    return used


def _as_a_range(fact: Term, context: Context) -> tuple[Term, ...]:
    r"""`|X| \le M` of a random name or of every entry, which are then drawn within it."""
    if fact.relation not in ("<", r"\le") or fact.args[0].op != "abs":
        return ()
    name, bound = fact.args[0].args[0], fact.args[1]
    is_drawn = name.name in context.random if name.op == "sym" else name.op == "entry" and name.args[0].op == "sym"
    if not is_drawn or not name.is_scalar or context.varies(bound):
        return ()
    sides = ((ZERO, bound), (build.neg(bound), name), (name, bound))
    return tuple(build.rel(low, fact.relation, high) for low, high in sides)


def is_a_factorisation(fact: Term) -> bool:
    """The density of a whole sequence as a product over its steps. That holds whatever its parameters are."""
    return fact.relation == "=" and fact.args[0].op == "density" and fact.args[1].ops >= {"prod", "density"}


def _as_fact(given: Given, fact: Term) -> Given | None:
    if not fact.ops.isdisjoint(("argmin", "argmax")):
        return None  # samples would meet it where the searches get stuck
    context = given.context
    is_about_function = any(node.op in ("call", "entrywise") and not context.lookup(node) for node in fact.walk())
    is_opaque = any(own.opaque for name in context.reach(fact) for own in context.definitions.get(name, ()))
    densities = [node for node in fact.walk() if node.op == "density"]
    if densities and not any(node.free for node in densities):
        return None  # of all the tables that samples draw, only the flat one would meet it
    return (
        None if (is_about_function and not densities) or is_opaque else replace(given, context=context.assuming(fact))
    )


def _unrolled(given: Given, fact: Term, premise: Premise, claim: Sequence[Term]) -> Given | None:
    quantity = quantity_in(fact, f"run {len(given.used)}_{{#}}") if premise.kind != "case" else None
    if quantity is None:
        return None
    fact, named = quantity.named(fact), everywhere(given, quantity.named)
    solved = _solved(named, fact, premise, claim)
    if solved is None or quantity.name not in solved.context.definitions:
        return None
    context, rate = solved.context, rate_of(fact, quantity)
    (onward,) = context.definitions[quantity.name]
    if quantity.is_a_size and fact.args[0] == onward.target:  # it stays at 0 or above, if its bound does
        onward = replace(onward, body=apply("min", fact.args[1], apply("max", ZERO, onward.body)))
    context = context.extended([quantity.start, onward])
    context = context.assuming(build.rel(ZERO, r"\le", rate)) if rate else context
    is_apart = not quantity.families.isdisjoint(name.data for term in claim for name in solved.rewrite(term).free)
    return replace(solved, context=context, is_abstract=solved.is_abstract or is_apart)


def _solved(given: Given, fact: Term, premise: Premise, claim: Sequence[Term]) -> Given | None:
    if fact.op != "rel" or fact.data == r"\ne":
        return None
    context, (left, right) = given.context, fact.args
    if left.shape != right.shape:
        return None
    if is_a_factorisation(fact) and any(left.free & term.free and left in term.walk() for term in claim):
        if not any(node.op in BINDERS and node.args[1] in left.arguments for term in claim for node in term.walk()):
            return everywhere(given, lambda term: build.substitute(term, {left: right}))
    is_a_bound = fact.data != "="
    if is_a_bound and (bounded := _bounded(given, fact, claim)):
        return bounded
    is_a_spread = is_a_bound and left.op == "expect" and _is_a_square(left.args[0])
    if is_a_spread and _is_a_square(right) and right.args[0].op == "sym":  # the σ that bounds it is a deviation
        left, right = build.sqrt(left), right.args[0]
    if is_a_bound:  # the gap between the sides is one more unknown
        gap, context = _helper("gap", fact, given, left.shape)
        left, context = build.add(left, gap), context.assuming(build.rel(ZERO, fact.data, gap))
    terms = [given.rewrite(term) for term in claim]
    wanted = context.reach(*terms)
    has_derivative = any(node.op == "diff" for term in terms for node in term.walk())
    for unknown, value in _solutions(left, right, context, is_linear=is_a_bound):
        if context.varies(value) and not _may_vary(unknown, context, is_a_bound):
            continue
        if is_a_bound and (unknown == gap or not given.running.in_(value) <= unknown.free):
            continue  # it would then change inside a sum or an integral
        if unknown.op != "sym":
            formulas = (*terms, *(own.body for members in context.definitions.values() for own in members))
            is_a_law = unknown.op == "density" and bool(unknown.free)
            if is_a_law or not any(node == unknown for term in formulas for node in term.walk()):
                continue
            is_moment = unknown.op == "expect" and all(node.op != "expect" for node in value.walk())
            kept = context.assuming(fact) if is_moment and fact.data == "=" else context
            return everywhere(replace(given, context=kept), lambda term: _replaced(term, unknown, value))  # noqa: B023
        if unknown.data in context.definitions or unknown.data.startswith("gap "):
            continue
        is_of_each = is_a_bound or premise.is_universal
        if is_of_each and not unknown.args and has_other_members(context.formulas(*terms), fact):
            continue  # it would then hold for one member only
        if unknown.args and premise.kind == "case":
            return everywhere(replace(given, context=context), lambda term: build.substitute(term, {unknown: value}))  # noqa: B023
        if unknown.data in wanted or len(given.used) > 1:
            if has_derivative:  # it holds at a point, so a derivative must not follow it
                return replace(given, context=context.assuming(build.rel(unknown, "=", value)))
            patterns = frozenset(name for index in unknown.args for name in index.free if name.data.islower())
            return replace(given, context=context.extended([Definition(unknown, value, patterns)]))
    return None


def _helper(role: str, fact: Term, given: Given, shape: Shape = SCALAR) -> tuple[Term, Context]:
    helper = given.running.stand_in(f"{role} {len(given.used)}", fact, sorted(_indices(fact), key=repr), shape)
    return helper, as_random_as(given.context, helper, fact)


def _may_vary(unknown: Term, context: Context, is_a_bound: bool) -> bool:
    """A constant is not solved for in random names, nor is a name bounded by them whose law is spoken of."""
    if unknown.op != "sym":
        return context.varies(unknown) or not is_a_bound
    said = (fact for fact in context.facts if not fact.ops.isdisjoint(OF_A_LAW))
    return context.varies(unknown) and not (is_a_bound and unknown.name in context.reach(*said))


def _bounded(given: Given, fact: Term, claim: Sequence[Term]) -> Given | None:
    r"""After `\|g_t\| \le G`, that norm is some share of G wherever the claim has it."""
    small, large = fact.args if fact.data in ("<", r"\le") else fact.args[::-1]
    written = {node for term in claim for node in given.rewrite(term).walk()}
    is_size = small.op in SIZES or (_is_a_square(small) and small.args[0].op in SIZES)
    is_size |= small.op == "expect" and small.args[0].op in ("exp", "indicator") and small in written
    if not (is_size and small.is_scalar) or small in large.walk():
        return None
    size, radius = (small.args[0], build.sqrt(large)) if small.op == "pow" else (small, large)
    is_inside = small not in written or not size.free.isdisjoint(given.running.values)
    if size.op in SIZES and is_inside and (found := _within_a_ball(given, size, radius)):
        return found
    if small not in written:
        return None
    share, context = _helper("share", fact, given)
    facts = (build.rel(ZERO, r"\le", share), build.rel(share, r"\le", ONE), build.rel(ZERO, r"\le", large))
    loose = replace(given, context=context.assuming(*facts), is_abstract=True)
    return everywhere(loose, lambda term: _replaced(term, small, build.mul(share, large)))


def _within_a_ball(given: Given, size: Term, radius: Term) -> Given | None:
    r"""After `\|x_t - y\| \le r`, each `x_t` is y and any array, shrunk into that ball."""
    inside = size.args[0]
    loose, context = _helper("loose", size, given, inside.shape)
    shrunk = build.div(build.mul(radius, loose), apply("max", ONE, size.with_args((loose, *size.args[1:]))))
    spoken_of = {name for fact in context.facts for name in names_in(fact)}
    for unknown, value in _solutions(inside, shrunk, context, is_linear=True):
        is_a_value = unknown.op in ("sym", "call") and unknown.name.startswith(VALUE)
        if not (is_a_value or unknown.op == "sym") or unknown.name in context.definitions.keys() | context.reach(
            radius
        ):
            continue
        is_tied = unknown.name in spoken_of and not (unknown == inside and unknown.args)
        is_general = (given.running.in_(value) | _indices(value)) <= unknown.free
        if is_general and not is_tied and (is_a_value or not (context.varies(unknown) or context.varies(value))):
            patterns = frozenset(name for index in unknown.indices for name in index.free if name.data.islower())
            signed = (
                context
                if given.running.in_(radius) & given.running.values
                else context.assuming(build.rel(ZERO, r"\le", radius))
            )
            return replace(given, context=signed.extended([Definition(unknown, value, patterns)]))
    return None


def _is_a_square(term: Term) -> bool:
    return term.op == "pow" and term.args[1] == TWO


def _indices(fact: Term) -> set[Term]:
    return {name for member in fact.free for index in member.args for name in index.free} & fact.free


def _replaced(term: Term, old: Term, new: Term) -> Term:
    """It holds where it was stated, and not where a derivative moves its names."""
    if term == old:
        return new
    if term.op in ("diff", "at", "sym") or not term.args:
        return term
    is_captured = term.op in BINDERS and term.args[1] in old.free and term.op in ("integral", "limit")
    return term if is_captured else term.with_args(tuple(_replaced(arg, old, new) for arg in term.args))


def _unknowns(term: Term, context: Context) -> Iterator[Term]:
    if is_unknown(term, context):
        yield term
    elif term.op not in BINDERS and term.op != "sym":
        for arg in term.args:
            yield from _unknowns(arg, context)


def _solutions(left: Term, right: Term, context: Context, is_linear: bool) -> Iterator[tuple[Term, Term]]:
    """Each unknown that stands once and can be brought to one side: first one that is there already."""
    counts = Counter(found for side in (left, right) for found in _unknowns(side, context))
    sizes = {name for side in (left, right) for node in side.walk() for size in node.shape for name in size.free}
    bounded = {name.data for fact in context.facts for name in fact.free}
    once = [
        one for one, count in counts.items() if count == 1 and one not in sizes | _indices(build.rel(left, "=", right))
    ]
    latest = {
        one.data: max((other for other in once if other.data == one.data), key=_offset)
        for one in once
        if one.op == "sym"
    }
    for unknown in sorted(once, key=lambda one: (one not in (left, right), one.op == "sym" and one.data in bounded)):
        side, other = (left, right) if unknown in left.walk() else (right, left)
        try:
            value = _isolated(side, unknown, other, is_linear)
        except DeriveError:
            continue
        if value is None or value.shape != unknown.shape or unknown in value.walk():
            continue
        if unknown.op == "sym":
            defined = [name for name in value.free if name.data != unknown.data]
            is_earlier = all(_offset(name) < _offset(unknown) for name in value.free if name.data == unknown.data)
            if unknown.data in context.reach(*defined) or not is_earlier or latest[unknown.data] != unknown:
                continue
        yield unknown, value


def _offset(member: Term) -> float:
    parts = [part for index in member.args for part in (index.args if index.op == "add" else (index,))]
    return float(sum(part.data for part in parts if part.op == "num"))


def _isolated(side: Term, unknown: Term, other: Term, is_linear: bool) -> Term | None:
    while side != unknown:
        inner = next((arg for arg in side.args if unknown in arg.walk()), None)
        if inner is None:
            return None
        rest = [arg for arg in side.args if arg is not inner]
        if side.op == "add":
            other = build.sub(other, build.add(*rest))
        elif side.op == "mul" and all(arg.is_scalar for arg in rest):
            if other == ZERO or other.op == "zeros":  # any factor may be the one that vanishes
                if any(arg.free for arg in rest):
                    return None
            other = build.div(other, build.mul(*rest))
        elif side.op in INVERSES and not is_linear:
            other = apply(INVERSES[side.op], other)
        elif side.op == "pow" and rest == [MINUS_ONE] and not is_linear:
            other = build.power(other, MINUS_ONE)
        elif side.op == "transpose":
            other = build.transpose(other)
        else:
            return None
        side = inner
    return other

"""The terms for sums, integrals, limits and optima."""

from derive.core import build
from derive.core.laws import law
from derive.core.term import INFINITY, ONE, TRUE, Term
from derive.errors import UnsupportedError
from derive.meaning.building.builder import Builder
from derive.meaning.building.dependence import names_below
from derive.meaning.drafting.draft import ALL, Draft, Over
from derive.meaning.names import stem_of


def build_over(builder: Builder, draft: Draft) -> Term:
    over: Over = draft.data
    body, first, last, only = draft.args
    sizes, index = builder.sizes, build.sym(over.index)
    low = ONE if first is ALL else builder.scalar(first, "the start of a range")
    high = builder.new_size() if last is ALL else builder.scalar(last, "the end of a range")
    value = build.sym(f"{{{over.index}}}_{{#}}", index) if over.is_value else index
    with builder.binding({over.index: value}, high if low == ONE else None):
        term = builder.term(body)
        if over.op == "prod" and term.is_matrix:
            raise UnsupportedError("a product of many matrices is not known to derive; write it as a recurrence")
        if only is not ALL:
            test = builder.term(only)
            term = build.mul(build.indicator(test), term) if over.op == "sum" else build.cases(term, test, ONE, TRUE)
    if over.is_written and only is ALL and over.index not in names_below(builder, [term, *_variables(term)]):
        raise UnsupportedError(f"cannot tell how this depends on {over.index}; write that as an argument")
    if last is ALL:  # two sums over one letter have one range, unless their arrays say otherwise
        sizes.unify(high, sizes.unknown(f"range of {over.index}"))
    if _has_size_with(term, index):
        sizes.match(term, build.substitute(term, {index: build.add(index, ONE)}))
        if _has_size_with(term := sizes.resolve(term), index):
            raise UnsupportedError("the terms of this sum differ in shape")
    return build.over(over.op, term, index, low, sizes.size(high))


def _has_size_with(term: Term, index: Term) -> bool:
    return any(index in size.free for size in term.shape)


def build_integral(builder: Builder, draft: Draft) -> Term:
    name = build.sym(draft.data)
    low, high = (builder.scalar(end, "a limit") for end in draft.args[1:])
    with builder.binding({draft.data: name}):
        return build.over("integral", builder.term(draft.args[0]), name, low, high)


def build_volume(builder: Builder, draft: Draft) -> Term:
    """An integral over all vectors is a mean under any Gaussian. That which fits its exponent needs few points."""
    body, name = builder.terms(draft)
    exponents = [one.args[0] for one in (body.args if body.op == "mul" else (body,)) if one.op == "exp"]
    if name.op != "sym" or not name.is_vector or not exponents or not all(one.is_scalar for one in exponents):
        raise UnsupportedError("an integral over a vector is known only where it has a Gaussian factor")
    slope = build.diff(build.add(*exponents), name)
    pull, bend = (build.at(term, name, build.zeros(name.shape)) for term in (slope, build.diff(slope, name)))
    spread = build.inverse(build.neg(bend))
    fitted = law("normal", build.matmul(spread, pull), spread)
    return build.average(build.div(body, build.pdf(name, fitted)), name, fitted)


def build_limit(builder: Builder, draft: Draft) -> Term:
    body, point, variable = builder.terms(draft)
    if not (point.is_scalar and variable.is_scalar and variable.op in ("sym", "entry")):
        raise UnsupportedError("a limit is known over one number, and this name is an array")
    if point == INFINITY and variable.data in ("n", "N"):
        builder.facts.append(build.has_property(variable, "integer"))
    if variable.op == "sym" and not variable.args:
        return build.limit(body, variable, point, draft.data)
    moved = builder.new_name(variable)
    return build.limit(build.at(body, variable, moved), moved, point, draft.data)


def build_optimum(builder: Builder, draft: Draft) -> Term:
    objective = builder.scalar(draft.args[0], "what is optimised")
    variable, *constraints = map(builder.term, draft.args[1:])
    moved = {node.data for node in variable.walk() if node.op == "sym"}
    densities = {node.data.family for node in objective.walk() if node.op == "density"}
    if moved.isdisjoint(names_below(builder, [objective]) | densities):
        named = " or ".join(sorted(map(stem_of, moved)))
        raise UnsupportedError(f"as written, this does not depend on {named}; write that as an argument")
    best = Term(
        "argmin" if "min" in draft.data else "argmax", (objective, variable, *constraints), None, variable.shape
    )
    return best if draft.data.startswith("arg") else build.at(objective, variable, best)


def _variables(term: Term) -> list[Term]:
    return [node.args[1] for node in term.walk() if node.op == "diff"] if "diff" in term.ops else []

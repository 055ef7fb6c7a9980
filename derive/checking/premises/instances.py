"""Premises about an unknown function: taken at the points that a claim has, with each value of it as a name."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, permutations

from derive.checking.premises.stand_ins import as_random_as
from derive.checking.premises.substitution import VALUE, Given, everywhere, is_unknown
from derive.core import build
from derive.core.context import Context
from derive.core.term import Term

MAX_INSTANCES = 6
PLACE = build.sym("place")


def _applications(terms: Sequence[Term], context: Context) -> Iterator[tuple[str, Term]]:
    """Each unknown function, with each of its arguments."""
    for node in (node for term in terms for node in _at_arguments(term).walk()):
        if node.op in ("call", "entrywise") and not context.lookup(node):
            name = node.data if node.op == "call" else node.data[0]
            yield from ((name, argument) for argument in node.args[name.count("#") :])


def is_about_function(fact: Term, context: Context) -> bool:
    return next(_applications([fact], context), None) is not None


def instances(fact: Term, fixed: frozenset[str], claim: Sequence[Term], context: Context) -> list[Term]:
    """A premise that holds for all x and y, at each way of choosing them from the points of the claim."""
    own = list(dict.fromkeys(_applications([fact], context)))
    names = dict.fromkeys(argument for _, argument in own if argument.op == "sym" and not argument.args)
    variables = [name for name in names if name.name not in fixed and "^" not in name.name]  # `x^*` is one point
    functions = {name for name, _ in own}
    points = list(dict.fromkeys(argument for name, argument in _applications(claim, context) if name in functions))
    chosen = (dict(zip(variables, some, strict=True)) for some in permutations(points, len(variables)))
    fitting = (values for values in chosen if all(_ranks(old) == _ranks(new) for old, new in values.items()))
    return [
        build.substitute(_at_arguments(fact), _with_sizes(values)) for values in islice(fitting, MAX_INSTANCES)
    ] or [fact]


def _ranks(term: Term) -> tuple[bool, bool]:
    return term.is_scalar, term.is_vector


def _with_sizes(values: dict[Term, Term]) -> dict[Term, Term]:
    sizes = {old.rows: new.rows for old, new in values.items() if old.rows != new.rows and old.rows.op == "sym"}
    return {**sizes, **values}


def _at_arguments(term: Term) -> Term:
    """One form for the gradient of f at a point, however it was written. It can be compared, but not worked out."""
    if term.op == "at" and term.args[0].op == "diff" and term.args[0].args[1] == term.args[1]:
        return build.substitute(_at_arguments(term.args[0]), {term.args[1]: _at_arguments(term.args[2])})
    return term.with_args(tuple(map(_at_arguments, term.args))) if term.args and term.op != "sym" else term


def abstracted(given: Given, terms: Sequence[Term]) -> Given:
    """`f(x_t)` and its gradient become families of their own. What holds of those holds of any f."""
    names: dict[Term, str] = {}
    context = with_values = given.context

    def named(term: Term) -> Term:
        nonlocal with_values
        if term.op not in ("call", "entrywise", "diff") or not is_unknown(term, context):
            return term.with_args(tuple(map(named, term.args))) if term.args and term.op != "sym" else term
        members = [node for node in term.walk() if node.op == "sym" and node.args and node not in given.running.values]
        indices = list(dict.fromkeys(index for member in members for index in member.args))
        pattern = term
        if len(indices) == 1:
            pattern = build.substitute(term, {one: one.with_args((PLACE,) * len(one.args)) for one in members})
        else:
            counters = (name for index in indices for name in index.free if not name.args and name.is_scalar)
            indices = sorted(term.free.intersection(counters), key=repr)
        # The t of `f_t(x_{t+1})` is not its place in the sequence.
        indices += sorted(given.running.counts & pattern.free, key=repr) if pattern is not term else ()
        value = given.running.stand_in(names.setdefault(pattern, f"{VALUE}{len(names)}"), pattern, indices, term.shape)
        with_values = as_random_as(with_values, value, term)
        return value

    for term in terms:  # so that it is known which values are random
        named(_at_arguments(given.rewrite(term)))
    changed = everywhere(given, lambda term: named(_at_arguments(term)))
    return replace(changed, context=replace(changed.context, random=with_values.random), is_abstract=True)

"""What a stated relation gives for one goal: itself at the goal's arguments, squared, averaged and summed."""

from collections.abc import Container, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, product
from typing import get_args

from derive.core import build
from derive.core.sketches import EUCLIDEAN, INNER, Binding, Link, Names, form_of, sketched
from derive.core.term import ONE, TWO, ZERO, Term

MAX_AT_ARGUMENTS = 6  # of one link
MAX_PATHS = 8
MAX_INSTANCES = 40
BINDINGS = ("sum", *get_args(Binding))
ROUNDS = 2  # a relation may bear on the goal only through another
INDICES = frozenset("ijkst")
BY_VALUE = ("add", "mul", "pow", "sum", "rel", "mean", "size", "word", "turned")
Path = tuple[
    Term, ...
]  # the means and sums around a part, outermost first, with only the weights of their terms in them


@dataclass(frozen=True, slots=True)
class Problem:
    goal: Term
    facts: Sequence[Term]  # about numbers
    stated: Sequence[tuple[Term, Link | None]]  # relations, each with its link. One with none is a law of norms
    equations: tuple[Link, ...] = ()  # that were put into all of those


def problems(goal: Term, links: Sequence[Link], facts: Sequence[Term], names: Names) -> Iterator[Problem]:
    """With the arrays as they are named, and then with what equations say that they are."""
    goal, given, sources = _with_values(goal, links, facts)
    particular = (link.relation for link in sources if not link.general)
    known = list(dict.fromkeys(node for term in (goal, *particular) for node in term.walk()))
    known += _at_the_ends(goal, known)
    bound = _bound_names([goal], ("mean",))
    of_arrays = [link for link in sources if _is_of_an_array(link, names) and bound.isdisjoint(link.pins)]
    equations = [(one, link) for link in of_arrays for one in _at_arguments(link, known)]
    known += (node for one, _ in equations for node in one.walk() if node not in known)
    found = _instances(goal, list(sources), known, [one for one, _ in equations], names)
    stated = [(one, sources.get(link)) for one, link in islice(found, MAX_INSTANCES)]
    yield Problem(goal, given, stated)
    used: list[Link] = []
    for equation, link in equations:
        terms = [goal, *(one for one, _ in stated)]
        if (changed := [_put_in(one, *equation.args) for one in terms]) != terms:
            goal, stated = changed[0], [(new, old[1]) for new, old in zip(changed[1:], stated, strict=True)]
            used.append(sources[link])
    if used:
        yield Problem(goal, given, stated, tuple(used))


def _at_the_ends(goal: Term, known: Sequence[Term]) -> list[Term]:
    """The last value of a function, which a telescoping sum leaves."""
    values = [node for node in known if form_of(node) == "function"]
    last = ({node.args[1]: node.args[3]} for node in goal.walk() if node.op == "sum")
    ends = (build.substitute(one, at) for at in last for one in values if any(_is_next(one, index) for index in at))
    return [one for one in dict.fromkeys(ends) if one not in known]


def _is_next(value: Term, index: Term) -> bool:
    return any(name.args == (build.add(index, ONE),) for name in value.free)


def _instances(
    goal: Term, links: Sequence[Link], known: Sequence[Term], equations: Sequence[Term], names: Names
) -> Iterator[tuple[Term, Link]]:
    """Relations that hold if the links do, and that bear on the goal."""
    norms = [node for node in goal.walk() if form_of(node) == "size"]
    squared = {node.args[0] for node in goal.walk() if node.op == "pow" and node.args[1] == TWO}
    marks: dict[Path, set[Hashable]] = {(): set()}
    for path, leaf in _leaves(goal, ()):
        for depth in range(len(path) + 1):
            marks.setdefault(path[:depth], set()).update(_marks(leaf, names))
    for among, equation in product(marks.values(), equations):
        inside = [set(_marks(sketched("size", "", side), names)) for side in equation.args]
        among |= inside[1] if inside[0] <= among else set()
    stated = [(one, link) for link in (*links, *_laws(goal)) for one in _at_arguments(link, known)]
    of_norms = [(one, link) for one, link in stated if form_of(one.args[0]) == "size"] * bool(squared)
    stated = [pair for pair in stated if pair not in of_norms or not squared.issuperset(norms)]
    stated += [(one.with_args(tuple(build.power(side, TWO) for side in one.args)), link) for one, link in of_norms]
    near = {node for term in (goal, *equations) for node in term.walk()}
    stated.sort(key=lambda pair: sum(not leaf.free <= near for _, leaf in _leaves(pair[0], ()) if leaf.op == "call"))
    own = [{mark for _, leaf in _leaves(one, ()) for mark in _marks(leaf, names)} for one, _ in stated]
    seen: set[Term] = set()
    for _ in range(ROUNDS):
        for path, (relation, link), its in (
            (path, *one) for one in zip(stated, own, strict=True) for path in list(marks)[:MAX_PATHS]
        ):
            if not marks[path].isdisjoint(its):
                marks[path] |= its
                for lifted in _under(path, relation, link, names):
                    if lifted not in seen:
                        seen.add(lifted)
                        yield lifted, link


def _marks(leaf: Term, names: Names) -> Iterator[Hashable]:
    """What another part must have too, to cancel it: its name, or if it multiplies out, that of a vector in it."""
    if form_of(leaf) in ("size", "word"):
        yield from (("in a norm", name.name) for name in leaf.free if name.name not in {*names.scalars, *INDICES})
    elif leaf.op == "call" or (leaf.op == "sym" and (leaf.args or leaf.name not in names.scalars)):
        yield leaf.name


def _laws(goal: Term) -> Iterator[Link]:
    """Cauchy and Schwarz, for each product of two norms."""
    for node in goal.walk():
        norms = [arg for arg in node.args if node.op == "mul" and arg.op == "call" and arg.name == f"size {EUCLIDEAN}"]
        if len(norms) == 2:
            inner = sketched("word", INNER, *(norm.args[0] for norm in norms))
            yield from (Link(build.rel(low, r"\le", build.mul(*norms)), "") for low in (inner, build.neg(inner)))


def _leaves(term: Term, around: Path) -> Iterator[tuple[Path, Term]]:
    if term.op == "sum" or form_of(term) == "mean":
        factors = term.args[0].args if term.op == "sum" and term.args[0].op == "mul" else ()
        weight = build.mul(*(one for one in factors if one.op == "sym" and term.args[1] in one.free))
        yield from _leaves(term.args[0], (*around, _around(term, weight)))
    elif term.op == "call" or not term.args or term.op == "sym":
        yield around, term
    else:
        for arg in term.args:
            yield from _leaves(arg, around)


def _at_arguments(link: Link, known: Sequence[Term]) -> list[Term]:
    values: dict[Term, dict[Term, None]] = {name: {} for name in sorted(link.general, key=build.spell)}
    for pattern in link.relation.walk() if values else ():
        for node in known if pattern.args and pattern.op in ("call", "sym") and pattern.free & link.general else ():
            if (node.op, node.data, len(node.args)) == (pattern.op, pattern.data, len(pattern.args)):
                for name, value in map(_unshifted, pattern.args, node.args):
                    if name in values and (pattern.op == "sym" or form_of(pattern) == "function"):
                        values[name][value] = None
    chosen = product(*(own or [name] for name, own in values.items()))
    apart = (dict(zip(values, some, strict=True)) for some in chosen if len(set(some)) == len(some))
    return [build.substitute(link.relation, one) for one in islice(apart, MAX_AT_ARGUMENTS)] or [link.relation]


def _unshifted(pattern: Term, value: Term) -> tuple[Term, Term]:
    """`t + 1` meets `s + 1` where t is s."""
    is_alike = pattern.op == value.op == "add" and len(value.args) == 2 and pattern.args[1:] == value.args[1:]
    return (pattern.args[0], value.args[0]) if is_alike else (pattern, value)


def _under(path: Path, relation: Term, link: Link, names: Names) -> list[Term]:
    """With each of those taken of both sides. A sum is taken only of what has its index."""
    found = [relation]
    for around in reversed(path):
        bound = around.args[1].free
        if any(name.name in link.pins for name in bound):
            return []
        if around.op != "sum":
            found = [one.with_args(tuple(_around(around, side) for side in one.args)) for one in found]
            continue
        index = around.args[1]
        letters = [index] if index in relation.free else list((link.indices | link.general) & relation.free)
        if len(letters) == 1 and letters[0] in link.indices | link.general:
            found = [
                one.with_args(tuple(_around(around, build.mul(weight, side)) for side in one.args))
                for one in (build.substitute(one, {letters[0]: index}) for one in found)
                for weight in _weights(around, names)
            ]
    return found


def _around(binder: Term, body: Term) -> Term:
    return binder.with_args((body, *binder.args[1:]))


def _weights(total: Term, names: Names) -> list[Term]:
    """1, and what a sum has its terms multiplied by, if that is positive."""
    weight = total.args[0]
    return [ONE, weight] if weight.op == "sym" and weight.name in names.positive else [ONE]


def _with_values(goal: Term, links: Sequence[Link], facts: Sequence[Term]) -> tuple[Term, list[Term], dict[Link, Link]]:
    """The constants that have values give way to those. Each new link is given with the one that it came from."""
    values: dict[Term, Term] = {}
    bound = _bound_names([goal, *(link.relation for link in links)], BINDINGS)
    for name, value in (fact.args for fact in facts if fact.relation == "=" and fact.args[0].name not in bound):
        if name not in values and name not in (value := build.substitute(value, values)).free:
            values = {old: build.substitute(new, {name: value}) for old, new in values.items()} | {name: value}
    given = [build.substitute(fact, values) for fact in facts if fact.relation != "="]
    stated = {replace(link, relation=build.substitute(link.relation, values)): link for link in links}
    return build.substitute(goal, values), given, stated


def _bound_names(terms: Sequence[Term], forms: Container[str]) -> set[str]:
    binders = (node for term in terms for node in term.walk() if (form_of(node) or node.op) in forms)
    return {name.name for node in binders for name in node.args[1].free}


def _is_of_an_array(link: Link, names: Names) -> bool:
    name, value = link.relation.args
    is_an_array = (name.op == "sym" and name.name not in names.scalars) or (
        form_of(name) == "written" and value == ZERO
    )
    return link.relation.relation == "=" and is_an_array and name not in value.walk()


def _put_in(term: Term, name: Term, value: Term) -> Term:
    """Where the name stands for its value alone. A function keeps its arguments, by which it is known elsewhere."""
    if term == name:
        return value
    if (form_of(term) or term.op) not in BY_VALUE:
        return term
    own = 1 if term.op == "sum" or form_of(term) == "mean" else len(term.args)
    return term.with_args((*(_put_in(arg, name, value) for arg in term.args[:own]), *term.args[own:]))

"""Expectations, variances, entropies, densities and the probabilities of events."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from derive.core import build
from derive.core.operators import apply
from derive.core.term import MINUS_ONE, ONE, PI, SCALAR, TWO, Term
from derive.errors import UnsupportedError
from derive.meaning import arithmetic, calls, definitions, forms, symbols
from derive.meaning.choices import Trait
from derive.meaning.names import (
    Name,
    Parts,
    factors,
    is_capital,
    items,
    letter,
    parts_of,
    spell,
    split_subscripts,
    stem_of,
    stems,
    unbracketed,
)
from derive.meaning.reader import Reader
from derive.syntax.tree import EMPTY, Node

MOMENTS = {
    "e": "mean",
    "var": "variance",
    "v": "variance",
    "cov": "covariance",
    "corr": "correlation",
    "std": "deviation",
}
RANDOM_CAPITALS = frozenset("XYZUVWSRT")
RANDOM_LETTERS = frozenset({"x", "y", "z", "w", r"\epsilon", r"\varepsilon", r"\xi"})
DENSITIES = frozenset({"p", "P", "q", r"\mathbb{P}", r"\mathrm{Pr}", r"\mathrm{Prob}", r"\mathrm{P}"})
DIVERGENCES = frozenset({r"\mathrm{KL}", "KL", "D", r"\mathrm{CE}", "CE", "H"})


def _moment(stem: str) -> str | None:
    if stem in ("E", r"\mathbb{E}", r"\mathbf{E}", r"\mathbb{V}") or len(letter(stem)) > 1:
        return MOMENTS.get(letter(stem).lower())
    return None


def is_moment(node: Node) -> bool:
    parts = parts_of(node)
    return parts is not None and _moment(parts.stem) is not None


def phrase(head: Node, bracket: Node) -> Name:
    """A name for all of `P(X = 1)`, so that it can be defined."""
    return Name(spell(head) + "(" + spell(bracket.children[0]) + ")")


def is_phrase(head: Node, bracket: Node) -> bool:
    """Whether what stands in the brackets are events or distributions, and not values."""
    parts, inside = parts_of(head), bracket.children[0]
    if parts is None or parts.exponent is not EMPTY:
        return False
    events = items(inside, (*calls.SEPARATORS, "and", "or"))
    has_event = any(node.kind in ("chain", "text") for event in events for node in factors(unbracketed(event)))
    is_divergence = inside.text == "‖" or (parts.stem in DIVERGENCES and set(stems(inside)) <= set("PQpq"))
    return (parts.stem in DENSITIES and has_event) or is_divergence


def read_call(reader: Reader, parts: Parts, head: Node, bracket: Node) -> Term | None:
    inside = bracket.children[0]
    name = reader.name(replace(parts, exponent=EMPTY))
    defined = definitions.find(reader, name)
    if reader.knowledge.declaration(name) or (defined and not defined.parameters and not parts.subscripts):
        return None
    if parts.stem == "E" and defined and defined.parameters and bracket.text == "()":
        return None
    if moment := _moment(parts.stem):
        return forms.raise_to(reader, _read_moment(reader, moment, parts, inside), parts.exponent)
    nodes = items(inside, calls.SEPARATORS)
    if parts.is_plain and parts.stem in ("H", "I", r"\rho") and nodes and all(map(_has_random_capital, nodes)):
        if parts.stem != r"\rho":
            return _read_information(reader, parts.stem, inside)
        if len(nodes) == 2:
            return _read_moment(reader, "correlation", Parts(""), inside)
    if is_phrase(head, bracket):
        return _read_phrase(reader, parts, head, bracket)
    if defined and defined not in reader.reading and definitions.takes(defined, nodes):
        return None
    if letter(parts.stem) in ("N", "Normal") and parts.stem != "N" and len(nodes) == 3:
        return _gaussian(reader, *(reader.read(node) for node in nodes))
    is_a_value = defined is not None and not defined.parameters
    if (
        parts.stem in DENSITIES
        and bracket.text == "()"
        and not (parts.primes or is_a_value)
        and parts.exponent is EMPTY
    ):
        if inside.kind == "list" or (parts_of(inside) is not None and parts.stem not in reader.bound):
            return _read_density(reader, parts, inside)
    return None


def _has_random_capital(node: Node) -> bool:
    return any(letter(stem) in RANDOM_CAPITALS for stem in stems(node))


def _mark_random(reader: Reader, node: Node, term: Term, named: Sequence[Node] = ()) -> None:
    """Which names under an expectation are random: those that are said to be, or else those usually so written."""
    reader.traits.add(Trait.MOMENT)
    reached = _free_names(reader, term)
    said = {stem for part in named for stem in stems(part)} | set(reader.knowledge.random)
    lone = parts_of(node)
    found = [name for name in reached if stem_of(name.data) in said or (lone and stem_of(name.data) == lone.stem)]
    found += [name for name in reached if letter(stem_of(name.data)) in RANDOM_CAPITALS and not name.is_matrix]
    found += [name for name in reached if name.data.startswith(r"\hat")]
    if not found or not all(is_capital(stem_of(name.data)) for name in found):
        found += [name for name in reached if letter(stem_of(name.data)) in RANDOM_LETTERS]
    if any(stem_of(name.data) in reader.knowledge.random for name in found):
        reader.traits.add(Trait.KNOWN_DISTRIBUTION)
    reader.random.update(name.data for name in found)
    reader.averaged.update(name.data for name in reached)


def _free_names(reader: Reader, term: Term) -> list[Term]:
    found: dict[Term, None] = {}
    pending, seen = [term], set()
    while pending:
        for node in pending.pop().walk():
            if node.op in ("sym", "call") and node not in seen:
                seen.add(node)
                if (body := reader.body_of(node)) is not None:
                    pending.append(body)
                elif node.op == "sym":
                    found[node] = None
    return list(found)


def _centred(term: Term) -> Term:
    return build.sub(term, build.expect(term))


def _covariance(first: Term, second: Term) -> Term:
    if first.is_matrix or second.is_matrix or (first.rows == ONE != first.cols):
        raise UnsupportedError("the covariance of a matrix or a row is not known to derive")
    return build.expect(build.matmul(_centred(first), build.transpose(_centred(second))))


def _deviation(term: Term) -> Term:
    return build.sqrt(_covariance(term, term))


FORMULAS: dict[tuple[str, int], Callable[..., Term]] = {
    ("mean", 1): build.expect,
    ("variance", 1): lambda x: _covariance(x, x),
    ("covariance", 1): lambda x: _covariance(x, x),
    ("covariance", 2): _covariance,
    ("deviation", 1): _deviation,
    ("correlation", 2): lambda x, y: build.div(_covariance(x, y), build.mul(_deviation(x), _deviation(y))),
}


def _read_moment(reader: Reader, moment: str, parts: Parts, inside: Node) -> Term:
    nodes = items(inside)
    if (moment, len(nodes)) not in FORMULAS or any(node.kind == "list" for node in nodes):
        raise UnsupportedError("a conditional expectation is not known to derive", inside.span)
    named = [node.children[0] if node.kind == "chain" else node for node in parts.subscripts]
    if moment == "mean" and parts.subscripts and (term := _read_weighted(reader, parts.subscripts[0], inside)):
        return term
    if parts.subscripts:
        reader.measures.add(spell(Node("list", ",", parts.subscripts)))
        if len(reader.measures) > 1:
            raise UnsupportedError("expectations under different distributions cannot be compared", inside.span)
    with reader.by_entry(False):
        terms = [reader.read(node) for node in nodes]
    for node, term in zip(nodes, terms, strict=True):
        _mark_random(reader, node, term, named)
    return FORMULAS[moment, len(nodes)](*terms)


def _read_weighted(reader: Reader, measure: Node, inside: Node) -> Term | None:
    r"""`E_{x \sim p}[g(x)]` is a sum weighted by p, where p has a formula."""
    if measure.kind != "chain" or measure.children[1].text != r"\sim" or measure.children[0].kind != "name":
        return None
    variable, density = measure.children[0], factors(measure.children[2])[0]
    parts = parts_of(density)
    defined = parts and definitions.find(reader, reader.name(parts))
    if (
        not defined
        or len(defined.parameters) != 1
        or not any(node.text == r"\sum" for node in _expanded(reader, defined.body))
    ):
        return None
    head = Node("script", "", (Node("symbol", r"\sum"), variable, EMPTY))
    row = (head, density, Node("group", "()", (variable,)), Node("operator", r"\cdot"), Node("group", "[]", (inside,)))
    return reader.read(Node("product", "", row, inside.start, inside.end))


def _expanded(reader: Reader, body: Node) -> list[Node]:
    """A body's nodes, and those of the definitions that it names."""
    named = (definitions.find(reader, Name(stem)) for stem in stems(body))
    return [node for part in (body, *(defined.body for defined in named if defined)) for node in part.walk()]


def read_average(reader: Reader, inside: Node, below: Node) -> Term:
    r"""`\langle x \rangle`. Its subscript names a distribution, and angle brackets have one meaning in a formula."""
    return _read_moment(reader, "mean", Parts(""), inside)


def is_named_moment(parts: Parts) -> bool:
    is_of_variables = all(any(stem in ("X", "Y", "Z") for stem in stems(node)) for node in parts.subscripts)
    return parts.stem in (r"\mu", r"\sigma") and bool(parts.subscripts) and parts.upper is EMPTY and is_of_variables


def named_moment(reader: Reader, parts: Parts) -> Term | None:
    r"""`\mu_X`, `\sigma_X` and `\sigma_{XY}`."""
    if not is_named_moment(parts):
        return None
    reader.traits.add(Trait.CONVENTION)
    nodes = split_subscripts(parts.subscripts)
    if parts.stem == r"\sigma" and len(nodes) == 2 and all(map(_has_random_capital, nodes)):
        return _read_moment(reader, "covariance", Parts(""), Node("list", ",", nodes))
    return _read_moment(reader, "mean" if parts.stem == r"\mu" else "deviation", Parts(""), parts.subscripts[0])


def _entropy(reader: Reader, nodes: Sequence[Node]) -> Term:
    terms = [reader.scalar(node, "a random variable") for node in nodes]
    for node, term in zip(nodes, terms, strict=True):
        _mark_random(reader, node, term)
    return build.neg(build.expect(apply("log", Term("mass", tuple(terms), None, SCALAR)))) if terms else build.num(0)


def _read_information(reader: Reader, stem: str, inside: Node) -> Term:
    reader.traits.add(Trait.CONVENTION)
    main, *conditions = items(inside, ("|",))
    given = [node for condition in conditions for node in items(condition)]

    def entropy(*nodes: Node) -> Term:
        return build.sub(_entropy(reader, [*nodes, *given]), _entropy(reader, given))

    if stem == "H":
        return entropy(*items(main))
    sides = [items(side) for side in items(main, (main.text,))]
    if len(sides) != 2:
        raise UnsupportedError("mutual information takes two variables", inside.span)
    return build.sub(build.add(entropy(*sides[0]), entropy(*sides[1])), entropy(*sides[0], *sides[1]))


def _read_phrase(reader: Reader, parts: Parts, head: Node, bracket: Node) -> Term:
    name = phrase(head, bracket)
    is_bound = any(stem in reader.bound for stem in stems(bracket))
    if definitions.find(reader, name) and not is_bound:
        return symbols.whole(reader, name)
    if parts.stem in DENSITIES:
        return _read_density(reader, parts, bracket.children[0])
    if is_bound:
        raise UnsupportedError("a divergence with a running index is not known to derive", bracket.span)
    reader.traits.add(Trait.FOREIGN_WORD)
    term = symbols.whole(reader, name)
    reader.dependents.setdefault(term, {})
    return term


def _read_density(reader: Reader, parts: Parts, inside: Node) -> Term:
    """`p(a \\mid b)` is `p(a, b) / p(b)`, and a joint probability is any positive function of its values."""
    reader.traits.update((Trait.PROBABILITY, Trait.UNKNOWN_FUNCTION))
    main, *conditions = items(inside, ("|", ";"))
    given = [event for condition in conditions for event in items(condition, (",", "and"))]
    name = reader.name(parts)

    def joint(events: Sequence[Node]) -> Term:
        read = sorted((_read_event(reader, event) for event in events), key=lambda event: (event[0], repr(event[1])))
        template = f"{name.template}[{','.join(label for label, _ in read)}]"
        values = [value for _, values in read for value in values]
        return apply("exp", build.call(template, *symbols.indices_of(reader, name), *values or [ONE]))

    numerator = joint([*items(main, (",", "and")), *given])
    return build.div(numerator, joint(given)) if given else numerator


def _read_event(reader: Reader, event: Node) -> tuple[str, list[Term]]:
    """What an event is about, and the values that it names."""
    if event.kind == "chain" and len(event.children) == 3 and event.children[1].text == "=":
        about = parts_of(event.children[0])
        if about is not None and event.children[2].kind not in ("text", "word"):
            indices = symbols.indices_of(reader, reader.name(about))
            return about.stem + "=" * (1 + len(indices)), [*indices, reader.read(event.children[2])]
    if event.kind in ("chain", "text", "word", "symbol") or any(node.kind == "operator" for node in factors(event)):
        if any(stem in reader.bound for stem in stems(event)):
            raise UnsupportedError("cannot read this event", event.span)
        return spell(event).replace("#", ""), []
    about = parts_of(event)
    return about.stem if about else "", [reader.read(event)]


def _gaussian(reader: Reader, point: Term, mean: Term, variance: Term) -> Term:
    reader.traits.add(Trait.CONVENTION)
    offset = arithmetic.add(reader, [point, build.neg(mean)])
    if not offset.is_scalar:
        reader.shapes.promote(variance, 2)
        if not offset.is_vector or not reader.shapes.match(variance, build.identity(offset.rows)):
            raise UnsupportedError("the covariance of this Gaussian does not fit its mean")
        offset, variance = reader.shapes.resolve(offset), reader.shapes.resolve(variance)
        reader.facts.append(build.has_property(variance, "positive definite"))
    spread = build.mul(TWO, PI, variance)
    exponent = build.div(build.matmul(build.transpose(offset), build.inverse(variance), offset), build.num(-2))
    scale = build.sqrt(spread if spread.is_scalar else apply("det", spread))
    return build.mul(build.power(scale, MINUS_ONE), apply("exp", exponent))

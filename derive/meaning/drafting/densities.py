r"""Densities and laws: `p_\theta(y \mid x)`, `\mathcal{N}(x; \mu, \Sigma)`, `\mathbb{E}_{z \sim q}`, KL."""

import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from operator import or_

from derive.core.laws import LAW_SPELLINGS
from derive.core.term import HALF, MINUS_ONE, TWO, Density
from derive.errors import UnsupportedError
from derive.meaning import choices, conventions, vocabulary
from derive.meaning.choices import Trait
from derive.meaning.drafting import calls, likelihoods
from derive.meaning.drafting.draft import Draft, constant
from derive.meaning.drafting.drafter import Drafter
from derive.meaning.drafting.pointwise import ANY_VALUE, DOT
from derive.meaning.drafting.scripts import decorate, function, in_its_unit, times
from derive.meaning.knowledge.heads import brackets_of, phrase
from derive.meaning.knowledge.slots import has_joint_density, label_of, with_variables
from derive.meaning.names import Parts, capital, is_capital, letter, lone_name, parts_of
from derive.meaning.survey import Survey, key_of
from derive.meaning.trees import (
    SEPARATORS,
    bracketed,
    core,
    factors,
    first_side,
    is_argument,
    is_dots,
    items,
    joined,
    neighbours,
    scripted,
    spell,
    swap,
    unscripted,
)
from derive.syntax.tree import EMPTY, Node

POINT = "point"  # the law of what is certain
EVENTS = conventions.EVENT - conventions.DATA | {"B"}
_DISTANCE = re.compile(r"(?:[dD]|\\delta)?(?:(?P<total>TV|tv)|JSD?)")


def speaks_of_densities(drafter: Drafter, written: bool = False) -> bool:
    r"""Whether `\sum_x` and `\int dx` are over all the values of a random quantity."""
    is_implied = r"\sim" in drafter.statement.texts or choices.NORMALISER in drafter.reading.choices
    return any(_densities(drafter)) or (is_implied and not written)


def draft_total(drafter: Drafter, names: Sequence[Node], body: Node) -> Draft:
    with drafter.by_entry(False):
        draft = drafter.draft(body)
    for node in reversed(names):
        parts = parts_of(node)
        assert parts is not None
        draft = Draft("total", (draft, drafter.named(parts, is_whole=True)))
    return draft


def _densities(drafter: Drafter) -> Iterator[tuple[Node, Node]]:
    """The name and the arguments of each."""
    surveys = {drafter.survey: None, drafter.statement: None}
    for first, second in neighbours(node for survey in surveys for node in survey.everything):
        if is_argument(second) and (parts := parts_of(first)):
            if named := _with_named_variables(drafter, parts, inside := core(second).children[0]):
                yield Node("name", "p"), named
            elif is_density(drafter, parts, inside):
                yield first, inside


def family_of(drafter: Drafter, variables: Sequence[Node]) -> Node:
    """The one name that the densities of these variables have."""
    wanted = {label_of(node).lower() for node in variables if is_capital(core(node).text)}
    drawn = ((head, items(items(inside, ("|", ";"))[0])) for head, inside in _densities(drafter))
    heads = {
        head
        for head, own in drawn
        if any(one in variables or label_of(first_side(one)).lower() in wanted for one in own)
    }
    return heads.pop() if len(heads) == 1 else EMPTY


def under_a_policy(drafter: Drafter, law: Node, variables: Sequence[Node]) -> Node:
    r"""Beside `P(\tau \mid \pi)`, that is the law of `\tau \sim \pi`."""
    for head, inside in _densities(drafter) if lone_name(law) else ():
        drawn, *given = items(inside, ("|",))
        if items(drawn) == tuple(variables) and any(law in items(part) for part in given):
            return joined("product", [head, bracketed(joined("list", [drawn, law], "|"), "()")])
    return law


def written_values(drafter: Drafter, names: Sequence[Node]) -> tuple[Node, list[Node]] | None:
    """The family of densities that the statement has over some variables, and how it writes their values."""
    for head in dict.fromkeys(head for head, _ in _densities(drafter)):
        own = (node for other, inside in _densities(drafter) if other == head for node in items(inside, SEPARATORS))
        variables = (node for node in map(first_side, own) if parts_of(node) and node.text not in EVENTS)
        values = {spell(node).lower(): node for node in variables}
        if core(head).text in conventions.DENSITY - {"q"} and all(spell(name).lower() in values for name in names):
            return head, [values[spell(name).lower()] for name in names]
    return None


def is_density(drafter: Drafter, parts: Parts, inside: Node) -> bool:
    """Whether or not it has a formula."""
    if _with_named_variables(drafter, parts, inside):
        return True
    name = calls.function_name(drafter, parts)
    defined = drafter.definition(name)
    if drafter.declaration(name) or (defined and not defined.parameters) or parts.stem in drafter.bound:
        return False
    if (parts.primes and inside.text != "|") or (drafter.is_own(parts.stem) and parts.stem in conventions.DENSITY):
        return False
    if parts.exponent is not EMPTY or not all(map(_is_value, items(inside, SEPARATORS))):
        return False
    if inside.text == "|":
        return letter(parts.stem) not in conventions.ANY_FUNCTION | {"L", r"\ell", "Q", "H", "I"}
    is_drawn_from = any(
        node.kind == "chain"
        and node.children[1].text == r"\sim"
        and core(factors(node.children[2])[0]).text == parts.stem
        for node in drafter.statement.everything
    )
    is_a_policy = parts.stem == r"\pi" and core(inside).text == "a" and drafter.knowledge.has_said("policy")
    return is_drawn_from or (
        (parts.stem in conventions.DENSITY or is_a_policy) and not drafter.survey.is_bare(key_of(parts))
    )


def _with_named_variables(drafter: Drafter, parts: Parts, inside: Node) -> Node | None:
    if parts.stem not in ("f", "p", "P"):
        return None
    named = with_variables(parts, inside)
    if named and has_joint_density(drafter.survey.everything, parts.stem):
        return named
    texts = drafter.statement.texts
    if texts.isdisjoint((r"\int", r"\sum")) or not any(map(vocabulary.moment_of, texts)):
        return None
    if drafter.definition(name := calls.function_name(drafter, parts)) or drafter.declaration(name):
        return None
    return named or (inside if parts == Parts("f") and _is_the_only_weight(drafter.statement) else None)


def _is_the_only_weight(statement: Survey) -> bool:
    r"""The f of `E[g(X)] = \int g(x) f(x) dx`."""
    values = [node for inside in statement.arguments("f") for node in items(inside, ("|", ","))]
    are_values = all(node.text in ("x", "y", "z") for node in values) and not statement.is_bare("f")
    has_a_variable = any(node.text.upper() in statement.texts for node in values)
    return are_values and has_a_variable and statement.texts.isdisjoint(conventions.DENSITY)


def _is_value(node: Node) -> bool:
    is_setting = node.kind == "chain" and len(node.children) == 3 and node.children[1].text == "="
    return node == DOT or is_dots(node) or parts_of(node.children[0] if is_setting else node) is not None


def draft_density(drafter: Drafter, row: Sequence[Node], place: int) -> tuple[Draft, int] | None:
    from_call = calls.split_call(row, place)
    if from_call is None or from_call[1].text == "{}":
        return None
    parts, bracket, following = from_call
    if "KL" in parts.stem + "".join(map(spell, parts.subscripts)) and _has_two_laws(drafter, parts, bracket):
        bracket = replace(bracket, children=(replace(bracket.children[0], text="‖"),))
    inside = bracket.children[0]
    if bracket.text == "()" and (product := likelihoods.as_product(drafter, row[place], inside)):
        return decorate(drafter, drafter.draft(product), following), place + 2
    nodes = items(inside, SEPARATORS)
    is_of_events = parts.stem in conventions.DENSITY and any(node.kind == "chain" for node in nodes)
    if calls.definition_of(drafter, parts, inside) and not is_of_events:
        return None
    if by_law := _by_its_law(drafter, parts, inside):
        draft = by_law
    elif named := _with_named_variables(drafter, parts, inside):
        draft = _density(drafter, Parts("p"), named)
    elif (name := _law_name(drafter, parts)) and len(nodes) == LAW_SPELLINGS[name].arity + 1 and parts.stem != "U":
        drafter.reading.traits.add(Trait.CONVENTION)
        draft = Draft("pdf", (drafter.draft(nodes[0]), _named_law(drafter, name, nodes[1:])))
    elif distance := _distance(drafter, row[place], bracket):
        draft = distance
    elif inside.text == "‖" and len(inside.children) == 2:
        draft = _divergence(drafter, row[place], bracket)
    elif is_density(drafter, parts, inside) and bracket.text == "()":
        draft = _density(drafter, parts, inside)
    else:
        return None
    return decorate(drafter, draft, following), place + 2


def _by_its_law(drafter: Drafter, parts: Parts, inside: Node) -> Draft | None:
    """`P(X = k)` or `p(x)`, where X was given a named law."""
    variable, value = inside.children[::2] if inside.kind == "chain" and _is_value(inside) else (inside, inside)
    if (
        parts.stem not in conventions.DENSITY
        or not parts.is_plain
        or not lone_name(variable)
        or drafter.reading.is_asked
    ):
        return None
    base, below, above = unscripted(variable)
    names = (variable, scripted(replace(base, text=capital(base.text)), below, above))
    law = next(filter(None, map(drafter.knowledge.law_of, names)), None)
    if law is None or not _is_law(drafter, law) or not drafter.choose(choices.BY_ITS_LAW):
        return None
    return Draft("pdf", (drafter.draft(value), draft_law(drafter, law, variable)))


def _has_two_laws(drafter: Drafter, parts: Parts, bracket: Node) -> bool:
    """With a comma for the bars. `KL(p, q)` of two numbers, as for coins, is left alone."""
    laws = items(bracket.children[0])
    return (
        len(laws) == 2
        and not drafter.definition(calls.function_name(drafter, parts))
        and all(variables_of(drafter, one) for one in laws)
    )


def _law_name(drafter: Drafter, parts: Parts) -> str | None:
    name = letter(parts.stem).lower()
    is_plain_capital = parts.stem == "N" and drafter.survey.is_bare("N")
    if name not in LAW_SPELLINGS or not is_capital(letter(parts.stem)[0]) or is_plain_capital:
        return None
    return None if drafter.definition(drafter.name(parts)) or drafter.declaration(drafter.name(parts)) else name


def _named_law(drafter: Drafter, spelling: str, nodes: Sequence[Node]) -> Draft:
    law = LAW_SPELLINGS[spelling]
    if len(nodes) != law.arity or any(node.kind == "chain" for node in nodes):
        raise UnsupportedError(f"cannot read the parameters of this {law.name} distribution")
    drafts = list(map(drafter.draft, nodes))
    is_a_deviation = law.name == "normal" and lone_name(nodes[1]) and core(nodes[1]).text == r"\sigma"
    if is_a_deviation and drafter.survey is drafter.statement and drafter.choose(choices.BY_ITS_DEVIATION):
        drafts[1] = Draft("power", (drafts[1], constant(TWO)), False)
    return Draft("law", tuple(drafts), law.name)


def _slot(node: Node, doubled: Container[str], is_timeless: bool) -> tuple[str, Node]:
    """Which variable of the joint table an argument is, and its value. A policy is the same at every step."""
    variable, value = node.children[::2] if node.kind == "chain" else (node, node)
    parts = parts_of(variable)
    if parts is None:
        raise UnsupportedError("cannot tell which variables this density is over", node.span)
    if value.kind == "name" and value in parts.subscripts:
        raise UnsupportedError("this variable changes with its own value; its index may be a slip", node.span)
    label = parts.stem if is_timeless else spell(variable) if parts.stem.lower() in doubled else label_of(variable)
    return label.lower(), value


def _doubled(drafter: Drafter, own: Node) -> set[str]:
    """The stems that one density has twice."""
    found: set[str] = set()
    for inside in (own, *(inside for _, inside in _densities(drafter))):
        written = map(first_side, items(inside, SEPARATORS))
        counts = Counter(parts.stem.lower() for parts in map(parts_of, written) if parts)
        found.update(stem for stem, count in counts.items() if count > 1)
    return found


def _density(drafter: Drafter, parts: Parts, inside: Node) -> Draft:
    if any(node == DOT or is_dots(node) for node in items(inside, SEPARATORS)):
        raise UnsupportedError("cannot tell which variables this density is over", inside.span)
    own = replace(calls.as_function(drafter, parts), primes=parts.primes)
    doubled = _doubled(drafter, inside)
    drawn, *given = items(inside, ("|",)) or (inside,)
    listed = [items(node, (";",)) for node in (drawn, *given)]
    is_a_policy = letter(parts.stem) == r"\pi" and all(one[0].kind != "list" for one in listed)
    over, known = [
        [_slot(node, doubled, is_a_policy) for part in parts_ for node in items(part)]
        for parts_ in (listed[0][:1], [one[0] for one in listed[1:]])
    ]
    fixed = [node for one in listed for part in one[1:] for node in items(part)]
    if not given and len({label for label, _ in over}) == len(over) == 1 and parts.stem not in conventions.DENSITY:
        over = [("", over[0][1])]
    over, known = _told_apart(over, known)
    parameters = [*own.subscripts[len(own.subscripts) - own.parameters :], *fixed]
    name = drafter.name(own)
    if fixed:
        name = drafter.name(replace(own, subscripts=(*own.subscripts, *fixed), parameters=len(parameters)))
        inside = joined("list", [one[0] for one in listed], "|")
    places = brackets_of(inside) or f"({', '.join('@' * len(over))})"
    slots = Density(name.template + places, name.template, *(tuple(label for label, _ in one) for one in (over, known)))
    drafter.reading.traits.add(Trait.PROBABILITY)
    values = [drafter.draft(node) for node in (*parameters, *(value for _, value in (*over, *known)))]
    return Draft("density", (*map(drafter.index, name.indices), *values), slots)


def _told_apart(*sides: list[tuple[str, Node]]) -> list[list[tuple[str, Node]]]:
    labels = [label for side in sides for label, _ in side]
    return [[(spell(node) if labels.count(label) > 1 else label, node) for label, node in side] for side in sides]


def draft_law(drafter: Drafter, node: Node, variable: Node, given: Sequence[Node] = ()) -> Draft:
    r"""What stands after `\sim`, or beside the bars of a KL, as the law of a variable."""
    if mixture := _mixture(drafter, node, variable):
        with drafter.elsewhere(Survey((mixture,)), drafter.bound):
            return Draft("masses", (drafter.draft(mixture), drafter.draft(variable)))
    head, *rest = factors(node)
    if core(head).text == r"\chi" and unscripted(head)[2].text == "2":
        return _chi_squared(drafter, rest[0].children[0] if rest and is_argument(rest[0]) else unscripted(head)[1])
    if (
        not rest
        and head.text in ("P", "Q")
        and not drafter.survey.arguments(head.text)
        and drafter.survey.arguments(head.text.lower())
    ):
        head = node = replace(head, text=head.text.lower())  # the law whose density is p
    parts, inside = parts_of(head), rest[0].children[0] if len(rest) == 1 and rest[0].kind == "group" else EMPTY
    if parts is None or (rest and inside is EMPTY):
        raise UnsupportedError("cannot read this distribution", node.span)
    nodes = items(inside, SEPARATORS)
    if rest and (name := _law_name(drafter, parts)):
        if LAW_SPELLINGS[name].name == "uniform" and any(map(is_dots, nodes)):
            return Draft("law", (drafter.index(nodes[0]), drafter.index(nodes[-1])), "integers")
        return _named_law(drafter, name, nodes[len(nodes) > LAW_SPELLINGS[name].arity :])
    if parts.stem == r"\delta" and len(parts.subscripts) == 1:
        return Draft("law", (drafter.draft(parts.subscripts[0]),), POINT)
    defined = drafter.definition(drafter.name(parts))
    if not rest and defined and not defined.parameters and _is_law(drafter, defined.body):
        return draft_law(drafter, defined.body, variable)
    if _is_a_table(drafter, node):
        return Draft("law", (drafter.draft(head),), "categorical")
    mass = joined("product", [head, bracketed(_at_values(drafter, parts, inside, [variable], given), "()")])
    if not (is_density(drafter, parts, mass.children[1].children[0]) or calls.is_defined_function(drafter, head)):
        return Draft("masses", (_density(drafter, parts, mass.children[1].children[0]), drafter.draft(variable)))
    return Draft("masses", (drafter.draft(mass), drafter.draft(variable)))


def _chi_squared(drafter: Drafter, degrees: Node) -> Draft:
    return Draft("law", (times(constant(HALF), drafter.draft(degrees)), constant(HALF)), "gamma")


def _mixture(drafter: Drafter, node: Node, variable: Node) -> Node | None:
    r"""`\frac{p + q}{2}`, or a name for it, at a value."""
    name = lone_name(node)
    defined = name and drafter.definition(name)
    whole = defined.body if defined and not defined.parameters else node
    laws = {one for one in _outer_names(whole) if core(one).text in ("p", "q", "P", "Q")}
    if len(laws) < 2 or any(Survey((whole,)).applied.keys() & {"p", "q", "p_", "q_", "P", "Q"}):
        return None
    if any(_is_a_table(drafter, law) for law in laws):
        return None

    def at_value(one: Node) -> Node:
        if one in laws:
            return bracketed(joined("product", [one, bracketed(variable, "()")]), "()")
        return replace(one, children=tuple(map(at_value, one.children))) if one.children else one

    return at_value(whole)


def _outer_names(node: Node) -> Iterator[Node]:
    if parts_of(node):
        yield node
    else:
        yield from (name for child in node.children for name in _outer_names(child))


def _is_a_table(drafter: Drafter, node: Node) -> bool:
    """A vector of probabilities."""
    parts = parts_of(node)
    if parts is None:
        return False
    defined, declared = drafter.definition(drafter.name(parts)), drafter.declaration(drafter.name(parts))
    return bool((defined and not defined.parameters) or (declared and declared.domain is None))


def _is_law(drafter: Drafter, node: Node) -> bool:
    row = factors(node)
    return len(row) == 2 and (parts := parts_of(row[0])) is not None and _law_name(drafter, parts) is not None


def draft_joint(drafter: Drafter, law: Node, variables: Sequence[Node], given: Sequence[Node]) -> Draft:
    head, *rest = factors(law)
    parts, inside = parts_of(head), rest[0].children[0] if len(rest) == 1 and rest[0].kind == "group" else EMPTY
    if parts is None or (rest and (inside is EMPTY or _law_name(drafter, parts))):
        raise UnsupportedError("cannot read this distribution", law.span)
    inside = _at_values(drafter, parts, inside, variables, given)
    if calls.definition_of(drafter, parts, inside):
        return calls.apply_name(drafter, parts, inside)
    return _density(drafter, parts, inside)


def _at_values(drafter: Drafter, parts: Parts, inside: Node, variables: Sequence[Node], given: Sequence[Node]) -> Node:
    r"""The arguments of `q` in `z \sim q`: as they are written elsewhere, or else z and what is given."""
    own = joined("list", variables, ",")
    if inside is EMPTY:
        elsewhere = (*drafter.survey.arguments(key_of(parts)), *drafter.statement.arguments(key_of(parts)))
        heads = (defined.head for _, defined in calls.formulas_of(drafter, calls.as_function(drafter, parts))[::-1])
        elsewhere += tuple(factors(one.written)[-1].children[0] for one in heads if one.written and one.parameters)
        inside = next((node for node in elsewhere if items(node, ("|", ";"))[0] == own and not given), own)
    elif DOT in (nodes := items(inside, SEPARATORS)) or variables[0] in nodes:
        inside = swap(inside, DOT, own)
    else:
        inside = joined("list", [own, inside], "|")
    drawn, *known = items(inside, ("|",))
    more = [node for node in given if node not in items(inside, SEPARATORS)]
    return joined("list", [drawn, joined("list", [*known, *more], ",")], "|") if more else inside


def variables_of(drafter: Drafter, law: Node) -> tuple[Node, ...]:
    r"""The `z` of `q(z \mid x)`; of a bare `q`, that of its other uses."""
    head, *rest = factors(law)
    parts = parts_of(head)
    if parts is None or (rest and rest[0].kind != "group"):
        return ()
    written = [rest[0].children[0]] if rest else drafter.survey.arguments(key_of(parts))
    if not rest and (defined := drafter.definition(calls.function_name(drafter, parts))) and defined.parameters:
        written = [*written, defined.parameters[defined.name.template.count("@")]]
    if not rest or DOT in items(written[0], SEPARATORS):
        written = [*written, *_drawn_from(drafter, parts), *drafter.statement.arguments(key_of(parts))]
        used = drafter.knowledge.use(key_of(parts)).arguments
        is_here = used is not None and used.kind != "list" and used in drafter.statement.everything
        written += [used] if used and is_here and parts.stem in conventions.DENSITY else []
    if rest and (name := _law_name(drafter, parts)) and len(items(written[0], SEPARATORS)) <= LAW_SPELLINGS[name].arity:
        return ()
    drawn = [items(items(node, ("|", ";"))[0]) for node in written if node.kind != "empty"]
    return next((one for one in drawn if all(map(lone_name, one))), ())


def _drawn_from(drafter: Drafter, law: Parts) -> Iterator[Node]:
    r"""The `x` of `x \sim q`."""
    for node in drafter.statement.everything:
        if node.kind == "chain" and node.children[1].text == r"\sim" and parts_of(factors(node.children[2])[0]) == law:
            yield node.children[0]


def draft_entropy(drafter: Drafter, laws: Sequence[Node]) -> Draft | None:
    """`H(p)`, and the cross-entropy `H(p, q)`, of densities that the statement has."""
    laws = [drafter.knowledge.law_of(laws[0]) or laws[0]] if len(laws) == 1 else laws
    found = [variables_of(drafter, law) for law in laws]
    is_plain = [bool(_is_law(drafter, law) or _mixture(drafter, law, ANY_VALUE)) for law in laws]
    is_usual = (letter(core(factors(law)[0]).text) in ("p", "q", r"\pi") for law in laws)
    if len(laws) not in (1, 2) or not all(map(or_, is_plain, is_usual)):
        return None
    if not any(found) and not any(is_plain) and all(_is_a_table(drafter, law) for law in laws):
        drafter.reading.traits.add(Trait.CONVENTION)
        surprise = function("log", drafter.draft(laws[-1]))
        return Draft("neg", (Draft("inner", (drafter.draft(laws[0]), surprise)),))
    is_of_laws = any(is_plain) or "‖" in drafter.statement.texts or drafter.knowledge.has_said("entropy")
    variables = next(filter(None, found), (ANY_VALUE,) * is_of_laws)
    if len(variables) != 1:
        return None
    drafter.reading.traits.update((Trait.CONVENTION, Trait.PROBABILITY))
    first, last = (draft_law(drafter, law, variables[0]) for law in (laws[0], laws[-1]))
    name = drafter.draft(variables[0])
    mass = last.args[0] if last.op == "masses" else Draft("pdf", (name, last))
    return Draft("neg", (Draft("average", (function("log", mass), name, first)),))


def _distance(drafter: Drafter, head: Node, bracket: Node) -> Draft | None:
    """The total variation, or the Jensen-Shannon divergence."""
    inside, named = bracket.children[0], _DISTANCE.fullmatch("".join(letter(one.text) for one in head.walk()))
    if (
        not named
        or inside.text not in (",", "‖")
        or len(inside.children) != 2
        or drafter.definition(phrase(head, bracket))
    ):
        return None
    variables = _variables_of_two(drafter, inside.children)
    if len(variables) != 1:
        return None
    drafter.reading.traits.update((Trait.PROBABILITY, Trait.FOREIGN_WORD))  # authors differ on the factor
    laws, value = [draft_law(drafter, side, variables[0]) for side in inside.children], drafter.draft(variables[0])
    first, second = (Draft("pdf", (value, law)) for law in laws)
    if named["total"]:
        drafter.reading.remarks["the total variation as half the sum of the differences"] = None
        gap = function("abs", Draft("add", (constant(MINUS_ONE), Draft("divide", (second, first)))))
        return times(constant(HALF), Draft("average", (gap, value, laws[0])))
    middle = times(constant(HALF), Draft("add", (first, second)))
    gaps = (function("log", Draft("divide", (own, middle))) for own in (first, second))
    means = tuple(Draft("average", (gap, value, law)) for gap, law in zip(gaps, laws, strict=True))
    return times(constant(HALF), Draft("add", means))


def _variables_of_two(drafter: Drafter, sides: Sequence[Node]) -> tuple[Node, ...]:
    laws = (*sides, *(name for side in sides if not parts_of(factors(side)[0]) for name in _outer_names(side)))
    return next(filter(None, (variables_of(drafter, law) for law in laws)), (ANY_VALUE,))


def _divergence(drafter: Drafter, head: Node, bracket: Node) -> Draft:
    name = phrase(head, bracket)
    is_kl = "kl" in spell(head).lower().replace(" ", "") or head.text == "D"
    if not is_kl or (drafter.definition(name) and not drafter.bound):
        drafter.reading.traits.update([Trait.FOREIGN_WORD] * (not drafter.definition(name)))
        return drafter.named(Parts(name.template), is_whole=True)
    sides = bracket.children[0].children
    variables = _variables_of_two(drafter, sides)
    drafter.reading.traits.add(Trait.PROBABILITY)
    if len(variables) == 1:
        return in_its_unit(
            drafter, Draft("divergence", tuple(draft_law(drafter, side, variables[0]) for side in sides))
        )
    first, second = (draft_joint(drafter, side, variables, ()) for side in sides)
    draft = times(first, function("log", Draft("divide", (first, second))))
    for variable in reversed(variables):
        draft = Draft("total", (draft, drafter.draft(variable)))
    return in_its_unit(drafter, draft)

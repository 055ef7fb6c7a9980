"""Expectations, variances, entropies, and the probabilities of events."""

from collections.abc import Sequence
from dataclasses import replace

from derive.core.term import ONE, ZERO
from derive.errors import UnsupportedError
from derive.meaning import choices, conventions, vocabulary
from derive.meaning.choices import Trait
from derive.meaning.drafting import calls, conditions, densities, measures
from derive.meaning.drafting.draft import ALL, Draft, Moment, Over, constant
from derive.meaning.drafting.drafter import Drafter
from derive.meaning.drafting.scripts import decorate, function, in_its_unit, raise_to, times
from derive.meaning.knowledge.heads import COMPLEMENTS, is_phrase, phrase
from derive.meaning.names import Parts, is_capital, letter, lone_name, name_nodes, parts_of, split_subscripts
from derive.meaning.ranges import OVER, ranges_of
from derive.meaning.trees import (
    SEPARATORS,
    bracketed,
    core,
    factors,
    first_side,
    items,
    joined,
    mentions,
    neighbours,
    scripted,
    stems,
    unbracketed,
    unscripted,
)
from derive.syntax.tree import EMPTY, Node

OPERANDS = {"mean": (1,), "variance": (1,), "deviation": (1,), "covariance": (1, 2), "correlation": (2,)}
NAMES_OF_LAWS = frozenset(r"p q P Q \pi \mu \nu \rho \theta \phi".split())
NOT_TOLD_APART = r"cannot tell these distributions apart; write each as x \sim p"
OF_MANY = {r"\bigcup": r"\sum", r"\bigcap": r"\prod"}
QUANTIFIERS = {r"\exists": r"\bigcup", r"\forall": r"\bigcap"}
CONNECTIVES = {r"\cap": "and", r"\wedge": "and", r"\land": "and", r"\cup": "or", r"\vee": "or", r"\lor": "or"}


def draft_moment(drafter: Drafter, row: Sequence[Node], place: int) -> tuple[Draft, int] | None:
    parts = parts_of(row[place])
    if parts is None or place + 1 == len(row):
        return None
    moment, found = vocabulary.moment_of(parts.stem), calls.split_call(row, place)
    if found and parts.stem in conventions.INDICATOR and parts.is_plain and is_an_event(drafter, found[1].children[0]):
        return decorate(drafter, Draft("indicator", (draft_event(drafter, found[1].children[0]),)), found[2]), place + 2
    if not (moment or found) or _has_another_meaning(drafter, parts, found[1] if found else EMPTY):
        return None
    if found is None:
        if parts.stem == "E" or row[place + 1].kind == "operator":
            return None
        return _moment(drafter, moment or "", parts, joined("product", row[place + 1 :])), len(row)
    _, bracket, following = found
    inside = bracket.children[0]
    nodes = items(inside, SEPARATORS)
    if moment == "mean" and _may_be_of_the_power(following) and _is_of_the_power(drafter, bracket):
        return _moment(drafter, moment, parts, following), place + 2
    if moment:
        draft = raise_to(drafter, _moment(drafter, moment, parts, inside), parts.exponent)
    elif letter(parts.stem) in ("H", "I") and bracket.text == "()" and _is_a_matrix(drafter, parts, inside):
        return None
    elif letter(parts.stem) == "H" and parts.is_plain and (found_ := densities.draft_entropy(drafter, nodes)):
        draft = in_its_unit(drafter, found_)
    elif parts.is_plain and letter(parts.stem) in ("H", "I") and nodes and all(map(_has_random_capital, nodes)):
        if place and is_capital(row[place - 1].text) and row[place - 1].end == row[place].start:
            drafter.reading.traits.add(Trait.FOREIGN_WORD)  # `MI(X, Y)` is one word
        draft = in_its_unit(drafter, _information(drafter, letter(parts.stem), inside))
    elif parts.is_plain and parts.stem == r"\rho" and len(nodes) == 2 and all(map(_has_random_capital, nodes)):
        draft = _moment(drafter, "correlation", Parts(""), inside)
    elif is_phrase(row[place], bracket) and (defined := drafter.definition(name := phrase(row[place], bracket))):
        parameters = {stem for node in drafter.within.parameters for stem in stems(node)} if drafter.within else set()
        if drafter.bound.union(parameters - {*stems(defined.body)}).intersection(stems(bracket)):
            raise UnsupportedError("this was defined for one value, and is taken at others", bracket.span)
        draft = drafter.named(Parts(name.template), is_whole=True)
    elif _is_of_events(drafter, parts, inside):
        draft = _chance(drafter, inside)
    else:
        return None
    return decorate(drafter, draft, following), place + 2


def _has_another_meaning(drafter: Drafter, parts: Parts, bracket: Node) -> bool:
    name = drafter.name(parts)
    defined = drafter.definition(name)
    if drafter.declaration(name) or (defined and not defined.parameters and not parts.subscripts):
        return True
    is_of_values = bracket.text == "()" and all(lone_name(node) for node in items(bracket.children[0]))
    if parts.stem == "E" and is_of_values and not _has_random_capital(bracket):
        if drafter.knowledge.has_said("energy") or drafter.statement.texts & {r"\nabla", r"\partial"}:
            return True
    is_function = bracket is not EMPTY and calls.definition_of(drafter, parts, bracket.children[0]) is not None
    return is_function and bracket.text == "()" and letter(parts.stem) not in ("H", "I", r"\rho")


def _may_be_of_the_power(bracket: Node) -> bool:
    """Statisticians write `E(X - m)^2` for the mean of the square."""
    base, _, above = unscripted(bracket)
    inside = base.children[0]
    is_a_sum = inside.kind == "sum" or core(factors(inside)[0]).text == r"\sum"
    return base.text in ("()", "[]") and above.kind == "number" and is_a_sum


def _is_of_the_power(drafter: Drafter, own: Node) -> bool:
    r"""After round brackets it usually is, unless another mean has its power inside: `E((X + Y)^2) - E(X + Y)^2`."""
    pairs = neighbours(drafter.survey.everything)
    means = (core(after) for sign, after in pairs if core(sign).text in conventions.EXPECTATION)
    inside = (unscripted(bracket.children[0]) for bracket in means if bracket.kind == "group")
    raised = [base.children for base, _, above in inside if base.kind == "group" and above is not EMPTY]
    if own.children in raised:
        return False  # the statement tells the two apart
    if own.text == "[]" or raised:
        return drafter.choose(choices.MEAN_OF_A_POWER)
    return not drafter.choose(choices.POWER_OF_A_MEAN)


def _is_a_matrix(drafter: Drafter, parts: Parts, inside: Node) -> bool:
    has_a_transpose = any(unscripted(node)[2].text in conventions.TRANSPOSE for node in inside.walk())
    return has_a_transpose or (parts.stem in ("H", "I") and drafter.survey.is_bare(parts.stem))


def _has_random_capital(node: Node) -> bool:
    return any(letter(stem) in conventions.RANDOM_CAPITAL for stem in stems(node))


def _moment(drafter: Drafter, name: str, parts: Parts, inside: Node) -> Draft:
    main, *given = items(inside, ("|",)) or (EMPTY,)
    nodes = items(main)
    if len(nodes) not in OPERANDS[name] or any(node.kind == "list" for node in nodes):
        raise UnsupportedError(f"cannot read what this {name} is taken of", inside.span)
    drafter.reading.traits.add(Trait.MOMENT)
    known = [node for part in given for node in items(part, (",", "and"))]
    over = measures.measures(drafter, parts.subscripts, main, known) if name != "correlation" else []
    with drafter.by_entry(False):
        operands = [drafter.draft(node) for node in nodes]
        if over:
            return _under(name, operands, over)
        if _has_a_rival(drafter, parts):
            raise UnsupportedError(NOT_TOLD_APART, inside.span)
        subscript = joined("list", parts.subscripts, ",")
        if _has_other_measures(drafter, subscript):
            if any(node.kind == "chain" for node in parts.subscripts) and not _is_nested(drafter):
                raise UnsupportedError(NOT_TOLD_APART, inside.span)
            inner = [node for sign in _signs(main) for node in sign.subscripts]
            known += [node for node in measures.held_fixed(drafter, subscript) if node not in (*known, *inner)]
        conditions_ = [_given(drafter, node) for node in known]
    named = map(first_side, parts.subscripts)
    stems_ = frozenset(stem for node in named for stem in stems(node))
    return Draft("moment", (*operands, *conditions_), Moment(name, len(nodes), stems_))


def _signs(node: Node) -> list[Parts]:
    """Those of its expectations and variances."""
    rows = (inner.children[:-1] for inner in node.walk() if inner.kind == "product")
    return [parts for row in rows for parts in map(parts_of, row) if parts and vocabulary.moment_of(parts.stem)]


def _has_other_measures(drafter: Drafter, own: Node) -> bool:
    signs = (parts for node in drafter.survey.nodes for parts in _signs(node))
    return own is not EMPTY and any(joined("list", parts.subscripts, ",") != own for parts in signs)


def _has_a_rival(drafter: Drafter, own: Parts) -> bool:
    """`E_p` and `E_q`, or `E^*` and `E`, do not say which name has either law, and would be read as one."""
    nodes = dict.fromkeys((*drafter.survey.nodes, *drafter.statement.nodes))
    signs = [parts for node in nodes for parts in _signs(node)]
    if any((one.mark, one.primes, one.upper) != (own.mark, own.primes, own.upper) for one in signs):
        return True
    sort = _sort_of_label(own)
    if sort in conventions.INDEX and _is_nested(drafter):  # `E_{t-1}[E_t[x]]`
        return False
    return bool(sort) and any(one.subscripts != own.subscripts and _sort_of_label(one) == sort for one in signs)


def _sort_of_label(sign: Parts) -> str:
    """What the subscript is like, if it is no random name."""
    if len(sign.subscripts) != 1 or sign.subscripts[0].kind == "chain":
        return ""
    first = next((node for node in sign.subscripts[0].walk() if not node.children and node is not EMPTY), EMPTY)
    if first.kind != "name":
        return first.kind
    name = letter(first.text)
    return "law" if name in NAMES_OF_LAWS else name if name in conventions.INDEX | {"D"} else ""


def _is_nested(drafter: Drafter) -> bool:
    return any(_signs(node.children[0]) for node in drafter.survey.everything if node.kind == "group")


def _under(name: str, operands: list[Draft], over: list[measures.Measure]) -> Draft:
    def mean(draft: Draft) -> Draft:
        for measure in reversed(over):
            draft = measure.mean(draft)
        return draft

    if name == "mean":
        return mean(operands[0])
    first, second = (Draft("add", (body, Draft("neg", (mean(body),)))) for body in (operands[0], operands[-1]))
    spread = mean(times(first, Draft("transpose", (second,), "if it is a vector")))
    return function("sqrt", spread) if name == "deviation" else spread


def _given(drafter: Drafter, node: Node) -> Draft:
    if node.kind == "chain":
        return conditions.condition(drafter, node)
    is_a_value = r"\int" in drafter.statement.texts or node.text in drafter.statement.summed
    return draft_event(drafter, node) if is_an_event(drafter, node) and not is_a_value else drafter.draft(node)


def is_an_event(drafter: Drafter, node: Node) -> bool:
    """The statement has its probability, or its complement."""
    statement, name = drafter.statement, core(node).text
    chances = (inside for key in conventions.DENSITY - {"p", "q"} for inside in statement.arguments(key))
    scripts = map(unscripted, statement.everything)
    return name in conventions.EVENT and (
        any(mentions(inside, name) for inside in chances)
        or any(base.text == name and above.text in COMPLEMENTS for base, _, above in scripts)
    )


def draft_average(drafter: Drafter, inside: Node, law: Node = EMPTY) -> Draft:
    r"""`\langle x \rangle`."""
    return _moment(drafter, "mean", Parts("", items(law)), inside)


def is_named_moment(parts: Parts) -> bool:
    is_of_variables = all(any(stem in ("X", "Y", "Z") for stem in stems(node)) for node in parts.subscripts)
    return parts.stem in (r"\mu", r"\sigma") and bool(parts.subscripts) and parts.upper is EMPTY and is_of_variables


def named_moment(drafter: Drafter, parts: Parts) -> Draft:
    r"""`\mu_X`, `\sigma_X` and `\sigma_{XY}`."""
    drafter.reading.traits.add(Trait.CONVENTION)
    nodes = split_subscripts(parts.subscripts)
    if parts.stem == r"\sigma" and len(nodes) == 2 and all(map(_has_random_capital, nodes)):
        return _moment(drafter, "covariance", Parts(""), Node("list", ",", nodes))
    return _moment(drafter, "mean" if parts.stem == r"\mu" else "deviation", Parts(""), parts.subscripts[0])


def by_its_letter(drafter: Drafter, parts: Parts) -> Draft | None:
    r"""Beside the moments of one variable, a `\mu` or a `\sigma` of which nothing was said may be its own."""
    statement, known = drafter.statement, drafter.knowledge
    if not parts.is_plain or parts.stem not in (r"\mu", r"\sigma") or drafter.survey is not statement:
        return None
    if drafter.reading.is_asked or len(statement.nodes) < 2 or not any(map(vocabulary.moment_of, statement.texts)):
        return None
    drawn = {node for side in statement.nodes for node in name_nodes(side) if core(node).text in ("X", "Y", "Z")}
    names = {core(node) for node in drawn}
    if len(names) != 1 or any(unscripted(node)[1] is not EMPTY for node in drawn):
        return None
    is_spoken_of = any(one.quality for one in known.premises_on([parts.stem]))
    if is_spoken_of or not drafter.choose(choices.MOMENTS_BY_LETTER):
        return None
    return named_moment(drafter, replace(parts, subscripts=(names.pop(),)))


def _information(drafter: Drafter, stem: str, inside: Node) -> Draft:
    drafter.reading.traits.update((Trait.CONVENTION, Trait.MOMENT))
    main, *known = items(inside, ("|",))
    given = [node for part in known for node in items(part)]

    has_densities = densities.written_values(drafter, items(inside, SEPARATORS)) is not None

    def joint(nodes: Sequence[Node]) -> Draft:
        if not (has_densities and (written := densities.written_values(drafter, nodes))):
            return Draft("entropy", tuple(map(drafter.draft, nodes)))
        if not nodes:
            return constant(ZERO)
        mass = densities.draft_joint(drafter, *written, ())
        values = tuple(map(drafter.draft, written[1]))
        return Draft("neg", (measures.Measure(values, mass).mean(function("log", mass)),))

    def entropy(*nodes: Node) -> Draft:
        return Draft("add", (joint([*nodes, *given]), Draft("neg", (joint(given),))))

    if stem == "H":
        return entropy(*items(main))
    sides = [items(side) for side in items(main, (main.text,))]
    if len(sides) != 2:
        raise UnsupportedError("mutual information takes two variables", inside.span)
    return Draft("add", (entropy(*sides[0]), entropy(*sides[1]), Draft("neg", (entropy(*sides[0], *sides[1]),))))


def _is_of_events(drafter: Drafter, parts: Parts, inside: Node) -> bool:
    r"""`P(A \cup B)` and `P(X > 1)`, where `p(x)` and `P(X = x)` are densities."""
    if parts.stem not in conventions.DENSITY or not parts.is_plain or parts.exponent is not EMPTY:
        return False
    nodes = items(inside, (*SEPARATORS, "and", "or"))
    if any(node.kind == "chain" and node.children[1].text != "=" for node in map(unbracketed, nodes)):
        return True
    if any(node.text in (*CONNECTIVES, *OF_MANY, *QUANTIFIERS, r"\neg", r"\setminus") for node in inside.walk()):
        return True
    nodes = tuple(one for node in nodes for one in (node.children if _are_events_side_by_side(node) else (node,)))
    is_event = [is_capital(core(node).text) and not _has_random_capital(node) for node in nodes]
    is_event = [found or unscripted(node)[2].text in COMPLEMENTS for found, node in zip(is_event, nodes, strict=True)]
    if r"\int" in drafter.statement.texts or any(node.text in drafter.statement.summed for node in nodes):
        return False
    if any(_has_all_values_summed(drafter, node) for node in nodes):
        return False
    return parts.stem not in ("p", "q") and bool(nodes) and (all(is_event) or r"\mathbb{E}" in drafter.statement.texts)


def _has_all_values_summed(drafter: Drafter, argument: Node) -> bool:
    r"""The X of `P(X = x)`, beside a `\sum_x` with no limits."""
    name = first_side(argument).text
    sums = (unscripted(node) for node in drafter.statement.everything if node.kind == "script")
    return name in conventions.RANDOM_CAPITAL and any(
        base.text == r"\sum" and above is EMPTY and mentions(below, name.lower()) for base, below, above in sums
    )


def _are_events_side_by_side(node: Node) -> bool:
    """In `P(AB)`, both happen."""
    return node.kind == "product" and all(core(part).text in conventions.EVENT - {"D", "H"} for part in node.children)


def _chance(drafter: Drafter, inside: Node) -> Draft:
    drafter.reading.traits.update((Trait.PROBABILITY, Trait.MOMENT))
    main, *given = (draft_event(drafter, node) for node in items(inside, ("|",)))
    named = (stem for stem in stems(inside) if is_capital(stem))
    return Draft("moment", (Draft("indicator", (main,)), *given), Moment("chance", 1, frozenset(named)))


def _of_many(drafter: Drafter, sign: Node, event: Node) -> Draft:
    """Some of the events happen if their indicators add up to more than zero, and all if they multiply to that."""
    found = ranges_of(sign) or []
    if len(found) == 1 and found[0].among is not EMPTY and unbracketed(event).kind == "chain":
        head = scripted(Node("symbol", OF_MANY[core(sign).text]), unscripted(sign)[1])
        count = joined("product", [head, bracketed(unbracketed(event), "[]")])
        return Draft("rel", (drafter.draft(count), constant(ZERO)), ">")
    if len(found) != 1 or found[0].condition is not EMPTY or found[0].among is not EMPTY:
        raise UnsupportedError("cannot tell what this runs over", sign.span)
    ends = [ALL if end is EMPTY else drafter.index(end) for end in (found[0].low, found[0].high)]
    with drafter.binding([found[0].index]):
        each = Draft("indicator", (draft_event(drafter, event),))
    over = Over(OVER[OF_MANY[core(sign).text]], found[0].index)
    return Draft("rel", (Draft("over", (each, *ends, ALL), over), constant(ZERO)), ">")


def _quantified(node: Node) -> tuple[Node, Node] | None:
    r"""`\exists i \in [n]: A_i` as `\bigcup_{i=1}^n` and `A_i`."""
    if node.kind != "list" or node.text not in (":", ",") or len(node.children) != 2:
        return None
    first, event = node.children
    head, *bound = first.children if first.kind == "chain" else (first,)
    sign, *index = factors(head)
    if sign.text not in QUANTIFIERS or len(index) != 1:
        return None
    below = replace(first, children=(index[0], *bound)) if bound else index[0]
    return scripted(Node("symbol", QUANTIFIERS[sign.text]), below), event


def draft_event(drafter: Drafter, node: Node) -> Draft:
    node = unbracketed(node)
    row = factors(node)
    if quantified := _quantified(node):
        return _of_many(drafter, *quantified)
    if node.kind == "list" and node.text in (",", "and", "or"):
        return conditions.logic(
            "or" if node.text == "or" else "and", *(draft_event(drafter, part) for part in node.children)
        )
    for sign in ("or", "and"):
        for place, part in enumerate(row):
            if CONNECTIVES.get(part.text) == sign:
                halves = (joined("product", row[:place]), joined("product", row[place + 1 :]))
                return conditions.logic(sign, *(draft_event(drafter, half) for half in halves))
    if cut := next((place for place, part in enumerate(row) if part.text == r"\setminus"), 0):
        kept, removed = (draft_event(drafter, joined("product", half)) for half in (row[:cut], row[cut + 1 :]))
        return conditions.logic("and", kept, conditions.logic("not", removed))
    if _are_events_side_by_side(node):
        return conditions.logic("and", *(draft_event(drafter, part) for part in row))
    if core(row[0]).text in OF_MANY and len(row) > 1:
        return _of_many(drafter, row[0], joined("product", row[1:]))
    base, below, above = unscripted(node)
    if above.text in COMPLEMENTS or row[0].text in (r"\neg", r"\lnot"):
        return conditions.logic(
            "not", draft_event(drafter, scripted(base, below) if len(row) == 1 else joined("product", row[1:]))
        )
    if node.kind == "chain":
        return conditions.condition(drafter, node)
    if node.text in (r"\Omega", r"\emptyset", r"\varnothing"):
        return conditions.logic("and" if node.text == r"\Omega" else "or")
    parts = parts_of(node)
    if parts is None or parts.exponent is not EMPTY or core(node).kind != "name":
        raise UnsupportedError("cannot read this event", node.span)
    if parts.stem.startswith((r"\bar", r"\overline")):
        inner = replace(parts, stem=parts.stem.partition("{")[2][:-1])
        return conditions.logic("not", Draft("rel", (drafter.named(inner, True), constant(ONE)), "event"))
    return Draft("rel", (drafter.named(parts, is_whole=True), constant(ONE)), "event")

"""A relation that follows from earlier ones by arithmetic alone, whatever their other parts stand for."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import TypeVar

from derive.checking.parts.qualities import by_projections, by_qualities
from derive.core import build
from derive.core.sketches import Link, Names, form_of
from derive.core.term import ZERO, Term
from derive.errors import DeriveError
from derive.meaning import conventions
from derive.meaning.knowledge.functionals import is_hidden
from derive.meaning.knowledge.heads import is_bare, is_numeric
from derive.meaning.knowledge.recorder import filing_keys
from derive.meaning.knowledge.records import Defined, Premise, Reach
from derive.meaning.knowledge.store import Knowledge
from derive.meaning.leibniz import has_derivative
from derive.meaning.names import lone_name, name_nodes, names_in, parts_of, stem_of
from derive.meaning.outline.steps import Step
from derive.meaning.sketching.terms import Sketcher
from derive.meaning.survey import Survey
from derive.meaning.trees import core, items, mentions, relation, swap, unsigned
from derive.proof.chaining import chain
from derive.proof.combining import combine
from derive.syntax.tree import EMPTY, Node

MAX_STATED = 8
MAX_DEFINED = 8
MAX_SIGNS = 10
MAX_TRIES = 12  # to do without some of the facts
MAX_OF_CONSTANTS = 14
ARITHMETIC = frozenset({"chain", "sum", "signed", "product", "fraction", "root", "script", "number", "empty"})
Given = TypeVar("Given")
Facts = dict[Term, str]  # about numbers, each with its LaTeX
Prover = Callable[[Term, Sequence[Link], Sequence[Term], Names], tuple[Link, ...] | None]
ORDERS = ("=", "<", ">", r"\le", r"\ge")


@dataclass(frozen=True, slots=True)
class Followed:
    stated: tuple[str, ...]
    defined: tuple[str, ...]
    signs: tuple[str, ...]
    positive: tuple[str, ...]  # the names that were taken to be so
    is_combined: bool  # and not chained


def follow(step: Step, knowledge: Knowledge, may_combine: bool = False) -> Followed | None:
    sides = step.left.node, step.right.node
    if knowledge.has_a_set(Survey(sides).values):
        return None  # sets do not add as numbers do
    sketcher = Sketcher(knowledge, sides, step.relation != "=")
    try:
        left, right = sketcher.sketch(*sides, is_bound=step.relation != "=")
    except DeriveError:
        return None
    goal = build.rel(left, step.relation, right)
    said = _in_reach(step, knowledge)
    links = [
        link
        for premise in _telling(said, step, knowledge)
        for link in _stated(sketcher, _at_an_iterate(premise, sides), goal)
    ]
    for defined in _growing(sketcher.defined):
        for form in filter(None, (defined, defined.worked)):
            links += _defining(sketcher, form, knowledge) if form.place.serial < step.chain else ()
    if not _may_cancel(goal, links):
        return None
    own = {name.name for link in (goal, *(link.relation for link in links)) for name in link.free}
    signs = {fact: latex for fact, latex in _signs(sketcher, said, own) if set(fact.args) != set(goal.args)}
    attempts = [partial(_by_chaining, sketcher, step, goal, links, signs)]
    if may_combine and _may_be_a_combination(step, goal):
        attempts.insert(not _has_squares(goal), partial(_by_combining, sketcher, step, knowledge, goal, links, signs))
    return next(filter(None, (attempt() for attempt in attempts)), None)


def _by_chaining(sketcher: Sketcher, step: Step, goal: Term, links: list[Link], signs: Facts) -> Followed | None:
    return _proved(chain, goal, links, signs, _scales(sketcher, step, signs, goal, links), sketcher.names)


def _by_combining(
    sketcher: Sketcher, step: Step, knowledge: Knowledge, goal: Term, links: list[Link], signs: Facts
) -> Followed | None:
    if goal.relation != "=":
        sides = Survey((step.left.node, step.right.node))
        links = [*links, *by_qualities(sketcher, knowledge, sides), *by_projections(sketcher, knowledge, sides)]
    facts = signs | _of_constants(sketcher, step, knowledge, goal, links)
    factors = sketcher.names.factors
    links = [
        link
        for link in links
        if link.relation not in facts or any(one.name not in factors for one in link.relation.free)
    ]
    positive = _scales(sketcher, step, facts, goal, [*links, *(Link(fact, "") for fact in facts)], _has_squares(goal))
    return _proved(combine, goal, links, facts, positive, sketcher.names)


def _proved(
    prover: Prover, goal: Term, links: list[Link], signs: Facts, positive: list[Term], names: Names
) -> Followed | None:
    used = prover(goal, links, [*signs, *positive], names)
    if used is None or _says_nothing(goal, used, [*signs, *positive], names):
        return None
    if prover is combine:  # it puts in every equation that it can
        used = tuple(
            _fewest(lambda some: combine(goal, some, [*signs, *positive], names), list(used))
            if any(one.relation.relation == "=" for one in used)
            else used
        )
    facts = _touching([*positive, *signs], [goal, *(link.relation for link in used)])
    needed = _fewest(lambda some: prover(goal, used, some, names), facts)
    return Followed(
        tuple(dict.fromkeys(link.latex for link in used if not link.is_definition)),
        tuple(link.latex for link in used if link.is_definition),
        tuple(signs[fact] for fact in needed if fact in signs),
        tuple(build.spell(fact.args[1]) for fact in needed if fact not in signs),
        prover is combine,
    )


def _touching(facts: Sequence[Term], terms: Sequence[Term]) -> list[Term]:
    """Those that share a name with the terms, or with another such fact."""
    names, count = {name.name for term in terms for name in term.free}, -1
    while count < len(names):
        own = [fact for fact in facts if any(name.name in names for name in fact.free)]
        count, names = len(names), names | {name.name for fact in own for name in fact.free}
    return own


def _growing(found: dict[Defined, None]) -> Iterator[Defined]:
    """Those that are added on the way too."""
    done = 0
    while done < min(len(found), MAX_DEFINED):
        yield list(found)[done]
        done += 1


def _in_reach(step: Step, knowledge: Knowledge) -> list[Premise]:
    """The latest first."""
    keys = filing_keys(step.left.node) | filing_keys(step.right.node)
    said = dict.fromkeys((*knowledge.numbered(tuple(sorted(keys))), *knowledge.premises_on(keys)))
    return _usable(list(said), step, knowledge)


def _usable(said: Sequence[Premise], step: Step, knowledge: Knowledge) -> list[Premise]:
    texts = Survey((step.left.node, step.right.node)).texts
    return [
        premise
        for stated in reversed(said)
        for premise in _as_bounds(stated)
        if not premise.is_beside_the_point(texts)
        if premise.quality in ("", "moment") and premise.node.kind == "chain" and len(premise.node.children) == 3
        if premise.place.serial < step.chain or knowledge is not step.knowledge or premise.kind == "property"
    ]


def _as_bounds(premise: Premise) -> list[Premise]:
    r"""`\gamma \in (0, 1]` is two."""
    name, sign, among = (*premise.node.children, EMPTY, EMPTY, EMPTY)[:3]
    ends = items(among.children[0]) if sign.text == r"\in" and among.text in ("()", "(]", "[)", "[]") else ()
    if premise.quality or len(ends) != 2:
        return [premise]
    signs = (">" if among.text[0] == "(" else r"\ge", "<" if among.text[1] == ")" else r"\le")
    finite = (pair for pair in zip(signs, ends, strict=True) if unsigned(pair[1]).text != r"\infty")
    return [replace(premise, node=relation(name, *pair)) for pair in finite]


def _is_a_sign(premise: Premise) -> bool:
    low, sign, high = premise.node.children
    is_lasting = premise.kind == "property" or "0" in (low.text, high.text)
    return sign.text in (*ORDERS[1:], r"\ne") and is_lasting and is_bare(low) and is_bare(high)


def _is_named(node: Node) -> bool:
    return node.kind == "text" or parts_of(node) is not None


def _telling(said: Sequence[Premise], step: Step, knowledge: Knowledge) -> list[Premise]:
    """Those with the most in common with the step. A formula for a derivative is not meant only where that is zero."""
    own = {node for side in (step.left, step.right) for node in side.node.walk() if _is_named(node)}
    is_slope = has_derivative(step.left.node) and not is_numeric(step.right.node)

    def share(premise: Premise) -> float:
        sides = ([node for node in side.walk() if _is_named(node)] for side in premise.node.children[::2])
        return max(len(own.intersection(names)) / (len(set(names)) + 1) for names in sides)

    usable = [
        premise
        for premise in said
        if premise.node.children[1].text in (("=",) if step.relation == "=" else ORDERS)
        and not (is_slope and premise.details)
        and not (_is_a_sign(premise) and "0" in (side.text for side in premise.node.children))
    ]
    cases = {premise.node.children[0]: premise for premise in reversed(usable) if premise.kind == "case"}
    usable = [premise for premise in usable if premise.kind != "case" or premise in cases.values()]
    ranks = {premise: knowledge.is_cited(premise) + share(premise) - place / 50 for place, premise in enumerate(usable)}
    telling = (one for one in usable if share(one) >= (0.1 if one.is_universal or knowledge.is_cited(one) else 0.4))
    return sorted(telling, key=lambda one: -ranks[one])[:MAX_STATED]


def _at_an_iterate(premise: Premise, sides: Sequence[Node]) -> Premise:
    """A bound on `F(v)` is meant for the `F(v_k)` of a step that has no v."""
    if premise.kind not in ("equation", "goal") or premise.details or premise.node.children[1].text == "=":
        return premise
    own, wanted = Survey((premise.node,)), Survey(tuple(sides))
    for key, arguments in own.applied.items():
        for plain, member in product(arguments, wanted.arguments(key)):
            name = lone_name(member)
            if plain.kind == "name" and name and name.patterns and name.stem == plain.text:
                if not any(one == plain for side in sides for one in name_nodes(side)) and _variables(
                    [plain], premise.node
                ):
                    return replace(premise, node=swap(premise.node, plain, member))
    return premise


def _stated(sketcher: Sketcher, premise: Premise, goal: Term) -> Iterator[Link]:
    sign = premise.node.children[1]
    with suppress(DeriveError):
        left, right = sketcher.sketch(*premise.node.children[::2], is_bound=sign.text != "=")
        stated = build.rel(left, sign.text, right)
        if set(stated.args) == set(goal.args) and not premise.is_derived:
            return  # a hypothesis said again earns no pass
        if premise.kind == "case" or premise.details:
            yield Link(stated, premise.latex, pins=frozenset(name.name for name in stated.free))
            return
        counts = {name for node in goal.walk() if node.op == "sum" for name in node.args[3].free}
        spare = {node.text for node in premise.node.walk() if node.is_index}
        indices = frozenset(name for name in stated.free if name.name in conventions.INDEX | spare) - counts
        written = [node for nodes in Survey((premise.node,)).applied.values() for node in nodes]
        is_general = premise.is_universal or (premise.kind == "goal" and sketcher.has_only_free_names(premise.node))
        general = _variables(written, premise.node) if is_general else frozenset()
        bare = (side for side in (left, right) if side.op == "sym" and not side.args and not premise.is_universal)
        link = Link(stated, premise.latex, indices, general, frozenset(one.name for one in bare if sign.text == "="))
        yield link
        low = stated.args[0]
        while stated.relation != "=" and low.op == "call" and low.name.startswith("greatest"):
            low = low.args[0]
            yield replace(link, relation=stated.with_args((low, stated.args[1])))


def _variables(arguments: Sequence[Node], formula: Node) -> frozenset[Term]:
    """The plain names among some arguments, unless a formula has them with subscripts too."""
    scripted = {
        core(node).text for node in formula.walk() if node.kind == "script" and node.children[1].kind != "empty"
    }
    plain = (one for node in arguments for one in (node, *node.children * (node.kind == "list")) if one.kind == "name")
    return frozenset(build.sym(node.text) for node in plain if node.text not in scripted)


def _defining(sketcher: Sketcher, defined: Defined, knowledge: Knowledge) -> Iterator[Link]:
    name = defined.name
    if defined.is_example or defined.head.written is None or knowledge.is_outdated(name.template, name.member):
        return
    if is_bare(defined.body) and knowledge.distance(defined) > Reach.NEARBY:
        return  # "if p = q" was a case
    with suppress(DeriveError):
        left, right = sketcher.sketch(defined.head.written, defined.body, bound=name.patterns)
        inner = filter(None, map(knowledge.definition, names_in(defined.body)))
        hidden = [one.body for one in inner if not one.parameters]
        parameters = [node for node in defined.parameters if not any(mentions(body, node.text) for body in hidden)]
        parameters = [node for node in parameters if not is_hidden(knowledge, defined, node)]
        general = _variables(parameters, defined.body) | set(map(build.sym, name.patterns))
        pins = frozenset([name.template] if lone_name(defined.head.written) else [])
        yield Link(build.rel(left, "=", right), defined.latex, frozenset(), general, pins, True)


def _signs(sketcher: Sketcher, said: Sequence[Premise], names: set[str]) -> Iterator[tuple[Term, str]]:
    for premise in [premise for premise in said if _is_a_sign(premise)][:MAX_SIGNS]:
        low, sign, high = premise.node.children
        with suppress(DeriveError):
            left, right = sketcher.sketch(low, high)
            if all(name.name in names for name in (left, right) if name.op == "sym"):
                yield build.rel(left, sign.text, right), premise.latex


def _may_be_a_combination(step: Step, goal: Term) -> bool:
    is_worked = step.is_later or step.follows or step.formula.display or step.formula.block is not None
    return is_worked and step.size > 4 and (goal.relation == r"\le" or (goal.relation == "=" and _has_squares(goal)))


def _has_squares(goal: Term) -> bool:
    return any(node.op == "pow" and form_of(node.args[0]) == "size" for node in goal.walk())


def _of_constants(
    sketcher: Sketcher, step: Step, knowledge: Knowledge, goal: Term, links: Sequence[Link]
) -> dict[Term, str]:
    """What is known of the numbers in play, and then of the numbers in that."""
    found: dict[Term, str] = {}
    seen: set[str] = set()
    terms = [goal, *(link.relation for link in links)]
    for _ in range(2):
        own = {
            name.name for term in terms for name in term.free
        } & sketcher.names.scalars - seen - conventions.INDEX - conventions.COUNT
        seen |= own
        said = _usable(knowledge.premises_on(map(stem_of, own)), step, knowledge)
        plain = [
            one for one in said if _is_arithmetic(one.node) and own & {name.template for name in names_in(one.node)}
        ]
        plain.sort(key=lambda one: not _is_a_sign(one) and knowledge.distance(one) > Reach.NEARBY)
        new = [link for premise in plain[:MAX_OF_CONSTANTS] for link in _stated(sketcher, premise, goal)]
        for defined in (knowledge.defined(name, "") for name in sorted(own)):
            if (
                defined
                and _is_arithmetic(defined.body)
                and defined.place.serial < step.chain
                and _is_meant_here(defined, knowledge)
            ):
                new += _defining(sketcher, defined, knowledge)
        scalars = sketcher.names.factors
        for link in new:
            fact, name = link.relation, link.relation.args[0]
            is_value = link.is_definition and name.op == "sym" and not name.args
            if (
                (is_value or fact.relation != "=")
                and all(one.name in scalars for one in fact.free)
                and set(fact.args) != set(goal.args)
            ):
                found.setdefault(fact, link.latex)
        terms = list(found)
    return found


def _is_meant_here(value: Defined, knowledge: Knowledge) -> bool:
    """Each theorem chooses its own constants."""
    if value.place.block and value.place.block.kind in ("theorem", "proof", "example"):
        return knowledge.place.shares_block(value.place) or knowledge.is_cited(value)
    return not is_bare(value.body) or knowledge.distance(value) <= Reach.NEARBY


def _is_arithmetic(node: Node) -> bool:
    if parts := parts_of(node):
        return _is_arithmetic(parts.exponent)
    is_plain = node.kind in ARITHMETIC or (node.kind == "group" and node.text in ("()", "[]", "{}"))
    return node.text in (*ORDERS, r"\cdot", "/") or (is_plain and all(map(_is_arithmetic, node.children)))


def _scales(
    sketcher: Sketcher,
    step: Step,
    signs: dict[Term, str],
    goal: Term,
    links: Sequence[Link],
    of_any_letter: bool = False,
) -> list[Term]:
    """In the course of a proof, a name such as n or η that scales something is positive. The pass says so."""
    if step.is_required or not (step.is_later or step.follows or step.formula.block or step.formula.display):
        return []
    if len(goal.free) < 2:
        return []  # `σ^2 > 0` is how that is said
    terms = (goal, *(link.relation for link in links))
    factors = {arg for term in terms for node in term.walk() if node.op in ("mul", "pow", "log") for arg in node.args}
    bounded = {fact.args[0] for fact in signs if fact.args[1] == ZERO} | {
        one.args[1] for one in signs if one.relation == "<"
    }
    zeros = (term.args[0] for term in terms[1:] if term.relation == goal.relation == "=" and term.args[1] == ZERO)
    vanishing = {factor for zero in zeros if zero.op == "mul" for factor in zero.args}  # the c of `X c = 0` may be 0
    counters = {one.name for name in goal.free for index in name.args for one in index.free} | {"t", "k"}
    usual = sketcher.names.steady | counters if of_any_letter else frozenset()
    names = (name for name in factors - bounded - vanishing if name.op == "sym")
    names = (name for name in names if sketcher.is_scale(name.name) or name.name in usual)
    return [build.rel(ZERO, "<", name) for name in sorted(names, key=build.spell)]


def _may_cancel(goal: Term, links: Sequence[Link]) -> bool:
    """A name that stands once in an equation, and in no link, cannot."""
    if goal.relation != "=":
        return True
    known = {name.name for link in links for name in link.relation.free}
    left, right = ({name.name for name in side.free} for side in goal.args)
    lone = (left ^ right) - known - conventions.INDEX
    return all(repr(goal).count(name) > 1 for name in lone)


def _says_nothing(goal: Term, used: Sequence[Link], signs: list[Term], names: Names) -> bool:
    """Where the links make a side zero, as a slip in one of them may, much follows that the author never meant."""
    if ZERO in goal.args or all(link.relation.relation != "=" for link in used):
        return False
    return (
        chain(build.rel(goal.args[0], "=", ZERO), used, [one for one in signs if one.relation != "="], names)
        is not None
    )


def _fewest(prove: Callable[[list[Given]], object], facts: list[Given]) -> list[Given]:
    """Halves are tried first, since most are not needed. What there is no time to try stays."""
    tries = iter(range(MAX_TRIES))

    def needed(kept: list[Given], doubtful: list[Given], may_do_without: bool) -> list[Given]:
        if not doubtful or (may_do_without and next(tries, None) is not None and prove(kept) is not None):
            return []
        if len(doubtful) == 1:
            return doubtful
        first, second = doubtful[: len(doubtful) // 2], doubtful[len(doubtful) // 2 :]
        later = needed([*kept, *second], first, True)
        return [*later, *needed([*kept, *later], second, bool(later))]

    return needed([], facts, True)

"""A relation that follows from earlier ones by arithmetic alone, whatever their other parts stand for."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product

from derive.core import build
from derive.core.sketches import Link, Names
from derive.core.term import ZERO, Term
from derive.errors import DeriveError
from derive.meaning import conventions
from derive.meaning.knowledge.functionals import is_hidden
from derive.meaning.knowledge.heads import is_bare, is_numeric
from derive.meaning.knowledge.recorder import filing_keys
from derive.meaning.knowledge.records import Defined, Premise, Reach
from derive.meaning.knowledge.store import Knowledge
from derive.meaning.leibniz import has_derivative
from derive.meaning.names import lone_name, name_nodes, names_in, parts_of
from derive.meaning.outline.steps import Step
from derive.meaning.sketching.terms import Sketcher
from derive.meaning.survey import Survey
from derive.meaning.trees import core, mentions, swap
from derive.proof.chaining import chain
from derive.syntax.tree import Node

MAX_STATED = 8
MAX_DEFINED = 8
MAX_SIGNS = 10
ORDERS = ("=", "<", ">", r"\le", r"\ge")


@dataclass(frozen=True, slots=True)
class Followed:
    stated: tuple[str, ...]
    defined: tuple[str, ...]
    signs: tuple[str, ...]
    positive: tuple[str, ...]  # the names that were taken to be so


def follow(step: Step, knowledge: Knowledge) -> Followed | None:
    sides = step.left.node, step.right.node
    if knowledge.has_a_set(Survey(sides).values):
        return None  # sets do not add as numbers do
    sketcher = Sketcher(knowledge, sides, step.relation != "=")
    try:
        left, right = sketcher.sketch(*sides)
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
    positive = _scales(sketcher, step, signs, goal, links)
    names = sketcher.names
    used = chain(goal, links, [*signs, *positive], names)
    if used is None or _says_nothing(goal, used, [*signs, *positive], names):
        return None
    needed = _fewest(goal, used, [*positive, *signs], names)
    return Followed(
        tuple(dict.fromkeys(link.latex for link in used if not link.is_definition)),
        tuple(link.latex for link in used if link.is_definition),
        tuple(signs[fact] for fact in needed if fact in signs),
        tuple(build.spell(fact.args[1]) for fact in needed if fact not in signs),
    )


def _growing(found: dict[Defined, None]) -> Iterator[Defined]:
    """Those that are added on the way too."""
    done = 0
    while done < min(len(found), MAX_DEFINED):
        yield list(found)[done]
        done += 1


def _in_reach(step: Step, knowledge: Knowledge) -> list[Premise]:
    """The latest first."""
    keys = filing_keys(step.left.node) | filing_keys(step.right.node)
    said = list(dict.fromkeys((*knowledge.numbered(tuple(sorted(keys))), *knowledge.premises_on(keys))))
    texts = Survey((step.left.node, step.right.node)).texts
    return [
        premise
        for premise in reversed(said)
        if not premise.is_beside_the_point(texts)
        if premise.quality in ("", "moment") and premise.node.kind == "chain" and len(premise.node.children) == 3
        if premise.place.serial < step.chain or knowledge is not step.knowledge or premise.kind == "property"
    ]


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
    return sorted((premise for premise in usable if share(premise) >= 0.4), key=lambda one: -ranks[one])[:MAX_STATED]


def _at_an_iterate(premise: Premise, sides: Sequence[Node]) -> Premise:
    """A bound on `F(v)` is meant for the `F(v_k)` of a step that has no v."""
    if premise.kind != "equation" or premise.details or premise.node.children[1].text == "=":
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
        left, right = sketcher.sketch(*premise.node.children[::2])
        relation = build.rel(left, sign.text, right)
        if set(relation.args) == set(goal.args) and not premise.is_derived:
            return  # a hypothesis said again earns no pass
        if premise.kind == "case" or premise.details:
            yield Link(relation, premise.latex, pins=frozenset(name.name for name in relation.free))
            return
        counts = {name for node in goal.walk() if node.op == "sum" for name in node.args[3].free}
        indices = frozenset(name for name in relation.free if name.name in conventions.INDEX) - counts
        written = [node for nodes in Survey((premise.node,)).applied.values() for node in nodes]
        general = _variables(written, premise.node) if premise.is_universal else frozenset()
        bare = (side for side in (left, right) if side.op == "sym" and not side.args and not premise.is_universal)
        link = Link(relation, premise.latex, indices, general, frozenset(one.name for one in bare if sign.text == "="))
        yield link
        low = relation.args[0]
        while relation.relation != "=" and low.op == "call" and low.name.startswith("greatest"):
            low = low.args[0]
            yield replace(link, relation=relation.with_args((low, relation.args[1])))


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


def _scales(sketcher: Sketcher, step: Step, signs: dict[Term, str], goal: Term, links: Sequence[Link]) -> list[Term]:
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
    names = (name for name in factors - bounded - vanishing if name.op == "sym" and sketcher.is_scale(name.name))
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
    if ZERO in goal.args or not used:
        return False
    return chain(build.rel(goal.args[0], "=", ZERO), used, signs, names) is not None


def _fewest(goal: Term, links: Sequence[Link], signs: list[Term], names: Names) -> list[Term]:
    if not signs or chain(goal, links, (), names) is not None:
        return []
    own = {name.name for term in (goal, *(link.relation for link in links)) for name in term.free}
    for fact in list(signs):
        fewer = [other for other in signs if other is not fact]
        is_idle = not any(name.name in own for name in fact.free)
        if is_idle or chain(goal, links, fewer, names) is not None:
            signs = fewer
    return signs

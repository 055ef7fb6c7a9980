"""The earlier relations, definitions and facts about numbers that a step may rest on."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product

from derive.core import build
from derive.core.sketches import Link, form_of
from derive.core.term import Term
from derive.errors import DeriveError
from derive.meaning import conventions
from derive.meaning.knowledge.domains import is_beside_the_point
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
from derive.syntax.tree import EMPTY, Node

MAX_STATED = 8
MAX_DEFINED = 8
MAX_SIGNS = 10
MAX_OF_CONSTANTS = 14
ARITHMETIC = frozenset({"chain", "sum", "signed", "product", "fraction", "root", "script", "number", "empty"})
ORDERS = ("=", "<", ">", r"\le", r"\ge")
Facts = dict[Term, str]  # about numbers, each with its LaTeX


def in_reach(step: Step, knowledge: Knowledge) -> list[Premise]:
    """The latest first."""
    keys = filing_keys(step.left.node) | filing_keys(step.right.node)
    said = dict.fromkeys((*knowledge.numbered(tuple(sorted(keys))), *knowledge.premises_on(keys)))
    return _usable(list(said), step, knowledge)


def links_for(sketcher: Sketcher, step: Step, knowledge: Knowledge, goal: Term, said: Sequence[Premise]) -> list[Link]:
    sides = step.left.node, step.right.node
    links = [
        link
        for premise in _telling(said, step, knowledge)
        for form in dict.fromkeys((_at_an_iterate(premise, sides), *[premise] * premise.is_universal))
        for link in _stated(sketcher, form, goal)
    ]
    for defined in _growing(sketcher.defined):
        for form in filter(None, (defined, defined.worked)):
            links += _defining(sketcher, form, knowledge) if form.place.serial < step.chain else ()
    return links


def signs_for(sketcher: Sketcher, goal: Term, links: Sequence[Link], said: Sequence[Premise]) -> Facts:
    own = {name.name for term in (goal, *(link.relation for link in links)) for name in term.free}
    return {fact: latex for fact, latex in _signs(sketcher, said, own) if set(fact.args) != set(goal.args)}


def of_constants(sketcher: Sketcher, step: Step, knowledge: Knowledge, goal: Term, links: Sequence[Link]) -> Facts:
    """What is known of the numbers in play, and then of the numbers in that."""
    found: Facts = {}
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


def _growing(found: dict[Defined, None]) -> Iterator[Defined]:
    """Those that are added on the way too."""
    done = 0
    while done < min(len(found), MAX_DEFINED):
        yield list(found)[done]
        done += 1


def _usable(said: Sequence[Premise], step: Step, knowledge: Knowledge) -> list[Premise]:
    statement = Survey((step.left.node, step.right.node))
    return [
        premise
        for stated in reversed(said)
        for premise in _as_bounds(stated)
        if not is_beside_the_point(premise, statement, knowledge)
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
    shares = {premise: share(premise) for premise in usable}
    ranks = {one: knowledge.is_cited(one) + shares[one] - place / 50 for place, one in enumerate(usable)}
    telling = (one for one in usable if shares[one] >= (0.1 if one.is_universal or knowledge.is_cited(one) else 0.4))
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
        general = _variables(written, premise.node) - set(map(build.sym, premise.fixed)) if is_general else frozenset()
        bare = (side for side in (left, right) if side.op == "sym" and not side.args and not premise.is_universal)
        link = Link(stated, premise.latex, indices, general, frozenset(one.name for one in bare if sign.text == "="))
        yield link
        low = stated.args[0]
        while stated.relation != "=" and form_of(low) == "greatest":
            low, over = low.args
            link = replace(link, general=link.general | _variables(written, premise.node) & _alone(over))
            yield replace(link, relation=stated.with_args((low, stated.args[1])))
        if stated.relation != "=" and low.op == "call" and low.name.startswith("size bars"):
            for signed in (low.args[0], build.neg(low.args[0])):
                yield replace(link, relation=stated.with_args((signed, stated.args[1])))


def _alone(over: Term) -> frozenset[Term]:
    """The name that a supremum is over, if no set confines it."""
    return over.free if len(over.args) == 1 and over.name == "written nam()" else frozenset()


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
        for sign in (build.mul, build.neg):  # a supremum bounds its values, and so does an infimum
            if form_of(most := sign(right)) == "greatest" and (over := _alone(most.args[1])):
                yield Link(
                    build.rel(most.args[0], r"\le", sign(left)), defined.latex, frozenset(), general | over, pins
                )


def _signs(sketcher: Sketcher, said: Sequence[Premise], names: set[str]) -> Iterator[tuple[Term, str]]:
    for premise in [premise for premise in said if _is_a_sign(premise)][:MAX_SIGNS]:
        low, sign, high = premise.node.children
        with suppress(DeriveError):
            left, right = sketcher.sketch(low, high)
            if all(name.name in names for name in (left, right) if name.op == "sym"):
                yield build.rel(left, sign.text, right), premise.latex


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

r"""What an expectation is taken over: the `z \sim q`, `q(z)`, `x, y` or `t` under its sign."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from derive.meaning import conventions, vocabulary
from derive.meaning.drafting import densities
from derive.meaning.drafting.draft import Draft
from derive.meaning.drafting.drafter import Drafter
from derive.meaning.drafting.scripts import times
from derive.meaning.knowledge.records import Defined
from derive.meaning.names import Name, is_capital, letter, lone_name, names_in, parts_of
from derive.meaning.trees import core, factors, first_side, is_argument, items, joined, unscripted
from derive.syntax.tree import EMPTY, Node


@dataclass(frozen=True, slots=True)
class Measure:
    variables: tuple[Draft, ...]
    law: Draft  # of several variables, their joint density

    def mean(self, body: Draft) -> Draft:
        if self.law.data == densities.POINT:
            return Draft("at", (body, self.variables[0], self.law.args[0]))
        if self.law.op in ("law", "masses"):
            return Draft("average", (body, self.variables[0], self.law))
        body = times(self.law, body)
        for variable in reversed(self.variables):
            body = Draft("total", (body, variable))
        return body


def measures(drafter: Drafter, subscripts: Sequence[Node], body: Node, given: Sequence[Node]) -> list[Measure]:
    """Outermost first. None, unless a law or a density is known for each variable."""
    drawn = list(_drawn(drafter, subscripts)) if subscripts else [(_summed_elsewhere(drafter, body, given), EMPTY)]
    has_densities = densities.speaks_of_densities(drafter, written=True)
    if has_densities and not subscripts and not drawn[0][0]:
        drawn = _with_values(drafter, body, given)
    found = []
    for variables, law in drawn:
        if len(variables) == 1 and variables[0].text == "|":  # `y \mid x`
            variables, given = items(variables[0].children[0]), [*given, *items(variables[0].children[1])]
        is_random = any(is_capital(core(node).text) for node in variables) and not has_densities
        if not variables or not all(map(lone_name, variables)) or is_random:
            return []
        if law is EMPTY and (not has_densities or (law := densities.family_of(drafter, variables)) is EMPTY):
            return []
        found.append(_measure(drafter, variables, law, given))
    return found


def _drawn(drafter: Drafter, subscripts: Sequence[Node]) -> Iterator[tuple[Sequence[Node], Node]]:
    waiting: list[Node] = []
    for node in (one for subscript in subscripts for one in _densities_in(subscript)):
        if node.kind == "chain" and node.children[1].text == r"\sim":
            first = node.children[0]
            yield [*waiting, *items(first.children[0] if first.kind == "group" else first)], node.children[2]
            waiting = []
        elif variables := densities.variables_of(drafter, node):
            yield variables, node
        else:
            waiting.append(node)
    if waiting:
        yield waiting, EMPTY


def _densities_in(node: Node) -> list[Node]:
    r"""Under a sign, `p(x) q(z \mid x)` draws x and then z."""
    row = factors(node)
    if len(row) < 4 or len(row) % 2 or not all(map(is_argument, row[1::2])):
        return [node]
    return [joined("product", row[place : place + 2]) for place in range(0, len(row), 2)]


def _summed_elsewhere(drafter: Drafter, body: Node, given: Sequence[Node]) -> list[Node]:
    r"""Beside `\sum_x p(x) f(x)`, a plain `E[f(x)]` is over x."""
    rows = (node.children for node in drafter.survey.everything if node.kind == "product")
    written = [
        name
        for row in rows
        for sign, following in zip(row, (*row[1:], EMPTY), strict=True)
        for name in (items(unscripted(sign)[1]) if core(sign).text in (r"\sum", r"\int") else ())
        or [following] * (sign.text == "d")
    ]
    inside = set(body.walk())
    return [name for name in dict.fromkeys(written) if name in inside and name not in given and lone_name(name)]


def _with_values(drafter: Drafter, body: Node, given: Sequence[Node]) -> list[tuple[Sequence[Node], Node]]:
    r"""Beside `\sum_x P(X = x) f(x)`, a plain `E[f(X)]` is over X, and all capitals are in the table of that P."""
    if drafter.statement.texts.isdisjoint((r"\sum", r"\int")):
        return []
    capitals = [Node("name", text) for text in sorted(drafter.statement.texts & conventions.RANDOM_CAPITAL)]
    family = densities.family_of(drafter, capitals)
    fixed = {core(first_side(node)).text for node in given}
    names = [name for name in _made_from(drafter, body) if name.stem not in fixed]
    drawn = [name for name in names if name.stem in conventions.RANDOM_CAPITAL]
    has_others = any(_may_be_random(drafter, name) for name in names if name not in drawn)
    if (
        family.text not in conventions.DENSITY - {"q"}
        or has_others
        or any(name.template != name.stem for name in drawn)
    ):
        return []
    variables = [Node("name", name.stem) for name in drawn]
    has_limits = any(
        base.text == r"\sum" and above is not EMPTY for base, _, above in map(unscripted, drafter.statement.everything)
    )
    if not variables or (has_limits and any(map(drafter.knowledge.law_of, variables))):
        return []  # its law says whether those limits leave values out
    return [(variables, family)]


def _made_from(drafter: Drafter, body: Node) -> list[Name]:
    """Its names, with those of its definition for each that has one."""
    found: dict[Name, Defined | None] = {}
    pending = sorted(names_in(body), key=str)
    while pending:
        if (name := pending.pop(0)) not in found:
            defined = drafter.definition(name)
            found[name] = defined = defined if defined and not defined.parameters and not defined.is_example else None
            pending += sorted(names_in(defined.body), key=str) if defined else ()
    return [name for name, defined in found.items() if not defined]


def _may_be_random(drafter: Drafter, name: Name) -> bool:
    said = drafter.knowledge.premises_on([name.stem])
    is_said = any(one.quality in ("random", "gaussian") and name in names_in(one.node) for one in said)
    return is_said or name.stem in conventions.NOISE - {"e"}


def _measure(drafter: Drafter, variables: Sequence[Node], law: Node, given: Sequence[Node]) -> Measure:
    names, law = tuple(map(drafter.draft, variables)), densities.under_a_policy(drafter, law, variables)
    if len(variables) == 1:
        return Measure(names, densities.draft_law(drafter, law, variables[0], given))
    return Measure(names, densities.draft_joint(drafter, law, variables, given))


def held_fixed(drafter: Drafter, own: Node) -> list[Node]:
    r"""Inside another expectation, `E_t` and `E_y` leave as they are the names that stand outside all of their kind."""
    found: dict[Node, None] = {}
    pending = list(drafter.survey.nodes)
    while pending:
        row = factors(pending.pop())
        skipped = next((place for place, node in enumerate(row) if _is_over(node, own)), None)
        if skipped is not None:
            is_closed = skipped + 1 < len(row) and core(row[skipped + 1]).kind == "group"
            pending += [*row[:skipped], joined("product", row[skipped + 2 :] if is_closed else ())]
            continue
        for node, following in zip(row, (*row[1:], EMPTY), strict=True):
            parts = parts_of(node)
            if parts is None:
                pending += node.children
            elif vocabulary.moment_of(parts.stem):
                found.update(dict.fromkeys(_named(parts.subscripts)))
            elif core(node).kind == "name" and core(following).text != "()" and _may_vary(parts.stem):
                found[Node("script", "", (*unscripted(node)[:2], EMPTY)) if parts.subscripts else core(node)] = None
    mine = set(_named(items(own)))
    return [node for node in found if node not in mine]


def _is_over(node: Node, own: Node) -> bool:
    base, below, _ = unscripted(node)
    return below == own and vocabulary.moment_of(base.text) is not None


def _named(subscripts: Sequence[Node]) -> list[Node]:
    written = map(first_side, subscripts)
    return [node for node in written if lone_name(node) and node.text not in conventions.INDEX]


def _may_vary(stem: str) -> bool:
    return letter(stem) not in conventions.POSITIVE | conventions.RATE | conventions.INDEX | {"L", r"\mu"}

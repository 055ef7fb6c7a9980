"""A reverse pass, told as a lecturer would: as one chain of equal formulas, or one adjoint after another."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from derive.algebra.factoring import factor
from derive.algebra.indices import plainly_indexed
from derive.algebra.size import size
from derive.algebra.state import is_listed, peel
from derive.calculus.dependence import Kind
from derive.calculus.derivation import Step
from derive.calculus.pullbacks import UNREMARKABLE, describe, describe_chain
from derive.calculus.reverse import Move, Part, Reverse
from derive.calculus.sites import Site, all_round
from derive.calculus.unknowns import with_derivative
from derive.core import build
from derive.core.build import add, mul
from derive.core.entries import BY_ENTRY, tabulated
from derive.core.term import Term

MAX_LINES = 10
MAX_TERMS = 8
CLUTTER = 1.6  # a last line that is so many times the result's size is left out
SHORT = 16  # a formula so short that taking out its constant factor is worth a line
NAMING_RULES = {
    "logarithm of a sum": "name each term's share",
    "maximum": "name the place",
    "minimum": "name the place",
}


class Chain:
    """Each line takes every term one rule further in, and leaves the derivative of what is within still to take."""

    def __init__(self, reverse: Reverse) -> None:
        self.reverse = reverse
        (self.variable,) = reverse.dependence.variables
        self.next = {part: move for move in reverse.moves for part in move.taken}
        self.parts = list(reverse.seeds)
        self.rules: list[str] = []
        self._teaches: dict[Move, bool] = {}
        for move in reversed(reverse.moves):
            self._teaches[move] = _is_remarkable(move) or any(map(self._has_more, move.given))

    def steps(self, left: Term, formula: Term, result: Term) -> list[Step]:
        """From `left`, the derivative of `formula`, to `result`."""
        normal = self.reverse.simplifier.normal
        named = [step for move in self.reverse.moves for step in _definitions(move, "name the adjoint")]
        lines: list[Step] = []
        before = normal(build.diff(formula, self.variable))
        is_first = True
        while any(part in self.next for part in self.parts) and len(lines) < MAX_LINES:
            self._advance(is_first)
            is_first = False
            if len(self.parts) <= MAX_TERMS and all(map(self._is_writable, self.parts)):
                right = self._line(result)
                is_slight = all(rule in UNREMARKABLE or not rule for rule in self.rules)
                is_split = not lines and (len(self.parts) > 1 or size(formula) <= SHORT)
                is_clutter = self.next.keys().isdisjoint(self.parts) and size(right) > CLUTTER * size(result)
                if normal(right) != before and (is_split or not is_slight) and not is_clutter:
                    lines.append(Step(left, right, describe(self.rules)))
                    before, self.rules = normal(right), []
        if lines and before == normal(result):
            return [*named, *lines[:-1], Step(left, result, lines[-1].rule)]
        unfinished = any(part in self.next for part in self.parts)
        rule = (
            "chain rule" if unfinished else describe(self.rules) if self.rules else "simplify" if lines else "constant"
        )
        return [*named, *lines, Step(left, result, rule)] if result != left else named

    def _has_more(self, part: Part) -> bool:
        return part in self.next and self._teaches[self.next[part]]

    def _advance(self, is_first: bool) -> None:
        """The first line only takes the sum apart, if there is one."""
        slight: list[Move] = []
        while more := list(self._apply(part for part in self.parts if not _is_remarkable(self.next.get(part)))):
            slight += more
        if not is_first or all(move.rule not in ("sum rule", "constant factor") for move in slight):
            list(self._apply(self.parts))
        while list(self._apply(part for part in self.parts if part in self.next and not self._is_a_stop(part))):
            pass

    def _apply(self, parts: Iterable[Part]) -> Iterator[Move]:
        """The moves of those parts, but for any that still waits for another of its own."""
        for move in dict.fromkeys([self.next[part] for part in parts if part in self.next]):
            if set(move.taken) <= set(self.parts):
                place = min(map(self.parts.index, move.taken))
                self.parts[place:place] = move.given
                self.parts = [part for part in self.parts if part not in move.taken]
                self.rules += [move.rule] * (not _is_kept(move))
                yield move

    def _is_writable(self, part: Part) -> bool:
        node, variable = part.site.node, self.variable
        fits = node.is_scalar or (variable.is_scalar and not node.is_tensor) or (node.is_vector and variable.is_vector)
        return part not in self.next or fits

    def _is_a_stop(self, part: Part) -> bool:
        """Entrywise functions of an array are passed together, and so is all that has no rule worth a name."""
        move, node = self.next[part], part.site.node
        is_function = not node.is_scalar and node.op in BY_ENTRY and _is_remarkable(move)
        is_wrapped = (
            move.rule == "constant factor" if node.is_scalar else node.op in ("add", "mul") and not _is_affine(node)
        )
        return (
            self._teaches[move]
            and self._is_writable(part)
            and not (is_function or is_wrapped or move.rule == "unknown function")
        )

    def _line(self, result: Term) -> Term:
        simplifier = self.reverse.simplifier
        terms: list[Term] = []
        groups: dict[Site | Part, list[Part]] = {}
        for part in self.parts:
            groups.setdefault(part.site if part in self.next else part, []).append(part)
        for site, parts in groups.items():
            g = simplifier.shorten(add(*(part.adjoint for part in parts)))
            if isinstance(site, Site):
                (index,) = self.reverse.names.indices(1, site.node, g, self.variable)
                g = all_round(with_derivative(site.node, g, self.variable, index), site.ranges)
            terms.append(simplifier.normal(g))
        counts = Counter(terms)  # the two halves of a product rule are often one term twice
        terms = [
            term if count == 1 else simplifier.normal(mul(build.num(count), term)) for term, count in counts.items()
        ]
        return add(build.zeros(result.shape), *map(simplifier.polish, terms))


def _is_kept(move: Move) -> bool:
    """Whether it only leaves a derivative as a term, which is how a line shows it already."""
    return move.rule == "unknown function" and all(part.site.node.op == "sym" for part in move.given)


def _is_remarkable(move: Move | None) -> bool:
    return move is not None and bool(move.rule) and move.rule not in UNREMARKABLE and not _is_kept(move)


def _is_affine(node: Term) -> bool:
    return all(_is_affine(arg) if arg.op in ("add", "mul") else arg.op not in BY_ENTRY for arg in node.args)


def _definitions(move: Move, rule: str) -> list[Step]:
    return [
        Step(own.target, own.body, rule if move.is_named and not place else NAMING_RULES[move.rule], defines=True)
        for place, own in enumerate(move.named)
    ]


class Adjoints:
    """The derivative of `label`, the cost, by each defined name on the way, from those before it."""

    def __init__(self, reverse: Reverse, label: Term) -> None:
        self.reverse = reverse
        self.label = label
        self.simplifier = reverse.simplifier
        self._outlines: dict[Site, list[Part]] = {}
        self._told: set[Move] = set()  # those whose derivative has had its step
        sites = [move.site for move in reverse.moves if self._is_definition(move)]
        self._sites = Counter(site.node.name for site in sites)
        self._symbolic = {site.node.name for site in sites if any(index.op != "num" for index in site.node.args)}

    def _is_definition(self, move: Move) -> bool:
        return move.site.node.op == "sym" and self.reverse.dependence.kind(move.site.node) is not Kind.OPAQUE

    def shared(self) -> Iterator[Step]:
        for move in self.reverse.moves:
            for recurrence in move.recurrences:
                yield from recurrence.steps(self.label if len(move.recurrences) == 1 else None)
            is_definition = self._is_definition(move)
            if is_definition and move.adjoint and self._is_whole(move.site, move.adjoint):
                yield from self.derivative(move.site, move.taken, None if move.is_named else move.adjoint)
                self._told.add(move)
                seed = build.diff(self.label, move.site.node)
                for part in self.reverse.through(move.site, seed, self.reverse.glossary).ends:
                    self._outlines.setdefault(part.site, []).append(part)
            if move.named:
                way = describe_chain(self._way(move.taken, since_a_name=True)[0])
                yield from _definitions(move, "name the adjoint" if is_definition else way)

    def _is_whole(self, site: Site, adjoint: Term) -> bool:
        """Whether what reached the site is the whole derivative by its name. A constant factor needs no step."""
        name = site.node.name
        if name in self.reverse.bypassed:
            return False
        is_partial = any(
            each.op != "sum" or each.args[1].op != "num" or each.args[1].value > 1 or each.args[2].op == "add"
            for each in site.ranges
        )
        is_plain = all(index.op in ("num", "sym") for index in site.node.args) and len(set(site.node.args)) == len(
            site.node.args
        )
        return adjoint.op != "num" and (
            name not in self._symbolic or (self._sites[name] == 1 and is_plain and not is_partial)
        )

    def _way(self, parts: list[Part], since_a_name: bool = False) -> tuple[list[str], list[Move]]:
        """The rules by which those parts came, and the definitions that they came from."""
        passed: dict[Move, None] = {}
        origins: dict[Move, None] = {}

        def back(part: Part) -> None:
            move = part.source
            if move is not None and self._is_definition(move):
                origins[move] = None
            elif move is not None and move not in passed:
                for own in () if since_a_name and move.is_named else move.taken:
                    back(own)
                passed[move] = None

        for part in parts:
            back(part)
        looped = [rule for move in origins for recurrence in move.recurrences for rule in recurrence.leaving]
        return [*(move.rule for move in passed if move.rule), *looped], list(origins)

    def derivative(self, site: Site, parts: list[Part], adjoint: Term | None, by_entry: bool = True) -> list[Step]:
        """In terms of the derivatives before it, and then with those put in, unless `adjoint` is None."""
        rules, origins = self._way(parts)
        ends = [part for part in parts if self._told.isdisjoint(self._way([part])[1])]
        ends += (part for own in dict.fromkeys(part.site for part in parts) for part in self._outlines.pop(own, ()))
        own = [part.adjoint if part.site == site else self.reverse.at_member(part, site) for part in ends]
        outline = self.simplifier.normal(add(build.zeros(site.node.shape), *own))
        outline = factor(self.simplifier.normal, outline) if len({part.path[0] for part in parts}) == 1 else outline
        recent = self._way(parts, since_a_name=True)[0]
        rule = describe_chain(rules) if origins else describe(rules) if recent == rules else describe_chain(recent)
        # The result is given whole.
        last = adjoint and self._step(site, adjoint, rule, by_entry=site.node not in self.reverse.dependence.variables)
        if last and (self._told.isdisjoint(origins) or outline == adjoint):
            return [last] * (last.left != last.right or site.node in self.reverse.dependence.variables)
        if not origins or is_listed(outline) or site.ranges:
            outline = self.simplifier.finish(outline)
        first = self._step(site, outline, rule, by_entry)
        return [first, replace(last, rule="substitute and simplify")] if last else [first]

    def _step(self, site: Site, right: Term, rule: str, by_entry: bool) -> Step:
        """With `by_entry`, an array that has no matrix formula is given by one entry."""
        name, (scalars, array) = site.node, peel(right)
        body, axes = tabulated(plainly_indexed(array, (name, *self.simplifier.reserved), self.simplifier.context.taken))
        if axes and body.is_scalar and by_entry:
            name = build.entry(name, *(index for index, _ in axes))
            right = self.simplifier.normal(mul(*scalars, body))
        return Step(build.diff(self.label, name), self.simplifier.polish(right, name), rule)

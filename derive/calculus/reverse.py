"""The reverse pass: one queue of adjoints, through formulas, sums and definitions alike.

Long or shared adjoints get names, so time and print are linear in depth. Each move is kept, and `steps` tells them.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from heapq import heappop, heappush
from itertools import count

from derive.algebra.indices import gap
from derive.algebra.simplifier import Simplifier
from derive.algebra.size import size
from derive.algebra.state import as_power, factors, peel
from derive.calculus.binders import Binders
from derive.calculus.dependence import Dependence, Kind
from derive.calculus.kinks import Ties
from derive.calculus.naming import FOR_MATRICES, FOR_VECTORS, Glossary, Names
from derive.calculus.pullbacks import pull_back, rule_name
from derive.calculus.recurrence import Recurrence
from derive.calculus.sites import Flow, Site, at_place, closed, scattered
from derive.calculus.unknowns import is_unknown, through_unknown
from derive.core import build
from derive.core.build import add
from derive.core.context import Definition
from derive.core.entries import BY_ENTRY
from derive.core.term import MINUS_ONE, ONE, Term
from derive.errors import UnsupportedError

# Sizes above which an adjoint gets a name.
SHARED = 5  # if it is an array that is about to be written twice
SHARED_ENTRY = 14  # likewise, if it is a formula in some indices
LAYER = 12  # if it is on its way into another layer
ALWAYS = 48


@dataclass(eq=False, slots=True)
class Part:
    """One of the terms of a site's adjoint. In the order of `path`, parts come as the author wrote their sources."""

    site: Site
    adjoint: Term
    source: "Move | None"
    path: tuple[int, ...]


@dataclass(eq=False, slots=True)
class Move:
    """One rule, applied to all that had reached a site."""

    site: Site
    taken: list[Part]
    rule: str = ""
    adjoint: Term | None = None  # the sum of what it took, before any name for that
    given: list[Part] = field(default_factory=list)
    named: list[Definition] = field(default_factory=list)
    is_named: bool = False  # whether the first of those is its adjoint
    recurrences: list[Recurrence] = field(default_factory=list)


class Reverse:
    """With a `glossary`, new names may be brought in; with `holds`, for adjoints too. Unless it `opens` definitions,
    the pass ends at them. `tidy` rewrites the adjoint at each definition.
    """

    def __init__(
        self,
        dependence: Dependence,
        simplifier: Simplifier,
        names: Names,
        ties: Ties,
        glossary: Glossary | None = None,
        holds: bool = False,
        opens: bool = True,
        tidy: Callable[[Term], Term] = lambda g: g,
    ) -> None:
        self.dependence = dependence
        self.live = dependence.live
        self.simplifier = simplifier
        self.names = names
        self.ties = ties
        self.glossary = glossary
        self.holds = holds
        self.opens = opens
        self.tidy = tidy
        self.seeds: list[Part] = []
        self.moves: list[Move] = []
        self.ends: list[Part] = []  # at the variables, or at any name if it does not open them
        self.where: list[Definition] = []
        self.bypassed: set[str] = set()  # names that a part of their adjoint went round
        self._binders = Binders(dependence, simplifier, names, glossary)
        self._waiting: dict[Site, list[Part]] = {}
        self._alike: dict[Site, Site] = {}
        self._values: dict[Term, Term] = {}  # the name of each formula that was reached through one
        self._queue: list[tuple[bool, int, int, Site]] = []
        self._depths: dict[Term, int] = {}
        self._arrives = True
        self._serial = count()
        self._owner: Site | None = None  # the definition that the pass is in

    def run(self, site: Site, seed: Term, name: Term | None = None) -> "Reverse":
        """The rules may write `name` for the value of the node that the pass starts from."""
        self._values[site.node] = name or site.node
        self.seeds = list(self._deposit([(site, seed)], None, (0,)))
        while self._queue:
            *_, site = heappop(self._queue)
            if site in self._waiting:
                self._move(site)
        self.ends.sort(key=lambda part: part.path)
        return self

    def through(self, site: Site, seed: Term, glossary: Glossary | None = None, arrives: bool = True) -> "Reverse":
        """A pass of its own through one definition, down to the names in it.

        Unless it `arrives`, it does not ask which members of a family are the variables.
        """
        inner = Reverse(self.dependence, self.simplifier, self.names, self.ties, glossary, opens=False)
        inner._alike, inner._arrives = self._alike if arrives else {}, arrives
        return inner.run(Site(self.dependence.body(site.node), site.ranges), seed, site.node)

    def _is_name(self, node: Term) -> bool:
        return node.op == "sym" and self.dependence.kind(node) is not Kind.OPAQUE

    def _depth(self, node: Term) -> int:
        if node not in self._depths:
            self._depths[node] = 1 + max(map(self._depth, node.args), default=0)
        return self._depths[node]

    def _deposit(self, flow: Flow, source: Move | None, path: tuple[int, ...]) -> Iterator[Part]:
        for place, (site, g) in enumerate(flow):
            if not self.live(site.node) or self._binders.averages_out(site, g):
                continue
            site, g = closed(site, g) if site.ranges else (site, g)
            is_name = self._is_name(site.node)
            if is_name and self._arrives and self.dependence.kind(site.node) is Kind.VARIABLE:
                parts = [Part(Site(own), term, source, (*path, place)) for own, term in self.arrive(site, g)]
                self.ends += parts
                yield from parts
                continue
            part = Part(*(self._usual(site, g) if is_name and site.ranges else (site, g)), source, (*path, place))
            yield part
            if is_name and not self.opens:
                self.ends.append(part)
                continue
            if part.site not in self._waiting:
                # A formula is finished before the next definition is opened, and a node before its arguments.
                level = self.dependence.height(site.node) if is_name else self._depth(site.node)
                heappush(self._queue, (is_name, -level, next(self._serial), part.site))
            self._waiting.setdefault(part.site, []).append(part)

    def _usual(self, site: Site, g: Term) -> tuple[Site, Term]:
        """The same members under other indices, or in sums that are nested another way, are the same site."""
        if any(each.op != "sum" for each in site.ranges):
            return site, g
        if not any(each.binds(end) for each in site.ranges for own in site.ranges for end in own.args[1:]):
            order = list(site.node.walk())
            site = Site(site.node, tuple(sorted(site.ranges, key=lambda each: -order.index(each.args[0]))))
        blank = {index: build.sym(f"range {place}") for place, index in enumerate(site.indices)}
        key = Site(build.substitute(site.node, blank), tuple(each.changed(blank) for each in site.ranges))
        first = self._alike.setdefault(key, site)
        return first, build.substitute(g, dict(zip(site.indices, first.indices, strict=True)))

    def arrive(self, site: Site, g: Term) -> Iterator[tuple[Term, Term]]:
        """What an adjoint at a member of a family gives each variable that may be that member."""
        for variable in self.dependence.variables:
            if variable.name == site.node.name and not any(map(gap, site.node.args, variable.args)):
                own = at_place(g, site.ranges, site.node.args, variable.args)
                yield variable, own if own.shape == variable.shape else _resized(own, site.node, variable)

    def _gathered(self, site: Site) -> tuple[Site, list[Term], list[Part]]:
        """What waits at a site. A family that is reached at all its members takes in what reached only some."""
        alike = [site]
        if site.node.op == "sym" and site.ranges and self.dependence.kind(site.node) is Kind.DEFINED:
            members = [own for own in self._waiting if own.node.op == "sym" and own.node.name == site.node.name]
            whole = next((own for own in members if self._is_every_member(own)), None) if members[1:] else None
            site, alike = (whole, members) if whole else (site, alike)
        taken = sorted((part for own in alike for part in self._waiting.pop(own)), key=lambda part: part.path)
        return site, [part.adjoint if part.site == site else self.at_member(part, site) for part in taken], taken

    def _is_every_member(self, site: Site) -> bool:
        """Whether each index runs along a whole axis of an array in the definition, so no member lies outside."""
        cells = [node for node in self.dependence.body(site.node).walk() if node.op == "entry"]
        along = {
            (index, ONE, size) for own in cells for index, size in zip(own.args[1:], own.args[0].shape, strict=True)
        }
        return site.indices == list(site.node.args) and all(each.args in along for each in site.ranges)

    def at_member(self, part: Part, whole: Site) -> Term:
        spare = self.names.indices(len(whole.indices), part.adjoint, *part.site.indices, *whole.indices)
        sizes = [each.args[2] for each in reversed(whole.ranges)]
        g = at_place(part.adjoint, part.site.ranges, part.site.node.args, spare, sizes)
        return build.substitute(g, dict(zip(spare, whole.indices, strict=True)))

    def _move(self, site: Site) -> None:
        site, terms, taken = self._gathered(site)
        node, move = site.node, Move(site, taken)
        self.moves.append(move)
        known = len(self.glossary.definitions) if self.glossary else 0
        g = add(build.zeros(node.shape), *terms)
        if not self._is_name(node):
            flow = self._through_node(move, self.simplifier.shorten(g))
        elif self.dependence.kind(node) is Kind.RECURRENT:
            flow = self._through_recurrence(move)
        else:
            flow = self._through_definition(move, self.tidy(self.simplifier.finish(g)))
        move.named = self.glossary.definitions[known:] if self.glossary else []
        self.where += move.named
        move.given = list(self._deposit(flow, move, (len(self.moves),) if self._is_name(node) else taken[0].path))

    def _through_definition(self, move: Move, g: Term) -> Flow:
        site = self._owner = move.site
        body = self.dependence.body(site.node)
        if all(each.binds(body) for each in site.ranges):  # or else the name has an index that is about to go
            self._values[body] = site.node
        move.rule, move.adjoint = "definition", g
        return [(Site(body, site.ranges), self._held(move, body, g, at_layer=not _is_activation(body)))]

    def _through_recurrence(self, move: Move) -> Flow:
        group, kind = self.dependence.group(move.site.node.name), self.dependence.kind
        others = [own for own in self._waiting if own.node.name in group and kind(own.node) is Kind.RECURRENT]
        move.taken += [part for own in others for part in self._waiting.pop(own)]

        def step(member: Term, seed: Term) -> tuple[Flow, list[tuple[Term, str]]]:
            inner = self.through(Site(member), seed, arrives=False)
            return [(part.site, part.adjoint) for part in inner.ends], [
                (own.site.node, own.rule) for own in inner.moves
            ]

        seeds = [(part.site, part.adjoint) for part in move.taken]
        move.recurrences = Recurrence.reached_by(self.dependence, self.simplifier, self.names, seeds)
        flow = [each for recurrence in move.recurrences for each in recurrence.solve(step)]
        self.where += [definition for recurrence in move.recurrences for definition in recurrence.where]
        return flow

    def _through_node(self, move: Move, g: Term) -> Flow:
        node, ranges = site = move.site
        move.adjoint = g
        if g == build.zeros(g.shape):
            return []
        owner = self._owner and self.dependence.body(self._owner.node)
        if node is not owner:
            g = self._held(move, node, g, at_layer=owner is not None and _is_activation(owner) and node in owner.args)
        value = self._values.get(node, node)
        if node.op == "call" and (body := self.dependence.body(node)) is not node:
            self._values[body], move.rule = node, "definition"
            return [(Site(body, ranges), g)]
        if node.op == "log" and self.opens and (share := self._share(node.args[0])):
            move.rule = "definition"
            self.bypassed.add(node.args[0].name)
            return [(Site(node.with_args((share,)), ranges), g)]
        if is_unknown(node, self.dependence):
            move.rule = "unknown function"
            return [(Site(own, ranges), each) for own, each in through_unknown(node, g, self.dependence, self.names)]
        if (found := self._binders(site, g, value)) is not None:
            move.rule, flow, values = found
            self._values |= values
            return flow
        move.rule = rule_name(node, self.live)
        if value is not node and node.op == "mul" and node.args[-1].op == "stack" and move.rule == "constant factor":
            self._values[node.args[-1]] = build.div(value, build.mul(*node.args[:-1]))
        if node.op in ("expm", "logm") and peel(g)[1] == self.simplifier.normal(build.transpose(node.args[0])):
            # The adjoint commutes with the matrix, so the rule for numbers holds.
            slope = value if node.op == "expm" else build.inverse(node.args[0])
            return [(Site(node.args[0], ranges), build.matmul(g, build.transpose(slope)))]
        if node.op in ("entry", "row", "column") and (ranges or node.args[0].is_tensor):
            spare = self.names.indices(len(node.args), g, node, *site.indices)
            if whole := scattered(site, g, spare):
                return [whole]
        return [
            (Site(own, ranges), self.ties.settled(node, each)) for own, each in pull_back(node, g, value, self.live)
        ]

    def _share(self, name: Term) -> Term | None:
        """The body of a name for one term over a sum, whose logarithm is best split before any derivative is taken."""
        if name.op != "sym" or not name.args or self.dependence.kind(name) is not Kind.DEFINED:
            return None
        body = self.dependence.body(name)
        powers = [(base.op, order) for base, order in map(as_power, factors(body))]
        return body if ("sum", MINUS_ONE) in powers and ("exp", ONE) in powers and self.glossary else None

    def _held(self, move: Move, node: Term, g: Term, at_layer: bool) -> Term:
        """The adjoint, or a name for it."""
        if not self.holds or self.glossary is None or node.op == "sym" or not self._is_worth_a_name(node, g, at_layer):
            return g
        letters = (
            FOR_MATRICES if len(build.real_axes(g)) + len(g.free.intersection(move.site.indices)) > 1 else FOR_VECTORS
        )
        known = len(self.glossary.definitions)
        name = self.glossary.name(self.simplifier.finish(g), letters, move.site, self._owner and self._owner.node)
        move.is_named = len(self.glossary.definitions) > known
        return name or g

    def _is_worth_a_name(self, node: Term, g: Term, at_layer: bool) -> bool:
        forks = sum(map(self.live, node.args)) > 1
        deeper = any(self.dependence.kind(name) is Kind.DEFINED and self.live(name) for name in node.free)
        if size(g) > ALWAYS:
            return forks or deeper or not g.is_scalar
        if g.is_scalar:
            return forks and size(g) > SHARED_ENTRY and "entry" in g.ops
        own = size(peel(g)[1])
        if node.op == "softmax":  # it writes its adjoint twice, unless that cancels against it
            return own > SHARED and "pow" not in g.ops
        if forks or (node.op == "mode_product" and self.live(node.args[1])):
            return own > SHARED
        return at_layer and deeper and own > LAYER

    def result(self, variable: Term, is_penalised: bool) -> Term:
        """If it `is_penalised`, what comes straight from the cost goes last, as the penalty does in the cost."""
        parts = [part for part in self.ends if part.site.node == variable]
        parts.sort(key=lambda part: is_penalised and part.path[0] == 0)
        return self.simplifier.finish(add(build.zeros(variable.shape), *(part.adjoint for part in parts)))


def _resized(g: Term, member: Term, variable: Term) -> Term:
    """The members of a family may differ in size, and this is zero unless the member is the variable."""
    own = {old: new for old, new in zip(member.args, variable.args, strict=True) if old.op == "sym"}
    if (same := build.substitute(g, own)).shape != variable.shape:
        first, second = build.spell(member), build.spell(variable)
        raise UnsupportedError(f"{first} and {second} differ in shape, yet may be one; give the index a value")
    masks = (build.delta(old, new) for old, new in own.items() if old in g.free)
    return build.mul(*masks, same)


def _is_activation(body: Term) -> bool:
    return body.op in BY_ENTRY and body.op not in ("add", "mul")

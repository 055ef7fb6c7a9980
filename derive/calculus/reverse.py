"""Reverse mode over a list of definitions. Long or shared adjoints get names, so time and print are linear in depth."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from heapq import heappop, heappush
from itertools import count

from derive.algebra.size import size
from derive.algebra.state import peel, summands
from derive.calculus.dependence import Kind
from derive.calculus.derivation import Step
from derive.calculus.pullbacks import describe, describe_chain
from derive.calculus.recurrence import Recurrence
from derive.calculus.sweep import Flow, Site, Sweep, Trail, close
from derive.core import build
from derive.core.build import add
from derive.core.context import Definition
from derive.core.entries import BY_ENTRY
from derive.core.term import Term

# Sizes, as `simplify_size` counts them, above which an adjoint gets a name.
SHARED = 5  # if it is about to be written twice
LAYER = 12  # if it is on its way into another layer
ALWAYS = 48


@dataclass
class Arrivals:
    """The parts of one name's adjoint, and the same in terms of the derivatives that they came from."""

    parts: list[Term] = field(default_factory=list)
    outlines: list[Term] = field(default_factory=list)
    rules: list[str] = field(default_factory=list)
    chained: bool = False


class Reverse:
    """`label` is the cost as the steps write it, or None for no steps. `tidy` rewrites the adjoint at each name."""

    def __init__(
        self, sweep: Sweep, label: Term | None, naming: bool, tidy: Callable[[Term], Term] = lambda g: g
    ) -> None:
        self.sweep = sweep
        self.dependence = sweep.dependence
        self.simplifier = sweep.simplifier
        self.label = label
        self.naming = naming
        self.tidy = tidy
        self.steps: list[Step] = []
        self.where: list[Definition] = []
        self.trail = Trail()
        self.depths: list[Term] = []  # the lengths of the recurrences
        self._waiting: dict[Site, Arrivals] = {}
        self._alike: dict[Site, Site] = {}
        self._queue: list[tuple[int, int, Site]] = []
        self._arrival = count()
        self._sites: Counter[str] = Counter()
        self._symbolic: set[str] = set()  # families that were reached at an index that is no number
        self._result = Arrivals()

    def run(self, formula: Term, seed: Term) -> Term:
        trail = Trail()
        flow = self.sweep(formula, seed, trail, hold=partial(self._hold, None, formula))
        self._deposit(flow, flow, trail, chained=False)
        direct = len(self._result.parts)
        while self._queue:
            site = heappop(self._queue)[2]
            if site in self._waiting and self.dependence.kind(site.name) is Kind.RECURRENT:
                self._through_recurrence(self.dependence.group(site.name.data))
            elif site in self._waiting:
                self._through_definition(site)
        variable = self.sweep.variable
        parts = self._result.parts
        if variable not in summands(formula)[0].free:  # the penalty comes after the data term, as it does in the cost
            parts = parts[direct:] + parts[:direct]
        result = self.simplifier.finish(add(build.zeros(variable.shape), *parts))
        self._explain(variable, self._result, result)
        return result

    def _deposit(self, flow: Flow, outline: Flow | None, trail: Trail, chained: bool = True) -> None:
        self.trail.rules += trail.rules
        self.trail.kinks += trail.kinks
        self.trail.jumps |= trail.jumps
        for site, g in flow:
            arrivals, part = self._place(site, g)
            arrivals.parts.append(part)
            arrivals.rules += trail.rules_to(site.name) or trail.rules
            arrivals.chained |= chained
        for site, g in outline or () if self.label else ():
            arrivals, part = self._place(site, g)
            arrivals.outlines.append(part)

    def _place(self, site: Site, g: Term) -> tuple[Arrivals, Term]:
        if self.dependence.kind(site.name) is Kind.VARIABLE:
            return self._result, self.sweep.arrive(site, g)
        if site.ranges:  # the same members under other indices are the same site
            indices = [each[0] for each in site.ranges]
            blank = {index: build.sym(f"range {place}") for place, index in enumerate(indices)}
            key = Site(build.substitute(site.name, blank), tuple((blank[k], low, high) for k, low, high in site.ranges))
            site = self._alike.setdefault(key, site)
            g = build.substitute(g, {old: new[0] for old, new in zip(indices, site.ranges, strict=True)})
        if site not in self._waiting:
            self._waiting[site] = Arrivals()
            self._sites[site.name.data] += 1
            if not _is_numbered(site.name):
                self._symbolic.add(site.name.data)
            heappush(self._queue, (-self.dependence.height(site.name), next(self._arrival), site))
        return self._waiting[site], g

    def _is_whole(self, site: Site) -> bool:
        """Whether what reached the site is the whole derivative by its name."""
        family = site.name.data
        partial_range = any(low.op != "num" or low.data > 1 or high.op == "add" for _, low, high in site.ranges)
        return family not in self._symbolic or (self._sites[family] == 1 and not partial_range)

    def _through_definition(self, site: Site) -> None:
        arrivals = self._waiting.pop(site)
        name, body = site.name, self.dependence.body(site.name)
        adjoint = self.tidy(self.simplifier.finish(add(build.zeros(name.shape), *arrivals.parts)))
        whole = self._is_whole(site)
        named = self._is_worth_a_name(body, adjoint, at_layer=not _is_activation(body))
        whole = whole and not (name.is_scalar and adjoint.op == "num")  # a constant factor needs no step
        if whole:
            self._explain(name, arrivals, None if named else adjoint)
        if named:
            adjoint = self._name(adjoint, name, "name the adjoint", frozenset(each[0] for each in site.ranges))
        trail = Trail()
        flow = self.sweep(body, adjoint, trail, name, None if site.ranges else partial(self._hold, name, body))
        outline = flow
        if self.label and whole:
            outline = self.sweep(body, build.diff(self.label, name), Trail(), name)
        for each in site.ranges:
            flow, outline = close(flow, each), close(outline, each)
        self._deposit(flow, outline, trail)

    def _through_recurrence(self, group: frozenset[str]) -> None:
        sites = [s for s in self._waiting if s.name.data in group and self.dependence.kind(s.name) is Kind.RECURRENT]
        seeds = [(site, add(*self._waiting.pop(site).parts)) for site in sites]
        for recurrence in Recurrence.reached_by(self.sweep, seeds):
            trail = Trail()
            flow = recurrence.solve(trail)
            self.where += recurrence.where
            self.trail.remarks.append(recurrence.remark())
            self.depths.append(recurrence.last)
            self.steps += recurrence.steps(self.label if len(sites) == len(recurrence.seeds) else None)
            self._deposit(flow, flow, trail)

    def _hold(self, owner: Term | None, body: Term, node: Term, g: Term, trail: Trail) -> Term:
        at_layer = _is_activation(body) and node in body.args
        if (node is body and owner) or not self._is_worth_a_name(node, g, at_layer):
            return g
        return self._name(g, owner, describe_chain(trail.rules_to(node)))

    def _is_worth_a_name(self, node: Term, g: Term, at_layer: bool) -> bool:
        if not self.naming or node.op == "sym":
            return False
        if g.is_scalar or size(g) > ALWAYS:
            return size(g) > ALWAYS
        own = size(peel(g)[1])
        if node.op == "softmax":  # it writes its adjoint twice, unless that cancels against it
            divided = any(part.op == "pow" for part in g.walk())
            return own > SHARED and not divided
        if sum(map(self.sweep.live, node.args)) > 1:
            return own > SHARED
        deeper = any(self.dependence.kind(name) is Kind.DEFINED and self.sweep.live(name) for name in node.free)
        return at_layer and deeper and own > LAYER

    def _name(self, g: Term, owner: Term | None, rule: str, patterns: frozenset[Term] = frozenset()) -> Term:
        if patterns and not (owner and all(index in patterns for index in owner.args)):
            return g
        name = self.sweep.names.adjoint(g, owner if patterns or _is_numbered(owner) else None)
        body = self.simplifier.polish(self.simplifier.finish(g))
        self.where.append(Definition(name, body, patterns))
        self.steps.append(Step(name, body, rule, defines=True))
        return name

    def _explain(self, name: Term, arrivals: Arrivals, adjoint: Term | None) -> None:
        if self.label is None:
            return
        left = build.diff(self.label, name)
        rule = (describe_chain if arrivals.chained else describe)(arrivals.rules)
        outline = self.simplifier.normal(add(build.zeros(name.shape), *arrivals.outlines))
        if not arrivals.chained or outline == adjoint:
            outline, adjoint = adjoint or self.simplifier.shorten(outline), None
        self.steps.append(Step(left, self.simplifier.polish(outline), rule))
        if adjoint is not None:
            self.steps.append(Step(left, self.simplifier.polish(adjoint), "substitute and simplify"))


def _is_activation(body: Term) -> bool:
    return body.op in BY_ENTRY and body.op not in ("add", "mul")


def _is_numbered(name: Term | None) -> bool:
    return name is not None and all(index.op == "num" for index in name.args)

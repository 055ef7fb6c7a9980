"""Backpropagation through a symbolic number of layers or time steps: the adjoints get a recurrence of their own."""

from collections import defaultdict
from collections.abc import Callable

from derive.algebra.indices import gap, within
from derive.algebra.simplifier import Simplifier
from derive.algebra.state import summands
from derive.calculus.dependence import Dependence
from derive.calculus.derivation import Step
from derive.calculus.naming import FOR_MATRICES, FOR_VECTORS, Names
from derive.calculus.pullbacks import describe, describe_chain
from derive.calculus.sites import Flow, Range, Site, at_place, summed
from derive.core import build
from derive.core.build import add, mul, substitute
from derive.core.context import Definition
from derive.core.term import ONE, Term
from derive.errors import UnsupportedError
from derive.notation.latex.printer import equation_latex, to_latex

Pass = Callable[[Term, Term], tuple[Flow, list[tuple[Term, str]]]]  # (member, adjoint) -> flow, nodes and their rules
ADJOINT = "adjoint of "


class Recurrence:
    """The families that are defined from one another, from their first step to `last`.

    `index` runs over the steps. Further indices, such as that of an example, are carried along in `carried`.
    """

    def __init__(
        self, dependence: Dependence, simplifier: Simplifier, names: Names, site: Site, place: int, last: Term
    ) -> None:
        member, self.carried = site
        self.dependence = dependence
        self.simplifier = simplifier
        self.names = names
        self.last = last
        self.group = dependence.group(member.name)
        self.seeds: Flow = []
        self.where: list[Definition] = []
        self.passed: list[tuple[Term, str]] = []
        self.rules: list[str] = []  # from one adjoint to the one before
        self.leaving: list[str] = []  # from an adjoint to what is outside the recurrence
        self.adjoints: dict[Term, Term] = {}  # member at the running index -> the name of its adjoint
        self._equations: list[tuple[Term, Term, list[str]]] = []  # a member, its adjoint from the others', the rules
        pattern = _pattern(dependence, member, place)
        busy = last.free.union(site.indices, *(variable.free for variable in dependence.variables))
        self.index = names.indices(1, member, *busy)[0] if pattern in busy else pattern
        self.shown = self.index if pattern in last.free or pattern in site.indices else pattern
        self.members = _members(dependence, _moved(dependence, member, place, self.index), self.index)

    @classmethod
    def reached_by(
        cls, dependence: Dependence, simplifier: Simplifier, names: Names, seeds: Flow
    ) -> list["Recurrence"]:
        """One recurrence for each last step. Their results add up."""
        found: dict[tuple[Term, tuple[Range, ...]], Recurrence] = {}
        for site, g in seeds:
            if any(each.op != "sum" for each in site.ranges):
                raise UnsupportedError("a recurrence of unknown length cannot be differentiated inside a mean")
            place = _running_place(dependence, site.node)
            at = site.node.args[place]
            own = next((each for each in site.ranges if each.binds(at)), None)
            last = substitute(at, {own.args[0]: own.args[2]}) if own else at
            carried = tuple(each for each in site.ranges if each is not own)
            if (last, carried) not in found:
                found[last, carried] = cls(dependence, simplifier, names, Site(site.node, carried), place, last)
            recurrence = found[last, carried]
            if own:
                shift = build.num(gap(own.args[0], at) or 0)
                index = add(recurrence.index, shift)
                g = mul(within(index, own.args[1], add(last, shift)), substitute(g, {own.args[0]: index}))
            recurrence.seeds.append((Site(site.node, (own,) if own else ()), g))
        return list(found.values())

    def _at(self, term: Term, index: Term) -> Term:
        return substitute(term, {self.index: index})

    def solve(self, step: Pass) -> Flow:
        """The flow out of the recurrence, to its parameters and its start."""
        context = self.dependence.context
        starts = [d.indices for name in self.group for d in context.definitions[name]]
        first = build.num(1 + max((i.value for indices in starts for i in indices if i.op == "num"), default=0))
        unknowns = {m: build.sym(ADJOINT + m.name, *m.args, shape=m.shape) for m in self.members.values()}
        every: dict[Term, list[Term]] = defaultdict(list)  # parts that a member's adjoint has at every step,
        later: dict[Term, list[Term]] = defaultdict(list)  # at all but the last,
        final: dict[Term, list[Term]] = defaultdict(list)  # and at the last alone
        for site, g in self.seeds:
            (every if site.ranges else final)[self.members[site.node.name]].append(g)
        steps: Flow = []
        start: Flow = []
        needed = {self.members.get(variable.name) for variable in self.dependence.variables}
        ways: dict[Term, list[str]] = defaultdict(list)
        for member, unknown in unknowns.items():
            flow, passed = step(member, unknown)
            rules = [rule for _, rule in passed]
            self.passed += passed
            self.rules += rules
            for site, g in flow:
                target = self.members.get(site.node.name) if self.index in site.node.free else None
                if target is None:
                    steps.append((site, g))
                    self.leaving += rules
                elif site == Site(target):
                    every[target].append(g)
                    ways[target] += rules
                    continue
                elif site == Site(self._at(target, build.sub(self.index, ONE))):
                    later[target].append(self._at(g, add(self.index, ONE)))
                    ways[target] += rules
                    start.append((Site(self._at(site.node, first)), self._at(g, first)))
                else:
                    raise UnsupportedError(
                        f"{build.spell(member)} uses {build.spell(site.node)}, and a recurrence of unknown length "
                        "may look back one step only; give the length a value"
                    )
                needed.add(member)
        general = {u: add(build.zeros(u.shape), *every[m], *later[m]) for m, u in unknowns.items()}
        ends = {
            u: add(self._at(add(build.zeros(u.shape), *every[m]), self.last), *final[m]) for m, u in unknowns.items()
        }
        for member in (member for member in unknowns if member in needed):
            letters = FOR_MATRICES if member.is_matrix else FOR_VECTORS
            self.adjoints[member] = self.names.new(letters, member, member.args, member)
        self._state(unknowns, general, ways, any(final.values()))
        named = {
            self._at(unknowns[member], index): self._at(name, index)
            for member, name in self.adjoints.items()
            for index in (self.index, add(self.index, ONE), self.last, first)
        }
        inlined = [unknown for member, unknown in unknowns.items() if member not in needed]
        bodies = {**{u: general[u] for u in inlined}, **{self._at(u, self.last): ends[u] for u in inlined}}
        self._define({m: (ends[u], general[u]) for m, u in unknowns.items() if m in needed}, bodies, named)
        each_step = summed(self.index, first, self.last)
        flow = [(Site(site.node, (*site.ranges, each_step)), substitute(g, named)) for site, g in steps]
        flow += [(site, substitute(g, named)) for site, g in start if self.dependence.live(site.node)]
        return self._leaving(flow, first)

    def _state(
        self, unknowns: dict[Term, Term], general: dict[Term, Term], ways: dict[Term, list[str]], has_end: bool
    ) -> None:
        """The chain rule for each member, if one equation holds at every step.

        After the last step the cost's derivative is zero. So where the cost uses the last member alone, the equation is
        given for the step before.
        """
        if has_end and any(site.ranges for site, _ in self.seeds):
            return
        ends = {self.members[site.node.name] for site, _ in self.seeds if not site.ranges}
        for member, unknown in unknowns.items():
            is_later = any(
                own.name.startswith(ADJOINT) and own not in unknowns.values() for own in general[unknown].free
            )
            if member not in ends or ((is_later and unknowns.keys() - ends) or len(unknowns) == 1):
                index = build.sub(self.index, ONE) if member in ends else self.index
                self._equations.append((self._at(member, index), self._at(general[unknown], index), ways[member]))

    def _define(
        self, equations: dict[Term, tuple[Term, Term]], bodies: dict[Term, Term], named: dict[Term, Term]
    ) -> None:
        simplifier = self.simplifier

        def written(term: Term) -> Term:
            while not term.free.isdisjoint(bodies):
                term = substitute(term, bodies)
            return self._at(simplifier.polish(simplifier.shorten(substitute(term, named))), self.shown)

        patterns = frozenset(each.args[0] for each in self.carried)
        for member, (end, _) in equations.items():
            self.where.append(Definition(self._at(self.adjoints[member], self.last), written(end), patterns))
        for member, (_, general) in equations.items():
            name = self._at(self.adjoints[member], self.shown)
            self.where.append(Definition(name, written(general), patterns | {self.shown}))

    def _leaving(self, flow: Flow, first: Term) -> Flow:
        for variable in self.dependence.variables:
            if (member := self.members.get(variable.name)) is not None:
                wanted = variable.args[member.args.index(self.index)]
                if not (wanted.op == "num" and wanted.value < first.value):
                    ranges = (summed(self.index, first, self.last), *self.carried)
                    return [(Site(variable), at_place(self.adjoints[member], ranges, member.args, variable.args))]
            own = {site.node for site, _ in flow if site.node.name == variable.name}
            if (
                len(own) == 1 == len(variable.args)
                and variable.args[0].op == "sym"
                and (shift := gap(own.pop().args[0], self.index))
            ):
                # Each step has its own member, so the variable is taken to be one of those, however they are numbered.
                step = build.sub(variable.args[0], build.num(shift))
                flow = [
                    (Site(variable), self._at(g, step)) if s.node.name == variable.name else (s, g) for s, g in flow
                ]
        return [(Site(site.node, (*site.ranges, *self.carried)), g) for site, g in flow]

    def remark(self) -> str:
        names = " and ".join(f"${to_latex(self._at(name, self.shown))}$" for name in self.adjoints.values())
        bound = equation_latex(self.shown, self.last, "<")
        end = equation_latex(self.shown, self.last)
        return f"The recurrence for {names} holds for ${bound}$, and is run backwards from ${end}$."

    def steps(self, cost: Term | None) -> list[Step]:
        """With no `cost`, the adjoints are only a part of its derivatives."""
        count = len(self.adjoints)
        rules = ["the last adjoint"] * count + [f"chain rule from the next adjoint: {describe(self.rules)}"] * count
        steps = [Step(d.target, d.body, rule, defines=True) for d, rule in zip(self.where, rules, strict=True)]
        if cost is None or self.dependence.moved & self.group:
            return steps
        for member, name in self.adjoints.items():
            left = build.diff(cost, self._at(member, self.shown))
            steps.append(Step(left, self._at(name, self.shown), "by induction, last to first"))
        return [*(self._chain_rule(cost, *equation) for equation in self._equations), *steps]

    def _chain_rule(self, cost: Term, member: Term, adjoint: Term, rules: list[str]) -> Step:
        derivatives = {
            own: build.diff(cost, Term("sym", own.args, own.name.removeprefix(ADJOINT), own.shape))
            for own in adjoint.free
            if own.name.startswith(ADJOINT)
        }
        right = self.simplifier.polish(self.simplifier.normal(substitute(adjoint, derivatives)))
        return Step(build.diff(cost, self._at(member, self.shown)), self._at(right, self.shown), describe_chain(rules))


def _definition(dependence: Dependence, member: Term) -> Definition:
    return next(d for d in reversed(dependence.context.definitions[member.name]) if d.patterns)


def _pattern(dependence: Dependence, member: Term, place: int) -> Term:
    index = _definition(dependence, member).indices[place]
    return next(part for part in summands(index) if part.op != "num")


def _moved(dependence: Dependence, member: Term, place: int, index: Term) -> Term:
    """The member at another index, with the shape that it has there."""
    definition = _definition(dependence, member)
    indices = (*member.args[:place], index, *member.args[place + 1 :])
    return substitute(definition.target, definition.match(indices) or {})


def _members(dependence: Dependence, start: Term, index: Term) -> dict[str, Term]:
    """Each family of the recurrence at the running index."""
    group = dependence.group(start.name)
    members = {start.name: start}
    pending = [start]
    while pending:
        for name in dependence.body(pending.pop(0)).walk():
            if name.op == "sym" and name.name in group and name.name not in members and index in name.free:
                place = next(place for place, own in enumerate(name.args) if index in own.free)
                members[name.name] = _moved(dependence, name, place, index)
                pending.append(members[name.name])
    return members


def _running_place(dependence: Dependence, member: Term) -> int:
    """Which index of the member steps back in its definitions."""
    probe = build.sym("step")
    for place in range(len(member.args)):
        members = _members(dependence, _moved(dependence, member, place, probe), probe)
        used = (name for own in members.values() for name in dependence.body(own).free if name.name in members)
        if any(gap(index, probe) for name in used for index in name.args):
            return place
    raise UnsupportedError(f"{build.spell(member)} is defined from itself at the same index")

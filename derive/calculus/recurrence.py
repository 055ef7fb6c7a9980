"""Backpropagation through a symbolic number of layers or time steps: the adjoints get a recurrence of their own."""

from collections import defaultdict

from derive.algebra.rules.sums import within
from derive.algebra.state import summands
from derive.calculus.dependence import gap
from derive.calculus.derivation import Step
from derive.calculus.pullbacks import describe
from derive.calculus.sweep import Flow, Range, Site, Sweep, Trail, close
from derive.core import build
from derive.core.build import add, mul, substitute
from derive.core.context import Definition
from derive.core.term import ONE, Term
from derive.errors import UnsupportedError
from derive.notation.latex.printer import equation_latex, to_latex


class Recurrence:
    """The families that are defined from one another, from their first step to `last`.

    `index` runs over the steps. Further indices, such as that of an example, are carried along in `carried`.
    """

    def __init__(self, sweep: Sweep, member: Term, place: int, last: Term, carried: tuple[Range, ...]) -> None:
        self.sweep = sweep
        self.dependence = sweep.dependence
        self.last = last
        self.carried = carried
        self.group = self.dependence.group(member.data)
        self.seeds: Flow = []
        self.where: list[Definition] = []
        self.rules: list[str] = []
        self.adjoints: dict[Term, Term] = {}  # member at the running index -> the name of its adjoint
        pattern = _pattern(sweep, member, place)
        busy = sweep.variable.free | last.free | {each[0] for each in carried}
        self.index = sweep.names.index(member, *busy) if pattern in busy else pattern
        self.shown = self.index if pattern in last.free or pattern in (each[0] for each in carried) else pattern
        self.members = _members(sweep, _moved(sweep, member, place, self.index), self.index)

    @classmethod
    def reached_by(cls, sweep: Sweep, seeds: Flow) -> list["Recurrence"]:
        """One recurrence for each last step. Their results add up."""
        found: dict[tuple[Term, tuple[Range, ...]], Recurrence] = {}
        for site, g in seeds:
            place = _running_place(sweep, site.name)
            at = site.name.args[place]
            own = next((each for each in site.ranges if each[0] in at.free), None)
            last = substitute(at, {own[0]: own[2]}) if own else at
            carried = tuple(each for each in site.ranges if each is not own)
            if (last, carried) not in found:
                found[last, carried] = cls(sweep, site.name, place, last, carried)
            recurrence = found[last, carried]
            if own:
                shift = build.num(gap(own[0], at) or 0)
                index = add(recurrence.index, shift)
                g = mul(
                    within(sweep.simplifier.normal, index, own[1], add(last, shift)), substitute(g, {own[0]: index})
                )
            recurrence.seeds.append((Site(site.name, (own,) if own else ()), g))
        return list(found.values())

    def _at(self, term: Term, index: Term) -> Term:
        return substitute(term, {self.index: index})

    def solve(self, trail: Trail) -> Flow:
        """The flow out of the recurrence, to its parameters and its start."""
        context = self.dependence.context
        starts = [d.indices for name in self.group for d in context.definitions[name]]
        first = build.num(1 + max((i.data for indices in starts for i in indices if i.op == "num"), default=0))
        unknowns = {m: build.sym(f"adjoint of {m.data}", *m.args, shape=m.shape) for m in self.members.values()}
        every: dict[Term, list[Term]] = defaultdict(list)  # parts that a member's adjoint has at every step,
        later: dict[Term, list[Term]] = defaultdict(list)  # at all but the last,
        final: dict[Term, list[Term]] = defaultdict(list)  # and at the last alone
        for site, g in self.seeds:
            (every if site.ranges else final)[self.members[site.name.data]].append(g)
        steps: Flow = []
        start: Flow = []
        needed = {self.members.get(self.sweep.variable.data)}
        for member, unknown in unknowns.items():
            for site, g in self.sweep(self.dependence.body(member), unknown, trail, member):
                target = self.members.get(site.name.data) if self.index in site.name.free else None
                if target is None:
                    steps.append((site, g))
                elif site == Site(target):
                    every[target].append(g)
                    continue
                elif site == Site(self._at(target, build.sub(self.index, ONE))):
                    later[target].append(self._at(g, add(self.index, ONE)))
                    start.append((Site(self._at(site.name, first)), self._at(g, first)))
                else:
                    raise UnsupportedError(
                        f"{build.spell(member)} uses {build.spell(site.name)}, and a recurrence of unknown length "
                        "may look back one step only; give the length a value"
                    )
                needed.add(member)
        self.rules = trail.rules
        general = {u: add(build.zeros(u.shape), *every[m], *later[m]) for m, u in unknowns.items()}
        ends = {
            u: add(self._at(add(build.zeros(u.shape), *every[m]), self.last), *final[m]) for m, u in unknowns.items()
        }
        self.adjoints = {member: self.sweep.names.adjoint(member, member) for member in unknowns if member in needed}
        named = {
            self._at(unknowns[member], index): self._at(name, index)
            for member, name in self.adjoints.items()
            for index in (self.index, add(self.index, ONE), self.last, first)
        }
        inlined = [unknown for member, unknown in unknowns.items() if member not in needed]
        bodies = {**{u: general[u] for u in inlined}, **{self._at(u, self.last): ends[u] for u in inlined}}
        self._define({m: (ends[u], general[u]) for m, u in unknowns.items() if m in needed}, bodies, named)
        flow = close([(site, substitute(g, named)) for site, g in steps], (self.index, first, self.last))
        flow += [(site, substitute(g, named)) for site, g in start if self.sweep.live(site.name)]
        return self._leaving(flow, first)

    def _define(
        self, equations: dict[Term, tuple[Term, Term]], bodies: dict[Term, Term], named: dict[Term, Term]
    ) -> None:
        simplifier = self.sweep.simplifier

        def written(term: Term) -> Term:
            while not term.free.isdisjoint(bodies):
                term = substitute(term, bodies)
            return self._at(simplifier.polish(simplifier.shorten(substitute(term, named))), self.shown)

        patterns = frozenset(each[0] for each in self.carried)
        for member, (end, _) in equations.items():
            self.where.append(Definition(self._at(self.adjoints[member], self.last), written(end), patterns))
        for member, (_, general) in equations.items():
            name = self._at(self.adjoints[member], self.shown)
            self.where.append(Definition(name, written(general), patterns | {self.shown}))

    def _leaving(self, flow: Flow, first: Term) -> Flow:
        variable = self.sweep.variable
        member = self.members.get(variable.data)
        if member is not None:
            wanted = variable.args[member.args.index(self.index)]
            if not (wanted.op == "num" and wanted.data < first.data):
                whole = Site(member, ((self.index, first, self.last), *self.carried))
                return [(Site(variable), self.sweep.arrive(whole, self.adjoints[member]))]
        own = {site.name for site, _ in flow if site.name.data == variable.data}
        if (
            len(own) == 1 == len(variable.args)
            and variable.args[0].op == "sym"
            and (shift := gap(own.pop().args[0], self.index))
        ):
            # Each step has its own member, so the variable is taken to be one of those, however they are numbered.
            step = build.sub(variable.args[0], build.num(shift))
            flow = [(Site(variable), self._at(g, step)) if s.name.data == variable.data else (s, g) for s, g in flow]
        for each in self.carried:
            flow = close(flow, each)
        return flow

    def remark(self) -> str:
        names = " and ".join(f"${to_latex(self._at(name, self.shown))}$" for name in self.adjoints.values())
        bound = equation_latex(self.shown, self.last, "<")
        end = equation_latex(self.shown, self.last)
        return f"The recurrence for {names} holds for ${bound}$, and is run backwards from ${end}$."

    def steps(self, cost: Term | None) -> list[Step]:
        count = len(self.adjoints)
        rules = ["the last adjoint"] * count + [f"chain rule from the next adjoint: {describe(self.rules)}"] * count
        steps = [Step(d.target, d.body, rule, defines=True) for d, rule in zip(self.where, rules, strict=True)]
        for member, name in self.adjoints.items() if cost else ():
            if cost and member.data != self.sweep.variable.data:
                left = build.diff(cost, self._at(member, self.shown))
                steps.append(Step(left, self._at(name, self.shown), "by induction, last to first"))
        return steps


def _definition(sweep: Sweep, member: Term) -> Definition:
    return next(d for d in reversed(sweep.dependence.context.definitions[member.data]) if d.patterns)


def _pattern(sweep: Sweep, member: Term, place: int) -> Term:
    index = _definition(sweep, member).indices[place]
    return next(part for part in summands(index) if part.op != "num")


def _moved(sweep: Sweep, member: Term, place: int, index: Term) -> Term:
    """The member at another index, with the shape that it has there."""
    definition = _definition(sweep, member)
    indices = (*member.args[:place], index, *member.args[place + 1 :])
    return substitute(definition.target, definition.match(indices) or {})


def _members(sweep: Sweep, start: Term, index: Term) -> dict[str, Term]:
    """Each family of the recurrence at the running index."""
    group = sweep.dependence.group(start.data)
    members = {start.data: start}
    pending = [start]
    while pending:
        for name in sweep.dependence.body(pending.pop(0)).walk():
            if name.op == "sym" and name.data in group and name.data not in members and index in name.free:
                place = next(place for place, own in enumerate(name.args) if index in own.free)
                members[name.data] = _moved(sweep, name, place, index)
                pending.append(members[name.data])
    return members


def _running_place(sweep: Sweep, member: Term) -> int:
    """Which index of the member steps back in its definitions."""
    probe = build.sym("step")
    for place in range(len(member.args)):
        members = _members(sweep, _moved(sweep, member, place, probe), probe)
        used = (name for own in members.values() for name in sweep.dependence.body(own).free if name.data in members)
        if any(gap(index, probe) for name in used for index in name.args):
            return place
    raise UnsupportedError(f"{build.spell(member)} is defined from itself at the same index")

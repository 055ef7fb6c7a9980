"""Which names depend on the variable, and in what order their adjoints are complete."""

from collections.abc import Sequence
from enum import IntEnum, auto

from derive.algebra.indices import gap
from derive.calculus.preparation import Preparation
from derive.core import build
from derive.core.context import Context
from derive.core.term import Term
from derive.errors import LimitError, UnsupportedError

MAX_DEFINITIONS = 20_000
# A member of a recurrence that is more steps than this before the variable's own cannot depend on it.
LOOK_BACK = 2
FEW_SCALARS = 4
FEW_MEMBERS = 2  # of such scalars, if one has an index


class Kind(IntEnum):
    """With several variables, a name is of the last kind that any of them gives it."""

    CONSTANT = auto()
    DEFINED = auto()
    OPAQUE = auto()
    RECURRENT = auto()  # a member of a recurrence, an unknown number of steps from its start
    VARIABLE = auto()  # it is a variable, or may be for some value of an index


class Dependence:
    def __init__(
        self, variables: Sequence[Term], context: Context, prepare: Preparation, opens_losses: bool = True
    ) -> None:
        """Unless it `opens_losses`, a name for a sum of unknown losses is as unknown as they are, and stays whole."""
        self.opens_losses = opens_losses
        self.variables = variables
        self.moved = frozenset(variable.name for variable in variables)
        self.context = context
        self.prepare = prepare
        self._kinds: dict[Term, Kind] = {}
        self._bodies: dict[Term, Term] = {}
        self._heights: dict[Term, int] = {}  # 0 for a name that does not depend on the variable
        self._groups: dict[str, frozenset[str]] = {}
        self._live: dict[Term, bool] = {}

    def live(self, term: Term) -> bool:
        if term not in self._live:
            if term.op == "sym":
                self._live[term] = bool(self.height(term))
            elif term.op == "call" and (body := self.body(term)) is not term:
                self._live[term] = self.live(body)
            elif term.op == "call" and self.moved & self.context.below(term.name):
                self._live[term] = True
            else:
                self._live[term] = term.op != "sg" and any(map(self.live, term.args))
        return self._live[term]

    def body(self, name: Term) -> Term:
        """Of a defined name or call. One with no formula is its own."""
        if name not in self._bodies:
            found = self.context.lookup(name)
            body = self.context.unfold(name) if found and not found[0].opaque else None
            self._bodies[name] = name if body is None else self.prepare(body)
        return self._bodies[name]

    def is_layered(self, formula: Term) -> bool:
        """Whether the way to the variable leads through a defined array, or through more than a few defined scalars."""
        seen: set[Term] = set()
        pending = [formula]
        while pending:
            for name in self._names(pending.pop()) - seen:
                if self.live(name) and self.kind(name) in (Kind.DEFINED, Kind.RECURRENT):
                    seen.add(name)
                    few = FEW_MEMBERS if any(own.args for own in seen) else FEW_SCALARS
                    if not name.is_scalar or self.kind(name) is Kind.RECURRENT or len(seen) > few:
                        return True
                    pending.append(self.body(name))
        return False

    def moving(self) -> list[Term]:
        """The names met so far that depend on a variable."""
        return [name for name, height in self._heights.items() if height]

    def bodies(self) -> list[Term]:
        """Those that were met so far."""
        return [body for name, body in self._bodies.items() if body is not name]

    def group(self, name: str) -> frozenset[str]:
        """The families that are defined from this one, and it from them."""
        if name not in self._groups:
            self._groups[name] = frozenset(n for n in self.context.below(name) if name in self.context.below(n))
        return self._groups[name]

    def kind(self, name: Term) -> Kind:
        if name not in self._kinds:
            self._kinds[name] = max(self._classify(name, variable) for variable in self.variables)
        return self._kinds[name]

    def _classify(self, name: Term, variable: Term) -> Kind:
        if name == variable:
            return Kind.VARIABLE
        may_be = name.name == variable.name and not any(map(gap, name.args, variable.args))
        found = self.context.lookup(name)
        if found is None:
            return Kind.VARIABLE if may_be else Kind.CONSTANT
        definition, patterns = found
        if definition.opaque:
            reaches = variable.name in self.context.below(name.name)
            return Kind.VARIABLE if may_be else Kind.OPAQUE if reaches else Kind.CONSTANT
        if not patterns or not self.group(name.name):
            if not may_be and not self.opens_losses and name.is_scalar and self._is_unknown_loss(definition.body):
                return Kind.OPAQUE
            return Kind.VARIABLE if may_be else Kind.DEFINED
        if variable.name not in self.context.below(name.name):
            return Kind.CONSTANT
        if any(index.op == "num" and index.value <= 0 for index in name.args):
            return Kind.VARIABLE if may_be else Kind.CONSTANT
        if all(index.op == "num" for index in name.args):
            return Kind.DEFINED
        gaps = [gap(own, other) for own in name.args for other in variable.args if other.op != "num"]
        known = [steps for steps in gaps if steps is not None]
        if known and len(name.args) <= len(variable.args) + 1:
            return Kind.DEFINED if min(known) >= -LOOK_BACK else Kind.CONSTANT
        return Kind.RECURRENT

    def _is_unknown_loss(self, term: Term) -> bool:
        if term.op in ("sum", "mul"):
            moving = [part for part in term.args if self.moved & self.context.reach(part)]
            return len(moving) == 1 and self._is_unknown_loss(moving[0])
        if term.op != "call" or self.context.lookup(term):
            return False
        return any((found := self.context.lookup(name)) and found[0].opaque for name in term.free)

    def _names(self, term: Term) -> frozenset[Term]:
        """Those in a term, and in the functions that it calls."""
        if "call" not in term.ops:
            return term.free
        calls = (node for node in term.walk() if node.op == "call" and self.body(node) is not node)
        return term.free.union(*(self._names(self.body(call)) for call in calls))

    def _below(self, name: Term) -> frozenset[Term]:
        kind = self.kind(name)
        if kind is Kind.DEFINED:
            return self._names(self.body(name))
        if kind is not Kind.RECURRENT:
            return frozenset()
        group = self.group(name.name)
        own = [definition for member in group for definition in self.context.definitions[member]]
        outside = {used for definition in own for used in definition.body.free if used.name not in group}
        starts = {d.target for d in own if all(index.op == "num" for index in d.indices)}
        return frozenset(outside | starts)

    def height(self, name: Term) -> int:
        """More than that of any name that it is defined from. No recursion, since a network may be very deep."""
        heights = self._heights
        pending = [name]
        opened = set()
        while name not in heights:
            top = pending[-1]
            below = self._below(top)
            if unknown := [used for used in below if used not in heights]:
                if top in opened:
                    raise UnsupportedError(f"{build.spell(top)} is defined from itself")
                opened.add(top)
                pending += unknown
                if len(self._kinds) > MAX_DEFINITIONS:
                    raise LimitError(f"{build.spell(name)} goes through more than {MAX_DEFINITIONS:,} names")
                continue
            highest = max((heights[used] for used in below), default=0)
            kind = self.kind(pending.pop())
            if kind is Kind.DEFINED:
                heights[top] = max(highest, 1) + 1 if self.live(self.body(top)) else 0
            else:
                heights[top] = 0 if kind is Kind.CONSTANT else highest + 1 + (kind is Kind.RECURRENT) * 2
        return heights[name]

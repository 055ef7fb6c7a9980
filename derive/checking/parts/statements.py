"""What was said before a step, as it was written: which formulas equal which, and which bound which."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from derive.checking.parts.differences import Goal
from derive.meaning.knowledge.domains import is_beside_the_point
from derive.meaning.knowledge.functionals import is_hidden
from derive.meaning.knowledge.heads import head_of, is_bare, is_numeric
from derive.meaning.knowledge.records import Premise
from derive.meaning.knowledge.slots import placed
from derive.meaning.knowledge.store import Knowledge
from derive.meaning.leibniz import has_derivative
from derive.meaning.names import names_in, parts_of
from derive.meaning.survey import Survey
from derive.meaning.trees import OPPOSITE, joined, neighbours, stems, unbracketed
from derive.syntax.tree import EMPTY, Node

MAX_LINKS = 4
Forms = dict[Node, tuple[str, ...]]  # each with the statements that lead to it


@dataclass(frozen=True)
class Statements:
    knowledge: Knowledge
    before: int  # a serial: the step's own chain says nothing of it
    whole: Survey  # of the step

    def _said(self, names: Iterable[str]) -> list[Premise]:
        said = self.knowledge.premises_on(names)
        return [premise for premise in said if not is_beside_the_point(premise, self.whole, self.knowledge)]

    def forms(self, node: Node, goal: Goal) -> Forms:
        """All that equals it; or for a bound, all that is at least as large."""
        found: Forms = {node: ()}
        if goal.is_moved and node.text in goal.bound:
            return found
        # An equation may hold at one point only. One that works a definition out holds everywhere.
        pending = [node] if not goal.is_moved or any(self._definition(node)) else []
        for known in pending:
            for other, latex in (*self._definition(known), *self._stated(known, goal)):
                if other not in found and len(found[known]) < MAX_LINKS:
                    found[other] = (*found[known], latex)
                    pending.append(other)
        return found

    def path(self, goal: Goal) -> tuple[str, ...] | None:
        above = self.forms(goal.left, goal)
        equal = self.forms(goal.right, goal.of(goal.left, goal.right, is_increasing=False))
        return min(((*above[node], *equal[node]) for node in above if node in equal), key=len, default=None)

    def bounds(self, node: Node, signs: tuple[str, ...]) -> Iterator[tuple[Node, Premise]]:
        """What it has been said to stand in one of those relations to, the latest first."""
        for premise in reversed(self._said(stems(node))):
            if premise.kind == "equation" and not premise.quality and premise.place.serial < self.before:
                left, sign, right = (*map(unbracketed, premise.node.children), EMPTY, EMPTY, EMPTY)[:3]
                if left == node and sign.text in signs:
                    yield right, premise
                elif right == node and OPPOSITE.get(sign.text) in signs:
                    yield left, premise

    def is_derived(self, goal: Goal) -> bool:
        """Whether earlier steps came to just that."""
        said = self._said((*stems(goal.left), *stems(goal.right)))
        sides = {goal.left, goal.right}
        return any(one.is_derived and set(map(unbracketed, one.node.children[::2])) == sides for one in said)

    def value_of(self, call: Node) -> tuple[Node, str] | None:
        """The latest formula for a function, at these arguments."""
        head = head_of(call)
        if head is None or not head.parameters:
            return None
        defined = self.knowledge.definition(placed(self.knowledge, head).name)
        found = [(defined.place.serial, defined.head, defined.body, defined.latex)] if defined else []
        for premise in self._said([head.name.stem]):
            left, sign, right = (*premise.node.children, EMPTY, EMPTY, EMPTY)[:3]
            if premise.kind == "equation" and sign.text == "=" and not premise.details and (own := head_of(left)):
                found.append((premise.place.serial, own, right, premise.latex))
        for serial, own, body, latex in sorted(found, key=lambda one: -one[0]):
            is_same = (own.name, own.brackets, len(own.parameters)) == (head.name, head.brackets, len(head.parameters))
            if is_same and serial < self.before and body.kind != "error" and not is_numeric(body):
                changes = {old: new for old, new in zip(own.parameters, head.parameters, strict=True) if old != new}
                if changes and (not defined or body is not defined.body or _is_captured(changes, body, self.knowledge)):
                    return None  # an equation may hold only where it was stated
                if defined and any(is_hidden(self.knowledge, defined, old) for old in changes):
                    return None
                return _renamed(body, changes), latex
        return None

    def _definition(self, node: Node) -> Iterator[tuple[Node, str]]:
        head = head_of(node)
        defined = head and self.knowledge.definition(placed(self.knowledge, head).name)
        if head and defined and not defined.is_example and defined.body.kind != "error":
            is_same = (defined.name.indices, defined.parameters) == (head.name.indices, head.parameters)
            if is_same and defined.place.serial < self.before:
                yield unbracketed(defined.body), defined.latex

    def _stated(self, node: Node, goal: Goal) -> Iterator[tuple[Node, str]]:
        for premise in reversed(self._said(stems(node))):
            if premise.quality or premise.kind == "case" or premise.place.serial >= self.before:
                continue
            if premise.node.kind != "chain" or len(premise.node.children) != 3:
                continue
            low, sign, high = map(unbracketed, premise.node.children)
            if (goal.is_moved or goal.bound) and (premise.details or goal.bound & {low.text, high.text}):
                continue
            if goal.is_moved and (is_bare(low) or is_bare(high)):
                continue
            if low == node and (sign.text == "=" or (goal.is_bound and sign.text in ("<", r"\le"))):
                yield high, premise.latex
            elif high == node and (sign.text == "=" or (goal.is_bound and sign.text in (">", r"\ge"))):
                yield low, premise.latex


def calls_in(side: Node) -> list[Node]:
    """Those that stand under no derivative."""
    pairs = () if has_derivative(side) else neighbours(side.walk())
    return [joined("product", pair) for pair in pairs if pair[1].text == "()" and parts_of(pair[0])]


def _is_captured(changes: dict[Node, Node], body: Node, knowledge: Knowledge) -> bool:
    """Whether a new argument is in the formula already, or an old one may be hidden in a name there."""
    hidden = (knowledge.definition(name) for name in names_in(body))
    return not set(body.walk()).isdisjoint(changes.values()) or any(one and not one.parameters for one in hidden)


def _renamed(node: Node, changes: dict[Node, Node]) -> Node:
    if node in changes or not node.children or (node.kind == "prime" and parts_of(node)):
        return changes.get(node, node)
    return replace(node, children=tuple(_renamed(child, changes) for child in node.children))

"""What was said before a step, as it was written: which formulas equal which, and which bound which."""

from collections.abc import Iterator
from dataclasses import dataclass

from derive.checking.parts.differences import Goal
from derive.meaning.knowledge.heads import head_of, is_bare
from derive.meaning.knowledge.slots import placed
from derive.meaning.knowledge.store import Knowledge
from derive.meaning.trees import stems, unbracketed
from derive.syntax.tree import Node

MAX_LINKS = 4
Forms = dict[Node, tuple[str, ...]]  # each with the statements that lead to it


@dataclass(frozen=True)
class Statements:
    knowledge: Knowledge
    before: int  # a serial: the step's own chain says nothing of it

    def forms(self, node: Node, goal: Goal) -> Forms:
        """All that equals it; or for a bound, all that is at least as large."""
        found: Forms = {node: ()}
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

    def is_derived(self, goal: Goal) -> bool:
        """Whether earlier steps came to just that."""
        said = self.knowledge.premises_on(stems(goal.left))
        sides = {goal.left, goal.right}
        return any(one.is_derived and set(map(unbracketed, one.node.children[::2])) == sides for one in said)

    def _definition(self, node: Node) -> Iterator[tuple[Node, str]]:
        head = head_of(node)
        defined = head and self.knowledge.definition(placed(self.knowledge, head).name)
        if head and defined and not defined.is_example and defined.body.kind != "error":
            is_same = (defined.name.indices, defined.parameters) == (head.name.indices, head.parameters)
            if is_same and defined.place.serial < self.before:
                yield unbracketed(defined.body), defined.latex

    def _stated(self, node: Node, goal: Goal) -> Iterator[tuple[Node, str]]:
        for premise in reversed(self.knowledge.premises_on(stems(node))):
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

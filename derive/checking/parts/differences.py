"""The smaller relations from which a relation follows, since its sides differ only there."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from derive.meaning import ranges, vocabulary
from derive.meaning.leibniz import has_derivative, is_subscripted_operator, split_fraction
from derive.meaning.names import is_bold, parts_of
from derive.meaning.trees import (
    ONE,
    ZERO,
    core,
    factors,
    first_side,
    joined,
    stems,
    terms_of,
    unbracketed,
    unscripted,
    unsigned,
)
from derive.syntax.tree import EMPTY, Node

Unit = tuple[Node, ...]  # a factor, with what it is applied to
BINDING = frozenset({*ranges.OVER, r"\int", "lim"})
INCREASING = frozenset({r"\sum", "max", "min", "log", "ln", "exp"})


@dataclass(frozen=True, slots=True)
class Goal:
    """`left = right`, or `left ≤ right`."""

    left: Node
    right: Node
    is_bound: bool = False
    bound: frozenset[str] = frozenset()  # the letters that the operators around it run over
    is_moved: bool = False  # it stands under a derivative, so it must hold everywhere
    kept: tuple[Node, ...] = ()  # factors that were left out as not negative

    def of(self, *sides: Node, is_increasing: bool = True) -> "Goal":
        left, right = map(unbracketed, sides)
        return replace(self, left=left, right=right, is_bound=self.is_bound and is_increasing)


def splits(goal: Goal, is_positive: Callable[[Node], bool]) -> Iterator[list[Goal]]:
    """The goal holds if all of any one list do."""
    left, right = goal.left, goal.right
    kinds = {left.kind, right.kind}
    if "sum" in kinds:
        yield from _of_sums(goal)
    elif kinds == {"signed"} and left.text == right.text == "-":
        yield [
            goal.of(right.children[0], left.children[0]) if goal.is_bound else goal.of(*map(unsigned, (left, right)))
        ]
    elif "product" in kinds:
        yield from _of_products(goal, is_positive)
    elif (left.kind, left.text, len(left.children)) == (right.kind, right.text, len(right.children)):
        yield from _of_children(goal, is_positive)


def _of_sums(goal: Goal) -> Iterator[list[Goal]]:
    left, right = _terms(goal.left), _terms(goal.right)
    if left is None or right is None:
        return
    shared = Counter(left) & Counter(right)
    left, right = _without(left, shared), _without(right, shared)
    if len(left) == len(right) > 1:
        yield [goal.of(*pair) for pair in zip(left, right, strict=True)]
    if shared:
        yield [goal.of(*(joined("sum", own) if own else ZERO for own in (left, right)))]


def _without(nodes: Sequence[Node], shared: Counter[Node]) -> list[Node]:
    left = shared.copy()
    return [node for node in nodes if left.subtract([node]) or left[node] < 0]


def _terms(side: Node) -> Sequence[Node] | None:
    """None if an operator in one may reach over the next."""
    terms = terms_of(side)
    for place, term in enumerate(terms[:-1]):
        row = factors(unsigned(term))
        for head in filter(_binds, row):
            letters = _letters(head)
            if any(ranges.has_free(later, text) for later in terms[place + 1 :] for text in letters):
                return None
            if core(head).text == r"\int" and not ranges.differential_in(row):
                return None
    return terms if all(unsigned(term).kind != "symbol" for term in terms) else None


def _binds(node: Node) -> bool:
    is_word = core(node).kind == "word"
    return core(node).text in BINDING and (node.kind == "script" or not is_word)


def _letters(head: Node) -> frozenset[str]:
    below = unscripted(head)[1]
    return frozenset(ranges.indices_of(head) or stems(first_side(below)))


def _is_moment(node: Node) -> bool:
    return (parts := parts_of(node)) is not None and vocabulary.moment_of(parts.stem) is not None


def _is_derivative(node: Node) -> bool:
    return is_subscripted_operator(node) or ((found := split_fraction(node)) is not None and found.body is EMPTY)


def units(side: Node) -> list[Unit]:
    r"""What an operator may reach over is one unit with it, so that `\sum_i a b_i` is never taken apart."""
    row = list(factors(side))
    found: list[Unit] = []
    while row:
        head, is_called = row[0], len(row) > 1 and core(row[1]).kind == "group" and core(row[1]).text in "()[]{}"
        is_word = core(head).kind == "word" and vocabulary.is_function(core(head).text)
        is_open = _binds(head) or _is_derivative(head) or ((is_word or _is_moment(head)) and not is_called)
        is_open |= head.kind == "symbol" or (head.kind == "operator" and head.text not in (r"\cdot", r"\times"))
        if head.kind == "operator" and (is_open or (_has_an_array(row) and any(map(_has_an_array, found)))):
            return [factors(side)]
        count = len(row) if is_open else 2 if is_called and (parts_of(head) or split_fraction(head)) else 1
        found += [tuple(row[:count])] * (head.kind != "operator")
        del row[:count]
    return found


def _has_an_array(nodes: Sequence[Node]) -> bool:
    """Between two arrays, a dot or a cross is a product of its own kind."""
    return any(is_bold(stem) for node in nodes for stem in stems(node))


def _row(some: Sequence[Unit]) -> Node:
    return joined("product", [node for unit in some for node in unit]) if some else ONE


def _of_products(goal: Goal, is_positive: Callable[[Node], bool]) -> Iterator[list[Goal]]:
    left, right = units(goal.left), units(goal.right)
    if len(left) == len(right) == 1:
        yield from _of_operands(goal, left[0], right[0])
        return
    if goal.is_bound:
        whole = [[_row([unit]) for unit in side] for side in (left, right)]
        shared = Counter(filter(is_positive, whole[0])) & Counter(whole[1])
        if shared:
            rest = ([factors(node) for node in _without(side, shared)] for side in whole)
            yield [replace(goal.of(*map(_row, rest)), kept=(*goal.kept, *shared))]
            return
    count = len(left) + len(right)
    for end in (0, -1):  # the factors may be matrices, and keep their order
        while min(len(left), len(right)) > 1 and left[end] == right[end]:
            del left[end], right[end]
    if len(left) + len(right) < count:
        yield [goal.of(_row(left), _row(right), is_increasing=False)]
    if len(left) == len(right) > 1:
        yield [goal.of(_row([one]), _row([other]), is_increasing=False) for one, other in zip(left, right, strict=True)]


def _of_operands(goal: Goal, left: Unit, right: Unit) -> Iterator[list[Goal]]:
    head = left[0]
    if head != right[0] or min(len(left), len(right)) < 2 or any(node.kind == "operator" for node in (head, left[1])):
        return
    operands, sign = [joined("product", unit[1:]) for unit in (left, right)], core(head).text
    if not _binds(head) and not _is_moment(head) and any(len(units(operand)) > 1 for operand in operands):
        return  # how far it reaches is open
    if any(operand.kind == "script" and core(operand).kind == "group" for operand in operands) and not _binds(head):
        if unscripted(operands[0])[1:] != unscripted(operands[1])[1:]:
            return
        operands, sign = list(map(core, operands)), ""  # the script is on the value
    if _is_moment(head) and not _binds(head) and len(units(operands[0])) > 1:
        return
    is_mean = (parts := parts_of(head)) is not None and vocabulary.moment_of(parts.stem) == "mean" and bool(sign)
    is_increasing = is_mean or (sign in INCREASING and (_binds(head) or not head.children))
    letters = _letters(head) if _binds(head) or _is_moment(head) else frozenset()
    if sign == r"\int":
        letters = frozenset(stems(left[-1]))
    inner = goal.of(*operands, is_increasing=is_increasing)
    yield [replace(inner, bound=goal.bound | letters, is_moved=goal.is_moved or has_derivative(head) or sign == "lim")]


def _of_children(goal: Goal, is_positive: Callable[[Node], bool]) -> Iterator[list[Goal]]:
    left, right = goal.left, goal.right
    pairs = [pair for pair in zip(left.children, right.children, strict=True) if pair[0] != pair[1]]
    is_first = len(pairs) == 1 and pairs[0][0] is left.children[0]
    if parts_of(left) and not (is_first and left.kind == "script" and unscripted(left)[1] is EMPTY):
        return
    if left.kind == "fraction" and (found := [split_fraction(left), split_fraction(right)]) != [None, None]:
        if found[0] and found[1] and found[0].variables == found[1].variables:
            yield [replace(goal.of(found[0].body, found[1].body, is_increasing=False), is_moved=True)]
    elif left.kind == "fraction" and is_first and goal.is_bound and is_positive(left.children[1]):
        yield [replace(goal.of(*pairs[0]), kept=(*goal.kept, left.children[1]))]
    elif left.kind == "script" and is_first and core(left).text in ("‖‖", "||"):
        if core(right).text == core(left).text:
            yield [goal.of(core(left).children[0], core(right).children[0], is_increasing=False)]
    elif left.kind == "script" and (not is_first or core(left).text in (".|", "[]")):
        return
    elif left.kind in ("fraction", "root", "script", "group", "list", "matrix", "row") and pairs:
        yield [goal.of(*pair, is_increasing=left.kind == "root" and is_first) for pair in pairs]

"""Two optima over the same variables, whatever those are, are equal where their objectives are."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from derive.checking.parts.differences import Goal, units
from derive.meaning.trees import bracketed, core, factors, joined, stems, terms_of, unscripted, unsigned
from derive.syntax.tree import EMPTY, Node

WORDS = ("min", "max", "argmin", "argmax")
LOGARITHMS = frozenset({"log", "ln"})


@dataclass(frozen=True, slots=True)
class _Optimum:
    word: str
    below: Node
    objective: Node
    scales: tuple[Node, ...]  # the factors before it
    is_negated: bool

    @property
    def is_greatest(self) -> bool:
        return self.word.endswith("max") != self.is_negated


def by_objectives(goal: Goal, is_positive: Callable[[Node], bool]) -> Iterator[list[Goal]]:
    left, right = _optimum(goal.left), _optimum(goal.right)
    if not (left and right) or left.below != right.below or not all(map(is_positive, left.scales + right.scales)):
        return
    inner = replace(goal, bound=goal.bound | set(stems(left.below)), is_moved=True)
    are_points = [one.word.startswith("arg") for one in (left, right)]
    if not any(are_points) and left.is_greatest == right.is_greatest:
        yield [replace(inner.of(_value(left), _value(right)), kept=goal.kept + left.scales + right.scales)]
    elif all(are_points) and not goal.is_bound and not any(one.scales or one.is_negated for one in (left, right)):
        left, right = (_unscaled(one, is_positive) for one in (left, right))
        inner = replace(inner, kept=goal.kept + left.scales + right.scales)
        for own, other in ((left, right), (right, left)):
            if own.is_greatest and _has_a_logarithm(other) and not _has_a_logarithm(own):
                yield [inner.of(joined("product", [Node("word", "log"), bracketed(own.objective)]), _gain(other))]
        yield [inner.of(_gain(left), _gain(right))]


def _optimum(side: Node) -> _Optimum | None:
    """One that is the whole side. It reaches over the later terms, unless something stands before it."""
    first, *later = terms_of(side)
    row = factors(unsigned(first))
    place = next((place for place, node in enumerate(row) if core(node).text in WORDS), None)
    if place is None or first.text in (r"\pm", r"\mp") or (later and (place or first.kind == "signed")):
        return None
    base, below, above = unscripted(row[place])
    terms = [joined("product", row[place + 1 :])] * (place + 1 < len(row)) + later
    is_repeated = any(node.text in WORDS for term in later for node in term.walk())
    if below is EMPTY or above is not EMPTY or is_repeated or not terms:
        return None
    scales = tuple(node for node in row[:place] if node.text != r"\cdot")
    if not set(stems(below)).isdisjoint(stem for node in scales for stem in stems(node)):
        return None
    return _Optimum(base.text, below, joined("sum", terms), scales, first.kind == "signed")


def _value(best: _Optimum) -> Node:
    value = joined("product", [*best.scales, bracketed(best.objective)]) if best.scales else best.objective
    return _negative(value) if best.is_negated else value


def _unscaled(best: _Optimum, is_positive: Callable[[Node], bool]) -> _Optimum:
    r"""Without the `\frac{1}{n}` that it opens with, which does not move its best point."""
    body = unsigned(best.objective)
    first, *rest = units(body)
    is_a_scale = first[0].kind == "fraction" and set(stems(first[0])).isdisjoint(stems(best.below))
    if not (rest and len(first) == 1 and is_a_scale and is_positive(first[0])):
        return best
    kept = joined("product", [node for unit in rest for node in unit])
    return replace(best, objective=kept if body is best.objective else _negative(kept), scales=first)


def _gain(best: _Optimum) -> Node:
    return best.objective if best.is_greatest else _negative(best.objective)


def _negative(node: Node) -> Node:
    return Node("signed", "-", (bracketed(node),), *node.span)


def _has_a_logarithm(best: _Optimum) -> bool:
    return any(node.text in LOGARITHMS for node in best.objective.walk())

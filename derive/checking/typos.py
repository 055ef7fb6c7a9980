"""Slips of the pen that a formula shows by itself, whatever it means."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from derive.checking.indices import FOLDS, swapped_index
from derive.checking.patterns import out_of_step
from derive.errors import NotationError
from derive.meaning import conventions
from derive.meaning.names import lone_name
from derive.meaning.outline.steps import Side, Step
from derive.meaning.trees import core, factors, neighbours, stems, unscripted
from derive.syntax.tree import EMPTY

# A formatter of Markdown turns an underscore into a star.
_AN_INDEX = re.compile(r"(\*?)\{\s*(?:[ijkt]{1,2}|[ijknt]\s*[-+]\s*1|[ijk],\s*[ijk]|\d\d?|n)\s*\}")
_LOST_BACKSLASH = re.compile(
    r"(?<![\\\w{-])(?:(?:[dt]?frac|sqrt|hat|bar|tilde|overline|math(?:bf|bb|cal|rm)|boldsymbol|operatorname)(?=\{)"
    r"|(?:sum|prod)(?=_\{\s*\w\s*=))"
)
_STARRED_LIMIT = re.compile(r"\\(?:sum|prod)(\*)\{[^{}]*(?:=|\\in\b)")


@dataclass(frozen=True, slots=True)
class Typo:
    error: NotationError
    outcome: str = "the indices agree"  # of its fix


def typo_in(step: Step) -> Typo | None:
    sides = (step.right,) if step.is_later or not step.relation else (step.left, step.right)
    for side in sides:
        if error := out_of_step(side.node, side.formula.latex):
            return Typo(error)
        lost = _lost_partial(side, step), _lost_caret(side), _lost_script(side, step), _starred_limit(side)
        if typo := next(chain(_lost_backslash(side), *lost), None):
            return typo
    return Typo(error) if (error := swapped_index(step)) else None


def _lost_partial(side: Side, step: Step) -> Iterator[Typo]:
    r"""`\frac{\partial f}{x_i}`. A set of subgradients may well be divided."""
    for top, bottom in (node.children for node in side.node.walk() if node.kind == "fraction"):
        if factors(top)[0].text != r"\partial" or not lone_name(bottom) or bottom.text in conventions.COUNT:
            continue
        if step.relation not in (r"\in", r"\subset") and not step.knowledge.has_said("subgradient"):
            written = side.formula.latex[slice(*bottom.span)]
            fix = (bottom.span, rf"\partial {written}") if written[:1] != "{" else None
            error = NotationError("this derivative has a ∂ above and none below", bottom.span, fix=fix)
            yield Typo(error, "it is a derivative")


def _lost_caret(side: Side) -> Iterator[Typo]:
    r"""`\sum_{i=1}{n} x_i`."""
    latex = side.formula.latex
    for head, count in neighbours(side.node.walk()):
        _, below, above = unscripted(head)
        has_a_start = below.kind == "chain" and below.children[1].text == "=" and below.children[2].kind == "number"
        if core(head).text in FOLDS and has_a_start and above is EMPTY and count.kind == "name":
            written = latex[head.end : count.end]
            if written == f"{{{count.text}}}" and count != below.children[0] and count.end < side.node.end:
                span, message = (head.end, count.end), f"the upper limit {count.text} is typed as a factor"
                yield Typo(NotationError(message, span, fix=(span, f"^{written}")), "it is the limit")


def _lost_script(side: Side, step: Step) -> Iterator[Typo]:
    r"""`w{ij}`, beside a `w_{ij}`."""
    for name, _ in neighbours(side.node.walk()):
        if name.kind == "name" and (braces := _AN_INDEX.match(side.formula.latex, name.end)):
            scripts = (unscripted(node) for one in (step.left, step.right) for node in one.node.walk())
            own = [(below, above) for base, below, above in scripts if base == name]
            marks = {"_" for below, _ in own if below is not EMPTY}
            marks |= {"^" for _, above in own if not conventions.INDEX.isdisjoint(stems(above))}
            if marks:
                fix = (braces.span(), max(marks) + braces[0].removeprefix("*"))
                yield Typo(NotationError("this index is typed as a factor", braces.span(), fix=fix), "it is an index")


def _starred_limit(side: Side) -> Iterator[Typo]:
    r"""`\sum*{i=1}^n`."""
    if found := _STARRED_LIMIT.search(side.formula.latex, *side.node.span):
        error = NotationError("this lower limit is typed as a factor", found.span(1), fix=(found.span(1), "_"))
        yield Typo(error, "it is the limit")


def _lost_backslash(side: Side) -> Iterator[Typo]:
    """`frac{a}{b}`, which is set as four letters and a product."""
    found = _LOST_BACKSLASH.search(side.formula.latex, *side.node.span)
    if found and any(node.start == found.start() and node.kind != "text" for node in side.node.walk()):
        fix = (found.span(), f"\\{found[0]}")
        yield Typo(NotationError("this command has lost its backslash", found.span(), fix=fix), "it is a command")

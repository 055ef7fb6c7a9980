"""Indices and bound names that cannot be right, whatever the formula means."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise

from derive.errors import NotationError
from derive.meaning import conventions
from derive.meaning.knowledge.store import Knowledge
from derive.meaning.names import letter, lone_name, name_of, names_in, parts_of
from derive.meaning.outline.steps import Side, Step
from derive.meaning.ranges import has_free, indices_of
from derive.meaning.survey import Survey
from derive.meaning.trees import core, first_side, is_argument, items, joined, mentions, neighbours, spell, unscripted
from derive.syntax.tree import EMPTY, Node

FOLDS = (r"\sum", r"\prod")


def index_fault(step: Step, side: Side) -> NotationError | None:
    heads = _folds(side.node)
    found = (
        *_running_to_itself(heads, step),
        *_bound_twice(side),
        *_unused(side, heads, step.knowledge),
        *_only_the_last(step, side, heads),
        *_given_itself(side.node),
    )
    return next(iter(found), None)


def _folds(side: Node) -> list[Node]:
    return [node for node in side.walk() if node.kind == "script" and core(node).text in FOLDS]


def _running_to_itself(heads: list[Node], step: Step) -> Iterator[NotationError]:
    r"""`\sum_{m=1}^m`."""
    for head in heads:
        _, below, above = unscripted(head)
        if below.kind == "chain" and above.kind == "name" and above == below.children[0]:
            count = above.text.upper()
            is_in_use = any(mentions(side.node, count) for side in (step.left, step.right))
            fix = (above.span, count) if is_in_use and count != above.text else None
            yield NotationError(f"{above.text} is both the index and its own upper limit", above.span, fix=fix)
        elif below.kind == "chain" and below.children[0].kind == "name" and below.children[1].text == "=":
            if below.children[2] == below.children[0]:
                yield NotationError(f"{below.children[0].text} starts from itself here", below.children[2].span)


def _bound_twice(side: Side) -> Iterator[NotationError]:
    r"""`\sum_{i=1}^n \sum_{i=1}^m a_{ij}`."""
    bound = {index for head in _folds(side.node) for index in indices_of(head)}
    for outer, inner in neighbours(side.node.walk()):
        if core(outer).text in FOLDS and core(inner).text in FOLDS and len(own := indices_of(inner)) == 1:
            later = (node.text for node in _subscripts(side.node) if node.start >= inner.end)
            free = sorted(conventions.ENTRY_INDEX.intersection(later) - bound)
            index = first_side(unscripted(inner)[1])
            if tuple(own) == tuple(indices_of(outer)) and free and index.kind == "name":
                message = f"this and the one before it both run over {own[0]}, and nothing runs over {free[0]}"
                yield NotationError(message, index.span, fix=(index.span, free[0]))


def miscounted(step: Step) -> NotationError | None:
    """An idle index that plainly counts, in an equation. A bound may well put one term for each."""
    error = idle_index(step, _counts) if step.relation in ("=", ":=", r"\leftarrow", "") else None
    return error if error and error.span and step.right.formula.latex[slice(*error.span)].islower() else None


def _counts(head: Node) -> bool:
    below = unscripted(head)[1]
    return below.kind == "chain" and below.children[0].text in conventions.INDEX | {"s"}


def idle_index(step: Step, is_wanted: Callable[[Node], bool] = bool) -> NotationError | None:
    r"""A sum whose terms lack its index, and are members by another that is free there: `\sum_{s<t} e(t)`."""
    side, knowledge = step.right.node, step.knowledge
    heads = _folds(side)
    bound = {index for head in heads for index in indices_of(head)}
    for row in (node for node in side.walk() if node.kind == "product"):
        for place, head in enumerate(row.children[:-1]):
            if head not in heads or len(indices := indices_of(head)) != 1:
                continue
            body, index = joined("product", row.children[place + 1 :]), indices[0]
            if _is_over_wholes(head) or not is_wanted(head) or _is_over_the_other(head, body):
                continue
            if any(node.text == index.rstrip("'") and node.start >= head.end for node in side.walk()):
                continue
            if any(knowledge.definition(name) and not name.indices for name in names_in(body)):
                continue
            arguments = [inside for own in Survey((body,)).applied.values() for node in own for inside in items(node)]
            others = (conventions.INDEX | {index.upper(), index.lower()}) - bound - {"n", "m"}
            strays = [node for node in (*_subscripts(body), *arguments) if node.text in others]
            if strays:  # the upper limit is the likeliest to be typed for the index, and the time the least
                stray = max(strays, key=lambda node: (node == unscripted(head)[2], node.text != "t"))
                return _stray(step.right, head, body, stray)
    return None


def _is_over_the_other(head: Node, body: Node) -> bool:
    r"""`\prod_{i \ne j} m_j` runs over j."""
    _, sign, other = (*unscripted(head)[1].children, EMPTY, EMPTY, EMPTY)[:3]
    return sign.text == r"\ne" and other.kind == "name" and mentions(body, other.text)


def swapped_index(step: Step) -> NotationError | None:
    r"""`y_i = \sum_{i=1}^n a_{ij} x_j`: the sum takes the index of the left side, and nothing takes the other."""
    name, side = lone_name(step.left.node), step.right.node
    heads = _folds(side)
    if name is None or step.relation not in ("=", ":=") or len(heads) != 1:
        return None
    below = unscripted(heads[0])[1]
    index = below.children[0] if below.kind == "chain" and below.children[1].text == "=" else below
    used = {node.text for node in _subscripts(side) if node.start >= heads[0].end}
    free = [text for text in used & conventions.ENTRY_INDEX if not mentions(step.left.node, text)]
    if index.kind != "name" or index not in name.indices or len(free) != 1 or mentions(heads[0], free[0]):
        return None
    message = f"this runs over {index.text}, which the left side fixes, and nothing runs over {free[0]}"
    is_bare = step.right.formula.latex[slice(*index.span)] == index.text
    return NotationError(message, index.span, fix=(index.span, free[0]) if is_bare else None)


def _stray(side: Side, head: Node, body: Node, stray: Node) -> NotationError:
    """The fix puts the index in every place of the stray one, unless plainly the sum has the wrong letter."""
    text, index = side.formula.latex, indices_of(head)[0]
    message = f"this runs over {index}, but its terms have {stray.text} and no {index}"
    spans = sorted({node.span for node in body.walk() if node == stray and text[slice(*node.span)] == stray.text})
    _, below, above = unscripted(head)
    own = first_side(below)
    outside = text[: head.start] + text[body.end :]
    is_unused = not re.search(rf"(?<![A-Za-z\\]){re.escape(stray.text)}(?![A-Za-z])", outside) and stray != above
    if is_unused and (len(spans) > 1 or above.text == stray.text.upper()) and text[slice(*own.span)] == index:
        return NotationError(message, stray.span, fix=(own.span, stray.text))
    between = (text[end:start] for (_, end), (start, _) in pairwise(spans))
    typed = index + " " * (len(index) > 1)
    spans *= index in conventions.INDEX | conventions.SPARE_INDEX  # no term is indexed by a set
    fix = ((spans[0][0], spans[-1][1]), "".join(typed + part for part in (*between, "")).strip()) if spans else None
    words = f'with "{index}" for each "{stray.text}"' * (len(spans) > 1)
    return NotationError(message, stray.span, fix=fix, fix_in_words=words)


def _only_the_last(step: Step, side: Side, heads: list[Node]) -> Iterator[NotationError]:
    r"""A name given as `\sum_{n=1}^N x_N`. A bound in a proof may well put the last term for each."""
    if step.role == "definition" and side is step.right and (error := idle_index(step)) and error.span:
        if side.formula.latex[slice(*error.span)] in (unscripted(head)[2].text for head in heads):
            yield error


def _is_over_wholes(head: Node) -> bool:
    r"""`\sum_{\tau \in D}`: the steps of a trajectory, or the parts of an example, seldom carry its name."""
    return indices_of(head)[0] not in conventions.ENTRY_INDEX and any(node.text == r"\in" for node in head.walk())


def _unused(written: Side, heads: list[Node], knowledge: Knowledge) -> Iterator[NotationError]:
    r"""A sum whose terms lack its own index and have another that nothing binds: `\sum_j \exp(z_i)`."""
    side = written.node
    bound = {index for head in heads for index in indices_of(head)}
    for row in (node for node in side.walk() if node.kind == "product"):
        for place, head in enumerate(row.children):
            if head not in heads or len(indices := indices_of(head)) != 1 or indices[0] not in conventions.INDEX:
                continue
            body = joined("product", row.children[place + 1 :])
            later = (node for node in side.walk() if node.start >= row.end and node.kind == "name")
            if has_free(body, indices[0]) or any(node.text == indices[0] for node in later) or _is_over_wholes(head):
                continue
            if any(knowledge.definition(name) and not name.indices for name in names_in(body)):
                continue  # a defined name may carry the index inside it
            free = [text for text in sorted(conventions.ENTRY_INDEX) if text not in bound and not has_free(head, text)]
            if stray := next((name for text in free for name in _subscripts(body) if name.text == text), None):
                yield _stray(written, head, body, stray)


def _subscripts(body: Node) -> list[Node]:
    found: list[Node] = []
    for node in body.walk():
        if node.kind == "script" and (parts := parts_of(node)) and not parts.stem.startswith((r"\bar", r"\mu", "d")):
            found += name_of(parts).indices
    return found


def _is_labelled(node: Node) -> bool:
    r"""`s_{rain}` is one value, which may well follow itself."""
    name = lone_name(node)
    return name is not None and bool(node.children) and not name.patterns


def _given_itself(side: Node) -> Iterator[NotationError]:
    r"""`p(x_t \mid x_t)` as a factor."""
    for row in (node.children for node in side.walk() if node.kind == "product" and len(node.children) > 2):
        for head, bracket in pairwise(row):
            if letter(core(head).text) in ("p", "q", "P", r"\pi") and is_argument(bracket):
                drawn, *given = items(core(bracket).children[0], ("|",)) or (bracket,)
                again = [node for part in given for node in items(part) if node == drawn and lone_name(node)]
                if again and not mentions(head, core(drawn).text) and not _is_labelled(drawn):
                    yield NotationError(f"{spell(drawn)} is given itself here", again[0].span)

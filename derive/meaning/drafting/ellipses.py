r"""Patterns with dots: `x_1 + \cdots + x_n` is a sum over a general term, if every term shown fits it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from derive.errors import PatternError
from derive.meaning.choices import Trait
from derive.meaning.conventions import EXPECTATION, LAST_INDEX
from derive.meaning.drafting.draft import Draft, Function, Run
from derive.meaning.drafting.drafter import Drafter
from derive.meaning.drafting.progressions import INDEX, progression_in
from derive.meaning.names import is_bold, is_capital, letter
from derive.meaning.trees import (
    ONE,
    ZERO,
    bracketed,
    core,
    factors,
    is_dots,
    items,
    joined,
    relation,
    scripted,
    spell,
    stems,
    swap,
    terms_of,
    unbracketed,
    unscripted,
    unsigned,
)
from derive.syntax.tree import EMPTY, Node

SECOND_INDEX = Node("name", r"\kappa")


def _no_pattern(nodes: Sequence[Node]) -> PatternError:
    return PatternError(
        r"cannot tell the general term of this pattern of dots; write it with \sum or \prod",
        (nodes[0].start, nodes[-1].end),
    )


def _general(first: Node, last: Node, index: Node, ends: set[tuple[Node, Node]]) -> Node | None:
    """The two terms with `index` wherever they differ; `ends` gets each pair that differed."""
    if first == last:
        return first
    if first.kind == "number" and first.text.isdigit():
        ends.add((first, last))
        return index
    if (first.kind, first.text, len(first.children)) != (last.kind, last.text, len(last.children)):
        return None
    children = [_general(one, other, index, ends) for one, other in zip(first.children, last.children, strict=True)]
    found = tuple(child for child in children if child is not None)
    return replace(first, children=found) if len(found) == len(children) else None


def _run(nodes: Sequence[Node], index: Node = INDEX) -> tuple[int, Node, Node, Node]:
    """Where the run before the dots starts, its general term, and the first and last value of its index."""
    gaps = [place for place, node in enumerate(nodes) if is_dots(node)]
    if len(gaps) != 1 or gaps[0] in (0, len(nodes) - 1):
        raise _no_pattern(nodes)
    gap = gaps[0]
    ends: set[tuple[Node, Node]] = set()
    term = _general(nodes[gap - 1], nodes[gap + 1], index, ends)
    if term is None or len(ends) != 1:
        raise _no_pattern(nodes)
    if nodes[gap].kind == "signed" and term.kind != "signed":
        raise _no_pattern(nodes)  # the signs may alternate
    ((low, high),) = ends
    start, value = gap - 1, int(low.text)
    while start and value and nodes[start - 1] == swap(term, index, Node("number", str(value - 1))):
        start, value = start - 1, value - 1
    # With the index bare, as in 1 + 3 + ... + n, a term before the run shows that the step is not 1.
    if start and (term == index or _general(nodes[start - 1], nodes[start], index, set()) is not None):
        raise _no_pattern(nodes)
    return start, term, Node("number", str(value)), high


def _with_two_subscripts(nodes: Sequence[Node]) -> list[Node]:
    """Beside `a_{1n}`, the subscript of `a_{11}` is a row and a column."""
    scripts = [unscripted(inner) for node in nodes for inner in node.walk() if inner.kind == "script"]
    paired = {base for base, below, _ in scripts if below.kind == "product" and len(below.children) == 2}

    def split(node: Node) -> Node:
        base, below, above = unscripted(node)
        if base in paired and below.kind == "number" and len(below.text) == 2:
            return scripted(base, joined("product", [replace(below, text=digit) for digit in below.text]), above)
        return replace(node, children=tuple(map(split, node.children))) if node.children else node

    return list(map(split, nodes)) if paired else list(nodes)


def _index_for(nodes: Sequence[Node]) -> Node:
    """Dots inside the terms will want a letter of their own."""
    has_dots = any(is_dots(inner) for node in nodes if not is_dots(node) for inner in node.walk())
    return SECOND_INDEX if has_dots else INDEX


def _closed(nodes: Sequence[Node], sign: str) -> list[Node]:
    index = _index_for(nodes)
    start, term, low, high = _run(nodes, index)
    gap = next(place for place, node in enumerate(nodes) if is_dots(node))
    limits = relation(index, "=", low)
    head = Node("script", "", (Node("symbol", sign), limits, high))
    whole = Node("product", "", (head, Node("group", "()", (term,))), nodes[start].start, nodes[gap + 1].end)
    return [*nodes[:start], Node("group", "[]", (whole,), whole.start, whole.end), *nodes[gap + 2 :]]


def with_dots_apart(node: Node) -> Node:
    r"""In `a_1 + a_2 \cdots + a_n`, a sign beside the dots was left out."""
    terms: list[Node] = []
    for term, following in zip(node.children, (*node.children[1:], EMPTY), strict=True):
        *row, last = factors(unsigned(term))
        if row and is_dots(row[0]) and not any(map(is_dots, (*row[1:], last))):
            parts = (row[0], joined("product", [*row[1:], last]))
            terms += [replace(term, children=(part,)) if term.kind == "signed" else part for part in parts]
        elif row and is_dots(last) and following is not EMPTY and term.kind == following.kind:
            parts = (joined("product", row), last)
            terms += [replace(term, children=(part,)) if term.kind == "signed" else part for part in parts]
        elif row and is_dots(last) and following is EMPTY and len(terms) > 1:
            own = joined("product", row)
            terms += [replace(term, children=(own,)) if term.kind == "signed" else own, last]
        else:
            terms.append(term)
    return node if len(terms) == len(node.children) else replace(node, children=tuple(terms))


def close_sum(drafter: Drafter, node: Node) -> Node:
    terms = _as_powers(_with_two_subscripts(node.children))
    try:
        return joined("sum", _closed(terms, r"\sum"))
    except PatternError:
        if (found := _stepped(terms) or _guessed(drafter, node.children, r"\sum")) is None:
            raise
        return joined("sum", found)


def _guessed(drafter: Drafter, terms: Sequence[Node], sign: str) -> list[Node] | None:
    found = progression_in(tuple(terms))
    if found is None or found.low < 0:
        return None
    if not found.is_sure:
        drafter.reading.traits.add(Trait.FOREIGN_WORD)
    head = Node("script", "", (Node("symbol", sign), relation(INDEX, "=", Node("number", str(found.low))), found.high))
    whole = Node("product", "", (head, bracketed(found.term, "()")), terms[0].start, terms[-1].end)
    return [*found.before, bracketed(whole), *found.after]


def _linear(node: Node) -> Counter[Node] | None:
    """An index such as `t + k - 1`, as how many times it has each letter, and 1."""
    counts: Counter[Node] = Counter()
    for term in terms_of(node):
        own, sign = unsigned(term), -1 if term.kind == "signed" else 1
        if own.kind != "name" and not (own.kind == "number" and own.text.isdigit() and len(own.text) < 6):
            return None
        counts[own if own.kind == "name" else ONE] += sign * (1 if own.kind == "name" else int(own.text))
    return counts


def _shifted(first: Node, last: Node, gaps: list[Counter[Node]], is_script: bool = False) -> Node | None:
    """The first term with the index added wherever the two differ. `gaps` gets how far apart they are there."""
    if first == last:
        return first
    low, high = _linear(first), _linear(last)
    if low is not None and high is not None and (is_script or "number" in (first.kind, last.kind)):
        high.subtract(low)
        gaps.append(high)
        moved = Node("sum", "", (*terms_of(first), INDEX))
        return moved if is_script else bracketed(moved, "()")
    if unscripted(last)[2].text == "2" and unscripted(first)[2] is EMPTY:  # a first power is not written
        first = scripted(*unscripted(first)[:2], ONE)
    if (first.kind, first.text, len(first.children)) != (last.kind, last.text, len(last.children)):
        return None
    pairs = enumerate(zip(first.children, last.children, strict=True))
    found = [_shifted(*pair, gaps, is_script or (first.kind == "script" and place > 0)) for place, pair in pairs]
    children = tuple(filter(None, found))
    return replace(first, children=children) if children and len(children) == len(found) else None


def _stepped(terms: Sequence[Node], sign: str = r"\sum") -> list[Node] | None:
    """A run that has no end, or no number at its start, or goes down. All that changes in it goes up or down by one."""
    dots = [place for place, node in enumerate(terms) if is_dots(node)]
    if len(dots) != 1 or dots[0] == 0 or _index_for(terms) != INDEX:
        return None
    gap, is_endless = dots[0], dots[0] == len(terms) - 1
    start = gap - 1 - is_endless
    gaps: list[Counter[Node]] = []
    ends = terms[start], terms[gap - 1 if is_endless else gap + 1]
    if start < 0 or (terms[gap].kind == "signed") != (ends[0].kind == "signed"):
        return None
    is_linear = sign != r"\sum" and all(_linear(unbracketed(end)) is not None for end in ends)
    first, last = map(unbracketed, ends) if is_linear else ends
    term = _shifted(first, last, gaps, is_linear)
    if term is not None and gaps and not is_endless and _goes_down(gaps[0]):
        term = _shifted(last, first, gaps := [], is_linear)
    counts = {frozenset((node, count) for node, count in one.items() if count) for one in gaps}
    if term is None or len(counts) != 1 or (is_endless and counts != {frozenset([(ONE, 1)])}):
        return None
    before = unbracketed(terms[start - 1]) if is_linear else terms[start - 1]
    if start and not _is_one_apart(before, first, is_linear) and _shifted(before, first, [], is_linear):
        return None  # its step is not 1
    if start and "signed" in (terms[start - 1].kind, ends[0].kind) and terms[start - 1].kind != ends[0].kind:
        return None  # its signs may alternate
    parts = [_times(count, node) for node, count in sorted(counts.pop(), key=lambda one: (-one[1], spell(one[0])))]
    high = Node("symbol", r"\infty") if is_endless else joined("sum", parts)
    head = Node("script", "", (Node("symbol", sign), relation(INDEX, "=", ZERO), high))
    whole = Node("product", "", (head, bracketed(term, "()")), ends[0].start, max(ends[1].end, terms[gap].end))
    return [*terms[:start], bracketed(whole), *terms[gap + 2 :]]


def _goes_down(gap: Counter[Node]) -> bool:
    """A letter is large beside a number."""
    letters = [count for node, count in gap.items() if count and node != ONE]
    return all(count < 0 for count in letters or [gap[ONE]])


def _is_one_apart(first: Node, second: Node, is_linear: bool) -> bool:
    gaps: list[Counter[Node]] = []
    is_alike = first != second and _shifted(first, second, gaps, is_linear) is not None
    return is_alike and all(abs(one[ONE]) == sum(map(abs, one.values())) == 1 for one in gaps)


def _times(count: int, node: Node) -> Node:
    size = Node("number", str(abs(count)))
    term = size if node == ONE else node if abs(count) == 1 else joined("product", [size, node])
    return term if count > 0 else Node("signed", "-", (term,))


def _as_powers(terms: Sequence[Node]) -> Sequence[Node]:
    r"""`1 + r + \dots + r^n` and `1 + 2 + 4 + \dots + 2^n` leave their first exponents unwritten."""
    gap = next(place for place, node in enumerate(terms) if is_dots(node))
    base, _, above = unscripted(terms[min(gap + 1, len(terms) - 1)])
    if above is EMPTY or not gap:
        return terms
    powers = {ONE: ZERO, base: ONE}
    if base.text.isdigit() and 1 < int(base.text) < 100:
        powers |= {Node("number", str(int(base.text) ** k)): Node("number", str(k)) for k in range(2, 8)}
    elif gap < 2 and terms[0] != base:
        return terms
    written = [scripted(base, EMPTY, powers[term]) if term in powers else term for term in terms[:gap]]
    return [*written, *terms[gap:]]


def close_product(drafter: Drafter, nodes: Sequence[Node]) -> Node:
    units: list[Node] = []
    for node in nodes:
        follows_name = units and units[-1].kind in ("name", "script") and node.kind == "group" and node.text == "()"
        is_applied = units and node.kind == "group" and (units[-1].kind == "word" or units[-1].text in EXPECTATION)
        if is_applied or (follows_name and units[-1] not in terms_of(node.children[0])):
            units[-1] = joined("product", [units[-1], node])
        elif node.kind != "operator":
            units.append(node)
        elif node.text not in (r"\cdot", r"\times", "*"):
            raise _no_pattern(nodes)
    try:
        closed = _closed(units, r"\prod")
    except PatternError:
        if is_dots(units[-1]) or _may_be_matrices(units):
            raise
        if not (closed := _stepped(units, r"\prod") or _guessed(drafter, units, r"\prod") or []):
            raise
    return joined("product", [factor for unit in closed for factor in factors(unit)])


def _may_be_matrices(units: Sequence[Node]) -> bool:
    """Their order would matter."""
    return any(is_capital(stem) and stem not in LAST_INDEX for unit in units for stem in stems(unit))


def _whole_run(cells: Sequence[Node], index: Node) -> tuple[Node, Node]:
    start, term, low, high = _run(cells, index)
    if start or low.text != "1" or not is_dots(cells[-2]):
        raise _no_pattern(cells)
    return term, high


def draft_run(drafter: Drafter, cells: Sequence[Node], across: bool = False, listed: bool = False) -> Draft:
    shown = [cell for cell in cells if not is_dots(cell)]
    if len(set(shown)) == 1 and len(shown) > 1:
        return Draft("run", (drafter.draft(shown[0]),), Run((), across, listed))
    index = _index_for(cells)
    term, high = _whole_run(cells, index)
    count = drafter.index(high)
    with drafter.binding([index.text]):
        return Draft("run", (drafter.draft(term), count), Run((index.text,), across, listed))


def draft_listed(drafter: Drafter, bracket: Node) -> Draft:
    r"""Members that are vectors are the columns of `X = [x_1, \dots, x_n]`."""
    inside, within = bracket.children[0], drafter.within
    cells = items(inside, (",", ";"))
    draft = draft_run(drafter, cells, listed=True)
    is_a_matrix = within is not None and is_capital(within.name.stem) and not within.parameters
    is_a_matrix |= bracket.text == "[]" and within is None
    return replace(draft, data=replace(draft.data, has_columns=is_a_matrix and inside.text == ","))


def columns_in(drafter: Drafter, bracket: Node) -> tuple[Node, ...]:
    r"""Those of `[\mathbf{a}_1 \; \cdots \; \mathbf{a}_n]`, which only spaces or bars part."""
    row = tuple(one.children[0] if one.text == "||" else one for one in factors(bracket.children[0]))
    letters = {core(node).text for node in row if not is_dots(node)}
    if not any(map(is_dots, row)) or len(letters) != 1 or not letter(min(letters)).islower():
        return ()
    within = drafter.within
    is_a_matrix = within is not None and is_capital(within.name.stem) and within.body is bracket
    return row if is_a_matrix or is_bold(min(letters)) else ()


def draft_grid(drafter: Drafter, rows: Sequence[Sequence[Node]]) -> Draft:
    rows = [row.children for row in _with_two_subscripts([Node("row", "", tuple(cells)) for cells in rows])]
    if len(rows) == 1:
        return draft_run(drafter, rows[0], across=True)
    cells = [(place == number, cell) for number, row in enumerate(rows) for place, cell in enumerate(row)]
    is_square = all(number < len(row) <= len(rows) for number, row in enumerate(rows))
    if is_square and all(is_own or is_dots(cell) or cell.kind == "empty" or cell == ZERO for is_own, cell in cells):
        return Draft("function", (draft_run(drafter, [cell for is_own, cell in cells if is_own]),), Function("diag"))
    if all(len(row) == 1 for row in rows):
        return draft_run(drafter, [row[0] for row in rows])
    runs = [(row[0], None) if is_dots(row[0]) else _whole_run(row, SECOND_INDEX) for row in rows]
    general, widths = [term for term, _ in runs], {width for _, width in runs if width}
    term, height = _whole_run(general, INDEX)
    if len(widths) != 1:
        raise _no_pattern(general)
    letters, counts = (INDEX.text, SECOND_INDEX.text), [drafter.index(size) for size in (height, *widths)]
    with drafter.binding(letters):
        return Draft("run", (drafter.draft(term), *counts), Run(letters))

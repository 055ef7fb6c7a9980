r"""What a document's own use shows: that the `c` of `p_c` or the `l` of `z^l` is an index, and `\Delta x` a name."""

from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import filterfalse, pairwise
from operator import is_not

from derive.meaning import conventions
from derive.meaning.knowledge.clocks import sequences_in, with_steps_raised
from derive.meaning.leibniz import split_fraction
from derive.meaning.names import is_capital, letter, split_subscripts
from derive.meaning.trees import ONE, core, factors, first_side, items, joined, spell, steps, unscripted, unsigned
from derive.syntax.tree import EMPTY, Node

ANY_STEM = "*"
STEPS = ("r", "s")  # `x_{s+1}` shows that these count


@dataclass(frozen=True, slots=True)
class Indexing:
    """What the formulas so far have shown."""

    families: frozenset[str] = frozenset()  # stems whose members were summed over
    raised: frozenset[tuple[str, str]] = frozenset()  # a stem, and the letter that indexes it from above
    letters: frozenset[str] = frozenset()  # the spare letters that are indices in the last formula
    bare: frozenset[str] = field(default=frozenset(), compare=False)  # its names that have no scripts
    has_increments: bool = False  # each `\Delta` in it stands before a name
    slopes: frozenset[str] = frozenset()  # `dz` was given as the derivative by z, as it is in code
    sequences: frozenset[str] = frozenset()  # see `clocks`
    has_differentials: bool = False  # in the last formula, a d is a part of a derivative or an integral
    labels: frozenset[tuple[str, str]] = frozenset()  # `x_c` was introduced as a name of its own
    raised_labels: frozenset[tuple[str, str]] = frozenset()  # and so was `W^Q`

    def after(
        self, nodes: Sequence[Node], axes: Callable[[str], int], is_a_function: Callable[[str], bool]
    ) -> "Indexing":
        """`axes` says how many a stem was declared with, and `is_a_function` whether it has a formula as one."""
        scripts = [inner for node in nodes for inner in node.walk() if inner.kind == "script"]
        slopes = self.slopes.union(*map(_named_slopes, nodes))
        sequences = self.sequences.union(filterfalse(is_a_function, sequences_in(nodes)))
        joining = replace(
            self,
            has_increments=_has_increments(nodes),
            slopes=slopes,
            sequences=sequences,
            has_differentials=bool(slopes or sequences) and _has_differentials(nodes),
        )
        if not scripts:
            return replace(joining, letters=frozenset(), bare=frozenset())
        lists = [(core(node).text, [index.text for index in _subscripts(node)]) for node in scripts]
        below = [(stem, text) for stem, texts in lists for text in texts]
        summed = {text for stem, text in below if stem in (r"\sum", r"\prod")}
        families = self.families | {stem for stem, text in below if text in summed}
        families |= {stem for stem, texts in lists if len(texts) > 1 and len(texts) == axes(stem) > 2}
        shifted = [node for node in scripts if node.children[1].kind == "sum" and _counter(node.children[1]) in STEPS]
        families |= {core(node).text for node in shifted}
        stems, bare = (frozenset(found) for found in _names_outside_scripts(nodes))
        letters = {text for stem, text in below if stem in families or stem == r"\delta"} & conventions.SPARE_INDEX
        # Beside two indices a letter is a third, even if it is also the name of an array.
        letters -= stems - {text for stem, texts in lists if len(texts) > 2 and stem in families for text in texts}
        letters -= {text for stem, text in below if (stem, text) in self.labels}
        letters |= {_counter(node.children[1]) for node in shifted}
        raised, raised_labels = {*self.raised, *_iterates(scripts, nodes)}, set(self.raised_labels)
        raised.update(_functions_of_a_round(nodes), _of_a_worker(scripts))
        raised_labels.update(_numbered_from_zero(scripts))
        for chain in (node for node in nodes if node.kind == "chain"):
            head, sign, body = steps(chain)[0]
            own = {index.text for index in _subscripts(head)}
            letters -= own - {inner.text for inner in body.walk()}
            families |= {core(head).text} if own & letters and sign in ("=", ":=") else set()
            raised.update(_shown_raised(head, sign, body, bare))
            raised_labels.update(_shown_labels(head, sign, body), _numbered_from_one(chain))
        return replace(
            joining,
            families=families - {r"\sum", r"\prod"},
            raised=frozenset(raised),
            letters=frozenset(letters),
            bare=bare,
            raised_labels=frozenset(raised_labels),
        )

    def about(self, stems: Container[str]) -> "Indexing":
        """Without what it says of other names."""

        def kept(pairs: frozenset[tuple[str, str]]) -> frozenset[tuple[str, str]]:
            return frozenset(pair for pair in pairs if pair[0] in stems or pair[0] == ANY_STEM)

        families = frozenset(stem for stem in self.families if stem in stems)
        own = replace(self, families=families, raised=kept(self.raised), labels=kept(self.labels))
        sequences = frozenset(stem for stem in self.sequences if stem in stems)
        return replace(own, raised_labels=kept(self.raised_labels), sequences=sequences)

    def with_label(self, template: str, stem: str) -> "Indexing":
        is_labelled = len(template) == len(stem) + len("_{c}") and template[-2] != "#"
        return replace(self, labels=self.labels | {(stem, template[-2])}) if is_labelled else self

    def marked(self, node: Node) -> Node:
        if not node.children:
            return node
        children = tuple(map(self.marked, node.children))
        if any(map(is_not, children, node.children)):
            node = replace(node, children=children)
        if node.kind == "product":
            node = _with_subscripts(node)
        if node.kind == "product" and self.sequences and not self.has_differentials:
            if (raised := with_steps_raised(node, self.sequences)).kind != "product":
                return raised
            node = raised
        if node.kind == "product" and (self.has_increments or self.slopes):
            return _with_prefixes(node, self._joint)
        if node.kind != "script" or core(node).kind != "name":
            return node
        base, below, above = node.children
        stem, counter = core(node).text, _counter(above)
        is_raised = (stem, counter) in self.raised or (
            (ANY_STEM, counter) in self.raised and stem not in conventions.RATE
        )
        first, *rest = factors(above)
        if is_raised and stem not in self.bare:
            above = Node("group", "()", (above,), above.start, above.end)
        elif (stem, first.text) in self.raised_labels or core(first).text in conventions.RAISED_LABELS.get(
            letter(stem), ()
        ):
            above = joined("product", [Node("label", spell(first), (), first.start, first.end), *rest])
        elif not self.letters:
            return node
        return replace(node, children=(base, self._marked_below(below), above))

    def _joint(self, first: Node, second: Node) -> str:
        """The one name that two factors spell, if they do."""
        if self.has_increments and _is_increment(first, second):
            return rf"\Delta{{{core(second).text}}}"
        is_a_slope = first.text == "d" and core(second).text in self.slopes and not self.has_differentials
        return f"d{core(second).text}" if is_a_slope else ""

    def _marked_below(self, node: Node) -> Node:
        if node.kind == "name":
            return replace(node, is_index=True) if node.text in self.letters else node
        if node.kind in ("product", "list", "sum"):
            return replace(node, children=tuple(map(self._marked_below, node.children)))
        return node


def _is_increment(first: Node, second: Node) -> bool:
    return first.kind == "name" and first.text == r"\Delta" and core(second).kind == "name"


def _has_increments(nodes: Sequence[Node]) -> bool:
    inner = [one for node in nodes for one in node.walk()]
    count = sum(one.text == r"\Delta" for one in inner)
    rows = (one.children for one in inner if one.kind == "product")
    return count > 0 and count == sum(_is_increment(*pair) for row in rows for pair in pairwise(row))


def _named_slopes(chain: Node) -> set[str]:
    r"""The z of `dz = \partial L / \partial z`, either way round."""
    sides = chain.children[::2] if chain.kind == "chain" else ()
    named = {core(row[1]).text for row in map(factors, sides) if len(row) == 2 and row[0].text == "d"}
    fractions = filter(None, map(split_fraction, sides)) if named else ()
    return {text for one in fractions for by in one.variables if (text := core(by).text) in named and len(text) == 1}


def _has_differentials(nodes: Sequence[Node]) -> bool:
    inner = [one for node in nodes for one in node.walk()]
    return any(
        one.text == r"\int" or (one.kind == "fraction" and factors(one.children[1])[0].text == "d") for one in inner
    )


def _with_prefixes(product: Node, joint_name: Callable[[Node, Node], str]) -> Node:
    r"""`\Delta x` is one name."""
    row: list[Node] = []
    for node in product.children:
        if row and (text := joint_name(row[-1], node)):
            start, name = row.pop().start, core(node)
            joint = replace(name, text=text, start=start)
            node = joint if node is name else replace(node, children=(joint, *node.children[1:]), start=start)
        row.append(node)
    return joined("product", row)


def _subscripts(node: Node) -> list[Node]:
    found = map(first_side, items(unscripted(node)[1]))
    return [index for part in found for index in split_subscripts((part,)) if index.kind == "name"]


def _names_outside_scripts(nodes: Sequence[Node]) -> tuple[set[str], set[str]]:
    """All of them, and those that have no script of their own."""
    stems: set[str] = set()
    bare: set[str] = set()
    pending = list(nodes)
    while pending:
        node = pending.pop()
        if core(node).kind == "name":
            stems.add(core(node).text)
            bare.update([node.text] * (node.kind == "name"))
        else:
            pending += node.children[:1] if node.kind == "script" else node.children
    return stems, bare


def _counter(above: Node) -> str:
    """The letter of a superscript such as `k` or `k+1`."""
    first, *rest = above.children if above.kind == "sum" else (above,)
    is_shift = all((part.children[0] if part.kind == "signed" else part).kind == "number" for part in rest)
    return first.text if first.kind == "name" and is_shift else ""


def _shown_raised(head: Node, sign: str, body: Node, bare: frozenset[str]) -> Iterator[tuple[str, str]]:
    r"""`z^l = w^l a^{l-1}` counts layers, `x^{k+1} = x^k - g` steps, and `\hat y_j^k = ...` examples."""
    _, below, above = unscripted(head)
    stem, counter = core(head).text, _counter(above)
    if core(head).kind != "name" or not counter or stem in bare or stem in conventions.RATE:
        return
    alike = {core(node).text for node in body.walk() if _counter(unscripted(node)[2]) == counter}
    if counter in conventions.LAYER and alike - {stem, ""}:
        yield from ((ANY_STEM, text) for text in conventions.LAYER)
    elif counter in conventions.ITERATION | {"r", "s"}:
        is_step = stem in alike and body.kind == "sum" and core(factors(body.children[0])[-1]).text == stem
        yield from ((name, counter) for name in conventions.ITERATES if is_step and above.kind == "sum")
        if sign == ":=" and counter in ("k", "t") and stem != "e":  # a power is defined from the bare name
            yield stem, counter
        if is_step or (stem != letter(stem) and "hat" in stem and below is not EMPTY):
            yield from ((name, counter) for name in {stem, letter(stem), *alike} - conventions.RATE)


def _iterates(scripts: Sequence[Node], nodes: Sequence[Node]) -> Iterator[tuple[str, str]]:
    """`x^k` is no power where its distance from `x^*` or from `x^{k+1}` is taken."""
    if any(core(node).text in conventions.ITERATES and _counter(node.children[2]) in ("k", "t") for node in scripts):
        gaps = (one.children[0] for node in nodes for one in node.walk() if one.text == "‖‖")
        for ends in ([unscripted(unsigned(end)) for end in gap.children] for gap in gaps if gap.kind == "sum"):
            if len({base for base, _, _ in ends}) == 1 and ends[0][0].text in conventions.ITERATES:
                yield from ((base.text, _counter(above)) for base, _, above in ends if _counter(above) in ("k", "t"))


def _of_a_worker(scripts: Sequence[Node]) -> Iterator[tuple[str, str]]:
    """`x_t^i` is the iterate of one of several machines."""
    for base, below, above in map(unscripted, scripts):
        if base.text in conventions.ITERATES and above.text == "i" and _counter(below) in ("t", "k"):
            yield base.text, "i"


def _functions_of_a_round(nodes: Sequence[Node]) -> Iterator[tuple[str, str]]:
    r"""In `\nabla f^t(x^t)`, neither is a power."""
    rows = (one.children for node in nodes for one in node.walk() if one.kind == "product" and len(one.children) > 2)
    for sign, function, point in (three for row in rows for three in zip(row, row[1:], row[2:], strict=False)):
        counter = _counter(unscripted(function)[2]) if sign.text == r"\nabla" and core(point).text == "()" else ""
        if counter in ("k", "t"):
            alike = (one for one in (function, *point.walk()) if _counter(unscripted(one)[2]) == counter)
            yield from ((core(one).text, counter) for one in alike)


def _numbered_from_zero(scripts: Sequence[Node]) -> Iterator[tuple[str, str]]:
    """`r^0` and `r^1`, with no other power of r, are two names."""
    powers: dict[str, set[str]] = {}
    for node in scripts:
        if core(node).kind == "name" and (above := unscripted(node)[2]) is not EMPTY:
            powers.setdefault(core(node).text, set()).add(above.text)
    yield from ((stem, text) for stem, own in powers.items() if own == {"0", "1"} for text in own)


def _numbered_from_one(chain: Node) -> Iterator[tuple[str, str]]:
    r"""A whole side `q_c^1` is the first of several, unless the formula is about what that power is."""
    for left, sign, right in steps(chain):
        for side, other in ((left, right), (right, left)):
            base, _, above = unscripted(side)
            is_a_rule = sign == "=" and unscripted(other)[2].kind != "number"
            if base.kind == "name" and base.text != "e" and above == ONE and not is_a_rule:
                yield base.text, "1"


def _shown_labels(head: Node, sign: str, body: Node) -> Iterator[tuple[str, str]]:
    r"""`Z^A \in \mathbb{R}^{n \times d}` introduces a name, and no power of Z."""
    if sign in ("=", r"\in") and unscripted(head)[2].text == "0" and any(node.kind == "name" for node in body.walk()):
        yield core(head).text, "0"  # a starting point
    if sign == r"\in" and core(body).text in conventions.REALS:
        for base, _, above in map(unscripted, items(head)):
            if above.kind == "name" and is_capital(above.text) and above.text not in {"T", *conventions.LAYER}:
                yield core(base).text, above.text


def _with_subscripts(product: Node) -> Node:
    """`w[o, c, k]` as `w_{o, c, k}`, where a running index among several shows that it is an entry."""
    row = list(product.children)
    for place in reversed(range(1, len(row))):
        name, bracket = row[place - 1 : place + 1]
        if name.kind == "name" and bracket.kind == "group" and bracket.text == "[]" and name.end == bracket.start:
            nodes = items(bracket.children[0])
            letters = {node.text for node in bracket.walk() if node.kind == "name"}
            is_entry = letters & conventions.INDEX and letters <= conventions.INDEX | conventions.SPARE_INDEX
            if len(nodes) > 1 and is_entry and name.text not in conventions.EXPECTATION | conventions.DENSITY:
                below = joined("list", [replace(node, is_index=node.kind == "name") for node in nodes], ",")
                row[place - 1 : place + 1] = [Node("script", "", (name, below, EMPTY), name.start, bracket.end)]
    return product if len(row) == len(product.children) else joined("product", row)

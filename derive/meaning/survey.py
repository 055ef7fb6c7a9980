"""A first look at a statement, for the rules that depend on how a name is used elsewhere in it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from derive.meaning import conventions, vocabulary
from derive.meaning.leibniz import Leibniz, split_fraction
from derive.meaning.names import Parts, is_capital, letter, parts_of
from derive.meaning.ranges import OVER, indices_of
from derive.meaning.trees import core, factors, is_argument, is_differential, items, mentions, unscripted, unsigned
from derive.syntax.tree import EMPTY, Node


def key_of(parts: Parts) -> str:
    """`f` and `f_i` may be used in different ways."""
    return parts.stem + "_" * bool(parts.subscripts)


@dataclass(frozen=True)
class Survey:
    nodes: tuple[Node, ...]

    @cached_property
    def everything(self) -> list[Node]:
        return [inner for node in self.nodes for inner in node.walk()]

    @cached_property
    def texts(self) -> frozenset[str]:
        return frozenset(node.text for node in self.everything)

    @cached_property
    def _uses(self) -> tuple[dict[str, list[Node]], set[str]]:
        applied: dict[str, list[Node]] = {}
        bare: set[str] = set()
        pending = list(self.nodes)
        while pending:
            row = factors(pending.pop())
            for place, node in enumerate(row):
                parts = parts_of(node)
                if node.kind == "product":  # in braces
                    pending.append(node)
                    continue
                if parts is None:
                    is_call = place and is_argument(node) and parts_of(row[place - 1])
                    own = (*items(core(node).children[0]), *node.children[1:]) if is_call else node.children
                    laws = items(own[0], ("‖",)) if own and own[0].text == "‖" else ()  # the sides of a divergence
                    own = (*(one for one in laws if parts_of(one) is None), *own[1:]) if laws else own
                    pending += [one for one in own if not (is_call and one.text in conventions.DENSITY - {"P"})]
                    continue
                pending += [parts.exponent] * (parts.exponent is not EMPTY)
                is_transposed = parts.exponent.text in conventions.TRANSPOSE and letter(parts.stem) not in "fgh"
                if place + 1 < len(row) and is_argument(row[place + 1]) and not is_transposed:
                    applied.setdefault(key_of(parts), []).append(core(row[place + 1]).children[0])
                elif not (place and (is_differential(row[place - 1]) or core(row[place - 1]).text == r"\nabla")):
                    bare.add(key_of(parts))
        return applied, bare

    @property
    def applied(self) -> dict[str, list[Node]]:
        """What stands in the brackets after each key."""
        return self._uses[0]

    def arguments(self, key: str) -> list[Node]:
        return self.applied.get(key, [])

    def is_bare(self, key: str) -> bool:
        return key in self._uses[1]

    @cached_property
    def values(self) -> frozenset[str]:
        """The stems that stand as values, and not only as scripts or functions."""
        return frozenset(key.removesuffix("_") for key in self._uses[1])

    @cached_property
    def derivatives(self) -> list[Leibniz]:
        """Those that are written as fractions."""
        return list(filter(None, map(split_fraction, self.everything)))

    @cached_property
    def links(self) -> set[Node]:
        """The names of a chain rule that are both differentiated and differentiated by."""
        return {name for one in self.derivatives for name in one.variables} & {one.body for one in self.derivatives}

    @cached_property
    def summed(self) -> frozenset[str]:
        heads = (node for node in self.everything if node.kind == "script" and core(node).text in (r"\sum", r"\prod"))
        return frozenset(index for head in heads for index in indices_of(head))

    @cached_property
    def drawn(self) -> frozenset[str]:
        """The names that it sums, averages or optimises over."""
        chains = (node.children for node in self.everything if node.kind == "chain")
        heads = (node for node in self.everything if node.kind == "script" and core(node).text in OVER)
        bound = frozenset(index for head in heads for index in indices_of(head))
        return bound | {core(parts[0]).text for parts in chains if parts[1].text == r"\sim"}

    @cached_property
    def counts(self) -> frozenset[str]:
        """The names that a sum or a product runs up to."""
        scripts = (unscripted(node) for node in self.everything if node.kind == "script")
        return frozenset(above.text for base, _, above in scripts if base.text in OVER and above.kind == "name")

    @cached_property
    def scalars(self) -> frozenset[str]:
        """The capitals that divide, count, or stand in an exponent, as no matrix does."""
        return frozenset(
            core(factor).text
            for node in self.everything
            for part in _scalar_places(node)
            for factor in factors(unsigned(part))
            if core(factor).kind == "name" and is_capital(core(factor).text)
        )

    @cached_property
    def matrices(self) -> frozenset[str]:
        return frozenset(text for text in _matrix_names(self.everything) if is_capital(text)) - self.scalars

    def counts_to(self, text: str) -> bool:
        """Whether a letter is the upper limit of a sum or product, or a subscript."""
        scripts = (unscripted(node) for node in self.everything if node.kind == "script")
        return any(
            mentions(below, text) or (base.text in (r"\sum", r"\prod") and mentions(above, text))
            for base, below, above in scripts
        )

    def is_set(self, name: Node) -> bool:
        r"""Whether something runs over it, as in `i \in B`."""
        chains = (node.children for node in self.everything if node.kind == "chain")
        return any(parts[1].text == r"\in" and parts[2] == name for parts in chains)


def _scalar_places(node: Node) -> Iterator[Node]:
    if node.kind == "fraction" and not is_differential(factors(node.children[1])[0]):
        yield node.children[1]
    elif node.kind == "product":
        yield from (after for sign, after in zip(node.children, node.children[1:], strict=False) if sign.text == "/")
    elif node.kind == "script":
        base, _, above = unscripted(node)
        if base.text in OVER or base.text in conventions.REALS:
            yield above


def _matrix_names(nodes: list[Node]) -> Iterator[str]:
    for node in nodes:
        base, below, above = unscripted(node)
        if base.kind == "name" and above.text in conventions.TRANSPOSE and below is EMPTY:
            yield base.text
        elif base.text == "‖‖" and below.text == "F":
            yield base.children[0].text
        for first, middle in pairwise(node.children[:-1]) if node.kind == "product" else ():
            if unscripted(first)[2].text == r"\top" and middle.kind == "name":
                yield middle.text
        for word, argument in zip(node.children, node.children[1:], strict=False) if node.kind == "product" else ():
            if word.kind == "word" and vocabulary.function_name(word.text) in vocabulary.OF_SQUARE_MATRICES:
                yield from (item.text for item in items(argument.children[0] if is_argument(argument) else argument))

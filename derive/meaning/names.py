"""A name as it is written: a stem, its indices and labels, and whatever exponent is left over."""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache

from derive.meaning import conventions
from derive.meaning.trees import factors, items, joined, spell, unscripted, word_stem
from derive.syntax.tree import EMPTY, Node

LAYER_AND_EXAMPLE = "[)"  # the brackets of `a^{[l](i)}`
_MARKS = {"*": "*", r"\ast": "*", r"\star": r"\star", "+": "+", "-": "-", r"\dagger": r"\dagger", r"\circ": r"\circ"}
_DIGITS = re.compile(r"0\d+")
_WRAPPER = re.compile(r"(\\[A-Za-z]+)\{(.*)\}")
_GREEK_CAPITALS = frozenset(r"\Gamma \Delta \Theta \Lambda \Xi \Pi \Sigma \Phi \Psi \Omega".split())
_BOLD = (r"\mathbf", r"\boldsymbol", r"\vec")
_remembered = lru_cache(maxsize=4096)  # a reading asks about the same few stems thousands of times


@dataclass(slots=True, unsafe_hash=True)  # a frozen one is three times as slow to make
class Parts:
    stem: str
    subscripts: tuple[Node, ...] = ()
    upper: Node = EMPTY  # a bracketed superscript, as in `x^{(i)}`
    mark: str = ""  # a superscript that only labels, as in `w^*`
    primes: int = 0
    exponent: Node = EMPTY
    parameters: int = 0  # how many of the last subscripts are arguments, as in `h_\theta(x)`
    unseen: str = ""  # see `knowledge.slots`

    @property
    def is_plain(self) -> bool:
        return not (self.subscripts or self.mark or self.primes or self.unseen) and self.upper is EMPTY


@dataclass(slots=True, unsafe_hash=True)
class Name:
    """`template` has a `#` for each index."""

    template: str
    indices: tuple[Node, ...] = ()
    _member: str = field(default="", init=False, repr=False, compare=False)

    @property
    def patterns(self) -> frozenset[str]:
        nodes = [node for index in self.indices for node in (index.walk() if index.children else (index,))]
        return frozenset([node.text for node in nodes if node.is_index or node.text in conventions.INDEX])

    @property
    def member(self) -> str:
        """Which of its family it is. All that have a running index are one: `*`."""
        if self.indices and not self._member:
            self._member = "*" if self.patterns else ",".join(map(spell, self.indices))
        return self._member

    def __str__(self) -> str:
        head, *rest = self.template.split("#", len(self.indices))
        return head + "".join(spell(index) + text for index, text in zip(self.indices, rest, strict=True))

    @property
    def stem(self) -> str:
        return stem_of(self.template)


_plain_parts, _plain_name = _remembered(Parts), _remembered(Name)


def parts_of(node: Node) -> Parts | None:
    if node.as_name is ...:
        node.as_name = _parts_of(node)
    parts: Parts | None = node.as_name
    return parts


def _parts_of(node: Node) -> Parts | None:
    if node.kind in ("name", "word"):
        return _plain_parts(word_stem(node))
    if node.kind == "accent" and (inner := parts_of(node.children[0])) and inner.exponent is EMPTY:
        return replace(inner, stem=f"{node.text}{{{inner.stem}}}")
    if node.kind not in ("script", "prime"):
        return None
    parts = parts_of(node.children[0])
    if parts is None or parts.exponent is not EMPTY:
        return None
    if node.kind == "prime":
        return replace(parts, primes=parts.primes + len(node.text))
    _, below, above = unscripted(node)
    if below is not EMPTY:
        parts = Parts(parts.stem, parts.subscripts + items(below), parts.upper, parts.mark, parts.primes)
    return parts if above is EMPTY else _with_superscript(parts, above)


def _with_superscript(parts: Parts, above: Node) -> Parts:
    first, *rest = factors(above)
    tail = joined("product", rest)
    if (
        first.text == "[]"
        and rest
        and rest[0].text == "()"
        and all(_is_position(one.children[0]) for one in (first, rest[0]))
    ):
        both = joined("list", [first.children[0], rest[0].children[0]], ",")
        return replace(
            parts, upper=replace(first, text=LAYER_AND_EXAMPLE, children=(both,)), exponent=joined("product", rest[1:])
        )
    ends_there = not rest or (len(rest) == 1 and tail.text in ("T", r"\top", "2"))
    if ends_there and first.kind == "group" and first.text in ("()", "[]") and _is_position(first.children[0]):
        return replace(parts, upper=first, exponent=tail)
    if above.kind == "list" and above.text in (",", ":"):  # no power is a list
        return replace(parts, upper=Node("group", "{}", (above,), above.start, above.end))
    if ends_there and first.kind in ("symbol", "operator") and first.text in _MARKS:
        return replace(parts, mark=_MARKS[first.text], exponent=tail)
    if ends_there and first.kind == "label":
        return replace(parts, mark=first.text, exponent=tail)
    if not rest and (first.kind in ("word", "text") or (first.kind == "name" and is_word(first.text))):
        return replace(parts, mark=rf"\text{{{first.text}}}")
    return replace(parts, exponent=above)


def _is_position(node: Node) -> bool:
    kinds = {"name", "number", "sum", "signed", "list", "script", "empty"}
    return node.kind != "signed" and all(inner.kind in kinds and "." not in inner.text for inner in node.walk())


def is_word(stem: str) -> bool:
    bare = letter(stem)
    return len(bare) > 1 and not bare.startswith("\\")


def is_index(node: Node, bound: Container[str] = ()) -> bool:
    """Whether a subscript counts members, as in `h_{t-1}`, or only labels one, as in `W_{hx}`."""
    if node.kind == "number":
        return node.text.isdigit()
    if node.kind == "name":
        return (
            node.is_index or node.text in conventions.INDEX or node.text in conventions.LAST_INDEX or node.text in bound
        )
    if node.kind == "prime":
        return is_index(node.children[0], bound) or spell(node) in bound
    if node.kind == "script":
        inner = parts_of(node)
        return inner is not None and inner.exponent is EMPTY and bool(name_of(inner, bound).patterns)
    return node.kind in ("sum", "signed", "product") and all(is_index(child, bound) for child in node.children)


def digits_of(number: Node) -> tuple[Node, ...]:
    return tuple(replace(number, text=digit) for digit in number.text)


def split_subscripts(subscripts: tuple[Node, ...]) -> tuple[Node, ...]:
    """`ij` is two subscripts, though `i + j` is one. So is `01`, since no number starts so."""
    if len(subscripts) == 1 and subscripts[0].kind == "number" and _DIGITS.fullmatch(subscripts[0].text):
        return digits_of(subscripts[0])
    if len(subscripts) == 1 and all(
        part.kind in ("name", "number", "script", "prime") for part in factors(subscripts[0])
    ):
        return factors(subscripts[0])
    return subscripts


def name_of(parts: Parts, bound: Container[str] = ()) -> Name:
    if parts.is_plain:
        return _plain_name(parts.stem)
    indices: list[Node] = []
    above = ""
    if parts.upper is not EMPTY:
        separator = ":" if parts.upper.children[0].text == ":" else ","
        indices = list(items(parts.upper.children[0], (separator,)))
        above = parts.upper.text[0] + separator.join("#" * len(indices)) + parts.upper.text[1] if indices else ""
    above = ("[#](#)" if parts.upper.text == LAYER_AND_EXAMPLE and len(indices) == 2 else above) + parts.mark
    template = parts.stem + (f"^{{{above}}}" if above else "")
    own = parts.subscripts[: len(parts.subscripts) - parts.parameters]
    subscripts = split_subscripts(own)
    if not all(is_index(subscript, bound) for subscript in subscripts):
        subscripts = own
    if parts.subscripts:
        counted = [is_index(subscript, bound) for subscript in subscripts]
        below = ["#" if count else spell(node) for node, count in zip(subscripts, counted, strict=True)]
        template += f"_{{{','.join(below + ['@'] * parts.parameters)}}}"
        indices += [node for node, count in zip(subscripts, counted, strict=True) if count]
    if parts.primes:
        template = (f"{{{template}}}" if above else template) + "'" * parts.primes
    return Name(template + parts.unseen, tuple(indices))


def lone_name(node: Node) -> Name | None:
    parts = parts_of(node)
    return name_of(parts) if parts and parts.exponent is EMPTY else None


def without_square(node: Node) -> Node:
    r"""The `\sigma` of a variance `\sigma^2`, which stands where a name would."""
    base, below, above = unscripted(node)
    if above.text != "2" or letter(base.text) not in conventions.DEVIATION:
        return node
    return base if below is EMPTY else replace(node, children=(base, below, EMPTY))


def parameter_name(node: Node) -> Name | None:
    return lone_name(without_square(node))


@_remembered
def letter(stem: str) -> str:
    """A stem without its font and accents."""
    while found := _WRAPPER.fullmatch(stem):
        stem = found[2]
    return stem


@_remembered
def stem_of(template: str) -> str:
    """A template up to its first script."""
    depth = 0
    for place, character in enumerate(template):
        depth += (character == "{") - (character == "}")
        if depth == 0 and character in "_^'(":
            return template[:place]
    return template.replace("{}", "")


def is_capital(stem: str) -> bool:
    bare = letter(stem)
    return bare in _GREEK_CAPITALS or (len(bare) == 1 and bare.isupper())


def is_greek(stem: str) -> bool:
    return letter(stem).startswith("\\") and letter(stem) != r"\ell"


@_remembered
def is_bold(stem: str) -> bool:
    return any(font + "{" in stem for font in _BOLD)


def _with_letter(stem: str, new: str) -> str:
    head, _, tail = stem.rpartition(letter(stem))
    return head + new + tail


@_remembered
def bold(stem: str) -> str:
    font = r"\boldsymbol" if is_greek(stem) else r"\mathbf"
    return stem if is_bold(stem) else _with_letter(stem, f"{font}{{{letter(stem)}}}")


@_remembered
def light(stem: str) -> str:
    return re.sub(r"\\(?:mathbf|boldsymbol|vec)\{([^{}]*)\}", r"\1", stem)


@_remembered
def capital(stem: str) -> str:
    return _with_letter(stem, letter(stem).upper()) if len(letter(stem)) == 1 else stem


def squared(parts: Parts) -> Parts | None:
    r"""The name `\sigma^2`, of which `\sigma` is the root."""
    is_deviation = letter(parts.stem) in conventions.DEVIATION and not parts.mark and parts.upper is EMPTY
    return replace(parts, mark="2", exponent=EMPTY) if is_deviation and not parts.primes else None


def as_inverse(parts: Parts) -> Parts:
    """Before a bracket, `g^{-1}` is a function of its own."""
    is_inverse = parts.exponent.kind == "signed" and parts.exponent.children[0].text == "1"
    return replace(parts, mark="-1", exponent=EMPTY) if is_inverse and not parts.mark else parts


def _named(node: Node) -> Iterator[tuple[Node, Parts]]:
    pending = [node]
    while pending:
        node = pending.pop()
        if parts := parts_of(node):
            yield node, parts
            pending += [parts.exponent] * (parts.exponent is not EMPTY)
        else:
            pending += node.children[::-1]


def name_nodes(node: Node) -> Iterator[Node]:
    """Each name that stands in a node, with its scripts, in reading order."""
    return (name for name, _ in _named(node))


def names_in(node: Node) -> set[Name]:
    return {name_of(parts) for _, parts in _named(node)}

"""The shapes that words give. One with no sizes never takes the place of one that has them."""

from collections.abc import Iterator, Mapping, Sequence

from derive.meaning import conventions
from derive.meaning.knowledge.records import Declared, Reach
from derive.meaning.knowledge.sets import dimensions_of
from derive.meaning.names import letter
from derive.meaning.trees import ONE
from derive.meaning.words.facts import Fact, Phrases
from derive.meaning.words.qualities import QUALITIES
from derive.meaning.words.subjects import Subject
from derive.syntax.tree import EMPTY, Node

Dimensions = tuple[Node, ...]
RESERVED = conventions.IDENTITY | conventions.ONES | conventions.ZEROS


def shapes_of(phrases: Phrases, facts: Sequence[Fact], within: Reach) -> Iterator[tuple[Subject, Dimensions, str]]:
    """Each with its words. A shape that was declared `within` that distance stands."""
    for subject in dict.fromkeys(fact.subjects[0] for fact in facts):
        own = {fact.quality: fact for fact in facts if fact.subjects == (subject,)}
        dimensions = _dimensions(subject, phrases.sort, own)
        is_a_function = ":" in subject.signs or phrases.known.use(subject.stem).arguments is not None
        if subject.name and dimensions not in (None, (ONE,)) and not is_a_function and subject.stem not in RESERVED:
            old = phrases.known.declaration(subject.name)
            assert dimensions is not None
            if dimensions == (ONE, EMPTY) and old and len(old.dimensions) == 1:
                dimensions, old = (ONE, *old.dimensions), None
            if old is None or _says_more(dimensions, old, phrases.known.distance(old) <= within):
                yield subject, dimensions, f"{subject.latex} {_words(dimensions)}"
    for fact in facts:  # in `L (f(x) - f(y))`, the L of "L-smooth" is a factor
        for constant in fact.details[: QUALITIES[fact.quality].shown.startswith("is {a}-")]:
            if constant.name and not phrases.known.declaration(constant.name):
                yield constant, (), f"{constant.latex} {_words(())}"


def _says_more(new: Dimensions, old: Declared, is_near: bool) -> bool:
    if new and EMPTY not in new:
        return not is_near or EMPTY in old.dimensions
    return not is_near and (len(old.dimensions) != len(new) or len(set(old.dimensions)) > len(set(new)))


def _dimensions(subject: Subject, sort: str, facts: Mapping[str, Fact]) -> Dimensions | None:
    size = facts.get("size") or facts.get("order")
    sizes = tuple(part for one in size.details for part in dimensions_of(one.node)) if size else ()
    if sort == "function" or len({"scalar", "vector", "square"} & facts.keys()) > 1:
        return None
    if len(sizes) > 1:  # "x is 2 × 3" may be arithmetic
        is_a_size = sort or any(one.kind != "number" for one in sizes)
        return (sizes[:1] if sizes[1:] == (ONE,) else sizes) if is_a_size else None
    if "row vector" in facts:
        return ONE, *(sizes or (EMPTY,))
    if "square" in facts:  # a random variable or a kernel may be symmetric too
        is_a_matrix = sort == "matrix" or (subject.is_capital and letter(subject.stem) not in ("X", "Y", "Z"))
        return (sizes or (EMPTY,)) * 2 if is_a_matrix else None
    is_a_vector = "vector" in facts and (sort in ("vector", "random") or not subject.is_capital)
    is_a_vector |= "one-hot" in facts and not subject.is_family and not subject.is_capital
    if is_a_vector or (sizes and sort != "matrix" and not subject.is_capital):
        return sizes or (EMPTY,)
    return () if "scalar" in facts else None


def _words(dimensions: Dimensions) -> str:
    sizes = r" \times ".join(Subject.of(size).latex for size in dimensions)
    if dimensions and EMPTY not in dimensions:
        return f"is {sizes}" if len(dimensions) > 1 else f"has length {sizes}"
    kind = "row vector" if dimensions[:1] == (ONE,) else ("scalar", "vector", "square")[len(dimensions)]
    return QUALITIES[kind].shown

"""Capitals that were read as numbers, where all that a step does with them would be false of matrices."""

from collections.abc import Iterator
from itertools import pairwise

from derive.checking.claims import Claim
from derive.checking.question import Test
from derive.meaning import conventions
from derive.meaning.names import Name, is_capital, letter, name_of, parts_of
from derive.meaning.survey import Survey
from derive.meaning.trees import terms_of, unbracketed, unscripted, unsigned
from derive.syntax.tree import Node

COUNTS = frozenset("NM")


def commuted(claim: Claim, test: Test) -> list[str]:
    """Two that change places, or one that cancels across another, as in `T^{-1} A T = A`."""
    survey, knowledge = Survey(claim.nodes[:2]), claim.step.knowledge
    if not claim.is_equation or test.context.random or any(node.kind == "fraction" for node in survey.everything):
        return []
    left, right = ({*_triples(side)} for side in claim.nodes[:2])
    before, after = ({triple[:2] for triple in side} for side in (left, right))
    turned = [pair for pair in before - after if pair[::-1] in after - before]
    turned += [triple[:2] for triple in left ^ right if triple[0] == triple[2] and _is_inverted(triple[0], survey)]
    turned += _multiplied_out(survey)
    if not turned:
        return []
    nodes = (node for side in (test.left, test.right) for node in side.walk())
    numbers = {node.name for node in nodes if node.is_scalar and node.op == "sym"}

    def is_open(name: Name) -> bool:
        is_known = knowledge.declaration(name) or knowledge.use(name.stem).is_scalar or name.stem in survey.scalars
        is_signed = any(one.kind == "property" for one in knowledge.premises_on([name.stem]))
        defined = knowledge.definition(name)
        return name.template in numbers and not (is_known or is_signed or (defined and defined.is_example))

    return min(([*map(str, pair)] for pair in turned if all(map(is_open, pair))), default=[])


def _triples(side: Node) -> Iterator[tuple[Name, Name, Name | None]]:
    """Each two capitals that stand side by side, with the next."""
    for node in side.walk():
        row = [*map(_capital, node.children), None] if node.kind == "product" else []
        for (first, second), third in zip(pairwise(row), row[2:], strict=False):
            if first and second and first != second:
                yield first, second, third


def _multiplied_out(survey: Survey) -> list[tuple[Name, Name]]:
    """The letters of matrices, where a sum of them is in two brackets of a product, or is an exponent of e."""
    found = []
    for node in survey.everything:
        base, _, above = unscripted(node)
        sums = [_matrices(unbracketed(one)) for one in (node.children if node.kind == "product" else ())]
        shared = [first & second for first, second in pairwise(sums)] + [_matrices(above)] * (base.text == "e")
        found += [(min(names, key=str), max(names, key=str)) for names in shared if len(names) > 1]
    return found


def _matrices(node: Node) -> set[Name]:
    names = (_capital(unsigned(term)) for term in terms_of(node))
    return {name for name in names if name and letter(name.stem) in conventions.MATRIX}


def _capital(node: Node) -> Name | None:
    parts = parts_of(node)
    if parts is None or not is_capital(parts.stem) or letter(parts.stem) in COUNTS | {r"\Delta"}:
        return None
    name = name_of(parts)
    is_an_entry = len(name.indices) > 1 or not name.patterns.isdisjoint(conventions.ENTRY_INDEX)
    return None if is_an_entry else name


def _is_inverted(name: Name, survey: Survey) -> bool:
    scripts = (node for node in survey.everything if unscripted(node)[2].kind == "signed")
    return name in map(_capital, scripts)

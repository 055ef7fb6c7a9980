"""A premise as the facts that samples and proofs can use."""

from collections.abc import Sequence

from derive.core import build
from derive.core.term import ZERO, Term
from derive.errors import DeriveError
from derive.meaning.building import probability
from derive.meaning.building.builder import Builder
from derive.meaning.choices import Trait
from derive.meaning.drafting import calls, conditions, densities
from derive.meaning.drafting.draft import Draft
from derive.meaning.drafting.drafter import Drafter
from derive.meaning.knowledge.records import Premise
from derive.meaning.names import parts_of
from derive.meaning.survey import key_of
from derive.meaning.trees import items
from derive.syntax.tree import Node

OF_FUNCTIONS = frozenset({"convex", "concave", "linear", "smooth", "strongly convex", "lipschitz"})
OF_ENTRIES = frozenset({"binary", "sign", "integer", "complex", "one-hot", "orthonormal", "least"})


def draft_premise(drafter: Drafter, premise: Premise) -> list[Draft]:
    node, quality = premise.node, premise.quality
    if not quality:
        return [conditions.condition(drafter, node)]
    if quality == "random":
        return [drafter.draft(node), *_law(drafter, premise)]
    if quality in OF_FUNCTIONS and (parts := parts_of(node)):
        inside = next(iter(drafter.statement.arguments(key_of(parts))), Node("name", "x"))
        return [calls.apply_name(drafter, parts, inside), *map(drafter.draft, premise.details)]
    return [drafter.draft(part) for part in (*items(node), *premise.details)]


def _law(drafter: Drafter, premise: Premise) -> list[Draft]:
    try:
        laws = [densities.draft_law(drafter, law, premise.node) for law in premise.details]
    except DeriveError:
        drafter.reading.traits.add(Trait.UNKNOWN_LAW)
        return []
    if any(law.op != "law" for law in laws):
        drafter.reading.traits.add(Trait.UNKNOWN_LAW)
    return [law for law in laws if law.op == "law"]


def build_premise(builder: Builder, premise: Premise, drafts: Sequence[Draft]) -> list[Term]:
    subject, *others = terms = [builder.term(draft) for draft in drafts]
    quality = premise.quality
    if not quality:
        return [subject]
    if quality == "random":
        return [build.follows(*probability.fitted(builder, subject, others[0])) if others else build.alike(subject)]
    if quality in ("independent", "identical"):
        count = len(terms) - len(premise.details)
        return [
            build.apart(*terms[:count], given=tuple(terms[count:])) if quality == "independent" else build.alike(*terms)
        ]
    if quality in OF_FUNCTIONS | OF_ENTRIES:
        return [build.has_property(subject, quality, *others)]
    if subject.is_scalar:
        sign = {"positive definite": ">", "positive semidefinite": r"\ge", "invertible": r"\ne"}.get(quality)
        return [build.rel(subject, sign, ZERO)] if sign else []
    subject = (
        subject if quality == "orthogonal" and not builder.sizes.is_loose(subject) else builder.sizes.square(subject)
    )
    return [build.has_property(subject, quality)] if subject.rows == subject.cols or quality == "orthogonal" else []

"""A premise as the facts that samples and proofs can use."""

from collections.abc import Iterable, Sequence
from itertools import islice

from derive.core import build
from derive.core.laws import law
from derive.core.term import SCALAR, ZERO, Shape, Term
from derive.errors import DeriveError
from derive.meaning import conventions
from derive.meaning.building import probability
from derive.meaning.building.builder import Builder
from derive.meaning.building.derivatives import whole_of
from derive.meaning.choices import Trait
from derive.meaning.drafting import calls, conditions, densities, projections
from derive.meaning.drafting.draft import Draft
from derive.meaning.drafting.drafter import Drafter
from derive.meaning.knowledge.records import OF_FUNCTIONS, Premise
from derive.meaning.names import Name, lone_name, name_nodes, parts_of, stem_of
from derive.meaning.survey import Survey, key_of
from derive.meaning.trees import bracketed, core, factors, items, joined, relation, spell, stems, unscripted
from derive.syntax.tree import EMPTY, Node

OF_CHANCE = frozenset({"moment", "gaussian", "random", "independent", "identical"})
OF_ENTRIES = frozenset({"binary", "sign", "integer", "complex", "one-hot", "orthonormal", "least"})


def draft_premise(drafter: Drafter, premise: Premise) -> list[Draft]:
    node, quality = premise.node, premise.quality
    if not quality:
        return [conditions.condition(drafter, node)]
    if quality == "inside":
        bound = projections.inside(drafter, node, *premise.details)
        return [conditions.condition(drafter, bound)] if bound else []
    if quality == "constant" or (quality in OF_CHANCE and not _is_about_chance(drafter)):
        return []
    if quality in ("moment", "array"):
        return [conditions.condition(drafter, node), *map(drafter.draft, premise.details)]
    if quality == "gaussian":
        said = drafter.knowledge.premises_on(stems(node))
        if any(one.quality == "random" and one.details and one.node == node for one in said):
            return []  # a formula has since given its parameters
        return [drafter.draft(part) for part in (node, *premise.details) if part is not EMPTY]
    if quality == "independent" and (factorised := _factorised(drafter, premise)):
        return [conditions.condition(drafter, factorised)]
    if quality in ("independent", "identical"):
        return [drafter.draft(part) for part in (*items(node, (",", "and")), *premise.details)]
    if quality == "random":
        return [drafter.draft(node), *_law(drafter, premise)]
    if quality == "least" and calls.is_defined_function(drafter, factors(node)[0]):
        return []
    if quality in OF_FUNCTIONS and (parts := parts_of(node)):
        is_a_value = drafter.statement.is_bare(key_of(parts)) and not drafter.statement.arguments(key_of(parts))
        if is_a_value or drafter.definition(calls.function_name(drafter, parts)):
            return []
        inside = next(iter(drafter.statement.arguments(key_of(parts))), Node("name", "x"))
        return [calls.apply_name(drafter, parts, inside), *map(drafter.draft, premise.details)]
    return [drafter.draft(part) for part in (*items(node), *premise.details)]


def draft_differentiated(drafter: Drafter, premise: Premise) -> list[Draft]:
    """Beside differentials, an equation between names that move goes on holding: `Ax = b` gives `d(Ax) = db`."""
    node = premise.node
    if not drafter.moving or premise.quality or premise.details or node.kind != "chain" or node.children[1].text != "=":
        return []
    names = {one for one in name_nodes(node) if core(one).text not in conventions.IDENTITY | conventions.TRANSPOSE}
    moving = {core(one) for one in names}
    said = drafter.knowledge.premises_on(stems(node))
    moving -= {one.node for one in said if one.quality == "constant"}
    is_plain = all(unscripted(one)[1] is EMPTY and not drafter.definition(Name(core(one).text)) for one in names)
    if not is_plain or Survey((node,)).applied or not moving & {core(one) for one in drafter.moving}:
        return []
    gap = joined("sum", [bracketed(node.children[0]), Node("signed", "-", (bracketed(node.children[2]),))])
    varied = relation(joined("product", [Node("name", "d"), bracketed(gap, "()")]), "=", Node("number", "0"))
    with drafter.elsewhere(Survey((varied,)), frozenset()):
        drafter.moving = tuple(sorted(moving, key=spell))
        return [conditions.condition(drafter, varied)]


def _factorised(drafter: Drafter, premise: Premise) -> Node | None:
    """Independence, as it is written with the densities that the statement has."""
    groups = [items(group, ("and",)) for group in items(premise.node)]
    names = [*(name for group in groups for name in group), *premise.details]
    if len(groups) < 2 or not (written := densities.written_values(drafter, names)):
        return None
    values = dict(zip(names, written[1], strict=True))

    def density(over: Sequence[Node]) -> list[Node]:
        sides = [joined("list", [values[name] for name in side], ",") for side in (over, premise.details) if side]
        return [written[0], bracketed(joined("list", sides, "|"), "()")]

    whole = density([name for group in groups for name in group])
    return relation(joined("product", whole), "=", joined("product", [n for group in groups for n in density(group)]))


def constants(builder: Builder, variables: Iterable[Term] = ()) -> dict[str, Premise]:
    """The names that were said to be constant: altogether, or in each of those variables."""
    moved = {stem_of(variable.data) for variable in variables if variable.op == "sym"}
    said = builder.knowledge.premises_on(map(stem_of, builder.symbols.present))
    return {
        name.template: premise
        for premise in said
        if premise.quality == "constant" and (name := lone_name(premise.node))
        if not premise.details or (moved and moved <= {stem for node in premise.details for stem in stems(node)})
    }


def _is_about_chance(drafter: Drafter) -> bool:
    return not drafter.reading.traits.isdisjoint({Trait.MOMENT, Trait.PROBABILITY})


def _law(drafter: Drafter, premise: Premise) -> list[Draft]:
    try:
        laws = [densities.draft_law(drafter, node, premise.node) for node in premise.details]
    except DeriveError:
        drafter.reading.traits.add(Trait.UNKNOWN_LAW)
        return []
    if any(one.op != "law" for one in laws):
        drafter.reading.traits.add(Trait.UNKNOWN_LAW)
    return [one for one in laws if one.op == "law"]


def build_premise(builder: Builder, premise: Premise, drafts: Sequence[Draft]) -> list[Term]:
    if not drafts:
        return []
    subject, *others = terms = [builder.term(draft) for draft in drafts]
    quality = premise.quality
    if quality in ("", "moment", "inside") or subject.op == "rel":
        return [subject]
    if quality == "array":  # of a number it would say too much, as `P \mathbf{1} = \mathbf{1}` would
        return [] if others[0].is_scalar else [subject]
    if quality == "gaussian":
        return [_gaussian(builder, premise, subject, others)]
    if quality == "random" and others:
        return [build.follows(*probability.fitted(builder, subject, others[0]))]
    if quality == "random":
        return [build.alike(subject)] if _has_one_law(premise) else []
    if quality == "identical":
        return [build.alike(*terms)]
    if quality == "independent":
        rest = iter(terms)
        groups = [tuple(islice(rest, len(items(group, ("and",))))) for group in items(premise.node)]
        joint = (Term("and", group, None, SCALAR) if len(group) > 1 else group[0] for group in groups)
        return [build.apart(*joint, given=tuple(rest))]
    if quality in OF_FUNCTIONS | OF_ENTRIES:
        return [build.has_property(subject, quality, *others)]
    if subject.is_scalar:
        sign = {"positive definite": ">", "positive semidefinite": r"\ge", "invertible": r"\ne"}.get(quality)
        return [build.rel(subject, sign, ZERO)] if sign else []
    subject = (
        subject if quality == "orthogonal" and not builder.sizes.is_loose(subject) else builder.sizes.square(subject)
    )
    return [build.has_property(subject, quality)] if subject.rows == subject.cols or quality == "orthogonal" else []


def _has_one_law(premise: Premise) -> bool:
    r"""The members of `X_i \sim P` have. Those of `X_i \sim P_i` need not, nor any that are just said to be random."""
    name = lone_name(premise.node)
    indices = {stem for index in name.indices for stem in stems(index)} if name else set()
    return not (name and name.indices) or any(
        law is not EMPTY and indices.isdisjoint(stems(law)) for law in premise.details
    )


def _gaussian(builder: Builder, premise: Premise, subject: Term, given: Sequence[Term]) -> Term:
    """A mean or a variance that the words leave out may be any."""
    rest, name = iter(given), whole_of(subject)
    has_mean, has_variance = (node is not EMPTY for node in premise.details)

    def unknown(what: str, shape: Shape) -> Term:
        return builder.met(build.sym(rf"\operatorname{{{what}}}[{name.data}]", *name.args, shape=shape))

    mean = next(rest) if has_mean else unknown("mean", subject.shape)
    root = unknown("root", (subject.rows, subject.rows))
    variance = next(rest) if has_variance else build.matmul(root, build.transpose(root))
    if not subject.is_scalar:
        mean = build.broadcast(mean, subject.shape) if mean.is_scalar else mean
        variance = build.mul(variance, build.identity(subject.rows)) if variance.is_scalar else variance
    return build.follows(*probability.fitted(builder, subject, law("normal", mean, variance)))

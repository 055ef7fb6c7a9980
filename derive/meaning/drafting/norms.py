r"""Norms and inner products, by the labels that they carry: `\|x\|_A`, `\|f\|_{L^2}`, `\langle u, v \rangle_H`."""

from dataclasses import replace

from derive.core import build
from derive.core.term import MINUS_ONE
from derive.errors import UnsupportedError
from derive.meaning import choices, conventions
from derive.meaning.choices import Trait
from derive.meaning.drafting import complexes, densities, moments, pointwise
from derive.meaning.drafting.draft import ALL, Bars, Draft, constant
from derive.meaning.drafting.drafter import Drafter
from derive.meaning.drafting.scripts import function, times
from derive.meaning.knowledge.heads import is_numeric
from derive.meaning.names import Parts, is_bold, is_capital, letter, parts_of, split_subscripts
from derive.meaning.trees import core, factors, items, terms_of, unbracketed, unscripted, unsigned
from derive.syntax.tree import EMPTY, Node

NORM_KINDS = {
    **dict.fromkeys(("f", "fro", "frob", "frobenius", "hs"), "frobenius"),
    **dict.fromkeys(("*", r"\ast", "nuc", "tr"), "nuclear"),
    **dict.fromkeys(("op", "spec"), "spectral"),
}
WEIGHTS = frozenset(r"A G H M P Q V W \Lambda \Sigma".split())
HILBERT = (r"\mathcal{H}", r"\mathscr{H}")


def is_matrix(drafter: Drafter, parts: Parts) -> bool:
    declared = drafter.declaration(drafter.name(parts))
    if declared is not None:
        return len(declared.dimensions) == 2
    defined = drafter.definition(drafter.name(parts))
    is_written_out = defined is not None and defined.body.kind == "matrix" and not defined.parameters
    is_shown = is_written_out or is_bold(parts.stem) or parts.stem in drafter.survey.matrices
    return is_capital(parts.stem) and is_shown


def _kind(label: Node) -> str:
    return NORM_KINDS.get("".join(letter(node.text) for node in factors(label)).lower(), "")


def draft_norm(drafter: Drafter, inside: Node, order: Node) -> Draft:
    if core(order).text == r"\ell" and order.kind == "script":
        order = _script_of(order)
    if written := pointwise.norm_by_values(drafter, inside, order):
        return pointwise.drafted(drafter, written)
    with drafter.by_entry(False):
        draft = drafter.draft(inside)
    if (kind := _kind(order)) or order is EMPTY:
        scripts = map(unscripted, drafter.statement.everything)
        has_a_dual = any((base.text, below.text) == ("‖‖", "*") for base, below, _ in scripts)
        return Draft("norm", (draft, ALL), Bars(kind, has_a_dual=has_a_dual))
    if len(pair := items(order)) == 2:
        return Draft("norm", (draft, *map(drafter.draft, pair)), Bars("mixed"))
    if _is_a_weight(drafter, order):
        weight = drafter.draft(order)
        if letter(order.text) == r"\Sigma" and drafter.choose(choices.INVERSE_WEIGHT):  # Mahalanobis
            weight = Draft("power", (weight, constant(MINUS_ONE)), False)
        return Draft("norm", (draft, weight), Bars("weighted"))
    if own := _order_in_a_space(drafter, order):
        drafter.reading.traits.add(Trait.FOREIGN_WORD)
        drafter.reading.remarks["the norm of a space of functions as that of vectors"] = None
        return Draft("norm", (draft, own), Bars())
    if order.kind not in ("number", "fraction", "product") and order.text not in ("p", "q", "r", r"\infty"):
        raise UnsupportedError("this kind of norm is not known to derive", order.span)
    return Draft("norm", (draft, drafter.draft(order)), Bars(is_written_out=_has_shown_frobenius(drafter)))


def _script_of(node: Node) -> Node:
    _, below, above = unscripted(node)
    return above if below is EMPTY else below


def _order_in_a_space(drafter: Drafter, label: Node) -> Draft | None:
    """If the statement has no other norm of its members, for those of two spaces are not ordered as for vectors."""
    everything, space = drafter.statement.everything, factors(label)[0]
    labels = [below for base, below, _ in map(unscripted, everything) if base.text == "‖‖"]
    alike = sum(one == label or _kind(one) == "spectral" for one in labels)
    if drafter.reading.is_asked or alike < sum(node.text == "‖‖" for node in everything):
        return None
    if core(space).text in HILBERT:
        return constant(build.num(2))
    return drafter.draft(_script_of(space)) if letter(core(space).text) == "L" and space.kind == "script" else None


def _is_a_weight(drafter: Drafter, subscript: Node) -> bool:
    parts = parts_of(subscript)
    if parts is None:  # `(B + C)^{-1}`, `V + \lambda I`
        whole = unbracketed(unscripted(subscript)[0])
        last = (core(factors(unsigned(term))[-1]) for term in terms_of(whole))
        is_made = whole.kind == "sum" or any(node.text in conventions.TRANSPOSE for node in whole.walk())
        return is_made and all(node.kind == "name" and is_capital(node.text) for node in last)
    if parts.stem.startswith(r"\mathcal"):
        return False
    is_an_inverse = is_capital(parts.stem) and parts.exponent.kind == "signed"
    return is_an_inverse or letter(parts.stem) in WEIGHTS or is_matrix(drafter, replace(parts, exponent=EMPTY))


def _has_shown_frobenius(drafter: Drafter) -> bool:
    scripts = [unscripted(node) for node in drafter.statement.everything]
    if any(base.text == "‖‖" and NORM_KINDS.get(below.text.lower()) == "frobenius" for base, below, _ in scripts):
        return False
    sums_entries = any(len(split_subscripts(items(below))) == 2 for base, below, _ in scripts if base.text != r"\sum")
    return (sums_entries and r"\sum" in drafter.statement.texts) or drafter.knowledge.has_said("frobenius")


def draft_angles(drafter: Drafter, inside: Node, label: Node = EMPTY) -> Draft:
    r"""`\langle x, y \rangle_A` has a matrix between. Any other label only names the one product or average in use."""
    pair = items(inside, (",", "|"))
    if len(pair) == 2 and _kind(label) != "frobenius" and _is_a_weight(drafter, label):
        return Draft("inner", (drafter.draft(pair[0]), times(drafter.draft(label), drafter.draft(pair[1]))))
    if (
        len(pair) != 2
        and core(factors(label)[0]).text in conventions.DENSITY
        and densities.variables_of(drafter, label)
    ):
        return moments.draft_average(drafter, inside, label)
    if label is not EMPTY and _kind(label) != "frobenius" and _is_one_of_several(drafter, label, len(pair) == 2):
        raise UnsupportedError("cannot tell these angle brackets apart; write out what each stands for", label.span)
    if len(pair) != 2:
        return moments.draft_average(drafter, inside)
    written = pointwise.product_by_values(drafter, *pair)
    if written:
        return pointwise.drafted(drafter, written)
    first, second = map(drafter.draft, pair)
    if complexes.is_complex(drafter, inside):
        drafter.reading.traits.add(Trait.FOREIGN_WORD)  # physicists conjugate the first
        second = function("conjugate", second)
    return Draft("inner", (first, second))


def is_an_inner_product(drafter: Drafter, pair: Node) -> bool:
    """`(Ax, y)` is one, and so is any other pair beside it."""
    if pair.text != "," or len(pair.children) != 2 or any(map(is_numeric, pair.children)):
        return False
    arguments = [inside for own in drafter.survey.applied.values() for inside in own]
    pairs = (node for node in drafter.survey.everything if node.kind == "list" and node not in arguments)
    rows = (factors(item) for one in pairs if len(one.children) == 2 for item in one.children)
    if any(len(row) == 2 and is_capital(core(row[0]).text) and _is_a_vector_letter(row[1]) for row in rows):
        return True
    return drafter.knowledge.has_said("inner product") and drafter.choose(choices.PAIR_AS_PRODUCT)


def _is_a_vector_letter(node: Node) -> bool:
    return core(node).kind == "name" and letter(core(node).text).islower()


def _is_one_of_several(drafter: Drafter, label: Node, is_a_product: bool) -> bool:
    brackets = sum(node.text == "<>" for node in drafter.statement.everything)
    labels = [below for base, below, _ in map(unscripted, drafter.statement.everything) if base.text == "<>"]
    return len(set(labels) - {EMPTY}) > 1 or (is_a_product and brackets > labels.count(label))

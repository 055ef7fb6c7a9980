r"""`\mathrm{kl}(p, q)` and `D(p \| \frac{1}{2})`: the divergence between two coins, given by their chances."""

from collections.abc import Sequence

from derive.meaning.choices import Trait
from derive.meaning.drafting import calls
from derive.meaning.drafting.draft import Draft
from derive.meaning.drafting.drafter import Drafter
from derive.meaning.drafting.scripts import decorate, in_its_unit
from derive.meaning.knowledge.heads import is_numeric
from derive.meaning.names import letter
from derive.meaning.trees import core, is_argument, neighbours, spell, stems, terms_of, unsigned
from derive.syntax.tree import Node

SHIFTS = frozenset(r"\epsilon \varepsilon \delta \Delta t x".split())


def draft_coins(drafter: Drafter, row: Sequence[Node], place: int) -> tuple[Draft, int] | None:
    if (call := calls.split_call(row, place)) is None:
        return None
    parts, bracket, following = call
    inside, word = bracket.children[0], letter(parts.stem)
    is_kl = "kl" in spell(row[place]).lower()
    if inside.text not in (",", "‖") or len(inside.children) != 2 or not (is_kl or (word, inside.text) == ("D", "‖")):
        return None
    if any(is_argument(after) for _, after in neighbours(inside.walk())) or calls.definition_of(drafter, parts, inside):
        return None
    added = [unsigned(term) for side in inside.children for term in terms_of(side)]
    is_shifted = is_kl and len(added) > 2 and any(term.text in SHIFTS for term in added)
    is_of_means = word == "kl" and all(letter(core(term).text) == r"\mu" for term in added)
    has_a_number = any(is_numeric(term) and r"\pi" not in stems(term) for term in added)
    if not (is_shifted or is_of_means or has_a_number):
        return None
    drafter.reading.traits.add(Trait.FOREIGN_WORD)  # they may be the means of another family
    drafter.reading.remarks["the divergence of two numbers as that of two coins"] = None
    laws = tuple(Draft("law", (drafter.draft(side),), "bernoulli") for side in inside.children)
    return decorate(drafter, in_its_unit(drafter, Draft("divergence", laws)), following), place + 2

"""Whether `x_i` is an entry of `x`, or a name of its own."""

from dataclasses import dataclass, replace
from typing import Protocol

from derive.meaning import choices, conventions
from derive.meaning.drafting.draft import ALL, Draft, Mention
from derive.meaning.drafting.drafter import Drafter
from derive.meaning.knowledge.records import Defined, Reach
from derive.meaning.names import (
    Name,
    Parts,
    bold,
    capital,
    digits_of,
    is_bold,
    is_capital,
    is_index,
    letter,
    light,
    parts_of,
    split_subscripts,
)
from derive.meaning.ranges import indices_of
from derive.meaning.trees import unscripted
from derive.syntax.tree import EMPTY, Node


@dataclass(frozen=True, slots=True)
class Owner:
    """An array, and the indices that pick from it. It serves only if it turns out to have that many axes."""

    array: Mention
    indices: tuple[Draft, ...]
    is_shown: bool = False  # this use shows that it is an array
    is_slice: bool = False
    may_be_row: bool = True
    is_column: bool = False  # the row is thought of as a column, as in `X_i^\top w`


class Written(Protocol):
    present: set[str]

    def by_entries(self, name: Name) -> Defined | None: ...


def owners_of(mention: Mention, is_known: bool, drafter: Drafter, written: Written) -> list[Owner]:
    parts = mention.parts
    if line := _line_of_its_capital(mention, drafter, written):
        return [line]
    if not parts.subscripts:
        return [] if is_known else _from_above(parts, drafter)
    subscripts = split_subscripts(parts.subscripts)
    ways = [(subscripts, count) for count in dict.fromkeys((len(subscripts), 2, 1)) if count <= len(subscripts)]
    if len(subscripts) == 1 and subscripts[0].kind == "number" and len(subscripts[0].text) == 2:
        ways.insert(0, (digits_of(subscripts[0]), 2))
    return [owner for way in ways for owner in _owners(parts, *way, is_known, drafter, written)]


def _line_of_its_capital(mention: Mention, drafter: Drafter, written: Written) -> Owner | None:
    """Beside a matrix X, the `x_i` that a sum runs over are its rows, or its columns."""
    name, stem = mention.name, mention.parts.stem
    if len(name.indices) != 1 or name.indices[0].text not in mention.bound or drafter.reading.is_asked:
        return None
    if capital(stem) == stem or stem in written.present or mention.parts.mark or drafter.definition(name):
        return None
    matrix = next(
        (one for one in (capital(stem), bold(capital(stem)), light(capital(stem))) if one in written.present), ""
    )
    defined = drafter.definition(Name(matrix)) if matrix else None
    is_its_own = defined is not None and (defined is drafter.within or defined.body.kind != "matrix")
    if not matrix or matrix in conventions.LAST_INDEX or is_its_own:
        return None
    index = drafter.index(name.indices[0])
    is_a_row, is_a_column = drafter.choose(choices.ROWS_OF_A_MATRIX), drafter.choose(choices.COLUMNS_OF_A_MATRIX)
    if is_a_row == is_a_column:
        return None
    array = drafter.mention(Parts(matrix), is_whole=True)
    return Owner(array, (index, ALL) if is_a_row else (ALL, index), is_shown=True, is_column=is_a_row)


def _from_above(parts: Parts, drafter: Drafter) -> list[Owner]:
    r"""With labels or predictions given as a vector y, `y^{(i)}` is its entry i."""
    index, name = parts.upper.children[0], Name(parts.stem)
    if parts.upper.text != "()" or letter(parts.stem) != "y" or is_bold(parts.stem) or index.text not in drafter.bound:
        return []
    declared, defined = drafter.declaration(name), drafter.definition(name)
    is_counted = declared is not None and any(
        node.kind == "script" and node.children[0].text == r"\sum" and (node.children[2],) == declared.dimensions
        for node in drafter.survey.everything
    )
    is_computed = defined is not None and defined is not drafter.within and "X" in map(letter, _texts(defined.body))
    if not (is_counted or is_computed):
        return []
    return [Owner(drafter.mention(Parts(parts.stem), is_whole=True), (drafter.index(index),), may_be_row=False)]


def _texts(node: Node) -> set[str]:
    return {inner.text for inner in node.walk()}


def _owners(
    parts: Parts, subscripts: tuple[Node, ...], count: int, is_known: bool, drafter: Drafter, written: Written
) -> list[Owner]:
    kept, taken = subscripts[:-count], subscripts[-count:]
    is_pair = len(kept) == count == 1 and f"{parts.stem}_{{#}}" in written.present
    if is_pair and _is_member_last(parts.stem, subscripts, drafter) != drafter.choose(choices.OTHER_MEMBER):
        kept, taken = taken, kept
    if not all(_can_index(node, drafter, count, parts.stem) for node in taken):
        return []
    is_slice = any(node.text == ":" for node in taken)
    stems = [parts.stem, bold(parts.stem), *([capital(parts.stem), bold(capital(parts.stem))] * (count == 2))]
    # What the statement itself names comes first, and of that the bold name, which is surely an array.
    stems.sort(key=lambda stem: (stem not in written.present, not is_bold(stem)))
    found: list[Owner] = []
    for stem in dict.fromkeys(stems):
        array = replace(parts, stem=stem, subscripts=kept)
        name = drafter.name(array)
        if is_known and not (name.template in written.present and written.by_entries(name)):
            continue
        is_bold_matrix = count == 2 and not kept and is_bold(stem) and is_capital(stem)
        is_sure = stem == parts.stem and (
            is_slice or (is_bold_matrix and all(is_index(n, drafter.indices) for n in taken))
        )
        if not _is_at_hand(name, count, is_sure, drafter, written):
            continue
        if (
            count == 1
            and is_bold(parts.stem)
            and not kept
            and not is_slice
            and not drafter.choose(choices.BOLD_ENTRIES)
        ):
            return found
        declared = drafter.declaration(name)
        is_settled = (
            declared and drafter.knowledge.distance(declared) <= Reach.NEARBY and count == len(declared.dimensions)
        )
        if (
            not is_slice
            and not (is_settled and not is_bold(parts.stem) and not drafter.statement.is_bare(name.template))
            and drafter.choose(choices.MEMBERS)
        ):
            return found
        runs = all(node.is_index or node.text in drafter.bound | conventions.ENTRY_INDEX | {":"} for node in taken)
        is_sample = any(one.quality in ("random", "integer") for one in drafter.knowledge.premises_on([stem]))
        is_shown = (runs or is_sure) and not kept and stem not in conventions.LAST_INDEX and not is_sample
        may_be_row = taken[0].kind != "number" and is_index(taken[0], drafter.indices) and not is_bold(parts.stem)
        indices = tuple(ALL if node.text == ":" else drafter.index(node) for node in taken)
        is_a_line = count == 1 and may_be_row and declared is not None and len(declared.dimensions) == 2
        if is_a_line and drafter.knowledge.has_said("columns") and drafter.choose(choices.COLUMN_OF_A_MATRIX):
            indices, is_slice = (ALL, *indices), True
        mention = drafter.mention(array, is_whole=True)
        found.append(Owner(mention, indices, is_shown, is_slice, may_be_row, _is_transposed(parts, drafter)))
    return found


def _is_member_last(stem: str, subscripts: tuple[Node, ...], drafter: Drafter) -> bool:
    """Beside `w_k` and no `w_j`, the k of `w_{jk}` picks the vector."""
    scripts = (unscripted(node) for node in drafter.survey.everything if node.kind == "script")
    alone = {below for base, below, _ in scripts if letter(base.text) == letter(stem)}
    return subscripts[1] in alone and subscripts[0] not in alone


def _runs_over_entries(index: str, stem: str, drafter: Drafter) -> bool:
    declared = drafter.declaration(Name(stem))
    if index not in drafter.bound or not (declared and declared.dimensions):
        return index in drafter.bound
    sums = (node for node in drafter.survey.everything if node.kind == "script" and index in indices_of(node))
    return any(set(node.children[2].walk()) & set(declared.dimensions) for node in sums)


def _can_index(node: Node, drafter: Drafter, count: int, stem: str) -> bool:
    first = node.children[0] if node.kind == "sum" else node
    if first.text in conventions.TIME and count == 1:  # a step in time, unless a sum runs over it
        return _runs_over_entries(first.text, stem, drafter)
    if node.kind == "number":
        return node.text.isdigit() and int(node.text) > 0
    if node.kind != "name":
        return node.kind in ("sum", "script", "prime", "product") or (node.kind == "symbol" and node.text == ":")
    if is_index(node, drafter.indices):
        return True
    # The r of `U_r` labels the gate r, and the y of `z_y` picks a class.
    declared, defined = drafter.declaration(Name(node.text)), drafter.definition(Name(node.text))
    is_array = bool(declared and declared.dimensions) or bool(defined and not defined.is_example)
    is_value = node.text in drafter.survey.values and node.text not in ("y", "a") and not declared
    is_value &= not any(one.quality == "integer" for one in drafter.knowledge.premises_on([node.text]))
    is_plain = len(node.text) == 1 or (node.text.startswith("\\") and not is_bold(node.text))
    return is_plain and not (is_array or is_value or node.text in conventions.PARAMETER)


def _is_at_hand(name: Name, count: int, is_sure: bool, drafter: Drafter, written: Written) -> bool:
    """Whether the statement, or the passage, has an array of that name."""
    within, defined = drafter.within, drafter.definition(name)
    if (within and within.name.template == name.template and not within.parameters) or (defined and defined.parameters):
        return False
    declared = drafter.declaration(name)
    if count > 2:
        return bool((declared and len(declared.dimensions) == count) or defined or name.template in written.present)
    if is_sure or name.template in written.present:
        return True
    record = declared or defined
    is_an_array = bool(declared.dimensions) if declared else defined is not None and defined.body.kind != "number"
    if record is None or not is_an_array or within or not drafter.knowledge.is_old(record):
        return is_an_array
    # A forward pass is given by arrays in one section, and differentiated by entries in the next.
    is_worked_on = defined is not None and bool(drafter.statement.derivatives) and not drafter.reading.is_asked
    return is_worked_on and drafter.choose(choices.OLD_ENTRIES)


def _is_transposed(parts: Parts, drafter: Drafter) -> bool:
    scripts = (parts_of(node) for node in drafter.survey.everything if node.kind == "script")
    return any(
        one
        and one.stem == parts.stem
        and one.subscripts
        and one.exponent is not EMPTY
        and one.exponent.text in conventions.TRANSPOSE
        for one in scripts
    )

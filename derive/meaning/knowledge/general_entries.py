r"""`A = (a_{ij})` and `K = [k(x_i, x_j)]_{n \times n}` give an array by its general entry."""

from derive.meaning import conventions
from derive.meaning.knowledge.heads import head_of
from derive.meaning.knowledge.recorder import Recorder
from derive.meaning.names import Name, is_bold, is_capital, letter, lone_name, names_in
from derive.meaning.ranges import has_free, ranges_of
from derive.meaning.trees import factors, items, joined, scripted, unscripted
from derive.syntax.tree import EMPTY, Node

BRACKETS = ("()", "[]", "{}")


def give_by_entries(recorder: Recorder, left: Node, right: Node, latex: str) -> bool:
    name, (bracket, below, above) = lone_name(left), unscripted(right)
    entry = _inside(bracket)
    if name is None or entry is EMPTY or (below is EMPTY) > (above is EMPTY):
        return False
    running = {index for one in names_in(entry) for index in one.patterns if has_free(entry, index)} - name.patterns
    letters = sorted(running - conventions.TIME)
    member = lone_name(entry)
    is_own = member is not None and letter(member.stem).lower() == letter(name.stem).lower()
    if len(letters) == 1 and is_own and below is EMPTY:
        assert member is not None
        if recorder.known.definition(name):
            recorder.forget_definition(name)
        if bracket.text != "{}" and not is_capital(name.stem) and not is_bold(member.stem):
            recorder.describe(name, _sizes_so_far(recorder, name, 1), latex)
        return True
    is_written_out = bracket.text == "[]" and above is not EMPTY  # that is a formula, with its sizes
    if len(letters) != 2 or is_written_out or not is_capital(name.stem) or (bracket.text == "{}" and not is_own):
        return False
    if below is not EMPTY and not {node.text for node in below.walk()} & {r"\times", *letters}:
        return False  # `[x_i - x_j]_+` is a number
    sizes = _sizes(right, letters)
    recorder.declare(name, sizes if EMPTY not in sizes else _sizes_so_far(recorder, name, 2), latex)
    if recorder.known.definition(name):
        recorder.forget_definition(name)
    is_paired = is_own and len(letter(name.stem)) == 1
    if not is_paired and left.kind == "name" and name not in names_in(entry):
        head = head_of(scripted(left, joined("product", [Node("name", text, is_index=True) for text in letters])))
        assert head is not None
        recorder.define(head, entry, latex)
    return True


def _inside(bracket: Node) -> Node:
    cells = [cell for row in bracket.children for cell in row.children] if bracket.kind == "matrix" else []
    inside = bracket.children[0] if bracket.kind == "group" else cells[0] if len(cells) == 1 else EMPTY
    return inside if bracket.text in BRACKETS and inside.kind not in ("list", "chain", "empty") else EMPTY


def _sizes(right: Node, letters: list[str]) -> tuple[Node, ...]:
    _, below, above = unscripted(right)
    if len(row := factors(below)) == 3 and row[1].text == r"\times":
        return row[::2]
    ranges = ranges_of(right) if len(items(above)) < 2 else None
    ends = {one.index: one.high for one in ranges or () if one.low.text == "1"}
    return tuple(ends.get(text, EMPTY) for text in letters)


def _sizes_so_far(recorder: Recorder, name: Name, rank: int) -> tuple[Node, ...]:
    declared = recorder.known.declaration(name)
    is_near = declared is not None and not recorder.known.is_old(declared) and len(declared.dimensions) == rank
    return declared.dimensions if declared and is_near else (EMPTY,) * rank

"""What a name stands for: a constant, an entry of an array, a defined name or a free one."""

from dataclasses import replace

from derive.core import build
from derive.core.term import ONE, PI, SCALAR, ZERO, E, Shape, Term
from derive.errors import UnsupportedError
from derive.meaning import calls, choices, definitions, probability
from derive.meaning.choices import Trait
from derive.meaning.knowledge import Declared, Defined
from derive.meaning.names import (
    INDEX_LETTERS,
    LAST_INDICES,
    Name,
    Parts,
    bold,
    capital,
    core,
    factors,
    is_bold,
    is_capital,
    joined,
    letter,
    light,
    lone_name,
    mentions,
    parts_of,
    split_subscripts,
    stem_of,
    swap,
    unscripted,
)
from derive.meaning.reader import Reader
from derive.meaning.shapes import ReadAgain
from derive.syntax.tree import EMPTY, Node

ONES = frozenset({r"\mathbf{1}", r"\mathbb{1}", r"\vec{1}"})
ZEROS = frozenset({r"\mathbf{0}", r"\vec{0}"})
IDENTITIES = frozenset({"I", r"\mathbf{I}", r"\mathbb{I}", r"\mathrm{Id}"})
LAYER_LETTERS = frozenset({"l", "L", r"\ell"})
STEP_LETTERS = frozenset({"t", "T", r"\tau"})


def read_name(reader: Reader, parts: Parts) -> Term:
    if parts.is_plain and parts.stem in reader.bound:
        return reader.bound[parts.stem]
    name = reader.name(parts)
    is_known = reader.knowledge.declaration(name) or definitions.find(reader, name)
    if term := probability.named_moment(reader, parts):
        return term
    if not is_known and (term := _bold_namesake(reader, parts)):
        return term
    if not is_known and (term := _constant(reader, parts) or _mean(reader, parts)):
        return term
    if not is_known and (term := _entry_from_above(reader, parts) or _at_example(reader, parts)):
        return term
    return _entry(reader, parts, bool(is_known)) or whole(reader, name)


def _entry_from_above(reader: Reader, parts: Parts) -> Term | None:
    r"""With labels or predictions given as a vector y, `y^{(i)}` is its entry i."""
    if parts.upper.text != "()" or parts.subscripts or letter(parts.stem) != "y" or is_bold(parts.stem):
        return None
    name, index = Name(parts.stem), parts.upper.children[0]
    declared, defined = reader.knowledge.declaration(name), definitions.find(reader, name)
    if index.text not in reader.bound or defined in reader.reading or not (declared or (defined and defined.shape)):
        return None
    array = whole(reader, name)
    is_over_it = array.is_vector and reader.ranges.get(reader.bound[index.text]) == array.rows
    return pick(reader, array, (index,)) if is_over_it else None


def _at_example(reader: Reader, parts: Parts) -> Term | None:
    r"""After `\hat y = w^\top x`, `\hat y^{(i)}` is that at `x^{(i)}`."""
    if parts.upper.text != "()" or not reader.name(parts).patterns:
        return None
    defined = definitions.find(reader, reader.name(replace(parts, upper=EMPTY)))
    if not defined or defined.parameters or defined in reader.reading or not parts.stem.startswith(r"\hat"):
        return None
    inputs = {node for node in defined.body.walk() if node.kind == "name" and letter(node.text) == "x"}
    is_scripted = any(node.kind == "script" and core(node) in inputs for node in defined.body.walk())
    if len(inputs) != 1 or is_scripted or not reader.choose(choices.AT_EXAMPLE):
        return None
    name = inputs.pop()
    return reader.read(swap(defined.body, name, Node("script", "", (name, EMPTY, parts.upper))))


def read_index(reader: Reader, node: Node) -> Term:
    if node.text == r"\top":  # an upright T
        node = replace(node, kind="name", text="T")
    if node.kind == "name":
        if node.text in reader.bound:
            return reader.bound[node.text]
        defined = definitions.find(reader, Name(node.text))
        if defined and _is_count(defined) and defined not in reader.reading:
            return reader.scalar(node, "an index")
        declared = reader.knowledge.declaration(Name(node.text))
        # The L of `a^{[L]}` is not the loss L. Braces tell the two apart, and print alike.
        is_array = (declared and declared.dimensions) or reader.guesses.ranks.get(node.text)
        is_other = defined or is_array or node.text in reader.knowledge.matrices
        return _met(reader, build.sym(f"{{{node.text}}}" if is_other else node.text))
    if node.kind == "sum":
        return build.add(*(read_index(reader, child) for child in node.children))
    if node.kind == "signed" and node.text == "-":
        return build.neg(read_index(reader, node.children[0]))
    return reader.scalar(node, "an index")


def _bold_namesake(reader: Reader, parts: Parts) -> Term | None:
    """Authors leave the bold off a matrix now and then."""
    other = Name(bold(parts.stem))
    if not parts.is_plain or other.template == parts.stem or not is_capital(parts.stem):
        return None
    is_there = other.template in reader.survey.texts or definitions.find(reader, other)
    return whole(reader, other) if is_there and reader.choose(choices.SAME_LETTER) else None


def _is_count(defined: Defined) -> bool:
    counts = INDEX_LETTERS | LAST_INDICES | {"d", "p", "q", "h"}
    return not defined.parameters and all(
        node.kind in ("sum", "signed", "product") or node.text.isdigit() or node.text in counts
        for node in defined.body.walk()
    )


def _met(reader: Reader, term: Term) -> Term:
    reader.seen[term] = None
    return term


def _sizes(reader: Reader, parts: Parts) -> list[Term]:
    """The `m \\times n` of `\\mathbf{0}_{m \\times n}`."""
    nodes = [node for subscript in parts.subscripts for node in factors(subscript) if node.kind != "operator"]
    return [read_index(reader, node) for node in nodes]


def _constant(reader: Reader, parts: Parts) -> Term | None:
    if parts.upper is not EMPTY or parts.mark or parts.primes:
        return None
    if parts.is_plain and parts.stem in ("e", r"\pi") and parts.stem not in reader.guesses.ranks:
        return E if parts.stem == "e" else PI
    if parts.stem == r"\delta" and len(pair := split_subscripts(parts.subscripts)) == 2:
        if r"\Delta" not in reader.guesses.present:
            return build.delta(*(read_index(reader, node) for node in pair))
    if parts.stem not in ONES | ZEROS | IDENTITIES:
        return None
    if parts.stem in IDENTITIES and parts.subscripts and parts.subscripts[0].kind == "name":
        if parts.subscripts[0].text in reader.bound or parts.subscripts[0].text in ("i", "j", "t"):
            return None
    rows, *cols = _sizes(reader, parts) or [reader.shapes.unknown(reader.new_key("size"))]
    if parts.stem in IDENTITIES:
        return build.identity(rows)
    return (build.ones if parts.stem in ONES else build.zeros)((rows, cols[0] if cols else ONE))


def _mean(reader: Reader, parts: Parts) -> Term | None:
    r"""`\bar x` is the mean of the `x_i`, where those stand beside it."""
    accent, _, rest = parts.stem.partition("{")
    if accent not in (r"\bar", r"\overline") or not parts.is_plain:
        return None
    member = Parts(rest[:-1], (Node("name", "i"),))
    template = reader.name(member).template
    if template not in reader.guesses.running:
        reader.wanted.add(template)
        return None
    reader.traits.add(Trait.CONVENTION)
    index, count = build.sym("i"), reader.shapes.unknown(reader.new_key("count"))
    with reader.binding({"i": index}, count):
        return build.div(build.over("sum", read_name(reader, member), index, ONE, count), count)


def _entry(reader: Reader, parts: Parts, is_known: bool) -> Term | None:
    """`x_i` as an entry of `x`, and `a_{ij}` as one of `A`."""
    subscripts = split_subscripts(parts.subscripts)
    if len(subscripts) == 1 and subscripts[0].kind == "number" and len(subscripts[0].text) == 2:
        digits = tuple(replace(subscripts[0], text=digit) for digit in subscripts[0].text)
        if term := _entry_of_owner(reader, parts, digits, 2, is_known):
            return term
    for count in (2, 1):
        if len(subscripts) >= count and (term := _entry_of_owner(reader, parts, subscripts, count, is_known)):
            return term
    return None


def _entry_of_owner(reader: Reader, parts: Parts, subscripts: tuple[Node, ...], count: int, known: bool) -> Term | None:
    kept, taken = subscripts[:-count], subscripts[-count:]
    if (
        len(kept) == count == 1
        and f"{parts.stem}_{{#}}" in reader.guesses.present
        and reader.choose(choices.OTHER_MEMBER)
    ):
        kept, taken = taken, kept
    is_slice = any(node.text == ":" for node in taken)
    if not all(_can_index(node) for node in taken) or (
        taken[-1].text in STEP_LETTERS and taken[-1].text not in reader.bound
    ):
        return None
    if any(node.kind == "sum" and node.children[0].text in STEP_LETTERS for node in taken):
        return None
    owners = [parts.stem, bold(parts.stem)]
    if count == 2:
        owners += [capital(parts.stem), bold(capital(parts.stem))]
    if parts.stem not in reader.bound:
        # What the statement itself names comes first, and of that the bold name, which is surely an array.
        owners.sort(key=lambda stem: (stem not in reader.guesses.present, not is_bold(stem)))
        reader.wanted.update(stem for stem in owners if stem not in reader.guesses.present)
    for stem in dict.fromkeys(owners):
        owner = replace(parts, stem=stem, subscripts=kept)
        name = reader.name(owner)
        if known and not (definitions.by_entries(reader, name) and name.template in reader.guesses.present):
            continue
        is_labelled = any(node.text in ("x", "h") and node.text not in reader.bound for node in taken)
        sure = is_slice or (count == 2 and not (kept or is_labelled) and is_bold(parts.stem) and is_capital(parts.stem))
        array = _owner(reader, owner, name, taken, sure and stem == parts.stem)
        if array is None or array.is_scalar:
            continue
        if count == 1 and is_bold(parts.stem) and not kept:
            if array.is_matrix or not reader.choose(choices.BOLD_ENTRIES):
                return None
        elif count == 2 and not array.is_matrix:
            continue
        elif (count == 1 and array.is_matrix and taken[0].kind == "number") or (
            not is_slice and reader.choose(choices.MEMBERS)
        ):
            return None
        elif count == 1 and array.is_matrix and _is_transposed_row(reader, parts):
            return build.transpose(pick(reader, array, taken))
        return pick(reader, array, taken)
    return None


def _is_transposed_row(reader: Reader, parts: Parts) -> bool:
    r"""In `X_i^\top w`, row i of X is thought of as a column."""
    written = (parts_of(node) for whole in reader.survey.nodes for node in whole.walk() if node.kind == "script")
    return any(
        one and one.stem == parts.stem and one.subscripts and one.exponent.text in ("T", r"\top") for one in written
    )


def _can_index(node: Node) -> bool:
    if node.kind == "name":
        return len(node.text) == 1 or (node.text.startswith("\\") and not is_bold(node.text))
    if node.kind == "number":
        return node.text.isdigit() and int(node.text) > 0
    return node.kind in ("sum", "script", "prime") or (node.kind == "symbol" and node.text == ":")


def _owner(reader: Reader, owner: Parts, name: Name, taken: tuple[Node, ...], sure: bool) -> Term | None:
    """The array that an indexed name could be an entry of."""
    if owner.is_plain and owner.stem in reader.bound:
        return reader.bound[owner.stem]
    if any(defined.name.template == name.template and not defined.parameters for defined in reader.reading):
        return None
    defined = definitions.find(reader, name)
    if defined and defined.parameters:
        return None
    record = reader.knowledge.declaration(name) or defined
    is_present = name.template in reader.guesses.present
    if not (sure or is_present or (record and (reader.reading or not reader.knowledge.is_old(record.place)))):
        reader.wanted.add(name.template)
        return None
    if not (record or is_present or sure) or (
        defined and not is_present and not _may_be_array(defined.body, defined.shape)
    ):
        return None
    array = whole(reader, name)
    runs = all(node.is_index or node.text in reader.bound or node.text in ("i", "j", "k", ":") for node in taken)
    if array.is_scalar and (runs or sure) and not owner.subscripts and owner.stem not in LAST_INDICES:
        if _is_sample_of(reader, owner) or reader.choose(choices.MEMBERS):
            return None
        reader.shapes.promote(array, len(taken), frozenset({"n", "m"}))
    return array


def _may_be_array(body: Node, shape: Shape | None) -> bool:
    return shape != SCALAR and body.kind != "number"


def _is_sample_of(reader: Reader, owner: Parts) -> bool:
    return owner.stem in reader.random or owner.stem in reader.knowledge.random


def pick(reader: Reader, array: Term, subscripts: tuple[Node, ...]) -> Term:
    """An entry, a row or a column."""
    if len(subscripts) > 2 or (len(subscripts) == 2 and array.is_scalar) or any(n.kind == "list" for n in subscripts):
        raise UnsupportedError("cannot read this subscript as an entry, a row or a column")
    indices = [None if node.text == ":" else read_index(reader, node) for node in subscripts]
    if len(indices) == 1 and array.rows == ONE:
        indices.insert(0, ONE)
    for index, size in zip(indices, array.shape, strict=False):
        if index is not None:
            reader.note_index(index, size)
    array = reader.shapes.resolve(array)
    row, column = (*indices, None)[:2]
    if row is None:
        return array if column is None else build.column(array, column)
    return build.row(array, row) if column is None else build.entry(array, row, column)


def indices_of(reader: Reader, name: Name) -> tuple[Term, ...]:
    indices = tuple(read_index(reader, node) for node in name.indices)
    for axis, index in enumerate(indices):
        if index in reader.ranges:
            reader.note_index(index, reader.shapes.unknown(f"{light(name.template)} axis {axis}"))
    return indices


def guess_key(reader: Reader, template: str, indices: tuple[Term, ...]) -> str:
    """`W_1` and `W_2` have shapes of their own, unless a `W_l` shows them to be one family."""
    if any(index.op != "num" for index in indices):
        if template not in reader.guesses.running:
            reader.guesses.running.add(template)
            if (
                (len(indices) == 1 or "[#]" in template)
                and "^" in template
                and any(name.data in LAYER_LETTERS for name in indices[0].free)
            ):
                reader.guesses.layered.add(template)
            if template in reader.by_member:
                raise ReadAgain
    elif indices and template not in reader.guesses.running:
        reader.by_member.add(template)
        return build.spell(build.sym(template, *indices))
    return template


def whole(reader: Reader, name: Name) -> Term:
    """A name that is no entry of another."""
    declared = reader.knowledge.declaration(name)
    if declared and declared.domain and not name.indices and (arguments := reader.arguments.get(name.template)):
        if not any(mentions(argument, name.template) for argument in arguments):
            return calls.apply_name(reader, Parts(name.template), joined("list", arguments, ","))
    indices = indices_of(reader, name)
    key = guess_key(reader, name.template, indices)
    reader.guesses.present.add(name.template)
    if term := definitions.read_defined(reader, name, indices):
        return _met(reader, term)
    return free_symbol(reader, name, indices, key)


def free_symbol(reader: Reader, name: Name, indices: tuple[Term, ...], key: str) -> Term:
    shape = declared_shape(reader, name, indices)
    is_first = indices == (ZERO,) and shape is None
    if is_first and name.template not in reader.guesses.intercepts and _is_intercept(reader, name):
        reader.guesses.intercepts.add(name.template)
        raise ReadAgain
    if is_first and name.template in reader.guesses.intercepts:
        shape = SCALAR
    elif shape is None:
        shape = _shape_of_iterate(reader, name)
    if shape is not None:
        return _met(reader, build.sym(name.template, *indices, shape=shape))
    was_matrix = key in reader.knowledge.matrices and not reader.choose(choices.SCALARS)
    layer = indices[0] if key in reader.guesses.layered else None
    term = build.sym(name.template, *indices, shape=reader.shapes.guess(key, 2 if was_matrix else None, layer))
    reader.shapes.keys[term] = key
    if not term.is_scalar:
        reader.traits.add(Trait.GUESSED_ARRAY)
    return _met(reader, term)


def _is_intercept(reader: Reader, name: Name) -> bool:
    r"""Beside entries `\beta_j`, or added to a product `x^\top \beta`, `\beta_0` is a number."""
    stem = stem_of(name.template)
    if reader.knowledge.declaration(Name(stem)) is None:
        return False
    nodes = [node for whole in reader.survey.nodes for node in whole.walk()]
    others = (parts_of(node) for node in nodes)
    indices = {node.text for one in others if one and one.stem == stem for node in one.subscripts}
    sums = (node.children for node in nodes if node.kind == "sum")
    terms = ([factors(term.children[0] if term.kind == "signed" else term) for term in row] for row in sums)
    is_beside_product = any(
        any(len(row) == 1 and lone_name(row[0]) == name for row in rows)
        and any(len(row) > 1 and _is_inner_product(row, stem) for row in rows)
        for rows in terms
    )
    return bool(indices - STEP_LETTERS - {"0", "", "k"}) or is_beside_product


def _is_inner_product(row: tuple[Node, ...], stem: str) -> bool:
    has_data = any(letter(core(node).text) in ("x", "X") for node in row) != (letter(stem) == "x")
    return has_data and any(unscripted(node)[0].text == stem and unscripted(node)[1] is EMPTY for node in row)


def _shape_of_iterate(reader: Reader, name: Name) -> Shape | None:
    """`w_t` and `w^*` have the shape declared for `w`."""
    stem = stem_of(name.template)
    steps = all(node.text in STEP_LETTERS | {"0"} or node.kind == "sum" for node in name.indices)
    if stem == name.template or not steps or name.template not in (stem + "_{#}", stem + "^{*}", stem + r"^{\star}"):
        return None
    return declared_shape(reader, Name(stem), ())


def declared_shape(reader: Reader, name: Name, indices: tuple[Term, ...], function: bool = False) -> Shape | None:
    declared = reader.knowledge.declaration(Name(name.template, name.indices))
    if declared is None and any(index.op != "num" for index in indices):
        declared = _common_declaration(reader, name)
    if declared is None or (declared.domain is not None and not function and not declared.dimensions):
        return None
    if reader.knowledge.is_old(declared.place) or _is_superseded(reader, declared):
        reader.traits.add(Trait.OLD_DECLARATION)
        if reader.choose(choices.NEW_SHAPES):
            return None
    patterns = definitions.match_patterns(declared.name, indices)
    with reader.binding(patterns):
        sizes = [
            reader.shapes.unknown(name.template + " size") if node is EMPTY else read_size(reader, node)
            for node in declared.dimensions
        ]
    rows, cols = (*sizes, ONE, ONE)[:2]
    return SCALAR if rows == cols == ONE else (rows, cols)


def _is_superseded(reader: Reader, declared: Declared) -> bool:
    """A name beside it has since been given another shape, so the text has moved on to another problem."""
    if not reader.knowledge.introduced:
        return False
    beside = (reader.knowledge.declaration(Name(text)) for text in reader.survey.texts & {*reader.knowledge.introduced})
    return any(
        other.place.paragraph > declared.place.paragraph
        and reader.knowledge.introduced[other.name.template] == other.place.serial
        for other in filter(None, beside)
    )


def _common_declaration(reader: Reader, name: Name) -> Declared | None:
    r"""After `x_1, \ldots, x_n \in \mathbb{R}^d`, any `x_i` has that shape."""
    members = list(reader.knowledge.declared.get(name.template, {}).values())
    is_alike = len(members) > 1 and all(other.dimensions == members[0].dimensions for other in members)
    return members[0] if is_alike and "[" not in name.template else None


def read_size(reader: Reader, node: Node) -> Term:
    if node.kind == "name" and len(letter(node.text)) == 1:
        return read_index(reader, node)
    size = reader.scalar(node, "a dimension")
    if size.op == "num" and (size.data < 1 or size.data.denominator != 1):
        raise UnsupportedError(f"a dimension must be a whole number from 1 up, and this is {size.data}")
    return size

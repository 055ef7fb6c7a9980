"""A rule for each kind of node but the product."""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise

from derive.core import build
from derive.core.operators import apply
from derive.core.term import INFINITY, MINUS_ONE, ONE, PI, TRUE, TWO, E, Term
from derive.errors import LimitError, UnsupportedError
from derive.meaning import arithmetic, choices, conditions, derivatives, ellipses, probability, products, symbols
from derive.meaning.names import Parts, core, factors, items, joined, mentions, parts_of, split_subscripts, unscripted
from derive.meaning.reader import Reader
from derive.syntax.tree import EMPTY, Node

MAX_DIGITS = 1000
TRANSPOSES = (r"\top", "T")


def read_number(reader: Reader, node: Node) -> Term:
    exponent = node.text.lower().partition("e")[2]
    if len(node.text) > MAX_DIGITS or len(exponent) > 4:
        raise LimitError(f"a number has more than {MAX_DIGITS} digits")
    return build.num(Fraction(node.text))


def read_symbol(reader: Reader, node: Node) -> Term:
    if node.text == r"\infty":
        return INFINITY
    what = "this pattern of dots" if node.text == r"\dots" else node.text
    raise UnsupportedError(f"cannot read {what} here")


def read_signed(reader: Reader, node: Node) -> Term:
    if node.text != "-":
        raise UnsupportedError(f"{node.text} stands for two formulas; write each by itself")
    return build.neg(reader.read(node.children[0]))


def read_sum(reader: Reader, node: Node) -> Term:
    if any(ellipses.is_dots(term) for term in node.children):
        return reader.read(ellipses.close_sum(node))
    terms = products.regroup(reader, list(node.children))
    return arithmetic.add(reader, [reader.read(term) for term in terms])


def read_product(reader: Reader, node: Node) -> Term:
    # The two modules import each other, so the rule is looked up when it is used.
    return products.read_product(reader, node)


def read_fraction(reader: Reader, node: Node) -> Term:
    if derivatives.split_fraction(node):
        return products.read_product(reader, node)
    above, below = node.children
    return arithmetic.divide(reader, reader.read(above), reader.read(below))


def read_root(reader: Reader, node: Node) -> Term:
    radicand, degree = node.children
    base = reader.read(radicand)
    order = TWO if degree.kind == "empty" else reader.scalar(degree, "the degree of a root")
    if order.op == "num" and order.data % 2 == 1:
        return build.mul(apply("sign", base), build.power(apply("abs", base), build.div(ONE, order)))
    return build.power(base, build.div(ONE, order))


def _factorial(term: Term) -> Term:
    if term.op == "num" and term.data.denominator == 1 and 0 <= term.data <= 200:
        return build.num(math.factorial(int(term.data)))
    return apply("gamma", build.add(term, ONE))


def read_binomial(reader: Reader, node: Node) -> Term:
    top, bottom = (reader.scalar(child, "a binomial coefficient") for child in node.children)
    return build.div(_factorial(top), build.mul(_factorial(bottom), _factorial(build.sub(top, bottom))))


def read_decorated(reader: Reader, node: Node) -> Term:
    """A name, or anything with scripts, primes or a postfix sign."""
    if products.is_operator(core(node)):
        return products.read_product(reader, node)
    if parts := parts_of(node):
        if parts.upper is not EMPTY and _may_be_power(parts.upper) and reader.choose(choices.BRACKETED_POWER):
            name = symbols.read_name(reader, replace(parts, upper=EMPTY, exponent=EMPTY))
            return raise_to(reader, raise_to(reader, name, parts.upper), parts.exponent)
        if parts.mark in ("+", r"\dagger", "-") and not reader.knowledge.declaration(reader.name(parts)):
            reader.traits.add(choices.Trait.FOREIGN_WORD)
        if slope := derivatives.read_marked_name(reader, parts):
            return raise_to(reader, slope, parts.exponent)
        if parts.primes == 1 and (array := _unprimed_array(reader, parts)):
            return raise_to(reader, build.transpose(array), parts.exponent)
        if parts.primes:
            derivatives.note_prime(reader, parts)
        return raise_to(reader, symbols.read_name(reader, replace(parts, exponent=EMPTY)), parts.exponent)
    if node.kind == "accent":
        raise UnsupportedError(f"cannot read {node.text} over more than a name")
    base, below, above = unscripted(node)
    if node.kind == "script" and base.kind == "group":
        if base.text == ".|" or (below.kind == "chain" and base.text == "[]") or _is_bracket_of_limits(node):
            return derivatives.read_evaluated(reader, base, below, above)
        if base.text == "‖‖" or (base.text == "||" and below is not EMPTY):
            return raise_to(reader, read_norm(reader, base.children[0], below), above)
        if base.text == "<>" and below is not EMPTY:
            return raise_to(reader, probability.read_average(reader, base.children[0], below), above)
    if node.kind == "prime":
        return derivatives.read_primed_expression(reader, node)
    return decorate(reader, reader.read(node.children[0]), replace(node, children=(EMPTY, *node.children[1:])))


def _unprimed_array(reader: Reader, parts: Parts) -> Term | None:
    """In `X'X` and `w'x`, a prime on a declared array that a factor follows is a transpose."""
    bare = replace(parts, primes=0, exponent=EMPTY)
    declared, own = reader.knowledge.declaration(reader.name(bare)), reader.name(replace(parts, exponent=EMPTY))
    if not (declared and declared.dimensions) or declared.domain is not None:
        return None
    if reader.knowledge.declaration(own) or reader.knowledge.definition(own):
        return None
    rows = (node.children for whole in reader.survey.nodes for node in whole.walk() if node.kind == "product")
    is_factor = any(
        parts_of(node) == parts and after.kind != "operator" for row in rows for node, after in pairwise(row)
    )
    return symbols.read_name(reader, bare) if is_factor else None


def _is_bracket_of_limits(node: Node) -> bool:
    base, below, above = unscripted(node)
    return base.text == "[]" and EMPTY not in (below, above) and above.text not in (*TRANSPOSES, "2")


def _may_be_power(upper: Node) -> bool:
    return upper.text == "()" and upper.children[0].kind == "sum"


def decorate(reader: Reader, term: Term, node: Node) -> Term:
    """Give a term the scripts and postfix signs that `node` hangs on its core."""
    if node.kind not in ("script", "postfix", "prime"):
        return term
    term = decorate(reader, term, node.children[0])
    if node.kind == "prime":
        raise UnsupportedError("cannot tell what this prime means")
    if node.kind == "postfix":
        if node.text not in ("!", "%"):
            raise UnsupportedError(f"cannot read {node.text}")
        return _factorial(term) if node.text == "!" else build.div(term, build.num(100))
    _, below, above = unscripted(node)
    if below.text == "+":
        term = apply("relu", term)
    elif below is not EMPTY:
        subscripts = split_subscripts(items(below))
        if term.is_scalar:
            reader.shapes.promote(term, min(len(subscripts), 2))
            raise UnsupportedError("cannot tell what this subscript picks out")
        term = symbols.pick(reader, term, subscripts)
    return raise_to(reader, term, above)


def raise_to(reader: Reader, base: Term, above: Node) -> Term:
    if above is EMPTY:
        return base
    first, *rest = factors(above)
    if above.text in TRANSPOSES and above.kind != "number":
        is_count = above.text == "T" and (base.op in ("num", "const") or reader.survey.counts_to("T"))
        if not (is_count and base.is_scalar):
            return base if base in reader.lists else arithmetic.transposed(reader, base)
    if above.kind == "signed" and above.children[0].text in TRANSPOSES and not (base.op == "const" or base.op == "num"):
        return build.transpose(
            arithmetic.power(reader, build.transpose(arithmetic.transposed(reader, base)), MINUS_ONE)
        )
    if first.text in (r"\odot", r"\circ") and first.kind in ("symbol", "operator"):
        if not rest:
            return build.mul(base, PI, build.num(Fraction(1, 180)))
        return build.power(base, reader.scalar(joined("product", rest), "an exponent"))
    if above.text == "+":
        return apply("relu", base)
    if base == E:
        if mentions(above, "i") and "i" not in reader.bound and _is_factor(above, "i"):
            raise UnsupportedError("complex numbers are not known to derive")
        return apply("exp", reader.read(above))
    return arithmetic.power(reader, base, reader.read(above))


def _is_factor(node: Node, text: str) -> bool:
    return any(
        inner.text == text for row in node.walk() if row is node or row.kind == "product" for inner in factors(row)
    )


def read_norm(reader: Reader, inside: Node, order: Node) -> Term:
    with reader.by_entry():
        term = reader.read(inside)
    is_frobenius = order.text.lower() in ("f", "fro", "frob", "frobenius")
    if term.is_scalar:
        reader.shapes.promote(term, 2 if is_frobenius else 0)
        return apply("abs", term)
    if order is EMPTY or is_frobenius:
        return apply("norm", term, TWO)
    is_plain = order.kind in ("number", "fraction") or order.text in ("p", "q", "r", r"\infty")
    if not is_plain or order.text == "0":
        raise UnsupportedError("this kind of norm is not known to derive", order.span)
    size = reader.scalar(order, "the order of a norm")
    if term.is_matrix and size == TWO and not reader.choose(choices.FROBENIUS):
        return apply("spectral", term)
    if term.is_matrix and size != TWO:
        reader.traits.add(choices.Trait.FOREIGN_WORD)  # it may be the induced norm
    return apply("norm", term, size)


def _read_bars(reader: Reader, inside: Node) -> Term:
    if size := products.size_of_set(reader, inside):
        return size
    term = reader.read(inside)
    if term.is_scalar:
        matrices = [name for name in term.free if arithmetic.is_matrix_letter(reader, name) and name.is_scalar]
        if matrices and reader.choose(choices.DETERMINANT):
            reader.shapes.promote(min(matrices, key=repr), 2)
        return apply("abs", term)
    if reader.entrywise != reader.choose(choices.BARS):
        return apply("abs", term)
    if not term.is_matrix:
        return apply("norm", term, TWO)
    term = reader.shapes.square(term)
    return apply("det" if term.rows == term.cols else "abs", term)


def read_group(reader: Reader, node: Node) -> Term:
    inside = node.children[0]
    match node.text:
        case "||":
            return _read_bars(reader, inside)
        case "‖‖":
            return read_norm(reader, inside, EMPTY)
        case "⌊⌋" | "⌈⌉":
            return apply("floor" if node.text == "⌊⌋" else "ceil", reader.read(inside))
        case "<>":
            pair = items(inside, (",", "|"))
            return _inner_product(reader, pair) if len(pair) == 2 else probability.read_average(reader, inside, EMPTY)
        case "[]" | "()" if inside.kind == "chain":
            return build.indicator(conditions.read_condition(reader, inside))
        case "()" | "[]" if inside.kind == "list" and inside.text in ",;":
            return _read_list(reader, inside)
        case "()" | "[]" | "{}" if inside.kind != "list" and (
            node.text != "{}" or inside.kind not in ("name", "number")
        ):
            return reader.read(inside)
    raise UnsupportedError("sets and intervals cannot be read as values")


def _inner_product(reader: Reader, pair: Sequence[Node]) -> Term:
    terms = [reader.read(node) for node in pair]
    for term in terms:
        reader.shapes.promote(term)
    left, right = arithmetic.conform(reader, terms)
    if left.shape != right.shape:
        raise reader.misfit(
            f"{build.describe(left.shape)} and {build.describe(right.shape)} have no inner product", *terms
        )
    product = build.dot(left, right)
    return product if product.is_scalar else apply("trace", product)


def _read_list(reader: Reader, node: Node) -> Term:
    """A list is a column, whether or not it is transposed; a list of columns is a matrix."""
    cells = items(node, (",", ";"))
    if any(map(ellipses.is_dots, cells)):
        term = ellipses.read_run(reader, cells)
    else:
        terms = [reader.read(cell) for cell in cells]
        if any(not term.is_scalar for term in terms):
            raise UnsupportedError("a list of arrays can be stacked in more than one way; write it as a bmatrix")
        term = build.blocks([[term] for term in terms])
    reader.lists.append(term)
    return term


def read_matrix(reader: Reader, node: Node) -> Term:
    rows = [row.children for row in node.children if any(cell.kind != "empty" for cell in row.children)]
    if any(ellipses.is_dots(cell) for row in rows for cell in row):
        term = ellipses.read_grid(reader, rows)
    else:
        cells = [[reader.read(cell) for cell in row] for row in rows]
        if not cells or len({len(row) for row in cells}) > 1:
            raise UnsupportedError("the rows of this matrix differ in length")
        term = _fit_blocks(reader, cells)
    if node.text == "||":
        return apply("det", term)
    return apply("norm", term, TWO) if node.text == "‖‖" else term


def _fit_blocks(reader: Reader, cells: list[list[Term]]) -> Term:
    """A block's height is that of its row, its width that of its column, and a bare 0 takes both."""
    heights = [next((cell.rows for cell in row if cell.rows != ONE), ONE) for row in cells]
    widths = [next((cell.cols for cell in column if cell.cols != ONE), ONE) for column in zip(*cells, strict=True)]
    for row, height in zip(cells, heights, strict=True):
        for place, (cell, width) in enumerate(zip(row, widths, strict=True)):
            if cell.op == "zeros" or (cell.op == "num" and cell.data == 0):
                row[place] = build.zeros((height, width))
            elif not reader.shapes.match(cell, build.zeros((height, width))):
                reader.shapes.promote(cell)
                raise UnsupportedError("the blocks of this matrix do not fit; declare their shapes")
    return build.blocks([[reader.shapes.resolve(cell) for cell in row] for row in cells])


def read_cases(reader: Reader, node: Node) -> Term:
    branches: list[Term] = []
    for row in node.children:
        value, condition = (*row.children, EMPTY)[:2]
        branches += [
            reader.read(value),
            TRUE if condition.kind == "empty" else conditions.read_condition(reader, condition),
        ]
    if not branches:
        raise UnsupportedError("these cases are empty")
    branches[::2] = arithmetic.conform(reader, branches[::2])
    return build.cases(*branches)


RULES = {
    "number": read_number,
    "symbol": read_symbol,
    "signed": read_signed,
    "sum": read_sum,
    "product": read_product,
    "fraction": read_fraction,
    "root": read_root,
    "binomial": read_binomial,
    "group": read_group,
    "matrix": read_matrix,
    "cases": read_cases,
    **dict.fromkeys(("name", "word", "script", "prime", "postfix", "accent"), read_decorated),
}

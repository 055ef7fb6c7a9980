"""Constructors that check shapes. They flatten and fold numerals, and otherwise keep what they are given."""

import re
from fractions import Fraction

from derive.core.term import BINDERS, HALF, MINUS_ONE, ONE, SCALAR, TWO, ZERO, Density, Op, Replacements, Shape, Term
from derive.errors import ShapeError

Axis = tuple[Term, Term]  # an index, and the count that it runs up to from 1

MAX_FOLDED_BITS = 4096
NEGATED = {"=": r"\ne", r"\ne": "=", "<": r"\ge", r"\le": ">", ">": r"\le", r"\ge": "<"}
_NUMERALS = {numeral.value.as_integer_ratio(): numeral for numeral in (ZERO, ONE, MINUS_ONE, TWO, HALF)}


def num(value: int | Fraction) -> Term:
    # Sharing the commonest lets most comparisons end at `is`.
    shared = _NUMERALS.get(value.as_integer_ratio())
    return shared or Term("num", (), value if isinstance(value, Fraction) else Fraction(value), SCALAR)


def sym(name: str, *indices: Term, shape: Shape = SCALAR) -> Term:
    return Term("sym", indices, name, shape)


def call(name: str, *indices_and_arguments: Term, shape: Shape = SCALAR) -> Term:
    return Term("call", indices_and_arguments, name, shape)


def entrywise(name: str, order: int, *indices_and_argument: Term) -> Term:
    return Term("entrywise", indices_and_argument, (name, order), indices_and_argument[-1].shape)


def ones(shape: Shape) -> Term:
    return ONE if shape == SCALAR else Term("ones", (), None, shape)


def zeros(shape: Shape) -> Term:
    return ZERO if shape == SCALAR else Term("zeros", (), None, shape)


def identity(size: Term) -> Term:
    return ONE if size == ONE else Term("identity", (), None, (size, size))


def spell(term: Term) -> str:
    """A name or a dimension, as LaTeX for a message."""
    if term.op in ("sym", "call", "entrywise", "density"):
        marks = {"#": map(spell, term.indices), "@": map(spell, term.arguments)}
        name = re.sub("[#@]", lambda mark: next(marks[mark[0]], r"\cdot"), term.name)
        return f"{name}({rest})" if (rest := ", ".join(marks["@"])) else name
    if term.op == "add":
        return "+".join(map(spell, term.args)).replace("+-", "-")
    if term.op == "mul":
        return " ".join(map(spell, term.args)).replace("-1 ", "-")
    if term.op == "pow":
        base, exponent = map(spell, term.args)
        return f"({base})^{{{exponent}}}" if term.args[0].args else f"{base}^{{{exponent}}}"
    return f"{term.op}({', '.join(map(spell, term.args))})" if term.args else str(term.data)


def describe(shape: Shape) -> str:
    if shape == SCALAR:
        return "a scalar"
    if len(shape) > 2:
        return f"an array of shape {' × '.join(map(spell, shape))}"
    rows, cols = (re.sub(r"^\{(\\?\w+)\}$", r"\1", spell(size)) for size in shape)  # `{p}` is a p that is no density
    return f"a vector of length {rows}" if shape[1] == ONE else f"a matrix of shape {rows} × {cols}"


def real_axes(term: Term) -> list[Term]:
    """The sizes of the axes that an index runs along: none of a scalar, and one of a vector."""
    return [size for size in term.shape if size != ONE or term.is_tensor]


def broadcast(term: Term, shape: Shape) -> Term:
    """Repeat a scalar, a row or a column, in the open, so that no later stage meets broadcasting."""
    rows, cols = shape[:2]
    if term.shape == shape:
        return term
    if term.is_scalar:
        return zeros(shape) if term == ZERO else mul(term, ones(shape))
    if term.shape == (ONE, cols) and len(shape) == 2:
        return matmul(ones((rows, ONE)), term)
    if term.shape == (rows, ONE) and len(shape) == 2:
        return matmul(term, ones((ONE, cols)))
    raise ShapeError(f"{describe(term.shape)} cannot be added to {describe(shape)}")


def _flattened(op: str, terms: tuple[Term, ...], neutral: Term) -> list[Term]:
    """The parts of a sum or a product, with the numerals merged into the place of the first."""
    parts: list[Term] = []
    numeral, place = neutral, -1
    for term in terms:
        for part in term.args if term.op == op else (term,):
            if part.op != "num":
                if part.op != "zeros" or op != "add":
                    parts.append(part)
            elif place < 0:
                numeral, place = part, len(parts)
            elif part is not neutral:
                numeral = num(numeral.data + part.data if op == "add" else numeral.data * part.data)
    if numeral is not neutral and numeral != neutral:
        parts.insert(place, numeral)
    return parts


def add(*terms: Term) -> Term:
    shape = SCALAR
    for term in terms:
        if not term.is_scalar and (shape is SCALAR or term.shape.count(ONE) < shape.count(ONE)):
            shape = term.shape
    if shape is not SCALAR:
        terms = tuple([term if term.shape == shape else broadcast(term, shape) for term in terms])
    parts = _flattened("add", terms, ZERO)
    return Term("add", tuple(parts), None, shape) if len(parts) > 1 else parts[0] if parts else zeros(shape)


def common_shape(*terms: Term) -> Shape:
    """The shape of the arrays among terms that combine entry by entry."""
    shape = SCALAR
    for term in terms:
        if not term.is_scalar:
            if shape is not SCALAR and term.shape != shape:
                raise ShapeError(f"{describe(shape)} and {describe(term.shape)} do not match entry by entry")
            shape = term.shape
    return shape


def mul(*factors: Term) -> Term:
    shape = common_shape(*factors)
    parts = _flattened("mul", factors, ONE)
    return Term("mul", tuple(parts), None, shape) if len(parts) > 1 else parts[0] if parts else ONE


def neg(term: Term) -> Term:
    return mul(MINUS_ONE, term)


def sub(left: Term, right: Term) -> Term:
    return add(left, neg(right))


def power(base: Term, exponent: Term) -> Term:
    if exponent is ONE:
        return base
    if base.op == exponent.op == "num" and base.value and exponent.value.denominator == 1:
        bits = max(base.value.numerator.bit_length(), base.value.denominator.bit_length())
        if bits * abs(exponent.value) <= MAX_FOLDED_BITS:
            return num(base.value**exponent.value.numerator)
    return Term("pow", (base, exponent), None, common_shape(base, exponent))


def div(numerator: Term, denominator: Term) -> Term:
    return mul(numerator, power(denominator, MINUS_ONE))


def sqrt(term: Term) -> Term:
    return power(term, HALF)


def matmul(*factors: Term) -> Term:
    """The ordinary product, from left to right. Scalars, and runs that multiply out to one, come to the front."""
    scalars: list[Term] = []
    chain: list[Term] = []
    for factor in factors:
        if factor.is_scalar:
            scalars.append(factor)
            continue
        if factor.is_tensor and sum(not other.is_scalar for other in factors) > 1:
            raise ShapeError(f"{describe(factor.shape)} has no matrix product; write it with indices")
        if chain and (inner := chain[-1].shape[1]) is not factor.shape[0] and inner != factor.shape[0]:
            raise ShapeError(f"{describe((chain[0].rows, chain[-1].cols))} cannot multiply {describe(factor.shape)}")
        chain.extend(factor.args if factor.op == "matmul" else (factor,))
        if chain[0].shape[0] is ONE is chain[-1].shape[1]:
            scalars.append(Term("matmul", tuple(chain), None, SCALAR))
            chain = []
    if len(chain) > 1:
        chain = [Term("matmul", tuple(chain), None, (chain[0].rows, chain[-1].cols))]
    return chain[0] if chain and not scalars and chain[0].op != "mul" else mul(*scalars, *chain)


def require_square(term: Term, what: str) -> Shape:
    if term.rows != term.cols or term.is_tensor:
        raise ShapeError(f"{what} needs a square matrix, and this is {describe(term.shape)}")
    return term.shape


def transpose(term: Term) -> Term:
    if term.is_tensor:
        raise ShapeError(f"{describe(term.shape)} has no transpose; write it with indices")
    return term if term.is_scalar else Term("transpose", (term,), None, term.shape[::-1])


def inverse(term: Term) -> Term:
    return (
        power(term, MINUS_ONE) if term.is_scalar else Term("inverse", (term,), None, require_square(term, "an inverse"))
    )


def matpow(base: Term, exponent: Term) -> Term:
    if base.is_scalar or exponent == ONE:
        return power(base, exponent)
    if exponent == MINUS_ONE:
        return inverse(base)
    return Term("matpow", (base, exponent), None, require_square(base, "a power"))


def dot(left: Term, right: Term) -> Term:
    return matmul(transpose(left), right)


def entry(array: Term, row: Term, column: Term = ONE, *further: Term) -> Term:
    return array if array.is_scalar else Term("entry", (array, row, column, *further), None, SCALAR)


def row(matrix: Term, index: Term) -> Term:
    return entry(matrix, index) if matrix.cols == ONE else Term("row", (matrix, index), None, (ONE, matrix.cols))


def column(matrix: Term, index: Term) -> Term:
    if matrix.rows == ONE:
        return entry(matrix, ONE, index)
    return Term("column", (matrix, index), None, (matrix.rows, ONE))


def blocks(rows: list[list[Term]]) -> Term:
    widths = [add(*(cell.cols for cell in cells)) for cells in rows]
    if len(set(widths)) > 1 or any(cell.rows != cells[0].rows for cells in rows for cell in cells):
        raise ShapeError("the rows of this matrix differ in length")
    flat = tuple(cell for cells in rows for cell in cells)
    shape = (add(*(cells[0].rows for cells in rows)), widths[0])
    return flat[0] if len(flat) == 1 else Term("blocks", flat, tuple(map(len, rows)), shape)


def stack(body: Term, index: Term, count: Term) -> Term:
    is_row = body.rows == ONE and not body.is_tensor
    return Term("stack", (body, index, ONE, count), None, (count, *body.shape[is_row:]))


def tabulate(body: Term, *axes: Axis) -> Term:
    """The array whose entry at some indices is a scalar formula in them. Each axis is an index and its count."""
    if len(axes) == 1:
        return stack(body, *axes[0])
    array = transpose(stack(body, *axes[-1]))
    for axis in reversed(axes[:-1]):
        array = stack(array, *axis)
    return array


def sum_over(body: Term, *axes: Axis) -> Term:
    """The first axis is the outermost sum."""
    for index, count in reversed(axes):
        body = over("sum", body, index, ONE, count)
    return body


def over(op: Op, body: Term, index: Term, low: Term, high: Term) -> Term:
    """A `sum`, `prod`, `maxover`, `minover` or `integral`."""
    return Term(op, (body, index, low, high), None, body.shape)


def limit(body: Term, name: Term, point: Term, side: str = "") -> Term:
    return Term("limit", (body, name, point), side, body.shape)


def diff(body: Term, variable: Term) -> Term:
    if body.is_scalar or variable.is_scalar:
        shape = variable.shape if body.is_scalar else body.shape
    elif body.is_vector and variable.is_vector:
        shape = (body.rows, variable.rows)
    else:
        raise ShapeError(f"the derivative of {describe(body.shape)} by {describe(variable.shape)} is no matrix")
    return Term("diff", (body, variable), None, shape)


def at(body: Term, variable: Term, value: Term) -> Term:
    return body if value == variable else Term("at", (body, variable, value), None, body.shape)


def cases(*values_and_conditions: Term) -> Term:
    return Term("cases", values_and_conditions, None, common_shape(*values_and_conditions))


def rel(left: Term, relation: str, right: Term) -> Term:
    r"""A condition. `>` and `\ge` are turned round."""
    if relation in (">", r"\ge"):
        left, relation, right = right, "<" if relation == ">" else r"\le", left
    return Term("rel", (left, right), relation, common_shape(left, right))


def logic(op: Op, *conditions: Term) -> Term:
    if op != "not" and len(conditions) == 1:
        return conditions[0]
    return Term(op, conditions, None, common_shape(*conditions))


def has_property(term: Term, name: str, *constants: Term) -> Term:
    return Term("property", (term, *constants), name, SCALAR)


def indicator(condition: Term) -> Term:
    return Term("indicator", (condition,), None, condition.shape)


def delta(left: Term, right: Term) -> Term:
    return indicator(rel(left, "=", right))


def order(body: Term, name: Term, point: Term, side: str = "") -> Term:
    return Term("order", (body, name, point), side, SCALAR)


def expect(body: Term, *given: Term) -> Term:
    return Term("expect", (body, *given), None, body.shape)


def follows(name: Term, law: Term) -> Term:
    return Term("follows", (name, law), None, SCALAR)


def apart(*groups: Term, given: tuple[Term, ...] = ()) -> Term:
    return Term("apart", (*groups, *given), len(given), SCALAR)


def alike(*names: Term) -> Term:
    return Term("alike", names, None, SCALAR)


def masses(body: Term, name: Term) -> Term:
    return Term("masses", (body, name), None, name.shape)


def pdf(value: Term, law: Term) -> Term:
    return Term("pdf", (value, law), None, SCALAR)


def average(body: Term, name: Term, law: Term) -> Term:
    return Term("average", (body, name, law), None, body.shape)


def divergence(first: Term, second: Term) -> Term:
    return Term("divergence", (first, second), None, SCALAR)


def density(slots: Density, *indices_and_arguments: Term) -> Term:
    return Term("density", indices_and_arguments, slots, SCALAR)


def total_over(body: Term, name: Term) -> Term:
    return Term("total", (body, name), None, body.shape)


def substitute(term: Term, replacements: Replacements) -> Term:
    """Replace subterms, in shapes too, all at once. A bound index is neither replaced nor lets a name be captured."""
    if not replacements or term.op == "num":
        return term
    if not term.args and term.shape is SCALAR:
        return replacements.get(term, term)
    done: dict[Term, Term] = dict(replacements)
    incoming: frozenset[Term] | None = None  # the names that come in, which matter only to a binder

    def visit(node: Term) -> Term:
        nonlocal incoming
        if node.op == "num":
            return node
        if (known := done.get(node)) is not None:
            return known
        if incoming is None and node.op in BINDERS:
            incoming = frozenset().union(*[value.free for value in replacements.values()])
        if incoming is not None and node.op in BINDERS and (node.args[1] in replacements or node.args[1] in incoming):
            args = (*_rebind(node, replacements, incoming), *map(visit, node.args[2:]))
        else:
            args = tuple(map(visit, node.args))
        shape = node.shape if node.shape is SCALAR else tuple(map(visit, node.shape))
        if args == node.args and shape == node.shape:
            result = node
        elif node.op in ("add", "mul"):
            result = add(*args) if node.op == "add" else mul(*args)
        else:
            result = Term(node.op, args, node.data, shape)
        done[node] = result
        return result

    result = visit(term)
    done.clear()  # `visit` refers to itself, and would keep these for the collector
    return result


def _rebind(binder: Term, replacements: Replacements, incoming: frozenset[Term]) -> tuple[Term, Term]:
    body, index = binder.args[:2]
    inner = {old: new for old, new in replacements.items() if index not in old.free}
    if any(index in new.free and old.free <= body.free for old, new in inner.items()):
        inner[index] = primed(index, incoming | body.free)
    return substitute(body, inner), inner.get(index, index)


def primed(name: Term, taken: frozenset[Term]) -> Term:
    """A name like that one, and none of those."""
    names = {term.name for term in taken}
    spellings = (name.name.rstrip("'") + "'" * primes for primes in range(1, len(names) + 2))
    return sym(next(own for own in spellings if own not in names), *name.args, shape=name.shape)


def fresh_index(taken: frozenset[Term], letters: str = "ijkrs") -> Term:
    names = {term.name for term in taken}
    spellings = (letter + "'" * primes for primes in range(len(names) + 1) for letter in letters)
    return sym(next(name for name in spellings if name not in names))


def fresh_axes(sizes: Shape, *beside: Term) -> list[Axis]:
    """An index for each size, which none of those terms has free."""
    inner = {size for term in beside for node in term.walk() if not node.is_scalar for size in node.shape}
    taken = frozenset().union(*(term.free for term in (*sizes, *beside, *inner)))
    axes = []
    for size in sizes:
        axes.append((primed(sym("i"), taken), size))  # with a prime, since the author's letters are not known here
        taken |= {axes[-1][0]}
    return axes

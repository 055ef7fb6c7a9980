"""From terms to nodes of code. Vectors and rows are both one-dimensional arrays."""

from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from functools import reduce
from itertools import accumulate, pairwise
from typing import NamedTuple

from derive.algebra.indices import collected
from derive.core import build
from derive.core.context import Context
from derive.core.entries import BY_ENTRY
from derive.core.operators import OPERATORS, apply, total
from derive.core.term import ONE, TRUE, TWO, Term
from derive.errors import UnsupportedError
from derive.render.code.arrays import no_formula
from derive.render.code.axes import Axes, Bound, NeedsALoopError
from derive.render.code.forms import Forms
from derive.render.code.graph import ATOM, BOTH, COMPARISON, EITHER, PRODUCT, Node

COMPARISONS = {"=": "==", r"\ne": "!=", "<": "<", r"\le": "<="}
MIRRORED = {"<": ">", r"\le": ">=", "=": "==", r"\ne": "!="}
FOLDS = {"sum": "sum", "prod": "math.prod", "maxover": "max", "minover": "min"}
UNWRITTEN = {"diff": "a derivative with no formula", "expect": "an expectation", "mass": "a probability"}
UNWRITTEN |= {"average": "an expectation with no closed form", "divergence": "a divergence with no closed form"}
LISTS = frozenset({"vec", "eigenvalues", "singular_values"})  # which the libraries give one axis


class Piece(NamedTuple):
    """One that is not `full` has the right entries only once it is broadcast."""

    node: Node
    full: bool = True


class Factor(NamedTuple):
    """Of a matrix product. The `kind` "diag" or "inverse" is yet to be applied to `node`; "ones" has a size there."""

    node: Node
    rank: int
    kind: str = ""


def rank(term: Term) -> int:
    return len(build.real_axes(term))


class Writer:
    """`name` gives the node of a name that is not bound, and `index` a new loop index."""

    def __init__(
        self, forms: Forms, context: Context, name: Callable[[Term, Bound], Node], index: Callable[[Term], Node]
    ) -> None:
        self.forms = forms
        self._context = context
        self._name = name
        self._index = index
        self._done: dict[tuple[Term, tuple[Node, ...]], Piece] = {}

    def piece(self, term: Term, bound: Bound) -> Piece:
        key = (term, tuple(bound.values()))
        if key not in self._done:
            rule = RULES.get(term.op, Writer._operator if term.op in OPERATORS else Writer._refuse)
            result = rule(self, term, bound)
            self._done[key] = result if isinstance(result, Piece) else Piece(result)
            if term.is_scalar:
                self.forms.numbers.add(self._done[key].node)
            if self._done[key].full and rank(term) == 1:
                self.forms.vectors.add(self._done[key].node)
        return self._done[key]

    def full(self, term: Term, bound: Bound) -> Node:
        node, is_full = self.piece(term, bound)
        if is_full or term.is_scalar:
            return node
        if node.op == "number" and node.detail == 0:
            return self.forms.call("zeros", self.shape(term, bound))
        return self.forms.times(node, self.forms.call("ones", self.shape(term, bound)))

    def shape(self, term: Term, bound: Bound) -> Node:
        return self.forms.shape([self.full(size, bound) for size in build.real_axes(term)])

    def position(self, index: Term, bound: Bound, first: int = 1) -> Node:
        """Counted from 0, as Python does."""
        return self.forms.position(self.full(collected(build.sub(index, build.num(first))), bound))

    def _by_entry(self, term: Term, bound: Bound) -> Piece:
        pieces = [self.piece(arg, bound) for arg in term.args]
        is_full = any(piece.full and not arg.is_scalar for piece, arg in zip(pieces, term.args, strict=True))
        nodes = [piece.node for piece in pieces]
        if term.op == "mul" and bound and "indicator" in term.ops and (is_full or term.is_scalar):
            sizes = [self.full(size, bound) for size in build.real_axes(term) if is_full]
            if guarded := self.forms.guarded(nodes, self._product_by_entry, sizes):
                return Piece(guarded, is_full)
        return Piece(self._combined(term, nodes), is_full)

    def _combined(self, term: Term, nodes: list[Node]) -> Node:
        """An entrywise term, from the nodes of its arguments."""
        forms = self.forms
        match term.op:
            case "add":
                return reduce(forms.plus, nodes)
            case "mul":
                return self._product_by_entry(nodes)
            case "pow" if nodes[1].op == "negative" and nodes[1].args[0].op == "number":
                return forms.times(forms.one, forms.power(nodes[0], nodes[1].args[0]), "/")
            case "pow":
                return forms.power(nodes[0], nodes[1])
            case "indicator":
                return forms.call("mask", *nodes)
            case "rel":
                return self._relation(term, nodes[0], nodes[1])
            case "not":
                return forms.node(f"{{0:{PRODUCT}}} == 0", *nodes, op="condition", precedence=COMPARISON)
            case "and" | "or":
                sign, precedence = (" & ", BOTH) if term.op == "and" else (" | ", EITHER)
                template = sign.join(f"{{{place}:{BOTH}}}" for place in range(len(nodes))) or str(term.op == "and")
                return forms.node(template, *nodes, op="condition", precedence=precedence)
            case "cases":
                result = nodes[-2] if term.args[-1] == TRUE else forms.node("math.nan")
                for place in reversed(range(0, len(nodes) - 2 * (term.args[-1] == TRUE), 2)):
                    result = forms.where(nodes[place + 1], nodes[place], result)
                return result
        return forms.call(term.op, *nodes)

    def _product_by_entry(self, nodes: list[Node]) -> Node:
        """Numbers are multiplied together before they meet an array, a reciprocal divides, and a mask selects."""
        forms = self.forms
        groups = {(is_array, is_below): forms.one for is_array in (False, True) for is_below in (False, True)}
        masks = [node for node in nodes if node.op == "mask"]
        for node in (node for node in nodes if node.op != "mask"):
            size = node.args[0] if node.op == "negative" and node.args[0].op == "number" else node
            if isinstance(value := size.detail, Fraction) and size.op == "number" and value.denominator < 100:
                parts = [
                    forms.number(Fraction(value.numerator * (1 if size is node else -1))),
                    forms.number(Fraction(value.denominator)),
                ]
            else:
                parts = list(node.args) if node.op == "/" and node.args[0] is forms.one and not node.name else [node]
            for is_below, part in zip((False, True), parts, strict=False):
                key = not (part.plain or part in forms.numbers), is_below
                groups[key] = forms.times(groups[key], part)
        scalar, divisor, array, divisors = groups.values()
        quotient = forms.times(array, divisors, "/")
        if scalar in (forms.one, forms.negative(forms.one)) or quotient is forms.one:
            node = forms.times(forms.times(scalar, quotient), divisor, "/")
        else:
            node = forms.times(forms.times(scalar, divisor, "/"), quotient)
        return reduce(lambda value, mask: forms.masked(mask.args[0], value), masks, node)

    def _refuse(self, term: Term, bound: Bound) -> Node:
        if term.op in ("call", "entrywise", "density"):
            raise no_formula(term)
        raise UnsupportedError(f"no code can be written for {UNWRITTEN.get(term.op, f'this {term.op}')}")

    def _symbol(self, term: Term, bound: Bound) -> Node:
        return bound.get(term.name) or self._name(term, bound)

    def _operator(self, term: Term, bound: Bound) -> Piece | Node:
        x = term.args[0]
        if (x.is_scalar and term.op in ("trace", "det", "diag")) or (term.op == "vec" and not x.is_matrix):
            return self.full(x, bound)
        if term.op in ("softmax", "logsumexp", "diag"):
            return self.forms.call(term.op, self.full(x, bound))
        node = self.forms.call(term.op, *(self._as_matrix(argument, bound) for argument in term.args))
        return node if term.is_scalar or term.op in LISTS else self._from_matrix(node, term)

    def _transpose(self, term: Term, bound: Bound) -> Piece | Node:
        (inner,) = term.args
        return self.forms.transpose(self.full(inner, bound)) if term.is_matrix else self.piece(inner, bound)

    def _norm(self, term: Term, bound: Bound) -> Node:
        forms, (inner, order) = self.forms, term.args
        x = self.full(inner, bound)
        if inner.is_scalar or order == ONE:
            return forms.call("abs", x) if inner.is_scalar else forms.total(forms.call("abs", x))
        if order.free:  # PyTorch takes no tensor for the order
            powers = total(build.power(apply("abs", inner), order))
            return self.full(build.power(powers, build.div(ONE, order)), bound)
        return forms.call("length", x) if order == TWO else forms.call("norm", x, self.full(order, bound))

    def _diagonal(self, term: Term, bound: Bound) -> Piece | Node:
        """Of a product, the trace or the diagonal needs only the products that fall on it."""
        (inner,) = term.args
        if inner.op != "matmul" or not all(factor.is_matrix for factor in inner.args):
            return self._operator(term, bound)
        left, right = self.full(build.matmul(*inner.args[:-1]), bound), self.full(inner.args[-1], bound)
        return self.forms.total(self.forms.times(left, self.forms.transpose(right)), 1 if term.op == "diag" else None)

    def _matpow(self, term: Term, bound: Bound) -> Node:
        if term.args[1].op == "num" and term.args[1].value.denominator != 1:
            raise UnsupportedError("no code can be written for a fractional power of a matrix")
        return self.forms.call("matpow", *(self.full(argument, bound) for argument in term.args))

    def _matmul(self, term: Term, bound: Bound) -> Piece:
        """A product falls into runs at each inner size of 1: a column, some scalars, a row."""
        forms = self.forms
        parts = [part for factor in term.args for part in _split_ones(factor)]
        ends = [place for place, part in enumerate(parts[:-1], 1) if part.cols == ONE]
        runs = [self._run(parts[start:end], bound) for start, end in pairwise((0, *ends, len(parts)))]
        nodes = [forms.one if run.kind == "ones" else self._applied(run) for run in runs]
        spans = [run.kind != "ones" for run in runs if run.rank]
        if term.is_matrix and len(runs) > 1:
            first, *scalars, last = nodes
            if all(spans):
                nodes = [*scalars, forms.call("outer", first, last)]
            elif spans[0]:
                nodes = [*scalars, forms.column(first)]
        return Piece(reduce(forms.times, nodes), all(spans))

    def _run(self, parts: list[Term], bound: Bound) -> Factor:
        """From the end that has a vector, so that no two matrices are multiplied without need."""
        factors = [self._factor(part, bound) for part in parts]
        if factors[0].rank == 1 and (factors[-1].rank == 2 or factors[0].kind == "ones"):
            return reduce(self._product, factors)
        return reduce(lambda right, left: self._product(left, right), factors[::-1])

    def _factor(self, term: Term, bound: Bound) -> Factor:
        if term.op == "transpose" and term.args[0].op == "inverse":
            return Factor(self.forms.transpose(self.full(term.args[0].args[0], bound)), 2, "inverse")
        if term.op == "inverse" or (term.op == "diag" and term.is_matrix):
            return Factor(self.full(term.args[0], bound), 2, term.op)
        if term.op == "ones":
            return Factor(self.shape(term, bound), 1, "ones")
        return Factor(self.full(term, bound), rank(term))

    def _applied(self, factor: Factor) -> Node:
        return self.forms.call(factor.kind, factor.node) if factor.kind else factor.node

    def _product(self, left: Factor, right: Factor) -> Factor:
        forms, result = self.forms, left.rank + right.rank - 2
        if left.kind == "ones":
            node = forms.total(self._applied(right), 0 if result else None)
        elif right.kind == "ones" and left.kind != "inverse":
            node = forms.total(self._applied(left), 1 if result else None)
        elif left.kind == "diag":
            scales = left.node if right.rank == 1 else forms.column(left.node)
            node = forms.times(scales, self._applied(right))
        elif right.kind == "diag":
            node = forms.times(self._applied(left), right.node)
        elif left.kind == "inverse":
            node = forms.call("solve", left.node, self._applied(right))
        elif right.kind == "inverse":
            turned = forms.transpose if left.rank == 2 else lambda node: node
            node = turned(forms.call("solve", forms.transpose(right.node), turned(left.node)))
        else:
            node = forms.times(left.node, right.node, "@")
        if result == 1:
            forms.vectors.add(node)
        return Factor(node, result)

    def _part(self, term: Term, bound: Bound) -> Node:
        array, *indices = term.args
        if term.op == "entry" and rank(array) == 1:
            indices = [indices[array.rows == ONE]]
        positions = [self.position(index, bound) for index in indices]
        return self.forms.part(self.full(array, bound), positions, ":, " * (term.op == "column"))

    def _as_matrix(self, term: Term, bound: Bound) -> Node:
        node = self.full(term, bound)
        if term.is_scalar:
            return self.forms.times(node, self.forms.call("ones", self.forms.node("(1, 1)")))
        return (
            node
            if term.is_matrix
            else self.forms.node(f"{{0:{ATOM}}}[{'None' if term.rows == ONE else ':, None'}]", node)
        )

    def _from_matrix(self, node: Node, term: Term) -> Node:
        return node if term.is_matrix else self.forms.node(f"{{0:{ATOM}}}.reshape(-1)", node)

    def _blocks(self, term: Term, bound: Bound) -> Node:
        forms = self.forms
        if all(cell.is_scalar for cell in term.args):
            cells = forms.listed(*(forms.tensor(self.full(cell, bound)) for cell in term.args))
            flat = forms.call("stack", cells)
            return forms.node(f"{{0}}.reshape({len(term.data)}, -1)", flat) if term.is_matrix else flat
        rows = [term.args[start:end] for start, end in pairwise(accumulate(term.data, initial=0))]
        strips = [forms.call("beside", forms.listed(*(self._as_matrix(cell, bound) for cell in row))) for row in rows]
        return self._from_matrix(forms.call("below", forms.listed(*strips)), term)

    def members(self, low: Term, high: Term, bound: Bound) -> Node:
        ends = self.full(low, bound), self.full(collected(build.add(high, ONE)), bound)
        return self.forms.node("range({0}, {1})", *ends, op="range")

    def _loop(self, term: Term, bound: Bound) -> Node:
        body, name, low, high = term.args
        if any(node.op == "const" for end in (low, high) for node in end.walk()):
            raise UnsupportedError("no code can be written for an infinite sum")
        with suppress(NeedsALoopError):
            return Axes(self.forms, self._context, self, self._combined, bound).whole(term)
        if term.op in ("maxover", "minover") and not term.is_scalar:
            return self._refuse(term, bound)
        index = self._index(name)
        value = self.full(body, {**bound, name.name: index})
        loop = f"{{0}} for {index.template} in {{1}}"
        if term.op in ("argmaxover", "argminover"):
            template = f"{term.op[3:6]}({{1}}, key=lambda {index.template}: {{0}})"
            return self.forms.node(template, value, self.members(low, high, bound), binds=index.template, plain=True)
        if term.op == "stack":
            listed = self.forms.node(
                f"[{loop}]", self.forms.tensor(value), self.members(low, high, bound), binds=index.template
            )
            return self.forms.call("stack", listed)
        return self.forms.node(f"{FOLDS[term.op]}({loop})", value, self.members(low, high, bound), binds=index.template)

    def _relation(self, term: Term, left: Node, right: Node) -> Node:
        sign = COMPARISONS[term.relation]
        if left.op == "number":
            left, sign, right = right, MIRRORED[term.relation], left
        if not (left.loose or right.loose) and left.plain and right.plain:
            left = self.forms.tensor(left)
        template = f"{{0:{EITHER}}} {sign} {{1:{EITHER}}}"
        return self.forms.node(template, left, right, op="condition", precedence=COMPARISON)


def _split_ones(factor: Term) -> tuple[Term, ...]:
    if factor.op == "transpose" and factor.args[0].op == "ones":
        factor = build.ones(factor.shape)
    if factor.op == "ones" and factor.is_matrix:
        return build.ones((factor.rows, ONE)), build.ones((ONE, factor.cols))
    return (factor,)


RULES: dict[str, Callable[[Writer, Term, Bound], Piece | Node]] = {
    "num": lambda writer, term, bound: writer.forms.number(term.value),
    "const": lambda writer, term, bound: writer.forms.node(f"math.{term.name}", op="number"),
    "ones": lambda writer, term, bound: Piece(writer.forms.one, False),
    "zeros": lambda writer, term, bound: Piece(writer.forms.number(Fraction(0)), False),
    "identity": lambda writer, term, bound: writer.forms.call("identity", writer.full(term.rows, bound)),
    "sym": Writer._symbol,
    **dict.fromkeys(BY_ENTRY - {"entrywise"}, Writer._by_entry),
    "matmul": Writer._matmul,
    "matpow": Writer._matpow,
    "transpose": Writer._transpose,
    "norm": Writer._norm,
    "blocks": Writer._blocks,
    **dict.fromkeys(("trace", "diag"), Writer._diagonal),
    **dict.fromkeys(("entry", "row", "column"), Writer._part),
    **dict.fromkeys((*FOLDS, "stack", "argmaxover", "argminover"), Writer._loop),
}

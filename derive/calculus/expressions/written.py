"""Terms written out: names by their definitions, and norms, traces and products by their entries."""

from collections.abc import Callable
from itertools import combinations_with_replacement, product

from derive.algebra.size import size
from derive.calculus.gradient import differentiate
from derive.core import build
from derive.core.context import Context, Definition
from derive.core.operators import OPERATORS, apply
from derive.core.term import BINDERS, INFINITY, ONE, TWO, Term

MAX_UNFOLDED_SIZE = 300
MAX_UNFOLDINGS = 40


def rewrite(term: Term, rule: Callable[[Term], Term | None]) -> Term:
    """Replace the outermost parts for which the rule gives something. Derivatives and indices are left alone."""
    done: dict[Term, Term] = {}

    def visit(node: Term) -> Term:
        if node not in done:
            new = rule(node)
            if new is None and node.args and node.op not in ("sym", "diff", "at", "argmin", "argmax"):
                args = tuple(map(visit, node.args))
                join = {"add": build.add, "mul": build.mul}.get(node.op)
                new = join(*args) if join and args != node.args else node.with_args(args)
            done[node] = node if new is None else new
        return done[node]

    return visit(term)


def with_definitions(term: Term, context: Context, wanted: Callable[[Term], bool] = lambda name: True) -> Term:
    """Put definitions in, a layer at a time, for as long as the result stays readable."""

    def opened(node: Term) -> Term | None:
        if node.op == "at":
            body, variable, value = node.args
            inner = with_definitions(body, context)
            is_plain = variable.op == "sym" and all(part.op not in ("diff", "expect") for part in inner.walk())
            return context.replace(inner, {variable: value}) if is_plain else None
        found = context.lookup(node)
        if found is None or found[0].opaque or not wanted(node):
            return None
        name = found[0].name
        if found[1] and name in context.below(name):
            numbers = [index.data if index.op == "num" else None for index in found[1].values()]
            if not all(number is not None and number >= 0 for number in numbers) and node is not given:
                return None
            if any(index.op == "num" and index.data <= 0 for index in node.args[: name.count("#")]):
                return None
        if node.op == "entrywise":
            return _derivative_at(node, *found, context) if node.is_scalar else None
        # A parameter that is differentiated by cannot be given a value in the formula itself.
        moves = node.op == "call" and any(part.op == "diff" for part in found[0].body.walk())
        return None if moves else context.unfold(node)

    given = term
    for _ in range(MAX_UNFOLDINGS):
        unfolded = rewrite(term, opened)
        if unfolded == term or (size(unfolded) > MAX_UNFOLDED_SIZE and term is not given):
            break
        term = unfolded
    return term


def _derivative_at(call: Term, definition: Definition, indices: dict[Term, Term], context: Context) -> Term:
    body, parameter = (build.substitute(part, indices) for part in (definition.body, definition.parameters[0]))
    for _ in range(call.data[1]):
        body = build.diff(body, parameter)
    return context.replace(differentiate(body, context), {parameter: call.args[-1]})


def squares_multiplied_out(term: Term) -> Term:
    """Squared norms and small powers of sums of arrays, as sums of products."""

    def inner(left: Term, right: Term) -> Term:
        square = build.matmul(left, build.transpose(right)) if left.rows == ONE else build.dot(left, right)
        return square if square.is_scalar else apply("trace", square)

    def products(node: Term) -> Term | None:
        base = node.args[0] if node.op in ("pow", "matpow") else node
        if node.op == "matpow" and base.op == "add" and node.args[1] in (TWO, build.num(3)):
            return build.add(*(build.matmul(*word) for word in product(base.args, repeat=int(node.args[1].data))))
        if node.op == "pow" and base.op == "norm" and node.args[1] == base.args[1] == TWO and base.args[0].op == "add":
            pairs = combinations_with_replacement(enumerate(base.args[0].args), 2)
            return build.add(*(build.mul(ONE if k == n else TWO, inner(u, v)) for (k, u), (n, v) in pairs))
        return None

    return rewrite(term, products)


def written_out(term: Term, context: Context, literals: bool) -> Term:
    """With `literals`, only the norms of literal vectors; otherwise each operator that has a formula in entries."""
    taken = term.free | {node.args[1] for node in term.walk() if node.op in BINDERS}
    taken |= {build.sym(name) for name in context.taken if name not in ("i", "j")}
    i = build.fresh_index(taken)
    j = build.fresh_index(taken | {i})

    def total(array: Term, summand: Callable[[Term], Term], op: str = "sum") -> Term:
        if literals:
            parts = list(map(summand, array.args))
            return Term("add", tuple(parts), None, parts[0].shape)
        places = (i, j) if array.is_matrix else (ONE, i) if array.rows == ONE else (i, ONE)
        body = summand(build.entry(array, *places))
        for index, count in reversed(list(zip(places, array.shape, strict=True))):
            body = body if index == ONE else build.over(op, body, index, ONE, count)  # type: ignore[arg-type]
        return body

    def powers(array: Term, order: Term) -> Term:
        return total(array, lambda entry: build.power(entry if order == TWO else apply("abs", entry), order))

    def by_entries(node: Term) -> Term | None:
        norm = node.args[0] if node.op == "pow" and node.args[0].args[1:] == node.args[1:] else node
        if norm.op == "norm" and not norm.args[0].is_scalar:
            array, order = norm.args
            if literals != (array.op == "blocks" and all(cell.is_scalar for cell in array.args)):
                return None
            if order == INFINITY:
                return None if literals else total(array, lambda entry: apply("abs", entry), "maxover")
            if order.op == "num" and order.data <= 0:
                return None
            return powers(array, order) if norm is not node else build.power(powers(array, order), build.inverse(order))
        return None if literals else _formula(node, i)

    return rewrite(term, by_entries)


def _formula(node: Term, i: Term) -> Term | None:
    def over(body: Term, count: Term) -> Term:
        return build.over("sum", body, i, ONE, count)

    first = node.args[0] if node.args else node
    if node.op == "trace":
        return over(build.entry(first, i, i), first.rows)
    if node.op == "matmul" and node.is_scalar and len(node.args) == 2 and first.op == "transpose":
        left, right = (build.entry(part, i) for part in (first.args[0], node.args[1]))
        if first.args[0].op == "ones":
            return over(right, first.cols)
        return over(build.power(left, TWO) if left == right else build.mul(left, right), first.cols)
    if node.op == "matmul" and node.is_scalar and len(node.args) == 2 and first.op == "ones":
        return over(build.entry(node.args[1], i), first.cols)
    if node.op == "entry" and first.op == "matmul" and len(first.args) == 2:
        left, right = first.args
        return over(build.mul(build.entry(left, node.args[1], i), build.entry(right, i, node.args[2])), left.cols)
    if node.op == "softmax" and node.is_vector:
        return build.div(apply("exp", first), over(apply("exp", build.entry(first, i)), first.rows))
    formula = OPERATORS[node.op].formula if node.op in OPERATORS and node.op not in ("sg", "min") else None
    return formula(*node.args) if formula and node.is_scalar and not OPERATORS[node.op].sympy else None

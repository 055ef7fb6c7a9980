"""Reverse-mode rules for the structural nodes. Those of named functions are in the operator table."""

from collections.abc import Callable, Iterator

from derive.algebra.rules.arithmetic import is_negative
from derive.algebra.rules.sums import branches
from derive.algebra.state import as_power, basis, is_integer, peel
from derive.core import build
from derive.core.build import add, entry, inverse, matmul, matpow, mul, num, power, sub, transpose
from derive.core.operators import OPERATORS, apply, total
from derive.core.term import HALF, INFINITY, MINUS_ONE, ONE, TWO, ZERO, Term
from derive.errors import UnsupportedError

Live = Callable[[Term], bool]  # whether a term depends on the variable
Adjoints = Iterator[tuple[Term, Term]]  # each argument that does, with its adjoint
Pullback = Callable[[Term, Term, Term, Live], Adjoints]  # (node, its adjoint, its value by name, live)

MAX_WRITTEN_POWER = 6
RULE_NAMES = {
    "add": "sum rule",
    "matpow": "matrix power",
    "entrywise": "entrywise function",
    "exp": "exponential",
    "log": "logarithm",
    "sin": "sine",
    "cos": "cosine",
    "tan": "tangent",
    "abs": "absolute value",
    "relu": "ReLU",
    "det": "determinant",
    "diag": "diagonal",
    "spectral": "spectral norm",
    "kron": "Kronecker product",
    "gamma": "gamma function",
    "cases": "case by case",
    "blocks": "block by block",
    "stack": "entry by entry",
    "sum": "sum rule",
    "prod": "product rule",
    "max": "maximum",
    "min": "minimum",
    "maxover": "maximum",
    "minover": "minimum",
    "argmaxover": "arg max",
    "argminover": "arg min",
    "argmax": "arg max",
    "argmin": "arg min",
    "integral": "Leibniz rule",
    "expect": "expectation",
    "call": "unknown function",
    "diff": "unknown function",
    "at": "unknown function",
    "mass": "probability",
}
POWER_NAMES = {MINUS_ONE: "reciprocal", HALF: "square root"}
UNREMARKABLE = frozenset({"sum rule", "constant factor", "transpose", "entry", "row", "column"})
KINKED = frozenset({"abs", "relu", "max", "min", "maxover", "minover", "cases"})
ROUND_NORMS = frozenset({"L2 norm", "Frobenius norm", "p-norm"})  # smooth everywhere but at zero
STEPPED = frozenset({"sign", "floor", "ceil", "indicator"})


def no_rule(what: str) -> UnsupportedError:
    return UnsupportedError(f"there is no rule for the derivative of {what}; write the cost without it")


def _is_squared_norm(node: Term) -> bool:
    return node.op == "pow" and node.args[0].op == "norm" and node.args[1] == TWO == node.args[0].args[1]


def _is_log_det(node: Term) -> bool:
    return node.op == "log" and node.args[0].op == "det"


def rule_name(node: Term, live: Live) -> str:
    if _is_squared_norm(node):
        return "squared norm"
    if _is_log_det(node):
        return "log-determinant"
    if node.op == "norm":
        return {
            ONE: "L1 norm",
            INFINITY: "maximum norm",
            TWO: "Frobenius norm" if node.args[0].is_matrix else "L2 norm",
        }.get(node.args[1], "p-norm")
    if node.op == "matmul" and not node.is_scalar:
        return "matrix product"
    if node.op in ("mul", "matmul") and sum(map(live, node.args)) > 1:
        return "product rule"
    if node.op == "mul":
        return "constant factor"
    if node.op == "matmul":
        return "inner product"
    if node.op == "pow":
        return POWER_NAMES.get(node.args[1], "power rule") if live(node.args[0]) else "exponential"
    return RULE_NAMES.get(node.op, node.op)


def describe(rules: list[str]) -> str:
    """The rules that were used, without those that go without saying."""
    distinct = list(dict.fromkeys(rules))
    return ", ".join([rule for rule in distinct if rule not in UNREMARKABLE] or distinct) or "definition"


def describe_chain(rules: list[str]) -> str:
    remarkable = [rule for rule in rules if rule not in UNREMARKABLE]
    return f"chain rule: {describe(remarkable)}" if remarkable else "chain rule"


def has_kink(node: Term) -> bool:
    return node.op in KINKED or node.op == "norm"


def pull_back(node: Term, adjoint: Term, value: Term, live: Live) -> Adjoints:
    return _PULLBACKS.get(node.op, _from_the_table)(node, adjoint, value, live)


def _from_the_table(node: Term, g: Term, y: Term, live: Live) -> Adjoints:
    if _is_log_det(node):
        matrix = node.args[0].args[0]
        yield matrix, mul(g, transpose(inverse(matrix)))
        return
    rule = OPERATORS[node.op].pullback if node.op in OPERATORS else None
    if rule is None:
        raise no_rule(f"the {RULE_NAMES.get(node.op, node.op)}")
    for argument, adjoint in zip(node.args, rule(g, y, *node.args), strict=True):
        if adjoint is not None and live(argument):
            yield argument, adjoint


def _fitted(adjoint: Term, argument: Term) -> tuple[Term, Term]:
    """A scalar that met an array entry by entry collects from every entry."""
    return argument, total(adjoint) if argument.is_scalar else adjoint


def _add(node: Term, g: Term, y: Term, live: Live) -> Adjoints:
    return ((term, g) for term in node.args if live(term))


def _mul(node: Term, g: Term, y: Term, live: Live) -> Adjoints:
    for place, factor in enumerate(node.args):
        if not live(factor):
            continue
        if y is not node and (factor.op == "exp" or is_negative(as_power(factor)[1])):
            # Never zero, so the other factors are the product's name over this one.
            yield _fitted(build.div(mul(g, y), factor), factor)
        elif factor.is_scalar and [part.op for part in node.args if not part.is_scalar] == ["identity"]:
            others = (part for own, part in enumerate(node.args) if own != place and part.is_scalar)
            yield factor, mul(*others, apply("trace", g))
        else:
            yield _fitted(mul(*node.args[:place], g, *node.args[place + 1 :]), factor)


def _pow(node: Term, g: Term, y: Term, live: Live) -> Adjoints:
    base, exponent = node.args
    if _is_squared_norm(node):
        yield base.args[0], mul(TWO, g, base.args[0])
        return
    if base.op == "abs" and is_integer(exponent) and exponent.data % 2 == 0:  # the square smooths the kink
        base = base.args[0]
    if live(base):
        yield _fitted(mul(g, exponent, power(base, sub(exponent, ONE))), base)
    if live(exponent):
        yield _fitted(mul(g, y, apply("log", base)), exponent)


def _matmul(node: Term, g: Term, y: Term, live: Live) -> Adjoints:
    for place, factor in enumerate(node.args):
        if live(factor):
            before, after = node.args[:place][::-1], node.args[place + 1 :][::-1]
            yield factor, matmul(*map(transpose, before), g, *map(transpose, after))


def _matpow(node: Term, g: Term, y: Term, live: Live) -> Adjoints:
    base, exponent = node.args
    if live(exponent):
        raise no_rule("a matrix power by its exponent")

    def term(before: Term) -> Term:
        return matmul(transpose(matpow(base, before)), g, transpose(matpow(base, sub(sub(exponent, ONE), before))))

    if peel(g)[1].op == "identity":
        yield base, mul(exponent, term(ZERO))
    elif is_integer(exponent) and exponent.data < 0:
        yield matpow(base, build.neg(exponent)), build.neg(matmul(transpose(y), g, transpose(y)))
    elif is_integer(exponent) and exponent.data <= MAX_WRITTEN_POWER:
        yield base, add(build.zeros(base.shape), *(term(num(before)) for before in range(int(exponent.data))))
    elif exponent.op == "num" and not is_integer(exponent):
        raise no_rule("a fractional power of a matrix")
    else:
        index = build.fresh_index(node.free | g.free | base.rows.free)
        yield base, build.over("sum", term(index), index, ZERO, sub(exponent, ONE))


def _entry(node: Term, g: Term, y: Term, live: Live) -> Adjoints:
    array, i, j = node.args
    yield array, matmul(g, basis(array.rows, i), transpose(basis(array.cols, j)))


def _row(node: Term, g: Term, y: Term, live: Live) -> Adjoints:
    yield node.args[0], matmul(basis(node.args[0].rows, node.args[1]), g)


def _column(node: Term, g: Term, y: Term, live: Live) -> Adjoints:
    yield node.args[0], matmul(g, transpose(basis(node.args[0].cols, node.args[1])))


def _selector(sizes: list[Term], place: int) -> Term:
    """The matrix that takes one block of rows from what it multiplies."""
    own = sizes[place]
    return build.blocks([[build.identity(own) if k == place else build.zeros((own, n)) for k, n in enumerate(sizes)]])


def _blocks(node: Term, g: Term, y: Term, live: Live) -> Adjoints:
    cells = iter(node.args)
    rows = [[next(cells) for _ in range(length)] for length in node.data]
    numbers = all(cell.is_scalar for cell in node.args)
    for i, row in enumerate(rows):
        for j, cell in enumerate(row):
            if live(cell) and numbers:
                yield cell, entry(g, num(i + 1), num(j + 1))
            elif live(cell):
                left = [_selector([each[0].rows for each in rows], i)] if len(rows) > 1 else []
                right = [transpose(_selector([each.cols for each in row], j))] if len(row) > 1 else []
                yield cell, matmul(*left, g, *right)


def _cases(node: Term, g: Term, y: Term, live: Live) -> Adjoints:
    return (_fitted(mul(g, mask), value) for value, mask in branches(node) if live(value))


def _entrywise(node: Term, g: Term, y: Term, live: Live) -> Adjoints:
    name, order = node.data
    yield node.args[-1], mul(g, build.entrywise(name, order + 1, *node.args))


def _flat(node: Term, g: Term, y: Term, live: Live) -> Adjoints:
    return iter(())


_PULLBACKS: dict[str, Pullback] = {
    "add": _add,
    "mul": _mul,
    "pow": _pow,
    "matmul": _matmul,
    "matpow": _matpow,
    "entry": _entry,
    "row": _row,
    "column": _column,
    "blocks": _blocks,
    "cases": _cases,
    "entrywise": _entrywise,
    "indicator": _flat,
}


def with_derivative(node: Term, g: Term, variable: Term, index: Term) -> Term:
    """What the adjoint `g` of a node gives the variable, with the node's own derivative left as a term.

    `index` is a name that is free to run over the node's entries, where its derivative is no matrix.
    """
    if node.is_scalar:
        return mul(g, build.diff(node, variable))
    if variable.is_scalar:
        return total(mul(g, build.diff(node, variable)))
    if node.is_vector and variable.is_vector:
        return matmul(transpose(build.diff(node, variable)), g)
    if node.rows == ONE:
        return with_derivative(transpose(node), transpose(g), variable, index)
    inner = build.sym(index.data + "'")
    part = with_derivative(build.row(node, index), build.row(g, index), variable, inner)
    return build.over("sum", part, index, ONE, node.rows)

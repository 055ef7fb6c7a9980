"""Reverse-mode rules for the structural nodes. Those of named functions are in the operator table."""

from collections.abc import Callable, Iterator

from derive.algebra.arithmetic import is_negative
from derive.algebra.lifting import branches
from derive.algebra.state import as_power, basis, factors, is_integer, peel
from derive.core import build
from derive.core.build import add, entry, inverse, matmul, matpow, mul, num, power, sub, transpose
from derive.core.laws import LAWS
from derive.core.operators import OPERATORS, apply, fitted
from derive.core.term import HALF, INFINITY, MINUS_ONE, ONE, TWO, ZERO, Term
from derive.errors import UnsupportedError

Live = Callable[[Term], bool]  # whether a term depends on the variable
Adjoints = Iterator[tuple[Term, Term]]  # each argument that does, with its adjoint
Pullback = Callable[[Term, Term, Term, Live], Adjoints]  # (node, its adjoint, its value by name, live)

MAX_WRITTEN_POWER = 6
NEVER_ZERO = frozenset({"exp", "pdf", "density"})
RULE_NAMES = {
    "add": "sum rule",
    "matpow": "matrix power",
    "entrywise": "entrywise function",
    "cases": "case by case",
    "blocks": "block by block",
    "sum": "sum rule",
    "total": "sum rule",
    "prod": "product rule",
    "maxover": "maximum",
    "minover": "minimum",
    "argmaxover": "arg max",
    "argminover": "arg min",
    "argmax": "arg max",
    "argmin": "arg min",
    "integral": "Leibniz rule",
    "expect": "expectation",
    "average": "expectation",
    "divergence": "KL divergence",
    "pdf": "log-derivative",
    "mass": "probability",
    "indicator": "",
    **{name: operator.title for name, operator in OPERATORS.items() if operator.title},
}
LOG_RULE_NAMES = {
    "det": "log-determinant",
    "pdf": "log-density",
    "gamma": "log-gamma",
    "sigmoid": "log-sigmoid",
    "mul": "logarithm of a product",
}
OWN_TERM = "only one term depends on it"
POWER_NAMES = {MINUS_ONE: "reciprocal", HALF: "square root"}
UNREMARKABLE = frozenset(
    {"sum rule", "constant factor", "transpose", "entry", "row", "column", "entry by entry", "definition"}
)


def no_rule(what: str) -> UnsupportedError:
    return UnsupportedError(f"there is no rule for the derivative of {what}; write the cost without it")


def _is_squared_norm(node: Term) -> bool:
    return node.op == "pow" and node.args[0].op == "norm" and node.args[1] == TWO == node.args[0].args[1]


def _beside_one(node: Term) -> Term | None:
    """The exponential in 1 + exp(z)."""
    others = [part for part in node.args if part != ONE and not _is_ones(part)] if node.op == "add" else []
    return others[0] if len(others) == 1 == len(node.args) - 1 and others[0].op == "exp" else None


def _is_ones(node: Term) -> bool:
    return (node.args[0] if node.op == "transpose" else node).op == "ones"


def rule_name(node: Term, live: Live) -> str:
    if _is_squared_norm(node):
        return "squared norm"
    if node.op == "log":
        inner = node.args[0]
        if _beside_one(inner):
            return "softplus"
        is_quotient = inner.op == "mul" and any(is_negative(as_power(factor)[1]) for factor in inner.args)
        return "logarithm of a quotient" if is_quotient else LOG_RULE_NAMES.get(inner.op, "logarithm")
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
    if node.op == "matmul" and any(_is_ones(part) for part in node.args):
        return "sum rule"
    if node.op == "matmul":
        return "inner product"
    if node.op == "pow":
        return POWER_NAMES.get(node.args[1], "power rule") if live(node.args[0]) else "exponential"
    return RULE_NAMES.get(node.op, node.op)


def describe(rules: list[str]) -> str:
    """The rules that were used, without those that go without saying."""
    distinct = [rule for rule in dict.fromkeys(rules) if rule and rule != "definition"]
    return ", ".join([rule for rule in distinct if rule not in UNREMARKABLE] or distinct) or "definition"


def describe_chain(rules: list[str]) -> str:
    remarkable = [rule for rule in rules if rule and rule not in UNREMARKABLE and rule != OWN_TERM]
    return f"chain rule: {describe(remarkable)}" if remarkable else "chain rule"


def pull_back(node: Term, adjoint: Term, value: Term, live: Live) -> Adjoints:
    return PULLBACKS.get(node.op, _from_the_table)(node, adjoint, value, live)


def _from_the_table(node: Term, g: Term, y: Term, live: Live) -> Adjoints:
    rule = OPERATORS[node.op].pullback if node.op in OPERATORS else None
    if rule is None:
        raise no_rule(f"the {RULE_NAMES.get(node.op, node.op)}")
    for argument, adjoint in zip(node.args, rule(g, y, *node.args), strict=True):
        if adjoint is not None and live(argument):
            yield argument, adjoint


def _fitted(adjoint: Term, argument: Term) -> tuple[Term, Term]:
    return argument, fitted(adjoint, argument)


def _log(node: Term, g: Term, y: Term, live: Live) -> Adjoints:
    (x,) = node.args
    if x.op == "det":
        yield x.args[0], mul(g, transpose(inverse(x.args[0])))
    elif x.op == "gamma":
        yield x.args[0], mul(g, apply("digamma", x.args[0]))
    elif x.op == "sigmoid":
        yield x.args[0], mul(g, apply("sigmoid", build.neg(x.args[0])))
    elif (exponential := _beside_one(x)) is not None:
        yield exponential.args[0], build.div(mul(g, exponential), x)
    elif x.op == "pdf":
        value, law = x.args
        if law.op != "law":
            raise no_rule(f"the density of {build.spell(law)}")
        yield LAWS[law.name].log_density(value, *law.args), g
    else:
        for factor in filter(live, factors(x)):
            base, order = as_power(factor)
            if live(order) or (base is x and x.op != "exp"):
                yield _fitted(build.div(g, factor), factor)
            elif base.op == "exp":
                yield _fitted(mul(order, g), base.args[0])
            elif base.op in ("sum", "pdf", "density", "call", "det") and base.is_scalar:
                yield _fitted(mul(order, g), apply("log", base))
            else:
                yield _fitted(build.div(mul(order, g), base), base)


def _pdf(node: Term, g: Term, y: Term, live: Live) -> Adjoints:
    yield apply("log", node), mul(g, y)


def _add(node: Term, g: Term, y: Term, live: Live) -> Adjoints:
    return ((term, g) for term in node.args if live(term))


def _mul(node: Term, g: Term, y: Term, live: Live) -> Adjoints:
    for place, factor in enumerate(node.args):
        if not live(factor):
            continue
        if y is not node and (factor.op in NEVER_ZERO or is_negative(as_power(factor)[1]) or _is_a_ratio(node, factor)):
            # Never zero, so the other factors are the product's name over this one.
            yield _fitted(build.div(mul(g, y), factor), factor)
        elif factor.is_scalar and [part.op for part in node.args if not part.is_scalar] == ["identity"]:
            others = (part for own, part in enumerate(node.args) if own != place and part.is_scalar)
            yield factor, mul(*others, apply("trace", g))
        else:
            yield _fitted(mul(*node.args[:place], g, *node.args[place + 1 :]), factor)


def _is_a_ratio(product: Term, factor: Term) -> bool:
    """Whether it is a function over itself with other parameters, as a policy is over the old one, or a softmax's."""
    below = (as_power(part)[0] for part in product.args if is_negative(as_power(part)[1]))
    if factor.op == "entry":
        return factor.args[0].op == "softmax"
    return factor.op == "call" and any(own.op == "call" and own.name == factor.name for own in below)


def _pow(node: Term, g: Term, y: Term, live: Live) -> Adjoints:
    base, exponent = node.args
    if _is_squared_norm(node):
        yield base.args[0], mul(TWO, g, base.args[0])
        return
    if base.op == "abs" and is_integer(exponent) and exponent.value % 2 == 0:  # the square smooths the kink
        base = base.args[0]
    if live(base) and exponent == HALF and y is not node:
        yield _fitted(build.div(mul(HALF, g), y), base)
    elif live(base):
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
    elif is_integer(exponent) and exponent.value < 0:
        yield matpow(base, build.neg(exponent)), build.neg(matmul(transpose(y), g, transpose(y)))
    elif is_integer(exponent) and exponent.value <= MAX_WRITTEN_POWER:
        yield base, add(build.zeros(base.shape), *(term(num(before)) for before in range(int(exponent.value))))
    elif exponent.op == "num" and not is_integer(exponent):
        raise no_rule("a fractional power of a matrix")
    else:
        index = build.fresh_index(node.free | g.free | base.rows.free)
        yield base, build.over("sum", term(index), index, ZERO, sub(exponent, ONE))


def _entry(node: Term, g: Term, y: Term, live: Live) -> Adjoints:
    array, i, j = node.args
    if array.op == "softmax" and array.is_vector:
        yield array.args[0], mul(g, y, sub(basis(array.rows, i), array))
        return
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


def _expm(node: Term, g: Term, y: Term, live: Live) -> Adjoints:
    """The exponential of t A commutes with A."""
    moving = [factor for factor in factors(node.args[0]) if live(factor)]
    if len(moving) != 1 or not moving[0].is_scalar or factors(node.args[0]).count(moving[0]) > 1:
        yield from _from_the_table(node, g, y, live)
        return
    rate = mul(*(factor for factor in factors(node.args[0]) if factor is not moving[0]))
    yield moving[0], apply("trace", matmul(transpose(g), rate, y))


def _flat(node: Term, g: Term, y: Term, live: Live) -> Adjoints:
    return iter(())


PULLBACKS: dict[str, Pullback] = {
    "log": _log,
    "pdf": _pdf,
    "expm": _expm,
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

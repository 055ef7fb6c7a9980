"""Random well-shaped terms, value-keeping rewrites of them, and one-edit mutants."""

from fractions import Fraction

from derive.core import build as b
from derive.core.context import Context, Definition
from derive.core.operators import apply
from derive.core.term import HALF, MINUS_ONE, ONE, SCALAR, TRUE, TWO, ZERO, Term

M, N = b.sym("m"), b.sym("n")
NAMES = {
    SCALAR: "abc",
    (N, ONE): "xy",
    (M, ONE): "uv",
    (N, N): "AB",
    (M, N): "CD",
    (M, M): "G",
}
SMOOTH = ("exp", "log", "sigmoid", "tanh", "softplus", "sin", "cos")
KINKED = ("abs", "abs", "sign", "relu")
EXPONENTS = (2, 2, 3, -1, -1, -2, Fraction(1, 2), Fraction(1, 2), Fraction(-1, 2), Fraction(3, 2), Fraction(1, 3))
RELATIONS = ("<", r"\le", "=", r"\ne")


def name(letter):
    return b.sym(letter, shape=next(shape for shape, letters in NAMES.items() if letter in letters))


P, Q = b.sym("p"), b.sym("q")
DEFINITIONS = {
    "d": (Definition(b.sym("d"), b.sub(b.power(name("a"), TWO), name("b"))),),
    "z": (Definition(b.sym("z", shape=(N, ONE)), b.mul(b.sym("d"), b.matmul(name("A"), name("x")))),),
    "H": (Definition(b.sym("H", shape=(N, N)), b.matmul(name("A"), name("B"))),),
    "f": (Definition(b.call("f", name("b")), b.add(b.mul(b.sym("d"), name("b")), name("c"))),),
}
RICH_LEAVES = (
    *(own[0].target for own in DEFINITIONS.values() if own[0].target.op == "sym"),
    b.delta(P, Q),
    b.entry(name("x"), P),
    b.sym("s_{#}", N),
    b.sym("s_{#}", ONE),
)
FACTS = (
    b.rel(name("a"), ">", ZERO),
    b.rel(name("a"), "<", ONE),
    b.rel(name("b"), "<", ZERO),
    b.rel(name("b"), r"\le", name("c")),
    b.rel(name("c"), r"\ge", ZERO),
    b.rel(b.add(name("a"), name("c")), "=", ONE),
    b.rel(name("x"), ">", ZERO),
    b.rel(b.dot(b.ones((N, ONE)), name("x")), "=", ONE),
    b.rel(apply("norm", name("v"), TWO), "=", ONE),
    b.has_property(name("A"), "symmetric"),
    b.has_property(name("A"), "positive definite"),
    b.has_property(name("B"), "orthogonal"),
    b.has_property(name("G"), "diagonal"),
    b.has_property(name("y"), "binary"),
    b.has_property(name("u"), "sign"),
)


def random_context(random):
    facts = tuple(random.sample(FACTS, random.choice((0, 0, 2, 5))))
    return Context(DEFINITIONS, facts, frozenset("c"))


class Maker:
    """`arrays=False` keeps to scalars; `plain=True` to sums, products and smooth functions that are always defined.

    `rich=True` adds defined names, calls, derivatives, means, free indices and literal arrays.
    """

    def __init__(self, random, arrays=True, plain=False, rich=False):
        self.random, self.arrays, self.plain, self.rich = random, arrays, plain, rich
        self.indices = []  # (name, size) of the enclosing sums

    def dimension(self):
        return self.random.choice((N, N, M))

    def leaf(self, shape):
        pick = self.random.choice
        if shape == SCALAR and self.indices and self.random.random() < 0.7:
            return self.indexed(0)
        if shape == SCALAR and self.random.random() < 0.25:
            return b.num(pick((1, 2, 3, -1, 4, Fraction(1, 2))))
        if self.rich and self.random.random() < 0.3:
            options = [option for option in RICH_LEAVES if option.shape == shape]
            if options:
                return pick(options)
        if shape not in NAMES:
            return b.transpose(self.leaf(shape[::-1]))
        if shape != SCALAR and self.random.random() < 0.12:
            return b.identity(shape[0]) if shape[0] == shape[1] else b.ones(shape)
        return name(pick(NAMES[shape]))

    def indexed(self, depth):
        (i, rows), (j, cols) = self.random.choice(self.indices), self.random.choice(self.indices)
        roll = self.random.random()
        if roll < 0.15:
            return b.delta(i, j)
        if roll < 0.2 and not self.plain:
            return i
        return (
            b.entry(self.term((rows, ONE), depth), i) if roll < 0.6 else b.entry(self.term((rows, cols), depth), i, j)
        )

    def summed(self, depth):
        index, size = b.sym("ijklrs"[len(self.indices)]), self.dimension()
        low, high, op = ONE, size, "sum"
        if not self.plain and self.random.random() < 0.25:
            op = self.random.choice(("sum", "sum", "prod", "maxover"))
            inner = [outer for outer, own in self.indices if own == size]
            low, high = self.random.choice(
                [(ONE, size), (TWO, size), *((ONE, k) for k in inner), *((k, size) for k in inner)]
            )
        self.indices.append((index, size))
        body = self.term(SCALAR, depth)
        self.indices.pop()
        return b.over(op, body, index, low, high)

    def test(self, depth):
        return b.rel(
            self.term(SCALAR, depth), self.random.choice(RELATIONS), self.random.choice((ZERO, self.leaf(SCALAR)))
        )

    def term(self, shape, depth):
        if depth <= 0 or self.random.random() < 0.1:
            return self.leaf(shape)
        pick, d = self.random.choice, depth - 1

        def same():
            return self.term(shape, d - (self.random.random() < 0.3))

        def product():
            k = pick((ONE, self.dimension(), self.dimension())) if ONE not in shape else self.dimension()
            return b.matmul(self.term((shape[0], k), d), self.term((k, shape[1]), d))

        def square():
            k = self.dimension()
            return self.term((k, k), d)

        ways = [
            lambda: b.add(same(), same()),
            lambda: b.sub(same(), same()),
            lambda: b.mul(same(), same()),
            lambda: b.mul(self.term(SCALAR, d), same()),
            lambda: b.power(same(), b.num(2 if self.plain else pick(EXPONENTS))),
            lambda: apply(pick(("sigmoid", "tanh", "sin") if self.plain else SMOOTH), same()),
        ]
        if not self.plain:
            ways += [
                lambda: b.div(same(), same()),
                lambda: b.power(same(), pick((b.num(pick(EXPONENTS)), self.leaf(SCALAR)))),
                lambda: apply(pick(KINKED), same()),
                lambda: apply(pick(("max", "min")), same(), same()),
            ]
        if shape == SCALAR and not self.plain:
            ways += [lambda: pick((b.cases(same(), self.test(d - 1), same(), TRUE), b.indicator(self.test(d))))]
        if self.rich and shape == SCALAR:
            ways += [
                lambda: b.call(pick("fg"), same()),
                lambda: b.entrywise(pick("fg"), pick((0, 1)), same()),
                lambda: b.at(same(), name(pick("ab")), self.term(SCALAR, d - 1)),
                lambda: b.diff(same(), name("a")),
                lambda: b.expect(same()),
                lambda: b.expect(same()),
                lambda: b.entry(self.term((N, ONE), d), pick((P, Q, ONE))),
                lambda: b.entry(self.term((N, N), d), pick((P, Q)), pick((P, Q))),
                lambda: b.over(
                    "sum",
                    b.sym("s_{#}", b.add(b.sym("t"), b.num(pick((-1, 0, 1))))),
                    b.sym("t"),
                    b.num(pick((0, 1, 2))),
                    b.add(N, b.num(pick((-1, 0, 1)))),
                ),
                lambda: apply("norm", b.blocks([[same()], [same()]]), b.num(pick((1, 2)))),
                lambda: apply(
                    pick(("det", "trace")), b.inverse(b.blocks([[same(), self.leaf(SCALAR)], [ONE, same()]]))
                ),
            ]
        if self.rich and shape == (N, ONE):
            ways += [lambda: b.diff(self.term(SCALAR, d), name("x")), lambda: b.entrywise(pick("fg"), 0, same())]
        if self.arrays:
            ways += [product] * 4
            if shape == SCALAR:
                ways += [lambda: self.summed(d)] * 3 + [lambda: self.indexed(d) if self.indices else self.summed(d)] * 2
                ways += [lambda: apply("trace", square())]
                ways += [lambda: b.power(apply("norm", self.term((self.dimension(), ONE), d), TWO), TWO)]
                if not self.plain:
                    ways += [lambda: apply("det", square())]
                    ways += [lambda: apply("norm", self.term((N, pick((ONE, M))), d), b.num(pick((1, 2, 3))))]
            else:
                ways += [lambda: b.transpose(self.term(shape[::-1], d))]
                if shape[0] == shape[1]:
                    ways += [lambda: apply("diag", self.term((shape[0], ONE), d))]
                    ways += [] if self.plain else [lambda: b.inverse(same())] * 3
                elif shape[1] == ONE:
                    ways += [
                        lambda: apply("diag", self.term((shape[0], shape[0]), d)),
                        lambda: apply("softmax", same()),
                    ]
        return pick(ways)()


def replace_somewhere(term, random, change):
    """Apply `change` at one random place where it gives something of the same shape, or return None."""
    places = []

    def visit(node, path):
        places.append((node, path))
        count = (
            1
            if node.op in ("sum", "prod", "maxover", "entry", "norm", "diff", "at")
            else 0
            if node.op in ("indicator", "sym")
            else None
        )
        for place, arg in enumerate(node.args[:count]):
            if arg.op not in ("rel", "and"):
                visit(arg, (*path, place))

    def rebuilt(node, path, new):
        if not path:
            return new
        args = list(node.args)
        args[path[0]] = rebuilt(args[path[0]], path[1:], new)
        return Term(node.op, tuple(args), node.data, node.shape)

    visit(term, ())
    random.shuffle(places)
    for node, path in places:
        options = [new for new in change(node) if new.shape == node.shape and new != node]
        if options:
            return rebuilt(term, path, random.choice(options))
    return None


def equal_forms(node):
    """Other ways to write the same value."""
    args, first = node.args, node.args[0] if node.args else node
    if node.op in ("add", "mul"):
        yield Term(node.op, args[::-1], None, node.shape)
    if node.op in ("mul", "matmul"):
        join = b.mul if node.op == "mul" else b.matmul
        for place, arg in enumerate(args):
            if arg.op == "add":
                yield b.add(*(join(*args[:place], part, *args[place + 1 :]) for part in arg.args))
    if node.op == "matmul":
        yield b.transpose(b.matmul(*map(b.transpose, reversed(args))))
    if node.op == "pow" and args[1] == TWO:
        yield (
            b.dot(first.args[0], first.args[0])
            if first.op == "norm" and first.args[1] == TWO and first.args[0].is_vector
            else b.mul(first, first)
        )
    if node.op in ("transpose", "trace", "diag", "sum", "entry") and first.op == "add":
        yield b.add(*(Term(node.op, (part, *args[1:]), None, node.shape) for part in first.args))
    if node.op == "trace":
        yield apply("trace", b.transpose(first))
    if node.op == "sigmoid":
        yield b.sub(b.ones(node.shape), apply("sigmoid", b.neg(first)))
    if node.op == "tanh":
        yield b.sub(b.mul(TWO, apply("sigmoid", b.mul(TWO, first))), b.ones(node.shape))


def tempting_forms(node):
    """Rewrites that are right only sometimes: the mistakes that a prover is likely to make."""
    args, first = node.args, node.args[0] if node.args else node
    if node.op in ("abs", "relu", "transpose", "inverse", "max", "min"):
        yield from args
    if node.op == "abs":
        yield b.mul(first, apply("sign", first))
        yield b.sqrt(b.power(first, TWO))
    if node.op == "sign":
        yield from (b.div(first, apply("abs", first)), b.ones(node.shape), b.power(node, TWO))
    if node.op == "pow" and first.op == "pow":
        yield b.power(first.args[0], b.mul(first.args[1], args[1]))
    if node.op in (
        "pow",
        "abs",
        "sign",
        "exp",
        "log",
        "inverse",
        "det",
        "trace",
        "sum",
        "prod",
        "maxover",
    ) and first.op in ("mul", "add", "matmul"):
        parts = [part for part in first.args if part.shape == first.shape]
        for join in (b.mul, b.add, b.matmul) if len(parts) == len(first.args) and node.rows == node.cols else ():
            yield join(*(Term(node.op, (part, *args[1:]), None, node.shape) for part in parts))
    if node.op in ("expect", "at"):
        yield first
    if node.op == "expect" and first.op in ("mul", "pow", "add"):
        yield first.with_args(tuple(map(b.expect, first.args)))
    if node.op == "at":
        yield b.substitute(first, {args[1]: args[2]})
    if node.op == "cases":
        yield from args[::2]
    if node.op not in ("num", "sym"):
        yield from (
            b.sqrt(b.power(node, TWO)),
            b.power(b.sqrt(node), TWO),
            b.mul(node, b.power(apply("sign", node), TWO)),
        )


def edits(node):
    """Small slips: a sign, a factor, a power, a transpose, a name, the order of factors, a dropped term."""
    if node.op == "num":
        yield b.num(node.data + 1)
    if node.op == "sym" and node.shape in NAMES and node.data in NAMES[node.shape]:
        yield from map(name, NAMES[node.shape])
        yield from (b.neg(node), b.mul(HALF, node), b.transpose(node), b.power(node, TWO))
    if node.op == "add":
        yield from (b.add(*node.args[1:]), b.add(b.mul(MINUS_ONE, node.args[0]), *node.args[1:]))
    if node.op == "matmul" and all(arg.shape == node.shape for arg in node.args):
        yield b.matmul(*reversed(node.args))
    if node.op == "entry" and node.args[0].rows == node.args[0].cols:
        yield b.entry(node.args[0], node.args[2], node.args[1])


def rewritten(term, random, times=3):
    for _ in range(times):
        term = replace_somewhere(term, random, equal_forms) or term
    return term

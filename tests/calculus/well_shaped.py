"""Random well-shaped terms, and their values and gradients by autograd, which shares no code with derive."""

import functools
import operator
from fractions import Fraction
from random import Random

import autograd.numpy as np
from numpy.random import default_rng

from derive.core import build as b
from derive.core.context import Context, Definition
from derive.core.operators import apply, total
from derive.core.term import HALF, ONE, SCALAR, TWO

M, N = b.sym("m"), b.sym("n")
SIZES = {ONE: 1, M: 3, N: 2}
LETTERS = {SCALAR: "ct", (M, ONE): "yu", (N, ONE): "xw", (M, N): "AB", (N, N): "CD", (M, M): "KS"}
NAMES = {shape: [b.sym(letter, shape=shape) for letter in letters] for shape, letters in LETTERS.items()}
DECLARATIONS = [
    r"c, t \in \mathbb{R}",
    r"y, u \in \mathbb{R}^m",
    r"x, w \in \mathbb{R}^n",
    r"A, B \in \mathbb{R}^{m \times n}",
    r"C, D \in \mathbb{R}^{n \times n}",
    r"K, S \in \mathbb{R}^{m \times m}",
]


class Terms:
    """With `naming`, some subterms become definitions. Subterms come back now and then, so that things cancel."""

    def __init__(self, seed, naming=False):
        self.random = Random(seed)
        self.naming = naming
        self.definitions = []
        self.made = []
        self.indices = []

    @property
    def context(self):
        return Context(taken=frozenset("".join(LETTERS.values()) + "mn")).extended(self.definitions)

    def size(self):
        return self.random.choice([M, N])

    def __call__(self, shape, depth):
        pick = self.random.choice
        again = [term for term in self.made if term.shape == shape and term.free.isdisjoint(self.closed())]
        if again and self.random.random() < 0.25:
            return pick(again)
        if depth <= 0:
            return self.leaf(shape)
        makers = [self.arithmetic, self.arithmetic, self.function, self.product, self.product]
        makers += [self.scalar] * 4 if shape == SCALAR else [self.array] * 2
        term = pick(makers)(shape, depth - 1)
        if self.naming and not self.indices and term.args and self.random.random() < 0.3:
            self.definitions.append(Definition(b.sym("h_{#}", b.num(len(self.definitions) + 1), shape=shape), term))
            term = self.definitions[-1].target
        self.made.append(term)
        return term

    def closed(self):
        return {b.sym(letter) for letter in "ijk"}

    def leaf(self, shape):
        if self.indices and self.random.random() < 0.8:
            (i, rows), (j, cols) = self.random.choice(self.indices), self.random.choice(self.indices)
            if shape == SCALAR:
                return b.entry(self.name((rows, ONE)), i) if i == j else b.entry(self.name((rows, cols)), i, j)
            if shape[1] == ONE:
                return b.transpose(b.row(self.name((rows, shape[0])), i))
        return b.ones(shape) if self.random.random() < 0.08 else self.name(shape)

    def name(self, shape):
        return self.random.choice(NAMES[shape]) if shape in NAMES else b.transpose(self.name(shape[::-1]))

    def positive(self, shape, depth):
        x = self(shape, depth)
        return self.random.choice([b.add(ONE, b.power(x, TWO)), b.add(ONE, apply("exp", x)), apply("sigmoid", x)])

    def definite(self, size, depth):
        root = self((size, self.size()), depth)
        return b.add(b.matmul(root, b.transpose(root)), b.identity(size))

    def arithmetic(self, shape, depth):
        x = self(shape, depth)
        return self.random.choice(
            [
                lambda: b.add(x, self(shape, depth)),
                lambda: b.sub(x, self(shape, depth)),
                lambda: b.sub(ONE, x),
                lambda: b.mul(x, self(shape, depth)),
                lambda: b.mul(self(SCALAR, depth), x),
                lambda: b.mul(b.num(self.random.choice([-1, 2, -3, Fraction(1, 2)])), x),
                lambda: b.div(x, self.positive(self.random.choice([shape, SCALAR]), depth - 1)),
                lambda: b.power(x, b.num(self.random.choice([2, 3]))),
            ]
        )()

    def function(self, shape, depth):
        name = self.random.choice(["tanh", "sigmoid", "exp", "sin", "abs", "relu", "softplus", "log", "root", "max"])
        if name == "log":
            return apply("log", self.positive(shape, depth))
        if name == "root":
            return b.power(self.positive(shape, depth), self.random.choice([HALF, b.neg(HALF)]))
        if name == "max":
            return apply("max", b.num(Fraction(1, 4)), self(shape, depth))
        return apply(name, self(shape, depth))

    def product(self, shape, depth):
        inner = self.random.choice([M, N, M, N, ONE])
        return b.matmul(self((shape[0], inner), depth), self((inner, shape[1]), depth))

    def index_sum(self, shape, depth):
        if len(self.indices) == 3:
            return self.leaf(shape)
        index, size = b.sym("ijk"[len(self.indices)]), self.size()
        self.indices.append((index, size))
        body = self(shape, depth)
        self.indices.pop()
        return b.over("sum", body, index, ONE, size)

    def scalar(self, shape, depth):
        size = self.size()
        array = (size, self.random.choice([ONE, M, N]))
        return self.random.choice(
            [
                lambda: apply("trace", self((size, size), depth)),
                lambda: b.power(apply("norm", self(array, depth), TWO), TWO),
                lambda: apply("norm", b.add(self((size, ONE), depth), HALF), b.num(self.random.choice([1, 2, 3]))),
                lambda: apply("log", apply("det", self.definite(size, depth - 1))),
                lambda: apply("logsumexp", self((size, ONE), depth)),
                lambda: total(self(array, depth)),
                lambda: self.index_sum(shape, depth),
                lambda: self.index_sum(shape, depth),
            ]
        )()

    def array(self, shape, depth):
        rows, cols = shape
        options = [lambda: b.transpose(self((cols, rows), depth)), lambda: self.index_sum(shape, depth)]
        if rows != ONE:
            options.append(lambda: apply("softmax", self(shape, depth)))
        if cols == ONE:
            options.append(lambda: apply("diag", self((rows, rows), depth)))
        if rows == cols:
            options += [
                lambda: b.inverse(self.definite(rows, depth - 1)),
                lambda: apply("diag", self((rows, ONE), depth)),
                lambda: b.matpow(self(shape, depth), TWO),
            ]
        return self.random.choice(options)()


def point(seed):
    generator = default_rng(seed)
    return {
        name: generator.uniform(-1, 1, (SIZES[rows], SIZES[cols]))
        for (rows, cols), names in NAMES.items()
        for name in names
    }


def _softmax(x):
    weights = np.exp(x)
    return weights / np.sum(weights, axis=int(x.shape[1] > 1), keepdims=True)


def _number(value):
    return np.reshape(value, (1, 1))


FUNCTIONS = {
    **{name: getattr(np, name) for name in ("tanh", "exp", "sin", "abs", "log", "transpose")},
    "add": lambda *xs: functools.reduce(operator.add, xs),
    "mul": lambda *xs: functools.reduce(operator.mul, xs),
    "matmul": lambda *xs: functools.reduce(np.dot, xs),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "softplus": lambda x: np.log(1 + np.exp(x)),
    "relu": lambda x: np.maximum(x, 0),
    "max": np.maximum,
    "softmax": _softmax,
    "inverse": np.linalg.inv,
    "matpow": lambda x, two: np.dot(x, x),
    "diag": lambda x: np.diag(x[:, 0]) if x.shape[1] == 1 else np.reshape(np.diag(x), (-1, 1)),
    "trace": lambda x: _number(np.trace(x)),
    "det": lambda x: _number(np.linalg.det(x)),
    "logsumexp": lambda x: _number(np.log(np.sum(np.exp(x)))),
    "norm": lambda x, p: _number(np.sum(np.abs(x) ** p.item()) ** (1 / p.item())),
    "entry": lambda x, i, j: _number(x[int(i.item()) - 1, int(j.item()) - 1]),
    "row": lambda x, i: x[int(i.item()) - 1 : int(i.item())],
}


def outside_value(term, context, values):
    """Always a two-dimensional array."""
    if term in values:
        return values[term]
    if term.op == "num":
        return _number(float(term.data))
    if term.op == "sym":
        return outside_value(context.unfold(term), context, values)
    if term.op in ("ones", "identity"):
        return (np.ones if term.op == "ones" else lambda size: np.eye(size[0]))((SIZES[term.rows], SIZES[term.cols]))
    if term.op == "pow":
        return outside_value(term.args[0], context, values) ** float(term.args[1].data)
    if term.op == "sum":
        body, index, _, count = term.args
        return sum(outside_value(body, context, {**values, index: _number(i + 1.0)}) for i in range(SIZES[count]))
    return FUNCTIONS[term.op](*(outside_value(argument, context, values) for argument in term.args))

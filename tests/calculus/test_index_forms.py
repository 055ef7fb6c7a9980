"""Random costs over many axes, with shifts, strides and labels: the gradient and its code against PyTorch."""

import inspect
import os
from random import Random

import numpy as np
import pytest

from derive.calculus.gradient import gradient
from derive.core import build as b
from derive.core.context import Context, Definition
from derive.core.operators import apply
from derive.core.term import ONE, TWO
from derive.numeric.evaluate import evaluate
from derive.render.code.function import gradient_code

torch = pytest.importorskip("torch")
FIRST, COUNT = map(int, os.environ.get("DERIVE_RANDOM_TERMS", "0 25").split())
M, N, K = map(b.sym, "mnK")
SIZES = {M: 5, N: 3, K: 2, ONE: 1}
ARRAYS = [b.sym(name, shape=shape) for name, shape in {
    "T": (M, N, K), "S": (N, M, M), "A": (M, N), "B": (N, K), "x": (M, ONE), "w": (K, ONE)
}.items()]  # fmt: skip
LABELS = b.sym("y", shape=(N, ONE))  # from 1 to m
WINDOWS = b.add(M, b.neg(K), ONE)


class Costs:
    """`scope` holds each index that is bound, with its count."""

    def __init__(self, seed):
        self.random = Random(seed)
        self.definitions = []

    def place(self, size, scope):
        own = [index for index, count in scope.items() if count == size]
        if size == M:
            starts, steps = ([index for index, count in scope.items() if count == each] for each in (WINDOWS, K))
            own += [b.add(start, step, b.num(-1)) for start in starts for step in steps] * 2
            own += [b.add(start, shift) for start in starts for shift in (b.num(0), ONE)]
            own += [b.entry(LABELS, index) for index, count in scope.items() if count == N]
            own += steps
        return self.random.choice(own or [ONE, TWO])

    def __call__(self, scope, depth):
        kind = self.random.choice(["sum", "sum", "sum", "add", "mul", "mul", "function", "name", "share", "max"])
        if depth <= 0 and scope:
            array = self.random.choice(ARRAYS)
            return b.entry(array, *(self.place(size, scope) if size != ONE else ONE for size in array.shape))
        if kind in ("sum", "share", "max") or not scope:
            return self.bound(kind, scope, depth) if len(scope) < 4 else self(scope, depth - 1)
        if kind == "name":
            indices = self.random.sample(list(scope), min(len(scope), 2))
            body = self({index: scope[index] for index in indices}, depth - 1)
            name = b.sym("uvzghr"[len(self.definitions)] + "_{" + ",".join("#" * len(indices)) + "}", *indices)
            self.definitions.append(Definition(name, body, frozenset(indices)))
            return name
        if kind == "function":
            return self.random.choice([lambda x: apply("tanh", x), lambda x: b.power(x, TWO)])(self(scope, depth - 1))
        return getattr(b, kind)(self(scope, depth - 1), self(scope, depth - 2))

    def bound(self, kind, scope, depth):
        index = b.sym(next(letter for letter in "ijlst" if b.sym(letter) not in scope))
        count = self.random.choice([M, N, K, WINDOWS])
        body = self(scope | {index: count}, depth - (len(scope) > 0))
        if kind == "share":
            return apply("log", b.sum_over(apply("exp", body), (index, count)))
        return b.over("maxover" if kind == "max" else "sum", body, index, ONE, count)


def outside(term, context, values):
    """By loops over PyTorch's scalars."""
    if term in values or term.op == "num":
        return values[term] if term in values else int(term.value)
    if term.op == "sym":
        definition = context.definitions[term.name][0]
        indices = [outside(index, context, values) for index in term.args]
        return outside(definition.body, context, values | dict(zip(definition.indices, indices, strict=True)))
    if term.op in ("sum", "maxover"):
        count = outside(term.args[3], context, values)
        terms = torch.stack([outside(term.args[0], context, values | {term.args[1]: i + 1}) for i in range(count)])
        return terms.sum() if term.op == "sum" else terms.max()
    first, *rest = (outside(arg, context, values) for arg in term.args)
    if term.op == "entry":
        cell = first[tuple(index - 1 for index in rest[: first.ndim])]
        return int(cell) if term.args[0] == LABELS else cell
    if term.op in ("add", "mul", "pow"):
        for other in rest:
            first = {"add": first.__add__, "mul": first.__mul__, "pow": first.__pow__}[term.op](other)
        return first
    return getattr(torch, term.op)(first)


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
def test_the_gradient_and_its_code_agree_with_autograd(seed):
    costs = Costs(seed)
    cost = costs({}, 4)
    bounds = (b.rel(ONE, r"\le", LABELS), b.rel(LABELS, r"\le", M), b.rel(K, "<", M), b.rel(ONE, "<", K))
    context = Context(facts=(b.has_property(LABELS, "integer"), *bounds)).extended(costs.definitions)
    variable = costs.random.choice([array for array in ARRAYS if array.name in context.reach(cost)])
    derivation = gradient(cost, variable, context)

    numbers = np.random.default_rng(seed)
    arrays = {own: numbers.uniform(-1, 1, [SIZES[size] for size in b.real_axes(own)]) for own in ARRAYS}
    arrays[LABELS] = numbers.integers(1, SIZES[M] + 1, SIZES[N])
    tensors = {own: torch.tensor(value, requires_grad=own == variable) for own, value in arrays.items()}
    value = outside(cost, context, tensors | SIZES)
    (expected,) = torch.autograd.grad(value, tensors[variable])

    got = evaluate(derivation.result, derivation.context, arrays)
    np.testing.assert_allclose(np.reshape(got, expected.shape), expected, rtol=1e-8, atol=1e-10)
    for library, given in (("numpy", arrays), ("torch", tensors)):
        module = {}
        exec(gradient_code(derivation, library), module)
        function = module["cost_and_gradient"]
        arguments = {own.name: each for own, each in (given | SIZES).items() if own != ONE}
        with torch.no_grad():
            results = function(**{name: arguments[name] for name in inspect.signature(function).parameters})
        for ours, theirs in zip(results, (value.detach(), expected), strict=True):
            np.testing.assert_allclose(np.asarray(torch.as_tensor(ours).detach()), theirs, rtol=1e-8, atol=1e-10)

"""The jobs that are timed inside one process. `python -m benchmarks.jobs NAME...` prints their figures as JSON.

Each imports only its own tool, so this runs in the peers' environment too.
"""

import inspect
import json
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path

from benchmarks import inputs


def seconds(work):
    """The CPU time of `work`, and what it gave."""
    start = time.process_time()
    answer = work()
    return time.process_time() - start, answer


def each_once(work, cases, is_right=lambda answer: True):
    """The time for each case but the first. No case is seen twice, so no tool's cache of results can help it."""
    timings = [seconds(partial(work, case)) for case in cases][1:]
    return {"seconds": [time for time, _ in timings], "right": sum(bool(is_right(answer)) for _, answer in timings)}


def derive_parse():
    import derive

    return each_once(derive.parse, inputs.FORMULAS)


def latex2sympy2_parse():
    from latex2sympy2 import LatexCalculator

    return each_once(LatexCalculator().parse, inputs.FORMULAS)


def derive_gradient():
    import derive

    return each_once(lambda cost: derive.grad(cost[0], wrt=cost[1], let=inputs.SHAPES).latex, inputs.COSTS.values())


def sympy_gradient():
    import sympy

    m, n, k = sympy.symbols("m n k", integer=True, positive=True)
    shapes = {"X": (m, n), "A": (n, n), "W": (n, k), "Y": (m, k), "V": (k, k), "w": (n, 1), "y": (m, 1)}
    X, A, W, Y, V, w, y = (sympy.MatrixSymbol(name, *shape) for name, shape in shapes.items())
    ones, trace, z = sympy.OneMatrix(1, m), sympy.Trace, sympy.Dummy()

    def squared_norm(matrix):
        return trace(matrix.T * matrix)

    costs = {
        "warm-up": lambda: (y.T * X * w + w.T * w, w),
        "quadratic form": lambda: (w.T * A * w, w),
        "least squares": lambda: ((X * w - y).T * (X * w - y), w),
        "ridge": lambda: ((X * w - y).T * (X * w - y) / 2 + w.T * w / 10, w),
        "matrix least squares": lambda: (squared_norm(X * W - Y), W),
        "trace form": lambda: (trace(W.T * A * W), W),
        "Rayleigh quotient": lambda: (trace(w.T * A * w) / trace(w.T * w), w),
        "Poisson": lambda: (ones * (X * w).applyfunc(sympy.exp) - y.T * X * w, w),
        "logistic": lambda: (ones * (X * w).applyfunc(sympy.Lambda(z, sympy.log(1 + sympy.exp(z)))) - y.T * X * w, w),
        "softmax": lambda: (
            trace(ones * y) * sympy.log(trace(ones * (X * w).applyfunc(sympy.exp))) - trace(y.T * X * w),
            w,
        ),
        "two layers": lambda: (squared_norm((X * W).applyfunc(sympy.tanh) * V - Y), W),
        "Gaussian": lambda: (sympy.log(sympy.Determinant(A)) + trace(w.T * A.I * w), A),
    }
    return _peer_gradients(costs, lambda cost, wrt: sympy.simplify(cost.diff(wrt)))


def tensorgrad_gradient():
    import sympy
    import tensorgrad.functions as F
    from tensorgrad import Variable

    m, n, k = sympy.symbols("m n k")
    X, W, Y = Variable("X", m, n), Variable("W", n, k), Variable("Y", m, k)
    A, V, w, y = Variable("A", n=n, j=n), Variable("V", k=k, l=k), Variable("w", n), Variable("y", m)
    costs = {
        "warm-up": lambda: (y @ X @ w + w @ w, w),
        "quadratic form": lambda: (w @ A @ w.rename(n="j"), w),
        "least squares": lambda: (F.frobenius2(X @ w - y), w),
        "ridge": lambda: (F.frobenius2(X @ w - y) / 2 + w @ w / 10, w),
        "matrix least squares": lambda: (F.frobenius2(X @ W - Y), W),
        "trace form": lambda: (W @ A @ W.rename(n="j"), W),
        "Rayleigh quotient": lambda: ((w @ A @ w.rename(n="j")) / (w @ w), w),
        "Poisson": lambda: (F.sum(F.exp(X @ w)) - y @ X @ w, w),
        "logistic": lambda: (F.sum(F.log(1 + F.exp(X @ w))) - y @ X @ w, w),
        "softmax": lambda: (F.cross_entropy(X @ w, y, dim="m"), w),
        "two layers": lambda: (F.frobenius2(F.tanh(X @ W) @ V - Y.rename(k="l")), W),
        "Gaussian": lambda: (F.log(F.det(A)) + w @ F.inverse(A) @ w.rename(n="j"), A),
    }
    return _peer_gradients(costs, lambda cost, wrt: cost.grad(wrt).full_simplify())


def _peer_gradients(costs, differentiate):
    """A cost on which the peer raises an error, or wrongly gives zero, has no time."""

    def attempt(name):
        try:
            taken, gradient = seconds(lambda: differentiate(*costs[name]()))
        except Exception:
            return None
        return None if str(gradient) == "0" else taken

    return {"seconds": [attempt(name) for name in inputs.COSTS][1:]}


def _verdicts(judge):
    return {
        "true": each_once(lambda claim: judge(claim[0], claim[1]), inputs.CLAIMS, lambda verdict: verdict == "holds"),
        "false": each_once(lambda claim: judge(claim[0], claim[2]), inputs.CLAIMS, lambda verdict: verdict == "fails"),
    }


def derive_verdicts():
    import derive

    def judge(left, right):
        [result] = derive.check(f"{left} = {right}")
        return "holds" if result.verdict in ("proved", "tested") else "fails" if result.fix else "no fix"

    return _verdicts(judge)


def math_verify_verdicts():
    from math_verify import parse, verify

    return _verdicts(lambda left, right: "holds" if verify(parse(f"${left}$"), parse(f"${right}$")) else "fails")


def _growth(work, size):
    """How many times the time, and the peak of memory allocated, grow when `size` is ten times as much."""
    work(size + 1)
    times = [min(seconds(partial(work, each))[0] for _ in range(2)) for each in (size, 10 * size)]
    peaks = []
    for each in (size, 10 * size):
        tracemalloc.start()
        work(each)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    return {"time": times[1] / times[0], "memory": peaks[1] / peaks[0]}


def _check_text(text):
    """In this process, since the time and memory of workers would not be seen."""
    from derive.documents.load import load_document
    from derive.running.runner import check_documents

    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "page.md")).write_text(text, encoding="utf-8")
        [checked] = check_documents([load_document(path)], jobs=1)
        assert any(result.verdict in ("proved", "tested") for result in checked.results)


def growth():
    import derive

    def differentiate(layers):
        cost, wrt, let = inputs.network(layers)
        return derive.grad(cost, wrt=wrt, let=let).latex

    return {
        "document": _growth(lambda sections: _check_text(inputs.page(sections)), 20),
        "chain of definitions": _growth(lambda count: _check_text(inputs.definitions(count)), 12),
        "list of premises": _growth(lambda count: _check_text(inputs.premises(count)), 12),
        "chain": _growth(lambda steps: _check_text(inputs.chain(steps)), 15),
        "network": _growth(differentiate, 10),
    }


def new_mathematics():
    import derive
    from derive.calculus.holes import fill_hole
    from derive.checking.session import Session
    from derive.documents.model import Formula

    def solve(latex):
        [hole] = Session().read(Formula(latex)).holes
        return fill_hole(hole.term, hole.context)

    return {
        "Verdict on an expectation": each_once(
            derive.check, inputs.EXPECTATIONS, lambda results: not results[0].fails()
        ),
        "Gradient over a batch of three axes": each_once(
            lambda cost: derive.grad(cost, wrt="W", let=inputs.BATCH).latex, inputs.BATCHED_COSTS
        ),
        "A hole solved": each_once(solve, inputs.HOLES),
    }


def slowest_step():
    """Of the documents that BENCHMARK_PATHS lists. One that is slow only for what it imports is timed again."""
    from derive.checking.check import check
    from derive.checking.session import Session
    from derive.documents.discovery import load_documents

    slowest = 0.0
    for document in load_documents(os.environ["BENCHMARK_PATHS"].split(os.pathsep)):
        for step in (step for steps in Session().outline(document) for step in steps):
            modules, taken = len(sys.modules), seconds(partial(check, step))[0]
            taken = seconds(partial(check, step))[0] if len(sys.modules) > modules else taken
            if taken > slowest:
                slowest, place = taken, f"{step.formula.path}:{step.formula.position(step.right.node.start)[0]}"
    print(f"the slowest step is at {place}", file=sys.stderr)
    return slowest


def generated_code():
    """Each function gives the cost and its gradient, as the generated ones do."""
    import numpy as np

    def ridge(w, X, y):
        residual = X @ w - y
        return residual @ residual / 2 + w @ w / 10, X.T @ residual + w / 5

    def logistic(w, X, y):
        z = X @ w
        return np.logaddexp(0, z).sum() - y @ z, X.T @ (1 / (1 + np.exp(-z)) - y)

    def two_layers(W, X, V, Y):
        hidden = np.tanh(X @ W)
        residual = hidden @ V - Y
        return np.vdot(residual, residual), 2 * (X.T @ ((residual @ V.T) * (1 - hidden**2)))

    m, n, k = 10_000, 500, 100
    shapes = {"X": (m, n), "W": (n, k), "V": (k, k), "Y": (m, k), "w": (n,), "y": (m,)}
    chance = np.random.default_rng(0)
    arrays = {name: chance.normal(size=shape) / 10 for name, shape in shapes.items()}
    figures = {}
    for name, by_hand in {"ridge": ridge, "logistic": logistic, "two layers": two_layers}.items():
        cost, wrt = inputs.COSTS[name]
        let = [f"--let={statement}" for statement in inputs.SHAPES]
        command = [sys.executable, "-m", "derive", "grad", cost, "--wrt", wrt, *let, "--format", "numpy"]
        module = {}
        exec(subprocess.check_output(command), module)
        given = {parameter: arrays[parameter] for parameter in inspect.signature(by_hand).parameters}
        calls = {"generated": partial(module["cost_and_gradient"], **given), "by hand": partial(by_hand, **given)}
        np.testing.assert_allclose(calls["generated"]()[1], calls["by hand"]()[1], atol=1e-9)
        rounds = [{who: seconds(call)[0] for who, call in calls.items()} for _ in range(9)]
        figures[name] = {who: min(each[who] for each in rounds) for who in calls}
    return figures


if __name__ == "__main__":
    print(json.dumps({name: globals()[name]() for name in sys.argv[1:]}))

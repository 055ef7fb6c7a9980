"""Means over a law, made ready for a derivative: in closed form, or else over a law that does not move."""

from collections.abc import Callable
from fractions import Fraction

from derive.algebra.state import as_power, factors, is_integer, peel, summands
from derive.calculus.naming import FOR_NOISE, FOR_VALUES, Names
from derive.calculus.pullbacks import no_rule
from derive.core import build, laws
from derive.core.build import add, div, matmul, mul, neg, sub, substitute, transpose
from derive.core.context import Context, conjuncts, names_in
from derive.core.laws import LAWS
from derive.core.operators import apply
from derive.core.term import HALF, ONE, TWO, ZERO, Term

MAX_DEGREE = 8  # of a polynomial whose mean under a normal law is worked out
LINEAR = frozenset({"transpose", "entry", "row", "column", "sum", "stack", "trace", "diag"})
JUMPS = frozenset({"indicator", "cases", "sign", "floor", "ceil", "argmaxover", "argminover"})
UNKNOWN = frozenset({"call", "entrywise"})  # a reward, say, which need not be continuous
Derivative = Callable[[Term, Term], Term]


def density_at(value: Term, law: Term) -> Term:
    if law.op == "masses":
        return substitute(law.args[0], {law.args[1]: value})
    if law.op != "law":
        raise no_rule(f"a mean over {build.spell(law)}, which is no distribution that it knows")
    return build.entry(law.args[0], value) if law.name == "categorical" else build.pdf(value, law)


def log_density(value: Term, law: Term, moved: Callable[[Term], bool] = lambda term: False) -> Term:
    """The score function needs a law whose range stays where it is."""
    if law.op == "law" and any(map(moved, LAWS[law.name].support(*law.args))) and law.name != "categorical":
        raise no_rule("a mean over a range that moves, of something that jumps")
    return apply("log", density_at(value, law))


def variable_of(first: Term, second: Term, names: Names) -> Term:
    """A name for the values of two laws."""
    own = [law.args[1] for law in (first, second) if law.op == "masses" and law.args[1] not in first.free | second.free]
    return own[0] if own else build.sym(names.spare(FOR_VALUES), shape=first.shape)


def as_average(node: Term, context: Context) -> Term:
    """A mean over the sample space, with one name that follows a law taken out of it."""
    body, *given = node.args
    random = {name for name in body.free if name.name in context.random}
    is_plain = not given and context.random & set(names_in(body)) == {name.name for name in random}
    for name in sorted(random, key=repr) if is_plain else ():
        fact = context.laws.get(name.name)
        if fact is None or len(fact.args[0].args) != len(name.args):
            continue
        law = substitute(fact.args[1], dict(zip(fact.args[0].args, name.args, strict=True)))
        others = random - {name} - law.free
        is_alone = sum(own.op == "sym" and own.name == name.name for own in body.walk()) == 1
        if is_alone and all(_are_apart(name, other, context) for other in others):
            inner = build.average(body, name, law)
            return build.expect(inner) if context.random & set(names_in(inner)) - {name.name} else inner
    raise no_rule(r"this mean, since a law within it moves; write that law under it, as in \mathbb{E}_{x \sim p}")


def _are_apart(first: Term, second: Term, context: Context) -> bool:
    facts = (part for fact in context.facts for part in conjuncts(fact) if part.op == "apart" and not part.data)
    return any({first, second} <= set(fact.args) for fact in facts)


def as_sum(body: Term, name: Term, law: Term, opened: Callable[[Term], Term]) -> Term | None:
    """Over a law with finitely many values."""
    if law.op == "masses":
        entries = (
            node for node in opened(density_at(name, law)).walk() if node.op == "entry" and name in node.args[1:]
        )
        count = next((node.args[0].shape[node.args.index(name, 1) - 1] for node in entries), None)
        return count and build.over("sum", mul(density_at(name, law), body), name, ONE, count)
    if law.data == "bernoulli":
        (chance,) = law.args
        return add(mul(chance, substitute(body, {name: ONE})), mul(sub(ONE, chance), substitute(body, {name: ZERO})))
    if law.data not in ("categorical", "integers") or name.args:
        return None
    low, high = LAWS[law.name].support(*law.args)
    if law.name == "integers":
        return div(build.over("sum", body, name, low, high), add(high, neg(low), ONE))
    return build.over("sum", mul(density_at(name, law), body), name, low, high)


def normal_divergence(first: Term, second: Term) -> Term:
    (mean, variance), (other, spread) = first.args, second.args
    offset, precision = sub(mean, other), build.inverse(spread)
    if variance.is_scalar:
        ratio, logs = div(variance, spread), sub(apply("log", spread), apply("log", variance))
    else:
        ratio = apply("trace", matmul(precision, variance))
        logs = sub(_log_determinant(spread), _log_determinant(variance))
    return mul(HALF, add(ratio, matmul(transpose(offset), precision, offset), neg(mean.rows), logs))


def _log_determinant(matrix: Term) -> Term:
    scalars, array = peel(matrix)
    scale = mul(matrix.rows, apply("log", mul(*scalars))) if scalars else ZERO
    if array.op == "diag":
        return add(scale, build.dot(build.ones(array.args[0].shape), apply("log", array.args[0])))
    return scale if array.op == "identity" else add(scale, apply("log", apply("det", array)))


def opened_logs(term: Term, name: Term) -> Term:
    """With the logarithm of each named density in which the name stands written out."""
    logs = (node for node in term.walk() if node.op == "log" and node.args[0].op == "pdf" and name in node.free)
    pairs = ((node, *node.args[0].args) for node in logs)
    return substitute(
        term, {node: LAWS[law.name].log_density(x, *law.args) for node, x, law in pairs if law.op == "law"}
    )


class Moments:
    """Means over a named law, from its moments."""

    def __init__(self, name: Term, law: Term, derivative: Derivative) -> None:
        self.name = name
        self.law = law
        self.derivative = derivative
        self.mean, self.variance = LAWS[law.name].mean(*law.args), LAWS[law.name].variance(*law.args)

    def __call__(self, body: Term) -> Term | None:
        name = self.name
        if name not in body.free:
            return body
        degree = self._degree(body)
        if degree == 1:
            return substitute(body, {name: self.mean})
        if degree and body.is_scalar and degree <= (MAX_DEGREE if self.law.name == "normal" else 2):
            return self._polynomial(body, degree)
        moving = [place for place, arg in enumerate(body.args) if name in arg.free]
        if body.op == "sum" and body.args[1] in self.law.free:
            return None
        if (
            body.op == "add"
            or (len(moving) == 1 and body.op in ("mul", "matmul"))
            or (moving == [0] and body.op in LINEAR)
        ):
            parts = [self(arg) for arg in body.args]
            return None if None in parts else body.with_args(tuple(filter(None, parts)))
        if body.op == "exp" and body.is_scalar and self.law.name == "normal" and self._degree(body.args[0]) == 1:
            slope = self.derivative(body.args[0], name)
            spread = mul(HALF, matmul(transpose(slope), self.variance, slope))
            return apply("exp", add(substitute(body.args[0], {name: self.mean}), spread))
        return self._of_logarithm(body.args[0]) if body.op == "log" else None

    def _polynomial(self, body: Term, degree: int) -> Term:
        """Under a normal law, the Taylor series in the variance, which ends. Its first two terms hold for any law."""
        terms = [body]
        for order in range(1, degree // 2 + 1):
            curvature = matmul(self.variance, self.derivative(self.derivative(terms[-1], self.name), self.name))
            terms.append(mul(build.num(Fraction(1, 2 * order)), apply("trace", curvature)))
        return substitute(add(*terms), {self.name: self.mean})

    def _of_logarithm(self, x: Term) -> Term | None:
        if self.law.name not in ("gamma", "beta"):
            return None
        a, b = self.law.args
        if self.law.name == "gamma":
            return sub(apply("digamma", a), apply("log", b)) if x == self.name else None
        own = {self.name: a, sub(ONE, self.name): b}.get(x)
        return own and sub(apply("digamma", own), apply("digamma", add(a, b)))

    def _degree(self, term: Term) -> int | None:
        if self.name not in term.free or term == self.name:
            return int(term == self.name)
        if term.op == "pow" and is_integer(order := term.args[1]) and order.value > 0:
            base = term.args[0]
            is_squares = base.op == "norm" and base.args[1] == TWO and order.value % 2 == 0
            inner = self._degree(base.args[0] if is_squares else base)
            return inner and inner * int(order.value)
        if term.op in LINEAR and not any(self.name in arg.free for arg in term.args[1:]):
            return None if term.op == "sum" and term.args[1] in self.law.free else self._degree(term.args[0])
        degrees = [self._degree(arg) for arg in term.args] if term.op in ("add", "mul", "matmul") else [None]
        known = [degree for degree in degrees if degree is not None]
        return None if None in degrees else max(known) if term.op == "add" else sum(known)


def reparameterised(body: Term, name: Term, law: Term, names: Names) -> Term | None:
    """Over noise with no parameters, if the sample has a formula in that and the body is known to be continuous."""
    ops = {node.op for node in body.walk() if name in node.free}
    if ops & JUMPS or (ops & UNKNOWN and law.data != "uniform"):
        return None
    noise = build.sym(names.spare(FOR_NOISE), shape=name.shape)
    match law.data, law.args:
        case "normal", (mean, variance) if (scaled := _times_root(variance, noise)) is not None:
            sample, parameters = add(mean, scaled), [build.zeros(name.shape), build.identity(name.rows)]
        case "uniform", (low, high):
            sample, parameters = add(low, mul(sub(high, low), noise)), [ZERO, ONE]
        case "laplace", (mean, scale):
            sample, parameters = add(mean, mul(scale, noise)), [ZERO, ONE]
        case "exponential", (rate,):
            sample, parameters = div(noise, rate), [ONE]
        case _:
            return None
    return build.average(substitute(body, {name: sample}), noise, laws.law(law.name, *parameters))


def _times_root(variance: Term, noise: Term) -> Term | None:
    """The noise is as likely to have either sign, so σ will do for the root of σ²."""
    scalars, array = (list(factors(variance)), ONE) if variance.is_scalar else peel(variance)
    if array.op == "matmul" and len(array.args) == 2 and array.args[1] == transpose(array.args[0]):
        noise = matmul(array.args[0], noise) if array.args[0].shape == array.shape else ZERO
    elif array.op == "diag":
        scalars += factors(array.args[0])
    elif array.op != "identity" and array != ONE:
        return None
    roots = [base if order == TWO else build.sqrt(own) for own in scalars for base, order in [as_power(own)]]
    return None if noise == ZERO else mul(*roots, noise)


def split_by_moments(body: Term, name: Term, law: Term, derivative: Derivative) -> tuple[Term, Term]:
    """The mean of the terms that have a closed form, and the other terms."""
    moments = Moments(name, law, derivative)
    means = [(part, moments(opened_logs(part, name))) for part in summands(body)]
    zero = build.zeros(body.shape)
    return add(zero, *(mean for _, mean in means if mean)), add(zero, *(part for part, mean in means if not mean))

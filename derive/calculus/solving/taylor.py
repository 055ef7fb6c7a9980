r"""`f(x + h) \approx ?`: a Taylor expansion, of scalars or of arrays."""

from fractions import Fraction
from math import factorial

from derive.algebra.simplifier import Simplifier
from derive.algebra.state import peel, summands
from derive.calculus.derivation import Check, Step
from derive.calculus.expressions.written import with_definitions
from derive.calculus.gradient import differentiate
from derive.calculus.solving.solution import Solution, Statement
from derive.calculus.verification import SAMPLES, FailedCheckError
from derive.core import build
from derive.core.context import Context
from derive.core.operators import apply
from derive.core.term import ONE, TWO, ZERO, Term
from derive.errors import LimitError, UnsupportedError
from derive.notation.latex.printer import to_latex
from derive.numeric.compare import compare

APPROXIMATES = r"\approx"
MAX_ORDER = 8
SMALL_LETTERS = (r"\Delta", r"\delta", r"\epsilon", r"\varepsilon", "h", r"\eta", r"\alpha", "t")
ORDINALS = "zeroth first second third fourth fifth sixth seventh eighth".split()
KINKS = frozenset({"abs", "sign", "relu", "max", "min", "floor", "ceil", "cases", "indicator"})
_SCALE = build.sym("scale")


def expansion(term: Term, context: Context, order: int | None) -> Solution:
    """To second order, or to first for an array, unless `order` says otherwise."""
    order = 1 + term.is_scalar if order is None else order
    if not 0 <= order <= MAX_ORDER:
        raise LimitError(f"an expansion goes up to order {MAX_ORDER}")
    small = _small_name(term, context)
    simplifier = Simplifier(context)
    simplifier.keep_signs_of([term])
    steps: list[Step] = []
    if general := _of_a_function(term, small, order, context):
        steps.append(Statement(term, result := general, "Taylor's theorem", relation=APPROXIMATES))
    formula = with_definitions(term, context, lambda name: small.name in context.reach(name))
    if not general or formula != term:
        parts = _terms(differentiate(formula, context), small, order, context)
        result = build.add(build.zeros(term.shape), *(simplifier.polish(simplifier.shorten(part)) for part in parts))
        rule = "put the derivatives in" if general else f"expand to {ORDINALS[order]} order"
        steps.append(Statement(term, result, rule, relation=APPROXIMATES))
    error = build.sub(term, result)
    along = build.at(error if error.is_scalar else apply("norm", error, TWO), small, build.mul(_SCALE, small))
    found = compare(
        build.num(order + 1), r"\le", build.order(along, _SCALE, ZERO, "+"), context, seed="expansion", samples=SAMPLES
    )
    if found.status == "fails":
        raise FailedCheckError("the error of this expansion does not fall as it should, so it is not shown")
    if found.status != "holds":
        raise UnsupportedError(f"the result could not be checked, so it is not shown: {found.reason}")
    note = f"This is to {ORDINALS[order]} order in ${to_latex(small)}$."
    check = Check(0.0, found.held, "the rate at which its error falls")
    return Solution(term, result, tuple(steps), (), context, check, (note,), relation=APPROXIMATES)


def _small_name(term: Term, context: Context) -> Term:
    """The one that is spelled as small things are, or that is added last to a function's argument, or the only one."""
    sizes = {name for node in term.walk() for count in node.shape for name in count.free}
    names = sorted((name for name in term.free - sizes if not context.lookup(name)), key=repr)
    added = [summands(arg)[-1] for node in term.walk() if node.op != "mul" for arg in node.args if arg.op == "add"]
    last = [name for name in names if added and name in added[0].free]
    for letter in SMALL_LETTERS:
        if found := [name for name in last or names if name.name == letter or name.name.startswith(f"{letter} ")]:
            return found[0]
    if len(last or names) == 1:
        return (last or names)[0]
    raise UnsupportedError(r"it is not clear what is small here; write it as in f(x + h) \approx ?, with h or \epsilon")


def _of_a_function(term: Term, small: Term, order: int, context: Context) -> Term | None:
    """f(x) + ∇f(x)ᵀh + ½ hᵀ∇²f(x)h, for a call of one argument that is a name plus a step."""
    if (
        term.op not in ("call", "entrywise")
        or len(term.arguments) != 1
        or (term.op == "entrywise" and not term.is_scalar)
    ):
        return None
    moving = [part for part in summands(term.args[-1]) if small in part.free]
    point, step = build.add(*(part for part in summands(term.args[-1]) if part not in moving)), build.add(*moving)
    is_linear = (
        small not in differentiate(build.diff(step, small), context).free if not step.is_matrix else step == small
    )
    if point.op != "sym" or not is_linear or (not point.is_scalar and order > 1 + (term.is_scalar and point.is_vector)):
        return None
    derivative = term.with_args((*term.args[:-1], point))
    scalars, step = ([], step) if step.is_scalar else peel(step)
    parts = [derivative]
    for power in range(1, order + 1):
        derivative = build.diff(derivative, point)
        if point.is_scalar:
            if term.is_scalar and "@" not in term.name:  # f'(x)
                primes = power + (term.data[1] if term.op == "entrywise" else 0)
                derivative = build.entrywise(term.name, primes, *term.indices, point)
            part = build.mul(derivative, build.power(step, build.num(power)))
        elif point.is_matrix:
            return None
        elif power == 1:
            part = build.dot(derivative, step) if term.is_scalar else build.matmul(derivative, step)
        else:
            part = build.matmul(build.transpose(step), derivative, step)
        parts.append(
            build.mul(
                build.num(Fraction(1, factorial(power))), *(build.power(own, build.num(power)) for own in scalars), part
            )
        )
    return build.add(*parts)


def _terms(formula: Term, small: Term, order: int, context: Context) -> list[Term]:
    """One for each order."""
    if any(node.op in KINKS and small in node.free and not node.free - {small} for node in formula.walk()):
        raise UnsupportedError(f"this has a kink where ${to_latex(small)}$ is zero, so it has no expansion there")
    if formula.is_scalar and small.is_scalar and (by_series := _series(formula, small, order)) is not None:
        return by_series
    along, parts = context.replace(formula, {small: build.mul(_SCALE, small)}), []
    for power in range(order + 1):
        value = with_definitions(build.at(along, _SCALE, ZERO), context, lambda name: False)
        parts.append(build.mul(build.num(Fraction(1, factorial(power))), value))
        along = differentiate(build.diff(along, _SCALE), context) if power < order else ONE
    return parts


def _series(formula: Term, small: Term, order: int) -> list[Term] | None:
    """SymPy's, where the small name is under nothing but scalar algebra."""
    import sympy

    from derive.algebra.bridge import SCALAR_ALGEBRA, ScalarBridge, bounded

    if any(small in node.free and node != small and node.op not in SCALAR_ALGEBRA for node in formula.walk()):
        return None
    bridge = ScalarBridge()
    name = bridge.to_sympy(small)
    try:
        with bounded():
            series = sympy.series(bridge.to_sympy(formula), name, 0, order + 1).removeO()
            if not series.is_polynomial(name):
                raise UnsupportedError(f"this has no Taylor expansion where ${to_latex(small)}$ is zero")
            coefficients = sympy.Poly(series, name).all_coeffs()[::-1]
    except (NotImplementedError, ValueError, sympy.PoleError):
        return None
    return [
        build.mul(
            bridge.from_sympy(min(own, sympy.factor(own), key=sympy.count_ops)),
            build.power(small, build.num(power)) if power else ONE,
        )
        for power, own in enumerate(coefficients)
    ]

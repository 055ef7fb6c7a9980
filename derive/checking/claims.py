"""What samples are asked, for each kind of relation: exact, up to a constant, or to an order."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce

from derive.checking import antiderivatives, rounding
from derive.checking.estimates import as_expectations, as_means, at_its_estimates
from derive.checking.expansions import approximately, digits_shown, to_an_order
from derive.checking.first_order import to_first_order
from derive.checking.growth import of_that_order, with_constants
from derive.checking.intermediate import at_some_point
from derive.checking.inverses import redone
from derive.checking.movable import free_names, shared_names
from derive.checking.optima import (
    alike_objectives,
    does_best,
    over_any_set,
    unsearchable,
    with_positive_scales,
    without_their_set,
)
from derive.checking.question import Test
from derive.checking.rates import within_a_factor
from derive.checking.work import FOR_A_CLAIM, FOR_A_STEP, STEPS_FOR_A_NODE, Work
from derive.core import build
from derive.core.context import Context
from derive.core.operators import apply
from derive.core.term import ONE, PI, TWO, ZERO, Term
from derive.errors import DeriveError, LimitError, UnsupportedError
from derive.meaning import conventions
from derive.meaning.knowledge.heads import is_numeric
from derive.meaning.names import Name, letter, lone_name, names_in, stem_of
from derive.meaning.outline.roles import is_constant_term, is_loose, order_of
from derive.meaning.outline.steps import Step
from derive.meaning.trees import (
    COMPARISONS,
    SEPARATORS,
    core,
    factors,
    is_argument,
    items,
    joined,
    spell,
    stems,
    terms_of,
    unscripted,
)
from derive.meaning.words import cues
from derive.numeric.compare import Comparison, compare
from derive.syntax.tree import EMPTY, Node

SEMIDEFINITE = {r"\succeq": "positive semidefinite", r"\succ": "positive definite"}
NO_LEADING_TERM = "a rate of growth with no leading term is checked only if it is made of powers and logarithms"
UNKNOWN_VARIABLE = "cannot tell what the constant may depend on; write it as an argument on the left"
TURNED = {r"\preceq": r"\succeq", r"\prec": r"\succ"}


Poser = Callable[[Sequence[Term], Context], Iterator[Test]]  # a claim holds if any of its tests does


@dataclass(frozen=True)
class Claim:
    """`nodes` are its sides as they are read, and then any other part that its tests need."""

    step: Step
    nodes: tuple[Node, ...]
    pose: Poser
    is_exact: bool = True
    alike: tuple[tuple[int, int], ...] = ()  # see `Options`
    work: Work = field(default_factory=lambda: Work(FOR_A_STEP))

    @property
    def is_equation(self) -> bool:
        return self.step.relation not in {*COMPARISONS, *SEMIDEFINITE, *TURNED} - {"="}


def claim_of(step: Step, work: Work | None = None) -> Claim:
    """Raises UnsupportedError for a relation that cannot be checked."""
    return replace(_claim(step), work=work or Work(FOR_A_CLAIM if step.is_required else FOR_A_STEP))


def _claim(step: Step) -> Claim:
    sides = left, right = step.left.node, step.right.node
    if step.equation is not None:
        solved = (at_its_estimates(side, right) for side in step.equation.node.children[::2])
        nodes = (*sides, *solved, step.equation.details[0])
        return Claim(step, nodes, partial(_solves, step.equation.latex), False, ((2, 3), (1, 4)))
    if step.density_of is not None:
        return Claim(step, (Node("number", "1"), right, step.density_of), _is_normalised, is_exact=False)
    if some := step.witness:
        return Claim(step, (*sides, some.name, some.low, some.high), at_some_point, is_exact=False)
    if undone := redone(step):
        return Claim(step, undone, partial(_exactly, "=", reading="the inverse put into its function"), is_exact=False)
    if step.relation == r"\approx" and (means := as_expectations(step)):
        return Claim(step, means, partial(_exactly, "=", reading="a sample mean as the expectation that it estimates"))
    if slopes := antiderivatives.differentiated(step):
        return Claim(step, slopes, partial(_exactly, "=", reading="both sides differentiated, so up to a constant"))
    if step.relation == r"\approx":
        if right.kind == "product" and right.children[-1].text == r"\dots":
            right = joined("product", right.children[:-1])
        around = step.sentence[-120:] + step.formula.after[:60]
        is_large = r"\infty" in around or r"\gg" in around or cues.find("large", around) is not None
        if is_numeric(right) and not (is_large and not is_numeric(left) and not digits_shown(sides)):
            return Claim(step, (left, right), partial(_exactly, "="))
        return Claim(step, sides, partial(approximately, digits_shown(sides), is_large, step.knowledge), is_exact=False)
    if step.relation == r"\sim":
        return Claim(step, as_means(step), _has_the_law)
    if step.relation == r"\propto":
        first = _named_variable(step) or _first_argument(step.earlier[-1].node if step.earlier else left)
        return Claim(step, sides, partial(_up_to_a_constant, first, build.mul), is_exact=False)
    if is_loose(step):
        return _loosely(step)
    if step.relation in (r"\lesssim", r"\gtrsim"):
        ordered = sides[:: 1 if step.relation == r"\lesssim" else -1]
        return Claim(step, ordered, partial(within_a_factor, False), is_exact=False)
    if step.relation in SEMIDEFINITE or step.relation in TURNED:
        if all(side.kind == "number" for side in sides):
            raise UnsupportedError("between two numbers this sign is a preference, and no claim about matrices")
        quality = SEMIDEFINITE[TURNED.get(step.relation, step.relation)]
        return Claim(
            step, sides[:: -1 if step.relation in TURNED else 1], partial(_definitely, quality), is_exact=False
        )
    if step.relation not in COMPARISONS:
        raise UnsupportedError(f"the relation {step.relation} cannot be checked")
    if _compares_norms_of_functions(step):
        raise UnsupportedError("the norms of functions and of random variables are not known to derive")
    if step.relation == "=" and (unbound := without_their_set(left, right)):
        return Claim(step, unbound, over_any_set)
    if "list" in (left.kind, right.kind):
        raise UnsupportedError("a side is a list")
    return Claim(step, sides, partial(_exactly, step.relation))


def _loosely(step: Step) -> Claim:
    """Up to a constant, or to a remainder. One on the right takes in those on the left."""
    left, right = step.left.node, step.right.node
    rests = [term for term in terms_of(right) if order_of(term)]
    if len(rests) == 1 and r"\Theta" not in stems(factors(rests[0])[0]):
        left = with_constants(joined("sum", [term for term in terms_of(left) if term != rests[0]] or [left]))
    kept = tuple(
        joined("sum", [t for t in terms_of(side) if not (is_constant_term(t) or order_of(t))]) for side in (left, right)
    )
    orders = [found for side in (left, right) for term in terms_of(side) if (found := order_of(term))]
    if len(orders) == 1 and kept[1].kind == "empty" and len(terms_of(right)) == 1:
        return Claim(step, (left, orders[0][1]), partial(_of_an_order, orders[0][0]), is_exact=False)
    if any(side.kind == "empty" for side in kept) or len(orders) > 1 or any(sign == r"\Theta" for sign, _ in orders):
        raise UnsupportedError(NO_LEADING_TERM)
    if orders:
        return Claim(step, (*kept, orders[0][1]), partial(to_an_order, orders[0][0], step), is_exact=False)
    start = step.earlier[-1].node if step.earlier else left
    first = _named_variable(step) or _first_argument(start) or _first_argument(left)
    return Claim(step, kept, partial(_up_to_a_constant, first, build.add), is_exact=False)


def _of_an_order(sign: str, terms: Sequence[Term], context: Context) -> Iterator[Test]:
    by_rates = list(of_that_order(sign, terms, context))
    if not by_rates and sign != "O":
        raise UnsupportedError(NO_LEADING_TERM)
    yield from by_rates or within_a_factor(True, terms, context)


def _compares_norms_of_functions(step: Step) -> bool:
    r"""Under a probability measure `\|f\|_1 \le \|f\|_2`, and of vectors the reverse."""
    scripts = (unscripted(node) for side in (step.left, step.right) for node in side.node.walk())
    norms = [(base, below) for base, below, _ in scripts if base.text == "‖‖" and below is not EMPTY]
    if len({below for _, below in norms}) < 2 or any(set(stems(base)) - set("fghXYZ") for base, _ in norms):
        return False
    is_of_f = any("f" in stems(base) for base, _ in norms) and not step.knowledge.declaration(Name("f"))
    return is_of_f or bool(step.knowledge.setting("function space") or cues.find("of functions", step.sentence))


def sample(claim: Claim, test: Test, quick: bool = False) -> tuple[Comparison, Test]:
    """Compare the sides exactly and, failing that, as numbers rounded to the digits shown."""
    seed = f"{spell(claim.nodes[0])}{test.relation}{spell(claim.nodes[1])}"

    def run(tolerance: float) -> Comparison:
        found = compare(test.left, test.relation, test.right, test.context, seed=seed, tolerance=tolerance, quick=quick)
        claim.work.spend(found.steps + 10 * STEPS_FOR_A_NODE)
        return found

    try:
        comparison = run(test.tolerance)
        if comparison.failed and claim.is_exact and test.relation == "=":
            if (slack := rounding.allowance(claim.step, comparison)) and (loose := run(slack)).status == "holds":
                return loose, replace(test, tolerance=slack)
    except DeriveError as error:
        claim.work.spend(FOR_A_STEP * isinstance(error, LimitError))
        return Comparison(reason=error.message), test
    return comparison, test


def _exactly(relation: str, terms: Sequence[Term], context: Context, reading: str = "") -> Iterator[Test]:
    if relation == "=" and (alike := alike_objectives(terms[0], terms[1], context)):
        yield with_positive_scales(alike)
    bodies = [found.body for members in context.definitions.values() for found in members]
    if any(node.op in ("argmin", "argmax") for term in (*terms, *bodies) for node in term.walk()):
        from derive.calculus.solving.optima import with_optima  # few claims need the calculus

        terms, context = with_optima(tuple(terms), context)
        if name := unsearchable(terms, context):
            raise UnsupportedError(
                f"an optimum over a function, a distribution or a condition, as {name} is, was not worked out"
            )
    left, right = terms[:2]
    best, other = (left, right) if left.op in ("argmin", "argmax") else (right, left)
    if relation == "=" and best.op in ("argmin", "argmax") and other.op not in ("argmin", "argmax"):
        yield with_positive_scales(does_best(best, other, context))
    else:
        yield Test(left, relation, right, context, reading=reading)
        yield from to_first_order(left, right, context) if relation == "=" else ()


def _has_the_law(terms: Sequence[Term], context: Context) -> Iterator[Test]:
    """The mean of one polynomial holds all the moments up to its degree."""
    own, wanted = terms[:2]
    if own.op != "expect" or wanted.op != "average" or wanted.args[2].op != "law" or own.is_matrix:
        raise UnsupportedError("cannot read this distribution")
    weights = build.sym("test weights", shape=own.shape)

    def polynomial(value: Term) -> Term:
        return build.power(build.add(build.matmul(build.transpose(weights), value), ONE), build.num(4))

    left, right = build.expect(polynomial(own.args[0])), build.average(polynomial(wanted.args[0]), *wanted.args[1:])
    yield Test(left, "=", right, context, 0.0, "its first four moments", "its moments are not those of this law")


def _is_normalised(terms: Sequence[Term], context: Context) -> Iterator[Test]:
    """The height of a Gaussian at its mode is fixed by the curvature of its logarithm."""
    _, density, variable = terms
    slope = build.diff(apply("log", density), variable)
    curvature = build.neg(build.diff(slope, variable))
    matrices = (name for name in free_names(density, context) if name.is_matrix and name.rows == name.cols)
    given = context.assuming(*(build.has_property(name, "positive definite") for name in matrices))
    rise = build.matmul(build.transpose(slope), apply("inverse", curvature), slope)
    height = build.mul(build.power(density, TWO), apply("exp", rise))
    due = apply("det", build.div(curvature, build.mul(TWO, PI)))
    yield Test(build.div(due, height), "=", ONE, given, 1e-5, complaint="it does not integrate to 1")


def _solves(equation: str, terms: Sequence[Term], context: Context) -> Iterator[Test]:
    _, value, left, right, unknown = terms
    if unknown.shape != value.shape or not (right.is_scalar or left.is_scalar or left.shape == right.shape):
        raise UnsupportedError("the shapes of this and of the equation before it differ")
    if left.shape == right.shape and compare(left, "=", right, context, quick=True).status == "holds":
        raise UnsupportedError("the equation before it holds at any value")
    if unknown.op == "pow" and unknown.args[1] == TWO:  # a variance
        unknown, value = unknown.args[0], build.sqrt(value)
    left, right = (build.at(side, unknown, value) for side in (left, right))
    yield Test(left, "=", right, context, 0.0, f"a solution of {equation}", f"it does not solve {equation}")


def _definitely(quality: str, terms: Sequence[Term], context: Context) -> Iterator[Test]:
    gap = build.sub(*terms[:2])
    if gap.rows != gap.cols:
        raise UnsupportedError("only square matrices are ordered so")
    vector = build.sym("test vector", shape=(gap.rows, ONE))
    # Each side has its own form if it can, so that a gap of zero is told from rounding.
    sides = terms[:2] if all(side.shape == gap.shape or side == ZERO for side in terms[:2]) else (gap, ZERO)
    high, low = (
        build.matmul(build.transpose(vector), side, vector) if side.shape == gap.shape else side for side in sides
    )
    given = context.assuming(build.rel(vector, r"\ne", ZERO))
    yield Test(high, ">" if quality == "positive definite" else r"\ge", low, given, complaint=f"it is not {quality}")


def _named_variable(step: Step) -> str | None:
    """After "as a function of σ"."""
    said = step.knowledge.setting("variable")
    return said if Name(said) in names_in(step.left.node) else None


def _first_argument(node: Node) -> str | None:
    r"""The `x` of `\log p(x \mid \theta)`: what the constant must not depend on."""
    calls = (factor for inner in node.walk() for factor in factors(inner)[1:] if is_argument(factor))
    first = (items(core(call).children[0], SEPARATORS)[:1] for call in calls)
    return next((name.template for found in first if found and (name := lone_name(found[0]))), None)


def _up_to_a_constant(
    first: str | None, join: Callable[..., Term], terms: Sequence[Term], context: Context
) -> Iterator[Test]:
    """The constant is free of the first argument on the left; and a term that the author kept is no constant."""
    left, right = terms[:2]
    usual = [
        name
        for name in shared_names(left, right, context)
        if letter(stem_of(name.data)) in conventions.RANDOM | conventions.PARAMETER
    ]
    moved = [name for name in free_names(build.add(left, right), context) if name.data == first]
    members = [node for node in left.walk() if node.op == "sym" and node.args and node.data == first]
    for node in members[:1] if first not in context.definitions else ():
        moved.append(node if node in left.free and node.free <= left.free else node.with_args((ONE,) * len(node.args)))
    moved = moved or usual * (len(usual) == 1)
    for part in (right.args if right.op == "add" else (right,)) if join is build.add else ():
        if context.reach(part).isdisjoint(name.data for name in moved):
            numbered = (one for one in part.walk() if one.op == "sym" and one.args and not one.free - {one})
            moved += [*free_names(part, context), *(one for one in numbered if one.data not in context.definitions)]
    if not moved or not left.is_scalar:
        raise UnsupportedError(UNKNOWN_VARIABLE)
    if join is build.mul and any(
        compare(side, "=", ZERO, context, quick=True).status == "holds" for side in (left, right) if side.is_scalar
    ):
        raise UnsupportedError("one side is zero, which is no multiple that says anything")
    others = {name: build.sym(f"other {build.spell(name)}", shape=name.shape) for name in moved}
    facts = [build.substitute(fact, others) for fact in context.facts if fact.free & others.keys()]

    def elsewhere(term: Term) -> Term:
        return reduce(lambda body, pair: build.at(body, *pair), others.items(), term)

    given = context.assuming(*facts)
    if all(compare(side, "=", elsewhere(side), given, quick=True).status == "holds" for side in (left, right)):
        raise UnsupportedError(UNKNOWN_VARIABLE)
    spelled = " and ".join(stem_of(name.data) if name.args else name.data for name in moved)
    yield Test(
        join(left, elsewhere(right)),
        "=",
        join(elsewhere(left), right),
        given,
        reading=f"a constant that does not depend on {spelled}",
        complaint=f"the {'difference' if join is build.add else 'ratio'} of the sides changes with {spelled}",
    )

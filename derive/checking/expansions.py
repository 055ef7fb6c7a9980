"""An approximation is judged by the order at which its error falls."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce

from derive.checking.movable import free_names, shared_names
from derive.checking.question import Test
from derive.core import build
from derive.core.context import Context
from derive.core.operators import apply
from derive.core.term import HALF, MINUS_ONE, ONE, TRUE, ZERO, Term
from derive.errors import UnsupportedError
from derive.meaning import conventions
from derive.meaning.drafting.ellipses import with_dots_apart
from derive.meaning.knowledge.heads import is_numeric
from derive.meaning.knowledge.store import Knowledge
from derive.meaning.names import letter, stem_of
from derive.meaning.outline.steps import Step
from derive.meaning.trees import is_dots, joined
from derive.notation.latex.printer import to_latex
from derive.syntax.tree import Node

SCALE = build.sym("small scale")
MAX_SMALL_NAMES = 3
TOO_ROUGH = "the error is as large as a term that is kept"


def _order(term: Term, moves: dict[Term, Term]) -> Term:
    size = term if term.is_scalar else apply("norm", term, build.num(2))
    return build.order(reduce(lambda body, pair: build.at(body, *pair), moves.items(), size), SCALE, ZERO, "+")


def _shrinking(small: Term, is_large: bool = False) -> dict[Term, Term]:
    """A name that goes to zero or to infinity, or a difference `x - a` that closes."""
    if small.op == "add" and small.args[0] == ONE:
        return {build.neg(small.args[1]): build.sub(ONE, build.mul(SCALE, small))}
    if small.op == "add":
        return {small.args[0]: build.add(build.neg(small.args[1]), build.mul(SCALE, small))}
    return {small: build.mul(build.power(SCALE, MINUS_ONE) if is_large else SCALE, small)}


def _gaps(term: Term) -> list[Term]:
    sums = (node for node in term.walk() if node.op == "add" and len(node.args) == 2)
    return [
        node
        for node in sums
        if (node.args[0].op == "sym" or (node.args[0] == ONE and _is_a_decay(node.args[1])))
        and (node.args[1].op == "num" or (node.args[1].args[:1] == (MINUS_ONE,) and len(node.args[1].args) == 2))
    ]


def _is_a_decay(term: Term) -> bool:
    name = build.neg(term)
    return name.op == "sym" and letter(stem_of(name.data)) in (r"\beta", r"\gamma", r"\rho")


def to_an_order(sign: str, step: Step, terms: Sequence[Term], context: Context) -> Iterator[Test]:
    left, right, remainder = terms
    names = free_names(remainder, context)
    if not names:
        raise UnsupportedError("cannot tell which quantity is small here")
    if context.reach(left, right, *context.facts).isdisjoint(context.reach(remainder)):
        raise UnsupportedError(f"cannot tell how the sides depend on {names[0].data}")
    is_inverse = any(
        node.op == "pow" and node.args[1].op == "num" and node.args[1].data < 0 for node in remainder.walk()
    )
    is_large = is_inverse or all(name.data in conventions.SIZE or name.data == "T" for name in names)
    is_large |= r"\infty" in step.formula.before[-60:] + step.formula.after[:60]
    smalls = _gaps(remainder)[:1] or names
    moves = {old: new for small in smalls for old, new in _shrinking(small, is_large).items()}
    given = context.assuming(*(build.rel(name, ">", ZERO) for name in names if is_large and name.is_scalar))
    reading = f"the remainder as {' and '.join(name.data for name in names)} {'grows' if is_large else 'shrinks'}"
    complaint = "the sides differ by more than the remainder allows"
    yield Test(
        _order(build.sub(left, right), moves),
        ">" if sign == "o" else r"\ge",
        _order(remainder, moves),
        given,
        0.0,
        reading,
        complaint,
    )


def leading_terms(step: Step) -> Step | None:
    """A series that trails off in dots, as the approximation that its written terms are."""
    *terms, last = with_dots_apart(step.right.node).children if step.right.node.kind == "sum" else (step.right.node,)
    others = (node for side in (step.left.node, *terms) for node in side.walk())
    if step.relation not in ("=", r"\approx") or len(terms) < 2 or not is_dots(last) or any(map(is_dots, others)):
        return None
    written = replace(joined("sum", terms), start=step.right.node.start)
    return None if is_numeric(written) else replace(step, relation=r"\approx", right=replace(step.right, node=written))


def digits_shown(sides: Sequence[Node]) -> int:
    """The fewest that a rounded number, which only one side has, is given to."""
    numbers = [{node.text for node in side.walk() if node.kind == "number" and "." in node.text} for side in sides]
    counts = [len(text.replace(".", "").lstrip("0")) for text in numbers[0] ^ numbers[1]]
    return min((count for count in counts if count > 1), default=0)


def approximately(
    digits: int, is_large: bool, knowledge: Knowledge, terms: Sequence[Term], context: Context
) -> Iterator[Test]:
    """To the digits shown; or as an expansion, whose error falls faster than any term that it keeps."""
    left, right = terms[:2]
    if digits and left.is_scalar:
        complaint = "the sides differ by more than the digits shown allow"
        yield Test(build.div(left, right), "=", ONE, context, 10.0 ** (1 - digits), "the digits shown", complaint)
        return
    for name in free_names(left, context):
        if size := knowledge.setting(f"size of {name.data}"):
            yield _expansion(left, right, [name], size == "large", context)
            others = [one for one in free_names(left, context) if one != name and size == "small"]
            if others := [one for one in others if _is_small(one) or one.data in "abcxyz"][:2]:
                yield _expansion(left, right, [name, *others], False, context)
            return
    both = sorted(shared_names(right, left, context), key=lambda name: not _is_small(name))
    counts = [name for name in free_names(left, context) if is_large and name.data in (*conventions.SIZE, "T", "t")]
    gaps = list(dict.fromkeys(_gaps(right)))
    alone = [[name] for name in counts[:1] + [*gaps, *both][:MAX_SMALL_NAMES]]
    for smalls in (*alone, *_together(left, right, both, gaps)):
        yield _expansion(left, right, smalls, smalls[0] in counts, context)
    quotients = [test for sides in ((left, right), (right, left)) for test in _quotient(*sides, both, context)]
    yield from quotients
    if not (quotients or alone or _together(left, right, both, gaps)):
        raise UnsupportedError("cannot tell which quantity is small in this approximation")


def _quotient(own: Term, other: Term, shared: Sequence[Term], context: Context) -> Iterator[Test]:
    """One side divides by a small step that the other does not have."""
    divisors = {node.args[0] for node in own.walk() if node.op == "pow" and node.args[1] == MINUS_ONE}
    steps = (name for name in free_names(own, context) if _is_small(name) and name not in shared)
    for step in [name for name in steps if any(name in divisor.free for divisor in divisors)][:1]:
        moves, reading = _shrinking(step), f"a difference quotient, for small {step.data}"
        yield Test(_order(build.sub(own, other), moves), ">", _order(other, moves), context, 0.0, reading, TOO_ROUGH)


def _is_small(name: Term) -> bool:
    return letter(stem_of(name.data)) in conventions.SMALL or name.data.startswith(r"\Delta")


def _together(left: Term, right: Term, both: Sequence[Term], gaps: Sequence[Term]) -> list[list[Term]]:
    """An expansion in several variables: in all that are small by their letters, or else in all."""
    members = (node for node in right.walk() if node.op == "sym" and node.args and node in left.walk())
    names = [*both, *dict.fromkeys(node for node in members if all(index.op == "num" for index in node.args))]
    shifted = {name for gap in gaps for name in gap.free}
    groups = [name for name in names if _is_small(name)], [*gaps, *(name for name in names if name not in shifted)]
    return [group for group in groups if 1 < len(group) <= MAX_SMALL_NAMES][:1]


def _kept(term: Term) -> list[Term]:
    """Its terms, with a common factor multiplied in."""
    if term.op == "add":
        return [part for arg in term.args for part in (_kept(arg) if not _is_a_power_of_a_gap(arg) else [arg])]
    sums = [arg for arg in term.args if arg.op == "add"] if term.op == "mul" else []
    if len(sums) != 1:
        return [term]
    return [build.mul(*(part if arg is sums[0] else arg for arg in term.args)) for part in _kept(sums[0])]


def _is_a_power_of_a_gap(term: Term) -> bool:
    return any(part in _gaps(part) for part in (term, *term.args))


def _expansion(left: Term, right: Term, smalls: Sequence[Term], is_large: bool, context: Context) -> Test:
    moves = {old: new for small in smalls for old, new in _shrinking(small, is_large).items()}
    last = reduce(partial(apply, "max"), (_order(part, moves) for part in _kept(right)))
    if not is_large:  # sides that only start alike say nothing, unless they have a pole there
        last = build.cases(last, build.rel(last, r"\le", build.neg(HALF)), apply("max", last, ONE), TRUE)
    spelled = " and ".join(to_latex(small) for small in smalls)
    reading = f"an expansion, for {'large' if is_large else 'small'} {spelled}"
    given = context.assuming(*[build.rel(smalls[0], ">", ZERO)] * is_large)
    return Test(_order(build.sub(left, right), moves), ">", last, given, 0.0, reading, TOO_ROUGH)

"""What a gradient is where the rules of calculus give none: at a tie, and at the zero of a norm."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from derive.algebra.indices import linear
from derive.algebra.state import factors
from derive.calculus.derivation import Derivation
from derive.core import build
from derive.core.build import sub
from derive.core.context import Context
from derive.core.operators import OPERATORS
from derive.core.term import HALF, ONE, SCALAR, TRUE, TWO, ZERO, Term

ROUND_NORMS = frozenset({"L2 norm", "Frobenius norm", "p-norm"})  # smooth everywhere but at zero
STEPPED = frozenset({"sign", "floor", "ceil", "indicator"})
Tie = frozenset[tuple[Term, object]]  # what is zero there, less any numeral in front


def has_kink(node: Term) -> bool:
    if node.op in OPERATORS and OPERATORS[node.op].kink:
        return node.op not in STEPPED
    return node.op in ("norm", "spectral", "nuclear", "maxover", "minover", "cases")


class Ties:
    """Kinks that are met at one point all take their slope from the same side of it.

    The gradient there is then a limit of true gradients, so it is the true one wherever the kinks cancel, as they do
    in max(z, 0) + log(1 + exp(-|z|)). A kink that is alone keeps its usual slope, such as sign(w).
    """

    def __init__(self, formulas: Callable[[], Iterable[Term]], live: Callable[[Term], bool]) -> None:
        self._formulas = formulas
        self._live = live

    @cached_property
    def _sides(self) -> dict[Tie, bool]:
        """Of each shared tie, whether it goes with the values below zero."""
        nodes = dict.fromkeys(node for term in self._formulas() for node in term.walk())
        first: dict[Tie, bool] = {}
        shared = {}
        for node in sorted(nodes, key=lambda node: node.op != "rel"):  # the author's own conditions choose the side
            for tie, is_upright in map(_tie, _gaps(node) if node.args and self._live(node) else ()):
                if tie in first and node.op != "rel":
                    shared[tie] = first[tie]
                first.setdefault(tie, is_upright)
        return shared

    def settled(self, node: Term, adjoint: Term) -> Term:
        """What a node's rule gave, with its masks and signs turned to the agreed side."""
        if not has_kink(node) or node.op == "cases" or not self._sides:
            return adjoint
        changes = {}
        for part in adjoint.walk():
            if part.op == "sign" or (part.op == "rel" and part.relation in ("<", r"\le")):
                low, high = part.args if part.op == "rel" else (ZERO, part.args[0])
                tie, is_upright = _tie(sub(high, low))
                if tie in self._sides:
                    above = build.rel(low, "<" if is_upright == self._sides[tie] else r"\le", high)
                    changes[part] = above if part.op == "rel" else sub(build.mul(TWO, build.indicator(above)), ONE)
        return build.substitute(adjoint, changes)


def _gaps(node: Term) -> Iterator[Term]:
    """What is zero at each of a node's kinks, and positive on the side that the kink itself does not go with."""
    if node.op == "rel" and node.relation in ("<", r"\le"):
        yield sub(*node.args[::-1]) if node.relation == "<" else sub(*node.args)
    elif node.op == "norm" and node.args[1] == ONE:
        yield node.args[0]
    elif node.op in OPERATORS and node.op not in STEPPED and (kink := OPERATORS[node.op].kink):
        yield from factors(kink(*node.args)) if len(node.args) > 2 else (kink(*node.args),)


def _tie(gap: Term) -> tuple[Tie, bool]:
    parts = linear(_of_any_entry(gap))
    lead = parts[min(parts, key=repr)] if parts else 1
    return frozenset((part, own / lead) for part, own in parts.items()), lead > 0


def _of_any_entry(term: Term) -> Term:
    """One term for an array and for its entries, and for all members of a family."""
    if term.op in ("entry", "ones", "zeros"):
        return _of_any_entry(term.args[0]) if term.args else ONE if term.op == "ones" else ZERO
    if term.op == "sym":
        return build.sym(term.name, *(index for index in term.args if index.op == "num"))
    args = tuple(map(_of_any_entry, term.args))
    return (
        build.add(*args)
        if term.op == "add"
        else build.mul(*args)
        if term.op == "mul"
        else Term(term.op, args, term.data, SCALAR)
    )


def for_evaluation(derivations: Sequence[Derivation]) -> tuple[list[Term], Context]:
    """The cost that they share and each result, in a context, with a value at the zero of a norm too."""
    context = derivations[0].context
    ours = dict.fromkeys(own for derivation in derivations for own in derivation.where)
    theirs = {name: own for name, own in context.definitions.items() if ours.keys().isdisjoint(own)}
    context = replace(context, definitions=theirs).extended(
        replace(own, body=_guarded(own.body, context)) for own in ours
    )
    return [derivations[0].subject.args[0], *(_guarded(own.result, context) for own in derivations)], context


def _guarded(gradient: Term, context: Context) -> Term:
    """x / ‖x‖ is zero where x is, and k x^(k - 1) is zero where k is."""
    done: dict[Term, Term] = {}

    def visit(node: Term) -> Term:
        if not node.args or node.op in ("sym", "diff"):
            return node
        if node not in done:
            args = [_flat_at_zero(arg, node) for arg in node.args] if node.op == "mul" else node.args
            done[node] = new = node.with_args(tuple(map(visit, args)))
            if node.op == "pow" and _may_divide(node.args[1]) and _is_length(node.args[0], node.args[1], context):
                base = new.args[0]
                done[node] = build.power(build.cases(base, build.rel(ZERO, "<", base), ONE, TRUE), new.args[1])
        return done[node]

    return visit(gradient)


def _may_divide(exponent: Term) -> bool:
    return any(own < 0 for own in linear(exponent).values())


def _is_length(base: Term, exponent: Term, context: Context) -> bool:
    """Whether the base is a norm, or a sum of squares under a root."""
    body = (context.unfold(base) if base.op == "sym" else None) or base
    if body.op == "pow" and body.args[1] == HALF:
        return _is_squares(body.args[0])
    return body.op == "norm" or (exponent == build.neg(HALF) and _is_squares(body))


def _is_squares(term: Term) -> bool:
    if term.op == "pow":
        return term.args[1] == TWO
    parts = term.args[:1] if term.op in ("sum", "transpose") else [arg for arg in term.args if arg.op != "ones"]
    return (term.op == "add" or (term.op in ("sum", "transpose", "matmul") and len(parts) == 1)) and all(
        map(_is_squares, parts)
    )


def _flat_at_zero(factor: Term, product: Term) -> Term:
    if factor.op != "pow" or factor.args[1].op != "add" or not factor.args[1].is_scalar:
        return factor
    base, exponent = factor.args
    for order in product.args:
        if order.is_scalar and linear(sub(order, exponent)) == {ONE: 1}:
            return build.power(base, build.cases(exponent, build.rel(order, r"\ne", ZERO), ONE, TRUE))
    return factor

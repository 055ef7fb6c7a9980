"""The form of an expression that a reader would call worked out."""

from contextlib import suppress

from derive.algebra.factoring import TooManyTermsError, expand
from derive.algebra.simplifier import Simplifier
from derive.algebra.size import size
from derive.calculus.expressions.exact import exact_forms
from derive.core.term import Term

KINKS = frozenset({"abs", "sign", "relu", "max", "min", "cases", "indicator"})


def simplest(term: Term, simplifier: Simplifier) -> Term:
    """Multiplied out, unless another form has fewer kinks, sums and logarithms of products, or is shorter."""
    simplifier.keep_signs_of([term])
    candidates = []
    with suppress(TooManyTermsError):
        candidates.append(simplifier.polish(expand(simplifier.normal, simplifier.normal(term))))
    if not candidates or _has_denominator(candidates[0]):
        candidates.append(simplifier.polish(simplifier.shorten(term)))
    elif any(not node.is_scalar for node in term.walk()):
        term = candidates[0]
    exact = list(exact_forms(term, simplifier.context))
    # Among equals, the exact form is the one whose terms stand in order of degree.
    return min([*exact[:1], *candidates, *exact[1:]], key=lambda form: (_obstacles(form), size(form)))


def _obstacles(term: Term) -> int:
    unopened = (node for node in term.walk() if node.op == "log" and count_of(node.args[0], frozenset({"exp", "prod"})))
    return count_of(term, KINKS | {"sum"}) + 2 * sum(node.args[0].op not in ("add", "sum") for node in unopened)


def count_of(term: Term, ops: frozenset[str]) -> int:
    return sum(node.op in ops for node in term.walk())


def _has_denominator(term: Term) -> bool:
    powers = (node.args for node in term.walk() if node.op == "pow")
    return any(base.op == "add" and exponent.op == "num" and exponent.data < 0 for base, exponent in powers)

"""Exact proofs of relations between terms."""

from functools import cache

from derive.algebra.normal.decide import Proof, decide
from derive.core.context import Context
from derive.core.term import Term
from derive.proof.derivatives import smooth_derivative

__all__ = ["Proof", "prove"]


def prove(left: Term, relation: str, right: Term, context: Context) -> Proof | None:
    r"""A proof that the relation holds for every value and dimension, wherever both sides are defined.

    The relation is one of `= \ne < \le > \ge`. None says nothing about whether it holds.
    """
    return decide(left, relation, right, context, cache(lambda term: smooth_derivative(term, context)))

r"""A sketch is a formula as a scalar term, in which only the arithmetic is understood. Any formula has one.

The rest of it is calls, each named by one of these forms and then a label:

form      args                    meaning
--------  ----------------------  ---------------------------------------------------------------------------
function  any                     depends on the values of its arguments alone
written   any                     may depend on how they are written too, so nothing is put in for them
size      any                     a function that is never negative: a norm
chance    any                     written, and between 0 and 1
larger    two                     the larger of them
word      arrays                  their product, in that order
turned    an array                its transpose
mean      body, range, given ...  an expectation. The range is a written term, with the names that it binds
whole     body, range             an integral, or a sum over a range that is not understood
greatest  body, range             a supremum
best      body, range             where that is reached
slope     body, range             a derivative
"""

from dataclasses import dataclass
from typing import Literal

from derive.core import build
from derive.core.term import Term

Sketched = Literal["function", "written", "size", "chance", "larger", "word", "turned"]
Binding = Literal["mean", "whole", "greatest", "best", "slope"]
INNER = "inner"  # the label of a word that is a real inner product
EUCLIDEAN = "norm euclidean"  # that of a size which is the root of such a product
# Those of means: over all that is random, and over some of it, with the rest given. Any other has a law of its own.
OVERALL, PARTIAL = "overall", "partial"


def sketched(form: Sketched | Binding, label: str, *args: Term) -> Term:
    return build.call(f"{form} {label}", *args)


def form_of(term: Term) -> str:
    return term.name.partition(" ")[0] if term.op == "call" else ""


@dataclass(frozen=True, slots=True, eq=False)
class Link:
    """A stated relation between sketches: `=`, `<` or `\\le`."""

    relation: Term
    latex: str
    indices: frozenset[Term] = frozenset()  # it holds at each value that a sum gives these
    general: frozenset[Term] = frozenset()  # and at any value of these
    pins: frozenset[str] = frozenset()  # it holds only at some values of these, so not where they are bound
    is_definition: bool = False  # of its left side


@dataclass(frozen=True, slots=True)
class Names:
    """What is known of the names in some sketches."""

    scalars: frozenset[str] = frozenset()
    constants: frozenset[str] = frozenset()  # scalars that are neither random nor made from other names
    factors: frozenset[str] = (
        frozenset()
    )  # scalars that multiply the terms of a bound, and are not such terms themselves
    steady: frozenset[str] = frozenset()  # families of such scalars, as step sizes are
    positive: frozenset[str] = frozenset()

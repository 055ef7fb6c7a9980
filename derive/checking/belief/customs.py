"""Ways of writing that are false as they stand, and that every reader understands."""

import re
from dataclasses import replace
from fractions import Fraction

from derive.checking.belief.failure import Failure
from derive.checking.optima import alike_objectives, with_positive_scales
from derive.checking.trial import holds
from derive.core import build
from derive.core.term import INFINITY, ZERO
from derive.meaning import conventions, vocabulary
from derive.meaning.choices import Trait
from derive.meaning.knowledge.heads import is_bare
from derive.meaning.names import is_capital, stem_of
from derive.meaning.trees import factors, stems, terms_of, unbracketed, unscripted
from derive.meaning.words import cues
from derive.syntax.tree import Node

SET_TO_ZERO = re.compile(
    r"(?:\s|&|\\[,;!\\])*(?:=|\\(?:stackrel|overset)\{[^{}]*\}\{=\})\s*(?:0|\\\w+\{0\})(?![.\d]\d)"
)
GUARDS = frozenset({r"\epsilon", r"\varepsilon"})
DROPPED_FACTORS = (-1, 2, -2, Fraction(1, 2), Fraction(-1, 2))


def a_factor_is_dropped_beside_zero(failure: Failure) -> str | None:
    """`dL/dw = x (w x - y) = 0`."""
    step, test = failure.step, failure.trial.test
    if not (test and failure.has(Trait.DERIVATIVE) and SET_TO_ZERO.match(step.formula.latex, step.right.node.end)):
        return None
    tests = (replace(test, right=build.mul(build.num(factor), test.right)) for factor in DROPPED_FACTORS)
    is_so = step.relation == "=" and any(holds(failure.claim, one) for one in tests)
    return "the sides differ by a constant factor, which does not matter where they are zero" if is_so else None


def a_range_was_given_in_words(failure: Failure) -> str | None:
    """A density "on [0, 1]" is integrated over the whole line, and then over that."""
    ranges = [{node.args[2:] for node in failure.nodes(side) if node.op == "integral"} for side in (0, 1)]
    is_narrowed = any(INFINITY in ends for ends in ranges[0]) and ranges[1] and ranges[0].isdisjoint(ranges[1])
    is_so = is_narrowed and failure.has(Trait.DEFINED_NAME) and failure.slip is None
    return "its function may be zero outside a range that no formula gives; write it with cases" if is_so else None


def a_method_is_only_rough(failure: Failure) -> str | None:
    """The midpoint rule may be far off, and its arithmetic right."""
    step = failure.step
    is_worked = step.relation == r"\approx" and not any(failure.symbols) and step.right.node.kind in ("sum", "product")
    found = is_worked and not step.is_later and cues.find("estimating", step.sentence)
    return f'the sides are far apart, and the text says "{found}…"' if found else None


def _sizes(node: Node) -> list[Node]:
    row = factors(unbracketed(node))
    return list(row[::2]) if len(row) == 3 and row[1].text == r"\times" and all(map(is_bare, row[::2])) else []


def it_multiplies_shapes(failure: Failure) -> str | None:
    r"""`(m \times n)(n \times p) = m \times p`."""
    row = [_sizes(node) for node in factors(failure.step.left.node) if node.kind != "operator"]
    is_so = len(row) > 1 and all(row) and _sizes(failure.step.right.node) == [row[0][0], row[-1][1]]
    return "it seems to multiply shapes, and not numbers" if is_so else None


def a_constant_is_absorbed(failure: Failure) -> str | None:
    r"""With `+ C` on both sides, or with `\propto` after a logarithm."""
    step = failure.step
    has_both = all(terms_of(side.node)[-1].text == "C" and side.node.kind == "sum" for side in (step.left, step.right))
    is_of_a_log = step.relation == r"\propto" and factors(step.left.node)[0].text in ("log", "ln")
    is_so = (has_both and failure.slip_kind in (None, "term")) or is_of_a_log
    return r"it may hold up to a constant; write + \text{const} for that" if is_so else None


def its_entries_may_be_blocks(failure: Failure) -> str | None:
    r"""In `|\Sigma| = |\Sigma_{22}| \cdots`, all the bars are determinants."""
    inside = (name for node in failure.nodes() if node.op == "abs" for name in node.args[0].walk())
    is_so = any(node.op == "det" for node in failure.nodes()) and any(
        name.op == "sym" and is_capital(stem_of(name.data)) for name in inside
    )
    return "its bars may be determinants of blocks; declare their shapes" if is_so else None


def one_side_is_in_degrees(failure: Failure) -> str | None:
    r"""`360 / 6 = 60^\circ`."""
    left, right = ({node.text for node in side.node.walk()} for side in (failure.step.left, failure.step.right))
    is_so = not any(failure.symbols) and r"\circ" in left ^ right and r"\pi" not in left | right
    is_so &= not any(node.op in vocabulary.INVERSES.values() for node in failure.nodes())
    return "it may leave the degree sign off one side" if is_so else None


def a_label_may_be_a_sign(failure: Failure) -> str | None:
    """`|y f(x)| = |f(x)|`."""
    labels = {name for term in failure.meaning.terms[:2] for name in term.free if name.name == "y" and name.is_scalar}
    if not labels or not any(node.op in ("abs", "norm") for node in failure.nodes()):
        return None
    is_so = failure.holds_assuming(build.has_property(labels.pop(), "sign"))
    return "it holds if y is 1 or -1, which no formula states" if is_so else None


def a_sum_may_end_at_a_named_size(failure: Failure) -> str | None:
    r"""After `p_k = 1/K`, `\sum_k` has K terms."""
    context = failure.meaning.context
    written = {stem for side in failure.claim.nodes for stem in stems(side)}
    counts = {node.args[3] for node in failure.nodes() if node.op in ("sum", "prod") and node.args[3].op == "sym"}
    unsaid = [count for count in counts if count.data not in written]
    named = sorted(context.reach(*failure.meaning.terms[:2]).intersection(conventions.SIZE) - written)
    for size in map(build.sym, named if unsaid else ()):
        if size not in counts and failure.holds_assuming(*(build.rel(count, "=", size) for count in unsaid)):
            return f"it holds if its sums have {size.data} terms; give their limits"
    return None


def a_tuple_is_counted(failure: Failure) -> str | None:
    """A grid of `(3, 8) = 24` cells."""
    left, right = failure.step.left.node, failure.step.right.node
    is_so = left.kind == "group" and left.children[0].kind == "list" and right.kind == "number" and right.text != "0"
    return "it sets a list equal to one number, and may be counting something" if is_so else None


def it_gives_a_first_iterate(failure: Failure) -> str | None:
    """Nobody raises a vector to the power 0."""
    base, _, above = unscripted(failure.step.left.node)
    is_so = base.kind == "name" and above.text == "0" and not failure.meaning.terms[1].is_scalar
    return "its 0 may count iterates; write that in brackets, or as a subscript" if is_so else None


def a_guard_is_left_out(failure: Failure) -> str | None:
    """The ε that keeps a divisor from zero."""
    left, right = failure.symbols
    guards = [build.rel(build.sym(name), "=", ZERO) for name in sorted((left - right) & GUARDS)]
    scales = [build.rel(build.sym(name), ">", ZERO) for name in sorted(right & conventions.POSITIVE)]
    is_so = guards and failure.has(Trait.DEFINED_NAME) and failure.holds_assuming(*guards, *scales)
    return r"it holds only with ε left out; write \approx for that" if is_so else None


def it_equates_two_problems(failure: Failure) -> str | None:
    r"""`\max \prod_i p_i = \max \sum_i \log p_i`."""
    left, right = (term.args[2] if term.op == "at" else term for term in failure.meaning.terms[:2])
    alike = failure.step.relation == "=" and alike_objectives(left, right, failure.meaning.context)
    is_so = alike and left is not failure.meaning.terms[0] and holds(failure.claim, with_positive_scales(alike))
    return (
        r"the two problems have one solution, and not one value; write \arg\max or \arg\min for that" if is_so else None
    )


CUSTOMS = (
    it_gives_a_first_iterate,
    it_equates_two_problems,
    a_guard_is_left_out,
    a_tuple_is_counted,
    a_sum_may_end_at_a_named_size,
    one_side_is_in_degrees,
    a_label_may_be_a_sign,
    a_method_is_only_rough,
    it_multiplies_shapes,
    its_entries_may_be_blocks,
    a_constant_is_absorbed,
    a_range_was_given_in_words,
    a_factor_is_dropped_beside_zero,
)

"""What makes a counterexample unsound. With any of these there is no alarm, even if the user calls it a claim."""

import math
import re
from dataclasses import replace

import numpy as np

from derive.checking import rounding
from derive.checking.belief.bounds import OF_BOUNDS
from derive.checking.belief.branches import it_holds_in_one_case
from derive.checking.belief.chances import OF_CHANCE
from derive.checking.belief.conditions import CONDITIONS
from derive.checking.belief.customs import CUSTOMS
from derive.checking.belief.dialects import DIALECTS
from derive.checking.belief.failure import Failure
from derive.checking.trial import excuse_for, holds
from derive.core import build
from derive.meaning.choices import Trait
from derive.meaning.knowledge.heads import is_numeric
from derive.meaning.knowledge.records import Reach
from derive.meaning.names import letter, lone_name, names_in, stem_of
from derive.meaning.trees import factors, spell
from derive.meaning.words import cues
from derive.syntax.tree import Node
from derive.syntax.words import UNITS

OTHER_UNITS = "the sides may be in different units, which derive does not convert"
WORD = re.compile(r"\w+")
PER_CENT = re.compile(r"(?:st|nd|rd|th)?\s*(?:\\?%|per ?cent|퍼센트)")
MODULUS = re.compile(r"(?:[^,\\]|\\(?!\\))*?(?:\\pmod\b|\(\s*(?:\\(?:mathrm|text|operatorname)\{\s*|\\b?)?mod\b)")
UNIT_STEPS = (8, 24, 60, 100, 3600, *(base**power for base in (1000, 1024) for power in range(1, 7)))


def another_reading_holds(failure: Failure) -> str | None:
    excuse = excuse_for(failure.claim, failure.trial, failure.knowledge)
    return f"it holds only with {excuse.description}; {excuse.advice}" if excuse else None


def a_distant_name_may_be_fixed(failure: Failure) -> str | None:
    """After `n = a b` further up, a derivative by a is often taken with n given."""
    test, known = failure.trial.test, failure.knowledge
    if test is None or not failure.has(Trait.DERIVATIVE) or failure.step.is_required:
        return None
    written = names_in(failure.step.right.node)
    values = (one for one in failure.meaning.definitions if not one.parameters and one.name in written)
    far = {one.name.template for one in values if known.distance(one) > Reach.NEARBY}
    kept = {name: own for name, own in test.context.definitions.items() if name not in far}
    if far and holds(failure.claim, replace(test, context=replace(test.context, definitions=kept))):
        return f"it holds only with {min(far)} held fixed; say so, or define it again"
    return None


def some_readings_were_not_tried(failure: Failure) -> str | None:
    is_open = failure.trial.is_cut_short and not failure.slip
    return "it is false as derive first read it, and too costly to try in other ways" if is_open else None


def a_macro_was_guessed(failure: Failure) -> str | None:
    guessed = failure.step.formula.guessed
    return rf"it is false with the meaning that was guessed for {guessed[0]}; define it" if guessed else None


def a_letter_may_be_another_function(failure: Failure) -> str | None:
    r"""`\sigma(2) = 6` is about a permutation."""
    left, right = failure.meaning.terms[:2]
    are_small = left.op == "sigmoid" and all(
        one.op == "num" and one.value in range(1, 20) for one in (left.args[0], right)
    )
    is_so = are_small and failure.has(Trait.CONVENTION)
    return "it is false of the sigmoid; if σ is another function here, declare it" if is_so else None


def a_constant_may_be_another_name(failure: Failure) -> str | None:
    r"""`e \approx 4.7\%` is about an error, and `\pi \approx 0.3` about a share."""
    left, example = failure.step.left.node, failure.example
    if left.text not in ("e", r"\pi") or example is None or failure.step.is_required:
        return None
    is_far = is_numeric(failure.step.right.node) and not np.allclose(example.right, example.left, rtol=0.5)
    return f"it is false of the constant; if {left.text} is something else here, declare it" if is_far else None


def a_value_may_also_be_a_function(failure: Failure) -> str | None:
    """Nobody writes a whole side `P(3)` for three times P."""
    for side, term in zip(failure.claim.nodes[:2], failure.meaning.terms, strict=False):
        head, *rest = factors(side)
        if lone_name(head) and len(rest) == 1 and rest[0].text == "()" and rest[0].children[0].text.isdigit():
            count = build.num(int(rest[0].children[0].text))
            if term.op == "mul" and len(term.args) == 2 and count in term.args:
                return f"it is false with {spell(head)} as a factor; if it is a function here, give it a formula"
    return None


def a_family_may_be_a_basis(failure: Failure) -> str | None:
    """Vectors named `e_k` are orthonormal, whether or not the text says so."""
    vectors = (node for node in failure.nodes() if node.op == "sym" and node.args and node.is_vector)
    is_so = any(letter(stem_of(node.data)) == "e" and not failure.meaning.context.lookup(node) for node in vectors)
    is_mended = failure.claim.is_equation and failure.slip is not None
    return "it is false of any vectors e; if they are orthonormal, say so" if is_so and not is_mended else None


def a_law_may_have_values(failure: Failure) -> str | None:
    """A number is worked out from a law whose parameters were given in words."""
    context = failure.meaning.context
    if failure.symbols[1] or failure.trial.given or failure.step.right.node.text in ("0", "1"):
        return None
    laws = (fact.args[1] for fact in context.facts if fact.op == "follows" and fact.args[0].data in failure.symbols[0])
    names = context.reach(*laws) - context.definitions.keys()
    return f"it is false unless {min(names)} has a value that no formula gives; state it in a hint" if names else None


def its_start_is_elsewhere(failure: Failure) -> str | None:
    left = failure.step.left
    is_cut = not failure.step.is_later and left.formula.latex[: left.node.end].lstrip().startswith("+")
    return "it goes on from another formula, with which it was not read" if is_cut else None


def rounding_explains_it(failure: Failure) -> str | None:
    comparison = failure.trial.comparison
    is_loose = failure.claim.is_exact and comparison is not None and rounding.is_loose(failure.step, comparison)
    return "the sides are close, but differ by more than the digits shown allow" if is_loose else None


def arithmetic_is_of_another_kind(failure: Failure) -> str | None:
    """Worked numbers that change their unit, divide whole numbers, or convolve."""
    step, example = failure.step, failure.example
    if example is None or not (failure.claim.is_equation or step.relation == r"\ne"):
        return None
    text = f"{step.sentence} {step.right.formula.before} {step.right.formula.after}"
    if field := failure.knowledge.setting("field"):
        return f"it is false of real numbers, and the text speaks of {field}"
    if MODULUS.match(step.formula.latex, step.right.node.end):
        return "it is false of real numbers, and its chain ends in a modulus"
    if not any(failure.symbols) and (found := cues.find("other numbers", text)):
        return f'it is false of real numbers, and the text says "{found}…"'
    if found := cues.find("other algebra", f"{step.sentence} {cues.tail(step.formula)}"):
        return f'it is false of real numbers, and the text says "{found}…"'
    magnitudes = [_magnitudes(side.node) for side in (step.left, step.right)]
    if magnitudes[0] != magnitudes[1] and set().union(*magnitudes) == set().union(*failure.symbols):
        return OTHER_UNITS
    has_star = any(node.kind == "operator" and node.text == "*" for node in step.left.node.walk())
    is_spread = np.size(example.left) > 1 or any(node.text in (r"\sum", r"\int") for node in step.right.node.walk())
    if has_star and is_spread and failure.knowledge.has_said("convolution"):
        return "its star may be a convolution, which is not known to derive"
    if np.size(example.left) != 1 or np.size(example.right) != 1 or not is_numeric(step.right.node):
        return None
    if np.iscomplexobj(example.left) or np.iscomplexobj(example.right):
        return None
    exact, shown = float(np.ravel(example.left)[0]), float(np.ravel(example.right)[0])
    if shown.is_integer() and abs(exact - shown) < 1 and not exact.is_integer() and cues.find("whole division", text):
        return r"it holds only if rounded to a whole number; write \lfloor and \rfloor for that"
    if step.right.node.text == "%" and math.isclose(exact, 100 * shown, rel_tol=0.01):
        return OTHER_UNITS
    is_in_per_cent = PER_CENT.match(step.formula.after) or any(node.text == "%" for node in step.left.node.walk())
    if is_in_per_cent and math.isclose(100 * exact, shown, rel_tol=0.01):
        return OTHER_UNITS
    has_unit = any(node.kind == "text" for node in step.right.node.walk()) or step.remark.strip(" []()").isalpha()
    has_unit |= "text" in step.formula.latex[step.right.node.end :][:12] or not UNITS.isdisjoint(WORD.findall(text))
    if has_unit and exact * shown > 0:
        ratio = max(exact / shown, shown / exact)
        if any(math.isclose(ratio, step, rel_tol=0.03) for step in UNIT_STEPS):
            return OTHER_UNITS
    return None


def _magnitudes(side: Node) -> set[str]:
    """The letters of `7B` and `14GB`."""
    found = set()
    for row in (node.children for node in side.walk() if node.kind == "product"):
        is_after_number = False
        for factor in row:
            is_after_number = factor.kind == "number" or (is_after_number and factor.text in ("K", "M", "G", "T", "B"))
            found |= {factor.text} if is_after_number and factor.kind == "name" else set()
    return found


def rests_on_what_was_not_read(failure: Failure) -> str | None:
    """Unless a slip mends it, which shows that nothing more is needed."""
    reason = None
    if failure.meaning.unread and not (failure.step.is_later and failure.symbols[0] == failure.symbols[1]):
        defined, error = failure.meaning.unread[0]
        reason = f"it uses a definition that could not be read ({error.message}): {defined.latex}"
    elif failure.trial.unmet and not failure.trial.stated:
        reason = f"it may follow from what is assumed, but {failure.trial.unmet}"
    elif failure.trial.test and failure.trial.test.is_only_sufficient:
        reason = "its two objectives differ by more than an increasing function, and may still share their optimum"
        if failure.slip_kind == "symbol":
            return reason  # that only makes one objective the other
    elif failure.has(Trait.FOREIGN_WORD, Trait.UNKNOWN_LAW):
        reason = "it may rest on laws of an operator or a distribution that derive does not know"
    return None if reason is None or failure.slip else reason


GATES = (
    a_macro_was_guessed,
    a_letter_may_be_another_function,
    a_constant_may_be_another_name,
    a_value_may_also_be_a_function,
    a_family_may_be_a_basis,
    *OF_BOUNDS,
    a_law_may_have_values,
    its_start_is_elsewhere,
    rounding_explains_it,
    arithmetic_is_of_another_kind,
    *CONDITIONS,
    it_holds_in_one_case,
    *OF_CHANCE,
    *CUSTOMS,
    *DIALECTS,
    another_reading_holds,
    a_distant_name_may_be_fixed,
    some_readings_were_not_tried,
    rests_on_what_was_not_read,
)

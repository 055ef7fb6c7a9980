"""Signs that have another common meaning, under which a step that is false as read may be true."""

import re

from derive.checking.belief.failure import Failure
from derive.core.term import ZERO
from derive.meaning import conventions
from derive.meaning.knowledge.records import Reach
from derive.meaning.names import stem_of
from derive.meaning.trees import unscripted
from derive.meaning.words import cues
from derive.syntax.tree import EMPTY

SHIFT = re.compile(r"\d\s*(?:\\gg|\\ll|>>|<<)\s*\d+\s*=")
CONTINUED_FRACTION = re.compile(r"\[[^\[\];,]+;[^\[\];]+\]")
SHORT_WORD = re.compile(r"\b[Pp]r?\s*\((?:[^()]*[^a-zA-Z\\()])?([a-z]{3})(?![a-zA-Z_^])")
TEXT = re.compile(r"\\(?:text[a-z]*|mathrm|mbox|operatorname)\s*\{[^{}]*\}")
LABELS = frozenset("whsuvoe")  # that are seldom exponents


def its_arrows_may_shift_bits(failure: Failure) -> str | None:
    is_so = not any(failure.symbols) and SHIFT.search(failure.step.formula.latex)
    return "its formula may shift bits, which is not known to derive" if is_so else None


def a_list_may_be_a_continued_fraction(failure: Failure) -> str | None:
    sides = failure.step.left, failure.step.right
    is_so = any(CONTINUED_FRACTION.fullmatch(side.latex.strip()) for side in sides)
    is_so = is_so and any(term.is_scalar or term.ops & {"ones"} for term in failure.meaning.terms[:2])
    return "its list may be a continued fraction, which is not known to derive" if is_so else None


def three_letters_may_be_a_word(failure: Failure) -> str | None:
    sides = " ".join(side.latex for side in (failure.step.left, failure.step.right))
    runs = (run for run in SHORT_WORD.findall(TEXT.sub(" ", sides)) if not set(run).isdisjoint("aeiou"))
    word = next(runs, None)
    return rf"it is false with {word} as a product; if it is a word, write \text{{{word}}}" if word else None


def an_exponent_may_be_a_label(failure: Failure) -> str | None:
    """The w of `x_k^w` names one of several x."""
    nodes = [node for side in failure.claim.nodes[:2] for node in side.walk()]
    for _, below, above in (unscripted(node) for node in nodes if node.kind == "script"):
        if below is not EMPTY and above.text in LABELS:
            raised = sum(node.kind == "script" and unscripted(node)[2] == above for node in nodes)
            if raised == nodes.count(above) and not failure.step.is_required:
                return f"it is false with {above.text} as a power; if it is a label, put it in \\text"
    return None


def an_argument_may_have_entries(failure: Failure) -> str | None:
    """A formula for `T(x)` in the `x_i` alone did not move with its argument."""
    context = failure.meaning.context
    for call in (node for node in failure.nodes() if node.op == "call"):
        if (found := context.lookup(call)) and call.arguments != found[0].parameters:
            used = context.reach(found[0].body)
            idle = (one.name for one in found[0].parameters if one.name not in used)
            if name := next((name for name in idle if name in map(stem_of, used)), None):
                return f"{call.name} is given in the entries of {name}; declare {name} a vector"
    return None


def it_may_pose_another_motion(failure: Failure) -> str | None:
    """A start or an equation of motion for x, after the x(t) of an earlier problem."""
    (left, right), step = failure.meaning.terms[:2], failure.step
    name = left.args[0] if left.op == "diff" else left
    paths = (one for one in failure.meaning.definitions if [node.text for node in one.parameters] == ["t"])
    path = next((one for one in paths if one.name.template == name.data), None)
    if path is None or step.is_required or step.is_later or step.follows or name.data in conventions.ANY_FUNCTION:
        return None
    is_a_start = left.op == "call" and left.args == (ZERO,) and failure.knowledge.distance(path) > Reach.NEARBY
    is_in_itself = left.op == "diff" and any(node.data == name.data for node in right.walk())
    is_posed = is_in_itself and (failure.slip_kind in (None, "term") or cues.find("supposing", step.sentence))
    return (
        f"it is false of the earlier {name.data}(t), and may pose another problem" if is_a_start or is_posed else None
    )


DIALECTS = (
    its_arrows_may_shift_bits,
    a_list_may_be_a_continued_fraction,
    three_letters_may_be_a_word,
    an_exponent_may_be_a_label,
    an_argument_may_have_entries,
    it_may_pose_another_motion,
)

"""Signs that have another common meaning, under which a step that is false as read may be true."""

import re

import numpy as np

from derive.checking.belief.failure import Failure
from derive.core.term import ZERO
from derive.meaning import conventions
from derive.meaning.choices import Trait
from derive.meaning.knowledge.heads import is_numeric
from derive.meaning.knowledge.records import Reach
from derive.meaning.names import parts_of, stem_of
from derive.meaning.outline.roles import is_constant_term
from derive.meaning.survey import Survey
from derive.meaning.trees import core, factors, neighbours, spell, terms_of, unscripted, unsigned
from derive.meaning.words import cues
from derive.syntax.tree import EMPTY

SHIFT = re.compile(r"\d\s*(?:\\gg|\\ll|>>|<<)\s*\d+\s*=")
CONTINUED_FRACTION = re.compile(r"\[[^\[\];,]+;[^\[\];]+\]")
SHORT_WORD = re.compile(r"\b[Pp]r?\s*\((?:[^()]*[^a-zA-Z\\()])?([a-z]{3})(?![a-zA-Z_^])")
TEXT = re.compile(r"\\(?:text[a-z]*|mathrm|mbox|operatorname)\s*\{[^{}]*\}")
BY_A_NUMBER = re.compile(r"/\s*\d+$|^\\frac.*\{\d+\}$")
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


def a_letter_may_be_a_prefix(failure: Failure) -> str | None:
    r"""`\delta a^t` is one name, the error of `a^t`."""
    nodes = [node for side in failure.claim.nodes[:2] for node in side.walk()]
    marked = [core(name).text for mark, name in neighbours(nodes) if mark.text == r"\delta" and parts_of(name)]
    is_so = len(set(marked)) > 1 and len(marked) == sum(node.text == r"\delta" for node in nodes)
    is_so = is_so and failure.trial.given is not None and r"\delta" in failure.symbols[0]
    return "it is false with δ as a factor; if it is part of a name, write a subscript" if is_so else None


def a_factor_may_be_any_constant(failure: Failure) -> str | None:
    rows = (node.children for side in failure.claim.nodes[:2] for node in side.walk() if node.kind == "product")
    is_so = any(is_constant_term(factor) for row in rows for factor in row)
    return r"it has a factor that is only called a constant; write \propto to have it checked" if is_so else None


def brackets_may_round_down(failure: Failure) -> str | None:
    """`[n/2]`, where nothing calls for brackets."""
    terms = (unsigned(term) for side in failure.claim.nodes[:2] for term in terms_of(side))
    insides = (term.children[0] for term in terms if term.kind == "group" and term.text == "[]")
    is_so = any(BY_A_NUMBER.search(spell(one)) for one in insides if one.kind != "sum")
    is_so = is_so and not failure.has(Trait.DERIVATIVE) and all(one.is_scalar for one in failure.meaning.terms[:2])
    return r"its square brackets may round down; write \lfloor and \rfloor for that" if is_so else None


def e_may_be_a_family(failure: Failure) -> str | None:
    r"""`\sum_i e^i = 31.9` adds up errors."""
    example, nodes = failure.example, list(failure.step.left.node.walk())
    powers = {above.text for base, _, above in map(unscripted, nodes) if base.text == "e" and above is not EMPTY}
    if example is None or not powers or not powers <= Survey((failure.step.left.node,)).summed:
        return None
    is_far = is_numeric(failure.step.right.node) and not np.allclose(example.right, example.left, rtol=0.5)
    return "it is false of the constant e; if the exponent is an index, write a subscript" if is_far else None


def statements_may_run_together(failure: Failure) -> str | None:
    """`p_1 = [0] p_2 = [1]`, with nothing between one and the next."""
    step = failure.step
    *value, name = factors(step.left.node)
    first = step.earlier[-1].node if step.earlier else EMPTY
    is_so = [node.kind for node in value] == ["matrix"] and factors(step.right.node)[0].kind == "matrix"
    is_so = is_so and first != name and core(first) == core(name)
    return "it may be several statements with nothing between them; part them with a comma" if is_so else None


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
    a_letter_may_be_a_prefix,
    a_factor_may_be_any_constant,
    brackets_may_round_down,
    e_may_be_a_family,
    statements_may_run_together,
    an_argument_may_have_entries,
    it_may_pose_another_motion,
)

"""Signs that a false relation was meant to hold."""

from dataclasses import replace

from derive.checking.belief.failure import LONG, SHORT, VAGUE, Failure
from derive.checking.claims import sample
from derive.checking.mending.conditions import free_names
from derive.checking.mending.misses import PLAIN_TRAITS
from derive.checking.premises.selection import is_near
from derive.checking.question import Test
from derive.checking.trial import holds
from derive.core import build
from derive.core.term import Term
from derive.meaning import conventions
from derive.meaning.choices import Trait
from derive.meaning.knowledge.heads import is_bare, is_numeric
from derive.meaning.names import Name
from derive.meaning.trees import OPPOSITE, core, factors, is_argument, stems, unsigned
from derive.meaning.words import cues
from derive.proof.prove import prove

MONOMIAL = frozenset({"sym", "num", "entry", "pow", "mul", "matmul", "transpose"})


def user_calls_it_a_claim(failure: Failure) -> bool:
    return failure.step.is_required


def has_only_numbers(failure: Failure) -> bool:
    return is_numeric(failure.step.left.node) and is_numeric(failure.step.right.node) and not any(failure.symbols)


def works_out_given_values(failure: Failure) -> bool:
    """Its names were just given them. An array's may well be that of an example that the text has left."""
    if (
        has_only_numbers(failure)
        or failure.has(Trait.DERIVATIVE)
        or any(not node.is_scalar for node in failure.nodes())
    ):
        return False
    step, names = failure.step, failure.symbols[0] | failure.symbols[1]
    if (failure.is_restatement and not (names and is_numeric(step.right.node))) or failure.has(Trait.OLD_DEFINITION):
        return False
    is_condition = step.right.node.text == "0" or (is_bare(step.left.node) and not step.is_later)
    is_condition |= step.formula.before.strip(" ,") in ("and", "or") and not step.is_later  # one more in a list
    is_condition |= not (step.formula.display or step.is_later) and bool(
        cues.find("restricting", cues.last_words(step.formula, 2))
    )
    are_given = failure.trial.given is not None and all(is_near(Name(name), failure.knowledge) for name in names)
    return (not names or (are_given and not is_condition)) and not _has_a_free_member(failure)


def _has_a_free_member(failure: Failure) -> bool:
    """With `x_1` given by a formula in `x_0`, the letter has a value and `x_0` has none."""
    test = failure.trial.test
    if test is None:
        return False
    context = test.context
    members = (node for term in context.formulas(test.left, test.right) for node in term.free if node.args)
    stated = {node for fact in context.facts for node in fact.free}
    return any(not node.args[0].free and not context.lookup(node) and node not in stated for node in members)


def _is_self_contained(failure: Failure) -> bool:
    """An equation that brings in no new name, and is none to solve."""
    is_plain = (
        failure.claim.is_equation
        and (failure.step.role == "relation" or is_an_instance(failure) or is_a_textbook_quantity(failure))
        and failure.claim.is_exact
        and failure.step.relation == "="
    )
    return is_plain and not (failure.new_symbols or failure.sets_a_condition or failure.is_by_an_absent_name)


def is_an_instance(failure: Failure) -> bool:
    """`T_4(m)`, after a formula for `T_p(m)`."""
    left = failure.meaning.terms[0]
    return failure.is_restatement and left.op == "call" and left.args[0].op == "num" and len(left.args) > 1


def is_a_textbook_quantity(failure: Failure) -> bool:
    """A divergence, an entropy or a pseudo-inverse that the document has given no formula of its own."""
    left = failure.meaning.terms[0]
    is_known = not left.ops.isdisjoint(("divergence", "average", "total", "mass", "pinv"))
    context = failure.meaning.context
    drawn = context.laws.keys()
    is_known |= left.op == "expect" and bool(drawn) and context.random <= drawn
    return failure.is_restatement and is_known and context.lookup(left) is None


def closes_its_passage(failure: Failure) -> bool:
    """A short passage sets up its names, in words that were understood, and it brings in no other."""
    step = failure.step
    if not failure.is_in_a_read_passage or step.relation == r"\ne" or failure.slip_kind == "term":
        return False
    if not step.is_later and "=" in step.formula.latex[step.right.node.end :] and failure.slip_kind in (None, "symbol"):
        return False  # it opens a derivation
    is_any_function = factors(step.left.node)[0].text in conventions.ANY_FUNCTION
    is_derived_again = step.follows and failure.slip is not None and not is_any_function
    is_derived_again |= failure.is_solved_back and failure.slip is not None
    if step.role != "relation" and not (is_derived_again or is_a_textbook_quantity(failure)):
        return False
    return (failure.slip is not None or _is_set_up(failure)) and _has_only_known_names(failure)


def _is_set_up(failure: Failure) -> bool:
    """With no near miss to go by, the words must give its premises, or claim it of all values."""
    if not failure.claim.is_exact or failure.trial.attempt.choices:
        return False
    has_qualities = any(one.op == "property" and one.args[0].op == "call" for one in failure.meaning.context.facts)
    if failure.has(Trait.UNKNOWN_FUNCTION) and not (has_qualities or failure.has(Trait.PROBABILITY)):
        return False
    is_derived = failure.is_asserted and (failure.has(Trait.DEFINED_NAME) or failure.trial.given is not None)
    is_general = failure.claim.is_equation and cues.find("any", failure.step.sentence) is not None
    is_known = works_out_a_law(failure) or is_a_textbook_quantity(failure)
    return failure.has_words_in_force or is_derived or is_general or is_known


def _has_only_known_names(failure: Failure) -> bool:
    """One that a side lacks must have been spoken of."""
    context, (left, right) = failure.meaning.context, failure.symbols
    said = (*context.facts, *(fact for fact, _ in failure.trial.stated))
    nodes = [node for term in (*failure.meaning.terms, *said) for node in term.walk()]
    known = {*context.reach(*said), *(name.data for node in nodes for size in node.shape for name in size.free)}
    known |= {node.name for node in nodes if node.op == "density"}
    lone = set() if failure.is_solved_back else failure.new_symbols | (set() if failure.slip else left - right)
    return bool(left) and lone <= known and (bool(right) or left <= known)


def is_said_to_hold(failure: Failure) -> bool:
    return failure.is_asserted and closes_its_passage(failure)


def _has_calculus(term: Term) -> bool:
    return any(
        node.op in ("diff", "limit", "integral") or (node.op == "entrywise" and node.data[1]) for node in term.walk()
    )


def works_out_a_derivative(failure: Failure) -> bool:
    """Or a limit, or an integral. `f'(x) = f(x)` only says something of f; the chain rule holds for any f."""
    (left, right), context = failure.meaning.terms[:2], failure.meaning.context
    is_integral = any(node.text == r"\int" for node in failure.step.left.node.walk())
    if not (_has_calculus(left) or right.op == "limit" or is_integral) or not _is_self_contained(failure):
        return False
    formulas = (left, right, *(found.body for members in context.definitions.values() for found in members))
    unknown = [n for term in formulas for n in term.walk() if n.op in ("call", "entrywise") and not context.lookup(n)]
    variables = {name.data for name in failure.meaning.variables}
    if (
        not unknown
        or (right.op == "limit" != left.op)
        or (variables and not any(variables & context.reach(*n.args) for n in unknown))
    ):
        return True
    body = (context.unfold(left.args[0]) or left.args[0]) if left.op == "diff" else None
    is_lone = body is None or (body.op in ("call", "entrywise") and all(arg.op == "sym" for arg in body.args))
    return _has_calculus(right) and not is_lone and left.op != "limit"


def is_inside_a_chain(failure: Failure) -> bool:
    if not failure.claim.is_equation:  # with nothing said of its names, a bound can only be an identity
        is_bare_algebra = failure.meaning.traits <= PLAIN_TRAITS and not (failure.trial.stated or failure.trial.unmet)
        return (
            failure.step.is_later
            and is_bare_algebra
            and failure.symbols[0] == failure.symbols[1]
            and failure.step.size >= SHORT
        )
    is_plain = not failure.has(Trait.UNKNOWN_FUNCTION, Trait.CONVENTION) and not _has_calculus(failure.meaning.terms[0])
    return failure.step.is_later and is_plain and _is_self_contained(failure)


def works_out_a_defined_name(failure: Failure) -> bool:
    """A function, a norm or an inverse of one."""
    step = failure.step
    if (
        step.is_later
        or not failure.claim.is_exact
        or not failure.has(Trait.DEFINED_NAME)
        or failure.has(Trait.UNKNOWN_FUNCTION, Trait.CONVENTION)
        or (failure.has(Trait.OLD_DEFINITION) and not failure.slip)
    ):
        return False
    row = factors(unsigned(step.left.node))
    is_norm = len(row) == 1 and core(row[0]).text in ("‖‖", "||")
    is_call = core(row[0]).kind == "word" or (len(row) == 2 and is_argument(row[1]))
    is_inverse = len(row) == 1 and row[0].kind == "script" and step.size >= LONG
    is_naming = is_bare(step.right.node) and not is_numeric(step.right.node)
    return (is_norm or is_call or is_inverse) and not is_naming and _is_self_contained(failure)


def works_out_a_law(failure: Failure) -> bool:
    """A moment or a divergence of distributions that are known in full."""
    context, left = failure.meaning.context, failure.meaning.terms[0]
    drawn = context.laws.keys()
    has_moment = any(node.op == "expect" for node in left.walk())
    is_known = has_moment and context.random & context.reach(left) <= drawn and len(drawn) == 1
    is_named = left.op in ("average", "divergence") and all(node.op not in ("masses", "expect") for node in left.walk())
    return (is_known or is_named) and not failure.has(Trait.UNKNOWN_FUNCTION) and _is_self_contained(failure)


def solves_an_equation(failure: Failure) -> bool:
    """It is said to, and has no name that the equation lacks."""
    if failure.step.equation is None or not failure.step.follows or failure.has(*VAGUE, Trait.UNKNOWN_FUNCTION):
        return False
    context, terms = failure.meaning.context, failure.meaning.terms
    return context.reach(terms[1]) <= context.reach(*terms[2:4])


def is_displayed(failure: Failure) -> bool:
    return failure.step.formula.display


def is_plain_algebra(failure: Failure) -> bool:
    """A near miss among numbers, of which nothing was said: there is no other way to read it."""
    is_plain = not (failure.meaning.traits or failure.meaning.has_equations or failure.meaning.examples)
    return is_plain and failure.slip is not None and failure.symbols[0] == failure.symbols[1]


def is_near_miss(failure: Failure) -> bool:
    return failure.slip is not None


def is_plain_slip(failure: Failure) -> bool:
    """A near miss that no condition given in words is likely to explain. A term may be zero, though."""
    kind = failure.slip_kind
    return kind not in (None, "term") and failure.step.size >= (
        SHORT if kind in ("sign", "factor", "transpose") else LONG
    )


def is_a_long_near_miss(failure: Failure) -> bool:
    """No relation of this size is one edit from an identity by chance."""
    return failure.slip is not None and failure.step.size >= LONG


def nearly_follows_from_what_was_said(failure: Failure) -> bool:
    """Mended, it would follow from an earlier equation or from words."""
    return failure.slip is not None and (failure.slip.has_premises or failure.has_words_in_force)


def is_mended_by_a_sign(failure: Failure) -> bool:
    return failure.slip_kind == "sign" and failure.claim.is_equation


def holds_nowhere(failure: Failure) -> bool:
    r"""A bound that no values meet is no constraint. One that is barely met, as `\|x\| \le 0` is, may end a proof."""
    step, meaning = failure.step, failure.meaning
    sides = (step.left.node, step.right.node)
    if not failure.is_bound or step.relation not in OPPOSITE or all(map(is_bare, sides)):
        return False
    if failure.has(*VAGUE, Trait.UNKNOWN_FUNCTION, Trait.DEFINED_NAME, Trait.NO_FORMULA) or not any(
        map(is_numeric, sides)
    ):
        return False
    ops = {node.op for node in failure.nodes()}
    if ops & {"mass", "density"} or ops <= MONOMIAL:
        return False  # a density can exceed 1, and its entropy be negative; so can what is named `R^2`
    if cues.find("impossible", f"{cues.lead_in(step.formula)} {cues.next_sentence(step.formula)}"):
        return False
    premises = failure.knowledge.premises_on(stem for side in sides for stem in stems(side))
    is_alone = not step.follows and all(one.kind == "property" for one in premises) and failure.has(Trait.MOMENT)
    bare, (left, right) = replace(meaning.context, facts=()), meaning.terms[:2]
    turned = Test(left, r"\ge" if step.relation in ("<", r"\le") else r"\le", right, bare)
    if sample(failure.claim, turned, quick=True)[0].status != "holds":
        return False
    # Samples may miss a narrow region where the bound is met.
    return (
        holds(failure.claim, turned) if is_alone else prove(left, build.NEGATED[step.relation], right, bare) is not None
    )


def is_ruled_out_by_its_words(failure: Failure) -> bool:
    r"""After "P is positive definite", a chain that ends in `-g^T P g > 0`."""
    step = failure.step
    if not (failure.is_bound and step.is_later and step.relation in OPPOSITE and failure.has_words_in_force):
        return False
    left, right = failure.meaning.terms[:2]
    is_meant = cues.find("impossible", f"{cues.lead_in(step.formula)} {cues.next_sentence(step.formula)}")
    return not is_meant and holds(
        failure.claim, Test(left, build.NEGATED[step.relation], right, failure.meaning.context)
    )


def holds_in_two_dimensions(failure: Failure) -> bool:
    """True of every matrix of one small size, it was worked there and meant for all."""
    context, terms = failure.meaning.context, failure.meaning.terms[:2]
    sizes = {
        name.rows
        for name in free_names(terms, context)
        if name.is_matrix and name.rows == name.cols and name.rows.op == "sym"
    }
    if (
        len(sizes) != 1
        or failure.step.relation != "="
        or failure.new_symbols
        or failure.has(*VAGUE, Trait.DEFINED_NAME)
    ):
        return False
    small = (context.assuming(build.rel(min(sizes, key=repr), "=", build.num(size))) for size in (2, 3))
    return any(holds(failure.claim, Test(terms[0], "=", terms[1], given)) for given in small)


def has_declared_types(failure: Failure) -> bool:
    return failure.has(Trait.DECLARED_ARRAY) and not failure.has(Trait.GUESSED_ARRAY, Trait.OLD_DECLARATION)

"""The prover and the checker against random terms, with the sampler as an independent witness."""

from collections import Counter
from random import Random

import pytest
from random_terms import NAMES, Maker, edits, random_context, replace_somewhere, rewritten, tempting_forms

from derive.algebra.normal.facts import lowering_under
from derive.algebra.normal.forms import NoFormError
from derive.algebra.normal.frames import Strategy
from derive.algebra.normal.writing import Writer
from derive.checking.session import check_claim
from derive.core.context import Context
from derive.core.term import ONE, SCALAR, ZERO
from derive.errors import DeriveError
from derive.notation.latex.printer import equation_latex, space_latex
from derive.numeric.compare import compare
from derive.proof.prove import prove

DECLARATIONS = [rf"{', '.join(letters)} \in {space_latex(shape)}" for shape, letters in NAMES.items()]


def sampled(left, relation, right, context):
    try:
        return compare(left, relation, right, context).status
    except DeriveError:
        return "undecided"


def random_scalar(seed):
    random = Random(seed)
    term = Maker(random, arrays=seed % 3 > 0, rich=seed % 2 == 0).term(SCALAR, random.choice((2, 3)))
    return random, term, random_context(random)


def test_nothing_that_a_sample_refutes_is_proved():
    outcomes = Counter()
    for seed in range(150):
        random, term, context = random_scalar(seed)
        tempting = replace_somewhere(term, random, tempting_forms) or term
        for relation, other in (
            ("=", tempting),
            ("=", replace_somewhere(term, random, edits) or term),
            (random.choice(("<", r"\le", r"\ge")), random.choice((ZERO, tempting))),
        ):
            proof = prove(term, relation, other, context)
            # The facts that a proof names must be enough.
            status = proof and sampled(term, relation, other, Context(context.definitions, proof.used, context.random))
            assert status != "fails", (seed, term, relation, other)
            outcomes[status] += 1
    assert outcomes["holds"] > 100
    assert outcomes[None] > 100


def test_a_normal_form_has_the_value_of_its_term():
    statuses = Counter()
    for seed in range(1000, 1150):
        _, term, context = random_scalar(seed)
        try:
            lowering = lowering_under(context.facts, context, Strategy())
            written = Writer(lowering).term(lowering.lower(term))
        except NoFormError:
            continue
        statuses[sampled(term, "=", written, context)] += 1
        assert not statuses["fails"], (seed, term, written)
    assert statuses["holds"] > 120


def random_identity(seed):
    """Two different ways to write one value, and the random source that made them."""
    random = Random(seed)
    while True:
        shape = random.choice((SCALAR, SCALAR, *NAMES))
        left = Maker(random, arrays=shape != SCALAR or seed % 2 == 0, plain=True).term(shape, random.choice((2, 3)))
        right = rewritten(left, random)
        if right != left and left.op != "sym" and left != ONE:
            return random, left, right


@pytest.mark.parametrize("seed", range(60))
def test_a_random_identity_passes_and_fails_with_one_edit(seed):
    random, left, right = random_identity(seed)
    claim = equation_latex(left, right)
    assert [result.verdict for result in check_claim(claim, DECLARATIONS)] in (["proved"], ["tested"]), claim
    mutants = (replace_somewhere(right, random, edits) for _ in range(5))
    for mutant in mutants:
        if mutant is not None and sampled(left, "=", mutant, Context()) == "fails":
            claim = equation_latex(left, mutant)
            assert check_claim(claim, DECLARATIONS)[0].fails(), claim
            break

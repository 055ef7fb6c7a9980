"""What must not change a verdict: other names, neutral words, an unrelated section, or the order of checking."""

import random
import re
from itertools import islice

import pytest
from test_marked_documents import documents
from test_verdict_properties import DECLARATIONS, cases, latex

import derive
from derive.checking.check import check
from derive.checking.session import Session
from derive.documents.load import load_document

NEUTRAL = ["Recall that", "Note that", "It is easy to see that", "As the reader will remember,", "We have"]
UNRELATED = r"""# Another subject

Let $\kappa > 0$ and $\Xi \in \mathbb{R}^{3 \times 2}$, and put $\Upsilon = \Xi^\top \Xi$.
$$\zeta(\kappa) + \kappa = \chi(\kappa)$$
$$\chi(\kappa) \zeta(\kappa) = \kappa + \chi(2)$$
$$\zeta(\kappa)^2 = \chi(\kappa) - 3$$

"""
SAMPLE = random.Random(0).sample([case.values for case in documents() if case.values[0].endswith(".md")], 40)


def verdicts(text, folder):
    (folder / "page.md").write_text(text, encoding="utf-8")
    return [(result.verdict, result.suspect) for result in derive.check_files([folder / "page.md"])]


def page(pair, words="We have"):
    return f"# Notes\n\n{DECLARATIONS} {words}\n\n$${latex(pair[0])} = {latex(pair[1])}$$\n"


def pairs():
    return [(left, side) for left, *sides in islice(cases("matrix"), 10) for side in sides]


def unmarked(text):
    return re.sub(" ⟵ .*", "", text)


@pytest.mark.parametrize("seed", range(2))
def test_declared_names_may_be_renamed(seed, tmp_path):
    rng = random.Random(seed)
    old, new = "abcxyuvABCDWXYZ", [*rng.sample("abcxyuvwz", 7), *rng.sample("ABCDFGMUVWXYZ", 8)]
    names = dict(zip(old, new, strict=True))

    def renamed(formula):
        return re.sub(r"\\[a-zA-Z]+(\{(R|tr)\})?|[a-zA-Z]", lambda one: names.get(one[0], one[0]), formula[0])

    for pair in pairs():
        text = page(pair)
        assert verdicts(re.sub(r"\$+[^$]+\$+", renamed, text), tmp_path) == verdicts(text, tmp_path), text


def test_neutral_words_change_nothing(tmp_path):
    for number, pair in enumerate(pairs()):
        assert verdicts(page(pair, NEUTRAL[number % len(NEUTRAL)]), tmp_path) == verdicts(page(pair, ""), tmp_path)


@pytest.mark.parametrize(("name", "text"), SAMPLE, ids=[name for name, _ in SAMPLE])
def test_an_unrelated_section_and_the_order_of_checking_change_nothing(name, text, tmp_path):
    own = f"# This subject\n\n{unmarked(text)}"
    alone = verdicts(own, tmp_path)
    assert alone
    in_order, backwards = (
        [step for steps in Session().outline(load_document(str(tmp_path / "page.md"))) for step in steps]
        for _ in range(2)
    )
    assert list(map(check, in_order)) == list(map(check, reversed(backwards)))[::-1]
    assert verdicts(UNRELATED + own, tmp_path)[-len(alone) :] == alone

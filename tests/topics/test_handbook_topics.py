"""The built-in topics: their claims hold, their results are derived, and their exhibits show what their prose says."""

import math
import re
from functools import cache

import numpy as np
import pytest

import derive
from derive.notation.latex.printer import to_latex
from derive.reporting.exhibits import Figure, Table
from derive.reporting.figures import hints
from derive.reporting.sources import COLLECTIONS, TOPICS_FOLDER, source_from_text
from derive.reporting.working import Solved, work_out


def text_of(topic):
    return (TOPICS_FOLDER / f"{topic}.md").read_text(encoding="utf-8")


@cache
def worked(text):
    """With each figure's panels in the place of its SVG."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(hints, "svg", lambda panels: panels)
        return work_out(source_from_text(text))


def contents(text, kind):
    return [spot.content for spot in worked(text).spots if isinstance(spot.content, kind)]


def results(text):
    """The LaTeX of what fills each hole, with only the spaces that it needs."""
    answers = (answer for solved in contents(text, Solved) for answer in solved.answers)
    return [re.sub(r"(?<=\W) | (?=\W)", "", to_latex(answer.derivation.result)) for answer in answers]


def columns(topic, number):
    table = contents(text_of(topic), Table)[number]
    return [[cell.strip("$") for cell in column] for column in zip(*table.rows, strict=True)]


def heights(topic, figure, panel):
    series = contents(text_of(topic), Figure)[figure].svg[panel].series
    return np.array([[y for stroke in one.strokes for _, y in stroke] for one in series])


def equal(left, right):
    return [result.verdict for result in derive.check(f"{left} = {right}")] == ["proved"]


@pytest.mark.parametrize("topic", COLLECTIONS["handbook"].topics)
def test_every_claim_holds_and_every_hole_and_hint_is_filled(topic):
    text = text_of(topic)
    work = worked(text)
    assert work.errors == work.open_holes == []
    assert {result.verdict for result in work.results} <= {"proved", "tested", "defined", "assumed"}
    assert not any(result.fails(strict=True) for result in work.results)
    assert len(results(text)) == text.count("= ?") > 0
    assert "derive: skip" not in text


def test_the_decay_factor_follows_the_cost():
    text = text_of("weight-decay").partition("## When does")[0]
    gradient, update, other_scaling = results(text)
    changed = results(text.replace(r"\frac{\lambda}{2m}", r"\frac{\lambda}{m}"))
    assert r"\frac{\lambda}{m}W" in gradient and r"\frac{2\lambda}{m}W" in changed[0]
    assert update.startswith(r"\left(1-\frac{\alpha\lambda}{m}\right)W")
    assert changed[1].startswith(r"\left(1-\frac{2\alpha\lambda}{m}\right)W")
    assert changed[2] == other_scaling and other_scaling.startswith(r"(1-\alpha\lambda)W")


def test_the_factor_that_is_discussed_is_the_one_that_was_derived():
    text = text_of("weight-decay")
    factor = text.partition(r"$\rho = ")[2].partition("$")[0].replace(" ", "")
    assert results(text)[1].startswith(rf"\left({factor}\right)W")


def test_the_falls_of_the_two_norms():
    falls = (r"\delta", r"\delta", r"2\delta - \delta^2", r"2\epsilon\delta - \delta^2")
    assert all(map(equal, results(text_of("l1-sparsity")), falls))


def test_the_sparsity_argument_is_proved_and_needs_its_bound():
    def comparison(text):
        return next(result for result in worked(text).results if r"\|u\|_2^2 >" in result.latex)

    text = text_of("l1-sparsity").partition("## Why the small")[0]
    assert comparison(text).verdict == "proved" and "z3" in comparison(text).reason
    assert comparison(text.replace(r"\epsilon < 1$", r"\epsilon$")).fails()


def test_steps_to_shrink_a_weight():
    bounds, with_l1, with_l2 = columns("l1-sparsity", 0)
    assert with_l1 == [str(math.ceil(8 * (1 - float(bound)))) for bound in bounds]
    assert with_l2[:-1] == [str(math.ceil(math.log(float(bound), 7 / 8))) for bound in bounds[:-1]]
    assert with_l2[-1].startswith("not within")


def test_only_the_soft_threshold_rests_at_zero():
    plain, fading, soft = heights("l1-sparsity", 1, 1)[:, -8:]
    assert all(plain[1:] * plain[:-1] < 0)
    assert all(fading > 0)
    assert all(soft == 0)


def test_the_lasso_drops_weights_one_by_one_and_ridge_keeps_them():
    ridge, lasso = (heights("l1-sparsity", 2, panel) for panel in (0, 1))
    assert np.all(ridge != 0)
    assert np.allclose(ridge[:, 0], lasso[:, 0], atol=0.005)  # with no penalty, so the iteration has converged
    kept = np.count_nonzero(lasso, axis=0).tolist()
    assert kept == sorted(kept, reverse=True) and set(kept) == {0, 1, 2, 3, 4}


def test_degrees_of_freedom_remove_the_bias():
    sizes, by_size, by_freedom = np.array(columns("losses", 0), dtype=float)
    assert by_size == pytest.approx(1 - 1 / sizes, abs=0.03)
    assert by_freedom == pytest.approx(1, abs=0.03)


def test_means_and_medians():
    for fifth, mean, median in np.array(columns("losses", 1), dtype=float).T:
        targets = [1, 2, 4, 5, fifth]
        assert (mean, median) == pytest.approx((np.mean(targets), np.median(targets)))


def test_a_wrong_strength_for_a_prior_is_caught():
    text = text_of("priors").partition("## A Laplace prior")[0]
    changed = text.replace(r"\lambda = \sigma^2 / \tau^2", r"\lambda = \tau^2 / \sigma^2")
    assert sum(result.fails() for result in worked(changed).results) == 1


def test_the_network_goes_from_overfitting_to_underfitting():
    _, training, true, inputs, outputs, zeros = np.array(columns("capacity", 0), dtype=float)
    assert all(np.diff(training) > 0)
    assert true[1] < 0.6 * min(true[0], true[2])
    assert all(np.diff(inputs) < 0) and all(np.diff(outputs) < 0)
    assert not zeros.any()

"""Random identities of probability, and random steps that need a premise, in pages with no hints."""

import random

import pytest

import derive

PASSING = {"proved", "tested"}


def last_result(text, folder):
    (folder / "page.md").write_text(text, encoding="utf-8")
    return derive.check_files([folder / "page.md"])[-1]


def moments(rng):
    """An identity, and its right side with a slip that changes the value."""
    a, b = rng.sample(range(2, 9), 2)
    x, y = rng.sample("XYZ", 2)
    mean, var, cov = r"\mathbb{E}", r"\operatorname{Var}", r"\operatorname{Cov}"
    rest = rf"{a * a} {var}({x}) + {b * b} {var}({y})"
    return rng.choice(
        [
            (
                rf"{var}({a}{x} + {b}{y})",
                rf"{rest} + {2 * a * b} {cov}({x}, {y})",
                rf"{rest} + {a * b} {cov}({x}, {y})",
            ),
            (rf"{var}({a}{x} + {b})", rf"{a * a} {var}({x})", rf"{a} {var}({x})"),
            (rf"{mean}[({x} - {a})^2]", rf"{var}({x}) + ({mean}[{x}] - {a})^2", rf"{var}({x}) + ({mean}[{x}] + {a})^2"),
            (rf"{mean}[{a} {mean}[{x} \mid {y}]]", rf"{a} {mean}[{x}]", rf"{a} {mean}[{y}]"),
        ]
    )


def densities(rng):
    x, y, z = rng.sample("xyzuv", 3)
    return rng.choice(
        [
            (
                f"p({x}, {y}, {z})",
                rf"p({x} \mid {y}, {z}) p({y} \mid {z}) p({z})",
                rf"p({x} \mid {y}, {z}) p({y}) p({z})",
            ),
            (rf"\sum_{y} p({x} \mid {y}) p({y})", f"p({x})", rf"\sum_{y} p({x} \mid {y})"),
            (rf"p({x} \mid {y}) p({y})", rf"p({y} \mid {x}) p({x})", rf"p({y} \mid {x}) p({y})"),
        ]
    )


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("identity", [moments, densities])
def test_an_identity_passes_and_its_slip_does_not(identity, seed, tmp_path):
    left, right, slip = identity(random.Random(seed))
    assert last_result(f"$${left} = {right}$$", tmp_path).verdict in PASSING
    assert last_result(f"$${left} = {slip}$$", tmp_path).verdict not in PASSING


@pytest.mark.parametrize("seed", range(15))
def test_a_premise_that_is_needed_is_listed(seed, tmp_path):
    rng = random.Random(seed)
    a, (x, y), (first, second) = rng.randrange(2, 9), rng.sample("XYZ", 2), rng.sample("ABCM", 2)
    shapes = rf"Let ${first}, {second} \in \mathbb{{R}}^{{n \times n}}$."
    opening, premise, word, step = [
        ("", f"${x}$ and ${y}$ are independent.", "independent", rf"E[{a} {x} {y}] = {a} E[{x}] E[{y}]"),
        ("", f"${x}$ has zero mean.", "mean", rf"\operatorname{{Var}}({a} {x}) = {a * a} E[{x}^2]"),
        (shapes, f"${first}$ is symmetric.", "symmetric", rf"({first} {second})^\top = {second}^\top {first}"),
        (shapes, f"${first}$ is orthogonal.", "orthogonal", rf"\|{first} {second}\|_F = \|{second}\|_F"),
        ("", f"$u + v = {a} w$.", "u + v", f"(u + v)^2 + u v = {a * a} w^2 + u v"),
    ][seed % 5]
    result = last_result(f"{opening} Suppose that {premise} Then $${step}$$", tmp_path)
    assert result.verdict in PASSING
    assert any(word in used for used in result.assumptions)
    assert last_result(f"{opening} Then $${step}$$", tmp_path).verdict not in PASSING

"""Equations, optima under constraints, expansions and means, asked as a document asks them."""

import re
from pathlib import Path

import pytest

from derive.calculus.solving import moments, roots
from derive.calculus.solving.solution import answer_latex, sides_latex
from derive.calculus.verification import FailedCheckError
from derive.checking.session import Session
from derive.core import build
from derive.documents.load import document_from_text
from derive.errors import DeriveError
from derive.notation.latex.printer import to_latex
from derive.reporting.derivations import answer

DATA = r"Let $X \in \mathbb{R}^{m \times n}$, $w \in \mathbb{R}^n$ and $y \in \mathbb{R}^m$. "
MANUAL = (Path(__file__).parents[2] / "docs" / "closed-forms.md").read_text(encoding="utf-8")


def solved(text):
    outcomes = [outcome for _, outcome in Session().read_document(document_from_text(text, "notes.md"))]
    assert outcomes[-1].holes, outcomes[-1].results
    return answer(outcomes[-1].holes[-1])


def squeezed(latex):
    return re.sub(r"\\[lr]Vert|\\\||\\[lr]vert|\||\\left|\\right|\s", "", latex)


@pytest.mark.parametrize(("hole", "result"), re.findall(r"^\| `(.*\?.*)` \| `(.*)` \|$", MANUAL, re.MULTILINE))
def test_the_tables_of_the_manual(hole, result):
    assert squeezed(answer_latex(solved(f"{DATA}$${hole}$$"))) == squeezed(result)


SIMPLEX = r"Let $p, q, r \in \mathbb{R}^K$, $q > 0$ and $\beta > 0$. "
MIXTURE = (
    r"Let $x_i, \mu_k \in \mathbb{R}^d$, $\Sigma_k \in \mathbb{S}^d_{++}$, $\gamma_{ik} > 0$ and "
    r"$Q = \sum_{i=1}^n \sum_{k=1}^K \gamma_{ik} \log \mathcal{N}(x_i \mid \mu_k, \Sigma_k)$. "
)
NOISING = r"Let $0 < a < 1$, $u \sim \mathcal{N}(0, 1)$ and $x \sim \mathcal{N}(\sqrt{a} u, 1 - a)$. "
FUNCTION = r"Let $x, h \in \mathbb{R}^n$ and $f : \mathbb{R}^n \to \mathbb{R}$. "
SVM = r"Let $w, x_i \in \mathbb{R}^d$. "
NORMAL = r"\sum_{i=1}^n \log \mathcal{N}(x_i \mid \mu, \sigma^2)"
ANSWERS = [
    ("", r"x_t = a_t x_0 + b_t \epsilon \Rightarrow x_0 = ?", r"\frac{x_t - b_t \epsilon}{a_t}"),
    ("Let $t > 0$. ", r"t^2 = 4 \Rightarrow t = ?", "2"),
    ("", rf"\arg\max_{{\sigma^2}} {NORMAL} = ?", r"\frac{1}{n} \sum_{i=1}^{n} (x_i - \mu)^2"),
    (MIXTURE, r"\arg\max_{\mu_k} Q = ?", r"\frac{\sum_{i=1}^{n} \gamma_{ik} x_i}{\sum_{i=1}^{n} \gamma_{ik}}"),
    (
        r"Let $S, P \in \mathbb{S}^d_{++}$. ",
        r"\arg\max_P \log \det P - \operatorname{tr}(S P) = ?",
        "S^{-1}",
    ),
    (SIMPLEX, r"\arg\max_{p : \sum_{k=1}^K p_k = 1} \sum_{k=1}^K q_k \log p_k = ?", r"\frac{q}{\mathbf{1}^\top q}"),
    ("", r"\arg\min_q \mathrm{KL}(p \| q) = ?", "p(x)"),
    (DATA, r"\arg\min_{u : u \ge 0} \|u - y\|^2 = ?", r"\max(y, 0)"),
    (r"Let $S \in \mathbb{S}^d_+$. ", r"\max_{w : w^\top w = 1} w^\top S w = ?", r"[\operatorname{eig}(S)]_1"),
    (
        SVM,
        r"\min_{w, b} \frac12 \|w\|^2 \text{ s.t. } y_i (w^\top x_i + b) \ge 1 = ?",
        r"\sum_{i=1}^{m} \alpha_i - \frac{1}{2} \|\sum_{i=1}^{m} y_i \alpha_i x_i\|_2^2",
    ),
    (
        FUNCTION,
        r"f(x + h) \approx ?",
        r"f(x) + (\nabla_x f(x))^\top h + \frac{1}{2} h^\top (\nabla_x^2 f(x)) h",
    ),
    (
        FUNCTION,
        r"\arg\min_h \nabla f(x)^\top h + \frac12 h^\top \nabla^2 f(x) h = ?",
        r"-(\nabla_x^2 f(x))^{-1} \nabla_x f(x)",
    ),
    (r"Let $A, E \in \mathbb{R}^{n \times n}$. ", r"(A + E)^{-1} \approx ?", "A^{-1} - A^{-1} E A^{-1}"),
    (r"Let $x \sim \mathcal{N}(\mu, \sigma^2)$. ", r"\mathbb{E}[x^2] = ?", r"\mu^2 + \sigma^2"),
    (
        "",
        r"\mathbb{E}[(\hat\theta - \theta)^2] = ?",
        r"(\mathbb{E}[\hat{\theta}] - \theta)^2 + \mathbb{E}[(\hat{\theta} - \mathbb{E}[\hat{\theta}])^2]",
    ),
    (NOISING, r"\mathbb{E}[u \mid x] = ?", r"\sqrt{a} x"),
    (NOISING, r"\operatorname{Var}(x) = ?", "1"),
]


@pytest.mark.parametrize(("setting", "hole", "result"), ANSWERS)
def test_answers(setting, hole, result):
    assert squeezed(answer_latex(solved(f"{setting}$${hole}$$"))) == squeezed(result)


def test_the_normal_equations_are_shown():
    found = solved(rf"{DATA}$$\arg\min_w \|Xw - y\|^2 = ?$$")
    assert r"\; \Rightarrow \; X^\top X w = X^\top y" in [sides_latex(step, found)[1] for step in found.steps]


def test_several_names_are_solved_for_in_turn():
    mean, variance = map(to_latex, solved(rf"$$\arg\max_{{\mu, \sigma^2}} {NORMAL} = ?$$").result.args)
    assert mean == r"\frac{1}{n} \sum_{i=1}^{n} x_i" and r"x_i - \frac{1}{n} \sum_{j=1}^{n} x_j" in variance


@pytest.mark.parametrize(
    ("hole", "message"),
    [
        (r"t^2 = -1 \Rightarrow t = ?", "no real solution"),
        (r"\sin t = 0 \Rightarrow t = ?", "infinitely many"),
        (r"t + \cos t = 3 \Rightarrow t = ?", "no closed form"),
        (r"X w = y \Rightarrow w = ?", "many solutions or none"),
        (r"X^\top X w = \lambda w \Rightarrow w = ?", "eigenvalue equation"),
        (r"|t| \approx ?", "kink"),
        (r"\sqrt{t} \approx ?", "no Taylor expansion"),
        (r"\arg\min_{t : t > 0} (t + 1)^2 = ?", "no closed form"),
    ],
)
def test_refusals(hole, message):
    with pytest.raises(DeriveError, match=message):
        solved(f"{DATA}$${hole}$$")


def test_the_best_policy_needs_a_positive_weight():
    found = solved(r"$$\arg\max_\pi \mathbb{E}_{y \sim \pi}[r(y)] - \beta \mathrm{KL}(\pi \| q) = ?$$")
    weight = r"q(y) \exp(\frac{r(y)}{\beta})"
    assert squeezed(answer_latex(found)) == squeezed(rf"\frac{{{weight}}}{{\sum_y {weight}}}")
    assert found.notes[0] == r"It needs $\beta > 0$."


def test_a_wrong_root_is_never_shown(monkeypatch):
    monkeypatch.setattr(roots, "presented", lambda value, context: build.neg(value))
    with pytest.raises(DeriveError):
        solved(r"$$2 t = 6 \Rightarrow t = ?$$")


def test_a_wrong_divergence_is_never_shown(monkeypatch):
    right = moments.normal_divergence
    monkeypatch.setattr(moments, "normal_divergence", lambda first, second: right(second, first))
    with pytest.raises(FailedCheckError):
        solved(r"Let $s > 0$. $$\mathrm{KL}(\mathcal{N}(m, s^2) \| \mathcal{N}(0, 1)) = ?$$")

"""What a sentence is taken to say. `tests/checking/cases/words.txt` has the verdicts that follow."""

import re
import tomllib
from pathlib import Path

import pytest

import derive
from derive.documents.load import load_document
from derive.meaning.outline.document import Outliner
from derive.meaning.words import language
from derive.meaning.words.lexicon import Entry, Lexicon
from derive.meaning.words.qualities import QUALITIES
from derive.meaning.words.wording import typeset

TABLES = sorted((Path(language.__file__).parent / "languages").glob("*.toml"))
UNDERSTOOD = {
    r"$X$ is a real $n$-by-$d$ matrix.": [r"X is n \times d"],
    r"$W$ has $m$ rows and $n$ columns.": [r"W is m \times n"],
    r"Let $x$ be a vector of length $d$, and $c$ a scalar.": ["x has length d", "c is a scalar"],
    r"The *Hessian* $H$ of $f$ is \emph{positive definite}.": ["H is positive definite"],
    r"$A$ is symmetric. It is also idempotent.": ["A is symmetric", "A is idempotent"],
    r"$A$ is symmetric but not invertible.": ["A is symmetric"],
    r"The matrix A is symmetric, and f is L-smooth.": ["A is symmetric", "f is L-smooth"],
    r"We assume throughout that $f$ has an $L$-Lipschitz gradient.": ["f is L-smooth"],
    r"Let $f$ be a convex function with minimizer $x^*$.": ["f is convex", "x^* minimises f"],
    r"$F$ is $\mu$-strongly convex, and $w^*$ is its minimiser.": [r"F is \mu-strongly convex", "w^* minimises F"],
    r"The embeddings $u$, $v$ are $\ell_2$-normalized.": ["u has unit length", "v has unit length"],
    r"The step size $\eta$ is positive and smaller than $1/L$.": [r"\eta is positive", r"\eta is less than 1/L"],
    r"$X$ and $Y$ have variances $a$ and $b$, respectively.": ["X has variance a", "Y has variance b"],
    r"The variance of $X$ is $v$, and $m$ is the mean of $X$.": ["X has variance v", "X has mean m"],
    r"The wait $T$ is exponentially distributed with rate $r$.": ["T is exponential (r)"],
    r"Let $y = \sum_j w_j x_j$. The weights and inputs are independent.": ["w_j, x_j are independent"],
    r"The baseline $b$ is independent of $\theta$.": [r"b does not depend on \theta"],
    r"$P$는 대칭인 양의 정부호 행렬이고, $g$는 영벡터가 아니라고 하자.": ["P is positive definite", "g is not zero"],
    r"$X$는 평균이 0이고 분산이 $v$인 정규분포를 따른다.": ["X is Gaussian (0, v)"],
    r"$A$는 symmetric matrix입니다.": ["A is symmetric"],
    r"잡음 $e$는 평균이 0이고 $x$와 독립이다.": ["e has mean 0", "e is independent of x"],
    r"设 $A$ 是 $n$ 阶对称正定矩阵。": ["A is positive definite", r"A is n \times n"],
    r"噪声 $e$ 的均值为 0，方差为 $v$，且与 $x$ 独立。": ["e has mean 0", "e has variance v", "e is independent of x"],
    r"权重 $a_i$ 非负且和为 1。": ["a_i is non-negative", "a_i sums to 1"],
}
SAY_NOTHING = [
    r"$A$ is almost symmetric, $B$ is block diagonal, and $f$ is log-concave.",
    r"$A$ is symmetric or skew-symmetric.",
    r"$A$ is symmetric in the undirected case.",
    r"$f$ is convex in $x$, and $x$ is positive with high probability.",
    r"The Hessian of $f$ is symmetric, and the eigenvalues of $A$ are positive.",
    r"The inverse of $A$, which is symmetric, exists.",
    r"Take a positive example $x$, and the independent variables $u$ and $v$.",
    r"$u$ and $v$ are linearly independent.",
    r"Take the positive and negative numbers $a$ and $b$.",
    r"$X$ and $Y$ are conditionally independent.",
    r"Which of these hold?" "\n\n" r"Show that:" "\n" r"1. $A$ is symmetric." "\n" r"2. $B$ is diagonal.",
    r"$M = A B$ is symmetric.",
    r"It is a mistake to assume that $A$ is symmetric. We avoid assuming that $f$ is convex.",
    r"Previous work assumes that $f$ is convex. We remove the assumption that $A$ is symmetric.",
    r"$A$가 대칭이라고 가정할 수 없다. 我们去掉 $B$ 是对称矩阵的假设。",
    r"$A$는 거의 대칭이다. $B$가 대칭이어야 한다. $C$는 블록 대각 행렬이다.",
    r"$f$ 关于 $x$ 是凸的。只有 $C$ 对称时才成立。$u$ 与 $v$ 线性无关。",
]


def in_force(text, folder):
    """What the words gave, at a formula that follows them."""
    (folder / "page.md").write_text(f"{text}\n\n$$0$$\n", encoding="utf-8")
    outliner = Outliner()
    steps = outliner.read_all(load_document(str(folder / "page.md")).formulas)
    assert not [step.error for own in steps for step in own if step.error]
    return [latex for latex in outliner.scope.describe() if f"${latex}$" not in text]


@pytest.mark.parametrize(("text", "wanted"), UNDERSTOOD.items())
def test_a_sentence_gives_its_premises(text, wanted, tmp_path):
    assert set(wanted) <= set(in_force(text, tmp_path))


@pytest.mark.parametrize("text", SAY_NOTHING)
def test_a_sentence_that_may_mean_something_else_gives_none(text, tmp_path):
    assert not [words for words in in_force(text, tmp_path) if not words.endswith("is a scalar")]


def test_a_pass_names_the_words_and_their_line(tmp_path):
    page = "# Forms\n\nSome prose\nthat runs on.\nThe matrix $A$ is symmetric, and $B$ is diagonal.\n\n"
    (tmp_path / "page.md").write_text(page + "$$\nx^\\top A y = y^\\top A x\n$$\n")
    (result,) = derive.check_files([tmp_path / "page.md"])
    assert [(source.latex, source.line) for source in result.premises] == [("A is symmetric", 5)]


@pytest.mark.parametrize(
    ("listed", "latex"),
    [
        (r"\Sigma is a covariance matrix", r"\Sigma\text{ is a covariance matrix}"),
        (r"f is \mu-strongly convex", r"f\text{ is }\mu\text{-strongly convex}"),
        ("X, Y are independent given Z", r"X, Y\text{ are independent given }Z"),
        ("X has mean a", r"X\text{ has mean }a"),
        (r"x \in \mathbb{R}", r"x \in \mathbb{R}"),
    ],
)
def test_the_words_of_a_premise_are_set_as_text(listed, latex):
    assert typeset(listed) == latex


def test_a_sentence_whose_start_was_not_kept_gives_nothing(tmp_path):
    assert not in_force("We never assume " + "very " * 130 + "much, and $A$ is symmetric.", tmp_path)


@pytest.mark.parametrize("path", TABLES, ids=lambda path: path.stem)
def test_a_table_names_only_qualities_that_exist(path):
    table = tomllib.loads(path.read_text(encoding="utf-8"))
    kinds = ("noun", "quality", "possession", "verb", "abstract", "denied", "factored")
    named = {key.strip() for entries in table["entries"] if entries.get("kind") in kinds for key in entries}
    assert named - {"kind"} <= QUALITIES.keys()
    assert all(entry.pattern for entry in language.entries_of(table))


@pytest.mark.parametrize("path", TABLES, ids=lambda path: path.stem)
def test_filing_entries_by_their_beginnings_loses_none(path):
    table = tomllib.loads(path.read_text(encoding="utf-8"))
    entries = [*language.entries_of(table), Entry("word", "", r"[a-z]+|\S", str)]
    lexicon = Lexicon(entries, frozenset("◊≡01") | {word if word.isascii() else word[0] for word in table["numbers"]})
    text = re.sub(r"\$[^$]*\$", "◊", " ".join([*UNDERSTOOD, *SAY_NOTHING])).lower()
    for entry, found in lexicon.scan(text):
        assert entry is next(one for one in entries if one.pattern.match(text, found.start()))

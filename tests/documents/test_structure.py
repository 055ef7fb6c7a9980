"""Theorems and proofs, labels and references, tables, and brackets that span formulas."""

import pytest

from derive.documents.load import document_from_text


def blocks(text, kind):
    """Each formula is one letter, and gives the initial of its block, its number, and the theorem that it proves."""
    return " ".join(
        f"{formula.latex}:{block.kind[0]}{block.number}{f'>{block.proves}' * bool(block.proves)}"
        if (block := formula.block)
        else formula.latex
        for formula in document_from_text(text, "page", kind).formulas
    )


LATEX = [
    (r"\begin{lemma}$a$\end{lemma} $b$ \begin{proof}$c$\end{proof} $d$", "a:t1 b c:p2>1 d"),
    (r"\newtheorem{x}[thm]{Assumption}\newtheorem{y}{Remark}\begin{x}$a$\end{x}\begin{y}$b$\end{y}", "a:a1 b"),
    (r"\declaretheorem[name=Definition,style=plain]{dd}\begin{dd}$a$\end{dd}", "a:d1"),
    (
        r"\begin{theorem}$a$\end{theorem}\begin{proof}$b$\begin{claim}$c$\end{claim}"
        r"\begin{proof}$d$\end{proof}$e$\end{proof}",
        "a:t1 b:p2>1 c:t3 d:p4>3 e:p2>1",
    ),
    (
        r"\begin{thm}\label{one}$a$\end{thm}\begin{thm}$b$\end{thm}\begin{proof}[Proof of~\cref{one}]$c$\end{proof}"
        r"\section{Proof of Theorem~\ref{one}} $d$",
        "a:t1 b:t2 c:p3>1 d:p4>1",
    ),
    (
        r"\begin{restatable}{theorem}{main}$a$\end{restatable}\begin{lemma}$b$\end{lemma}"
        r"\section{x}\section{y}\main* \begin{proof}$c$\end{proof}",
        "a:t1 b:t2 c:p3>1",
    ),
    ("\\noindent\\textbf{Lemma 1.} $a$\n\n\\paragraph{Proof.} $b$ \\qed\n\n$c$", "a:t1 b:p2>1 c"),
]
MARKDOWN = [
    (
        "**Theorem:** Let $a$.\n\nIt has\n\n$$b$$\n\n**Proof:** $c$\n\nSo $d$\n\n# Next\n$e$",
        "a:t1 b:t1 c:p2>1 d:p2>1 e",
    ),
    ("**Lemma 2 (Name).** $a$:\n\n$$b$$\n\nwhere $c$.\n\nWe turn to $d$.", "a:t1 b:t1 c:t1 d"),
    ("> **정리 1.** $a$\n\n**증명**: $b$ ∎\n\n$c$", "a:t1 b:p2>1 c"),
    ("**定理 1**：$a$\n\n证明：$b$\n\n**定义** $c$", "a:t1 b:p2>1 c:d3"),
    ("Theorem 2 shows $a$, by\nLemma 1. Also $b$", "a b"),
    ("## Theorem 1\n$a$\n\nMore: $b$\n## Proof\n$c$\n## Proofs and more\n$d$", "a:t1 b:t1 c:p2>1 d"),
    (
        "````{prf:theorem} Name\n:label: x\n```{math}\na\n```\n$b$\n````\n$c$\n```{prf:proof}\n$d$\n```",
        "a:t1 b:t1 c d:p2>1",
    ),
    ("::::{prf:example}\n:::{math}\na\n:::\n:::{note}\n$b$\n:::\n$c$\n::::\n$d$", "a:e1 b:e1 c:e1 d"),
    ("::: {#thm-line}\n## Line\n$a$\n:::\n\n$b$\n\n::: {.proof}\n$c$\n:::\n$d$", "a:t1 b c:p2>1 d"),
    ('???+ note "引理"\n    $a$\n\n    $b$\n\n$c$\n\n!!! proof\n    $d$', "a:t1 b:t1 c d:p2>1"),
]
RST = [(".. prf:lemma::\n\n   :math:`a`\n\n.. admonition:: Proof\n\n   .. math:: b\n\n:math:`c`", "a:t1 b:p2>1 c")]


@pytest.mark.parametrize(
    ("kind", "text", "expected"),
    [(kind, *case) for kind, cases in (("latex", LATEX), ("markdown", MARKDOWN), ("rst", RST)) for case in cases],
)
def test_blocks(kind, text, expected):
    assert blocks(text, kind) == expected


def test_titles():
    text = r"\section{Rates}\begin{lemma}[Descent]\label{lem:d}\begin{equation}a\label{eq:a}\end{equation}\end{lemma}"
    document = document_from_text(text, "a.tex")
    [formula] = document.formulas
    assert (formula.block.title, formula.block.label) == ("Lemma 1 (Descent)", "lem:d")
    assert document.sections[formula.section] == "Rates"


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("latex", r"\[a \label{eq-x}\] By \eqref{eq-x}, $b$"),
        ("latex", r"\newcommand{\eq}[1]{Eq.~\ref{eq-#1}} \[a \tag{eq-x}\] By \eq{x}, $b$"),
        ("markdown", "$$a$$ {#eq-x}\nBy @eq-x, $b$"),
        ("markdown", "$$\na\n$$ (eq-x)\nBy {eq}`eq-x`, $b$"),
        ("markdown", "$$a$$\n:eqlabel:`eq-x`\nBy :eqref:`eq-x`, $b$"),
        ("markdown", "```{math}\n:label: eq-x\na\n```\nBy $\\eqref{eq-x}$, $b$"),
        ("rst", ".. math::\n   :label: eq-x\n\n   a\n\nBy :eq:`eq-x`, :math:`b`"),
    ],
)
def test_labels_and_references(kind, text):
    first, *_, last = document_from_text(text, "page", kind).formulas
    assert [label for _, label in first.labels] == ["eq-x"]
    assert last.before.endswith(r"By \eqref{eq-x}, ") and first.after == last.before


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("latex", r"$a$ \begin{tabular}{c} $b$ \\ \end{tabular} $c$"),
        ("markdown", "$a$\n\n| x |\n|---|\n| $b$ |\n\n$c$"),
        ("markdown", "$a$ <table><tr><td>$b$</td></tr></table> $c$"),
        ("rst", ":math:`a`\n\n.. list-table::\n\n   * - :math:`b`\n\n:math:`c`"),
        ("rst", ":math:`a`\n\n========= =\n:math:`b` y\n========= =\n\n:math:`c`"),
    ],
)
def test_tables(kind, text):
    assert [formula.in_table for formula in document_from_text(text, "page", kind).formulas] == [False, True, False]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("$P(a$ &#124; $b) = 1$", ["P(a|b) = 1"]),
        ("$q(z = 1$|$x) > 0$", ["q(z = 1|x) > 0"]),
        ("$P(a &#124; b)$", ["P(a | b)"]),
        ("```{math}\na = 1\n\nb = 2\n```", ["a = 1", "b = 2"]),
        ("```{math}\n\\begin{split}a\n\n= 2\\end{split}\n```", ["\\begin{split}a\n\n= 2\\end{split}"]),
    ],
)
def test_where_a_formula_ends(text, expected):
    assert [formula.latex for formula in document_from_text(text).formulas] == expected


@pytest.mark.parametrize(
    ("text", "spared"),
    [
        ("$(a = 1$ or $b = 2)$", [True, True]),
        ("(so $a = 1)$", [True]),
        ("$(a = 1$)", [True]),
        ("$$y = (a +$$\n\n$$b) = c$$", [True, True]),
        ("(so $a = (1$)", [False]),
        ("$a = (1$.\n\nAnd $b = 2)$", [False, False]),
    ],
)
def test_a_bracket_with_its_partner_outside(text, spared):
    assert [bool(formula.problem) for formula in document_from_text(text).formulas] == spared


@pytest.mark.parametrize(
    "text",
    [
        r"\mintinline{sh}{echo $a = ($b} \mintinline[x]{sh}|$a = ($| \lstinline[x]!$a = ($!",
        "\\lstnewenvironment{code}{}{}\n\\begin{code}$a = ($\\end{code}",
        "\\excludecomment{draft}\n\\begin{draft}$a = ($\\end{draft}",
        "\\newminted{sh}{}\n\\begin{shcode}$a = ($\\end{shcode}",
        r"\MakeShortVerb{\|} |$a = ($|",
    ],
)
def test_code_is_no_formula(text):
    text += r" $z$ \endinput" + "\n$a = ($"
    assert [formula.latex for formula in document_from_text(text, "a.tex").formulas] == ["z"]


def test_an_evaluation_bar_takes_its_bracket():
    [formula] = document_from_text(r"\usepackage{physics}$\eval[x^2|_0^2$", "a.tex").formulas
    assert "".join(formula.latex.split()) == r"\left.x^2\right|_0^2"


def test_a_transpose_that_its_author_draws():
    [formula] = document_from_text(r"$\def\T{^{\mathpalette\up{\intercal}}} A\T$").formulas
    assert formula.latex == r"A^\top"

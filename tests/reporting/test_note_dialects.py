"""What real notes and notebooks hold beyond CommonMark."""

import json
from pathlib import Path

import pytest

from derive.reporting.dialects import fields

TEX, PDF = Path("reports/notes.tex"), Path("reports/notes.pdf")


def body():
    return TEX.read_text().partition(r"\begin{document}")[2]


@pytest.mark.parametrize(
    ("box", "title"),
    [
        ("> [!NOTE]\n> We have $x^2$.", "Note"),
        ("> [!tip]- Squares\n>\n> We have $x^2$.", "Tip: Squares"),
        ("::: warning\nWe have $x^2$.\n:::", "Warning"),
        (":::{.callout-note}\n::: proof\nWe have $x^2$.\n:::\n:::", "Proof"),
        ('!!! tip "Squares"\n    We have $x^2$.', "Tip: Squares"),
        ("```{prf:theorem} Squares\n:label: sq\nWe have $x^2$.\n```", "Theorem: Squares"),
        ("```{admonition} Squares\nWe have $x^2$.\n```", "Squares"),
    ],
)
def test_a_box_is_set_under_its_title(run_report, box, title):
    run_report(f"{box}\n\nAfter.\n", "--format", "tex")
    inside, _, after = body().rpartition(r"\end{aside}")
    assert f"\\textbf{{{title}}}\n\nWe have $x^2$." in inside
    assert "After." in after
    assert not any(raw in body() for raw in (":::", "!!!", "[!", "label"))


def test_boxes_may_be_left_open_and_nest_without_end(run_report):
    assert run_report("::: note\n" * 300 + "Deep.\n").exit_code == 0
    assert "Deep." in body()


@pytest.mark.parametrize("authors", ["[A B, 'C']", "\n  - A B\n  - C", "\n- name: A B\n  email: a@b\n- name: C"])
def test_front_matter_lists_its_authors(authors):
    found = fields(f'title: "Sums:\n  a note"\nauthor: {authors}\ntags: [x]\n')
    assert found == {"title": "Sums: a note", "author": "A B, C"}


def test_contents_tasks_and_wiki_links(run_report, pdf_text):
    run_report("[TOC]\n\n## One\n\n- [x] see [[Week 4|last week]], not [[1, 2], [3, 4]] or a[[i]]\n")
    assert r"\tableofcontents" in body() and r"$\blacksquare$ see \emph{last week}" in body()
    assert "Contents 1 One" in pdf_text(PDF) and "[[1, 2], [3, 4]] or a[[i]]" in pdf_text(PDF)


def test_each_labelled_row_has_its_own_number_and_mark(run_report, pdf_text, compile_tex):
    rows = r"(a + b)^2 &= (a + b)(a + b) \label{a} \\ &= a^2 - 2ab + b^2 \label{b} \\ &= (a - b)^2"
    run_report(f"\\begin{{align}}{rows}\\end{{align}}\n\nSee \\eqref{{a}} and \\eqref{{b}}.\n")
    assert "See (1) and (2)." in pdf_text(PDF)
    for number, mark in enumerate(("proved", "wrong", "proved"), 1):
        assert rf"\verdict{{\{mark}}} \label{{eq:{number}}}" in body()
    compile_tex(TEX)


def test_steps_that_the_hole_before_has_shown_are_not_repeated(run_report):
    let = r"$X \in \mathbb{R}^{m \times n}$, $w \in \mathbb{R}^n$, $y \in \mathbb{R}^m$, $b \in \mathbb{R}^m$"
    cost = r"$$p = \tanh(Xw + b)$$ $$r = p \odot p - y$$ $$J = \|r\|^2$$"
    run_report(rf"{let} {cost} $$\nabla_w J = ?$$ $$\nabla_b J = ?$$", "--format", "tex")
    assert body().count(r"\nabla_r J &=") == 1


def test_a_picture_keeps_the_width_that_it_was_given(run_report):
    Path("a.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="900" height="90"/>')
    run_report('<img src="a.svg" width="350">\n\n<img src="a.svg" style="width: 30%">\n')
    assert r"[width=0.5\linewidth" in body() and r"[width=0.3\linewidth" in body()


def test_a_notebooks_output_is_shown_as_on_screen_but_shorter(run_report):
    outputs = [
        {"name": "stderr", "text": ["\r10 of 30"]},
        {"name": "stderr", "text": ["\r30 of 30\r\n"]},
        {"name": "stdout", "text": [f"epoch {number}\n" for number in range(100)]},
        {"ename": "KeyError", "evalue": "x"},
        {"data": {"image/svg+xml": ['<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>']}},
    ]
    cells = [{"cell_type": "code", "source": "train()", "outputs": outputs}]
    run_report(json.dumps({"cells": cells}), name="notes.ipynb")
    assert "10 of 30" not in body()
    for shown in ("30 of 30", "epoch 14\n[70 lines are left out]\nepoch 85", "KeyError: x", r"\includegraphics"):
        assert shown in body()


def test_a_figure_needs_no_caption_and_a_korean_word_does_not_change_the_language(run_report, pdf_text, korean_font):
    hints = "<!-- derive: plot $x$ for $x$ from 0 to 1 -->\n\n<!-- derive: plot $x$ for $x$ from 0 to 2; caption A. -->"
    run_report(
        f"The word for a weight is 가중치 in the Korean posts.\n\n{hints}\n", "--format", "md", "--format", "pdf"
    )
    assert "**" not in Path("reports/notes.md").read_text()
    assert "Figure 1." in pdf_text(PDF)

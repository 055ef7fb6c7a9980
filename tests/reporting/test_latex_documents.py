"""`derive report notes.tex`, and the versions for a class."""

from pathlib import Path

import pytest

import derive
from derive.reporting import tex_engine

FILLED = Path("reports/notes.tex")
PREAMBLE = (
    "\\documentclass{article}\n\\usepackage{amsmath,amssymb} % kept\n\\newcommand{\\norm}[1]{\\lVert #1 \\rVert}\n"
)
BODY = r"""Let $X \in \mathbb{R}^{m \times n}$ and $w \in \mathbb{R}^n$.   Why? % nor this = ?
\begin{equation}\label{g}
  \nabla_w \norm{Xw - y}^2 = ?.
\end{equation}
By \eqref{g}, $\nabla_w^2 \norm{Xw}^2 = ?$, and
\begin{align}
  \nabla_w (\norm{Xw}^2 + \norm{w}^2) &= ? \label{h} \\
  \nabla_w \norm{w}_1 &= ?
\end{align}
% derive: result
\[ \nabla_w (w^\top w)^2 = ? \]
"""


def document(body, preamble=PREAMBLE):
    return f"{preamble}\\begin{{document}}\n{body}\\end{{document}}\n"


@pytest.mark.parametrize(("mark", "line_end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_only_the_question_marks_are_taken_out(run_report, mark, line_end):
    text = mark + document(BODY).replace("\n", line_end)
    assert run_report(text, "--format", "tex", name="notes.tex").exit_code == 0
    filled = FILLED.read_bytes().decode()
    rest = iter(filled)
    assert all(char in rest for char in text.replace("?", ""))
    assert filled.startswith(text[: text.index(r"\begin{equation}")]) and filled.count("?") == 2
    assert filled.count("\n") == filled.count(line_end)
    assert "(squared norm)" in filled and r"\nonumber" in filled and r"(w^\top w)^2 = 4" in filled
    results = derive.check_files(FILLED)
    assert not any(result.fails(strict=True) for result in results)
    assert sum(result.verdict in ("proved", "tested") for result in results) >= 7


def test_the_pdf_is_built_by_tex_with_the_files_that_it_takes_in(run_report, pdf_text, pdflatex):
    Path("part").mkdir()
    Path("part/two.tex").write_text(r"\[ \frac{d}{dt} t^{77} = ? \]")
    assert run_report(document(BODY + "\\input{part/two}\n"), name="notes.tex").exit_code == 0
    assert "77t76" in pdf_text("reports/notes.pdf").replace(" ", "") and "By (1)" in pdf_text("reports/notes.pdf")
    assert "t^{76}" in Path("reports/part/two.tex").read_text()
    assert sorted(path.name for path in Path().iterdir()) == ["notes.tex", "part", "reports"]


def test_shell_escape_is_off(run_report, pdf_text, pdflatex):
    body = "Escape \\the\\pdfshellescape. $\\frac{d}{dx} |x| = ?$\n"
    result = run_report(document(body, "\\documentclass{article}\n"), name="notes.tex")
    assert result.exit_code == 0 and "does not load amsmath" in result.stderr
    assert "Escape 0." in pdf_text("reports/notes.pdf")


def test_a_fault_of_tex_is_named_and_the_source_is_still_written(run_report, pdflatex):
    result = run_report(document("\\nosuchcommand\n"), name="notes.tex")
    assert result.exit_code == 2 and "notes.tex:5: Undefined control sequence" in result.stderr
    assert FILLED.exists()


def test_without_tex_the_source_is_written(run_report, monkeypatch):
    monkeypatch.setattr(tex_engine.shutil, "which", lambda program: None)
    result = run_report(document("$1 + 1 = ?$\n"), name="notes.tex")
    assert result.exit_code == 0 and "pdflatex is not installed" in result.stderr
    assert "$1 + 1 = 2$" in FILLED.read_text()


def test_the_source_is_never_overwritten(run_report):
    text = document("$1 + 1 = ?$\n")
    assert run_report(text, "-o", ".", "--format", "tex", name="notes.tex").exit_code == 2
    assert Path("notes.tex").read_text() == text


def test_a_handout_has_no_marks_and_a_students_version_no_answers(run_report):
    notes = "$$(a + b)^2 = a^2 + 2ab + b^2$$\n$$\\frac{d}{dx} x^7 = ?$$\n\n<!-- derive: table checks -->\n"
    assert run_report(notes, "--handout", "--student").exit_code == 0
    handout, student = (
        Path(f"reports/notes-{version}.tex").read_text().partition(r"\begin{document}")[2]
        for version in ("handout", "student")
    )
    assert "7x^6" in handout and "7x^6" not in student and "= ?" in student and r"\vspace" in student
    assert not any(word in handout + student for word in (r"\verdict", "Appendix", "tabular"))
    assert not FILLED.exists()


def test_a_figure_stays_in_its_own_section(run_report, pdf_text):
    words = "Words that fill the page.\n\n" * 28
    plot = "<!-- derive: plot $x$ for $x$ from 0 to 1; caption The line. -->"
    run_report(f"## First\n\n{words}{plot}\n\n## Second\n\nMore.\n")
    text = pdf_text("reports/notes.pdf")
    assert text.index("The line.") < text.index("Second")
    assert "\\FloatBarrier\n\\section{Second}" in FILLED.read_text()

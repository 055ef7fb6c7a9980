"""A user's own notes, from the command line to the page."""

import base64
import json
import re
from pathlib import Path

import pytest
import typst
from click.testing import CliRunner

from derive.cli.main import cli
from derive.notation import glyphs
from derive.reporting.build import report
from derive.reporting.verdicts import as_markdown, bound

NOTES = Path(__file__).with_name("ordinary_notes.txt").read_text(encoding="utf-8")
RIDGE = r"""# Ridge

Let $X \in \mathbb{R}^{m \times n}$, $w \in \mathbb{R}^n$ and $y \in \mathbb{R}^m$.
$$J = \frac{1}{2m}\|Xw - y\|^2 + \frac{\lambda}{2m}\|w\|^2$$
$$\nabla_w J = ?$$
$$w \leftarrow w - \alpha \nabla_w J = ?$$
"""
DECAY = r"\left(1 - \frac{\alpha\lambda}{m}\right)"
SLIP = "Expand: $$(a + b)^2 = a^2 + 2ab + b^2 = a^2 - 2ab + b^2$$\n"
TEX, PDF, MD = (Path("reports", f"notes.{suffix}") for suffix in ("tex", "pdf", "md"))


def png():
    return typst.compile(b"#set page(width: 20pt, height: 20pt, fill: red)", format="png", ignore_system_fonts=True)


def test_ordinary_notes_are_typeset_by_both_printers(run_report, pdf_text, compile_tex):
    result = run_report(NOTES)
    assert result.stdout.split() == [str(TEX), str(PDF)]
    assert "warning" not in result.stderr
    for text in (pdf_text(PDF), pdf_text(compile_tex(TEX))):
        for words in (
            "penalties & more",
            "50% of $5 & #1",
            "<name>",
            "The note, with",
            "22.25",
            "return x ** 2",
            "(P)",
        ):
            assert words in text
        assert "\\frac" not in text
    assert "and see (2)" in pdf_text(PDF)


def test_every_command_on_the_allow_list_can_be_typeset(run_report, compile_tex):
    formulas = [
        *(f"a {command} b" for command in (*glyphs.GLYPHS, *glyphs.SPACES)),
        *(f"\\{word} x" for word in sorted(glyphs.WORDS)),
        *(f"{command}{{A}}" for command in (*glyphs.ACCENTS, *glyphs.FONTS, *glyphs.WRAPPERS)),
        *(f"{command}{{a}}{{b}}" for command in sorted(glyphs.FRACTIONS)),
        *(f"{size}( x" for size in glyphs.SIZES),
        *(rf"\textcolor{{{colour}}}{{x}}" for colour in glyphs.COLOURS),
        *(rf"\begin{{{grid}}}{{c}} a \\ b \end{{{grid}}}" for grid in glyphs.GRIDS),
    ]
    result = run_report("\n".join(rf"<!-- derive: skip -->\({formula}\)," for formula in formulas))
    assert "warning" not in result.stderr
    compile_tex(TEX)


def test_holes_are_filled_with_steps_and_their_rules(run_report, pdf_text, compile_tex):
    assert run_report(RIDGE + "\n<!-- derive: table checks -->\n").exit_code == 0
    tex = TEX.read_text()
    assert DECAY in tex
    assert r"\why{" in tex.partition(r"\begin{document}")[2]
    assert "?" not in pdf_text(PDF)
    assert "finite differences" in pdf_text(PDF)
    assert "$< 10^{-6}$" in tex
    compile_tex(TEX)


@pytest.mark.parametrize(
    ("formula", "line"),
    [
        (r"\frac{d}{dx} x^3 = ? \quad \text{for all } x", r"3x^2 \quad \text{for all }x"),
        (r"\frac{d}{dx} x^3 = {?}", "3x^2"),
        (r"\boxed{\frac{d}{dx} x^3 = ?}", "= 3x^2}"),
        (r"\frac{d}{dx} x^3 = ?, \frac{d}{dx} x^4 = ?", r"\frac{d}{dx} x^4 &= 4x^3"),
        (r"y = x \quad \text{(is x = ? a question)}", "a question"),
    ],
)
def test_a_hole_is_filled_wherever_it_stands(run_report, formula, line):
    assert run_report(f"$${formula}$$\n", "--format", "tex").exit_code == 0
    assert line in TEX.read_text()


def test_the_same_hole_follows_a_new_definition_or_assumption(run_report):
    hole = r"$\frac{df}{dx} = ?$"
    run_report(rf"$f = x^3$, {hole}, $f = x^4$, {hole}, $|a| = ?$, $a < 0$, $|a| = ?$", "--format", "md")
    assert re.findall(r"= (\d x\^\d|-a|\|a\|)\$", MD.read_text()) == ["3 x^2", "4 x^3", "|a|", "-a"]


def test_a_hint_asks_for_the_result_alone(run_report):
    run_report(RIDGE.replace(r"$$\nabla", "<!-- derive: result -->\n$$\\nabla"), "--format", "md")
    gradient, update = MD.read_text().split(r"w &\leftarrow")
    assert r"\text{(" not in gradient
    assert r"\text{(" in update


def test_markdown_comes_back_filled_and_passes_the_checker(run_report):
    notes = RIDGE + "\n- In a list, $\\frac{d}{dx} x^3 = ?$ and\n  $$\\frac{d}{dx} \\sin^2 x = ?$$\n\nThe *end*.\n"
    assert run_report(notes, "--format", "md").exit_code == 0
    filled = MD.read_text()
    assert filled.startswith(RIDGE.partition(r"$$\nabla")[0])
    assert filled.endswith("\n  $$\n\nThe *end*.\n")
    assert "?" not in filled
    checked = CliRunner().invoke(cli, ["check", "--strict", "--format", "json", str(MD)])
    summary = json.loads(checked.stdout)["summary"]
    assert checked.exit_code == 0
    assert summary["proved"] + summary["tested"] >= 4


def test_a_wrong_step_is_shown_with_its_counterexample(run_report, pdf_text, compile_tex):
    result = run_report(SLIP)
    assert result.exit_code == 1
    assert "notes.md:1:" in result.stderr
    assert r"\textcolor{red}{a^2 - 2ab + b^2} \verdict{\wrong}" in TEX.read_text()
    text = pdf_text(PDF)
    assert "Wrong." in text
    assert "At a = " in text
    assert text.index("step 1") < text.index("proved", text.index("step 1")) < text.index("step 2")
    compile_tex(TEX)


def test_markdown_has_the_objection_right_under_the_wrong_display(run_report):
    assert run_report(SLIP + "and so on.\n", "--format", "md").exit_code == 1
    before, objection, after = MD.read_text().split("\n\n")
    assert (before + "\n", after) == (SLIP, "and so on.\n")
    assert objection.startswith("> **Wrong.** At a = ")


def test_a_formula_that_is_wrong_on_purpose_is_marked_but_does_not_fail(run_report):
    assert run_report("<!-- derive: wrong -->\n$$(a + b)^2 = a^2 + b^2$$\n", "--format", "tex").exit_code == 0
    assert "Wrong, on purpose." in TEX.read_text()


def test_a_measured_error_is_printed_as_a_bound(run_report):
    run_report(r"Let $w \in \mathbb{R}^n$. $$\nabla_w \|w\|_1 = \operatorname{sign}(w)$$", "--format", "tex")
    assert not re.search(r"\de-\d", TEX.read_text())
    assert bound(3e-12) == bound(0) == "10^{-6}"
    assert bound(2e-4) == "10^{-3}"


def test_latex_that_a_message_quotes_is_set_as_code():
    quoted = as_markdown(r"declare W \in \mathbb{R}^{m \times n}, or use \sum; $\alpha$ is a_1")
    assert quoted == r"declare W `\in \mathbb{R}^{m \times n}`, or use `\sum`; $\alpha$ is a\_1"


def test_a_hole_that_cannot_be_filled_fails_and_says_why(run_report):
    result = run_report("Let $A \\in \\mathbb{R}^{2 \\times 3}$.\n$$A A = ?$$\n", "--format", "tex")
    assert result.exit_code == 1
    assert "notes.md:2:3: the hole is not filled" in result.stderr
    assert "Not worked out." in TEX.read_text()


def test_a_bad_hint_is_named_and_the_rest_is_built(run_report):
    result = run_report("<!-- derive: table checks -->\n\nWords.\n", "--format", "tex")
    assert result.exit_code == 2
    assert "notes.md:1:1: `table checks`" in result.stderr
    assert "Words." in TEX.read_text()


def test_a_notebook_shows_its_code_output_and_pictures(run_report, pdf_text):
    picture = {"image/png": base64.b64encode(png()).decode()}
    cells = [
        {
            "cell_type": "markdown",
            "source": ["# Lab\n", "$f = x^3$ ![a dot](attachment:d.png)"],
            "attachments": {"d.png": picture},
        },
        {"cell_type": "code", "source": "print('$5 or $6')", "outputs": [{"text": ["seven\n"]}, {"data": picture}]},
        {"cell_type": "markdown", "source": r"$$\frac{df}{dx} = ?$$"},
    ]
    result = run_report(json.dumps({"cells": cells}), name="notes.ipynb")
    assert (result.exit_code, "warning" in result.stderr) == (0, False)
    assert "print('$5 or $6') seven" in pdf_text(PDF)
    assert "3x^2" in TEX.read_text()
    assert TEX.read_text().count("{figures/notes-1.pdf}") == 2


def test_a_local_picture_is_in_both_outputs(run_report, compile_tex):
    Path("my dot.png").write_bytes(png())
    assert run_report("![A dot](my%20dot.png)\n").exit_code == 0
    assert b"/Image" in PDF.read_bytes()
    assert b"/Image" in compile_tex(TEX).read_bytes()


def test_korean_is_set_in_both_outputs(run_report, pdf_text, compile_tex, korean_font):
    result = run_report("# 가중치\n\n값 $w$를 줄입니다 🙌 $$w \\in \\mathbb{R} \\text{ 실수}$$\n")
    assert result.exit_code == 0
    assert "줄입니다" in pdf_text(PDF)
    assert "줄입니다" in pdf_text(compile_tex(TEX))


@pytest.fixture
def no_fonts(monkeypatch):
    fonts = typst.Fonts(include_system_fonts=False)
    monkeypatch.setattr(typst, "Fonts", lambda **options: fonts)


def test_letters_without_a_font_say_what_to_install_and_keep_the_last_output(run_report, no_fonts):
    run_report("Good.\n")
    before = TEX.read_bytes(), PDF.read_bytes()
    result = run_report("가중치\n")
    assert result.exit_code == 2
    assert "pip install 'derive-math[cjk]'" in result.stderr
    assert (TEX.read_bytes(), PDF.read_bytes()) == before


def test_an_emoji_without_a_font_is_named(run_report, no_fonts, pdf_text):
    result = run_report("Done 🚀\n")
    assert result.exit_code == 0
    assert "fonts-noto-color-emoji" in result.stderr
    assert "Done [rocket]" in pdf_text(PDF)


def test_the_same_text_gives_the_same_bytes(tmp_path):
    first, second = (report(RIDGE, tmp_path / folder) for folder in "ab")
    assert first.ok
    assert [file.name for file in first.files] == ["report.tex", "report.pdf"]
    assert [file.read_bytes() for file in first.files] == [file.read_bytes() for file in second.files]


def test_one_bad_file_does_not_stop_the_rest(run_report):
    result = run_report("Words.\n", "missing.md", "wieght-decay", "--format", "tex")
    assert result.exit_code == 2
    assert "missing.md: cannot be read" in result.stderr
    assert "the topics are norms" in result.stderr
    assert TEX.exists()

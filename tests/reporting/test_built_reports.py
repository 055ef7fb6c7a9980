"""The built-in topics, and their copies in reports/."""

from pathlib import Path

import pytest
from click.testing import CliRunner

import derive
from derive.cli.main import cli
from derive.reporting.build import report
from derive.reporting.sources import COLLECTIONS, TOPICS_FOLDER

REPORTS = Path(__file__).parents[2] / "reports"
NAMES = (*COLLECTIONS["handbook"].topics, "handbook")


@pytest.mark.parametrize("topic", ["dpo", "gaussians", "maximum-entropy"])
def test_solved_equations_pass_a_strict_check(topic, tmp_path):
    CliRunner().invoke(cli, ["report", topic, "--format", "md", "-o", str(tmp_path)], catch_exceptions=False)
    results = derive.check_files([tmp_path / f"{topic}.md"])
    assert any(r"\arg\max" in result.latex for result in results if result.verdict in ("proved", "tested"))
    assert [result.latex for result in results if result.fails(strict=True)] == []


def test_the_reports_in_the_repository_are_current(tmp_path):
    result = CliRunner().invoke(cli, ["report", "-o", str(tmp_path)], catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    assert "warning" not in result.stderr
    assert "[7/7] handbook" in result.stderr
    for name in NAMES:
        assert (tmp_path / f"{name}.tex").read_text() == (REPORTS / f"{name}.tex").read_text(), "run `derive report`"
    built, kept = ({path.relative_to(folder) for path in folder.rglob("*.pdf")} for folder in (tmp_path, REPORTS))
    assert built <= kept


@pytest.mark.parametrize("name", [*NAMES, "modern"])
def test_each_compiles_with_no_overfull_line(name, compile_tex):
    assert (REPORTS / f"{name}.tex").read_text().startswith("% !TEX program = pdflatex\n")
    compile_tex(REPORTS / f"{name}.tex")


@pytest.mark.parametrize("topic", ["batch-norm"])
def test_a_modern_topic_is_current_and_reads_back(topic, tmp_path):
    built = report(topic, tmp_path, ["tex", "md"])
    assert built.ok and not built.warnings
    assert built.files[0].read_text() == (REPORTS / f"{topic}.tex").read_text(), "run `derive report modern`"
    assert [result for result in derive.check_files(built.files[1]) if result.fails(strict=True)] == []


def test_results_follow_the_source(tmp_path):
    source = (TOPICS_FOLDER / "weight-decay.md").read_text()
    changed = report(source.replace(r"\frac{\lambda}{2m}", r"\frac{\lambda}{m}"), tmp_path, ["tex"])
    doubled = r"1 - \frac{2\alpha\lambda}{m}"
    assert doubled in changed.files[0].read_text()
    assert doubled not in (REPORTS / "weight-decay.tex").read_text()

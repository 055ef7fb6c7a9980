"""The built-in topics, and their copies in reports/."""

from pathlib import Path

import pytest
from click.testing import CliRunner

from derive.cli.main import cli
from derive.reporting.build import report
from derive.reporting.sources import TOPICS, TOPICS_FOLDER

REPORTS = Path(__file__).parents[2] / "reports"
NAMES = (*TOPICS, "handbook")


def test_the_reports_in_the_repository_are_current(tmp_path):
    result = CliRunner().invoke(cli, ["report", "-o", str(tmp_path)], catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    assert "warning" not in result.stderr
    assert "[7/7] handbook" in result.stderr
    for name in NAMES:
        assert (tmp_path / f"{name}.tex").read_text() == (REPORTS / f"{name}.tex").read_text(), "run `derive report`"
    built, kept = ({path.relative_to(folder) for path in folder.rglob("*.pdf")} for folder in (tmp_path, REPORTS))
    assert built == kept


@pytest.mark.parametrize("name", NAMES)
def test_each_compiles_with_no_overfull_line(name, compile_tex):
    assert (REPORTS / f"{name}.tex").read_text().startswith("% !TEX program = pdflatex\n")
    compile_tex(REPORTS / f"{name}.tex")


def test_results_follow_the_source(tmp_path):
    source = (TOPICS_FOLDER / "weight-decay.md").read_text()
    changed = report(source.replace(r"\frac{\lambda}{2m}", r"\frac{\lambda}{m}"), tmp_path, ["tex"])
    doubled = r"1 - \frac{2\alpha\lambda}{m}"
    assert doubled in changed.files[0].read_text()
    assert doubled not in (REPORTS / "weight-decay.tex").read_text()

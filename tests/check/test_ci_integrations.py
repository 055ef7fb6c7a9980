"""The pytest plugin, and the script of the GitHub Action."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path
from xml.etree import ElementTree

import yaml

ROOT = Path(__file__).parents[2]
PAGE = "Let $y = 2x$.\n\n$1 + 1 = 2$\n\n$1 + 1 = 3$\n\n$\\frac{d}{dx} x^2 = \\unheardof{x}$\n"


def pytest_run(*arguments):
    """With no other plugin, which keeps it quick."""
    environment = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "-p", "derive", "-q", *arguments]
    return subprocess.run(command, capture_output=True, text=True, env=environment, timeout=120)


def test_each_claim_is_a_test(folder):
    folder({"docs/a.md": PAGE, "docs/bad.md": b"\xff", "docs/main.tex": r"\input{part}", "docs/part.tex": "$2 = 2$"})
    run = pytest_run("--derive", "docs", "--junitxml", "out.xml")
    assert "2 failed, 2 passed, 1 skipped" in run.stdout and "--> docs/a.md:5:10" in run.stdout
    names = [case.get("name") for case in ElementTree.parse("out.xml").iter("testcase")]
    assert names[:2] + names[3:] == ["line3-col10", "line5-col10", "error-1", "part.tex-line1-col6"]
    assert "2 failed, 1 passed" in pytest_run("--derive-strict", "docs/a.md").stdout


def test_without_the_flag_the_plugin_loads_nothing(folder):
    test = """
        import sys
        def test_modules():
            ours = {name for name in sys.modules if name.split(".")[0] in ("derive", "sympy", "numpy")}
            assert ours - {"derive.errors"} == {"derive", "derive.testing", "derive.testing.plugin"}
    """
    folder({"a.md": PAGE, "test_a.py": textwrap.dedent(test)})
    assert "1 passed in" in pytest_run().stdout


def test_the_action_passes_its_inputs_as_data(folder, tmp_path):
    script = textwrap.dedent((ROOT / "action.yml").read_text().partition("run: |\n")[2])
    assert "${{" not in script
    odd = "-$(touch made) b.md"
    folder({odd: "$1 + 1 = 3$", "left.md": "$1 + 1 = 3$", "c.md": "$1 = 1$"})
    folder({"derive-venv/bin/derive": f'#!/bin/sh\nexec "{sys.executable}" -m derive "$@"\n'})  # as if installed
    Path("derive-venv/bin/derive").chmod(0o755)
    inputs = {"INPUT_PATHS": f"{odd}\nc.md\n", "INPUT_STRICT": "true", "INPUT_FAIL_UNDER": "90"}
    environment = {**os.environ, **inputs, "PYTHON": "true", "RUNNER_TEMP": str(tmp_path)}
    command = ["bash", "-eo", "pipefail", "-c", script]
    run = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=120)
    annotation, summary = run.stdout.splitlines()
    assert run.returncode == 1 and annotation.startswith(f"::error file={odd},")
    assert summary.startswith("1 proved, 0 tested, 1 wrong") and not Path("made").exists()


def test_pytest_leaves_out_what_the_command_does_and_finds_a_main_file(folder):
    main = r"\documentclass{book}\def\two{2}\input{ch/a}"
    folder({"main.tex": main, "ch/a.tex": r"$\two = 2$", "ch/_build/b.md": PAGE, "ch/_site/c.md": PAGE})
    assert "1 passed in" in pytest_run("--derive", "ch").stdout


def test_the_hook_holds_no_file_to_the_floor(folder, check):
    folder({"pyproject.toml": "[tool.derive]\nfail-under = 90", "a.md": PAGE.replace("= 3", "= 2")})
    [hook] = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    assert (check("a.md").exit_code, check(*hook["entry"].split()[2:], "a.md").exit_code) == (1, 0)

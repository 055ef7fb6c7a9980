import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from derive.cli.main import cli


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty project as the working folder, and a function that writes files into it."""
    (tmp_path / ".git").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    monkeypatch.delenv("GITHUB_WORKSPACE", raising=False)

    def write(files):
        for name, content in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())

    return write


@pytest.fixture
def check(folder):
    def run(*arguments, stdin=None):
        return CliRunner().invoke(cli, ["check", *arguments], input=stdin, catch_exceptions=False)

    return run


@pytest.fixture
def verdicts(check):
    def run(*arguments, stdin=None):
        results = json.loads(check(*arguments, "--format", "json", stdin=stdin).stdout)["results"]
        return [(result["path"], result["line"], result["verdict"]) for result in results]

    return run

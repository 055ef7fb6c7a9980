import os
import re
import shutil
import subprocess

import pytest
from click.testing import CliRunner

from derive.cli.main import cli
from derive.reporting.pdf import Press


def skip_without(what):
    assert os.environ.get("CI") != "true", f"CI must have {what}"
    pytest.skip(f"{what} is not installed")


def need(program):
    if not shutil.which(program):
        skip_without(program)


def need_tex_files(*names):
    need("kpsewhich")
    found = subprocess.run(["kpsewhich", *names], capture_output=True, text=True).stdout
    if missing := [name for name in names if f"/{name}" not in found]:
        skip_without(f"TeX's {missing[0]}")


@pytest.fixture
def korean_font():
    if Press().undrawable("가"):
        skip_without("a Korean font")


@pytest.fixture
def run_report(tmp_path, monkeypatch):
    """Writes `notes.md` in an empty working folder, and runs `derive report` on it."""
    monkeypatch.chdir(tmp_path)

    def run(text, *options, name="notes.md"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return CliRunner().invoke(cli, ["report", name, *options], catch_exceptions=False)

    return run


@pytest.fixture
def pdf_text():
    need("pdftotext")

    def read(path):
        return " ".join(
            subprocess.run(["pdftotext", path, "-"], capture_output=True, check=True).stdout.decode().split()
        )

    return read


@pytest.fixture
def compile_tex(tmp_path):
    """Compiles with the engine that the file asks for, and fails on an error, an overfull line or a missing glyph."""

    def compile_(path):
        engine = path.read_text(encoding="utf-8").split("\n", 1)[0].split()[-1]
        need(engine)
        lists = re.findall(r"\\usepackage(?:\[.*?\])?\{(.*?)\}", path.read_text(encoding="utf-8"))
        need_tex_files(*(f"{name.strip()}.sty" for names in lists for name in names.split(",")))
        out = tmp_path / "compiled"
        out.mkdir(exist_ok=True)
        options = ["-interaction=nonstopmode", "-no-shell-escape", f"-output-directory={out}"]
        done = subprocess.run([engine, *options, path.name], cwd=path.parent, capture_output=True)
        log = (out / f"{path.stem}.log").read_text(errors="replace")
        assert re.findall(r"(?m)^(?:!|Overfull|Missing character).*", log) == []
        assert done.returncode == 0
        return out / f"{path.stem}.pdf"

    return compile_


@pytest.fixture
def pdflatex():
    need("pdflatex")
    need_tex_files("amsmath.sty", "amssymb.sty")

"""The language server under a real client. session.lua does the editing."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

FILES = {
    "main.tex": "\\documentclass{book}\n\\newcommand{\\sq}[1]{#1^2}\n\\begin{document}\\input{chapter}\n",
    "chapter.tex": "😀 é $a^2 + 2ab + b^2 = \\sq{(a - b)}$\n\n",
    "sections.md": "".join(f"# Part\n\n${n} + {n} = {2 * n + n % 2}$\n\n" for n in (1, 2, 3, 4)),
    "hole.md": "A gradient:\n\n$$\n\\begin{aligned}\n\\nabla_w \\|Xw - y\\|^2 &= ?\n\\end{aligned}\n$$\n",
}


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    if not (shutil.which("nvim") or os.environ.get("CI")):
        pytest.skip("needs Neovim")
    folder = tmp_path_factory.mktemp("project")
    for name, text in FILES.items():
        (folder / name).write_text(text, encoding="utf-8")
    homes = dict.fromkeys(("XDG_CACHE_HOME", "XDG_STATE_HOME", "DERIVE_CACHE_DIR"), str(folder / "home"))
    script = Path(__file__).parent / "session.lua"
    command = ["nvim", "--headless", "--clean", "-n", "-c", f"luafile {script}"]
    environment = {**os.environ, **homes, "PYTHON": sys.executable}
    subprocess.run(command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, timeout=300, check=True)
    seen = json.loads((folder / "seen.json").read_text("utf-8"))
    assert "problem" not in seen, seen["problem"]
    return seen


def test_a_chapter_has_its_main_files_macros(seen):
    [alarm] = seen["opened"]
    assert alarm["severity"] == 1 and r"try: \sq{(a + b)}" in alarm["message"]
    assert [alarm["range"][end]["character"] for end in ("start", "end")] == [24, 36]  # the face counts twice
    assert seen["hover"].startswith("wrong") and "a: a scalar" in seen["hover"]


def test_a_fix_goes_inside_the_macros_argument(seen):
    assert seen["fixed"] == {"text": "😀 é $a^2 + 2ab + b^2 = \\sq{(a + b)}$\n", "diagnostics": []}


def test_typing_ends_in_one_alarm_which_a_hint_waives(seen):
    assert [(alarm["range"]["start"]["line"], alarm["code"]) for alarm in seen["typed"]] == [(1, "wrong")]
    assert "% derive: skip: wrong" in seen["hinted"]["text"] and not seen["hinted"]["diagnostics"]


def test_an_unsaved_macro_reaches_the_other_file(seen):
    assert seen["redefined"][0]["range"]["start"]["line"] == 0


def test_a_hole_is_filled_with_steps_that_hold(seen):
    filled = seen["filled"]
    assert "?" not in filled["text"] and filled["text"].count("&=") > 1 and r"2 X^\top (X w - y)" in filled["text"]
    assert not filled["diagnostics"] and filled["hover"].startswith(("proved", "tested"))


def test_the_edited_section_comes_first_and_the_other_alarms_keep_their_steps(seen):
    assert seen["sections"] == [[2, 6, 12]] * 2

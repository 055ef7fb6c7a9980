"""`--add-hints` turns a failing book green, by insertions that readers do not see."""

import ast
import codecs
import json
import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

MARKDOWN = """\
# Sums $1 + 1 = 3$

Text $2 + 2 = 4$, then $2 + 2 = 5$ and
$3 + 3 = 7$ go *on*.

$4 + 4 = 9$ starts a *paragraph*.

$$
5 + 5 = 11
$$

- $6 + 6 = 13$ in a *list*
  > $$7 + 7 = 15$$

a | b
--|--
$8 + 8 = 17$ | $|{-9}| = 8$

```math
(x + 1 = 2
```
"""
LATEX = "Text $2 + 2 = 4$, $2 + 2 = 5$.\n  \\begin{align}\n 3 + 3 &= 7 \\\\\n 4 + 4 &= 9\n\\end{align}\n"
RST = "Text :math:`2 + 2 = 4`,\nthen :math:`2 + 2 = 5`.\n\n.. math::\n\n   3 + 3 = 7\n\n   1 + 1 = 2\n\n   4 + 4 = 9\n"
PYTHON = 'def f():\n    """Text $2 + 2 = 4$.\n\n    And :math:`2 \\\\cdot 2 = 5`.\n    """\ndef g(): "$3 + 3 = 7$"\n'
CELLS = [
    {"cell_type": "code", "source": ["'$1 = 2$'"], "outputs": [{"source": "x"}]},
    {"source": ['é 😀 "quoted"\n', "\n", "$$1 + 1 = 3$$\n", "$2 + 2 = 4$, $2 \\cdot 2 = 5$"], "cell_type": "markdown"},
    {"cell_type": "markdown", "source": "$3 + 3 = 7$"},
]
SAMPLES = {
    "a.md": MARKDOWN.replace("|{-9}|", r"\lvert -9 \rvert"),
    "a.mdx": "Text $2 + 2 = 4$ and $1 + 1 = 3$.\n\n$$3 + 3 = 7$$\n",
    "a.tex": LATEX,
    "a.rst": RST,
    "a.py": PYTHON,
    "a.ipynb": json.dumps({"cells": CELLS}, indent=1),
    "b.ipynb": json.dumps({"cells": CELLS}, ensure_ascii=False),
}


def is_subsequence(short, long):
    remaining = iter(long)
    return all(byte in remaining for byte in short)


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("windows", [False, True])
def test_only_insertions_and_then_green(folder, check, verdicts, name, windows):
    before = SAMPLES[name].encode()
    before = codecs.BOM_UTF8 + before.replace(b"\n", b"\r\n") if windows else before
    folder({name: before})
    Path(name).chmod(0o640)
    proved = [verdict for _, _, verdict in verdicts(name)].count("proved")
    assert check(name).exit_code == 1

    run = check(name, "--add-hints")
    after = Path(name).read_bytes()
    assert run.exit_code == 0 and f"{name}: added" in run.stderr
    assert is_subsequence(before, after) and after.startswith(codecs.BOM_UTF8) == windows
    assert (b"{/* derive" in after) == name.endswith(".mdx")
    assert b": wrong: " in after and Path(name).stat().st_mode & 0o777 == 0o640
    assert not windows or after.count(b"\n") == after.count(b"\r\n")
    assert check(name).exit_code == 0
    assert [verdict for _, _, verdict in verdicts(name)].count("proved") == proved > 0

    check(name, "--add-hints")
    assert Path(name).read_bytes() == after


def test_the_page_and_the_program_are_as_they_were(folder, check):
    folder({name: SAMPLES[name] for name in ("a.md", "a.py")})
    check("--add-hints")

    def page(text):
        html = MarkdownIt().enable("table").render(text)
        return "".join(re.sub("<!--.*?-->", "", html).split())

    assert page(Path("a.md").read_text()) == page(SAMPLES["a.md"])
    assert ast.dump(ast.parse(Path("a.py").read_text())) == ast.dump(ast.parse(PYTHON))


def test_a_new_error_still_fails(folder, check):
    folder({"a.md": "$1 + 1 = 3$\n"})
    check("--add-hints")
    folder({"a.md": Path("a.md").read_text() + "\n$2 + 2 = 5$\n"})
    assert check().exit_code == 1


def test_a_hint_goes_into_the_file_that_holds_the_formula(folder, check):
    folder({"main.tex": r"\def\two{2}\input{part.inc}", "part.inc": r"$\two = 3$"})
    assert check("main.tex", "--add-hints").exit_code == 0
    assert Path("part.inc").read_text().startswith("% derive: skip: wrong")


@pytest.mark.parametrize("name", ["a.tex", "a.md", "a.rst"])
def test_a_hint_waives_only_the_step_that_failed(folder, check, verdicts, name):
    rows = r"\begin{aligned} 1 + 1 &= 2 \\ 2 + 2 &= 5 \\ 3 + 3 &= 6 = 7 \end{aligned}"
    folder({name: f".. math:: {rows}\n" if name == "a.rst" else f"\\[{rows}\\]\n"})
    assert check("--add-hints").exit_code == 0
    text = Path(name).read_text()
    assert re.findall("skip [^:]*", text) == ["skip row 2", "skip row 3, step 2"]
    assert [verdict for _, _, verdict in verdicts()] == ["proved", "unchecked", "proved", "unchecked"]
    folder({name: text.replace("&= 2", "&= 3")})
    assert check().exit_code == 1


def test_a_hint_keeps_the_fix_and_is_reported_once_it_is_not_needed(folder, check):
    folder({"a.md": "$$(a+b)^2 = a^2 - 2ab + b^2$$\n"})
    assert "warning" not in check("--add-hints").stderr
    assert "try a² + 2ab + b²" in Path("a.md").read_text()
    folder({"a.md": Path("a.md").read_text().replace("- 2ab", "+ 2ab")})
    run = check()
    assert run.exit_code == 0 and run.stderr.startswith('warning: a.md:1:1: this "skip" hint is not needed')

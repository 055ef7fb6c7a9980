"""The cache changes no verdict, and one that cannot be used costs only time."""

import os
import pickle
import random
import sqlite3
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from derive.running import cache, steps
from derive.running.cache import Cache, cache_file

# Each line of each file is one of these. None of an included file's is no file at all.
LINES = {
    "macros.tex": [[r"\def\k{2}", r"\def\k{3}"], [r"\newcommand{\sq}[1]{#1^2}", r"\newcommand{\sq}[1]{#1^3}", ""]],
    "part.tex": [["Let $y = \\k x$.", "Let $y = x^2$.", ""], ["Let $x > 0$.", "Let $x < 0$.", r"\input{more}"]],
    "more.tex": [["$z = y + 1$", "$z = 2$", None]],
    "main.tex": [
        [r"\documentclass{article}\input{macros}\begin{document}"],
        [r"Let $A, B \in \mathbb{R}^{n \times n}$.", r"Let $A, B \in \mathbb{R}$.", "Let $A$ be symmetric."],
        [r"\input{part}", r"\begin{lemma}\input{part}\end{lemma}"],
        ["", r"\section{Next}", "Some words.\n\nAnd more."],
        [r"\[ \frac{dy}{dx} = 2 \]", r"\[ \frac{dy}{dx} = 2x \]"],
        ["", "% derive: skip", "% derive: claim", "% derive: reset"],
        [r"\[ \sqrt{\sq{x}} = x \]"],
        [r"\[ (AB)^\top = B^\top A \]", r"\[ (A + B)^2 = A^2 + 2AB + B^2 \]"],
        [r"\[ z - 1 = y = \k x \]"],
    ],
    "_config.yml": [[r"macros: {h: '\frac12'}", r"macros: {h: '\frac13'}", None]],
    "page.md": [[r"$$\h + \h = 1$$", r"$$\h + \h + \h = 1$$"]],
}


def test_cached_and_fresh_verdicts_agree_after_random_edits(folder, check):
    generator = random.Random(0)
    chosen = {name: [options[0] for options in lines] for name, lines in LINES.items()}
    places = [(name, number) for name, lines in LINES.items() for number in range(len(lines))]
    outputs = set()
    for _ in range(16):
        for name, lines in chosen.items():
            Path(name).unlink(missing_ok=True)
            folder({} if None in lines else {name: "\n\n".join(lines)})
        arguments = ("main.tex", "page.md", "--format", "json")
        fresh = check(*arguments, "--no-cache").stdout
        assert check(*arguments).stdout == fresh == check(*arguments).stdout, chosen
        outputs.add(fresh)
        for name, number in generator.sample(places, 2):
            chosen[name][number] = generator.choice(LINES[name][number])
    assert len(outputs) > 8


@pytest.fixture
def checked(monkeypatch):
    """The steps that are really checked."""
    seen, real = [], steps.check
    monkeypatch.setattr(steps, "check", lambda step: seen.append(step.latex) or real(step))
    return seen


def test_only_what_an_edit_touches_is_checked_again(folder, check, checked):
    text = "# One\n\n$1 + 1 = 2$\n\n# Two\n\nSo $2 + 2 = 4$.\n\n# Three\n\n$3 + 3 = 6$"
    folder({"a.md": text})
    check()
    folder({"a.md": "\n\n" + text.replace("= 4", "= 5")})
    del checked[:]
    assert "a.md:9:" in check().stdout and checked == ["2 + 2 = 5"]


def test_no_cache_neither_reads_nor_writes(folder, check, checked):
    folder({"a.md": "$1 + 1 = 2$"})
    check("--no-cache")
    assert not cache_file().exists()
    check()
    check("--no-cache")
    assert len(checked) == 3


class Harmful:
    def __reduce__(self):
        return os.mkdir, ("ran",)


@pytest.mark.parametrize("damage", ["file", "folder", b"junk", pickle.dumps(Harmful()), b"[[1, 2]]", b"{}"])
def test_a_damaged_cache_costs_only_time(folder, check, damage):
    folder({"a.md": "$1 + 1 = 3$"})
    expected = check().output
    if damage == "file":
        cache_file().write_bytes(b"no database" * 100)
    elif damage == "folder":
        cache_file().unlink()
        cache_file().mkdir()
    else:
        with closing(sqlite3.connect(cache_file())) as database, database:
            assert database.execute("UPDATE entries SET data = ?", [zlib.compress(damage)]).rowcount
    assert check().output == check().output == expected and not Path("ran").exists()


def test_it_is_bounded_and_safe_under_several_writers(monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 200_000)

    def write(writer):
        with closing(Cache(cache_file())) as own:
            for number in range(200):
                own.put(f"{writer} {number}", os.urandom(1000).hex())
                own.write()

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(write, range(3)))
    with closing(sqlite3.connect(cache_file())) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert 20 < database.execute("SELECT count(*) FROM entries").fetchone()[0] < 200
    assert cache_file().stat().st_size < 250_000

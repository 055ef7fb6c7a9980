"""`derive check`: what it reads, what it prints, and how it exits."""

import codecs
import json
import ntpath
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from derive.checking.result import Outcome, Result
from derive.checking.session import Session
from derive.render import github

TRUE = "$(a+b)^2 = a^2 + 2ab + b^2$\n"
FALSE = "$(a+b)^2 = a^2 - 2ab + b^2$\n"
UNKNOWN = r"$\frac{d}{dx} x^2 = \unheardof{x}$" + "\n"


def test_quiet_when_all_is_well(folder, check):
    folder({"a.md": TRUE})
    run = check("a.md")
    assert (run.exit_code, run.stderr) == (0, "")
    assert run.stdout == "1 proved, 0 tested, 0 wrong, 0 conditional, 0 unchecked, 0 defined, 0 assumed\n"
    assert "a.md:1:12: proved" in check("a.md", "-v").stdout


def test_a_wrong_step_is_quoted_with_a_caret_at_its_fix(folder, check):
    folder({"a.md": "# Squares\n\n제곱: " + FALSE})
    run = check("a.md")
    headline, arrow, _, source, caret, example, *_ = run.stdout.splitlines()
    assert run.exit_code == 1
    assert headline.startswith("wrong: ") and arrow == "  --> a.md:3:16"
    assert source == " 3 | 제곱: " + FALSE.strip()
    assert caret.index("^") == source.index("-") + 2  # each syllable takes two columns
    assert '"+"' in caret and example.startswith("   = at ")


def test_json(folder, check):
    folder({"a.md": TRUE + "\n" + FALSE})
    answer = json.loads(check("a.md", "--format", "json").stdout)
    true, false = answer["results"]
    assert (true["fix"], true["counterexample"], true["condition"], true["fails"]) == (None, None, None, False)
    assert (false["path"], false["line"], false["column"], false["end_line"]) == ("a.md", 3, 12, 3)
    assert false["fix"].replace(" ", "") == "a^2+2ab+b^2"
    assert {verdict: count for verdict, count in answer["summary"].items() if count} == {"proved": 1, "wrong": 1}


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["-e", "-(a - b) = b - a"], 0),
        (["-e", "1 + 1 = 2", "-e", "1 + 1 = 3"], 1),
        (["-e", "y = 2x", "--let", "y = x + x"], 0),
        (["-e", UNKNOWN.strip("$\n")], 1),
        (["-e", "1 = 1", "--let", "x = (1"], 2),
        (["-e", ""], 1),
        (["-e", "x + x = ?"], 2),
        (["--fail-under", "101"], 2),
        (["--fail-under", "nan"], 2),
        (["-j", "0"], 2),
        (["-e", "1 = 1", "--add-hints"], 2),
    ],
)
def test_exit_status(check, arguments, status):
    assert check(*arguments).exit_code == status


def test_let_applies_to_files(folder, verdicts):
    folder({"a.md": r"$\frac{dy}{dx} = 2x$"})
    [(path, _, verdict)] = verdicts("a.md", "--let", "y = x^2")
    assert path == "a.md" and verdict in ("proved", "tested")


def test_standard_input(verdicts):
    assert verdicts("-", stdin="\n" + FALSE) == [("<stdin>", 2, "wrong")]
    assert verdicts("-", stdin="\\documentclass{article}\n% " + FALSE + TRUE) == [("<stdin>", 3, "proved")]


def test_strict_and_the_floor(folder, check):
    folder({"a.md": TRUE + "\n" + UNKNOWN})
    assert [check(*options).exit_code for options in ([], ["--strict"], ["--fail-under", "50"])] == [0, 1, 0]
    run = check("--fail-under", "51")
    assert run.exit_code == 1 and "1 of 2 claims were decided (50%)" in run.stderr


def test_unreadable_files_are_named_and_the_rest_checked(folder, check):
    folder({"latin.md": "ok\ncafé $1 = 1$".encode("latin-1"), "wide.md": TRUE.encode("utf-16"), "z.md": FALSE})
    run = check("absent.md", "latin.md", "wide.md", "z.md")
    assert run.exit_code == 2 and "z.md:1:" in run.stdout
    absent, latin, wide = run.stderr.splitlines()
    assert absent == "error: absent.md: cannot be read: No such file or directory"
    assert latin == "error: latin.md:2: the file is not UTF-8 text (byte 0xe9); save it as UTF-8"
    assert "wide.md:1: the file is not UTF-8" in wide


def test_a_folder_is_walked_in_order_without_what_is_not_the_authors(folder, verdicts):
    left_out = ["a.txt", ".hidden/a.md", "node_modules/a.md", "env/a.md", "drafts/a.md", "d/old.md", "d/e/x.md"]
    folder(dict.fromkeys([*left_out, "d/b.md", "d/a.tex", "z.md"], TRUE) | {"env/pyvenv.cfg": ""})
    found = verdicts(".", "z.md", "--exclude", "drafts/", "--exclude", "old.*", "--exclude", "d/**/e")
    assert [path for path, _, _ in found] == ["z.md", "d/a.tex", "d/b.md"]


def test_a_file_that_another_takes_in_is_checked_once_in_its_scope(folder, verdicts):
    folder({"chapter.tex": r"$\two + 1 = 3$", "main.tex": r"\def\two{2}\input{chapter}"})
    assert verdicts() == [("chapter.tex", 1, "proved")]


def test_settings(folder, check, verdicts, monkeypatch):
    settings = '[tool.derive]\npaths = ["docs"]\nexclude = ["docs/old.md"]\nstrict = true'
    folder({"pyproject.toml": settings, "docs/a.md": UNKNOWN, "docs/old.md": FALSE, "other.md": FALSE})
    assert verdicts() == [("docs/a.md", 1, "unchecked")]
    assert (check().exit_code, check("--no-strict").exit_code) == (1, 0)
    assert (check("docs/old.md").exit_code, check("docs/old.md", "--force-exclude").exit_code) == (1, 0)
    monkeypatch.chdir("docs")
    assert verdicts() == [("a.md", 1, "unchecked")]


@pytest.mark.parametrize(
    ("line", "message"),
    [("stict = true", 'no setting "stict"'), ('exclude = "old"', "must be a list"), ("strict =", "not TOML")],
)
def test_bad_settings(folder, check, line, message):
    folder({"pyproject.toml": f"[tool.derive]\n{line}"})
    run = check()
    assert run.exit_code == 2 and "pyproject.toml" in run.stderr and message in run.stderr


MARKDOWN = (
    "---\ntitle: Sums\n---\n# Squares\n\nLet $x \\in \\mathbb{R}^n$.\n\n```\n$1 = 2$\n```\n\n"
    "$$\n\\|2x\\|^2 = 4 x^\\top x\n= 2 \\|x\\|^2\n$$\n\n<!-- derive: skip -->\n$1 = 2$\n"
)
LATEX = "\\newcommand{\\sq}[1]{#1^2} % note\n\\begin{align}\n\\sq{(2a)} &= 4 \\sq a \\\\\n&= 2 a^2\n\\end{align}\n"


@pytest.mark.parametrize(("suffix", "text"), [("md", MARKDOWN), ("tex", LATEX)])
def test_files_as_people_save_them(folder, verdicts, suffix, text):
    saved = codecs.BOM_UTF8 + text.replace("\n", "\r\n").replace(" ", "\u00a0").encode()
    folder({f"plain.{suffix}": text, f"résumé 1/노트.{suffix}": saved})
    plain = [found[1:] for found in verdicts(f"plain.{suffix}")]
    assert [verdict for _, verdict in plain].count("wrong") == 1
    assert [found[1:] for found in verdicts("résumé 1")] == plain


def test_github_annotations_and_summary(folder, check, monkeypatch):
    folder({"a,b:c.md": r"$50\% + |{-1}| = 3$" + "\n\n" + FALSE * 11})
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.txt")
    *annotations, _ = check("--format", "github").stdout.splitlines()
    assert len(annotations) == 12
    assert annotations[0].startswith("::error file=a%2Cb%3Ac.md,line=1,endLine=1,col=18,endColumn=19,title=derive%3A ")
    assert r"%0A50\%25 + " in annotations[0]
    rows = [row for row in Path("summary.txt").read_text().splitlines() if "| wrong |" in row]
    assert [row.replace(r"\|", "").count("|") for row in rows] == [5] * 12


@pytest.mark.parametrize("style", ["text", "json", "github"])
def test_a_documents_text_stays_text(folder, check, style):
    folder({"::warning::\x1b[2J\n::error::.md": "\x1b]0;title\x07 ##[error] \u202e $1 + 1 = 3$ $1 = 1$"})
    run = check("-v", "--format", style)
    assert run.exit_code == 1
    assert not {"\x1b", "\x07", "\u202e"} & set(run.output) and "##[" not in run.output
    assert sum(line.lstrip().startswith("::") for line in run.output.splitlines()) == (style == "github")


@pytest.mark.parametrize("arguments", [["--help"], ["check", "prose.md"], ["check", "code.md"]])
def test_nothing_heavy_is_imported_without_maths(folder, arguments):
    folder({"prose.md": "Only words.", "code.md": "```\n$ ls\n```"})
    command = [sys.executable, "-X", "importtime", "-m", "derive", *arguments]
    imported = subprocess.run(command, capture_output=True, text=True, check=True, timeout=60).stderr
    assert "derive.cli.main" in imported
    assert [name for name in ("numpy", "sympy", "derive.checking.session") if name in imported] == []


def test_the_summary_says_what_was_not_confirmed(folder, check):
    folder({"a.md": f"${TRUE.strip()}$\n\n" + f"${UNKNOWN.strip()}$\n\n" * 2 + "$$u + v \\le 7$$\n\n$s + t \\le 7$"})
    run = check()
    assert run.stdout.splitlines()[0] == "1 of 4 displayed steps confirmed (25%), 3 undecided:"
    assert [line.split(":")[0].strip() for line in run.stdout.splitlines()[1:3]] == [
        "2 a macro is unknown",
        "1 it was taken as given",
    ]
    [warning] = run.stderr.splitlines()
    assert warning.startswith("warning: a.md:3:") and r"\unheardof is not known, so 2 steps" in warning


def test_suspects_are_listed_likeliest_first_and_a_crash_is_always_shown(folder, check, monkeypatch):
    def settle(session, formula, steps, checker):
        belief = {"a": 0.2, "b": 0.4}.get(formula.latex, 0)
        reason = "it is false" if belief else "internal error, please report it"
        place = (formula.path, *formula.position(0), *formula.position(1))
        return Outcome((Result(*place, formula.latex, "unchecked", reason, suspect=bool(belief), belief=belief),))

    monkeypatch.setattr(Session, "settle", settle)
    folder({"a.md": "$a$\n\n$b$\n\n$c$"})
    assert re.findall(r"--> a.md:(\d)", check().stdout) == ["5"]
    run = check("--suspects")
    assert run.exit_code == 0 and re.findall(r"--> a.md:(\d)", run.stdout) == ["5", "3", "1"]
    assert [one["suspect"] for one in json.loads(check("--format", "json").stdout)["results"]] == [True, True, False]


@pytest.mark.parametrize(
    ("claim", "mended"),
    [
        (r"a^2 + 2ab + b^2 = \sq{a - b}", r"\sq{a + b}"),
        (r"(a + b)^2 = \sq{a} - 2ab + \sq{b}", r"\sq{a} + 2ab + \sq{b}"),
        (r"(a + b)^2 = a^2 + b^2 \less{2ab}", r"a^2 + b^2 + 2ab"),  # the slip is in the macro's own body
        (r"\sq{a} = (\sq{a}", r"(\sq{a})"),
    ],
)
def test_messages_and_edits_are_in_the_authors_own_macros(folder, check, claim, mended):
    folder({"a.tex": "\\def\\sq#1{\\left(#1\\right)^2}\\def\\less#1{- #1}\n" + f"${claim}$"})
    [result] = json.loads(check("--format", "json").stdout)["results"]
    start, edit = result["edit"]["column"] - 2, result["edit"]
    assert result["latex"] == claim and result["fix"].endswith(mended)
    assert claim[:start] + edit["replacement"] + claim[start + edit["length"] :] == claim.split("= ")[0] + "= " + mended


def test_annotations_have_slashes_on_windows_and_on_another_drive(monkeypatch):
    monkeypatch.setattr(github, "os", SimpleNamespace(path=ntpath))
    for path, shown in ((r"C:\repo\docs\a.md", "docs/a.md"), (r"D:\b.md", "D%3A/b.md")):
        assert f"file={shown}," in github.annotation(Result(path, 1, 1, 1, 2, "", "wrong"), False, r"C:\repo")


@pytest.mark.parametrize(
    ("formula", "mended"),
    [
        (r"e = \sum_{j=1}^d w_i c_i", r"\sum_{i=1}^d w_i c_i"),
        (r"u = \arg\max_{t \in T} e^{-g(t)} = \arg\max_{t \in T} g(t)", r"\arg\min_{t \in T} g(t)"),
        (r"m = \frac{1}{S} \sum_{s=1}^s h_s", r"\frac{1}{S} \sum_{s=1}^S h_s"),
        (r"\hat\mu = \frac{1}{N} \sum_{n=1}^N x^{(N)}", r"\frac{1}{N} \sum_{n=1}^N x^{(n)}"),
    ],
)
def test_the_fix_is_what_the_author_would_type(folder, check, formula, mended):
    folder({"a.md": f"$${formula}$$"})
    *_, result = json.loads(check("--format", "json").stdout)["results"]
    assert (result["verdict"], result["fix"]) == ("wrong", mended)

"""Small documents in cases/, each after a line `=== name`, with the wanted verdict at the end of a line.

A line with no mark must raise no alarm. To test a new notation or a fixed fault, add a document there.
"""

import re
from collections import defaultdict
from pathlib import Path

import pytest

import derive

PASSES, ALARMS = {"proved", "tested"}, {"wrong", "conditional"}
WANTED = {
    "holds": lambda got: got & PASSES and not got & ALARMS,
    "proved": lambda got: "proved" in got and not got & ALARMS,
    "wrong": lambda got: "wrong" in got,
    "conditional": lambda got: "conditional" in got,
    "fails": lambda got: got & ALARMS,
    "unproven": lambda got: not got & PASSES,
    "quiet": lambda got: not got & (PASSES | ALARMS),
    "any": lambda got: True,
    "": lambda got: not got & ALARMS,
}


def documents():
    for path in sorted((Path(__file__).parent / "cases").glob("*.txt")):
        _, *parts = re.split(r"^=== (\S+)\n", path.read_text(encoding="utf-8"), flags=re.MULTILINE)
        for name, text in zip(parts[::2], parts[1::2], strict=True):
            yield pytest.param(name, text, id=f"{path.stem}/{name}")


@pytest.mark.parametrize(("name", "text"), list(documents()))
def test_each_line_gets_its_verdict(name, text, tmp_path):
    lines = [line.partition(" ⟵ ") for line in text.splitlines()]
    (tmp_path / name).write_text("".join(f"{line}\n" for line, _, _ in lines), encoding="utf-8")
    results = derive.check_files([tmp_path / name])
    got = defaultdict(set)
    for result in results:
        got[result.line].add(result.verdict)
    assert not [result.reason for result in results if "internal error" in result.reason]
    assert not [
        (number, mark, got[number]) for number, (_, _, mark) in enumerate(lines, 1) if not WANTED[mark](got[number])
    ]


def test_a_pass_that_leaps_over_a_side_names_where_it_starts():
    slip, leap = derive.check(r"(a + b)^2 = a^2 + b^2 = b^2 + 2ab + a^2")
    assert (slip.verdict, leap.verdict) == ("wrong", "proved")
    assert "from (a + b)^2 and not from the side just before" in leap.reason


@pytest.mark.parametrize(
    ("latex", "mended"),
    [
        (r"p = \sum_{i=1}^K a_k", r"\sum_{k=1}^K a_k"),
        (r"L = \sum_{i=1}^n (y_j - a x_j)^2", r"\sum_{j=1}^n (y_j - a x_j)^2"),
        (r"s_i = \sum_{j=1}^n a_i b_i", r"\sum_{j=1}^n a_j b_j"),
    ],
)
def test_a_stray_index_is_mended_by_the_smaller_edit(latex, mended, tmp_path):
    (tmp_path / "page.md").write_text(f"$${latex}$$\n", encoding="utf-8")
    assert [result.fix.latex for result in derive.check_files([tmp_path / "page.md"])] == [mended]

from pathlib import Path


def test_changes_are_grouped_by_kind(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    from benchmarks.primer import report

    def results(*rows):
        common = {"path": "a.md", "cell": None, "latex": "x = y", "reason": "", "fix": None}
        return [{**common, "line": line, "column": column, "verdict": verdict} for line, column, verdict in rows]

    old = results((1, 1, "proved"), (1, 9, "wrong"), (2, 1, "tested"), (3, 1, "assumed"))
    new = results((1, 9, "wrong"), (2, 4, "tested"), (3, 1, "wrong"))
    assert report(old, new, limit=0).splitlines()[-3:] == [
        "     1 new alarms (1 assumed → wrong)",
        "     1 lost passes (1 proved → nothing)",
        "4 results before, 3 after",
    ]

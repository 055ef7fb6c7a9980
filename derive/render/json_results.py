"""Verdicts as JSON."""

import json
from collections.abc import Sequence

from derive.checking.result import Result
from derive.render.coverage import Coverage
from derive.render.findings import Tally


def _entry(result: Result, strict: bool) -> dict[str, object]:
    fix = result.fix
    return {
        "path": result.path,
        "cell": result.cell,
        "line": result.line,
        "column": result.column,
        "end_line": result.end_line,
        "end_column": result.end_column,
        "latex": result.latex,
        "verdict": result.verdict,
        "reason": result.reason,
        "counterexample": result.counterexample,
        "fix": fix and fix.latex,
        "edit": fix
        and {
            "line": fix.line,
            "column": fix.column,
            "length": fix.span[1] - fix.span[0],
            "replacement": fix.replacement,
            "message": fix.message,
        },
        "condition": result.condition,
        "reading": result.reading,
        "assumptions": result.assumptions,
        "waived": result.waived,
        "suspect": result.suspect,
        "belief": result.belief,
        "signals": result.signals,
        "display": result.display,
        "premises": [{"latex": one.latex, "path": one.path, "line": one.line} for one in result.premises],
        "types": dict(result.types),
        "fails": result.fails(strict),
    }


def as_json(results: list[Result], errors: Sequence[str], warnings: Sequence[str], strict: bool = False) -> str:
    """One result a line, in ASCII, so that it is safe in any terminal and encoding, and diffs well."""
    tally, coverage = Tally.of(results, strict), Coverage.of(results)
    entries = ",".join(f"\n  {json.dumps(_entry(result, strict))}" for result in results)
    rest = {
        "summary": tally.counts,
        "percent_decided": tally.percent_decided,
        "displayed_steps": {"all": coverage.steps, "confirmed": coverage.confirmed, "undecided": coverage.undecided},
        "errors": errors,
        "warnings": warnings,
    }
    fields = "".join(f',\n "{name}": {json.dumps(value)}' for name, value in rest.items())
    return f'{{"results": [{entries}]{fields}}}'.replace("##", r"#\u0023")  # `##[` is a command to a CI log

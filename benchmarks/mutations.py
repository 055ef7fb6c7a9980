"""Break confirmed formulas of real pages by one seeded edit each, and count how many the checker then fails.

python -m benchmarks.mutations FOLDER [COUNT] [SEED]

The edits are made on the text, by rules that share nothing with the checker's own search for a near miss.
"""

import random
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from derive.checking.result import Result
from derive.checking.session import Session
from derive.documents.discovery import is_document
from derive.documents.load import load_document
from derive.documents.model import Formula

PASSING = ("proved", "tested")
TRANSPOSE = r"\^(?:\\top\b|T\b|\{\\top\}|\\mathrm\{T\})"
INEQUALITY = re.compile(r"(?:\\[lg]eq?(?:slant)?|[<>])(?=[\s&]*$)")
REVERSED = str.maketrans({"<": ">", ">": "<"})


@dataclass(frozen=True)
class Confirmed:
    before: Session
    formula: Formula
    result: Result


@dataclass(frozen=True)
class Broken:
    step: Confirmed
    kind: str
    latex: str  # the whole formula


def confirmed_steps(folder: Path) -> Iterator[Confirmed]:
    """Each step that was confirmed, with the scope as it stood before its formula."""
    for path in sorted(filter(is_document, folder.rglob("*"))):
        session = Session()
        before = session.copy()
        for formula, outcome in session.read_document(load_document(path)):
            if not any(result.fails() for result in outcome.results):
                yield from (Confirmed(before, formula, one) for one in outcome.results if one.verdict in PASSING)
            before = session.copy()


def edits(side: str) -> dict[str, list[str]]:
    def swaps(pattern: str, change: Callable[[str], str]) -> list[str]:
        return [side[: at.start()] + change(at[0]) + side[at.end() :] for at in re.finditer(pattern, side)]

    found = {
        "sign": swaps(r"[+-]", lambda sign: "-" if sign == "+" else "+"),
        "number": swaps(r"(?<![\d.])(?<![fb]\{)[1-8](?![\d.])", lambda digit: str(int(digit) + 1)),
        "power dropped": swaps(r"\^(?:2|\{2\})", lambda _: ""),
        "transpose dropped": swaps(TRANSPOSE, lambda _: ""),
        "factor": [] if side[0].isdigit() or side[0] in "-." else [f"2 {side}"],
    }
    return {kind: sides for kind, sides in found.items() if sides}


def broken(step: Confirmed, generator: random.Random) -> Broken | None:
    """An inequality is turned round, since most other edits leave it true. An edit that keeps the value is no use."""
    start, end = step.result.span
    head, side, tail = step.formula.latex[:start], step.formula.latex[start:end], step.formula.latex[end:]
    if step.result.latex.startswith("0 =") or r"\propto" in step.result.latex:
        return None  # any multiple is as true
    if sign := INEQUALITY.search(head):
        other = sign[0].translate(REVERSED) if len(sign[0]) == 1 else r"\ge" if sign[0][1] == "l" else r"\le"
        return Broken(step, "direction", f"{head[: sign.start()]}{other} {head[sign.end() :]}{side}{tail}")
    if not (choices := edits(side)):
        return None
    kind = generator.choice(sorted(choices))
    new = generator.choice(choices[kind])
    same = step.before.copy().read(replace(step.formula, latex=f"0 + {side} = {new}"), as_claim=True).results
    if same and all(result.verdict in PASSING and not result.reading for result in same):
        return None
    return Broken(step, kind, head + new + tail)


def outcome_of(case: Broken) -> tuple[str, Result | None]:
    results = case.step.before.copy().read(replace(case.step.formula, latex=case.latex)).results
    own = min(results, key=lambda result: abs(result.span[0] - case.step.result.span[0]), default=None)
    if any(result.fails() for result in results):
        return "failed", own
    return "unchecked" if own is None else "passed" if own.verdict in PASSING else own.verdict, own


def main(folder: str, count: str = "200", seed: str = "0") -> None:
    generator = random.Random(int(seed))
    steps = list(confirmed_steps(Path(folder)))
    generator.shuffle(steps)
    cases = filter(None, (broken(step, generator) for step in steps))
    tallies: dict[str, Counter[str]] = {"equations": Counter(), "inequalities": Counter()}
    for _, case in zip(range(int(count)), cases, strict=False):
        outcome, own = outcome_of(case)
        tallies["inequalities" if case.kind == "direction" else "equations"][outcome] += 1
        if outcome != "failed" and own:
            print(f"{own.path}:{own.line}: {case.kind}: {outcome}: {' '.join(own.latex.split())}\n    {own.reason}")
    for kind, tally in tallies.items():
        print(f"{kind}: {tally['failed']} of {tally.total()} now fail, and {tally['passed']} pass: {dict(tally)}")


if __name__ == "__main__":
    main(*sys.argv[1:])

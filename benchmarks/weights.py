"""Fit the weights of the signals to labelled steps, and say how they do on a source that was left out.

python -m benchmarks.weights [--write]
"""

import csv
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from derive.checking.belief import signals

STEPS = Path(__file__).with_name("signals.tsv")
TABLE = Path(signals.__file__).with_name("weights.toml")
SHRINKAGE = 0.1
FOR = {signal.__name__ for signal in (*signals.GROUNDS, *signals.SUPPORT)} | {
    "has_a_stray_index",
    "an_edit_makes_it_fit",
    "shapes_are_all_declared",
}


@dataclass(frozen=True)
class Steps:
    shown: np.ndarray  # a row for each kind of step: 1, and then whether it has each signal
    offset: np.ndarray  # from the signals whose weights are set
    is_mistake: np.ndarray
    count: np.ndarray
    source: np.ndarray
    is_pinned: np.ndarray  # a small case, which must keep its verdict


def read_steps(names: list[str], given: dict[str, float]) -> Steps:
    with STEPS.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    found = [set(row["signals"].split()) for row in rows]
    return Steps(
        np.array([[1.0, *(name in own for name in names)] for own in found]),
        np.array([sum(given.get(name, 0) for name in own) for own in found]),
        np.array([row["label"] == "mistake" for row in rows]),
        np.array([float(row["count"]) for row in rows]),
        np.array([row["source"] for row in rows]),
        np.array([row["kind"] == "case" for row in rows]),
    )


def fit(steps: Steps, signs: np.ndarray, used: np.ndarray, alarm: float) -> np.ndarray:
    """Logistic regression in which each weight keeps its sign. A pinned step counts for more until it is right."""
    shown, offset, is_mistake = steps.shown[used], steps.offset[used], steps.is_mistake[used]
    count, weights = steps.count[used].copy(), np.zeros(len(signs))
    for _ in range(40):
        for column in np.tile(np.arange(len(signs)), 30):
            belief = 1 / (1 + np.exp(-(shown @ weights + offset)))
            shrinkage = SHRINKAGE * bool(column)
            slope = shown[:, column] @ (count * (belief - is_mistake)) + shrinkage * weights[column]
            curvature = shown[:, column] @ (count * belief * (1 - belief)) + SHRINKAGE
            moved = weights[column] - np.clip(slope / curvature, -1, 1)
            weights[column] = moved if moved * signs[column] >= 0 else 0
        margin = (shown @ weights.round(1) + offset - alarm) * np.where(is_mistake, 1, -1)
        if not (missed := steps.is_pinned[used] & (margin < 0.05)).any():
            break
        count[missed] *= 1.5
    return weights.round(1)


def main() -> None:
    table = tomllib.loads(TABLE.read_text(encoding="utf-8"))
    names, alarm = list(table["fitted"]), table["alarm"]
    steps = read_steps(names, table["set"])
    signs = np.array([0, *(1 if name in FOR else -1 for name in names)])
    weights = fit(steps, signs, np.ones(len(steps.count), bool), alarm)
    unseen = np.full(len(steps.count), -np.inf)
    for source in sorted(set(steps.source[~steps.is_pinned])):
        own = steps.source == source
        unseen[own] = (steps.shown @ fit(steps, signs, ~own, alarm) + steps.offset)[own]
    mistakes = steps.count[steps.is_mistake & ~steps.is_pinned].sum()
    print(f"Each source left out in turn, of {mistakes:.0f} mistakes:")
    for threshold in (alarm + 1, alarm, alarm - 1, table["suspect"]):
        real, false = (steps.count[(unseen >= threshold) & (steps.is_mistake == own)].sum() for own in (True, False))
        print(f"  from {threshold:4.1f}: {real:.0f} mistakes, and {false:.0f} steps that are none")
    print("Worth nothing:", *(name for name, weight in zip(names, weights[1:], strict=True) if abs(weight) < 0.2))
    if "--write" in sys.argv:
        fitted = dict(zip(("prior", *names), weights + 0.0, strict=True))
        lines = TABLE.read_text(encoding="utf-8").splitlines()
        keys = (line.partition(" ")[0] for line in lines)
        new = (f"{key} = {fitted[key]}" if key in fitted else line for key, line in zip(keys, lines, strict=True))
        TABLE.write_text("\n".join(new) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()

"""How series are told apart: by colour, and for a page printed in grey, by dashes and the shapes of dots too."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from derive.reporting.figures.drawing import Pen, Series

# The counts have no common factor, so no two of the first thirty styles are alike.
COLOURS = ("#0b4f8a", "#d55e00", "#00805e", "#222222", "#b0569a", "#a07c00")
DASHES = ("solid", (0, (5, 2.2)), (0, (1.2, 1.8)), (0, (6, 1.8, 1.2, 1.8)), (0, (9, 3)))
DOTS = (("o", 3.8), ("s", 3.4), ("^", 4.6), ("D", 3.3), ("v", 4.6))  # each shape, with its size


@dataclass(frozen=True, slots=True)
class Style:
    pen: Pen
    number: int = 0

    def look(self, is_lone: bool = False) -> dict[str, Any]:
        """For Matplotlib. A stroke that is a lone point shows as a dot."""
        dot, size = DOTS[self.number % len(DOTS)]
        return {
            "color": {"faint": "#8c8c8c", "named": "#000"}.get(self.pen, COLOURS[self.number % len(COLOURS)]),
            "linestyle": "none" if self.pen in ("dots", "named") else DASHES[self.number % len(DASHES)],
            "linewidth": {"faint": 0.5, "steps": 0.8}.get(self.pen, 1.2),
            "marker": dot if is_lone or self.pen not in ("line", "faint") else "none",
            "markersize": size,
            "markeredgewidth": 0,
            "zorder": 3 if self.pen == "named" else 2,
        }


def styles_for(panels: Sequence[Sequence[Series]]) -> list[list[Style]]:
    """A label has the same style in every panel, where that leaves the panel's series distinct."""
    known: dict[tuple[str, Pen], int] = {}
    found = []
    for series in panels:
        styles: list[Style] = []
        for one in series:
            group = one.pen if one.pen in ("faint", "named") else ""
            peers = {
                style.number for style in styles if (style.pen if style.pen in ("faint", "named") else "") == group
            }
            number = known.get((one.label, one.pen), -1) if one.label else -1
            if number < 0 or number in peers:
                number = known[one.label, one.pen] = min(set(range(len(series) + 1)) - peers)
            styles.append(Style(one.pen, 0 if one.pen == "named" else number))
        found.append(styles)
    return found

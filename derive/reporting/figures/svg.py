"""Panels drawn by Matplotlib. Lengths are in points."""

import math
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import offset_copy

from derive.errors import DeriveError
from derive.reporting.figures.canvas import Canvas
from derive.reporting.figures.drawing import Axis, Panel, Series
from derive.reporting.figures.labels import MAX_LABEL, label_width
from derive.reporting.figures.numbers import short
from derive.reporting.figures.pens import Style, styles_for

WIDTH = 450
LONE_WIDTH = 320  # of a panel that has its row to itself
FRAME_HEIGHT = {1: 150, 2: 125, 3: 105}  # by the number of panels in a row
PLANE_HEIGHT = 175
LONGEST_PLANE = 3  # a plane that would be thinner than this gives up its equal scales
LABEL_SIZE, TICK_SIZE = 9.5, 8.5
BESIDE_FRAME, BELOW_FRAME, TITLE, LEGEND_LINE, LEGEND_SAMPLE = 45, 33, 12, 13, 36
TICK_GAP = 24
LARGEST = 1e150

_LOOK = {
    **{"font.size": TICK_SIZE, "text.parse_math": False, "svg.hashsalt": "derive", "lines.scale_dashes": False},
    **{"axes.edgecolor": "#333", "axes.linewidth": 0.5, "axes.grid": True, "axes.axisbelow": True, "axes.titlepad": 5},
    **{"grid.color": "#e4e4e4", "grid.linewidth": 0.4, "xtick.major.size": 0, "ytick.major.size": 0},
    **{"legend.frameon": False, "legend.borderpad": 0, "legend.borderaxespad": 0, "legend.handlelength": 2.6},
    **{"legend.handletextpad": 0.5, "legend.columnspacing": 1.2, "legend.labelspacing": 0.4},
}

Legend = list[tuple[str, Style]]


def svg(panels: Sequence[Panel]) -> bytes:
    # Where labels leave no room, Matplotlib warns and keeps its first layout, which will do.
    with matplotlib.style.context(["default", _LOOK]), warnings.catch_warnings(action="ignore"):
        return Canvas(_figure(panels)).svg()


def _figure(panels: Sequence[Panel]) -> Figure:
    columns = 2 if len(panels) == 4 else min(len(panels), 3)
    rows, cell = math.ceil(len(panels) / columns), min(WIDTH / columns, LONE_WIDTH)
    styles = styles_for([panel.series for panel in panels])
    legends = [_entries(panel.series, own) for panel, own in zip(panels, styles, strict=True)]
    is_shared = len(panels) > 1 and all(legend == legends[0] for legend in legends)
    room = WIDTH if is_shared else cell - BESIDE_FRAME / 2
    legend_height = LEGEND_LINE * max(math.ceil(len(legend) / _columns(legend, room)) for legend in legends)
    limits = [_limits(panel) for panel in panels]
    frames = [_frame(panel, ends, cell - BESIDE_FRAME, columns) for panel, ends in zip(panels, limits, strict=True)]
    row_height = max(height for _, height in frames) + BELOW_FRAME + 6 + TITLE * any(panel.title for panel in panels)
    height = rows * row_height + legend_height * (1 if is_shared else rows)
    figure = Figure((WIDTH / 72, height / 72), dpi=72)
    inset = (1 - cell * columns / WIDTH) / 2
    figure.set_layout_engine("constrained", rect=(inset, 0, 1 - 2 * inset, 1))
    for number, panel in enumerate(panels):
        axes = figure.add_subplot(rows, columns, number + 1)
        _draw(axes, panel, styles[number], limits[number], frames[number])
        if legends[number] and not is_shared:
            below = offset_copy(axes.transAxes, figure, y=-BELOW_FRAME, units="points")
            axes.legend(
                **_legend(legends[number], room), loc="upper center", bbox_to_anchor=(0.5, 0), bbox_transform=below
            )
    if legends[0] and is_shared:
        figure.legend(**_legend(legends[0], room), loc="outside lower center")
    return figure


def _limits(panel: Panel) -> tuple[tuple[float, float], tuple[float, float]]:
    """Of each axis, in powers of ten if it is logarithmic."""
    points = [point for series in panel.series for stroke in series.strokes for point in stroke]
    has_dots = any(series.pen != "line" for series in panel.series)
    room = 0.15 if any(series.pen == "named" for series in panel.series) else 0.06
    low, high = across = _range(panel.x, [x for x, _ in points], room if panel.is_plane else room / 2 * has_dots)
    return across, _range(panel.y, [y for x, y in points if low <= _scaled(x, panel.x) <= high], room)


def _scaled(value: float, axis: Axis) -> float:
    return value if not axis.log else math.log10(value) if value > 0 else -math.inf


def _range(axis: Axis, data: Sequence[float], margin: float) -> tuple[float, float]:
    values = [value for value in axis.limits or data if value > 0 or not axis.log]
    if axis.limits and (len(set(values)) < 2):
        raise DeriveError(f"an axis needs two different ends{', both positive' if axis.log else ''}")
    if not values:
        raise DeriveError(f'there is nothing {"positive " if axis.log else ""}to show along the axis "{axis.label}"')
    if max(map(abs, values)) > LARGEST:
        raise DeriveError(f'the values along the axis "{axis.label}" are too large to draw; give it a range')
    low, high = _scaled(min(values), axis), _scaled(max(values), axis)
    if high - low <= max(1e-10 * abs(high), 1 / LARGEST):
        room = abs(high) / 10 if abs(high) > 1 / LARGEST else 1
    else:
        room = 0 if axis.limits else margin * (high - low)
    return low - room, high + room


def _is_to_scale(panel: Panel, limits: Sequence[tuple[float, float]]) -> bool:
    across, upward = (high - low for low, high in limits)
    return panel.is_plane and 1 / LONGEST_PLANE <= across / upward <= LONGEST_PLANE


def _frame(panel: Panel, limits: Sequence[tuple[float, float]], width: float, columns: int) -> tuple[float, float]:
    if not _is_to_scale(panel, limits):
        return width, FRAME_HEIGHT[columns]
    across, upward = (high - low for low, high in limits)
    unit = min(width / across, PLANE_HEIGHT / upward)
    return unit * across, unit * upward


def _draw(
    axes: Axes, panel: Panel, styles: Sequence[Style], limits: Sequence[tuple[float, float]], frame: tuple[float, float]
) -> None:
    axes.set(xlim=limits[0], ylim=limits[1], aspect="equal" if _is_to_scale(panel, limits) else "auto")
    axes.set_title(**_fitted("label", panel.title, frame[0] + 20))
    axes.set_xlabel(**_fitted("xlabel", panel.x.label, frame[0] + 20))
    axes.set_ylabel(**_fitted("ylabel", panel.y.label, frame[1] + 8))
    for drawn, axis, ends, length in zip((axes.xaxis, axes.yaxis), (panel.x, panel.y), limits, frame, strict=True):
        ticks = _ticks(axis, *ends, length / TICK_GAP)
        if drawn is axes.xaxis:
            widest = TICK_SIZE * max(map(label_width, ticks.values()), default=0)
            ticks = _ticks(axis, *ends, length / max(TICK_GAP, widest + 12))
        drawn.set_ticks(list(ticks), list(ticks.values()))
        for line, label in zip(drawn.get_gridlines(), ticks.values(), strict=True):
            line.set_color("#aaa" if label == "$0$" else line.get_color())
    for series, style in zip(panel.series, styles, strict=True):
        for stroke in series.strokes:
            points = np.array([(_scaled(x, panel.x), _scaled(y, panel.y)) for x, y in stroke])
            axes.add_line(Line2D(*_near(points, limits).T, **style.look(is_lone=len(stroke) == 1)))
            if series.pen == "named":
                _name(axes, series.label, points[0], limits, frame)


def _near(points: Any, limits: Sequence[tuple[float, float]]) -> Any:
    """With far points brought nearer, and a gap where the curve leaves by the top and comes back by the bottom."""
    low, high = np.array(limits).T
    shares = np.clip((points - low) / (high - low), -100, 100)
    before, after = shares[:-1], shares[1:]
    crosses = (np.minimum(before, after)[:, 1] < 0) & (np.maximum(before, after)[:, 1] > 1)
    poles = np.flatnonzero(crosses & (abs(after - before)[:, 0] < 0.02)) + 1
    return np.insert(low + shares * (high - low), poles, np.nan, axis=0)


def _name(axes: Axes, label: str, point: Any, limits: Sequence[tuple[float, float]], frame: Sequence[float]) -> None:
    right, above = (
        (high - at) / (high - low) * side for at, (low, high), side in zip(point, limits, frame, strict=True)
    )
    fits = right > 6 + TICK_SIZE * label_width(label)
    offset = (4 if fits else -4, 5 if above > 14 else -11)
    axes.annotate(_plain(label), tuple(point), offset, textcoords="offset points", ha="left" if fits else "right")


def _ticks(axis: Axis, low: float, high: float, most: float) -> dict[float, str]:
    def round_numbers(low: float, high: float, whole: bool) -> list[float]:
        locator = MaxNLocator(max(4, int(most) + 1), steps=[1, 2, 5, 10], integer=whole)
        slack = 1e-9 * (high - low)
        return [
            float(at) * (abs(at) > slack) for at in locator.tick_values(low, high) if low - slack <= at <= high + slack
        ]

    if axis.log and math.floor(high) > math.ceil(low):
        powers = round_numbers(low, high, whole=True)
        is_plain = max(map(abs, powers), default=0) <= 2
        return {n: f"${short(10**n)}$" if is_plain or not n else f"$10^{{{n:.0f}}}$" for n in powers}
    values = round_numbers(*((10**low, 10**high) if axis.log else (low, high)), axis.whole)
    digits = next((n for n in range(6, 15) if len({short(value, n) for value in values}) == len(values)), 15)
    return {_scaled(value, axis): f"${short(value, digits)}$" for value in values}


def _plain(label: str) -> str:
    return " ".join(label[:MAX_LABEL].split())


def _fitted(key: str, label: str, room: float) -> dict[str, Any]:
    """A label that is longer than its room is set smaller."""
    return {key: _plain(label), "fontsize": min(LABEL_SIZE, room / (label_width(label) or 1))}


def _entries(series: Sequence[Series], styles: Sequence[Style]) -> Legend:
    pairs = zip(series, styles, strict=True)
    return list(dict.fromkeys((one.label, style) for one, style in pairs if one.label and one.pen != "named"))


def _columns(legend: Legend, room: float) -> int:
    widths = sorted((LEGEND_SAMPLE + TICK_SIZE * label_width(label) for label, _ in legend), reverse=True)
    return max(1, sum(sum(widths[: count + 1]) <= room + 10 for count in range(len(widths))))


def _legend(legend: Legend, room: float) -> dict[str, Any]:
    widest = max(label_width(label) for label, _ in legend)
    return {
        "handles": [Line2D([], [], **style.look()) for _, style in legend],
        "labels": [_plain(label) for label, _ in legend],
        "ncols": _columns(legend, room),
        "fontsize": min(TICK_SIZE, (room - LEGEND_SAMPLE) / (widest or 1)),
    }

"""Matplotlib's SVG, with labels set as the report's text is: in its fonts, from any LaTeX that it can typeset."""

import io
import re
from typing import Any

from matplotlib.backend_bases import FigureCanvasBase, GraphicsContextBase
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text

from derive.reporting.figures.labels import label_spans, label_width

HEIGHT, DESCENT = 1.0, 0.24  # of a line of text, in ems


class _Renderer(RendererSVG):
    def __init__(self, figure: Figure) -> None:
        self.output = io.StringIO()
        self.labels: list[str] = []
        super().__init__(*figure.bbox.size, self.output, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))

    def get_text_width_height_descent(self, s: str, prop: FontProperties, ismath: Any) -> tuple[float, float, float]:
        size = prop.get_size_in_points()
        return size * label_width(s), size * HEIGHT, size * DESCENT

    def draw_text(
        self,
        gc: GraphicsContextBase,
        x: float,
        y: float,
        s: str,
        prop: FontProperties,
        angle: float,
        ismath: Any = False,
        mtext: Text | None = None,
    ) -> None:
        """Our widths are estimates, so a label is placed by the point that it is aligned at."""
        size = prop.get_size_in_points()
        alignment = mtext.get_horizontalalignment() if mtext else "left"
        anchor, share = {"left": ("start", 0), "center": ("middle", 0.5), "right": ("end", 1)}[alignment]
        place = f"translate({x:.1f} {y:.1f}) rotate({-angle:z.0f}) translate({share * size * label_width(s):.1f})"
        self.labels.append(
            f'<text transform="{place}" font-size="{size:.1f}" text-anchor="{anchor}" xml:space="preserve">'
            f"{label_spans(s, size)}</text>"
        )
        self.writer.element("label")  # the writer would put line breaks between the spans


class Canvas(FigureCanvasBase):
    def get_renderer(self) -> _Renderer:
        return _Renderer(self.figure)

    def svg(self) -> bytes:
        renderer = self.get_renderer()
        self.figure.draw(renderer)
        renderer.finalize()
        labels, text = iter(renderer.labels), renderer.output.getvalue()
        return re.sub("<label/>", lambda _: next(labels), text[text.index("<svg") :]).encode()

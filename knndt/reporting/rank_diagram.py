"""The critical-difference diagram of Demšar (2006), with bars from the tests that the verdict reports.

It is a few lines and labels, laid out once. SVG is written directly, so that the report and the MLflow writer
need no drawing library; matplotlib is loaded only for PDF and PNG.
"""

import io
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape
from itertools import accumulate
from typing import NamedTuple

from knndt.analysis.ranking import SIGNIFICANCE, Ranking
from knndt.reporting.labels import shorten
from knndt.reporting.overall import ranking_subject, upsets, why_untested

FORMATS = ("svg", "pdf", "png")
# In points, from the top left corner.
WIDTH, AXIS_LEFT, AXIS_RIGHT = 640, 190, 450
ROW, BAR_GAP, DOT = 20, 11, 4
INK, GREY, BAR = "#1a1a1a", "#595959", "#0072b2"
LONGEST_NAME = 18


class Line(NamedTuple):
    points: list[tuple[float, float]]
    is_bar: bool = False  # thick, with a dot on each point


class Label(NamedTuple):
    x: float
    y: float  # of the baseline
    text: str
    anchor: str = "middle"
    size: int = 13
    colour: str = INK


@dataclass
class Drawing:
    lines: list[Line] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)
    height: float = 0

    def add(self, ranking: Ranking) -> None:
        """One more panel, below the others."""
        ranks, axis = ranking.mean_ranks, self.height + 62

        def x_of(rank: float) -> float:
            return AXIS_LEFT + (AXIS_RIGHT - AXIS_LEFT) * (rank - 1) / (len(ranks) - 1)

        self.labels.append(Label(WIDTH / 2, axis - 38, f"Mean rank {ranking_subject(ranking)}; 1 is best"))
        self.lines.append(Line([(AXIS_LEFT, axis), (AXIS_RIGHT, axis)]))
        for tick in range(1, len(ranks) + 1, 1 + len(ranks) // 14):
            self.lines.append(Line([(x_of(tick), axis - 5), (x_of(tick), axis)]))
            self.labels.append(Label(x_of(tick), axis - 10, str(tick), size=11))

        cliques, on_the_left = ranking.cliques(), (len(ranks) + 1) // 2
        first_row = axis + BAR_GAP * len(cliques) + ROW
        # Equal ranks lean apart under the axis, so that each dot has one owner.
        spaced = accumulate(map(x_of, ranks.values()), lambda left, x: max(x, left + 2 * DOT + 1))
        stems = dict(zip(ranks, spaced, strict=True))
        for place, (model, rank) in enumerate(ranks.items()):
            # The outermost model of each side gets the top row, so that no two lines cross.
            is_left = place < on_the_left
            y = first_row + ROW * (place if is_left else len(ranks) - 1 - place)
            end, gap, anchor = (AXIS_LEFT - 12, -5, "end") if is_left else (AXIS_RIGHT + 12, 5, "start")
            self.lines.append(
                Line([(x_of(rank), axis), (stems[model], axis + 6), (stems[model], y), (end, y)])
            )
            self.labels.append(
                Label(end + gap, y + 4, f"{shorten(model, LONGEST_NAME)} ({rank:.2f})", anchor)
            )
        for place, clique in enumerate(cliques, start=1):
            self.lines.append(Line([(stems[model], axis + BAR_GAP * place) for model in clique], True))

        self.height = first_row + ROW * on_the_left + 8
        for sentence in _caption(ranking):
            self.labels.append(Label(WIDTH / 2, self.height, shorten(sentence, 105), size=11, colour=GREY))
            self.height += 15


def _caption(ranking: Ranking) -> list[str]:
    if reason := why_untested(ranking):
        return [reason]
    tests = (
        "Wilcoxon's test"
        if ranking.friedman_p is None
        else "Friedman's test, then Wilcoxon's with Holm's correction"
    )
    return [
        "Models with a dot on the same bar do not clearly differ; any others do.",
        f"{tests}, at {SIGNIFICANCE:.0%}.",
        *upsets(ranking),
    ]


def _drawing(rankings: Sequence[Ranking]) -> Drawing:
    drawing = Drawing()
    for ranking in rankings:
        drawing.add(ranking)
    return drawing


def rank_diagram(rankings: Sequence[Ranking], form: str = "svg") -> bytes:
    """A panel for each ranking, as a file in one of `FORMATS`."""
    return _svg(_drawing(rankings)).encode() if form == "svg" else _painted(_drawing(rankings), form)


def diagram_uri(rankings: Sequence[Ranking]) -> str:
    return f"data:image/svg+xml;base64,{b64encode(rank_diagram(rankings)).decode()}"


def _svg(drawing: Drawing) -> str:
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{drawing.height}" '
        f'viewBox="0 0 {WIDTH} {drawing.height}" font-family="Helvetica, Arial, sans-serif">',
        '<rect width="100%" height="100%" fill="white"/>',
    ]
    for points, is_bar in drawing.lines:
        stroke = f'stroke="{BAR}" stroke-width="3"' if is_bar else f'stroke="{INK}"'
        corners = " ".join(f"{x:.1f},{y}" for x, y in points)
        parts.append(f'<polyline points="{corners}" fill="none" {stroke}/>')
        parts += [f'<circle cx="{x:.1f}" cy="{y}" r="{DOT}" fill="{BAR}"/>' for x, y in points if is_bar]
    parts += [
        f'<text x="{x:.1f}" y="{y}" text-anchor="{anchor}" font-size="{size}" fill="{colour}">'
        f"{escape(text)}</text>"
        for x, y, text, anchor, size, colour in drawing.labels
    ]
    return "\n".join([*parts, "</svg>\n"])


def _painted(drawing: Drawing, form: str) -> bytes:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    file = io.BytesIO()
    with rc_context({"pdf.fonttype": 42, "text.parse_math": False, "text.usetex": False}):
        figure = Figure(figsize=(WIDTH / 72, drawing.height / 72))
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, WIDTH), ylim=(drawing.height, 0))
        axes.set_axis_off()
        for points, is_bar in drawing.lines:
            xs, ys = zip(*points, strict=True)
            colour, width, marker = (BAR, 3, "o") if is_bar else (INK, 1, "")
            axes.plot(xs, ys, color=colour, linewidth=width, marker=marker, markersize=2 * DOT - 1)
        for x, y, text, anchor, size, colour in drawing.labels:
            side = {"start": "left", "middle": "center", "end": "right"}[anchor]
            axes.text(x, y, text, ha=side, fontsize=size - 1, color=colour)  # its font is wider
        figure.savefig(file, format=form, dpi=200, facecolor="white")
    return file.getvalue()

"""The style and the page that every figure shares.

Layouts are fixed, in inches: matplotlib's automatic ones cost more than the drawing itself.
"""

import io
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import count, cycle
from math import ceil
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import ScaledTranslation

from knndt.reporting.catalogue import FigureKind
from knndt.reporting.labels import shorten
from knndt.store.folder import FinishedStudy

STYLE_SHEET = Path(__file__).with_name("knndt.mplstyle")
FULL, HALF = 9.0, 4.4  # widths
EDGE = 0.12
LINE_HEIGHT = 0.16
BOLD_WIDTH = 1.15  # over that of regular text
# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333")
MARKERS = "os^Dv"
GREY = "#777777"
Style = dict[str, Any]
Legend = Sequence[tuple[str, Style]]
GUIDE: Style = {"color": GREY, "linewidth": 1, "linestyle": "--"}


class Sheet(Figure):
    def _repr_svg_(self) -> str:
        """Notebooks show a plain Figure only after pyplot has been imported."""
        return to_svg(self).decode()


class RoundTicks(MaxNLocator):
    """Ticks are the dearest part of a plot, and matplotlib would also build two beyond the ends."""

    def __init__(self, most_gaps: int, integer: bool = False) -> None:
        super().__init__(most_gaps, integer=integer, steps=[1, 2, 5, 10])

    def tick_values(self, vmin: float, vmax: float) -> list[float]:
        return [tick for tick in super().tick_values(vmin, vmax) if vmin <= tick <= vmax]


@contextmanager
def _our_style() -> Iterator[None]:
    with matplotlib.style.context(["default", STYLE_SHEET]), warnings.catch_warnings():
        # Text stays text in the SVG, so the viewer's fonts supply the scripts that ours lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def paint(kind: FigureKind, studies: Sequence[FinishedStudy]) -> Figure:
    painter = resolve_name(f"{__package__}.{kind.painter}")
    with _our_style():
        return painter(studies if kind.shared else studies[0])


def to_svg(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    with _our_style():
        figure.savefig(buffer, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    return buffer.getvalue()


def colour(place: int) -> str:
    return COLOURS[place % len(COLOURS)]


def model_colours(studies: Sequence[FinishedStudy]) -> list[str]:
    """A built-in model has the same colour in every figure, whatever stands beside it."""
    places = [study.record.traits.place for study in studies]
    spare = (place for place in count() if place not in places)
    return [colour(next(spare) if place is None else place) for place in places]


def model_styles(studies: Sequence[FinishedStudy]) -> list[Style]:
    pairs = zip(model_colours(studies), cycle(MARKERS))
    return [{"color": own_colour, "marker": marker} for own_colour, marker in pairs]


def model_name(study: FinishedStudy) -> str:
    return shorten(study.record.model, 24)


def about(study: FinishedStudy) -> str:
    return f"{shorten(study.record.dataset, 40)}, {model_name(study)}"


def held_out_note(studies: Sequence[FinishedStudy]) -> str:
    record = studies[0].record
    rows = {
        "nested": "rows held out of the search",
        "test": "the test rows",
        "cv": "the folds that chose the winner, so optimistic",
    }
    return f"{shorten(record.dataset, 40)}: {rows[record.headline]}"


def sample(points: int, most: int) -> np.ndarray:
    """The places of at most `most` of some points, the same each time."""
    return np.sort(np.random.default_rng(0).choice(points, min(points, most), replace=False))


@lru_cache(maxsize=1024)
def text_width(text: str, size: float = 9) -> float:
    return text_to_path.get_text_width_height_descent(text, FontProperties(size=size), False)[0] / 72


def fitted(text: str, inches: float, size: float = 9) -> str:
    """`text` on one line, shortened until it is no wider than `inches`."""
    line = shorten(text, 200)
    while len(line) * size / 72 > inches and len(line) > 3 and (width := text_width(line, size)) > inches:
        line = shorten(text, max(3, min(len(line) - 1, int(len(line) * inches / width))))
    return line


def wrapped(text: str, inches: float, size: float, most_lines: int) -> list[str]:
    text = shorten(text, 400)
    width = text_width(text, size)
    if width <= inches:
        return [text]
    for slack in (0.98, 0.9, 0.8):  # letters differ in width, so their count is only a guide
        lines = textwrap.wrap(text, max(4, int(slack * len(text) * inches / width)))
        if all(text_width(line, size) <= inches for line in lines[: most_lines - 1]):
            break
    lines[most_lines - 1 :] = [" ".join(lines[most_lines - 1 :])]
    return [fitted(line, inches, size) for line in lines if line]


def sheet(
    title: str,
    note: str,
    *,
    legend: Legend = (),
    width: float = FULL,
    grid: tuple[int, int] = (1, 1),
    plot_height: float = 2.7,
    left: float = 0.8,
    gap: float = 0.85,
    above: float = 0.12,
    below: float = 0.52,
) -> tuple[Figure, list[Axes]]:
    """A title, a note, rows and columns of plots with room `above` and `below` each, and a legend."""
    rows, columns = grid
    note_lines = wrapped(note, width - 2 * EDGE, 8.5, 4)
    head = 0.4 + LINE_HEIGHT * len(note_lines)
    entry_width = max((text_width(text) for text, _ in legend), default=0) + 0.62
    legend_rows = ceil(len(legend) / max(1, int(width / entry_width)))
    foot = 0.06 + 0.2 * legend_rows
    row_height = above + plot_height + below
    height = head + rows * row_height + foot

    figure = Sheet(figsize=(width, height))
    x = EDGE / width
    figure.text(
        x, 1 - 0.25 / height, fitted(title, width - 2 * EDGE, 11 * BOLD_WIDTH), size=11, weight="bold"
    )
    for place, line in enumerate(note_lines):
        figure.text(x, 1 - (0.45 + LINE_HEIGHT * place) / height, line, size=8.5, color="#555555")
    if legend:
        figure.legend(
            [Line2D([], [], **style) for _, style in legend],
            [text for text, _ in legend],
            loc="lower center",
            bbox_to_anchor=(0.5, 0.06 / height),
            ncols=ceil(len(legend) / legend_rows),
        )
    plot_width = (width - left - 0.25 - gap * (columns - 1)) / columns
    corners = [
        (left + column * (plot_width + gap), foot + row * row_height + below)
        for row in reversed(range(rows))
        for column in range(columns)
    ]
    size = (plot_width / width, plot_height / height)
    return figure, [_plot(figure, (x / width, y / height, *size)) for x, y in corners]


def _plot(figure: Figure, box: tuple[float, float, float, float]) -> Axes:
    axes = figure.add_axes(box)
    across, _ = plot_size(axes)
    axes.xaxis.set_major_locator(RoundTicks(6 if across > 2.5 else 3))
    axes.yaxis.set_major_locator(RoundTicks(6))
    return axes


def plot_size(axes: Axes) -> tuple[float, float]:
    return axes.bbox.width / axes.figure.dpi, axes.bbox.height / axes.figure.dpi


def label(axes: Axes, x: str = "", y: str = "", title: str = "") -> None:
    width, height = plot_size(axes)
    axes.set_xlabel(fitted(x, width + 0.3))
    axes.set_ylabel(fitted(y, height + 0.3))
    axes.set_title(fitted(title, width + 0.1, 9.5))


def share_limits(all_axes: list[Axes]) -> None:
    limits = np.array([axes.axis() for axes in all_axes])
    for axes in all_axes:
        axes.set(xlim=(limits[:, 0].min(), limits[:, 1].max()), ylim=(limits[:, 2].min(), limits[:, 3].max()))
    for axes in all_axes[1:]:
        axes.tick_params(labelleft=False)


def unit_square(axes: Axes) -> None:
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))


def margin_for(names: Sequence[str]) -> float:
    """The room that `name_rows` needs."""
    return max(text_width(line, 8.5) for name in names for line in name.split("\n")) + EDGE + 0.1


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    """Name the rows 0, 1, … from the top, with plain text, which costs a fraction of a tick."""
    axes.set(yticks=[], ylim=(len(names) - 0.5, -0.5))
    beside = axes.get_yaxis_transform() + ScaledTranslation(-0.07, 0, axes.figure.dpi_scale_trans)
    for place, name in enumerate(names):
        if name:
            axes.text(0, place, name, transform=beside, ha="right", va="center", size=8.5, linespacing=1.1)


def strokes(starts: np.ndarray, ends: np.ndarray, heights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Horizontal strokes as the x and y of one broken line: a single artist, however many they are."""
    gaps = np.full(len(heights), np.nan)
    return np.column_stack([starts, ends, gaps]).ravel(), np.repeat(heights, 3)

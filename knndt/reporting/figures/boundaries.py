"""What the winner, and simpler and richer variants of it, predict across two columns."""

from math import ceil

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, Normalize, to_rgba_array
from matplotlib.figure import Figure

from knndt.records.data import DataSummary
from knndt.records.results import Boundaries
from knndt.reporting.figures import canvas
from knndt.reporting.labels import shorten
from knndt.reporting.verdicts import number
from knndt.store.folder import FinishedStudy

MOST_DOTS = 300
MOST_CLASSES_IN_LEGEND = len(canvas.COLOURS) * len(canvas.MARKERS)
PROBABILITY = LinearSegmentedColormap.from_list("probability", ["#8cc0de", "#ffffff", "#eeb48c"])
VALUE_STEPS = 7


def surfaces(study: FinishedStudy) -> Figure:
    found, data = study.boundaries(), study.record.data
    assert found is not None
    images, dot_groups, legend, meaning = (
        _by_value(found, data) if not data.classes else _by_class(found, data)
    )
    shown = np.isin(np.arange(len(found.points)), canvas.sample(len(found.points), MOST_DOTS))
    dots = f"Dots show {shown.sum()} of the {data.rows:,} rows"
    columns = min(len(images), 2)
    figure, all_axes = canvas.sheet(
        "Decision boundaries" if data.classes else "Predictions across two columns",
        f"{canvas.about(study)}, refitted on two columns. {meaning} {dots}.",
        legend=legend,
        grid=(ceil(len(images) / columns), columns),
        plot_height=2.3 if len(images) > 1 else 4.0,
        left=0.9,
        above=0.28,
    )
    extent = (*_cell_edges(found.xs), *_cell_edges(found.ys))
    for axes, title, image, surface in zip(all_axes, found.titles, images, found.surfaces, strict=False):
        axes.imshow(image, origin="lower", extent=extent, aspect="auto", interpolation="none")
        axes.set_autoscale_on(False)
        for members, style in dot_groups:
            if (members & shown).any():
                axes.plot(*found.points[members & shown].T, **style)
        if data.positive is not None and surface.min() < 0.5 < surface.max():
            axes.contour(found.xs, found.ys, surface, [0.5], colors="#444444", linewidths=0.8)
        if len(data.classes) > len(canvas.COLOURS):
            _name_regions(axes, found, surface, list(data.classes))
        canvas.label(axes, str(found.columns[0]), title=str(title))
    middle = (all_axes[0].get_position().y1 + all_axes[-1].get_position().y0) / 2
    name = canvas.fitted(str(found.columns[1]), 0.85 * figure.get_figheight())
    figure.supylabel(name, x=0.015, y=middle, size=9)
    for axes in all_axes[len(images) :]:
        axes.remove()
    return figure


# Each surface's pixels; which points take which style; the legend; what the colours mean.
Colouring = tuple[np.ndarray, list[tuple[np.ndarray, canvas.Style]], canvas.Legend, str]


def _by_class(found: Boundaries, data: DataSummary) -> Colouring:
    names = list(data.classes)
    # The positive class takes the second colour, which is the warm one.
    order = sorted(range(len(names)), key=lambda code: names[code] == data.positive)
    styles = {
        code: _dot(canvas.colour(place), canvas.MARKERS[place % len(canvas.MARKERS)])
        for place, code in enumerate(order)
    }
    groups = [(found.point_targets == code, style) for code, style in styles.items()]
    legend = [(canvas.fitted(names[code], 3.6), style | {"markersize": 6}) for code, style in styles.items()]
    if data.positive is not None:
        positive = shorten(data.positive, 30)
        legend += [(f"P({positive}) = {p:g}", _swatch(PROBABILITY(p))) for p in (0.0, 0.5, 1.0)]
        return PROBABILITY(found.surfaces, bytes=True), groups, legend, "The line marks a probability of 0.5."
    # Each further round of the palette takes another strength, so that neighbouring regions differ.
    strengths = np.resize(np.repeat([0.35, 0.15, 0.55, 0.75], len(canvas.COLOURS)), (len(names), 1))
    tints = 1 - strengths * (1 - to_rgba_array([styles[code]["color"] for code in range(len(names))]))
    legend = legend if len(legend) <= MOST_CLASSES_IN_LEGEND else []
    return tints[found.surfaces.astype(int)], groups, legend, "The tint is the predicted class."


def _by_value(found: Boundaries, data: DataSummary) -> Colouring:
    low, high = np.quantile(found.point_targets, [0.02, 0.98])
    scale, colours = Normalize(low, high, clip=True), colormaps["viridis"]
    shares = np.linspace(0, 1, VALUE_STEPS)
    steps = np.rint(scale(found.point_targets) * (VALUE_STEPS - 1))
    groups = [(steps == step, _dot(colours(share), "o")) for step, share in enumerate(shares)]
    legend = [(number(low + share * (high - low)), _swatch(colours(share))) for share in shares]
    meaning = f"Colour is predicted in the background, and actual in the dots: {shorten(data.target, 100)}."
    return colours(scale(found.surfaces), bytes=True), groups, legend, meaning


def _dot(colour: object, marker: str) -> canvas.Style:
    return {"color": colour, "marker": marker, "markersize": 3.8, "mec": "white", "mew": 0.35, "ls": ""}


def _swatch(colour: object) -> canvas.Style:
    return _dot(colour, "s") | {"markersize": 11, "mec": "#bbbbbb"}


def _cell_edges(centres: np.ndarray) -> tuple[float, float]:
    half = (centres[1] - centres[0]) / 2 or 0.5
    return centres[0] - half, centres[-1] + half


def _name_regions(axes: Axes, found: Boundaries, surface: np.ndarray, names: list[str]) -> None:
    """Colours repeat among many classes, so name the class that fills each block of a coarse grid."""
    named = set()
    for rows in np.array_split(np.arange(len(found.ys)), 8):
        for columns in np.array_split(np.arange(len(found.xs)), 6):
            code = int(surface[rows[len(rows) // 2], columns[len(columns) // 2]])
            if code not in named and np.mean(surface[np.ix_(rows, columns)] == code) > 0.6:
                named.add(code)
                x, y = found.xs[columns].mean(), found.ys[rows].mean()
                axes.text(x, y, canvas.fitted(names[code], 0.5), ha="center", va="center", weight="bold")

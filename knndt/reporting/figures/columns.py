"""Which columns matter: ablation with intervals, and the importances."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from knndt.metric_names import METRICS
from knndt.reporting.figures import canvas
from knndt.reporting.importance_order import METHOD_NAMES, ablated_columns, importance_series, ranked_columns
from knndt.store.folder import FinishedStudy

MOST_COLUMNS = 25
WIDEST_NAME = 2.4


def ablation(studies: Sequence[FinishedStudy]) -> Figure:
    metric = METRICS[studies[0].record.protocol.metric]
    every = ablated_columns(studies)
    columns = every[:MOST_COLUMNS]
    styles = canvas.model_styles(studies)
    names = _names(columns)
    figure, (axes,) = canvas.sheet(
        "Leaving out one column at a time",
        f"{canvas.held_out_note(studies)}. Lines are approximate 95% intervals. {_selection(every)}",
        legend=[(canvas.model_name(study), style) for study, style in zip(studies, styles, strict=True)],
        plot_height=len(columns) * _row_height(names, len(studies)),
        left=max(0.4, canvas.margin_for(names)),
    )
    _rows(axes, names)
    for study, style, offset in zip(studies, styles, _offsets(len(studies)), strict=True):
        changes = {entry.feature: entry.change for entry in study.result.ablations}
        value, low, high = np.array([[changes[c].value, changes[c].low, changes[c].high] for c in columns]).T
        heights = np.arange(len(columns)) + offset
        axes.plot(*canvas.strokes(low, high, heights), color=style["color"], linewidth=1.2)
        axes.plot(value, heights, linestyle="", **style)
    side = "right" if metric.lower_is_better else "left"
    canvas.label(axes, f"Change in {metric.label} without the column ({side} of zero: the column helps)")
    return figure


def importances(studies: Sequence[FinishedStudy]) -> Figure:
    series = importance_series(studies)
    every = ranked_columns(series)
    columns = every[:MOST_COLUMNS]
    colours = dict(zip((study.record.model for study in studies), canvas.model_colours(studies), strict=True))
    models = dict.fromkeys(model for by_model in series.values() for model in by_model if model)
    legend = [(canvas.fitted(model, 2), {"color": colours[model], "linewidth": 5}) for model in models]
    if legend and any(None in by_model for by_model in series.values()):
        legend.append(("the same for every model", {"color": canvas.GREY, "linewidth": 5}))
    names = _names(columns)
    row_height = _row_height(names, len(models))
    figure, all_axes = canvas.sheet(
        "Importance of the columns",
        f"{canvas.fitted(studies[0].record.dataset, 3)}: ordered by the first panel. {_selection(every)}",
        legend=legend,
        grid=(1, len(series)),
        plot_height=len(columns) * row_height,
        left=max(0.4, canvas.margin_for(names)),
        gap=0.35,
        above=0.3,
    )
    metric = METRICS[studies[0].record.protocol.metric].label
    units = {"linear": "coefficient", "forest": "share of impurity"}
    for axes, (method, by_model) in zip(all_axes, series.items(), strict=True):
        _rows(axes, names if axes is all_axes[0] else [""] * len(names))
        for (model, values), offset in zip(by_model.items(), _offsets(len(by_model)), strict=True):
            lengths = np.array([values.get(column, np.nan) for column in columns])
            axes.plot(
                *canvas.strokes(np.zeros(len(columns)), lengths, np.arange(len(columns)) + offset),
                color=colours[model] if model else canvas.GREY,
                linewidth=72 * row_height * 0.65 / len(by_model),
                solid_capstyle="butt",
            )
        canvas.label(axes, units.get(method, metric), title=METHOD_NAMES[method])
    return figure


def _selection(columns: Sequence[str]) -> str:
    return f"The first {MOST_COLUMNS} of {len(columns)} columns." if len(columns) > MOST_COLUMNS else ""


def _names(columns: Sequence[str]) -> list[str]:
    return ["\n".join(canvas.wrapped(column, WIDEST_NAME, 8.5, 2)) for column in columns]


def _row_height(names: Sequence[str], models: int) -> float:
    return max(0.34 if any("\n" in name for name in names) else 0.22, 0.08 * models)


def _offsets(count: int) -> np.ndarray:
    return (np.arange(count) - (count - 1) / 2) * 0.7 / count


def _rows(axes: Axes, names: Sequence[str]) -> None:
    """Named rows, every other one shaded, and a line at zero."""
    canvas.name_rows(axes, names)
    shaded = np.arange(0, len(names), 2)
    axes.plot(
        *canvas.strokes(np.zeros(len(shaded)), np.ones(len(shaded)), shaded),
        transform=axes.get_yaxis_transform(),
        color="#f3f3f3",
        linewidth=72 * canvas.plot_size(axes)[1] / len(names),
        solid_capstyle="butt",
        zorder=0,
    )
    axes.plot([0, 0], [-0.5, len(names) - 0.5], color=canvas.GREY, linewidth=0.8)
    axes.spines["left"].set_visible(False)

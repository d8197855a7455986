"""Figures of the held-out predictions, pooled over the splits."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from knndt.analysis.clinical import reliability
from knndt.records.data import DataSummary
from knndt.records.results import HeldOut
from knndt.reporting.figures import canvas
from knndt.reporting.labels import curve_subject, shorten
from knndt.store.folder import FinishedStudy

THRESHOLDS = np.linspace(0, 1, 101)
MOST_CLASSES = 30
MOST_CLASSES_WITH_COUNTS = 5
MOST_DOTS = 1000


def calibration(studies: Sequence[FinishedStudy]) -> Figure:
    data = studies[0].record.data
    styles = canvas.model_styles(studies)
    legend = [(canvas.model_name(study), style) for study, style in zip(studies, styles, strict=True)]
    subject = curve_subject(data) if data.positive is not None else "each row's likeliest class"
    figure, (axes,) = canvas.sheet(
        "Calibration",
        f"{canvas.held_out_note(studies)}; {subject}.",
        legend=[*legend, ("perfect", canvas.GUIDE)],
        width=canvas.HALF,
    )
    axes.plot([0, 1], [0, 1], **canvas.GUIDE)
    for study, style in zip(studies, styles, strict=True):
        axes.plot(*_reliability(study.held_out(), data), **style)
    canvas.unit_square(axes)
    canvas.label(axes, "Predicted probability", "Share of rows in that class")
    return figure


def _reliability(held: HeldOut, data: DataSummary) -> tuple[np.ndarray, np.ndarray]:
    claimed = held.predictions.argmax(axis=1) if data.positive is None else _subject_classes(data)[0]
    probabilities = held.predictions[np.arange(len(held.truth)), claimed]
    return reliability(probabilities, held.truth == claimed, len(np.unique(held.rows)))


def _subject_classes(data: DataSummary) -> list[int]:
    return [code for code, name in enumerate(data.classes) if data.positive in (name, None)]


def thresholds(studies: Sequence[FinishedStudy]) -> Figure:
    data, colours = studies[0].record.data, canvas.model_colours(studies)
    specificity: canvas.Style = {"linestyle": (0, (3, 1.5))}
    legend: list[tuple[str, canvas.Style]] = [
        *((canvas.model_name(study), {"color": own}) for study, own in zip(studies, colours, strict=True)),
        ("sensitivity", {"color": "black"}),
        ("specificity", {"color": "black", **specificity}),
        *[("threshold", {"color": "black", "linestyle": ":"})] * (studies[0].result.threshold is not None),
    ]
    figure, (axes,) = canvas.sheet(
        "Sensitivity and specificity by threshold",
        f"{canvas.held_out_note(studies)}; {curve_subject(data)}.",
        legend=legend,
        width=canvas.HALF,
    )
    for study, colour in zip(studies, colours, strict=True):
        found, cleared = _rates(study.held_out(), data)
        axes.plot(THRESHOLDS, found, color=colour)
        axes.plot(THRESHOLDS, cleared, color=colour, **specificity)
        if study.result.threshold is not None:
            axes.axvline(study.result.threshold, color=colour, linestyle=":", linewidth=1)
    canvas.unit_square(axes)
    canvas.label(axes, "Threshold on the predicted probability", "Sensitivity or specificity")
    return figure


def _rates(held: HeldOut, data: DataSummary) -> np.ndarray:
    def share_below(probabilities: np.ndarray) -> np.ndarray:
        return np.searchsorted(np.sort(probabilities), THRESHOLDS) / max(len(probabilities), 1)

    rates = [
        [1 - share_below(held.predictions[members, code]), share_below(held.predictions[~members, code])]
        for code in _subject_classes(data)
        if (members := held.truth == code).any()
    ]
    return np.mean(rates, axis=0)


def confusion(study: FinishedStudy) -> Figure:
    held, classes = study.held_out(), list(study.record.data.classes)
    repeats = len(held.rows) / len(np.unique(held.rows))
    cells = held.truth.astype(int) * len(classes) + held.decisions
    counts = np.bincount(cells, minlength=len(classes) ** 2).reshape(len(classes), -1) / repeats
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1 / repeats)
    shown = np.sort(np.argsort(-counts.sum(axis=1), kind="stable")[:MOST_CLASSES])

    few = len(shown) <= MOST_CLASSES_WITH_COUNTS
    note = "Percent of each actual class, from 1% up."
    if few:
        note = "Mean per repeat." if repeats > 1 else ""
    if len(shown) < len(classes):
        note += f" The {len(shown)} commonest of {len(classes)} classes."
    width = canvas.HALF if few else canvas.FULL
    room, lines = (1.0, min(4, 10 // len(shown))) if few else (1.9, 1)
    names = ["\n".join(canvas.wrapped(classes[code], room, 8.5, lines)) for code in shown]
    margin = canvas.margin_for(names)
    upright = margin - canvas.EDGE < (width - margin - 0.5) / len(shown)
    figure, (axes,) = canvas.sheet(
        f"Confusion matrix of {canvas.model_name(study)}",
        f"{canvas.held_out_note([study])}. {note}",
        width=width,
        plot_height=2.3 if few else max(3.0, 0.23 * len(shown)),
        left=margin + 0.25,
        below=0.52 + 0.14 * max(name.count("\n") for name in names) if upright else margin + 0.2,
    )
    counts, shares = counts[np.ix_(shown, shown)], shares[np.ix_(shown, shown)]
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="none")
    _annotate(axes, shares, counts if few else None)
    axes.set_xticks(range(len(names)), names, rotation=0 if upright else 90)
    axes.set_yticks(range(len(names)), names)
    axes.tick_params(length=0)
    axes.spines[:].set(visible=True, color="#cccccc")
    canvas.label(axes, "Predicted class", "Actual class")
    return figure


def _annotate(axes: Axes, shares: np.ndarray, counts: np.ndarray | None) -> None:
    for (row, column), share in np.ndenumerate(shares):
        if counts is not None:
            text = f"{counts[row, column]:,.1f}".removesuffix(".0") + f"\n{share:.0%}"
        elif share >= 0.01:
            text = f"{100 * share:.0f}"
        else:
            continue
        ink = "white" if share > 0.6 else "#222222"
        axes.text(column, row, text, ha="center", va="center", color=ink, size=9 if len(shares) < 4 else 7.5)


def residuals(study: FinishedStudy) -> Figure:
    held = study.held_out()
    predicted = held.predictions.ravel()
    errors = held.truth - predicted
    _, once = np.unique(held.rows, return_index=True)
    shown = once[canvas.sample(len(once), MOST_DOTS)]
    dots = "A dot per row." if len(shown) == len(once) else f"Dots are a sample of {len(shown):,} rows."
    (colour,) = canvas.model_colours([study])
    figure, (scatter, histogram) = canvas.sheet(
        f"Residuals of {canvas.model_name(study)}",
        f"{canvas.held_out_note([study])}. Target: {shorten(study.record.data.target, 80)}. {dots}",
        grid=(1, 2),
        left=1.0,
    )
    scatter.plot(predicted[shown], errors[shown], "o", color=colour, markersize=3.5, mew=0, alpha=0.45)
    scatter.axhline(0, **canvas.GUIDE)
    canvas.label(scatter, "Predicted", "Actual minus predicted")
    counts, edges = np.histogram(errors, bins=30)
    histogram.stairs(100 * counts / len(errors), edges, fill=True, color=colour, alpha=0.7)
    histogram.axvline(0, **canvas.GUIDE)
    canvas.label(histogram, "Actual minus predicted", "Percent of rows")
    return figure

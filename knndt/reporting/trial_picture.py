"""The picture of one trial. There are thousands, so numbers are filled into a ready frame of SVG."""

from collections.abc import Sequence
from functools import cache
from html import escape
from math import ceil, floor, log10

from knndt.records import Curves, Scores
from knndt.records.data import DataSummary
from knndt.records.study import StudyRecord
from knndt.reporting.labels import chance_precision, curve_subject, shorten
from knndt.reporting.verdicts import number

SIDE = 240  # of a square plot, in pixels; inside one, both axes run from 0 to 1
LINE = "#0072b2"
CHANCE = 'stroke="#777" stroke-width=".005" stroke-dasharray=".02"'
CURVE = f'stroke="{LINE}" stroke-width=".01" stroke-linejoin="round"'
Ticks = tuple[tuple[float, str], ...]
UNIT_TICKS: Ticks = ((0, "0"), (0.25, "0.25"), (0.5, "0.5"), (0.75, "0.75"), (1, "1"))


def curves_svg(curves: Curves, scores: Scores, record: StudyRecord, title: str) -> str:
    """ROC and precision-recall curves or, for regression, predicted against actual."""
    if record.data.task == "regression":
        return _regression(curves, scores, record.data, title)
    return _classification(curves, scores, record.data, title)


def _classification(curves: Curves, scores: Scores, data: DataSummary, title: str) -> str:
    roc = _plot(
        60,
        f"ROC: AUC {scores['roc_auc']:.3f}",
        _unit_axes("False-positive rate", "True-positive rate"),
        f'<path d="M0 0 1 1" {CHANCE}/><path d="M0 0 {_evenly(curves["roc"])}" {CURVE}/>',
    )
    precision_recall = _plot(
        380,
        f"Precision-recall: AP {scores['average_precision']:.3f}",
        _unit_axes("Recall", "Precision"),
        f'<path d="M0 {chance_precision(data):.3f}H1" {CHANCE}/><path d="M{_evenly(curves["pr"])}" {CURVE}/>',
    )
    return _page(title, f"{curve_subject(data)}; dashed: chance", roc + precision_recall)


def _regression(curves: Curves, scores: Scores, data: DataSummary, title: str) -> str:
    actual, predicted = curves["actual"], curves["predicted"]
    above = [mean + sd for mean, sd in zip(predicted, curves["spread"], strict=True)]
    below = [mean - sd for mean, sd in zip(predicted, curves["spread"], strict=True)]
    low, high = min(*actual, *below), max(*actual, *above)
    margin = (high - low) / 25 or abs(high) or 1
    low, span = low - margin, high - low + 2 * margin

    def points(xs: Sequence[float], ys: Sequence[float]) -> str:
        pairs = zip(xs, ys, strict=True)
        return " ".join([f"{(x - low) / span:.3f} {(y - low) / span:.3f}" for x, y in pairs])

    plot = _plot(
        210,
        f"RMSE {number(scores['rmse'])}, R² {number(scores['r2'])}",
        _axes(f"Actual: {escape(shorten(data.target, 64))}", "Predicted", _round_ticks(low, span), 68),
        f'<path d="M{points(actual + actual[::-1], above + below[::-1])}z" fill="{LINE}" opacity=".2"/>'
        f'<path d="M0 0 1 1" {CHANCE}/><path d="M{points(actual, predicted)}" {CURVE}/>',
    )
    return _page(title, "mean prediction ± SD, in bins of the actual value; dashed: perfect", plot)


def _page(title: str, subtitle: str, plots: str) -> str:
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" width="640" height="370" viewBox="0 0 640 370" '
        'font-family="Arial,Helvetica,sans-serif" font-size="13" text-anchor="middle" fill="#222">'
        '<rect width="640" height="370" fill="#fff"/>'
        f'<text x="320" y="22" font-size="16" font-weight="bold">{escape(shorten(title, 64))}</text>'
        f'<text x="320" y="41" fill="#555">{escape(subtitle)}</text>{plots}</svg>'
    )


def _plot(left: int, heading: str, axes: str, lines: str) -> str:
    return (
        f'<g transform="translate({left} 320)">{axes}'
        f'<text x="{SIDE // 2}" y="-{SIDE + 10}" font-size="15">{heading}</text>'
        f'<g transform="scale({SIDE} -{SIDE})" fill="none">{lines}</g></g>'
    )


def _axes(x_label: str, y_label: str, ticks: Ticks, y_label_offset: int) -> str:
    """A square frame above and to the right of the origin, with the same ticks on both axes."""
    placed = [(round(share * SIDE), text) for share, text in ticks]
    grid = "".join([f"M{at} 4V-{SIDE}M-4 -{at}H{SIDE}" for at, _ in placed])
    below = "".join([f'<text x="{at}" y="18">{text}</text>' for at, text in placed])
    beside = "".join([f'<text x="-7" y="{4 - at}">{text}</text>' for at, text in placed])
    return (
        f'<path d="{grid}" stroke="#ddd"/><path d="M0 -{SIDE}V0H{SIDE}" stroke="#555" fill="none"/>'
        f'<g font-size="12">{below}<g text-anchor="end">{beside}</g></g>'
        f'<text x="{SIDE // 2}" y="38">{x_label}</text>'
        f'<text transform="rotate(-90)" x="{SIDE // 2}" y="-{y_label_offset}">{y_label}</text>'
    )


@cache
def _unit_axes(x_label: str, y_label: str) -> str:
    return _axes(x_label, y_label, UNIT_TICKS, 40)


def _evenly(heights: Sequence[float]) -> str:
    return _even_template(len(heights)) % tuple(heights)


@cache
def _even_template(count: int) -> str:
    return " ".join(f"{place / (count - 1):.3g} %.3f" for place in range(count))


def _round_ticks(low: float, span: float) -> Ticks:
    """Two to five round values, each with its place between 0 and 1."""
    unit = 10.0 ** floor(log10(span / 5))
    step = next(unit * factor for factor in (1, 2, 5, 10, 20) if span / (unit * factor) < 5)
    values = [step * count for count in range(ceil(low / step), floor((low + span) / step) + 1)]
    return tuple(((value - low) / span, f"{value:.7g}") for value in values)

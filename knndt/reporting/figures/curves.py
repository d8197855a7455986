"""ROC and precision-recall curves; for regression, predicted against actual."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from knndt.records import Curves, Scores
from knndt.records.data import DataSummary
from knndt.reporting.figures import canvas
from knndt.reporting.figures.trial_slices import along_complexity
from knndt.reporting.labels import chance_precision, complexity_name, curve_subject
from knndt.reporting.verdicts import number, setting
from knndt.store.folder import FinishedStudy

MOST_VALUES = 5


class Line(NamedTuple):
    name: str
    curves: Curves
    scores: Scores
    colour: str


def held_out(studies: Sequence[FinishedStudy]) -> Figure:
    lines = [
        Line(
            canvas.model_name(study),
            study.result.curves,
            {metric: estimate.value for metric, estimate in study.result.headline.items()},
            colour,
        )
        for study, colour in zip(studies, canvas.model_colours(studies), strict=True)
    ]
    return _draw(lines, studies[0].record.data, "", f"{canvas.held_out_note(studies)}.")


def by_complexity(study: FinishedStudy) -> Figure:
    chosen, others = along_complexity(study)
    name = complexity_name(study.record)
    winner = study.result.best_params.get(str(study.record.complexity))
    lines = []
    for place, value in enumerate(_spread([value for (value,) in chosen], winner)):
        trial = chosen[value,]
        text = f"{name} {setting(value)}" + (" (winner)" if value == winner else "")
        lines.append(Line(text, trial.curves, trial.scores, canvas.colour(place)))
    note = f"{canvas.about(study)}: validation scores, for choosing only. {others}"
    return _draw(lines, study.record.data, f" by {name}", note)


def _spread(values: list[int], winner: int | None) -> list[int]:
    """A few of the sorted `values`, closer together at the low end, where they differ most."""
    if len(values) <= MOST_VALUES:
        return values
    places = np.geomspace(1, len(values), MOST_VALUES - 1).round().astype(int) - 1
    return [value for place, value in enumerate(values) if place in places or value == winner]


def _draw(lines: Sequence[Line], data: DataSummary, title_end: str, note: str) -> Figure:
    if data.task == "regression":
        return _predicted_against_actual(lines, data, f"Predicted against actual{title_end}", note)
    subject = curve_subject(data)
    note = f"{note.strip()} {subject[0].upper()}{subject[1:]}."
    return _roc_and_precision_recall(lines, data, f"ROC and precision-recall curves{title_end}", note)


def _roc_and_precision_recall(lines: Sequence[Line], data: DataSummary, title: str, note: str) -> Figure:
    legend = [
        (f"{name}: AUC {scores['roc_auc']:.3f}, AP {scores['average_precision']:.3f}", {"color": colour})
        for name, _, scores, colour in lines
    ]
    figure, (roc, precision_recall) = canvas.sheet(
        title, note, legend=[*legend, ("chance", canvas.GUIDE)], grid=(1, 2), plot_height=3.1
    )
    roc.plot([0, 1], [0, 1], **canvas.GUIDE)
    precision_recall.plot([0, 1], [chance_precision(data)] * 2, **canvas.GUIDE)
    for line in lines:
        steps = np.linspace(0, 1, len(line.curves["roc"]))
        roc.plot([0, *steps], [0, *line.curves["roc"]], color=line.colour)
        precision_recall.plot(steps, line.curves["pr"], color=line.colour)
    canvas.label(roc, "False-positive rate", "True-positive rate")
    canvas.label(precision_recall, "Recall", "Precision")
    canvas.unit_square(roc)
    canvas.unit_square(precision_recall)
    return figure


def _predicted_against_actual(lines: Sequence[Line], data: DataSummary, title: str, note: str) -> Figure:
    legend = [
        (f"{name}: RMSE {number(scores['rmse'])}, R² {number(scores['r2'])}", {"color": colour})
        for name, _, scores, colour in lines
    ]
    with_bands = len(lines) <= 2
    figure, (axes,) = canvas.sheet(
        title,
        f"{note.strip()} Mean prediction{' ± SD' if with_bands else ''} in bins of the actual value.",
        legend=[*legend, ("perfect", canvas.GUIDE)],
        plot_height=3.1,
        left=1.0,
    )
    ends = [extreme(lines[0].curves["actual"]) for extreme in (min, max)]
    axes.plot(ends, ends, **canvas.GUIDE)
    for line in lines:
        actual, predicted, spread = (np.array(line.curves[key]) for key in ("actual", "predicted", "spread"))
        if with_bands:
            axes.fill_between(actual, predicted - spread, predicted + spread, fc=line.colour, alpha=0.12)
        axes.plot(actual, predicted, color=line.colour, marker="o")
    canvas.label(axes, f"Actual: {data.target}", "Predicted")
    return figure

"""What the trials show: bias and variance, the search's course, and the settings that matter."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from knndt.metric_names import loss_sign
from knndt.records import Scores
from knndt.records.study import Trial
from knndt.reporting.figures import canvas
from knndt.reporting.figures.trial_slices import along_complexity
from knndt.reporting.labels import complexity_name, score_label
from knndt.reporting.search_extent import extent, is_exhaustive
from knndt.reporting.verdicts import number
from knndt.search.space import is_number
from knndt.store.folder import FinishedStudy

MOST_PLOTS = 4
LOG_SCALE_FROM = 300  # times the smallest value
MOST_DOTS = 500
MOST_SETTINGS = 10
TRAINING: canvas.Style = {"linestyle": ":", "linewidth": 1.4}
WINNER: canvas.Style = {
    "marker": "*",
    "markersize": 12,
    "color": "black",
    "mec": "white",
    "mew": 0.5,
    "ls": "",
}


def bias_variance(study: FinishedStudy) -> Figure:
    """A line for each choice of one setting, in a plot for each choice of another, as the family asks."""
    record, winner = study.record, study.trials[study.result.best_trial]
    metric, (line_by, plot_by, *_) = record.protocol.metric, [*record.traits.plot_by, "", ""]
    chosen, others = along_complexity(study, *(name for name in (plot_by, line_by) if name in winner.params))
    plots: dict[Any, dict[Any, list[Trial]]] = {}
    for trial in chosen.values():
        lines = plots.setdefault(trial.params.get(plot_by), {})
        lines.setdefault(trial.params.get(line_by), []).append(trial)
    best_first = sorted(plots, key=lambda choice: choice != winner.params.get(plot_by))
    plots = {choice: plots[choice] for choice in sorted(best_first[:MOST_PLOTS], key=str)}
    names = sorted({name for lines in plots.values() for name in lines}, key=str)

    # Later lines are thinner, so that lines which coincide all show.
    widths = np.linspace(1.2, min(0.4 + len(names), 3.4), len(names))[::-1]
    styles = {name: {"color": canvas.colour(at), "linewidth": widths[at]} for at, name in enumerate(names)}
    others += "".join(f" {remark}" for name, remark in record.traits.remarks.items() if name in names)

    legend = [(canvas.fitted(str(name), 2), style) for name, style in styles.items() if name is not None]
    with_training = winner.train_score is not None
    legend += [
        ("validation", {"color": "black"}),
        ("training", {"color": "black", **TRAINING}),
    ] * with_training
    figure, all_axes = canvas.sheet(
        f"{'Training and validation' if with_training else 'Validation'} score "
        f"against {complexity_name(record)}",
        f"{canvas.about(study)}: these scores are for choosing only. "
        + "Training scores use a sample of the training rows. " * with_training
        + others,
        legend=[*legend, ("winner", WINNER)],
        grid=(1, len(plots)),
        left=1.0,
        gap=0.2,
        above=0.3 if None not in plots else 0.12,
    )
    sizes = [key[-1] for key in chosen]
    for axes, (choice, lines) in zip(all_axes, plots.items(), strict=True):
        for name, trials in lines.items():
            _score_lines(axes, trials, study, styles[name])
        size = winner.params.get(str(record.complexity))
        if choice == winner.params.get(plot_by) and size is not None:
            axes.plot(size, winner.scores[metric], **WINNER)
        _scale_for(axes, sizes)
        score = score_label(metric) if axes is all_axes[0] else ""
        canvas.label(axes, complexity_name(record), score, "" if choice is None else str(choice))
    canvas.share_limits(all_axes)
    return figure


def _scale_for(axes: Axes, sizes: list[Any]) -> None:
    if not all(map(is_number, sizes)):
        return
    if min(sizes) > 0 and max(sizes) > LOG_SCALE_FROM * min(sizes):
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
    else:
        axes.xaxis.set_major_locator(canvas.RoundTicks(6, integer=all(size == int(size) for size in sizes)))


def _score_lines(axes: Axes, trials: list[Trial], study: FinishedStudy, style: canvas.Style) -> None:
    sizes = [trial.params[str(study.record.complexity)] for trial in trials]
    if len(trials) < 12 or not is_exhaustive(study):
        style = style | {"marker": "o", "markersize": 3 + style["linewidth"]}
    training = np.array([trial.train_score for trial in trials], dtype=float)
    axes.plot(sizes, training, **(style | TRAINING), markerfacecolor="white")
    axes.plot(sizes, [trial.scores[study.record.protocol.metric] for trial in trials], **style)


def history(study: FinishedStudy) -> Figure:
    metric = study.record.protocol.metric
    importances = study.result.param_importances if len(study.result.param_importances) > 1 else {}
    trials = [trial for trial in study.trials if trial.error is None]
    numbers = np.array([trial.number for trial in trials])
    scores = np.array([trial.scores[metric] for trial in trials])
    best = loss_sign(metric) * np.minimum.accumulate(loss_sign(metric) * scores)
    shown = canvas.sample(len(trials), MOST_DOTS)
    winner = study.trials[study.result.best_trial]

    dots: canvas.Style = {"color": canvas.COLOURS[5], "marker": "o", "ms": 3, "mew": 0, "linestyle": ""}
    record: canvas.Style = {"color": canvas.COLOURS[1], "drawstyle": "steps-post"}
    simplest = " The winner is the simplest within one standard error of the best."
    figure, all_axes = canvas.sheet(
        "Search history" + (" and importance of the settings" if importances else ""),
        f"{canvas.about(study)}: {extent(study)}. Their validation scores are for choosing only."
        + (simplest if study.record.protocol.selection == "one_standard_error" else ""),
        legend=[
            ("trial" if len(shown) == len(trials) else f"a sample of {len(shown)} trials", dots),
            ("best so far", record),
            (f"winner: {number(winner.scores[metric])}", WINNER),
        ],
        grid=(1, 2 if importances else 1),
        left=1.0,
        gap=1.55,
    )
    axes = all_axes[0]
    axes.plot(numbers[shown], scores[shown], **dots)
    axes.plot(numbers, best, **record)
    axes.plot(winner.number, winner.scores[metric], **WINNER)
    axes.xaxis.set_major_locator(canvas.RoundTicks(5, integer=True))
    canvas.label(axes, "Trial", score_label(metric))
    if importances:
        _setting_importances(all_axes[1], importances)
    return figure


def _setting_importances(axes: Axes, importances: Scores) -> None:
    names = sorted(importances, key=importances.__getitem__, reverse=True)[:MOST_SETTINGS]
    axes.barh(range(len(names)), [importances[name] for name in names], height=0.5, color=canvas.COLOURS[0])
    canvas.name_rows(axes, [canvas.fitted(name, 1.35, 8.5) for name in names])
    axes.set_xlim(0, 1)
    canvas.label(axes, "Share of the importance")

"""The report's tables of scores, data and columns, as plain text."""

import re
from collections.abc import Callable, Sequence
from math import floor, log10

from knndt.analysis.comparison import leader
from knndt.analysis.intervals import excludes_zero
from knndt.analysis.seeds import pooled_baseline, pooled_scores
from knndt.errors import listing
from knndt.metric_names import METRICS, METRICS_BY_TASK, loss_sign
from knndt.models.calibration import CLIP
from knndt.records.data import DataSummary
from knndt.records.results import Estimate
from knndt.reporting import leaderboard
from knndt.reporting.check_tables import calibration_rows, check_tables, external_in_full
from knndt.reporting.evaluation import Rows
from knndt.reporting.importance_order import METHOD_NAMES, ablated_columns, importance_series, ranked_columns
from knndt.reporting.labels import in_full
from knndt.reporting.report_cells import Cell, Table
from knndt.reporting.verdicts import HEADLINE_WORDS, number, score_caveats
from knndt.store.folder import FinishedStudy

MOST_NAMED = 10
MOST_MODELS_ACROSS = 4
OPENING = ("At the threshold", "External validation")
NOTES = {
    "Calibration": "Perfect risks have an intercept of 0, and a slope and a ratio of 1. An intercept above 0 "
    f"means that risks are too low, and a slope below 1 that they are too extreme. "
    f"Risks are clipped at {CLIP}.",
    "Subgroups": "From the held-out predictions, pooled over the folds.",
    "Panels of columns": "Each fold's winner, refitted on the panel's columns alone.",
}
METHOD_NOTES = {
    "permutation": "Permutation: how much the held-out {metric} worsens when the column is shuffled.",
    "linear": "Linear regression: the coefficient of the standardised column, or the root sum of "
    "squares where it has several.",
    "forest": "Random forest: the column's share of the impurity removed.",
}


def _estimate(estimate: Estimate, show: Callable[[float], str] = number) -> Cell:
    return Cell(show(estimate.value), f"({show(estimate.low)} to {show(estimate.high)})")


def _alike(values: Sequence[float]) -> Callable[[float], str]:
    """One number of decimals for a whole column: enough for three digits of its largest value."""
    largest = max(map(abs, values), default=0) or 1
    if not 1e-5 < largest < 1e12:
        return number
    return f"{{:z,.{max(0, 2 - floor(log10(largest)))}f}}".format


def _optional(value: float | None) -> Cell:
    return Cell("" if value is None else number(value))


def leaderboards(studies: Sequence[FinishedStudy]) -> list[Table]:
    return [
        Table(f"Leaderboard: {header[2]}", header, [[*row[:2], *map(Cell, row[2:])] for row in rows])
        for header, *rows in leaderboard.score_tables(studies)
    ]


def _plain(tables: dict[str, Rows], notes: dict[str, str] | None = None) -> list[Table]:
    def cell(text: str) -> str | Cell:
        found = re.fullmatch(r"(-?[\d.,e+-]+)(?: (\(\S+ to \S+\)))?", text)
        return Cell(found[1], found[2] or "") if found else text

    return [
        Table(title, header, [list(map(cell, row)) for row in rows], (notes or {}).get(title, ""))
        for title, (header, *rows) in tables.items()
        if rows
    ]


def answers(studies: Sequence[FinishedStudy]) -> list[Table]:
    """The few tables that open a dataset's chapter."""
    [(header, *rows)], asked = leaderboard.score_tables(studies), check_tables(studies)
    first = {title: asked[title] for title in OPENING if title in asked}
    return _plain({"Scores": [row[1:] for row in (header, *rows)], **first})


def key_columns(studies: Sequence[FinishedStudy]) -> str:
    """The columns that the best ablated model clearly needs."""
    if not (ablated := [study for study in studies if study.result.ablations]):
        return ""
    study = leader(ablated)
    sign, changes = (
        loss_sign(study.record.protocol.metric),
        {one.feature: one.change for one in study.result.ablations},
    )
    needed = [
        name
        for name in ablated_columns([study])
        if excludes_zero(changes[name]) and sign * changes[name].value > 0
    ]
    if needed:
        return f"{study.record.model} is clearly worse without any one of: {listing(needed, MOST_NAMED)}."
    return f"No single column's loss makes {study.record.model} clearly worse."


def validation_tables(studies: Sequence[FinishedStudy]) -> list[Table]:
    later = {title: rows for title, rows in check_tables(studies).items() if title not in OPENING}
    return _plain({"Calibration": calibration_rows(studies), **external_in_full(studies), **later}, NOTES)


def data_tables(data: DataSummary) -> list[Table]:
    classes: list[list[str | Cell]] = [
        [name + " (positive)" * (name == data.positive), Cell(f"{count:,}"), Cell(f"{count / data.rows:.1%}")]
        for name, count in data.classes.items()
    ]
    numeric: list[list[str | Cell]] = [
        [one.name, Cell(f"{one.missing:,}"), *map(_optional, (one.mean, one.sd, one.min, one.max))]
        for one in data.features
        if one.kind == "numeric"
    ]
    categorical: list[list[str | Cell]] = [
        [one.name, Cell(f"{one.missing:,}"), Cell(f"{len(one.levels):,}"), one.commonest or ""]
        for one in data.features
        if one.kind == "categorical"
    ]
    tables = [
        Table("Classes", ["Class", "Rows", "Share"], classes),
        Table("Columns left out", ["Column", "Reason"], [[one.name, one.reason] for one in data.dropped]),
        Table("Numeric columns", ["Column", "Missing", "Mean", "SD", "Minimum", "Maximum"], numeric),
        Table("Categorical columns", ["Column", "Missing", "Levels", "Commonest"], categorical),
    ]
    return [table for table in tables if table.rows]


def score_tables(studies: Sequence[FinishedStudy]) -> list[Table]:
    starts = range(0, len(studies), MOST_MODELS_ACROSS)
    return [*(_scores(studies[start : start + MOST_MODELS_ACROSS]) for start in starts), _winners(studies)]


def _scores(studies: Sequence[FinishedStudy]) -> Table:
    record, baseline = studies[0].record, pooled_baseline(studies[0])
    rows: list[list[str | Cell]] = [
        [
            METRICS[metric].label + " (lower is better)" * METRICS[metric].lower_is_better,
            *(_estimate(pooled_scores(study)[metric]) for study in studies),
            _optional(baseline[metric]),
        ]
        for metric in dict.fromkeys([record.protocol.metric, *METRICS_BY_TASK[record.data.task]])
        if all(metric in pooled_scores(study) for study in studies)  # format 1 lacks some
    ]
    knows = "the class shares" if record.data.classes else "the mean"
    return Table(
        f"{HEADLINE_WORDS[record.headline].capitalize()} scores",
        ["Metric", *(study.record.model for study in studies), "Baseline"],
        rows,
        f"{' '.join(score_caveats(studies))} The baseline knows only {knows}.",
    )


def _winners(studies: Sequence[FinishedStudy]) -> Table:
    metric = studies[0].record.protocol.metric
    rows: list[list[str | Cell]] = [
        [
            record.model,
            in_full(result.best_params),
            Cell(f"{result.trials:,}", f"({result.failed:,} failed)" if result.failed else ""),
            _optional(result.cv[metric]),
            _duration(result.fit_seconds),
            _duration(result.predict_seconds),
        ]
        for record, result in ((study.record, study.result) for study in studies)
    ]
    return Table(
        "Winners",
        ["Model", "Settings", "Trials", f"Validation {METRICS[metric].label}", "Fit", "Predict"],
        rows,
        "The validation score chose the winner, and is for choosing only. Times are for one split.",
    )


def _duration(seconds: float) -> Cell:
    return Cell(f"{1000 * seconds:.3g} ms" if seconds < 0.9995 else f"{seconds:,.1f} s")


def column_tables(studies: Sequence[FinishedStudy]) -> list[Table]:
    return [table for table in (_ablations(studies), _importances(studies)) if table.rows]


def _ablations(studies: Sequence[FinishedStudy]) -> Table:
    changes = {
        study.record.model: {entry.feature: entry.change for entry in study.result.ablations}
        for study in studies
        if study.result.ablations
    }
    show = _alike([end for own in changes.values() for one in own.values() for end in (one.low, one.high)])
    return Table(
        f"Change in {METRICS[studies[0].record.protocol.metric].label} without each column",
        ["Column", *changes],
        [
            [name, *(_estimate(own[name], show) for own in changes.values())]
            for name in ablated_columns(studies)
        ],
        "The score without the column, minus the score with it. Intervals are approximate, at 95%.",
    )


def _importances(studies: Sequence[FinishedStudy]) -> Table:
    series = importance_series(studies)
    series.pop("ablation", None)  # it has a table of its own
    names = ranked_columns(series)
    columns = {}
    for method, by_model in series.items():
        show = _alike([value for values in by_model.values() for value in values.values()])
        for model, values in by_model.items():
            heading = METHOD_NAMES[method] + (f", {model}" if model else "")
            columns[heading] = [Cell(show(values[name])) for name in names]
    metric = METRICS[studies[0].record.protocol.metric].label
    return Table(
        "Importance of each column",
        ["Column", *columns],
        [list(row) for row in zip(names, *columns.values(), strict=True)],
        " ".join(METHOD_NOTES[method].format(metric=metric) for method in series),
    )

"""Saved views of MLflow's UI. Their format is MLflow's own affair, so a browser test opens them."""

import colorsys
import json
from collections.abc import Sequence
from typing import Any

from knndt.analysis.effects import best_by
from knndt.metric_names import METRICS, familiar_metric
from knndt.records import Task
from knndt.records.study import StudyRecord, Trial
from knndt.reporting.labels import complexity_name
from knndt.reporting.verdicts import baseline_warnings, cautions, shown_metrics
from knndt.store.folder import FinishedStudy
from knndt.tracking.store import BEST_OF_SIZE, CURRENT, ORDER, OVER_SEEDS, SHOWN

EDITION = 2  # raise it to have stored leaderboards described anew
# ui.js opens an experiment on whichever of these three it has.
LEADERBOARD = "leaderboard"
ABLATIONS = "ablations"
TRIALS = "trials"
LOADED_RUNS = 100  # MLflow charts only the runs that it has loaded
CURVE_AXES: dict[Task, list[tuple[str, str]]] = {
    "classification": [("false_positive_rate", "true_positive_rate"), ("recall", "precision")],
    "regression": [("actual", "predicted")],
}
LATEST = f"tags.{SHOWN} = 'yes'"
# Without it, a new browser opens in a mode that hides the runs.
MODE = "workflowType=machine_learning"

RUN_NAME = "attributes.`Run Name`"
WIDTHS = {
    "winner": 270,
    "caution": 330,
    "dataset": 150,
    "scored_by": 110,
    "harm": 110,
    "score": 75,
    "better": 75,
}
PARAM_WIDTH = 140

Chart = dict[str, Any]


def link(experiment_id: str, view: str, charts: bool = False) -> str:
    address = f"#/experiments/{experiment_id}/runs?{MODE}&viewStateShareKey={view}"
    return f"{address}&compareRunsMode=CHART" if charts else address


def run_link(experiment_id: str, run_id: str) -> str:
    return f"#/experiments/{experiment_id}/runs/{run_id}?{MODE}"


def artifact_link(experiment_id: str, run_id: str, name: str) -> str:
    return f"#/experiments/{experiment_id}/runs/{run_id}/artifacts/{name}?{MODE}"


def sizes(study_id: str) -> str:
    return f"{study_id}-sizes"


def tags_of(study_id: str) -> list[str]:
    return [tag(study_id), tag(sizes(study_id))]


def colour(group: int, place: int) -> str:
    """MLflow's own colours come from a hash, and often coincide. Golden angles keep near places apart."""
    hue, lightness = (
        (4 * (group % 1000) + place) * 0.382 % 1,
        (0.45, 0.3, 0.65)[(group + 2 * (place // 4)) % 3],
    )
    return "#" + "".join(f"{round(255 * part):02x}" for part in colorsys.hls_to_rgb(hue, lightness, 0.75))


def warnings(studies: Sequence[FinishedStudy]) -> list[str]:
    """All that a reader of one dataset's scores should see beside them."""
    return [*baseline_warnings(studies), *cautions(studies)]


def tag(view: str) -> str:
    return f"mlflow.sharedViewState.{view}"


def _columns(kind: str, names: Sequence[str]) -> list[str]:
    return [f"{kind}.`{name}`" for name in names]


def _width(column: str) -> int:
    """In pixels: enough for the heading, and for the longest of our own values."""
    name = column.split("`")[1]
    return WIDTHS.get(name, max(PARAM_WIDTH if column.startswith("params") else 70, 26 + 7 * len(name)))


def _view(
    name: str,
    where: str,
    columns: list[str],
    order: str,
    ascending: bool,
    charts: Sequence[Chart],
    name_width: int = 260,
) -> str:
    section = {"uuid": "knndt", "name": "Charts", "display": True, "isReordered": False, "columns": 1}
    card = {"metricSectionId": "knndt", "isGenerated": False, "deleted": False, "runsCountToCompare": 100}
    state = {
        "searchFilter": where,
        "orderByKey": order,
        "orderByAsc": ascending,
        "selectedColumns": columns,
        "columnOrder": [RUN_NAME, *columns],
        "columnWidths": {RUN_NAME: name_width} | {column: _width(column) for column in columns},
        "runsHiddenMode": "SHOW_ALL",
        "isAccordionReordered": True,
        "compareRunSections": [section],
        "compareRunCharts": [{"uuid": f"knndt{n}", **card, **chart} for n, chart in enumerate(charts)],
    }
    return json.dumps({"name": name, "createdAt": 0, "state": json.dumps(state)})


def _curve_charts(task: Task) -> list[Chart]:
    return [
        {
            "type": "LINE",
            "metricKey": f"curve/{y}",
            "selectedXAxisMetricKey": f"curve/{x}",
            "xAxisKey": "metric",
            "useGlobalXaxisKey": False,
            "lineSmoothness": 0,
            "useGlobalLineSmoothing": False,
            "displayPoints": False,
        }
        for x, y in CURVE_AXES[task]
    ]


def tasks_of(studies: Sequence[FinishedStudy]) -> list[Task]:
    return sorted({study.record.data.task for study in studies})


def of_leaderboard(studies: Sequence[FinishedStudy]) -> dict[str, str | None]:
    """`score` is each study's own objective, so one table tells for any mix of tasks and protocols."""
    tasks = tasks_of(studies)
    familiar = list(map(familiar_metric, tasks))
    external = ["external"] * any(study.checks.external for study in studies)
    columns = [
        *_columns("tags", ["scored_by", "better"]),
        *_columns("tags", [OVER_SEEDS] * any(study.other_seeds for study in studies)),
        *_columns("metrics", ["score", "baseline", *familiar]),
        *_columns("tags", ["caution"] * any(warnings([study]) for study in studies)),
        *_columns("metrics", [*external, "score_low", "score_high"]),
        *_columns("tags", ["winner", CURRENT]),
    ]

    name_width = min(max([150, *(60 + 7 * len(study.record.label) for study in studies)]), 260)

    def view(name: str, only: str, charts: list[Chart]) -> str:
        return _view(
            name,
            f"tags.kind = 'study' AND {LATEST}{only}",
            columns,
            f"tags.`{ORDER}`",
            True,
            charts,
            name_width,
        )

    found: dict[str, str | None] = dict.fromkeys(map(tag, CURVE_AXES))
    if len(tasks) == 1:
        return found | {tag(LEADERBOARD): view("Leaderboard", "", _curve_charts(tasks[0]))}
    # A chart's legend lists every run in the table, so each task's curves need a view of their own.
    for task in tasks:
        found[tag(task)] = view(f"Curves: {task}", f" AND tags.task = '{task}'", _curve_charts(task))
    bars: list[Chart] = [{"type": "BAR", "metricKey": metric} for metric in familiar]
    return found | {tag(LEADERBOARD): view("Leaderboard", "", bars)}


def _study_view_name(record: StudyRecord, what: str) -> str:
    return f"{record.model} {what}, {record.created:%Y-%m-%d %H:%M}"


def _searched(record: StudyRecord) -> list[str]:
    return [name for name, dimension in record.space.items() if len(dimension.choices or "..") > 1]


def _scores(record: StudyRecord) -> list[str]:
    return [f"cv_{metric}" for metric in shown_metrics(record)]


def _trial_columns(record: StudyRecord) -> list[str]:
    metrics = [*_scores(record), f"train_{record.protocol.metric}"]
    return [*_columns("metrics", metrics), *_columns("params", _searched(record))]


def _parallel(record: StudyRecord) -> list[Chart]:
    chart = {"type": "PARALLEL", "selectedParams": _searched(record), "selectedMetrics": _scores(record)[:1]}
    return [chart] if _searched(record) else []


def of_trials(record: StudyRecord) -> dict[str, str]:
    """The view of this study's trials, and that of all its dataset's."""
    columns, ascending = _trial_columns(record), METRICS[record.protocol.metric].lower_is_better
    name, where = _study_view_name(record, "trials"), f"tags.study = '{record.id}'"
    shared = [*_columns("tags", ["model"]), *_columns("metrics", _scores(record))]
    return {
        tag(record.id): _view(name, where, columns, columns[0], ascending, _parallel(record), 340),
        tag(TRIALS): _view("All trials", "", shared, columns[0], ascending, [], 340),
    }


def has_sizes(record: StudyRecord) -> bool:
    return record.complexity in _searched(record)


def best_of_each_size(study: FinishedStudy) -> list[Trial]:
    """The best trial of each K or depth. Of more than MLflow loads: an even spread, and the winner's."""
    record = study.record
    if not has_sizes(record):
        return []
    found = best_by(study.trials, [str(record.complexity)], record.protocol.metric)
    best = {size: trial for (size,), trial in found.items() if isinstance(size, int | float)}
    kept = sorted(best)
    if len(kept) > LOADED_RUNS:
        spread = {kept[round(n * (len(kept) - 1) / (LOADED_RUNS - 2))] for n in range(LOADED_RUNS - 1)}
        kept = sorted(spread | best.keys() & {study.result.best_params.get(str(record.complexity))})
    return [best[size] for size in kept]


def of_sizes(study: FinishedStudy) -> dict[str, str]:
    """The view of `best_of_each_size`, whose runs bear a tag."""
    record = study.record
    if not has_sizes(record):
        return {}
    axes = {"xaxis": record.complexity, "yaxis": _scores(record)[0]}
    scatter = {"type": "SCATTER", **{axis: {"key": key, "type": "METRIC"} for axis, key in axes.items()}}
    view = _view(
        _study_view_name(record, f"best at each {complexity_name(record)}"),
        f"tags.study = '{record.id}' AND tags.`{BEST_OF_SIZE}` = '{study.result.trials}'",
        _trial_columns(record),
        f"metrics.`{record.complexity}`",
        True,
        [scatter, *_parallel(record)],
        340,
    )
    return {tag(sizes(record.id)): view}


def of_ablations(record: StudyRecord) -> dict[str, str]:
    """The view of this study's ablations, and that of every latest study's."""
    harm = _columns("metrics", ["harm", "harm_low", "harm_high"])
    own = _view(
        f"{record.dataset} {_study_view_name(record, 'ablations')}",
        f"tags.study = '{record.id}'",
        harm + _columns("metrics", [f"ablated_{metric}" for metric in shown_metrics(record)]),
        harm[0],
        False,
        [{"type": "BAR", "metricKey": "harm"}, *_curve_charts(record.data.task)],
    )
    columns = _columns("tags", ["dataset", "model", "scored_by"]) + harm
    latest = _view("Latest ablations", LATEST, columns, f"tags.`{ORDER}`", True, [])
    return {tag(record.id): own, tag(ABLATIONS): latest}

"""Saved views of MLflow's UI. Their format is MLflow's own affair, so a browser test opens them."""

import json
from collections.abc import Sequence
from typing import Any

from knndt.metric_names import METRICS, familiar_metric
from knndt.records import Task
from knndt.records.study import StudyRecord
from knndt.reporting.verdicts import doubts, shown_metrics
from knndt.store.folder import FinishedStudy
from knndt.tracking.store import CURRENT, ORDER, SHOWN

LEADERBOARD = "leaderboard"
ABLATIONS = "ablations"
CURVE_AXES: dict[Task, list[tuple[str, str]]] = {
    "classification": [("false_positive_rate", "true_positive_rate"), ("recall", "precision")],
    "regression": [("actual", "predicted")],
}
LATEST = f"tags.{SHOWN} = 'yes'"
# Without it, a new browser opens in a mode that hides the runs.
MODE = "workflowType=machine_learning"

RUN_NAME = "attributes.`Run Name`"
WIDTHS = {"winner": 270, "caution": 270, "dataset": 150, "scored_by": 110, "harm": 110}
PARAM_WIDTH = 140

Chart = dict[str, Any]


def link(experiment_id: str, view: str, charts: bool = False) -> str:
    address = f"#/experiments/{experiment_id}/runs?{MODE}&viewStateShareKey={view}"
    return f"{address}&compareRunsMode=CHART" if charts else address


def run_link(experiment_id: str, run_id: str) -> str:
    return f"#/experiments/{experiment_id}/runs/{run_id}?{MODE}"


def tag(view: str) -> str:
    return f"mlflow.sharedViewState.{view}"


def _columns(kind: str, names: Sequence[str]) -> list[str]:
    return [f"{kind}.`{name}`" for name in names]


def _width(column: str) -> int:
    """In pixels: enough for the heading, and for the longest of our own values."""
    name = column.split("`")[1]
    return WIDTHS.get(name, max(PARAM_WIDTH if column.startswith("params") else 85, 30 + 7 * len(name)))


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


def _curve_charts(records: Sequence[StudyRecord]) -> list[Chart]:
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
        for task in sorted({record.data.task for record in records})
        for x, y in CURVE_AXES[task]
    ]


def of_leaderboard(studies: Sequence[FinishedStudy]) -> dict[str, str]:
    """`score` is each study's own objective, so one table tells for any mix of tasks and protocols."""
    records, with_cautions = [study.record for study in studies], any(doubts([study]) for study in studies)
    external = [f"external_{familiar_metric(own.record.data.task)}" for own in studies if own.checks.external]
    telling = [
        f"{record.headline}_{metric}"
        for record in records
        for metric in shown_metrics(record)
        if metric != record.protocol.metric
    ]
    columns = [
        *_columns("tags", ["scored_by"]),
        *_columns("metrics", ["score", "score_low", "score_high", "baseline"]),
        *_columns("tags", [*["caution"] * with_cautions, "winner", CURRENT]),
        *_columns("metrics", list(dict.fromkeys([*telling[:1], *external, *telling[1:]]))),
    ]
    charts = _curve_charts(records)
    where = f"tags.kind = 'study' AND {LATEST}"
    return {tag(LEADERBOARD): _view("Leaderboard", where, columns, f"tags.`{ORDER}`", True, charts, 180)}


def _study_view_name(record: StudyRecord, what: str) -> str:
    return f"{record.model} {what}, {record.created:%Y-%m-%d %H:%M}"


def of_trials(record: StudyRecord) -> dict[str, str]:
    objective = record.protocol.metric
    scores = [f"cv_{metric}" for metric in shown_metrics(record)]
    searched = [name for name, dimension in record.space.items() if len(dimension.choices or "..") > 1]
    charts: list[Chart] = []
    if searched:
        charts.append({"type": "PARALLEL", "selectedParams": searched, "selectedMetrics": scores[:1]})
    if record.complexity:
        axes = {"xaxis": record.complexity, "yaxis": scores[0]}
        charts.append(
            {"type": "SCATTER", **{axis: {"key": key, "type": "METRIC"} for axis, key in axes.items()}}
        )
    columns = [*_columns("metrics", [*scores, f"train_{objective}"]), *_columns("params", searched)]
    name, where = _study_view_name(record, "trials"), f"tags.study = '{record.id}'"
    return {
        tag(record.id): _view(
            name, where, columns, columns[0], METRICS[objective].lower_is_better, charts, 340
        )
    }


def of_ablations(record: StudyRecord) -> dict[str, str]:
    """The view of this study's ablations, and that of every latest study's."""
    harm = _columns("metrics", ["harm", "harm_low", "harm_high"])
    own = _view(
        f"{record.dataset} {_study_view_name(record, 'ablations')}",
        f"tags.study = '{record.id}'",
        harm + _columns("metrics", [f"ablated_{metric}" for metric in shown_metrics(record)]),
        harm[0],
        False,
        [{"type": "BAR", "metricKey": "harm"}, *_curve_charts([record])],
    )
    columns = _columns("tags", ["dataset", "model", "scored_by"]) + harm
    latest = _view("Latest ablations", LATEST, columns, f"tags.`{ORDER}`", True, [])
    return {tag(record.id): own, tag(ABLATIONS): latest}

"""Results as runs: what each trial, study, ablation and report is in MLflow."""

import json
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cache, partial
from pathlib import Path

import numpy as np

from knndt.metric_names import METRICS, familiar_metric, loss_sign
from knndt.records import MEMBERS, Curves, Params, Scores
from knndt.records.checks import Panel
from knndt.records.results import Ablation, Estimate
from knndt.records.study import StudyRecord, Trial
from knndt.reporting.check_tables import calibration_of, subgroups_csv
from knndt.reporting.labels import in_full
from knndt.reporting.trial_picture import curves_svg
from knndt.reporting.verdicts import short_name
from knndt.store.folder import FinishedStudy
from knndt.tracking import descriptions, views
from knndt.tracking.artifacts import StudyArtifacts
from knndt.tracking.descriptions import ExperimentIds
from knndt.tracking.destination import digest
from knndt.tracking.store import (
    COLOUR,
    KEY,
    NOTE,
    ORDER,
    STUDIES,
    SUPERSEDED,
    VERSION,
    Artifact,
    DatasetInput,
    Run,
    StoredRun,
    now_in_milliseconds,
)

PICTURE = "curves.svg"
CHECKS = "knndt.checks"  # makes a run out of date when its checks change
REPORTS = "reports"  # stands for the study in a report's tags
ABLATION_CURVE_STEP = 2  # there is a run per column, and each point is a row in the store
# MLflow's limits.
LONGEST_NAME = 250
LONGEST_VALUE = 6000


def trial_key(number: int) -> str:
    return f"trial/{number}"


def study_key(trials: int) -> str:
    """The budget is part of the key, because MLflow cannot change a run's params."""
    return f"study/{trials}"


def _milliseconds(moment: datetime) -> int:
    return int(moment.timestamp() * 1000)


@cache
def _legal(key: str) -> str:
    return re.sub(r"[^\w -]", "_", key)[:LONGEST_NAME]


def _params(params: Params) -> dict[str, str]:
    if members := params.get(MEMBERS):
        params = {MEMBERS: len(members)} | {f"member_{n}": in_full(own) for n, own in enumerate(members, 1)}
    return {_legal(name): str(value)[:LONGEST_VALUE] for name, value in params.items()}


def _prefixed(prefix: str, scores: Scores) -> Scores:
    return {f"{prefix}_{metric}": value for metric, value in scores.items()}


def _interval(name: str, estimate: Estimate) -> Scores:
    return {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}


def _intervals(prefix: str, estimates: dict[str, Estimate]) -> Scores:
    return {
        key: end for name, own in estimates.items() for key, end in _interval(f"{prefix}_{name}", own).items()
    }


def _for_reading(metrics: Scores) -> Scores:
    """The UI's tables print every digit, so the metrics that only serve them are rounded."""
    return {name: float(f"{value:.4g}") for name, value in metrics.items()}


def _series(curves: Curves, step: int = 1) -> dict[str, list[float]]:
    """Curves as pairs of metrics, which MLflow's charts can overlay for any choice of runs."""
    if "roc" not in curves:
        return {f"curve/{axis}": curves[axis] for axis in ("actual", "predicted")}
    curves = {name: points[::step] for name, points in curves.items()}
    rates, recalls = (np.linspace(0, 1, len(curves[name])).tolist() for name in ("roc", "pr"))
    return {
        "curve/false_positive_rate": [0.0, *rates],
        "curve/true_positive_rate": [0.0, *curves["roc"]],
        "curve/recall": recalls,
        "curve/precision": curves["pr"],
    }


def _tags(kind: str, key: str, record: StudyRecord) -> dict[str, str]:
    return {"kind": kind, "dataset": record.dataset, "model": record.model, "study": record.id, KEY: key}


def _scored_by(record: StudyRecord) -> str:
    return f"{record.headline} {record.protocol.metric}"


def _versioned(run: Run, sources: Sequence[Path] = ()) -> Run:
    """A file's replacement has another type than the file, and so another version."""
    stamps = [(stamp.st_size, stamp.st_mtime_ns) for stamp in map(Path.stat, sources)]
    kinds = [(name, isinstance(artifact, Path)) for name, artifact in run.artifacts.items()]
    run.tags[VERSION] = digest(repr((run.tags, run.metrics, kinds, stamps)))
    return run


def of_trials(trials: Iterable[Trial], record: StudyRecord, places: ExperimentIds) -> list[Run]:
    note = descriptions.of_scored_trials(record, places)
    return [_of_trial(trial, record, note) for trial in trials]


def _of_trial(trial: Trial, record: StudyRecord, note: str) -> Run:
    name, end = short_name(trial.params, record)[:LONGEST_NAME], _milliseconds(trial.finished)
    tags = _tags("trial", trial_key(trial.number), record) | {"trial": str(trial.number), NOTE: note}
    run = Run(name, tags, end - round(trial.seconds * 1000), end, _params(trial.params))
    if trial.error is not None:
        run.status = "FAILED"
        run.tags |= {"error": trial.error[:LONGEST_VALUE], NOTE: descriptions.of_failed_trial(trial)}
    else:
        run.metrics = _trial_metrics(trial, record)
        run.artifacts = trial_artifacts(trial, record)
    return run


def trial_artifacts(trial: Trial, record: StudyRecord) -> dict[str, Artifact]:
    def picture() -> str:
        return curves_svg(trial.curves, trial.scores, record, short_name(trial.params, record))

    return {} if trial.error is not None else {PICTURE: picture}


def _trial_metrics(trial: Trial, record: StudyRecord) -> Scores:
    objective, folds = record.protocol.metric, trial.fold_scores
    metrics = _prefixed("cv", trial.scores)
    if len(folds) > 1:
        mean = sum(folds) / len(folds)
        squares = sum([(score - mean) * (score - mean) for score in folds])
        metrics[f"cv_{objective}_sd"] = (squares / (len(folds) - 1)) ** 0.5
    if trial.train_score is not None:
        metrics[f"train_{objective}"] = trial.train_score
    # As a metric too, because MLflow sorts params as text.
    if record.complexity and isinstance(size := trial.params.get(record.complexity), int | float):
        metrics[record.complexity] = float(size)
    return metrics


def of_study(
    study: FinishedStudy, places: ExperimentIds, sent: StudyArtifacts, superseded: bool = False
) -> Run:
    record, result = study.record, study.result
    objective, winner = record.protocol.metric, short_name(result.best_params, record)[:LONGEST_NAME]
    familiar = familiar_metric(record.data.task)
    metrics = _for_reading(
        _interval("score", result.headline[objective])
        | {"baseline": result.baseline[objective], familiar: result.headline[familiar].value}
    )
    metrics |= _intervals(record.headline, result.headline)
    metrics |= _prefixed("cv", result.cv) | _prefixed("baseline", result.baseline)
    metrics |= _intervals(record.headline, calibration_of(study))
    if external := study.checks.external:
        metrics |= _intervals("external", external.scores) | {"external_rows": float(external.rows)}
        metrics |= _for_reading({"external": external.scores[familiar].value})
    if result.threshold is not None:
        metrics["threshold"] = result.threshold
    metrics["trials"] = float(result.trials)
    tags = _tags("study", study_key(result.trials), record) | {
        "winner": winner,
        "best_trial": str(result.best_trial),
        "scored_by": _scored_by(record),
        "better": "lower" if METRICS[objective].lower_is_better else "higher",
        "task": record.data.task,
        NOTE: descriptions.of_study(study, places),
    }
    if "model/MLmodel" in sent.artifacts:  # so that the UI shows that folder as a model, with its schema
        created = f"{result.finished:%Y-%m-%d %H:%M:%S.%f}"
        model = {"artifact_path": "model", "utc_time_created": created, "flavors": {"python_function": {}}}
        tags["mlflow.log-model.history"] = json.dumps([model])
    if superseded:
        tags |= SUPERSEDED | {NOTE: descriptions.of_superseded(study, places)}
    if found := views.warnings([study]):
        tags["caution"] = " ".join(found)[:LONGEST_VALUE]
    scores = {metric: estimate.value for metric, estimate in result.headline.items()}
    artifacts: dict[str, Artifact] = {
        PICTURE: partial(curves_svg, result.curves, scores, record, f"{winner}, held out"),
        **sent.artifacts,
    }
    if subgroups := subgroups_csv(study):
        artifacts["subgroups.csv"] = lambda: subgroups
    if study.checks.asked:
        tags[CHECKS] = study.checks.asked
    tags["seed"] = str(record.protocol.seed)
    name = f"{record.label}{f', seed {record.protocol.seed}' * bool(record.pool)}"[:LONGEST_NAME]
    start, end = _milliseconds(record.created), _milliseconds(result.finished)
    params = _params(result.best_params)
    series = _series(result.curves)
    return _versioned(
        Run(name, tags, start, end, params, metrics, artifacts, series, dataset=_dataset(record)),
        sent.sources,
    )


def _dataset(record: StudyRecord) -> DatasetInput:
    columns = [
        {"type": "double" if column.kind == "numeric" else "string", "name": column.name}
        for column in record.data.features
    ]
    return DatasetInput(
        record.dataset[:LONGEST_NAME],
        record.data_hash[:12],
        "code",
        json.dumps({"tags": {}}),
        json.dumps({"mlflow_colspec": columns}),
        json.dumps({"num_rows": record.data.rows}),
    )


def of_ablations(study: FinishedStudy, places: ExperimentIds, study_run: str) -> list[Run]:
    sign = loss_sign(study.record.protocol.metric)
    worst_first = sorted(
        [*study.result.ablations, *study.checks.panels], key=lambda ablation: -sign * ablation.change.value
    )
    return [_of_ablation(one, rank, study, places, study_run) for rank, one in enumerate(worst_first)]


def _of_ablation(
    ablation: Ablation, rank: int, study: FinishedStudy, places: ExperimentIds, study_run: str
) -> Run:
    record, result, change = study.record, study.result, ablation.change
    objective, sign = record.protocol.metric, loss_sign(record.protocol.metric)
    low, high = sorted((sign * change.low, sign * change.high))
    metrics = (
        _prefixed("ablated", ablation.scores)
        | _prefixed("delta", ablation.deltas)
        | _interval(f"delta_{objective}", change)
        | _for_reading(_interval("harm", Estimate(value=sign * change.value, low=low, high=high)))
    )
    is_panel = isinstance(ablation, Panel)
    kept = {"columns": ", ".join(ablation.columns)[:LONGEST_VALUE]} if isinstance(ablation, Panel) else {}
    key = f"ablation/{result.trials}/{digest(ablation.feature + ''.join(kept.values()))}"
    tags = (
        _tags("ablation", key, record)
        | kept
        | {
            "panel" if is_panel else "feature": ablation.feature[:LONGEST_VALUE],
            "scored_by": _scored_by(record),
            ORDER: f"{record.label} {rank:05}",
            COLOUR: views.colour(0, rank),
            NOTE: descriptions.of_ablation(ablation, record, places, study_run),
        }
    )
    name = f"{'only' if is_panel else 'without'} {ablation.feature}"[:LONGEST_NAME]
    end = _milliseconds(result.finished)
    picture = partial(curves_svg, ablation.curves, ablation.scores, record, name)
    series = _series(ablation.curves, ABLATION_CURVE_STEP)
    return _versioned(Run(name, tags, end, end, {}, metrics, {PICTURE: picture}, series))


def of_report(studies: Sequence[FinishedStudy], html: str) -> Run:
    """One run for each set of datasets, which their next report replaces."""
    datasets = ", ".join(sorted({study.record.dataset for study in studies}))
    return _of_file(studies, f"report: {datasets}", f"report/{digest(datasets)}", "report.html", html)


def of_rank_diagram(studies: Sequence[FinishedStudy], svg: str) -> Run:
    """The leaderboard's description cannot hold a picture, so it shows this run's."""
    return _of_file(studies, "mean ranks", "ranks", descriptions.RANK_DIAGRAM, svg)


def may_show(report: StoredRun, study_ids: set[str]) -> bool:
    """A list of studies that was cut short may have held any."""
    listed = report.tags.get(STUDIES, "")
    return len(listed) >= LONGEST_VALUE or not study_ids.isdisjoint(listed.split())


def _of_file(studies: Sequence[FinishedStudy], name: str, key: str, file: str, content: str) -> Run:
    tags = {
        "kind": "report",
        "study": REPORTS,
        KEY: key,
        STUDIES: " ".join(study.record.id for study in studies)[:LONGEST_VALUE],
        VERSION: digest(content),
    }
    now = now_in_milliseconds()
    return Run(name[:LONGEST_NAME], tags, now, now, artifacts={file: lambda: content})

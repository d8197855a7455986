"""A study's figures by another metric, or on another pair of columns."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from knndt.analysis.boundaries import decision_boundaries
from knndt.data.read.table import find_column
from knndt.errors import UserError, listing, unknown
from knndt.metric_names import find_metric
from knndt.reporting.presentation import figure
from knndt.search.plan import StudyPlan
from knndt.store.folder import FinishedStudy, ResultFiles, save_arrays

TAKE_A_METRIC = ("bias-variance", "search", "columns-kept")
TAKES_COLUMNS = "boundaries"


def custom_figure(
    plan: StudyPlan,
    studies: list[FinishedStudy],
    name: str,
    metric: str | None,
    columns: Sequence[str] | None,
) -> Any:
    """Of `studies[0]`, which `plan` made."""
    if metric and name not in TAKE_A_METRIC:
        raise UserError(f"'{name}' takes no metric. These figures do: {listing(TAKE_A_METRIC)}.")
    if columns and name != TAKES_COLUMNS:
        raise UserError(f"'{name}' takes no columns. '{TAKES_COLUMNS}' does.")
    if not columns:
        return figure([_by(find_metric(metric), study) for study in studies] if metric else studies, name)
    study, features = studies[0], plan.record.data.features
    numeric = {column.name: place for place, column in enumerate(features) if column.kind == "numeric"}
    places = [] if isinstance(columns, str) else [numeric[find_column(numeric, own)] for own in columns]
    if len(set(places)) != 2 or len(places) != 2:
        raise UserError(f"`columns` takes two numeric features, of: {listing(numeric)}.")
    if not (boundaries := decision_boundaries(plan, study.result.best_params, places)):
        raise UserError(f"{study.record.model} cannot be fitted on {listing(columns)} alone.")
    with TemporaryDirectory() as folder:
        files = ResultFiles(Path(folder))
        save_arrays(files.boundaries, vars(boundaries))
        return figure([replace(study, files=files)], name)


def _by(metric: str, study: FinishedStudy) -> FinishedStudy:
    """As if `metric` had been the objective. Training scores and settings' importances are the true one's."""
    record = study.record
    if metric == record.protocol.metric:
        return study
    if metric not in study.result.cv:
        raise unknown(f"metric of {record.label}:", metric, study.result.cv)
    viewed = replace(
        study,
        record=record.model_copy(update={"protocol": record.protocol.model_copy(update={"metric": metric})}),
        result=study.result.model_copy(update={"param_importances": {}}),
    )
    vars(viewed)["trials"] = [trial.model_copy(update={"train_score": None}) for trial in study.trials]
    return viewed

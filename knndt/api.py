"""knndt from Python."""

import warnings
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from knndt.analysis.characteristics import characteristics
from knndt.config.schema import Config
from knndt.config.sources import load_config
from knndt.config.suite import load_suite
from knndt.data.builtin import BUILT_IN
from knndt.data.dataset import typed_frame
from knndt.data.loading import load_dataset
from knndt.data.options import DataOptions
from knndt.errors import UserError, unknown
from knndt.reporting.characteristics import CharacteristicsTable
from knndt.reporting.comparison import Comparison
from knndt.reporting.evaluation import EvaluationResult
from knndt.reporting.progress import Progress
from knndt.search.plan import StudyPlan, plan_studies
from knndt.store.folder import FinishedStudy
from knndt.store.workspace import Workspace
from knndt.tracking.destination import Destination
from knndt.workflow import evaluate as evaluating
from knndt.workflow.datasets import dataset_of, trained_on
from knndt.workflow.evaluate import TrainedModel
from knndt.workflow.model_result import ModelResult
from knndt.workflow.run import run_studies
from knndt.workflow.run_result import RunResult
from knndt.workflow.suite_result import SuiteResult


def run(
    study: str | Path | Mapping[str, Any] | pd.DataFrame,
    target: Any = None,
    *,
    config: str | Path | Mapping[str, Any] | None = None,
    model: str | Sequence[str] = (),
    set: Mapping[str, Any] | None = None,
    workspace: str | Path | None = None,
    tracking_uri: str | None = None,
    experiment_prefix: str | None = None,
    share_rows: bool = False,
    scheduler: str | None = None,
    track: bool = True,
    quiet: bool = False,
    **keys: Any,
) -> RunResult | SuiteResult:
    """Search, score and log, as `knndt run` does.

    study: a config (a YAML file or a dict), a data file, a built-in dataset's name, or a DataFrame.
        A config with `datasets` gives a result for each, by name.
    target: a column's name or, with a DataFrame, the target's values.
    config: with a DataFrame, the config to use for it.
    set: config values by dotted key, such as {"models.knn.k": [1, 5]}.
    experiment_prefix: stands before the names of the MLflow experiments, so that they are your own.
    track: False skips MLflow and the figures and, unless a workspace is named, keeps nothing.
    keys: any top-level config key, or positive, task, drop, groups, sheet, trials or test,
        which may be a DataFrame.
    """
    frame, test_frame = None, keys.pop("test") if isinstance(keys.get("test"), pd.DataFrame) else None
    if isinstance(study, pd.DataFrame):
        frame, target = _with_target(study, target)
        study = config or {}
    elif config is not None or not isinstance(study, str | Path | Mapping):
        raise UserError("Give a config, a file or a built-in name; or a DataFrame, with or without `config`.")
    overrides = {key: value for key, value in (keys | {"target": target}).items() if value is not None}
    overrides |= dict(set or {}) | ({} if frame is None else {"data.source": None})
    suite = load_suite([study], overrides, [model] if isinstance(model, str) else model)
    if not suite.is_single and (frame is not None or test_frame is not None):
        raise UserError("A config with `datasets` reads its own files, and takes no DataFrame.")

    scratch = TemporaryDirectory() if workspace is None and not track else None
    place, progress = Workspace.at(scratch.name if scratch else workspace or "."), Progress(quiet=quiet)
    destination = Destination.of(place, tracking_uri, share_rows, experiment_prefix) if track else None
    ran = run_studies(
        suite, place, destination, progress, scheduler, frame, every_model=not model, test_frame=test_frame
    )
    for error in filter(None, [ran.tracking.error, *ran.tracking.damage]):
        warnings.warn(f"The results are saved, but not all are in MLflow. {error}", stacklevel=2)
    if failure := ran.failure():
        if not ran.studies:
            raise failure
        warnings.warn(str(failure), stacklevel=2)

    def results(config: Config, studies: list[FinishedStudy]) -> dict[str, ModelResult]:
        @cache
        def plans() -> list[StudyPlan]:
            if ran.plan:
                return ran.plan.by_seed[0]
            dataset = trained_on(config, studies[0].record.data_hash)  # a suite keeps no table in memory
            return plan_studies(config.each_seed()[0], dataset, place.root)

        return {own.record.model: ModelResult(plans, own, studies, scratch, destination) for own in studies}

    datasets = {
        str(config.name): RunResult(results(config, studies))
        for config, studies in zip(suite.configs, ran.by_config, strict=True)
        if studies
    }
    if suite.is_single:
        return datasets.popitem()[1]
    return SuiteResult(datasets, {name: failure.message for name, failure in ran.failures.items()})


def compare(
    *datasets: str,
    workspace: str | Path = ".",
    wide: bool = False,
    metric: str | None = None,
    diagram: str | Path | None = None,
    format: str | None = None,
    force: bool = False,
) -> pd.DataFrame | str:
    """The leaderboard of a workspace, as `knndt compare` gives it: a row per dataset and model.

    wide: a row per dataset instead, and a column per model.
    metric: compare by this, and not by what picked the winners.
    diagram: also save a critical-difference diagram here, as .svg, .pdf or .png.
    format: "markdown" or "latex" returns text with the verdicts, and "csv" the table as text.
    """
    board = Comparison.of(Workspace.at(workspace).require_leaderboard(datasets), metric, wide, warnings.warn)
    if diagram:
        board.save_diagram(Path(diagram), force)
    return board.text(format) if format else pd.DataFrame(board.rows())


def evaluate(
    export: str | Path,
    table: pd.DataFrame | str | Path,
    *,
    by: str | Sequence[str] = (),
    against: str | Path | None = None,
    metric: str | None = None,
    trust: Sequence[str] = (),
) -> EvaluationResult:
    """An export's scores on labelled rows, as `knndt evaluate` gives them."""
    other = TrainedModel.at(Path(against), trust) if against else None
    return evaluating.evaluate(TrainedModel.at(Path(export), trust), table, by, other, metric)


def describe(table: str | Path | pd.DataFrame, by: str | None = None, **keys: Any) -> CharacteristicsTable:
    """A table's characteristics, overall and by a column. `keys` are those of `run` that read a table."""
    frame = table if isinstance(table, pd.DataFrame) else None
    overrides = dict(keys.pop("set", {})) | keys
    config = load_config(table if frame is None else {}, overrides)
    return CharacteristicsTable(characteristics(dataset_of(config, frame, target_required=False), by))


def load_table(name: str) -> pd.DataFrame:
    """A built-in dataset as a DataFrame, with its target in the last column."""
    if name not in BUILT_IN:
        raise unknown("built-in dataset", name, BUILT_IN)
    dataset = load_dataset(DataOptions.model_validate({"source": name}))
    return typed_frame(dataset)


def _with_target(frame: pd.DataFrame, target: Any) -> tuple[pd.DataFrame, str | None]:
    if target is None or pd.api.types.is_scalar(target):
        return frame, None if target is None else str(target)
    if len(target) != len(frame):
        raise UserError(f"The table has {len(frame)} rows, but the target has {len(target)} values.")
    if isinstance(target, pd.Series) and not target.index.equals(frame.index):
        raise UserError(
            "The target's index differs from the table's. Align them, or pass `target.to_numpy()`."
        )
    name = str(getattr(target, "name", None) or "target")
    return frame.assign(**{name: target}), name

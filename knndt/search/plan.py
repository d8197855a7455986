"""Everything that a study will do, decided and checked before any of it is done."""

import platform
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import knndt
from knndt.config.schema import Config
from knndt.data.dataset import Dataset
from knndt.errors import UserError, listing
from knndt.metric_names import DEFAULT_METRIC, METRICS, METRICS_BY_TASK
from knndt.models.fingerprint import code_fingerprint
from knndt.records.data import DataSummary
from knndt.records.identity import study_id
from knndt.records.study import StudyRecord
from knndt.resampling.folds import Folds, make_folds
from knndt.search.catalogue import cap_neighbours, make_learner
from knndt.search.learner import Learner
from knndt.search.loop import Budget, make_budget
from knndt.search.problem import Problem

LIBRARIES = ("numpy", "numba", "scikit-learn", "optuna", "pandas", "mlflow")


@dataclass(frozen=True, eq=False)
class StudyPlan:
    """One model on one dataset."""

    record: StudyRecord
    dataset: Dataset
    problem: Problem
    folds: Folds
    learner: Learner
    budget: Budget


def plan_studies(config: Config, dataset: Dataset, root: Path) -> list[StudyPlan]:
    """A plan per model. A path inside `root`, the workspace, is remembered relative to it."""
    metric = _objective(config, dataset.summary)
    learners = {name: make_learner(name, config, dataset.summary) for name in config.models}
    replay = _is_replay(config, dataset, learners.values())
    # A winner was chosen on these very rows, so nesting its one configuration would pass luck off as skill.
    evaluation = "cv" if replay and config.evaluation == "nested" else config.evaluation
    folds, problem = make_folds(dataset, config, metric, evaluation), Problem.of(dataset)

    plans = []
    for name, uncapped in learners.items():
        learner, notes = cap_neighbours(uncapped, folds.smallest_training_set())
        budget = make_budget(name, learner.space, config.search, config.seed)
        record = StudyRecord(
            id="",
            dataset=config.name or "",
            model=name,
            estimator=learner.reference,
            complexity=learner.complexity,
            space=learner.space.dimensions,
            sampler=budget.sampler,
            protocol=folds.protocol,
            data=dataset.summary,
            data_hash=dataset.hash,
            config=_stored_config(config, name, learner, root),
            replay=replay,
            versions=_versions(),
            created=datetime.now(UTC),
            notes=[*folds.notes, *notes],
        )
        code = [code_fingerprint(reference) for reference in learner.references()]
        options = {"reading": dataset.reading}
        record = record.model_copy(
            update={"id": study_id(record, dataset.labels, learner.defaults, code, options)}
        )
        plans.append(StudyPlan(record, dataset, problem, folds, learner, budget))
    return plans


def _objective(config: Config, data: DataSummary) -> str:
    metric = config.metric or DEFAULT_METRIC[data.task]
    if metric not in METRICS_BY_TASK[data.task]:
        raise UserError(
            f"'{data.target}' is a {data.task} target, which {metric} cannot score. "
            f"Choose from: {listing(METRICS_BY_TASK[data.task])}."
        )
    if data.positive_is_guess and METRICS[metric].needs_positive:
        raise UserError(
            f"{metric} depends on which class is positive. Name it with --positive: {listing(data.classes)}."
        )
    return metric


def _stored_config(config: Config, name: str, learner: Learner, root: Path) -> dict[str, Any]:
    fields = config.model_dump(mode="json", exclude={"jobs", "models"})
    for section, key in ((fields["data"], "source"), (fields, "code")):
        if (path := Path(section[key] or "")).is_relative_to(root):
            section[key] = f"./{path.relative_to(root).as_posix()}"
    if all(reference.startswith("sklearn.") for reference in learner.references()):
        fields["code"] = None
    space = {
        key: dimension.choices or dimension.model_dump(exclude_defaults=True)
        for key, dimension in learner.space.dimensions.items()
    }
    return fields | {"models": {name: {"estimator": learner.reference, **space}}}


def _is_replay(config: Config, dataset: Dataset, learners: Iterable[Learner]) -> bool:
    """Whether this is an exported winner, on its own dataset or on the same data under another name."""
    if config.origin is None or any(learner.space.size > 1 for learner in learners):
        return False
    return config.origin.dataset == config.name or config.origin.data_hash == dataset.hash


@cache
def _versions() -> dict[str, str]:
    own = {"knndt": knndt.__version__, "python": platform.python_version()}
    return own | {library: version(library) for library in LIBRARIES}

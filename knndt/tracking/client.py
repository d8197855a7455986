"""Writes runs to an MLflow server, through MLflow's own client.

A run takes several requests and is ended by the last, so one that was cut short is found RUNNING and
is completed.
"""

import os
import posixpath
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from mlflow import MlflowClient, MlflowException, entities
from mlflow.store.artifact.artifact_repo import ArtifactRepository
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from knndt.tracking.store import (
    KEY,
    PATIENCE_SECONDS,
    ROLE,
    Experiment,
    ModelVersion,
    Run,
    StoredRun,
    save_artifacts,
)

T = TypeVar("T")
R = TypeVar("R")

PARALLEL_REQUESTS = 4
PAGE = 250
REMOVED = (
    "removed"  # the key of a run that we deleted: a server only hides it, and can be asked to restore it
)


def _in_parallel(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    failures: list[Exception] = []

    def guarded(item: T) -> R:
        if failures:  # else a frozen server would be waited for once more
            raise failures[0]
        try:
            return work(item)
        except Exception as error:
            failures.append(error)
            raise

    with ThreadPoolExecutor(PARALLEL_REQUESTS) as pool:
        return list(pool.map(guarded, items))


def _pages(search: Callable[..., Any], **options: Any) -> Iterator[Any]:
    page = search(max_results=PAGE, **options)
    yield from page
    while page.token:
        page = search(max_results=PAGE, page_token=page.token, **options)
        yield from page


@contextmanager
def _unless_it_exists() -> Iterator[None]:
    try:
        yield
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise


def _stored(run: entities.Run) -> StoredRun:
    info = run.info
    ended, active = info.status != "RUNNING", info.lifecycle_stage == "active"
    return StoredRun(
        info.run_id, info.experiment_id, info.artifact_uri, ended, active, run.data.tags, run.data.metrics
    )


class ClientStore:
    def __init__(self, uri: str) -> None:
        # MLflow's retries take minutes to give up, and can create a run twice.
        os.environ["MLFLOW_HTTP_REQUEST_MAX_RETRIES"] = "0"
        os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", str(PATIENCE_SECONDS))
        self._uri = uri
        self._client = MlflowClient(uri, registry_uri=uri)

    def experiments(self) -> dict[str, Experiment]:
        ours = f"tags.`{ROLE}` LIKE '%'"
        return {
            found.tags[ROLE]: Experiment(found.experiment_id, found.lifecycle_stage == "active", found.tags)
            for found in _pages(
                self._client.search_experiments, view_type=entities.ViewType.ALL, filter_string=ours
            )
        }

    def create_experiment(self, role: str) -> None:
        with _unless_it_exists():
            self._client.create_experiment(role, tags={ROLE: role})

    def restore_experiment(self, experiment_id: str) -> None:
        self._client.restore_experiment(experiment_id)
        revived = self._search(experiment_id, f"tags.`{KEY}` = '{REMOVED}'")
        _in_parallel(self._client.delete_run, [run.id for run in revived])

    def tag_experiment(self, experiment_id: str, tags: Mapping[str, str | None]) -> None:
        for key, value in tags.items():
            if value is None:
                self._client.delete_experiment_tag(experiment_id, key)
            else:
                self._client.set_experiment_tag(experiment_id, key, value)

    def _search(self, experiment_id: str, condition: str) -> list[StoredRun]:
        found = _pages(
            self._client.search_runs,
            experiment_ids=[experiment_id],
            filter_string=condition,
            run_view_type=entities.ViewType.ALL,
        )
        # Pages shift while another writer adds runs, so a run can come twice.
        return list({run.info.run_id: _stored(run) for run in found}.values())

    def find(self, experiment_id: str, study: str) -> list[StoredRun]:
        runs = self._search(experiment_id, f"tags.study = '{study}' AND tags.`{KEY}` LIKE '%'")
        return [run for run in runs if run.active or run.tags[KEY] != REMOVED]

    def run_tags(self, run_id: str) -> dict[str, str]:
        try:
            return self._client.get_run(run_id).data.tags
        except MlflowException as error:
            if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                raise
            return {}

    def write(self, experiment_id: str, runs: Sequence[tuple[Run, StoredRun | None]]) -> list[str]:
        return _in_parallel(lambda pair: self._write(experiment_id, *pair), runs)

    def _write(self, experiment_id: str, run: Run, stored: StoredRun | None) -> str:
        if stored is None:
            identity = {key: run.tags[key] for key in ("study", KEY)}
            stored = _stored(self._client.create_run(experiment_id, run.start, identity, run.name))
        elif not stored.active:
            self._client.restore_run(stored.id)
        with tempfile.TemporaryDirectory() as folder:
            save_artifacts(run.artifacts, folder)
            self._artifacts(stored).log_artifacts(folder)
        if run.dataset:
            self._client.log_inputs(stored.id, [entities.DatasetInput(entities.Dataset(*run.dataset))])
        # A server only adds to a metric's history, and shows the value with the latest time.
        later = max(run.end + 1, int(time.time() * 1000))
        metrics = [
            entities.Metric(key, value, later if key in stored.metrics else run.end, 0)
            for key, value in run.metrics.items()
            if repr(stored.metrics.get(key)) != repr(float(value))
        ]
        for key, values in run.series.items():
            metrics += [entities.Metric(key, value, run.end, step) for step, value in enumerate(values)]
        self._client.log_batch(
            stored.id,
            metrics,
            [entities.Param(key, value) for key, value in run.params.items()],
            [entities.RunTag(key, value) for key, value in run.tags.items()],
            synchronous=True,
        )
        self._client.set_terminated(stored.id, run.status, run.end)
        return stored.id

    def _artifacts(self, run: StoredRun) -> ArtifactRepository:
        return get_artifact_repository(run.artifact_uri, self._uri)

    def holds_artifacts(self, run: Run, stored: StoredRun) -> bool:
        repository = self._artifacts(stored)
        folders = {posixpath.dirname(name) or None for name in run.artifacts}
        held = {file.path for folder in folders for file in repository.list_artifacts(folder)}
        return held >= run.artifacts.keys()

    def tag_runs(self, runs: Sequence[StoredRun], tags: Mapping[str, str]) -> None:
        batch = [entities.RunTag(key, value) for key, value in tags.items()]
        _in_parallel(lambda run: self._client.log_batch(run.id, tags=batch, synchronous=True), runs)

    def remove(self, runs: Sequence[StoredRun]) -> None:
        _in_parallel(self._remove, runs)

    def _remove(self, run: StoredRun) -> None:
        if not run.active:
            self._client.restore_run(run.id)  # a deleted run takes no tag
        self._client.set_tag(run.id, KEY, REMOVED, synchronous=True)
        self._artifacts(run).delete_artifacts()
        if not run.ended:
            self._client.set_terminated(run.id, "KILLED")
        self._client.delete_run(run.id)

    def add_version(self, name: str, run: StoredRun, tags: Mapping[str, str]) -> ModelVersion:
        with _unless_it_exists():
            self._client.create_registered_model(name)
        added = self._client.create_model_version(name, f"{run.artifact_uri}/model", run.id, dict(tags))
        return ModelVersion(name, int(added.version), run.id)

    def versions(self, runs: Sequence[StoredRun]) -> list[ModelVersion]:
        return [
            ModelVersion(found.name, int(found.version), run.id)
            for run in runs
            for found in _pages(self._client.search_model_versions, filter_string=f"run_id = '{run.id}'")
        ]

    def remove_version(self, version: ModelVersion) -> None:
        self._client.delete_model_version(version.name, str(version.number))

    def reclaim_space(self) -> None:
        """Only the server's own `mlflow gc` can drop rows."""

    def close(self) -> None:
        """The client keeps no connection of its own."""

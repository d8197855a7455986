"""Writes runs through MLflow's own client: to a server, or to a database whose tables we do not know.

A run takes several requests and is ended by the last, so one that was cut short is found RUNNING and
is completed.
"""

import math
import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from mlflow import MlflowClient, MlflowException, entities
from mlflow.utils.credentials import get_default_host_creds
from mlflow.utils.rest_utils import http_request

from knndt.tracking.client_calls import RetryingClient, in_parallel, pages, unless_it_exists
from knndt.tracking.destination import digest
from knndt.tracking.retries import status_behind, with_retries
from knndt.tracking.run_files import RunFiles, missing_library
from knndt.tracking.store import (
    KEY,
    ROLE,
    TIMEOUT_SECONDS,
    VERSION,
    Experiment,
    ModelVersion,
    Release,
    Run,
    StoredRun,
    installed_release,
    now_in_milliseconds,
    release_in,
    under_prefix,
)

PARALLEL_REQUESTS = 4
# The key of a run that we deleted: a server only hides it, and can be asked to restore it.
REMOVED = "removed"


def _stored(run: entities.Run) -> StoredRun:
    info = run.info
    ended, active = info.status != "RUNNING", info.lifecycle_stage == "active"
    return StoredRun(
        info.run_id, info.experiment_id, info.artifact_uri, ended, active, run.data.tags, run.data.metrics
    )


def _experiment(found: entities.Experiment) -> Experiment:
    tags = {key: value for key, value in found.tags.items() if value}  # an older server only empties a tag
    return Experiment(found.experiment_id, found.lifecycle_stage == "active", tags)


def _metrics(run: Run, stored: StoredRun) -> list[entities.Metric]:
    # The client only adds to a metric's history, and MLflow shows the value with the latest time.
    later = max(run.end + 1, now_in_milliseconds())
    values = run.metrics | dict.fromkeys(run.outdated_metrics(stored.metrics), math.nan)
    metrics = [
        entities.Metric(key, value, later if key in stored.metrics else run.end, 0)
        for key, value in values.items()
        if repr(stored.metrics.get(key)) != repr(float(value))
    ]
    for key, points in run.series.items():
        metrics += [entities.Metric(key, value, run.end, step) for step, value in enumerate(points)]
    return metrics


class ClientStore:
    batch_size = 40

    def __init__(self, uri: str, prefix: str, artifact_root: Path | None = None) -> None:
        """A database needs an `artifact_root`. A server has its own."""
        self._uri, self._prefix, self._root = uri, prefix, artifact_root
        self._threads = 1 if artifact_root else PARALLEL_REQUESTS
        self._plain = MlflowClient(uri, registry_uri=uri)
        self._client, self._files = RetryingClient(self._plain), RunFiles(uri)
        settings = {
            "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
            "MLFLOW_HTTP_REQUEST_TIMEOUT": os.environ.get(
                "MLFLOW_HTTP_REQUEST_TIMEOUT", str(TIMEOUT_SECONDS)
            ),
            "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
        }
        self._callers_settings = {name: os.environ.get(name) for name in settings}
        os.environ.update(settings)

    @cached_property
    def release(self) -> Release:
        if self._root:
            return installed_release()
        answer = with_retries(lambda: http_request(get_default_host_creds(self._uri), "/version", "GET"))
        return release_in(answer.text) or installed_release()  # a proxy may pass on the API alone

    @property
    def files_failure(self) -> Exception | None:
        return self._files.failure

    def _our_experiments(self) -> dict[str, entities.Experiment]:
        ours = f"tags.`{ROLE}` LIKE '%'"
        found = pages(self._client.search_experiments, view_type=entities.ViewType.ALL, filter_string=ours)
        return {own.tags[ROLE]: own for own in found}

    def every_experiment(self) -> dict[str, Experiment]:
        return {name: _experiment(own) for name, own in self._our_experiments().items()}

    def experiments(self) -> dict[str, Experiment]:
        ours = under_prefix(self._our_experiments(), self._prefix)
        for own in ours.values():  # so that it is known before any run is written
            self._files.failure = self._files.failure or missing_library(own.artifact_location)
        return {role: _experiment(own) for role, own in ours.items()}

    def create_experiment(self, role: str) -> None:
        name = self._prefix + role
        location = (self._root / digest(name)[:12]).as_uri() if self._root else None
        with unless_it_exists():
            self._client.create_experiment(name, location, {ROLE: name})

    def restore_experiment(self, experiment_id: str) -> None:
        self._client.restore_experiment(experiment_id)
        revived = self._search(experiment_id, f"tags.`{KEY}` = '{REMOVED}'")
        in_parallel(self._client.delete_run, [run.id for run in revived], self._threads)

    def tag_experiment(self, experiment_id: str, tags: Mapping[str, str | None]) -> None:
        for key, value in tags.items():
            if value is not None or not self._delete_tag(experiment_id, key):
                self._client.set_experiment_tag(experiment_id, key, value or "")

    def _delete_tag(self, experiment_id: str, key: str) -> bool:
        """False if the client or the server is too old for that."""
        if not hasattr(self._plain, "delete_experiment_tag"):
            return False
        try:
            self._client.delete_experiment_tag(experiment_id, key)
        except MlflowException as error:
            if status_behind(error) != 404:
                raise
            return False
        return True

    def _search(self, experiment_id: str, condition: str) -> list[StoredRun]:
        found = pages(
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
        return in_parallel(lambda pair: self._write(experiment_id, *pair), runs, self._threads)

    def _create(self, experiment_id: str, run: Run) -> StoredRun:
        """Tags cost a server less here than in a batch."""
        tags = {key: value for key, value in run.tags.items() if key != VERSION}
        same = f"tags.study = '{tags['study']}' AND tags.`{KEY}` = '{tags[KEY]}'"
        return with_retries(
            lambda: _stored(self._plain.create_run(experiment_id, run.start, tags, run.name)),
            lambda: next(iter(self._search(experiment_id, same)), None),
        )

    def _write(self, experiment_id: str, run: Run, stored: StoredRun | None) -> str:
        stored = stored or self._create(experiment_id, run)
        if not stored.active:
            self._client.restore_run(stored.id)
        changed = run.tags.items() - stored.tags.items()
        self._client.log_batch(
            stored.id,
            _metrics(run, stored),
            [entities.Param(key, value) for key, value in run.params.items()],
            [entities.RunTag(key, value) for key, value in changed if key != VERSION],
            synchronous=True,
        )
        if run.dataset:
            self._client.log_inputs(stored.id, [entities.DatasetInput(entities.Dataset(*run.dataset))])
        self._files.send(run, stored)
        if stored.ended and VERSION in run.tags:
            self._remove_outdated(run, stored)
        if VERSION in run.tags and not self._files.failure:  # it says that the files are there too
            self._client.set_tag(stored.id, VERSION, run.tags[VERSION], synchronous=True)
        self._client.set_terminated(stored.id, run.status, run.end)
        return stored.id

    def _remove_outdated(self, run: Run, stored: StoredRun) -> None:
        """Remove what an earlier version of the run had, and this one has not."""
        for key in stored.tags.keys() & run.outdated_tags():
            self._client.delete_tag(stored.id, key)
        for name in () if self._files.failure else self._files.held(stored, run.outdated_files()):
            self._delete_files(stored, name)

    def _delete_files(self, run: StoredRun, name: str | None = None) -> None:
        # A database's stored address may be in the workspace that this one was copied from.
        if not self._root or run.artifact_uri.startswith(f"{self._root.as_uri()}/"):
            self._files.delete(run, name)

    def holds_artifacts(self, run: Run, stored: StoredRun) -> bool:
        if self._files.failure:
            return True  # none could be added
        return self._files.held(stored, run.artifacts) == run.artifacts.keys()

    def tag_runs(self, runs: Sequence[StoredRun], tags: Mapping[str, str]) -> None:
        batch = [entities.RunTag(key, value) for key, value in tags.items()]
        in_parallel(
            lambda run: self._client.log_batch(run.id, tags=batch, synchronous=True), runs, self._threads
        )

    def remove(self, runs: Sequence[StoredRun]) -> None:
        in_parallel(self._remove, runs, self._threads)

    def _remove(self, run: StoredRun) -> None:
        self._delete_files(run)  # first, so that a login that may not delete changes nothing
        if not run.active:
            self._client.restore_run(run.id)  # a deleted run takes no tag
        self._client.set_tag(run.id, KEY, REMOVED, synchronous=True)
        if not run.ended:
            self._client.set_terminated(run.id, "KILLED")
        self._client.delete_run(run.id)

    def add_version(self, name: str, run: StoredRun, tags: Mapping[str, str]) -> ModelVersion:
        with unless_it_exists():
            self._client.create_registered_model(name)
        before = self.versions([run])

        def create() -> ModelVersion:
            added = self._plain.create_model_version(name, f"{run.artifact_uri}/model", run.id, dict(tags))
            return ModelVersion(name, int(added.version), run.id)

        return with_retries(
            create,
            lambda: next(
                (new for new in self.versions([run]) if new.name == name and new not in before), None
            ),
        )

    def versions(self, runs: Sequence[StoredRun]) -> list[ModelVersion]:
        return [
            ModelVersion(found.name, int(found.version), run.id)
            for run in runs
            for found in pages(self._client.search_model_versions, filter_string=f"run_id = '{run.id}'")
        ]

    def remove_version(self, version: ModelVersion) -> None:
        self._client.delete_model_version(version.name, str(version.number))

    def reclaim_space(self) -> None:
        """Only MLflow's own `mlflow gc` can drop rows."""

    def close(self) -> None:
        """A caller of `knndt.run` may use MLflow too."""
        for name, value in self._callers_settings.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value

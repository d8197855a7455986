"""Writes runs straight into MLflow's tables, many to a transaction, without importing MLflow.

MLflow has no bulk call. A test holds what is written here equal to what its client writes.
A run's files are saved before its rows, so a kill leaves either the whole run or no run.
"""

import math
import shutil
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from urllib.parse import urlparse

from knndt.store.folder import StudyName
from knndt.tracking import trial_artifacts
from knndt.tracking.databases import Database, Row
from knndt.tracking.destination import digest
from knndt.tracking.experiment_tables import ExperimentTables
from knndt.tracking.registry_tables import RegistryTables
from knndt.tracking.store import (
    COLOUR,
    CURRENT,
    KEY,
    ORDER,
    OVER_SEEDS,
    SHOWN,
    STUDIES,
    VERSION,
    DatasetInput,
    Run,
    StoredRun,
    installed_release,
    save_artifacts,
)
from knndt.tracking.tables import Tables

RUNS_PER_TRANSACTION = 500

INSERT_RUN = """
    INSERT INTO runs (run_uuid, name, status, start_time, end_time, artifact_uri, experiment_id,
        source_type, source_name, entry_point_name, source_version, user_id, lifecycle_stage)
    VALUES (?, ?, ?, ?, ?, ?, ?, 'UNKNOWN', '', '', '', 'unknown', 'active')
    ON CONFLICT (run_uuid) DO UPDATE SET status = excluded.status, end_time = excluded.end_time,
        artifact_uri = excluded.artifact_uri, lifecycle_stage = 'active', deleted_time = NULL"""
INSERT_METRIC = """
    INSERT INTO {} (run_uuid, key, value, is_nan, timestamp, step) VALUES (?, ?, ?, ?, ?, ?)
    ON CONFLICT DO NOTHING"""
INSERT_PARAM = "INSERT INTO params (run_uuid, key, value) VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
SET_TAG = """
    INSERT INTO tags (run_uuid, key, value) VALUES (?, ?, ?)
    ON CONFLICT (key, run_uuid) DO UPDATE SET value = excluded.value"""
OWN_TAGS = (KEY, VERSION, ORDER, STUDIES, SHOWN, CURRENT, OVER_SEEDS, COLOUR, "kind")

_study_digest = cache(digest)
_study_folder = cache(lambda *name: StudyName(*name).folder)


def _new_id(experiment_id: str, run: Run) -> str:
    """Always the same for the same run, so that a second writer, or a second try, adds nothing."""
    if "trial" in run.tags:
        # Neighbouring ids keep a batch in a few pages of each index. Short, as 150 rows and keys repeat one.
        return f"{_study_digest(experiment_id + run.tags['study'])[:10]}{int(run.tags['trial']):03x}"
    if run.tags[KEY].startswith("study/"):
        experiment_id = "1"  # people note these ids, so they outlast a rebuild that numbers experiments anew
    return digest(experiment_id + run.tags["study"] + run.tags[KEY])


def _metric_row(run_id: str, name: str, value: float, timestamp: int, step: int = 0) -> Row:
    if math.isfinite(value):
        return run_id, name, value, False, timestamp, step
    if math.isnan(value):
        return run_id, name, 0.0, True, timestamp, step
    return run_id, name, math.copysign(sys.float_info.max, value), False, timestamp, step


class BulkStore(ExperimentTables, RegistryTables):
    batch_size = RUNS_PER_TRANSACTION
    files_failure = None

    def __init__(
        self, database: Database, tables: Tables, artifact_root: Path, prefix: str, holds_studies: bool
    ) -> None:
        """If the root `holds_studies`, trials' pictures are drawn from those when they are asked for."""
        self._database, self._tables, self._prefix = database, tables, prefix
        self.release = installed_release()
        self._draws_late = holds_studies and trial_artifacts.is_installed()
        self._root = artifact_root
        self._root_uri = artifact_root.as_uri()

    def find(self, experiment_id: str, study: str) -> list[StoredRun]:
        found: dict[str, StoredRun] = {}
        for run_id, uri, status, stage, key, value in self._database.execute(
            f"""SELECT run_uuid, artifact_uri, status, lifecycle_stage, tag.key, tag.value FROM tags study
            JOIN runs USING (run_uuid) JOIN tags tag USING (run_uuid)
            WHERE study.key = 'study' AND study.value = ? AND experiment_id = ? AND tag.key IN {OWN_TAGS}""",
            *(study, int(experiment_id)),
        ):
            if run_id not in found:
                found[run_id] = StoredRun(
                    run_id, experiment_id, uri, status != "RUNNING", stage == "active", {}
                )
            found[run_id].tags[key] = value
        return [run for run in found.values() if KEY in run.tags]

    def run_tags(self, run_id: str) -> dict[str, str]:
        rows = self._database.execute("SELECT key, value FROM tags WHERE run_uuid = ?", run_id)
        return {row[0]: row[1] for row in rows}

    def write(self, experiment_id: str, runs: Sequence[tuple[Run, StoredRun | None]]) -> list[str]:
        for run, stored in runs:
            if stored and VERSION in run.tags:
                self._remove_outdated(run, stored)
        with_ids = [(stored.id if stored else self._id_for(experiment_id, run), run) for run, stored in runs]
        for start in range(0, len(runs), RUNS_PER_TRANSACTION):
            self._write_batch(int(experiment_id), with_ids[start : start + RUNS_PER_TRANSACTION])
        return [run_id for run_id, _ in with_ids]

    def _id_for(self, experiment_id: str, run: Run) -> str:
        """A study's id is the same in any experiment, and each prefix needs a run of its own."""
        run_id = _new_id(experiment_id, run)
        return (
            digest(self._prefix + run_id) if self._prefix and run.tags[KEY].startswith("study/") else run_id
        )

    def _remove_outdated(self, run: Run, stored: StoredRun) -> None:
        """Remove what an earlier version of the run had, and this one has not."""
        for name in run.outdated_files():
            (self._root / stored.experiment_id / stored.id / "artifacts" / name).unlink(missing_ok=True)
        held = self._database.execute("SELECT key FROM latest_metrics WHERE run_uuid = ?", stored.id)
        metrics = run.outdated_metrics(key for (key,) in held)
        with self._database.transaction():
            for table, keys in {
                "metrics": metrics,
                "latest_metrics": metrics,
                "tags": run.outdated_tags(),
            }.items():
                self._database.execute_many(
                    f"DELETE FROM {table} WHERE run_uuid = ? AND key = ?", [(stored.id, key) for key in keys]
                )

    def _write_batch(self, experiment: int, runs: Sequence[tuple[str, Run]]) -> None:
        rows: defaultdict[str, list[Row]] = defaultdict(list)
        latest: list[Row] = []
        earlier: list[Row] = []
        for run_id, run in runs:
            uri = self._store_artifacts(experiment, run_id, run)
            rows[INSERT_RUN].append((run_id, run.name, run.status, run.start, run.end, uri, experiment))
            rows[INSERT_PARAM] += [(run_id, key, value) for key, value in run.params.items()]
            rows[SET_TAG] += [(run_id, key, value) for key, value in run.tags.items()]
            rows[SET_TAG].append((run_id, "mlflow.runName", run.name))
            latest += [_metric_row(run_id, key, value, run.end) for key, value in run.metrics.items()]
            for key, points in run.series.items():
                earlier += [_metric_row(run_id, key, value, run.end, n) for n, value in enumerate(points)]
                latest.append(earlier.pop())
        rows[INSERT_METRIC.format("metrics")] = earlier + latest
        rows[INSERT_METRIC.format("latest_metrics")] = latest
        corrected = [(run_id, key) for run_id, run in runs if VERSION in run.tags for key in run.metrics]
        with self._database.transaction():
            for table in ("metrics", "latest_metrics") if corrected else ():
                self._database.execute_many(f"DELETE FROM {table} WHERE run_uuid = ? AND key = ?", corrected)
            for statement, values in rows.items():
                self._database.execute_many(statement, values)
            for run_id, run in runs:
                if run.dataset:
                    self._link_dataset(experiment, run_id, run.dataset)

    def _store_artifacts(self, experiment: int, run_id: str, run: Run) -> str:
        if self._draws_late and "trial" in run.tags:
            study = _study_folder(run.tags["dataset"], run.tags["model"], run.tags["study"])
            return trial_artifacts.on_demand(f"{self._root_uri}/studies/{study}/trials/{run.tags['trial']}")
        place = f"{experiment}/{run_id}/artifacts"
        save_artifacts(run.artifacts, f"{self._root}/{place}")
        return f"{self._root_uri}/{place}"

    def _link_dataset(self, experiment: int, run_id: str, dataset: DatasetInput) -> None:
        self._database.execute(
            """INSERT INTO datasets (dataset_uuid, experiment_id, name, digest, dataset_source_type,
                dataset_source, dataset_schema, dataset_profile)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING""",
            *(run_id, experiment, *dataset),
        )
        self._database.execute(
            """INSERT INTO inputs (input_uuid, source_type, source_id, destination_type, destination_id)
            SELECT ?, 'DATASET', dataset_uuid, 'RUN', ? FROM datasets
            WHERE experiment_id = ? AND name = ? AND digest = ? ON CONFLICT DO NOTHING""",
            *(run_id, run_id, experiment, dataset.name, dataset.digest),
        )

    def holds_artifacts(self, run: Run, stored: StoredRun) -> bool:
        from urllib.request import url2pathname  # slow to import, and only `sync` asks

        address = urlparse(stored.artifact_uri)
        if address.scheme != "file":
            return True  # they are drawn on demand, or a server in front of this database keeps them
        folder = Path(url2pathname(address.path))
        return all((folder / name).exists() for name in run.artifacts)

    def tag_runs(self, runs: Sequence[StoredRun], tags: Mapping[str, str]) -> None:
        with self._database.transaction():
            self._database.execute_many(SET_TAG, [(run.id, *tag) for run in runs for tag in tags.items()])

    def remove(self, runs: Sequence[StoredRun]) -> None:
        for run in runs:
            # Never at the stored address, which may be in the workspace that this one was copied from.
            with suppress(FileNotFoundError):
                shutil.rmtree(self._root / run.experiment_id / run.id)
        for start in range(0, len(runs), RUNS_PER_TRANSACTION):
            ids = [(run.id,) for run in runs[start : start + RUNS_PER_TRANSACTION]]
            with self._database.transaction():
                self._database.execute_many(
                    "DELETE FROM inputs WHERE destination_type = 'RUN' AND destination_id = ?", ids
                )
                for table in ("metrics", "latest_metrics", "params", "tags", "runs"):
                    self._database.execute_many(f"DELETE FROM {table} WHERE run_uuid = ?", ids)

    def close(self) -> None:
        self._database.close()

"""The experiments' part of `bulk.py`: it writes MLflow's tables as MLflow's own client does."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from knndt.tracking import trial_artifacts
from knndt.tracking.databases import Database
from knndt.tracking.store import (
    KEY,
    ROLE,
    Experiment,
    now_in_milliseconds,
    under_prefix,
)
from knndt.tracking.tables import Tables

ROOT = "knndt.artifactRoot"  # an experiment's tag: where its runs' files were when it was last opened
SET_EXPERIMENT_TAG = """
    INSERT INTO experiment_tags (experiment_id, key, value) VALUES (?, ?, ?)
    ON CONFLICT (key, experiment_id) DO UPDATE SET value = excluded.value"""
IS_OURS = f"run_uuid IN (SELECT run_uuid FROM tags WHERE key = '{KEY}')"


class ExperimentTables:
    _database: Database
    _tables: Tables
    _prefix: str
    _root: Path  # of the runs' files
    _root_uri: str

    def follow_move(self) -> None:
        """MLflow stores absolute paths. Point those of our runs at where the files are now."""
        for experiment in self.every_experiment().values():
            old = experiment.tags.get(ROOT, self._root_uri)
            if old != self._root_uri:
                files = f"{old}/{experiment.id}/"
                with self._database.transaction():
                    for spelt in (str, trial_artifacts.on_demand):
                        was, now = spelt(f"{old}/"), spelt(f"{self._root_uri}/")
                        self._database.execute(
                            "UPDATE runs SET artifact_uri = ? || substr(artifact_uri, ?) "
                            f"WHERE experiment_id = ? AND substr(artifact_uri, 1, ?) = ? AND {IS_OURS}",
                            *(now, len(was) + 1, int(experiment.id), len(was), was),
                        )
                    for column in ("source", "storage_location"):  # of registered models
                        self._database.execute(
                            f"UPDATE model_versions SET {column} = ? || substr({column}, ?) "
                            f"WHERE substr({column}, 1, ?) = ?",
                            *(self._root_uri, len(old) + 1, len(files), files),
                        )
                    self._place_experiment(int(experiment.id))

    def _place_experiment(self, number: int) -> None:
        location = f"{self._root_uri}/{number}"
        self._database.execute(
            "UPDATE experiments SET artifact_location = ? WHERE experiment_id = ?", location, number
        )
        self._database.execute(SET_EXPERIMENT_TAG, number, ROOT, self._root_uri)

    def experiments(self) -> dict[str, Experiment]:
        return under_prefix(self.every_experiment(), self._prefix)

    def every_experiment(self) -> dict[str, Experiment]:
        found: dict[str, Experiment] = {}
        for role, number, stage, key, value in self._database.execute(
            f"""SELECT role.value, experiment_id, lifecycle_stage, tag.key, tag.value FROM experiments
            JOIN experiment_tags role USING (experiment_id) JOIN experiment_tags tag USING (experiment_id)
            WHERE role.key = ? AND {self._tables.default_workspace("experiments")}""",
            ROLE,
        ):
            found.setdefault(role, Experiment(str(number), stage == "active", {})).tags[key] = value
        return found

    def create_experiment(self, role: str) -> None:
        now, name = now_in_milliseconds(), self._prefix + role
        with self._database.transaction():
            self._database.execute(
                """INSERT INTO experiments (name, lifecycle_stage, creation_time, last_update_time)
                VALUES (?, 'active', ?, ?) ON CONFLICT DO NOTHING""",
                *(name, now, now),
            )
            for (number,) in self._database.execute(
                "SELECT experiment_id FROM experiments WHERE name = ? AND artifact_location IS NULL", name
            ):
                self._place_experiment(number)
                self._database.execute(SET_EXPERIMENT_TAG, number, ROLE, name)

    def restore_experiment(self, experiment_id: str) -> None:
        with self._database.transaction():
            for change in ("experiments SET", "runs SET deleted_time = NULL,"):
                self._database.execute(
                    f"UPDATE {change} lifecycle_stage = 'active' WHERE experiment_id = ?", int(experiment_id)
                )

    def tag_experiment(self, experiment_id: str, tags: Mapping[str, str | None]) -> None:
        number = int(experiment_id)
        with self._database.transaction():
            self._database.execute_many(
                SET_EXPERIMENT_TAG, [(number, key, value) for key, value in tags.items() if value is not None]
            )
            self._database.execute_many(
                "DELETE FROM experiment_tags WHERE experiment_id = ? AND key = ?",
                [(number, key) for key, value in tags.items() if value is None],
            )

    def reclaim_space(self) -> None:
        for experiment in self.experiments().values():
            number = int(experiment.id)
            with self._database.transaction():
                self._database.execute(
                    """DELETE FROM datasets WHERE experiment_id = ?
                    AND dataset_uuid NOT IN (SELECT source_id FROM inputs)""",
                    number,
                )
                if self._is_empty(number):
                    for table in ("experiment_tags", "experiments"):
                        self._database.execute(f"DELETE FROM {table} WHERE experiment_id = ?", number)
                    with suppress(OSError):
                        (self._root / experiment.id).rmdir()
        self._database.vacuum()

    def _is_empty(self, experiment: int) -> bool:
        return not any(
            self._database.execute(f"SELECT 1 FROM {table} WHERE experiment_id = ? LIMIT 1", experiment)
            for table in ("runs", "logged_models", "trace_info")
            if table in self._tables
        )

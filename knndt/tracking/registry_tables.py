"""The registry's part of `bulk.py`: it writes MLflow's tables of models as MLflow's own client does."""

from collections.abc import Mapping, Sequence

from knndt.tracking.databases import Database
from knndt.tracking.store import ModelVersion, StoredRun, now_in_milliseconds
from knndt.tracking.tables import Tables

DELETED = (
    "Deleted_Internal"  # the stage of a deleted version, whose row stays so that its number is not reused
)


class RegistryTables:
    _database: Database
    _tables: Tables

    def _named(self, table: str) -> str:
        return f"{self._tables.default_workspace(table)} AND name = ?"

    def add_version(self, name: str, run: StoredRun, tags: Mapping[str, str]) -> ModelVersion:
        now, source = now_in_milliseconds(), f"{run.artifact_uri}/model"
        model, versions = self._named("registered_models"), self._named("model_versions")
        with self._database.transaction():
            self._database.execute(
                """INSERT INTO registered_models (name, creation_time, last_updated_time) VALUES (?, ?, ?)
                ON CONFLICT DO NOTHING""",
                *(name, now, now),
            )
            # This also locks the model's row, so that two writers cannot take one number.
            self._database.execute(
                f"UPDATE registered_models SET last_updated_time = ? WHERE {model}", now, name
            )
            [(number,)] = self._database.execute(
                f"SELECT COALESCE(MAX(version), 0) + 1 FROM model_versions WHERE {versions}", name
            )
            self._database.execute(
                """INSERT INTO model_versions (name, version, creation_time, last_updated_time, source,
                    storage_location, run_id, current_stage, status)
                VALUES (?, ?, ?, ?, ?, ?, ?, 'None', 'READY')""",
                *(name, number, now, now, source, source, run.id),
            )
            self._database.execute_many(
                "INSERT INTO model_version_tags (name, version, key, value) VALUES (?, ?, ?, ?)",
                [(name, number, *tag) for tag in tags.items()],
            )
        return ModelVersion(name, number, run.id)

    def versions(self, runs: Sequence[StoredRun]) -> list[ModelVersion]:
        live = "SELECT name, version, run_id FROM model_versions WHERE run_id = ? AND current_stage <> ?"
        return [ModelVersion(*row) for run in runs for row in self._database.execute(live, run.id, DELETED)]

    def remove_version(self, version: ModelVersion) -> None:
        aliases, versions = (
            f"{self._named(table)} AND version = ?"
            for table in ("registered_model_aliases", "model_versions")
        )
        which = version.name, version.number
        with self._database.transaction():
            self._database.execute(f"DELETE FROM registered_model_aliases WHERE {aliases}", *which)
            self._database.execute(
                f"UPDATE model_versions SET current_stage = ? WHERE {versions}", DELETED, *which
            )

"""What the bulk writer takes MLflow's tables to be. It writes to a database of any version that agrees."""

from collections.abc import Sequence
from typing import NamedTuple

METRICS = "run_uuid key value is_nan timestamp step"
COLUMNS = {
    "experiments": "experiment_id name artifact_location lifecycle_stage creation_time last_update_time",
    "experiment_tags": "experiment_id key value",
    "runs": "run_uuid name status start_time end_time artifact_uri experiment_id source_type source_name "
    "entry_point_name source_version user_id lifecycle_stage deleted_time",
    "tags": "run_uuid key value",
    "params": "run_uuid key value",
    "metrics": METRICS,
    "latest_metrics": METRICS,
    "datasets": "dataset_uuid experiment_id name digest dataset_source_type dataset_source dataset_schema "
    "dataset_profile",
    "inputs": "input_uuid source_type source_id destination_type destination_id",
    "registered_models": "name creation_time last_updated_time",
    "registered_model_aliases": "name version",
    "model_versions": "name version creation_time last_updated_time source storage_location run_id "
    "current_stage status",
    "model_version_tags": "name version key value",
}
ONLY_DELETED_FROM = {"registered_model_aliases"}
# Writing a run twice adds nothing, because of these.
KEYS = {
    "runs": "run_uuid",
    "tags": "run_uuid key",
    "params": "run_uuid key",
    "latest_metrics": "run_uuid key",
    "experiment_tags": "experiment_id key",
}


class Column(NamedTuple):
    table: str
    name: str
    is_required: bool  # it takes no NULL, and has no default
    is_in_key: bool


class Tables:
    def __init__(self, columns: Sequence[Column]) -> None:
        self._columns: dict[str, list[Column]] = {}
        for column in columns:
            self._columns.setdefault(column.table, []).append(column)

    def __contains__(self, table: str) -> bool:
        return table in self._columns

    def difference(self) -> str | None:
        """The first thing that the bulk writer would get wrong."""
        for table, names in COLUMNS.items():
            known, found = set(names.split()), self._columns.get(table, [])
            if missing := known - {column.name for column in found}:
                return f"has no column {table}.{min(missing)}"
            required = {column.name for column in found if column.is_required} - known
            if required and table not in ONLY_DELETED_FROM:
                return f"needs a value for {table}.{min(required)}"
            if table in KEYS and set(KEYS[table].split()) != {own.name for own in found if own.is_in_key}:
                return f"has another key for {table}"
        return None

    def default_workspace(self, table: str) -> str:
        """A condition on the table's rows. An MLflow without workspaces has only that one."""
        has_workspaces = any(column.name == "workspace" for column in self._columns[table])
        return f"{table}.workspace = 'default'" if has_workspaces else "1 = 1"

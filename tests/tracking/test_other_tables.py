"""Databases of other versions of MLflow."""

import pytest

from knndt.tracking import tables
from knndt.tracking.connect import open_store
from knndt.tracking.databases import PostgreSQL, SQLite
from knndt.tracking.destination import Destination
from tests.tracking.stores import artifacts, assert_each_run_once, files_under, publish, runs_in, told


def change(destination, *statements):
    database = SQLite(destination.file) if destination.backend == "sqlite" else PostgreSQL(destination.uri)
    for statement in statements:
        database.execute(statement)
    difference = database.tables().difference()
    database.close()
    return difference


@pytest.mark.parametrize(
    ("statement", "difference"),
    [
        ("ALTER TABLE runs ADD COLUMN colour TEXT", None),
        ("ALTER TABLE runs ADD COLUMN colour TEXT NOT NULL DEFAULT 'red'", None),
        ("ALTER TABLE runs ADD COLUMN colour TEXT NOT NULL", "needs a value for runs.colour"),
        ("ALTER TABLE metrics RENAME COLUMN step TO turn", "has no column metrics.step"),
        (
            "DROP TABLE tags; CREATE TABLE tags (run_uuid TEXT, key TEXT, value TEXT)",
            "has another key for tags",
        ),
    ],
)
@pytest.mark.parametrize("backend", ["sqlite", "postgres"])
def test_the_bulk_writer_sees_what_it_would_get_wrong(statement, difference, backend, own, request):
    place = own if backend == "sqlite" else Destination.of(own.workspace, request.getfixturevalue(backend))
    assert change(place, *statement.split(";")) == difference


def test_another_versions_database_with_our_tables_is_written_and_not_migrated(own):
    change(own, "UPDATE alembic_version SET version_num = 'later'", "ALTER TABLE runs ADD COLUMN colour TEXT")
    assert publish(own).written == 15
    refused = told(own, "ui")
    assert refused.status == 1 and "mlflow db upgrade" in refused.errors
    assert SQLite(own.file).execute("SELECT * FROM alembic_version") == [("later",)]


def test_the_client_serves_where_the_tables_differ(knn_only, monkeypatch):
    monkeypatch.setitem(tables.COLUMNS, "runs", "a_column_that_mlflow_has_since_dropped")
    own = Destination.own(knn_only)
    store = open_store(own)
    store.close()
    assert type(store).__name__ == "ClientStore"
    assert publish(own).written == 8 and publish(own).written == 0
    assert_each_run_once(own)
    assert all("curves.svg" in artifacts(own, run) for run in runs_in(own))
    assert told(own, "export", "iris", "--register", "iris", "--json").json()["version"] == 1
    assert told(own, "delete", "iris", "--yes", "--unregister").status == 0
    assert runs_in(own) == [] and not [name for name in files_under(knn_only.mlruns) if "artifacts" in name]

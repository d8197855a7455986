"""Whatever happens to a store or a workspace, the study folders put it right."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from mlflow.entities import ViewType
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

from knndt.store.files import remove
from knndt.store.workspace import Workspace
from knndt.tracking import schema
from knndt.tracking.commands import delete_runs, log_report, sync
from knndt.tracking.databases import PostgreSQL, SQLite
from knndt.tracking.destination import Destination
from tests.tracking.stores import (
    artifacts,
    assert_each_run_once,
    client_of,
    experiment,
    files_under,
    of_kind,
    publish,
    runs_in,
    study,
    uri_of,
)


def sql(file, statement):
    with closing(sqlite3.connect(file)) as connection, connection:
        return connection.execute(statement).fetchall()


def test_a_new_database_is_the_one_that_mlflow_makes(tmp_path):
    ours, theirs = tmp_path / "ours.db", tmp_path / "theirs.db"
    SQLite(ours).close()
    dumps = []
    for file in (ours, theirs):
        SqlAlchemyStore(schema.sqlite_uri(file), (tmp_path / "mlruns").as_uri()).engine.dispose()
        sql(file, "UPDATE experiments SET creation_time = 0, last_update_time = 0")
        with closing(sqlite3.connect(file)) as connection:
            # Migrations list a table's constraints in no fixed order.
            dumps.append(
                sorted(
                    sorted(map(str.strip, one.replace(",", "\n").split("\n")))
                    for one in connection.iterdump()
                )
            )
    assert [[line for line in one if line] for one in dumps[0]] == [
        [line for line in one if line] for one in dumps[1]
    ]


def test_a_damaged_schema_cache_is_made_again(tmp_path, monkeypatch):
    expected = schema.installed_schema()
    monkeypatch.setattr(schema, "user_cache_path", lambda name: tmp_path)
    kept = tmp_path / f"mlflow-{schema.version('mlflow')}-schema.json"
    kept.write_text("[")
    made = schema.installed_schema.__wrapped__()
    assert (made.revision, len(made.statements)) == (expected.revision, len(expected.statements))
    assert made.revision in kept.read_text()


def test_a_postgresql_database_whose_creation_was_killed_is_finished(new_postgres_database, workspace):
    from mlflow.store.tracking.dbmodels.initial_models import Base
    from sqlalchemy import NullPool, create_engine

    uri = new_postgres_database()
    with create_engine(schema.postgresql_uri(uri), poolclass=NullPool).begin() as connection:
        connection.exec_driver_sql(f"CREATE TABLE {PostgreSQL.CREATING} ()")
        Base.metadata.create_all(connection)
    destination = Destination.of(workspace, uri)
    publish(destination)
    assert_each_run_once(destination)


def test_logging_a_finished_study_again_changes_nothing(own):
    publish(own)
    before = files_under(own.workspace.root)
    assert publish(own).written == sync(own).written == 0
    assert files_under(own.workspace.root) == before


def test_figures_drawn_later_join_the_same_run(own):
    knn = own.workspace.leaderboard()[0]
    aside = knn.files.figures.rename(own.workspace.root / "aside")
    publish(own)
    run_id = own.run_id(knn.folder)
    aside.rename(knn.files.figures)
    assert publish(own).written == 1
    assert "figures/curves.svg" in artifacts(own, client_of(own).get_run(run_id))


def test_sync_rebuilds_a_lost_store(own):
    publish(own)
    own.file.unlink()
    for folder in own.workspace.mlruns.glob("[0-9]*"):
        remove(folder)
    assert sync(own).written == 15
    assert_each_run_once(own)
    assert all("curves.svg" in artifacts(own, run) for run in runs_in(own))


def test_sync_restores_deleted_runs_and_missing_artifacts(destination):
    publish(destination)
    deleted, stripped = of_kind(destination, "trial")[0], of_kind(destination, "ablation")[0]
    client_of(destination).delete_run(deleted.info.run_id)
    get_artifact_repository(stripped.info.artifact_uri, uri_of(destination)).delete_artifacts("curves.svg")
    assert sync(destination).written == 2
    assert_each_run_once(destination)
    assert "curves.svg" in artifacts(destination, stripped)
    assert not runs_in(destination, view=ViewType.DELETED_ONLY)


def test_the_next_run_restores_an_experiment_that_was_deleted(destination):
    knn, tree = destination.workspace.folders()
    publish(destination, [knn])
    for name in ("leaderboard", "trials: iris"):
        client_of(destination).delete_experiment(experiment(destination, name).experiment_id)
    publish(destination, [tree])
    assert_each_run_once(destination)


@pytest.mark.parametrize("relocate", [shutil.move, shutil.copytree])
def test_a_moved_or_copied_workspace_works_and_leaves_its_old_place_alone(own, tmp_path, relocate):
    knn, _ = own.workspace.folders()
    publish(own, [knn])
    moved = Destination.own(
        Workspace.at(relocate(own.workspace.root, tmp_path / "a b?c#d 100%20 Größe 数据"))
    )
    left = files_under(own.workspace.root)
    publish(moved, moved.workspace.folders()[1:])
    assert_each_run_once(moved)
    for run in runs_in(moved):
        assert moved.workspace.root.as_uri().removeprefix("file") in run.info.artifact_uri
        assert "curves.svg" in artifacts(moved, run)
    delete_runs(moved, moved.workspace.folders())
    assert files_under(own.workspace.root) == left


def test_other_programs_runs_are_never_touched(own, tmp_path):
    publish(own)
    client, ours = client_of(own), of_kind(own, "trial")[0]
    theirs = client.create_experiment("theirs")
    homes = (theirs, ours.info.experiment_id)
    runs = [
        client.create_run(home, tags={"study": ours.data.tags["study"], "kind": "trial"}) for home in homes
    ]
    before = (
        [client.get_run(run.info.run_id).to_dictionary() for run in runs],
        dict(client.get_experiment(theirs)),
    )
    moved = Destination.own(Workspace.at(shutil.copytree(own.workspace.root, tmp_path / "moved")))
    assert sync(moved).error is None
    delete_runs(moved, moved.workspace.folders())
    client = client_of(moved)
    assert (
        [client.get_run(run.info.run_id).to_dictionary() for run in runs],
        dict(client.get_experiment(theirs)),
    ) == before


def test_another_programs_experiment_with_our_name_is_not_taken_over(own):
    SQLite(own.file).close()
    client_of(own).create_experiment("knndt leaderboard")
    assert "Rename" in sync(own).error
    assert experiment(own, "leaderboard").tags == {}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("UPDATE alembic_version SET version_num = 'other'; DROP TABLE inputs", "mlflow db upgrade"),
        ("DROP TABLE alembic_version", "not a whole MLflow database"),
    ],
)
def test_a_database_of_another_kind_or_version_is_left_as_it_is(own, change, message):
    SQLite(own.file).close()
    for statement in change.split(";"):
        sql(own.file, statement)
    before = own.file.read_bytes()
    assert message in sync(own).error
    assert own.file.read_bytes() == before


def test_a_damaged_or_unwritable_database_is_named_with_the_mend(own):
    own.file.write_text("not a database " * 100)
    assert f"{own.file}: file is not a database. Move the damaged file away" in sync(own).error
    own.file.unlink()
    own.file.mkdir()
    assert "writable" in sync(own).error


def test_deleting_a_dataset_leaves_the_others_and_can_be_followed_by_a_new_run(destination):
    workspace = destination.workspace
    knn, _ = workspace.folders()
    other = study(workspace, "wine", ablation=False)
    publish(destination, [knn, other])
    gone = of_kind(destination, "study")
    delete_runs(destination, [knn])
    assert {run.data.tags["dataset"] for run in runs_in(destination)} == {"wine"}
    assert {run.data.tags["dataset"] for run in gone if artifacts(destination, run)} == {"wine"}
    assert "iris" not in str(experiment(destination, "leaderboard").tags)
    client_of(destination).delete_experiment(experiment(destination, "leaderboard").experiment_id)
    publish(destination)
    assert_each_run_once(destination)


def test_deleting_frees_the_space_of_runs_and_reports(own):
    SQLite(own.file).close()
    empty = own.file.stat().st_size
    publish(own)
    log_report(own, own.workspace.leaderboard())
    assert own.file.stat().st_size > empty
    delete_runs(own, own.workspace.folders())
    assert own.file.stat().st_size <= empty
    assert not list(own.workspace.mlruns.glob("[0-9]*"))
    assert sql(own.file, "PRAGMA foreign_key_check") == sql(own.file, "SELECT * FROM runs") == []


def test_a_report_of_more_studies_than_its_tag_can_list_is_deleted_with_any(own, monkeypatch):
    publish(own)
    board = own.workspace.leaderboard()
    monkeypatch.setattr("knndt.tracking.runs.LONGEST_VALUE", len(board[0].record.id))
    log_report(own, board)
    delete_runs(own, [board[-1].folder])
    assert sql(own.file, "SELECT name FROM runs WHERE name LIKE 'report%'") == []

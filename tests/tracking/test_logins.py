"""Colleagues on one store: prefixes for their experiments, and a real server with two logins."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import requests
from mlflow import MlflowClient

import knndt
from benchmarks.server import mlflow_server
from knndt.errors import UserError
from knndt.store.workspace import Workspace
from knndt.tracking.databases import SQLite
from knndt.tracking.destination import Destination
from tests.tracking.stores import KNN, QUICK, client_of, publish, study, told

PASSWORD = "only-for-this-test"
SETTINGS = f"""[mlflow]
default_permission = READ
database_uri = sqlite:///logins.db
admin_username = admin
admin_password = {PASSWORD}
authorization_function = mlflow.server.auth:authenticate_request_basic_auth
auth_cache_ttl_seconds = 600
"""


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    pytest.importorskip("flask_wtf")
    folder = tmp_path_factory.mktemp("guarded")
    SQLite(folder / "mlflow.db").close()
    (folder / "logins.ini").write_text(SETTINGS)
    settings = {"MLFLOW_AUTH_CONFIG_PATH": "logins.ini", "MLFLOW_FLASK_SERVER_SECRET_KEY": PASSWORD * 2}
    with mlflow_server(folder, "--app-name", "basic-auth", env=settings) as (uri, _):
        for name in ("ana", "bob"):
            user = {"username": name, "password": PASSWORD}
            address = f"{uri}/api/2.0/mlflow/users/create"
            requests.post(address, json=user, auth=("admin", PASSWORD)).raise_for_status()
        yield uri


def runs_by_experiment(client):
    found = {own.name: len(client.search_runs([own.experiment_id])) for own in client.search_experiments()}
    return {name: count for name, count in found.items() if count}


def test_a_second_login_is_told_to_take_a_prefix_and_then_keeps_to_its_own(guarded, tmp_path, monkeypatch):
    small = {"models": {"knn": KNN | {"k": 3}}, "evaluation": "cv", "ablation": False}
    ana = Destination.of(Workspace.at("ana"), guarded.replace("//", f"//ana:{PASSWORD}@"))
    bob = Destination.of(Workspace.at("bob"), guarded)
    study(ana.workspace, **small)
    shutil.copytree("ana", "bob")
    study(bob.workspace, "wine", **small)
    publish(ana)
    assert "Set MLFLOW_TRACKING_USERNAME" in told(bob, "sync").errors

    monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", "bob")
    monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", PASSWORD)
    client = MlflowClient(guarded)
    for words in (["sync"], ["delete", "iris", "--yes"]):
        refused = told(bob, *words)
        assert refused.status == 1 and "(403)" in refused.errors and "--experiment-prefix" in refused.errors
    anas = {"knndt leaderboard": 1, "knndt trials: iris": 1}
    assert runs_by_experiment(client) == anas and len(bob.workspace.folders()) == 2

    assert told(bob, "sync", "--experiment-prefix", "bob").status == 0
    monkeypatch.setenv("KNNDT_EXPERIMENT_PREFIX", "bob")
    board = client.get_experiment_by_name("bob knndt leaderboard").experiment_id
    assert f"/experiments/{board}/" in told(bob, "ui").output
    run_ids = {entry["run_id"] for entry in told(bob, "compare", "--json").json()}
    assert run_ids == {run.info.run_id for run in client.search_runs([board])}
    assert told(bob, "export", "wine", "--register", "wine", "--share-rows").status == 0
    assert told(bob, "delete", "iris", "--yes").status == 0
    bobs = dict.fromkeys(
        ["bob knndt leaderboard", "bob knndt trials: wine", "bob knndt registered models"], 1
    )
    assert runs_by_experiment(client) == anas | bobs


def test_prefixes_share_a_database_and_delete_keeps_to_the_one_that_is_named(workspace, tmp_path):
    ana = Destination.of(workspace, "sqlite:///team.db", prefix="ana/")
    bob = replace(ana, workspace=Workspace.at(shutil.copytree(workspace.root, "bob")), prefix="")
    assert publish(ana).written == publish(bob).written == 15
    forgotten = told(ana, "delete", "iris", "--yes")
    assert forgotten.status == 2 and "another prefix" in forgotten.errors
    assert told(ana, "delete", "iris", "--yes", "--experiment-prefix", "ana/").status == 0
    left = {"knndt leaderboard": 2, "knndt trials: iris": 5, "knndt ablations": 8}
    assert runs_by_experiment(client_of(bob)) == left


def test_python_takes_a_prefix_and_delete_empties_the_own_store_of_every_prefix(no_figures):
    keys = {"models": {"knn": KNN | {"k": 3}}, "evaluation": "cv", "ablation": False, "quiet": True}
    result = knndt.run("iris", experiment_prefix="ana", **keys, **QUICK)
    own = Destination.own(Workspace.at("."))
    assert client_of(own).get_run(result["knn"].run_id).data.tags["kind"] == "study"
    assert runs_by_experiment(client_of(own)) == {"ana knndt leaderboard": 1, "ana knndt trials: iris": 1}
    assert told(own, "delete", "iris", "--yes").status == 0
    assert runs_by_experiment(client_of(own)) == {} and not list(Path("mlruns").rglob("*.skops"))


@pytest.mark.parametrize("prefix", ["x" * 101, "a\nb", "knndt"])
def test_a_prefix_that_cannot_stand_in_a_name_is_refused(prefix):
    with pytest.raises(UserError, match="cannot be a prefix"):
        Destination.of(Workspace.at("."), None, prefix=prefix)

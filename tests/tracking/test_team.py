"""Stores outside the workspace: privacy, failures, and other people's workspaces."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from urllib.parse import urlparse

import pytest

from knndt.reporting.presentation import present
from knndt.reporting.report import render_report
from knndt.store.workspace import Workspace
from knndt.tracking import databases
from knndt.tracking.commands import delete_runs, log_report, sync
from knndt.tracking.destination import Destination
from knndt.tracking.ui import serve
from knndt.tracking.uploader import Uploader
from tests.tracking.stores import (
    KNN,
    QUICK,
    Relay,
    artifacts,
    assert_each_run_once,
    client_of,
    experiment,
    files_under,
    free_port,
    of_kind,
    publish,
    runs_in,
    study,
    wait_for,
)


def relay_to(uri):
    return closing(Relay(urlparse(uri).port))


def through(relay, uri):
    return uri.replace(f":{urlparse(uri).port}", f":{relay.port}")


def test_rows_leave_the_workspace_only_when_asked(workspace, server):
    private = Destination.of(workspace, server)
    assert publish(private).held_back == ["figures that show single rows", "the full report", "the knn model"]
    [knn], [tree] = (of_kind(private, "study", model) for model in ("knn", "tree"))
    sent = artifacts(private, knn).keys()
    assert "figures/curves.svg" in sent
    assert not [name for name in sent if name.startswith(("model", "report")) or "boundaries" in name]
    assert {"model/MLmodel", "rules.txt"} <= artifacts(private, tree).keys()

    shared = Destination.of(workspace, server, share_rows=True)
    assert publish(shared).held_back == []
    assert {"model/MLmodel", "report.html", "figures/boundaries.svg"} <= artifacts(shared, knn).keys()


def test_a_tree_with_tiny_leaves_counts_as_rows(workspace):
    other = Destination.of(workspace, "sqlite:///other.db")
    models = {"deep": {"estimator": "tree", "max_depth": 20, "min_samples_leaf": 1}}
    folder = study(workspace, "diabetes", models=models, ablation=False)
    present([folder.finished()])
    assert "the deep model" in publish(other, [folder]).held_back
    sent = artifacts(other, of_kind(other, "study")[0]).keys()
    assert "figures/curves.svg" in sent and not {"model/MLmodel", "rules.txt", "figures/tree.svg"} & sent
    assert "The model in words" in render_report([folder.finished()])
    assert "The model in words" not in render_report([folder.finished()], rows=False)


def test_a_report_goes_outside_without_its_rows(workspace):
    other, studies = Destination.of(workspace, "sqlite:///other.db"), workspace.leaderboard()
    assert log_report(other, studies).held_back
    [run] = of_kind(other, "report")
    assert len(artifacts(other, run)["report.html"]) < len(render_report(studies, rows=True).encode())


def test_studies_that_were_not_sent_are_not_mentioned(workspace):
    other = Destination.of(workspace, "sqlite:///other.db")
    publish(other, [study(workspace, "wine", ablation=False)])
    assert "wine" in experiment(other, "leaderboard").tags["mlflow.note.content"]
    assert b"iris" not in other.file.read_bytes()


def test_deleting_from_another_store_empties_the_workspaces_own_too(own):
    other = Destination.of(own.workspace, "sqlite:///other.db")
    publish(own)
    publish(other)
    delete_runs(other, own.workspace.folders())
    assert runs_in(own) == runs_in(other) == []


@pytest.mark.parametrize("uri", ["http://me:s3cret@127.0.0.1:{}", "postgresql://me:s3cret@127.0.0.1:{}/db"])
def test_a_store_that_is_down_is_reported_while_the_study_runs(workspace, uri):
    if uri.startswith("postgresql"):
        pytest.importorskip("psycopg")
    with Uploader(Destination.of(workspace, uri.format(free_port()))) as uploader:
        uploader.notify(workspace.folders()[0])
        problem = wait_for(uploader.problem)
        assert uploader.finish().error == problem
    assert "Connection refused" in problem
    assert "knndt sync" in problem
    assert "s3cret" not in problem


def test_a_password_is_saved_nowhere(knn_only, server):
    destination = Destination.of(knn_only, server.replace("//", "//me:s3cret@"))
    publish(destination)
    links = []
    serve(destination, None, links.append)
    assert links[0].startswith(
        f"{server}/#/experiments/{experiment(destination, 'leaderboard').experiment_id}/"
    )
    assert "s3cret" not in str(
        [files_under(knn_only.root), [run.to_dictionary() for run in runs_in(destination)]]
    )


@pytest.mark.parametrize(
    ("store", "request_text", "state"),
    [
        ("server", b"runs/log-batch", "dead"),
        ("server", b"runs/update", "frozen"),
        ("postgres", b"INSERT INTO params", "dead"),
        ("postgres", b"INSERT INTO tags", "frozen"),
    ],
)
def test_sync_fills_the_gaps_after_a_store_fails_midway(
    knn_only, store, request_text, state, request, monkeypatch
):
    uri = request.getfixturevalue(store)
    with relay_to(uri) as relay:
        destination = Destination.of(knn_only, through(relay, uri))
        relay.fail_at = request_text, state
        with monkeypatch.context() as patch:
            patch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "2")
            patch.setattr(databases, "TIMEOUT_SECONDS", 2)
            error = sync(destination).error
        assert ("does not answer" if state == "frozen" else "server is running") in error
        relay.state = "up"
        assert sync(destination).error is None
    assert_each_run_once(Destination.of(knn_only, uri))


@pytest.mark.parametrize("store", ["postgres", "server"])
def test_two_workspaces_that_log_one_study_at_once_share_its_runs(store, tmp_path, request):
    places = [Destination.of(Workspace.at(tmp_path / name), request.getfixturevalue(store)) for name in "ab"]
    for place in places:
        study(place.workspace)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(publish, places))
    assert_each_run_once(places[0])


def test_a_second_workspace_adds_nothing_to_the_history_of_a_metric(tmp_path):
    for name in "ab":
        place = Destination.of(Workspace.at(tmp_path / name), "sqlite:///team.db")
        publish(place, [study(place.workspace)])
    assert_each_run_once(place)
    [run] = of_kind(place, "study")
    assert len(client_of(place).get_metric_history(run.info.run_id, "score")) == 1


def test_twin_runs_on_a_server_are_reduced_to_one(knn_only, server):
    destination = Destination.of(knn_only, server)
    publish(destination)
    for run in (of_kind(destination, kind)[0] for kind in ("trial", "study")):
        identity = {key: run.data.tags[key] for key in ("study", "knndt.key")}
        client_of(destination).create_run(run.info.experiment_id, tags=identity)
    assert sync(destination).error is None
    assert_each_run_once(destination)


def test_a_smaller_budget_does_not_displace_another_workspaces_larger_one(tmp_path):
    small, large = (Destination.of(Workspace.at(tmp_path / name), "sqlite:///team.db") for name in "ab")
    for place, trials in ((large, 3), (small, 2)):
        search, space = {"sampler": "random", "trials": trials}, KNN | {"k": [1, 2, 3, 4, 5]}
        publish(place, [study(place.workspace, search=search, models={"knn": space})])
    assert_each_run_once(large)
    assert small.run_id(small.workspace.folders()[0]) == large.run_id(large.workspace.folders()[0])


def test_postgresql_artifacts_go_to_the_shared_folder_and_sync_follows_a_move(
    workspace, postgres, tmp_path, monkeypatch
):
    publish(Destination.of(workspace, postgres))
    moved = Destination.of(Workspace.at(shutil.move(workspace.root, tmp_path / "moved")), postgres)
    monkeypatch.setenv("MLFLOW_DEFAULT_ARTIFACT_ROOT", "s3://bucket")
    assert "absolute path" in sync(moved).error
    monkeypatch.setenv("MLFLOW_DEFAULT_ARTIFACT_ROOT", str(tmp_path / "shared"))
    assert sync(moved).written == len(list(tmp_path.glob("shared/*/*/artifacts/curves.svg"))) == 15
    assert all("curves.svg" in artifacts(moved, run) for run in runs_in(moved))


# Runs in every Python process of the command. Anything but the named server is refused, not just noted.
WATCH_SOCKETS = """
import os, sys

def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        address = arguments[1] if event in ("socket.connect", "socket.sendto") else arguments
        place = ":".join(map(str, address[:2]))
        with open(os.environ["CONNECTIONS"], "a") as log:
            print(place, file=log)
        if place != os.environ["ALLOWED"]:
            raise OSError("refused by the test")

sys.addaudithook(watch)
"""


def test_a_run_connects_to_nothing_but_the_store_that_was_named(tmp_path, server):
    (tmp_path / "sitecustomize.py").write_text(WATCH_SOCKETS)
    config = {"data": {"source": "iris"}, "models": {"knn": KNN | {"k": 3}}, "ablation": False, **QUICK}
    (tmp_path / "study.yaml").write_text(json.dumps(config))
    log, allowed = tmp_path / "connections", urlparse(server).netloc
    # As a user's shell would have it: without the switches that importing knndt has set in this process.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MLFLOW_")}
    environment |= {
        "PYTHONPATH": os.pathsep.join([str(tmp_path), str(Path(__file__).parents[2])]),
        "CONNECTIONS": str(log),
        "ALLOWED": allowed,
    }
    command = [sys.executable, "-m", "knndt", "run", "study.yaml", "--tracking-uri", server]
    subprocess.run(command, env=environment, check=True, capture_output=True)
    assert set(log.read_text().split()) == {allowed}

"""A server that is overloaded, or whose storage fails."""

import io
import os
import sys
import threading
from collections import Counter
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
import requests
from mlflow import MlflowClient
from mlflow.entities import ViewType
from rich.console import Console

from knndt.reporting.progress import Progress
from knndt.tracking import retries
from knndt.tracking.commands import sync
from knndt.tracking.destination import Destination
from knndt.tracking.store import ROLE
from tests.tracking.stores import artifacts, assert_each_run_once, client_of, of_kind, runs_in, told


@pytest.fixture
def pauses(monkeypatch):
    """Those that were asked for. None is made."""
    asked = []
    monkeypatch.setattr(retries, "time", SimpleNamespace(sleep=asked.append, monotonic=lambda: 0))
    return asked


@contextmanager
def proxy(server, trouble):
    """`trouble(path)` gives None, or a status, its headers, and whether the server gets the request first."""

    class Handler(BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, headers, passes = trouble(self.path) or (None, {}, True)
            if passes:
                answer = requests.request(self.command, server + self.path, data=body, headers=self.headers)
            self.send_response(status or answer.status_code)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(b"busy" if status else answer.content)

        do_GET = do_POST = do_PUT = do_DELETE = relay

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, args=[0.02], daemon=True).start()
        yield f"http://127.0.0.1:{listener.server_port}"
        listener.shutdown()


def test_a_busy_server_is_waited_for_and_gets_each_run_and_version_once(knn_only, server, pauses):
    troubles = [(429, {"Retry-After": "7"}, False), (503, {}, True), None, (502, {}, False), None, None]
    seen, lock = Counter(), threading.Lock()

    def trouble(path):
        with lock:
            seen[kind := path.partition("?")[0]] += 1
            return troubles[seen[kind] - 1] if seen[kind] <= len(troubles) else None

    before = dict(os.environ)
    with proxy(server, trouble) as uri:
        busy = Destination.of(knn_only, uri)
        assert sync(busy).error is None
        registered = told(busy, "export", "iris", "--register", "patient", "--share-rows", "--json")
    assert registered.json()["version"] == 1
    assert 7 in pauses and os.environ == before
    calm = Destination.of(knn_only, server)
    assert len(client_of(calm).search_model_versions("name = 'patient'")) == 1
    assert len(runs_in(calm, view=ViewType.ALL)) == 3 + 1 + 4 + 1
    assert all("curves.svg" in artifacts(calm, run) for run in of_kind(calm, "trial"))


@pytest.mark.parametrize(("status", "longest"), [(503, 10), (429, 60)])
def test_a_server_that_never_recovers_is_given_up(workspace, status, longest, pauses):
    with proxy(None, lambda path: (status, {}, False)) as uri:
        assert f"keeps answering {status}" in sync(Destination.of(workspace, uri)).error
    assert pauses == sorted(pauses) and longest / 4 < sum(pauses) <= longest


def test_scores_arrive_though_the_storage_fails_and_sync_adds_the_files(knn_only, server, pauses):
    destination = Destination.of(knn_only, server)
    with proxy(server, lambda path: (500, {}, False) if "mlflow-artifacts" in path else None) as uri:
        assert "Could not send files" in sync(Destination.of(knn_only, uri)).error
    assert_each_run_once(destination)
    assert all(run.data.metrics and not artifacts(destination, run) for run in runs_in(destination))
    assert sync(destination).error is None
    assert all("curves.svg" in artifacts(destination, run) for run in runs_in(destination))


def test_a_missing_storage_library_is_named_before_any_run_is_written(knn_only, server, monkeypatch):
    monkeypatch.setitem(sys.modules, "boto3", None)
    for name in ("knndt leaderboard", "knndt ablations", "knndt trials: iris"):
        MlflowClient(server).create_experiment(name, "s3://bucket/runs", {ROLE: name})
    destination, progress, heard = Destination.of(knn_only, server), Progress(quiet=True), []
    progress.say = lambda text, style: heard.append((text, len(runs_in(destination))))
    error = sync(destination, progress).error
    assert "pip install boto3" in error and heard == [(error, 0)]
    assert_each_run_once(destination)
    assert "pip install boto3" in told(destination, "delete", "iris", "--yes").errors
    assert knn_only.folders()


def test_the_bar_counts_the_runs(own):
    progress = Progress()
    progress.console = Console(file=io.StringIO(), force_terminal=True, width=100)
    sync(own, progress)
    assert "15/15" in progress.console.file.getvalue()

"""Small studies to log, and MLflow's own client as the witness of what a store holds."""

import socket
import tempfile
import threading
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import ViewType
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

import knndt
from knndt.tracking.projector import Projector
from knndt.tracking.schema import postgresql_uri, sqlite_uri
from tests import shell

QUICK = {"cv": {"folds": 3, "repeats": 1, "inner_folds": 2}, "jobs": 1}
KNN = {"k": [1, 3, 5], "distance": "euclidean", "similarity": "constant", "scaler": "standard"}
TREE = {"max_depth": [1, 2], "cost": "gini", "min_samples_leaf": 1}


def study(workspace, source="iris", **keys):
    """Write study folders, and nothing to MLflow."""
    config = {"data": {"source": source}, "models": {"knn": KNN}, **QUICK, **keys}
    knndt.run(config, workspace=workspace.root, track=False, quiet=True)
    return workspace.folders()[-1]


def publish(destination, folders=None):
    """What a `knndt run` of the finished studies does."""
    with closing(Projector(destination)) as projector:
        projector.publish(folders or destination.workspace.folders())
    assert projector.outcome.error is None, projector.outcome.error
    return projector.outcome


def told(destination, *words):
    """A command, for this workspace and store."""
    return shell.knndt(*words, "--workspace", destination.workspace.root, "--tracking-uri", destination.uri)


def uri_of(destination):
    if destination.backend == "sqlite":
        return sqlite_uri(destination.file)
    return destination.uri if destination.backend == "http" else postgresql_uri(destination.uri)


def client_of(destination):
    return MlflowClient(uri_of(destination))


def experiment(destination, name):
    return client_of(destination).get_experiment_by_name(f"knndt {name}")


def runs_in(destination, where="", view=ViewType.ACTIVE_ONLY, order=None):
    client = client_of(destination)
    ids = [
        one.experiment_id
        for one in client.search_experiments(ViewType.ALL, filter_string="name LIKE 'knndt%'")
    ]
    return client.search_runs(ids, where, view, 5000, order) if ids else []


def of_kind(destination, kind, model=None):
    return runs_in(destination, f"tags.kind = '{kind}'" + (f" AND tags.model = '{model}'" if model else ""))


def artifacts(destination, run):
    repository = get_artifact_repository(run.info.artifact_uri, uri_of(destination))
    with tempfile.TemporaryDirectory() as folder:
        if repository.list_artifacts():
            repository.download_artifacts("", folder)
        return files_under(Path(folder))


def files_under(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def assert_each_run_once(destination):
    expected = Counter()
    for folder in destination.workspace.folders():
        for trial in folder.trials():
            expected[
                folder.record.id, "trial", str(trial.number), "FAILED" if trial.error else "FINISHED"
            ] += 1
        if finished := folder.finished():
            expected[folder.record.id, "study", None, "FINISHED"] += 1
            expected.update(
                (folder.record.id, "ablation", one.feature, "FINISHED") for one in finished.result.ablations
            )
    found = Counter(
        (tags["study"], tags.get("kind"), tags.get("trial", tags.get("feature")), run.info.status)
        for run in runs_in(destination)
        for tags in [run.data.tags]
        if run.info.run_name != "mean ranks"
    )
    assert expected
    assert found == expected


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Relay:
    """Stands before a server on loopback, and can make it seem dead or frozen."""

    def __init__(self, port):
        self.state = "up"
        self.fail_at = None  # bytes of a request, and the state that they bring on
        self._target = ("127.0.0.1", port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self.state = "dead"
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                near, far = self._listener.accept()[0], socket.create_connection(self._target)
                for ends in ((near, far), (far, near)):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._pass_on, args=ends, daemon=True).start()

    def _pass_on(self, source, sink):
        with source, suppress(OSError):
            while (data := source.recv(65536)) and self.state != "dead":
                if self.fail_at and self.fail_at[0] in data:
                    self.state, self.fail_at = self.fail_at[1], None
                if self.state == "up":
                    sink.sendall(data)
                elif self.state == "dead":
                    break
            sink.shutdown(socket.SHUT_RDWR)

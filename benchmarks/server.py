"""What a run costs the client and the server, in CPU time, when it is logged over HTTP."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from tempfile import TemporaryDirectory
from urllib.request import urlopen

import psutil

import knndt
from benchmarks.measuring import Row, shown
from knndt.store.workspace import Workspace
from knndt.tracking.destination import Destination
from knndt.tracking.projector import Projector

START_SECONDS = 120


@contextmanager
def mlflow_server(folder, *options, env=None):
    """Yield the address and the process of a real `mlflow server` on loopback, with mlflow.db in `folder`."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    words = f"server --host 127.0.0.1 --port {port} --workers 1 --backend-store-uri sqlite:///mlflow.db"
    with open(f"{folder}/server.log", "w+") as log:  # noqa: PTH123
        process = subprocess.Popen(
            [sys.executable, "-m", "mlflow", *words.split(), *options],
            cwd=folder,
            # Without a PATH it cannot call Docker.
            env=os.environ | {"PATH": "", "MLFLOW_SERVER_ALLOWED_HOSTS": "127.0.0.1:*"} | (env or {}),
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            deadline = time.monotonic() + START_SECONDS
            while not _answers(f"http://127.0.0.1:{port}/health"):
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise RuntimeError(f"The server did not start:\n{log.read()}")
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}", process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def _answers(address):
    with suppress(OSError), urlopen(address):
        return True


def _cpu_seconds(process):
    parent = psutil.Process(process.pid)
    return sum(sum(own.cpu_times()[:2]) for own in (parent, *parent.children(recursive=True)))


def http_logging(trials=300):
    """The runs of one study. The server works on one core, so its share of the time cannot be spread."""
    with TemporaryDirectory() as folder, mlflow_server(folder) as (uri, server):
        workspace = Workspace.at(f"{folder}/workspace")
        for name, count in (("warm-up", 4), ("iris", trials)):
            search = {"sampler": "random", "trials": count}
            keys = {"name": name, "search": search, "evaluation": "cv", "ablation": False, "quiet": True}
            knndt.run("iris", model="knn", workspace=workspace.root, track=False, **keys)
            before = time.perf_counter(), time.process_time(), _cpu_seconds(server)
            with closing(Projector(Destination.of(workspace, uri))) as projector:
                projector.publish(workspace.folders_of(name))
            after = time.perf_counter(), time.process_time(), _cpu_seconds(server)
            projector.outcome.raise_failure()
    runs = projector.outcome.written
    clock, ours, theirs = ((end - start) / runs for start, end in zip(before, after, strict=True))
    yield Row(
        f"one of {runs} runs to an HTTP server, CPU time",
        shown(ours),
        f"the server: {shown(theirs)}",
        f"{shown(clock)} on the clock; the server does {theirs / (ours + theirs):.0%} of the work",
        "the server is the limit",
        theirs > 2 * ours,
    )

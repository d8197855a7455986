"""Starts, kills and inspects real `knndt run` processes."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import unquote, urlparse

from knndt.store.workspace import Workspace

TIMES = ("fit_seconds", "predict_seconds")


def start(workspace, words):
    command = [
        sys.executable,
        "-m",
        "knndt",
        "run",
        *map(str, words),
        "--workspace",
        str(workspace),
        "--json",
    ]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, start_new_session=True
    )


def knndt_run(workspace, words):
    process = start(workspace, words)
    output, errors = process.communicate(timeout=300)
    assert process.returncode == 0, errors
    return json.loads(output)


def wait_until(process, due):
    """Whether `due()` came true while the process was still running."""
    while process.poll() is None:
        with suppress(FileNotFoundError):  # a scratch folder went while it was being searched
            if due():
                return True
        time.sleep(0.01)
    return False


def kill_when(workspace, words, due, whole_group=True):
    """SIGKILL the command and, with `whole_group`, its children. False if it finished first."""
    process = start(workspace, words)
    if wait_until(process, due):
        (os.killpg if whole_group else os.kill)(process.pid, signal.SIGKILL)
    process.communicate()
    return process.returncode == -signal.SIGKILL


def outcome(workspace, printed):
    """All that a run leaves, less its times and ids: the results, the journals and every MLflow run."""
    results = [
        {key: value for key, value in study.items() if key not in (*TIMES, "run_id")} for study in printed
    ]
    journals = {
        folder.record.id: [(trial.number, trial.params, trial.scores) for trial in folder.trials()]
        for folder in Workspace.at(workspace).folders()
    }
    return results, journals, mlflow_runs(workspace)


def mlflow_runs(workspace):
    with closing(sqlite3.connect(Path(workspace) / "mlflow.db")) as database:
        metrics, kinds = {}, dict(database.execute("SELECT run_uuid, value FROM tags WHERE key = 'kind'"))
        for run, key, value in database.execute("SELECT run_uuid, key, value FROM metrics ORDER BY key"):
            if "seconds" not in key:
                metrics.setdefault(run, []).append((key, value))
        runs = database.execute(
            "SELECT run_uuid, name, status, lifecycle_stage, artifact_uri FROM runs"
        ).fetchall()
    return sorted(
        (kinds.get(run, ""), name, status, stage, metrics.get(run, []), _files(uri))
        for run, name, status, stage, uri in runs
    )


def _files(uri):
    folder = Path(unquote(urlparse(uri).path))
    return sorted(
        str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file() and path.stat().st_size
    )

import os
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import suppress

import pytest

from knndt.store.journal import Checkpoints
from knndt.store.workspace import Workspace
from tests.crashes import kill_when, knndt_run, mlflow_runs, outcome, start, wait_until
from tests.shell import SMALL, knndt
from tests.tables import clinic, quick

SPACE = "models.knn={k: {high: 9}, distance: euclidean, similarity: constant, scaler: [none, rank, log]}"
STUDY = ["wine", "--model", "knn", "--set", SPACE]
LONG_STUDY = [
    "wine",
    "--model",
    "linear",
    "--trials",
    "50000",
    "--set",
    "models.linear.penalty={low: 0.1, high: 9.0}",
]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    workspace = tmp_path_factory.mktemp("unbroken")
    return outcome(workspace, knndt_run(workspace, STUDY))


def has(workspace, pattern, text=b""):
    return lambda: any(text in path.read_bytes() for path in workspace.glob(pattern) if path.is_file())


def test_kills_in_every_phase_change_nothing(tmp_path, unbroken):
    moments = [
        lambda: any(tmp_path.rglob("*.db*")),
        has(tmp_path, "mlruns/studies/*/journal.log", b"user_attrs"),
        has(tmp_path, "mlruns/studies/*/*/steps.log", b"inner search"),
        has(tmp_path, "mlruns/studies/*/*/steps.log", b"ablation"),
        has(tmp_path, "mlruns/studies/*/*/result.json"),
    ]
    landed = [
        kill_when(tmp_path, STUDY, due, whole_group=place % 2 == 0) for place, due in enumerate(moments)
    ]
    assert sum(landed) >= 4
    assert outcome(tmp_path, knndt_run(tmp_path, STUDY)) == unbroken


@pytest.mark.parametrize("trials", [None, 13])
def test_a_journal_torn_anywhere_resumes_to_the_same_trials(tmp_path, trials):
    def run():
        result = quick(clinic(), model="tree", trials=trials, workspace=tmp_path)
        return result.stored, result.trials.to_json(), result.scores.to_json()

    stored, *expected = run()
    whole = stored.folder.journal.read_bytes()
    for share in (0.001, 0.31, 0.9):
        shutil.rmtree(stored.files.path)
        stored.folder.journal.write_bytes(whole[: int(share * len(whole))])
        assert list(run()[1:]) == expected


def test_finished_steps_are_not_redone(tmp_path):
    stored = quick(clinic(), model="knn", workspace=tmp_path).stored
    marked = {"k": 2, "distance": "manhattan"}
    stored.files.result.unlink()
    Checkpoints(stored.files.checkpoints).add("inner search", 1, [marked, []])
    with stored.files.checkpoints.open("a") as steps:
        steps.write('["inner search", 2, [{"k"')
    expected = [marked if place == 1 else params for place, params in enumerate(stored.result.outer_params)]
    assert quick(clinic(), model="knn", workspace=tmp_path).stored.result.outer_params == expected


def logged_trials(workspace):
    with suppress(sqlite3.OperationalError):  # it has no tables yet
        time.sleep(0.1)
        return len(mlflow_runs(workspace)) if (workspace / "mlflow.db").exists() else 0
    return 0


def test_a_long_study_shows_its_trials_refuses_a_second_run_and_stops_on_ctrl_c(tmp_path):
    process = start(tmp_path, LONG_STUDY)
    try:
        assert wait_until(process, lambda: logged_trials(tmp_path) > 5)
        second = knndt("run", *LONG_STUDY, "--workspace", tmp_path)
        assert second.status == 2 and "running in another process" in second.errors
        os.killpg(process.pid, signal.SIGINT)
        errors = process.communicate(timeout=30)[1]
    finally:
        process.kill()
    assert process.returncode == 130, errors
    assert "run the same command to go on" in errors and "Traceback" not in errors
    assert len(Workspace.at(tmp_path).folders()[0].trials()) > 5


def test_two_studies_at_once_in_a_new_workspace_both_finish(tmp_path):
    processes = [start(tmp_path, [name, *SMALL, "--model", "knn"]) for name in ("iris", "wine")]
    errors = [process.communicate(timeout=200)[1] for process in processes]
    assert [process.returncode for process in processes] == [0, 0], errors
    assert [run[0] for run in mlflow_runs(tmp_path)].count("trial") == 6


def test_a_full_disk_gets_a_clear_error_and_damages_nothing(tmp_path, unbroken):
    def limit_files():  # writes then fail part-way, as on a full disk
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    command = [sys.executable, "-m", "knndt", "run", *STUDY, "--workspace", tmp_path]
    full = subprocess.run(command, preexec_fn=limit_files, capture_output=True, text=True, timeout=120)
    assert full.returncode == 1
    assert "Nothing stored is damaged" in full.stderr and "Traceback" not in full.stderr
    assert outcome(tmp_path, knndt_run(tmp_path, STUDY)) == unbroken


def test_a_read_only_workspace_gets_a_clear_error_and_can_still_be_read(tmp_path):
    quick("iris", workspace=tmp_path)
    # Root ignores permissions until it gives that power up.
    as_a_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []

    def command(*words):
        line = [*as_a_user, sys.executable, "-m", "knndt", *words, "--workspace", tmp_path]
        return subprocess.run(line, capture_output=True, text=True, timeout=120)

    subprocess.run(["chmod", "-R", "a-w", tmp_path], check=True)
    try:
        refused, compared = command("run", "wine", *SMALL), command("compare")
    finally:
        subprocess.run(["chmod", "-R", "u+w", tmp_path], check=True)
    assert (
        refused.returncode == 2
        and "Permission denied" in refused.stderr
        and "Traceback" not in refused.stderr
    )
    assert compared.returncode == 0 and "iris" in compared.stdout

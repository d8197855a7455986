"""The writer's process: beside a running study, killed, in company, and out of space."""

import random
import resource
import sqlite3
import subprocess
import sys
import time
from contextlib import ExitStack

from filelock import FileLock, Timeout

from knndt.tracking.uploader import Uploader
from tests.tracking.stores import KNN, artifacts, assert_each_run_once, of_kind, runs_in, study, wait_for

PARENT = """
import sys
from knndt.store.workspace import Workspace
from knndt.tracking.destination import Destination
from knndt.tracking.uploader import Uploader

workspace = Workspace.at(sys.argv[1])
with Uploader(Destination.of(workspace, sys.argv[2])) as uploader:
    for folder in workspace.folders():
        uploader.notify(folder)
    outcome = uploader.finish()
print(outcome.error or outcome.written, "mlflow" in sys.modules)
"""


def start_parent(destination, **options):
    command = [sys.executable, "-P", "-c", PARENT, destination.workspace.root, destination.uri]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)


def upload(destination):
    with Uploader(destination) as uploader:
        for folder in destination.workspace.folders():
            uploader.notify(folder)
        return uploader.finish()


def test_logging_prints_nothing_and_loads_no_mlflow_or_module_of_the_current_folder(own, tmp_path):
    (tmp_path / "json.py").write_text("raise SystemExit(3)")
    assert start_parent(own).communicate()[0] == "15 False\n"
    assert_each_run_once(own)


def test_nothing_is_written_before_there_is_a_study(own):
    with Uploader(own) as uploader:
        assert uploader.finish().error is None
    assert not own.file.exists()


def test_trials_appear_while_their_study_runs(own):
    knn = own.workspace.leaderboard()[0]
    journal, result = knn.folder.journal.read_bytes(), knn.files.result.read_bytes()
    knn.files.result.unlink()
    knn.folder.journal.write_bytes(journal[:-20])  # the last trial is still being written
    with Uploader(own) as uploader:
        uploader.notify(knn.folder)
        wait_for(lambda: own.file.exists() and own.file.stat().st_size)
        wait_for(lambda: len(runs_in(own)) == 2)
        knn.folder.journal.write_bytes(journal)
        knn.files.result.write_bytes(result)
        uploader.notify(knn.folder)
        assert uploader.finish().written == 3 + 1 + 4
    assert len(of_kind(own, "trial")) == 3


def test_several_writers_share_a_new_workspace(own):
    with ExitStack() as stack:
        uploaders = [stack.enter_context(Uploader(own)) for _ in range(3)]
        for uploader in uploaders:
            for folder in own.workspace.folders():
                uploader.notify(folder)
        outcomes = [uploader.finish() for uploader in uploaders]
    assert [outcome.error for outcome in outcomes] == [None] * 3
    assert sum(outcome.written for outcome in outcomes) == 15
    assert_each_run_once(own)


def test_kills_at_any_moment_leave_each_run_once_and_whole(own):
    many = KNN | {"k": {"low": 1, "high": 50}, "scaler": ["none", "standard", "minmax", "rank"]}
    study(own.workspace, models={"knn": many}, evaluation="cv")
    chance = random.Random(0)
    for latest in (0.002, 0.01, 0.03, 0.06, 0.1, 0.2):
        with Uploader(own) as uploader:  # leaving without `finish` kills the writer
            for folder in own.workspace.folders():
                uploader.notify(folder)
            wait_for(lambda: is_held(own))
            time.sleep(chance.uniform(latest / 2, latest))
        if own.run_id(folder):
            break
    assert upload(own).error is None
    assert_each_run_once(own)
    runs = runs_in(own)
    assert all(run.data.metrics for run in runs)
    # A trial's picture is drawn on demand, so no kill can lose it.
    assert all("curves.svg" in artifacts(own, run) for run in runs if run.data.tags["kind"] != "trial")


def is_held(destination):
    try:
        with FileLock(destination.lock().lock_file, blocking=False):
            return False
    except Timeout:
        return True


def test_the_writer_ends_when_its_parent_is_killed(own):
    busy = sqlite3.connect(own.file)
    busy.execute("BEGIN EXCLUSIVE")  # keeps the writer waiting, with the workspace's lock held
    with start_parent(own) as parent:
        wait_for(lambda: is_held(own))
        parent.kill()
    assert wait_for(lambda: not is_held(own), seconds=10)
    busy.close()


def test_a_full_disk_is_reported_and_damages_nothing(own):
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    assert (
        "Free some disk space, then run `knndt sync`"
        in start_parent(own, preexec_fn=fill_disk).communicate()[0]
    )
    assert upload(own).error is None
    assert_each_run_once(own)

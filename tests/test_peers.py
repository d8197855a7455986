"""knndt with the real programs that it works beside."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest

from knndt import UserError
from tests.tables import clinic, quick
from tests.tracking.stores import free_port

BIN = Path(sys.executable).parent


@contextmanager
def running(program, *words):
    process = subprocess.Popen(
        [BIN / program, *map(str, words)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"},
        start_new_session=True,
    )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def answer(request):
    for _ in range(600):
        with suppress(OSError), urlopen(request, timeout=30) as response:
            return json.load(response)
        time.sleep(0.1)
    raise TimeoutError(request)


def test_optuna_dashboard_opens_the_journal(tmp_path):
    result, port = quick(clinic(), model="knn"), free_port()
    with running("optuna-dashboard", result.stored.folder.journal, "--host", "127.0.0.1", "--port", port):
        study = answer(f"http://127.0.0.1:{port}/api/studies/0")
    assert [trial["values"][0] for trial in study["trials"]] == list(result.trials["cv_brier"])


def test_mlflow_serves_an_export_and_names_a_callers_mistake(tmp_path):
    result, port, rows = quick(clinic(), model="knn"), free_port(), clinic(10).drop(columns="target")
    result.export(tmp_path)

    def request(body):
        return Request(
            f"http://127.0.0.1:{port}/invocations",
            json.dumps(body).encode(),
            {"Content-Type": "application/json"},
        )

    with running(
        "mlflow",
        "models",
        "serve",
        "-m",
        tmp_path / "model",
        "--env-manager",
        "local",
        "-h",
        "127.0.0.1",
        "-p",
        port,
    ):
        for form in ("dataframe_records", "inputs"):
            served = answer(request({form: rows.to_dict("records")}))
            assert served["predictions"] == list(result.pipeline.predict(rows))
        eager = answer(request({"dataframe_records": rows.to_dict("records"), "params": {"threshold": 0.0}}))
        assert set(eager["predictions"]) == {"yes"}
        with pytest.raises(HTTPError) as refusal:
            urlopen(request({"dataframe_records": [{"signal": 1, "noise": 2}]}))
        assert "needs 'pain'" in refusal.value.read().decode()


def test_a_dask_cluster_gives_the_local_results_even_when_a_worker_is_killed(tmp_path):
    from distributed import Client

    address, frame = f"tcp://127.0.0.1:{free_port()}", clinic(gaps=0.05)
    keys = {"ablation": True, "cv": {"repeats": 1}, "set": {"models.knn.scaler": ["none", "rank", "log"]}}
    quiet = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    with ExitStack() as stack:
        stack.enter_context(running("dask", "scheduler", "--port", address.rpartition(":")[2], *quiet))
        worker = (
            "dask",
            "worker",
            address,
            "--nthreads",
            1,
            "--no-nanny",
            "--local-directory",
            tmp_path,
            *quiet,
        )
        doomed, _ = (stack.enter_context(running(*worker)) for _ in range(2))
        client = stack.enter_context(Client(address, timeout=60, set_as_default=False))
        client.wait_for_workers(2, timeout=60)
        done = threading.Event()

        def kill_midway():
            while not done.wait(0.005):
                if any(
                    b"user_attrs" in log.read_bytes() for log in tmp_path.glob("mlruns/studies/*/journal.log")
                ):
                    return doomed.kill()
            return None

        killer = threading.Thread(target=kill_midway)
        killer.start()
        stack.callback(done.set)
        spread = quick(frame, scheduler=address, workspace=tmp_path, **keys)
        assert doomed.poll() is not None
        assert client.run(lambda dask_worker: dask_worker.state.executed_count).popitem()[1] > 50
    local = quick(frame, **keys)
    assert spread.trials.equals(local.trials)
    assert spread.leaderboard.equals(local.leaderboard)
    assert spread.importances.equals(local.importances)


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    monkeypatch.setattr("knndt.parallel.cluster.CONNECT_SECONDS", 0.2)
    with pytest.raises(UserError, match="No Dask scheduler answers"):
        quick(clinic(), scheduler=f"tcp://127.0.0.1:{free_port()}")

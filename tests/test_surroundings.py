"""Other threads, a missing home folder, and a console that is not UTF-8."""

import io
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

from tests.tables import clinic, quick

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="forks and the cache's fallback are Linux's")


def python(*words, folder, **variables):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1]), **variables}
    ran = subprocess.run(
        [sys.executable, *words], cwd=folder, env=environment, capture_output=True, timeout=200
    )
    assert ran.returncode == 0, ran.stderr.decode(errors="replace")
    return ran.stdout


BESIDE_A_BUSY_THREAD = """
import threading
import numpy as np
from knndt.parallel.forks import can_fork
from knndt.workflow import launch
from tests.tables import clinic, quick

def multiply():
    matrix = np.ones((400, 400))
    while not done.wait(0.001):
        matrix @ matrix

launch.SECONDS_WORTH_A_WORKER = 1e-9
alone, done = quick(clinic(), jobs=2), threading.Event()
assert can_fork()
thread = threading.Thread(target=multiply, daemon=True)
thread.start()
assert not can_fork()
beside = quick(clinic(), jobs=2)
done.set()
thread.join()
assert beside.scores.equals(alone.scores) and can_fork()
"""


@linux_only
def test_a_run_finishes_beside_a_thread_that_multiplies_matrices(tmp_path):
    python("-c", BESIDE_A_BUSY_THREAD, folder=tmp_path, OPENBLAS_NUM_THREADS="2")


def test_runs_on_two_other_threads_give_what_they_give_alone():
    def run(seed):
        assert threading.current_thread() is not threading.main_thread()
        result = quick(clinic(seed=seed), jobs=2)
        result.figure("curves")
        return result.scores

    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(run, (0, 1)))
    assert all(together[seed].equals(quick(clinic(seed=seed)).scores) for seed in (0, 1))


@linux_only
def test_a_cached_kernel_works_where_neither_its_folder_nor_the_home_can_be_written(tmp_path):
    # Files in the place of folders stop root too.
    (tmp_path / "home").touch(), (tmp_path / "__pycache__").touch()
    (tmp_path / "kernel.py").write_text("import numba, knndt\n@numba.njit(cache=True)\ndef one(): return 1")
    shared = tmp_path / f"knndt-cache-{os.geteuid()}"
    shared.mkdir()
    shared.chmod(0o777)
    places = {
        "HOME": str(tmp_path / "home"),
        "XDG_CACHE_HOME": "",
        "NUMBA_CACHE_DIR": "",
        "TMPDIR": str(tmp_path),
    }
    assert python("-c", "import kernel; print(kernel.one())", folder=tmp_path, **places) == b"1\n"
    assert list(tmp_path.glob("knndt-cache-*/numba")) and not list(shared.iterdir())


def test_predictions_stay_whole_on_a_console_that_is_not_utf8(tmp_path):
    frame = clinic().replace({"yes": "≥65", "no": "年少"})
    frame.to_csv(tmp_path / "ward.csv", index=False)
    quick(frame).export(tmp_path / "best")
    printed = python("-m", "knndt", "predict", "best", "ward.csv", folder=tmp_path, PYTHONIOENCODING="cp1252")
    assert set(pd.read_csv(io.BytesIO(printed))["prediction"]) == {"≥65", "年少"}

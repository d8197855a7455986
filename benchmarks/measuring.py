"""Timing, tables and test data for the benchmarks."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import psutil
from sklearn.datasets import make_classification, make_regression

import knndt.tracking  # noqa: F401  (switches MLflow's outbound defaults off, for the peers too)

KNNDT = str(Path(sys.executable).with_name("knndt"))
DATA = Path(os.environ.get("KNNDT_DATA", "data")).resolve()
ROOT = Path(__file__).parents[1]
ENVIRONMENT = dict(os.environ)  # taken early, as starting a Dask cluster changes malloc's settings in it


class Row(NamedTuple):
    work: str
    ours: str
    peer: str
    result: str
    target: str = ""
    met: bool | None = None

    def __str__(self):
        verdict = {True: "met", False: "**missed**", None: ""}[self.met]
        return f"| {' | '.join([*self[:5], verdict])} |"


HEADER = "| work | knndt | peer | result | target | |\n| --- | --- | --- | --- | --- | --- |"


def shown(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def faster(work, ours, peer, target=None, note=""):
    ratio = peer / ours
    result = f"{ratio:.{(ratio < 20) + (ratio < 2.5)}f}× faster{note}"
    return Row(
        work, shown(ours), shown(peer), result, f"{target}×" if target else "", target and ratio >= target
    )


def best_time(work, budget=1.0):
    """The least of several runs: three at least, and as many as fit in `budget` seconds."""
    times = []
    while len(times) < 3 or sum(times) < budget:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


class Ran(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def command(*words, folder, memory=False, env=None):
    """Run a whole process. Its memory is the peak, over samples, of its and its children's summed PSS."""
    env = ENVIRONMENT | {"KNNDT_DATA": str(DATA), "PYTHONPATH": str(ROOT)} | (env or {})
    output, errors, peak = Path(folder) / "stdout.txt", Path(folder) / "stderr.txt", 0
    with output.open("w") as out, errors.open("w") as err:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, words)), cwd=folder, env=env, stdout=out, stderr=err)
        while memory and process.poll() is None:
            with suppress(psutil.Error):
                parent = psutil.Process(process.pid)
                family = [parent, *parent.children(recursive=True)]
                peak = max(peak, sum(member.memory_full_info().pss for member in family))
            time.sleep(0.25)
        status = process.wait()
        seconds = time.perf_counter() - start
    if status:
        raise SystemExit(f"{words} failed:\n{errors.read_text()}")
    return Ran(seconds, peak / 2**20, output.read_text())


def disk_megabytes(folder):
    """As `du` counts: whole blocks, and a file with several links once."""
    stats = {own.st_ino: own for own in map(Path.stat, Path(folder).rglob("*"))}
    return sum(own.st_blocks for own in stats.values()) * 512 / 1e6


def at_most(work, ours, peer, unit, target=None):
    """A row whose result is our time in units of the peer's."""
    ratio = ours / peer
    result = f"{ratio:.{(ratio < 10) + (ratio < 2)}f}{unit}"
    return Row(work, shown(ours), shown(peer), result, f"{target or ''}", target and ratio <= target)


def synthetic(rows, columns, classes=2, tied=False, seed=0):
    """Features and a target. No classes means regression; `tied` rounds the features to a few values."""
    informative = min(columns, max(columns // 2, 7 if classes > 2 else 2), 30)
    if classes:
        X, y = make_classification(
            rows,
            columns,
            n_informative=informative,
            n_redundant=0,
            n_classes=classes,
            flip_y=0.05,
            random_state=seed,
        )
    else:
        X, y = make_regression(rows, columns, n_informative=informative, noise=20, random_state=seed)
    return (np.round(X) if tied else X), y


def as_frame(X, y):
    return pd.DataFrame(X).add_prefix("x").assign(target=y)

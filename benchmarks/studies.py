"""Whole runs of one dataset, beside the usual stack."""

import json
import statistics
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.measuring import (
    DATA,
    KNNDT,
    ROOT,
    Row,
    as_frame,
    at_most,
    command,
    disk_megabytes,
    shown,
    synthetic,
)

TURNS = 3


class Run(NamedTuple):
    seconds: float
    memory: float  # in MB
    disk: float
    trials: int


def fresh_run(*words, memory=False):
    with TemporaryDirectory() as folder:
        ran = command(KNNDT, "run", *words, "--json", folder=folder, memory=memory)
        trials = sum(study["trials"] for study in json.loads(ran.output))
        return Run(ran.seconds, ran.megabytes, disk_megabytes(folder), trials)


def python_seconds(*words):
    with TemporaryDirectory() as folder:
        return command(sys.executable, *words, folder=folder).seconds


def usual_seconds(source, target, sample):
    """The usual stack's time for one trial: the mean of KNN's and the tree's."""
    with TemporaryDirectory() as folder:
        ran = command(sys.executable, "-m", "benchmarks.usual_stack", source, target, sample, folder=folder)
    return statistics.mean(json.loads(ran.output.splitlines()[-1]).values())


def in_turns(*works):
    """Each one's median. They take turns, so that a slow spell of the machine hits all alike."""
    return map(statistics.median, zip(*([work() for work in works] for _ in range(TURNS)), strict=True))


def footprint(name, run):
    yield Row(f"{name}, disk ({run.trials:,} trials)", f"{run.disk:.0f} MB", "", "", "40 MB", run.disk <= 40)
    yield Row(f"{name}, memory", f"{run.memory:.0f} MB", "", "")


def small_table():
    first = fresh_run("iris", memory=True)  # also warms every cache
    ours, peer = in_turns(lambda: fresh_run("iris").seconds, lambda: python_seconds("-c", "import mlflow"))
    yield at_most("`knndt run iris`", ours, peer, "× `import mlflow`", 3)
    yield from footprint("iris", first)


def messidor():
    first = fresh_run("messidor", memory=True)
    usual, default, classic, budgeted = in_turns(
        lambda: usual_seconds("messidor", "", 8),
        lambda: fresh_run("messidor").seconds,
        lambda: fresh_run(ROOT / "conf" / "classic.yaml", "--set", "data.source=messidor").seconds,
        lambda: fresh_run("messidor", "--trials", 100).seconds,
    )
    scripted = python_seconds("-c", "import knndt; knndt.run('messidor', quiet=True)")
    yield at_most(f"Messidor, default run ({first.trials:,} trials)", default, usual, " usual trials", 10)
    yield at_most("Messidor, a script that calls `knndt.run`", scripted, usual, " usual trials")
    yield at_most("Messidor, the spaces of conf/classic.yaml", classic, usual, " usual trials", 14)
    yield at_most("Messidor, `--trials 100`", budgeted, default, "× the whole grid", 1)
    yield from footprint("Messidor", first)


def large_tables():
    for file, target in (("bank.csv", "y"), ("magic04.data", "c11"), ("letter-recognition.data", "c1")):
        run = fresh_run(DATA / file, "--target", target, memory=True)
        if file == "bank.csv":  # the usual script takes numbers alone
            yield Row(f"{file}, default run", shown(run.seconds), "", "")
        else:
            usual = usual_seconds(DATA / file, target, 4)
            yield at_most(f"{file}, default run", run.seconds, usual, " usual trials", 10)
        yield from footprint(file, run)


def growth():
    """Made-up tables, for how the time grows alone."""
    seconds = {}
    with TemporaryDirectory() as folder:
        for rows, columns in ((2_000, 20), (20_000, 20), (2_000, 200)):
            as_frame(*synthetic(rows, columns)).to_csv(file := Path(folder, "table.csv"), index=False)
            seconds[f"{rows:,} × {columns}"] = fresh_run(file).seconds
    (usual_shape, usual), *larger = seconds.items()
    for shape, own in larger:
        yield at_most(f"default run, {shape} against {usual_shape}", own, usual, "× the time", 10)


def first_run():
    with TemporaryDirectory() as folder:
        words, env = (KNNDT, "run", "wine", "--workspace"), {"NUMBA_CACHE_DIR": folder}
        cold, warm = (command(*words, name, folder=folder, env=env).seconds for name in ("cold", "warm"))
    yield Row("compiling, on the first run", shown(cold - warm), "", "", "20 s", cold - warm <= 20)

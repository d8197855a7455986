"""How well a suite of 20 small public tables spreads over cores, and over a Dask cluster."""

import json
import os
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from distributed import LocalCluster
from joblib.externals.loky import get_reusable_executor

from benchmarks.measuring import DATA, KNNDT, Row, command, faster, shown


@contextmanager
def suite_folder():
    files = sorted((DATA / "suite").glob("*/*.arff"), key=lambda file: file.stat().st_size)[:20]
    with TemporaryDirectory() as folder:
        Path(folder, "suite.yaml").write_text(json.dumps({"datasets": list(map(str, files))}))
        yield folder


def suite_seconds(cores):
    """The command inherits the cores that it may use, and so does its MLflow writer."""
    every = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(every)[:cores])
    try:
        with suite_folder() as folder:
            return command(KNNDT, "run", "suite.yaml", folder=folder).seconds
    finally:
        os.sched_setaffinity(0, every)


def suite_on_cores():
    yield faster("a suite of 20 small tables, two cores against one", suite_seconds(2), suite_seconds(1), 1.8)


def cpu_seconds(processes):
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def suite_on_dask():
    """The workers' CPU time against all the rest: the command, its MLflow writer and the scheduler."""
    own = psutil.Process()
    get_reusable_executor().shutdown()  # or the time of earlier parts' workers would count when they end
    with (
        suite_folder() as folder,
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
    ):
        workers = [psutil.Process(worker.pid) for worker in cluster.workers.values()]
        spread, serial = cpu_seconds(workers), sum(own.cpu_times()[:4])
        command(KNNDT, "run", "suite.yaml", "--scheduler", cluster.scheduler_address, folder=folder)
        spread, serial = cpu_seconds(workers) - spread, sum(own.cpu_times()[:4]) - serial
    share = serial / (serial + spread)
    work = "that suite on Dask: CPU time off the workers, and on them"
    yield Row(work, shown(serial), shown(spread), f"{share:.0%} serial", "15%", share < 0.15)

"""How much of a study on a Dask cluster cannot be spread over its workers."""

import tempfile

import psutil
from distributed import LocalCluster
from joblib.externals.loky import get_reusable_executor

from benchmarks.measuring import KNNDT, Row, as_frame, command, shown, synthetic


def cpu_seconds(processes):
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def serial_share():
    """The workers' CPU time against all the rest: the command, its MLflow writer and the scheduler."""
    own = psutil.Process()
    get_reusable_executor().shutdown()  # or the time of earlier parts' workers would count when they end
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
    ):
        workers = [psutil.Process(worker.pid) for worker in cluster.workers.values()]
        command(
            KNNDT, "run", "iris", "--scheduler", cluster.scheduler_address, folder=folder
        )  # loads the kernels
        for rows in (1_000, 30_000):
            as_frame(*synthetic(rows, 19)).to_csv(f"{folder}/rows{rows}.csv", index=False)
            spread, serial = cpu_seconds(workers), sum(own.cpu_times()[:4])
            command(KNNDT, "run", f"rows{rows}.csv", "--scheduler", cluster.scheduler_address, folder=folder)
            spread, serial = cpu_seconds(workers) - spread, sum(own.cpu_times()[:4]) - serial
            share = serial / (serial + spread)
            result = f"{share:.0%} serial: at most {1 / (share + (1 - share) / 100):.1f}× on 100 workers"
            yield Row(
                f"Dask, default run, {rows:,} × 19: CPU off the workers, and on them",
                shown(serial),
                shown(spread),
                result,
            )

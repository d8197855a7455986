"""Runs units of work on a Dask cluster. Only the submitting process writes anything."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import Any

from threadpoolctl import threadpool_limits

from knndt.errors import RunError, UserError
from knndt.parallel.workers import Workers

CONNECT_SECONDS = 10
WORKER_SECONDS = 60


@contextmanager
def connect(address: str) -> Iterator[Callable[[Any], Workers]]:
    """Yield a function that sends what the units share to the cluster, once, and returns its workers."""
    try:
        import dask
        from distributed import Client, KilledWorker
    except ImportError:
        raise UserError("--scheduler needs Dask: install knndt with its `cluster` extra.") from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(f"No Dask scheduler answers at {address}: {error}") from None

    @lru_cache(maxsize=1)
    def workers_for(shared: Any) -> Workers:
        # As a task, which the scheduler can run again. It drops spare copies of scattered data, and a worker
        # that then died would take the last one along.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
            sent = client.submit(_Opaque.contents, _Opaque(shared), pure=False)
        return Workers(
            shared,
            sum(client.nthreads().values()),
            lambda work, unit: client.submit(_on_worker, sent, _Opaque((work, unit)), pure=False),
        )

    with client:
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise UserError(
                f"The scheduler at {address} has no workers. Start `dask worker {address}`."
            ) from None
        try:
            yield workers_for
        except (CancelledError, KilledWorker) as error:
            raise RunError(f"The cluster lost its work ({error}). Run the same command to go on.") from None


class _Opaque:
    """Opaque to Dask, which would otherwise search every list and dict of a unit for futures."""

    def __init__(self, packed: Any) -> None:
        self._packed = packed

    def contents(self) -> Any:
        return self._packed


@cache
def _use_one_blas_thread() -> None:
    threadpool_limits(1)


def _on_worker(shared: Any, wrapped: _Opaque) -> Any:
    _use_one_blas_thread()
    work, unit = wrapped.contents()
    return work(shared, *unit)

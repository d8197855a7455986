"""Where units of work run: on this thread, on local threads, or on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from joblib import cpu_count
from threadpoolctl import threadpool_limits

from knndt.search.problem import Problem

T = TypeVar("T")
UNITS_AHEAD_PER_WORKER = 8


@dataclass(frozen=True)
class Workers:
    count: int = 1
    # Called as submit(work, problem, *unit), and returns a future. None works on the calling thread.
    submit: Callable[..., Any] | None = None

    def map(self, work: Callable[..., T], problem: Problem, units: Iterable[tuple[Any, ...]]) -> Iterator[T]:
        """`work(problem, *unit)` for each unit, in order, so that results never depend on timing."""
        if self.submit is None:
            yield from (work(problem, *unit) for unit in units)
            return
        running: deque[Any] = deque()
        try:
            for unit in units:
                running.append(self.submit(work, problem, *unit))
                if len(running) > UNITS_AHEAD_PER_WORKER * self.count:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            for future in running:
                future.cancel()


@contextmanager
def start_workers(jobs: int | None, scheduler: str | None) -> Iterator[Workers]:
    # One BLAS thread each: more would oversubscribe the cores, and could change the last bits of a result.
    with threadpool_limits(1):
        if scheduler:
            from knndt.search.cluster import connect  # Dask is an extra

            with connect(scheduler) as (count, submit):
                yield Workers(count, submit)
        elif (count := jobs or cpu_count()) == 1:
            yield Workers()
        else:
            pool = ThreadPoolExecutor(count)
            try:
                yield Workers(count, pool.submit)
            finally:
                pool.shutdown(wait=False, cancel_futures=True)

"""Where units of work run: on this thread, on local threads or forks, or on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, TypeVar

from knndt.parallel.forks import Fork, can_fork

S = TypeVar("S")
T = TypeVar("T")
UNITS_AHEAD_PER_WORKER = 8


@dataclass(frozen=True, eq=False)
class Workers:
    shared: Any  # what every unit reads, such as the data; a worker gets it once
    count: int = 1
    # Called as submit(work, unit), and returns a future. None works on the calling thread.
    submit: Callable[[Callable[..., Any], tuple[Any, ...]], Any] | None = None

    def start(self, work: Callable[..., T], *unit: Any) -> Callable[[], T]:
        """Begin one unit while the caller goes on. The function that is returned waits for its result."""
        return self.submit(work, unit).result if self.submit else cache(partial(work, self.shared, *unit))

    def map(self, work: Callable[..., T], units: Iterable[tuple[Any, ...]]) -> Iterator[T]:
        """`work(shared, *unit)` for each unit, in order, so that results never depend on timing."""
        if self.submit is None:
            yield from (work(self.shared, *unit) for unit in units)
            return
        running: deque[Any] = deque()
        try:
            for unit in units:
                running.append(self.submit(work, unit))
                while running and (running[0].done() or len(running) > UNITS_AHEAD_PER_WORKER * self.count):
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            for future in running:
                future.cancel()


@contextmanager
def local_workers(shared: Any, count: int, *, own_code: bool) -> Iterator[Workers]:
    """Forks where they are safe, else threads.

    On small tables a fit is so brief that threads mostly wait for the GIL. A fork has no such limit and
    imports nothing, but is safe only on Linux, and only for code that keeps no threads: `own_code`.
    """
    with ExitStack() as stack:
        if count == 1:
            yield Workers(shared)
        elif own_code and can_fork():
            yield _forks(shared, count, stack)
        else:
            pool = ThreadPoolExecutor(count)
            stack.callback(pool.shutdown, wait=False, cancel_futures=True)
            yield Workers(shared, count, lambda work, unit: pool.submit(work, shared, *unit))
            pool.shutdown(cancel_futures=True)  # a thread that lingered would rule out the next fork


def map_in_forks(work: Callable[[list[S], int], T], items: list[S], cores: int) -> list[T]:
    """`work(items, place)` for each place. Where forks are not safe, it works on this thread alone."""
    with ExitStack() as stack:
        count = min(cores, len(items))
        workers = _forks(items, count, stack) if count > 1 and can_fork() else Workers(items)
        return list(workers.map(work, ((place,) for place in range(len(items)))))


def _forks(shared: Any, count: int, stack: ExitStack) -> Workers:
    forks = []
    for _ in range(count):
        forks.append(Fork(shared))
        stack.callback(forks[-1].stop)
    return Workers(shared, count, lambda *task: min(forks, key=lambda fork: len(fork.pending)).submit(*task))

"""Where units of work run: on this thread, on local threads or forks, or on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from queue import SimpleQueue
from typing import Any, TypeVar

from knndt.parallel.forks import Fork, can_fork

S = TypeVar("S")
T = TypeVar("T")
U = TypeVar("U", bound=tuple[Any, ...])
UNITS_AHEAD_PER_WORKER = 16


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

    def as_finished(self, work: Callable[..., T], units: Iterable[U]) -> Iterator[tuple[U, Any]]:
        """Each unit with its future, once that is done. A unit is drawn only when a worker is free."""
        assert self.submit
        ended: SimpleQueue[tuple[U, Any]] = SimpleQueue()

        def note(unit: U, future: Any) -> None:
            ended.put((unit, future))

        running, waiting = 0, iter(units)
        done: list[tuple[U, Any]] = []
        while True:
            for unit in islice(waiting, self.count - running):
                self.submit(work, unit).add_done_callback(partial(note, unit))
                running += 1
            yield from done  # only now, so that no worker waits for the caller
            if not running:
                return
            done, running = [ended.get()], running - 1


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
    def fresh() -> Fork:
        fork = Fork(shared)
        stack.callback(fork.stop)
        return fork

    def submit(work: Callable[..., Any], unit: tuple[Any, ...]) -> Any:
        place = min(range(count), key=lambda place: len(forks[place].pending))
        if forks[place].has_died:
            forks[place] = fresh()
        return forks[place].submit(work, unit)

    forks = [fresh() for _ in range(count)]
    return Workers(shared, count, submit)

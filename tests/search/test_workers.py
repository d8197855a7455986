import multiprocessing
import os
import signal
import threading

import pytest

from knndt.errors import RunError, UserError
from knndt.parallel.forks import can_fork
from knndt.parallel.workers import local_workers


def add(shared, number):
    if number == "wrong":
        raise UserError("a mistake")
    return shared + number


def die_while_answering(shared):
    threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGKILL]).start()
    return bytes(500_000_000)


@pytest.mark.parametrize("own_code", [True, False])
def test_results_and_errors_come_back_in_order(own_code):
    with local_workers(100, 3, own_code=own_code) as workers:
        results = workers.map(add, [(number,) for number in (*range(60), "wrong")])
        assert [next(results) for _ in range(60)] == list(range(100, 160))
        with pytest.raises(UserError, match="a mistake"):
            next(results)
    assert not multiprocessing.active_children()


@pytest.mark.skipif(not can_fork(), reason="only forks can die alone")
def test_a_worker_that_dies_is_reported_and_not_waited_for():
    with pytest.raises(RunError, match="worker process died"), local_workers(0, 2, own_code=True) as workers:
        list(workers.map(die_while_answering, [()] * 2))

import multiprocessing
import os
import signal
import sys
from multiprocessing.connection import Connection

import pytest

from knndt.errors import RunError, UserError
from knndt.parallel.forks import Fork
from knndt.parallel.workers import local_workers


def add(shared, number):
    if number == "wrong":
        raise UserError("a mistake")
    return shared + number


def die_while_answering(shared):
    def send_half(pipe, reply):
        os.write(pipe.fileno(), (1000).to_bytes(4) + bytes(500))
        os.kill(os.getpid(), signal.SIGKILL)

    Connection.send = send_half


@pytest.mark.parametrize("own_code", [True, False])
def test_results_and_errors_come_back_in_order(own_code):
    with local_workers(100, 3, own_code=own_code) as workers:
        results = workers.map(add, [(number,) for number in (*range(60), "wrong")])
        assert [next(results) for _ in range(60)] == list(range(100, 160))
        with pytest.raises(UserError, match="a mistake"):
            next(results)
    assert not multiprocessing.active_children()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_a_worker_that_dies_is_reported_and_not_waited_for():
    fork = Fork(None)
    try:
        with pytest.raises(RunError, match="worker process died"):
            fork.submit(die_while_answering, ()).result()
    finally:
        fork.stop()

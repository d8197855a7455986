"""Matrix products on one thread, since BLAS rounds differently on several."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock

import scipy.linalg  # noqa: F401  (Numba calls SciPy's BLAS, which must be loaded to be limited)
from threadpoolctl import ThreadpoolController

_LOCK = Lock()
_users: list[None] = []
_limit = ExitStack()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The thread count belongs to the whole process, so the first user lowers it and the last restores it."""
    with _LOCK:
        if not _users and any(pool.num_threads != 1 for pool in _thread_pools().lib_controllers):
            _limit.enter_context(_thread_pools().limit(limits=1))
        _users.append(None)
    try:
        yield
    finally:
        with _LOCK:
            _users.pop()
            if not _users:
                _limit.close()


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")

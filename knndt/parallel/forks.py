"""Worker processes that are copies of this one, so they have its data and import nothing.

Each has a pipe of its own. The standard pool shares one, and waits for ever if a worker dies while writing.
"""

import multiprocessing
import os
import signal
import sys
import threading
import traceback
import warnings
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from multiprocessing.connection import Connection
from types import FrameType
from typing import Any

from knndt.errors import RunError

# Packages whose threads only pass messages on. A notebook's kernel keeps several.
MESSENGERS = (
    *("knndt.parallel.forks", "knndt.tracking.uploader", "rich", "tqdm", "execnet"),
    *("ipykernel", "IPython", "jupyter_client", "traitlets", "tornado", "zmq", "decorator"),
    *("debugpy", "pydevd", "_pydevd_bundle", "_pydev_bundle"),
)


def can_fork() -> bool:
    """Not beside a thread that might compute: a fork waits for ever in OpenBLAS if one is multiplying."""
    if sys.platform != "linux" or multiprocessing.current_process().daemon:
        return False
    stacks = sys._current_frames()
    del stacks[threading.get_ident()]
    return all(map(_is_messenger, stacks.values()))


def _is_messenger(top: FrameType) -> bool:
    modules = {str(frame.f_globals.get("__name__")) for frame, _ in traceback.walk_stack(top)}
    outside = [f"{name}." for name in modules if name.partition(".")[0] not in sys.stdlib_module_names]
    known = tuple(f"{name}." for name in MESSENGERS)
    # The standard library's frames alone may be a pool that was handed a matrix product.
    return bool(outside) and all(name.startswith(known) for name in outside)


class Fork:
    def __init__(self, shared: Any) -> None:
        context = multiprocessing.get_context("fork")
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(shared, far_end), daemon=True)
        # Python warns about any other thread, even the messengers, whose locks our work never needs.
        with far_end, warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            self._process.start()
        self.pending: deque[Future[Any]] = deque()
        self.has_died = False
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def submit(self, work: Callable[..., Any], unit: tuple[Any, ...]) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_running_or_notify_cancel()
        self.pending.append(future)
        try:
            self._pipe.send((work, unit))
        except OSError:
            raise _died() from None
        return future

    def stop(self) -> None:
        self._process.kill()
        self._process.join()
        self._listener.join()
        self._pipe.close()

    def _listen(self) -> None:
        with suppress(Exception):  # the pipe has ended, perhaps in the middle of a reply
            while True:
                failed, value = self._pipe.recv()
                future = self.pending.popleft()
                (future.set_exception if failed else future.set_result)(value)
        self.has_died = True
        while self.pending:
            self.pending.popleft().set_exception(_died())


def _died() -> RunError:
    return RunError(
        "A worker process died, perhaps for lack of memory. Finished work is kept: try fewer --jobs."
    )


def _serve(shared: Any, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(EOFError, OSError):
        while True:
            work, unit = pipe.recv()
            try:
                reply = False, work(shared, *unit)
            except Exception as error:
                reply = True, error
            pipe.send(reply)


def _end_with_parent() -> None:
    """At once, even inside a kernel, since a fork holds its parent's lock on the study."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)

"""Keeps our fits out of a caller's MLflow autologging, which would log them with the rows that they saw."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_LOCK = threading.Lock()
_earlier: list[bool] = []  # the switch as each present user found it


@contextmanager
def autologging_paused() -> Iterator[None]:
    """For the whole process, as an estimator may fit on threads of its own.

    MLflow's `disable_autologging` sets the same switch, but cannot be nested or used by two threads.
    """
    switches = sys.modules.get("mlflow.utils.autologging_utils")
    if switches is None:
        yield
        return
    with _LOCK:
        _earlier.append(switches._AUTOLOGGING_GLOBALLY_DISABLED)
        vars(switches)["_AUTOLOGGING_GLOBALLY_DISABLED"] = True
    try:
        yield
    finally:
        with _LOCK:
            vars(switches)["_AUTOLOGGING_GLOBALLY_DISABLED"] = _earlier.pop()

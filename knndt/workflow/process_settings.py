"""What the process is set to while studies run."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from numba.core import event
from threadpoolctl import threadpool_limits

from knndt.reporting.progress import Progress


@contextmanager
def set_for_studies(progress: Progress) -> Iterator[None]:
    # More BLAS threads would oversubscribe the cores, and could change the last bits of a result.
    with (
        threadpool_limits(1),
        event.install_listener("numba:compile", _CompilationNotice(progress)),
        warnings.catch_warnings(),
    ):
        # An estimator that warns at all does so in each of hundreds of fits.
        warnings.showwarning = lambda message, kind, *_, **__: progress.say_once(
            f"{kind.__name__}: {message}"
        )
        yield


class _CompilationNotice(event.Listener):
    def __init__(self, progress: Progress) -> None:
        self.progress, self.process = progress, os.getpid()

    def on_start(self, compilation: event.Event) -> None:
        ours = compilation.data["dispatcher"].py_func.__module__.startswith("knndt.")
        cached = compilation.data["dispatcher"].stats.cache_path is not None
        if ours and cached and os.getpid() == self.process:
            self.progress.say_once("Compiling the kernels for this machine; later runs skip this.")

    def on_end(self, compilation: event.Event) -> None:
        pass

"""Logs studies from a second process, so that a slow or failing store never holds the search up.

The two talk in lines of JSON. To the writer: the destination, each study folder that has news, and
`null` for "that was all". From it: the outcome so far.
"""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from queue import SimpleQueue
from typing import IO, Self, cast

from knndt.store.folder import StudyFolder
from knndt.tracking.destination import Destination
from knndt.tracking.outcome import Outcome

WATCH_SECONDS = 0.2


class Uploader:
    def __init__(self, destination: Destination) -> None:
        self.destination = destination
        self._news: SimpleQueue[str | None] = SimpleQueue()
        self._outcome = Outcome()

    def __enter__(self) -> Self:
        self._writer = subprocess.Popen(
            # -P keeps the current folder's modules out of its imports.
            [sys.executable, "-P", "-m", "knndt.tracking.writer"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        )
        self._threads = [threading.Thread(target=work, daemon=True) for work in (self._send, self._listen)]
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.kill()  # safe at any moment: the next writer completes what this one began
        self.finish()

    def notify(self, folder: StudyFolder) -> None:
        """Bring this study up to date soon. Never blocks."""
        self._news.put(str(folder.path))

    def problem(self) -> str | None:
        """Why the store is not up to date, as far as is known. Never blocks."""
        return self._outcome.error

    def finish(self, watch: Callable[[Outcome], None] = lambda _: None) -> Outcome:
        """Wait until everything is logged, or the store has failed. `watch` hears how far it is."""
        self._news.put(None)
        for thread in self._threads:
            while thread.is_alive():
                watch(self._outcome)
                thread.join(WATCH_SECONDS)
        return self._outcome

    def _send(self) -> None:
        to = self.destination
        # Its input stays open until it has ended, since the end of input tells it that we have died.
        with suppress(OSError), cast(IO[bytes], self._writer.stdin) as pipe:
            message: object = [str(to.workspace.root), to.uri, to.share_rows, to.prefix]
            while True:
                pipe.write(f"{json.dumps(message)}\n".encode())
                pipe.flush()
                if message is None:
                    break
                message = self._news.get()
            self._writer.wait()

    def _listen(self) -> None:
        with cast(IO[bytes], self._writer.stdout) as pipe:
            for line in pipe:
                with suppress(ValueError):  # a kill can tear the last line
                    self._outcome = Outcome(**json.loads(line))
        if status := self._writer.wait():
            error = f"The process that logs to MLflow stopped with status {status}. Run `knndt sync`."
            self._outcome = replace(self._outcome, error=error)

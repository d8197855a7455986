"""The process that `Uploader` starts."""

import gc
import json
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict
from importlib import import_module
from pathlib import Path

from knndt.store.folder import StudyFolder
from knndt.store.workspace import Workspace
from knndt.tracking.connect import warm_up
from knndt.tracking.destination import Destination
from knndt.tracking.outcome import Outcome
from knndt.tracking.projector import Projector

PAUSE_SECONDS = 0.3  # lets trials that come one by one gather into a batch
PAUSE_AFTER_FAILURE_SECONDS = 5


class Inbox:
    """Reads the parent's messages as they come, and ends this process if the parent is gone."""

    def __init__(self) -> None:
        self.closed = threading.Event()
        self._changed = threading.Condition()
        self._paths: dict[str, None] = {}
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self) -> None:
        try:
            for line in sys.stdin:
                with self._changed:
                    if path := json.loads(line):
                        self._paths[path] = None
                    else:
                        self.closed.set()
                    self._changed.notify()
        finally:
            os._exit(1)

    def take(self, wait: bool) -> list[str]:
        with self._changed:
            self._changed.wait_for(lambda: self._paths or self.closed.is_set() or not wait)
            paths, self._paths = list(self._paths), {}
        return paths


def _log_until_closed(inbox: Inbox, projector: Projector, reply: Callable[[Outcome], None]) -> None:
    paths = inbox.take(wait=True)
    while paths:
        is_last_try = inbox.closed.is_set()
        projector.publish([StudyFolder(Path(path)) for path in paths])
        reply(projector.outcome)
        if projector.error is None:
            inbox.closed.wait(PAUSE_SECONDS)
            paths = inbox.take(wait=True)
        elif inbox.closed.wait(PAUSE_AFTER_FAILURE_SECONDS) and (is_last_try or projector.timed_out):
            return
        else:
            paths = list(dict.fromkeys(paths + inbox.take(wait=False)))


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    gc.freeze()
    gc.set_threshold(100_000)  # rows are many small objects, without cycles
    replies, sys.stdout = sys.stdout, sys.stderr
    root, *store = json.loads(sys.stdin.readline())
    destination, inbox = Destination(Workspace(Path(root)), *store), Inbox()

    def reply(outcome: Outcome) -> None:
        print(json.dumps(asdict(outcome)), file=replies, flush=True)

    # The store itself is opened at the first news, so that a refused command leaves nothing behind.
    warm_up(destination)
    import_module("scipy.special")  # for the verdicts, while the parent's own imports leave a core idle
    with closing(Projector(destination, watch=reply)) as projector:
        _log_until_closed(inbox, projector, reply)
    os._exit(0)  # the inbox is still waiting for input


if __name__ == "__main__":
    main()

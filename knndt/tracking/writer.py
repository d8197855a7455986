"""The process that `Uploader` starts."""

import gc
import json
import os
import sys
import threading
from dataclasses import asdict
from pathlib import Path

from knndt.store.folder import StudyFolder
from knndt.store.workspace import Workspace
from knndt.tracking.connect import warm_up
from knndt.tracking.destination import Destination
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


def main() -> None:
    gc.freeze()
    gc.set_threshold(100_000)  # rows are many small objects, without cycles
    replies, sys.stdout = sys.stdout, sys.stderr
    root, uri, share_rows = json.loads(sys.stdin.readline())
    destination = Destination(Workspace(Path(root)), uri, share_rows)
    inbox, projector = Inbox(), Projector(destination)
    warm_up(destination)
    # The store is opened at the first news, so that a command that is refused leaves nothing behind.
    paths = inbox.take(wait=True)
    while paths:
        projector.publish([StudyFolder(Path(path)) for path in paths])
        print(json.dumps(asdict(projector.outcome)), file=replies, flush=True)
        failed = projector.outcome.error is not None
        closed = inbox.closed.wait(PAUSE_AFTER_FAILURE_SECONDS if failed else PAUSE_SECONDS)
        if failed and closed:
            break  # the study is over, and the store failed only just now
        paths = list(dict.fromkeys((paths if failed else []) + inbox.take(wait=not failed)))
    projector.close()
    os._exit(0)  # the reading thread is still waiting for input


if __name__ == "__main__":
    main()

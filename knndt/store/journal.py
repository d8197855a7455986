"""A study's append-only files: the Optuna journal of its trials, and the log of its later steps."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from optuna.storages import JournalStorage
from optuna.storages.journal import BaseJournalBackend

from knndt.records.study import Trial
from knndt.search.optuna_space import OptunaSpace, open_study
from knndt.search.space import Space
from knndt.store.files import append_lines, cut_torn_line, whole_lines
from knndt.store.folder import StudyFolder


class BatchedBackend(BaseJournalBackend):
    """Optuna's journal file, written a batch at a time.

    Its own backend locks and syncs the file for every trial, and a kill can leave that lock behind. Here the
    study's lock already keeps other writers out.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.unread = [json.loads(line) for line in whole_lines(path)]
        self.unsaved: list[dict[str, Any]] = []

    def read_logs(self, log_number_from: int) -> list[dict[str, Any]]:
        # One storage reads this backend, and always from where it stopped.
        logs, self.unread = self.unread, []
        return logs

    def append_logs(self, logs: list[dict[str, Any]]) -> None:
        self.unread += logs
        self.unsaved += logs

    def save(self) -> None:
        append_lines(self.path, (json.dumps(log, separators=(",", ":")) for log in self.unsaved))
        self.unsaved = []


class Journal:
    """Only finished trials enter it, so a kill leaves none running."""

    def __init__(self, folder: StudyFolder, space: Space) -> None:
        record = folder.record
        self.metric = record.protocol.metric
        self.trials = folder.trials()
        self._space = OptunaSpace(space)
        self._backend = BatchedBackend(folder.journal)
        self.study = open_study(self.metric, record.label, JournalStorage(self._backend))

    def add(self, trials: Sequence[Trial]) -> None:
        self.study.add_trials(
            self._space.trial(
                trial.params, trial.scores.get(self.metric, math.nan), trial.model_dump(mode="json")
            )
            for trial in trials
        )
        self._backend.save()
        self.trials += trials


class Steps:
    """Remembers finished steps, such as an outer split's search, so that a resumed study skips them."""

    def __init__(self, path: Path) -> None:
        self.path = path
        path.parent.mkdir(exist_ok=True)
        cut_torn_line(path)
        self.done = {(kind, place): value for kind, place, value in map(json.loads, whole_lines(path))}

    def left(self, kind: str, total: int) -> list[int]:
        return [place for place in range(total) if (kind, place) not in self.done]

    def add(self, kind: str, place: int, value: Any) -> None:
        append_lines(self.path, [json.dumps([kind, place, value])])
        self.done[kind, place] = value

    def values(self, kind: str) -> list[Any]:
        return [self.done[key] for key in sorted(self.done) if key[0] == kind]

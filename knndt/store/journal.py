"""A study's append-only files: the Optuna journal of its trials, and the log of its later steps."""

import json
import math
import zlib
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

import optuna
from optuna.storages import JournalStorage
from optuna.storages.journal import BaseJournalBackend

from knndt.records import FORMAT_VERSION
from knndt.records.study import Trial
from knndt.search.optuna_space import OptunaSpace, open_study
from knndt.search.space import Space
from knndt.store.damage import SIGNS_OF_DAMAGE
from knndt.store.files import append_lines, cut_torn_line, whole_lines, write_text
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
        self._replaces_file = False

    def start_afresh(self) -> None:
        self.unread, self.unsaved, self._replaces_file = [], [], True

    def read_logs(self, log_number_from: int) -> list[dict[str, Any]]:
        # One storage reads this backend, and always from where it stopped.
        logs, self.unread = self.unread, []
        return logs

    def append_logs(self, logs: list[dict[str, Any]]) -> None:
        self.unread += logs
        self.unsaved += logs

    def save(self) -> None:
        lines = [json.dumps(log, separators=(",", ":")) for log in self.unsaved]
        if self._replaces_file:
            write_text(self.path, "".join(f"{line}\n" for line in lines))
        else:
            append_lines(self.path, lines)
        self.unsaved, self._replaces_file = [], False


class Journal:
    """Only finished trials enter it, so a kill leaves none running."""

    def __init__(self, folder: StudyFolder, space: Space) -> None:
        record = folder.record
        self.metric = record.protocol.metric
        self.trials = folder.trials()
        self._space = OptunaSpace(space)
        self._backend = BatchedBackend(folder.journal)
        try:
            self.study = self._own_study(record.label)
        except SIGNS_OF_DAMAGE:  # a line that Optuna cannot follow
            self._backend.start_afresh()
            self.study = self._own_study(record.label)

    def add(self, trials: Sequence[Trial]) -> None:
        self._enter(self.study, trials)
        self._backend.save()
        self.trials += trials

    def _own_study(self, label: str) -> optuna.Study:
        """The one that holds just our trials. In optuna-dashboard it may have been renamed or deleted."""
        storage, ours = JournalStorage(self._backend), list(range(len(self.trials)))
        names = optuna.get_all_study_names(storage)
        for name in names:
            study = optuna.load_study(study_name=name, storage=storage)
            if [trial.user_attrs.get("number") for trial in study.get_trials(deepcopy=False)] == ours:
                return study
        free = next(name for n in count() if (name := f"{label} ({n})" if n else label) not in names)
        study = open_study(self.metric, free, storage)
        self._enter(study, self.trials)
        return study

    def _enter(self, study: optuna.Study, trials: Sequence[Trial]) -> None:
        study.add_trials(
            self._space.trial(
                trial.params, trial.scores.get(self.metric, math.nan), trial.model_dump(mode="json")
            )
            for trial in trials
        )


class Checkpoints:
    """Remembers finished steps, such as an outer split's search, so that a resumed study skips them."""

    def __init__(self, path: Path) -> None:
        self.path = path
        path.parent.mkdir(exist_ok=True)
        cut_torn_line(path)
        self.done: dict[tuple[str, int], Any] = {}
        for line in whole_lines(path):
            # A step is done again if its line is damaged, or was worked out for another format.
            with suppress(*SIGNS_OF_DAMAGE):
                kind, place, value, checksum = json.loads(line)
                if checksum == _checksum(kind, place, value):
                    self.done[kind, place] = value

    def left(self, kind: str, total: int) -> list[int]:
        return [place for place in range(total) if (kind, place) not in self.done]

    def add(self, kind: str, place: int, value: Any) -> None:
        append_lines(self.path, [json.dumps([kind, place, value, _checksum(kind, place, value)])])
        self.done[kind, place] = value

    def values(self, kind: str) -> list[Any]:
        return [self.done[key] for key in sorted(self.done) if key[0] == kind]


def _checksum(*step: Any) -> int:
    return zlib.crc32(json.dumps([FORMAT_VERSION, *step]).encode())

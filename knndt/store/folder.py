"""One study's folder. docs/storage.md describes the layout."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from knndt.errors import UserError
from knndt.records import Record, Scores
from knndt.records.checks import Checks
from knndt.records.results import Boundaries, HeldOut, Result
from knndt.records.study import StudyRecord, Trial
from knndt.store.damage import STUDY_MEND, DamagedFile, check_file, read_checksums, reading, write_checksums
from knndt.store.files import PARTIAL_PREFIX, file_name, remove, replacing, write_text
from knndt.store.migrations import upgraded, upgraded_held_out
from knndt.store.trial_log import first_study_name, read_trials

FEWEST_ROWS_TO_HIDE_AMONG = 5
MODEL_FILES = {"MLmodel", "python_env.yaml", "requirements.txt", "data/model.json", "data/pipeline.skops"}

R = TypeVar("R", bound=Record)


class StudyName(NamedTuple):
    dataset: str
    model: str
    id: str

    @property
    def folder(self) -> str:
        return f"{file_name(self.dataset)}_{file_name(self.model)}_{self.id}"


def shows_rows(record: StudyRecord, fewest: int | None) -> bool:
    """False only where no part of a model holds rows, and every answer hides its rows among others."""
    return record.traits.holds_rows or (fewest is not None and fewest < FEWEST_ROWS_TO_HIDE_AMONG)


def read_record(kind: type[R], path: Path, mend: str = STUDY_MEND) -> R:
    with reading(path, mend):
        return kind.model_validate(upgraded(kind.__name__, json.loads(path.read_bytes()), path))


def save_arrays(path: Path, arrays: dict[str, Any]) -> None:
    with replacing(path) as scratch:
        np.savez_compressed(scratch, allow_pickle=False, **arrays)


def load_arrays(path: Path) -> dict[str, np.ndarray]:
    with reading(path), np.load(path, allow_pickle=False) as arrays:
        return dict(arrays)


@dataclass(frozen=True)
class ResultFiles:
    """Where everything that depends on the number of trials is kept. `result` is written last."""

    path: Path

    @property
    def trials(self) -> int:
        return int(self.path.name.split("-")[1])

    @property
    def checksums(self) -> Path:
        return self.path / "checksums.json"

    @property
    def result(self) -> Path:
        return self.path / "result.json"

    @property
    def checkpoints(self) -> Path:
        return self.path / "steps.log"

    @property
    def held_out(self) -> Path:
        return self.path / "held-out.npz"

    @property
    def checks(self) -> Path:
        return self.path / "checks.json"

    @property
    def boundaries(self) -> Path:
        return self.path / "boundaries.npz"

    @property
    def config(self) -> Path:
        return self.path / "config.yaml"

    @property
    def model(self) -> Path:
        return self.path / "model"

    @property
    def rules(self) -> Path:
        return self.path / "rules.txt"

    @property
    def figures(self) -> Path:
        return self.path / "figures"

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    def check(self) -> None:
        """Raise for the first file that is not as the study left it."""
        needed = [self.held_out, self.config, *(self.model / name for name in sorted(MODEL_FILES))]
        optional = filter(Path.exists, (self.boundaries, self.rules))
        for path, checksum in (dict.fromkeys([*needed, *optional]) | read_checksums(self.checksums)).items():
            check_file(path, checksum)


@dataclass(frozen=True)
class StudyFolder:
    path: Path

    @cached_property
    def record(self) -> StudyRecord:
        return read_record(StudyRecord, self.path / "study.json")

    @property
    def has_record(self) -> bool:
        with suppress(UserError):
            return bool(self.record)
        return False

    @cached_property
    def name(self) -> StudyName:
        """Known even if the record is damaged, so that the study can be named and deleted."""
        if self.has_record:
            return StudyName(self.record.dataset, self.record.model, self.record.id)
        label, (both, _, study_id) = first_study_name(self.journal), self.path.name.rpartition("_")
        for space in re.finditer(" ", label):
            name = StudyName(label[: space.start()], label[space.end() :], study_id)
            if name.folder == self.path.name:
                return name
        dataset, _, model = both.rpartition("_")
        return StudyName(dataset, model, study_id)

    @property
    def journal(self) -> Path:
        return self.path / "journal.log"

    @property
    def folds(self) -> Path:
        return self.path / "folds.npz"

    @property
    def last_run_file(self) -> Path:
        return self.path / "last-run"

    def trials(self, start: int = 0, most: int | None = None) -> list[Trial]:
        """The finished trials from number `start` on. Safe while the study is running."""
        return read_trials(self.journal, start, most)

    def result_files(self, trials: int) -> ResultFiles:
        return ResultFiles(self.path / f"after-{trials}-trials")

    def budgets(self) -> list[ResultFiles]:
        """The files of each budget that was finished, the largest last. Figures come only after a result."""
        finished = [files for files in self._begun() if files.result.exists() or files.figures.exists()]
        return sorted(finished, key=lambda files: files.trials)

    def _begun(self) -> list[ResultFiles]:
        paths = self.path.glob("after-*-trials")
        return [ResultFiles(path) for path in paths if re.fullmatch(r"after-\d+-trials", path.name)]

    def as_of(self, files: ResultFiles) -> "FinishedStudy":
        try:
            return FinishedStudy(self, self.record, read_record(Result, files.result), files)
        except DamagedFile:
            for path in (files.held_out, self.folds):  # a migration reads these too
                check_file(path)
            raise

    def finished(self) -> "FinishedStudy | None":
        """The study as of its largest finished budget."""
        has_ended = self.last_run_file.exists()
        if budgets := self.budgets():
            return self.as_of(budgets[-1])
        if has_ended:
            raise DamagedFile(next((files.result for files in self._begun()), self.path / "after-N-trials"))
        return None

    def finish(self, result: Result, trials: list[Trial]) -> "FinishedStudy":
        """The results of smaller budgets stay, since somebody may be using their models."""
        files = self.result_files(result.trials)
        model = (path for path in files.model.rglob("*") if PARTIAL_PREFIX not in path.name)
        written = [files.held_out, files.boundaries, files.config, files.rules, *model]
        write_checksums(files.checksums, filter(Path.is_file, written))
        write_text(files.result, result.model_dump_json())
        remove(files.checkpoints)
        for abandoned in set(self._begun()) - set(self.budgets()):
            remove(abandoned.path)
        study = FinishedStudy(self, self.record, result, files)
        vars(study)["trials"] = trials  # spares reading the journal back
        return study

    def last_run(self) -> datetime:
        """When it last ran to its end, or else began. Without a record of that, the files' times tell."""
        with suppress(OSError, ValueError):
            if (moment := datetime.fromisoformat(self.last_run_file.read_bytes().decode())).tzinfo:
                return moment
        for path in (self.last_run_file, *(files.result for files in reversed(self.budgets()))):
            with suppress(OSError):
                return datetime.fromtimestamp(path.stat().st_mtime, UTC)
        with suppress(UserError):
            return self.record.created
        return datetime.fromtimestamp(self.path.stat().st_mtime, UTC)

    def mark_run(self) -> None:
        write_text(self.last_run_file, datetime.now(UTC).isoformat())

    @property
    def is_current(self) -> bool:
        """False once its dataset's config has been run without this model."""
        return not (self.path / "retired").exists()

    def mark_current(self, current: bool) -> None:
        if current:
            remove(self.path / "retired")
        elif self.is_current:
            (self.path / "retired").touch()


@dataclass(frozen=True, eq=False)
class FinishedStudy:
    folder: StudyFolder
    record: StudyRecord
    result: Result
    files: ResultFiles
    other_seeds: "tuple[FinishedStudy, ...]" = ()  # of a leaderboard's row, where the config has `seeds`

    @cached_property
    def trials(self) -> list[Trial]:
        trials = self.folder.trials()
        if len(trials) < self.result.trials:
            raise DamagedFile(self.folder.journal)
        return trials[: self.result.trials]

    @cached_property
    def checks(self) -> Checks:
        return read_record(Checks, self.files.checks) if self.files.checks.exists() else Checks()

    def has_checks(self, asked: str) -> bool:
        with suppress(DamagedFile):
            return self.checks.asked == asked
        return False

    def with_checks(self, checks: Checks) -> "FinishedStudy":
        if checks.asked:
            write_text(self.files.checks, checks.model_dump_json())
        elif self.files.checks.exists():
            remove(self.files.checks)
        vars(self)["checks"] = checks
        return self

    @property
    def model_shows_rows(self) -> bool:
        return shows_rows(self.record, self.result.smallest_leaf)

    def scores(self, prefix: str) -> Scores:
        """The headline scores if they are of the kind `prefix`, nested or test; else none."""
        headline = self.result.headline if self.record.headline == prefix else {}
        return {name: estimate.value for name, estimate in headline.items()}

    def held_out(self) -> HeldOut:
        with reading(self.files.held_out):
            return HeldOut(**upgraded_held_out(load_arrays(self.files.held_out), self.files.held_out))

    def boundaries(self) -> Boundaries | None:
        """None where the table has fewer than two numeric columns."""
        return Boundaries(**load_arrays(self.files.boundaries)) if self.files.boundaries.exists() else None


def pooled(studies: Sequence[FinishedStudy]) -> FinishedStudy:
    """The study of the first seed, holding those of the others. They are of one pool."""
    pool = studies[0].record.pool  # an exported winner has none, as it is on no leaderboard
    seeds = pool.seeds if pool else [study.record.protocol.seed for study in studies]
    first, *others = sorted(studies, key=lambda study: seeds.index(study.record.protocol.seed))
    return replace(first, other_seeds=tuple(others)) if others else first

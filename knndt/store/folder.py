"""One study's folder. docs/storage.md describes the layout."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import ValidationError

from knndt.errors import UserError
from knndt.records import Record, Scores
from knndt.records.results import Boundaries, HeldOut, Result
from knndt.records.study import StudyRecord, Trial
from knndt.store.files import remove, replacing, whole_lines, write_text
from knndt.store.migrations import upgraded, upgraded_held_out

FEWEST_ROWS_TO_HIDE_AMONG = 5

R = TypeVar("R", bound=Record)


def read_record(kind: type[R], path: Path) -> R:
    try:
        return kind.model_validate(upgraded(kind.__name__, json.loads(path.read_bytes()), path))
    except (json.JSONDecodeError, UnicodeDecodeError, ValidationError) as error:
        raise UserError(f"{path} is damaged. Restore it, or move {path.parent} away.") from error


def save_arrays(path: Path, arrays: dict[str, Any]) -> None:
    with replacing(path) as scratch:
        np.savez(scratch, allow_pickle=False, **arrays)


def load_arrays(path: Path) -> dict[str, np.ndarray]:
    with np.load(path, allow_pickle=False) as arrays:
        return dict(arrays)


@dataclass(frozen=True)
class ResultFiles:
    """Where everything that depends on the number of trials is kept. `result` is written last."""

    path: Path

    @property
    def result(self) -> Path:
        return self.path / "result.json"

    @property
    def steps(self) -> Path:
        return self.path / "steps.log"

    @property
    def held_out(self) -> Path:
        return self.path / "held-out.npz"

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


@dataclass(frozen=True)
class StudyFolder:
    path: Path

    @cached_property
    def record(self) -> StudyRecord:
        return read_record(StudyRecord, self.path / "study.json")

    @property
    def journal(self) -> Path:
        return self.path / "journal.log"

    def trials(self, start: int = 0) -> list[Trial]:
        """The finished trials from number `start` on. Safe while the study is running."""
        lines = [line for line in whole_lines(self.journal) if b'"user_attrs":{"number"' in line]
        try:
            return [Trial.model_validate(json.loads(line)["user_attrs"]) for line in lines[start:]]
        except ValueError as error:
            raise UserError(f"{self.journal} is damaged. Restore it, or move {self.path} away.") from error

    def result_files(self, trials: int) -> ResultFiles:
        return ResultFiles(self.path / f"after-{trials}-trials")

    def finished(self) -> "FinishedStudy | None":
        """The study as of its largest finished budget."""
        counts = [
            int(path.parent.name.split("-")[1]) for path in self.path.glob("after-*-trials/result.json")
        ]
        if not counts:
            return None
        files = self.result_files(max(counts))
        return FinishedStudy(self, self.record, read_record(Result, files.result), files)

    def finish(self, result: Result, trials: list[Trial]) -> "FinishedStudy":
        files = self.result_files(result.trials)
        write_text(files.result, result.model_dump_json())
        remove(files.steps)
        for outdated in set(self.path.glob("after-*-trials")) - {files.path}:
            remove(outdated)
        study = FinishedStudy(self, self.record, result, files)
        vars(study)["trials"] = trials  # spares reading the journal back
        return study

    def last_run(self) -> datetime:
        stamp = self.path / "last-run"
        return datetime.fromisoformat(stamp.read_text()) if stamp.exists() else self.record.created

    def mark_run(self) -> None:
        write_text(self.path / "last-run", datetime.now(UTC).isoformat())


@dataclass(frozen=True, eq=False)
class FinishedStudy:
    folder: StudyFolder
    record: StudyRecord
    result: Result
    files: ResultFiles

    @cached_property
    def trials(self) -> list[Trial]:
        return self.folder.trials()[: self.result.trials]

    @property
    def model_shows_rows(self) -> bool:
        """False only for a tree whose every leaf hides its rows among others."""
        return (self.result.smallest_leaf or 0) < FEWEST_ROWS_TO_HIDE_AMONG

    def scores(self, prefix: str) -> Scores:
        """The headline scores if they are of the kind `prefix`, nested or test; else none."""
        headline = self.result.headline if self.record.headline == prefix else {}
        return {name: estimate.value for name, estimate in headline.items()}

    def held_out(self) -> HeldOut:
        return HeldOut(**upgraded_held_out(load_arrays(self.files.held_out), self.files.held_out))

    def boundaries(self) -> Boundaries | None:
        """None where the table has fewer than two numeric columns."""
        return Boundaries(**load_arrays(self.files.boundaries)) if self.files.boundaries.exists() else None

"""A workspace: `mlflow.db`, and `mlruns/` with a folder per study."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from knndt.errors import UserError, unknown
from knndt.records.study import StudyRecord
from knndt.store.files import PARTIAL_PREFIX, cut_torn_line, file_name, remove, replacing, write_text
from knndt.store.folder import FinishedStudy, ResultFiles, StudyFolder, save_arrays


@dataclass(frozen=True)
class Workspace:
    root: Path  # absolute

    @classmethod
    def at(cls, folder: str | Path) -> "Workspace":
        root = Path(folder).expanduser().resolve()
        if root.is_file():
            raise UserError(f"The workspace {root} is a file. Name a folder.")
        return cls(root)

    @property
    def database(self) -> Path:
        return self.root / "mlflow.db"

    @property
    def mlruns(self) -> Path:
        return self.root / "mlruns"

    @property
    def studies(self) -> Path:
        return self.mlruns / "studies"

    def lock(self, name: str) -> FileLock:
        """A lock between processes, which the system frees when its holder dies."""
        return FileLock(self.mlruns / "locks" / f"{name}.lock")

    def folder_for(self, record: StudyRecord) -> StudyFolder:
        return StudyFolder(
            self.studies / f"{file_name(record.dataset)}_{file_name(record.model)}_{record.id}"
        )

    @contextmanager
    def holding(self, record: StudyRecord) -> Iterator[None]:
        """Be the only process that changes a study."""
        try:
            held = self.lock(record.id).acquire(blocking=False)
        except Timeout:
            raise UserError(
                f"The {record.model} study of '{record.dataset}' is running in another process. "
                "Wait for it to finish, or stop it, and try again."
            ) from None
        with held:
            yield

    @contextmanager
    def opening(self, record: StudyRecord, folds: dict[str, np.ndarray]) -> Iterator[StudyFolder]:
        """Hold a study's folder, which is created if it is new."""
        with self.holding(record):
            folder = self.folder_for(record)
            if not folder.path.exists():
                with replacing(folder.path) as scratch:
                    scratch.mkdir(parents=True)
                    write_text(scratch / "study.json", record.model_dump_json(indent=1))
                    save_arrays(scratch / "folds.npz", folds)
            elif (folder.record.config, folder.record.data) != (record.config, record.data):
                # A new budget, a moved file, or other notes on reading the same values.
                kept = folder.record.model_copy(update={"config": record.config, "data": record.data})
                write_text(folder.path / "study.json", kept.model_dump_json(indent=1))
                folder = StudyFolder(folder.path)
            cut_torn_line(folder.journal)
            for leftover in folder.path.glob(f"after-*/{PARTIAL_PREFIX}*"):
                if not ResultFiles(leftover.parent).result.exists():  # else another process may be drawing
                    remove(leftover)
            yield folder

    def folders(self, datasets: Sequence[str] = ()) -> list[StudyFolder]:
        """The studies of `datasets`, or of all, finished or not; the one run last comes last."""
        found = [StudyFolder(path.parent) for path in self.studies.glob("[!.]*/study.json")]
        known = sorted({folder.record.dataset for folder in found})
        for name in datasets:
            if name not in known:
                raise unknown("dataset", name, known) if known else self.nothing_here()
        wanted = [folder for folder in found if not datasets or folder.record.dataset in datasets]
        return sorted(wanted, key=StudyFolder.last_run)

    def leaderboard(self, datasets: Sequence[str] = ()) -> list[FinishedStudy]:
        """The latest finished search of each dataset and model, on that dataset's latest data."""
        latest: dict[tuple[str, str], FinishedStudy] = {}
        data_hashes: dict[str, str] = {}
        for folder in reversed(self.folders(datasets)):
            record = folder.record
            if record.replay or (record.dataset, record.model) in latest or not (study := folder.finished()):
                continue
            if data_hashes.setdefault(record.dataset, record.data_hash) == record.data_hash:
                latest[record.dataset, record.model] = study
        return [latest[key] for key in sorted(latest)]

    def latest_search(self, dataset: str) -> StudyRecord | None:
        named = self.studies.glob(f"{file_name(dataset)}_*/study.json")
        folders = sorted((StudyFolder(path.parent) for path in named), key=StudyFolder.last_run, reverse=True)
        return next((f.record for f in folders if f.record.dataset == dataset and not f.record.replay), None)

    def require_leaderboard(self, datasets: Sequence[str] = ()) -> list[FinishedStudy]:
        studies = self.leaderboard(datasets)
        if unfinished := set(datasets) - {study.record.dataset for study in studies}:
            raise UserError(
                f"No search of '{min(unfinished)}' has finished. An exported config is no search."
            )
        if not studies:
            raise self.nothing_here()
        return studies

    def nothing_here(self) -> UserError:
        return UserError(
            f"No search has finished in {self.root}. Start one with `knndt run`, or name another --workspace."
        )

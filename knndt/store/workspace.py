"""A workspace: `mlflow.db`, and `mlruns/` with a folder per study."""

import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filelock import FileLock, Timeout

from knndt.errors import UserError, unknown
from knndt.records.study import StudyRecord
from knndt.store.damage import DamagedFile, check_file
from knndt.store.files import file_name, replacing, write_text
from knndt.store.folder import FinishedStudy, StudyFolder, StudyName, pooled, save_arrays
from knndt.store.repair import cut_out_damage, damage_in


class Standings(NamedTuple):
    studies: list[FinishedStudy]
    unreadable: dict[tuple[str, str], UserError]  # by dataset and model: why its row is missing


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
        return StudyFolder(self.studies / StudyName(record.dataset, record.model, record.id).folder)

    @contextmanager
    def holding(self, study: StudyRecord | StudyName) -> Iterator[None]:
        """Be the only process that changes a study."""
        try:
            held = self.lock(study.id).acquire(blocking=False)
        except Timeout:
            raise UserError(
                f"The {study.model} study of '{study.dataset}' is running in another process. "
                "Wait for it to finish, or stop it, and try again."
            ) from None
        with held:
            yield

    @contextmanager
    def opening(
        self, record: StudyRecord, folds: dict[str, np.ndarray], say: Callable[[str], None] = warnings.warn
    ) -> Iterator[StudyFolder]:
        """Hold a study's folder, which is created if it is new and mended if it is damaged."""
        with self.holding(record):
            folder = self.folder_for(record)
            if not folder.path.exists():
                with replacing(folder.path) as scratch:
                    scratch.mkdir(parents=True)
                    _write_record(scratch, record)
                    save_arrays(StudyFolder(scratch).folds, folds)
            else:
                for path in dict.fromkeys(damage.path for damage in _mend(folder, record, folds)):
                    say(f"{path} was damaged or missing. What it held is made again.")
            yield StudyFolder(folder.path)

    def every_folder(self, datasets: Sequence[str] = ()) -> list[StudyFolder]:
        """The studies of `datasets`, or of all, even unreadable ones; the one run last comes last."""
        found = self._folders_like("[!.]*")
        known = sorted({folder.name.dataset for folder in found})
        for name in datasets:
            if name not in known:
                raise unknown("dataset", name, known) if known else self.nothing_here()
        return [folder for folder in found if not datasets or folder.name.dataset in datasets]

    def folders(self, datasets: Sequence[str] = ()) -> list[StudyFolder]:
        """Those of `every_folder` whose record can be read, finished or not."""
        return [folder for folder in self.every_folder(datasets) if folder.has_record]

    def folders_of(self, dataset: str) -> list[StudyFolder]:
        """As `folders`, but it reads no other dataset's, and there may be none."""
        named = self._folders_like(f"{file_name(dataset)}_*")
        return [folder for folder in named if folder.has_record and folder.record.dataset == dataset]

    def _folders_like(self, pattern: str) -> list[StudyFolder]:
        paths = [
            path
            for path in self.studies.glob(pattern)
            if (path / "study.json").exists() or (path.is_dir() and re.search(r"_[0-9a-f]{12}$", path.name))
        ]
        return sorted(map(StudyFolder, paths), key=StudyFolder.last_run)

    def leaderboard(self, datasets: Sequence[str] = ()) -> list[FinishedStudy]:
        """The latest finished search of each dataset and model, on that dataset's latest data."""
        return self.standings(datasets).studies

    def standings(self, datasets: Sequence[str] = ()) -> Standings:
        latest: dict[tuple[str, str], list[FinishedStudy]] = {}
        unreadable: dict[tuple[str, str], UserError] = {}
        data_hashes: dict[str, str] = {}
        for folder in reversed(self.every_folder(datasets)):
            row = folder.name.dataset, folder.name.model
            if row in unreadable or (row in latest and not _joins_pool(folder, latest[row])):
                continue
            try:
                if folder.record.replay or not (study := folder.finished()):
                    continue
            except UserError as error:
                unreadable[row] = error  # an older study, or fewer seeds, must not pass for this one
                latest.pop(row, None)
                continue
            if data_hashes.setdefault(study.record.dataset, study.record.data_hash) == study.record.data_hash:
                latest.setdefault(row, []).append(study)
        return Standings(sorted(map(pooled, latest.values()), key=lambda own: own.record.order), unreadable)

    def latest_search(self, dataset: str) -> StudyRecord | None:
        return next((f.record for f in reversed(self.folders_of(dataset)) if not f.record.replay), None)

    def require_leaderboard(
        self, datasets: Sequence[str] = (), say: Callable[[str], None] = warnings.warn
    ) -> list[FinishedStudy]:
        """`say` names each study that is left out because it cannot be read."""
        studies, unreadable = self.standings(datasets)
        is_newer = not all(isinstance(error, DamagedFile) for error in unreadable.values())
        if is_newer or (unreadable and not studies):
            raise UserError("\n".join(map(str, unreadable.values())))
        known = {study.record.dataset for study in studies} | {dataset for dataset, _ in unreadable}
        if unfinished := set(datasets) - known:
            raise UserError(
                f"No search of '{min(unfinished)}' has finished. An exported config is no search."
            )
        if not studies:
            raise self.nothing_here()
        for (dataset, model), error in unreadable.items():
            say(f"Left out {dataset} {model}: {error}")
        return studies

    def nothing_here(self) -> UserError:
        return UserError(
            f"No search has finished in {self.root}. Start one with `knndt run`, or name another --workspace."
        )


def _joins_pool(folder: StudyFolder, found: Sequence[FinishedStudy]) -> bool:
    pool, seeds = found[0].record.pool, [study.record.protocol.seed for study in found]
    if pool is None or not folder.has_record:
        return False
    return folder.record.pool == pool and folder.record.protocol.seed not in seeds


def _write_record(folder: Path, record: StudyRecord) -> None:
    write_text(folder / "study.json", record.model_dump_json(indent=1))


def _may_change(record: StudyRecord) -> dict[str, object]:
    """A new budget, a moved file, other notes on reading the same values, or other seeds beside this one."""
    return {"config": record.config, "data": record.data, "pool": record.pool}


def _mend(folder: StudyFolder, record: StudyRecord, folds: dict[str, np.ndarray]) -> list[DamagedFile]:
    """The plan that has this id knows all that the folder began with."""
    found = []
    if damage := damage_in(lambda: folder.record):
        found.append(damage)
        _write_record(folder.path, record)
    elif (updated := folder.record.model_copy(update=_may_change(record))) != folder.record:
        _write_record(folder.path, updated)
    if damage := damage_in(lambda: check_file(folder.folds)):
        found.append(damage)
        save_arrays(folder.folds, folds)
    return found + cut_out_damage(StudyFolder(folder.path))

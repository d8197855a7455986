"""Runs many datasets. One that fails stops no other.

Half of a small table's time is in steps that follow each other, so each goes whole to one worker. A large
table gets all the workers, and the memory, to itself.
"""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from knndt.analysis.seeds import every_seed
from knndt.config.schema import Config
from knndt.data.builtin import BUILT_IN
from knndt.data.dataset import Dataset
from knndt.errors import RunError, UserError
from knndt.families import FAMILIES
from knndt.parallel.forks import can_fork
from knndt.parallel.workers import Workers, local_workers
from knndt.reporting.progress import Progress
from knndt.store.files import replacing
from knndt.store.folder import FinishedStudy, StudyFolder, pooled
from knndt.store.workspace import Workspace
from knndt.tracking.destination import Destination
from knndt.tracking.provenance import Provenance
from knndt.workflow.checks import Checker
from knndt.workflow.launch import DatasetPlan, Launcher, plan_dataset
from knndt.workflow.process_settings import set_for_studies

MOST_SMALL_BYTES = 500_000
Files = dict[str, dict[str, bytes]]  # by study folder, then by the path inside it


class Failure(NamedTuple):
    message: str
    is_mistake: bool

    @classmethod
    def of(cls, error: Exception) -> "Failure":
        told = isinstance(error, UserError | RunError)
        return cls(str(error) if told else f"{type(error).__name__}: {error}", isinstance(error, UserError))


class _Ended(NamedTuple):
    """What a fork reports of its dataset."""

    folders: list[list[Path]] | Failure  # by model, then by seed
    news: list[Path]
    said: str


@dataclass(eq=False)
class SuiteRun:
    launcher: Launcher
    failures: dict[str, Failure] = field(default_factory=dict)
    _studies: dict[int, list[FinishedStudy]] = field(default_factory=dict)

    def complete(self, configs: Sequence[Config]) -> list[list[FinishedStudy]]:
        """For each config, its studies; none if it failed."""
        # The largest first, so that no worker is left with a long one at the end.
        small = sorted(filter(_is_small, configs), key=_size, reverse=True)
        if len(small) > 1 and self.launcher.cluster:
            self._on_cluster(small, self.launcher.cluster(None))
        elif len(small) > 1 and self.launcher.jobs > 1 and can_fork():
            self._in_forks(list(filter(_keeps_no_threads, small)))
        for config in configs:
            if id(config) not in self._studies:
                self._here(config, self.launcher)
        return [self._studies[id(config)] for config in configs]

    def _here(self, config: Config, launcher: Launcher, plan: DatasetPlan | None = None) -> None:
        try:
            studies = launcher.complete(plan or plan_dataset(config, launcher.workspace.root))
            self._ended(config, _folders(studies))
        except Exception as error:
            self._ended(config, Failure.of(error))

    def _ended(self, config: Config, folders: list[list[Path]] | Failure) -> None:
        """Studies are read afresh, without their trials, so that memory does not grow with the suite."""
        if isinstance(folders, Failure):
            self.failures[str(config.name)], folders = folders, []
            self.launcher.progress.say(f"{config.name} failed. The others go on.", "red")
        self._studies[id(config)] = [
            pooled([study for path in own if (study := StudyFolder(path).finished())]) for own in folders
        ]

    def _in_forks(self, configs: Sequence[Config]) -> None:
        launcher, count = self.launcher, min(self.launcher.jobs, len(configs))
        if count < 2:
            return
        launcher.load_late_modules()  # once, rather than in each fork
        with (
            local_workers(replace(launcher, jobs=launcher.jobs // count), count, own_code=True) as workers,
            launcher.progress.bar(f"{len(configs)} datasets", "side by side", len(configs)) as advance,
        ):
            for (config,), finished in workers.as_finished(_in_fork, ((config,) for config in configs)):
                lost = finished.exception()
                folders, news, said = _Ended(Failure.of(lost), [], "") if lost else finished.result()
                if said:
                    launcher.progress.say(said)
                for path in news:
                    launcher.notify(StudyFolder(path))
                self._ended(config, folders)
                advance(1)

    def _on_cluster(self, configs: Sequence[Config], workers: Workers) -> None:
        """A worker makes a dataset's study folders in a scratch workspace, and we take them over."""
        launcher, plans = self.launcher, {}

        def untouched() -> Iterator[tuple[Config, Dataset, Checker, bool, Provenance | None]]:
            for config in configs:
                try:
                    plan = plan_dataset(config, launcher.workspace.root)
                except Exception as error:
                    self._ended(config, Failure.of(error))
                    continue
                records = [own.record for seed in plan.by_seed for own in seed]
                if not any(launcher.workspace.folder_for(record).path.exists() for record in records):
                    plans[id(config)] = plan
                    dataset, with_figures = plan.by_seed[0][0].dataset, launcher.destination is not None
                    yield config, dataset, plan.checker, with_figures, launcher.provenance

        with launcher.progress.bar(f"{len(configs)} datasets", "side by side", len(configs)) as advance:
            for (config, *_), finished in workers.as_finished(_in_scratch_workspace, untouched()):
                plan, lost = plans.pop(id(config)), finished.exception()
                files = Failure.of(lost) if lost else finished.result()
                if isinstance(files, Failure):
                    self._ended(config, files)
                else:
                    _take_over(files, launcher.workspace)
                    launcher.progress.say("\n".join(plan.lines()))
                    self._here(config, replace(launcher, progress=Progress(quiet=True)), plan)
                advance(1)


def _size(config: Config) -> int:
    return 0 if config.data.source in BUILT_IN else Path(str(config.data.source)).stat().st_size


def _is_small(config: Config) -> bool:
    return config.data.source is not None and _size(config) <= MOST_SMALL_BYTES


def _keeps_no_threads(config: Config) -> bool:
    """Another library's thread pool may not survive a fork."""
    return all(
        section.get("estimator", name) in FAMILIES and ":" not in str(section.get("steps"))
        for name, section in config.models.items()
    )


def _folders(studies: Sequence[FinishedStudy]) -> list[list[Path]]:
    return [[own.folder.path for own in every_seed(study)] for study in studies]


def _in_fork(launcher: Launcher, config: Config) -> _Ended:
    news: dict[Path, None] = {}
    said = io.StringIO()
    own = replace(launcher, progress=Progress(notes=said), notify=lambda folder: news.setdefault(folder.path))
    folders: list[list[Path]] | Failure
    try:
        with set_for_studies(own.progress):
            folders = _folders(own.complete(plan_dataset(config, own.workspace.root)))
    except Exception as error:
        folders = Failure.of(error)
    return _Ended(folders, list(news), said.getvalue().rstrip())


def _in_scratch_workspace(
    _: None,
    config: Config,
    dataset: Dataset,
    checker: Checker,
    with_figures: bool,
    provenance: Provenance | None,
) -> Files | Failure:
    with TemporaryDirectory() as scratch:
        workspace = Workspace.at(scratch)
        destination = Destination.own(workspace) if with_figures else None
        try:
            plan = DatasetPlan.of(config, dataset, workspace.root, checker)
            Launcher(workspace, Progress(quiet=True), 1, destination, provenance=provenance).complete(plan)
        except Exception as error:
            return Failure.of(error)
        return {
            folder.name: {
                path.relative_to(folder).as_posix(): path.read_bytes()
                for path in folder.rglob("*")
                if path.is_file()
            }
            for folder in workspace.studies.iterdir()
        }


def _take_over(files: Files, workspace: Workspace) -> None:
    for folder, own in files.items():
        if not (workspace.studies / folder).exists():
            with replacing(workspace.studies / folder) as scratch:
                for name, content in own.items():
                    (scratch / name).parent.mkdir(parents=True, exist_ok=True)
                    (scratch / name).write_bytes(content)

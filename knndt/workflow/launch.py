"""Runs the studies of one dataset, and gives them their figures."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import NamedTuple, Self

import pandas as pd

from knndt.analysis.seeds import every_seed
from knndt.config.schema import Config
from knndt.data.dataset import Dataset
from knndt.errors import counted
from knndt.parallel.workers import Workers, local_workers, map_in_forks
from knndt.reporting.presentation import present
from knndt.reporting.progress import Progress, duration
from knndt.reporting.retired import retired_note
from knndt.reporting.terminal import plan_lines
from knndt.search.forecast import forecast
from knndt.search.plan import StudyPlan, plan_studies
from knndt.search.problem import Problem
from knndt.store.folder import FinishedStudy, StudyFolder, pooled
from knndt.store.repair import is_sound
from knndt.store.workspace import Workspace
from knndt.tracking.destination import Destination
from knndt.tracking.provenance import Provenance
from knndt.workflow.checks import Checker
from knndt.workflow.datasets import dataset_of
from knndt.workflow.study import Study, already_finished

LONG_WORK_SECONDS = 5
SECONDS_WORTH_A_WORKER = 0.1
DRAWING_MODULES = ("knndt.reporting.figures.canvas", "knndt.reporting.report")


class DatasetPlan(NamedTuple):
    by_seed: list[list[StudyPlan]]  # a plan per model
    checker: Checker

    @classmethod
    def of(cls, config: Config, dataset: Dataset, root: Path, checker: Checker) -> Self:
        return cls([plan_studies(own, dataset, root) for own in config.each_seed()], checker)

    def lines(self) -> list[str]:
        plans, seeds = self.by_seed[0], len(self.by_seed)
        lines = plan_lines([plan.record for plan in plans], [plan.budget.trials for plan in plans])
        lines += [f"  All that {seeds} times, with other seeds."] * (seeds > 1)
        notes = self.checker.test.notes if self.checker.test else ()
        return lines + [f"  In the test rows: {note}" for note in notes]


def plan_dataset(
    config: Config, root: Path, frame: pd.DataFrame | None = None, test_frame: pd.DataFrame | None = None
) -> DatasetPlan:
    """Read the table, and check all that is asked of it. Nothing is written."""
    dataset = dataset_of(config, frame)
    return DatasetPlan.of(config, dataset, root, Checker.of(config, dataset, test_frame))


@dataclass(frozen=True)
class Launcher:
    workspace: Workspace
    progress: Progress
    jobs: int
    destination: Destination | None = None  # without one, no figures are drawn
    notify: Callable[[StudyFolder], None] = lambda folder: None  # hears of each study that has news
    cluster: Callable[[Problem | None], Workers] | None = None
    # By dataset: all the models of its config. Any other has left it. Empty if the user picked some.
    configured: Mapping[str, Collection[str]] = field(default_factory=dict)
    provenance: Provenance | None = None

    def complete(self, dataset: DatasetPlan) -> list[FinishedStudy]:
        """A study per model, each holding those of the other seeds."""
        plans = dataset.by_seed[0]
        first = plans[0].record
        self.progress.say("\n".join(dataset.lines()))
        earlier = self.workspace.latest_search(first.dataset)
        if earlier and earlier.data_hash != first.data_hash and not first.replay:
            self.progress.say(
                f"  An earlier '{first.dataset}' (target {earlier.data.target}) had other data. Its studies "
                "are kept, but leave the leaderboard; --set name=NAME shows both."
            )
        if not first.replay:
            self._mark_current(first.dataset, plans)
        by_seed: list[dict[str, FinishedStudy]] = [{} for _ in dataset.by_seed]
        for own, done in zip(dataset.by_seed, by_seed, strict=True):
            for plan in own:
                self._obtain(plan, dataset.checker, done)
        studies = {model: pooled([done[model] for done in by_seed]) for model in by_seed[0]}
        if self.destination:
            self._present(list(studies.values()), self.destination)
        return [studies[plan.record.model] for plan in plans]

    def load_late_modules(self) -> None:
        """Saving a model and drawing need libraries that take a second or two to load."""
        for module in ("skops.io", *(DRAWING_MODULES if self.destination else ())):
            import_module(module)

    def _mark_current(self, dataset: str, plans: Sequence[StudyPlan]) -> None:
        asked = {own.record.model for plan in plans for own in (plan, plan.source) if own}
        notes = {}
        for folder in self.workspace.folders_of(dataset):
            model = folder.record.model
            has_left = dataset in self.configured and model not in self.configured[dataset]
            if model in asked:
                folder.mark_current(True)
            elif has_left and folder.is_current and not folder.record.replay:
                folder.mark_current(False)
                notes[model] = retired_note(folder.record)
        for note in notes.values():
            self.progress.say(f"{dataset}: {note}")

    def _present(self, studies: list[FinishedStudy], destination: Destination) -> None:
        first, asked = studies[0].record, {study.record.id: study for study in studies}
        latest = studies if first.replay else self.workspace.leaderboard([first.dataset])
        shown = [
            asked.get(study.record.id, study)
            for study in latest
            if study.record.id in asked or is_sound(study, self.progress.say)
        ]
        later_seeds = list(zip(*(study.other_seeds for study in studies), strict=True))
        with self.progress.bar(first.dataset, "figures and report"):
            for together in (shown, *later_seeds):
                present(together, partial(map_in_forks, cores=self.jobs))
        for study in shown:
            # An earlier model's figures change too, but it goes only where it has been sent before.
            if study.record.id in asked or destination.run_id(study.folder):
                for own in every_seed(study):
                    self.notify(own.folder)

    def _obtain(self, plan: StudyPlan, checker: Checker, done: dict[str, FinishedStudy]) -> FinishedStudy:
        """`done` holds the seed's studies so far, by model. A mean of trials needs their search first."""
        if plan.record.model not in done:
            ready = plan.after(self._obtain(plan.source, checker, done).trials) if plan.source else plan
            done[plan.record.model] = self._complete(ready, checker, list(done.values()))
        return done[plan.record.model]

    def _complete(self, plan: StudyPlan, checker: Checker, earlier: list[FinishedStudy]) -> FinishedStudy:
        with self.workspace.opening(plan.record, plan.folds.arrays(), self.progress.say) as folder:
            self.notify(folder)
            if study := already_finished(plan, folder):
                self.progress.say(
                    f"{plan.record.label}: already finished, with {counted(study.result.trials, 'trial')}"
                )
            else:
                if self.provenance:
                    self.provenance.keep(folder)
                with self._workers(plan) as workers:
                    news, chore = partial(self.notify, folder), self.load_late_modules
                    study = Study(plan, folder, workers, self.progress, news, earlier, chore).run()
            study = checker.complete(plan, study, partial(self._workers, plan, announce=False))
            folder.mark_run()
        return study

    def _workers(self, plan: StudyPlan, announce: bool = True) -> AbstractContextManager[Workers]:
        """As many as the work is worth. Long work is announced."""
        seconds = forecast(plan)
        remote = self.cluster(plan.problem) if self.cluster else None
        count = remote.count if remote else min(self.jobs, int(seconds / SECONDS_WORTH_A_WORKER) + 1)
        if announce and seconds / count > LONG_WORK_SECONDS:
            wait = duration(seconds / count)
            self.progress.say(f"{plan.record.label}: expect roughly {wait}; Ctrl-C keeps what is done")
        if remote:
            return nullcontext(remote)
        return local_workers(plan.problem, count, own_code=plan.learner.own_code)

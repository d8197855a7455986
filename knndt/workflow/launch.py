"""Runs the studies of one command: checks them all, then works through them while MLflow is written."""

import os
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import pandas as pd
from joblib import cpu_count
from numba.core import event
from threadpoolctl import threadpool_limits

from knndt.config.schema import Config
from knndt.errors import UserError
from knndt.parallel.cluster import connect
from knndt.parallel.workers import Workers, local_workers, map_in_forks
from knndt.reporting.presentation import present
from knndt.reporting.progress import Progress
from knndt.reporting.terminal import duration, plan_lines
from knndt.search.forecast import forecast
from knndt.search.plan import StudyPlan, plan_studies
from knndt.search.problem import Problem
from knndt.store.folder import FinishedStudy, StudyFolder
from knndt.store.repair import is_sound
from knndt.store.workspace import Workspace
from knndt.tracking.uploader import Uploader
from knndt.workflow.checks import Checker
from knndt.workflow.datasets import dataset_of
from knndt.workflow.study import Study, already_finished

LONG_WORK_SECONDS = 5
SECONDS_WORTH_A_WORKER = 0.1


class DatasetPlan(NamedTuple):
    studies: list[StudyPlan]
    checker: Checker


def plan_datasets(
    configs: Sequence[Config],
    workspace: Workspace,
    progress: Progress,
    frame: pd.DataFrame | None = None,
    test_frame: pd.DataFrame | None = None,
) -> list[DatasetPlan]:
    """For each config, a plan per model. Nothing is written."""
    for (name, model), times in Counter((c.name, model) for c in configs for model in c.models).items():
        if times > 1:
            raise UserError(f"Two {model} studies are both called '{name}'. Give each config its own `name`.")
    with _announcing_compilation(progress):
        planned = []
        for config in configs:
            dataset = dataset_of(config, frame)
            plans = plan_studies(config, dataset, workspace.root)
            planned.append(DatasetPlan(plans, Checker.of(config, dataset, test_frame)))
        return planned


def describe_plans(plans: Sequence[StudyPlan]) -> list[str]:
    return plan_lines([plan.record for plan in plans], [plan.budget.trials for plan in plans])


def launch(
    datasets: Sequence[DatasetPlan],
    workspace: Workspace,
    uploader: Uploader | None,
    progress: Progress,
    jobs: int | None,
    scheduler: str | None,
) -> list[FinishedStudy]:
    """Without an uploader, only the study folders are written, and no figures are drawn."""
    with ExitStack() as stack:
        stack.enter_context(_announcing_compilation(progress))
        stack.enter_context(warnings.catch_warnings())
        # An estimator that warns at all does so in each of hundreds of fits.
        warnings.showwarning = lambda message, kind, *_, **__: progress.say_once(
            f"{kind.__name__}: {message}"
        )
        # More BLAS threads would oversubscribe the cores, and could change the last bits of a result.
        stack.enter_context(threadpool_limits(1))
        cluster = stack.enter_context(connect(scheduler)) if scheduler else None
        launcher = _Launcher(workspace, uploader, progress, jobs or cpu_count(), cluster)
        return [study for dataset in datasets for study in launcher.complete_dataset(*dataset)]


@dataclass(frozen=True)
class _Launcher:
    workspace: Workspace
    uploader: Uploader | None
    progress: Progress
    jobs: int
    cluster: Callable[[Problem], Workers] | None

    def complete_dataset(self, plans: Sequence[StudyPlan], checker: Checker) -> list[FinishedStudy]:
        self.progress.say("\n".join(describe_plans(plans)))
        for note in checker.test.notes if checker.test else ():
            self.progress.say(f"  In the test rows: {note}")
        first = plans[0].record
        earlier = self.workspace.latest_search(first.dataset)
        if earlier and earlier.data_hash != first.data_hash and not first.replay:
            self.progress.say(
                f"  An earlier '{first.dataset}' (target {earlier.data.target}) had other data. Its studies "
                "are kept, but leave the leaderboard; --set name=NAME shows both."
            )
        done: dict[str, FinishedStudy] = {}
        studies = [self._obtain(plan, checker, done) for plan in plans]
        if self.uploader:
            asked = {study.record.id: study for study in done.values()}
            latest = studies if first.replay else self.workspace.leaderboard([first.dataset])
            others = [study for study in latest if study.record.id not in asked]
            damaged = [study for study in others if not is_sound(study, self.progress.say)]
            shown = [asked.get(study.record.id, study) for study in latest if study not in damaged]
            with self.progress.bar(first.dataset, "figures and report"):
                present(shown, partial(map_in_forks, cores=self.jobs))
            for study in shown:
                # An earlier model's figures change too, but it goes only where it has been sent before.
                if study.record.id in asked or self.uploader.destination.run_id(study.folder):
                    self._track(study.folder)
        return studies

    def _obtain(self, plan: StudyPlan, checker: Checker, done: dict[str, FinishedStudy]) -> FinishedStudy:
        """`done` holds the dataset's studies so far, by model. A mean of trials needs their search first."""
        if plan.record.model not in done:
            ready = plan.after(self._obtain(plan.source, checker, done).trials) if plan.source else plan
            done[plan.record.model] = self._complete(ready, checker, list(done.values()))
        return done[plan.record.model]

    def _complete(self, plan: StudyPlan, checker: Checker, earlier: list[FinishedStudy]) -> FinishedStudy:
        with self.workspace.opening(plan.record, plan.folds.arrays(), self.progress.say) as folder:
            self._track(folder)
            if study := already_finished(plan, folder):
                self.progress.say(
                    f"{plan.record.label}: already finished, with {study.result.trials:,} trials"
                )
            else:
                with self._workers(plan) as workers:
                    study = Study(
                        plan, folder, workers, self.progress, partial(self._track, folder), earlier
                    ).run()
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

    def _track(self, folder: StudyFolder) -> None:
        if self.uploader:
            self.uploader.notify(folder)
            if problem := self.uploader.problem():
                self.progress.say_once(f"{problem} The study goes on in the workspace.", "yellow")


class _CompilationNotice(event.Listener):
    def __init__(self, progress: Progress) -> None:
        self.progress, self.process = progress, os.getpid()

    def on_start(self, compilation: event.Event) -> None:
        ours = compilation.data["dispatcher"].py_func.__module__.startswith("knndt.")
        cached = compilation.data["dispatcher"].stats.cache_path is not None
        if ours and cached and os.getpid() == self.process:
            self.progress.say_once("Compiling the kernels for this machine; later runs skip this.")

    def on_end(self, compilation: event.Event) -> None:
        pass


@contextmanager
def _announcing_compilation(progress: Progress) -> Iterator[None]:
    with event.install_listener("numba:compile", _CompilationNotice(progress)):
        yield

"""Runs the studies of one command: checks them all, then works through them while MLflow is written."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import pandas as pd
from numba.core import event

from knndt.config import Config
from knndt.data.loading import load_dataset
from knndt.errors import UserError
from knndt.reporting.presentation import present
from knndt.reporting.progress import Progress
from knndt.reporting.terminal import duration, plan_lines
from knndt.search.forecast import forecast_seconds
from knndt.search.plan import StudyPlan, plan_studies
from knndt.search.workers import Workers, start_workers
from knndt.store.folder import FinishedStudy, StudyFolder
from knndt.store.workspace import Workspace
from knndt.study import already_finished, run_study
from knndt.tracking.uploader import Uploader

LONG_WORK_SECONDS = 5


def plan_datasets(
    configs: Sequence[Config], workspace: Workspace, progress: Progress, frame: pd.DataFrame | None = None
) -> list[list[StudyPlan]]:
    """For each config, a plan per model. Nothing is written."""
    for (name, model), times in Counter((c.name, model) for c in configs for model in c.models).items():
        if times > 1:
            raise UserError(f"Two {model} studies are both called '{name}'. Give each config its own `name`.")
    with _announcing_compilation(progress):
        return [plan_studies(config, load_dataset(config.data, frame), workspace.root) for config in configs]


def describe_plans(plans: Sequence[StudyPlan]) -> list[str]:
    return plan_lines([plan.record for plan in plans], [plan.budget.trials for plan in plans])


def launch(
    datasets: Sequence[Sequence[StudyPlan]],
    workspace: Workspace,
    uploader: Uploader | None,
    progress: Progress,
    jobs: int | None,
    scheduler: str | None,
) -> list[FinishedStudy]:
    """Without an uploader, only the study folders are written, and no figures are drawn."""

    def changed(folder: StudyFolder) -> None:
        if uploader:
            uploader.notify(folder)
            if problem := uploader.problem():
                progress.say_once(f"{problem} The study goes on in the workspace.", "yellow")

    studies = []
    with _announcing_compilation(progress), start_workers(jobs, scheduler) as workers:
        for plans in datasets:
            progress.say("\n".join(describe_plans(plans)))
            own, asked = [], {plan.record.model for plan in plans}
            for plan in plans:
                with workspace.opening(plan.record, plan.folds.arrays()) as folder:
                    changed(folder)
                    study = _stored(plan, folder, progress)
                    if study is None:
                        _forecast(plan, workers, progress)
                        study = run_study(plan, folder, workers, progress, partial(changed, folder))
                    folder.mark_run()
                own.append(study)
            if uploader:
                with progress.bar(plans[0].record.dataset, "figures and report"):
                    shown = own if own[0].record.replay else workspace.leaderboard([own[0].record.dataset])
                    present(shown)
                for study in shown:
                    # An earlier model's figures have changed too, but it goes only where it has been sent before.
                    if study.record.model in asked or uploader.destination.run_id(study.folder):
                        changed(study.folder)
            studies += own
    return studies


def _stored(plan: StudyPlan, folder: StudyFolder, progress: Progress) -> FinishedStudy | None:
    if study := already_finished(plan, folder):
        progress.say(f"{plan.record.label}: already finished, with {study.result.trials:,} trials")
    return study


def _forecast(plan: StudyPlan, workers: Workers, progress: Progress) -> None:
    if (seconds := forecast_seconds(plan, workers.count)) > LONG_WORK_SECONDS:
        progress.say(f"{plan.record.label}: expect roughly {duration(seconds)}; Ctrl-C keeps what is done")


class _CompilationNotice(event.Listener):
    def __init__(self, progress: Progress) -> None:
        self.progress = progress

    def on_start(self, compilation: event.Event) -> None:
        if compilation.data["dispatcher"].py_func.__module__.startswith("knndt."):
            self.progress.say_once("Compiling the kernels for this machine; later runs skip this.")

    def on_end(self, compilation: event.Event) -> None:
        pass


@contextmanager
def _announcing_compilation(progress: Progress) -> Iterator[None]:
    with event.install_listener("numba:compile", _CompilationNotice(progress)):
        yield

"""A run from start to end, for `knndt run` and `knndt.run` alike."""

import threading
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING

from knndt.config.schema import Config
from knndt.records.study import StudyRecord
from knndt.reporting.progress import Progress
from knndt.reporting.retired import retired_note
from knndt.store.folder import FinishedStudy
from knndt.store.workspace import Workspace
from knndt.tracking.autologging import autologging_paused
from knndt.tracking.destination import Destination
from knndt.tracking.outcome import Outcome
from knndt.tracking.uploader import Uploader

if TYPE_CHECKING:
    import pandas as pd

    from knndt.search.plan import StudyPlan

# The warnings filter and BLAS's thread count belong to the whole process, so its runs take turns.
_TURN = threading.RLock()


@dataclass(frozen=True)
class FinishedRun:
    """The lists have an item for each study."""

    plans: "list[StudyPlan]"
    studies: list[FinishedStudy]
    run_ids: list[str | None]
    tracking: Outcome


def run_studies(
    configs: Sequence[Config],
    workspace: Workspace,
    destination: Destination | None,
    progress: Progress,
    scheduler: str | None = None,
    frame: "pd.DataFrame | None" = None,
    every_model: bool = True,
    test_frame: "pd.DataFrame | None" = None,
) -> FinishedRun:
    """Without a destination, nothing is logged or drawn. `every_model` is false if the user picked some."""
    outcome = Outcome()
    with _TURN, autologging_paused(), Uploader(destination) if destination else nullcontext() as uploader:
        from knndt.workflow.launch import launch, plan_datasets  # while the uploader imports MLflow

        datasets = plan_datasets(configs, workspace, progress, frame, test_frame)
        plans = [plan for dataset in datasets for plan in dataset.studies]
        needed = [own for plan in plans for own in (plan, plan.source) if own]
        _mark_current([plan.record for plan in needed], workspace, every_model, progress)
        try:
            studies = launch(datasets, workspace, uploader, progress, configs[0].jobs, scheduler)
            if uploader:
                with progress.bar("MLflow", "logging the last runs"):
                    outcome = uploader.finish()
        except KeyboardInterrupt:
            progress.say("Stopped. Finished trials are kept: run the same command to go on.")
            raise
    if destination:
        say_held_back(outcome, destination, progress)
    run_ids = [destination.run_id(study.folder) if destination else None for study in studies]
    return FinishedRun(plans, studies, run_ids, outcome)


def _mark_current(
    records: Sequence[StudyRecord], workspace: Workspace, every_model: bool, progress: Progress
) -> None:
    asked = {(record.dataset, record.model) for record in records if not record.replay}
    for dataset in sorted({dataset for dataset, _ in asked}):
        for folder in workspace.folders_of(dataset):
            model = folder.record.model
            if (dataset, model) in asked:
                folder.mark_current(True)
            elif every_model and folder.is_current and not folder.record.replay:
                folder.mark_current(False)
                progress.say_once(f"{dataset}: {retired_note(folder.record)}")


def say_held_back(outcome: Outcome, destination: Destination, progress: Progress) -> None:
    if outcome.held_back:
        progress.say(
            f"Held back from {destination.label}, as they show single rows: {', '.join(outcome.held_back)}. "
            "--share-rows sends them."
        )

"""A run from start to end, for `knndt run` and `knndt.run` alike."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING

from knndt.config.schema import Config
from knndt.reporting.progress import Progress
from knndt.store.folder import FinishedStudy
from knndt.store.workspace import Workspace
from knndt.tracking.destination import Destination
from knndt.tracking.outcome import Outcome
from knndt.tracking.uploader import Uploader

if TYPE_CHECKING:
    import pandas as pd

    from knndt.search.plan import StudyPlan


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
) -> FinishedRun:
    """Without a destination, nothing is logged or drawn."""
    outcome = Outcome()
    with Uploader(destination) if destination else nullcontext() as uploader:
        from knndt.workflow.launch import launch, plan_datasets  # while the uploader imports MLflow

        datasets = plan_datasets(configs, workspace, progress, frame)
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
    return FinishedRun([plan for plans in datasets for plan in plans], studies, run_ids, outcome)


def say_held_back(outcome: Outcome, destination: Destination, progress: Progress) -> None:
    if outcome.held_back:
        progress.say(
            f"Held back from {destination.label}, as they show single rows: {', '.join(outcome.held_back)}. "
            "--share-rows sends them."
        )

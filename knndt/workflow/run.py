"""A run from start to end, for `knndt run` and `knndt.run` alike."""

import threading
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING

from knndt.config.suite import Suite
from knndt.errors import RunError, UserError, listing
from knndt.reporting.progress import Progress
from knndt.store.folder import FinishedStudy, StudyFolder
from knndt.store.workspace import Workspace
from knndt.tracking.autologging import autologging_paused
from knndt.tracking.destination import Destination
from knndt.tracking.logging_bar import logging_bar
from knndt.tracking.outcome import Outcome
from knndt.tracking.provenance import Provenance
from knndt.tracking.uploader import Uploader

if TYPE_CHECKING:
    import pandas as pd

    from knndt.workflow.launch import DatasetPlan
    from knndt.workflow.suite import Failure

# The warnings filter and BLAS's thread count belong to the whole process, so its runs take turns.
_TURN = threading.RLock()


@dataclass(frozen=True)
class FinishedRun:
    by_config: list[list[FinishedStudy]]
    plan: "DatasetPlan | None"  # of a single dataset; a suite keeps no table
    failures: "dict[str, Failure]"
    tracking: Outcome

    @property
    def studies(self) -> list[FinishedStudy]:
        return [study for own in self.by_config for study in own]

    def failure(self) -> UserError | RunError | None:
        """It names each dataset that failed, with the cause."""
        if not self.failures:
            return None
        by_cause: dict[str, list[str]] = {}
        for name, failure in self.failures.items():
            by_cause.setdefault(failure.message, []).append(name)
        total = len(self.failures) + len({study.record.dataset for study in self.studies})
        lines = [f"{len(self.failures)} of {total} datasets failed."]
        lines += [f"{listing(names, len(names))}: {cause}" for cause, names in by_cause.items()]
        lines += filter(None, [self.tracking.error])
        are_mistakes = all(failure.is_mistake for failure in self.failures.values())
        return (UserError if are_mistakes else RunError)("\n".join(lines))


def run_studies(
    suite: Suite,
    workspace: Workspace,
    destination: Destination | None,
    progress: Progress,
    scheduler: str | None = None,
    frame: "pd.DataFrame | None" = None,
    every_model: bool = True,
    test_frame: "pd.DataFrame | None" = None,
) -> FinishedRun:
    """Without a destination, nothing is logged or drawn. `every_model` is false if the user picked some."""
    outcome, configs = Outcome(), suite.configs
    with _TURN, autologging_paused(), ExitStack() as stack:
        uploader = stack.enter_context(Uploader(destination)) if destination else None
        # These load while the uploader starts.
        from joblib import cpu_count

        from knndt.parallel.cluster import connect
        from knndt.workflow.launch import Launcher, plan_dataset
        from knndt.workflow.process_settings import set_for_studies
        from knndt.workflow.suite import Failure, SuiteRun

        def notify(folder: StudyFolder) -> None:
            if uploader:
                uploader.notify(folder)
                if problem := uploader.problem():
                    progress.say_once(f"{problem} The study goes on in the workspace.", "yellow")

        stack.enter_context(set_for_studies(progress))
        plan = plan_dataset(configs[0], workspace.root, frame, test_frame) if suite.is_single else None
        configured: dict[str, set[str]] = {}
        for config in configs if every_model else ():
            configured.setdefault(str(config.name), set()).update(config.models)
        jobs = next((config.jobs for config in configs if config.jobs), None) or cpu_count()
        cluster = stack.enter_context(connect(scheduler)) if scheduler else None
        launcher = Launcher(
            workspace, progress, jobs, destination, notify, cluster, configured, Provenance.of_this_process()
        )
        failures = {name: Failure.of(error) for name, error in suite.refused.items()}
        try:
            studies = [launcher.complete(plan)] if plan else SuiteRun(launcher, failures).complete(configs)
            if uploader:
                with logging_bar(progress, chain(*studies)) as show:
                    outcome = uploader.finish(show)
        except KeyboardInterrupt:
            progress.say("Stopped. Finished trials are kept: run the same command to go on.")
            raise
    if destination:
        say_held_back(outcome, destination, progress)
    return FinishedRun(studies, plan, failures, outcome)


def say_held_back(outcome: Outcome, destination: Destination, progress: Progress) -> None:
    if outcome.held_back:
        progress.say(
            f"Held back from {destination.label}, as they show single rows: {', '.join(outcome.held_back)}. "
            "--share-rows sends them."
        )

"""Shows how many of some studies' runs a store holds so far."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from knndt.analysis.seeds import every_seed
from knndt.errors import counted
from knndt.reporting.progress import Progress
from knndt.store.folder import FinishedStudy
from knndt.tracking.outcome import Outcome


def number_of_runs(study: FinishedStudy) -> int:
    """Its trials, its ablations and its own."""
    return study.result.trials + len(study.result.ablations) + 1


@contextmanager
def logging_bar(progress: Progress, studies: Iterable[FinishedStudy]) -> Iterator[Callable[[Outcome], None]]:
    """Yield a function that takes the outcome so far."""
    totals = {own.record.id: number_of_runs(own) for study in studies for own in every_seed(study)}
    total, shown = sum(totals.values()), 0
    with progress.bar("MLflow", f"logging {counted(total, 'run')}", total, in_numbers=True) as advance:

        def show(outcome: Outcome) -> None:
            nonlocal shown
            done = sum(min(outcome.logged.get(study, 0), own) for study, own in totals.items())
            advance(done - shown)
            shown = done

        yield show

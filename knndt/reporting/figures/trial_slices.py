"""Which trials a figure shows when it varies a few settings."""

from collections.abc import Sequence
from typing import Any

from knndt.analysis.effects import best_by
from knndt.records.study import Trial
from knndt.reporting.labels import in_full
from knndt.reporting.search_extent import is_exhaustive
from knndt.store.folder import FinishedStudy


def along_complexity(study: FinishedStudy, *split_by: str) -> tuple[dict[tuple[Any, ...], Trial], str]:
    """A trial for each combination of `split_by` and the complexity, and a sentence on the other settings.

    A grid holds them at the winner's values. A sampled search is too sparse for that, and shows its best.
    """
    free = [*split_by, str(study.record.complexity)]
    held = {name: value for name, value in study.result.best_params.items() if name not in free}
    trials: Sequence[Trial] = study.trials
    note = "Other settings vary: the best trial is shown for each value."
    if is_exhaustive(study):
        trials = [
            trial
            for trial in trials
            if all(trial.params.get(name, value) == value for name, value in held.items())
        ]
        note = f"Other settings as in the winner: {in_full(held)}."
    chosen = best_by(trials, free, study.record.protocol.metric)
    return {key: trial for key, trial in chosen.items() if key[-1] is not None}, note if held else ""

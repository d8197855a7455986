"""What each setting does, read from the trials."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from knndt.metric_names import loss_sign
from knndt.records import Params
from knndt.records.study import Trial


def best_by(trials: Sequence[Trial], settings: Sequence[str], metric: str) -> dict[tuple[Any, ...], Trial]:
    """The best trial for each combination of values of `settings`, in the order of those values."""
    sign = loss_sign(metric)
    best: dict[tuple[Any, ...], Trial] = {}
    for trial in trials:
        if trial.error is None and all(name in trial.params for name in settings):
            key = tuple(_hashable(trial.params[name]) for name in settings)
            if key not in best or sign * trial.scores[metric] < sign * best[key].scores[metric]:
                best[key] = trial
    return dict(sorted(best.items(), key=lambda item: [_order(value) for value in item[0]]))


def win_counts(outer_params: Sequence[Params]) -> dict[str, list[tuple[Any, int]]]:
    """For each setting, its values and how many outer splits each won, commonest first."""
    counts: dict[str, Counter[Any]] = {}
    for params in outer_params:
        for name, value in params.items():
            counts.setdefault(name, Counter())[_hashable(value)] += 1
    return {name: counter.most_common() for name, counter in counts.items()}


def _hashable(value: Any) -> Any:
    return str(value) if isinstance(value, list | dict) else value


def _order(value: Any) -> tuple[int, float, str]:
    return (0, value, "") if isinstance(value, int | float) else (1, 0, str(value))

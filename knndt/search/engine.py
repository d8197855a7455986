"""Scores many configurations with few fits.

Take KNN with K in 1..50, two distances and two scalers: 200 configurations. Those that differ only in K
form a *group*, which one fit serves. Groups with the same imputer and scaler form a *batch*, which shares the
prepared rows. So there are two batches of two groups, and a unit of work is one batch on one fold.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from knndt.metric_names import METRICS_BY_TASK
from knndt.models.base import Settings
from knndt.parallel.workers import Workers
from knndt.records import Curves, Params, Scores
from knndt.resampling.folds import Split
from knndt.search.learner import Fit, Learner
from knndt.search.metrics import CURVES, Measured, as_curves, measure
from knndt.search.problem import Problem
from knndt.search.space import identity

MOST_GROUPS_PER_BATCH = 9  # a batch is also what a crash can cost, and a step of the progress bar
TRAINING_SCORE_ROWS = 250
TRAINING_SCORE_FOLDS = 5
TRAINING = "training"


class Group(NamedTuple):
    members: list[Params]
    settings: Settings


Batch = list[Group]


class Scored(NamedTuple):
    """One configuration over all folds. The last three fields are filled for logged trials only."""

    params: Params
    error: str | None = None
    value: float = np.nan  # the objective's mean
    fold_scores: Sequence[float] = ()
    scores: Scores | None = None
    train_score: float | None = None
    curves: Curves | None = None


def plan_batches(learner: Learner, candidates: Iterable[Params]) -> list[Batch]:
    """Batches in the order in which `candidates` first name them."""
    groups: dict[str, list[Params]] = {}
    for params in candidates:
        groups.setdefault(_fit_identity(learner, params), []).append(params)
    size = MOST_GROUPS_PER_BATCH if learner.free_params else 1
    batches: list[Batch] = []
    filling: dict[tuple[str, str], Batch] = {}
    for members in groups.values():
        preparation = learner.preparation(members[0])
        if preparation not in filling or len(filling[preparation]) == size:
            filling[preparation] = []
            batches.append(filling[preparation])
        members.sort(key=learner.space.position)
        filling[preparation].append(Group(members, learner.settings(members)))
    return batches


def _fit_identity(learner: Learner, params: Params) -> str:
    return identity({name: value for name, value in params.items() if name not in learner.free_params})


@dataclass(frozen=True, eq=False)
class Scorer:
    learner: Learner
    splits: list[Split]
    metric: str
    workers: Workers  # they share the Problem
    in_full: bool  # every metric, the curves and a training score, rather than the objective alone

    def score(self, batches: Sequence[Batch]) -> Iterator[list[Scored]]:
        """Yield each batch's configurations as soon as all its folds are done."""
        wanted = [*METRICS_BY_TASK[self.learner.task], CURVES] if self.in_full else [self.metric]
        training_folds = TRAINING_SCORE_FOLDS if self.in_full else 0
        units = (
            (self.learner, fits, split, wanted, self.metric if place < training_folds else None)
            for fits in ([(group.members[0], group.settings) for group in batch] for batch in batches)
            for place, split in enumerate(self.splits)
        )
        done = self.workers.map(score_unit, units)
        for batch in batches:
            by_group = zip(*islice(done, len(self.splits)), strict=True)
            yield [one for pair in zip(batch, by_group, strict=True) for one in self._averaged(*pair)]

    def _averaged(self, group: Group, outcomes: Sequence[Measured | str]) -> list[Scored]:
        folds = [outcome for outcome in outcomes if not isinstance(outcome, str)]
        if len(folds) < len(outcomes):
            error = next(outcome for outcome in outcomes if isinstance(outcome, str))
            return [Scored(params, error) for params in group.members]
        means = {name: fold_mean([fold[name] for fold in folds if name in fold]) for name in folds[0]}
        fold_scores = np.array([fold[self.metric] for fold in folds]).T.tolist()
        columns: list[list[Any]] = [
            group.members,
            [None] * len(group.members),
            means[self.metric].tolist(),
            fold_scores,
        ]
        if self.in_full:
            curves, training = means.pop(CURVES), means.pop(TRAINING)
            rows = np.array(list(means.values())).T.tolist()
            columns.append([dict(zip(means, row, strict=True)) for row in rows])
            columns += [training.tolist(), [as_curves(self.workers.shared, own) for own in curves]]
        return list(map(Scored, *columns))


def fold_mean(values: Sequence[np.ndarray]) -> np.ndarray:
    """Added in order, so that a setting's mean does not depend on how many settings stand beside it."""
    return sum(values[1:], values[0]) / len(values)


def score_unit(
    problem: Problem,
    learner: Learner,
    fits: list[tuple[Params, Settings]],
    split: Split,
    wanted: list[str],
    training_metric: str | None,
) -> list[Measured | str]:
    """One batch on one fold: for each group, its metrics or the cause of its failure."""
    train, test = split.train, split.test
    prepared = learner.prepare(problem, train, fits[0][0])
    queries, truth = prepared.apply(problem.features[test]), problem.target[test]
    outcomes: list[Measured | str] = []
    for params, settings in fits:
        try:
            fit = learner.fit(prepared.rows, params, settings)
            measured = _measure_fit(problem, fit, queries, truth, wanted)
            if training_metric:
                sample = _spread_over(prepared.rows.y, TRAINING_SCORE_ROWS)
                seen = _measure_fit(
                    problem, fit, prepared.rows.X[sample], prepared.rows.y[sample], [training_metric]
                )
                measured[TRAINING] = seen[training_metric]
            outcomes.append(measured)
        except MemoryError:
            raise  # the machine's fault, which another run may not have
        except Exception as error:
            outcomes.append(f"{type(error).__name__}: {error}")
    return outcomes


def _measure_fit(problem: Problem, fit: Fit, X: np.ndarray, truth: np.ndarray, wanted: list[str]) -> Measured:
    blocks = [measure(problem, block, truth, wanted) for block in fit.predict(X)]
    if len(blocks) == 1:
        return blocks[0]
    return {name: np.concatenate([block[name] for block in blocks]) for name in wanted}


def _spread_over(target: np.ndarray, most: int) -> np.ndarray:
    """Up to `most` rows, evenly spread over the target's values."""
    places = np.linspace(0, len(target) - 1, min(most, len(target))).round().astype(np.int64)
    return np.argsort(target, kind="stable")[places]

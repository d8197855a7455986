"""Scores many configurations with few fits.

Take 50 values of a free parameter, two of another parameter, and two scalers: 200 configurations. Those that
differ only in free parameters form a *group*, which one fit serves. Groups whose steps before the model are
the same form a *batch*. So there are two batches of two groups, and a unit of work is one batch on one fold.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, repeat
from typing import Any, NamedTuple

import numpy as np

from knndt.metric_names import METRICS_BY_TASK
from knndt.models.base import Settings
from knndt.parallel.workers import Workers
from knndt.records import Params
from knndt.records.study import Candidate
from knndt.resampling.base import Split
from knndt.search.learner import Learner
from knndt.search.metrics import CURVES, Measured, as_curves, measure, needs_decisions
from knndt.search.preparation import transformed
from knndt.search.problem import Problem
from knndt.search.recipe import Recipe

MOST_GROUPS_PER_BATCH = 9  # a batch is also what a crash can cost, and a step of the progress bar
TRAINING_SCORE_ROWS = 250
TRAINING_SCORE_FOLDS = 5
TRAINING = "training"


class Group(NamedTuple):
    members: list[Params]
    settings: Settings


Batch = list[Group]


# A configuration over all folds and, in a logged search, its trial's further fields.
Outcome = tuple[Candidate, dict[str, Any]]


def plan_batches(learner: Learner, candidates: Iterable[Params]) -> list[Batch]:
    """Batches in the order in which `candidates` first name them."""
    groups: dict[str, list[Params]] = {}
    for params in candidates:
        groups.setdefault(learner.fit_identity(params), []).append(params)
    size = 1 if learner.shared_params is None else MOST_GROUPS_PER_BATCH
    batches: list[Batch] = []
    filling: dict[str, Batch] = {}
    for members in groups.values():
        preparation = learner.preparation(members[0])
        if preparation not in filling or len(filling[preparation]) == size:
            filling[preparation] = []
            batches.append(filling[preparation])
        members.sort(key=learner.space.position)
        filling[preparation].append(Group(members, learner.settings(members)))
    return batches


@dataclass(frozen=True, eq=False)
class Scorer:
    learner: Learner
    splits: list[Split]
    metric: str
    workers: Workers  # they share the Problem
    in_full: bool  # every metric, the curves and a training score, rather than the objective alone

    def score(self, batches: Sequence[Batch]) -> Iterator[list[Outcome]]:
        """Yield each batch's configurations as soon as all its folds are done."""
        wanted = [*METRICS_BY_TASK[self.learner.task], CURVES] if self.in_full else [self.metric]
        training_folds = TRAINING_SCORE_FOLDS if self.in_full else 0
        units = (
            (self.learner, fits, split, wanted, self.metric if place < training_folds else None)
            for fits in (for_workers(self.learner, batch) for batch in batches)
            for place, split in enumerate(self.splits)
        )
        done = self.workers.map(score_unit, units)
        for batch in batches:
            by_group = zip(*islice(done, len(self.splits)), strict=True)
            yield [one for pair in zip(batch, by_group, strict=True) for one in self._averaged(*pair)]

    def _averaged(self, group: Group, outcomes: Sequence[Measured | str]) -> list[Outcome]:
        folds = [outcome for outcome in outcomes if not isinstance(outcome, str)]
        if len(folds) < len(outcomes):
            error = next(outcome for outcome in outcomes if isinstance(outcome, str))
            return [(Candidate(params, error, np.nan, []), {}) for params in group.members]
        means = {name: fold_mean([fold[name] for fold in folds if name in fold]) for name in folds[0]}
        fold_scores = np.array([fold[self.metric] for fold in folds]).T.tolist()
        candidates = map(Candidate, group.members, repeat(None), means[self.metric].tolist(), fold_scores)
        if not self.in_full:
            return list(zip(candidates, repeat({})))
        curves, training = means.pop(CURVES), means.pop(TRAINING).tolist()
        details = (
            {
                "scores": dict(zip(means, row, strict=True)),
                "train_score": seen,
                "curves": as_curves(self.workers.shared, own),
            }
            for row, seen, own in zip(
                np.array(list(means.values())).T.tolist(), training, curves, strict=True
            )
        )
        return list(zip(candidates, details, strict=True))


def for_workers(learner: Learner, batch: Batch) -> Batch:
    """What a worker needs of a batch: `settings` say how members differ, but for steps after the model."""
    if learner.ending_params:
        return batch
    return [Group(group.members[:1], group.settings) for group in batch]


def fold_mean(values: Sequence[np.ndarray]) -> np.ndarray:
    """Added in order, so that a setting's mean does not depend on how many settings stand beside it."""
    return sum(values[1:], values[0]) / len(values)


def score_unit(
    problem: Problem,
    learner: Learner,
    batch: Batch,
    split: Split,
    wanted: list[str],
    training_metric: str | None,
) -> list[Measured | str]:
    """One batch on one fold: for each group, its metrics or the cause of its failure."""
    start, context, test = (
        problem.shared_training(split.train),
        learner.context(problem, needs_decisions(wanted)),
        split.test,
    )
    queries, truth = None, problem.target[test]
    outcomes: list[Measured | str] = []
    for members, settings in batch:
        try:
            fit = learner.fit_group(start, members, settings, context)
            if queries is None:
                queries = transformed(fit.before_, problem.features[test])
            measured = _measure_fit(problem, fit, queries, truth, wanted)
            if training_metric:
                rows = start.through(fit.before).rows
                sample = _spread_over(rows.y, TRAINING_SCORE_ROWS)
                seen = _measure_fit(problem, fit, rows.X[sample], rows.y[sample], [training_metric])
                measured[TRAINING] = seen[training_metric]
            outcomes.append(measured)
        except MemoryError:
            raise  # the machine's fault, which another run may not have
        except Exception as error:
            outcomes.append(f"{type(error).__name__}: {error}")
    return outcomes


def _measure_fit(
    problem: Problem, fit: Recipe, X: np.ndarray, truth: np.ndarray, wanted: list[str]
) -> Measured:
    predicted = fit.predict_many(X, needs_decisions(wanted))
    blocks = [measure(problem, values, truth, wanted, decisions) for values, decisions in predicted]
    if len(blocks) == 1:
        return blocks[0]
    return {name: np.concatenate([block[name] for block in blocks]) for name in wanted}


def _spread_over(target: np.ndarray, most: int) -> np.ndarray:
    """Up to `most` rows, evenly spread over the target's values."""
    places = np.linspace(0, len(target) - 1, min(most, len(target))).round().astype(np.int64)
    return np.argsort(target, kind="stable")[places]

"""Refits what was chosen for each outer split, and scores it and the baseline on the held-out rows."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from knndt.analysis.intervals import Performance
from knndt.errors import RunError
from knndt.metric_names import METRICS_BY_TASK
from knndt.models.predictions import Predictions
from knndt.parallel.workers import Workers
from knndt.records import Params
from knndt.records.results import HeldOut
from knndt.resampling.base import Split
from knndt.resampling.stratified import StratifiedSplitter
from knndt.search.anatomy import columns_used
from knndt.search.engine import fold_mean
from knndt.search.learner import Learner
from knndt.search.metrics import CURVES, measure
from knndt.search.plan import StudyPlan
from knndt.search.problem import Problem
from knndt.steps import decide


@dataclass(frozen=True, eq=False)
class SplitScores(Performance):
    """A performance fresh from the splits, with what is stored beside it."""

    samples: dict[str, list[float]]  # per metric, each split's score
    curves: np.ndarray


@dataclass(frozen=True, eq=False)
class HeldOutScorer:
    """All that scoring needs of a plan, so that a worker can be sent it."""

    metrics: list[str]
    splits: list[Split]
    groups: np.ndarray  # per row of the table
    test_share: float
    stratified_from: int  # as in HeldOut

    @classmethod
    def of(cls, plan: StudyPlan) -> Self:
        metrics, folds = list(METRICS_BY_TASK[plan.learner.task]), plan.folds
        stratified_from = len(folds.groups) if folds.protocol.scheme == StratifiedSplitter.scheme else 0
        return cls(metrics, folds.outer, folds.groups, folds.protocol.test_share, stratified_from)

    def score(self, problem: Problem, predictions: Sequence[Predictions]) -> SplitScores:
        """Each split's predictions.

        A score is the mean over the splits, as pooled predictions can put a constant model below chance.
        """
        tests = [split.test for split in self.splits]
        measured = [
            measure(
                problem,
                own.values[None],
                problem.target[test],
                [*self.metrics, CURVES],
                own.at(None).decisions,
            )
            for own, test in zip(predictions, tests, strict=True)
        ]
        samples = {name: [float(one[name][0]) for one in measured] for name in self.metrics}
        rows = np.concatenate(tests)
        return SplitScores(
            scores={name: sum(values) / len(values) for name, values in samples.items()},
            held_out=HeldOut(
                rows=rows,
                split=np.repeat(np.arange(len(tests)), [len(test) for test in tests]),
                truth=problem.target[rows],
                predictions=np.concatenate([own.values for own in predictions]),
                decisions=np.concatenate([own.decided() for own in predictions]),
                groups=self.groups[rows],
                stratified_from=self.stratified_from,
            ),
            positive=problem.positive,
            test_share=self.test_share,
            samples=samples,
            curves=fold_mean([one[CURVES][0] for one in measured]),
        )


@dataclass(frozen=True, eq=False)
class Headline:
    outer_params: list[Params]
    model: SplitScores
    baseline: SplitScores
    fit_seconds: float
    predict_seconds: float
    columns_used: Sequence[set[int] | None]  # by each split's model, where that is known


def assess(plan: StudyPlan, outer_params: list[Params], workers: Workers) -> Headline:
    problem, scorer = plan.problem, HeldOutScorer.of(plan)
    units = ((plan.learner, params, split) for params, split in zip(outer_params, scorer.splits, strict=True))
    predictions, fit_seconds, predict_seconds, used = zip(*workers.map(refit, units), strict=True)
    return Headline(
        outer_params=outer_params,
        model=scorer.score(problem, predictions),
        baseline=scorer.score(problem, [_baseline(plan, split) for split in scorer.splits]),
        # Medians, as the first fit may also load a kernel.
        fit_seconds=float(np.median(fit_seconds)),
        predict_seconds=float(np.median(predict_seconds)),
        columns_used=used,
    )


class RefitError(RunError):
    pass


class Refit(NamedTuple):
    predictions: Predictions
    fit_seconds: float
    predict_seconds: float
    columns_used: set[int] | None


def refit(problem: Problem, learner: Learner, params: Params, split: Split) -> Refit:
    start = time.perf_counter()
    try:
        fitted = learner.fit_one(problem, split.train, params)
        middle = time.perf_counter()
        predictions = fitted.predictions(problem.features[split.test])
    except MemoryError:
        raise
    except Exception as error:
        raise RefitError(
            f"The winner {params} failed when refitted: {type(error).__name__}: {error}"
        ) from error
    return Refit(predictions, middle - start, time.perf_counter() - middle, columns_used(fitted))


def _baseline(plan: StudyPlan, split: Split) -> Predictions:
    """Answers every row with the training rows' class shares, or their mean."""
    problem, known = plan.problem, plan.problem.target[split.train]
    answer = (
        np.bincount(known, minlength=problem.n_classes) / len(known) if problem.n_classes else [known.mean()]
    )
    predictions = Predictions(np.tile(answer, (len(split.test), 1)))
    threshold = decide.build(plan.learner.context(problem), plan.learner.fixed.get(decide.RULE))
    if isinstance(threshold, decide.ChosenThreshold):
        threshold.fit(Predictions(np.tile(answer, (len(known), 1))), known)
    return threshold.transform(predictions) if threshold else predictions

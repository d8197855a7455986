"""Scores on the outer splits, with the samples that their intervals come from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri, stdtrit

from knndt.analysis.intervals import TAIL
from knndt.metric_names import METRICS_BY_TASK
from knndt.records import Scores
from knndt.search.engine import fold_mean
from knndt.search.metrics import CURVES, Measured, measure
from knndt.search.plan import StudyPlan
from knndt.search.problem import Problem

RESAMPLES = 1_000


@dataclass(frozen=True, eq=False)
class Judgement:
    scores: Scores
    samples: dict[str, np.ndarray]  # a value per outer split or, for a single split, per resample
    curves: np.ndarray


@dataclass(frozen=True, eq=False)
class Judge:
    metrics: list[str]
    sampled: list[str]  # the metrics that get an interval
    # For a single split: the bundle of each held-out row. Bundles are resampled whole.
    bundles: np.ndarray | None
    seed: int

    @classmethod
    def of(cls, plan: StudyPlan, *, every_interval: bool) -> Self:
        protocol, metrics = plan.record.protocol, list(METRICS_BY_TASK[plan.learner.task])
        bundles = plan.folds.bundles[plan.folds.outer[0].test] if protocol.outer_splits == 1 else None
        return cls(metrics, metrics if every_interval else [protocol.metric], bundles, protocol.seed)

    def judge(self, problem: Problem, predictions: np.ndarray, truth: np.ndarray) -> Judgement:
        """One split's (rows, classes) predictions."""
        measured = measure(problem, predictions[None], truth, [*self.metrics, CURVES])
        scores = {name: float(measured[name][0]) for name in self.metrics}
        if self.bundles is not None:
            widening = _small_sample_widening(len(np.unique(self.bundles)))
            for name, samples in self._bootstrap(problem, predictions, truth, self.bundles).items():
                measured[name] = scores[name] + widening * (samples - scores[name])
        return Judgement(scores, {name: measured[name] for name in self.sampled}, measured[CURVES][0])

    def _bootstrap(
        self, problem: Problem, predictions: np.ndarray, truth: np.ndarray, bundles: np.ndarray
    ) -> dict[str, np.ndarray]:
        """The resamples depend on the seed and the rows alone, so two models' samples are paired."""
        random = np.random.default_rng(self.seed)
        names, bundle = np.unique(bundles, return_inverse=True)
        resampled: list[Measured] = []
        while len(resampled) < RESAMPLES:
            times = np.bincount(random.integers(len(names), size=len(names)), minlength=len(names))
            rows = np.repeat(np.arange(len(truth)), times[bundle])
            drawn = truth[rows]
            if np.ptp(drawn) > 0 or np.ptp(truth) == 0:
                resampled.append(measure(problem, predictions.take(rows, axis=0)[None], drawn, self.sampled))
        return {name: np.concatenate([one[name] for one in resampled]) for name in self.sampled}


def _small_sample_widening(units: int) -> float:
    """A bootstrap of few units is too narrow, by as much as a normal interval is beside Student's."""
    return float(stdtrit(units - 1, 1 - TAIL) / ndtri(1 - TAIL) * np.sqrt(units / (units - 1)))


def pooled(splits: Sequence[Judgement]) -> Judgement:
    """The mean over the splits. Predictions are never pooled: that can put a constant model below chance."""
    return Judgement(
        {name: sum(split.scores[name] for split in splits) / len(splits) for name in splits[0].scores},
        {name: np.concatenate([split.samples[name] for split in splits]) for name in splits[0].samples},
        fold_mean([split.curves for split in splits]),
    )

"""Approximate 95% intervals for a score, or for a paired difference, from the held-out predictions.

docs/scores.md gives the method in words, and benchmarks/honesty.py measures it. Nothing here assumes that the
splits are a partition: a row may be held out once, in every repeat, or never.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from knndt.analysis.influence import Influence, Influences
from knndt.metric_names import METRICS
from knndt.records import Scores
from knndt.records.results import Estimate, HeldOut
from knndt.records.study import StudyRecord

TAIL = 0.025
UNSEEN_WEIGHT = 0.5  # Jeffreys' half a case


@dataclass(frozen=True, eq=False)
class Performance:
    """A model's scores, with what it takes to say how sure they are."""

    scores: Scores
    held_out: HeldOut
    positive: int  # the positive class's code where there are two, else -1
    # n_test / n_train of the splits; 0 where the final model itself made the predictions.
    test_share: float
    _known: dict[str, Influence] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, record: StudyRecord, scores: Scores, held_out: HeldOut) -> Self:
        data = record.data
        positive = -1 if data.positive is None else list(data.classes).index(data.positive)
        return cls(scores, held_out, positive, record.protocol.test_share)

    def estimates(self) -> dict[str, Estimate]:
        return {
            name: self._estimate(score, self._influence(name), METRICS[name].low, METRICS[name].high)
            for name, score in self.scores.items()
        }

    def change(self, other: "Performance", metric: str) -> Estimate:
        """The other's score minus this one's. Both were scored on the same rows of the same splits."""
        span = METRICS[metric].high - METRICS[metric].low
        influence = other._influence(metric) - self._influence(metric)
        return self._estimate(other.scores[metric] - self.scores[metric], influence, -span, span)

    def sampling_variance(self, metric: str) -> float:
        """The part of the score's variance that comes from which rows were held out."""
        return self._design.moment(self._influence(metric).values, 2)

    def _estimate(self, value: float, influence: Influence, least: float, most: float) -> Estimate:
        below, above = self._design.margins(influence)
        # A mean over small folds is biased for some metrics, and pooling different models for others.
        low, high = min(value, influence.pooled) - below, max(value, influence.pooled) + above
        return Estimate(value=value, low=min(max(low, least), value), high=max(min(high, most), value))

    def _influence(self, metric: str) -> Influence:
        if metric not in self._known:
            self._known[metric] = self._influences.of(metric)
        return self._known[metric]

    @cached_property
    def _influences(self) -> Influences:
        return Influences(self.held_out, self.positive)

    @cached_property
    def _design(self) -> "_Design":
        return _Design(self.held_out, self.test_share)


class _Design:
    """Which predictions depend on each other. A unit is a group, or a lone row, in one split."""

    def __init__(self, held: HeldOut, test_share: float) -> None:
        self.test_share, self.design_effect = test_share, float(held.design_effect)
        self.rows, self.groups = len(np.unique(held.rows)), len(np.unique(held.groups))
        self.repeats = len(held.rows) / self.rows
        _, self.split, self.split_sizes = np.unique(held.split, return_inverse=True, return_counts=True)
        self.unit = np.unique(held.groups * len(self.split_sizes) + self.split, return_inverse=True)[1]
        strata = held.truth if held.predictions.shape[1] > 1 else np.zeros(len(held.rows))
        _, self.stratum, self.stratum_sizes = np.unique(strata, return_inverse=True, return_counts=True)

    def margins(self, influence: Influence) -> tuple[float, float]:
        """How far the interval reaches below the score, and above it."""
        values = influence.values
        sampling, skew = self.moment(values, 2), self.moment(values, 3)
        # Stratified splits all have the same class shares, so only the rest can differ between them.
        rest = values - (np.bincount(self.stratum, values) / self.stratum_sizes)[self.stratum]
        within = self.moment(rest, 2)
        t = _student(self.groups)
        # The rows that score one split train the others, which adds variance (Nadeau and Bengio, 2003).
        squared_margin = t**2 * (sampling + self.test_share * within)
        squared_margin += _student(len(self.split_sizes)) ** 2 * self._between_models(rest, within)

        margins = []
        for side, step in ((-1, influence.down), (1, influence.up)):
            surprise = np.sqrt(np.mean(np.maximum(side * influence.surprises, 0) ** 2))
            unseen = max(step, surprise) * self.rows / self.groups
            weight = sampling + UNSEEN_WEIGHT * unseen**2
            # As in Wilson's interval, the variance is that at the interval's end: it grows by this slope.
            slope = (side * skew + UNSEEN_WEIGHT * unseen**3) / weight if weight else 0.0
            shift = t**2 * slope / 2
            margins.append(float(shift + np.sqrt(shift**2 + squared_margin)))
        return margins[0], margins[1]

    def moment(self, values: np.ndarray, power: int) -> float:
        """Of the units' influences within one repeat. Repeats score the same rows, so add no evidence."""
        units = np.bincount(self.unit, values) * self.repeats
        bessel = self.groups / max(self.groups - 1, 1)
        products = units @ (units if power == 2 else units * units)
        return products / self.repeats * bessel * self.design_effect ** (power - 1)

    def _between_models(self, values: np.ndarray, variance: float) -> float:
        """How much more the splits' scores vary than their rows explain. The final model is one more draw."""
        if len(self.split_sizes) == 1:
            return 0.0
        scores = np.bincount(self.split, values) * len(values) / self.split_sizes
        return max(scores.var(ddof=1) - variance * np.mean(self.rows / self.split_sizes), 0.0)


def _student(samples: int) -> float:
    from scipy.special import stdtrit  # slow to import, and reading a stored interval does not need it

    return float(stdtrit(max(samples - 1, 1), 1 - TAIL))


def excludes_zero(change: Estimate) -> bool:
    return change.low > 0 or change.high < 0

"""Approximate 95% intervals for a score, or for a paired difference, from the held-out predictions.

docs/intervals.md gives the method, and benchmarks/honesty.py measures it. Nothing here assumes that the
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
# No formula gives the variance that training adds (Bengio and Grandvalet, 2004), so these factors on
# n_test / n_train were chosen by simulation. Repeats average out some of it, and a single split has less.
TRAINING_FACTOR, TRAINING_FACTOR_WITHOUT_REPEATS = 2, 3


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
        return cls(scores, held_out, record.data.positive_code, record.protocol.test_share)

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
        return self._design.variance(self._influence(metric).values)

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
    """Which predictions depend on each other: those of one group, of one split, and of one class."""

    def __init__(self, held: HeldOut, test_share: float) -> None:
        self.rows = int(np.count_nonzero(np.bincount(held.rows)))
        self.repeats = len(held.rows) / self.rows
        _, self.split, self.split_sizes = np.unique(held.split, return_inverse=True, return_counts=True)
        _, self.group, sizes = np.unique(held.groups, return_inverse=True, return_counts=True)
        group_in_split = self.group * len(self.split_sizes) + self.split
        self.group_in_split = np.unique(group_in_split, return_inverse=True)[1]
        self.groups = sizes.sum() ** 2 / (sizes @ sizes)  # unequal ones count for fewer, after Kish
        self.inflation = float(held.design_effect) * self.groups / max(self.groups - 1, 1)
        one_pass = len(self.split_sizes) > 1 and self.repeats == 1
        self.training_share = test_share * (TRAINING_FACTOR_WITHOUT_REPEATS if one_pass else TRAINING_FACTOR)

        has_classes = held.predictions.shape[1] > 1
        self.stratum = held.truth if has_classes else np.zeros_like(held.rows)
        self.stratum_sizes = np.maximum(np.bincount(self.stratum), 1)
        # A stratified fifth has the whole table's class shares, and so only the table's doubt about them.
        self.share_doubt = np.sqrt(self.rows / max(int(held.stratified_from), self.rows))
        # A row that the sample lacks would bring its like along, as far as a group's targets are alike.
        target = held.truth == self.stratum_sizes.argmax() if has_classes else held.truth
        centred = target - target.mean()
        self.alike = (
            max(self.variance(centred) / (centred @ centred * self.repeats), 1) if centred.any() else 1
        )

    def margins(self, influence: Influence) -> tuple[float, float]:
        """How far the interval reaches below the score, and above it."""
        of_class = (np.bincount(self.stratum, influence.values) / self.stratum_sizes)[self.stratum]
        rest = influence.values - of_class
        values = rest + self.share_doubt * of_class
        t, by_group, sampling = _student(self.groups), np.bincount(self.group, values), self.variance(values)
        skew = by_group @ np.square(by_group) * self.inflation**2
        training = self._training_margin(rest)
        margins = []
        for side, step in ((-1, influence.down), (1, max(influence.up, influence.worst))):
            surprise = np.sqrt(np.mean(np.square(np.maximum(side * influence.surprises, 0))))
            unseen = max(step, surprise) * self.alike
            # As in Wilson's interval, the variance is that at the interval's end. It changes at this slope.
            slope = (side * skew + unseen**3) / (sampling + unseen**2) if sampling or unseen else 0.0
            if influence.is_difference:  # its skew is too often one row's luck to shorten a side by
                slope = max(slope, 0.0)
            shift = t**2 * slope / 2
            margins.append(float(np.hypot(shift + np.sqrt(shift**2 + t**2 * sampling), training)))
        return margins[0], margins[1]

    def variance(self, values: np.ndarray) -> float:
        """A group's predictions count as one, so more repeats bring no more rows."""
        by_group = np.bincount(self.group, values)
        return by_group @ by_group * self.inflation

    def _training_margin(self, rest: np.ndarray) -> float:
        """For the final model not being the models that were scored. `rest` leaves out the class shares."""
        parts = np.bincount(self.group_in_split, rest)
        of_one_repeat = parts @ parts * self.repeats * self.inflation
        margin = _student(self.groups) * np.sqrt(self.training_share * of_one_repeat)  # Nadeau and Bengio
        if len(self.split_sizes) == 1:
            return margin
        # If the splits' scores vary more than their rows explain, their models differ. So will the final one.
        scores = np.bincount(self.split, rest) * len(rest) / self.split_sizes
        excess = scores.var(ddof=1) - of_one_repeat * np.mean(self.rows / self.split_sizes)
        return np.hypot(margin, _student(len(scores)) * np.sqrt(max(excess, 0)))


def _student(samples: float) -> float:
    from scipy.special import stdtrit  # slow to import, and reading a stored interval does not need it

    return float(stdtrit(max(samples - 1, 1), 1 - TAIL))


def excludes_zero(change: Estimate) -> bool:
    return change.low > 0 or change.high < 0

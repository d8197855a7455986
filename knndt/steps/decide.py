"""Call a row positive from some probability up. The config's `threshold` asks for this in every model."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from knndt.models.predictions import Predictions
from knndt.parameters import Parameter
from knndt.records.data import DataSummary
from knndt.steps.base import Context, Step, Values

RULE = "threshold_rule"  # not `threshold`, which many estimators have too


class Threshold(BaseEstimator):
    def __init__(self, positive: int, threshold: float) -> None:
        self.positive = positive
        self.threshold = self.threshold_ = threshold

    def transform(self, predictions: Predictions) -> Predictions:
        reached = predictions.values[:, self.positive] >= self.threshold_
        return Predictions(predictions.values, np.where(reached, self.positive, 1 - self.positive))


class ChosenThreshold(Threshold):
    """The threshold that gives `rate` of sensitivity or of specificity on rows new to the model."""

    def __init__(self, positive: int, measure: str, rate: float) -> None:
        self.positive = positive
        self.measure = measure
        self.rate = rate

    def fit(self, predictions: Predictions, y: np.ndarray) -> Self:
        sign, risks, to_find = self._as_sensitivity(predictions, y)
        own = np.sort(risks[to_find])
        # A new row falls below the k-th of n with the chance k / (n + 1).
        last_kept = own[np.clip(round((1 - self.rate) * (len(own) + 1)), 1, len(own)) - 1]
        beyond = risks[risks < last_kept]
        edge = sign * (last_kept + beyond.max()) / 2 if len(beyond) else float(sign == -1)
        self.threshold_ = float(edge)
        return self

    def adjust(self, of_training_rows: Predictions, y: np.ndarray) -> None:
        """The models that `fit` saw had other risks than the one that will be used.

        If that has only a few, as a small tree does, the threshold can pass them all, and every row would get
        one answer. It is then moved past the lowest risk, provided that this comes nearer to `rate`.
        """
        sign, risks, to_find = self._as_sensitivity(of_training_rows, y)
        levels, was_meant_for_all = np.unique(risks), self.threshold_ == float(sign == -1)
        if was_meant_for_all or len(levels) < 2 or levels[0] < sign * self.threshold_:
            return
        if abs(np.mean(risks[to_find] > levels[0]) - self.rate) < 1 - self.rate:
            self.threshold_ = float(sign * levels[:2].mean())

    def _as_sensitivity(self, predictions: Predictions, y: np.ndarray) -> tuple[int, np.ndarray, np.ndarray]:
        """Specificity is the sensitivity to the other class, with the risks' sign turned."""
        sign = 1 if self.measure == "sensitivity" else -1
        return sign, sign * predictions.values[:, self.positive], (y == self.positive) == (sign == 1)


def build(context: Context, threshold_rule: Any) -> Threshold | None:
    if threshold_rule is None or not context.decides:
        return None
    if isinstance(threshold_rule, dict):
        [(measure, rate)] = threshold_rule.items()
        return ChosenThreshold(context.positive, measure, rate)
    return Threshold(context.positive, threshold_rule)


def words(values: Values, data: DataSummary) -> str:
    [rule] = values[RULE]
    if not isinstance(rule, dict):
        return ""
    [(measure, rate)] = rule.items()
    return f"the threshold was chosen for a {measure} of {100 * rate:g}%, on cross-validated predictions"


DECIDE = Step(build, [Parameter(RULE)], after=True, order=100, words=words, holds_rows=False)

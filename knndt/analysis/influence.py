"""How much each held-out prediction moves each metric: the first-order terms that intervals are built from.

For a mean of losses, a prediction's influence is (its loss - the mean) / the number of predictions. For the
other metrics it is the derivative by the prediction's weight. Either way the influences sum to zero, and over
independent rows their squares sum to the metric's variance.

search/metrics.py computes the scores themselves. This file needs NumPy alone, as it serves stored studies.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from knndt.records.results import HeldOut

EPSILON = float(np.finfo(np.float64).eps)
UNSEEN_CASES = 4  # about 1.96², as in Wilson's interval


@dataclass(frozen=True, eq=False)
class Influence:
    pooled: float  # the metric of all the predictions at once
    values: np.ndarray  # per prediction
    # What one more row could do, though a small sample may hold none like it. Each counts in one of two ways:
    # `surprises` has a value per prediction, so two models' cancel; `down` and `up` never do.
    surprises: np.ndarray | float = 0.0
    down: float = 0.0
    up: float = 0.0
    worst: float = 0.0  # like `up`, for a model's own score alone
    is_difference: bool = False

    def __sub__(self, other: "Influence") -> "Influence":
        return Influence(
            self.pooled - other.pooled,
            self.values - other.values,
            self.surprises - other.surprises,
            max(self.down, other.up),
            max(self.up, other.down),
            is_difference=True,
        )


@dataclass(frozen=True, eq=False)
class Influences:
    """The metric `name` of metric_names.py is the method `_name`."""

    held: HeldOut
    positive: int  # the positive class's code where there are two, else -1

    def of(self, metric: str) -> Influence:
        return getattr(self, f"_{metric}")()

    @cached_property
    def _rows(self) -> int:
        return int(np.count_nonzero(np.bincount(self.held.rows)))

    def _step(self, predictions: Any) -> Any:
        """The weight of one more row beside so many predictions, of which repeats make several per row."""
        return 1 / (predictions * self._rows / len(self.held.rows) + UNSEEN_CASES)

    def _mean(self, losses: np.ndarray, surprising: np.ndarray, scale: float = 1) -> Influence:
        mean, count = losses.mean(), len(losses)
        return Influence(
            scale * mean, scale * (losses - mean) / count, scale * (surprising - mean) * self._step(count)
        )

    @cached_property
    def _errors(self) -> np.ndarray:
        return self.held.predictions[:, 0] - self.held.truth

    @cached_property
    def _outlying_errors(self) -> np.ndarray:
        """Had each row's target lain as far out as the worst that was seen."""
        return self._errors + self._errors[abs(self._errors).argmax()]

    def _mae(self) -> Influence:
        return self._mean(abs(self._errors), abs(self._outlying_errors))

    def _rmse(self) -> Influence:
        rmse = np.sqrt(np.mean(self._errors**2))
        squared = self._mean(self._errors**2, self._outlying_errors**2, _ratio(0.5, rmse))
        return Influence(rmse, squared.values, squared.surprises)

    def _r2(self) -> Influence:
        squares, spread = self._errors**2, (self.held.truth - self.held.truth.mean()) ** 2
        unexplained = _ratio(squares.sum(), spread.sum())
        outlying = (self.held.predictions[:, 0] - self._outlying_errors - self.held.truth.mean()) ** 2
        surprises = _ratio(unexplained * outlying - self._outlying_errors**2, spread.mean())
        values = _ratio(unexplained * spread - squares, spread.sum())
        return Influence(1 - unexplained, values, surprises * self._step(len(values)))

    @cached_property
    def _of_truth(self) -> np.ndarray:
        return self.held.predictions[np.arange(len(self.held.truth)), self.held.truth]

    @cached_property
    def _another(self) -> np.ndarray:
        """A class that the row does not have. Rows take those in turn."""
        classes = self.held.predictions.shape[1]
        return (self.held.truth + 1 + self.held.rows % (classes - 1)) % classes

    @cached_property
    def _of_another(self) -> np.ndarray:
        return self.held.predictions[np.arange(len(self._another)), self._another]

    def _brier(self) -> Influence:
        squares = np.einsum("ij,ij->i", self.held.predictions, self.held.predictions) + 1
        scale = 0.5 if self.positive >= 0 else 1
        return self._mean(squares - 2 * self._of_truth, squares - 2 * self._of_another, scale)

    def _log_loss(self) -> Influence:
        own = self._mean(-np.log(self._of_truth.clip(EPSILON)), -np.log(self._of_another.clip(EPSILON)))
        # One miss at a probability of 0 costs as much as a hundred rows, however seldom the model risks it.
        return replace(own, worst=float(np.max(own.surprises)))

    def _accuracy(self) -> Influence:
        right = self.held.decisions == self.held.truth
        share, step = right.mean(), self._step(len(right))
        return Influence(share, (right - share) / len(right), down=step * share, up=step * (1 - share))

    @cached_property
    def _counts(self) -> np.ndarray:
        """By class: all the predictions, those that are of it, those that call it, and those that do both."""
        truth, decisions, classes = self.held.truth, self.held.decisions, self.held.predictions.shape[1]
        counted = (truth, decisions, truth[truth == decisions])
        return np.array(
            [np.full(classes, len(truth)), *(np.bincount(one, minlength=classes) for one in counted)]
        )

    @cached_property
    def _present(self) -> np.ndarray:
        return np.flatnonzero(self._counts[1])

    @cached_property
    def _scored(self) -> np.ndarray:
        return np.array([self.positive]) if self.positive >= 0 else self._present

    def _rate(self, top: list[int], bottom: list[int], classes: np.ndarray) -> Influence:
        """The mean over `classes` of a ratio of two weighted sums of the four `_counts`."""
        truth, decisions = self.held.truth, self.held.decisions
        cases = bottom @ self._counts
        rates = _ratio(top @ self._counts, cases)
        weights = np.bincount(classes, minlength=len(rates)) / len(classes)
        every, actual, called, hit = (np.c_[top] - np.outer(bottom, rates)) * _ratio(weights, cases)
        values = every.sum() + actual[truth] + called[decisions] + hit[truth] * (truth == decisions)
        steps = weights * self._step(cases)
        return Influence(weights @ rates, values, down=max(steps * rates), up=max(steps * (1 - rates)))

    def _recall(self) -> Influence:
        return self._rate([0, 0, 0, 1], [0, 1, 0, 0], self._scored)

    def _balanced_accuracy(self) -> Influence:
        return self._rate([0, 0, 0, 1], [0, 1, 0, 0], self._present)

    def _precision(self) -> Influence:
        return self._rate([0, 0, 0, 1], [0, 0, 1, 0], self._scored)

    def _specificity(self) -> Influence:
        return self._rate([1, -1, -1, 1], [1, -1, 0, 0], self._scored)

    def _npv(self) -> Influence:
        return self._rate([1, -1, -1, 1], [1, 0, -1, 0], self._scored)

    def _f1(self) -> Influence:
        return self._rate([0, 0, 0, 2], [0, 1, 1, 0], self._scored)

    def _mcc(self) -> Influence:
        truth, decisions, count = self.held.truth, self.held.decisions, len(self.held.truth)
        _, actual, called, hits = self._counts / count
        of_truth, of_calls = 1 - actual @ actual, 1 - called @ called
        spread = np.sqrt(of_truth * of_calls)
        mcc = _ratio(hits.sum() - actual @ called, spread)
        values = _ratio((truth == decisions) - called[truth] - actual[decisions], spread)
        values += mcc * (_ratio(actual[truth], of_truth) + _ratio(called[decisions], of_calls))
        step = np.sqrt(self._step(of_truth * count / 2) * self._step(of_calls * count / 2)) / 2
        return Influence(
            mcc, (values - values.mean()) / count, down=step * (1 + mcc) / 2, up=step * (1 - mcc)
        )

    @cached_property
    def _places(self) -> list[np.ndarray]:
        """Per scored class, each probability's place among the distinct ones, the highest first."""
        return [np.unique(-self.held.predictions[:, label], return_inverse=True)[1] for label in self._scored]

    def _by_rank(self, of_class: Callable[..., tuple[float, np.ndarray, np.ndarray]]) -> Influence:
        """From the true and false rows at each place, `of_class` gives the score and their influences."""
        total, (values, surprises) = 0.0, np.zeros((2, len(self.held.truth)))
        for label, places in zip(self._scored, self._places, strict=True):
            is_true = self.held.truth == label
            score, of_true, of_false = of_class(np.bincount(places, is_true), np.bincount(places, ~is_true))
            as_true, as_false = of_true[places], of_false[places]
            total += score
            values += np.where(is_true, as_true, as_false)
            surprises += np.where(self._another == label, as_true, as_false)
        classes, repeats = len(self._scored), len(values) / self._rows
        return Influence(total / classes, values / classes, surprises * repeats / classes)

    def _roc_auc(self) -> Influence:
        return self._by_rank(_roc_auc)

    def _average_precision(self) -> Influence:
        return self._by_rank(_average_precision)


def _roc_auc(true: np.ndarray, false: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """DeLong's placement values."""
    beats = 1 - (false.cumsum() - false / 2) / false.sum()
    beaten = (true.cumsum() - true / 2) / true.sum()
    area = true @ beats / true.sum()
    return area, (beats - area) / true.sum(), (beaten - area) / false.sum()


def _average_precision(true: np.ndarray, false: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """A row changes the precision at every true row that ranks no higher."""
    called = (true + false).cumsum()
    precision = true.cumsum() / called
    average = true @ precision / true.sum()
    raised, lowered = ((true * change / called)[::-1].cumsum()[::-1] for change in (1 - precision, precision))
    return average, (precision - average + raised) / true.sum(), -lowered / true.sum()


def _ratio(top: Any, bottom: Any) -> Any:
    """0 where `bottom` is, as in the scores."""
    return top / np.where(bottom > 0, bottom, np.inf)

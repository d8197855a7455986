"""The model behind the similarity `trend`: logistic or ridge regression in which each column may bend."""

from typing import NamedTuple

import numpy as np

from knndt.models.base import TrainingRows
from knndt.models.moments import column_deviations
from knndt.models.penalty_path import Coefficients, self_tuned_linear
from knndt.models.sampling import bounded_sample

# The smaller a column, the more its coefficient is penalised. So the rows must show a bend more clearly.
BEND_SIZE = 0.5


class Trend(NamedTuple):
    """A bend is √(width² + (x − centre)²): straight far out, and round within a deviation of the mean."""

    bent: np.ndarray  # the columns with more than two values
    centres: np.ndarray
    widths: np.ndarray
    slopes: np.ndarray
    intercepts: np.ndarray

    def predictions(self, X: np.ndarray) -> np.ndarray:
        columns = _with_bends(X, self.bent, self.centres, self.widths)
        return Coefficients(self.slopes, self.intercepts).predictions(columns)


def fit_trend(rows: TrainingRows) -> Trend:
    sample = rows.derived(bounded_sample)
    X, spread = sample.X, sample.derived(column_deviations)
    bent = np.flatnonzero(((X.min(axis=0) < X) & (X.max(axis=0) > X)).any(axis=0) & spread.varies)
    bends = bent, spread.centre[bent], spread.width[bent]
    return Trend(*bends, *self_tuned_linear(_with_bends(X, *bends), sample.y, rows.n_classes))


def _with_bends(X: np.ndarray, bent: np.ndarray, centres: np.ndarray, widths: np.ndarray) -> np.ndarray:
    bends = X.take(bent, axis=1)
    bends -= centres
    bends /= widths
    bends *= bends
    bends += 1
    np.sqrt(bends, out=bends)
    bends *= BEND_SIZE * widths
    return np.concatenate([X, bends], axis=1)

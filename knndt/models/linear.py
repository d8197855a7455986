"""Logistic and ridge regression, for a ladder of penalties at little more than the cost of one."""

from collections.abc import Iterator
from numbers import Real
from typing import NamedTuple, Self

import numpy as np
from numba import njit

from knndt.errors import UserError
from knndt.models.base import (
    Settings,
    SharedClassifier,
    SharedEstimator,
    SharedRegressor,
    TrainingRows,
    read_only,
)
from knndt.models.blas import one_blas_thread
from knndt.models.distinct import in_canonical_order
from knndt.models.logistic import minimise, softmax

# A logistic fit starts from the solution at the next rung up, whatever other penalties are asked for.
RUNGS = (1e3, 1e2, 1e1, 1.0, 1e-1, 1e-2, 1e-3, 1e-4)
TOLERANCE = 1e-6  # of log likelihood: about a thousandth of a standard error in any coefficient


class Coefficients(NamedTuple):
    """A line per class, or one for regression. A class that the rows lack has the intercept −∞."""

    slopes: np.ndarray
    intercepts: np.ndarray

    def scores(self, X: np.ndarray) -> np.ndarray:
        """(lines, rows). A matrix product would round a row according to its place in the batch."""
        scores = np.empty((len(self.slopes), len(X)))
        _fill_scores(read_only(X.T), read_only(self.slopes), read_only(self.intercepts), scores)
        return scores

    def predictions(self, X: np.ndarray) -> np.ndarray:
        """(rows, classes) of probabilities, or (rows, 1) of numbers."""
        scores = self.scores(X)
        if len(scores) > 1:
            softmax(scores)
            scores[self.intercepts == -np.inf] = 0
        return np.ascontiguousarray(scores.T)


class PenaltyPath:
    """The fits to one set of rows, at any penalty. They are made on the principal axes of those rows."""

    def __init__(self, rows: TrainingRows, tolerance: float = TOLERANCE) -> None:
        ordered = rows.derived(in_canonical_order)
        self.y, self.n_classes, self.tolerance = ordered.y, rows.n_classes, tolerance
        self.centre = ordered.X.mean(axis=0)
        with one_blas_thread():
            left, lengths, axes = np.linalg.svd(ordered.X - self.centre, full_matrices=False)
        real = lengths > lengths[0] * np.finfo(np.float64).eps
        self.lengths, self.axes = lengths[real], axes[real]
        self.columns = np.ones((len(self.axes) + 1, len(self.y)))  # the last is the intercept's
        self.columns[:-1] = left.T[real] * self.lengths[:, None]
        if self.n_classes:
            counts = np.bincount(self.y)
            self.present = np.flatnonzero(counts)
            self.labels, self.squares = self.present.searchsorted(self.y), self.columns**2
            shares_alone = np.zeros((len(self.present), len(self.columns)))
            shares_alone[:, -1] = np.log(counts[self.present]) - np.log(counts[self.present]).mean()
            self.solved = {np.inf: shares_alone}

    def at(self, penalty: float) -> Coefficients:
        with one_blas_thread():
            weights = self._logistic(penalty) if self.n_classes else self._ridge(penalty)
            slopes = weights[:, :-1] @ self.axes
            intercepts = weights[:, -1] - slopes @ self.centre
        if not self.n_classes:
            return Coefficients(slopes, intercepts)
        every = Coefficients(np.zeros((self.n_classes, len(self.centre))), np.full(self.n_classes, -np.inf))
        every.slopes[self.present], every.intercepts[self.present] = slopes, intercepts
        return every

    def _ridge(self, penalty: float) -> np.ndarray:
        mean = self.y.mean()
        return np.append(self.columns[:-1] @ (self.y - mean) / (self.lengths**2 + penalty), mean)[None]

    def _logistic(self, penalty: float) -> np.ndarray:
        if penalty not in self.solved:
            weights = self._logistic(min((rung for rung in RUNGS if rung > penalty), default=np.inf)).copy()
            # Two classes have the weights ±w/2, and by custom the penalty is on w.
            penalties = np.full(len(self.columns), penalty * (2.0 if len(weights) == 2 else 1.0))
            penalties[-1] = 0
            if len(weights) > 1:
                minimise(self.columns, self.squares, self.labels, penalties, weights, self.tolerance)
            self.solved[penalty] = weights
        return self.solved[penalty]


class SharedLinear(SharedEstimator):
    free_params = ("penalty",)

    def __init__(self, penalty: float = 1.0) -> None:
        self.penalty = penalty

    def check_params(self) -> None:
        penalty = self.penalty
        if isinstance(penalty, bool) or not isinstance(penalty, Real) or not 0 < float(penalty) < np.inf:
            raise UserError(f"penalty must be a number above 0, not {penalty!r}.")

    def fit_rows(self, rows: TrainingRows, settings: Settings) -> Self:
        path = rows.derived(PenaltyPath)
        self.penalties_ = np.unique(settings["penalty"].astype(np.float64))
        self.slopes_, self.intercepts_ = map(np.array, zip(*map(path.at, self.penalties_), strict=True))
        self.n_features_in_ = rows.X.shape[1]
        return self

    def predict_many(self, X: np.ndarray, settings: Settings) -> Iterator[np.ndarray]:
        by_column = np.asfortranarray(X)
        yield np.array([self._fitted_at(penalty).predictions(by_column) for penalty in settings["penalty"]])

    def _fitted_at(self, penalty: float) -> Coefficients:
        if penalty not in self.penalties_:
            raise UserError(f"The model was not fitted with penalty={penalty}. Fit it again.")
        place = self.penalties_.searchsorted(penalty)
        return Coefficients(self.slopes_[place], self.intercepts_[place])


class LinearClassifier(SharedClassifier, SharedLinear):
    """Logistic regression, multinomial for three classes or more.

    Parameters
    ----------
    penalty : float
        The weight of half the squared coefficients against the summed log loss: scikit-learn's 1 / C.
        The intercept is not penalised.

    Attributes
    ----------
    coef_, intercept_ : a line per class. Two classes have one line: the log odds of the second.

    Examples
    --------
    >>> LinearClassifier().fit([[1.0], [2.0], [4.0]], ["a", "a", "b"]).predict([[5.0]]).tolist()
    ['b']
    """

    @property
    def coef_(self) -> np.ndarray:
        return _as_log_odds(self._fitted_at(self.penalty).slopes)

    @property
    def intercept_(self) -> np.ndarray:
        return _as_log_odds(self._fitted_at(self.penalty).intercepts)


class LinearRegressor(SharedRegressor, SharedLinear):
    """Ridge regression.

    Parameters
    ----------
    penalty : float
        The weight of the squared coefficients against the summed squared error: scikit-learn's alpha.
        The intercept is not penalised.

    Attributes
    ----------
    coef_, intercept_ : a slope per feature, and a number.
    """

    @property
    def coef_(self) -> np.ndarray:
        return self._fitted_at(self.penalty).slopes[0]

    @property
    def intercept_(self) -> float:
        return float(self._fitted_at(self.penalty).intercepts[0])


def _as_log_odds(by_class: np.ndarray) -> np.ndarray:
    return by_class[1:] - by_class[:1] if len(by_class) == 2 else by_class


# The arrays may come from a file, so their shapes are checked here.
@njit(cache=True, nogil=True)
def _fill_scores(columns: np.ndarray, slopes: np.ndarray, intercepts: np.ndarray, scores: np.ndarray) -> None:
    if slopes.shape[1] != len(columns) or len(intercepts) != len(slopes):
        raise ValueError("The coefficients do not match the columns.")
    for k in range(len(slopes)):
        for i in range(columns.shape[1]):
            scores[k, i] = intercepts[k]
        for f in range(len(columns)):
            slope = slopes[k, f]
            for i in range(columns.shape[1]):
                scores[k, i] += slope * columns[f, i]

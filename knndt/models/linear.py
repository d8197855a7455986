"""Logistic and ridge regression, for a ladder of penalties at little more than the cost of one."""

from collections.abc import Iterator
from numbers import Real
from typing import Self

import numpy as np

from knndt.errors import UserError
from knndt.models.base import (
    Settings,
    SharedClassifier,
    SharedEstimator,
    SharedRegressor,
    TrainingRows,
)
from knndt.models.blas import one_blas_thread
from knndt.models.distinct import in_canonical_order
from knndt.models.formulas import Lines
from knndt.models.penalty_path import Coefficients, PenaltyPath


class SharedLinear(SharedEstimator):
    free_params = ("penalty",)

    def __init__(self, penalty: float = 1.0) -> None:
        self.penalty = penalty

    def check_params(self) -> None:
        penalty = self.penalty
        if isinstance(penalty, bool) or not isinstance(penalty, Real) or not 0 < float(penalty) < np.inf:
            raise UserError(f"penalty must be a number above 0, not {penalty!r}.")

    def fit_rows(self, rows: TrainingRows, settings: Settings) -> Self:
        self.penalties_ = np.unique(settings["penalty"].astype(np.float64))
        with one_blas_thread():
            fits = list(map(PenaltyPath(rows.derived(in_canonical_order)).at, self.penalties_))
        self.slopes_, self.intercepts_ = map(np.array, zip(*fits, strict=True))
        self.n_features_in_ = rows.X.shape[1]
        return self

    def predict_many(self, X: np.ndarray, settings: Settings) -> Iterator[np.ndarray]:
        by_column = np.asfortranarray(X)
        yield np.array([self._fitted_at(penalty).predictions(by_column) for penalty in settings["penalty"]])

    def formula(self) -> Lines:
        return Lines(*self._fitted_at(self.penalty))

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

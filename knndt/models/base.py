"""The contract that lets one fit serve many settings.

An estimator names its `free_params`: those that can still be chosen at prediction time. `fit_rows` fits once
for a table of such settings, and `predict_many` answers for all of them. scikit-learn's `fit`, `predict` and
`predict_proba` are input validation around the one-setting call of those two.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from knndt.errors import UserError
from knndt.models.validation import classification_data, new_rows, regression_data

# One array per free parameter, all of one length: setting i is the i-th value of each.
Settings = Mapping[str, np.ndarray]
# `predict_many` keeps each block that it yields below this size, unless one setting alone is larger.
BLOCK_BYTES = 16 * 2**20

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class TrainingRows:
    """Validated training data, with whatever several fits on it can share."""

    X: np.ndarray  # finite, C-ordered float64
    y: np.ndarray  # int64 class codes, some of which may be absent, or float64 targets
    n_classes: int  # 0 for regression
    _derived: dict[tuple[Hashable, ...], Any] = field(default_factory=dict, repr=False)

    def derived(self, compute: Callable[..., T], *arguments: Hashable) -> T:
        """`compute(self, *arguments)`, computed once."""
        key = (compute, *arguments)
        if key not in self._derived:
            self._derived[key] = compute(self, *arguments)
        return self._derived[key]


def read_only(array: np.ndarray, dtype: type = np.float64) -> np.ndarray:
    """Numba would compile a kernel twice: for arrays that can be written to, and for those that cannot."""
    view: np.ndarray = np.ascontiguousarray(array, dtype).view()
    view.setflags(write=False)
    return view


def check_whole(name: str, value: object, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, (int, Integral)) or not least <= int(value) <= 2**62:
        raise UserError(f"{name} must be a whole number of {least} or more, not {value!r}.")


class SharedEstimator(BaseEstimator):
    free_params: ClassVar[tuple[str, ...]]

    def check_params(self) -> None:
        """Raise `UserError` if a parameter is invalid."""
        raise NotImplementedError

    def fit_rows(self, rows: TrainingRows, settings: Settings) -> Self:
        """Fit once for all of `settings`, on one thread and without validation."""
        raise NotImplementedError

    def predict_many(self, X: np.ndarray, settings: Settings) -> Iterator[np.ndarray]:
        """Yield blocks of shape (settings, rows, classes) that cover `settings` in order.

        Regression has one column in place of the classes.
        """
        raise NotImplementedError

    def cuts(self) -> np.ndarray:
        """The values at which the fitted model's answer jumps, in any column, if it has a list of them."""
        return np.empty(0)

    def forget_side_values(self) -> None:
        """Drop any training values that the fitted model keeps but does not need to predict."""

    def own_setting(self) -> Settings:
        return {name: np.array([getattr(self, name)]) for name in self.free_params}

    def _fit_validated(self, rows: TrainingRows) -> Self:
        self.check_params()
        return self.fit_rows(rows, self.own_setting())

    def _predict_validated(self, X: np.ndarray) -> np.ndarray:
        return next(self.predict_many(X, self.own_setting()))[0]

    def _predict(self, X: ArrayLike) -> np.ndarray:
        return self._predict_validated(new_rows(self, X))


class SharedClassifier(ClassifierMixin, SharedEstimator):
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        features, self.classes_, codes = classification_data(self, X, y)
        return self._fit_validated(TrainingRows(features, codes, len(self.classes_)))

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        return self._predict(X)

    def predict(self, X: ArrayLike) -> np.ndarray:
        winners = self._predict(X).argmax(axis=1)
        return self.classes_[winners]


class SharedRegressor(RegressorMixin, SharedEstimator):
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        return self._fit_validated(TrainingRows(*regression_data(self, X, y), 0))

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self._predict(X)[:, 0]

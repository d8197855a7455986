"""Feature scaling for KNN, fitted on the training rows alone."""

from typing import Self

import numpy as np
from numba import njit
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from knndt.errors import unknown
from knndt.models.base import TrainingRows
from knndt.models.blas import one_blas_thread
from knndt.models.distinct import in_canonical_order
from knndt.models.moments import column_deviations, column_ranges, standardised, standardised_target

SCALERS = ("none", "standard", "minmax", "rank", "discriminant")
TASKS = ("classification", "regression")
RIDGE = 1e-3
# A projection that explains less of its target's deviation than this is rounding noise.
LEAST_SIGNAL = 1e-9


class FeatureScaler(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Put features on comparable scales.

    Parameters
    ----------
    kind : {"none", "standard", "minmax", "rank", "discriminant"}
        `rank` gives the share of training values below a value, counting equal ones as half.
        `discriminant` standardises, then appends the least-squares projection onto the target, or onto each
        class if there are three or more.
    task : {"classification", "regression"}
        How `discriminant` reads the target. The other kinds ignore it.
    """

    def __init__(self, kind: str = "standard", task: str = "classification") -> None:
        self.kind = kind
        self.task = task

    def check_params(self) -> None:
        if self.kind not in SCALERS:
            raise unknown("scaler", self.kind, SCALERS)
        if self.task not in TASKS:
            raise unknown("task", self.task, TASKS)

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        self.check_params()
        if self.kind != "discriminant":
            features = validate_data(self, X, dtype=np.float64, order="C")
            return self.fit_rows(TrainingRows(features, np.zeros(len(features)), 0))
        features, target = validate_data(self, X, y, dtype=np.float64, order="C")
        if self.task == "regression":
            return self.fit_rows(TrainingRows(features, target.astype(np.float64), 0))
        check_classification_targets(target)
        classes, codes = np.unique(target, return_inverse=True)
        return self.fit_rows(TrainingRows(features, codes.astype(np.int64), len(classes)))

    def transform(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return self.apply(validate_data(self, X, reset=False, dtype=np.float64, order="C"))

    def fit_rows(self, rows: TrainingRows) -> Self:
        """`fit` without validation."""
        self.n_features_in_ = rows.X.shape[1]
        if self.kind == "rank":
            self.sorted_columns_ = rows.X.T.copy()
            self.sorted_columns_.sort()
        elif self.kind != "none":
            spread = rows.derived(column_ranges if self.kind == "minmax" else column_deviations)
            self.centre_, self.width_ = spread.centre, spread.width
        if self.kind == "discriminant":
            self.directions_ = _discriminant_directions(rows)
        return self

    def apply(self, X: np.ndarray) -> np.ndarray:
        """`transform` without validation. A row's result does not depend on the rows beside it."""
        X = np.ascontiguousarray(X, dtype=np.float64)
        if self.kind == "none":
            return X
        if self.kind == "rank":
            ranks = X.T.copy()
            _replace_with_mid_ranks(ranks, np.require(self.sorted_columns_, requirements=["C", "W"]))
            return ranks.T.copy()
        scaled = (X - self.centre_) / self.width_
        if self.kind != "discriminant":
            return scaled
        # A matrix product would round a row differently according to its place in the batch.
        return np.column_stack(
            [scaled, *((scaled * direction).sum(axis=1) for direction in self.directions_)]
        )

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        names = super().get_feature_names_out(input_features)
        added = len(self.directions_) if self.kind == "discriminant" else 0
        return np.array([*names, *(f"discriminant{i}" for i in range(added))], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.kind == "discriminant"
        return tags


def _discriminant_directions(rows: TrainingRows) -> np.ndarray:
    """One row of coefficients per target, scaled so that its projection has deviation 2√features."""
    features, targets = standardised(rows), _discriminant_targets(rows)
    n_rows, n_features = features.shape
    with one_blas_thread():
        covariance = features.T @ features / n_rows + RIDGE * np.eye(n_features)
        directions = np.linalg.solve(covariance, features.T @ targets / n_rows)
        deviations = (features @ directions).std(axis=0)
    deviations[deviations < LEAST_SIGNAL] = np.inf
    return (directions * (2 * np.sqrt(n_features) / deviations)).T.copy()


def _discriminant_targets(rows: TrainingRows) -> np.ndarray:
    labels = rows.derived(in_canonical_order).y
    if not rows.n_classes:
        return standardised_target(rows)
    present = np.flatnonzero(np.bincount(labels))
    members = labels[:, None] == (present if len(present) > 2 else present[-1:])
    return members - members.mean(axis=0)


@njit(cache=True, nogil=True)
def _replace_with_mid_ranks(columns: np.ndarray, sorted_columns: np.ndarray) -> None:
    """Bisect for a whole column in step: with no branch to guess, it is far quicker than `searchsorted`."""
    n_values, n_known = columns.shape[1], sorted_columns.shape[1]
    below, up_to = np.empty(n_values, np.uint64), np.empty(n_values, np.uint64)
    for f in range(len(columns)):
        values, known = columns[f], sorted_columns[f]
        for i in range(n_values):
            below[i] = up_to[i] = 0
        span = n_known
        while span > 1:
            half = np.uint64(span // 2)
            for i in range(n_values):
                below[i] += half * np.uint64(known[below[i] + half] < values[i])
                up_to[i] += half * np.uint64(known[up_to[i] + half] <= values[i])
            span -= span // 2
        for i in range(n_values):
            last_steps = int(known[below[i]] < values[i]) + int(known[up_to[i]] <= values[i])
            values[i] = (float(below[i] + up_to[i]) + last_steps) / (2 * n_known)

"""Feature scaling for KNN, fitted on the training rows alone."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from knndt.errors import unknown
from knndt.kernels import BORROWING, kernel
from knndt.models.base import TrainingRows, check_whole
from knndt.models.blas import one_blas_thread
from knndt.models.distinct import in_canonical_order
from knndt.models.forest import importances
from knndt.models.moments import ROUNDING, column_deviations, column_ranges, standardised, standardised_target
from knndt.models.nca import learn_map
from knndt.models.penalty_path import project, self_tuned_linear
from knndt.models.sampling import bounded_sample
from knndt.models.validation import AS_KERNELS_NEED, classification_data, new_rows, regression_data


class Stages(NamedTuple):
    """What a kind of scaler does, in this order."""

    each_column: str
    weighs: bool = False  # each column by the root of its importance
    maps: bool = False  # the columns to those that NCA learns
    appends: str = ""  # the scores of a linear model
    deviation: float = 2.0  # of each score, over √features


STAGES = {
    "none": Stages("none"),
    "standard": Stages("standard"),
    "minmax": Stages("minmax"),
    "rank": Stages("rank"),
    "discriminant": Stages("standard", appends="discriminant"),
    "log": Stages("log"),
    "logistic": Stages("log", appends="logistic"),
    "importance": Stages("rank", weighs=True),
    "importance_logistic": Stages("log", weighs=True, appends="logistic", deviation=1.0),
    "nca": Stages("log", maps=True),
}
SCALERS = tuple(STAGES)
TASKS = ("classification", "regression")
RIDGE = 1e-3
# A projection that explains less of its target's deviation than this is rounding noise.
LEAST_SIGNAL = 1e-9


class FeatureScaler(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Put features on comparable scales.

    Parameters
    ----------
    kind : str
        These treat each column alone: "none", "standard", "minmax", and

        - "rank": the share of training values below a value, counting equal ones as half;
        - "log": log(1 + (x − min) / (median − min)), standardised. If the median is the minimum, the
          deviation divides instead.

        These also learn from the target:

        - "discriminant" standardises, then appends the least-squares projection onto the target, or onto
          each class if there are three or more;
        - "logistic" appends to "log" the scores of a logistic or ridge regression;
        - "importance" stretches each column of "rank" by its importance in randomised trees;
        - "importance_logistic" stretches the columns of "log" so, then appends as "logistic" does;
        - "nca" maps "log" linearly, so that near rows have like targets.

        An appended score has the deviation 2√features (half that in "importance_logistic"), so it outweighs
        the columns, which refine it. From three classes on, logistic scores are divided by √(classes / 2).
        A stretch is by √(features × the column's share of the importance).
    task : {"classification", "regression"}
        How the target is read.
    random_state : int
        The seed of the trees and of NCA.
    """

    random_state = 0  # of a scaler that was saved without one

    def __init__(self, kind: str = "standard", task: str = "classification", random_state: int = 0) -> None:
        self.kind = kind
        self.task = task
        self.random_state = random_state

    def check_params(self) -> None:
        if self.kind not in SCALERS:
            raise unknown("scaler", self.kind, SCALERS)
        if self.task not in TASKS:
            raise unknown("task", self.task, TASKS)
        check_whole("random_state", self.random_state, 0)

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        self.check_params()
        if not self._needs_target():
            features = validate_data(self, X, **AS_KERNELS_NEED)
            return self.fit_rows(TrainingRows(features, np.zeros(len(features)), 0))
        if self.task == "regression":
            return self.fit_rows(TrainingRows(*regression_data(self, X, y), 0))
        features, classes, codes = classification_data(self, X, y)
        return self.fit_rows(TrainingRows(features, codes, len(classes)))

    def transform(self, X: ArrayLike) -> np.ndarray:
        return self.apply(new_rows(self, X))

    def fit_rows(self, rows: TrainingRows) -> Self:
        """`fit` without validation."""
        stages = STAGES[self.kind]
        self.n_features_in_ = rows.X.shape[1]
        scaled = rows
        if stages.each_column == "rank":
            self.sorted_columns_ = rows.X.T.copy()
            self.sorted_columns_.sort()
        elif stages.each_column == "log":
            (self.lowest_, self.knee_), scaled = rows.derived(_log_scale), rows.derived(_logged)
        if stages.each_column not in ("none", "rank"):
            spread = scaled.derived(column_ranges if stages.each_column == "minmax" else column_deviations)
            self.centre_, self.width_ = spread.centre, spread.width
        if stages.weighs:
            self.stretch_ = np.sqrt(self.n_features_in_ * importances(rows, self.random_state))
        if stages.maps:
            self.map_ = learn_map(self._sample(scaled), self.random_state)
        if stages.appends == "discriminant":
            self.directions_ = _discriminant_directions(rows)
        elif stages.appends:
            self.directions_ = _logistic_directions(self._sample(scaled)) * stages.deviation
        return self

    def apply(self, X: np.ndarray) -> np.ndarray:
        """`transform` without validation. A row's result does not depend on the rows beside it."""
        X, stages = np.ascontiguousarray(X, dtype=np.float64), STAGES[self.kind]
        X = self._scale(_logarithms(X, self.lowest_, self.knee_) if stages.each_column == "log" else X)
        if stages.maps:
            return project(X, self.map_).T.copy()
        if not stages.appends:
            return X
        # A matrix product would round a row differently according to its place in the batch.
        return np.column_stack([X, *((X * direction).sum(axis=1) for direction in self.directions_)])

    def undo(self, X: np.ndarray, inputs: np.ndarray) -> None:
        """Write to `inputs` the training rows that were scaled to X, as far as X tells."""
        stages, X = STAGES[self.kind], X[:, : inputs.shape[1]]
        if stages.maps:
            return
        if stages.weighs:
            X = X / np.where(self.stretch_ > 0, self.stretch_, np.nan)
        if stages.each_column == "rank":
            places = (np.nan_to_num(X) * self.sorted_columns_.shape[1]).astype(np.int64)
            X = np.where(np.isnan(X), np.nan, np.take_along_axis(self.sorted_columns_.T, places, axis=0))
        elif stages.each_column != "none":
            X = X * self.width_ + self.centre_
        if stages.each_column == "log":
            X = self.lowest_ + np.expm1(X) * np.where(np.isfinite(self.knee_), self.knee_, 0)
        inputs[:] = X

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        names, stages = super().get_feature_names_out(input_features), STAGES[self.kind]
        if stages.maps:
            return np.array([f"nca{i}" for i in range(len(self.map_))], dtype=object)
        added = len(self.directions_) if stages.appends else 0
        return np.array([*names, *(f"{stages.appends}{i}" for i in range(added))], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self._needs_target()
        return tags

    def _needs_target(self) -> bool:
        return self.kind in SCALERS and STAGES[self.kind].each_column != self.kind

    def _scale(self, X: np.ndarray) -> np.ndarray:
        """All that is done to each column, after any logarithm."""
        stages = STAGES[self.kind]
        if stages.each_column == "rank":
            ranks, places = X.T.copy(), np.empty((2, len(X)), np.uint64)
            _replace_with_mid_ranks(ranks, np.require(self.sorted_columns_, requirements=["C", "W"]), places)
            X = ranks.T.copy()
        elif stages.each_column != "none":
            X = (X - self.centre_) / self.width_
        return X * self.stretch_ if stages.weighs else X

    def _sample(self, rows: TrainingRows) -> TrainingRows:
        sample = rows.derived(bounded_sample)
        return TrainingRows(self._scale(sample.X), sample.y, rows.n_classes)


def _log_scale(rows: TrainingRows) -> tuple[np.ndarray, np.ndarray]:
    """Each column's lowest value, and its knee: how far above that the logarithm begins to bend."""
    ordered, spread = np.sort(rows.X, axis=0), rows.derived(column_deviations)
    median = ordered[(len(ordered) - 1) // 2] / 2 + ordered[len(ordered) // 2] / 2
    knee = median - ordered[0]
    knee = np.where(knee > ROUNDING * np.maximum(np.abs(median), spread.width), knee, spread.width)
    return ordered[0].copy(), np.where(spread.varies, knee, np.inf)


def _logarithms(X: np.ndarray, lowest: np.ndarray, knee: np.ndarray) -> np.ndarray:
    ratios = 1 + np.maximum(X - lowest, 0) / knee
    _take_logarithms(ratios.ravel(order="K"))  # a view, in either layout
    return ratios


@kernel(**BORROWING)
def _take_logarithms(values: np.ndarray) -> None:
    """NumPy's logarithm rounds differently with AVX-512, which would decide ties between neighbours."""
    for i in range(len(values)):
        values[i] = np.log(values[i])


def _logged(rows: TrainingRows) -> TrainingRows:
    return TrainingRows(_logarithms(rows.X, *rows.derived(_log_scale)), rows.y, rows.n_classes)


def _logistic_directions(rows: TrainingRows) -> np.ndarray:
    """The slopes of each score, scaled to give it the deviation √features; less if there are many."""
    slopes, intercepts = self_tuned_linear(rows.X, rows.y, rows.n_classes)
    slopes = slopes[np.isfinite(intercepts)]
    slopes = slopes if len(slopes) > 2 else slopes[-1:]
    deviations = project(rows.X, slopes).std(axis=1, keepdims=True)
    deviations[deviations <= LEAST_SIGNAL * (1 if rows.n_classes else rows.y.std())] = np.inf
    return slopes * np.sqrt(rows.X.shape[1] / max(len(slopes) / 2, 1)) / deviations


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


@kernel(**BORROWING)
def _replace_with_mid_ranks(columns: np.ndarray, sorted_columns: np.ndarray, places: np.ndarray) -> None:
    """Bisect for a whole column in step: with no branch to guess, it is far quicker than `searchsorted`."""
    n_values, n_known = columns.shape[1], sorted_columns.shape[1]
    below, up_to = places[0], places[1]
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

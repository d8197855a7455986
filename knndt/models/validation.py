"""scikit-learn's checks of an estimator's input, which take longer than growing a small tree.

So plain tables and targets, which would pass, are recognised here. All else goes to scikit-learn, for its
conversions and its errors.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

AS_KERNELS_NEED: dict[str, Any] = {"dtype": np.float64, "order": "C"}
NUMERIC = "fiub"  # NumPy's kinds
MOST_COUNTED = 2**12  # whole labels from 0 to here are counted, which is quicker than sorting them


class PlainTable(NamedTuple):
    values: np.ndarray
    names: list[str]  # empty if the columns have none


def classification_data(estimator: BaseEstimator, X: Any, y: Any) -> tuple[np.ndarray, ...]:
    """The features, the sorted classes, and each row's place among those."""
    table, labels = _plain_table(X), _plain_target(y)
    if table and len(labels) == len(table.values) and (encoded := _plain_classes(labels)):
        return _remembered(estimator, table), *encoded
    features, labels = validate_data(estimator, X, y, **AS_KERNELS_NEED)
    check_classification_targets(labels)
    classes, codes = np.unique(labels, return_inverse=True)
    return features, classes, codes.astype(np.int64)


def regression_data(estimator: BaseEstimator, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
    table, targets = _plain_table(X), _plain_target(y)
    if table and len(targets) == len(table.values) and _is_finite(targets):
        features = _remembered(estimator, table)
    else:
        features, targets = validate_data(estimator, X, y, y_numeric=True, **AS_KERNELS_NEED)
    return features, np.array(targets, np.float64)


def new_rows(estimator: BaseEstimator, X: Any) -> np.ndarray:
    """The rows that a fitted estimator is asked about."""
    table = _plain_table(X)
    if (
        table
        and table.values.shape[1] == getattr(estimator, "n_features_in_", None)
        and table.names == list(getattr(estimator, "feature_names_in_", ()))
    ):
        return table.values
    check_is_fitted(estimator)
    return validate_data(estimator, X, reset=False, **AS_KERNELS_NEED)


def _plain_table(X: Any) -> PlainTable | None:
    names: list[str] = []
    if type(X) is pd.DataFrame:
        names = [] if type(X.columns) is pd.RangeIndex else X.columns.tolist()
        if len(set(names)) < len(names) or not set(map(type, names)) <= {str}:
            return None
        if not all(isinstance(kind, np.dtype) and kind.kind in NUMERIC for kind in set(X.dtypes.tolist())):
            return None
        X = X.to_numpy(np.float64)
    if type(X) is not np.ndarray or X.ndim != 2 or not X.size or not _is_finite(X):
        return None
    return PlainTable(np.ascontiguousarray(X, np.float64), names)


def _plain_target(y: Any) -> np.ndarray:
    """Empty unless it is an array, or a column that is not of pandas's nullable numbers."""
    if type(y) is pd.Series and (isinstance(y.dtype, np.dtype) or y.dtype.kind == "O"):
        y = np.asarray(y)
    return y if type(y) is np.ndarray and y.ndim == 1 else np.empty(0)


def _plain_classes(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Of whole numbers or text, unless there are so many that scikit-learn would warn."""
    if labels.dtype.kind in NUMERIC and labels.min() >= 0 and labels.max() <= MOST_COUNTED:
        whole = labels.astype(np.int64)
        if labels.dtype.kind == "f" and (whole != labels).any():
            return None
        present = np.bincount(whole).nonzero()[0]
        classes = present.astype(labels.dtype)
        codes = whole if present[-1] < len(present) else present.searchsorted(whole)
    else:
        listed = labels.tolist()
        if labels.dtype.kind not in "iuU" and set(map(type, listed)) != {str}:
            return None
        places = {label: place for place, label in enumerate(sorted(set(listed)))}
        classes = np.array(list(places), labels.dtype)
        codes = np.fromiter(map(places.__getitem__, listed), np.int64, len(listed))
    return (classes, codes) if 2 * len(classes) <= len(labels) else None


def _is_finite(array: np.ndarray) -> bool:
    return array.dtype.kind in NUMERIC and array.itemsize <= 8 and bool(np.isfinite(array).all())


def _remembered(estimator: BaseEstimator, table: PlainTable) -> np.ndarray:
    estimator.n_features_in_ = table.values.shape[1]
    vars(estimator).pop("feature_names_in_", None)
    if table.names:
        estimator.feature_names_in_ = np.array(table.names, object)
    return table.values

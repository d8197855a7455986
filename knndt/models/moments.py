"""Column statistics for the scalers and the correlation weights. None depends on the order of the rows."""

from typing import NamedTuple

import numpy as np

from knndt.models.base import TrainingRows
from knndt.models.distinct import in_canonical_order

# Values this close, relative to their size, differ by rounding alone: 0.3 and 0.1 + 0.2, say.
ROUNDING = 4 * np.finfo(np.float64).eps


class Spread(NamedTuple):
    """`(X - centre) / width` scales the columns. A constant column has width 1."""

    centre: np.ndarray
    width: np.ndarray
    varies: np.ndarray


def column_ranges(rows: TrainingRows) -> Spread:
    return _ranges(rows.X)


def column_deviations(rows: TrainingRows) -> Spread:
    return _deviations(rows.derived(in_canonical_order).X)


def standardised(rows: TrainingRows) -> np.ndarray:
    """The features in canonical order, with mean 0 and deviation 1. Constant columns are exactly 0."""
    return _standardise(rows.derived(in_canonical_order).X, rows.derived(column_deviations))


def standardised_target(rows: TrainingRows) -> np.ndarray:
    """The target as one column, in the order of `standardised`."""
    return standard_scores(rows.derived(in_canonical_order).y)[:, None]


def standard_scores(values: np.ndarray) -> np.ndarray:
    """Of values that are in a fixed order already."""
    column = values.astype(np.float64)[:, None]
    return _standardise(column, _deviations(column))[:, 0]


def correlations(rows: TrainingRows) -> np.ndarray:
    """Each feature's absolute correlation with the target; for classes, the correlation ratio."""
    features = standardised(rows)
    if not rows.n_classes:
        return np.abs((features * standardised_target(rows)).mean(axis=0))
    labels = rows.derived(in_canonical_order).y
    between = np.zeros(features.shape[1])
    for label in np.flatnonzero(np.bincount(labels)):
        members = features[labels == label]
        between += members.sum(axis=0) ** 2 / len(members)
    return np.sqrt(between / len(labels))


def _ranges(X: np.ndarray) -> Spread:
    low, high = X.min(axis=0), X.max(axis=0)
    varies = high - low > ROUNDING * np.abs(high)
    return Spread(low, np.where(varies, high - low, 1.0), varies)


def _deviations(X: np.ndarray) -> Spread:
    # Working in 0..1 keeps the squares of very large and very small values in range.
    low, width, varies = _ranges(X)
    unit = (X - low) / width
    mean = np.einsum("ij->j", unit) / len(X)
    unit -= mean
    deviation = np.sqrt(np.einsum("ij,ij->j", unit, unit) / len(X))
    return Spread(low + mean * width, np.where(varies, deviation * width, 1.0), varies)


def _standardise(X: np.ndarray, spread: Spread) -> np.ndarray:
    return (X - spread.centre) / np.where(spread.varies, spread.width, np.inf)

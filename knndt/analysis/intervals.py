"""Approximate 95% intervals and tests for a score, or for a paired difference of scores."""

from math import isfinite

import numpy as np
from numpy.typing import ArrayLike

from knndt.metric_names import METRICS
from knndt.records.results import Estimate
from knndt.records.study import Protocol
from knndt.search.variance import corrected_standard_error

TAIL = 0.025


def estimate(value: float, samples: ArrayLike, protocol: Protocol, folds: int | None = None) -> Estimate:
    """`samples` are the outer folds' values or, for a single split, the bootstrap's."""
    samples = np.asarray(samples)
    if protocol.outer_splits == 1:
        low, high = np.quantile(samples, [TAIL, 1 - TAIL])
        return Estimate(value=value, low=min(low, value), high=max(high, value))
    from scipy.special import stdtrit  # slow to import, and reading a stored interval does not need it

    margin = stdtrit(len(samples) - 1, 1 - TAIL) * corrected_standard_error(
        samples, protocol.test_share, folds
    )
    return Estimate(value=value, low=value - margin, high=value + margin)


def score_estimate(metric: str, value: float, samples: ArrayLike, protocol: Protocol, cases: int) -> Estimate:
    """The final model's score, within the values that `metric` can take.

    Only one repeat's folds count: more repeats steady the mean, but bring it no nearer to the one model that
    is refitted. Scores near 0 or 1 have little spread to go by, so no side is shorter than the exact bound
    for seeing no miss in `cases`.
    """
    bounds, raw = METRICS[metric], estimate(value, samples, protocol, protocol.folds)
    least = 1 - TAIL ** (1 / cases) if isfinite(bounds.high - bounds.low) else 0
    low, high = min(raw.low, value - least), max(raw.high, value + least)
    return Estimate(value=value, low=max(low, bounds.low), high=min(high, bounds.high))


def excludes_zero(change: Estimate) -> bool:
    return change.low > 0 or change.high < 0

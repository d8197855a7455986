"""Approximate 95% intervals and tests for a score, or for a paired difference of scores."""

import numpy as np
from numpy.typing import ArrayLike

from knndt.metric_names import METRICS
from knndt.records import Estimate, Protocol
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
    is refitted. A perfect score has no spread to go by, so it gets the exact bound for no miss in `cases`.
    """
    bounds, raw = METRICS[metric], estimate(value, samples, protocol, protocol.folds)
    low = TAIL ** (1 / cases) if value == 1 == bounds.high else max(raw.low, bounds.low)
    return Estimate(value=value, low=low, high=min(raw.high, bounds.high))


def excludes_zero(change: Estimate) -> bool:
    return change.low > 0 or change.high < 0

"""Approximate 95% intervals and tests for a score, or for a paired difference of scores."""

import numpy as np
from numpy.typing import ArrayLike

from knndt.metric_names import METRICS
from knndt.records import Estimate, Protocol
from knndt.search.variance import corrected_standard_error

LEVEL = 0.95


def estimate(value: float, samples: ArrayLike, protocol: Protocol) -> Estimate:
    """`samples` are the outer folds' values or, for a single split, the bootstrap's."""
    samples = np.asarray(samples)
    tail = (1 - LEVEL) / 2
    if protocol.outer_splits == 1:
        low, high = np.quantile(samples, [tail, 1 - tail])
        return Estimate(value=value, low=min(low, value), high=max(high, value))
    from scipy.special import stdtrit  # slow to import, and reading a stored interval does not need it

    margin = stdtrit(len(samples) - 1, 1 - tail) * corrected_standard_error(samples, protocol.test_share)
    return Estimate(value=value, low=value - margin, high=value + margin)


def score_estimate(metric: str, value: float, samples: ArrayLike, protocol: Protocol) -> Estimate:
    """An estimate whose interval stays within the values that `metric` can take."""
    bounds, raw = METRICS[metric], estimate(value, samples, protocol)
    return Estimate(value=value, low=max(raw.low, bounds.low), high=min(raw.high, bounds.high))


def excludes_zero(change: Estimate) -> bool:
    return change.low > 0 or change.high < 0

"""Logistic regression of an outcome on the log odds of its predicted risk.

It is plain NumPy, which Numba can also compile.
"""

import numpy as np

CLIP = 0.001  # trees and neighbours predict exactly 0 and 1, whose log odds are infinite
MOST_STEPS = 50


def log_odds(risks: np.ndarray) -> np.ndarray:
    clipped = risks.clip(CLIP, 1 - CLIP)
    return np.log(clipped / (1 - clipped))


def fit_line(x: np.ndarray, y: np.ndarray, free_slope: bool) -> tuple[float, float]:
    """The intercept and slope of greatest likelihood, by Newton's method; NaN where there are none."""
    intercept, slope = 0.0, 0.0 if free_slope else 1.0
    for _ in range(MOST_STEPS):
        fitted = 1 / (1 + np.exp(-np.minimum(np.maximum(intercept + slope * x, -40.0), 40.0)))
        weights, errors = fitted * (1 - fitted), y - fitted
        total = weights.sum()
        centre = (weights * x).sum() / total if total > 0 else 0.0
        spread = (weights * (x - centre) ** 2).sum()
        if total < 1e-9 or (free_slope and spread < 1e-9):
            break
        turn = (errors * (x - centre)).sum() / spread if free_slope else 0.0
        lift = errors.sum() / total
        damping = max(abs(lift) / 2, abs(turn) / 2, 1.0)  # a long step can overshoot for ever
        intercept, slope = intercept + (lift - turn * centre) / damping, slope + turn / damping
        if max(abs(lift), abs(turn)) < 1e-8:
            return intercept, slope
    return np.nan, np.nan

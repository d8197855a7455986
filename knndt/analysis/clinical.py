"""What a predicted risk is worth in a decision: its calibration and its net benefit."""

import numpy as np

from knndt.models.calibration import fit_line, log_odds
from knndt.records.results import Estimate, HeldOut

Z = 1.96


def calibration(held: HeldOut, positive: int) -> dict[str, Estimate]:
    """The intercept, the slope and observed : expected, as far as the predictions define them."""
    risks, has = held.predictions[:, positive], (held.truth == positive).astype(np.float64)
    if positive < 0 or np.ptp(has) == 0:
        return {}

    def around(value: float, influence: np.ndarray) -> tuple[float, float, float]:
        """A sandwich interval. A group's rows, in every repeat, count as one."""
        margin = Z * np.linalg.norm(np.bincount(held.groups, influence)) * np.sqrt(held.design_effect)
        return value, value - margin, value + margin

    odds, found = log_odds(risks), {}
    for name, free_slope in (("calibration_intercept", False), ("calibration_slope", True)):
        intercept, slope = fit_line(odds, has, free_slope)
        if not np.isnan(intercept):
            fitted = 1 / (1 + np.exp(-(intercept + slope * odds).clip(-40, 40)))
            weights = fitted * (1 - fitted)
            lever = odds - np.average(odds, weights=weights) if free_slope else np.ones(len(odds))
            found[name] = around(
                slope if free_slope else intercept, (has - fitted) * lever / (weights @ lever**2)
            )
    if risks.sum() > 0:
        logarithm = around(np.log(has.sum() / risks.sum()), has / has.sum() - risks / risks.sum())
        found["observed_expected"] = tuple(np.exp(logarithm))
    return {name: Estimate(value=value, low=low, high=high) for name, (value, low, high) in found.items()}


def net_benefit(risks: np.ndarray, has: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """True positives per row, less the false ones at the odds of the threshold."""
    true, false = (len(own) - np.searchsorted(np.sort(own), thresholds) for own in (risks[has], risks[~has]))
    return (true - false * thresholds / (1 - thresholds)) / len(risks)


def reliability(probabilities: np.ndarray, has: np.ndarray, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean probability and the observed share, in bins of about equal size."""
    count = int(np.clip(rows // 20, 3, 10))
    edges = np.unique(np.quantile(probabilities, np.arange(1, count) / count))
    # A value that fills a quantile, as trees' often do, gets a bin of its own.
    crowded = edges[[np.mean(probabilities == edge) >= 1 / count for edge in edges]]
    bins = np.searchsorted(edges, probabilities) + np.searchsorted(crowded, probabilities, side="right")
    _, bins, sizes = np.unique(bins, return_inverse=True, return_counts=True)
    return np.bincount(bins, probabilities) / sizes, np.bincount(bins, has) / sizes

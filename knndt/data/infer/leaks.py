"""Columns that tell the target too well."""

import numpy as np

from knndt.data.infer.target import Target

_ROWS_SEEN = 5000
_FEWEST_ROWS = 20


def gives_target_away(values: np.ndarray, target: Target) -> bool:
    """Whether rows that are next to each other by `values` nearly always share their target."""
    if len(values) < _FEWEST_ROWS:
        return False
    # Shuffled, so that a file sorted by class does not order the ties.
    rows = np.random.default_rng(0).permutation(len(values))[:_ROWS_SEEN]
    rows = rows[np.argsort(values[rows], kind="stable")]
    differences = _differences(target, rows[:-1], rows[1:])
    if target.task == "regression":
        return differences.mean() < 0.02 * _by_chance(target)
    unavoidable = len(target.labels) - 1
    expected = _by_chance(target) * len(rows)
    return expected > 5 * unavoidable and differences.sum() - unavoidable < 0.05 * expected


def fixes_target(codes: np.ndarray, target: Target) -> bool:
    """Whether rows with the same code nearly always share their target, as one patient's rows do."""
    rows = np.argsort(codes, kind="stable")
    same = (codes[rows[:-1]] == codes[rows[1:]]) & (codes[rows[1:]] >= 0)
    expected = _by_chance(target) * same.sum()
    enough = same.sum() >= 10 and (target.task == "regression" or expected >= 5)
    return bool(enough and _differences(target, rows[:-1][same], rows[1:][same]).sum() < 0.1 * expected)


def jumps_between(codes: np.ndarray, target: Target) -> bool:
    """Whether the target changes freely from one code to the next, as it would not along a measurement."""
    present, rows = np.unique(codes, return_index=True)
    rows = rows[present >= 0]
    return bool(_differences(target, rows[:-1], rows[1:]).mean() > 0.5 * _by_chance(target))


def _differences(target: Target, these: np.ndarray, those: np.ndarray) -> np.ndarray:
    steps = target.values[these] - target.values[those]
    return steps**2 if target.task == "regression" else steps != 0


def _by_chance(target: Target) -> float:
    """The mean difference between two rows drawn at random."""
    if target.task == "regression":
        return float(2 * target.values.var())
    return float(1 - ((np.bincount(target.values) / len(target.values)) ** 2).sum())

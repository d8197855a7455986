"""Which rows must stay in one fold: a group's rows, and copies of a row."""

import numpy as np
import pandas as pd

# Bounds on the equal rows that independent columns would give a row, on average. See `first_copies`.
VERY_RARE, RARE = 0.1, 1.0
LEAST_COPIED = 0.1  # copies per row, beyond chance


def first_copies(features: np.ndarray) -> np.ndarray:
    """For each row, the first row that it is a copy of: itself, if it is none.

    A repeat of a very rare row is a copy. So is that of a rare row, in a table that is widely copied.
    """
    n = len(features)
    pattern, log_chance = np.zeros(n, dtype=np.int64), np.zeros(n)
    for column in features.T:
        codes, values = pd.factorize(column, use_na_sentinel=False)
        log_chance += np.log(np.bincount(codes) / n)[codes]
        pattern, patterns = pd.factorize(pattern * len(values) + codes)
        if len(patterns) == n:
            return np.arange(n)
    _, first, sizes = np.unique(pattern, return_index=True, return_counts=True)
    by_chance = (n - 1) * np.exp(log_chance)
    # Copying strikes any row. Columns that go together make only the likelier rows repeat.
    oddest = by_chance <= np.quantile(by_chance, 0.25)
    pairs, expected = (sizes[pattern][oddest] - 1).sum() / 2, by_chance[oddest].sum() / 2
    widely_copied = pairs - expected > LEAST_COPIED * oddest.sum() / 2 + 3 * np.sqrt(expected)
    bound = RARE if widely_copied else VERY_RARE
    return np.where(by_chance < bound, first[pattern], np.arange(n))


def joint_groups(copied_from: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """A code per row. Rows that are linked by a group or by copying share it."""
    if groups is None:
        return np.unique(copied_from, return_inverse=True)[1]
    rows = np.arange(len(copied_from))
    return linked(len(rows), np.tile(rows, 2), np.concatenate([copied_from, first_rows(groups)]))


def linked(count: int, these: np.ndarray, those: np.ndarray) -> np.ndarray:
    """A code for each of `count` rows, which those joined by a chain of links share."""
    # SciPy is slow to import, and most tables are described without it.
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(these)), (these, those)), shape=(count, count))
    return connected_components(links, directed=False)[1].astype(np.int64)


def first_rows(values: np.ndarray) -> np.ndarray:
    """For each row, the first with the same value or values."""
    pattern = np.zeros(len(values), np.int64)
    for column in values.T if values.ndim > 1 else [values]:
        codes, distinct = pd.factorize(column, use_na_sentinel=False)
        pattern, patterns = pd.factorize(pattern * len(distinct) + codes)
        if len(patterns) == len(values):
            break
    return np.unique(pattern, return_index=True)[1][pattern]

"""Which rows must stay in one fold: a group's rows, and copies of a row."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

# A repeated row is a copy if independent columns would give it fewer twins than this, on average.
MOST_TWINS_BY_CHANCE = 0.1


def first_copies(features: np.ndarray) -> np.ndarray:
    """For each row, the first row that it is a copy of: itself, if it is none."""
    n = len(features)
    pattern, log_chance = np.zeros(n, dtype=np.int64), np.zeros(n)
    for column in features.T:
        codes, values = pd.factorize(column, use_na_sentinel=False)
        log_chance += np.log(np.bincount(codes) / n)[codes]
        pattern, patterns = pd.factorize(pattern * len(values) + codes)
        if len(patterns) == n:
            return np.arange(n)
    first = np.unique(pattern, return_index=True)[1][pattern]
    return np.where((n - 1) * np.exp(log_chance) < MOST_TWINS_BY_CHANCE, first, np.arange(n))


def bundles(copied_from: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """A code per row. Rows that are linked by a group or by copying share it."""
    rows = np.arange(len(copied_from))
    first_of_group = rows
    if groups is not None:
        _, first, codes = np.unique(groups, return_index=True, return_inverse=True)
        first_of_group = first[codes]
    ends = (np.tile(rows, 2), np.concatenate([copied_from, first_of_group]))
    links = coo_array((np.ones(2 * len(rows)), ends), shape=(len(rows), len(rows)))
    return connected_components(links, directed=False)[1].astype(np.int64)

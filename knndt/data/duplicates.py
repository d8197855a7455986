"""Which rows must stay in one fold: a group's rows, and duplicates."""

import numpy as np
import pandas as pd

# Bounds on the equal rows that independent columns would give a row, on average. See `first_duplicates`.
VERY_RARE, RARE = 0.1, 1.0
LEAST_DUPLICATED = 0.1  # duplicates per row, beyond chance


def first_duplicates(features: np.ndarray) -> np.ndarray:
    """For each row, the first row that it duplicates: itself, if it is the first.

    With a few yes/no columns, different patients have equal rows by chance, and those are no duplicates. So a
    repeat counts only if the row is very rare; or if it is rare, and the table is widely duplicated.
    """
    first, own = first_rows(features), np.arange(len(features))
    if (first == own).all():
        return own
    log_chance = np.zeros(len(own))
    for column in features.T:
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        log_chance += np.log(np.bincount(codes) / len(own))[codes]
    by_chance = (len(own) - 1) * np.exp(log_chance)
    # Duplication strikes any row, while correlated columns make only the likelier rows repeat.
    rarest = by_chance <= np.quantile(by_chance, 0.25)
    pairs, expected = (np.bincount(first)[first][rarest] - 1).sum() / 2, by_chance[rarest].sum() / 2
    is_widely_duplicated = pairs - expected > LEAST_DUPLICATED * rarest.sum() / 2 + 3 * np.sqrt(expected)
    return np.where(by_chance < (RARE if is_widely_duplicated else VERY_RARE), first, own)


def joint_groups(duplicate_of: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """A code per row. Rows that are linked by a group or as duplicates share it."""
    if groups is None:
        return np.unique(duplicate_of, return_inverse=True)[1]
    rows = np.arange(len(duplicate_of))
    return linked(len(rows), np.tile(rows, 2), np.concatenate([duplicate_of, first_rows(groups)]))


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

"""Training rows in an order that their values alone decide.

Floating-point sums depend on the order of their terms. Summing in this order makes every statistic and vote
the same, to the last bit, however the rows were shuffled.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from knndt.models.base import TrainingRows


class DistinctRows(NamedTuple):
    """Training rows with their copies merged. In classification, copies must share their class too."""

    points: np.ndarray
    counts: np.ndarray  # how many rows each point stands for
    columns: np.ndarray  # the column of the prediction that it votes in: its class, or 0
    amounts: np.ndarray  # what its rows add to that column: their count, or the sum of their targets


def in_canonical_order(rows: TrainingRows) -> TrainingRows:
    """The same rows sorted by a hash of their features, then by target, so that copies are adjacent."""
    hashes = _hash_rows((rows.X + 0.0).view(np.uint64))  # adding 0 turns -0.0 into 0.0
    order = np.argsort(hashes)
    copies = hashes[order[1:]] == hashes[order[:-1]]
    if copies.any():
        order = np.lexsort((rows.y, hashes))
    return TrainingRows(rows.X.take(order, axis=0), rows.y[order], rows.n_classes)


def distinct_rows(rows: TrainingRows) -> DistinctRows:
    ordered = rows.derived(in_canonical_order)
    columns = ordered.y if rows.n_classes else np.zeros(len(ordered.y), np.int64)
    amounts = np.ones(len(ordered.y)) if rows.n_classes else ordered.y
    differs = (ordered.X[1:] != ordered.X[:-1]).any(axis=1) | (columns[1:] != columns[:-1])
    edges = np.flatnonzero(np.concatenate(([True], differs, [True])))
    firsts = edges[:-1]
    return DistinctRows(
        ordered.X.take(firsts, axis=0), edges[1:] - firsts, columns[firsts], np.add.reduceat(amounts, firsts)
    )


@njit(cache=True, nogil=True)
def _hash_rows(bits: np.ndarray) -> np.ndarray:
    hashes = np.empty(len(bits), np.uint64)
    for i in range(len(bits)):
        state = np.uint64(1)
        for f in range(bits.shape[1]):
            # Round numbers differ only in their high bits, which a product alone never carries down.
            state ^= bits[i, f]
            state = (state ^ (state >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
            state = (state ^ (state >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
        hashes[i] = state
    return hashes

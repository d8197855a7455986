"""Training rows in an order that their values alone decide.

Floating-point sums depend on the order of their terms. Summing in this order makes every statistic and vote
the same, to the last bit, however the rows were shuffled.
"""

from typing import NamedTuple

import numpy as np

from knndt.kernels import BORROWING, kernel
from knndt.models.base import TrainingRows, read_only
from knndt.models.knn.screening import arrange_in_tiles


class DistinctRows(NamedTuple):
    """Training rows with their copies merged. In classification, copies must share their class too."""

    points: np.ndarray
    counts: np.ndarray  # how many rows each point stands for
    columns: np.ndarray  # the column of the prediction that it votes in: its class, or 0
    amounts: np.ndarray  # what its rows add to that column: their count, or the sum of their targets


def in_canonical_order(rows: TrainingRows) -> TrainingRows:
    order, _ = rows.derived(_hash_order)
    return TrainingRows(rows.X.take(order, axis=0), rows.y[order], rows.n_classes)


def distinct_rows(rows: TrainingRows) -> DistinctRows:
    """The distinct rows, arranged for the neighbour search."""
    order, repeats = rows.derived(_hash_order)
    y = rows.y[order]
    columns, amounts = (y, np.ones(len(y))) if rows.n_classes else (np.zeros(len(y), np.int64), y)
    is_edge = np.ones(len(y) + 1, bool)
    is_edge[repeats] = columns[repeats] != columns[repeats - 1]
    is_edge[repeats] |= (rows.X[order[repeats]] != rows.X[order[repeats - 1]]).any(axis=1)
    edges = np.flatnonzero(is_edge)
    firsts = edges[:-1]
    counts, amounts = edges[1:] - firsts, np.add.reduceat(amounts, firsts)
    tiled = arrange_in_tiles(rows.X, order[firsts])
    firsts = firsts[tiled]
    return DistinctRows(rows.X.take(order[firsts], axis=0), counts[tiled], columns[firsts], amounts[tiled])


def _hash_order(rows: TrainingRows) -> tuple[np.ndarray, np.ndarray]:
    """The order by a hash of the features, then by target; and the places in it where a hash repeats."""
    bits = read_only(rows.X).view(np.uint64)
    hashes = np.empty(len(bits), np.uint64)
    _fill_hashes(bits, hashes)
    order = hashes.argsort()
    ascending = hashes[order]
    is_repeat = np.zeros(len(order) + 1, bool)
    np.equal(ascending[1:], ascending[:-1], out=is_repeat[1:-1])
    if len(tied := (is_repeat[:-1] | is_repeat[1:]).nonzero()[0]):
        copies = order[tied]
        order[tied] = copies[np.lexsort((copies, rows.y[copies], ascending[tied]))]
    return order, is_repeat.nonzero()[0]


@kernel(**BORROWING)
def _fill_hashes(bits: np.ndarray, hashes: np.ndarray) -> None:
    """Sum a scrambled form of each cell, salted with its column."""
    odd, other_odd = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xBF58476D1CE4E5B9)
    minus_zero, half = np.uint64(1 << 63), np.uint64(32)
    for i in range(len(bits)):
        total = np.uint64(0)
        for f in range(bits.shape[1]):
            cell = (np.uint64(0) if bits[i, f] == minus_zero else bits[i, f]) + np.uint64(f) * odd
            # Round numbers differ only in their high bits, which a product alone never carries down.
            cell = (cell ^ (cell >> half)) * other_odd
            cell = (cell ^ (cell >> half)) * odd
            total += cell ^ (cell >> half)
        hashes[i] = total

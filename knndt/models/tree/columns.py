"""The training columns, arranged once for every tree that is grown on them.

A column of many values is sorted. A column of few is binned: a node counts its rows into the bins, which is
cheaper than keeping them in order. The commonest value gets no bin, so a one-hot column costs only its ones.
With the values 1, 2, 3, 4, 5, of which 3 is the commonest, each of the four bins stands for one split:

    bin of     1      2       4       5
    split      x ≤ 1  x ≤ 2   x ≤ 3   x ≤ 4
    its side   {1}    {1, 2}  {4, 5}  {5}

A sorted column is *sparse* if half its rows share its lowest value. Their sums follow from those of the
others, so the tree never looks at which rows they are.
"""

from typing import NamedTuple

import numpy as np

from knndt.kernels import BORROWING, inlined, kernel
from knndt.models.base import TrainingRows, read_only
from knndt.models.tree.levels import survey

# An entry of a sorted column is a key above a row number. A value that rows share is keyed by its rank;
# any other has a negative key that stands for its row's class. So a good split falls where the key changes.
# Ranks count from 1, but from 0 in a sparse column.
KEY_SHIFT = 32
ROW = 2**KEY_SHIFT - 1
COLUMNS_AT_ONCE = 32  # bounds the memory that sorting takes
SPARE_BINS = 4


class Columns(NamedTuple):
    entries: np.ndarray  # (sorted columns + 1, rows); the last line lists the rows as they came
    row_starts: np.ndarray  # where each row's bins start in `row_bins`
    row_bins: np.ndarray  # in fours. One to four spare bins, numbered after the real ones, end each row's.
    spans: np.ndarray  # (bins, 2): the range of bins that make up the side of each bin's split
    cuts: np.ndarray  # per bin: the largest value that its split sends left
    features: np.ndarray  # of each bin, then of each sorted column


def arrange(rows: TrainingRows) -> Columns:
    X = read_only(rows.X)
    n_rows, (levels, binned, unbinned, n_bins, n_cells) = len(X), survey(X)
    columns = Columns(
        _sorted_entries(rows, X, unbinned),
        np.empty(n_rows, np.int64),
        np.empty(n_cells + SPARE_BINS * n_rows, np.uint32),
        np.empty((n_bins, 2), np.uint32),
        np.empty(n_bins),
        np.empty(n_bins + len(unbinned), np.int64),
    )
    columns.features[n_bins:] = unbinned
    _fill_bins(*levels, binned, *columns[1:])
    return columns


def _sorted_entries(rows: TrainingRows, X: np.ndarray, features: np.ndarray) -> np.ndarray:
    """`sort` is several times faster than `argsort`, so each value's last bits make way for its row."""
    entries = np.empty((len(features) + 1, len(X)), np.int64)
    entries[-1], row_mask = np.arange(len(X)), 2 ** len(X).bit_length() - 1
    labels = read_only(rows.y if rows.n_classes else entries[-1], np.int64)
    for start in range(0, len(features), COLUMNS_AT_ONCE):
        some = features[start : start + COLUMNS_AT_ONCE]
        values, part = np.empty((len(some), len(X))), entries[start : start + len(some)]
        _pack(X, some, row_mask, values, part)
        part.sort()
        if not _add_keys(values, labels, row_mask, part):  # the last bits did matter
            part[:] = values.argsort()
            _add_keys(values, labels, row_mask, part)
    return entries


@kernel(**BORROWING)
def _pack(X: np.ndarray, features: np.ndarray, row_mask: int, values: np.ndarray, packed: np.ndarray) -> None:
    """Copy the columns to `values`, and to `packed` as integers in the same order, which end in the row."""
    for row in range(len(X)):
        for line in range(len(features)):
            values[line, row] = X[row, np.uint64(features[line])] + 0.0  # turns -0.0 into 0.0
    for line in range(len(features)):
        for row in range(len(X)):
            bits = np.float64(values[line, row]).view(np.int64)
            packed[line, row] = (bits ^ (bits >> 63 & 2**63 - 1)) & ~row_mask | row


@kernel(**BORROWING)
def _add_keys(values: np.ndarray, labels: np.ndarray, row_mask: int, entries: np.ndarray) -> bool:
    """Put keys above the rows that `entries` end in. Returns whether their values did ascend."""
    n_rows, descents = len(labels), 0
    for line in range(len(values)):
        lowest = values[line, entries[line, 0] & row_mask]
        rank, is_first = np.int64(values[line, entries[line, n_rows // 2] & row_mask] != lowest), True
        for i in range(n_rows):
            row = entries[line, i] & row_mask & ROW
            following = values[line, entries[line, i + 1] & row_mask & ROW] if i + 1 < n_rows else np.inf
            is_last, lone_key = values[line, row] != following, ~labels[row]
            descents += values[line, row] > following
            entries[line, i] = (rank + (lone_key - rank) * (is_first & is_last)) << KEY_SHIFT | row
            rank, is_first = rank + is_last, is_last
    return descents == 0


@kernel(**BORROWING)
def _fill_bins(
    counts: np.ndarray,
    commonest: np.ndarray,
    values: np.ndarray,
    bins: np.ndarray,
    cells: np.ndarray,
    binned: np.ndarray,
    row_starts: np.ndarray,
    row_bins: np.ndarray,
    spans: np.ndarray,
    cuts: np.ndarray,
    features: np.ndarray,
) -> None:
    """Lay the bins out, noting each level's in `bins`, then list those of each row."""
    first = 0
    for place in range(len(binned)):
        column = binned[place]
        known, stop = values[column], first + counts[column] - 1
        for level in range(counts[column]):
            rank = first
            for other in range(counts[column]):
                rank += known[other] < known[level]
            if rank < stop:
                cuts[rank], features[rank] = known[level], column
            if level == commonest[column]:
                bins[column, level] = -1
            elif known[level] < known[commonest[column]]:
                bins[column, level], spans[rank, 0], spans[rank, 1] = rank, first, rank + 1
            else:
                bins[column, level], spans[rank - 1, 0], spans[rank - 1, 1] = rank - 1, rank - 1, stop
        first = stop
    filled = 0
    for row in range(len(row_starts)):
        row_starts[row] = filled
        for place in range(len(binned)):
            column = np.uint64(binned[place])
            b = bins[column, cells[column, row]]
            row_bins[np.uint64(filled)] = b
            filled += b >= 0
        for spare in range(SPARE_BINS):
            row_bins[np.uint64(filled + spare)] = len(cuts) + spare
        filled = (filled + SPARE_BINS) & -SPARE_BINS


@inlined
def count_lowest(column: np.ndarray) -> int:
    """How many of a node's entries hold the lowest value of a sparse column. In any other column, 0."""
    low, span = 0, len(column) if column[0] >> KEY_SHIFT == 0 else 0
    while span:
        half = (span + 1) >> 1
        low += half * (column[np.uint64(low + half - 1)] >> KEY_SHIFT == 0)
        span -= half
    return low

"""The training columns, arranged once for every tree that is grown on them.

A column of many values is sorted. A column of few is binned: a node counts its rows into the bins, which is
cheaper than keeping them in order. The commonest value gets no bin, so a one-hot column costs only its ones.
With the values 1, 2, 3, 4, 5, of which 3 is the commonest, each of the four bins stands for one split:

    bin of     1      2       4       5
    split      x ≤ 1  x ≤ 2   x ≤ 3   x ≤ 4
    its side   {1}    {1, 2}  {4, 5}  {5}
"""

from typing import NamedTuple

import numpy as np

from knndt.kernels import kernel
from knndt.models.base import TrainingRows, read_only
from knndt.models.tree.costs import KERNEL

MOST_BINNED_VALUES = 32
# An entry of a sorted column is a key above a row number. A value that rows share is keyed by its rank;
# any other has a negative key that stands for its row's class. So a good split falls where the key changes.
KEY_SHIFT = 32
ROW = 2**KEY_SHIFT - 1
COLUMNS_AT_ONCE = 32  # bounds the memory that sorting takes
HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio


class Columns(NamedTuple):
    entries: np.ndarray  # (sorted columns + 1, rows); the last line lists the rows as they came
    row_starts: np.ndarray  # where each row's bins start in `row_bins`
    row_bins: np.ndarray
    spans: np.ndarray  # (bins, 2): the range of bins that make up the side of each bin's split
    cuts: np.ndarray  # per bin: the largest value that its split sends left
    features: np.ndarray  # of each bin, then of each sorted column


class FewValues(NamedTuple):
    """Each column's distinct values, numbered as they appear, until there are too many to bin."""

    counts: np.ndarray  # per column
    values: np.ndarray  # (levels, columns)
    sizes: np.ndarray  # (levels, columns): how many rows hold the value
    cells: np.ndarray  # (rows, columns): the cell's level


def arrange(rows: TrainingRows) -> Columns:
    X = read_only(rows.X)
    n_rows, n_columns = X.shape
    shape = (MOST_BINNED_VALUES + 1, n_columns)
    levels = FewValues(
        np.zeros(n_columns, np.int64),
        np.full(shape, np.inf),
        np.zeros(shape, np.int64),
        np.empty(X.shape, np.uint8),
    )
    _find_levels(X, np.zeros((256, n_columns), np.uint8), levels)
    is_binned = levels.counts <= MOST_BINNED_VALUES
    binned, unbinned = is_binned.nonzero()[0], (~is_binned).nonzero()[0]
    features = binned.repeat(levels.counts[binned] - 1)
    n_cells = (n_rows - levels.sizes.max(axis=0))[binned].sum()
    columns = Columns(
        entries=_sorted_entries(rows, unbinned),
        row_starts=np.zeros(n_rows + 1, np.int64),
        row_bins=np.empty(n_cells + 1, np.uint32),
        spans=np.empty((len(features), 2), np.uint32),
        cuts=np.empty(len(features)),
        features=np.concatenate([features, unbinned]),
    )
    order = levels.values.T[binned].argsort()
    _fill_bins(levels, binned, order, levels.sizes.argmax(axis=0), np.empty(shape, np.int64), columns)
    return columns


def _sorted_entries(rows: TrainingRows, features: np.ndarray) -> np.ndarray:
    entries = np.empty((len(features) + 1, len(rows.X)), np.int64)
    entries[-1] = np.arange(len(rows.X))
    lone_keys = ~(rows.y.astype(np.int64) if rows.n_classes else entries[-1])
    for start in range(0, len(features), COLUMNS_AT_ONCE):
        values = np.ascontiguousarray(rows.X.T[features[start : start + COLUMNS_AT_ONCE]], np.float64)
        _add_keys(values, values.argsort(), lone_keys, entries[start:])
    return entries


@kernel(**KERNEL)
def _add_keys(values: np.ndarray, order: np.ndarray, lone_keys: np.ndarray, entries: np.ndarray) -> None:
    n_rows = len(lone_keys)
    for line in range(len(values)):
        rank, is_first = 0, True
        for i in range(n_rows):
            row = order[line, i] & ROW
            is_last = i + 1 == n_rows or values[line, row] != values[line, order[line, i + 1] & ROW]
            lone_key = lone_keys[row]
            entries[line, i] = (lone_key if is_first & is_last else rank) << KEY_SHIFT | row
            rank, is_first = rank + is_last, is_last


@kernel(**KERNEL)
def _find_levels(X: np.ndarray, slots: np.ndarray, levels: FewValues) -> None:
    """`slots` is an open hash table per column, which holds a level plus one."""
    counts, values = levels.counts, levels.values
    for row in range(len(X)):
        for column in range(X.shape[1]):
            if counts[column] > MOST_BINNED_VALUES:
                continue
            value = np.float64(X[row, column] + 0.0)  # the addition turns -0.0 into 0.0
            slot = np.uint8(value.view(np.uint64) * HASH_FACTOR >> np.uint64(56))
            while slots[slot, column] and values[np.uint8(slots[slot, column] - 1), column] != value:
                slot = np.uint8(slot + 1)
            if not slots[slot, column]:
                values[counts[column], column] = value
                counts[column] += 1
                slots[slot, column] = counts[column]
            level = np.uint8(slots[slot, column] - 1)
            levels.cells[row, column] = level
            levels.sizes[level, column] += 1


@kernel(**KERNEL)
def _fill_bins(
    levels: FewValues,
    binned: np.ndarray,
    order: np.ndarray,
    commonest: np.ndarray,
    bins: np.ndarray,
    columns: Columns,
) -> None:
    """Lay the bins out, noting each level's in `bins`, then list those of each row."""
    b = 0
    for place in range(len(binned)):
        column, is_below = binned[place], True
        first, stop = b, b + levels.counts[column] - 1
        for rank in range(levels.counts[column]):
            level = order[place, rank]
            if level == commonest[column]:
                bins[level, column], is_below = -1, False
                continue
            bins[level, column] = b
            columns.cuts[b] = levels.values[order[place, b - first], column]
            columns.spans[b, 0] = first if is_below else b
            columns.spans[b, 1] = b + 1 if is_below else stop
            b += 1
    filled = 0
    for row in range(len(levels.cells)):
        for place in range(len(binned)):
            column = np.uint64(binned[place])
            b = bins[levels.cells[row, column], column]
            columns.row_bins[np.uint64(filled)] = b
            filled += b >= 0
        columns.row_starts[row + 1] = filled

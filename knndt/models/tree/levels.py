"""Find the columns that have few distinct values, and number those values."""

from typing import NamedTuple

import numpy as np

from knndt.kernels import BORROWING, kernel

MOST_BINNED_VALUES = 32
ROWS_AT_ONCE = 128  # that stay in the cache while one column after another is read
HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio


class Levels(NamedTuple):
    """Each column's distinct values, numbered as they appear, until there are too many to bin."""

    counts: np.ndarray  # per column
    commonest: np.ndarray  # per column
    values: np.ndarray  # (columns, levels)
    sizes: np.ndarray  # (columns, levels): how many rows hold the value
    cells: np.ndarray  # (columns, rows): the cell's level


class Survey(NamedTuple):
    levels: Levels
    binned: np.ndarray  # the columns of few values
    unbinned: np.ndarray
    n_bins: int  # one for each of their values but the commonest
    n_cells: int  # that fall in a bin


def survey(X: np.ndarray) -> Survey:
    n_rows, n_columns = X.shape
    shape, kinds = (n_columns, MOST_BINNED_VALUES + 1), np.empty(n_columns, np.int64)
    levels = Levels(
        np.empty(n_columns, np.int64),
        np.empty(n_columns, np.int64),
        np.empty(shape),
        np.zeros(shape, np.int64),
        np.empty((n_columns, n_rows), np.uint8),
    )
    n_binned, n_bins, n_cells = _find_levels(X, np.zeros((n_columns, 256), np.uint8), kinds, *levels)
    return Survey(levels, kinds[:n_binned], kinds[n_binned:], n_bins, n_cells)


@kernel(**BORROWING)
def _find_levels(
    X: np.ndarray,
    slots: np.ndarray,
    kinds: np.ndarray,
    counts: np.ndarray,
    commonest: np.ndarray,
    values: np.ndarray,
    sizes: np.ndarray,
    cells: np.ndarray,
) -> tuple[int, int, int]:
    """List in `kinds` the columns to bin, then those to sort. Returns how many columns, bins and cells.

    `slots` is an open hash table per column, which holds a level plus one. Two values need none.
    """
    n_rows, n_columns = X.shape
    for column in range(n_columns):
        counts[column] = 1
        values[column, 0] = values[column, 1] = X[0, column] + 0.0  # the addition turns -0.0 into 0.0
    for first in range(0, n_rows, ROWS_AT_ONCE):
        rows = X[first : first + ROWS_AT_ONCE]
        for column in range(n_columns):
            count, known, found = counts[column], values[column], cells[column, first:]
            for i in range(len(rows) if count == 1 else 0):
                if rows[i, column] != known[0]:
                    known[1], count = rows[i, column] + 0.0, 2
                    break
            if count <= 2:
                one, other, n_others, is_third = known[0], known[1], 0, False
                for i in range(len(rows)):
                    value = rows[i, column]
                    found[i], n_others = value != one, n_others + (value != one)
                    is_third |= (value != one) & (value != other)
                if not is_third:
                    sizes[column, 0] += len(rows) - n_others
                    sizes[column, 1] += n_others
                    counts[column] = count
                    continue
            for i in range(len(rows)):
                if count > MOST_BINNED_VALUES:
                    break
                value = np.float64(rows[i, column] + 0.0)
                bits = value.view(np.uint64)
                slot = np.uint8(
                    (bits >> np.uint64(44) ^ bits << np.uint64(20)) * HASH_FACTOR >> np.uint64(56)
                )
                while slots[column, slot] and known[np.uint8(slots[column, slot] - 1)] != value:
                    slot = np.uint8(slot + 1)
                if not slots[column, slot]:
                    known[count] = value
                    slots[column, slot] = 1 if value == known[0] else 2 if value == known[1] else count + 1
                    count += slots[column, slot] > 2
                found[i] = code = np.uint8(slots[column, slot] - 1)
                sizes[column, code] += 1
            counts[column] = count
    n_binned = n_bins = n_cells = 0
    for column in range(n_columns):
        if counts[column] <= MOST_BINNED_VALUES:
            commonest[column] = most = 0
            for level in range(counts[column]):
                if sizes[column, level] > most:
                    commonest[column], most = level, sizes[column, level]
            kinds[n_binned], n_binned = column, n_binned + 1
            n_bins, n_cells = n_bins + counts[column] - 1, n_cells + n_rows - most
    place = n_binned
    for column in range(n_columns):
        if counts[column] > MOST_BINNED_VALUES:
            kinds[place], place = column, place + 1
    return n_binned, n_bins, n_cells

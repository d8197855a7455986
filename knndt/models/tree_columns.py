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
from numba import njit

from knndt.models.base import TrainingRows
from knndt.models.costs import KERNEL

MOST_BINNED_VALUES = 32
# An entry of a sorted column holds, from the top: its value's rank, whether other rows share it, its row.
ROW = 2**32 - 1
SHARED = 2**32
RANK_SHIFT = 33


class Columns(NamedTuple):
    entries: np.ndarray  # (sorted columns + 1, rows); the last line lists the rows as they came
    row_starts: np.ndarray  # where each row's bins start in `row_bins`
    row_bins: np.ndarray
    spans: np.ndarray  # (bins, 2): the range of bins that make up the side of each bin's split
    cuts: np.ndarray  # per bin: the largest value that its split sends left
    features: np.ndarray  # of each bin, then of each sorted column


def arrange(rows: TrainingRows) -> Columns:
    values = rows.X.T.copy()
    values.sort()
    steps = values[:, 1:] != values[:, :-1]
    n_cuts = steps.sum(axis=1, dtype=np.int32)
    is_binned = n_cuts < MOST_BINNED_VALUES
    binned, unbinned = np.flatnonzero(is_binned & (n_cuts > 0)), np.flatnonzero(~is_binned)

    first_bins = np.zeros(len(binned) + 1, np.int64)
    n_cuts[binned].cumsum(out=first_bins[1:])
    spans, cuts = np.empty((first_bins[-1], 2), np.uint32), np.empty(first_bins[-1])
    commonest = np.empty(len(binned), np.int64)
    n_binned_cells = _lay_out_bins(values, binned, first_bins, spans, cuts, commonest)
    del values

    row_starts, row_bins = np.zeros(len(rows.X) + 1, np.int64), np.empty(n_binned_cells + 1, np.uint32)
    _bin_rows(read_only(rows.X), binned, first_bins, cuts, commonest, row_starts, row_bins)
    features = np.concatenate([binned.repeat(n_cuts[binned]), unbinned])
    return Columns(_sorted_entries(rows.X, unbinned, steps), row_starts, row_bins, spans, cuts, features)


def read_only(array: np.ndarray, dtype: type = np.float64) -> np.ndarray:
    """Numba would compile a kernel twice: for arrays that can be written to, and for those that cannot."""
    view = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view


def _sorted_entries(X: np.ndarray, features: np.ndarray, steps: np.ndarray) -> np.ndarray:
    entries = np.empty((len(features) + 1, len(X)), np.int64)
    entries[:-1] = np.ascontiguousarray(X.T[features]).argsort()
    _add_ranks(entries, features, steps)
    return entries


@njit(cache=True, nogil=True, **KERNEL)
def _add_ranks(entries: np.ndarray, features: np.ndarray, steps: np.ndarray) -> None:
    for line in range(len(features)):
        column, rises, rank = entries[line], steps[features[line]], 0
        for i in range(len(rises)):
            shared = 0 if rises[i] else SHARED
            rank += rises[i]
            column[i] |= shared
            column[i + 1] |= rank << RANK_SHIFT | shared
    for row in range(entries.shape[1]):
        entries[len(features), row] = row << RANK_SHIFT | row


@njit(cache=True, nogil=True, **KERNEL)
def _lay_out_bins(
    values: np.ndarray,
    binned: np.ndarray,
    first_bins: np.ndarray,
    spans: np.ndarray,
    cuts: np.ndarray,
    commonest: np.ndarray,
) -> int:
    """Fill the last three. Returns how many cells of the table fall in a bin."""
    n_rows, n_cells = values.shape[1], 0
    for place in range(len(binned)):
        column, first, stop = values[binned[place]], first_bins[place], first_bins[place + 1]
        level, start, longest = first, 0, 0
        for end in range(1, n_rows + 1):
            if end == n_rows or column[end] != column[start]:
                if end - start > longest:
                    longest, commonest[place] = end - start, level
                if level < stop:
                    cuts[level] = column[start]
                level, start = level + 1, end
        for level in range(first, stop):
            below = level < commonest[place]
            spans[level, 0] = first if below else level
            spans[level, 1] = level + 1 if below else stop
        n_cells += n_rows - longest
    return n_cells


@njit(cache=True, nogil=True, **KERNEL)
def _bin_rows(
    X: np.ndarray,
    binned: np.ndarray,
    first_bins: np.ndarray,
    cuts: np.ndarray,
    commonest: np.ndarray,
    row_starts: np.ndarray,
    row_bins: np.ndarray,
) -> None:
    filled = 0
    for row in range(len(X)):
        for place in range(len(binned)):
            value, level = X[row, np.uint64(binned[place])], first_bins[place]
            for cut in range(first_bins[place], first_bins[place + 1]):
                level += value > cuts[np.uint64(cut)]
            row_bins[np.uint64(filled)] = level - (level > commonest[place])
            filled += level != commonest[place]
        row_starts[row + 1] = filled

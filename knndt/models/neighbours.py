"""Each query's nearest training rows, found once at the largest K and kept in a form that serves every K.

Rows at one distance are a *ring*. A ring can be huge, so it is summed: one entry for each class in it. For K = 3
and rows at distances 1 (a), 2 (a), 2 (b), 2 (a), 5 (b), the entries are (1, a, 1 row), (2, a, 2 rows) and
(2, b, 1 row).
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from knndt.models.distances import Measure
from knndt.models.distinct import DistinctRows

PAIRS_AT_ONCE = 2**21
# Above this K, a real sort pays for itself before the insertion sort in `_list_nearest`.
LONG_LIST = 512

# The fields of an entry. The last two are ROWS and AMOUNT with each row weighted by its cosine.
DISTANCE, COLUMN, ROWS, AMOUNT, COSINE_ROWS, COSINE_AMOUNT = range(6)
N_FIELDS = 6


class Neighbours(NamedTuple):
    entries: np.ndarray  # (queries, room for entries, fields), nearest first
    lengths: np.ndarray  # how many entries each query has


def find_neighbours(
    measure: Measure, training: DistinctRows, queries: np.ndarray, k: int, n_columns: int, with_cosines: bool
) -> Neighbours:
    n_points = len(training.points)
    k = min(k, n_points)
    found = Neighbours(
        np.empty((len(queries), min(k - 1 + n_columns, n_points), N_FIELDS)), np.empty(len(queries), np.int64)
    )
    norms = _norms(training.points) if with_cosines else np.empty(0)
    order = measure.visiting_order(queries)
    step = max(PAIRS_AT_ONCE // n_points // 16, 1) * 16
    for first in range(0, len(queries), step):
        positions = order[first : first + step]
        batch = queries.take(positions, axis=0)
        starts, points, distances = _nearest(measure, batch, k)
        cosines = np.zeros(len(points))
        if with_cosines:
            _fill_cosines(batch, _norms(batch), training.points, norms, starts, points, cosines)
        _sum_rings(starts, points, distances, cosines, *training[1:], n_columns, positions, *found)
    return found


def neighbour_distances(neighbours: Neighbours, k: int) -> np.ndarray:
    """The distances to each query's `k` nearest rows."""
    distances = np.empty((len(neighbours.lengths), k))
    for row, entries, length in zip(distances, *neighbours, strict=True):
        reached = entries[:length, ROWS].cumsum()
        row[:] = entries[reached.searchsorted(np.arange(k), side="right"), DISTANCE]
    return distances


def _nearest(measure: Measure, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    starts, points, distances = measure.candidates(queries, k)
    if k > LONG_LIST:
        order = np.lexsort((distances, np.repeat(np.arange(len(queries)), np.diff(starts))))
        points, distances = points[order], distances[order]
    nearest = np.zeros_like(starts), np.empty_like(points), np.empty_like(distances)
    _list_nearest(starts, points, distances, k, *nearest)
    return nearest[0], nearest[1][: nearest[0][-1]], nearest[2]


def _norms(X: np.ndarray) -> np.ndarray:
    return np.sqrt((X * X).sum(axis=1))


@njit(cache=True, nogil=True)
def _list_nearest(starts, points, distances, k, new_starts, new_points, new_distances):
    """Keep each query's `k` nearest points and all that tie with the last, by distance and then by point."""
    one = np.uint64(1)
    for i in range(len(starts) - 1):
        first = end = np.uint64(new_starts[i])
        full = first + np.uint64(k)
        for j in range(starts[i], starts[i + 1]):
            distance = distances[j]
            if end < full:
                end += one
            elif distance >= new_distances[end - one]:
                continue
            place = end - one
            while place > first and new_distances[place - one] > distance:
                new_distances[place], new_points[place] = new_distances[place - one], new_points[place - one]
                place -= one
            new_distances[place], new_points[place] = distance, points[j]
        radius, last = new_distances[end - one], new_points[end - one]
        for j in range(starts[i], starts[i + 1]):
            if distances[j] == radius and points[j] > last:
                new_distances[end], new_points[end] = radius, points[j]
                end += one
        new_starts[i + 1] = end


@njit(cache=True, nogil=True)
def _fill_cosines(queries, query_norms, training, norms, starts, points, cosines):
    for i in range(len(queries)):
        for j in range(starts[i], starts[i + 1]):
            point, product = points[j], 0.0
            for f in range(queries.shape[1]):
                product += queries[i, f] * training[point, f]
            scale = query_norms[i] * norms[point]
            cosines[j] = max(product, 0.0) / scale if 0 < scale < np.inf else 0.0


@njit(cache=True, nogil=True)
def _sum_rings(
    starts, points, distances, cosines, counts, columns, amounts, n_columns, positions, entries, lengths
):
    latest = np.empty(n_columns, np.int64)  # each column's latest entry
    for i in range(len(positions)):
        own = entries[positions[i]]
        for column in range(n_columns):
            latest[column] = -1
        length = ring = 0
        for j in range(starts[i], starts[i + 1]):
            point = points[j]
            column = columns[point]
            if length and distances[j] != own[ring, DISTANCE]:
                ring = length
            if latest[column] < ring:
                latest[column] = length
                own[length, DISTANCE], own[length, COLUMN] = distances[j], column
                for field in range(ROWS, N_FIELDS):
                    own[length, field] = 0
                length += 1
            entry = latest[column]
            own[entry, ROWS] += counts[point]
            own[entry, AMOUNT] += amounts[point]
            own[entry, COSINE_ROWS] += counts[point] * cosines[j]
            own[entry, COSINE_AMOUNT] += amounts[point] * cosines[j]
        lengths[positions[i]] = length

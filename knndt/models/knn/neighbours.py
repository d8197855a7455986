"""Each query's nearest training rows, found once at the largest K and kept in a form that serves every K.

Rows at one distance are a *ring*. A ring can be huge, so it is summed: one entry for each class in it. With
K = 3 and rows at distances 1 (a), 2 (a), 2 (b), 2 (a), 5 (b), the entries are (1, a, one row),
(2, a, two rows) and (2, b, one row).
"""

from typing import NamedTuple

import numpy as np

from knndt.kernels import BORROWING, kernel
from knndt.models.distinct import DistinctRows
from knndt.models.knn.distances import Measure, NearPoints

# Above these K, a rough sort and a real one pay for themselves before the insertion sort in `_list_nearest`.
SHORT_LIST, LONG_LIST = 16, 512

# The fields of an entry. The last two are ROWS and AMOUNT with each row weighted by its cosine.
N_FIELDS = 6
DISTANCE, COLUMN, ROWS, AMOUNT, COSINE_ROWS, COSINE_AMOUNT = range(N_FIELDS)
NO_POINTS = NearPoints(np.empty(0, np.int64), np.zeros(1, np.int64), np.empty(0, np.uint32), np.empty(0))


class Rings(NamedTuple):
    entries: np.ndarray  # (queries, room for entries, fields), nearest first
    lengths: np.ndarray  # how many entries each query has


class Neighbours(NamedTuple):
    """The two forms in which similarities take them. Each is empty unless it was asked for."""

    rings: Rings
    listed: NearPoints  # nearest first. The last ring may be cut short, unless it is also the first.


class Needs(NamedTuple):
    rings: bool
    cosines: bool
    listed: bool


def find_neighbours(
    measure: Measure, training: DistinctRows, queries: np.ndarray, k: int, n_columns: int, needs: Needs
) -> Neighbours:
    k = min(k, len(training.points))
    room, n_ringed = min(k - 1 + n_columns, len(training.points)), len(queries) * needs.rings
    rings = Rings(
        np.empty((n_ringed, room, N_FIELDS if needs.cosines else COSINE_ROWS)), np.empty(n_ringed, np.int64)
    )
    latest = np.empty(n_columns, np.int64)
    norms = (_norms(queries), _norms(training.points)) if needs.cosines else None
    lists = [NO_POINTS]
    for candidates in measure.candidates(queries, k):
        nearest = _nearest(candidates, k)
        cosines = np.empty(len(nearest.points) * needs.cosines)
        if norms:
            _fill_cosines(
                queries, training.points, *norms, nearest.batch, nearest.starts, nearest.points, cosines
            )
        if needs.rings:
            _sum_rings(*nearest, cosines, training.counts, training.columns, training.amounts, latest, *rings)
        if needs.listed:
            lengths = np.empty(len(nearest.batch), np.int64)
            end = _cut_short(*nearest[1:], k, lengths)
            lists.append(NearPoints(nearest.batch, lengths, nearest.points[:end], nearest.distances[:end]))
    if not needs.listed:
        return Neighbours(rings, NO_POINTS)
    batch, lengths, points, distances = map(np.concatenate, zip(*lists, strict=True))
    return Neighbours(rings, NearPoints(batch, lengths.cumsum(), points, distances))


def neighbour_distances(rings: Rings, k: int) -> np.ndarray:
    """The distances to each query's `k` nearest rows."""
    distances = np.empty((len(rings.lengths), k))
    for row, entries, length in zip(distances, *rings, strict=True):
        reached = entries[:length, ROWS].cumsum()
        row[:] = entries[reached.searchsorted(np.arange(k), side="right"), DISTANCE]
    return distances


def _nearest(candidates: NearPoints, k: int) -> NearPoints:
    """Each query's `k` nearest points and all that tie with the last, by distance and then by point."""
    batch, starts, points, distances = candidates
    if k > LONG_LIST:
        order = np.lexsort((distances, np.repeat(np.arange(len(batch)), np.diff(starts))))
        points, distances = points[order], distances[order]
    elif k > SHORT_LIST:
        dealt = np.empty_like(points), np.empty_like(distances)
        _bucket_sort(
            starts, points, distances, np.empty(len(points), np.uint8), np.empty(256, np.uint64), *dealt
        )
        points, distances = dealt
    nearest = np.zeros(len(starts), np.int64), np.empty_like(points), np.empty_like(distances)
    _list_nearest(starts, points, distances, k, *nearest)
    return NearPoints(batch, *nearest)


def _norms(X: np.ndarray) -> np.ndarray:
    return np.sqrt((X * X).sum(axis=1))


@kernel(**BORROWING)
def _bucket_sort(
    starts: np.ndarray,
    points: np.ndarray,
    distances: np.ndarray,
    buckets: np.ndarray,
    places: np.ndarray,
    new_points: np.ndarray,
    new_distances: np.ndarray,
) -> None:
    """Deal each query's points into buckets by distance. Equal distances keep their order."""
    for i in range(len(starts) - 1):
        first, end = np.uint64(starts[i]), np.uint64(starts[i + 1])
        low, high = np.inf, 0.0
        for j in range(first, end):
            low = distances[j] if distances[j] < low else low
            high = distances[j] if distances[j] > high else high
        for bucket in range(256):
            places[bucket] = 0
        scale = 255 / (high - low)
        for j in range(first, end):
            along = (distances[j] - low) * scale
            buckets[j] = along if along < 255 else 255
            places[buckets[j]] += np.uint64(1)
        place = first
        for bucket in range(256):
            places[bucket], place = place, place + places[bucket]
        for j in range(first, end):
            place = places[buckets[j]]
            new_points[place], new_distances[place] = points[j], distances[j]
            places[buckets[j]] = place + np.uint64(1)


@kernel(**BORROWING)
def _list_nearest(
    starts: np.ndarray,
    points: np.ndarray,
    distances: np.ndarray,
    k: int,
    new_starts: np.ndarray,
    new_points: np.ndarray,
    new_distances: np.ndarray,
) -> None:
    one = np.uint64(1)  # unsigned indices spare Numba's check for negative ones
    for i in range(len(starts) - 1):
        first = end = np.uint64(new_starts[i])
        for j in range(starts[i], starts[i + 1]):
            distance = distances[j]
            if end < first + np.uint64(k):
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


@kernel(**BORROWING)
def _cut_short(
    starts: np.ndarray, points: np.ndarray, distances: np.ndarray, k: int, lengths: np.ndarray
) -> int:
    """Keep `k` points of each query, or all if they tie. Returns where the shorter lists end."""
    end = 0
    for i in range(len(lengths)):
        all_tie = distances[starts[i]] == distances[starts[i + 1] - 1]
        lengths[i] = starts[i + 1] - starts[i] if all_tie else k
        for j in range(lengths[i] if end < starts[i] else 0):
            points[end + j], distances[end + j] = points[starts[i] + j], distances[starts[i] + j]
        end += lengths[i]
    return end


@kernel(**BORROWING)
def _fill_cosines(
    queries: np.ndarray,
    training: np.ndarray,
    query_norms: np.ndarray,
    training_norms: np.ndarray,
    batch: np.ndarray,
    starts: np.ndarray,
    points: np.ndarray,
    cosines: np.ndarray,
) -> None:
    for i in range(len(batch)):
        query = queries[batch[i]]
        for j in range(starts[i], starts[i + 1]):
            point, product = points[j], 0.0
            for f in range(len(query)):
                product += query[f] * training[point, f]
            scale = query_norms[batch[i]] * training_norms[point]
            cosines[j] = product / scale if product > 0 and 0 < scale < np.inf else 0.0


@kernel(**BORROWING)
def _sum_rings(
    batch: np.ndarray,
    starts: np.ndarray,
    points: np.ndarray,
    distances: np.ndarray,
    cosines: np.ndarray,
    counts: np.ndarray,
    columns: np.ndarray,
    amounts: np.ndarray,
    latest: np.ndarray,
    entries: np.ndarray,
    lengths: np.ndarray,
) -> None:
    """`latest` is for each column's latest entry. Without `cosines`, their fields are left out."""
    for i in range(len(batch)):
        own = entries[batch[i]]
        for c in range(len(latest)):
            latest[c] = -1
        length, ring, radius = 0, 0, -1.0
        for j in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            point = points[j]
            column = np.uint64(columns[point])
            ring, radius = length if distances[j] != radius else ring, distances[j]
            if latest[column] < ring:
                latest[column], new = length, own[np.uint64(length)]
                new[DISTANCE], new[COLUMN], new[ROWS], new[AMOUNT] = radius, columns[point], 0.0, 0.0
                if len(cosines):
                    new[COSINE_ROWS] = new[COSINE_AMOUNT] = 0.0
                length += 1
            entry = own[np.uint64(latest[column])]
            entry[ROWS] += counts[point]
            entry[AMOUNT] += amounts[point]
            if len(cosines):
                entry[COSINE_ROWS] += counts[point] * cosines[j]
                entry[COSINE_AMOUNT] += amounts[point] * cosines[j]
        lengths[batch[i]] = length

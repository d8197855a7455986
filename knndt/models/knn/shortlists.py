"""The float32 kernel of the screen.

Both (a − b)² and |a − b| equal o(a, a) + o(b, b) − 2 o(a, b), where the overlap o is a·b for the first and
min(a, b) for the second. So one loop, shaped like a matrix product, sums either. A *rough* distance is half
of that sum. Its error is bounded (see `_tighten`), so a shortlist always holds the K nearest points and all
that tie with them.

Indices are unsigned where it matters: Numba checks signed ones for wrapping, which stops vectorisation.
"""

import numpy as np
from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros

from knndt.kernels import kernel

TILE = 256  # points stored together, feature by feature
QUAD = 4  # the kernel takes this many queries, and this many features, at a time
UNBOUNDED = np.float32(1e36)
PADDING = np.float32(1e37)  # the rough distance to the empty places of the last tile
EPSILON = float(np.finfo(np.float32).eps)
UNDERFLOW = 1e-30

# The error bound covers fused multiply-adds, and the screen lets no NaN through.
RELAXED = {"contract", "nnan", "nsz"}
_inlined = njit(fastmath=RELAXED, forceinline=True)


@kernel(fastmath=RELAXED)
def fill_shortlists(
    tiles: np.ndarray,
    own_points: np.ndarray,
    queries: np.ndarray,
    own_queries: np.ndarray,
    boxes: np.ndarray,
    homes: np.ndarray,
    squared: bool,
    k: int,
    rough: np.ndarray,
    kept_rough: np.ndarray,
    kept: np.ndarray,
    starts: np.ndarray,
) -> None:
    """Leave the queries' shortlists end to end at the front of `kept`, and their offsets in `starts`."""
    n = len(homes)
    counts, limits, bounds = np.empty(n, np.int64), np.empty(n, np.int64), np.empty(n, np.float32)
    for i in range(n):
        counts[i], limits[i], bounds[i] = 0, k, UNBOUNDED
    # Step -1 visits the home tile only to learn a bound, so that the sweep can skip tiles from its start.
    for step in range(-1 if homes[0] >= 0 else 0, len(tiles)):
        for quad in range(len(queries) // QUAD):
            first, size = quad * QUAD, min(QUAD, n - quad * QUAD)
            t = step if step >= 0 else homes[first]
            for i in range(first, first + size):
                if boxes[i, t] <= bounds[i]:
                    break
            else:
                continue
            _rough_distances(
                tiles[t], own_points[t * TILE :], queries[first:], own_queries[first:], squared, rough
            )
            for i in range(first, first + size):
                count = _collect(rough[(i - first) * TILE :], bounds[i], t, kept[i], kept_rough[i], counts[i])
                if count >= limits[i]:
                    count, bounds[i] = _tighten(
                        kept[i], kept_rough[i], count, k, queries[i], squared, bounds[i]
                    )
                    limits[i] = 2 * count + 32
                counts[i] = count if step >= 0 else 0
    for i in range(n):
        count, _ = _tighten(kept[i], kept_rough[i], counts[i], k, queries[i], squared, bounds[i])
        starts[i + 1] = starts[i] + count
        for j in range(count):
            kept.flat[starts[i] + j] = kept[i, j]


@_inlined
def _four(values: np.ndarray, start: int, step: int) -> tuple:
    return values[start], values[start + step], values[start + 2 * step], values[start + 3 * step]


@_inlined
def _less_overlap(total: float, a: tuple, b: tuple, squared: bool) -> float:
    if squared:
        return total - a[0] * b[0] - a[1] * b[1] - a[2] * b[2] - a[3] * b[3]
    return total - min(a[0], b[0]) - min(a[1], b[1]) - min(a[2], b[2]) - min(a[3], b[3])


@_inlined
def _rough_distances(
    tile: np.ndarray,
    own_points: np.ndarray,
    queries: np.ndarray,
    own_queries: np.ndarray,
    squared: bool,
    rough: np.ndarray,
) -> None:
    """Four queries against one tile, spelt out four by four so that the values stay in registers."""
    own = _four(own_queries, 0, 1)
    for j in range(TILE):
        rough[j], rough[TILE + j] = own[0] + own_points[j], own[1] + own_points[j]
        rough[2 * TILE + j], rough[3 * TILE + j] = own[2] + own_points[j], own[3] + own_points[j]
    for f in range(0, queries.shape[1], QUAD):
        a, b = _four(queries[0], f, 1), _four(queries[1], f, 1)
        c, d = _four(queries[2], f, 1), _four(queries[3], f, 1)
        features = tile[f * TILE :]
        for j in range(TILE):
            point = _four(features, j, TILE)
            rough[j] = _less_overlap(rough[j], a, point, squared)
            rough[TILE + j] = _less_overlap(rough[TILE + j], b, point, squared)
            rough[2 * TILE + j] = _less_overlap(rough[2 * TILE + j], c, point, squared)
            rough[3 * TILE + j] = _less_overlap(rough[3 * TILE + j], d, point, squared)


@_inlined
def _collect(
    rough: np.ndarray, bound: float, t: int, kept: np.ndarray, kept_rough: np.ndarray, count: int
) -> int:
    """Append the points of tile `t` that are within the bound; return the new count."""
    if _count_within(rough, TILE, bound) == 0:
        return count
    for word in range(TILE // 64):
        bits = np.uint64(0)
        for j in range(64):
            bits |= np.uint64(rough[64 * word + j] <= bound) << np.uint64(j)
        while bits:
            place = np.uint64(64 * word) + trailing_zeros(bits)  # type: ignore[call-arg]
            end = np.uint64(count)
            kept[end], kept_rough[end] = np.uint64(t * TILE) + place, rough[place]
            count += 1
            bits &= bits - np.uint64(1)
    return count


@_inlined
def _tighten(
    kept: np.ndarray,
    kept_rough: np.ndarray,
    count: int,
    k: int,
    query: np.ndarray,
    squared: bool,
    bound: float,
) -> tuple:
    """Drop the points that cannot be among the K nearest; return the new count and bound.

    A rough distance is within g (|q| + |x|) of the true one, h, where |x| is Σ |xᵢ|^power and g is float32's
    error over that many terms. As |x| ≤ 2 |q| + 4 h, it is within g (3 |q| + 4 h). Allow that twice: the Kth
    rough distance may be too small, and a true neighbour's too large.
    """
    size = np.float32(0)
    for f in range(len(query)):
        size += query[f] * query[f] if squared else abs(query[f])
    g = (len(query) + 8) * EPSILON
    slack = 3 * g * size + UNDERFLOW
    true_kth = (_kth_or_just_above(kept_rough, count, k, bound) + slack) / max(1 - 4 * g, EPSILON)
    tighter = np.float32(min(bound, float(true_kth * (1 + 4 * g) + slack)))
    remaining = np.uint64(0)
    for j in range(count):
        value = kept_rough[j]
        kept[remaining], kept_rough[remaining] = kept[j], value
        remaining += np.uint64(value <= tighter)
    return np.int64(remaining), tighter


@_inlined
def _kth_or_just_above(values: np.ndarray, count: int, k: int, bound: float) -> np.float32:
    """Bisect on the bit patterns, which for positive floats are in the same order as the values."""
    padded = (count + 15) // 16 * 16
    for j in range(count, padded):
        values[j] = PADDING
    low, high = np.int64(0), np.int64(np.float32(bound).view(np.int32))
    while high - low > 64:
        middle = (low + high) // 2
        within = _count_within(values, padded, np.int32(middle).view(np.float32))
        low, high = (middle, high) if within < k else (low, middle)
        if k <= within <= k + 2:
            break
    return np.int32(high).view(np.float32)


@_inlined
def _count_within(values: np.ndarray, count: int, bound: float | np.float32) -> np.int32:
    within = np.int32(0)
    for j in range(count):
        within = np.int32(within + (values[j] <= bound))
    return within

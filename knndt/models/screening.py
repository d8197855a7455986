"""A quick float32 pass that rules out nearly every point before any exact distance is computed.

Both (a − b)² and |a − b| equal o(a, a) + o(b, b) − 2 o(a, b), where the overlap o is a·b for the first and
min(a, b) for the second. So one kernel, shaped like a matrix product, sums either. A *rough* distance is half of
that sum. Its error is bounded (see `_tighten`), so a shortlist always holds the K nearest points and all that
tie with them.

Points are stored in tiles of near neighbours, and a tile whose bounding box is too far away is skipped. With
few features that is most of them, as in a k-d tree.
"""

import numpy as np
from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros

TILE = 256
FEW_TILES = 8  # up to here, arranging tiles costs more than skipping them saves
QUAD = 4  # the kernel takes this many queries, and this many features, at a time
FARTHEST = 1e12  # for a query this far out the error bound admits every point, so clipping loses none
UNBOUNDED = np.float32(1e36)
PADDING = np.float32(1e37)  # the rough distance to the empty places of the last tile
EPSILON = float(np.finfo(np.float32).eps)
UNDERFLOW = 1e-30

# The error bound holds in any order of summation, and `_move` lets no NaN through.
ANY_ORDER = {"contract", "reassoc", "nnan", "nsz"}
_step = njit(fastmath=ANY_ORDER, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)


def tile_order(points: np.ndarray) -> np.ndarray:
    """An order that makes each tile compact, by halving the points along their widest feature."""
    order = np.arange(len(points))
    parts = [order] if len(points) > FEW_TILES * TILE else []
    while parts:
        part = parts.pop()
        if middle := -(-len(part) // TILE) // 2 * TILE:
            values = points[part, points[part[:: len(part) // 64]].var(axis=0).argmax()]
            pivot = np.partition(values, middle)[middle]
            sides = (values > pivot).astype(np.int8) - (values < pivot)
            part[:] = part[np.argsort(sides, kind="stable")]
            parts += [part[:middle], part[middle:]]
    return order


class Screen:
    """Shortlists for the distance Σ wᵢ |aᵢ − bᵢ|^power, where power is 1 or 2."""

    def __init__(self, points: np.ndarray, weights: np.ndarray, power: int) -> None:
        self.n_points, self.squared = len(points), power == 2
        # Float32 is most precise near 0. A sample's median puts most points there, whatever the outliers.
        sample = np.sort(points[:: len(points) // 32 + 1], axis=0)
        self.centre = sample[len(sample) // 2]
        extent = max(np.abs(points - self.centre).max(), 1e-300)
        self.stretch = weights ** (1 / power) / extent
        moved, own = self._moved(points, TILE)
        moved[len(points) :], own[len(points) :] = moved[len(points) - 1], PADDING
        tiles = moved.reshape(-1, TILE, moved.shape[1]).transpose(0, 2, 1).copy()
        self.tiles, self.own = tiles.reshape(len(tiles), -1), own
        self.lows, self.highs = tiles.min(axis=2).T.copy(), tiles.max(axis=2).T.copy()

    def visiting_order(self, queries: np.ndarray) -> np.ndarray:
        """An order in which successive queries need the same tiles."""
        if len(self.tiles) <= FEW_TILES:
            return np.arange(len(queries))
        batches = (queries[first : first + TILE] for first in range(0, len(queries), TILE))
        homes = [self._box_distances(self._moved(batch, 1)[0]).argmin(axis=1) for batch in batches]
        return np.argsort(np.concatenate(homes))

    def shortlist(self, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """`starts` and `candidates`: query i keeps the points `candidates[starts[i]:starts[i + 1]]`, ascending."""
        moved, own = self._moved(queries, QUAD)
        boxes = self._box_distances(moved)[: len(queries)]
        homes = boxes[::QUAD].argmin(axis=1) if len(self.tiles) > FEW_TILES else np.empty(0, np.int64)
        return _shortlist(self.tiles, self.own, moved, own, boxes, homes, self.squared, k)

    def _moved(self, X: np.ndarray, multiple: int) -> tuple[np.ndarray, np.ndarray]:
        """X in the screen's coordinates, padded with zeros, and half of each row's overlap with itself."""
        moved = np.zeros((len(X) + -len(X) % multiple, X.shape[1] + -X.shape[1] % QUAD), np.float32)
        own = np.zeros(len(moved), np.float32)
        _move(X, self.centre, self.stretch, self.squared, moved, own)
        return moved, own

    def _box_distances(self, moved: np.ndarray) -> np.ndarray:
        distances = np.zeros((len(moved), len(self.tiles)), np.float32)
        if len(self.tiles) > FEW_TILES:
            _add_box_distances(moved, self.lows, self.highs, self.squared, distances)
        return distances


@njit(cache=True, nogil=True)
def _move(
    X: np.ndarray, centre: np.ndarray, stretch: np.ndarray, squared: bool, moved: np.ndarray, own: np.ndarray
) -> None:
    for i in range(len(X)):
        overlap = 0.0
        for f in range(len(centre)):
            value = (X[i, f] - centre[f]) * stretch[f]
            value = value if abs(value) < FARTHEST else FARTHEST
            moved[i, f] = value
            overlap += value * value if squared else value
        own[i] = overlap / 2


@njit(cache=True, nogil=True, fastmath=ANY_ORDER)
def _add_box_distances(
    queries: np.ndarray, lows: np.ndarray, highs: np.ndarray, squared: bool, distances: np.ndarray
) -> None:
    for i in range(len(queries)):
        for f in range(len(lows)):
            value = queries[i, f]
            for t in range(lows.shape[1]):
                gap = abs(value - min(max(value, lows[f, t]), highs[f, t]))
                distances[i, t] += np.float32(0.5) * (gap * gap if squared else gap)


@njit(cache=True, nogil=True, fastmath=ANY_ORDER)
def _shortlist(tiles, own_points, queries, own_queries, boxes, homes, squared, k):
    n = len(boxes)
    rough = np.empty(QUAD * TILE, np.float32)
    kept = np.empty((n, len(own_points) + 16), np.uint32)
    kept_rough = np.empty((n, len(own_points) + 16), np.float32)
    counts, limits, bounds = np.empty(n, np.int64), np.empty(n, np.int64), np.empty(n, np.float32)
    for i in range(n):
        counts[i], limits[i], bounds[i] = 0, k, UNBOUNDED
    for step in range(-1 if len(homes) else 0, len(tiles)):
        for first in range(0, n, QUAD):
            t = step if step >= 0 else homes[first // QUAD]
            last = min(first + QUAD, n)
            wanted = False
            for i in range(first, last):
                wanted |= boxes[i, t] <= bounds[i]
            if not wanted:
                continue
            _rough_distances(tiles[t], own_points[t * TILE :], queries, own_queries, first, squared, rough)
            for i in range(first, last):
                count = _collect(rough[(i - first) * TILE :], bounds[i], t, kept[i], kept_rough[i], counts[i])
                if count >= limits[i]:
                    count, bounds[i] = _tighten(
                        kept[i], kept_rough[i], count, k, queries[i], squared, bounds[i]
                    )
                    limits[i] = 2 * count + 32
                counts[i] = count if step >= 0 else 0
    starts = np.empty(n + 1, np.int64)
    starts[0] = 0
    for i in range(n):
        count, _ = _tighten(kept[i], kept_rough[i], counts[i], k, queries[i], squared, bounds[i])
        starts[i + 1] = starts[i] + count
    candidates = np.empty(starts[n], np.uint32)
    for i in range(n):
        for j in range(starts[i + 1] - starts[i]):
            candidates[starts[i] + j] = kept[i, j]
    return starts, candidates


@_step
def _four(values: np.ndarray, start: int, step: int) -> tuple:
    return values[start], values[start + step], values[start + 2 * step], values[start + 3 * step]


@_step
def _less_overlap(total: float, a: tuple, b: tuple, squared: bool) -> float:
    if squared:
        return total - a[0] * b[0] - a[1] * b[1] - a[2] * b[2] - a[3] * b[3]
    return total - min(a[0], b[0]) - min(a[1], b[1]) - min(a[2], b[2]) - min(a[3], b[3])


@_step
def _rough_distances(tile, own_points, queries, own_queries, first, squared, rough):
    """Four queries against one tile. Spelt out four by four so that the values stay in registers."""
    for i in range(QUAD):
        own = own_queries[first + i]
        for j in range(TILE):
            rough[i * TILE + j] = own + own_points[j]
    for f in range(0, queries.shape[1], QUAD):
        a, b = _four(queries[first], f, 1), _four(queries[first + 1], f, 1)
        c, d = _four(queries[first + 2], f, 1), _four(queries[first + 3], f, 1)
        features = tile[f * TILE :]
        for j in range(TILE):
            point = _four(features, j, TILE)
            rough[j] = _less_overlap(rough[j], a, point, squared)
            rough[TILE + j] = _less_overlap(rough[TILE + j], b, point, squared)
            rough[2 * TILE + j] = _less_overlap(rough[2 * TILE + j], c, point, squared)
            rough[3 * TILE + j] = _less_overlap(rough[3 * TILE + j], d, point, squared)


@_step
def _collect(rough, bound, t, kept, kept_rough, count):
    """Append the points of tile `t` that are within the bound; return the new count."""
    within = np.int32(0)
    for j in range(TILE):
        within = np.int32(within + (rough[j] <= bound))
    if within == 0:
        return count
    for word in range(TILE // 64):
        bits = np.uint64(0)
        for j in range(64):
            bits |= np.uint64(rough[64 * word + j] <= bound) << np.uint64(j)
        while bits:
            j = 64 * word + np.int64(trailing_zeros(bits))
            kept[count], kept_rough[count] = t * TILE + j, max(rough[j], np.float32(0))
            count += 1
            bits &= bits - np.uint64(1)
    return count


@_step
def _tighten(kept, kept_rough, count, k, query, squared, bound):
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
    bound = np.float32(min(bound, true_kth * (1 + 4 * g) + slack))
    remaining = np.uint64(0)
    for j in range(count):
        value = kept_rough[j]
        kept[remaining], kept_rough[remaining] = kept[j], value
        remaining += np.uint64(value <= bound)
    return np.int64(remaining), bound


@_step
def _kth_or_just_above(values, count, k, bound):
    """Bisect on the bit patterns, which for non-negative floats are in the same order as the values."""
    low, high = 0, np.int64(np.float32(bound).view(np.int32))
    while low < high:
        middle = (low + high) // 2
        trial = np.int32(middle).view(np.float32)
        within = np.int32(0)
        for j in range(count):
            within = np.int32(within + (values[j] <= trial))
        if within < k:
            low = middle + 1
        elif within <= k + 2:
            return trial
        else:
            high = middle
    return np.int32(high).view(np.float32)

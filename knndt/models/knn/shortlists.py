"""The float32 kernel of the screen.

Both (a − b)² and |a − b| equal o(a, a) + o(b, b) − 2 o(a, b), where the overlap o is a·b for the first and
min(a, b) for the second. So one loop, shaped like a matrix product, sums either. A *rough* distance is half
of that sum. Its error is bounded (see `_tighten`), so a shortlist always holds the K nearest points and all
that tie with them.

Rows come in *blocks* of `LANES`, stored feature by feature. A query keeps the rough distances of each block
that has a point within its bound, which takes no branch, and picks the points out at the end.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from knndt.kernels import BORROWING, inlined, kernel
from knndt.models.knn import simd
from knndt.models.knn.simd import (
    LANES,
    add,
    broadcast,
    count_at_most,
    load,
    mask_at_most,
    minimum,
    multiply,
    store,
    subtract,
)

TILE_BLOCKS = 16  # a tile is skipped or visited whole
QUAD = 4  # queries whose sums fit the registers together
UNBOUNDED = np.float32(1e36)
PADDING = np.float32(1e37)  # the rough distance to the empty places of the last block
EPSILON = float(np.finfo(np.float32).eps)
UNDERFLOW = 1e-30
GROUPS_PER_NEIGHBOUR = 6  # the Kth of so many groups' minima lets about 1.1 K points through


class Blocks(NamedTuple):
    values: np.ndarray  # (blocks, features, LANES)
    own: np.ndarray  # per row: half its overlap with itself


class Scratch(NamedTuple):
    """What one block of queries has found so far: a line, or a number, for each."""

    rough: np.ndarray  # of the kept blocks, end to end
    blocks: np.ndarray
    counts: np.ndarray
    limits: np.ndarray  # the count at which to tighten the bound
    bounds: np.ndarray
    minima: np.ndarray


@kernel(inlines=[simd], **BORROWING)
def fill_shortlists(
    points: Blocks,
    queries: Blocks,
    boxes: np.ndarray,
    homes: np.ndarray,
    squared: bool,
    k: int,
    scratch: Scratch,
    kept: np.ndarray,
    starts: np.ndarray,
    done: int,
) -> int:
    """From query `done` on, put shortlists end to end in `kept`, and their offsets in `starts`, for as long
    as there is sure to be room. Returns how many queries are done then.

    `boxes` holds the rough distances to the tiles, and `homes` the nearest. Without those, none is skipped.
    """
    rough, blocks, counts, limits, bounds, _ = scratch
    n_queries, n_blocks, skips = len(starts) - 1, len(points.values), len(homes) > 0
    n_tiles = (n_blocks + TILE_BLOCKS - 1) // TILE_BLOCKS
    end = starts[done] = 0
    while done < n_queries:
        size = LANES if done + LANES < n_queries else n_queries - done
        if end + size * len(points.own) > len(kept):
            break
        for i in range(LANES):
            counts[i], limits[i], bounds[i] = 0, n_blocks, UNBOUNDED if i < size else -UNBOUNDED
        # Step -1 visits the home tile only to learn a bound, so that the sweep can skip tiles from its start.
        for step in range(-1 if skips else 0, n_tiles):
            for first in range(0, size, QUAD):
                tile, stop = step if step >= 0 else homes[done + first], first + QUAD
                stop, is_near = stop if stop < size else size, not skips
                for i in range(first, stop if skips else first):
                    is_near |= boxes[done + i, tile] <= bounds[i]
                if is_near:
                    _visit(points, tile, queries, done, first, squared, scratch)
                for i in range(first, stop):
                    if step < 0 or step == n_tiles - 1 or counts[i] >= limits[i]:
                        _tighten(scratch, i, k, queries.values[done // LANES], squared)
                        limits[i] = 2 * counts[i] + TILE_BLOCKS
                        counts[i] *= step >= 0
        for i in range(size):
            for j in range(counts[i]):
                within = mask_at_most(load(rough[i], j * LANES), broadcast(bounds[i]))
                while within:
                    kept[np.uint64(end)] = blocks[i, j] * LANES + trailing_zeros(within)  # type: ignore[call-arg]
                    end, within = end + 1, within & (within - 1)
            starts[done + i + 1] = end
        done += size
    return done


@inlined
def _visit(
    points: Blocks, tile: int, queries: Blocks, done: int, first: int, squared: bool, scratch: Scratch
) -> None:
    """Four queries against one tile."""
    values, own = queries.values[done // LANES, :, first:], queries.own[done + first :]
    rough, blocks, counts, _, bounds, _ = scratch
    stop = (tile + 1) * TILE_BLOCKS
    for block in range(tile * TILE_BLOCKS, stop if stop < len(points.values) else len(points.values)):
        start, features = load(points.own, block * LANES), points.values[np.uint64(block)]
        a, b = add(start, broadcast(own[0])), add(start, broadcast(own[1]))
        c, d = add(start, broadcast(own[2])), add(start, broadcast(own[3]))
        for f in range(len(features)):
            point = load(features, f * LANES)
            a = _less_overlap(a, point, values[f, 0], squared)
            b = _less_overlap(b, point, values[f, 1], squared)
            c = _less_overlap(c, point, values[f, 2], squared)
            d = _less_overlap(d, point, values[f, 3], squared)
        _keep(rough, blocks, counts, bounds, np.uint64(first), block, a)
        _keep(rough, blocks, counts, bounds, np.uint64(first + 1), block, b)
        _keep(rough, blocks, counts, bounds, np.uint64(first + 2), block, c)
        _keep(rough, blocks, counts, bounds, np.uint64(first + 3), block, d)


@inlined
def _less_overlap(total: object, points: object, value: float, squared: bool) -> object:
    if squared:
        return subtract(total, multiply(points, broadcast(value)))
    return subtract(total, minimum(points, broadcast(value)))


@inlined
def _keep(
    rough: np.ndarray,
    blocks: np.ndarray,
    counts: np.ndarray,
    bounds: np.ndarray,
    i: np.uint64,
    block: int,
    distances: object,
) -> None:
    count = counts[i]
    store(rough[i], count * LANES, distances)
    blocks[i, np.uint64(count)] = block
    counts[i] = count + (mask_at_most(distances, broadcast(bounds[i])) != 0)


@inlined
def _tighten(scratch: Scratch, i: int, k: int, queries: np.ndarray, squared: bool) -> None:
    """Lower a query's bound, and drop the blocks that cannot hold one of its K nearest points.

    A rough distance is within g (|q| + |x|) of the true one, h, where |x| is Σ |xᵢ|^power and g is float32's
    error over that many terms. As |x| ≤ 2 |q| + 4 h, it is within g (3 |q| + 4 h). Allow that twice: the Kth
    rough distance may be too small, and a true neighbour's too large.
    """
    rough, blocks, counts, _, bounds, minima = scratch
    size, count = np.float32(0), counts[i]
    for f in range(len(queries)):
        size += queries[f, i] * queries[f, i] if squared else abs(queries[f, i])
    g = (len(queries) + 12) * EPSILON
    slack = 3 * g * size + UNDERFLOW
    kth = _kth_or_above(rough[i], count, k, bounds[i], minima)
    tighter = (kth + slack) / (1 - 4 * g if 4 * g < 1 else EPSILON) * (1 + 4 * g) + slack
    bounds[i], counts[i] = tighter if tighter < bounds[i] else bounds[i], 0
    for j in range(count):
        _keep(rough, blocks, counts, bounds, np.uint64(i), int(blocks[i, j]), load(rough[i], j * LANES))


@inlined
def _kth_or_above(rough: np.ndarray, count: int, k: int, bound: float, minima: np.ndarray) -> np.float32:
    """Deal the distances into groups, whose Kth smallest minimum is no less than the Kth distance.

    Then bisect on the bit patterns, which for positive floats are in the same order as the values.
    """
    lines = GROUPS_PER_NEIGHBOUR * k // LANES + 1
    lines = lines if lines < count else count
    for line in range(lines):
        least = load(rough, line * LANES)
        j = line + lines
        while j < count:
            least, j = minimum(least, load(rough, j * LANES)), j + lines
        store(minima, line * LANES, least)
    low, high = np.int64(0), np.int64(np.float32(bound).view(np.int32))
    while high - low > 256:
        middle, within = (low + high) >> 1, 0
        limit = broadcast(np.int32(middle).view(np.float32))
        for line in range(lines):
            within += count_at_most(load(minima, line * LANES), limit)
        too_few = (within - k) >> 63  # all ones or all zeros: a branch here would be guessed wrong
        low, high = low + (middle - low & too_few), middle + (high - middle & too_few)
        if np.uint64(within - k) <= np.uint64(k >> 5):
            break
    return np.int32(high).view(np.float32)

"""A quick float32 pass that rules out nearly every point before any exact distance is computed.

Points are stored in tiles of near neighbours, and a tile whose bounding box is too far away is skipped. With
few features that is most of them, as in a k-d tree. This module prepares what `shortlists` works on.
"""

from collections.abc import Iterator
from ctypes import addressof, c_char

import numpy as np

from knndt.kernels import BORROWING, kernel
from knndt.models.knn import simd
from knndt.models.knn.shortlists import PADDING, TILE_BLOCKS, Blocks, Scratch, fill_shortlists
from knndt.models.knn.simd import LANES, add, broadcast, load, maximum, multiply, store, subtract

TILE = TILE_BLOCKS * LANES
FEW_TILES = 8  # up to here, arranging tiles costs more than skipping them saves
QUERIES_AT_ONCE = 4096  # that are sorted by their nearest tile
POINTS_AT_ONCE = 2**14  # in the shortlists of one batch, so that what follows finds them in the cache
FARTHEST = 1e12  # for a query this far out the error bound admits every point, so clipping loses none


def arrange_in_tiles(X: np.ndarray, points: np.ndarray) -> np.ndarray:
    """An order for `X[points]` that makes each tile compact: halve them along their widest feature, again
    and again."""
    order = np.arange(len(points))
    parts = [order] if len(points) > FEW_TILES * TILE else []
    while parts:
        part = parts.pop()
        if middle := -(-len(part) // TILE) // 2 * TILE:
            members = points[part]
            sample = X.take(members[:: len(part) // 32], axis=0)
            values = X[:, np.abs(sample[1:] - sample[:-1]).sum(axis=0).argmax()][members]
            # Unlike `argpartition`, this gives the same order on every processor.
            pivot = np.partition(values, middle)[middle]
            sides = (values > pivot).astype(np.int8) - (values < pivot)
            part[:] = part[sides.argsort(kind="stable")]
            parts += [part[:middle], part[middle:]]
    return order


class Screen:
    """Shortlists for the distance Σ wᵢ |aᵢ − bᵢ|^power, where power is 1 or 2."""

    def __init__(self, points: np.ndarray, weights: np.ndarray, power: int) -> None:
        self.squared = power == 2
        # Float32 is most precise near 0. A sample's median puts most points there, whatever the outliers.
        sample = np.sort(points[:: len(points) // 32 + 1], axis=0)
        self.centre = sample[len(sample) // 2]
        self.stretch = weights ** (1 / power) / max(_extent(points, self.centre), 1e-300)
        self.points = self._blocks(points, np.arange(len(points)))
        self.points.own[len(points) :] = PADDING
        self.corners = _corners(self.points.values) if len(points) > FEW_TILES * TILE else None

    def shortlists(self, queries: np.ndarray, k: int) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Yield `batch`, `starts`, `points`: query `batch[i]` keeps `points[starts[i] : starts[i + 1]]`.

        The points ascend. Each batch overwrites those of the last.
        """
        room = len(self.points.own) + LANES  # for every point, since all may tie
        scratch = Scratch(
            _on_a_cache_line(LANES * room).reshape(LANES, room),
            np.empty((LANES, room // LANES), np.uint32),
            np.empty(LANES, np.int64),
            np.empty(LANES, np.int64),
            np.empty(LANES, np.float32),
            np.empty(room, np.float32),
        )
        kept = np.empty(LANES * room + POINTS_AT_ONCE, np.uint32)
        for first in range(0, len(queries), QUERIES_AT_ONCE):
            order = np.arange(first, min(first + QUERIES_AT_ONCE, len(queries)))
            blocks, boxes, homes = self._blocks(queries, order), np.empty((0, 0), np.float32), order[:0]
            if self.corners is not None:
                boxes = np.empty((len(blocks.own), self.corners.shape[1]), np.float32)
                _fill_box_distances(blocks.values, self.corners, self.squared, scratch.bounds, boxes)
                homes = boxes[: len(order)].argmin(axis=1)
                by_home = homes.argsort(kind="stable")  # so that successive queries need the same tiles
                order, boxes, homes = order[by_home], boxes.take(by_home, axis=0), homes[by_home]
                blocks = self._blocks(queries, order)
            starts, done = np.empty(len(order) + 1, np.int64), 0
            while (start := done) < len(order):
                done = fill_shortlists(
                    self.points, blocks, boxes, homes, self.squared, k, scratch, kept, starts, start
                )
                yield order[start:done], starts[start : done + 1], kept[: starts[done]]

    def _blocks(self, X: np.ndarray, order: np.ndarray) -> Blocks:
        """`X[order]` in the screen's coordinates. The last row fills the last block."""
        n_rows = len(order) + -len(order) % LANES
        values = _on_a_cache_line(n_rows * X.shape[1]).reshape(-1, X.shape[1], LANES)
        own = np.empty(n_rows, np.float32)
        _fill_blocks(X, order, self.centre, self.stretch, self.squared, values, own)
        return Blocks(values, own)


def _corners(blocks: np.ndarray) -> np.ndarray:
    """(2, tiles, features): the lowest values, and the highest."""
    whole = len(blocks) - len(blocks) % TILE_BLOCKS
    parts = blocks[:whole].reshape(-1, TILE_BLOCKS, *blocks.shape[1:]), blocks[None, whole:]
    return np.array(
        [
            np.concatenate([end.reduce(end.reduce(part, 1), 2) for part in parts if part.size])
            for end in (np.minimum, np.maximum)
        ]
    )


def _on_a_cache_line(size: int) -> np.ndarray:
    """An empty float32 array whose vector loads never straddle two lines."""
    spacious = np.empty(size + LANES, np.float32)
    return spacious[-addressof(c_char.from_buffer(spacious.data)) % 64 // 4 :][:size]


@kernel(fastmath={"nnan", "nsz"}, **BORROWING)
def _extent(points: np.ndarray, centre: np.ndarray) -> float:
    extent = 0.0
    for i in range(len(points)):
        for f in range(len(centre)):
            gap = abs(points[i, f] - centre[f])
            extent = gap if gap > extent else extent
    return extent


@kernel(**BORROWING)
def _fill_blocks(
    X: np.ndarray,
    order: np.ndarray,
    centre: np.ndarray,
    stretch: np.ndarray,
    squared: bool,
    values: np.ndarray,
    own: np.ndarray,
) -> None:
    for i in range(len(own)):
        row, lane, overlap = X[order[i if i < len(order) else -1]], values[i // LANES, :, i % LANES], 0.0
        for f in range(len(centre)):
            value = (row[f] - centre[f]) * stretch[f]
            value = value if abs(value) < FARTHEST else FARTHEST
            lane[f] = value
            overlap += value * value if squared else value
        own[i] = overlap / 2


@kernel(inlines=[simd], **BORROWING)
def _fill_box_distances(
    queries: np.ndarray, corners: np.ndarray, squared: bool, lanes: np.ndarray, distances: np.ndarray
) -> None:
    """The rough distance from each query to the nearest place in each tile's bounding box."""
    for block in range(len(queries)):
        for tile in range(corners.shape[1]):
            total = zero = broadcast(0.0)
            for f in range(queries.shape[1]):
                values = load(queries[block], f * LANES)
                low, high = broadcast(corners[0, tile, f]), broadcast(corners[1, tile, f])
                gaps = maximum(maximum(subtract(low, values), subtract(values, high)), zero)
                total = add(total, multiply(gaps, gaps) if squared else gaps)
            store(lanes, 0, total)
            for lane in range(LANES):
                distances[block * LANES + lane, tile] = lanes[lane] / 2

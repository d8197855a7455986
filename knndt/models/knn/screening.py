"""A quick float32 pass that rules out nearly every point before any exact distance is computed.

Points are stored in tiles of near neighbours, and a tile whose bounding box is too far away is skipped. With
few features that is most of them, as in a k-d tree. This module prepares what `shortlists` works on.
"""

from collections.abc import Iterator

import numpy as np

from knndt.kernels import kernel
from knndt.models.knn.shortlists import PADDING, QUAD, TILE, fill_shortlists

FEW_TILES = 8  # up to here, arranging tiles costs more than skipping them saves
BATCH = 64  # queries that use a tile while it is in the cache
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
        moved, self.own = self._moved(points, TILE)
        moved[len(points) :], self.own[len(points) :] = moved[len(points) - 1], PADDING
        tiles = _on_a_cache_line(moved.size).reshape(-1, moved.shape[1], TILE)
        tiles[:] = moved.reshape(-1, TILE, moved.shape[1]).transpose(0, 2, 1)
        self.tiles = tiles.reshape(len(tiles), -1)
        self.skips_tiles = len(tiles) > FEW_TILES
        if self.skips_tiles:
            self.lows, self.highs = tiles.min(axis=2).T.copy(), tiles.max(axis=2).T.copy()

    def shortlists(self, queries: np.ndarray, k: int) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Yield `batch`, `starts`, `points`: query `batch[i]` keeps `points[starts[i] : starts[i + 1]]`.

        The points ascend. Each batch overwrites those of the last.
        """
        homes = self._home_tiles(queries)
        order = homes.argsort(kind="stable")  # so that successive queries need the same tiles
        # Room for every point, since all may tie. The extra keeps the rows on different cache lines.
        shape = (min(BATCH, len(queries)), len(self.own) + 16)
        kept = np.empty(shape, np.uint32)
        scratch = _on_a_cache_line(QUAD * TILE), np.empty(shape, np.float32)
        for first in range(0, len(queries), BATCH):
            batch = order[first : first + BATCH]
            moved, own = self._moved(queries.take(batch, axis=0), QUAD)
            boxes, home = self._box_distances(moved[: len(batch)]), homes[batch]
            starts = np.zeros(len(batch) + 1, np.int64)
            fill_shortlists(
                self.tiles, self.own, moved, own, boxes, home, self.squared, k, *scratch, kept, starts
            )
            yield batch, starts, kept.ravel()[: starts[-1]]

    def _moved(self, X: np.ndarray, multiple: int) -> tuple[np.ndarray, np.ndarray]:
        """X in the screen's coordinates, padded with zeros, and half of each row's overlap with itself."""
        moved = np.zeros((len(X) + -len(X) % multiple, X.shape[1] + -X.shape[1] % QUAD), np.float32)
        own = np.zeros(len(moved), np.float32)
        _move(X, self.centre, self.stretch, self.squared, moved, own)
        return moved, own

    def _home_tiles(self, queries: np.ndarray) -> np.ndarray:
        """Each query's nearest tile, or -1 if no tile is going to be skipped."""
        homes = np.full(len(queries), -1)
        for first in range(0, len(queries) if self.skips_tiles else 0, TILE):
            moved, _ = self._moved(queries[first : first + TILE], 1)
            homes[first : first + TILE] = self._box_distances(moved).argmin(axis=1)
        return homes

    def _box_distances(self, moved: np.ndarray) -> np.ndarray:
        distances = np.zeros((len(moved), len(self.tiles)), np.float32)
        if self.skips_tiles:
            _add_box_distances(moved, self.lows, self.highs, self.squared, distances)
        return distances


def _on_a_cache_line(size: int) -> np.ndarray:
    """An empty float32 array whose vector loads never straddle two lines."""
    spacious = np.empty(size + 16, np.float32)
    return spacious[-spacious.ctypes.data % 64 // 4 :][:size]


@kernel(fastmath={"nnan", "nsz"})
def _extent(points: np.ndarray, centre: np.ndarray) -> float:
    extent = 0.0
    for i in range(len(points)):
        for f in range(len(centre)):
            extent = max(extent, abs(points[i, f] - centre[f]))
    return extent


@kernel()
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


@kernel(fastmath={"nnan", "nsz"})
def _add_box_distances(
    queries: np.ndarray, lows: np.ndarray, highs: np.ndarray, squared: bool, distances: np.ndarray
) -> None:
    for i in range(len(queries)):
        for f in range(len(lows)):
            value = queries[i, f]
            for t in range(lows.shape[1]):
                gap = abs(value - min(max(value, lows[f, t]), highs[f, t]))
                distances[i, t] += np.float32(0.5) * (gap * gap if squared else gap)

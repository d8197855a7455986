"""Rows that belong together although no column says so. The target plays no part."""

import numpy as np
import pandas as pd

from knndt.data.duplicates import first_rows, linked
from knndt.data.infer.similarity import Similarity

_FEWEST_ROWS = 30
_NEIGHBOURS = 40
_PAIRS_SEEN = 10_000_000
_DISTANCES_AT_ONCE = 4_000_000
_LONGEST_BLOCK = 30
_TOP_ROWS = 3000
_MANY_COARSE_COLUMNS = 10
# Bounds on `_crowding`. Coarse columns make steps of their own, so theirs is higher.
CROWDING, COARSE_CROWDING = 1.8, 2.8


def find_near_duplicates(similarity: Similarity, settled: np.ndarray) -> np.ndarray | None:
    """A code per row. Rows that share a code in `settled` are known to belong together already."""
    blocks = _blocks(similarity, settled)
    return _clusters(similarity, settled) if blocks is None else blocks


def _clusters(similarity: Similarity, settled: np.ndarray) -> np.ndarray | None:
    """A code per row, if rows come in tight clusters."""
    fine = bool(similarity.fine.sum() >= 3)
    if not fine and len(similarity.fine) < _MANY_COARSE_COLUMNS:
        return None
    points = similarity.points(np.unique(settled, return_index=True)[1], only_fine=fine)
    distinct, point = np.unique(first_rows(points), return_inverse=True)
    if len(points := points[distinct]) < _FEWEST_ROWS:
        return None
    crowding, reach = _crowding(points)
    if crowding < (CROWDING if fine else COARSE_CROWDING):
        return None
    neighbours, distances = nearest(points, np.arange(len(points)), min(2 * reach + 1, _NEIGHBOURS // 2 + 1))
    # A row's duplicates are its neighbours up to the widest jump in distance.
    close = np.arange(neighbours.shape[1]) <= np.diff(np.log(distances)).argmax(axis=1)[:, None]
    clusters = linked(len(points), np.nonzero(close)[0], neighbours[close])
    return clusters[point][np.unique(settled, return_inverse=True)[1]]


def _crowding(points: np.ndarray) -> tuple[float, int]:
    """How much wider the steps between a row's first neighbours are than between later ones, and how far.

    In a smooth cloud of any dimension, j log(d[j+1] / d[j]) has the same mean for every j.
    """
    sample = np.random.default_rng(0).permutation(len(points))[
        : np.clip(_PAIRS_SEEN // len(points), 100, 300)
    ]
    distances = nearest(points, sample, min(_NEIGHBOURS, len(points) // 2))[1]
    places = np.arange(1, distances.shape[1])
    steps = (places * np.diff(np.log(distances))).mean(axis=0)
    half = len(steps) // 2
    ratios = steps[:half].cumsum() / places[:half] / max(steps[half:].mean(), 1e-9)
    return float(ratios.max() - 2 / np.sqrt(len(sample))), int(ratios.argmax()) + 1


def nearest(points: np.ndarray, rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The nearest other points to each of `rows`, in order, and their distances."""
    squares, neighbours, distances = (points**2).sum(axis=1), [], []
    for part in np.array_split(rows, 1 + len(rows) * len(points) // _DISTANCES_AT_ONCE):
        apart = (-2 * points[part]) @ points.T
        apart += squares
        apart[np.arange(len(part)), part] = np.inf
        near = np.argpartition(apart, count - 1)[:, :count]
        exact = np.linalg.norm(points[near] - points[part, None], axis=2)
        neighbours.append(np.take_along_axis(near, exact.argsort(), axis=1))
        distances.append(np.sort(exact))
    return np.concatenate(neighbours), np.concatenate(distances)


def _blocks(similarity: Similarity, settled: np.ndarray) -> np.ndarray | None:
    """A code per row, if the file is made of blocks of one length whose rows are alike."""
    values = similarity.ranks[:_TOP_ROWS, similarity.fine]
    sizes = range(2, min(_LONGEST_BLOCK, len(values) // 9) + 1)
    for size in sizes:  # a column that starts over, as the hour does, jumps whatever the rows are
        values = values[:, (values[size:] == values[:-size]).mean(axis=0) < 0.9]
    if values.shape[1] < 2 or not sizes:
        return None
    steps = np.abs(np.diff(values, axis=0))
    ranks = (pd.Series(steps.sum(axis=1)).rank().to_numpy() - 0.5) / len(steps)
    open_steps = np.diff(settled[:_TOP_ROWS]) != 0
    best, length = 5.0, None  # standard errors
    for size in sizes:
        between = np.arange(len(steps)) % size == size - 1
        lead = ranks[between].mean() - ranks[~between].mean()
        errors = lead * np.sqrt(12 * between.sum() * (1 - 1 / size))
        # The jumps of one column are that column's own.
        in_most = (steps[between].mean(axis=0) > 1.1 * steps[~between].mean(axis=0)).mean() > 0.5
        if lead > 0.15 and errors > best and in_most and open_steps[~between].mean() > 0.5:
            best, length = errors, size
    return None if length is None else np.arange(len(settled)) // length

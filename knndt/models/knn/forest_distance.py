"""The distance `forest`: rows are near if randomised trees keep them together.

It is 1 minus the share of the query's path, over all the trees, that a training row also takes. A node
weighs 1/√(its rows), and one with over a quarter of the rows counts only if it is a leaf.
"""

import numpy as np

from knndt.kernels import BORROWING, kernel
from knndt.models.base import read_only
from knndt.models.forest import LEAF, Forest
from knndt.models.knn.distances import WholeRows

LARGEST_SHARE = 0.25
START, END, ROWS = range(3)


class SharedPaths(WholeRows):
    """Each tree orders the points so that a node's are one stretch, which holds those of its children."""

    def __init__(self, forest: Forest, points: np.ndarray, counts: np.ndarray) -> None:
        roots, features, rights = (
            read_only(a, np.int32) for a in (forest.roots, forest.features, forest.rights)
        )
        self.points, self.trees = points, (roots, features, read_only(forest.thresholds), rights)
        self.orders = np.empty((len(roots), len(points)), np.uint32)
        self.stretches = np.zeros((len(features), 3), np.int64)
        self.stretches[roots, END], self.stretches[roots, ROWS] = len(points), counts.sum()
        scratch = np.empty(len(points), np.uint32), np.empty(len(features) + 1, np.int64)
        known = read_only(points.T), read_only(counts, np.int64)
        _arrange(*self.trees, *known, *scratch, self.orders, self.stretches)

    def table(self, queries: np.ndarray) -> np.ndarray:
        distances = np.zeros((len(queries), self.orders.shape[1]))
        _fill_distances(*self.trees, self.orders, self.stretches, read_only(queries), distances)
        return distances


# The trees may come from a file, so indices are checked here, before `_fill_distances` relies on them.
@kernel(boundscheck=True, **BORROWING)
def _arrange(
    roots: np.ndarray,
    features: np.ndarray,
    thresholds: np.ndarray,
    rights: np.ndarray,
    columns: np.ndarray,
    counts: np.ndarray,
    spare: np.ndarray,
    pending: np.ndarray,
    orders: np.ndarray,
    stretches: np.ndarray,
) -> None:
    for tree in range(len(roots)):
        order, pending[0], waiting = orders[tree], roots[tree], 1
        for i in range(len(order)):
            order[i] = i
        while waiting:
            waiting -= 1
            node = pending[waiting]
            if features[node] == LEAF:
                continue
            values, threshold, right = columns[features[node]], thresholds[node], rights[node]
            if right <= node:
                raise ValueError("The forest is damaged.")
            start, end = np.uint64(stretches[node, START]), np.uint64(stretches[node, END])
            middle, rows = start, 0
            for i in range(start, end):
                point = order[i]
                order[middle] = spare[i - middle] = point
                goes_left = values[point] <= threshold
                middle, rows = middle + np.uint64(goes_left), rows + counts[point] * goes_left
            for i in range(middle, end):
                order[i] = spare[i - middle]
            stretches[node + 1, START], stretches[node + 1, END], stretches[node + 1, ROWS] = (
                start,
                middle,
                rows,
            )
            stretches[right, START], stretches[right, END] = middle, end
            stretches[right, ROWS] = stretches[node, ROWS] - rows
            pending[waiting], pending[waiting + 1], waiting = right, node + 1, waiting + 2


@kernel(**BORROWING)
def _fill_distances(
    roots: np.ndarray,
    features: np.ndarray,
    thresholds: np.ndarray,
    rights: np.ndarray,
    orders: np.ndarray,
    stretches: np.ndarray,
    queries: np.ndarray,
    distances: np.ndarray,
) -> None:
    """Weights are rounded to whole multiples of 2⁻³⁰, so that their sums are exact and equal ones tie."""
    largest = stretches[roots[0], ROWS] * LARGEST_SHARE
    for q in range(len(queries)):
        shared, whole = distances[q], 0.0
        for tree in range(len(roots)):
            node, so_far = roots[tree], 0.0
            while True:
                is_leaf, leaving = features[node] == LEAF, node
                if is_leaf or stretches[node, ROWS] <= largest:
                    so_far += np.rint(2.0**30 / np.sqrt(stretches[node, ROWS]))
                if not is_leaf:
                    goes_left = queries[q, features[node]] <= thresholds[node]
                    node, leaving = (node + 1, rights[node]) if goes_left else (rights[node], node + 1)
                if so_far:  # the points that leave the query's path here have shared this much of it
                    for i in range(np.uint64(stretches[leaving, START]), np.uint64(stretches[leaving, END])):
                        shared[orders[np.uint64(tree), i]] += so_far
                if is_leaf:
                    break
            whole += so_far
        for point in range(len(shared)):
            shared[point] = (whole - shared[point]) / whole

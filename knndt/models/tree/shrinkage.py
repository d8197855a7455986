"""Hierarchical shrinkage (Agarwal et al., 2022): a node is pulled towards its ancestors, the more the fewer
rows stood behind the splits that lead to it."""

from collections.abc import Sequence

import numpy as np

from knndt.kernels import BORROWING, kernel
from knndt.models.base import read_only
from knndt.models.tree.growth import FEATURE, RIGHT, ROWS


def shrunk_values(links: np.ndarray, values: np.ndarray, shrinkages: Sequence[float]) -> np.ndarray:
    """For each shrinkage: the root's value, plus each step's change divided by 1 + shrinkage / the rows
    before that step."""
    if list(shrinkages) == [0]:
        return values[None]
    shrunk = np.empty((len(shrinkages), *values.shape))
    shrunk[:] = values
    _shrink(read_only(links, np.int64), read_only(values), np.array(shrinkages, np.float64), shrunk)
    return np.maximum(shrunk, 0, out=shrunk) if values.shape[1] > 1 else shrunk


# The arrays may come from a file, so indices are checked here.
@kernel(boundscheck=True, **BORROWING)
def _shrink(links: np.ndarray, values: np.ndarray, shrinkages: np.ndarray, shrunk: np.ndarray) -> None:
    for s in range(len(shrinkages)):
        for parent in range(len(links) if shrinkages[s] else 0):
            if links[parent, FEATURE] >= 0:
                kept = links[parent, ROWS] / (links[parent, ROWS] + shrinkages[s])
                for child in (parent + 1, links[parent, RIGHT]):
                    for c in range(values.shape[1]):
                        change = values[child, c] - values[parent, c]
                        shrunk[s, child, c] = shrunk[s, parent, c] + change * kept

"""Hierarchical shrinkage (Agarwal et al., 2022): a node is pulled towards its ancestors, the more the fewer
rows stood behind the splits that lead to it."""

import numpy as np

from knndt.kernels import kernel
from knndt.models.base import read_only
from knndt.models.tree.growth import FEATURE, RIGHT, ROWS


def shrunk_values(links: np.ndarray, values: np.ndarray, shrinkage: float) -> np.ndarray:
    """The root's value, plus each step's change divided by 1 + shrinkage / the rows before that step."""
    if not shrinkage:
        return values
    shrunk = np.array(values, np.float64, order="C")
    _shrink(read_only(links, np.int64), read_only(values), float(shrinkage), shrunk)
    return shrunk.clip(0) if values.shape[1] > 1 else shrunk


# The arrays may come from a file, so indices are checked here.
@kernel(boundscheck=True)
def _shrink(links: np.ndarray, values: np.ndarray, shrinkage: float, shrunk: np.ndarray) -> None:
    for parent in range(len(links)):
        if links[parent, FEATURE] >= 0:
            kept = links[parent, ROWS] / (links[parent, ROWS] + shrinkage)
            for child in (parent + 1, links[parent, RIGHT]):
                for c in range(values.shape[1]):
                    shrunk[child, c] = shrunk[parent, c] + (values[child, c] - values[parent, c]) * kept

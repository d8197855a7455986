"""Distances between rows. To add one, write a function of two rows and name it in `measure_for`."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from numba import njit
from numba.core.errors import NumbaError, UnsupportedBytecodeError
from numba.extending import is_jitted

from knndt.errors import UserError, unknown
from knndt.models.base import TrainingRows
from knndt.models.extensions import is_reference, resolve
from knndt.models.moments import correlations
from knndt.models.screening import Screen

# For each query in turn: where its candidates start, which points they are, and how far away.
Candidates = tuple[np.ndarray, np.ndarray, np.ndarray]
SMALLEST_NORMAL = float(np.finfo(np.float64).smallest_normal)


class Measure:
    """A distance from queries to fixed points."""

    def visiting_order(self, queries: np.ndarray) -> np.ndarray:
        return np.arange(len(queries))

    def candidates(self, queries: np.ndarray, k: int) -> Candidates:
        """Points, in ascending order, that include the `k` nearest and all that tie with them."""
        raise NotImplementedError


class PowerSum(Measure):
    """(Σ wᵢ |aᵢ − bᵢ|^power)^(1/power) for a power of 1 or 2. Only a shortlist is measured."""

    def __init__(self, points: np.ndarray, weights: np.ndarray, power: int) -> None:
        self.points, self.weights, self.screen = points, weights, Screen(points, weights, power)

    def visiting_order(self, queries: np.ndarray) -> np.ndarray:
        return self.screen.visiting_order(queries)

    def candidates(self, queries: np.ndarray, k: int) -> Candidates:
        starts, shortlist = self.screen.shortlist(queries, k)
        distances = np.empty(len(shortlist))
        _power_sums(queries, self.points, self.weights, self.screen.squared, starts, shortlist, distances)
        return starts, shortlist, distances


class EveryPair(Measure):
    """Any function `distance(a, b, *arguments)` of two rows. Every point is measured."""

    def __init__(self, points: np.ndarray, distance: Any, *arguments: float) -> None:
        if not callable(distance):
            raise UserError(f"A distance must be a function f(a, b) of two rows, not {distance!r}.")
        self.points, self.distance, self.arguments = _read_only(points), distance, arguments
        self.name = getattr(distance, "__name__", repr(distance))

    def candidates(self, queries: np.ndarray, k: int) -> Candidates:
        n_points = len(self.points)
        distances = np.empty((len(queries), n_points))
        try:
            _pairwise(self.distance)(_read_only(queries), self.points, self.arguments, distances)
        except Exception as error:
            raise UserError(
                f"The distance '{self.name}' failed with {type(error).__name__}: {error}. "
                "It must take two rows, leave them unchanged, and return one number."
            ) from error
        if not distances.min() >= 0:
            raise UserError(
                f"The distance '{self.name}' returned {distances.min():g}. "
                "It must return 0 or more for every pair of rows, equal rows and rows of zeros included."
            )
        everyone = np.tile(np.arange(n_points, dtype=np.uint32), len(queries))
        return np.arange(len(queries) + 1) * n_points, everyone, distances.ravel()


def _minkowski(points: np.ndarray, weights: np.ndarray, p: float) -> Measure:
    return PowerSum(points, weights, int(p)) if p in (1, 2) else EveryPair(points, minkowski, float(p))


_BUILT_IN: dict[str, Callable[[np.ndarray, np.ndarray, float], Measure]] = {
    "euclidean": lambda points, weights, p: PowerSum(points, weights, 2),
    "manhattan": lambda points, weights, p: PowerSum(points, weights, 1),
    "minkowski": _minkowski,
    "correlation_weighted": lambda points, weights, p: PowerSum(points, weights, 2),
}
DISTANCES = tuple(_BUILT_IN)


def check_distance(name: str) -> None:
    if is_reference(name):
        if not callable(resolve(name)):
            raise UserError(f"The distance '{name}' is not a function. It must be f(a, b), of two rows.")
    elif name not in DISTANCES:
        raise UserError(f"{unknown('distance', name, DISTANCES)} Or name your own as 'module:function'.")


def feature_weights(name: str, rows: TrainingRows) -> np.ndarray:
    """All that a distance learns from the training rows."""
    return rows.derived(correlations) if name == "correlation_weighted" else np.ones(rows.X.shape[1])


def measure_for(name: str, points: np.ndarray, weights: np.ndarray, p: float) -> Measure:
    return EveryPair(points, resolve(name)) if is_reference(name) else _BUILT_IN[name](points, weights, p)


@njit(cache=True, nogil=True)
def minkowski(a: np.ndarray, b: np.ndarray, p: float) -> float:
    """(Σ |aᵢ − bᵢ|^p)^(1/p)"""
    total = largest = 0.0
    for f in range(len(a)):
        gap = abs(a[f] - b[f])
        total += gap ** int(p) if p < 64 and p == int(p) else gap**p
        largest = max(largest, gap)
    if largest == 0 or (SMALLEST_NORMAL < total < np.inf and p < np.inf):
        return total ** (1 / p) if largest else 0.0
    # The powers left float64's range. Dividing first avoids that, but would break exact ties if done always.
    total = 0.0
    for f in range(len(a)):
        total += (abs(a[f] - b[f]) / largest) ** p
    return largest * total ** (1 / p)


@njit(cache=True, nogil=True)
def _power_sums(
    queries: np.ndarray,
    points: np.ndarray,
    weights: np.ndarray,
    squared: bool,
    starts: np.ndarray,
    shortlist: np.ndarray,
    distances: np.ndarray,
) -> None:
    for i in range(len(queries)):
        for j in range(starts[i], starts[i + 1]):
            point, total = shortlist[j], 0.0
            for f in range(len(weights)):
                gap = abs(queries[i, f] - points[point, f])
                total += weights[f] * (gap * gap if squared else gap)
            distances[j] = np.sqrt(total) if squared else total


@lru_cache(maxsize=16)
def _pairwise(distance: Any) -> Callable[..., None]:
    """A loop that fills a table of distances: compiled if Numba can compile `distance`, else plain Python."""

    def loop_over(function: Any) -> Callable[..., None]:
        def fill(queries: np.ndarray, points: np.ndarray, arguments: tuple, distances: np.ndarray) -> None:
            for i in range(len(queries)):
                for j in range(len(points)):
                    distances[i, j] = function(queries[i], points[j], *arguments)

        return fill

    def compile_and_fill(*inputs: Any) -> None:
        try:
            loops[0](*inputs)
        except (NumbaError, UnsupportedBytecodeError):
            loops[0] = loop_over(distance)
            loops[0](*inputs)

    try:
        jitted = distance if is_jitted(distance) else njit(boundscheck=True, error_model="numpy")(distance)
    except TypeError:  # a callable that is not a function
        return loop_over(distance)
    loops = [njit(nogil=True)(loop_over(jitted))]
    return compile_and_fill


def _read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view

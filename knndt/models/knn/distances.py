"""Distances between rows. To add one, write a function of two rows and list it in `_BUILT_IN`."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple, Protocol

import numpy as np
from numba import njit, types
from numba.extending import is_jitted

from knndt.errors import UserError, unknown
from knndt.kernels import BORROWING, inlined, kernel
from knndt.models.base import TrainingRows, read_only
from knndt.models.extensions import is_reference, reference_to, resolve
from knndt.models.fingerprint import code_fingerprint
from knndt.models.knn.screening import Screen
from knndt.models.moments import correlations

PAIRS_AT_ONCE = 2**18
SMALLEST_NORMAL = float(np.finfo(np.float64).smallest_normal)


class NearPoints(NamedTuple):
    """Query `batch[i]` has the stretch `starts[i] : starts[i + 1]` of `points` and `distances`."""

    batch: np.ndarray
    starts: np.ndarray
    points: np.ndarray
    distances: np.ndarray


class Measure(Protocol):
    """A distance from queries to fixed points."""

    def candidates(self, queries: np.ndarray, k: int) -> Iterator[NearPoints]:
        """For every query, ascending points that include its `k` nearest and all that tie with them."""

    def between(self, members: np.ndarray) -> np.ndarray:
        """For each line of `members`, the square table of distances between those points."""


class PowerSum:
    """(Σ wᵢ |aᵢ − bᵢ|^power)^(1/power) for a power of 1 or 2. Only a shortlist is measured."""

    def __init__(self, points: np.ndarray, weights: np.ndarray, power: int) -> None:
        self.points, self.weights, self.screen = points, weights, Screen(points, weights, power)

    def candidates(self, queries: np.ndarray, k: int) -> Iterator[NearPoints]:
        for batch, starts, points in self.screen.shortlists(queries, k):
            found = NearPoints(batch, starts, points, np.empty(len(points)))
            _fill_power_sums(queries, self.points, self.weights, self.screen.squared, *found)
            yield found

    def between(self, members: np.ndarray) -> np.ndarray:
        tables = np.zeros((*members.shape, members.shape[1]))
        scratch = np.empty((len(self.weights), members.shape[1])), np.empty(members.shape[1])
        _fill_power_tables(self.points, self.weights, self.screen.squared, members, *scratch, tables)
        return tables


class WholeRows:
    """A distance that is measured from a query to every point at once."""

    points: np.ndarray

    def table(self, queries: np.ndarray) -> np.ndarray:
        """(queries, points)"""
        raise NotImplementedError

    def candidates(self, queries: np.ndarray, k: int) -> Iterator[NearPoints]:
        step = PAIRS_AT_ONCE // len(self.points) + 1
        for first in range(0, len(queries), step):
            batch = np.arange(first, min(first + step, len(queries)))
            table = self.table(queries[batch])
            kept = np.flatnonzero(table <= np.partition(table, k - 1)[:, k - 1 : k])
            starts = kept.searchsorted(np.arange(len(batch) + 1) * len(self.points))
            yield NearPoints(batch, starts, (kept % len(self.points)).astype(np.uint32), table.ravel()[kept])

    def between(self, members: np.ndarray) -> np.ndarray:
        return np.array([self.table(self.points[line])[:, line] for line in members])


class EveryPair(WholeRows):
    """Any function `distance(a, b, *arguments)` of two rows. Every point is measured."""

    def __init__(
        self, points: np.ndarray, distance: Callable[..., float], *arguments: float, version: str = ""
    ) -> None:
        self.points = points
        self.fill = _table_filler(distance, arguments, version)
        self.name = getattr(distance, "__name__", repr(distance))

    def table(self, queries: np.ndarray) -> np.ndarray:
        return self._table(queries, self.points)

    def between(self, members: np.ndarray) -> np.ndarray:
        return np.array([self._table(rows, rows) for rows in self.points[members]])

    def _table(self, queries: np.ndarray, points: np.ndarray) -> np.ndarray:
        distances = np.empty((len(queries), len(points)))
        try:
            self.fill(read_only(queries), read_only(points), distances)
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
        return distances


def _minkowski(points: np.ndarray, weights: np.ndarray, p: float) -> Measure:
    return PowerSum(points, weights, int(p)) if p in (1, 2) else EveryPair(points, minkowski, p)


_BUILT_IN: dict[str, Callable[[np.ndarray, np.ndarray, float], Measure]] = {
    "euclidean": lambda points, weights, p: PowerSum(points, weights, 2),
    "manhattan": lambda points, weights, p: PowerSum(points, weights, 1),
    "minkowski": _minkowski,
    "correlation_weighted": lambda points, weights, p: PowerSum(points, weights, 2),
}
DISTANCES = (*_BUILT_IN, "forest")


def check_distance(name: str) -> None:
    if callable(name):
        raise UserError(
            f"Name the function, so that a saved model can find it: distance='{reference_to(name)}'."
        )
    if is_reference(name):
        if not callable(resolve(name)):
            raise UserError(f"The distance '{name}' is not a function. It must be f(a, b), of two rows.")
    elif name not in DISTANCES:
        raise UserError(f"{unknown('distance', name, DISTANCES)} Or name your own as 'module:function'.")


def feature_weights(name: str, rows: TrainingRows) -> np.ndarray:
    """How much each feature counts in a sum of powers."""
    return rows.derived(correlations) if name == "correlation_weighted" else np.ones(rows.X.shape[1])


def measure_for(name: str, points: np.ndarray, weights: np.ndarray, p: float) -> Measure:
    if is_reference(name):
        return EveryPair(points, resolve(name), version=code_fingerprint(name))
    return _BUILT_IN[name](points, weights, p)


@kernel()
def minkowski(a: np.ndarray, b: np.ndarray, p: float) -> float:
    """(Σ |aᵢ − bᵢ|^p)^(1/p)"""
    total = largest = 0.0
    for f in range(len(a)):
        gap = abs(a[f] - b[f])
        total += gap ** int(p) if p < 64 and p == int(p) else gap**p
        largest = max(largest, gap)
    if largest == 0 or p == np.inf:
        return largest
    if SMALLEST_NORMAL < total < np.inf:
        return total ** (1 / p)
    # The powers left float64's range. Dividing first avoids that, but would break exact ties if done always.
    total = 0.0
    for f in range(len(a)):
        total += (abs(a[f] - b[f]) / largest) ** p
    return largest * total ** (1 / p)


@kernel(**BORROWING)
def _fill_power_sums(
    queries: np.ndarray,
    training: np.ndarray,
    weights: np.ndarray,
    squared: bool,
    batch: np.ndarray,
    starts: np.ndarray,
    points: np.ndarray,
    distances: np.ndarray,
) -> None:
    for i in range(len(batch)):
        query, last = queries[batch[i]], starts[i + 1] - 1
        # Four points at a time, since each step of one sum waits for the last.
        for first in range(starts[i], last + 1, 4):
            second = first + (first < last)
            third = second + (second < last)
            fourth = third + (third < last)
            a = b = c = d = 0.0
            for f in range(len(weights)):
                a += weights[f] * _power(query[f] - training[points[first], f], squared)
                b += weights[f] * _power(query[f] - training[points[second], f], squared)
                c += weights[f] * _power(query[f] - training[points[third], f], squared)
                d += weights[f] * _power(query[f] - training[points[fourth], f], squared)
            distances[first], distances[second], distances[third], distances[fourth] = a, b, c, d
    for j in range(len(distances) if squared else 0):
        distances[j] = np.sqrt(distances[j])


@inlined
def _power(gap: float, squared: bool) -> float:
    return gap * gap if squared else abs(gap)


@kernel(**BORROWING)
def _fill_power_tables(
    training: np.ndarray,
    weights: np.ndarray,
    squared: bool,
    members: np.ndarray,
    columns: np.ndarray,
    sums: np.ndarray,
    tables: np.ndarray,
) -> None:
    size = members.shape[1]
    for i in range(len(members)):
        for a in range(size):
            for f in range(len(weights)):
                columns[f, a] = training[members[i, a], f]
        for a in range(size):
            for b in range(a):
                sums[b] = 0.0
            for f in range(len(weights)):
                value, weight = columns[f, a], weights[f]
                for b in range(a):
                    sums[b] += weight * _power(value - columns[f, b], squared)
            for b in range(a):
                tables[i, a, b] = tables[i, b, a] = np.sqrt(sums[b]) if squared else sums[b]


@lru_cache(maxsize=16)
def _table_filler(distance: Any, arguments: tuple[float, ...], version: str) -> Callable[..., None]:
    """A loop over all pairs of rows: compiled if Numba can compile `distance`, else plain Python.

    Compiling fixes the values of global variables, so each `version` of the user's code gets its own.
    """

    def loop_over(function: Callable[..., float]) -> Callable[..., None]:
        def fill(queries: np.ndarray, points: np.ndarray, distances: np.ndarray) -> None:
            for i in range(len(queries)):
                for j in range(len(points)):
                    distances[i, j] = function(queries[i], points[j], *arguments)

        return fill

    rows = types.Array(types.float64, 2, "C", readonly=True)
    try:
        jitted = distance if is_jitted(distance) else njit(boundscheck=True, error_model="numpy")(distance)
        return njit((rows, rows, types.float64[:, ::1]), nogil=True)(loop_over(jitted))
    except Exception:  # Numba refuses code with errors of many types; a real mistake shows again in Python
        return loop_over(distance)

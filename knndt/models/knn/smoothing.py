"""The similarities that weigh each neighbour by its place among the others: tapered, trend and kriging.

The *edge* is the distance of the (K + 1)th row, or of the last if there are only K. Only rows nearer than the
edge count, so ties at the edge need no rule. If none is nearer, all the rows at the edge count equally.
"""

from collections.abc import Callable
from functools import cached_property, reduce

import numpy as np

from knndt.kernels import BORROWING, kernel
from knndt.models.distinct import DistinctRows
from knndt.models.exponential import exponentiate
from knndt.models.knn.distances import Measure, NearPoints
from knndt.models.knn.trend import Trend
from knndt.models.sampling import along_a_line

# The additive model counts for this much beside the neighbours, of which the nearest weighs 1.
TREND_WEIGHT = 2.0
LARGEST_STEP = 30.0  # in a class's score
# Kriging's noise, as a share of the variance that distance explains.
CLASS_NOISE, NUMBER_NOISE = 0.1, 0.02
PAIRS_AT_ONCE = 2**15  # few enough to stay in the cache
BANDWIDTH_POINTS = 32
MOST_KRIGED = 32  # the work grows as the cube, and the nearest rows screen off those beyond


class Smoother:
    """Each similarity takes queries, their neighbours and ascending K, and gives (K, queries, columns)."""

    def __init__(self, training: DistinctRows, n_columns: int, measure: Measure, model: Trend | None) -> None:
        self.training, self.measure, self.model = training, measure, model
        self.n_columns, self.for_classes, self.counts = n_columns, n_columns > 1, training.counts[:, None]

    def tapered(self, queries: np.ndarray, near: NearPoints, ks: np.ndarray) -> np.ndarray:
        """The mean, with the weights (1 − r)², where r runs from 0 at the nearest row to 1 at the edge."""
        sums = self._tapered_sums(near, ks, self._amounts_and_counts)
        return sums[:, :, :-1] / sums[:, :, -1:]

    def trend(self, queries: np.ndarray, near: NearPoints, ks: np.ndarray) -> np.ndarray:
        """The additive model's prediction, corrected by its tapered errors on the neighbours.

        For classes, the correction is a Newton step in each class's score: Σ w (y − p) / Σ w p (1 − p).
        """
        assert self.model is not None
        sums = self._tapered_sums(near, ks, self._errors_and_weights)
        errors, weights = sums[:, :, : self.n_columns], sums[:, :, self.n_columns :]
        expected = self.model.predictions(queries)
        if not self.for_classes:
            return expected + errors / weights
        # Two classes take the same step in opposite directions, which would count it twice.
        steps = (
            errors
            / (weights + TREND_WEIGHT / 4)
            / (2 if np.isfinite(self.model.intercepts).sum() == 2 else 1)
        )
        return _as_shares(expected * np.exp(steps.clip(-LARGEST_STEP, LARGEST_STEP)))

    def kriging(self, queries: np.ndarray, near: NearPoints, ks: np.ndarray) -> np.ndarray:
        """The overall mean plus Σ w (y − mean), where (G + noise I) w = g, and G and g hold the
        exp(−distance / median distance) between the neighbours, and from them to the query."""
        ks = ks.clip(max=MOST_KRIGED)
        (mean, deviations), predictions = self._kriged, self.tapered(queries, near, ks)
        sizes = self._inside(near, ks)[0]
        places, noise = np.arange(sizes.max(initial=1)), CLASS_NOISE if self.for_classes else NUMBER_NOISE
        step = PAIRS_AT_ONCE // len(places) ** 2 + 1
        for first in range(0, len(sizes), step):
            part = slice(first, first + step)
            listed = near.starts[:-1][part, None] + np.where(places < sizes[part, -1:], places, 0)
            members = near.points[listed]
            between, to_query = self.measure.between(members), near.distances[listed]
            for distances in (between, to_query):
                distances *= -1 / self.bandwidth
                exponentiate(distances.ravel())
            targets, noises = deviations.take(members, axis=0), noise / self.counts.take(members)
            found = np.empty(len(mean)), predictions
            _krige(between, to_query, targets, noises, mean, sizes[part], near.batch[part], *found)
        return _as_shares(predictions.clip(0)) if self.for_classes else predictions

    @cached_property
    def amounts(self) -> np.ndarray:
        amounts = np.zeros((len(self.counts), self.n_columns))
        amounts[np.arange(len(amounts)), self.training.columns] = self.training.amounts
        return amounts

    @cached_property
    def _amounts_and_counts(self) -> np.ndarray:
        return np.concatenate([self.amounts, self.counts], axis=1)

    @cached_property
    def _kriged(self) -> tuple[np.ndarray, np.ndarray]:
        """The overall mean, and each point's deviation from it."""
        mean = self.amounts.sum(axis=0) / self.counts.sum()
        return mean, self.amounts / self.counts - mean

    @cached_property
    def _errors_and_weights(self) -> np.ndarray:
        assert self.model is not None
        expected = self.model.predictions(self.training.points)
        weights = self.counts * expected * (1 - expected) if self.for_classes else self.counts
        return np.hstack([self.amounts - self.counts * expected, weights])

    @cached_property
    def bandwidth(self) -> float:
        """The median distance between a few points that are spread over the table."""
        spread = along_a_line(self.training.points)[:: len(self.counts) // BANDWIDTH_POINTS + 1]
        distances = self.measure.between(spread.astype(np.uint32)[None])
        apart = distances[(distances > 0) & (distances < np.inf)]
        return float(np.median(apart)) if len(apart) else 1.0

    def _inside(self, near: NearPoints, ks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """By query and K: how many points are nearer than the edge, and the edge."""
        found = np.empty((len(near.batch), len(ks)), np.int64), np.empty((len(near.batch), len(ks)))
        _find_edges(near.starts, near.points, near.distances, self.training.counts, ks, *found)
        return found

    def _tapered_sums(self, near: NearPoints, ks: np.ndarray, values: np.ndarray) -> np.ndarray:
        sums = np.empty((len(ks), len(near.batch), values.shape[1]))
        _sum_tapered(*near, *self._inside(near, ks), values, np.empty(len(self.counts)), sums)
        return sums


SMOOTHERS: dict[str, Callable[[Smoother, np.ndarray, NearPoints, np.ndarray], np.ndarray]] = {
    "tapered": Smoother.tapered,
    "trend": Smoother.trend,
    "kriging": Smoother.kriging,
}


def _as_shares(amounts: np.ndarray) -> np.ndarray:
    return amounts / reduce(np.add, amounts.transpose(2, 0, 1))[:, :, None]


@kernel(**BORROWING)
def _find_edges(
    starts: np.ndarray,
    points: np.ndarray,
    distances: np.ndarray,
    counts: np.ndarray,
    ks: np.ndarray,
    sizes: np.ndarray,
    edges: np.ndarray,
) -> None:
    for i in range(len(sizes)):
        j = ring = starts[i]
        rows, last = counts[points[j]], starts[i + 1] - 1
        for s in range(len(ks)):
            before = j
            while rows <= ks[s] and j < last:
                j += 1
                rows += counts[points[np.uint64(j)]]
            first = j
            while first > before and distances[first - 1] == distances[j]:
                first -= 1
            ring = first if first > before else ring
            sizes[i, s], edges[i, s] = ring - starts[i], distances[j]


@kernel(**BORROWING)
def _sum_tapered(
    batch: np.ndarray,
    starts: np.ndarray,
    points: np.ndarray,
    distances: np.ndarray,
    sizes: np.ndarray,
    edges: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
) -> None:
    last = values.shape[1] - 1
    for i in range(len(batch)):
        own, gaps = points[starts[i] : starts[i + 1]], distances[starts[i] : starts[i + 1]]
        for s in range(len(sums)):
            size, nearest, width = sizes[i, s], gaps[0], edges[i, s] - gaps[0]
            for j in range(size):
                weights[j] = (1 - (gaps[j] - nearest) / width) ** 2
            if not size:
                while size < len(own) and gaps[size] == nearest:
                    weights[size], size = 1.0, size + 1
            # Four columns at a time, since each step of one sum waits for the last.
            for first in range(0, last + 1, 4):
                second = first + (first < last)
                third = second + (second < last)
                fourth = third + (third < last)
                a = b = c = d = 0.0
                for j in range(size):
                    line = values[own[j]]
                    a, b = a + weights[j] * line[np.uint64(first)], b + weights[j] * line[np.uint64(second)]
                    c, d = c + weights[j] * line[np.uint64(third)], d + weights[j] * line[np.uint64(fourth)]
                line = sums[s, batch[i]]
                line[first], line[second], line[third], line[fourth] = a, b, c, d


@kernel(**BORROWING)
def _krige(
    between: np.ndarray,
    to_query: np.ndarray,
    targets: np.ndarray,
    noises: np.ndarray,
    mean: np.ndarray,
    sizes: np.ndarray,
    batch: np.ndarray,
    total: np.ndarray,
    predictions: np.ndarray,
) -> None:
    """Eliminate the neighbours, nearest first. After j of them, the sum is the prediction from those j alone,
    so one pass serves every K. A query with no point inside the edge keeps the prediction that it has."""
    for i in range(len(batch)):
        size, s = np.uint64(sizes[i, -1]), 0
        while s < sizes.shape[1] and not sizes[i, s]:
            s += 1
        for c in range(len(mean)):
            total[c] = mean[c]
        for a in range(size):
            pivot = between[i, a, a] + noises[i, a]
            # Only a distance that is not a true one can take a pivot below its noise. Pass over that point.
            if pivot > noises[i, a] / 2:
                for c in range(len(mean)):
                    total[c] += to_query[i, a] / pivot * targets[i, a, c]
                for b in range(a + np.uint64(1), size):
                    factor = between[i, a, b] / pivot
                    for j in range(b, size):
                        between[i, b, j] -= factor * between[i, a, j]
                    to_query[i, b] -= factor * to_query[i, a]
                    for c in range(len(mean)):
                        targets[i, b, c] -= factor * targets[i, a, c]
            while s < sizes.shape[1] and sizes[i, s] == a + 1:
                for c in range(len(mean)):
                    predictions[s, batch[i], c] = total[c]
                s += 1

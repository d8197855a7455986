"""Each neighbour's weight in one prediction, which the kernels sum without keeping."""

from collections.abc import Iterator

import numpy as np
from scipy.special import exprel

from knndt.models.evidence import Neighbourhood
from knndt.models.knn.smoothing import (
    CLASS_NOISE,
    LARGEST_STEP,
    MOST_KRIGED,
    NUMBER_NOISE,
    TREND_WEIGHT,
    Smoother,
)


def neighbourhoods(
    smoother: Smoother, queries: np.ndarray, columns: np.ndarray, k: int, similarity: str
) -> list[Neighbourhood]:
    training, found = smoother.training, {}
    k = min(k, MOST_KRIGED) if similarity == "kriging" else k
    means = smoother.amounts.sum(axis=0) / training.counts.sum()
    for row, points, distances in _nearest(smoother, queries, k + 1):
        query, column, counts = queries[row], columns[row], training.counts[points]
        outcomes = smoother.amounts[points, column] / counts
        start, pulls = means[column], None
        if similarity == "trend":
            start, weights, pulls = _trend(smoother, query, column, points, _taper(distances, counts, k))
        elif similarity == "kriging" and (inside := distances < _edge(distances, counts, k)).any():
            weights = np.zeros(len(points))
            weights[inside] = _kriging(smoother, points[inside], distances[inside])
        else:
            weights = counts * _similarities(similarity, query, training.points[points], distances, counts, k)
            weights /= weights.sum()
        shown = training.columns[points] if smoother.for_classes else outcomes
        pulls = weights * (outcomes - start) if pulls is None else pulls
        fields = training.points[points], counts, distances, shown, weights, pulls
        found[row] = Neighbourhood(float(start), *(field[weights != 0] for field in fields))
    return [found[row] for row in range(len(queries))]


def _nearest(smoother: Smoother, queries: np.ndarray, k: int) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """Each query's place, and its `k` nearest points with all that tie with the last, nearest first."""
    k = min(k, len(smoother.counts))
    for batch, starts, points, distances in smoother.measure.candidates(queries, k):
        for row, first, end in zip(batch.tolist(), starts[:-1], starts[1:], strict=True):
            order = first + distances[first:end].argsort(kind="stable")
            order = order[distances[order] <= distances[order[k - 1]]]
            yield row, points[order], distances[order]


def _edge(distances: np.ndarray, counts: np.ndarray, k: int) -> float:
    """The distance of the (k + 1)th row, or of the last."""
    return float(distances[min(int(counts.cumsum().searchsorted(k, side="right")), len(counts) - 1)])


def _taper(distances: np.ndarray, counts: np.ndarray, k: int) -> np.ndarray:
    nearest, edge = distances[0], _edge(distances, counts, k)
    if edge == nearest:
        return 1.0 * (distances == nearest)
    return (1 - (distances - nearest) / (edge - nearest)).clip(0) ** 2


def _similarities(
    name: str, query: np.ndarray, points: np.ndarray, distances: np.ndarray, counts: np.ndarray, k: int
) -> np.ndarray:
    if name in ("tapered", "kriging"):
        return _taper(distances, counts, k)
    last = _edge(distances, counts, k - 1)
    inside, tied = distances < last, distances == last
    places = inside + tied * (k - counts[inside].sum()) / counts[tied].sum()
    if name == "inverse_distance":
        farther = distances > distances[0]
        return places * np.divide(distances[0], distances, out=np.ones(len(places)), where=farther)
    if name == "cosine":
        norms = np.linalg.norm(points, axis=1) * np.linalg.norm(query)
        cosines = places * np.divide(
            (points @ query).clip(0), norms, out=np.zeros(len(norms)), where=norms > 0
        )
        return cosines if cosines.any() else places
    return places


def _kriging(smoother: Smoother, points: np.ndarray, distances: np.ndarray) -> np.ndarray:
    noise = (CLASS_NOISE if smoother.for_classes else NUMBER_NOISE) / smoother.training.counts[points]
    upper = np.triu(smoother.measure.between(points[None])[0])  # a measure need not fill the rest
    between = np.exp(-(upper + np.triu(upper, 1).T) / smoother.bandwidth)
    return np.linalg.solve(between + np.diag(noise), np.exp(-distances / smoother.bandwidth))


def _trend(
    smoother: Smoother, query: np.ndarray, column: int, points: np.ndarray, taper: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """What the additive model expects of the query; then the weights and pulls of its errors nearby."""
    assert smoother.model is not None
    predicted = smoother.model.predictions(np.vstack([query, smoother.training.points[points]]))
    start, expected, counts = predicted[0], predicted[1:], smoother.counts[points]
    errors, weights = smoother.amounts[points] / counts - expected, taper[:, None] * counts
    if not smoother.for_classes:
        return start[0], (weights / weights.sum())[:, 0], (weights / weights.sum() * errors)[:, 0]
    weights = weights / ((weights * expected * (1 - expected)).sum(axis=0) + TREND_WEIGHT / 4)
    weights /= 2 if np.isfinite(smoother.model.intercepts).sum() == 2 else 1
    parts = weights * errors
    steps = parts.sum(axis=0).clip(-LARGEST_STEP, LARGEST_STEP)
    # The steps are in the classes' scores. The probability changes by exactly Σ rate × lead over the others.
    leads = steps[column] - steps
    rates = start * exprel(-leads) * start[column] / (start @ np.exp(-leads))
    rates[column] = 0
    return start[column], (weights[:, [column]] + weights) @ rates, (parts[:, [column]] - parts) @ rates

"""Neighbourhood components analysis (after Goldberger et al., 2004), on small random batches.

A row picks a neighbour with the probability softmax(−distance). A linear map is learnt that makes the pick
likely to share its class, or to predict its target. Stopping after a few steps keeps it from overfitting.
"""

import numpy as np

from knndt.models.base import TrainingRows
from knndt.models.blas import one_blas_thread
from knndt.models.moments import standard_scores
from knndt.models.sampling import bounded_sample

STEPS = 12
ROWS, CANDIDATES = 128, 192  # in one step
RATE, MOMENTUM, SQUARES_MOMENTUM = 0.05, 0.9, 0.999  # Adam's
MOST_AXES = 64  # a wider table is first reduced to this many principal axes
SMALLEST_DISTANCE = 0.01
LEAST_CHANCE = 1e-3  # so that a row with no classmate in reach pulls at nothing


def learn_map(rows: TrainingRows, seed: int) -> np.ndarray:
    """A line of coefficients per new column, for standardised rows."""
    sample, random = rows.derived(bounded_sample), np.random.default_rng(seed)
    y = sample.y if rows.n_classes else standard_scores(sample.y)
    n_rows, n_features = sample.X.shape
    with one_blas_thread():
        wide = n_features > MOST_AXES
        axes = np.linalg.svd(sample.X, full_matrices=False)[2][:MOST_AXES] if wide else np.eye(n_features)
        X, mapping = sample.X @ axes.T, np.eye(len(axes)) * 2 / n_features**0.25
        mean, mean_square = np.zeros_like(mapping), np.zeros_like(mapping)
        for step in range(1, STEPS + 1):
            pickers, picked = random.permutation(n_rows)[:ROWS], random.permutation(n_rows)[:CANDIDATES]
            slope = gradient(X, y, mapping, pickers, picked)
            mean += (1 - MOMENTUM) * (slope - mean)
            mean_square += (1 - SQUARES_MOMENTUM) * (slope**2 - mean_square)
            size = np.sqrt(mean_square / (1 - SQUARES_MOMENTUM**step)) + 1e-8
            mapping -= RATE * mean / (1 - MOMENTUM**step) / size
        return mapping.T @ axes


def gradient(
    X: np.ndarray, y: np.ndarray, mapping: np.ndarray, pickers: np.ndarray, picked: np.ndarray
) -> np.ndarray:
    """Of Σ −log(the chance of picking a classmate), or for a float `y` of Σ ½ (the expected pick − y)²."""
    a, b = X[pickers] @ mapping, X[picked] @ mapping
    squares = (a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T
    distances = np.sqrt(squares.clip(SMALLEST_DISTANCE**2))
    distances[pickers[:, None] == picked] = 1e9
    chances = np.exp(distances.min(axis=1, keepdims=True) - distances)
    chances /= chances.sum(axis=1, keepdims=True)
    if y.dtype.kind == "f":
        expected = (chances @ y[picked])[:, None]
        pulls = (y[pickers, None] - expected) * chances * (y[picked] - expected)
    else:
        right = chances * (y[pickers, None] == y[picked])
        total = right.sum(axis=1, keepdims=True)
        pulls = (right - chances * total) / (total + LEAST_CHANCE)
    pulls /= distances
    on_a, on_b = pulls.sum(axis=1)[:, None] * a - pulls @ b, pulls.sum(axis=0)[:, None] * b - pulls.T @ a
    return X[pickers].T @ on_a + X[picked].T @ on_b

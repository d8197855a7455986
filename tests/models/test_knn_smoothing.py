"""The similarities tapered, trend and kriging, and the distance forest, against plain NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.special import expit

from knndt import KNNClassifier, KNNRegressor, UserError
from knndt.models.forest import LEAF, Forest
from knndt.models.knn import smoothing
from knndt.models.knn.trend import Trend

DISTANCES = {
    "manhattan": {"metric": "cityblock"},
    "euclidean": {},
    "minkowski": {"metric": "minkowski", "p": 3},
}


def table(n_classes, tied, rows=30):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 3, (rows + 20, 3)) * 1.0 if tied else rng.normal(size=(rows + 20, 3))
    score = X[:rows, 0] + rng.normal(size=rows)
    return X[:rows], score.argsort().argsort() * n_classes // rows if n_classes else score, X[rows:]


def fitted(X, y, **params):
    return (KNNClassifier if y.dtype.kind == "i" else KNNRegressor)(p=3, **params).fit(X, y)


def answers(model, X):
    return model.predict_proba(X) if hasattr(model, "predict_proba") else model.predict(X)[:, None]


def targets_of(y):
    return np.eye(y.max() + 1)[y] if y.dtype.kind == "i" else y[:, None]


def taper(d, k):
    edge = np.sort(d)[min(k, len(d) - 1)]
    return (d == edge) * 1.0 if edge == d.min() else ((edge - d).clip(0) / (edge - d.min())) ** 2


@pytest.mark.parametrize("k", [1, 4, 29, 30])
@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("n_classes", [0, 2, 3])
class TestDefinitions:
    def test_tapered(self, n_classes, tied, k):
        X, y, queries = table(n_classes, tied)
        expected = [np.average(targets_of(y), 0, taper(d, k)) for d in cdist(queries, X)]
        assert_allclose(answers(fitted(X, y, k=k, similarity="tapered"), queries), expected, atol=1e-12)

    def test_trend(self, n_classes, tied, k):
        X, y, queries = table(n_classes, tied)
        model = fitted(X, y, k=k, similarity="trend")
        known, guessed = (Trend(*model.trend_).predictions(rows) for rows in (X, queries))
        weights = np.array([taper(d, k) for d in cdist(queries, X)])
        errors = weights @ (targets_of(y) - known)
        if n_classes:
            steps = errors / (weights @ (known * (1 - known)) + smoothing.TREND_WEIGHT / 4)
            expected = guessed * np.exp(steps * ([0, 1] if n_classes == 2 else 1))
            expected /= expected.sum(axis=1, keepdims=True)
        else:
            expected = guessed + errors / weights.sum(axis=1, keepdims=True)
        assert_allclose(answers(model, queries), expected, atol=1e-12)

    @pytest.mark.parametrize("distance", DISTANCES)
    def test_kriging(self, n_classes, tied, k, distance):
        X, y, queries = table(n_classes, tied)
        model = fitted(X, y, k=k, similarity="kriging", distance=distance)
        apart = cdist(model.points_, model.points_, **DISTANCES[distance])
        bandwidth, targets = np.median(apart[apart > 0]), targets_of(y)
        G = np.exp(-cdist(X, X, **DISTANCES[distance]) / bandwidth) + np.eye(30) * (
            0.1 if n_classes else 0.02
        )
        for d, found in zip(cdist(queries, X, **DISTANCES[distance]), answers(model, queries), strict=True):
            inside = d < np.sort(d)[min(k, 29)]
            weights = np.linalg.solve(G[inside][:, inside], np.exp(-d[inside] / bandwidth))
            expected = targets.mean(axis=0) + weights @ (targets - targets.mean(axis=0))[inside]
            expected = expected if inside.any() else targets[d == d.min()].mean(axis=0)
            assert_allclose(
                found, expected.clip(0) / expected.clip(0).sum() if n_classes else expected, atol=1e-9
            )


def test_kriging_stops_at_32_neighbours():
    X, y, queries = table(0, False, 90)
    most, more = (fitted(X, y, k=k, similarity="kriging").predict(queries) for k in (32, 80))
    assert_array_equal(most, more)


def path(forest, node, row):
    while True:
        yield node
        if forest.features[node] == LEAF:
            return
        node = node + 1 if row[forest.features[node]] <= forest.thresholds[node] else forest.rights[node]


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("n_classes", [0, 3])
def test_the_forest_distance_is_the_part_of_the_path_that_is_not_shared(n_classes, tied):
    X, y, queries = table(n_classes, tied, 60)
    model = fitted(X, y, k=25, distance="forest")
    forest = Forest(*model.forest_)
    passes = np.zeros((80, len(forest.features)))
    for line, row in zip(passes, np.vstack([X, queries]), strict=True):
        line[[node for root in forest.roots for node in path(forest, root, row)]] = 1
    sizes = passes[:60].sum(axis=0)
    weighted = passes[60:] * ((sizes <= 15) | (forest.features == LEAF)) / np.sqrt(sizes)
    expected = 1 - weighted @ passes[:60].T / weighted.sum(axis=1, keepdims=True)
    assert_allclose(model.neighbour_distances(queries), np.sort(expected)[:, :25], atol=1e-7)


def test_the_seed_decides_the_forest():
    X, y, queries = table(0, False)
    first, again, other = (
        fitted(X, y, distance="forest", random_state=s).predict(queries) for s in (1, 1, 2)
    )
    assert_array_equal(first, again)
    assert (first != other).any()


def test_the_trend_follows_a_bend_and_carries_a_slope_beyond_the_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(800, 2))
    truth = lambda X: 2 * X[:, 0] + 2 * np.sqrt(1 + X[:, 1] ** 2) - 3  # noqa: E731
    queries = np.array([[0, 0], [0, 2], [0, -2], [6, 0]])
    numbers = fitted(X, truth(X) + rng.normal(size=800) / 5, k=50, similarity="trend")
    assert_allclose(numbers.predict(queries), truth(queries), atol=0.2)
    classes = fitted(X, (rng.random(800) < expit(truth(X))) * 1, k=200, similarity="trend")
    assert_allclose(classes.predict_proba(queries)[:, 1], expit(truth(queries)), atol=0.15)


@pytest.mark.parametrize("n_classes", [0, 2])
def test_the_trend_stays_flat_on_wide_noise(n_classes):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(160, 200)), np.arange(60) % 2 * (1 if n_classes else 1.0)
    assert answers(fitted(X[:60], y, k=59, similarity="trend"), X[60:]).std() < 0.15


def test_a_model_fitted_without_a_trend_asks_for_a_fit():
    X, y, queries = table(2, False)
    with pytest.raises(UserError, match="Fit the model again"):
        fitted(X, y).set_params(similarity="trend").predict(queries)

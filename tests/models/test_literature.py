"""The prototype and lazy-tree classifiers, against a few lines of NumPy."""

import numpy as np
import pytest
from scipy.stats import entropy

from knndt.families.lazy_trees import LazyTreeClassifier
from knndt.families.prototypes import BORROWED_ROWS, PrototypeClassifier
from knndt.models.base import TrainingRows


def table(classes, rows=150):
    random = np.random.default_rng(classes)
    X = random.normal(size=(rows, 3))
    return X, np.digitize(X[:, 0] + X[:, 1] * X[:, 2] + random.normal(size=rows) / 2, [0, 1][: classes - 1])


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("strategy", ["sampling", "climbing"])
def test_prototypes_are_rows_of_their_class_and_the_table_counts_their_votes(classes, strategy):
    X, y = table(classes)
    model = PrototypeClassifier(3, 2, strategy).fit(X, y)
    for voter in model.prototypes_:
        assert [y[(row == X).all(axis=1)][0] for row in voter] == list(model.labels_)
    votes = np.array(
        [model.labels_[abs(X[:, None] - own).sum(axis=2).argmin(axis=1)] for own in model.prototypes_]
    ).T
    expected = np.tile(np.bincount(y) / len(y), (len(y), 1))
    for voters in (1, 2, 3):
        alike = (votes[:, None, :voters] == votes[:, :voters]).all(axis=2)
        counts = alike @ np.eye(classes)[y]
        expected = (counts + BORROWED_ROWS * expected) / (alike.sum(axis=1)[:, None] + BORROWED_ROWS)
    np.testing.assert_allclose(model.predict_proba(X), expected)
    assert model.score(X, y) > np.bincount(y).max() / len(y) + 0.1


def lazy_shares(X, y, edges, query, rounds, fewest):
    weights, ends = np.ones(len(y)), []
    tests = [(X[:, f] <= edge) == (query[f] <= edge) for f in range(X.shape[1]) for edge in edges[f]]
    for _ in range(rounds):
        kept, passed = np.ones(len(y), bool), np.zeros(len(y))
        while True:
            balanced = weights / np.maximum(np.bincount(y, weights * kept), 1e-300)[y]
            sides = [kept & test for test in tests if fewest <= (kept & test).sum() < kept.sum()]
            entropies = [entropy(np.bincount(y[side], balanced[side])) for side in sides]
            if not sides or min(entropies) > np.log(len(set(y[kept]))) - 1e-9:
                break
            kept = sides[np.argmin(entropies)]
            passed += kept
        ends.append(np.bincount(y[kept], minlength=y.max() + 1) / kept.sum())
        weights = weights * np.where(y == ends[-1].argmax(), 0.98, 1.15) ** passed
    return np.mean(ends, axis=0)


def test_lazy_trees_follow_the_definition():
    X, y = table(3, 300)
    y = np.where(np.arange(300) % 4, y, np.arange(300) % 3)  # so that no side is pure, which would tie
    model, queries = LazyTreeClassifier(3, 40).fit(X, y), table(2, 8)[0]
    expected = [lazy_shares(X, y, model.edges_, query, 3, 40) for query in queries]
    np.testing.assert_allclose(model.predict_proba(queries), expected)


@pytest.mark.parametrize(("kind", "free"), [(PrototypeClassifier, "voters"), (LazyTreeClassifier, "rounds")])
def test_shared_results_equal_fresh_fits_in_any_order_of_the_rows(kind, free):
    (X, y), settings = table(3), {free: np.array([1, 2, 4])}
    X = X.round(1)
    shared = np.concatenate(list(kind().fit_rows(TrainingRows(X, y, 3), settings).predict_many(X, settings)))
    for value, own in zip(settings[free].tolist(), shared, strict=True):
        assert np.array_equal(kind(**{free: value}).fit(X[::-1], y[::-1]).predict_proba(X), own)

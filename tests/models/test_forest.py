import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

from knndt.models.base import TrainingRows
from knndt.models.forest import LEAF, grow_forest, importances


def table(n_classes, rows=300):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 6)).round(1)
    X[:, 5] = 7
    score = 2 * X[:, 0] + 2 * np.abs(X[:, 1]) + rng.normal(size=rows) / 2
    return TrainingRows(X, score.argsort().argsort() * n_classes // rows if n_classes else score, n_classes)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_importances_are_close_to_scikit_learns(n_classes):
    rows = table(n_classes)
    oracle = ExtraTreesClassifier if n_classes else ExtraTreesRegressor
    expected = oracle(max_features=0.5, min_samples_split=4, random_state=0).fit(rows.X, rows.y)
    assert_allclose(importances(rows, 0), expected.feature_importances_, atol=0.05)
    assert importances(rows, 0)[5] == 0


@pytest.mark.parametrize("n_classes", [0, 3])
def test_each_gain_is_the_fall_in_impurity(n_classes):
    rows = table(n_classes, 60)
    forest = grow_forest(rows, 0)
    targets = np.eye(n_classes)[rows.y] if n_classes else rows.y[:, None] / rows.y.std()
    pending = [(root, np.ones(60, bool)) for root in forest.roots[:3]]
    while pending:
        node, inside = pending.pop()
        if forest.features[node] != LEAF:
            left = inside & (rows.X[:, forest.features[node]] <= forest.thresholds[node])
            whole, *sides = (targets[m].var(axis=0).sum() * m.sum() for m in (inside, left, inside & ~left))
            assert forest.gains[node] == pytest.approx(whole - sum(sides), abs=1e-9)
            pending += [(node + 1, left), (forest.rights[node], inside & ~left)]


@pytest.mark.parametrize(("n_classes", "n_rows"), [(0, 300), (2, 300), (2, 5000)])
def test_the_seed_decides_and_the_order_of_the_rows_does_not(n_classes, n_rows):
    rows = table(n_classes, n_rows)
    reversed_rows = TrainingRows(rows.X[::-1].copy(), rows.y[::-1].copy(), n_classes)
    assert_array_equal(importances(rows, 1), importances(reversed_rows, 1))
    assert (importances(rows, 1) != importances(rows, 2)).any()


def test_columns_share_equally_when_there_is_nothing_to_learn():
    assert importances(TrainingRows(np.ones((9, 4)), np.arange(9) % 2, 2), 0).tolist() == [0.25] * 4

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

from knndt.models.base import TrainingRows
from knndt.steps.select import Selector, mean_curvature
from tests.tables import clinic, noise, quick

NEAREST = {"k": 9, "distance": "euclidean", "similarity": "constant", "scaler": "standard"}


def rows(seed=0):
    X = np.random.default_rng(seed).normal(size=(200, 6)) @ np.triu(np.ones((6, 6)))
    return TrainingRows(X, (X[:, 0] > 0).astype(np.int64), 2)


def test_curvature_is_one_over_the_radius_of_the_circle_through_three_points():
    values = np.array([0.1, 0.9, 0.4])
    points = np.column_stack([np.arange(3), values])
    centre = np.linalg.solve(2 * (points[1:] - points[0]), (points[1:] ** 2 - points[0] ** 2).sum(axis=1))
    assert mean_curvature(values[:, None])[0] == pytest.approx(1 / np.linalg.norm(points[0] - centre))


def test_components_equal_scikit_learns_up_to_sign():
    own = rows()
    ours = Selector("pca", 3).fit_rows(own).apply(own.X)
    np.testing.assert_allclose(abs(ours), abs(PCA(3).fit_transform(scale(own.X))), atol=1e-9)


@pytest.mark.parametrize("method", ["forest", "curvature", "pca"])
def test_the_order_of_the_rows_changes_nothing_and_no_more_is_kept_than_there_is(method):
    own = rows()
    turned = TrainingRows(own.X[::-1].copy(), own.y[::-1].copy(), 2)
    first, second = (Selector(method, 2).fit_rows(each).apply(own.X) for each in (own, turned))
    assert np.array_equal(first, second) and first.shape == (200, 2)
    assert Selector(method, 50).fit_rows(own).apply(own.X).shape == (200, 6)


def test_a_tree_names_the_columns_that_the_forest_kept():
    result = quick(clinic(), models={"tree": {"max_depth": 2, "select": "forest", "features": 1}})
    questions = [line.strip("| ") for line in result.stored.files.rules.read_text().splitlines()]
    assert questions and all(line.startswith("signal") for line in questions)


def test_selecting_among_500_noise_columns_finds_nothing():
    space = {"knn": NEAREST | {"select": "forest", "features": [5, 20]}}
    results = [
        quick(noise(100, 500, seed), models=space, cv={"repeats": 1, "inner_folds": 2}) for seed in range(8)
    ]
    assert np.mean([own.scores.loc["roc_auc", "score"] for own in results]) == pytest.approx(0.5, abs=0.06)

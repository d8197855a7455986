"""Which splits are chosen, against exact arithmetic and against scikit-learn."""

from fractions import Fraction
from itertools import pairwise
from math import prod

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from knndt.models.tree.costs import CLASSIFICATION_COSTS
from knndt.models.tree.estimators import TreeClassifier, TreeRegressor
from knndt.models.tree.growth import FEATURE, NODE_COST, ROWS, THRESHOLD
from knndt.models.tree.levels import MOST_BINNED_VALUES

COSTS = [*CLASSIFICATION_COSTS, "squared_error"]


def tree_for(cost, **params):
    return (TreeRegressor if cost == "squared_error" else TreeClassifier)(cost=cost, **params)


def splits(tree):
    """Feature, threshold and rows of every node."""
    parts = tree.links_[:, FEATURE], tree.measures_[:, THRESHOLD], tree.links_[:, ROWS]
    return list(zip(*(part.tolist() for part in parts), strict=True))


def exact_cost(cost, *sides):
    """A value that orders splits as the cost does, without rounding."""
    if cost == "squared_error":
        return -sum(Fraction(int(y.sum()) ** 2, len(y)) for y in sides)
    counts = [np.bincount(y).tolist() for y in sides]
    if cost == "entropy":
        return prod(Fraction(sum(side) ** sum(side), prod(c**c for c in side)) for side in counts)
    gini = -sum(Fraction(sum(c * c for c in side), sum(side)) for side in counts)
    return gini if cost == "gini" else (-sum(map(max, counts)), gini)


def exact_splits(X, y, cost, min_leaf):
    options = [
        (exact_cost(cost, y[column <= low], y[column > low]), feature, (low + high) / 2)
        for feature, column in enumerate(X.T)
        for low, high in pairwise(np.unique(column))
        if min_leaf <= (column <= low).sum() <= len(y) - min_leaf
    ]
    if not options or len(set(y)) == 1:
        return [(-1, 0.0, len(y))]
    _, feature, threshold = min(options)
    left = X[:, feature] <= threshold
    children = [exact_splits(X[side], y[side], cost, min_leaf) for side in (left, ~left)]
    return [(feature, threshold, len(y)), *children[0], *children[1]]


def mixed_table(seed, n_classes, n_rows=90):
    """Constant, rare, few-valued, many-valued, untied, mirrored and sparse columns, in a random order."""
    rng = np.random.default_rng(seed)
    columns = [rng.integers(0, values, n_rows) for values in (1, 2, 3, 7, 2 * MOST_BINNED_VALUES, 10**6)]
    columns += [rng.random(n_rows) < 0.1, -columns[3], -columns[4], columns[4] // 8]
    columns += [columns[5].clip(np.median(columns[5])), rng.permutation(np.arange(n_rows).clip(n_rows * 0.6))]
    y = np.where(rng.random(n_rows) < 0.4, columns[3] % n_classes, rng.integers(0, n_classes, n_rows))
    return np.column_stack(columns).astype(float)[:, rng.permutation(len(columns))], y


@pytest.mark.parametrize("cost", COSTS)
@pytest.mark.parametrize("n_classes", [2, 3, 20])
@pytest.mark.parametrize("min_leaf", [1, 2, 7])
def test_splits_and_ties_equal_those_of_exact_arithmetic(cost, n_classes, min_leaf):
    for seed in range(2):
        X, y = mixed_table(seed + 10 * min_leaf, n_classes)
        tree = tree_for(cost, min_samples_leaf=min_leaf).fit(X, y)
        assert splits(tree) == exact_splits(X, y, cost, min_leaf)


@pytest.mark.parametrize("cost", ["gini", "entropy", "squared_error"])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"max_depth": 4}, {"max_depth": 4}),
        ({"min_samples_leaf": 60}, {"min_samples_leaf": 60}),
        ({"min_samples_split": 300}, {"min_samples_split": 300}),
        ({"min_gain": 0.004}, {"min_impurity_decrease": 0.004}),
    ],
)
def test_trees_equal_scikit_learns_where_no_splits_tie(cost, ours, theirs):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 6)).astype(np.float32)
    X[:, 1] = X[:, 1].round()
    y = X[:, 0] * X[:, 1] + X[:, 2] + 2 * rng.normal(size=len(X))
    is_regression = cost == "squared_error"
    y = y if is_regression else np.digitize(y, [-1, 1])
    oracle = (DecisionTreeRegressor if is_regression else DecisionTreeClassifier)(criterion=cost, **theirs)
    oracle.set_params(random_state=0).fit(X, y)
    tree = tree_for(cost, **ours).fit(X, y)
    method = "predict" if is_regression else "predict_proba"
    np.testing.assert_allclose(getattr(tree, method)(X), getattr(oracle, method)(X), atol=1e-12)
    np.testing.assert_allclose(
        np.sort(tree.measures_[:, NODE_COST]), np.sort(oracle.tree_.impurity), atol=1e-9
    )
    assert (tree.get_depth(), tree.get_n_leaves()) == (oracle.get_depth(), oracle.get_n_leaves())


@pytest.mark.parametrize("cost", COSTS)
def test_shuffling_the_rows_changes_no_split_and_no_prediction(cost):
    X, y = mixed_table(1, 4, n_rows=2000)
    y = y * 0.1 + 1e6 if cost == "squared_error" else y
    order = np.random.default_rng(0).permutation(len(y))
    tree, shuffled = tree_for(cost).fit(X, y), tree_for(cost).fit(X[order], y[order])
    assert splits(tree) == splits(shuffled)
    assert np.array_equal(tree.values_, shuffled.values_)


@pytest.mark.parametrize(("scale", "offset"), [(1, 1e15), (0.1, 0), (0.1, 1e9), (1e-30, 0), (-1e306, 0)])
def test_the_targets_unit_and_offset_decide_no_tie(scale, offset):
    X, y = mixed_table(2, 5, n_rows=600)
    assert splits(TreeRegressor().fit(X, y * scale + offset)) == splits(TreeRegressor().fit(X, y))


@pytest.mark.parametrize("cost", ["gini", "squared_error"])
def test_values_that_appear_late_or_differ_in_their_last_bits_are_told_apart(cost):
    rng, late = np.random.default_rng(0), np.arange(300) // 140
    X = np.column_stack([late > 0, late + (rng.random(300) < 0.5), rng.integers(0, 40, 300)]).astype(float)
    y = (X.sum(axis=1).astype(int) // 4 + late) % 3
    close = X.copy()
    close[:, 2] = 1 + X[:, 2] * 2.0**-52
    expected = exact_splits(X, y, cost, 1)
    assert splits(tree_for(cost).fit(X, y)) == expected
    assert [split[::2] for split in splits(tree_for(cost).fit(close, y))] == [
        split[::2] for split in expected
    ]


def test_negative_zero_is_zero():
    for others in (0, 2 * MOST_BINNED_VALUES):
        X = np.r_[-0.0, 0.0, 1 + np.arange(others)][:, None]
        assert TreeClassifier().fit(X, np.arange(len(X)) == 0).predict_proba([[0.0]]).tolist() == [[0.5, 0.5]]


def test_a_huge_outlier_does_not_blur_the_other_targets():
    X = np.arange(101.0)[:, None]
    y = np.r_[np.repeat([1e-6, 2e-6], 50), 1e18]
    tree = TreeRegressor().fit(X, y)
    assert tree.get_n_leaves() == 3
    assert np.array_equal(tree.predict(X), y)


@pytest.mark.parametrize(
    "pair",
    [
        (16777216.0, 16777217.0),
        (1.0, np.nextafter(1.0, 2)),
        (np.nextafter(1.0, 0), 1.0),
        (0.0, 5e-324),
        (1e308, 1.7e308),
    ],
)
def test_any_two_distinct_values_are_told_apart(pair):
    X = np.array(pair)[:, None]
    tree = TreeClassifier().fit(X, ["a", "b"])
    assert tree.get_n_leaves() == 2
    assert tree.predict(X).tolist() == ["a", "b"]
    printed = float(tree.rules().split()[2])
    assert pair[0] <= printed < pair[1]


def test_swapping_two_rows_does_not_move_a_query_on_the_threshold():
    assert TreeClassifier().fit([[2], [6]], ["a", "b"]).predict([[4]]) == "a"
    assert TreeClassifier().fit([[6], [2]], ["b", "a"]).predict([[4]]) == "a"


def test_gini_falls_as_in_the_worked_example():
    X, y = np.repeat([0, 1], [18, 82])[:, None], np.repeat([0, 1], [58, 42])
    tree = TreeClassifier().fit(X, y)
    cost = tree.measures_[:, NODE_COST] * tree.links_[:, ROWS] / 100
    assert (round(cost[0], 3), round(cost[1:].sum(), 3)) == (0.487, 0.410)


def test_a_constant_column_is_never_split_and_a_tiny_signal_is():
    X = np.column_stack([np.full(7, 0.1), np.arange(7) * 1e-12])
    tree = TreeClassifier().fit(X, [0, 0, 0, 1, 1, 1, 1])
    assert tree.links_[:, FEATURE].tolist() == [1, -1, -1]
    assert TreeClassifier().fit(X[:, :1], [0, 0, 0, 1, 1, 1, 1]).get_n_leaves() == 1


@pytest.mark.parametrize("cost", COSTS)
def test_splits_that_gain_nothing_are_made_unless_min_gain_forbids(cost):
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert tree_for(cost).fit(X, y).predict(X).tolist() == y
    assert tree_for(cost, min_gain=1e-9).fit(X, y).get_n_leaves() == 1


def test_a_gain_of_exactly_min_gain_is_enough():
    X, y = np.arange(10)[:, None], np.repeat([0, 1], [7, 3])
    leaves = [TreeClassifier(min_gain=gain).fit(X, y).get_n_leaves() for gain in (0.42, 0.42 + 1e-9)]
    assert leaves == [2, 1]


def test_misclassification_stays_shallow_on_imbalanced_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(16_000, 5))
    y = X[:, 0] + 2 * rng.normal(size=len(X)) > 3.5
    tree = TreeClassifier(cost="misclassification").fit(X, y)
    assert tree.get_depth() < 100
    assert tree.score(X, y) == 1

"""The tree estimators' contracts: shared work, scikit-learn's conventions, saving, and own costs."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise, product

import numpy as np
import pytest
import skops.io
from numba import njit
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.utils.estimator_checks import check_estimator

from knndt.errors import UserError
from knndt.models.base import TrainingRows
from knndt.models.tree import columns as tree_columns
from knndt.models.tree import estimators as tree_module
from knndt.models.tree import growth, levels
from knndt.models.tree.costs import CLASSIFICATION_COSTS
from knndt.models.tree.estimators import TreeClassifier, TreeRegressor

TREES = [*(TreeClassifier(cost=cost) for cost in CLASSIFICATION_COSTS), TreeRegressor()]


def tied_table(seed=0, n_rows=400):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, [2, 3, 3, 5, 50, 40], (n_rows, 6)).astype(float)
    return X, (X[:, 1].astype(int) + rng.integers(0, 2, n_rows)) % 3


def training_rows(tree, X, y):
    return TrainingRows(X, y * 0.1, 0) if isinstance(tree, TreeRegressor) else TrainingRows(X, y, 3)


def settings_of(combinations):
    return dict(zip(TreeClassifier.free_params, map(np.array, zip(*combinations, strict=True)), strict=True))


@pytest.mark.parametrize("tree", TREES, ids=lambda tree: tree.cost)
@pytest.mark.parametrize("min_leaf", [1, 4])
def test_shared_predictions_equal_a_fresh_fits_exactly(tree, min_leaf):
    (X, y), queries = tied_table(), tied_table(1)[0] + [0, 0.5, 0, 0, 0.5, 0]
    rows = training_rows(tree, X, y)
    combinations = list(product([1, 2, 5, 9, None], [2, 7, 60], [0.0, 1e-5, 0.0025, 0.01], [0, 12.5]))
    np.random.default_rng(0).shuffle(combinations)
    settings = settings_of(combinations)
    shared = clone(tree).set_params(min_samples_leaf=min_leaf).fit_rows(rows, settings)
    predictions = np.concatenate(list(shared.predict_many(queries, settings)))

    assert len(np.unique(predictions, axis=0)) > 5
    for combination, predicted in zip(combinations, predictions, strict=True):
        fresh = (
            clone(shared).set_params(**dict(zip(tree.free_params, combination, strict=True))).fit(X, rows.y)
        )
        expected = fresh.predict_proba(queries) if rows.n_classes else fresh.predict(queries)[:, None]
        assert np.array_equal(predicted, expected)


@pytest.mark.parametrize("tree", [TreeClassifier(), TreeRegressor()])
def test_shrinkage_damps_each_step_by_the_rows_before_it(tree):
    X, y = tied_table()

    def answers(**params):
        fitted = clone(tree).set_params(**params).fit(X, y)
        return fitted.predict_proba(X) if tree.cost == "gini" else fitted.predict(X)[:, None]

    targets = np.eye(3)[y] if tree.cost == "gini" else y[:, None]
    steps = [np.tile(targets.mean(axis=0), (len(y), 1)), *(answers(max_depth=depth) for depth in (1, 2, 3))]
    expected = steps[0]
    for before, after in pairwise(steps):
        rows = (before[:, None] == before).all(axis=2).sum(axis=1, keepdims=True)
        expected = expected + (after - before) / (1 + 30 / rows)
    assert np.allclose(answers(max_depth=3, shrinkage=30), expected)


def test_rules_give_the_shrunk_share_beside_the_true_counts():
    X, y = [[0]] * 7 + [[1]] * 3, list("aaaaaaaabb")
    assert TreeClassifier(shrinkage=10).fit(X, y).rules().splitlines() == [
        "x0 ≤ 0.5 → a (90%; 7 of 7 rows)",
        "x0 > 0.5 → a (57%; 1 of 3 rows)",
    ]
    assert "x0 > 0.5 → 6.5 (3 rows)" in TreeRegressor(shrinkage=10).fit(X, [0] * 7 + [10] * 3).rules()


def test_a_shared_fit_grows_only_as_far_as_its_loosest_setting():
    X, y = tied_table()
    shared = TreeClassifier().fit_rows(TrainingRows(X, y, 3), settings_of([(2, 40, 0.0, 0), (5, 90, 0.1, 0)]))
    assert np.array_equal(shared.links_, TreeClassifier(max_depth=5, min_samples_split=40).fit(X, y).links_)


def test_fits_that_share_rows_do_not_disturb_each_other():
    X, y = tied_table(n_rows=3000)
    rows, trees = TrainingRows(X, y, 3), [clone(tree) for tree in TREES[:3] * 3]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda tree: tree.fit_rows(rows, tree.own_setting()), trees))
    for tree in trees:
        assert np.array_equal(tree.measures_, clone(tree).fit(X, y).measures_)


def test_predictions_come_in_blocks_of_bounded_size(monkeypatch):
    X, y = tied_table()
    settings = settings_of([(depth, 2, 0.0, depth % 2) for depth in range(1, 8)])
    tree = TreeClassifier().fit_rows(TrainingRows(X, y, 3), settings)
    [whole] = tree.predict_many(X, settings)
    monkeypatch.setattr(tree_module, "BLOCK_BYTES", 3 * whole[0].nbytes)
    blocks = list(tree.predict_many(X, settings))
    assert [len(block) for block in blocks] == [3, 3, 1]
    assert np.array_equal(np.concatenate(blocks), whole)


def test_classes_absent_from_the_training_rows_keep_their_columns():
    rows, tree = TrainingRows(np.array([[0.0], [1.0]]), np.array([3, 1]), 5), TreeClassifier()
    [block] = tree.fit_rows(rows, tree.own_setting()).predict_many(rows.X, tree.own_setting())
    assert block.tolist() == [[[0, 0, 0, 1, 0], [0, 1, 0, 0, 0]]]


def test_a_tied_leaf_goes_to_the_first_class():
    assert TreeClassifier().fit([[0], [0]], ["b", "a"]).predict([[0]]).tolist() == ["a"]


def test_limits_beyond_the_table_are_harmless():
    X, y = tied_table()
    assert TreeClassifier(min_samples_leaf=10**12).fit(X, y).get_n_leaves() == 1
    assert TreeClassifier(min_samples_split=10**12).fit(X, y).get_n_leaves() == 1
    assert TreeClassifier(max_depth=10**12).fit(X, y).get_depth() == TreeClassifier().fit(X, y).get_depth()


@pytest.mark.parametrize("tree", [TreeClassifier(), TreeRegressor()])
def test_scikit_learns_checks_pass(tree):
    results = check_estimator(tree, on_fail=None, on_skip=None)
    assert {
        result["check_name"]: result["exception"] for result in results if result["status"] == "failed"
    } == {}


def test_read_only_arrays_need_no_second_kernel():
    X, y = tied_table()
    for writeable in (True, False):
        X.flags.writeable = y.flags.writeable = writeable
        tree = TreeClassifier()
        tree.fit_rows(TrainingRows(X, y, 3), tree.own_setting())
        tree.links_.flags.writeable = tree.measures_.flags.writeable = writeable
        next(tree.predict_many(X, tree.own_setting()))
    kernels = [tree_module._descend, levels._find_levels, tree_columns._add_keys, growth._grow]
    assert [len(kernel.signatures) for kernel in kernels] == [1] * len(kernels)


@pytest.mark.parametrize("tree", [TreeClassifier(max_depth=4), TreeRegressor()])
def test_a_tree_survives_skops(tree):
    X, y = load_wine(return_X_y=True, as_frame=True)
    saved = skops.io.dumps(tree.fit(X, y))
    loaded = skops.io.loads(saved, trusted=[type(tree)])
    assert np.array_equal(loaded.predict(X), tree.predict(X))
    assert loaded.rules() == tree.rules()


def test_the_saved_layout_still_reads_as_it_did():
    tree = TreeRegressor()
    tree.n_features_in_ = 2
    tree.links_ = np.array([[1, 2, 0, 3], [-1, -1, 1, 2], [-1, -1, 1, 1]])
    tree.measures_ = np.array([[2.5, 2, 3, 8, 8], [0, 0, 0, 0, 0], [0, 0, 0, 0, 0]])
    tree.values_ = np.array([[3.0], [1.0], [7.0]])
    assert tree.predict([[9, 2], [0, 3]]).tolist() == [1, 7]
    assert tree.rules() == "x1 ≤ 2.5 → 1 (2 rows)\nx1 > 2.5 → 7 (1 row)"


@pytest.mark.parametrize("link", [[7, 2], [0, 99], [0, 0]])
def test_a_damaged_tree_raises_instead_of_crashing(link):
    tree = TreeClassifier().fit([[0], [1]], [0, 1])
    tree.links_[0, :2] = link
    with pytest.raises(IndexError):
        tree.predict([[1]])


@pytest.mark.parametrize(
    ("tree", "message"),
    [
        (TreeClassifier(cost="gnii"), "Did you mean 'gini'.*misclassification, entropy, gini"),
        (TreeClassifier(cost="squared_error"), "Unknown classification cost"),
        (TreeClassifier(cost=len), "module:attribute"),
        (TreeRegressor(cost="gini"), "Choose from: squared_error"),
        (TreeRegressor(cost="a:b"), "cannot serve regression"),
        (TreeClassifier(cost="no_such_module:cost"), "Cannot import"),
        (TreeClassifier(cost="math:pi"), "cannot compile"),
        (TreeClassifier(max_depth=0), "max_depth must be a whole number of 1 or more, not 0"),
        (TreeClassifier(max_depth=2.5), "max_depth"),
        (TreeClassifier(max_depth=True), "max_depth"),
        (TreeClassifier(min_samples_leaf=0), "min_samples_leaf"),
        (TreeClassifier(min_samples_split=1), "min_samples_split"),
        (TreeClassifier(min_gain=-0.1), "min_gain"),
        (TreeClassifier(min_gain=float("nan")), "min_gain"),
        (TreeClassifier(min_gain="0.1"), "min_gain"),
    ],
)
def test_a_bad_parameter_is_named(tree, message):
    with pytest.raises(UserError, match=message):
        tree.fit([[0], [1]], [0, 1])


def own_gini(shares):
    return 1 - (shares**2).sum()


@njit
def third_class_near_half(shares):
    """Neither concave nor symmetric in the classes."""
    return (shares[2] - 0.5) ** 2 * (shares[2] > 0) + (shares[2] == 0)


def undefined_at_zero(shares):
    return shares[0] / shares[0]


def calls_python(shares):
    return own_gini(shares)


def test_an_own_cost_grows_the_tree_of_its_built_in_twin():
    X, y = load_wine(return_X_y=True)
    own, built_in = (TreeClassifier(cost=cost).fit(X, y) for cost in (f"{__name__}:own_gini", "gini"))
    assert own.rules() == built_in.rules()
    np.testing.assert_allclose(own.measures_, built_in.measures_, atol=1e-12)


def test_an_own_cost_sees_every_class_in_its_place_and_every_split():
    x, y = np.arange(60.0), np.repeat([1, 2, 1], [10, 20, 30])
    tree = TreeClassifier(max_depth=1, cost=f"{__name__}:third_class_near_half")
    tree.fit_rows(TrainingRows(x[:, None], y, 3), tree.own_setting())

    def cost(labels):
        return len(labels) * third_class_near_half.py_func(np.bincount(labels, minlength=3) / len(labels))

    best = min(range(1, 60), key=lambda size: cost(y[:size]) + cost(y[size:]))
    assert y[best - 1] == y[best]
    assert tree.links_[1, growth.ROWS] == best


@pytest.mark.parametrize(
    ("name", "message"),
    [("undefined_at_zero", "finite number"), ("calls_python", "cannot compile.*own_gini")],
)
def test_a_faulty_own_cost_is_explained(name, message):
    with pytest.raises(UserError, match=message):
        TreeClassifier(cost=f"{__name__}:{name}").fit([[0], [1]], [0, 1])

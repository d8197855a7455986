import itertools
import pickle
import subprocess
import sys

import numpy as np
import pytest
import skops.io
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from knndt.errors import UserError
from knndt.models.base import TrainingRows
from knndt.models.knn import estimators as knn
from knndt.models.knn import screening
from knndt.models.knn.distances import DISTANCES
from knndt.models.knn.estimators import KNNClassifier, KNNRegressor
from knndt.models.knn.similarities import SIMILARITIES, VOTES
from knndt.models.scalers import SCALERS, FeatureScaler

BOTH = [KNNClassifier, KNNRegressor]


def tied_table(model, rows=150, columns=4, seed=0):
    """Training rows, their targets and queries, all on a coarse grid."""
    rng = np.random.default_rng(seed)
    X = rng.integers(-1, 3, (rows + 40, columns)).astype(float)
    y = rng.integers(0, 3, rows) if model is KNNClassifier else rng.normal(size=rows)
    return X[:rows], y, X[rows:]


def answers(model, X):
    return model.predict_proba(X) if hasattr(model, "predict_proba") else model.predict(X)[:, None]


def by_definition(model, X, y, queries):
    targets = (y[:, None] == np.unique(y)) * 1.0 if isinstance(model, KNNClassifier) else y[:, None]
    p = {"manhattan": 1, "minkowski": model.p}.get(model.distance, 2)
    weights = model.weights_ if model.distance == "correlation_weighted" else 1
    for query in queries:
        d = (weights * np.abs(X - query) ** p).cumsum(axis=1)[:, -1] ** (1 / p)
        radius = np.sort(d)[model.k - 1]
        share = (d < radius) + (d == radius) * (model.k - (d < radius).sum()) / (d == radius).sum()
        votes = share
        if model.similarity == "inverse_distance":
            votes = share * (d == 0) if d.min() == 0 else share / d
        if model.similarity == "cosine":
            lengths = np.linalg.norm(X, axis=1) * np.linalg.norm(query)
            votes = share * np.maximum(X @ query, 0) / np.where(lengths, lengths, 1)
        yield np.average(targets, axis=0, weights=votes if votes.any() else share)


@pytest.mark.parametrize("model", BOTH)
@pytest.mark.parametrize("distance", DISTANCES)
@pytest.mark.parametrize("n_rows", [150, 2600])
def test_shared_predictions_equal_fresh_fits_exactly(model, distance, n_rows, monkeypatch):
    monkeypatch.setattr(knn, "BLOCK_BYTES", 4000)
    X, y, queries = tied_table(model, n_rows, columns=4 if n_rows < 1000 else 7)
    grid = [*itertools.product([1, 2, 3, 7, 8, 30, 150], VOTES), (7, "cosine")]
    grid += itertools.product([1, 8, 20], [name for name in SIMILARITIES if name not in VOTES])
    ks, similarities = zip(*(grid[i] for i in np.random.default_rng(0).permutation(len(grid))), strict=True)
    settings = {"k": np.array(ks), "similarity": np.array(similarities)}
    rows = TrainingRows(X, y, 3 if model is KNNClassifier else 0)

    blocks = list(model(distance=distance, p=3).fit_rows(rows, settings).predict_many(queries, settings))

    assert max(block.nbytes for block in blocks) <= 4000
    for shared, k, similarity in zip(np.concatenate(blocks), ks, similarities, strict=True):
        assert_array_equal(shared, answers(model(k, distance, 3, similarity).fit(X, y), queries))


@given(
    model=st.sampled_from(BOTH),
    distance=st.sampled_from([name for name in DISTANCES if name != "forest"]),
    n_rows=st.sampled_from([1, 9, 256, 257, 700, 3000]),
    columns=st.integers(1, 9),
    k=st.sampled_from([1, 2, 5, 50, 300, 600]),
    seed=st.integers(0, 99),
)
def test_predictions_follow_the_definition_on_tied_data(model, distance, n_rows, columns, k, seed):
    X, y, queries = tied_table(model, n_rows, columns, seed)
    for similarity in VOTES:
        fitted = model(min(k, n_rows), distance, 3, similarity).fit(X, y)
        assert_allclose(answers(fitted, queries), list(by_definition(fitted, X, y, queries)), atol=1e-12)


@pytest.mark.parametrize(("distance", "p"), [("euclidean", 2), ("manhattan", 1), ("minkowski", 1.5)])
@pytest.mark.parametrize(
    ("similarity", "weights"), [("constant", "uniform"), ("inverse_distance", "distance")]
)
@pytest.mark.parametrize(
    ("ours", "theirs"), [(KNNClassifier, KNeighborsClassifier), (KNNRegressor, KNeighborsRegressor)]
)
def test_untied_predictions_equal_scikit_learns(distance, p, similarity, weights, ours, theirs):
    rng = np.random.default_rng(1)
    X, y, queries = rng.normal(size=(2500, 5)), rng.integers(0, 4, 2500), rng.normal(size=(50, 5))
    expected = answers(theirs(7, weights=weights, p=p).fit(X, y), queries)
    assert_allclose(answers(ours(7, distance, p, similarity).fit(X, y), queries), expected, atol=1e-12)


@pytest.mark.parametrize("model", BOTH)
@pytest.mark.parametrize("scaler", SCALERS)
def test_shuffling_the_training_rows_changes_nothing(model, scaler):
    X, y, queries = tied_table(model)
    X, queries = X * 0.1, queries * 0.1
    shuffle = np.random.default_rng(2).permutation(len(X))
    task = "classification" if model is KNNClassifier else "regression"
    every_pair = itertools.product(DISTANCES, SIMILARITIES)
    for distance, similarity in (
        every_pair if scaler == "standard" else zip(DISTANCES, SIMILARITIES[1:], strict=True)
    ):
        pipeline = make_pipeline(FeatureScaler(scaler, task), model(9, distance, 3, similarity))
        before = answers(pipeline.fit(X, y), queries)
        assert_array_equal(answers(pipeline.fit(X[shuffle], y[shuffle]), queries), before)


def test_a_query_midway_between_two_rows_goes_to_the_first_class_in_either_order():
    for X, y in [([[2], [6]], ["a", "b"]), ([[6], [2]], ["b", "a"])]:
        model = KNNClassifier(k=1).fit(X, y)
        assert model.predict_proba([[4]]).tolist() == [[0.5, 0.5]]
        assert model.predict([[4]]).tolist() == ["a"]


@pytest.mark.parametrize("distances", [(1, 2, 3, 6), (2, 3, 10, 15), (6, 10, 15), (4, 5, 20), (3, 4, 21, 28)])
@pytest.mark.parametrize("labels", ["ab", "ba"])
def test_a_vote_tied_but_for_rounding_goes_to_the_first_class(distances, labels):
    assert 1 / distances[0] == pytest.approx(sum(1 / d for d in distances[1:]))
    y = [labels[0]] + [labels[1]] * (len(distances) - 1)
    model = KNNClassifier(k=len(y), similarity="inverse_distance").fit([[d] for d in distances], y)
    assert model.predict([[0]]).tolist() == ["a"]


def test_only_identical_rows_vote_under_inverse_distance():
    model = KNNClassifier(k=3, similarity="inverse_distance").fit([[5], [6], [6.1]], ["a", "b", "b"])
    assert model.predict_proba([[5]]).tolist() == [[1, 0]]


def test_neighbours_without_a_positive_cosine_vote_equally():
    model = KNNClassifier(k=2, similarity="cosine").fit([[1, 0], [-1, 0]], ["a", "b"])
    assert model.predict_proba([[0, 1], [0, 0], [1, 0]]).tolist() == [[0.5, 0.5], [0.5, 0.5], [1, 0]]


def test_a_file_sorted_by_class_favours_no_class():
    X = np.random.default_rng(3).integers(0, 2, (500, 3))
    y = np.arange(500) >= 240
    assert KNNClassifier().fit(X, y).predict_proba(X)[:, 1].mean() == pytest.approx(0.52)


@pytest.mark.parametrize("distance", DISTANCES)
@pytest.mark.parametrize("similarity", ["constant", "trend", "kriging"])
def test_a_class_missing_from_the_training_rows_keeps_its_column(distance, similarity):
    X, y, queries = tied_table(KNNClassifier)
    model = KNNClassifier(distance=distance, similarity=similarity)
    setting = model.own_setting()
    (probabilities,) = next(model.fit_rows(TrainingRows(X, 2 * y, 6), setting).predict_many(queries, setting))
    assert_array_equal(probabilities[:, ::2], model.fit(X, y).predict_proba(queries))
    assert not probabilities[:, 1::2].any()


def test_a_model_that_has_answered_forgets_its_rows_when_fitted_again():
    (X, y, queries), (other, labels, _) = tied_table(KNNClassifier), tied_table(KNNClassifier, seed=1)
    model = KNNClassifier().fit(X, y)
    saved = pickle.dumps(model)
    model.predict(queries)
    assert pickle.dumps(model) == saved
    assert_allclose(
        model.fit(other, labels).predict_proba(queries), list(by_definition(model, other, labels, queries))
    )


@pytest.mark.parametrize("n_rows", [600, 2600])
def test_shortlists_that_fill_their_room_come_in_further_batches(n_rows, monkeypatch):
    monkeypatch.setattr(screening, "QUERIES_AT_ONCE", 37)
    monkeypatch.setattr(screening, "POINTS_AT_ONCE", 0)
    rng = np.random.default_rng(0)
    X, y = rng.choice([-1.0, 1.0], (n_rows, 20)), rng.integers(0, 3, n_rows)
    queries = X[:90] * (np.arange(90) % 3 > 0)[:, None]  # at 0, every row ties
    model = KNNClassifier().fit(X, y)
    assert_allclose(model.predict_proba(queries), list(by_definition(model, X, y, queries)))


def test_a_new_k_applies_at_once_but_a_new_distance_waits_for_a_fit():
    X, y, queries = tied_table(KNNClassifier)
    model = KNNClassifier(3, "correlation_weighted").fit(X, y).set_params(k=8, distance="manhattan")
    expected = KNNClassifier(8, "correlation_weighted").fit(X, y).predict_proba(queries)
    assert_array_equal(model.predict_proba(queries), expected)


@pytest.mark.parametrize(
    ("distance", "similarity"), [("euclidean", "cosine"), ("forest", "trend"), ("manhattan", "kriging")]
)
def test_threads_and_batches_change_nothing(monkeypatch, distance, similarity):
    X, y, queries = tied_table(KNNClassifier, 3000, 8)
    model = KNNClassifier(distance=distance, similarity=similarity, n_jobs=1).fit(X, y)
    expected = model.predict_proba(queries)
    assert_array_equal([model.predict_proba([query])[0] for query in queries], expected)
    monkeypatch.setattr(knn, "WORK_PER_THREAD", 1)
    monkeypatch.setattr(knn, "BLOCK_BYTES", 2000)
    assert_array_equal(model.set_params(n_jobs=3).predict_proba(queries), expected)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"k": 0}, "k must be a whole number of 1 or more, not 0"),
        ({"k": 2.5}, "k must be a whole number"),
        ({"k": 151}, r"k=151 is more than the training rows \(n_samples=150\)"),
        ({"p": 0.5}, "p must be a number of 1 or more, not 0.5"),
        ({"p": float("nan")}, "p must be a number of 1 or more"),
        ({"distance": "euclidian"}, "Did you mean 'euclidean'.*manhattan.*module:function"),
        ({"distance": "math:pi"}, "'math:pi' is not a function"),
        ({"distance": "no_such_module:f"}, "Cannot import"),
        ({"similarity": "cosin"}, "Did you mean 'cosine'.*inverse_distance"),
        ({"random_state": None}, "random_state must be a whole number"),
        ({"n_jobs": 0}, "n_jobs must be"),
    ],
)
def test_a_bad_parameter_is_named_with_its_mend(params, message):
    X, y, _ = tied_table(KNNClassifier)
    with pytest.raises(UserError, match=message):
        KNNClassifier(**params).fit(X, y)


@pytest.mark.parametrize("model", BOTH)
@pytest.mark.parametrize(
    ("scaler", "distance", "similarity"),
    [("rank", "correlation_weighted", "constant"), ("importance_logistic", "forest", "trend")],
)
def test_a_saved_pipeline_needs_only_our_two_types_and_predicts_the_same(model, scaler, distance, similarity):
    X, y, queries = tied_table(model)
    pipeline = make_pipeline(FeatureScaler(scaler, "regression"), model(5, distance, 2, similarity)).fit(X, y)
    trusted = [f"knndt.models.knn.estimators.{model.__name__}", "knndt.models.scalers.FeatureScaler"]
    expected = answers(pipeline, queries)
    assert_array_equal(answers(skops.io.loads(skops.io.dumps(pipeline), trusted=trusted), queries), expected)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("model", BOTH)
@pytest.mark.parametrize("params", [{}, {"distance": "forest", "similarity": "trend"}])
def test_passes_scikit_learns_checks(model, params):
    check_estimator(model(**params))


def test_importing_the_estimators_loads_no_heavy_library():
    code = "import sys; from knndt import FeatureScaler, KNNClassifier, TreeClassifier; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"mlflow", "optuna", "matplotlib"} & set(loaded.split())

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from scipy.stats import percentileofscore
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from threadpoolctl import threadpool_limits

from knndt.errors import UserError
from knndt.models import nca
from knndt.models.base import TrainingRows
from knndt.models.forest import importances
from knndt.models.scalers import SCALERS, FeatureScaler


def table(rows=90, columns=5):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(rows + 30, columns)) * rng.uniform(1, 5, columns) + 3).round(1)
    return X[:rows], rng.integers(0, 3, rows), X[rows:]


@pytest.mark.parametrize(
    ("kind", "oracle"),
    [("none", FunctionTransformer), ("standard", StandardScaler), ("minmax", MinMaxScaler)],
)
def test_the_usual_scalers_equal_scikit_learns(kind, oracle):
    X, _, new = table()
    X[:, 2] = 7
    assert_allclose(FeatureScaler(kind).fit(X).transform(new), oracle().fit(X).transform(new), atol=1e-13)


@pytest.mark.parametrize("rows", [1, 2, 7, 64, 90])
def test_rank_is_the_share_below_with_ties_counting_half(rows):
    X, _, new = table(rows)
    new = np.vstack([X, new])
    expected = [
        percentileofscore(known, values, kind="mean") for known, values in zip(X.T, new.T, strict=True)
    ]
    assert_allclose(FeatureScaler("rank").fit(X).transform(new), np.transpose(expected) / 100)


@pytest.mark.parametrize(
    ("task", "n_labels"), [("classification", 2), ("classification", 3), ("regression", 3)]
)
def test_discriminant_appends_scaled_ridge_projections(task, n_labels):
    X, y, new = table()
    y %= n_labels
    targets = np.eye(3)[y] if (task, n_labels) == ("classification", 3) else y
    standard = StandardScaler().fit(X)
    coefficients = np.atleast_2d(Ridge(alpha=1e-3 * len(X)).fit(standard.transform(X), targets).coef_).T
    coefficients *= 2 * np.sqrt(5) / (standard.transform(X) @ coefficients).std(axis=0)
    expected = np.hstack([standard.transform(new), standard.transform(new) @ coefficients])

    scaler = FeatureScaler("discriminant", task).fit(X, y)

    assert_allclose(scaler.transform(new), expected, atol=1e-10)
    assert scaler.get_feature_names_out()[4:6].tolist() == ["x4", "discriminant0"]


def test_discriminant_does_not_magnify_rounding_noise():
    X = np.array([[0.1, 0.3], [0.1, 0.7], [0.4, 0.3], [0.4, 0.7]] * 3)
    exclusive_or = [0, 1, 1, 0] * 3
    assert not FeatureScaler("discriminant").fit_transform(X, exclusive_or)[:, 2].any()


def test_discriminant_ignores_classes_that_are_absent():
    X, y, new = table()
    expected = FeatureScaler("discriminant").fit(X, y % 2).transform(new)
    assert_array_equal(
        FeatureScaler("discriminant").fit_rows(TrainingRows(X, y % 2 * 3, 5)).apply(new), expected
    )


@pytest.mark.parametrize("kind", ["discriminant", "logistic", "nca"])
def test_blas_threads_change_nothing(kind):
    X, y, new = table(700, 300)
    results = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            results.append(FeatureScaler(kind).fit(X, y).transform(new))
    assert_array_equal(*results)


def test_log_bends_at_the_median_or_else_at_a_deviation():
    X, _, new = table()
    X[:70, 1] = X[:, 1].min()
    knees = np.median(X, axis=0) - X.min(axis=0)
    knees[1] = X[:, 1].std()
    known, asked = (np.log1p((rows - X.min(axis=0)).clip(0) / knees) for rows in (X, new))
    expected = StandardScaler().fit(known).transform(asked)
    assert_allclose(FeatureScaler("log").fit(X).transform(new), expected, atol=1e-12)


def signal_in_the_first_column(task, n_labels=2):
    X = table(400)[0]
    score = X[:, 0] / X[:, 0].std() + np.random.default_rng(1).normal(size=400) / 2
    return X, score if task == "regression" else score.argsort().argsort() * n_labels // 400


@pytest.mark.parametrize(
    ("task", "n_labels"), [("classification", 2), ("classification", 3), ("regression", 2)]
)
def test_logistic_appends_the_scores_of_a_linear_model(task, n_labels):
    X, y = signal_in_the_first_column(task, n_labels)
    logs, scores = np.split(FeatureScaler("logistic", task).fit_transform(X, y), [5], axis=1)
    oracle = (Ridge(3) if task == "regression" else LogisticRegression(C=1)).fit(logs, y)
    assert_array_equal(logs, FeatureScaler("log").fit_transform(X))
    assert np.corrcoef(scores[:, -1], logs @ np.atleast_2d(oracle.coef_)[-1])[0, 1] > 0.999
    assert_allclose(scores.std(axis=0), [2 * np.sqrt(5)] if n_labels == 2 else [2 * np.sqrt(5 / 1.5)] * 3)


def test_importance_stretches_ranks_by_the_root_of_their_share():
    X, y = signal_in_the_first_column("classification")
    expected = FeatureScaler("rank").fit_transform(X) * np.sqrt(5 * importances(TrainingRows(X, y, 2), 7))
    assert_allclose(FeatureScaler("importance", random_state=7).fit_transform(X, y), expected)


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_nca_stretches_the_column_that_matters(task):
    lengths = np.linalg.norm(FeatureScaler("nca", task).fit(*signal_in_the_first_column(task)).map_, axis=0)
    assert lengths[0] > 1.3 * lengths[1:].max()


@pytest.mark.parametrize("kind", [int, float])
def test_ncas_gradient_is_that_of_its_loss(kind, monkeypatch):
    monkeypatch.setattr(nca, "LEAST_CHANCE", 0)
    X, y, _ = table(30, 3)
    X, y, pickers, picked = X / 3, y.astype(kind), np.arange(20), np.arange(10, 30)

    def loss(flat):
        mapped = X @ flat.reshape(3, 3)
        chances = np.exp(-cdist(mapped[pickers], mapped[picked])) * (pickers[:, None] != picked)
        chances /= chances.sum(axis=1, keepdims=True)
        if kind is float:
            return ((chances @ y[picked] - y[pickers]) ** 2).sum() / 2
        return -np.log((chances * (y[pickers, None] == y[picked])).sum(axis=1)).sum()

    expected = approx_fprime(np.eye(3).ravel(), loss)
    assert_allclose(nca.gradient(X, y, np.eye(3), pickers, picked).ravel(), expected, atol=1e-4)


@pytest.mark.parametrize("kind", ["logistic", "importance_logistic", "nca"])
def test_a_large_table_is_learnt_from_a_sample_that_keeps_a_rare_class(kind):
    X, y, new = table(5000)
    y[7] = 3
    scaled = FeatureScaler(kind).fit(X, y).transform(new)
    assert scaled.shape[1] == (5 if kind == "nca" else 9)
    assert_array_equal(FeatureScaler(kind).fit(X[::-1], y[::-1]).transform(new), scaled)


@pytest.mark.parametrize("kind", ["standard", "minmax", "discriminant"])
def test_a_constant_column_stays_flat_and_a_tiny_signal_is_kept(kind):
    X = np.column_stack([[0.1] * 7, [0.3] * 6 + [0.1 + 0.2], np.arange(7) * 1e-12])
    spreads = np.ptp(FeatureScaler(kind).fit_transform(X, [0, 0, 0, 1, 1, 1, 1]), axis=0)
    assert_allclose(spreads[:3], [0, 0, 1 if kind == "minmax" else 3], atol=1e-15)


@pytest.mark.parametrize("kind", SCALERS)
@pytest.mark.parametrize("columns", [1, 19, 150])
def test_a_row_is_scaled_the_same_alone_and_in_any_batch(kind, columns):
    X, y, new = table(columns=columns)
    scaler = FeatureScaler(kind).fit(X, y)
    together = scaler.apply(np.asfortranarray(new))
    assert together.flags.c_contiguous
    assert_array_equal([scaler.apply(row[None])[0] for row in new], together)


@pytest.mark.parametrize(
    ("params", "message"),
    [({"kind": "min_max"}, "Did you mean 'minmax'"), ({"task": "ranking"}, "regression")],
)
def test_a_misspelt_choice_lists_the_valid_ones(params, message):
    with pytest.raises(UserError, match=message):
        FeatureScaler(**params).fit(table()[0])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("kind", SCALERS)
def test_passes_scikit_learns_checks(kind):
    check_estimator(FeatureScaler(kind))

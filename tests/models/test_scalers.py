import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import percentileofscore
from sklearn.linear_model import Ridge
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from threadpoolctl import threadpool_limits

from knndt.errors import UserError
from knndt.models.base import TrainingRows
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


def test_discriminant_does_not_depend_on_blas_threads():
    X, y, new = table(700, 300)
    results = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            results.append(FeatureScaler("discriminant").fit(X, y).transform(new))
    assert_array_equal(*results)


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

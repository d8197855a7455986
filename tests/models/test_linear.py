import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import log_softmax, softmax
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils.estimator_checks import check_estimator
from threadpoolctl import threadpool_limits

from knndt import LinearClassifier, LinearRegressor, UserError
from knndt.models.base import TrainingRows
from knndt.models.exponential import exponentiate
from knndt.models.predictions import Predictions
from knndt.steps.calibrate import Calibrator

PENALTIES = np.array([3e3, 1e-4, 0.03, 1, 10])


def table(n_classes, rows=150, columns=6):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows + 20, columns)) + rng.normal(size=(rows + 20, 1)) + 3
    score = X[:rows, 0] - X[:rows, 1] + rng.normal(size=rows)
    y = score.argsort().argsort() * n_classes // rows if n_classes else score
    return X[:rows], y, X[rows:]


def answers(n_classes, X, y, new, penalties):
    settings = {"penalty": np.array(penalties)}
    model = (LinearClassifier if n_classes else LinearRegressor)()
    return next(model.fit_rows(TrainingRows(X, y, n_classes), settings).predict_many(new, settings))


@pytest.mark.parametrize("penalty", [1e-2, 1, 300])
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("shape", [(150, 6), (30, 50)])
def test_logistic_regression_equals_scikit_learns(shape, n_classes, penalty):
    X, y, new = table(n_classes, *shape)
    oracle = LogisticRegression(C=1 / penalty, solver="newton-cg", tol=1e-10).fit(X, y)
    model = LinearClassifier(penalty).fit(X, y)
    assert_allclose(model.predict_proba(new), oracle.predict_proba(new), atol=5e-3)
    assert_allclose(model.coef_, oracle.coef_, atol=5e-3)
    assert_allclose(model.intercept_, oracle.intercept_, atol=0.05)


def test_many_classes_that_barely_overlap_are_fitted_to_the_end():
    rng = np.random.default_rng(0)
    y = np.arange(600) % 10
    X = (rng.normal(size=(10, 6)) * 3)[y] + rng.normal(size=(600, 6))
    oracle = LogisticRegression(C=1e4, solver="newton-cholesky", tol=1e-12).fit(X, y)
    assert_allclose(LinearClassifier(1e-4).fit(X, y).predict_proba(X), oracle.predict_proba(X), atol=2e-3)


@pytest.mark.parametrize("sharpness", [-1, 0.5, 3, 100])
def test_calibration_of_many_classes_finds_the_temperature_of_least_log_loss(sharpness):
    rng = np.random.default_rng(0)
    logs = np.log(rng.dirichlet(np.full(4, 5), 300))
    y = (sharpness * logs + rng.gumbel(size=logs.shape)).argmax(axis=1)
    slopes = np.linspace(0, 10, 1001)
    best = slopes[log_softmax(slopes[:, None, None] * logs, axis=2)[:, range(300), y].sum(axis=1).argmax()]
    predicted = Predictions(np.exp(logs))
    calibrated = Calibrator(-1).fit(predicted, y).transform(predicted).values
    assert_allclose(calibrated, softmax(best * logs, axis=1), atol=5e-3)


@pytest.mark.parametrize("shape", [(150, 6), (30, 50)])
def test_ridge_equals_scikit_learns(shape):
    X, y, new = table(0, *shape)
    oracle, model = Ridge(alpha=0.3).fit(X, y), LinearRegressor(0.3).fit(X, y)
    assert_allclose(model.predict(new), oracle.predict(new))
    assert_allclose([*model.coef_, model.intercept_], [*oracle.coef_, oracle.intercept_])


@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_a_ladder_equals_fresh_fits_to_shuffled_rows_asked_one_row_at_a_time(n_classes):
    X, y, new = table(n_classes)
    order = np.random.default_rng(1).permutation(len(X))
    for penalty, shared in zip(PENALTIES, answers(n_classes, X, y, new, PENALTIES), strict=True):
        assert_array_equal(answers(n_classes, X[order], y[order], new, [penalty])[0], shared)
        assert_array_equal(answers(n_classes, X, y, new[7:8], [penalty])[0], shared[7:8])


def test_blas_threads_change_nothing():
    X, y, new = table(3, 700, 200)
    results = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            results.append(answers(3, X, y, new, [10]))
    assert_array_equal(*results)


def test_an_absent_class_gets_no_probability():
    X, y, new = table(2)
    found = answers(4, X, y * 2 + 1, new, PENALTIES)
    assert_array_equal(found[:, :, [1, 3]], answers(2, X, y, new, PENALTIES))
    assert not found[:, :, [0, 2]].any()
    assert_array_equal(answers(2, X, y * 0, new, [1])[0], [[1, 0]] * len(new))


def test_a_single_class_is_certain():
    assert LinearClassifier().fit([[0], [1]], ["a", "a"]).predict_proba([[5]]).tolist() == [[1]]


def test_constant_columns_give_the_class_shares():
    model = LinearClassifier(1e-4).fit(np.full((4, 2), 0.1), [0, 0, 0, 1])
    assert_allclose(model.predict_proba([[5, 5]]), [[0.75, 0.25]])


@pytest.mark.parametrize("penalty", [0, -1, np.inf, np.nan, "1", True])
def test_a_bad_penalty_is_named(penalty):
    with pytest.raises(UserError, match="penalty must be a number above 0"):
        LinearRegressor(penalty).fit(*table(0)[:2])


def test_the_exponential_equals_numpys():
    values = -np.append(np.geomspace(1e-9, 700, 999), 0)
    expected = np.exp(values)
    exponentiate(values)
    assert_allclose(values, expected, rtol=1e-15)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("model", [LinearClassifier(), LinearRegressor()])
def test_passes_scikit_learns_checks(model):
    check_estimator(model)

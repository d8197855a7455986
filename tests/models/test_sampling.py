"""Another processor rounds the last bits of a scaled value differently. That must not act as another seed."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from knndt import FeatureScaler, KNNClassifier, KNNRegressor
from knndt.families.prototypes import PrototypeClassifier
from knndt.models.base import TrainingRows
from knndt.models.sampling import SAMPLE_ROWS, bounded_sample
from knndt.steps.select import Selector, curvatures


def table(n_rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 5))
    return X, X[:, 0] + np.abs(X[:, 1]) + rng.normal(size=n_rows)


def rounded_otherwise(X):
    return np.nextafter(X, np.random.default_rng(1).choice([-np.inf, np.inf], X.shape))


@pytest.mark.parametrize(
    "model",
    [
        KNNClassifier(10, "forest", similarity="tapered"),
        KNNRegressor(10, "forest", similarity="trend"),
        KNNRegressor(10, similarity="kriging"),
        make_pipeline(FeatureScaler("importance"), KNNClassifier(10, similarity="tapered")),
        make_pipeline(FeatureScaler("nca", "regression"), KNNRegressor(10, similarity="tapered")),
        PrototypeClassifier(),
    ],
    ids=["forest", "forest for numbers", "kriging", "importance", "nca", "prototypes"],
)
@pytest.mark.parametrize("n_rows", [200, SAMPLE_ROWS + 500])
def test_the_last_bits_of_the_rows_barely_move_a_prediction(model, n_rows):
    (X, y), queries = table(n_rows), np.random.default_rng(2).normal(size=(20, 5))
    method, y = ("predict_proba", y > 1) if hasattr(model, "predict_proba") else ("predict", y)
    here, there = (getattr(clone(model).fit(own, y), method)(queries) for own in (X, rounded_otherwise(X)))
    assert_allclose(here, there, atol=1e-8)


def test_nor_do_they_move_a_curvature_or_flip_a_principal_axis():
    X, y = table(200)
    here, there = TrainingRows(X, y, 0), TrainingRows(rounded_otherwise(X), y, 0)
    assert_allclose(curvatures(here, 0), curvatures(there, 0))
    assert_allclose(*(Selector("pca", 5).fit_rows(rows).axes_ for rows in (here, there)), atol=1e-9)


def test_the_logarithm_is_the_c_librarys_whatever_the_processor():
    X = np.random.default_rng(0).exponential(size=(5000, 1))
    scaler = FeatureScaler("log").fit(X)
    logs = np.array([math.log(1 + (x - scaler.lowest_[0]) / scaler.knee_[0]) for x in X[:, 0]])
    assert_array_equal(scaler.transform(X)[:, 0], (logs - scaler.centre_) / scaler.width_)


def test_a_sample_keeps_the_class_shares_and_any_part_of_it_is_a_fair_one():
    X, score = table(3 * SAMPLE_ROWS)
    y = (score > 1).astype(np.int64)
    y[7] = 2
    sample = bounded_sample(TrainingRows(X, y, 3))
    assert np.bincount(sample.y).tolist() == pytest.approx((np.bincount(y) / 3).tolist(), abs=2)
    assert 2 in sample.y and len(np.unique(sample.X, axis=0)) == len(sample.y)
    assert np.abs(sample.X[:400].mean(axis=0)).max() < 0.2


def test_the_logarithm_is_taken_whatever_the_rows_layout():
    X, y = table(50)
    by_row, by_column = (
        FeatureScaler("log").fit_rows(TrainingRows(own, y, 0)) for own in (X, np.asfortranarray(X))
    )
    assert_allclose(by_row.transform(X), by_column.transform(X))

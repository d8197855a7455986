import numpy as np
import pytest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge

from knndt.models.encoding import MOST_LEVELS, RIDGE, Encoder
from knndt.records.data import Column

NAN = np.nan


def encode(train, new, n_levels):
    return Encoder([n_levels]).fit(np.array(train, float)[:, None]).transform(np.array(new, float)[:, None])


def with_gaps(seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(50, 4)) @ random.normal(size=(4, 4)) + 10
    return np.where(random.random(X.shape) < 0.2, NAN, X)


def test_numbers_are_filled_with_the_training_median():
    train, new = with_gaps(0), with_gaps(1)
    assert Encoder([0] * 4).fit(train).transform(new) == pytest.approx(
        SimpleImputer(strategy="median").fit(train).transform(new)
    )


def test_regression_fills_a_gap_from_the_other_columns():
    X = with_gaps()
    filled = SimpleImputer(strategy="median").fit_transform(X)
    others, seen = ((filled - filled.mean(axis=0)) / filled.std(axis=0))[:, 1:], ~np.isnan(X[:, 0])
    guesses = Ridge(RIDGE * seen.sum()).fit(others[seen], X[seen, 0]).predict(others[~seen])
    ours = Encoder([0] * 4, "regression").fit_transform(X)
    assert ours[~seen, 0] == pytest.approx(guesses.clip(np.nanmin(X[:, 0]), np.nanmax(X[:, 0])))
    assert np.array_equal(ours[seen, 0], X[seen, 0])


def test_two_levels_make_one_column_and_the_unknown_count_as_the_commonest():
    assert encode([0, 1, 1], [0, 1, NAN, -1], 2).tolist() == [[0], [1], [1], [1]]


def test_rare_and_unseen_levels_share_a_column():
    encoded = encode([0] * 4 + [1] * 3 + [2, 3], [0, 1, 2, 3, 4, -1, NAN], 5)
    assert encoded.argmax(axis=1).tolist() == [0, 1, 2, 2, 2, 2, 0]
    assert (encoded.sum(axis=1) == 1).all()


def test_only_the_commonest_levels_get_columns():
    assert encode(list(range(200)) * 3, [0], 200).shape == (1, MOST_LEVELS + 1)


@pytest.mark.parametrize("imputer", ["median", "regression"])
def test_names_stay_aligned_when_training_never_saw_a_columns_value(imputer):
    columns = [
        Column(name="empty", kind="numeric", missing=3),
        Column(name="blank", kind="categorical", missing=3, levels=["a", "b"]),
        Column(name="age", kind="numeric", missing=0),
    ]
    encoder = Encoder([0, 2, 0], imputer).fit(np.array([[NAN, NAN, 30], [NAN, NAN, 40], [NAN, NAN, 50]]))
    assert encoder.output_names(columns)[::2] == ["empty", "age"]
    assert encoder.transform(np.array([[NAN, 1, 35]])).tolist() == [[0, 0, 35]]

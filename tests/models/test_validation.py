"""Plain input skips scikit-learn's checks, and must come out as it would from them."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from knndt import FeatureScaler, TreeClassifier, TreeRegressor
from knndt.models import validation

X = np.random.default_rng(0).integers(0, 9, (24, 3))
CODES = np.arange(24) % 3
WORDS = np.array(["b", "é", "B"])[CODES]
FRAME = pd.DataFrame(X, columns=list("abc"))
TABLES = {
    "floats": X * 0.1,
    "by column": np.asfortranarray(X, np.float32),
    "integers": X,
    "truths": X > 4,
    "a gap": np.where(X == 3, np.nan, X),
    "a row short": X[1:],
    "no columns": X[:, :0],
    "complex": X * 1j,
    "named": FRAME,
    "unnamed": pd.DataFrame(X),
    "other names": FRAME.set_axis(list("bac"), axis=1),
    "a name twice": FRAME.set_axis(list("aab"), axis=1),
    "mixed names": FRAME.set_axis(["a", 1, "c"], axis=1),
    "mixed kinds": FRAME.assign(a=FRAME.a > 4, b=FRAME.b * 0.1),
    "nullable": FRAME.astype("Int64").mask(FRAME == 3),
    "text": FRAME.assign(a="word"),
}
TARGETS = {
    "codes": CODES,
    "spaced": (CODES * 7 + 2).astype(np.uint8),
    "negative": CODES - 1,
    "huge": CODES * 10**15,
    "truths": CODES > 0,
    "whole floats": CODES * 1.0,
    "fractions": CODES * 0.5,
    "a gap": np.where(CODES == 1, np.nan, CODES),
    "all different": np.arange(24),
    "a column": CODES[:, None],
    "words": WORDS,
    "bytes": np.array([b"a", b"b", b"c"])[CODES],
    "objects": WORDS.astype(object),
    "mixed objects": np.array(["a", 1, None], object)[CODES],
    "text series": pd.Series(WORDS),
    "text with a gap": pd.Series(WORDS).mask(CODES == 1),
    "categories": pd.Series(pd.Categorical(WORDS, ["é", "unused", "b", "B"])),
    "numbered categories": pd.Series(CODES + 5).astype("category"),
    "nullable": pd.Series(CODES, dtype="Int64"),
    "dates": pd.Series(pd.to_datetime(CODES, unit="D")),
    "none": None,
}
CASES = [(table, "codes") for table in TABLES] + [("named", target) for target in TARGETS]


def outcome(work):
    """The result with its type, or the error, and any warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = work()
        except (TypeError, ValueError) as error:
            result = error
    return repr(result), str(getattr(result, "dtype", "")), [str(each.message) for each in caught]


@pytest.mark.parametrize("model", [TreeClassifier(), TreeRegressor(), FeatureScaler("discriminant")])
@pytest.mark.parametrize(("table", "target"), CASES)
def test_the_short_cut_changes_no_result_error_or_warning(model, table, target, monkeypatch):
    def outcomes():
        fitted = clone(model).fit(FRAME.add_prefix("earlier "), CODES)
        answer = getattr(fitted, "predict", None) or fitted.transform
        return [
            outcome(lambda: vars(fitted.fit(TABLES[table], TARGETS[target])).get("classes_")),
            outcome(lambda: vars(fitted).get("feature_names_in_")),
            *(
                outcome(lambda: answer(rows))  # noqa: B023
                for rows in (TABLES[table], X, FRAME, X[:, :2])
            ),
        ]

    quick = outcomes()
    monkeypatch.setattr(validation, "_plain_table", lambda X: None)
    assert quick == outcomes()

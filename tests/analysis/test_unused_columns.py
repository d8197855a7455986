"""Ablation skips the refits that could change nothing."""

from unittest.mock import patch

import numpy as np
import pytest

from knndt.analysis import ablation
from tests.tables import clinic, noise, quick


@pytest.mark.parametrize(
    ("classes", "keys", "skips"),
    [
        (2, {}, True),
        (3, {}, True),
        (0, {}, True),
        (2, {"set": {"data.missing": "regression"}}, False),
        (2, {"threshold": {"sensitivity": 0.8}}, False),
    ],
)
def test_skipping_gives_what_refitting_without_every_column_gives(classes, keys, skips):
    table = np.round(noise(120, 4)).drop(columns="target").join(clinic(classes=classes, gaps=0.1))
    table["copy"] = table["signal"]

    def run():
        with patch.object(ablation, "refit", wraps=ablation.refit) as refit:
            models = {
                "tree": {
                    "max_depth": 2,
                    "cost": "gini" if classes else "squared_error",
                    "min_samples_leaf": 3,
                }
            }
            result = quick(
                table, models=models, ablation=True, jobs=1, cv={"folds": 3, "repeats": 1}, **keys
            ).stored.result
        return (result.ablations, result.importances), refit.call_count

    found, refits = run()
    with patch("knndt.search.anatomy.offers", return_value=False):
        expected, all_refits = run()
    assert found == expected
    assert (refits < all_refits) == skips

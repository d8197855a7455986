"""The frozen types that carry a study from the data to the store, and on to figures and MLflow.

Their fields are the stored format (docs/storage.md): store/migrations.py keeps older ones opening.
"""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

FORMAT_VERSION = 2

Task = Literal["classification", "regression"]
Evaluation = Literal["nested", "cv", "holdout"]
Params = dict[str, Any]
MEMBERS = "members"  # the key of params that are a mean of configurations: it holds a list of params
Scores = dict[str, float]
# Means over folds, never single rows. Classification: `roc` holds the true-positive rate, and `pr` the
# precision, at evenly spaced false-positive rates and recalls from 0 to 1. Regression: `actual` holds the
# mean target of each of several bins, and `predicted` and `spread` the mean and SD of the bin's predictions.
Curves = dict[str, list[float]]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, ser_json_inf_nan="constants")

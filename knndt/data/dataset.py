"""A table after it has been understood."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from knndt.records.data import DataSummary


@dataclass(frozen=True, eq=False)
class Dataset:
    summary: DataSummary
    # float64, a column per `summary.features`. A categorical cell holds its level's code; a gap is NaN.
    features: np.ndarray
    target: np.ndarray  # int64 codes into `labels`, or float64 for regression
    labels: tuple[Any, ...]  # sorted, as the user wrote them; empty for regression
    groups: np.ndarray | None  # int64 codes
    hash: str  # of the names and values above, so however the file was saved
    # What else decides how a model reads new rows. It is part of a study's id, so keep it empty if unused.
    reading: dict[str, Any] = field(default_factory=dict)
    # float64, ordered as time is, with NaN for a gap: days since 1970, or the numbers of `summary.time`.
    times: np.ndarray | None = None

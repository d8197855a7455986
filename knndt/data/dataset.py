"""A table after it has been understood."""

import hashlib
import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from knndt.data.values.text import level_key, name_key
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


def content_hash(
    summary: DataSummary,
    features: np.ndarray,
    target: np.ndarray,
    labels: tuple[Any, ...],
    groups: np.ndarray | None,
) -> str:
    columns = [[name_key(column.name), *map(level_key, column.levels)] for column in summary.features]
    names = [columns, name_key(summary.target), [level_key(label) for label in labels]]
    digest = hashlib.sha256(json.dumps(names).encode())
    for values in (features, target, *([] if groups is None else [groups])):
        # Adding zero turns -0.0 into 0.0; NaNs, too, come in several bit patterns.
        digest.update(np.where(np.isnan(values), np.inf, values + 0.0).astype("<f8", copy=False).data)
    return digest.hexdigest()

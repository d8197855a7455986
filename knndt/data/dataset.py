"""A table after it has been understood."""

import hashlib
import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from knndt.data.options import DataOptions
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
    cells: pd.DataFrame = field(default_factory=pd.DataFrame)  # every column of these rows, as written
    places: np.ndarray = field(default_factory=lambda: np.arange(0))  # among the table's data rows, from 1
    set_aside: pd.DataFrame | None = None  # the rows that `data.test` marks
    options: DataOptions | None = None  # by which `cells` were read


def typed_frame(dataset: Dataset) -> pd.DataFrame:
    """The features as numbers and categories, in the table's order, and then the target."""
    columns: dict[str, Any] = {}
    for column, values in zip(dataset.summary.features, dataset.features.T, strict=True):
        codes = np.nan_to_num(values, nan=-1).astype(np.int64) if column.levels else None
        columns[column.name] = values if codes is None else pd.Categorical.from_codes(codes, column.levels)
        if column.gap_level:
            columns[column.name] = columns[column.name].remove_categories(column.gap_level)
    target = np.array(dataset.labels)[dataset.target] if dataset.labels else dataset.target
    ordered = {name: columns[name] for name in dataset.cells.columns if name in columns}
    return pd.DataFrame(ordered | {dataset.summary.target: target})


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

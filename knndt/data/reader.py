"""The first step of a saved model: from a table of raw cells to numbers."""

from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from knndt.data.matrix import feature_matrix
from knndt.errors import UserError
from knndt.records.data import Column, DataSummary


@dataclass(frozen=True, eq=False)
class NewRows:
    """A file's rows, already read. A saved model takes them in place of a DataFrame."""

    cells: pd.DataFrame  # every column, as written; the index says which line each row came from
    features: np.ndarray
    notes: list[str]  # on how the file was read, and where it is unlike the training table

    @property
    def index(self) -> pd.Index:
        return self.cells.index


class ColumnReader(TransformerMixin, BaseEstimator):
    """Reads a table's columns by name, as they were read for training. `columns` holds `Column` fields."""

    def __init__(self, columns: list[dict[str, Any]]) -> None:
        self.columns = columns

    @classmethod
    def of(cls, data: DataSummary) -> Self:
        return cls([_what_reading_needs(column) for column in data.features])

    def fit(self, X: pd.DataFrame, y: object = None) -> Self:
        return self

    def transform(self, X: pd.DataFrame | NewRows) -> np.ndarray:
        if isinstance(X, NewRows):
            return X.features
        if not isinstance(X, pd.DataFrame):
            raise UserError(
                f"This model finds its columns by name, so it needs a DataFrame, not {type(X).__name__}."
            )
        return self.read(X)

    def read(self, frame: pd.DataFrame, decimal: str | None = None) -> np.ndarray:
        return feature_matrix(frame, [Column(**fields) for fields in self.columns], decimal)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags


def _what_reading_needs(column: Column) -> dict[str, Any]:
    fields = column.model_dump(
        exclude={"commonest", "level_counts", "mean", "sd", "min", "max"}, exclude_defaults=True
    )
    fields["levels"] = column.levels
    if column.span:
        # One digit, rounded outwards: the exact ends are single rows' values.
        for end, value, way in zip(("min", "max"), column.span, (ROUND_FLOOR, ROUND_CEILING), strict=True):
            fields[end] = float(Context(prec=1, rounding=way).plus(Decimal(repr(float(value)))))
    return fields

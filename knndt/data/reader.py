"""The first step of a saved model: from a table of raw cells to numbers."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from knndt.data.cells import feature_matrix
from knndt.errors import UserError
from knndt.records.data import Column, DataSummary


class ColumnReader(TransformerMixin, BaseEstimator):
    """Reads a table's columns by name, as they were read for training. `columns` holds `Column` fields."""

    def __init__(self, columns: list[dict[str, Any]]) -> None:
        self.columns = columns

    @classmethod
    def of(cls, data: DataSummary) -> Self:
        return cls(
            [column.model_dump(include={"name", "kind", "missing", "levels"}) for column in data.features]
        )

    def fit(self, X: pd.DataFrame, y: object = None) -> Self:
        return self

    def transform(self, X: pd.DataFrame) -> np.ndarray:
        if not isinstance(X, pd.DataFrame):
            raise UserError(
                f"This model finds its columns by name, so it needs a DataFrame, not {type(X).__name__}."
            )
        return feature_matrix(X, [Column(**fields) for fields in self.columns])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags

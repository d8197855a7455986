"""The arrays that every unit of work reads. A cluster receives them once."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from knndt.data.dataset import Dataset


@dataclass(frozen=True, eq=False)
class Problem:
    features: np.ndarray
    target: np.ndarray
    n_levels: tuple[int, ...]  # per column; 0 for a numeric one
    n_classes: int  # 0 for regression
    positive: int  # the positive class's code where there are two, else -1

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        summary = dataset.summary
        return cls(
            dataset.features,
            dataset.target,
            tuple(len(column.levels) for column in summary.features),
            len(summary.classes),
            -1 if summary.positive is None else list(summary.classes).index(summary.positive),
        )

    @cached_property
    def needs_encoding(self) -> bool:
        return any(self.n_levels) or bool(np.isnan(self.features).any())

    def with_columns(self, columns: list[int]) -> Self:
        n_levels = tuple(self.n_levels[column] for column in columns)
        return replace(self, features=self.features.take(columns, axis=1), n_levels=n_levels)

"""The arrays that every unit of work reads. A cluster receives them once."""

from dataclasses import dataclass, replace
from functools import cached_property
from threading import Lock
from typing import Any, Self

import numpy as np
from cachetools import LRUCache

from knndt.data.dataset import Dataset
from knndt.models.base import TrainingRows
from knndt.models.encoding import MOST_LEVELS
from knndt.search.preparation import Prepared

# Of encoded training rows, per process. With what is derived from them, several times as much is held.
MOST_CELLS_KEPT = 1_000_000


@dataclass(frozen=True, eq=False)
class Problem:
    features: np.ndarray
    target: np.ndarray
    groups: np.ndarray  # rows with the same code are never parted
    n_levels: tuple[int, ...]  # per column; 0 for a numeric one
    n_classes: int  # 0 for regression
    positive: int  # the positive class's code where there are two, else -1

    @classmethod
    def of(cls, dataset: Dataset, groups: np.ndarray) -> Self:
        summary = dataset.summary
        return cls(
            dataset.features,
            dataset.target,
            groups,
            tuple(len(column.levels) for column in summary.features),
            len(summary.classes),
            summary.positive_code,
        )

    @cached_property
    def needs_encoding(self) -> bool:
        return any(self.n_levels) or bool(np.isnan(self.features).any())

    def with_columns(self, columns: list[int]) -> Self:
        n_levels = tuple(self.n_levels[column] for column in columns)
        return replace(self, features=self.features.take(columns, axis=1), n_levels=n_levels)

    def training(self, rows: np.ndarray) -> Prepared:
        return Prepared(
            TrainingRows(self.features[rows], self.target[rows], self.n_classes), self.groups[rows]
        )

    def shared_training(self, rows: np.ndarray) -> Prepared:
        """The same object for the same rows while memory allows, so that steps fitted on them serve again."""
        lock, kept = self._kept
        key = rows.tobytes()
        with lock:
            prepared = kept.get(key) or self.training(rows)
            if kept.getsizeof(prepared) <= kept.maxsize:
                kept[key] = prepared
        return prepared

    @cached_property
    def _kept(self) -> tuple[Any, LRUCache[bytes, Prepared]]:
        width = int(np.clip(self.n_levels, 1, MOST_LEVELS).sum())
        return Lock(), LRUCache(MOST_CELLS_KEPT, lambda prepared: len(prepared.rows.y) * width)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_kept"}

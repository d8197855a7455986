"""Training rows on their way through the steps before a model. Each step is fitted once for all behind it."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import issparse

from knndt.models.base import TrainingRows
from knndt.resampling.stratified import assign_folds

CROSS_FITTING_FOLDS = 3
NamedSteps = Sequence[tuple[str, Any]]  # a name holds its step's settings, so equal names mean equal steps


@dataclass(eq=False)
class Prepared:
    rows: TrainingRows
    groups: np.ndarray | None = None  # of the rows before any step
    steps: NamedSteps = ()  # fitted: those that made `rows`
    _next: dict[str | None, "Prepared"] = field(default_factory=dict, repr=False)

    def through(self, steps: NamedSteps) -> "Prepared":
        prepared = self
        for place, (name, step) in enumerate(steps, 1):
            # Last steps come in many variants, whose rows are large: only the latest is kept.
            slot = None if place == len(steps) else name
            following = prepared._next.get(slot)
            if following is None or following.steps[-1][0] != name:
                following = prepared._next[slot] = prepared._then(name, copy.deepcopy(step))
            prepared = following
        return prepared

    @cached_property
    def parts(self) -> list[tuple["Prepared", np.ndarray]]:
        """For cross-fitting: some of the rows, and the places of the rest."""
        X, y, n_classes = self.rows.X, self.rows.y, self.rows.n_classes
        groups = np.arange(len(y)) if self.groups is None else self.groups
        folds = cross_fitting_folds(y, n_classes, groups)
        return [
            (
                Prepared(TrainingRows(X[folds != fold], y[folds != fold], n_classes)),
                np.flatnonzero(folds == fold),
            )
            for fold in np.unique(folds)
        ]

    def _then(self, name: str, step: Any) -> "Prepared":
        rows, y = self.rows, self.rows.y
        if hasattr(step, "fit_rows"):
            X = step.fit_rows(rows).apply(rows.X)
        elif hasattr(step, "fit_resample"):
            X, y = step.fit_resample(rows.X.copy(), y.copy())
        else:
            X = step.fit_transform(unshared(step, rows.X), y)
        following = TrainingRows(_checked(step, X), np.asarray(y, rows.y.dtype), rows.n_classes)
        return Prepared(following, None, (*self.steps, (name, step)))


def cross_fitting_folds(y: np.ndarray, n_classes: int, groups: np.ndarray) -> np.ndarray:
    return assign_folds(y, n_classes, groups, CROSS_FITTING_FOLDS, np.random.default_rng(0))


def transformed(steps: NamedSteps, X: np.ndarray) -> np.ndarray:
    """New rows after fitted steps. A sampler changes training rows alone."""
    for _, step in steps:
        if hasattr(step, "fit_rows"):
            X = step.apply(X)
        elif not hasattr(step, "fit_resample"):
            X = _checked(step, step.transform(unshared(step, X)))
    return X


def is_ours(part: Any) -> bool:
    return type(part).__module__.startswith("knndt.")


def unshared(part: Any, X: np.ndarray) -> np.ndarray:
    """Other people's code may change its input, which further fits need."""
    return X if is_ours(part) else X.copy()


def _checked(step: Any, X: Any) -> np.ndarray:
    X = np.ascontiguousarray(X.toarray() if issparse(X) else X, dtype=np.float64)
    if not is_ours(step) and not (X.ndim == 2 and X.shape[1] and np.isfinite(X).all()):
        raise ValueError(f"the step {type(step).__name__} must give a table of finite numbers")
    return X

"""Steps, a model, and steps again: the one thing that is scored, exported and explained.

A search calls `fit_shared` with many settings that one fit serves. An export is the same call with one.
"""

import copy
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import repeat
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin, clone

from knndt.models.base import Settings, SharedClassifier, SharedRegressor, TrainingRows
from knndt.models.predictions import Predictions
from knndt.search.preparation import NamedSteps, Prepared, is_ours, transformed, unshared
from knndt.steps.decide import ChosenThreshold

PUBLIC_METHODS = ("fit", "predict", "predict_proba")


class Recipe(BaseEstimator):
    """It takes a dataset's features, and knows classes by their codes. A list of estimators is averaged."""

    def __init__(
        self, before: NamedSteps = (), estimator: Any = None, after: NamedSteps = (), n_classes: int = 0
    ) -> None:
        self.before = before
        self.estimator = estimator
        self.after = after
        self.n_classes = n_classes

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        target = np.asarray(y, np.int64 if self.n_classes else np.float64)
        return self.fit_shared(Prepared(TrainingRows(X, target, self.n_classes)))

    def fit_shared(
        self, start: Prepared, settings: Settings | None = None, endings: Sequence[NamedSteps] | None = None
    ) -> Self:
        """`endings` holds each setting's own steps after the model."""
        prepared = start.through(self.before)
        self.before_, self.settings_ = prepared.steps, settings
        self.estimator_ = _fitted(self.estimator, prepared, settings)
        self.endings_ = [
            [(copy.copy if is_ours(step) else copy.deepcopy)(step) for _, step in ending]
            for ending in endings or [self.after]
        ]
        if any(hasattr(step, "fit") for ending in self.endings_ for step in ending):
            self._fit_endings(start)
        if any(isinstance(step, ChosenThreshold) for ending in self.endings_ for step in ending):
            self._adjust_thresholds(start.rows)
        return self

    def predict_many(self, prepared: np.ndarray, decide: bool = True) -> Iterator[Predictions]:
        """Blocks that cover the settings in order, for rows that have been through `before_`."""
        if not any(self.endings_) and (self.settings_ or len(self.endings_) == 1):
            yield from answers(self.estimator_, prepared, self.n_classes, self.settings_, decide)
            return
        for own, ending in zip(self._unfinished(prepared), self.endings_, strict=False):
            for step in ending:
                own = step.transform(own)
            yield own.at(None)

    def predictions(self, X: np.ndarray, decide: bool = True) -> Predictions:
        return next(self.predict_many(transformed(self.before_, X), decide)).at(0)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.predictions(X).decided()

    def _unfinished(self, prepared: np.ndarray) -> Iterator[Predictions]:
        """Each setting's predictions before its ending. Without free settings, all get the same."""
        blocks = answers(self.estimator_, prepared, self.n_classes, self.settings_)
        each = (block.at(place) for block in blocks for place in range(len(block.values)))
        return each if self.settings_ else map(copy.deepcopy, repeat(next(each)))

    def _fit_endings(self, start: Prepared) -> None:
        """On cross-validated predictions, since a model is too sure of the rows that it was fitted on."""
        streams = []
        for part, rest in start.parts:
            fit = Recipe(self.before, self.estimator, (), self.n_classes).fit_shared(part, self.settings_)
            streams.append(fit._unfinished(transformed(fit.before_, start.rows.X[rest])))
        truth = start.rows.y[np.concatenate([rest for _, rest in start.parts])]
        for ending, *pieces in zip(self.endings_, *streams, strict=False):
            decisions = None if pieces[0].decisions is None else np.concatenate([p.decisions for p in pieces])
            own = Predictions(np.concatenate([piece.values for piece in pieces]), decisions)
            for step in ending:
                own = (step.fit(own, truth) if hasattr(step, "fit") else step).transform(own)

    def _adjust_thresholds(self, rows: TrainingRows) -> None:
        each = self._unfinished(transformed(self.before_, rows.X))
        for own, ending in zip(each, self.endings_, strict=False):
            for step in ending:
                if isinstance(step, ChosenThreshold):
                    step.adjust(own, rows.y)
                own = step.transform(own)


class RegressionRecipe(RegressorMixin, Recipe):
    pass


def shares_fits(estimator_class: type) -> bool:
    """Whether `fit_rows` and `predict_many` speak for a class. A subclass may have changed `predict`."""
    return any(
        issubclass(estimator_class, base)
        and all(getattr(estimator_class, name, 0) is getattr(base, name, 0) for name in PUBLIC_METHODS)
        for base in (SharedClassifier, SharedRegressor)
    )


def _fitted(estimator: Any, prepared: Prepared, settings: Settings | None) -> Any:
    rows = prepared.rows
    if isinstance(estimator, list):
        return [copy.copy(member).fit_shared(prepared) for member in estimator]
    if shares_fits(type(estimator)):
        fitted = copy.copy(estimator).fit_rows(rows, settings or estimator.own_setting())
        if rows.n_classes:
            fitted.classes_ = np.arange(rows.n_classes)
        return fitted
    return clone(estimator).fit(rows.X.copy(), rows.y.copy())


def answers(
    estimator: Any, X: np.ndarray, n_classes: int, settings: Settings | None = None, decide: bool = True
) -> Iterator[Predictions]:
    """A fitted estimator's predictions, in blocks of settings. Its own `predict` decides, if `decide`."""
    if isinstance(estimator, Recipe):
        return iter([estimator.predictions(X, decide).at(None)])
    if isinstance(estimator, list):
        total = reduce(np.add, (member.predictions(X, decide=False).values for member in estimator))
        return iter([Predictions(total[None] / len(estimator))])
    if shares_fits(type(estimator)):
        return map(Predictions, estimator.predict_many(X, settings or estimator.own_setting()))
    values, decisions = np.zeros((1, len(X), max(n_classes, 1))), None
    if n_classes:
        values[0][:, estimator.classes_] = estimator.predict_proba(unshared(estimator, X)).clip(0, 1)
        if decide:
            decisions = np.asarray(estimator.predict(unshared(estimator, X)), np.int64).reshape(1, -1)
    else:
        values[0, :, 0] = estimator.predict(unshared(estimator, X)).ravel()
    if not np.isfinite(values).all():
        raise ValueError("the estimator predicted NaN or infinity")
    return iter([Predictions(values, decisions)])

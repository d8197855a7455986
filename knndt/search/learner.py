"""One model of a config: how its params become a fitted pipeline."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from knndt.errors import unknown
from knndt.models.base import Settings, SharedEstimator, TrainingRows
from knndt.models.encoding import Encoder
from knndt.models.extensions import is_reference
from knndt.models.scalers import FeatureScaler
from knndt.records import Params, Task
from knndt.search.problem import Problem
from knndt.search.space import Space

PREPARATION = ("imputer", "scaler")
CALIBRATION_FOLDS = 3


@dataclass(frozen=True, eq=False)
class Prepared:
    """The steps before the estimator, fitted on some training rows, and those rows after them."""

    encoder: Encoder | None  # None for a table of numbers without gaps
    scaler: FeatureScaler
    rows: TrainingRows

    def apply(self, features: np.ndarray) -> np.ndarray:
        return self.scaler.apply(self.encoder.transform(features) if self.encoder else features)


@dataclass(frozen=True, eq=False)
class Learner:
    reference: str  # knn, tree or module:attribute
    estimator_class: Any
    task: Task
    labels: list[str]  # estimators see a class as its place in this list
    space: Space
    defaults: Params  # for what the space leaves out: the imputer, the scaler, a foreign estimator's seed
    free_params: tuple[str, ...]  # one fit serves all their values; none for a foreign estimator
    complexity: str | None
    simpler_when: dict[str, int]  # +1 where a larger value makes a simpler model, else -1; weightiest first

    def estimator(self, params: Params) -> Any:
        own = {name: value for name, value in (self.defaults | params).items() if name not in PREPARATION}
        if isinstance(weights := own.get("class_weight"), dict):
            if strangers := weights.keys() - set(self.labels):
                raise unknown("class in class_weight:", min(strangers), self.labels)
            own["class_weight"] = {self.labels.index(label): weight for label, weight in weights.items()}
        estimator = self.estimator_class(**own)
        if self.task == "regression" or hasattr(estimator, "predict_proba"):
            return estimator
        from sklearn.calibration import CalibratedClassifierCV  # slow to import, and seldom needed

        return CalibratedClassifierCV(estimator, cv=CALIBRATION_FOLDS, ensemble=False)

    def references(self) -> list[str]:
        """Each `module:attribute` that fitting would import."""
        dimensions = self.space.dimensions.values() if self.free_params else ()
        choices = [choice for dimension in dimensions for choice in dimension.choices or ()]
        return list(filter(is_reference, [self.reference, *choices]))

    def preparation(self, params: Params) -> tuple[str, str]:
        return params.get("imputer") or self.defaults["imputer"], params.get("scaler") or self.defaults[
            "scaler"
        ]

    def prepare(self, problem: Problem, rows: np.ndarray, params: Params) -> Prepared:
        imputer, kind = self.preparation(params)
        features, target = problem.features[rows], problem.target[rows]
        encoder = Encoder(problem.n_levels, imputer).fit(features) if problem.needs_encoding else None
        encoded = encoder.transform(features) if encoder else features
        scaler = FeatureScaler(kind, self.task).fit_rows(TrainingRows(encoded, target, problem.n_classes))
        return Prepared(encoder, scaler, TrainingRows(scaler.apply(encoded), target, problem.n_classes))

    def settings(self, members: list[Params]) -> Settings:
        """The free parameters of configurations that share a fit, as an estimator takes them."""
        if not self.free_params:
            return {}
        unset = self.estimator(members[0])
        return {
            name: np.array([params.get(name, getattr(unset, name)) for params in members])
            for name in self.free_params
        }

    def fit(self, rows: TrainingRows, params: Params, settings: Settings) -> "Fit":
        estimator = self.estimator(params)
        if isinstance(estimator, SharedEstimator):
            return Fit(estimator.fit_rows(rows, settings), settings, rows.n_classes)
        return Fit(estimator.fit(rows.X, rows.y), settings, rows.n_classes)

    def fit_one(self, problem: Problem, rows: np.ndarray, params: Params) -> "FittedSteps":
        prepared = self.prepare(problem, rows, params)
        return FittedSteps(prepared, self.fit(prepared.rows, params, self.settings([params])))

    def distinct_fits(self) -> float:
        """How many fits serve the whole space, on one fold."""
        fixed = {name: own for name, own in self.space.dimensions.items() if name not in self.free_params}
        return Space(fixed, self.reference).size

    def simplicity(self, params: Params) -> list[float]:
        """A sort key that puts the simplest model first."""
        known = [(sign, params[name]) for name, sign in self.simpler_when.items() if name in params]
        return [-sign * (np.inf if value is None else value) for sign, value in known]


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted estimator, ours or foreign, behind one way to predict."""

    estimator: Any
    settings: Settings
    n_classes: int

    def predict(self, X: np.ndarray) -> Iterator[np.ndarray]:
        """Blocks of shape (settings, rows, classes)."""
        if isinstance(self.estimator, SharedEstimator):
            return self.estimator.predict_many(X, self.settings)
        predictions = np.zeros((1, len(X), max(self.n_classes, 1)))
        if self.n_classes:
            predictions[0][:, self.estimator.classes_] = self.estimator.predict_proba(X).clip(0, 1)
        else:
            predictions[0, :, 0] = self.estimator.predict(X).ravel()
        if not np.isfinite(predictions).all():
            raise ValueError("the estimator predicted NaN or infinity")
        return iter([predictions])


@dataclass(frozen=True, eq=False)
class FittedSteps:
    prepared: Prepared
    fit: Fit

    def predict(self, features: np.ndarray) -> np.ndarray:
        """(rows, classes), from a dataset's features."""
        return next(self.fit.predict(self.prepared.apply(features)))[0]

"""The final model: a scikit-learn pipeline from raw columns to labels."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.pipeline import Pipeline

from knndt.data.reader import ColumnReader
from knndt.errors import unknown
from knndt.models.encoding import Encoder
from knndt.models.scalers import FeatureScaler
from knndt.models.tree.outline import outline, rules
from knndt.records import Params
from knndt.records.results import TreeNode
from knndt.search.plan import StudyPlan

OUTLINE_DEPTH = 4


class Labelled(ClassifierMixin, BaseEstimator):
    """A classifier that is fitted on class codes, as it was in the search, and answers with `labels`."""

    def __init__(self, estimator: Any, labels: list[Any]) -> None:
        self.estimator = estimator
        self.labels = labels

    def fit(self, X: np.ndarray, y: ArrayLike) -> Self:
        self.classes_ = np.array(self.labels)
        codes = pd.Index(self.labels).get_indexer(np.asarray(y))
        if (codes < 0).any():
            raise unknown("label", np.asarray(y)[codes.argmin()], self.labels)
        self.estimator_ = clone(self.estimator).fit(X, codes)
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        shares = np.zeros((len(X), len(self.labels)))
        shares[:, self.estimator_.classes_] = self.estimator_.predict_proba(X)
        return shares

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


def fit_pipeline(plan: StudyPlan, params: Params) -> Pipeline:
    """The configuration `params`, fitted on all the rows."""
    dataset, (imputer, scaler) = plan.dataset, plan.learner.preparation(params)
    estimator = plan.learner.estimator(params)
    pipeline = Pipeline(
        [
            ("columns", ColumnReader.of(dataset.summary)),
            ("encoder", Encoder(list(plan.problem.n_levels), imputer)),
            ("scaler", FeatureScaler(scaler, plan.learner.task)),
            ("model", Labelled(estimator, list(dataset.labels)) if dataset.labels else estimator),
        ]
    )
    prepared = pipeline[1:-1].fit_transform(dataset.features, dataset.target)
    pipeline["model"].fit(
        prepared, np.array(dataset.labels)[dataset.target] if dataset.labels else dataset.target
    )
    return pipeline


def tree_in_words(plan: StudyPlan, pipeline: Pipeline) -> tuple[TreeNode, str, int]:
    """The top of a fitted tree and all its rules, in the user's names and units; and its smallest leaf."""
    tree, labels = getattr(pipeline["model"], "estimator_", pipeline["model"]), plan.learner.labels
    names = pipeline["encoder"].output_names(plan.record.data.features)
    return outline(tree, names, labels, OUTLINE_DEPTH), rules(tree, names, labels), tree.get_smallest_leaf()

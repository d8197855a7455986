"""The final model: a scikit-learn pipeline from raw columns to labels."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags

from knndt.data.cells import feature_matrix
from knndt.errors import UserError
from knndt.models.encoding import Encoder
from knndt.models.outline import outline, rules
from knndt.models.scalers import FeatureScaler
from knndt.records import Column, Params, TreeNode
from knndt.search.plan import StudyPlan

OUTLINE_DEPTH = 4


class ColumnReader(TransformerMixin, BaseEstimator):
    """Reads a table's columns by name, as they were read for training. `columns` holds `Column` fields."""

    def __init__(self, columns: list[dict[str, Any]]) -> None:
        self.columns = columns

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


def fit_pipeline(plan: StudyPlan, params: Params) -> Pipeline:
    """The configuration `params`, fitted on all the rows."""
    dataset, (imputer, scaler) = plan.dataset, plan.learner.preparation(params)
    columns = [
        column.model_dump(include={"name", "kind", "missing", "levels"})
        for column in dataset.summary.features
    ]
    pipeline = Pipeline(
        [
            ("columns", ColumnReader(columns)),
            ("encoder", Encoder(list(plan.problem.n_levels), imputer)),
            ("scaler", FeatureScaler(scaler, plan.learner.task)),
            ("model", plan.learner.estimator(params)),
        ]
    )
    target = dataset.target
    if dataset.labels:
        labels = np.array(dataset.labels)
        # scikit-learn takes fractions for a regression target.
        fractional = labels.dtype.kind == "f" and (labels % 1).any()
        target = (np.array(list(dataset.summary.classes)) if fractional else labels)[target]
    pipeline[1:].fit(dataset.features, target)
    return pipeline


def tree_in_words(plan: StudyPlan, pipeline: Pipeline) -> tuple[TreeNode, str]:
    """The top of a fitted tree, and all its rules, in the user's names and units."""
    tree, names = pipeline["model"], pipeline["encoder"].output_names(plan.record.data.features)
    labels = [str(label) for label in getattr(tree, "classes_", ())]
    return outline(tree, names, labels, OUTLINE_DEPTH), rules(tree, names, labels)

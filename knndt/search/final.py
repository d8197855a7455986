"""The final model: a recipe, fitted on all the rows, in a pipeline from raw columns to labels."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.pipeline import Pipeline

from knndt.data.reader import ColumnReader, NewRows
from knndt.errors import unknown
from knndt.families.base import Explanation
from knndt.models.predictions import Predictions
from knndt.records import MEMBERS, Params
from knndt.search.anatomy import input_names, recipe_of
from knndt.search.recipe import answers
from knndt.steps.decide import RULE, Threshold

if TYPE_CHECKING:  # it loads Optuna, which predicting does not need
    from knndt.search.plan import StudyPlan


class Labelled(ClassifierMixin, BaseEstimator):
    """A classifier that is fitted on class codes, as it was in the search, and answers with `labels`."""

    def __init__(self, estimator: Any, labels: list[Any]) -> None:
        self.estimator = estimator
        self.labels = labels

    def fit(self, X: np.ndarray, y: ArrayLike) -> Self:
        codes = pd.Index(self.labels).get_indexer(np.asarray(y))
        if (codes < 0).any():
            raise unknown("label", np.asarray(y)[codes.argmin()], self.labels)
        return self.holding(clone(self.estimator).fit(X, codes))

    def holding(self, fitted: Any) -> Self:
        self.classes_, self.estimator_ = np.array(self.labels), fitted
        return self

    def predictions(self, X: np.ndarray, decide: bool = True) -> Predictions:
        return next(answers(self.estimator_, X, len(self.labels), decide=decide)).at(0)

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.predictions(X, decide=False).values

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.predictions(X).decided()]


def fit_pipeline(plan: "StudyPlan", params: Params) -> Pipeline:
    """The configuration `params`, fitted on all the rows."""
    problem, labels = plan.problem, list(plan.dataset.labels)
    context = plan.learner.context(problem)._replace(only_numbers=False)  # new rows may have gaps
    model = plan.learner.recipe(params, context).fit_shared(problem.training(np.arange(len(problem.target))))
    last = Labelled(clone(model), labels).holding(model) if labels else model
    return Pipeline([("columns", ColumnReader.of(plan.dataset.summary)), ("model", last)])


def predictions_of(pipeline: Pipeline, rows: pd.DataFrame | NewRows) -> Predictions:
    last, features = pipeline[-1], pipeline[:-1].transform(rows)
    return (
        last.predictions(features)
        if isinstance(last, Labelled)
        else Predictions(last.predict(features)[:, None])
    )


def threshold_of(pipeline: Pipeline) -> float | None:
    """From where on the positive class is predicted, if the config asked for a threshold."""
    [ending] = getattr(getattr(pipeline[-1], "estimator_", None), "endings_", [[]])
    return next((step.threshold_ for step in ending if isinstance(step, Threshold)), None)


def threshold_cautions(plan: "StudyPlan", pipeline: Pipeline) -> list[str]:
    """The held-out rates are means over the folds' thresholds, so they can hide a useless final one."""
    if not isinstance(rule := plan.learner.fixed.get(RULE), dict):
        return []
    decided = recipe_of(pipeline).predict(plan.problem.features)
    if np.ptp(decided):
        return []
    [(measure, rate)], side = rule.items(), "positive" if decided[0] == plan.problem.positive else "negative"
    return [
        f"The final {plan.record.model} model calls every row {side}, as none of its risks gives a {measure} "
        f"near {100 * rate:g}%. Use another model, or another threshold."
    ]


def explained(plan: "StudyPlan", params: Params, pipeline: Pipeline) -> Explanation | None:
    """The fitted model in the user's names, if its family can give that."""
    explain, recipe = plan.declared.family.explain, recipe_of(pipeline)
    if explain is None or MEMBERS in params:
        return None
    names = input_names(recipe, plan.record.data.features, plan.problem.features[:1])
    explanation, threshold = explain(recipe.estimator_, names, plan.learner.labels), threshold_of(pipeline)
    if threshold is None:
        return explanation
    positive = " ".join(str(plan.record.data.positive).splitlines())
    preface = (
        f"The model predicts '{positive}' from a probability of {threshold:.3g}, "
        "whichever class the lines below name as the likelier."
    )
    return explanation._replace(text=f"{preface}\n{explanation.text}")

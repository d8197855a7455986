"""A user's own families and steps."""

from typing import ClassVar

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, export_text

import knndt


def as_text(tree, inputs, labels):
    return knndt.Explanation(export_text(tree, feature_names=list(map(str, inputs))))


PRUNED = knndt.Family(
    "a pruned tree",
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    [knndt.Parameter("ccp_alpha", [0.0, 0.01, 0.05], label="pruning", simpler=1)],
    explain=as_text,
)


class Clipper(TransformerMixin, BaseEstimator):
    fitted_on: ClassVar[list] = []

    def __init__(self, tail=0.05):
        self.tail = tail

    def fit(self, X, y):
        self.fitted_on.append(len(X))
        self.ends_ = np.quantile(X, [self.tail, 1 - self.tail], axis=0)
        return self

    def transform(self, X):
        return np.clip(X, *self.ends_, out=X)  # in place, as some transformers do


CLIP = knndt.Step(
    lambda context, tail: Clipper(tail),
    [knndt.Parameter("tail", [0.01, 0.1])],
    words="features were clipped",
)


class Recentre(BaseEstimator):
    """Moves the predictions by `pull` of their mean error."""

    def __init__(self, pull=1.0):
        self.pull = pull

    def fit(self, predictions, y):
        classes = predictions.values.shape[1]
        self.error_ = ((np.eye(classes)[y] if classes > 1 else y[:, None]) - predictions.values).mean(axis=0)
        return self

    def transform(self, predictions):
        moved = predictions.values + self.pull * self.error_
        if moved.shape[1] > 1:
            moved = moved.clip(0, 1) / moved.clip(0, 1).sum(axis=1, keepdims=True)
        return knndt.Predictions(moved)


RECENTRE = knndt.Step(
    lambda context, pull: Recentre(pull),
    [knndt.Parameter("pull", [0.0, 1.0])],
    after=True,
    words="predictions were recentred",
)


class EveryOther(BaseEstimator):
    def fit_resample(self, X, y):
        return X[::2], y[::2]


class Eager(LogisticRegression):
    def predict(self, X):
        return self.classes_[(self.predict_proba(X)[:, 1] >= 0.2).astype(int)]


class EagerNeighbours(knndt.KNNClassifier):
    predict = Eager.predict

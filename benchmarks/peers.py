"""The models that knndt's are measured against, each scored on the folds that it is given."""

import time
from itertools import product
from typing import Any

import numpy as np
from catboost import CatBoostClassifier, CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from knndt.models.encoding import Encoder

PEERS = ("logistic or ridge", "random forest", "LightGBM", "CatBoost")


def score_peer(
    peer: str, features: np.ndarray, n_levels: list[int], target: np.ndarray, splits: list[tuple]
) -> tuple[float, float]:
    """The mean over the splits of the Brier score or the RMSE, and the CPU seconds that it took."""
    n_classes = target.max() + 1 if target.dtype.kind == "i" else 0
    started, losses = time.process_time(), []
    for train, test in splits:
        encoder = Encoder(n_levels).fit(features[train])
        X, y, queries = encoder.transform(features[train]), target[train], encoder.transform(features[test])
        model = _best(_candidates(peer, n_classes), X, y, n_classes).fit(X, y)
        losses.append(_loss(model, queries, target[test], n_classes))
    return float(np.mean(losses)), time.process_time() - started


def _candidates(peer: str, n_classes: int) -> list[Any]:
    if peer == "logistic or ridge":
        return [
            make_pipeline(
                StandardScaler(),
                LogisticRegression(C=1 / penalty, max_iter=1000) if n_classes else Ridge(penalty),
            )
            for penalty in 10.0 ** np.arange(-4, 4)
        ]
    if peer == "random forest":
        return [(RandomForestClassifier if n_classes else RandomForestRegressor)(300, random_state=0)]
    if peer == "LightGBM":
        booster = LGBMClassifier if n_classes else LGBMRegressor
        fixed = {"learning_rate": 0.05, "colsample_bytree": 0.7, "n_jobs": 1, "verbose": -1}
        return [
            booster(num_leaves=leaves, n_estimators=trees, min_child_samples=rows, **fixed)
            for leaves, trees, rows in product((4, 16), (60, 250), (5, 20))
        ]
    booster = CatBoostClassifier if n_classes else CatBoostRegressor
    return [booster(thread_count=1, verbose=False, allow_writing_files=False)]


def _best(candidates: list[Any], X: np.ndarray, y: np.ndarray, n_classes: int) -> Any:
    def inner_loss(model: Any) -> float:
        folds = KFold(5, shuffle=True, random_state=0).split(X)
        return sum(_loss(model.fit(X[train], y[train]), X[test], y[test], n_classes) for train, test in folds)

    return min(candidates, key=inner_loss) if len(candidates) > 1 else candidates[0]


def _loss(model: Any, X: np.ndarray, y: np.ndarray, n_classes: int) -> float:
    if not n_classes:
        return float(np.sqrt(np.mean((model.predict(X) - y) ** 2)))
    errors = -np.eye(n_classes)[y]
    errors[:, model.classes_] += model.predict_proba(X)
    # As in knndt, two classes count one error and not its mirror image.
    return float((errors**2).sum(axis=1).mean() / (2 if n_classes == 2 else 1))

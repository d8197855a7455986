"""Small real studies, run once for all the tests of the figures and the report."""

import shutil
from functools import cache

import numpy as np
import pandas as pd
import pytest

import knndt
from knndt.store.workspace import Workspace

KNN = {
    "k": {"low": 1, "high": 8},
    "distance": ["euclidean", "manhattan"],
    "similarity": ["constant", "cosine"],
    "scaler": ["none", "standard"],
}
TREE = {"max_depth": {"low": 1, "high": 6}, "min_samples_leaf": [1, 5]}
ONE_KNN = {"k": 3, "distance": "euclidean", "similarity": "constant", "scaler": "none"}
LOGISTIC = {
    "estimator": "sklearn.linear_model:LogisticRegression",
    "C": {"low": 0.01, "high": 10.0, "log": True},
}
AWKWARD_COLUMNS = [
    "a$b$",
    "<b>",
    "_x",
    "体重",
    "WIDTH OF THE SPECIMEN AT ITS WIDEST POINT, MEASURED TWICE, IN MM",
]


def table(rows, columns=AWKWARD_COLUMNS):
    """Noise, and a signal that the first two columns carry."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(rows, len(columns))).round(3), columns=columns)
    return frame, frame.iloc[:, 0] + frame.iloc[:, 1] + random.normal(scale=0.7, size=rows)


def binary():
    frame, signal = table(120)
    frame["ward"] = ["<script>", "north", "south"] * 40
    frame["site"] = "the same"
    frame.loc[::9, "_x"] = np.nan
    return frame.assign(outcome=np.where(signal > 0.5, ">50K", "_low")), {"cv": {"folds": 3, "repeats": 2}}


def many_classes():
    frame, signal = table(260, [f"column {place}" for place in range(40)])
    labels = [f"kind {letter}" for letter in "abcdefghijklmnopqrstuvwxyz"]
    return frame.assign(outcome=pd.qcut(signal, 26, labels).astype(str)), {
        "ablation": False,
        "evaluation": "cv",
    }


def regression():
    frame, signal = table(100, AWKWARD_COLUMNS[::-1])
    return frame.assign(outcome=1e5 * signal), {"search": {"trials": 12}}


def foreign():
    frame, _ = binary()
    frame["patient"] = np.arange(len(frame)) // 4
    config = {
        "data": {"groups": "patient", "missing": "regression"},
        "evaluation": "holdout",
        "selection": "one_standard_error",
        "search": {"trials": 12, "sampler": "random"},
        "models": {"_logistic": LOGISTIC, "knn": ONE_KNN},
    }
    return frame, config


def unusual_settings():
    frame, _ = binary()
    models = {
        "knn": ONE_KNN | {"k": [1, 3], "distance": ["euclidean", "minkowski"], "p": [1.5, 3]},
        "tree": {"max_depth": [None, 1, 2], "cost": "gini", "min_samples_leaf": 1},
        "broken": LOGISTIC | {"C": [-1.0, 1.0, 2.0]},
    }
    return frame[["a$b$", "outcome"]], {
        "models": models,
        "metric": "roc_auc",
        "cv": {"folds": 1},
        "evaluation": "holdout",
    }


SCENARIOS = {one.__name__: one for one in (binary, many_classes, regression, foreign, unusual_settings)}


@pytest.fixture(scope="session")
def stored(tmp_path_factory):
    """A function from a scenario's name to its finished studies, which tests must not change."""

    @cache
    def studies(name):
        frame, changes = SCENARIOS[name]()
        config = {
            "name": name,
            "cv": {"folds": 3, "repeats": 1},
            "models": {"knn": KNN, "tree": TREE},
        } | changes
        folder = tmp_path_factory.mktemp(name)
        knndt.run(frame, "outcome", config=config, jobs=1, workspace=folder, track=False, quiet=True)
        return Workspace.at(folder).leaderboard()

    return studies


@pytest.fixture
def own_copy(stored, tmp_path):
    """The binary scenario's studies, in a workspace that the test may write to."""
    shutil.copytree(stored("binary")[0].folder.path.parent, Workspace.at(tmp_path).studies)
    return Workspace.at(tmp_path).leaderboard()

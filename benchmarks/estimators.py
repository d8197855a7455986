"""The other estimators and steps, small and large, and one row through each kind of fitted model."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from benchmarks.measuring import DATA, Row, best_time, faster, shown, synthetic
from benchmarks.real_tables import FILES, dataset, real_table
from knndt import KNNClassifier, LinearClassifier, TreeClassifier
from knndt.config.sources import load_config
from knndt.data.dataset import typed_frame
from knndt.families.lazy_trees import LazyTreeClassifier
from knndt.families.linear import PENALTIES
from knndt.families.prototypes import PrototypeClassifier
from knndt.models.base import TrainingRows
from knndt.models.predictions import Predictions
from knndt.records import MEMBERS
from knndt.search.final import fit_pipeline
from knndt.search.plan import plan_studies
from knndt.steps.calibrate import Calibrator
from knndt.steps.select import METHODS, Selector
from knndt.store.model import load_model, save_model

SHAPES = ((1_000, 20), (10_000, 20), (1_000, 200))
BLEND = [
    {"scaler": scaler, "distance": distance, "similarity": similarity, "k": 20}
    for scaler, distance, similarity in (
        ("standard", "euclidean", "trend"),
        ("log", "manhattan", "trend"),
        ("log", "forest", "trend"),
        ("importance", "manhattan", "tapered"),
        ("importance_logistic", "manhattan", "kriging"),
    )
]


def one_row():
    for name in ("heart.c", "letter"):
        X, y = real_table(name)
        for words, models in (
            ("KNN", (KNNClassifier(15), KNeighborsClassifier(15))),
            ("tree", (TreeClassifier(), DecisionTreeClassifier())),
        ):
            times = (best_time(partial(model.fit(X, y).predict, X[:1]), 0.05) for model in models)
            yield faster(f"one row through {words} `predict`, {name}", *times, 1)


def served_row():
    import mlflow.pyfunc

    file, target = FILES["bank"]
    table = dataset(file, target)
    row = pd.DataFrame(typed_frame(table).drop(columns=target).head(1).to_dict("records"))
    for words, family, params in (("tree", "tree", {"max_depth": 6}), ("blend", "knn", {MEMBERS: BLEND})):
        config = load_config({"data": {"source": str(DATA / file)}, "models": {family: {}}}, {})
        [plan] = plan_studies(config, table, Path.cwd())
        with tempfile.TemporaryDirectory() as folder:
            save_model(saved := Path(folder, "model"), fit_pipeline(plan, params), plan.record, params)
            models = {
                "the pipeline": load_model(saved),
                "MLflow's pyfunc": mlflow.pyfunc.load_model(str(saved)),
            }
        for way, model in models.items():
            seconds = best_time(partial(model.predict, row), 0.2)
            yield Row(f"one row of bank through an exported {words}, as {way}", shown(seconds), "", "")


def linear_ladders():
    def ours(X, y):
        LinearClassifier().fit_rows(TrainingRows(X, y, y.max() + 1), {"penalty": np.array(PENALTIES)})

    def peer(X, y):
        model = LogisticRegression(warm_start=True, max_iter=1000)
        for penalty in PENALTIES[::-1]:
            model.set_params(C=1 / penalty).fit(X, y)

    for name in ("ecoli", "bank", "letter"):
        X, y = real_table(name)
        with threadpool_limits(1):
            times = [best_time(partial(fit, scale(X), y), 0.1) for fit in (ours, peer)]
        yield faster(f"linear model, {len(PENALTIES)} penalties, {name}", *times)


def fit_and_predict(model, X, y):
    model.fit(X, y).predict_proba(X[:200])


def select(method, X, y):
    Selector(method, X.shape[1] // 2).fit_rows(TrainingRows(X, y, 2)).apply(X)


def larger_inputs():
    for words, work in {
        "prototypes, `fit` and 200 rows": partial(fit_and_predict, PrototypeClassifier()),
        "lazy trees, `fit` and 200 rows": partial(fit_and_predict, LazyTreeClassifier()),
        **{f"`select: {method}`": partial(select, method) for method in METHODS},
    }.items():
        usual, long, wide = (best_time(partial(work, *synthetic(*shape)), 0.05) for shape in SHAPES)
        growth = f"{long / usual:.1f}× the time for 10× the rows, {wide / usual:.1f}× for 10× the columns"
        yield Row(f"{words}, 1,000 × 20", shown(usual), "", growth)


def calibration():
    random = np.random.default_rng(0)
    for classes in (2, 26):
        shares = random.dirichlet(np.full(classes, 0.3), 1_000)
        y = (shares.cumsum(axis=1) < random.random((1_000, 1))).sum(axis=1)
        step, predicted = Calibrator(1 if classes == 2 else -1), Predictions(shares)
        seconds = best_time(lambda: step.fit(predicted, y).transform(predicted), 0.1)  # noqa: B023
        yield Row(f"`calibrate`, one configuration, 1,000 rows of {classes} classes", shown(seconds), "", "")

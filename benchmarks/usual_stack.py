"""The script that knndt replaces: Optuna's TPE, scikit-learn, a matplotlib picture and an MLflow run a trial.

It is given knndt's folds and both cores. It prints the seconds per trial of each model, without its imports,
the making of its database, or a first trial that starts its workers.

    python -m benchmarks.usual_stack SOURCE TARGET TRIALS
"""

import json
import sys
import time

import numpy as np

import knndt.tracking  # noqa: F401  (switches MLflow's outbound defaults off)

# isort: split
import mlflow
import optuna
from joblib import Parallel, delayed
from matplotlib.figure import Figure
from sklearn import metrics
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from knndt.config.sources import load_config
from knndt.data.loading import load_dataset
from knndt.resampling.folds import make_folds


def knn(trial):
    scalers = {"none": "passthrough", "standard": StandardScaler(), "minmax": MinMaxScaler()}
    return make_pipeline(
        scalers[trial.suggest_categorical("scaler", list(scalers))],
        KNeighborsClassifier(
            trial.suggest_int("k", 1, 50),
            metric=trial.suggest_categorical("distance", ["euclidean", "manhattan"]),
            weights=trial.suggest_categorical("similarity", ["uniform", "distance"]),
        ),
    )


def tree(trial):
    return DecisionTreeClassifier(
        max_depth=trial.suggest_int("max_depth", 1, 25),
        criterion=trial.suggest_categorical("cost", ["gini", "entropy"]),
        min_samples_leaf=trial.suggest_categorical("min_samples_leaf", [1, 2, 3, 5, 8, 13, 21, 34, 55]),
    )


def score_fold(model, X, y, train, test):
    shares = model.fit(X[train], y[train]).predict_proba(X[test])
    truth, votes = y[test], shares.argmax(axis=1)
    hits, ranked = (truth, shares[:, 1]) if shares.shape[1] == 2 else (np.eye(shares.shape[1])[truth], shares)
    scores = {
        "brier": metrics.brier_score_loss(truth, shares),
        "accuracy": metrics.accuracy_score(truth, votes),
        "precision": metrics.precision_score(truth, votes, average="macro", zero_division=0),
        "recall": metrics.recall_score(truth, votes, average="macro"),
        "f1": metrics.f1_score(truth, votes, average="macro"),
        "roc_auc": metrics.roc_auc_score(hits, ranked),
        "average_precision": metrics.average_precision_score(hits, ranked),
    }
    return scores, hits.ravel(), ranked.ravel()


def picture(hits, ranked):
    figure = Figure(figsize=(9, 4))
    roc, pr = figure.subplots(1, 2)
    metrics.RocCurveDisplay.from_predictions(hits, ranked, ax=roc, plot_chance_level=True)
    metrics.PrecisionRecallDisplay.from_predictions(hits, ranked, ax=pr, plot_chance_level=True)
    return figure


def seconds_per_trial(build, X, y, splits, trials):
    def objective(trial):
        model = build(trial)
        folds = Parallel(2)(delayed(score_fold)(model, X, y, split.train, split.test) for split in splits)
        scores, hits, ranked = zip(*folds, strict=True)
        means = {name: np.mean([fold[name] for fold in scores]) for name in scores[0]}
        with mlflow.start_run():
            mlflow.log_params(trial.params)
            mlflow.log_metrics(means)
            mlflow.log_figure(picture(np.concatenate(hits), np.concatenate(ranked)), "curves.png")
        return means["brier"]

    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(objective, n_trials=1)
    start = time.perf_counter()
    study.optimize(objective, n_trials=trials)
    return (time.perf_counter() - start) / trials


def main(source, target, trials):
    config = load_config(source, {"target": target} if target else {})
    dataset = load_dataset(config.data)
    splits = make_folds(dataset, config, "brier", "cv").search
    mlflow.set_tracking_uri("sqlite:///usual.db")
    arrays = dataset.features, dataset.target
    print(
        json.dumps(
            {build.__name__: seconds_per_trial(build, *arrays, splits, int(trials)) for build in (knn, tree)}
        )
    )


if __name__ == "__main__":
    main(*sys.argv[1:])

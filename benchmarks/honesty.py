"""Checks that nested scores are unbiased on noise, and that their intervals cover the truth.

python -m benchmarks.honesty [NOISE_TABLES [SYNTHETIC_TABLES]]
"""

import sys

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.stats import binomtest
from sklearn import metrics

import knndt
from benchmarks.measuring import as_frame

FRESH_ROWS = 20_000
REDUCED_SPACES = {
    "knn": {
        "k": [1, 3, 5, 9, 15, 25],
        "distance": "euclidean",
        "similarity": ["constant", "inverse_distance"],
        "scaler": ["standard", "discriminant"],
    },
    "tree": {"max_depth": {"high": 8}, "cost": "gini", "min_samples_leaf": [1, 5, 13]},
}


def study(frame, seed, **keys):
    return knndt.run(frame, seed=seed, ablation=False, jobs=1, track=False, quiet=True, **keys)


def on_noise(seed):
    random = np.random.default_rng(seed)
    frame = as_frame(random.normal(size=(100, 20)), random.permutation(100) % 2)
    return [
        {
            "model": name,
            "best trial's AUC": result.trials["cv_roc_auc"].max(),
            "nested AUC": result.scores["score"]["roc_auc"],
        }
        for name, result in study(frame, seed).items()
    ]


def coverage(seed):
    """One random logistic world: does each interval hold the refitted winner's score on fresh rows?"""
    random = np.random.default_rng([1, seed])
    rows, columns = random.integers(80, 401), random.integers(4, 16)
    X = random.normal(size=(rows + FRESH_ROWS, columns))
    weights = random.normal(size=columns) * (random.random(columns) < 0.6)
    logit = (
        X @ weights * random.uniform(0.3, 1.5)
        + random.uniform(0, 1.5) * X[:, 0] * X[:, 1]
        - random.uniform(0, 1.5)
    )
    frame = as_frame(X, (random.logistic(size=len(X)) < logit).astype(int))
    name = ("knn", "tree")[seed % 2]
    result = study(frame[:rows], seed, models={name: REDUCED_SPACES[name]})
    truth, shares = frame["target"][rows:], result.pipeline.predict_proba(frame[rows:])[:, 1]
    votes = shares > 0.5
    fresh = {
        "brier": metrics.brier_score_loss(truth, shares),
        "accuracy": metrics.accuracy_score(truth, votes),
        "roc_auc": metrics.roc_auc_score(truth, shares),
        "average_precision": metrics.average_precision_score(truth, shares),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, votes),
        "recall": metrics.recall_score(truth, votes),
        "specificity": metrics.recall_score(truth, votes, pos_label=0),
        "log_loss": metrics.log_loss(truth, shares),
    }
    low, high = result.scores["low"], result.scores["high"]
    return {"model": name} | {metric: low[metric] <= score <= high[metric] for metric, score in fresh.items()}


def main(noise_tables=40, synthetic_tables=500):
    both = Parallel(-1)
    noise = pd.DataFrame(row for rows in both(map(delayed(on_noise), range(noise_tables))) for row in rows)
    print(f"{noise_tables} noise tables\n{noise.groupby('model').agg(['mean', 'sem']).round(3)}\n")
    covered = pd.DataFrame(both(map(delayed(coverage), range(synthetic_tables))))
    shares = covered.groupby("model").mean().T
    hits = covered.drop(columns="model").sum()
    shares["all"] = hits / synthetic_tables
    shares["p, if 90%"] = [binomtest(count, synthetic_tables, 0.9, "less").pvalue for count in hits]
    print(f"Coverage over {synthetic_tables} synthetic tables\n{shares.round(3)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

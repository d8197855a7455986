"""Curvature selection, PCA, composite prototypes and lazy trees beside KNN and the tree, all nested.

python experiments/literature.py [REPEATS [DATASET...]]
"""

import sys

import pandas as pd

import knndt

MODELS = {
    "knn": {},
    "knn, curvature": {"estimator": "knn", "select": "curvature", "features": [5, 10, 15]},
    "knn, pca": {"estimator": "knn", "select": "pca", "features": [5, 10, 15]},
    "tree": {},
    "tree, curvature": {"estimator": "tree", "select": "curvature", "features": [5, 10, 15]},
    "tree, pca": {"estimator": "tree", "select": "pca", "features": [5, 10, 15]},
    "prototypes": {},
    "lazy_trees": {},
    "linear": {},
}
repeats, *datasets = sys.argv[1:] or ["2"]

for dataset in datasets or ["hepatitis", "messidor"]:
    result = knndt.run(
        dataset, models=MODELS, cv={"repeats": int(repeats)}, ablation=False, track=False, quiet=True
    )
    scores = {
        model: own.scores.loc[["accuracy", "roc_auc", "brier"]].apply(
            lambda row: f"{row.score:.3f} ({row.low:.3f} to {row.high:.3f})", axis=1
        )
        for model, own in result.items()
    }
    print(f"{dataset}\n{pd.DataFrame(scores).T.to_string()}\n")

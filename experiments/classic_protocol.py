"""Hepatitis and Messidor by the classic protocol: complete rows, one 80/20 split, selection by accuracy.

One split says little, so each cell gives the median and range over many.

    python experiments/classic_protocol.py [SPLITS]
"""

import sys
from itertools import product
from pathlib import Path

import pandas as pd
from joblib import Parallel, delayed
from matplotlib.figure import Figure

import knndt

OUTPUT = Path("experiments/output")
# Hepatitis is chosen by five folds of the training part, and Messidor by one further 80/20 split.
PROTOCOLS = {"hepatitis": {"folds": 5, "scaler": "standard"}, "messidor": {"folds": 1, "scaler": "minmax"}}
# The curve to draw, and for which K and depths.
CURVES = {
    "hepatitis": ("pr", "recall", "precision", {"k": [5, 10, 15, 20], "max_depth": [3, 6, 9, 12, 15]}),
    "messidor": (
        "roc",
        "false-positive rate",
        "true-positive rate",
        {"k": [5, 10, 15, 20, 25], "max_depth": [3, 8, 13, 18, 23]},
    ),
}
DISTANCES = ("euclidean", "manhattan", "correlation_weighted")
SIMILARITIES = ("constant", "inverse_distance", "cosine")


def knn(dataset, **settings):
    plain = {"distance": "euclidean", "similarity": "constant", "scaler": PROTOCOLS[dataset]["scaler"]}
    return {"estimator": "knn"} | plain | settings


def tree(**settings):
    return {"estimator": "tree", "cost": "gini", "min_samples_leaf": 1} | settings


def tables(dataset):
    return {
        "Table 1: best K": {
            f"{d}, {s}": knn(dataset, distance=d, similarity=s) for d, s in product(DISTANCES, SIMILARITIES)
        },
        "Table 2: best depth": {cost: tree(cost=cost) for cost in ("misclassification", "entropy", "gini")},
        "Scaling: best K": {scaler: knn(dataset, scaler=scaler) for scaler in ("standard", "minmax")},
        "Leaf size: best depth": {
            f"leaves of {size} or more": tree(min_samples_leaf=size) for size in (2, 5, 13)
        },
    }


def classic(dataset, seed, models, ablation=False):
    cv = {"folds": PROTOCOLS[dataset]["folds"], "repeats": 1}
    config = {
        "data": {"source": dataset, "missing": "drop"},
        "evaluation": "holdout",
        "metric": "accuracy",
        "cv": cv,
    }
    return knndt.run(config, models=models, seed=seed, ablation=ablation, jobs=1, track=False, quiet=True)


def one_split(dataset, seed):
    cells = []
    for title, models in tables(dataset).items():
        for name, result in classic(dataset, seed, models).items():
            accuracy, best = result.scores.loc["accuracy"], result.best_params
            cells.append((title, name, best.get("k") or best["max_depth"], accuracy.score))
    cells.append(("Baseline", "the commoner class", None, accuracy.baseline))
    for name, result in classic(dataset, seed, {"knn": knn(dataset), "tree": tree()}, ablation=True).items():
        cells += [
            (f"Change without each column: {name}", column, None, change)
            for column, change in result.ablation["change"].items()
        ]
    return cells


def spread(values, form):
    return (
        ""
        if values.isna().all()
        else f"{values.median():{form}} ({values.min():{form}} to {values.max():{form}})"
    )


def draw(dataset):
    curve, across, up, shown = CURVES[dataset]
    result = classic(
        dataset, 0, {"knn": knn(dataset, k=shown["k"]), "tree": tree(max_depth=shown["max_depth"])}
    )
    figure = Figure(figsize=(10, 4.5), layout="constrained")
    for panel, (setting, values), model in zip(
        figure.subplots(1, 2), shown.items(), result.values(), strict=True
    ):
        trials = model.trials.set_index(setting)["trial"]
        for value in values:
            panel.plot(model.curves(trials[value])[curve], label=f"{setting} = {value}")
        panel.set(title=f"{dataset}, {model.name}: validation rows", xlabel=across, ylabel=up, ylim=(0, 1.02))
        panel.legend()
    figure.savefig(OUTPUT / f"{dataset}_{curve}.png")
    for name, model in classic(dataset, 0, {"knn": knn(dataset, k=5), "tree": tree(max_depth=6)}).items():
        model.figure("boundaries").savefig(OUTPUT / f"{dataset}_{name}_boundaries.png")


def main(splits=100):
    OUTPUT.mkdir(parents=True, exist_ok=True)
    for dataset in PROTOCOLS:
        done = Parallel(-1 if splits > 2 else 1)(delayed(one_split)(dataset, seed) for seed in range(splits))
        cells = pd.DataFrame(
            [cell for split in done for cell in split], columns=["table", "", "best", "accuracy"]
        )
        print(f"\n=== {dataset}: median (range) over {splits} splits ===")
        for title, table in cells.groupby("table", sort=False):
            summary = table.groupby("", sort=False).agg(
                best=("best", lambda own: spread(own, ".0f")),
                test_accuracy=("accuracy", lambda own: spread(own, ".1%")),
            )
            print(f"\n{title}\n{summary.to_string()}")
        print("\nknndt's default: all rows, the whole space, nested")
        for name, result in knndt.run(dataset, ablation=False, track=False, quiet=True).items():
            score, low, high, baseline, _ = result.scores.loc["accuracy"]
            print(f"{name}: {score:.1%} (95% interval {low:.1%} to {high:.1%}); baseline {baseline:.1%}")
        draw(dataset)
    print(f"\nThe figures are in {OUTPUT}.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

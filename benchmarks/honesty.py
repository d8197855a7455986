"""Checks that nested scores are unbiased on noise, and that their intervals hold the truth but are not wide.

python -m benchmarks.honesty --models knn tree --scenarios 10% groups --tables 50 --noise-tables 0
"""

import argparse
from itertools import pairwise

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.stats import binomtest
from sklearn import metrics
from sklearn.dummy import DummyClassifier, DummyRegressor

import knndt
from benchmarks.measuring import as_frame
from benchmarks.worlds import SCENARIOS, draw
from knndt.analysis.comparison import difference
from knndt.errors import UserError

PROMISED = 0.93
# Any other model keeps its default space.
REDUCED_SPACES = {
    "knn": {
        "k": [1, 3, 5, 9, 15, 25],
        "distance": "euclidean",
        "similarity": "constant",
        "scaler": "standard",
    },
    "tree": {"max_depth": {"high": 8}, "min_samples_leaf": 5},
}


def study(frame, seed, **keys):
    return knndt.run(frame, "target", seed=seed, jobs=1, track=False, quiet=True, **keys)


def on_noise(seed, models):
    random = np.random.default_rng(seed)
    frame = as_frame(random.normal(size=(100, 20)), random.permutation(100) % 2)
    return [
        {
            "model": name,
            "best trial's AUC": result.trials["cv_roc_auc"].max(),
            "nested AUC": result.scores["score"]["roc_auc"],
        }
        for name, result in study(frame, seed, model=models, ablation=False).items()
    ]


def true_scores(truth, predictions):
    """scikit-learn's scores of (rows, classes) predictions. Regression has one column."""
    classes = predictions.shape[1]
    if classes == 1:
        return {
            "rmse": metrics.root_mean_squared_error(truth, predictions),
            "mae": metrics.mean_absolute_error(truth, predictions),
            "r2": metrics.r2_score(truth, predictions),
        }
    scored, votes = [1] if classes == 2 else list(range(classes)), predictions.argmax(axis=1)
    is_of, shares = np.eye(classes)[truth][:, scored], predictions[:, scored]
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        truth, votes, labels=scored, average="macro", zero_division=0
    )
    return {
        "accuracy": metrics.accuracy_score(truth, votes),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, votes),
        "precision": precision,
        "recall": recall,
        "specificity": np.mean([np.mean(votes[truth != label] != label) for label in scored]),
        "npv": np.mean(
            [metrics.precision_score(truth != one, votes != one, zero_division=0) for one in scored]
        ),
        "f1": f1,
        "mcc": metrics.matthews_corrcoef(truth, votes),
        "roc_auc": metrics.roc_auc_score(is_of, shares),
        "average_precision": metrics.average_precision_score(is_of, shares),
        "brier": np.square(is_of - shares).sum(axis=1).mean(),
        "log_loss": metrics.log_loss(truth, predictions),
    }


def on_fresh_rows(model, fresh):
    predictions = model.predict_proba(fresh) if hasattr(model, "predict_proba") else model.predict(fresh)
    return true_scores(fresh["target"].to_numpy(), np.reshape(predictions, (len(fresh), -1)))


def without_column(result, column, fresh):
    plan = result.plan
    kept = [other for other in range(len(result.data.features)) if other != column]
    rest, names = plan.problem.with_columns(kept), [result.data.features[other].name for other in kept]
    fitted = plan.learner.fit_one(rest, np.arange(result.data.rows), result.best_params)
    predictions = fitted.predictions(np.ascontiguousarray(fresh[names])).values
    return true_scores(fresh["target"].to_numpy(), predictions)


def intervals(scenario, seed, models):
    """Each interval of one world's study, beside the truth: what the final models score on fresh rows."""
    (table, fresh), setting = draw(scenario, seed), SCENARIOS[scenario]
    spaces = {name: REDUCED_SPACES.get(name, {}) for name in models}
    if setting.shares and "tree" in spaces:
        spaces["tree"] = spaces["tree"] | {"cost": "gini"}
    try:
        results = study(table, seed, models=spaces, **setting.keys)
    except UserError:  # too few rows of a class
        return []
    truths = {name: on_fresh_rows(result.pipeline, fresh) for name, result in results.items()}
    dummy = DummyClassifier() if setting.shares else DummyRegressor()
    baseline = on_fresh_rows(dummy.fit(table, table["target"]), fresh)
    objective, found = results.stored.record.protocol.metric, []
    for name, result in results.items():
        stored, truth = result.stored.result, truths[name]
        found += [("own", metric, own, truth[metric]) for metric, own in stored.headline.items()]
        found.append(("paired", "baseline", stored.over_baseline, truth[objective] - baseline[objective]))
    for first, second in pairwise(models):
        for metric, truth in truths[first].items():
            gap = difference(results[first].stored, results[second].stored, metric)
            found.append(("paired", metric, gap, truth - truths[second][metric]))
    ablated = [name for name in models if results[name].stored.result.ablations]
    name, column = ablated[(seed + 1) % len(ablated)], seed % len(results.data.features)
    change = without_column(results[name], column, fresh)[objective] - truths[name][objective]
    found.append(("paired", "ablation", results[name].stored.result.ablations[column].change, change))
    return [
        {"scenario": scenario, "kind": kind, "of": what, **estimate.model_dump(), "truth": truth}
        for kind, what, estimate, truth in found
    ]


def verdict(found):
    """Coverage, its test against the promise, and the width over that which would just keep the promise."""
    miss = (found["truth"] - found["value"]).round(12)
    arm = (found["high"] - found["value"]).where(miss > 0, found["value"] - found["low"])
    needed = (miss.abs() / (arm + 1e-12)).to_numpy()  # the factor on both arms that reaches the truth
    held = int((needed <= 1).sum())
    return pd.Series(
        {
            "coverage": held / len(found),
            "p": binomtest(held, len(found), PROMISED, "less").pvalue,
            "width": 1 / max(np.quantile(needed, PROMISED), 1e-3),
        }
    )


def report(found):
    verdicts = found.groupby(["kind", "of", "scenario"], sort=False).apply(verdict)
    cells = verdicts.apply(lambda one: f"{one.coverage:.0%}{'!' * int(one.p < 0.05)} {one.width:.2f}", axis=1)
    print(f"Coverage (! if significantly below {PROMISED:.0%}), and the width over the width needed")
    for kind in ("own", "paired"):
        table = cells[kind].unstack().reindex(columns=found["scenario"].unique())
        print(f"\n{kind}\n{table.fillna('').to_string()}")
    print(f"\nThe lowest coverage\n{verdicts.nsmallest(5, 'p').round(3)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", default=list(REDUCED_SPACES))
    parser.add_argument("--scenarios", nargs="+", default=list(SCENARIOS), choices=SCENARIOS, metavar="NAME")
    parser.add_argument("--tables", type=int, default=140, help="per scenario")
    parser.add_argument("--noise-tables", type=int, default=40)
    asked, parallel = parser.parse_args(), Parallel(-1)
    if asked.noise_tables:
        runs = parallel(delayed(on_noise)(seed, asked.models) for seed in range(asked.noise_tables))
        noise = pd.DataFrame(row for rows in runs for row in rows)
        print(f"{len(runs)} noise tables\n{noise.groupby('model').agg(['mean', 'sem']).round(3)}\n")
    if asked.tables:
        worlds = ((scenario, seed) for scenario in asked.scenarios for seed in range(asked.tables))
        runs = parallel(delayed(intervals)(*world, asked.models) for world in worlds)
        report(pd.DataFrame(row for rows in runs for row in rows))


if __name__ == "__main__":
    main()

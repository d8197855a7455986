"""The estimators and the shared-work engine, beside scikit-learn and faiss."""

import time
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from threadpoolctl import threadpool_limits

from benchmarks.measuring import Row, as_frame, best_time, faster, shown, synthetic
from knndt import KNNClassifier, TreeClassifier, TreeRegressor
from knndt.analysis.ablation import Ablator, winners_to_refit
from knndt.analysis.headline import assess
from knndt.config.sources import load_config
from knndt.data.loading import load_dataset
from knndt.parallel.workers import local_workers
from knndt.search.engine import Scorer
from knndt.search.loop import search
from knndt.search.nesting import inner_searches
from knndt.search.plan import plan_studies
from knndt.search.trials import new_trials

LEAVES = [1, 2, 3, 5, 8, 13, 21]
KNN_GRID = {
    "k": {"low": 1, "high": 50},
    "distance": ["euclidean", "manhattan"],
    "similarity": ["constant", "inverse_distance"],
    "scaler": "standard",
}
TREE_GRID = {"max_depth": {"low": 1, "high": 25}, "cost": ["gini", "entropy"], "min_samples_leaf": LEAVES}
PEER_SAMPLE = {1_000: 60, 20_000: 16}


def planned(rows, name, grid, **keys):
    config = load_config({"models": {name: grid}, "evaluation": "cv", "cv": {"repeats": 1}}, keys)
    return plan_studies(config, load_dataset(config.data, as_frame(*synthetic(rows, 19))), Path.cwd())[0]


def grid_seconds(plan):
    with threadpool_limits(1), local_workers(plan.problem, 2, own_code=True) as workers:
        scorer = Scorer(plan.learner, plan.folds.search, "brier", workers, in_full=False)
        return best_time(lambda: list(search(scorer, plan.budget, ())))


def grid_search_seconds(plan, sample):
    """GridSearchCV on a random sample of the grid, scaled to all of it."""
    grid = plan.learner.space.grid()
    chosen = [grid[place] for place in np.random.default_rng(0).permutation(len(grid))[:sample]]
    if plan.record.model == "knn":
        model = make_pipeline(StandardScaler(), KNeighborsClassifier())
        weights = {"constant": "uniform", "inverse_distance": "distance"}
        named = [
            {"n_neighbors": p["k"], "metric": p["distance"], "weights": weights[p["similarity"]]}
            for p in chosen
        ]
        points = [{f"kneighborsclassifier__{key}": [value] for key, value in p.items()} for p in named]
    else:
        model = DecisionTreeClassifier()
        points = [{key.replace("cost", "criterion"): [value] for key, value in p.items()} for p in chosen]
    folds = [(split.train, split.test) for split in plan.folds.search]
    peer = partial(GridSearchCV, model, scoring="neg_brier_score", cv=folds, n_jobs=2, refit=False)
    peer(points[:1]).fit(plan.problem.features, plan.problem.target)  # starts its workers
    start = time.perf_counter()
    peer(points).fit(plan.problem.features, plan.problem.target)
    return (time.perf_counter() - start) * len(grid) / sample


def grids():
    for name, grid, target in (("knn", KNN_GRID, 200), ("tree", TREE_GRID, 100)):
        for rows, sample in PEER_SAMPLE.items():
            plan = planned(rows, name, grid)
            work = f"{name} grid of {plan.budget.trials}, {rows:,} × 19, against `GridSearchCV`"
            yield faster(work, grid_seconds(plan), grid_search_seconds(plan, sample), target)


def computing_seconds(plan, jobs):
    """Search, nesting and ablation, with nothing stored."""
    with threadpool_limits(1), local_workers(plan.problem, jobs, own_code=True) as workers:
        start = time.perf_counter()
        trials = [trial for batch in new_trials(plan, [], workers) for trial in batch]
        splits = list(range(len(plan.folds.outer)))
        winners = [found.winner for found in inner_searches(plan, trials, splits, workers, int)]
        scored = assess(plan, winners, workers).model
        ablator = Ablator(plan, winners_to_refit(plan, winners), scored.held_out, scored.scores, workers)
        list(ablator.each_column(list(range(len(plan.problem.n_levels)))))
        return time.perf_counter() - start


def scaling():
    for name in ("knn", "tree"):
        for rows in (1_000, 10_000):
            plan = planned(rows, name, {}, evaluation="nested", cv={})
            two, one = (min(computing_seconds(plan, jobs) for _ in range(3)) for jobs in (2, 1))
            yield faster(
                f"{name} search, nesting and ablation, {rows:,} × 19, 2 jobs against 1", two, one, 1.7
            )
    small, large = (
        grid_seconds(planned(1_000, "knn", KNN_GRID | {"k": {"high": high}})) for high in (20, 200)
    )
    yield Row(
        "ten times the trials (K to 200, against 20)",
        shown(large),
        shown(small),
        f"{large / small:.1f}× the time",
        "10×",
        large <= 10 * small,
    )
    small, large = (grid_seconds(planned(rows, "tree", TREE_GRID)) for rows in (10_000, 100_000))
    yield Row(
        "ten times the rows (tree grid, 100,000 against 10,000)",
        shown(large),
        shown(small),
        f"{large / small:.1f}× the time",
        "12.5× (n log n)",
        large <= 12.5 * small,
    )


def tree_fits():
    for rows in (1_000, 10_000, 100_000):
        for name, classes, ours, peer, target in (
            ("gini", 2, TreeClassifier(), DecisionTreeClassifier(), 8),
            ("entropy", 2, TreeClassifier(cost="entropy"), DecisionTreeClassifier(criterion="entropy"), 8),
            (
                "misclassification (peer: gini)",
                2,
                TreeClassifier(cost="misclassification"),
                DecisionTreeClassifier(),
                8,
            ),
            ("gini, 26 classes", 26, TreeClassifier(), DecisionTreeClassifier(), 5),
            ("regression", 0, TreeRegressor(), DecisionTreeRegressor(), 5),
        ):
            X, y = synthetic(rows, 19, classes)
            times = (best_time(partial(model.fit, X, y), 0.5) for model in (ours, peer))
            yield faster(f"tree `fit`, {name}, {rows:,} × 19", *times, target)


def tied_tree_fits():
    for rows in (1_000, 100_000):
        for columns in (5, 19):
            X, y = synthetic(rows, columns, tied=True)
            times = (
                best_time(partial(model.fit, X, y), 0.5)
                for model in (TreeClassifier(), DecisionTreeClassifier())
            )
            yield faster(f"tree `fit`, gini, heavily tied, {rows:,} × {columns}", *times, 8)


def fit_and_predict(model, X, y, queries):
    model.fit(X, y).predict_proba(queries)


def faiss_search(distance, X, queries):
    import faiss

    index = faiss.IndexFlat(X.shape[1], faiss.METRIC_L2 if distance == "euclidean" else faiss.METRIC_L1)
    index.add(X.astype(np.float32))
    index.search(queries.astype(np.float32), 15)


def knn_predictions():
    for rows in (1_000, 20_000):
        for columns in (6, 19, 100):
            X, y = synthetic(rows + rows // 4, columns)
            X, y, queries = X[:rows], y[:rows], X[rows:]
            for distance in ("euclidean", "manhattan"):
                models = KNNClassifier(15, distance), KNeighborsClassifier(15, metric=distance, n_jobs=2)
                ours, peer = (
                    best_time(partial(fit_and_predict, model, X, y, queries), 0.5) for model in models
                )
                alone = best_time(
                    partial(fit_and_predict, KNeighborsClassifier(15, metric=distance), X, y, queries), 0.5
                )
                flat = best_time(partial(faiss_search, distance, X, queries), 0.5)
                work = f"KNN `fit` + `predict_proba`, {distance}, {rows:,} × {columns}"
                yield faster(work, ours, min(peer, alone), 2, f"; {flat / ours:.1f}× against faiss")

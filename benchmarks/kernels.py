"""The estimators and the grids beside scikit-learn on real tables. Synthetic ones show growth."""

import time
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from threadpoolctl import threadpool_limits

from benchmarks.measuring import Row, as_frame, at_most, best_time, faster, synthetic
from benchmarks.real_tables import FILES, REGRESSION_FILES, dataset, encoded, real_table
from knndt import KNNClassifier, TreeClassifier, TreeRegressor
from knndt.analysis.ablation import Ablator, winners_to_refit
from knndt.analysis.headline import assess
from knndt.config.sources import load_config
from knndt.data.loading import load_dataset
from knndt.data.options import DataOptions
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
PEER_SAMPLE = {"credit.g": 24, "bank": 10, "magic04": 4}  # of each grid's configurations


def planned(table, name, grid, **keys):
    config = load_config({"models": {name: grid}, "evaluation": "cv", "cv": {"repeats": 1}}, keys)
    return plan_studies(config, table, Path.cwd())[0]


def synthetic_dataset(rows):
    return load_dataset(DataOptions(), as_frame(*synthetic(rows, 19)))


def grid_seconds(plan):
    with threadpool_limits(1), local_workers(plan.problem, 2, own_code=True) as workers:
        scorer = Scorer(plan.learner, plan.folds.search, "brier", workers, in_full=False)
        return best_time(lambda: list(search(scorer, plan.budget, ())), 0.3)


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
    X, y = encoded(plan.dataset)
    peer(points[:1]).fit(X, y)  # starts its workers
    start = time.perf_counter()
    peer(points).fit(X, y)
    return (time.perf_counter() - start) * len(grid) / sample


def grids():
    for name, grid, target in (("knn", KNN_GRID, 200), ("tree", TREE_GRID, 100)):
        for table, sample in PEER_SAMPLE.items():
            plan = planned(dataset(*FILES[table]), name, grid)
            work = f"{name} grid of {plan.budget.trials}, {table}, against `GridSearchCV`"
            yield faster(work, grid_seconds(plan), grid_search_seconds(plan, sample), target)


def computing_seconds(plan, jobs):
    """Search, nesting and ablation, with nothing stored."""
    with threadpool_limits(1), local_workers(plan.problem, jobs, own_code=True) as workers:
        start = time.perf_counter()
        trials = [trial for batch in new_trials(plan, [], workers) for trial in batch]
        splits = list(range(len(plan.folds.outer)))
        winners = [found.winner for found in inner_searches(plan, trials, splits, workers, int)]
        headline = assess(plan, winners, workers)
        scored = headline.model
        ablator = Ablator(plan, winners_to_refit(plan, winners), scored.held_out, scored.scores, workers)
        list(ablator.each_column(list(range(len(plan.problem.n_levels))), headline.columns_used))
        return time.perf_counter() - start


def scaling():
    for name in ("knn", "tree"):
        plan = planned(dataset(*FILES["credit.g"]), name, {}, evaluation="nested")
        two, one = (min(computing_seconds(plan, jobs) for _ in range(2)) for jobs in (2, 1))
        yield faster(f"{name} search, nesting and ablation, credit.g, 2 jobs against 1", two, one, 1.7)
    table = synthetic_dataset(1_000)
    plans = (planned(table, "knn", KNN_GRID | {"k": {"high": high}}) for high in (200, 20))
    yield at_most("ten times the trials (K to 200, against 20)", *map(grid_seconds, plans), "× the time", 10)
    plans = (planned(synthetic_dataset(rows), "tree", TREE_GRID) for rows in (50_000, 5_000))
    yield at_most(
        "ten times the rows (tree grid, 50,000 against 5,000)", *map(grid_seconds, plans), "× the time", 12.7
    )


def compared(work, names, time_both, median, worst):
    """A row for each table, and then the median and the worst against their targets."""
    ratios = {}
    for name in names:
        X, y = real_table(name)
        ours, peer = time_both(X, y)
        ratios[name] = peer / ours
        yield faster(f"{work}, {name}, {len(X):,} × {X.shape[1]}", ours, peer)
    middle, slowest = np.median(list(ratios.values())), min(ratios, key=ratios.get)
    for words, ratio, target in (("median", middle, median), (f"worst ({slowest})", ratios[slowest], worst)):
        work_on_all = f"{work}, {words} of {len(ratios)} real tables"
        yield Row(
            work_on_all,
            "",
            "",
            f"{ratio:.1f}× faster",
            f"{target}×" if target else "",
            target and ratio >= target,
        )


def tree_fits():
    def fits(models, X, y):
        return [best_time(partial(model.fit, X, y), 0.15) for model in models]

    models = TreeClassifier(), DecisionTreeClassifier(random_state=0)
    yield from compared("tree `fit`", FILES, partial(fits, models), 10, 6)
    models = TreeRegressor(), DecisionTreeRegressor(random_state=0)
    yield from compared("regression tree `fit`", REGRESSION_FILES, partial(fits, models), None, 6)


def knn_seconds(distance, X, y):
    """A fifth of the rows are queries. scikit-learn gets the best of one thread, its default and two jobs."""
    X, queries, y, _ = train_test_split(scale(X), y, test_size=0.2, random_state=0)
    models = (
        KNNClassifier(15, distance),
        *(KNeighborsClassifier(15, metric=distance, n_jobs=n) for n in (1, 2)),
    )
    ours, *peers = (best_time(partial(fit_and_predict, model, X, y, queries), 0.1) for model in models)
    with threadpool_limits(1):  # on a busy machine, its threads spend their time waiting for each other
        peers.append(best_time(partial(fit_and_predict, models[1], X, y, queries), 0.1))
    return ours, min(peers)


def fit_and_predict(model, X, y, queries):
    model.fit(X, y).predict_proba(queries)


def knn_predictions():
    for distance in ("euclidean", "manhattan"):
        yield from compared(
            f"KNN `fit` + `predict_proba`, {distance}", FILES, partial(knn_seconds, distance), 3, 2
        )

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import brier_score_loss, root_mean_squared_error
from sklearn.pipeline import make_pipeline

from knndt import FeatureScaler
from knndt.models.encoding import Encoder
from knndt.parallel.workers import Workers, local_workers
from knndt.search.engine import Scorer, plan_batches
from tests.tables import clinic, plans

WIDE_SPACES = {
    "knn": {"k": [1, 2, 7]},
    "tree": {"max_depth": [1, 3, None], "min_samples_leaf": [1, 4], "min_gain": [0, 0.01]},
}


def tied_table(classes):
    random = np.random.default_rng(1)
    frame = pd.DataFrame(random.integers(3, size=(60, 3)).astype(float), columns=list("abc"))
    target = (
        (frame["a"] + random.integers(2, size=60)) % classes if classes else frame["a"] + random.random(60)
    )
    return frame.mask(random.random(frame.shape) < 0.05).assign(target=target)


def scores(plan, batches, workers):
    scorer = Scorer(plan.learner, plan.folds.search, plan.record.protocol.metric, workers, True)
    return [one for batch in scorer.score(batches) for one in batch]


@pytest.mark.parametrize("classes", [2, 3, 0])
def test_shared_results_equal_a_fresh_fits_exactly_on_tied_data(classes):
    for plan in plans(tied_table(classes), models=WIDE_SPACES, cv={"folds": 2, "repeats": 1}):
        with local_workers(plan.problem, 2, own_code=classes != 3) as workers:
            shared = scores(plan, plan_batches(plan.learner, plan.learner.space.grid()), workers)
        assert len(shared) == plan.learner.space.size
        for one, details in shared:
            assert one.error is None
            assert [(one, details)] == scores(
                plan, plan_batches(plan.learner, [one.params]), Workers(plan.problem)
            )


@pytest.mark.parametrize("classes", [2, 0])
def test_fold_scores_equal_those_of_a_pipeline_fitted_inside_the_fold(classes):
    knn = {
        "k": [3, 8],
        "distance": "correlation_weighted",
        "similarity": "cosine",
        "imputer": ["median", "regression"],
    }
    [plan] = plans(clinic(classes=classes, gaps=0.1), models={"knn": knn}, cv={"folds": 2, "repeats": 1})
    X, y = plan.problem.features, plan.problem.target
    for one, _ in scores(plan, plan_batches(plan.learner, plan.learner.space.grid()), Workers(plan.problem)):
        for split, ours in zip(plan.folds.search, one.fold_scores, strict=True):
            pipeline = make_pipeline(
                Encoder(plan.problem.n_levels, one.params["imputer"]),
                FeatureScaler(one.params["scaler"], plan.learner.task),
                plan.learner.estimator(one.params),
            ).fit(X[split.train], y[split.train])
            if classes:
                theirs = brier_score_loss(y[split.test], pipeline.predict_proba(X[split.test]))
            else:
                theirs = root_mean_squared_error(y[split.test], pipeline.predict(X[split.test]))
            assert ours == pytest.approx(theirs, abs=1e-12)


def test_changing_a_held_out_value_changes_nothing_fitted():
    [plan] = plans(clinic(gaps=0.1), models={"knn": {"imputer": "regression"}})
    split, params = (
        plan.folds.outer[0],
        {"k": 5, "distance": "correlation_weighted", "scaler": "discriminant", "imputer": "regression"},
    )
    others = plan.problem.features[split.test[1:]]
    before = plan.learner.fit_one(plan.problem, split.train, params).predictions(others).values
    plan.problem.features[split.test[0]] = [1e6, 0, -1e6]
    plan.problem.target[split.test[0]] ^= 1
    assert np.array_equal(
        plan.learner.fit_one(plan.problem, split.train, params).predictions(others).values, before
    )

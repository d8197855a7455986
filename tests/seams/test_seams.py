import ast
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import recall_score

import knndt
from knndt.families import FAMILIES
from knndt.parallel.workers import Workers
from knndt.search.engine import Scorer, plan_batches
from knndt.search.lookup import find_family, find_step
from knndt.steps import STEPS
from tests.seams import toys
from tests.tables import SMALL_SPACES, clinic, plans, quick

TOYS = toys.__name__
SOURCE = Path(knndt.__file__).parent
# Stored and public names that only sound like a model: a figure, and a method of importance.
HOMONYMS = {
    "tree": {"reporting/catalogue.py"},
    "linear": {
        "analysis/importance.py",
        "analysis/boundaries.py",
        "reporting/figures/columns.py",
        "reporting/importance_order.py",
        "reporting/report_tables.py",
    },
}


def test_no_module_outside_families_and_models_names_a_model_or_one_of_its_parameters():
    of_steps = {own.name for name in STEPS for own in find_step(name).parameters}
    names = {own.name for name in FAMILIES for own in find_family(name, "").parameters} - of_steps | {
        *FAMILIES
    }
    homes = tuple(f"knndt.{package}.{name}" for package in ("models", "families") for name in FAMILIES)
    found = set()
    for file in SOURCE.rglob("*.py"):
        path = file.relative_to(SOURCE).as_posix()
        for node in (
            [] if path.startswith(("families/", "models/")) else ast.walk(ast.parse(file.read_text()))
        ):
            text = node.module if isinstance(node, ast.ImportFrom) else getattr(node, "value", None)
            if (
                isinstance(text, str)
                and (text in names or text.startswith(homes))
                and path not in HOMONYMS.get(text, ())
            ):
                found.add((path, text))
    assert len(names) > 15
    assert found == set()


@pytest.mark.parametrize("estimator", ["Eager", "EagerNeighbours"])
def test_an_estimators_own_threshold_decides_its_scores_and_its_predictions(estimator):
    frame = clinic()
    result = quick(frame, models={"own": {"estimator": f"{TOYS}:{estimator}"}}, evaluation="cv")
    held = result.stored.held_out()
    called = held.predictions[:, 1] >= 0.2
    assert (held.decisions == called).all() and (called != held.predictions.argmax(axis=1)).any()
    recalls = [recall_score(held.truth[held.split == fold], called[held.split == fold]) for fold in range(5)]
    assert result.scores.loc["recall", ["score", "cv"]].tolist() == pytest.approx([np.mean(recalls)] * 2)
    assert (
        (result.pipeline.predict(frame) == "yes") == (result.pipeline.predict_proba(frame)[:, 1] >= 0.2)
    ).all()


@pytest.mark.parametrize(
    "model", [SMALL_SPACES["knn"] | {"estimator": "knn"}, {"estimator": f"{TOYS}:PRUNED"}]
)
def test_a_step_is_fitted_once_on_a_fold_and_shared_results_equal_fresh_ones(model):
    section = model | {
        "steps": [f"{TOYS}:CLIP", f"{TOYS}:RECENTRE"],
        "tail": 0.1,
        "scaler": ["standard", "rank"],
    }

    def scores(configurations):
        [plan] = plans(clinic(gaps=0.05), models={"own": section}, cv={"folds": 2, "repeats": 1})
        scorer = Scorer(plan.learner, plan.folds.search, "brier", Workers(plan.problem), True)
        batches = plan_batches(plan.learner, configurations or plan.learner.space.grid())
        return [one for batch in scorer.score(batches) for one in batch]

    toys.Clipper.fitted_on.clear()
    shared = scores(None)
    # Each fold's 60 rows, and the three parts of them that the later step learns from.
    assert sorted(toys.Clipper.fitted_on) == [40] * 6 + [60] * 2
    assert len({one.value for one, _ in shared}) >= len(shared) / 2  # a tree is blind to the scaler
    for one in shared[::2]:
        assert scores([one[0].params]) == [one]


def test_a_step_after_the_model_learns_from_rows_that_the_model_did_not_see():
    nearest = {"k": 1, "distance": "euclidean", "similarity": "constant", "scaler": "none"}
    result = quick(clinic(classes=0), models={"knn": nearest | {"steps": f"{TOYS}:RECENTRE", "pull": 1.0}})
    [[step]] = result.pipeline["model"].endings_
    assert abs(step.error_[0]) > 1e-3  # on its own training rows, one neighbour makes no error


def test_changing_the_code_of_a_family_or_a_step_starts_a_new_study(monkeypatch):
    def identity():
        return plans(clinic(), models={"own": {"estimator": f"{TOYS}:PRUNED", "steps": f"{TOYS}:CLIP"}})[
            0
        ].record.id

    first = identity()
    monkeypatch.setattr(toys.Clipper, "transform", lambda self, X: X)
    second = identity()
    monkeypatch.setattr(toys, "PRUNED", knndt.Family("another", toys.Eager))
    assert len({first, second, identity()}) == 3


def test_an_estimators_own_setting_comes_before_a_steps():
    class Own(toys.Eager):
        def __init__(self, features=None):
            super().__init__()
            self.features = features

    toys.Own = Own
    [plan] = plans(clinic(), models={"own": {"estimator": f"{TOYS}:Own", "features": "some"}})
    assert plan.learner.estimator(plan.learner.space.grid()[0]).features == "some"


@pytest.mark.parametrize(
    ("models", "words"),
    [
        ({"knn": {"features": 3}}, "features needs forest, curvature or pca among models.knn.select"),
        ({"knn": {"select": "forrest"}}, "Did you mean 'forest'"),
        ({"knn": {"select": "pca", "features": 0.5}}, "features must be a whole number of 1 or more"),
        ({"knn": {"steps": ["math:pi"]}}, "not a scikit-learn transformer class or a knndt.Step"),
        ({"blend": {"k": 3}}, "Its trials are those of models.knn"),
        ({"blend": {"of": "blend"}}, "must name a model that is searched"),
        ({"blend": {"members": [{"k": 0}]}}, "k must be a whole number"),
    ],
)
def test_a_mistake_is_named_before_any_work(models, words):
    with pytest.raises(knndt.UserError, match=words):
        plans(clinic(), models=models)

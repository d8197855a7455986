import numpy as np
import pytest

from knndt.families.blend import members
from knndt.records.study import Candidate
from knndt.search import nesting
from tests.tables import clinic, plans, quick

KNN = {
    "k": [3, 9, 15],
    "distance": ["euclidean", "manhattan"],
    "similarity": "constant",
    "scaler": ["none", "rank"],
}
BOTH = {"knn": KNN, "blend": {}}


def test_a_default_run_has_four_rows_and_a_named_blend_has_one():
    assert [plan.record.model for plan in plans(clinic(), models=None)] == ["knn", "tree", "blend", "linear"]
    alone, beside = quick(clinic(), models=BOTH, model="blend"), quick(clinic(), models=BOTH)
    assert list(alone) == ["blend"] and alone.scores.equals(beside["blend"].scores)


def test_it_is_the_mean_of_its_members_each_the_best_of_its_own_fit():
    frame = clinic(gaps=0.05)
    result = quick(frame, models=BOTH)
    chosen, trials = result["blend"].best_params["members"], result["knn"].trials
    leaders = trials.loc[trials.groupby(["distance", "scaler"])["cv_brier"].idxmin(), list(KNN)].to_dict(
        "records"
    )
    assert (
        len(chosen) > 1 and chosen[0] == result["knn"].best_params and all(own in leaders for own in chosen)
    )
    singles = [quick(frame, models={"knn": own}).pipeline.predict_proba(frame) for own in chosen]
    np.testing.assert_allclose(result["blend"].pipeline.predict_proba(frame), np.mean(singles, axis=0))


def test_each_outer_fold_chooses_members_without_its_own_rows_and_without_a_second_search(monkeypatch):
    frame, searches, run = clinic(), [], nesting.InnerSearch.run
    monkeypatch.setattr(nesting.InnerSearch, "run", lambda *given: searches.append(1) or run(*given))
    result = quick(frame, models=BOTH, jobs=1)["blend"]
    assert len(searches) == 5 and len(set(map(repr, result.stored.result.outer_params))) > 1

    plan, fold = result.plan, result.plan.folds.outer[0]
    plan.problem.features[fold.test], plan.problem.target[fold.test] = np.nan, 0
    vars(plan.problem).pop("_kept")
    [blind] = nesting.inner_searches(
        plan.source, result.peers[0].trials, [0], nesting.Workers(plan.problem), int
    )
    assert {"members": plan.members_among(blind.finalists)} == result.stored.result.outer_params[0]


def test_a_trial_that_is_clearly_worse_stays_out():
    [plan] = plans(clinic(), models={"knn": KNN})
    folds, wobble = np.array([0.10, 0.12, 0.08, 0.11, 0.09]), np.array([1, -1, 1, -1, 0.5]) / 1000
    scores = {"euclidean none": folds, "euclidean rank": folds + wobble, "manhattan none": folds * 2 + wobble}
    candidates = [
        Candidate(dict(zip(("distance", "scaler"), name.split(), strict=True)), None, own.mean(), list(own))
        for name, own in scores.items()
    ]
    assert members(candidates, plan.learner.criteria(plan.record.protocol)) == candidates[:2]


def test_a_longer_search_makes_a_new_blend_and_a_rerun_makes_none(tmp_path):
    def blend(trials):
        return quick(clinic(), models=BOTH, trials=trials, workspace=tmp_path)["blend"].stored

    short, long = blend(3), blend(12)
    assert short.record.id != long.record.id and short.files.model.exists()
    assert blend(3).result == blend(12).result == long.result


def test_a_blend_whose_members_are_listed_gets_its_panels():
    listed = [{"k": k, "distance": "euclidean", "similarity": "constant", "scaler": "rank"} for k in (3, 9)]
    result = quick(clinic(), models={"blend": {"members": listed}}, panels={"quiet": ["noise"]})
    assert result.stored.checks.panels[0].change.value > 0


@pytest.mark.parametrize("evaluation", ["cv", "holdout"])
def test_without_nesting_the_logged_search_chooses(evaluation):
    result = quick(clinic(), models=BOTH, evaluation=evaluation)["blend"]
    assert all(own == result.best_params for own in result.stored.result.outer_params)


def test_the_reference_gets_a_verdict_and_leads_only_by_name():
    result = quick(clinic(1_500), models={"tree": {"max_depth": 1}, "linear": {}})
    assert "linear (the reference) is better than tree" in repr(result)
    assert result.best.name == "tree" and quick(clinic(), model="linear").best.name == "linear"

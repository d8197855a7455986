from pathlib import Path

import numpy as np
import optuna
import pytest

from knndt import UserError
from knndt.records.study import Candidate, Dimension
from knndt.search.proposals import Proposer
from knndt.search.space import Space
from knndt.selection import best, one_standard_error
from tests.shell import knndt
from tests.tables import clinic, plans, quick

ONLY_K = {"distance": "euclidean", "similarity": "constant", "scaler": "standard"}
LOGISTIC = "sklearn.linear_model:LogisticRegression"


def configurations(result):
    return [trial.params for trial in result.stored.trials]


def test_the_default_spaces_are_the_documented_grids():
    knn, tree, blend, linear = plans(clinic(1_151), models=None)
    assert {plan.budget.sampler for plan in (knn, tree, blend, linear)} == {"grid"}
    assert 2_500 < sum(plan.budget.trials for plan in (knn, tree, blend, linear)) < 3_300
    assert len(knn.learner.space.grid()) == knn.budget.trials
    assert "shrinkage" in tree.record.space
    assert tree.record.space["min_samples_leaf"].choices == [1, 2, 3, 5, 8, 13, 21, 34, 55]


def test_the_classic_config_has_the_ids_of_the_first_release():
    planned = knndt("run", Path(__file__).parents[2] / "conf" / "classic.yaml", "--dry-run", "--json").json()
    assert [(plan["study"], plan["trials"]) for plan in planned] == [
        ("c75cc9361e17", 2250),
        ("eaf4af4c46dc", 525),
    ]


@pytest.mark.parametrize("sampler", ["tpe", "random", "grid"])
@pytest.mark.parametrize(("trials", "expected"), [(14, 14), (15, 15), (40, 15)])
def test_a_budget_is_that_many_distinct_configurations(sampler, trials, expected):
    models = {"knn": {"k": {"low": 1, "high": 15}, **ONLY_K}}
    result = quick(clinic(), models=models, search={"sampler": sampler, "trials": trials}, evaluation="cv")
    assert len(result.trials) == result.trials["k"].nunique() == expected


def test_the_optuna_study_holds_every_trial_and_agrees_on_the_best():
    result = quick(clinic(), model="knn", metric="roc_auc")
    assert isinstance(result.study, optuna.Study)
    assert [trial.params for trial in result.study.trials] == configurations(result)
    assert result.study.best_value == result.trials["cv_roc_auc"].max() == result.scores.loc["roc_auc", "cv"]


def test_tpe_learns_from_its_scores():
    trials = quick(clinic(), models={"knn": {}}, trials=50, evaluation="cv").trials
    assert trials["cv_brier"][30:].median() < trials["cv_brier"][:10].median()


@pytest.mark.parametrize("sampler", ["tpe", "random"])
@pytest.mark.parametrize("start", [4, 11])
def test_a_larger_budget_keeps_the_first_trials_and_ends_as_one_run_would(tmp_path, sampler, start):
    keys = {"models": {"knn": {}}, "set": {"search.sampler": sampler}}
    first = quick(clinic(), trials=start, workspace=tmp_path, **keys).stored.trials
    extended = quick(clinic(), trials=14, workspace=tmp_path, **keys)
    unbroken = quick(clinic(), trials=14, **keys)
    assert extended.stored.trials[:start] == first
    assert sorted(map(str, configurations(extended))) == sorted(map(str, configurations(unbroken)))
    assert extended.scores.equals(unbroken.scores)


def test_a_timeout_ends_an_endless_search_and_is_not_spent_twice(tmp_path):
    keys = {"search": {"timeout": 0.2}, "evaluation": "cv", "workspace": tmp_path}
    models = {"logistic": {"estimator": LOGISTIC, "C": {"low": 0.01, "high": 10.0}}}
    first = quick(clinic(), models=models, **keys).stored
    assert sum(trial.seconds for trial in first.trials) >= 0.2
    assert quick(clinic(), models=models, **keys).stored.result == first.result


def test_p_is_searched_only_with_minkowski():
    knn = {**ONLY_K, "k": 3, "distance": ["manhattan", "minkowski"], "p": [1.5, 3]}
    tried = configurations(quick(clinic(), models={"knn": knn}))
    assert {(own["distance"], own.get("p")) for own in tried} == {
        ("manhattan", None),
        ("minkowski", 1.5),
        ("minkowski", 3),
    }
    assert len(tried) == 3


def test_foreign_ranges_of_every_kind_stay_in_bounds():
    logistic = {
        "estimator": LOGISTIC,
        "C": {"low": 1e-3, "high": 10, "log": True},
        "tol": {"low": 0.001, "high": 0.0045, "step": 0.001},
        "max_iter": {"low": 100, "high": 900, "log": True},
        "fit_intercept": [True, False],
    }
    trials = quick(clinic(), models={"logistic": logistic}, trials=14, evaluation="cv").trials
    assert trials["C"].between(1e-3, 10).all() and trials["C"].min() < 0.1
    assert set(trials["tol"]) <= {0.001, 0.002, 0.003, 0.004}
    assert trials["max_iter"].between(100, 900).all() and trials["max_iter"].dtype.kind == "i"


def test_a_classifier_without_probabilities_is_calibrated():
    result = quick(clinic(), models={"svm": {"estimator": "sklearn.svm:LinearSVC"}})
    assert result.scores.loc["roc_auc", "score"] > 0.8


def test_a_failed_trial_is_recorded_with_its_cause_and_the_rest_go_on():
    result = quick(clinic(), models={"logistic": {"estimator": LOGISTIC, "C": [-1, 1, 2]}})
    [failed] = [trial for trial in result.stored.trials if trial.error]
    assert failed.params == {"C": -1} and "'C' parameter" in failed.error
    assert [trial.state.name for trial in result.study.trials].count("FAIL") == 1
    assert result.best_params["C"] > 0


def test_a_search_in_which_all_fail_stops_early_with_the_first_cause():
    models = {"logistic": {"estimator": LOGISTIC, "C": {"low": -900, "high": -1}}}
    with pytest.raises(UserError, match=r"All 20 trials tried have failed.*'C' parameter"):
        quick(clinic(), models=models)


def test_among_equal_scores_the_simpler_model_wins():
    frame = clinic().assign(target=lambda rows: rows["pain"] == "severe")
    result = quick(frame, metric="accuracy", model="tree")
    assert (result.trials["cv_accuracy"] == 1).all()
    assert result.best_params == {"max_depth": 1, "cost": "misclassification", "min_samples_leaf": 5}


def test_the_one_standard_error_rule_takes_the_simplest_within_reach():
    plan = plans(clinic(), selection="one_standard_error", models={"knn": {"k": {"high": 30}}})[0]
    spread = np.array([-2, -1, 0, 1, 2]) / 100  # a corrected standard error of 0.0106
    means = {3: 0.100, 9: 0.110, 27: 0.111}
    candidates = [Candidate({"k": k}, None, mean, mean + spread) for k, mean in means.items()]
    criteria = plan.learner.criteria(plan.record.protocol)
    assert one_standard_error(candidates, criteria)[0].params == {"k": 9}
    assert best(candidates, criteria)[0].params == {"k": 3}


def test_a_winner_on_the_edge_of_its_range_is_pointed_out():
    result = quick(clinic(), models={"knn": {"k": {"low": 1, "high": 3}, **ONLY_K}})
    assert result.stored.result.notes == ["The best k, 3, is the largest tried: a wider range may do better."]


@pytest.mark.parametrize("trials", [None, 5])
def test_the_number_of_jobs_changes_no_result(trials):
    one, three = (quick(clinic(gaps=0.05), jobs=jobs, trials=trials, ablation=True) for jobs in (1, 3))
    assert one.trials.equals(three.trials)
    assert one.leaderboard.equals(three.leaderboard)
    assert one.importances.equals(three.importances)


def test_the_order_of_the_columns_changes_no_result():
    frame = clinic(gaps=0.05)
    assert quick(frame).leaderboard.equals(quick(frame.iloc[:, ::-1]).leaderboard)


def test_the_order_of_the_settings_changes_no_result(tmp_path):
    keys = {"search": {"sampler": "grid"}, "evaluation": "cv", "workspace": tmp_path}
    settings = {"C": [1, 2, 3], "fit_intercept": [True, False], "estimator": LOGISTIC}
    quick(clinic(), models={"own": settings}, trials=4, **keys)
    trials = quick(clinic(), models={"own": dict(reversed(settings.items()))}, **keys).trials
    assert len(trials) == len(trials[["C", "fit_intercept"]].drop_duplicates()) == 6


def test_a_scaler_that_always_fails_does_not_end_the_search():
    bayes = {"estimator": "sklearn.naive_bayes:MultinomialNB", "alpha": {"low": 1, "high": 25}}
    for scalers in (["standard", "minmax"], ["minmax", "standard"]):
        result = quick(
            clinic(),
            models={"own": bayes | {"scaler": scalers}},
            evaluation="cv",
            cv={"folds": 2, "repeats": 1},
        )
        assert (result.stored.result.failed, result.best_params["scaler"]) == (25, "minmax")


def test_class_weights_name_the_users_labels():
    logistic = {"estimator": LOGISTIC, "class_weight": [None, {"yes": 50, "no": 1}]}
    result = quick(clinic(), models={"own": logistic}, metric="recall")
    assert result.best_params == {"class_weight": {"yes": 50, "no": 1}}
    assert (result.pipeline.predict(clinic()) == "yes").mean() > 0.65


def test_one_tpe_model_gives_many_proposals_near_the_best():
    space = Space({"x": Dimension(low=0, high=1000)})
    scored = [Candidate({"x": x}, None, abs(x - 800), []) for x in range(0, 1000, 20)]
    proposed = [own["x"] for own in Proposer(space, "rmse").propose(scored, 20, seed=0)]
    assert len(set(proposed)) > 10 and all(abs(x - 800) < 150 for x in proposed)

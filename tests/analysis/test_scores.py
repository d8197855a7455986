import numpy as np
import pytest
from scipy import stats
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression
from sklearn.metrics import brier_score_loss
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import Pipeline

from knndt import FeatureScaler, KNNClassifier, TreeClassifier
from knndt.models.encoding import Encoder
from knndt.reporting.verdicts import pair_verdict, study_verdict
from tests.tables import clinic, noise, quick

SCORING = {"brier": "neg_brier_score", "roc_auc": "roc_auc", "accuracy": "accuracy"}


@pytest.fixture(scope="module")
def result():
    return quick(clinic(gaps=0.05), ablation=True)


def pairs(splits):
    return [(split.train, split.test) for split in splits]


def pipeline(n_levels, scaler, model):
    return Pipeline([("encoder", Encoder(n_levels)), ("scaler", FeatureScaler(scaler)), ("model", model)])


# Simplest first, since GridSearchCV gives a tie to the first.
@pytest.mark.parametrize(
    ("name", "model", "grid"),
    [
        ("knn", KNNClassifier(), {"model__k": [9, 5, 1], "scaler__kind": ["none", "standard"]}),
        (
            "tree",
            TreeClassifier(),
            [
                {
                    "model__max_depth": [depth],
                    "model__min_samples_leaf": [leaf],
                    "model__cost": ["misclassification", "entropy", "gini"],
                }
                for depth in (1, 2, 4)
                for leaf in (5, 1)
            ],
        ),
    ],
)
def test_nested_fold_scores_equal_a_plain_scikit_learn_loops(result, name, model, grid):
    plan, ours = result[name].plan, result[name].stored.result.samples
    for place, (outer, inner) in enumerate(zip(plan.folds.outer, plan.folds.inner, strict=True)):
        within = [tuple(np.searchsorted(outer.train, rows) for rows in pair) for pair in pairs(inner)]
        search = GridSearchCV(
            pipeline(plan.problem.n_levels, "none", model), grid, scoring="neg_brier_score", cv=within
        )
        theirs = cross_validate(
            search, plan.problem.features, plan.problem.target, cv=pairs([outer]), scoring=SCORING
        )
        for metric in SCORING:
            assert ours[metric][place] == pytest.approx(abs(theirs[f"test_{metric}"][0]), abs=1e-12)


@pytest.mark.parametrize("sampler", ["grid", "tpe", "random"])
def test_on_noise_the_best_trial_is_lucky_and_the_nested_score_is_not(sampler):
    search = {"sampler": sampler, "trials": None if sampler == "grid" else 15}
    space = {
        "k": {"high": 15},
        "scaler": ["standard", "discriminant"],
        "distance": ["euclidean", "correlation_weighted"],
    }  # two of these learn from the target, and so could leak it
    keys = {
        "models": {"knn": space | {"similarity": "constant"}},
        "metric": "roc_auc",
        "search": search,
        "jobs": 1,
    }
    runs = [quick(noise(60, 500, seed), cv={"folds": 3, "repeats": 1}, **keys) for seed in range(4)]
    nested, lucky = np.mean([run.scores.loc["roc_auc", ["score", "cv"]] for run in runs], axis=0)
    assert nested == pytest.approx(0.5, abs=0.1)
    assert lucky > nested + 0.04


def test_the_baseline_knows_only_the_training_rows_class_shares(result):
    problem, folds = result.plan.problem, result.plan.folds
    theirs = cross_validate(
        DummyClassifier(), problem.features, problem.target, cv=pairs(folds.outer), scoring=SCORING
    )
    for metric in SCORING:
        assert result.scores.loc[metric, "baseline"] == pytest.approx(abs(theirs[f"test_{metric}"].mean()))


def test_ablation_refits_each_folds_winner_without_all_of_a_columns_levels(result):
    knn = result["knn"]
    problem, stored = knn.plan.problem, knn.stored.result
    X, y = problem.features[:, [0, 2]], problem.target  # noise and signal, without pain
    without = []
    for params, (train, test) in zip(stored.outer_params, pairs(knn.plan.folds.outer), strict=True):
        fitted = pipeline((0, 0), params["scaler"], KNNClassifier(params["k"])).fit(X[train], y[train])
        without.append(brier_score_loss(y[test], fitted.predict_proba(X[test])))
    change, low, high = knn.ablation.loc["pain"]
    assert (
        low < change == pytest.approx(np.mean(without) - np.mean(stored.samples["brier"])) and change < high
    )


def test_all_four_importances_find_the_signal(result):
    for model in result.values():
        assert model.importances.idxmax().to_dict() == dict.fromkeys(
            ["ablation", "permutation", "linear", "forest"], "signal"
        )


def test_importances_come_largest_first(result):
    for model in result.values():
        assert model.importances["ablation"].is_monotonic_decreasing
        assert list(model.ablation.index) == list(model.importances.index) != ["noise", "pain", "signal"]


def test_linear_importances_are_coefficients_on_standardised_columns():
    frame = clinic(classes=0).drop(columns="pain")
    columns = frame[["noise", "signal"]]
    theirs = LinearRegression().fit((columns - columns.mean()) / columns.std(ddof=0), frame["target"]).coef_
    assert list(quick(frame, model="tree").importances["linear"].sort_index()) == pytest.approx(theirs)


def test_verdicts_say_when_nothing_is_learnt_and_when_one_model_is_better():
    useless = quick(noise(120, 3), metric="roc_auc")
    assert "beat the baseline" in study_verdict(useless["knn"].stored)
    assert pair_verdict(useless["knn"].stored, useless["tree"].stored).startswith("No clear difference")
    step = quick(noise(200, 30).assign(target=lambda rows: rows["x0"] > 0))
    assert "beat the baseline" not in study_verdict(step["tree"].stored)
    assert pair_verdict(step["knn"].stored, step["tree"].stored).startswith("tree is better than knn")


@pytest.mark.parametrize("folds", [5, 1])
def test_holdout_chooses_without_the_test_rows(folds):
    result = quick(clinic(500), model="knn", evaluation="holdout", cv={"folds": folds, "repeats": 1})
    [test] = result.plan.folds.outer
    assert len(result.plan.folds.search) == folds
    assert all(not set(test.test) & {*split.train, *split.test} for split in result.plan.folds.search)
    score, low, high = result.scores.loc["accuracy", ["score", "low", "high"]]
    wilson = stats.binomtest(round(100 * score), 100).proportion_ci(method="wilson")
    assert low < wilson.low < wilson.high < high < low + 1.4 * (wilson.high - wilson.low)
    assert "nested_brier" not in result.leaderboard and "test_brier" in result.leaderboard


def test_a_groups_rows_count_as_one():
    def width(frame, **keys):
        scores = quick(frame, model="tree", evaluation="holdout", **keys).scores
        return scores.loc["brier", "high"] - scores.loc["brier", "low"]

    patients = clinic(200).reset_index(names="person")
    visits = patients.loc[patients.index.repeat(16)].reset_index(drop=True)
    assert width(visits, groups="person") > 0.6 * width(patients.drop(columns="person"))  # by rows: a quarter


def test_a_holdout_of_few_groups_gets_intervals_that_cover():
    def covers(seed):
        frame = noise(200, 3, seed).assign(site=np.arange(200) % 16)
        auc = quick(frame, model="tree", evaluation="holdout", groups="site", seed=seed, jobs=1).scores.loc[
            "roc_auc"
        ]
        return auc["low"] <= 0.5 <= auc["high"]

    assert sum(map(covers, range(20))) >= 17


def test_a_model_that_needs_all_its_columns_still_gets_its_result():
    models = {"pls": {"estimator": "sklearn.cross_decomposition:PLSRegression", "n_components": 2}}
    result = quick(clinic(classes=0).drop(columns="pain"), models=models, ablation=True)
    assert result.scores.loc["r2", "score"] > 0.5
    assert "There is no ablation" in repr(result)


def test_cv_evaluation_claims_no_nested_score():
    result = quick(clinic(), evaluation="cv")
    assert not any(name.startswith("nested") for name in result.leaderboard)
    assert list(result.scores["score"]) == pytest.approx(list(result.scores["cv"]))
    assert "optimistic" in repr(result)

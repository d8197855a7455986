import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from knndt import UserError
from knndt.analysis.clinical import calibration, net_benefit
from knndt.analysis.validation import performance
from knndt.records.results import HeldOut
from knndt.reporting.methods import methods_paragraph
from tests.tables import clinic, plans, quick


def held(risks, has):
    rows = np.arange(len(has))
    shares = np.column_stack([1 - risks, risks])
    return HeldOut(rows, rows * 0, has.astype(np.int64), shares, (risks >= 0.5).astype(np.int64), rows)


def test_the_measures_equal_those_published_for_the_ovarian_risks(public_data):
    table = pd.read_csv(public_data / "external" / "ovarian_risks.txt", sep=" ")
    risks, has = table["pmalwo"].to_numpy(), table["Outcome1"].to_numpy() == 1
    found = {name: own.value for name, own in calibration(held(risks, has), 1).items()}
    found |= performance(held(risks, has), plans(clinic())[0].record.data).scores
    found["net_benefit"] = net_benefit(risks, has, np.array([0.1]))[0]
    published = {"roc_auc": 0.91139, "observed_expected": 1.22808, "calibration_intercept": 0.80958}
    published |= {"calibration_slope": 0.93382, "brier": 0.13257, "net_benefit": 0.44270}
    assert {name: found[name] for name in published} == pytest.approx(published, abs=6e-6)


def test_calibration_equals_a_logistic_regression_and_its_intervals_hold():
    covered = []
    for seed in range(200):
        random = np.random.default_rng(seed)
        odds = random.normal(-1, 1.2, 300)
        has = random.random(300) < expit(0.7 * odds)
        found = calibration(held(expit(odds), has), 1)
        covered.append(found["calibration_slope"].low <= 0.7 <= found["calibration_slope"].high)
    clipped = logit(expit(odds).clip(0.001, 0.999))
    slope = LogisticRegression(C=np.inf, tol=1e-10).fit(clipped[:, None], has).coef_[0, 0]
    intercept = brentq(lambda lift: (has - expit(clipped + lift)).sum(), -5, 5)
    assert found["calibration_slope"].value == pytest.approx(slope, abs=1e-6)
    assert found["calibration_intercept"].value == pytest.approx(intercept)
    assert 0.91 <= np.mean(covered) <= 0.99


def test_a_slope_that_the_risks_do_not_define_is_left_out():
    has = np.arange(40) % 2 == 0
    assert "calibration_slope" not in calibration(held(np.full(40, 0.3), has), 1)
    assert "calibration_slope" not in calibration(held(has * 1.0, has), 1)
    assert "precision" not in performance(held(np.full(40, 0.3), has), plans(clinic())[0].record.data).scores


@pytest.mark.parametrize(
    ("asked", "meant"), [("sensitivity", "recall"), ("PPV", "precision"), ("npv", "npv")]
)
def test_the_clinical_names_of_metrics_are_taken(asked, meant):
    assert plans(clinic(), metric=asked)[0].record.protocol.metric == meant


def test_npv_is_the_precision_of_the_negative_class():
    result = quick(clinic(), model="linear", evaluation="holdout")
    own = result.stored.held_out()
    assert result.scores["score"]["npv"] == metrics.precision_score(own.truth, own.decisions, pos_label=0)


@pytest.mark.parametrize(("measure", "label"), [("sensitivity", "yes"), ("specificity", "no")])
def test_a_threshold_chosen_for_90_percent_gives_about_that_on_fresh_rows(measure, label):
    rates = []
    for seed in range(12):
        rows = clinic(4_300, seed)
        keys = {"models": {"linear": {"penalty": 1}}, "threshold": {measure: 0.9}, "evaluation": "cv"}
        result, fresh = quick(rows[:300], **keys), rows[300:].query("target == @label")
        rates.append((result.pipeline.predict(fresh) == label).mean())
    assert np.mean(rates) == pytest.approx(0.9, abs=0.025)


def two_wards(missed, seed, sought):
    """Of the 100 rows with the outcome `sought`, `missed` are in the first ward."""
    has = np.arange(200) % 100 < missed
    has[100:] = ~has[100:]
    other = {"yes": "no", "no": "yes"}[sought]
    ward = np.arange(200) // 100 * 100 + np.random.default_rng(seed).random(200)
    return pd.DataFrame({"ward": ward, "target": np.where(has, sought, other)})


STUMP = {"tree": {"max_depth": 1, "cost": "gini", "min_samples_leaf": 30}}


@pytest.mark.parametrize(("measure", "sought"), [("sensitivity", "yes"), ("specificity", "no")])
def test_a_chosen_threshold_stays_between_a_stumps_leaves_where_that_is_nearer_the_aim(measure, sought):
    for seed in range(4):
        rows = two_wards(14, seed, sought)
        result = quick(rows, models=STUMP, threshold={measure: 0.9}, evaluation="cv")
        assert ((result.pipeline.predict(rows) == sought) == (rows["ward"] >= 100)).mean() > 0.9
        assert result.stored.result.cautions == []


def test_a_final_model_that_calls_every_row_positive_gets_a_caution():
    rows = two_wards(30, 0, "yes")
    result = quick(rows, models=STUMP, threshold={"sensitivity": 0.99}, evaluation="cv")
    assert set(result.pipeline.predict(rows)) == {"yes"}
    assert "tree model calls every row positive" in result.stored.result.cautions[0]


def test_a_given_threshold_decides_every_trial_fold_and_prediction_but_no_probability():
    frame = clinic()
    plain, low = (quick(frame, model="tree", threshold=threshold) for threshold in (None, 0.2))
    own = low.stored.held_out()
    assert low.threshold == 0.2 and (own.decisions == (own.predictions[:, 1] >= 0.2)).all()
    assert low.trials["cv_brier"].equals(plain.trials["cv_brier"])
    assert (low.trials["cv_recall"] >= plain.trials["cv_recall"]).all()
    assert low.trials["cv_recall"].mean() > plain.trials["cv_recall"].mean()
    assert ((low.pipeline.predict(frame) == "yes") == (low.pipeline.predict_proba(frame)[:, 1] >= 0.2)).all()
    assert low.scores["baseline"]["recall"] == 1


@pytest.mark.parametrize(
    ("frame", "threshold", "words"),
    [
        (clinic(classes=3), 0.3, "needs a target with two classes"),
        (clinic().replace({"yes": "a", "no": "b"}), 0.3, "Name it with --positive"),
        (clinic(), 30, "takes a probability"),
        (clinic(), {"sensitivity": 0.9, "specificity": 0.9}, "or one aim"),
        (clinic(), {"sensitivty": 0.9}, "Did you mean 'sensitivity'"),
    ],
)
def test_a_threshold_that_cannot_be_is_refused(frame, threshold, words):
    with pytest.raises(UserError, match=words):
        plans(frame, threshold=threshold)


@pytest.mark.parametrize("classes", [2, 3])
def test_calibrating_mends_a_model_that_is_too_sure(classes):
    deep = {"max_depth": 12, "cost": "gini", "min_samples_leaf": 1, "calibrate": [False, True]}
    losses = quick(clinic(300, classes=classes), models={"tree": deep}).trials.set_index("calibrate")
    assert losses["cv_brier"][True] < 0.93 * losses["cv_brier"][False]


def test_the_trees_diagram_and_rules_follow_the_threshold():
    # A third of the smokers are ill: they are called so at a threshold of 0.2, although most are well.
    rows = np.arange(240)
    frame = pd.DataFrame(
        {"smokes": rows % 2, "row_noise": np.sin(rows), "target": (rows % 6 == 1).astype(int)}
    )
    result = quick(frame, models={"tree": {"max_depth": 1, "cost": "gini"}}, threshold=0.2)
    assert result.pipeline.predict(frame[:2]).astype(int).tolist() == [0, 1]
    answers = [text.get_text() for text in result.figure("tree").axes[0].texts if "→" in text.get_text()]
    assert answers == ["→ 0 (risk 17%)", "→ 0 (risk 0%)", "→ 1 (risk 33%)"]
    assert result.stored.files.rules.read_text().startswith(
        "The model predicts '1' from a probability of 0.2,"
    )


def test_the_methods_give_the_chosen_thresholds_in_one_sentence():
    result = quick(
        clinic(), models={"tree": {"max_depth": 2}, "linear": {"penalty": 1}}, threshold={"sensitivity": 0.8}
    )
    text, tree, linear = methods_paragraph(result.peers), result["tree"].threshold, result["linear"].threshold
    assert text.count("its own threshold") == 1
    assert f"threshold is {tree:.3g} for tree and {linear:.3g} for linear." in text

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from knndt.analysis.influence import Influences
from knndt.analysis.intervals import Performance
from knndt.metric_names import METRICS_BY_TASK
from knndt.records.results import HeldOut
from knndt.reporting.verdicts import pair_verdict
from tests.tables import clinic, quick


def held_out(truth, predictions, split=None):
    rows = np.arange(len(truth))
    decisions = predictions.argmax(axis=1) if predictions.shape[1] > 1 else predictions[:, 0]
    return HeldOut(rows, 0 * rows if split is None else split, truth, predictions, decisions, rows)


def weighted_score(metric, held, weights):
    truth, votes, classes = held.truth, held.decisions, held.predictions.shape[1]
    keys = {"sample_weight": weights}
    if classes == 1:
        names = {"rmse": "root_mean_squared_error", "mae": "mean_absolute_error", "r2": "r2_score"}
        return getattr(metrics, names[metric])(truth, votes, **keys)
    scored = [1] if classes == 2 else range(classes)
    if metric in ("roc_auc", "average_precision"):
        score = getattr(metrics, f"{metric}_score")
        return np.mean([score(truth == label, held.predictions[:, label], **keys) for label in scored])
    if metric == "specificity":
        return np.mean([metrics.recall_score(truth != label, votes != label, **keys) for label in scored])
    if metric == "npv":
        return np.mean([metrics.precision_score(truth != label, votes != label, **keys) for label in scored])
    if metric in ("precision", "recall", "f1"):
        return getattr(metrics, f"{metric}_score")(truth, votes, labels=scored, average="macro", **keys)
    if metric in ("brier", "log_loss"):
        score = metrics.brier_score_loss if metric == "brier" else metrics.log_loss
        return score(truth, held.predictions, **keys)
    score = metrics.matthews_corrcoef if metric == "mcc" else getattr(metrics, f"{metric}_score")
    return score(truth, votes, **keys)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_influences_are_the_derivatives_of_scikit_learns_weighted_scores(classes):
    random = np.random.default_rng(0)
    if classes:
        truth = random.integers(classes, size=60)
        votes = random.integers(1, 4, size=(60, classes)) + np.eye(classes)[truth]  # with many ties
        held = held_out(truth, votes / votes.sum(axis=1, keepdims=True))
        held = replace(held, decisions=np.roll(held.decisions, 1))  # not the most probable class
    else:
        truth, noise = random.normal(size=(2, 60))
        held = held_out(truth, (truth + noise)[:, None])
    nudge = 1e-6 * random.normal(size=60)
    for metric in METRICS_BY_TASK["classification" if classes else "regression"]:
        ours = Influences(held, 1 if classes == 2 else -1).of(metric)
        before, after = (weighted_score(metric, held, 1 + step * nudge) for step in (0, 1))
        assert ours.pooled == pytest.approx(before), metric
        assert ours.values @ nudge == pytest.approx(after - before, rel=1e-3), metric


def rare_outcome(random, rows):
    """About 10% positives, with their true risks."""
    risk = stats.logistic.cdf(random.normal(size=rows) - 2.5)
    return (random.random(rows) < risk) * 1, np.c_[1 - risk, risk]


def test_with_a_rare_outcome_intervals_allow_for_the_share_that_stratified_folds_hide():
    random, names = np.random.default_rng(0), ("brier", "accuracy", "log_loss")

    def scores(held):
        return {name: Influences(held, 1).of(name).pooled for name in names}

    truths, found = scores(held_out(*rare_outcome(random, 200_000))), []
    for _ in range(200):
        truth, predictions = rare_outcome(random, 500)
        held = held_out(truth, predictions, split=truth.argsort().argsort() % 5)
        estimates = Performance(scores(held), held, 1, 0.25).estimates()
        found.append([(own.low - truths[name], own.high - truths[name]) for name, own in estimates.items()])
    low, high = np.transpose(found, (2, 0, 1))
    assert ((low <= 0) & (high >= 0)).mean(axis=0).min() >= 0.92
    assert ((high - low).mean(axis=0) < 1.4 * 3.92 * (high + low).std(axis=0) / 2).all()


def test_a_study_that_never_calls_the_rare_class_is_no_surer_of_its_accuracy_than_of_the_share():
    frame = clinic(500).assign(target=np.random.default_rng(1).permutation(500) < 50)
    scores = quick(frame, models={"knn": {"k": [45], "distance": "euclidean"}}).scores
    wilson = stats.binomtest(450, 500).proportion_ci(method="wilson")
    assert list(scores.loc["accuracy", ["low", "high"]]) == pytest.approx(wilson, abs=0.004)
    assert scores.loc["recall", "score"] == 0 < scores.loc["recall", "high"]
    assert scores.loc["precision", "high"] > 0.9


def test_a_perfect_score_gets_about_the_exact_binomial_bound():
    frame = clinic().assign(target=lambda rows: rows["pain"] == "severe")
    scores = quick(frame, model="tree").scores
    assert (scores["low"] < scores["high"]).all()
    for metric, cases in (("accuracy", 120), ("recall", int(frame["target"].sum()))):
        exact = stats.binomtest(cases, cases).proportion_ci().low
        assert scores.loc[metric, "low"] == pytest.approx(exact, abs=0.01)
    assert scores.loc["log_loss", "high"] > 36 / 120  # one miss at a probability of 0


def test_repeats_and_copies_in_a_group_are_no_new_evidence():
    once = held_out(*rare_outcome(np.random.default_rng(0), 300))
    again = np.tile(np.arange(300), 4)
    copies = HeldOut(np.arange(1200), *(getattr(once, key)[again] for key in list(vars(once))[1:6]))
    repeats = replace(copies, rows=again, split=np.arange(1200) // 300)

    def limits(held):
        scores = {name: Influences(held, 1).of(name).pooled for name in ("brier", "roc_auc")}
        return [
            end for own in Performance(scores, held, 1, 0).estimates().values() for end in (own.low, own.high)
        ]

    assert limits(repeats) == pytest.approx(limits(once), rel=1e-3)
    assert limits(copies) == pytest.approx(limits(once), rel=1e-3)


def test_a_stratified_fifth_is_as_sure_of_the_class_shares_as_the_whole_table():
    held = replace(
        held_out(np.repeat([0, 1], [360, 40]), np.tile([0.9, 0.1], (400, 1))), stratified_from=2000
    )
    own = Performance({"accuracy": 0.9}, held, 1, 0.25).estimates()["accuracy"]
    wilson = stats.binomtest(1800, 2000).proportion_ci(method="wilson")
    assert [own.low, own.high] == pytest.approx(wilson, abs=0.003)


def test_on_an_external_set_a_difference_gets_the_paired_t_interval():
    random = np.random.default_rng(0)
    truth, shared = random.normal(size=(2, 2000))
    both = [held_out(truth, (shared + random.normal(size=2000) / 9)[:, None]) for _ in range(2)]
    errors = [abs(held.decisions - truth) for held in both]
    first, second = (
        Performance({"mae": own.mean()}, held, -1, 0) for own, held in zip(errors, both, strict=True)
    )
    change = first.change(second, "mae")
    assert [change.low, change.high] == pytest.approx(
        stats.ttest_rel(*errors[::-1]).confidence_interval(), abs=3e-4
    )


def test_splits_that_differ_more_than_their_rows_explain_widen_the_interval():
    random = np.random.default_rng(0)
    split = np.repeat(np.arange(4), [300, 400, 500, 600])  # forward in time: the first rows only train
    errors = random.normal(size=1800) * (1 + split)

    def width(split):
        held = held_out(errors, np.zeros((1800, 1)), split)
        held = replace(held, rows=held.rows + 900, groups=held.rows + 900)
        own = Performance({"mae": abs(errors).mean()}, held, -1, 0.3).estimates()["mae"]
        return own.high - own.low

    assert width(split) > 5 * width(random.permutation(split))


def test_damaged_predictions_cost_one_verdict_and_are_named():
    result = quick(clinic())
    first, second = (model.stored for model in result.values())
    result.stored.files.held_out.write_bytes(b"PK")
    assert "held-out.npz is damaged" in pair_verdict(first, second)

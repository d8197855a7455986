import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as oracle

from knndt.metric_names import METRICS_BY_TASK
from knndt.search.metrics import CURVE_POINTS, CURVES, measure
from knndt.search.problem import Problem

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def measured(predictions, truth, positive=-1):
    classes = predictions.shape[1] if predictions.shape[1] > 1 else 0
    problem = Problem(np.empty((len(truth), 0)), truth, np.arange(len(truth)), (), classes, positive)
    wanted = [*METRICS_BY_TASK["classification" if classes else "regression"], CURVES]
    return {name: own[0] for name, own in measure(problem, predictions[None], truth, wanted).items()}


def tied_predictions(seed, classes, present, rows=40):
    random = np.random.default_rng(seed)
    truth = np.concatenate([np.arange(present), random.integers(present, size=rows - present)])
    return random.multinomial(4, np.ones(classes) / classes, rows) / 4, truth


def expected(shares, truth, scored):
    votes, labels = shares.argmax(axis=1), list(range(shares.shape[1]))

    def macro(score):
        return np.mean([score(truth == label, votes == label, shares[:, label]) for label in scored])

    return {
        "accuracy": oracle.accuracy_score(truth, votes),
        "balanced_accuracy": oracle.balanced_accuracy_score(truth, votes),
        "precision": macro(lambda y, said, _: oracle.precision_score(y, said, zero_division=0)),
        "recall": macro(lambda y, said, _: oracle.recall_score(y, said)),
        "specificity": macro(lambda y, said, _: oracle.recall_score(~y, ~said)),
        "f1": macro(lambda y, said, _: oracle.f1_score(y, said)),
        "mcc": oracle.matthews_corrcoef(truth, votes),
        "roc_auc": macro(lambda y, _, share: oracle.roc_auc_score(y, share)),
        "average_precision": macro(lambda y, _, share: oracle.average_precision_score(y, share)),
        "brier": oracle.brier_score_loss(truth, shares, labels=labels),
        "log_loss": oracle.log_loss(truth, shares, labels=labels),
    }


@settings(max_examples=15)
@given(st.integers(0, 10_000), st.sampled_from([(2, 2, 0), (2, 2, 1), (4, 4, -1), (5, 3, -1)]))
def test_classification_metrics_equal_scikit_learns_on_tied_scores(seed, shape):
    classes, present, positive = shape
    shares, truth = tied_predictions(seed, classes, present)
    ours = measured(shares, truth, positive)
    for name, value in expected(shares, truth, [positive] if positive >= 0 else range(present)).items():
        assert ours[name] == pytest.approx(value, abs=1e-12), name


@pytest.mark.parametrize("truth", [np.linspace(0, 5, 30), np.full(30, 2.0)])
def test_regression_metrics_equal_scikit_learns(truth):
    guesses = (truth + np.random.default_rng(0).normal(size=30)).round()
    ours = measured(guesses[:, None], truth)
    assert ours["rmse"] == pytest.approx(oracle.root_mean_squared_error(truth, guesses))
    assert ours["mae"] == pytest.approx(oracle.mean_absolute_error(truth, guesses))
    assert ours["r2"] == pytest.approx(oracle.r2_score(truth, guesses))


def test_the_first_class_can_be_the_positive_one():
    first = np.array([0.9, 0.8, 0.2, 0.1])
    ours = measured(np.column_stack([first, 1 - first]), np.array([0, 0, 1, 1]), positive=0)
    assert (ours["roc_auc"], ours["average_precision"]) == (1, 1)


def test_curves_follow_scikit_learns():
    shares, truth = tied_predictions(3, 2, 2, rows=83)
    roc, pr = measured(shares, truth, positive=1)[CURVES]
    grid = np.linspace(0, 1, CURVE_POINTS)
    false_rate, true_rate, _ = oracle.roc_curve(truth, shares[:, 1])
    precision, recall, _ = oracle.precision_recall_curve(truth, shares[:, 1])
    assert roc == pytest.approx(np.interp(grid, false_rate, true_rate))
    assert pr[1:] == pytest.approx([precision[recall >= point - 1e-12][-1] for point in grid[1:]])

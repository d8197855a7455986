import numpy as np
import pytest
from scipy import stats

from knndt.analysis.comparison import holm, rank, rankings
from knndt.reporting.verdicts import pair_verdict, ranking_verdict
from tests.tables import clinic, quick


def table(scores, models="abc"):
    return {f"set {place}": dict(zip(models, row, strict=False)) for place, row in enumerate(scores)}


def test_holm_steps_down():
    assert holm(np.array([0.04, 0.01, 0.03, 0.9])) == pytest.approx([0.09, 0.04, 0.09, 0.9])


def test_ranks_share_ties_and_follow_the_metrics_direction():
    scores = table([[0.1, 0.2, 0.2], [0.3, 0.1, 0.2]])
    assert rank("brier", "nested", scores).mean_ranks == {"a": 2, "b": 1.75, "c": 2.25}
    assert rank("roc_auc", "nested", scores).mean_ranks == {"a": 2, "b": 2.25, "c": 1.75}


def test_below_six_datasets_no_test_decides():
    ranking = rank("brier", "nested", table([[0.1, 0.2]] * 5))
    assert not ranking.pair_p and "no test can decide" in ranking_verdict(ranking)


def test_three_models_get_friedman_then_wilcoxon_with_holm():
    scores = np.random.default_rng(0).random((9, 3)) / 10 + [0.1, 0.2, 0.205]
    ranking = rank("brier", "nested", table(scores))
    assert ranking.friedman_p == pytest.approx(stats.friedmanchisquare(*scores.T).pvalue)
    assert ranking.pair_p["a", "b"] == pytest.approx(3 * stats.wilcoxon(scores[:, 0], scores[:, 1]).pvalue)
    assert "a is better than b" in ranking_verdict(ranking)


def test_unlike_tasks_and_protocols_are_never_ranked_together():
    runs = [
        quick(clinic(seed=1), name="one"),
        quick(clinic(seed=2), name="two"),
        quick(clinic(classes=0), name="amounts"),
        quick(clinic(seed=3), name="held", evaluation="holdout"),
    ]
    [ranking] = rankings([model.stored for run in runs for model in run.values()])
    assert (ranking.metric, ranking.evaluation, ranking.datasets) == ("brier", "nested", ["one", "two"])
    other_folds = quick(clinic(seed=1), name="one", seed=5)
    assert "not compared" in pair_verdict(runs[0]["knn"].stored, other_folds["tree"].stored)


def test_recalls_of_different_classes_are_not_compared():
    sick, well = (quick(clinic(), positive=label, metric="recall") for label in ("yes", "no"))
    assert "not compared" in pair_verdict(sick["knn"].stored, well["tree"].stored)

import numpy as np
import pytest
from scipy import stats

from knndt.analysis.ranking import holm, rank, rankings
from knndt.reporting.overall import ranking_verdict
from knndt.reporting.verdicts import pair_verdict
from tests.tables import clinic, quick

CHEAP = {"cv": {"folds": 2, "repeats": 1}, "jobs": 1}


def ranked(scores, metric="brier", evaluation="nested"):
    table = {f"set {place}": dict(zip("abcdef", row, strict=False)) for place, row in enumerate(scores)}
    return rank(metric, evaluation, table, [[name] for name in table])


def test_holm_steps_down():
    assert holm(np.array([0.04, 0.01, 0.03, 0.9])) == pytest.approx([0.09, 0.04, 0.09, 0.9])


def test_ranks_share_ties_and_follow_the_metrics_direction():
    scores = [[0.1, 0.2, 0.2], [0.3, 0.1, 0.2]]
    assert ranked(scores).mean_ranks == {"a": 2, "b": 1.75, "c": 2.25}
    assert ranked(scores, "roc_auc").mean_ranks == {"a": 2, "b": 2.25, "c": 1.75}


def test_below_six_datasets_no_test_decides():
    ranking = ranked([[0.1, 0.2]] * 5)
    assert not ranking.pairs and "no test can decide" in ranking_verdict(ranking)


def test_three_models_get_friedman_then_wilcoxon_with_holm():
    scores = np.random.default_rng(0).random((9, 3)) / 10 + [0.1, 0.2, 0.205]
    ranking = ranked(scores)
    assert ranking.friedman_p == pytest.approx(stats.friedmanchisquare(*scores.T).pvalue)
    assert ranking.pairs[0].p == pytest.approx(3 * stats.wilcoxon(scores[:, 0], scores[:, 1]).pvalue)
    assert "a is better than b" in ranking_verdict(ranking)


def test_a_pairs_winner_comes_from_its_own_signed_ranks_and_not_from_the_mean_ranks():
    usual, upset = [0.1, 0.2, 0.3, 0.31, 0.32, 0.33], [0.205, 0.2, 0.201, 0.202, 0.203, 0.204]
    ranking = ranked(np.array([usual] * 16 + [upset] * 4) * np.linspace(1, 2, 20)[:, None])
    assert ranking.mean_ranks["b"] < ranking.mean_ranks["a"]
    assert "a is better than b" in ranking_verdict(ranking)
    assert "b is better than a" not in ranking_verdict(ranking)


@pytest.mark.parametrize(("models", "enough"), [(2, 6), (3, 7), (4, 8), (6, 10)])
def test_a_clean_sweep_is_either_significant_or_said_to_be_too_few(models, enough):
    sweep = np.outer(np.linspace(1, 2, enough), np.arange(1, models + 1)) / 20
    assert "a is better than b" in ranking_verdict(ranked(sweep))
    fewer = ranking_verdict(ranked(sweep[1:]))
    assert f"fewer than {enough} datasets, no test can decide" in fewer and "clear difference" not in fewer
    assert ("Holm" in fewer) == (models > 2)


def test_tied_datasets_are_no_evidence():
    verdict = ranking_verdict(ranked([[0.1, 0.2]] * 4 + [[0.3, 0.1 + 0.2]] * 6))
    assert "differ on only 4 datasets, too few to decide" in verdict


def test_optimistic_scores_name_no_winner():
    assert "better" not in ranking_verdict(ranked([[0.1, 0.2]] * 10, evaluation="cv"))


@pytest.mark.parametrize("kind", ["numeric", "categorical"])
def test_one_table_counts_once_whatever_its_name_seed_order_or_headers(kind):
    def table(seed):
        frame = clinic(seed=seed)
        if kind == "categorical":
            for name in ("signal", "noise"):
                frame[name] = frame[name].round(1).clip(-1, 1).map("level {}".format)
        return frame

    frame = table(0)
    copies = [frame, frame, frame.sample(frac=1, random_state=0), frame.rename(columns={"signal": "a"})]
    copies += [frame.drop(columns="noise"), frame.replace({"yes": "sick", "no": "well"})]
    runs = [quick(one, name=f"copy{seed}", seed=seed, **CHEAP) for seed, one in enumerate(copies)]
    studies = [model.stored for run in runs for model in run.values()]
    [ranking] = rankings(studies)
    assert "over 1 dataset:" in ranking_verdict(ranking) and "better" not in ranking_verdict(ranking)
    [ranking] = rankings(
        [*studies, *(model.stored for model in quick(table(1), name="other", **CHEAP).values())]
    )
    assert list(map(len, ranking.datasets)) == [6, 1]


def test_unlike_tasks_and_protocols_are_never_ranked_together():
    runs = [
        quick(clinic(seed=1), name="one"),
        quick(clinic(seed=2), name="two"),
        quick(clinic(classes=0), name="amounts"),
        quick(clinic(seed=3), name="held", evaluation="holdout"),
    ]
    [ranking] = rankings([model.stored for run in runs for model in run.values()])
    assert (ranking.metric, ranking.evaluation, ranking.datasets) == ("brier", "nested", [["one"], ["two"]])
    other_folds = quick(clinic(seed=1), name="one", seed=5)
    assert "not compared" in pair_verdict(runs[0]["knn"].stored, other_folds["tree"].stored)


def test_recalls_of_different_classes_are_not_compared():
    sick, well = (quick(clinic(), positive=label, metric="recall") for label in ("yes", "no"))
    assert "not compared" in pair_verdict(sick["knn"].stored, well["tree"].stored)

"""What holds across datasets, in plain words."""

from collections.abc import Sequence

from knndt.analysis.comparison import by_dataset
from knndt.analysis.ranking import SIGNIFICANCE, PairTest, Ranking, fewest_datasets
from knndt.analysis.seeds import Assessed
from knndt.errors import counted, listing, series
from knndt.metric_names import METRICS
from knndt.reporting.verdicts import against_the_rest, beats_baseline, dataset_answer

MOST_NAMED = 5
MOST_ANSWERED_SINGLY = 3


def overall_answer(
    studies: Sequence[Assessed], ranked: Sequence[Ranking], metric: str | None = None
) -> list[str]:
    """The few lines that open a leaderboard. `ranked` is the studies' rankings."""
    datasets = by_dataset(studies)
    if len(datasets) == 1:
        return dataset_answer(studies, metric)
    lines = [line for ranking in ranked for line in ranking_answer(ranking)]
    covered = {name for ranking in ranked for names in ranking.datasets for name in names}
    if len(others := [own for name, own in datasets.items() if name not in covered]) <= MOST_ANSWERED_SINGLY:
        lines += [line for own in others for line in dataset_answer(own, metric)]
        datasets = {name: own for name, own in datasets.items() if name in covered}
    if unlearnt := [name for name, own in datasets.items() if not any(map(beats_baseline, own))]:
        is_objective = metric in (None, *(study.record.protocol.metric for study in studies))
        by = "" if is_objective else ", by the metric that chose the winners"
        lines.append(f"No model clearly beats the baseline on {listing(unlearnt, MOST_NAMED)}{by}.")
    return lines or [f"The baseline is clearly beaten on all {len(datasets)} datasets."]


def ranking_answer(ranking: Ranking) -> list[str]:
    """Which model ranks first, then how sure that is."""
    (first, best), *_ = ranking.mean_ranks.items()
    tied = [model for model, rank in ranking.mean_ranks.items() if rank == best]
    verb = "ranks" if len(tied) == 1 else "tie for"
    opening = f"{series(tied)} {verb} first {ranking_subject(ranking)}."
    if reason := why_untested(ranking):
        return [opening, reason]
    if not (clear := ranking.clear_pairs):
        return [opening, "The tests find no clear difference between the models."]
    beaten = [model for model in ranking.mean_ranks if (first, model) in clear]
    beaten_by = [model for model in ranking.mean_ranks if (model, first) in clear]
    level = [model for model in ranking.mean_ranks if model not in (first, *beaten, *beaten_by)]
    lines = [opening, against_the_rest("It" if len(tied) == 1 else first, beaten, level)]
    return [*filter(None, lines), *upsets(ranking)]


def ranking_subject(ranking: Ranking) -> str:
    datasets = counted(len(ranking.datasets), "dataset")
    return f"by {METRICS[ranking.metric].label} ({ranking.evaluation}) over {datasets}"


def why_untested(ranking: Ranking) -> str:
    models = len(ranking.mean_ranks)
    if ranking.evaluation == "cv":
        return "These scores are optimistic, so no test can decide."
    if len(ranking.datasets) < fewest_datasets(models):
        among = f" among {models} models after Holm's correction" * (models > 2)
        return f"With fewer than {fewest_datasets(models)} datasets, no test can decide{among}."
    return ""


def upsets(ranking: Ranking) -> list[str]:
    """Mean ranks depend on the other models, so a pair's own test can put it the other way round."""
    return [
        f"Head to head, {ahead} is better than {behind}, despite their mean ranks."
        for ahead, behind in ranking.clear_pairs
        if ranking.mean_ranks[ahead] >= ranking.mean_ranks[behind]
    ]


def mean_ranks(ranking: Ranking) -> str:
    ranks = ", ".join(f"{model} {rank:.2f}" for model, rank in ranking.mean_ranks.items())
    return f"Mean rank {ranking_subject(ranking)}: {ranks}."


def ranking_scope(ranking: Ranking) -> list[str]:
    lines = [
        f"One table, counted once: {listing(names, MOST_NAMED)}." for names in ranking.datasets if names[1:]
    ]
    if ranking.left_out:
        lines.append(f"Not ranked, for lack of some results: {listing(ranking.left_out, MOST_NAMED)}.")
    return lines


def ranking_details(ranking: Ranking) -> list[str]:
    lines = [mean_ranks(ranking), *ranking_scope(ranking)]
    if ranking.friedman_p is not None:
        found = "the models differ" if ranking.friedman_p < SIGNIFICANCE else "no clear difference"
        lines.append(f"Friedman's test: {found} (p = {ranking.friedman_p:.2g}).")
    return [*lines, *map(_pair_test_verdict, ranking.pairs)]


def ranking_verdict(ranking: Ranking) -> str:
    return " ".join([*ranking_answer(ranking), *ranking_details(ranking)])


def _pair_test_verdict(test: PairTest) -> str:
    names = f"{test.ahead} and {test.behind}"
    if not test.untied:
        return f"{names} tie on every dataset."
    if not test.decidable:
        return f"{names} differ on only {counted(test.untied, 'dataset')}, too few to decide."
    found = f"{test.ahead} is better than {test.behind}"
    if test.p >= SIGNIFICANCE:
        found = f"No clear difference between {names}"
    return f"{found} (Wilcoxon with Holm's correction, p = {test.p:.2g})."

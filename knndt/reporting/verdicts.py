"""Results in plain words. Every sentence is plain text, which its reader escapes as it needs."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

from knndt.analysis.comparison import Assessed, are_paired, best_scoring, difference, leader
from knndt.analysis.intervals import excludes_zero
from knndt.analysis.ranking import SIGNIFICANCE, PairTest, Ranking, fewest_datasets
from knndt.errors import UserError, counted, listing, series
from knndt.metric_names import METRICS, familiar_metric, loss_sign
from knndt.records import MEMBERS, Params
from knndt.records.results import Estimate
from knndt.records.study import StudyRecord

LOW_RECALL = 1 / 3
HEADLINE_WORDS = {"nested": "nested", "test": "test", "cv": "cross-validated"}


def number(value: float) -> str:
    """Three decimals for the usual scores, and four digits for those in large or tiny units."""
    if value == 0 or 0.001 <= abs(value) < 10:
        return f"{value:.3f}"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:#.{4 if abs(value) > 1 else 2}g}"


def with_interval(estimate: Estimate) -> str:
    return f"{number(estimate.value)} ({number(estimate.low)} to {number(estimate.high)})"


def setting(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def short_name(params: Params, record: StudyRecord) -> str:
    """A configuration in a few words: its choices, and its numbers behind a letter or two."""
    if MEMBERS in params:
        return f"mean of {len(params[MEMBERS])}"
    words = [
        value if isinstance(value, str) else record.traits.short.get(name, f"{name}=") + setting(value)
        for name, value in params.items()
    ]
    return " ".join(words) or "defaults"


def shown_metrics(record: StudyRecord) -> list[str]:
    """The objective, then the metrics that readers look for first."""
    usual = ["roc_auc", "accuracy"] if record.data.task == "classification" else ["rmse", "mae", "r2"]
    return list(dict.fromkeys([record.protocol.metric, *usual]))[:3]


def study_verdict(study: Assessed) -> str:
    """What won, how good it is, and whether that beats knowing nothing."""
    record, result = study.record, study.result
    metric = record.protocol.metric
    return (
        f"{record.model} ({short_name(result.best_params, record)}) has a {HEADLINE_WORDS[record.headline]} "
        f"{METRICS[metric].label} of {with_interval(result.headline[metric])}, against a baseline of "
        f"{number(result.baseline[metric])}.{baseline_warning(study)}{_familiar_score(study)}{_external_score(study)}"
    )


def _external_score(study: Assessed) -> str:
    if not (found := study.checks.external):
        return ""
    metric = familiar_metric(study.record.data.task)
    return f" On {found.source}, its {METRICS[metric].label} is {with_interval(found.scores[metric])}."


def _familiar_score(study: Assessed) -> str:
    metric = familiar_metric(study.record.data.task)
    if metric == study.record.protocol.metric:
        return ""
    return f" Its {METRICS[metric].label} is {with_interval(study.result.headline[metric])}."


def doubts(studies: Sequence[Assessed]) -> list[str]:
    """What puts one dataset's scores in doubt. It goes wherever they go."""
    external = (text for study in studies if study.checks.external for text in study.checks.external.cautions)
    own = (text for study in studies for text in study.result.cautions)
    return list(dict.fromkeys([*studies[0].record.data.cautions, *own, *external]))


def cautions(studies: Sequence[Assessed]) -> list[str]:
    """What to know before acting on one dataset's scores."""
    positive = studies[0].record.data.positive
    recalls = {
        study.record.model: study.result.headline["recall"].value
        for study in studies
        if study.record.data.positive == positive is not None
    }
    low = [f"{model} for only {recall:.0%}" for model, recall in recalls.items() if recall < LOW_RECALL]
    if not low:
        return doubts(studies)
    low[0] = low[0].replace(" for only", f" predicts '{positive}' for only")
    advice = "Use the probabilities, or set a threshold, such as `--set 'threshold={sensitivity: 0.9}'`."
    return [*doubts(studies), f"{series(low)} of the rows that have it. {advice}"]


def baseline_warning(study: Assessed) -> str:
    """A sentence, after a space, unless the model clearly beats the baseline."""
    change = study.result.over_baseline
    if loss_sign(study.record.protocol.metric) * change.value >= 0:
        return f" {study.record.model} does not beat the baseline."
    return "" if excludes_zero(change) else f" {study.record.model} does not clearly beat the baseline."


def pair_verdict(first: Assessed, second: Assessed) -> str:
    names = f"{first.record.model} and {second.record.model}"
    if not are_paired(first, second):
        return f"{names} were evaluated in different ways, so they are not compared."
    metric = first.record.protocol.metric
    if best_scoring([first, second]) is second:
        first, second = second, first
    try:
        gap = difference(first, second, metric)
    except UserError as damage:
        return f"{names} are not compared. {damage}"
    figures = (
        f"{METRICS[metric].label}, {first.record.model} minus {second.record.model}: {with_interval(gap)}"
    )
    if first.record.headline == "cv":
        return f"{first.record.model} is ahead, but on optimistic scores, which decide nothing; {figures}."
    ahead, behind = (
        study.record.model + " (the reference)" * study.record.traits.reference for study in (first, second)
    )
    if excludes_zero(gap):
        return f"{ahead} is better than {behind}; {figures}."
    if first.record.traits.reference and gap.value:
        return f"{ahead} is ahead of {behind}, though not clearly; {figures}."
    return f"No clear difference between {names}; {figures}."


def first_leader(studies: Sequence[Assessed]) -> Assessed:
    """The best of those that can be compared with the first."""
    return leader([study for study in studies if are_paired(studies[0], study)])


def pair_verdicts(studies: Sequence[Assessed]) -> list[str]:
    """One dataset's models: all pairs of a few, or the leader against each of many."""
    if len(studies) <= 3:
        return [pair_verdict(first, second) for first, second in combinations(studies, 2)]
    best = first_leader(studies)
    return [pair_verdict(best, other) for other in studies if other is not best]


def score_caveat(record: StudyRecord) -> str:
    """What the headline scores are, in one sentence."""
    intervals = "Intervals are approximate, at 95%."
    if record.headline == "cv":
        return f"These scores chose the winner, so they are optimistic: do not publish them. {intervals}"
    if record.headline == "test":
        return f"Test scores come from one held-out fifth of the rows. {intervals}"
    return f"Nested scores repeat the whole search without the rows that score it. {intervals}"


def ranking_verdict(ranking: Ranking) -> str:
    ranks = ", ".join(f"{model} {rank:.2f}" for model, rank in ranking.mean_ranks.items())
    models, datasets = len(ranking.mean_ranks), len(ranking.datasets)
    sentences = [
        f"Mean rank by {METRICS[ranking.metric].label} ({ranking.evaluation}) over "
        f"{counted(datasets, 'dataset')}: {ranks}.",
        *(f"One table, counted once: {listing(names)}." for names in ranking.datasets if len(names) > 1),
    ]
    if ranking.evaluation == "cv":
        sentences.append("These scores are optimistic, so no test can decide.")
    elif datasets < fewest_datasets(models):
        among = f" among {models} models after Holm's correction" * (models > 2)
        sentences.append(f"With fewer than {fewest_datasets(models)} datasets, no test can decide{among}.")
    if ranking.friedman_p is not None:
        found = "the models differ" if ranking.friedman_p < SIGNIFICANCE else "no clear difference"
        sentences.append(f"Friedman's test: {found} (p = {ranking.friedman_p:.2g}).")
    return " ".join([*sentences, *map(_pair_test_verdict, ranking.pairs)])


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

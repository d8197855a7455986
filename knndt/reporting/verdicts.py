"""Results in plain words. Every sentence is plain text, which its reader escapes as it needs."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import combinations
from typing import Any

from knndt.analysis.comparison import are_paired, best_scoring, difference, in_subtraction_order, leader
from knndt.analysis.intervals import excludes_zero
from knndt.analysis.seeds import Assessed, S, every_seed, pool, pooled_baseline, pooled_scores
from knndt.errors import UserError, series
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


def shown_metrics(record: StudyRecord, first: str | None = None) -> list[str]:
    """`first` or the objective, then the metrics that readers look for first."""
    usual = ["roc_auc", "accuracy"] if record.data.task == "classification" else ["rmse", "mae", "r2"]
    return list(dict.fromkeys([first or record.protocol.metric, *usual]))[:3]


def score_name(record: StudyRecord, metric: str) -> str:
    """Such as `nested Brier score`."""
    return f"{HEADLINE_WORDS[record.headline]} {METRICS[metric].label}"


def study_verdict(study: Assessed) -> str:
    """What won, how good it is, and whether that beats knowing nothing."""
    record, result = study.record, study.result
    metric = record.protocol.metric
    score = (
        f"{record.model} ({short_name(result.best_params, record)}) has a {score_name(record, metric)} "
        f"of {with_interval(pooled_scores(study)[metric])}, against a baseline of "
        f"{number(pooled_baseline(study)[metric])}."
    )
    further = baseline_warning(study), _familiar_score(study), _external_score(study)
    return " ".join(filter(None, [score, *further, seeds_caveat([study], intervals=False)]))


def _external_score(study: Assessed) -> str:
    if not (found := study.checks.external):
        return ""
    metric = familiar_metric(study.record.data.task)
    return f"On {found.source}, its {METRICS[metric].label} is {with_interval(found.scores[metric])}."


def _familiar_score(study: Assessed) -> str:
    metric = familiar_metric(study.record.data.task)
    if metric == study.record.protocol.metric:
        return ""
    return f"Its {METRICS[metric].label} is {with_interval(pooled_scores(study)[metric])}."


def doubts(studies: Sequence[Assessed]) -> list[str]:
    """What puts one dataset's scores in doubt. It goes wherever they go."""
    external = (text for study in studies if study.checks.external for text in study.checks.external.cautions)
    # Any seed may raise one, and a second seed's would repeat it with other figures.
    own = (
        text for study in studies for text in max((one.result.cautions for one in every_seed(study)), key=len)
    )
    return list(dict.fromkeys([*studies[0].record.data.cautions, *own, *external]))


def cautions(studies: Sequence[Assessed]) -> list[str]:
    """What to know before acting on one dataset's scores."""
    positive = studies[0].record.data.positive
    recalls = {
        study.record.model: pooled_scores(study)["recall"].value
        for study in studies
        if study.record.data.positive == positive is not None
    }
    low = [f"{model} for only {recall:.0%}" for model, recall in recalls.items() if recall < LOW_RECALL]
    if not low:
        return doubts(studies)
    low[0] = low[0].replace(" for only", f" predicts '{positive}' for only")
    advice = "Use the probabilities, or set a threshold, such as `--set 'threshold={sensitivity: 0.9}'`."
    return [*doubts(studies), f"{series(low)} of the rows that have it. {advice}"]


def _over_baseline(study: Assessed) -> tuple[bool, bool]:
    """Whether the model is ahead of the baseline, and whether the difference is clear."""
    change = pool([one.result.over_baseline for one in every_seed(study)])
    return loss_sign(study.record.protocol.metric) * change.value < 0, excludes_zero(change)


def beats_baseline(study: Assessed) -> bool:
    return all(_over_baseline(study))


def baseline_warning(study: Assessed) -> str:
    """Empty if the model clearly beats the baseline."""
    is_ahead, is_clear = _over_baseline(study)
    if is_ahead and is_clear:
        return ""
    return f"{study.record.model} does not {'clearly ' * is_ahead}beat the baseline."


def baseline_warnings(studies: Sequence[Assessed]) -> list[str]:
    return list(filter(None, map(baseline_warning, studies)))


def _titled(study: Assessed) -> str:
    return study.record.model + " (the reference)" * study.record.traits.reference


def dataset_answer(studies: Sequence[Assessed], metric: str | None = None) -> list[str]:
    """Which of one dataset's models scores best and how sure that is, in a few short lines."""
    peers = [study for study in studies if are_paired(studies[0], study)]
    best = best_scoring(peers, metric)
    record, metric = best.record, metric or best.record.protocol.metric
    score = f"{score_name(record, metric)} {with_interval(pooled_scores(best)[metric])}"
    lines = [f"{_titled(best)} scores best: {score}." if peers[1:] else f"{record.model} scores: {score}."]
    if not any(map(beats_baseline, studies)):
        lines.insert(0, "no model clearly beats the baseline.")
    lines[0] = f"{record.dataset}: {lines[0]}"
    beaten: list[str] = []
    level: list[str] = []
    for other in peers:
        if other is not best and record.headline != "cv":
            with suppress(UserError):  # a damaged file, which `pair_verdict` names
                gap = difference(best, other, metric)
                is_beaten = excludes_zero(gap) and loss_sign(metric) * gap.value < 0
                (beaten if is_beaten else level).append(other.record.model)
    lines.append(against_the_rest("It", beaten, level))
    if apart := [study.record.model for study in studies if study not in peers]:
        lines.append(f"Evaluated in another way, so not compared: {series(apart)}.")
    return list(filter(None, [*lines, _external_score(best)]))


def against_the_rest(subject: str, beaten: Sequence[str], level: Sequence[str]) -> str:
    if not beaten:
        return f"{subject} is not clearly better than {series(level, 'or')}." if level else ""
    but = f", but not clearly better than {series(level, 'or')}" if level else ""
    return f"{subject} is clearly better than {series(beaten)}{but}."


def pair_verdict(first: Assessed, second: Assessed, metric: str | None = None) -> str:
    first, second = in_subtraction_order(first, second)
    names = f"{first.record.model} and {second.record.model}"
    if not are_paired(first, second):
        return f"{names} were evaluated in different ways, so they are not compared."
    metric = metric or first.record.protocol.metric
    try:
        gap = difference(first, second, metric)
    except UserError as damage:
        return f"{names} are not compared. {damage}"
    figures = (
        f"{METRICS[metric].label}, {first.record.model} minus {second.record.model}: {with_interval(gap)}"
    )
    ahead, behind = (second, first) if loss_sign(metric) * gap.value > 0 else (first, second)
    if first.record.headline == "cv":
        return f"{ahead.record.model} is ahead, but on optimistic scores, which decide nothing; {figures}."
    if excludes_zero(gap):
        return f"{_titled(ahead)} is better than {_titled(behind)}; {figures}."
    if ahead.record.traits.reference and gap.value:
        return f"{_titled(ahead)} is ahead of {_titled(behind)}, though not clearly; {figures}."
    return f"No clear difference between {names}; {figures}."


def first_leader(studies: Sequence[S], metric: str | None = None) -> S:
    """The best of those that can be compared with the first."""
    return leader([study for study in studies if are_paired(studies[0], study)], metric)


def pair_verdicts(studies: Sequence[Assessed], metric: str | None = None) -> list[str]:
    """One dataset's models: all pairs of a few, or the leader against each of many."""
    if len(studies) <= 3:
        return [pair_verdict(first, second, metric) for first, second in combinations(studies, 2)]
    best = first_leader(studies, metric)
    return [pair_verdict(best, other, metric) for other in studies if other is not best]


def score_caveat(record: StudyRecord, intervals: bool = True) -> str:
    """What the headline scores are."""
    return {
        "cv": "These scores chose the winner, so they are optimistic: do not publish them.",
        "test": "Test scores come from one held-out fifth of the rows.",
        "nested": "Nested scores come from rows that the search never saw.",
    }[record.headline] + " Intervals are approximate, at 95%." * intervals


def score_caveats(studies: Sequence[Assessed], intervals: bool = True) -> list[str]:
    lines = list(dict.fromkeys(score_caveat(study.record, intervals) for study in studies))
    return lines + list(filter(None, [seeds_caveat(studies, intervals)]))


def seeds_caveat(studies: Sequence[Assessed], intervals: bool = True) -> str:
    counts = {len(every_seed(study)) for study in studies}
    if counts == {1}:
        return ""
    narrower = " Seeds add no rows, so they do not narrow the intervals." * intervals
    return f"Scores are means over {'up to ' * (len(counts) > 1)}{max(counts)} seeds.{narrower}"

"""The winner on kinds of split that nobody asked for. It is mentioned only where it does clearly worse."""

from dataclasses import replace

from knndt.analysis.headline import HeldOutScorer, RefitError, SplitScores, refit
from knndt.metric_names import METRICS, familiar_metric, loss_sign
from knndt.records import Params
from knndt.records.results import Estimate
from knndt.search.plan import StudyPlan


def probe_cautions(plan: StudyPlan, params: Params, headline: SplitScores) -> list[str]:
    cautions, record = [], plan.record
    metrics = list(dict.fromkeys([record.protocol.metric, familiar_metric(record.data.task)]))
    for split, words, advice in plan.folds.probes:
        try:
            predictions = refit(plan.problem, plan.learner, params, split).predictions
        except RefitError:
            continue  # the winner may need more rows than this split trains on
        scorer = replace(
            HeldOutScorer.of(plan), splits=[split], test_share=len(split.test) / len(split.train)
        )
        found, usual = scorer.score(plan.problem, [predictions]).estimates(), headline.scores
        if any(
            min(loss_sign(name) * end for end in (found[name].low, found[name].high))
            > loss_sign(name) * usual[name]
            for name in metrics
        ):
            scores = [f"{METRICS[name].label} {_rounded(found[name])}" for name in metrics]
            cautions.append(f"{record.model} does clearly worse {words}: {', '.join(scores)}. {advice}")
    return cautions


def _rounded(score: Estimate) -> str:
    return f"{score.value:.3g} ({score.low:.3g} to {score.high:.3g})"

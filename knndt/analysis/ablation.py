"""What the model loses without each column."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from knndt.analysis.headline import Headline, Judge, Judgement, refit
from knndt.metric_names import METRICS
from knndt.models.predictions import Predictions
from knndt.parallel.workers import Workers
from knndt.records import Params
from knndt.records.results import Ablation
from knndt.resampling.base import Split
from knndt.search.learner import Learner
from knndt.search.metrics import as_curves
from knndt.search.plan import StudyPlan
from knndt.search.problem import Problem


def ablations(
    plan: StudyPlan, headline: Headline, columns: list[int], workers: Workers
) -> Iterator[Ablation]:
    """Drop each of `columns` in turn, and refit what was chosen for each outer split."""
    chosen = refitted_splits(plan, headline)
    judge, held = replace(Judge.of(plan), splits=[split for _, split in chosen]), headline.model.held_out
    rows = (held.split == place for place in range(len(chosen)))
    whole = judge.judge(
        plan.problem, [Predictions(held.predictions[own], held.decisions[own]) for own in rows]
    )
    winners = [params for params, _ in chosen]
    done = workers.map(_without, ((column, plan.learner, winners, judge) for column in columns))
    for column, ablated in zip(columns, done, strict=True):
        # Moved by as much as these splits differ from all, so that they can be read beside the headline.
        scores = {
            name: float(
                np.clip(
                    score + (headline.model.scores[name] - whole.scores[name]),
                    METRICS[name].low,
                    METRICS[name].high,
                )
            )
            for name, score in ablated.scores.items()
        }
        yield Ablation(
            feature=plan.record.data.features[column].name,
            scores=scores,
            deltas={name: score - whole.scores[name] for name, score in ablated.scores.items()},
            change=whole.change(ablated, plan.record.protocol.metric),
            curves=as_curves(plan.problem, ablated.curves),
        )


def refitted_splits(plan: StudyPlan, headline: Headline) -> list[tuple[Params, Split]]:
    """The outer splits with their winners: those of the first repeat alone, if a winner is slow to fit."""
    chosen = list(zip(headline.outer_params, plan.folds.outer, strict=True))
    is_slow = any(map(plan.declared.family.is_slow, headline.outer_params))
    return chosen[: plan.record.protocol.folds] if is_slow else chosen


def _without(
    problem: Problem, column: int, learner: Learner, winners: list[Params], judge: Judge
) -> Judgement:
    rest = problem.with_columns([other for other in range(len(problem.n_levels)) if other != column])
    chosen = zip(winners, judge.splits, strict=True)
    return judge.judge(rest, [refit(rest, learner, params, split).predictions for params, split in chosen])

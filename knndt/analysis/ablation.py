"""What the model loses without each column."""

from collections.abc import Iterator

from knndt.analysis.headline import Headline, refit
from knndt.analysis.judging import Judge, Judgement, pooled
from knndt.parallel.workers import Workers
from knndt.records import Params
from knndt.records.results import Ablation
from knndt.resampling.folds import Split
from knndt.search.learner import Learner
from knndt.search.metrics import as_curves
from knndt.search.plan import StudyPlan
from knndt.search.problem import Problem


def ablations(
    plan: StudyPlan, headline: Headline, columns: list[int], workers: Workers
) -> Iterator[Ablation]:
    """Drop each of `columns` in turn, and refit what was chosen for each outer split."""
    judge, whole = Judge.of(plan, every_interval=False), headline.model
    chosen = list(zip(headline.outer_params, plan.folds.outer, strict=True))
    done = workers.map(_without, ((column, plan.learner, chosen, judge) for column in columns))
    for column, ablated in zip(columns, done, strict=True):
        yield Ablation(
            feature=plan.record.data.features[column].name,
            scores=ablated.scores,
            deltas={name: score - whole.scores[name] for name, score in ablated.scores.items()},
            change=headline.change(whole, ablated),
            curves=as_curves(plan.problem, ablated.curves),
        )


def _without(
    problem: Problem, column: int, learner: Learner, chosen: list[tuple[Params, Split]], judge: Judge
) -> Judgement:
    rest = problem.with_columns([other for other in range(len(problem.n_levels)) if other != column])
    return pooled([refit(rest, learner, params, split, judge).judgement for params, split in chosen])

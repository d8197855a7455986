"""What the model loses without each column."""

from collections.abc import Iterator

from knndt.analysis.headline import Headline, Judge, Judgement, refit
from knndt.parallel.workers import Workers
from knndt.records import Params
from knndt.records.results import Ablation
from knndt.search.learner import Learner
from knndt.search.metrics import as_curves
from knndt.search.plan import StudyPlan
from knndt.search.problem import Problem


def ablations(
    plan: StudyPlan, headline: Headline, columns: list[int], workers: Workers
) -> Iterator[Ablation]:
    """Drop each of `columns` in turn, and refit what was chosen for each outer split."""
    judge, whole = Judge.of(plan), headline.model
    done = workers.map(_without, ((column, plan.learner, headline.outer_params, judge) for column in columns))
    for column, ablated in zip(columns, done, strict=True):
        yield Ablation(
            feature=plan.record.data.features[column].name,
            scores=ablated.scores,
            deltas={name: score - whole.scores[name] for name, score in ablated.scores.items()},
            change=whole.change(ablated, plan.record.protocol.metric),
            curves=as_curves(plan.problem, ablated.curves),
        )


def _without(
    problem: Problem, column: int, learner: Learner, winners: list[Params], judge: Judge
) -> Judgement:
    rest = problem.with_columns([other for other in range(len(problem.n_levels)) if other != column])
    chosen = zip(winners, judge.splits, strict=True)
    return judge.judge(rest, [refit(rest, learner, params, split).predictions for params, split in chosen])

"""The whole search again inside each outer split, blind to the rows that will score its winner."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from knndt.parallel.workers import Workers
from knndt.records import Params
from knndt.records.study import Protocol, Trial
from knndt.resampling.folds import Split
from knndt.search.engine import Batch, Scorer, plan_batches
from knndt.search.learner import Learner
from knndt.search.loop import Budget, choose, tpe_search
from knndt.search.plan import StudyPlan
from knndt.search.problem import Problem

SPLITS_PER_WORKER = 4  # with fewer, whole searches would leave workers idle at the end


@dataclass(frozen=True, eq=False)
class InnerSearch:
    learner: Learner
    protocol: Protocol
    budget: Budget
    batches: list[Batch] | None  # None where TPE proposes afresh

    def winner(self, folds: list[Split], workers: Workers, advance: Callable[[int], None]) -> Params:
        scorer = Scorer(self.learner, folds, self.protocol.metric, workers, in_full=False)
        candidates = []
        for scored in scorer.score(self.batches) if self.batches else tpe_search(scorer, self.budget, ()):
            candidates += scored
            advance(len(scored))
        return candidates[choose(self.learner, candidates, self.protocol)].params


def inner_winners(
    plan: StudyPlan,
    trials: Sequence[Trial],
    splits: list[int],
    workers: Workers,
    advance: Callable[[int], None],
) -> Iterator[Params]:
    """The winner inside each of the outer `splits`. `advance` hears of every trial."""
    adaptive = plan.budget.sampler == "tpe" and len(trials) < plan.learner.space.size
    workable = [trial.params for trial in trials if trial.error is None]
    inner = InnerSearch(
        plan.learner,
        plan.record.protocol,
        replace(plan.budget, trials=len(trials)),
        None if adaptive else plan_batches(plan.learner, workable),
    )
    if len(splits) >= (2 if adaptive else SPLITS_PER_WORKER * workers.count):
        units = ((inner, plan.folds.inner[split]) for split in splits)
        for params in workers.map(_whole_search, units):
            advance(len(trials))
            yield params
    else:
        for split in splits:
            yield inner.winner(plan.folds.inner[split], workers, advance)


def _whole_search(problem: Problem, inner: InnerSearch, folds: list[Split]) -> Params:
    return inner.winner(folds, Workers(problem), lambda trials: None)

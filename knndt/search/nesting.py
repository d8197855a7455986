"""The whole search again inside each outer split, blind to the rows that will score its winner."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from knndt.parallel.workers import Workers
from knndt.records import Params
from knndt.records.study import Candidate, Protocol, Trial
from knndt.resampling.base import Split
from knndt.search.engine import Batch, Scorer, plan_batches
from knndt.search.learner import Learner
from knndt.search.loop import Budget, tpe_search
from knndt.search.plan import StudyPlan
from knndt.search.problem import Problem
from knndt.selection import SELECTIONS, finalists

SPLITS_PER_WORKER = 4  # with fewer, whole searches would leave workers idle at the end


class InnerResult(NamedTuple):
    winner: Params
    finalists: list[Candidate]


@dataclass(frozen=True, eq=False)
class InnerSearch:
    learner: Learner
    protocol: Protocol
    budget: Budget
    batches: list[Batch] | None  # None where TPE proposes afresh

    def run(self, folds: list[Split], workers: Workers, advance: Callable[[int], None]) -> InnerResult:
        scorer = Scorer(self.learner, folds, self.protocol.metric, workers, in_full=False)
        candidates = []
        for scored in scorer.score(self.batches) if self.batches else tpe_search(scorer, self.budget, ()):
            candidates += [one for one, _ in scored]
            advance(len(scored))
        criteria = self.learner.criteria(self.protocol)
        [winner] = SELECTIONS[self.protocol.selection].choose(candidates, criteria)
        return InnerResult(winner.params, finalists(candidates, criteria))


def inner_searches(
    plan: StudyPlan,
    trials: Sequence[Trial],
    splits: list[int],
    workers: Workers,
    advance: Callable[[int], None],
) -> Iterator[InnerResult]:
    """The search inside each of the outer `splits`. `advance` hears of every trial."""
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
        for result in workers.map(_whole_search, units):
            advance(len(trials))
            yield result
    else:
        for split in splits:
            yield inner.run(plan.folds.inner[split], workers, advance)


def _whole_search(problem: Problem, inner: InnerSearch, folds: list[Split]) -> InnerResult:
    return inner.run(folds, Workers(problem), lambda trials: None)

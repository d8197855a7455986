"""The logged search: the loop's outcomes as numbered trials, within the budget."""

import math
import time
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from knndt.parallel.workers import Workers
from knndt.records.study import Trial
from knndt.search.engine import Outcome, Scorer
from knndt.search.loop import Budget, search
from knndt.search.plan import StudyPlan
from knndt.selection import SELECTIONS, all_failed

FAILED_BATCHES_BEFORE_GIVING_UP = 20


def budget_is_spent(budget: Budget, trials: int, seconds: float) -> bool:
    return trials >= budget.trials or seconds >= (budget.timeout or math.inf)


def new_trials(plan: StudyPlan, earlier: Sequence[Trial], workers: Workers) -> Iterator[list[Trial]]:
    """Yield the trials that follow `earlier`, a batch at a time.

    Failures wait for the first success. So a search in which all fail stores nothing, and starts afresh once
    its cause is mended.
    """
    number, seconds = len(earlier), sum(trial.seconds for trial in earlier)
    if budget_is_spent(plan.budget, number, seconds):
        return
    metric = plan.record.protocol.metric
    scorer = Scorer(plan.learner, plan.folds.search, metric, workers, in_full=True)
    waiting: list[Outcome] = []
    clock = time.monotonic()
    for batches, scored in enumerate(
        search(scorer, plan.budget, [one.candidate(metric) for one in earlier]), 1
    ):
        waiting += scored
        if number == 0 and all(one.error for one, _ in waiting):
            if batches == FAILED_BATCHES_BEFORE_GIVING_UP:
                break
            continue
        taken, now = time.monotonic() - clock, datetime.now(UTC)
        clock += taken
        yield [_trial(one, number + place, taken / len(waiting), now) for place, one in enumerate(waiting)]
        number, seconds, waiting = number + len(waiting), seconds + taken, []
        if budget_is_spent(plan.budget, number, seconds):
            return
    if waiting:
        raise all_failed([one for one, _ in waiting])


def best_trial(plan: StudyPlan, trials: Sequence[Trial]) -> Trial:
    protocol = plan.record.protocol
    candidates = [trial.candidate(protocol.metric) for trial in trials]
    [winner] = SELECTIONS[protocol.selection].choose(candidates, plan.learner.criteria(protocol))
    return trials[candidates.index(winner)]


def _trial(outcome: Outcome, number: int, seconds: float, finished: datetime) -> Trial:
    (params, error, _, folds), details = outcome
    return Trial(
        number=number,
        params=params,
        error=error,
        fold_scores=folds,
        seconds=seconds,
        finished=finished,
        **details,
    )

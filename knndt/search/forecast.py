"""A rough estimate of a study's time, from one timed fit."""

import time

import numpy as np

from knndt.resampling.base import Split
from knndt.search.engine import plan_batches, score_unit
from knndt.search.loop import planned_batches
from knndt.search.plan import StudyPlan

TPE_SECONDS_PER_TRIAL = 0.002
WARM_UP_ROWS = 200
# Costs relative to the timed fit, which gets no help from a preparation that it shares.
LOGGED_FIT, INNER_FIT, REFIT = 1.2, 0.5, 0.6


def forecast(plan: StudyPlan) -> float:
    """Seconds on one core."""
    learner, folds, budget = plan.learner, plan.folds, plan.budget
    batches = planned_batches(learner, budget)
    some = batches or plan_batches(learner, [learner.space.draw(np.random.default_rng(0))])
    groups = [group for batch in some for group in batch]
    typical = groups[len(groups) // 2]
    fits, metrics = [typical], [plan.record.protocol.metric]

    def seconds_on(split: Split) -> float:
        start = time.thread_time()  # not the clock, which also counts whatever else is starting up
        score_unit(plan.problem, learner, fits, split, metrics, None)
        return time.thread_time() - start

    split = folds.search[0]
    sample = np.zeros_like(split.roles)
    for rows in (split.train[:WARM_UP_ROWS], split.test[:WARM_UP_ROWS]):
        sample[rows] = split.roles[rows]
    seconds_on(Split(sample))  # loads or compiles the kernels

    fit_seconds, searches = seconds_on(split), 1 + len(folds.inner)
    per_group = LOGGED_FIT * len(folds.search) + INNER_FIT * sum(map(len, folds.inner))
    n_groups = len(groups) if batches else min(budget.trials, learner.distinct_fits())
    searching = fit_seconds * n_groups * per_group
    searching += 0 if batches else TPE_SECONDS_PER_TRIAL * budget.trials * searches
    refits = len(folds.outer) * (1 + 1.5 * len(plan.problem.n_levels) * plan.record.ablation)
    return min(searching, (budget.timeout or np.inf) * searches) + REFIT * refits * fit_seconds

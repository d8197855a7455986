"""A rough estimate of a study's time, from one timed fit."""

import time

import numpy as np

from knndt.search.engine import plan_batches, score_unit
from knndt.search.folds import Split
from knndt.search.loop import planned_batches
from knndt.search.plan import StudyPlan

TPE_SECONDS_PER_TRIAL = 0.003
WARM_UP_ROWS = 200


def forecast_seconds(plan: StudyPlan, cores: int) -> float:
    learner, folds, budget = plan.learner, plan.folds, plan.budget
    batches = planned_batches(learner, budget)
    groups = [
        group
        for batch in batches or plan_batches(learner, [learner.space.draw(np.random.default_rng(0))])
        for group in batch
    ]
    typical = groups[len(groups) // 2]

    def seconds_on(split: Split) -> float:
        start = time.thread_time()  # not the clock, which also counts whatever else is starting up
        score_unit(
            plan.problem,
            learner,
            [(typical.members[-1], typical.settings)],
            split,
            [plan.record.protocol.metric],
            None,
        )
        return time.thread_time() - start

    split = folds.search[0]
    sample = np.zeros_like(split.roles)
    for rows in (split.train[:WARM_UP_ROWS], split.test[:WARM_UP_ROWS]):
        sample[rows] = split.roles[rows]
    seconds_on(Split(sample))  # loads or compiles the kernels

    fits_per_fold = len(groups) if batches else budget.trials
    inner_folds = sum(map(len, folds.inner))
    refits = len(folds.outer) * (1 + 2 * len(plan.problem.n_levels) * plan.record.config["ablation"])
    fitting = (
        seconds_on(split) * (fits_per_fold * (1.5 * len(folds.search) + 0.7 * inner_folds) + refits) / cores
    )
    proposing = 0 if batches else TPE_SECONDS_PER_TRIAL * budget.trials * (1 + len(folds.inner))
    return min(fitting + proposing, (budget.timeout or np.inf) * (1 + len(folds.inner)))

"""Refits what was chosen for each outer split, and scores it and the baseline on the held-out rows."""

import time
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from knndt.analysis.intervals import estimate, score_estimate
from knndt.analysis.judging import Judge, Judgement, pooled
from knndt.errors import RunError
from knndt.parallel.workers import Workers
from knndt.records import Params
from knndt.records.results import Estimate, HeldOut
from knndt.records.study import Protocol
from knndt.resampling.folds import Split
from knndt.search.learner import Learner
from knndt.search.plan import StudyPlan
from knndt.search.problem import Problem


@dataclass(frozen=True, eq=False)
class Headline:
    protocol: Protocol
    outer_params: list[Params]
    model: Judgement
    baseline: Judgement
    held_out: HeldOut
    positive: int
    fit_seconds: float
    predict_seconds: float

    def estimates(self) -> dict[str, Estimate]:
        scores, samples = self.model.scores, self.model.samples
        return {
            name: score_estimate(name, scores[name], samples[name], self.protocol, self._cases(name))
            for name in scores
        }

    def _cases(self, metric: str) -> int:
        """The held-out rows that a score rests on."""
        truth = self.held_out.truth[np.unique(self.held_out.rows, return_index=True)[1]]
        if self.positive < 0 or metric in ("accuracy", "brier"):
            return len(truth)
        positives = int((truth == self.positive).sum())
        negatives = len(truth) - positives
        return {"recall": positives, "specificity": negatives}.get(metric, min(positives, negatives))

    def change(self, start: Judgement, end: Judgement) -> Estimate:
        """The objective's paired change."""
        metric = self.protocol.metric
        samples = end.samples[metric] - start.samples[metric]
        return estimate(end.scores[metric] - start.scores[metric], samples, self.protocol)


class RefitError(RunError):
    pass


class Refit(NamedTuple):
    judgement: Judgement
    predictions: np.ndarray
    fit_seconds: float
    predict_seconds: float


def assess(plan: StudyPlan, outer_params: list[Params], workers: Workers) -> Headline:
    problem, splits = plan.problem, plan.folds.outer
    judge = Judge.of(plan, every_interval=True)
    units = ((plan.learner, params, split, judge) for params, split in zip(outer_params, splits, strict=True))
    refits = list(workers.map(refit, units))
    judge = Judge.of(plan, every_interval=False)
    rows = np.concatenate([split.test for split in splits])
    predictions = np.concatenate([one.predictions for one in refits])
    return Headline(
        protocol=plan.record.protocol,
        outer_params=outer_params,
        model=pooled([one.judgement for one in refits]),
        baseline=pooled([_baseline(problem, split, judge) for split in splits]),
        held_out=HeldOut(
            rows=rows,
            split=np.repeat(np.arange(len(splits)), [len(split.test) for split in splits]),
            truth=problem.target[rows],
            predictions=predictions,
            decisions=predictions.argmax(axis=1) if problem.n_classes else predictions[:, 0],
        ),
        positive=problem.positive,
        # Medians, as the first fit may also load a kernel.
        fit_seconds=float(np.median([one.fit_seconds for one in refits])),
        predict_seconds=float(np.median([one.predict_seconds for one in refits])),
    )


def refit(problem: Problem, learner: Learner, params: Params, split: Split, judge: Judge) -> Refit:
    test, start = split.test, time.perf_counter()
    try:
        fitted = learner.fit_one(problem, split.train, params)
        middle = time.perf_counter()
        predictions = fitted.predict(problem.features[test])
    except MemoryError:
        raise
    except Exception as error:
        raise RefitError(
            f"The winner {params} failed when refitted: {type(error).__name__}: {error}"
        ) from error
    end = time.perf_counter()
    return Refit(
        judge.judge(problem, predictions, problem.target[test]), predictions, middle - start, end - middle
    )


def _baseline(problem: Problem, split: Split, judge: Judge) -> Judgement:
    """Answers every row with the training rows' class shares, or their mean."""
    known, truth = problem.target[split.train], problem.target[split.test]
    answer = (
        np.bincount(known, minlength=problem.n_classes) / len(known) if problem.n_classes else [known.mean()]
    )
    return judge.judge(problem, np.tile(answer, (len(truth), 1)), truth)

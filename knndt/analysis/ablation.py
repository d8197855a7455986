"""What the model loses without some columns. What was chosen for each outer split is refitted on the rest."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache, partial
from itertools import zip_longest
from typing import Any

import numpy as np

from knndt.analysis.headline import HeldOutScorer, SplitScores, refit
from knndt.metric_names import METRICS
from knndt.models.base import TrainingRows
from knndt.models.encoding import Encoder
from knndt.models.forest import importances
from knndt.models.predictions import Predictions
from knndt.parallel.workers import Workers
from knndt.records import MEMBERS, Params, Scores
from knndt.records.checks import Panel
from knndt.records.results import Ablation, Estimate, HeldOut
from knndt.resampling.base import Split
from knndt.search.learner import Learner
from knndt.search.metrics import as_curves
from knndt.search.plan import StudyPlan
from knndt.search.problem import Problem
from knndt.steps.select import without_selection

COUNTS = (1, 2, 3, 5, 8, 13, 21, 34, 55, 100, 300, 1000)


@dataclass(frozen=True, eq=False)
class Ablator:
    plan: StudyPlan
    winners: list[Params]  # of the first outer splits, which are those that are refitted
    held: HeldOut
    headline: Scores
    workers: Workers

    def each_column(self, columns: list[int], used: Sequence[set[int] | None]) -> Iterator[Ablation]:
        """A split's model is not refitted without a column that it never `used`."""
        names = [column.name for column in self.plan.record.data.features]
        unchanged = {
            column: [
                own if its is not None and column not in its else None
                for own, its in zip(self._predictions, used, strict=False)
            ]
            for column in columns
        }
        mattering = [column for column in columns if any(own is None for own in unchanged[column])]
        units = (
            ([rest] * len(self.winners), self.plan.learner, self.winners, self._scorer, unchanged[column])
            for column in mattering
            for rest in [[*range(column), *range(column + 1, len(names))]]
        )
        refitted, no_change = self.workers.map(_on, units), cache(partial(self._changes, self._whole))
        for column in columns:
            changes = self._changes(next(refitted)) if column in mattering else no_change()
            yield Ablation(feature=names[column], **changes)

    def panels(self, panels: Mapping[str, list[int]]) -> list[Panel]:
        features = self.plan.record.data.features
        return [
            Panel(
                feature=name,
                columns=[features[place].name for place in kept],
                estimates=own.estimates(),
                **self._changes(own),
            )
            for (name, kept), own in zip(panels.items(), self._refitted(panels.values()), strict=True)
        ]

    def by_count(self) -> dict[int, dict[str, Estimate]]:
        """With the few columns that each split's own training rows rank highest, so that no choice leaks."""
        plan, width = self.plan, len(self.plan.problem.n_levels)
        orders = list(
            self.workers.map(_ranked, ((split, plan.learner.seed) for split in self._scorer.splits))
        )
        winners = [without_selection(params) for params in self.winners]
        counts = [*(count for count in COUNTS if count < width), width]
        units = (
            ([sorted(order[:count]) for order in orders], plan.learner, winners, self._scorer)
            for count in counts
        )
        return {
            count: own.estimates() for count, own in zip(counts, self.workers.map(_on, units), strict=True)
        }

    @cached_property
    def _scorer(self) -> HeldOutScorer:
        return replace(HeldOutScorer.of(self.plan), splits=self.plan.folds.outer[: len(self.winners)])

    @cached_property
    def _predictions(self) -> list[Predictions]:
        splits = (self.held.split == place for place in range(len(self.winners)))
        return [Predictions(self.held.predictions[rows], self.held.decisions[rows]) for rows in splits]

    @cached_property
    def _whole(self) -> SplitScores:
        return self._scorer.score(self.plan.problem, self._predictions)

    def _refitted(self, kept: Iterable[list[int]]) -> Iterator[SplitScores]:
        units = (([own] * len(self.winners), self.plan.learner, self.winners, self._scorer) for own in kept)
        return self.workers.map(_on, units)

    def _changes(self, ablated: SplitScores) -> dict[str, Any]:
        whole, scores = self._whole, {}
        for name in self.headline:
            # Moved by as much as these splits differ from all, so that it can be read beside the headline.
            moved = ablated.scores[name] + (self.headline[name] - whole.scores[name])
            scores[name] = float(np.clip(moved, METRICS[name].low, METRICS[name].high))
        return {
            "scores": scores,
            "deltas": {name: ablated.scores[name] - whole.scores[name] for name in scores},
            "change": whole.change(ablated, self.plan.record.protocol.metric),
            "curves": as_curves(self.plan.problem, ablated.curves),
        }


def winners_to_refit(plan: StudyPlan, outer_params: list[Params]) -> list[Params]:
    """For many refits: those of the first repeat alone, if a winner is slow to fit."""
    is_slow = any(MEMBERS in params or plan.declared.family.is_slow(params) for params in outer_params)
    return outer_params[: plan.record.protocol.folds] if is_slow else outer_params


def _on(
    problem: Problem,
    columns: Sequence[list[int]],
    learner: Learner,
    winners: list[Params],
    scorer: HeldOutScorer,
    known: Sequence[Predictions | None] = (),
) -> SplitScores:
    """`columns` has a list for each split. A split whose predictions are `known` is not refitted."""
    narrowed = lru_cache(1)(lambda kept: problem.with_columns(list(kept)))
    predictions = [
        ready or refit(narrowed(tuple(kept)), learner, params, split).predictions
        for kept, params, split, ready in zip_longest(columns, winners, scorer.splits, known)
    ]
    return scorer.score(problem, predictions)


def _ranked(problem: Problem, split: Split, seed: int) -> list[int]:
    rows = problem.training(split.train).rows
    encoder = Encoder(problem.n_levels).fit(rows.X)
    worth = importances(TrainingRows(encoder.transform(rows.X), rows.y, rows.n_classes), seed)
    return np.argsort(-np.bincount(encoder.sources_, worth), kind="stable").tolist()

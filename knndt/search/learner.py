"""One model of a config: how its params become a recipe. It is plain data, which travels to workers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from knndt.errors import unknown
from knndt.models.base import Settings
from knndt.records import MEMBERS, Params, Task
from knndt.records.study import Protocol
from knndt.resampling.base import Split
from knndt.search.lookup import find_step
from knndt.search.preparation import NamedSteps, Prepared, cross_fitting_folds
from knndt.search.problem import Problem
from knndt.search.recipe import Recipe, RegressionRecipe
from knndt.search.space import Space, extremes, identity
from knndt.selection import Criteria
from knndt.steps.base import Context

CALIBRATION_FOLDS = 3


class StepUse(NamedTuple):
    reference: str  # a built-in name or module:attribute
    after: bool
    unset: Params  # its settings, with the value that each has where it is not searched
    shadowed: Params  # those that the estimator has too: they go to the estimator


@dataclass(frozen=True, eq=False)
class Learner:
    reference: str  # a built-in family's name, or module:attribute
    estimator_class: Any
    task: Task
    labels: list[str]  # estimators see a class as its place in this list
    steps: list[StepUse]  # in order
    space: Space
    fixed: Params  # for what the space leaves out
    seed: int
    shared_params: tuple[str, ...] | None  # the estimator's free parameters; None if it shares no fits
    simpler_when: dict[str, int]  # +1 where a larger value makes a simpler model, else -1; weightiest first
    own_code: bool  # none of it keeps threads, so it can run in a fork

    @cached_property
    def ending_params(self) -> tuple[str, ...]:
        """The searched settings of the steps after the model."""
        later = (name for step in self.steps if step.after for name in step.unset)
        return tuple(name for name in later if name in self.space.dimensions)

    @cached_property
    def free_params(self) -> tuple[str, ...]:
        """One fit serves all their values."""
        return (*(self.shared_params or ()), *self.ending_params)

    def estimator(self, params: Params) -> Any:
        of_steps = {name for step in self.steps for name in step.unset}
        own = {name: value for name, value in (self.fixed | params).items() if name not in of_steps}
        if isinstance(weights := own.get("class_weight"), dict):
            if unknown_labels := weights.keys() - set(self.labels):
                raise unknown("class in class_weight:", min(unknown_labels), self.labels)
            own["class_weight"] = {self.labels.index(label): weight for label, weight in weights.items()}
        estimator = self.estimator_class(**own)
        if self.task == "regression" or hasattr(estimator, "predict_proba"):
            return estimator
        from sklearn.calibration import CalibratedClassifierCV  # slow to import, and seldom needed

        return CalibratedClassifierCV(estimator, cv=CALIBRATION_FOLDS, ensemble=False)

    def context(self, problem: Problem, decides: bool = True) -> Context:
        return Context(
            self.task, problem.n_levels, problem.positive, self.seed, not problem.needs_encoding, decides
        )

    def built_steps(self, params: Params, context: Context, *, after: bool) -> NamedSteps:
        chosen, built = self.fixed | params, []
        for use in (step for step in self.steps if step.after == after):
            settings = {name: chosen.get(name, unset) for name, unset in use.unset.items()}
            step = find_step(use.reference).build(context, **settings, **use.shadowed)
            built.append((f"{use.reference} {settings}", step))
        return [(name, step) for name, step in built if step is not None]

    def recipe(self, params: Params, context: Context) -> Recipe:
        """With MEMBERS among `params`, their mean goes through the first one's later steps."""
        kind, members = Recipe if self.labels else RegressionRecipe, params.get(MEMBERS, [params])
        parts = [
            kind(self.built_steps(own, context, after=False), self.estimator(own), (), len(self.labels))
            for own in members
        ]
        recipe = kind((), parts, (), len(self.labels)) if MEMBERS in params else parts[0]
        recipe.after = self.built_steps(members[0], context, after=True)
        return recipe

    def fit_group(
        self, start: Prepared, members: Sequence[Params], settings: Settings, context: Context
    ) -> Recipe:
        """One fit for configurations that differ in free parameters alone."""
        recipe, endings = self.recipe(members[0], context), None
        if self.ending_params:
            endings = [self.built_steps(params, context, after=True) for params in members]
        elif recipe.after and settings:
            endings = [recipe.after] * len(next(iter(settings.values())))
        return recipe.fit_shared(start, settings, endings)

    def fit_one(self, problem: Problem, rows: np.ndarray, params: Params, decides: bool = True) -> Recipe:
        return self.recipe(params, self.context(problem, decides)).fit_shared(problem.training(rows))

    def smallest_training_set(self, problem: Problem, splits: Sequence[Split]) -> int:
        """A step that learns from the model's predictions has it fitted on parts of the training rows too."""
        names, context = self.ending_params, self.context(problem)
        settings = product(*(extremes(self.space.dimensions[name]) for name in names))
        endings = (
            self.built_steps(dict(zip(names, own, strict=True)), context, after=True) for own in settings
        )
        if not any(hasattr(step, "fit") for ending in endings for _, step in ending):
            return min(len(split.train) for split in splits)
        parts = (
            cross_fitting_folds(problem.target[split.train], problem.n_classes, problem.groups[split.train])
            for split in splits
        )
        return min(len(folds) - int(np.bincount(folds).max()) for folds in parts)

    def preparation(self, params: Params) -> str:
        """Equal for configurations whose estimators get the same rows."""
        chosen = self.fixed | params
        return repr([chosen.get(name) for step in self.steps if not step.after for name in step.unset])

    def fit_identity(self, params: Params) -> str:
        """Equal for configurations that one fit serves."""
        free = self.free_params
        return identity({name: value for name, value in params.items() if name not in free})

    def settings(self, members: Sequence[Params]) -> Settings:
        """The free parameters of configurations that share a fit, as an estimator takes them."""
        if not self.shared_params:
            return {}
        unset = self.estimator(members[0])
        return {
            name: np.array([params.get(name, getattr(unset, name)) for params in members])
            for name in self.shared_params
        }

    def distinct_fits(self) -> float:
        """How many fits serve the whole space, on one fold."""
        return self.space.without(self.free_params).size

    def criteria(self, protocol: Protocol) -> Criteria:
        return Criteria(protocol, self._simplicity, self.space.position, self.fit_identity)

    def _simplicity(self, params: Params) -> list[float]:
        known = [(sign, params[name]) for name, sign in self.simpler_when.items() if name in params]
        return [-sign * (value if isinstance(value, int | float) else np.inf) for sign, value in known]

"""A space and its trials in Optuna's terms."""

import json
import math
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from knndt.metric_names import METRICS
from knndt.records import Params
from knndt.records.study import Dimension
from knndt.search.space import Space, bounds, extremes, is_whole, value_at


class OptunaSpace:
    def __init__(self, space: Space) -> None:
        self.space = space
        self.distributions = {name: _distribution(own) for name, own in space.dimensions.items()}

    def trial(self, params: Params, value: float, attributes: dict[str, Any] | None = None) -> FrozenTrial:
        """A finished trial; a failed one where `value` is NaN."""
        failed = math.isnan(value)
        return optuna.trial.create_trial(
            state=TrialState.FAIL if failed else TrialState.COMPLETE,
            value=None if failed else value,
            params={name: _primitive(own) for name, own in params.items()},
            distributions={name: self.distributions[name] for name in params},
            user_attrs=attributes,
        )

    def params(self, suggested: dict[str, Any]) -> Params:
        dimensions = self.space.dimensions
        return self.space.configuration(_ours(dimensions[name], suggested[name]) for name in dimensions)


def open_study(metric: str, name: str, storage: optuna.storages.BaseStorage | None = None) -> optuna.Study:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        direction = StudyDirection.MINIMIZE if METRICS[metric].lower_is_better else StudyDirection.MAXIMIZE
        return optuna.create_study(study_name=name, storage=storage, direction=direction)
    finally:
        optuna.logging.set_verbosity(verbosity)


def _primitive(value: Any) -> Any:
    return json.dumps(value) if isinstance(value, list | dict) else value


def _distribution(dimension: Dimension) -> BaseDistribution:
    if dimension.choices is not None:
        return CategoricalDistribution([_primitive(choice) for choice in dimension.choices])
    low, high = extremes(dimension)
    if is_whole(dimension):
        return IntDistribution(low, high, dimension.log, int(dimension.step or 1))
    return FloatDistribution(low, high, dimension.log, dimension.step)


def _ours(dimension: Dimension, suggested: Any) -> Any:
    if dimension.choices is not None:
        return next(choice for choice in dimension.choices if _primitive(choice) == suggested)
    if dimension.step:
        return value_at(dimension, round((suggested - bounds(dimension)[0]) / dimension.step))
    return suggested

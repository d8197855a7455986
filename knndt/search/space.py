"""A model's search space: the values that each setting can take."""

import json
import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from types import FunctionType
from typing import Any

import numpy as np

from knndt.errors import UserError, unknown
from knndt.models.extensions import reference_to
from knndt.records import Params
from knndt.records.study import Dimension

RANGE_KEYS = ("low", "high", "step", "log")
LARGEST = 1e100


def parse_dimension(where: str, given: Any, default: Dimension | None) -> Dimension:
    """A range (whose missing ends come from `default`), a list of choices, or one value."""
    if not isinstance(given, Mapping):
        choices = list(given) if isinstance(given, list | tuple | range | np.ndarray) else [given]
        try:
            plain = {json.dumps(choice, default=_plain): None for choice in choices}
        except TypeError:
            raise UserError(
                f"{where} takes numbers, text, true, false or null. Name a function as 'module:attribute'."
            ) from None
        if not plain:
            raise UserError(f"{where} has no choices. Give at least one.")
        return Dimension(choices=[json.loads(choice) for choice in plain])

    for key in given:
        if key not in RANGE_KEYS:
            raise unknown(f"{where} key", key, RANGE_KEYS)
    fields: dict[str, Any] = _ends(default) | dict(given)
    asked: list[Any] = [fields.get(key) for key in RANGE_KEYS]
    low, high, step, log = asked
    if not (is_number(low) and is_number(high) and (step is None or is_number(step))):
        raise UserError(
            f"{where} needs numbers for its range, such as {{low: 1, high: 20}}; got {dict(given)}."
        )
    if low > high:
        raise UserError(f"{where} has low {low} above high {high}.")
    if step is not None and step <= 0:
        raise UserError(f"{where} needs a step above 0; got {step}.")
    if log and (low <= 0 or step is not None):
        raise UserError(f"{where} is a log range, so it needs a low above 0 and no step.")
    return Dimension(low=low, high=high, step=step, log=bool(log))


def _ends(default: Dimension | None) -> dict[str, Any]:
    ends = [] if default is None else default.choices or bounds(default)
    return {"low": min(ends), "high": max(ends)} if ends and all(map(is_number, ends)) else {}


def _plain(value: Any) -> Any:
    """A NumPy scalar's value, or the name of a function that can be found again by it."""
    if isinstance(value, FunctionType) and "<" not in value.__qualname__:
        return reference_to(value)
    return np.generic.item(value)


def is_number(value: Any) -> Any:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < LARGEST


def bounds(dimension: Dimension) -> tuple[Any, Any]:
    return dimension.low, dimension.high


def is_whole(dimension: Dimension) -> bool:
    return all(isinstance(end, int) for end in (*bounds(dimension), dimension.step or 1))


def count(dimension: Dimension) -> float:
    """How many values there are; infinite for a range of floats without a step."""
    if dimension.choices is not None:
        return len(dimension.choices)
    low, high = bounds(dimension)
    if is_whole(dimension) or dimension.step or low == high:
        return math.floor((high - low) / (dimension.step or 1) + 1e-9) + 1
    return math.inf


def value_at(dimension: Dimension, place: int) -> Any:
    if dimension.choices is not None:
        return dimension.choices[place]
    value = bounds(dimension)[0] + place * (dimension.step or 1)
    return value if is_whole(dimension) else float(f"{value:.12g}")


def values(dimension: Dimension) -> list[Any]:
    return [value_at(dimension, place) for place in range(int(count(dimension)))]


def extremes(dimension: Dimension) -> list[Any]:
    """The values that, if valid, show that all are."""
    if dimension.choices is not None:
        return dimension.choices
    if count(dimension) == math.inf:
        return [float(end) for end in bounds(dimension)]
    return [value_at(dimension, 0), value_at(dimension, int(count(dimension)) - 1)]


def draw(dimension: Dimension, random: np.random.Generator) -> Any:
    low, high = bounds(dimension)
    if dimension.log and is_whole(dimension):
        return min(max(round(math.exp(random.uniform(math.log(low - 0.5), math.log(high + 0.5)))), low), high)
    if dimension.log:
        return min(max(math.exp(random.uniform(math.log(low), math.log(high))), low), high)
    if count(dimension) == math.inf:
        return random.uniform(low, high)
    return value_at(dimension, int(random.random() * count(dimension)))


def identity(params: Params) -> str:
    """Equal for equal configurations, and hashable."""
    return repr(params)


@dataclass(frozen=True, eq=False)
class Space:
    dimensions: dict[str, Dimension]
    # The settings that matter only when another has one of some values.
    conditions: dict[str, tuple[str, list[Any]]] = field(default_factory=dict)
    # If any: the only values that some settings, the same in each, may take together.
    combinations: list[Params] = field(default_factory=list)

    @cached_property
    def size(self) -> float:
        linked = {parent for parent, _ in self.conditions.values()}.union(*self.combinations)
        free = {name: count(own) for name, own in self.dimensions.items() if name not in linked}
        each = product(*(values(self.dimensions[name]) for name in linked))
        cases = (dict(zip(linked, chosen, strict=True)) for chosen in each)
        return sum(
            math.prod(number for name, number in free.items() if self._matters(name, case))
            for case in cases
            if self._is_allowed(case)
        )

    def configuration(self, chosen: Iterable[Any]) -> Params:
        """The nearest allowed params to one value of each dimension, less those that do not matter."""
        params = dict(zip(self.dimensions, chosen, strict=True))
        if not self._is_allowed(params):
            params |= self._nearest_combination(tuple(params[name] for name in self.combinations[0]))
        if not self.conditions:
            return params
        return {name: value for name, value in params.items() if self._matters(name, params)}

    def _nearest_combination(self, wanted: tuple[Any, ...]) -> Params:
        """The first that agrees on the earliest settings."""
        names, left = list(self.combinations[0]), self.combinations
        for name, value in zip(names, wanted, strict=True):
            left = [own for own in left if own[name] == value] or left
        return left[0]

    def without(self, names: Collection[str]) -> "Space":
        return Space(
            {name: own for name, own in self.dimensions.items() if name not in names},
            {name: own for name, own in self.conditions.items() if name not in names and own[0] not in names},
            projected(self.combinations, names),
        )

    def _is_allowed(self, params: Params) -> bool:
        if not self.combinations:
            return True
        return tuple(params[name] for name in self.combinations[0]) in self._allowed

    @cached_property
    def _allowed(self) -> set[tuple[Any, ...]]:
        return {tuple(own[name] for name in self.combinations[0]) for own in self.combinations}

    def _matters(self, name: str, params: Params) -> bool:
        return name not in self.conditions or params[self.conditions[name][0]] in self.conditions[name][1]

    def grid(self) -> list[Params]:
        each = product(*map(values, self.dimensions.values()))
        allowed = (own for own in each if self._is_allowed(dict(zip(self.dimensions, own, strict=True))))
        return distinct(map(self.configuration, allowed))

    def draw(self, random: np.random.Generator, kept: Params | None = None) -> Params:
        kept = kept or {}
        return self.configuration(
            kept[name] if name in kept else draw(dimension, random)
            for name, dimension in self.dimensions.items()
        )

    def position(self, params: Params) -> list[float]:
        """A sort key in the order of the grid."""
        return [
            choices.index(value) if (choices := self.dimensions[name].choices) else value
            for name, value in params.items()
        ]


def projected(combinations: list[Params], without: Collection[str]) -> list[Params]:
    rest = distinct({name: own[name] for name in own if name not in without} for own in combinations)
    return [own for own in rest if len(own) > 1]


def distinct(configurations: Iterable[Params]) -> list[Params]:
    return list({identity(params): params for params in configurations}.values())

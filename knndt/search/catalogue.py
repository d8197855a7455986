"""From a model's section of the config to a checked Learner."""

import inspect
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from sklearn.base import is_classifier, is_regressor

from knndt.config.schema import Config
from knndt.errors import UserError, listing, series, unknown
from knndt.families import FAMILIES
from knndt.families.base import Family
from knndt.models.extensions import is_reference
from knndt.parameters import Parameter
from knndt.records import Params
from knndt.records.data import DataSummary
from knndt.records.study import Dimension
from knndt.search.learner import Learner, StepUse
from knndt.search.lookup import find_family, find_step
from knndt.search.recipe import shares_fits
from knndt.search.space import Space, extremes, parse_dimension, projected, values
from knndt.steps import STEPS
from knndt.steps.base import Context, Step
from knndt.steps.decide import RULE


@dataclass(frozen=True, eq=False)
class Declared:
    """A model's family and steps."""

    reference: str
    family: Family
    steps: dict[str, Step]  # in order

    @classmethod
    def of(cls, reference: str, family: Family, own_steps: list[str]) -> "Declared":
        found = {name: find_step(name) for name in (*STEPS, *family.steps, *own_steps)}
        return cls(reference, family, dict(sorted(found.items(), key=lambda item: item[1].order)))

    @classmethod
    def in_section(cls, name: str, section: dict[str, Any]) -> "Declared":
        """Takes `estimator` and `steps` out of the section."""
        reference = str(section.pop("estimator", name))
        family = find_family(reference, f"models.{name}")
        if any(
            "steps" in inspect.signature(own).parameters
            for own in (family.classifier, family.regressor)
            if own
        ):
            return cls.of(reference, family, [])  # a pipeline's own argument
        steps = section.pop("steps", None) or []
        return cls.of(reference, family, list(map(str, steps if isinstance(steps, list) else [steps])))

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        """The family's first. It may give a step's parameter a default."""
        own = {parameter.name: parameter for parameter in self.family.parameters}
        for parameter in (parameter for step in self.steps.values() for parameter in step.parameters):
            own[parameter.name] = replace(parameter, default=own.get(parameter.name, parameter).default)
        return own

    @property
    def own_steps(self) -> list[str]:
        return [name for name in self.steps if name not in STEPS and name not in self.family.steps]


def make_learner(
    name: str, declared: Declared, section: dict[str, Any], config: Config, data: DataSummary
) -> Learner:
    family, where = declared.family, f"models.{name}"
    estimator_class = family.classifier if data.task == "classification" else family.regressor
    if estimator_class is None:
        raise _wrong_task(where, declared.reference, data.task)
    fixed: Params = {
        "imputer": "regression" if config.data.missing == "regression" else "median",
        **family.fixed,
    }
    arguments = set(inspect.signature(estimator_class).parameters) - {"imputer", "scaler"}
    if "random_state" in arguments:
        fixed["random_state"] = config.seed
    if config.threshold is not None:
        fixed[RULE] = _threshold_rule(config, data)
    steps = [_use(reference, step, arguments) for reference, step in declared.steps.items()]
    accepted = sorted(arguments.union(*(step.unset for step in steps)) - {RULE, *family.refused})
    if isinstance(config.data.missing, list):
        section = {"imputer": config.data.missing} | section
    shadowed = {key for step in steps for key in step.shadowed}
    parameters = {key: own for key, own in declared.parameters.items() if key not in shadowed}
    parameters |= {own.name: own for own in family.parameters if own.name in shadowed}
    for key in (*section, *(own.name for own in family.parameters)):
        if key not in accepted:
            raise unknown(f"setting of model {name}:", key, accepted)
    shared = shares_fits(estimator_class)
    learner = Learner(
        reference=declared.reference,
        estimator_class=estimator_class,
        task=data.task,
        labels=list(data.classes),
        steps=steps,
        space=_space(where, family, parameters, section, data),
        fixed=fixed,
        seed=config.seed,
        shared_params=estimator_class.free_params if shared else None,  # type: ignore[attr-defined]
        simpler_when={key: own.simpler for key, own in parameters.items() if own.simpler},
        own_code=(shared or declared.reference in FAMILIES) and not any(map(is_reference, declared.steps)),
    )
    _check_values(where, learner, parameters)
    return learner


def _threshold_rule(config: Config, data: DataSummary) -> Any:
    if data.positive is None:
        has = f"{len(data.classes)} classes" if data.classes else "numbers"
        raise UserError(f"A threshold needs a target with two classes, and '{data.target}' holds {has}.")
    if data.positive_is_guess:
        raise UserError(
            f"A threshold depends on which class is positive. "
            f"Name it with --positive: {listing(data.classes)}."
        )
    return config.threshold_rule


def _use(reference: str, step: Step, arguments: set[str]) -> StepUse:
    unset = {own.name: own.unset for own in step.parameters if own.name not in arguments}
    shadowed = {own.name: own.unset for own in step.parameters if own.name in arguments}
    return StepUse(reference, step.after, unset, shadowed)


def _space(
    where: str, family: Family, parameters: dict[str, Parameter], section: dict[str, Any], data: DataSummary
) -> Space:
    defaults = {
        key: parse_dimension(
            f"The default of {key}", own.default(data) if callable(own.default) else own.default, None
        )
        for key, own in parameters.items()
        if own.default is not None
    }
    narrowed = any(own.name in section for own in family.parameters if not own.optional)
    dimensions = {key: own for key, own in defaults.items() if not (narrowed and parameters[key].optional)}
    # Sorted, so that the order in which they were typed decides nothing.
    for key, given in sorted(section.items(), key=lambda item: item[0]):
        dimensions[key] = parse_dimension(f"{where}.{key}", given, defaults.get(key))
    conditions = {}
    for key, (parent, needed) in ((key, own.only_with) for key, own in parameters.items() if own.only_with):
        if key not in dimensions:
            continue
        if parent in dimensions and any(value in needed for value in extremes(dimensions[parent])):
            conditions[key] = parent, list(needed)
            if key in defaults:
                dimensions[key] = dimensions.pop(key)  # it reads better after its parent
        elif key in section:
            raise UserError(
                f"{where}.{key} needs {series(list(map(str, needed)), 'or')} among {where}.{parent}."
            )
        else:
            del dimensions[key]
    return Space(
        dimensions, conditions, projected(family.combinations(data), section) if family.combinations else []
    )


def capped(learner: Learner, declared: Declared, rows: int) -> tuple[Learner, list[str]]:
    """Leave out the values that need more than `rows`, the size of the smallest training set."""
    dimensions, notes = dict(learner.space.dimensions), []
    for name, parameter in declared.parameters.items():
        own = dimensions.get(name)
        if own is None or not parameter.at_most_rows or max(extremes(own)) <= rows:
            continue
        label = parameter.label or name
        if min(extremes(own)) > rows:
            raise UserError(
                f"{label} must be at most {rows}, the smallest training fold; got {min(extremes(own))}."
            )
        dimensions[name] = _at_most(own, rows)
        notes.append(f"{label} is capped at {rows}, the size of the smallest training fold.")
    possible = [
        own
        for own in learner.space.combinations
        if all(own[name] in values(dimensions[name]) for name in own)
    ]
    return replace(learner, space=Space(dimensions, learner.space.conditions, possible)), notes


def _at_most(dimension: Dimension, most: int) -> Dimension:
    kept = (
        {"choices": [each for each in dimension.choices if each <= most]}
        if dimension.choices
        else {"high": most}
    )
    return dimension.model_copy(update=kept)


def _check_values(where: str, learner: Learner, parameters: dict[str, Parameter]) -> None:
    """Refuse a bad value before any work. A foreign estimator's own values show as failed trials."""
    ends = {key: extremes(dimension) for key, dimension in learner.space.dimensions.items()}
    for key, own in ends.items():
        if key in parameters:
            parameters[key].check(where, own)
    first: Params = {key: own[0] for key, own in ends.items()}
    try:
        estimator = learner.estimator(first)
    except TypeError as error:
        raise UserError(f"{where}: cannot build {learner.reference}: {error}.") from None
    inner = estimator if type(estimator) is learner.estimator_class else estimator.estimator
    if not (is_classifier if learner.task == "classification" else is_regressor)(inner):
        raise _wrong_task(where, learner.reference, learner.task)
    context = Context(learner.task, (), -1, learner.seed, only_numbers=False)
    for key in ends.keys() & learner.ending_params:
        for value in ends[key]:
            learner.built_steps(first | {key: value}, context, after=True)
    if hasattr(estimator, "check_params"):
        for key, own in ends.items():
            for value in own:
                try:
                    learner.estimator(first | {key: value}).check_params()
                except UserError as error:
                    raise UserError(f"{where}: {error}") from None


def _wrong_task(where: str, reference: str, task: str) -> UserError:
    return UserError(f"{where}: {reference} does not do {task}, which this target needs.")

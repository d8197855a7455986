"""Finds a family or a step by its built-in name, or as `module:attribute`."""

import inspect
from functools import cache
from typing import Any

from knndt.errors import UserError, unknown
from knndt.families import FAMILIES
from knndt.families.base import Family
from knndt.models.extensions import is_reference, resolve
from knndt.steps import STEPS
from knndt.steps.base import Step

_built_in = cache(resolve)  # a user's own is looked up each time, since a notebook may define it again


def find_family(reference: str, where: str) -> Family:
    """A bare estimator class is a family that declares nothing."""
    if reference not in FAMILIES and not is_reference(reference):
        problem = unknown("model", reference, FAMILIES)
        raise UserError(f"{problem} Any other needs `estimator: module:Class` under {where}.")
    found = resolve(FAMILIES.get(reference, reference))
    if isinstance(found, Family):
        return found
    if not _is_class_with(found, "fit", "get_params"):
        raise UserError(
            f"{where}.estimator, '{reference}', is not a scikit-learn estimator class or a knndt.Family."
        )
    return bare_family(reference, found)


def bare_family(reference: str, estimator_class: type | None = None) -> Family:
    return Family(reference.replace(":", "."), estimator_class, estimator_class)


def find_step(reference: str) -> Step:
    """A bare transformer class is a step without settings."""
    if reference in STEPS:
        return _built_in(STEPS[reference])
    if not is_reference(reference):
        raise UserError(f"{unknown('step', reference, STEPS)} Or name your own as 'module:attribute'.")
    found = resolve(reference)
    if isinstance(found, Step):
        return found
    if not (_is_class_with(found, "fit_transform", "transform") or _is_class_with(found, "fit_resample")):
        raise UserError(f"The step '{reference}' is not a scikit-learn transformer class or a knndt.Step.")
    seeded = "random_state" in inspect.signature(found).parameters
    return Step(
        lambda context: found(random_state=context.seed) if seeded else found(),
        words=f"the training rows went through {reference.replace(':', '.')}",
    )


def _is_class_with(found: Any, *methods: str) -> bool:
    return inspect.isclass(found) and all(hasattr(found, name) for name in methods)

"""The parts of a saved pipeline, for what looks inside one."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from knndt.models.encoding import Encoder
from knndt.records.data import Column
from knndt.search.preparation import is_ours, transformed
from knndt.search.recipe import Recipe
from knndt.steps.base import InputName, in_words


def recipe_of(pipeline: Pipeline) -> Recipe:
    """All that follows the reading of the columns. Format 1 had those steps in the pipeline itself."""
    last = pipeline[-1]
    labels = getattr(last, "labels", ())
    fitted = last.estimator_ if labels else last
    if isinstance(fitted, Recipe):
        return fitted
    recipe = Recipe(n_classes=len(labels))
    # It also had a scaler where none was asked for.
    steps = [(name, step) for name, step in pipeline.steps[1:-1] if getattr(step, "kind", None) != "none"]
    recipe.before_, recipe.estimator_ = steps, fitted
    recipe.settings_, recipe.endings_ = None, [[]]
    return recipe


def members_of(recipe: Recipe) -> list[Recipe]:
    """The recipes whose mean it is; or itself alone."""
    return recipe.estimator_ if isinstance(recipe.estimator_, list) else [recipe]


def offers(recipe: Recipe, method: str) -> bool:
    """Whether its estimator has this method. A user's subclass may predict in another way than it tells."""
    return is_ours(recipe.estimator_) and hasattr(recipe.estimator_, method)


def columns_used(recipe: Recipe) -> set[int] | None:
    """The only columns of the table that its fit and its answers depend on, where that is known."""
    refits = any(hasattr(step, "fit") for ending in recipe.endings_ for step in ending)
    if refits or not offers(recipe, "inputs_used"):
        return None
    used = recipe.estimator_.inputs_used()
    for _, step in recipe.before_:
        if not isinstance(step, Encoder) or step.imputer != "median":
            return None
        used = step.sources_[used]
    return set(used.tolist())


def input_names(recipe: Recipe, columns: Sequence[Column], row: np.ndarray) -> Sequence[InputName]:
    """Of what the estimator gets. `row` is any one row of the table, as a matrix."""
    names: Sequence[Any] = columns  # as the first step, the encoder, takes them
    for place, (_, step) in enumerate(recipe.before_, 1):
        if hasattr(step, "output_names"):
            names = step.output_names(names)
        elif hasattr(step, "get_feature_names_out"):
            plain = list(map(in_words, names))
            # Its values are no longer in the user's units, even where the name is the same.
            names = [f"{name} ({type(step).__name__})" for name in step.get_feature_names_out(plain)]
        elif not hasattr(step, "fit_resample"):
            width = transformed(recipe.before_[:place], row).shape[1]
            names = [f"{type(step).__name__} {number}" for number in range(1, width + 1)]
    return names


def untransformed(recipe: Recipe, X: np.ndarray, row: np.ndarray) -> np.ndarray:
    """Training rows that have been through the steps, as they went in, with NaN for whatever a step lost."""
    for place, (_, step) in reversed(list(enumerate(recipe.before_))):
        if not hasattr(step, "fit_resample"):
            inputs = np.full((len(X), transformed(recipe.before_[:place], row).shape[1]), np.nan)
            if is_ours(step) and hasattr(step, "undo"):
                step.undo(X, inputs)
            X = inputs
    return X

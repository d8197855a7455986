"""From a model's section of the config to a checked Learner, with the default spaces."""

import inspect
from dataclasses import replace
from typing import Any

from sklearn.base import is_classifier, is_regressor

from knndt.config.schema import BUILT_IN_MODELS, Config
from knndt.errors import UserError, unknown
from knndt.models.base import SharedEstimator
from knndt.models.encoding import IMPUTERS
from knndt.models.extensions import is_reference, resolve
from knndt.models.knn.estimators import KNNClassifier, KNNRegressor
from knndt.models.scalers import SCALERS
from knndt.models.tree.costs import CLASSIFICATION_COSTS, REGRESSION_COSTS
from knndt.models.tree.estimators import TreeClassifier, TreeRegressor
from knndt.records import Params, Task
from knndt.records.data import DataSummary
from knndt.records.study import Dimension
from knndt.search.learner import Learner
from knndt.search.space import Space, bounds, count, extremes, is_number, parse_dimension

ESTIMATORS = {
    ("knn", "classification"): KNNClassifier,
    ("knn", "regression"): KNNRegressor,
    ("tree", "classification"): TreeClassifier,
    ("tree", "regression"): TreeRegressor,
}
SIMPLER_WHEN = {
    "knn": {"k": 1},
    "tree": {"max_depth": -1, "min_samples_leaf": 1, "min_samples_split": 1, "min_gain": 1},
}


def default_space(reference: str, task: Task, rows: int) -> dict[str, Dimension]:
    if reference == "knn":
        return {
            "k": Dimension(low=1, high=50),
            "distance": Dimension(choices=["euclidean", "manhattan", "correlation_weighted"]),
            "similarity": Dimension(choices=["constant", "inverse_distance", "cosine"]),
            "scaler": Dimension(choices=["none", "standard", "minmax", "rank", "discriminant"]),
        }
    if reference == "tree":
        leaves = [1, 2, 3, 5, 8, 13, 21]
        while leaves[-2] + leaves[-1] <= rows / 20:
            leaves.append(leaves[-2] + leaves[-1])
        costs = CLASSIFICATION_COSTS if task == "classification" else REGRESSION_COSTS
        return {
            "max_depth": Dimension(low=1, high=25),
            "cost": Dimension(choices=list(costs)),
            "min_samples_leaf": Dimension(choices=leaves),
        }
    return {}


def make_learner(name: str, config: Config, data: DataSummary) -> Learner:
    section = dict(config.models[name])
    reference = str(section.pop("estimator", name))
    estimator_class = _estimator_class(name, reference, data.task)
    accepted = _accepted_settings(reference, estimator_class)

    dimensions = default_space(reference, data.task, data.rows)
    if isinstance(config.data.missing, list):
        section.setdefault("imputer", config.data.missing)
    # Sorted, so that the order in which they were typed decides nothing.
    for key, given in sorted(section.items(), key=lambda item: item[0]):
        if key not in accepted:
            raise unknown(f"setting of model {name}:", key, accepted)
        dimensions[key] = parse_dimension(f"models.{name}.{key}", given, dimensions.get(key))
    space = Space(dimensions, reference)
    if space.conditions and "minkowski" not in extremes(dimensions["distance"]):
        raise UserError(f"models.{name}.p needs minkowski among models.{name}.distance.")

    defaults: Params = {
        "imputer": "regression" if config.data.missing == "regression" else "median",
        "scaler": "none" if reference == "tree" else "standard",
    }
    if "random_state" in accepted:
        defaults["random_state"] = config.seed
    simpler_when = SIMPLER_WHEN.get(reference, {})
    learner = Learner(
        reference=reference,
        estimator_class=estimator_class,
        task=data.task,
        labels=list(data.classes),
        space=space,
        defaults=defaults,
        free_params=estimator_class.free_params if issubclass(estimator_class, SharedEstimator) else (),
        complexity=next(iter(simpler_when), None),
        simpler_when=simpler_when,
    )
    _check_values(name, learner)
    return learner


def cap_neighbours(learner: Learner, rows: int) -> tuple[Learner, list[str]]:
    """Leave out any K above `rows`, the size of the smallest training set."""
    k = learner.space.dimensions["k"] if learner.reference == "knn" else None
    if k is None or max(extremes(k)) <= rows:
        return learner, []
    if min(extremes(k)) > rows:
        raise UserError(f"K must be at most {rows}, the smallest training fold; got {min(extremes(k))}.")
    capped = {"choices": [each for each in k.choices if each <= rows]} if k.choices else {"high": rows}
    space = Space(learner.space.dimensions | {"k": k.model_copy(update=capped)}, learner.reference)
    return replace(learner, space=space), [f"K is capped at {rows}, the size of the smallest training fold."]


def edge_notes(learner: Learner, best: Params, equally_good: list[Params], rows: int) -> list[str]:
    """Where the winner sits on an edge of its range that could be widened."""
    notes = []
    for name, value in best.items():
        dimension = learner.space.dimensions[name]
        ends = dimension.choices or bounds(dimension)
        if count(dimension) < 3 or not all(map(is_number, ends)):
            continue
        if any(other.get(name) != value for other in equally_good):
            continue
        counts_rows = name in learner.simpler_when
        if value == max(extremes(dimension)) and not (counts_rows and value >= rows):
            notes.append(f"The best {name}, {value}, is the largest tried: a wider range may do better.")
        elif value == min(ends) and value not in (0, 1) and (name, value) != ("min_samples_split", 2):
            notes.append(f"The best {name}, {value}, is the smallest tried: a wider range may do better.")
    return notes


def _estimator_class(name: str, reference: str, task: Task) -> Any:
    if reference in BUILT_IN_MODELS:
        return ESTIMATORS[reference, task]
    if not is_reference(reference):
        problem = unknown("model", reference, BUILT_IN_MODELS)
        raise UserError(f"{problem} Any other needs `estimator: module:Class` under models.{name}.")
    found = resolve(reference)
    if not (inspect.isclass(found) and hasattr(found, "fit") and hasattr(found, "get_params")):
        raise UserError(f"models.{name}.estimator, '{reference}', is not a scikit-learn estimator class.")
    return found


def _accepted_settings(reference: str, estimator_class: Any) -> list[str]:
    names = set(inspect.signature(estimator_class).parameters) | {"imputer", "scaler"}
    return sorted(names - {"knn": {"n_jobs"}, "tree": {"n_jobs", "scaler"}}.get(reference, set()))


def _check_values(name: str, learner: Learner) -> None:
    """Refuse a bad value before any work. A foreign estimator's own values show as failed trials."""
    ends = {key: extremes(dimension) for key, dimension in learner.space.dimensions.items()}
    for key, choices in {"imputer": IMPUTERS, "scaler": SCALERS}.items():
        for value in ends.get(key, []):
            if not isinstance(value, str) or value not in choices:
                raise unknown(key, value, choices)
    first = {key: own[0] for key, own in ends.items()}
    try:
        estimator = learner.estimator(first)
    except TypeError as error:
        raise UserError(f"models.{name}: cannot build {learner.reference}: {error}.") from None
    inner = (
        getattr(estimator, "estimator", None) if type(estimator) is not learner.estimator_class else estimator
    )
    if not (is_classifier if learner.task == "classification" else is_regressor)(inner):
        raise UserError(
            f"models.{name}: {learner.reference} does not do {learner.task}, which this target needs."
        )
    if isinstance(estimator, SharedEstimator):
        for key, own in ends.items():
            for value in own:
                try:
                    learner.estimator(first | {key: value}).check_params()
                except UserError as error:
                    raise UserError(f"models.{name}: {error}") from None

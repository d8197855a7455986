"""Which columns and which settings matter, by methods other than ablation."""

import warnings
from collections.abc import Callable, Sequence

import numpy as np
import optuna

from knndt.analysis.ablation import winners_to_refit
from knndt.analysis.headline import Headline
from knndt.metric_names import loss_sign
from knndt.models.encoding import Encoder
from knndt.parallel.workers import Workers
from knndt.records import Params, Scores
from knndt.records.results import Ablation
from knndt.resampling.base import Split
from knndt.search.anatomy import columns_used
from knndt.search.learner import Learner
from knndt.search.metrics import measure, needs_decisions
from knndt.search.plan import StudyPlan
from knndt.search.problem import Problem
from knndt.search.space import count

FOREST_TREES = 100
FOREST_ROWS_PER_TREE = 2_000


def column_importances(
    plan: StudyPlan,
    headline: Headline,
    ablations: Sequence[Ablation],
    forest: Callable[[], Scores] | None,
    workers: Workers,
) -> dict[str, Scores]:
    """Without ablations, only the method that costs nothing."""
    methods = {"linear": linear_coefficients(plan.problem)}
    if ablations:
        sign = loss_sign(plan.record.protocol.metric)
        methods = {
            "ablation": np.array([sign * ablation.change.value for ablation in ablations]),
            "permutation": permutation_losses(plan, headline, workers),
            **methods,
        }
    by_method = {method: _named(plan, values) for method, values in methods.items()}
    return by_method | ({"forest": forest()} if forest else {})


def _named(plan: StudyPlan, values: np.ndarray) -> Scores:
    return {
        column.name: value for column, value in zip(plan.record.data.features, values.tolist(), strict=True)
    }


def permutation_losses(plan: StudyPlan, headline: Headline, workers: Workers) -> np.ndarray:
    """How much worse the held-out objective is with each column shuffled, over the outer splits."""
    protocol, width = plan.record.protocol, len(plan.problem.n_levels)
    splits = list(zip(winners_to_refit(plan, headline.outer_params), plan.folds.outer, strict=False))
    shares = np.array_split(np.arange(width), min(width, -(-workers.count // len(splits))))
    units = (
        (plan.learner, params, split, columns, protocol.metric, [protocol.seed, place])
        for place, (params, split) in enumerate(splits)
        for columns in shares
    )
    changes = np.concatenate(list(workers.map(_permuted, units))).reshape(len(splits), width)
    return loss_sign(protocol.metric) * changes.mean(axis=0)


def _permuted(
    problem: Problem,
    learner: Learner,
    params: Params,
    split: Split,
    columns: np.ndarray,
    metric: str,
    seed: list[int],
) -> np.ndarray:
    fitted, test = learner.fit_one(problem, split.train, params, needs_decisions([metric])), split.test
    features, truth = problem.features[test], problem.target[test]
    order = np.random.default_rng(seed).permutation(len(test))

    def score(rows: np.ndarray) -> float:
        values, decisions = fitted.predictions(rows, needs_decisions([metric])).at(None)
        return measure(problem, values, truth, [metric], decisions)[metric][0]

    whole, used, changes = score(features), columns_used(fitted), np.zeros(len(columns))
    for place, column in enumerate(columns):
        if used is None or column in used:
            shuffled = features.copy()
            shuffled[:, column] = features[order, column]
            changes[place] = score(shuffled) - whole
    return changes


def linear_coefficients(problem: Problem) -> np.ndarray:
    """Least squares on standardised columns. A column with several coefficients gets their norm."""
    encoder = Encoder(problem.n_levels).fit(problem.features)
    encoded = encoder.transform(problem.features)
    standard = (encoded - encoded.mean(axis=0)) / np.where(
        np.ptp(encoded, axis=0) > 0, encoded.std(axis=0), np.inf
    )
    targets = problem.target[:, None]
    if problem.n_classes:
        targets = targets == ([problem.positive] if problem.positive >= 0 else np.arange(problem.n_classes))
    slopes = np.linalg.lstsq(standard, targets - targets.mean(axis=0), rcond=1e-10)[0]
    own = [slopes[encoder.sources_ == column] for column in range(len(problem.n_levels))]
    return np.array([each.item() if each.size == 1 else np.linalg.norm(each) for each in own])


def start_forest(plan: StudyPlan, workers: Workers) -> Callable[[], Scores]:
    """Begin the forest's importances. The function that is returned waits for them."""
    wait = workers.start(_forest_importances, plan.budget.seed)
    return lambda: _named(plan, wait())


def _forest_importances(problem: Problem, seed: int) -> np.ndarray:
    # Slow to import, and only a study with ablation needs them.
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    encoder = Encoder(problem.n_levels).fit(problem.features)
    forest = (RandomForestClassifier if problem.n_classes else RandomForestRegressor)(
        FOREST_TREES,
        max_features="sqrt",
        max_samples=min(FOREST_ROWS_PER_TREE, len(problem.target)),
        random_state=seed,
    )
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # about many classes in few rows
        forest.fit(encoder.transform(problem.features), problem.target)
    return np.bincount(encoder.sources_, forest.feature_importances_)


def setting_importances(learner: Learner, study: optuna.Study) -> Scores:
    """Optuna's own estimate of each searched setting's share in a good score."""
    space = learner.space
    searched = [
        name for name, own in space.dimensions.items() if count(own) > 1 and name not in space.conditions
    ]
    complete = study.get_trials(deepcopy=False, states=[optuna.trial.TrialState.COMPLETE])
    if not searched or len({trial.value for trial in complete}) < 2:
        return {}
    with warnings.catch_warnings(action="ignore"):
        return optuna.importance.get_param_importances(study, params=searched)

"""Decision surfaces on the two most important numeric columns."""

import numpy as np

from knndt.records import Params, Scores
from knndt.records.results import Boundaries
from knndt.search.plan import StudyPlan

GRID_POINTS = 80
MOST_TRAINING_ROWS = 5_000
MOST_DRAWN_ROWS = 400
COMPLEXITY_WORDS = {"k": "K = {}", "max_depth": "depth {}"}
SHOWN_COMPLEXITY = {"k": (1, 5, 35), "max_depth": (1, 4, 8)}


def decision_boundaries(plan: StudyPlan, best: Params, importances: dict[str, Scores]) -> Boundaries | None:
    features = plan.record.data.features
    importance = importances.get("permutation") or {
        name: abs(own) for name, own in importances["linear"].items()
    }
    numeric = [place for place, column in enumerate(features) if column.kind == "numeric"]
    # A column with a handful of values draws as a few stripes.
    numeric.sort(
        key=lambda place: (
            len(np.unique(plan.problem.features[:, place])) < 5,
            -importance[features[place].name],
        )
    )
    problem = plan.problem.with_columns(numeric[:2])
    complete = np.flatnonzero(~np.isnan(problem.features).any(axis=1))
    rows = np.random.default_rng(plan.budget.seed).permutation(complete)[:MOST_TRAINING_ROWS]
    if len(numeric) < 2 or len(rows) < max(best.get("k", 0) if plan.learner.complexity else 0, 2):
        return None

    xs, ys = (_axis(values) for values in problem.features[rows].T)
    grid = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)
    variants = _variants(plan, best, len(rows))
    try:
        predictions = np.array(
            [plan.learner.fit_one(problem, rows, params).predict(grid) for params in variants.values()]
        )
    except Exception:
        return None  # a user's estimator or distance may need all the columns
    surfaces = (
        predictions.argmax(axis=2) if problem.n_classes > 2 else predictions[:, :, max(problem.positive, 0)]
    )
    return Boundaries(
        columns=np.array([features[place].name for place in numeric[:2]]),
        xs=xs,
        ys=ys,
        titles=np.array(list(variants)),
        surfaces=surfaces.reshape(len(variants), GRID_POINTS, GRID_POINTS),
        points=problem.features[rows[:MOST_DRAWN_ROWS]],
        point_targets=problem.target[rows[:MOST_DRAWN_ROWS]],
    )


def _axis(values: np.ndarray) -> np.ndarray:
    low, high = np.quantile(values, [0.005, 0.995])
    margin = 0.04 * (high - low) or 1.0
    return np.linspace(low - margin, high + margin, GRID_POINTS)


def _variants(plan: StudyPlan, best: Params, rows: int) -> dict[str, Params]:
    name = plan.learner.complexity
    if name is None:
        return {"Winner": best}
    words = COMPLEXITY_WORDS[name]
    wanted = sorted(3 * value if value == best[name] else value for value in SHOWN_COMPLEXITY[name])
    others = {words.format(value): best | {name: value} for value in wanted if value <= rows}
    return {f"Winner: {words.format(best[name])}": best} | others

"""Decision surfaces on the two most important numeric columns."""

import numpy as np

from knndt.records import Params, Scores
from knndt.records.results import Boundaries
from knndt.search.plan import StudyPlan
from knndt.search.space import extremes, is_number

GRID_POINTS = 80
MOST_TRAINING_ROWS = 5_000
MOST_DRAWN_ROWS = 400


def columns_to_draw(plan: StudyPlan, importances: dict[str, Scores]) -> list[int]:
    """The two most important numeric columns, if there are two."""
    features = plan.record.data.features
    # The forest's are the same for every model, and on a small table far steadier than permutation's.
    importance = importances.get("forest") or {name: abs(own) for name, own in importances["linear"].items()}
    numeric = [place for place, column in enumerate(features) if column.kind == "numeric"]
    # A column with a handful of values draws as a few stripes.
    numeric.sort(
        key=lambda place: (
            len(np.unique(plan.problem.features[:, place])) < 5,
            -importance[features[place].name],
        )
    )
    return numeric[:2]


def decision_boundaries(plan: StudyPlan, best: Params, columns: list[int]) -> Boundaries | None:
    features, problem = plan.record.data.features, plan.problem.with_columns(columns)
    complete = np.flatnonzero(~np.isnan(problem.features).any(axis=1))
    rows = np.random.default_rng(plan.budget.seed).permutation(complete)[:MOST_TRAINING_ROWS]
    if len(columns) < 2 or len(rows) < 2:
        return None

    xs, ys = (_axis(values) for values in problem.features[rows].T)
    grid = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)
    variants = _variants(plan, best, len(rows))
    try:
        predicted = [
            plan.learner.fit_one(problem, rows, own, problem.n_classes > 2).predictions(grid)
            for own in variants.values()
        ]
    except Exception:
        return None  # a user's estimator or distance may need all the columns, or more rows
    surfaces = np.array(
        [
            own.decided() if problem.n_classes > 2 else own.values[:, max(problem.positive, 0)]
            for own in predicted
        ]
    )
    return Boundaries(
        columns=np.array([features[place].name for place in columns]),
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
    name = plan.record.complexity
    if name is None or name not in best:
        return {"Winner": best}
    parameter, winner = plan.declared.parameters[name], best[name]
    # Thrice the value stands in for the winner's own.
    declared = [3 * value if value == winner else value for value in parameter.shown]
    ends = [value for value in extremes(plan.learner.space.dimensions[name]) if is_number(value)]
    wanted = declared or {min(ends, default=winner), max(ends, default=winner)} - {winner}
    title = f"{parameter.label or name} = {{}}".format
    others = {title(value): best | {name: value} for value in sorted(wanted) if value <= rows or not declared}
    return {f"Winner: {title(winner)}": best} | others

"""Why a saved model gives a row its prediction."""

from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from knndt.analysis.nearest_rows import RARE, nearest_rows
from knndt.data.cells import as_cell, as_written
from knndt.models.evidence import Turn
from knndt.records.data import Column, DataSummary
from knndt.records.reasons import Move, Question, Reasons
from knndt.search.anatomy import input_names, members_of, offers, recipe_of, untransformed
from knndt.search.final import threshold_of
from knndt.search.preparation import transformed
from knndt.search.recipe import Recipe, answers
from knndt.steps.base import InputName

CELLS_AT_ONCE = 2**21
# For each of many rows. One that is asked for by itself gets all.
MOST_COLUMNS, MOST_NEIGHBOURS = 30, 25
NEGLIGIBLE = 1e-9


def reasons_for(
    pipeline: Pipeline, data: DataSummary, X: np.ndarray, numbers: Sequence[int], in_full: bool
) -> Iterator[Reasons]:
    """For each row of X, which has been read by the pipeline's first step and is known by its number."""
    recipe, names = recipe_of(pipeline), list(data.classes)
    members, labels = members_of(recipe), pipeline.classes_.tolist() if names else []
    predicted, prepared = recipe.predictions(X), transformed(recipe.before_, X)
    own = next(answers(recipe.estimator_, prepared, len(names), decide=False)).at(0).values
    decided = predicted.decided()
    explained = decided if names else np.zeros(len(X), np.int64)
    if data.positive is not None:
        explained = np.full(len(X), data.positive_code)
    typical = members[0].before_[0][1].fill_
    effects = _effects(recipe, X, typical, explained, predicted.values[np.arange(len(X)), explained])
    paths = _paths(recipe, X, explained, data.features) if offers(recipe, "paths") else repeat(None)
    has_neighbours = all(offers(member, "neighbourhoods") for member in members)
    nearest = nearest_rows(members, X, explained, data.features, labels) if has_neighbours else repeat(None)
    for n, (column, path, near) in enumerate(zip(explained.tolist(), paths, nearest, strict=False)):
        places = np.argsort(-np.abs(effects[n]), kind="stable")[: None if in_full else MOST_COLUMNS].tolist()
        behind: dict[str, Any] = {}
        if near is not None:
            start, total = near.found.start, own[n, column]
            remainder = total - start - near.found.pulls.sum()
            behind = {
                "neighbours": near.listed(None if in_full else MOST_NEIGHBOURS, places),
                "start": start,
                "remainder": remainder if abs(remainder) > NEGLIGIBLE * max(abs(start), abs(total)) else 0,
            }
        yield Reasons(
            row=numbers[n],
            prediction=labels[decided[n]] if names else float(decided[n]),
            label=names[column] if names else None,
            figure=predicted.values[n, column],
            probabilities=dict(zip(names, predicted.values[n].tolist(), strict=False)),
            threshold=threshold_of(pipeline),
            own_figure=own[n, column],
            columns=[_move(data.features[at], X[n, at], typical[at], effects[n, at]) for at in places],
            path=path,
            **behind,
        )


def _effects(
    recipe: Recipe, X: np.ndarray, typical: np.ndarray, explained: np.ndarray, figures: np.ndarray
) -> np.ndarray:
    """By row and column: how much the figure falls when that one cell is given its typical value."""
    effects, unusual = np.zeros(X.shape), np.argwhere(np.not_equal(X, typical))
    step = CELLS_AT_ONCE // X.shape[1] + 1
    for first in range(0, len(unusual), step):
        rows, columns = unusual[first : first + step].T
        changed, each = X[rows], np.arange(len(rows))
        changed[each, columns] = typical[columns]
        values = recipe.predictions(changed, decide=False).values
        effects[rows, columns] = figures[rows] - values[each, explained[rows]]
    return effects


def _move(column: Column, value: float, typical: float, effect: float) -> Move:
    cells = as_cell(column, value), as_cell(column, typical)
    return Move(column=column.name, value=cells[0], typical=cells[1], effect=effect)


def _paths(
    recipe: Recipe, X: np.ndarray, explained: np.ndarray, columns: Sequence[Column]
) -> Iterator[list[Question]]:
    inputs, prepared = input_names(recipe, columns, X[:1]), transformed(recipe.before_, X)
    places = {column.name: place for place, column in enumerate(columns)}
    read = untransformed(recipe, prepared, X[:1])
    for n, turns in enumerate(recipe.estimator_.paths(prepared, explained)):
        questions = []
        for turn in turns:
            name = inputs[turn.input]
            place = places.get(name if isinstance(name, str) else name[0])
            column = None if place is None else columns[place]
            value = as_cell(column, float(X[n, place])) if column else float(prepared[n, turn.input])
            read_as = as_cell(column, float(read[n, place]), RARE) if column else None
            questions.append(
                Question(
                    condition=_condition(name, column, turn),
                    column=column.name if column else None,
                    value=value,
                    read_as=None if read_as == value else read_as,
                    rows=turn.rows,
                    figure=turn.value,
                )
            )
        yield questions


def _condition(name: InputName, column: Column | None, turn: Turn) -> str:
    if not isinstance(name, str):
        return f"{name[0]} is {'' if turn.above else 'not '}{name[1]}"
    if column and column.order:
        return f"{name} is {'above' if turn.above else 'at most'} {column.order[int(turn.cut) - 1]}"
    return (
        f"{name} {'>' if turn.above else '≤'} {as_written(as_cell(column, turn.cut) if column else turn.cut)}"
    )

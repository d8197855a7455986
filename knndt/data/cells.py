"""From raw cells to the numbers that the models take, by the column types saved at training."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from knndt.data.levels import Levels, find_levels
from knndt.data.numbers import NumberReader, refuse_infinite, refuse_words
from knndt.data.table import repeated_name, with_plain_axes
from knndt.data.text import level_key, name_key
from knndt.errors import UserError, listing, unknown
from knndt.records.data import Column

UNSEEN = -1.0


def find_column(names: Iterable[Any], wanted: str) -> Any:
    """The one of `names` that is `wanted`, whatever its letter case and padding."""
    names = list(names)
    matches = [name for name in names if name_key(name) == name_key(wanted)]
    if not matches:
        raise unknown("column", wanted, names)
    if len(matches) > 1:
        raise repeated_name(wanted)
    return matches[0]


def feature_matrix(frame: pd.DataFrame, columns: Sequence[Column]) -> np.ndarray:
    """A float64 column for each of `columns`. A gap is NaN, and a category not seen at training is -1."""
    frame = with_plain_axes(frame)
    reader = NumberReader(frame)
    matrix = np.empty((len(frame), len(columns)))
    for place, (column, name) in enumerate(zip(columns, _match(frame.columns, columns), strict=True)):
        cells = frame[name]
        if column.kind == "categorical":
            matrix[:, place] = level_codes(find_levels(cells), column.levels)
            continue
        span = None if column.min is None or column.max is None else (column.min, column.max)
        numbers = reader.read(cells, span)
        refuse_words(cells, numbers, "Correct or empty that cell.")
        refuse_infinite(cells, numbers)
        matrix[:, place] = numbers.values
    return matrix


def level_codes(found: Levels, known: Sequence[str]) -> np.ndarray:
    places = {level_key(level): place for place, level in enumerate(known)}
    # A gap's code, -1, picks the last entry.
    return np.array([*(places.get(key, UNSEEN) for key in found.keys), np.nan])[found.codes]


def _match(names: Iterable[Any], columns: Sequence[Column]) -> list[Any]:
    by_key: dict[str, list[Any]] = {}
    for name in names:
        by_key.setdefault(name_key(name), []).append(name)
    absent = [f"'{column.name}'" for column in columns if name_key(column.name) not in by_key]
    if absent:
        present = listing(same[0] for same in by_key.values())
        raise UserError(f"Missing column: the model needs {listing(absent)}. The table has: {present}.")
    return [find_column(by_key[name_key(column.name)], column.name) for column in columns]

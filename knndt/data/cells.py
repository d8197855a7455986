"""From the numbers that a model takes, back to the user's words and units."""

import math

from knndt.data.matrix import UNSEEN
from knndt.records.data import Column
from knndt.records.reasons import Cell


def as_cell(column: Column, value: float, nameless: str = "(unseen)") -> Cell:
    """`nameless` stands for a category without a code."""
    if math.isnan(value):
        return None
    if column.kind == "categorical":
        return nameless if value == UNSEEN else column.levels[int(value)]
    # Undoing a scaler leaves noise in the last digits.
    value = float(f"{round(value, 9 - math.floor(math.log10(column.sd or 1))):.13g}") + 0.0
    if column.order and value.is_integer():
        return column.order[int(value) - 1]
    return f"{100 * value:.10g}%" if column.unit == "percentages" else value


def as_written(cell: Cell) -> str:
    return "missing" if cell is None else cell if isinstance(cell, str) else f"{cell:.10g}"

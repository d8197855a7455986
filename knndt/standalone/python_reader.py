"""The functions with which a model written in Python reads its cells. Their source is copied into it."""

import datetime
import math
from collections.abc import Mapping
from typing import Any

from knndt.data.values.markers import GAPS, NUMERIC_GAPS, SHAPED_AS_CODES
from knndt.data.values.text import level_key, name_key, tidy


def cell_of(row: Mapping[Any, Any], column: str) -> Any:
    """A column's name may come in any letter case."""
    if column in row:
        return row[column]
    alike = [(name, cell) for name, cell in row.items() if name_key(name) == name_key(column)]
    cells = [cell for name, cell in alike if tidy(name) == column] or [cell for _, cell in alike]
    if len(cells) != 1:
        raise ValueError(f"The row needs one column named {column!r}, and has {len(cells)}.")
    return cells[0]


def read_number(row: Mapping[Any, Any], column: str, how: Mapping[str, Any]) -> float | None:
    """None for a gap."""
    cell = cell_of(row, column)
    text = name_key(cell / datetime.timedelta(days=1) if isinstance(cell, datetime.timedelta) else cell)
    if text in how["words"] or text in NUMERIC_GAPS:
        return how["words"].get(text)
    try:
        value = float(text[:-1] + "e-2" if how["percentages"] and text.endswith("%") else text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ValueError(f"{cell!r} in column {column!r} is not a plain number.")
    low, high = how["usual"]
    if value in how["codes"] or (value in SHAPED_AS_CODES and not low < value < high):
        return None
    if abs(value) > how["largest_plain"] and not (text.endswith("%") or isinstance(cell, datetime.timedelta)):
        raise ValueError(f"{cell!r} in column {column!r} is not in the unit that training had.")
    return value


def read_category(row: Mapping[Any, Any], column: str, how: Mapping[str, Any]) -> int | None:
    cell = cell_of(row, column)
    if not isinstance(cell, str) and str(cell) in ("None", "nan", "<NA>", "NaT"):
        return how["absent"]
    if tidy(cell) in how["spellings"]:
        return how["spellings"][tidy(cell)]
    if level_key(cell) in how["keys"]:
        return how["keys"][level_key(cell)]
    if name_key(cell) in GAPS:
        return how["gap"]
    if how["unseen"] is None:
        raise ValueError(f"{cell!r} in column {column!r} is not one of {list(how['spellings'])}.")
    return how["unseen"]

"""The column that orders the rows in time."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd

from knndt.data.values.dates import are_dates, read_dates
from knndt.data.values.markers import unmistakable_codes
from knndt.data.values.numbers import NumberReader, refuse_infinite
from knndt.data.values.text import as_text, name_words
from knndt.errors import UserError

_DATE_NAME = re.compile(r"(?<!\bto )\b(date|datetime|timestamp|dob)\b")
_BIRTH = re.compile(r"birth|\b(dob|born|bday|geburt\w*|naissance|nacimiento)\b")
# A spreadsheet's or SAS's day count, 20240131, and seconds or less since 1970.
_DATE_RANGES = ((10_000, 80_000), (19_000_101, 21_001_231), (1e8, 1e19))
_MOST_GAPS = 0.2  # a date that many rows lack, such as that of death, does not order the table


def are_numbered_dates(name: str, present: np.ndarray) -> bool:
    named = _DATE_NAME.search(name_words(name))
    return bool(named) and any(low < present.min() and present.max() < high for low, high in _DATE_RANGES)


def given_times(cells: pd.Series, reader: NumberReader) -> np.ndarray:
    times = _read_times(cells, reader)
    if len(np.unique(times[~np.isnan(times)])) < 2:
        raise UserError(
            f"The time column '{cells.name}' needs two or more different times to order the rows."
        )
    return times


def find_times(frame: pd.DataFrame, reader: NumberReader) -> tuple[str | None, np.ndarray | None]:
    """Of the columns of dates that can be read one way only, the first with the fewest gaps."""
    found: dict[str, np.ndarray] = {}
    for name, cells in frame.items():
        with suppress(UserError):
            if _holds_dates(cells, reader) and not _BIRTH.search(name_words(name)):
                times = given_times(cells, reader)
                if not (gaps := np.isnan(times)).any():
                    return name, times
                if gaps.mean() <= _MOST_GAPS:
                    found[name] = times
    best = min(found, key=lambda name: np.isnan(found[name]).sum(), default=None)
    return best, found.get(best or "")


def _holds_dates(cells: pd.Series, reader: NumberReader) -> bool:
    if _DATE_NAME.search(name_words(str(cells.name))):
        numbers = reader.read(cells)
        present = numbers.values[~np.isnan(numbers.values)]
        return not len(present) or bool(numbers.words.any()) or are_numbered_dates(str(cells.name), present)
    if cells.dtype.kind in "biuf":
        return False
    return are_dates([text for text in as_text(cells.iloc[:50]).tolist() if len(text) > 4])


def _read_times(cells: pd.Series, reader: NumberReader) -> np.ndarray:
    numbers = None if cells.dtype.kind == "M" else reader.read(cells)
    if numbers is None or numbers.words.any():
        return read_dates(cells)
    refuse_infinite(cells, numbers)
    return np.where(np.isin(numbers.values, unmistakable_codes(numbers.values)), np.nan, numbers.values)

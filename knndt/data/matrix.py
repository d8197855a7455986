"""From new rows' cells to the numbers that a model takes, as its training rows were read."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from knndt.data.problems import Problems
from knndt.data.read.table import find_column, with_plain_axes
from knndt.data.values.categories import look_alikes
from knndt.data.values.markers import Markers, unmistakable_codes
from knndt.data.values.numbers import NumberReader, Numbers, refuse_infinite, refuse_words
from knndt.data.values.text import TRUTHS, as_text, level_key, locate, name_key, tidy
from knndt.errors import UserError, listing
from knndt.records.data import Column

UNSEEN = -1.0
NEARLY_ALL = 0.9
FEW_ROWS = 100
# Fewer rows than this may all be new by chance: 5 for a column with few levels, 20 for one with many.
FEWEST_UNSEEN = (5, 20)
_LOST_BY_PANDAS = ("None", "NA", "N/A", "n/a", "null", "NULL")


def feature_matrix(
    frame: pd.DataFrame, columns: Sequence[Column], decimal: str | None = None, *, refuse_unseen: bool = True
) -> np.ndarray:
    """A float64 column for each of `columns`. A gap is NaN, and a category not seen at training is -1."""
    frame = with_plain_axes(frame)
    reader, problems = NumberReader(frame, decimal), Problems()
    matrix = np.empty((len(frame), len(columns)))
    for place, (column, name) in enumerate(zip(columns, _match(list(frame.columns), columns), strict=True)):
        with problems.noted():
            matrix[:, place] = values = read_column(cells := frame[name], column, reader)
            if refuse_unseen and column.levels and not column.binds_rows:
                _refuse_unseen(cells, values, column)
    problems.refuse()
    return matrix


def read_column(cells: pd.Series, column: Column, reader: NumberReader) -> np.ndarray:
    if column.kind == "categorical":
        return _level_codes(cells, column, column.levels)
    if column.order:
        codes = _level_codes(cells, column, column.order)
        if (codes == UNSEEN).any():
            raise UserError(f"{locate(cells, codes == UNSEEN)} is not one of {listing(column.order)}.")
        return codes + 1
    return _numbers(cells, column, reader)


def _numbers(cells: pd.Series, column: Column, reader: NumberReader) -> np.ndarray:
    numbers = reader.read(cells, column.span, Markers.of(column.missing_codes))
    if numbers.words.any():
        # To a column of 0 and 1, any yes or no is plain. To others, only what pandas made of a number.
        truths = TRUTHS if column.span == (0, 1) else {"true": True, "false": False}
        meant = as_text(cells).str.lower().map(truths).to_numpy(np.float64, na_value=np.nan)
        numbers = Numbers(np.where(numbers.words, meant, numbers.values), numbers.words & np.isnan(meant))
    refuse_words(cells, numbers, "Correct or empty that cell.")
    refuse_infinite(cells, numbers)
    if column.span is None:
        return numbers.values
    values = np.where(
        np.isin(numbers.values, unmistakable_codes(numbers.values, column.span)), np.nan, numbers.values
    )
    sizes = np.abs(values[~np.isnan(values) & (values != 0)])
    if numbers.unit != column.unit and len(sizes):
        # 5 may mean 5%, and JSON writes a duration in milliseconds.
        least, most = max(column.span[0], 0), max(np.abs(column.span))
        if not (least / 3 <= np.median(sizes) <= 3 * most and sizes.max() > most / 50):
            raise UserError(
                f"'{column.name}' was written as {column.unit or 'plain numbers'} in training, but is "
                f"{numbers.unit or 'plain numbers'} of another size here. Write it as it was in training."
            )
    return values


def _level_codes(cells: pd.Series, column: Column, levels: list[str]) -> np.ndarray:
    """A cell is the level that it spells, else a gap if it is marked as one, else the level that it means."""
    known = {level: place for place, level in enumerate(levels) if level != column.gap_level}
    # A served model mostly gets a row or two, spelt as in training, for which the rest would be slow.
    if len(cells) <= FEW_ROWS and all(type(cell) is str and cell in known for cell in cells.tolist()):
        return np.array([known[cell] for cell in cells.tolist()], np.float64)
    gap = np.nan if column.gap_level is None else levels.index(column.gap_level)
    alike = {level_key(same[0]) for same in look_alikes(known)}
    by_key = {level_key(level): place for level, place in known.items()}
    by_key = {
        level_key(code): known[label] for code, label in column.codes.items() if label in known
    } | by_key
    by_truth = {TRUTHS[key]: place for key, place in by_key.items() if key in TRUTHS}
    if len(set(by_truth.values())) < len(known) or column.codes:
        by_truth = {}
    elif list(by_truth) == [True] and column.gap_level:
        by_truth[False] = levels.index(column.gap_level)  # a box that is ticked or left blank
    markers = Markers.of(column.missing_codes)

    def code(text: str) -> float:
        key = level_key(text)
        if tidy(text) in known:
            return known[tidy(text)]
        if key in by_key and key not in alike:
            # Where letter case tells levels apart, another case is another level.
            return UNSEEN if any(map(str.isalpha, alike)) and key.isalpha() else by_key[key]
        if markers.is_gap(text):
            return gap
        return by_truth.get(TRUTHS[key], UNSEEN) if key in TRUTHS else UNSEEN

    rows, distinct = pd.factorize(as_text(cells))
    codes = np.array([code(text) for text in distinct.tolist()], np.float64)[rows]
    if cells.dtype.kind in "iuf" and (padded := np.isin(distinct.map(level_key), list(alike))[rows]).any():
        raise UserError(f"{locate(cells, padded)} has lost its leading zeros. Give the column as text.")
    if column.blank_means is not None:
        codes[cells.isna().to_numpy()] = known[column.blank_means]
    return codes


def level_lost_by_pandas(levels: Sequence[str]) -> str | None:
    """`read_csv` turns these words into NaN, so a DataFrame's NaN may be that level."""
    return next((level for level in levels if level in _LOST_BY_PANDAS), None)


def _refuse_unseen(cells: pd.Series, codes: np.ndarray, column: Column) -> None:
    levels = [level for level in column.levels if level != column.gap_level]
    unseen, filled = codes == UNSEEN, codes < len(levels)
    if not unseen.any() or unseen.sum() < NEARLY_ALL * filled.sum():
        return
    new = as_text(cells[unseen]).unique().tolist()
    if unseen.sum() >= np.clip(len(levels), *FEWEST_UNSEEN) or len(new) >= max(2, len(levels)):
        raise UserError(
            f"Column '{column.name}' has values that training never saw in {unseen.sum():,} of "
            f"{len(codes):,} rows: {listing(new, 5)}. The model knows {listing(levels, 5)}. "
            "Write them as in training, or empty those cells."
        )


def _match(names: list[str], columns: Sequence[Column]) -> list[str]:
    # Where the model has both `b` and `B`, neither stands in for the other.
    wanted, by_key = {column.name for column in columns}, dict[str, list[str]]()
    for name in names:
        by_key.setdefault(name_key(name), []).append(name)
    choices = [
        [name for name in by_key.get(name_key(column.name), []) if name == column.name or name not in wanted]
        for column in columns
    ]
    if absent := [f"'{column.name}'" for column, own in zip(columns, choices, strict=True) if not own]:
        raise UserError(
            f"Missing column: the model needs {listing(absent)}. The table has: {listing(names)}."
        )
    return [find_column(own, column.name) for column, own in zip(columns, choices, strict=True)]

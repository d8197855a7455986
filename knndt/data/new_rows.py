"""A file of new rows, found and named by what was saved at training."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from knndt.data.drift import drift_notes
from knndt.data.options import DataOptions
from knndt.data.places import names_by_place
from knndt.data.problems import naming
from knndt.data.read.files import read_table
from knndt.data.read.grid import Grid
from knndt.data.read.header import TOP_ROWS, find_table, is_word, two_row_header
from knndt.data.read.table import RawTable
from knndt.data.reader import ColumnReader, NewRows
from knndt.data.values.markers import GAPS
from knndt.data.values.numbers import is_number
from knndt.data.values.text import level_key, name_key
from knndt.errors import UserError, counted
from knndt.records.data import DataSummary

_UNUSED_SEPARATOR = "\x1f"


def read_new_rows(
    path: Path, summary: DataSummary, options: DataOptions | None = None, reader: ColumnReader | None = None
) -> NewRows:
    """A row for each of the file's, as the model's first step, `reader`, reads them.

    Of `options`, only the sheet, the separator, the decimal mark and the encoding are used.
    """
    options = options or DataOptions()
    with naming(path):
        table = _lone_column(path, options, summary) or _read(path, options, summary)
        cells, notes = table.frame, table.notes
        if summary.header and (table.positional or not _names_features(list(cells.columns), summary)):
            cells = cells.set_axis(names_by_place(cells, summary.header, summary), axis=1)
        if empty := table.empty_rows:
            unit = cells.index.name
            cells = cells.reindex(cells.index.union(empty).rename(unit), fill_value="")
            notes.append(f"Kept {counted(len(empty), 'row')} without any value (first: {unit} {empty[0]}).")
        if cells.empty:
            raise UserError(f"'{path.name}' has no rows below its header.")
        features = (reader or ColumnReader.of(summary)).read(cells, options.decimal)
    return NewRows(cells, features, [*notes, *drift_notes(features, summary.features, summary.rows)])


def _read(path: Path, options: DataOptions, summary: DataSummary) -> RawTable:
    return read_table(path, options, lambda grid: _find_table(grid, summary))


def _lone_column(path: Path, options: DataOptions, summary: DataSummary) -> RawTable | None:
    """A file of just the model's one feature, whose spaces and commas separate nothing."""
    if len(summary.features) > 1:
        return None
    with suppress(UserError):
        table = _read(path, options.model_copy(update={"separator": _UNUSED_SEPARATOR}), summary)
        if _names_features(list(table.frame.columns), summary):
            return table
    return None


def _find_table(grid: Grid, summary: DataSummary) -> RawTable:
    rows = grid.top(TOP_ROWS)
    wanted = {name_key(column.name) for column in summary.features}
    start = int(np.argmax([len(wanted & set(map(name_key, row))) for row in rows]))
    lower, joined = two_row_header(grid, rows, start) or (start, [])
    if len(wanted & set(map(name_key, joined))) > len(wanted & set(map(name_key, rows[start]))):
        return grid.table(lower, has_header=True, names=joined)
    if _names_features(rows[start], summary):
        return grid.table(start, has_header=True)
    if summary.header is None:
        return find_table(grid, DataOptions(header=True))  # so that the missing columns get named
    start = next((place for place, row in enumerate(rows) if _is_data(row, grid.lengths[place], summary)), 0)
    return grid.table(start, has_header=False, width=_width(grid, start, summary.header, summary))


def _is_data(row: list[str], length: int, summary: DataSummary) -> bool:
    """Tells a file's first row from a title or a foreign header. Unseen categories are data."""
    if length < len(summary.header or []) - 1:
        return False
    if all(column.kind == "categorical" for column in summary.features) or not any(map(is_word, row)):
        return True
    known = {level_key(level) for column in summary.features for level in column.levels}
    has_gap = any(cell and cell.casefold() in GAPS for cell in row)
    return has_gap or any(is_number(cell) or level_key(cell) in known for cell in row)


def _names_features(cells: list[str], summary: DataSummary) -> bool:
    wanted = {name_key(column.name) for column in summary.features}
    return len(wanted & set(map(name_key, cells))) > len(wanted) / 2


def _width(grid: Grid, start: int, header: list[str], summary: DataSummary) -> int:
    """Of a file without a header: with the target's column, or one less without."""
    full = len(header)
    written = int(np.bincount(grid.lengths[start:]).argmax())
    if written < full or grid.filled[start:, full - 1 :].any():
        return min(written, full)
    # The last cells are all empty: either gaps, or trailing separators in a file that has no target.
    labels = grid.cells.iloc[start:, header.index(summary.target)].unique()
    cells = {level_key(cell) for cell in labels if name_key(cell) not in GAPS}
    if header[-1] == summary.target or cells <= set(map(level_key, summary.classes)):
        return full
    if summary.task == "classification":
        return full - 1
    raise UserError(
        f"Every line ends in an empty cell, so it is unclear whether the file holds '{summary.target}'. "
        "Give the file a header."
    )

"""Spreadsheets."""

import fnmatch
import re
import zipfile
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from knndt.data import limits
from knndt.data.read.grid import Grid
from knndt.data.values.text import name_key
from knndt.errors import UserError, listing, unknown

SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
_FAR_CORNER = re.compile(rb'<dimension ref="\w+:([A-Z]+)([0-9]+)"')


def read_sheet(path: Path, sheet: str | None) -> tuple[Grid, list[str]]:
    """The named sheet, or else the visible one with the most cells, and a note on that choice."""
    if zipfile.is_zipfile(path):
        _check_size(path)
    try:
        with CalamineWorkbook.from_path(path) as book:
            visible = [one.name for one in book.sheets_metadata if one.visible == SheetVisibleEnum.Visible]
            names = visible if sheet is None else [_find_sheet(book.sheet_names, sheet)]
            merges = path.suffix.lower() != ".ods"  # the library cannot read them there
            sheets = (book.get_sheet_by_name(name, load_merged_cells=merges) for name in names)
            chosen = max(sheets, key=lambda one: one.height * one.width)
            limits.check_shape(chosen.height - 1, chosen.width)
            rows = chosen.to_python()
    except CalamineError as error:
        raise UserError(f"Cannot open '{path.name}' as a spreadsheet: {error}.") from error
    top, left = chosen.start or (0, 0)
    ranges = (chosen.merged_cell_ranges or []) if merges else []
    spans = _fill_merged(rows, [(a - top, b - left, c - top, d - left) for (a, b), (c, d) in ranges])
    grid = Grid.of(enumerate(([_text(cell) for cell in row] for row in rows), top + 1), unit="row")
    grid = replace(grid, spans=[(row + top + 1, first, last) for row, first, last in spans])
    note = f"Read sheet '{chosen.name}', the largest of {listing(names)} (data.sheet picks another)."
    return grid, [note] if len(names) > 1 else []


def _fill_merged(
    rows: list[list[Any]], ranges: list[tuple[int, int, int, int]]
) -> list[tuple[int, int, int]]:
    """Fills each range downwards, and returns its rows' spans: sideways, a title would pass for a header."""
    spans = []
    for top, left, bottom, right in ranges:
        if 0 <= top < len(rows) and 0 <= left < len(rows[0]):
            for row in range(top, min(bottom + 1, len(rows))):
                rows[row][left] = rows[top][left]
                spans += [(row, left, min(right, len(rows[0]) - 1))] * (right > left)
    return spans


def _check_size(path: Path) -> None:
    """Before opening: a sheet is held as a full rectangle, however few of its cells are filled."""
    with zipfile.ZipFile(path) as archive:
        limits.check_bytes(sum(member.file_size for member in archive.infolist()))
        for name in fnmatch.filter(archive.namelist(), "xl/worksheets/*.xml"):
            with archive.open(name) as member:
                corner = _FAR_CORNER.search(member.read(4096))
            if corner:
                columns = reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, corner[1], 0)
                limits.check_shape(int(corner[2]) - 1, columns)


def _find_sheet(names: list[str], wanted: str) -> str:
    for name in names:
        if name_key(name) == name_key(wanted):
            return name
    raise unknown("sheet", wanted, names)


def _text(cell: object) -> str:
    """A spreadsheet stores 3 as 3.0."""
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)

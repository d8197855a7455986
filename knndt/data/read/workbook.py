"""Spreadsheets."""

import fnmatch
import re
import zipfile
from functools import reduce
from pathlib import Path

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
            sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
            chosen = max(sheets, key=lambda one: one.height * one.width)
            limits.check_shape(chosen.height - 1, chosen.width)
            rows = chosen.to_python()
    except CalamineError as error:
        raise UserError(f"Cannot open '{path.name}' as a spreadsheet: {error}.") from error
    first = chosen.start[0] + 1 if chosen.start else 1
    grid = Grid.of(enumerate(([_text(cell) for cell in row] for row in rows), first), unit="row")
    note = f"Read sheet '{chosen.name}', the largest of {listing(names)} (data.sheet picks another)."
    return grid, [note] if len(names) > 1 else []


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

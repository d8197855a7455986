"""Where the table starts among a file's first rows, and whether it starts with column names."""

import re
from statistics import median_high

from knndt.data.infer.target import TARGET_NAMES
from knndt.data.options import DataOptions
from knndt.data.read.grid import Grid
from knndt.data.read.table import RawTable
from knndt.data.values.markers import NUMERIC_GAPS
from knndt.data.values.numbers import is_number
from knndt.data.values.text import name_key

TOP_ROWS = 100
_COLUMNS_SEEN = 60  # enough to tell names from data

Row = list[str]


def find_table(grid: Grid, options: DataOptions) -> RawTable:
    rows = grid.top(TOP_ROWS)
    start, looks_like_header = _find_start(rows, options)
    has_header = looks_like_header if options.header is None else options.header
    # Named columns count even if the last ones are empty throughout.
    named = options.columns and len(options.columns) == grid.lengths[start]
    if has_header:
        start, names = two_row_header(grid, rows, start) or (start, None)
        return grid.table(start, has_header, names=names)
    table = grid.table(start, has_header, len(options.columns or []) if named else None)
    if not options.columns:
        table.notes.append(
            f"The file has no header, so its columns are c1 to c{table.frame.shape[1]} "
            "(data.columns names them; data.header overrules)."
        )
    return table


def two_row_header(grid: Grid, rows: list[Row], start: int) -> tuple[int, Row] | None:
    """The lower row and the joined names, if the header at `start` goes on below it or began above it."""
    numeric = _numeric_places(rows[len(rows) // 2 :])
    below = rows[start + 1] if start + 2 < len(rows) and rows[start + 1] != rows[start] else []
    under = [below[place] for place in numeric if below and below[place]]
    # Units, or the names under a heading. A first row of data with a typo in it has numbers too.
    if (
        len(under) > 1
        and all(is_word(cell) and cell[0] not in "<>" for cell in under)
        and not (any(map(is_number, below)) or _repeats_below(rows, start + 1))
    ):
        start += 1
    elif not start or not _heads(grid, rows, start):
        return None
    upper, lower = list(rows[start - 1]), rows[start]
    for line, first, last in grid.spans:
        if line == grid.cells.index[start - 1]:
            upper[first : last + 1] = [upper[first]] * (last + 1 - first)
    for place in range(1, len(upper)):
        if not upper[place] and lower[place] and lower.count(lower[place]) > 1:
            upper[place] = upper[place - 1]  # text files cannot merge cells
    return start, [" ".join(dict.fromkeys(filter(None, pair))) for pair in zip(upper, lower, strict=True)]


def _heads(grid: Grid, rows: list[Row], start: int) -> bool:
    """Whether the row above a header is part of it: a title stays in the first columns."""
    upper, lower, lines = rows[start - 1], rows[start], grid.cells.index
    if lines[start] > lines[start - 1] + 1 or not any(upper[2:]):
        return False
    names = [name for name in lower if name]
    merged = any(line == lines[start - 1] and first > 0 for line, first, _ in grid.spans)
    completes = any(over and not name for over, name in zip(upper, lower, strict=True)) and _count(upper) > 2
    return (
        len(set(names)) < len(names)
        or merged
        or (completes and _extent(upper) <= max(map(_extent, rows[start:])))
    )


def is_word(cell: str) -> bool:
    return bool(re.search(r"[^\W\d_]", cell)) and cell.casefold() not in NUMERIC_GAPS and not is_number(cell)


def _find_start(rows: list[Row], options: DataOptions) -> tuple[int, bool]:
    lower = rows[len(rows) // 2 :]  # past any title
    usual_count = median_high(map(_count, lower))
    longest = max(map(_extent, lower))
    numeric = _numeric_places(lower)
    wide = [place for place, row in enumerate(rows) if _count(row) > usual_count / 2]
    wide = [place for place in wide if _count(rows[place]) > 1] or wide or [0]

    def has_words(row: Row) -> bool:
        return any(is_word(row[place]) for place in numeric)

    def has_numbers(row: Row) -> bool:
        return any(is_number(row[place]) for place in numeric)

    def is_data(row: Row) -> bool:
        return has_numbers(row) and not has_words(row) and _extent(row) <= longest

    first_data = next((place for place in wide if is_data(rows[place])), None)
    worded = [place for place in wide if place < (first_data or len(rows)) and has_words(rows[place])]
    if worded and first_data != wide[0]:
        # A title can have several cells too, but the header is the row that fits the data best.
        named = [place for place in worded if _names_target(rows[place], options)]
        start = min(named or worded, key=lambda place: abs(_count(rows[place]) - longest))
        if not _repeats_below(rows, start) or not has_numbers(rows[start]):
            return start, True
    start = wide[0]
    if _names_columns(rows, start, options):
        return start, True
    # Without a header, a sparse first row is data if it has a number where numbers belong.
    return next((place for place in range(start) if has_numbers(rows[place])), start), False


def _names_columns(rows: list[Row], start: int, options: DataOptions) -> bool:
    """For a first row with no word above a column of numbers."""
    cells = [name_key(cell) for cell in rows[start] if cell]
    if options.columns and cells == [name_key(name) for name in options.columns]:
        return True
    if _names_target(rows[start], options):
        return True
    if len(cells) > 2 and cells == [str(place) for place in range(len(cells))]:
        return True  # pandas' names for columns that have none
    if _repeats_below(rows, start):
        return False
    if not any(map(is_number, cells)):
        return any(map(is_word, cells))
    return cells[-1] in TARGET_NAMES  # as in 2023, 2024, class


def _names_target(row: Row, options: DataOptions) -> bool:
    return bool(options.target and not options.columns and name_key(options.target) in map(name_key, row))


def _repeats_below(rows: list[Row], start: int) -> bool:
    """Whether most words of a row come again in their columns, as categories do and names do not."""
    below = [row for row in rows[start + 1 :] if row != rows[start]]
    again = [
        any(row[place].casefold() == cell.casefold() for row in below)
        for place, cell in enumerate(rows[start][:_COLUMNS_SEEN])
        if is_word(cell)
    ]
    return bool(again) and sum(again) >= len(again) / 2


def _numeric_places(rows: list[Row]) -> list[int]:
    places = []
    for place in [*range(len(rows[0]))][:_COLUMNS_SEEN]:
        cells = [row[place] for row in rows[-20:] if row[place].casefold() not in NUMERIC_GAPS]
        if sum(map(is_number, cells)) > len(cells) / 2:
            places.append(place)
    return places


def _count(row: Row) -> int:
    return sum(map(bool, row))


def _extent(row: Row) -> int:
    places = [place for place, cell in enumerate(row) if cell]
    return places[-1] - places[0] + 1

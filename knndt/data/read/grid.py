"""The rows of a text file or a sheet, before it is known where the table in them starts and ends."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from knndt.data import limits
from knndt.data.read.table import RawTable, column_names
from knndt.data.values.text import TEXT
from knndt.errors import UserError, counted

_BATCH = 1000  # rows held as Python strings at a time
_TOTALS = {"total", "totals", "grand total", "sum"}


@dataclass(frozen=True)
class Grid:
    cells: pd.DataFrame  # unpadded text, "" where there is none; the index is the line number
    filled: np.ndarray  # marks the cells that are not ""
    lengths: np.ndarray  # each row's number of cells, empty ones included
    blanks: pd.Series  # the same for the rows with no value, which are not among `cells`; by line
    spans: list[tuple[int, int, int]] = field(
        default_factory=list
    )  # merged cells: line, first and last place

    @classmethod
    def of(cls, rows: Iterable[tuple[int, Sequence[str]]], unit: str = "line") -> "Grid":
        """From numbered rows. Empty rows are left out."""
        lines, lengths, flat = _flatten(rows)
        starts = np.cumsum(lengths) - lengths
        blank = len(flat) - 1
        filled = np.zeros((len(lines), lengths.max(initial=0)), bool)
        filled[np.arange(filled.shape[1]) < lengths[:, None]] = pc.not_equal(flat, "")[:blank]
        used = filled.any(axis=1)
        if not used.any():
            raise UserError("The file is empty.")
        columns = {
            place: pd.array(flat.take(np.where(place < lengths, starts + place, blank)[used]), dtype=TEXT)
            for place in range(filled.shape[1])
        }
        cells = pd.DataFrame(columns, pd.Index(lines[used], name=unit))
        return cls(cells, filled[used], lengths[used], pd.Series(lengths[~used], lines[~used]))

    def top(self, count: int) -> list[list[str]]:
        return self.cells.head(count).to_numpy().tolist()

    def table(
        self, start: int, has_header: bool, width: int | None = None, names: list[str] | None = None
    ) -> RawTable:
        """The table whose first row, header or data, is `start`. `names` also covers the row above."""
        first = start + has_header
        end = self._end(first)
        shift = int(has_header and self._has_row_names(start, end))
        width = width or self._width(start - bool(names), end, has_header + bool(names)) + shift
        beside = self._remarks_beside(start, first, end, width)
        written = ([""] * shift + self.cells.iloc[start].tolist())[:width] if has_header else [""] * width
        # Spreadsheets often leave their first columns empty, as a margin.
        margin = int(self.filled[start - bool(names) : end].any(axis=0).argmax()) if has_header else 0
        frame = self.cells.iloc[first:end].reindex(columns=range(margin, width), fill_value="")
        for line, left, right in self.spans:
            if line in frame.index and margin <= left < width:
                frame.loc[line, left:right] = frame.loc[line, left]
        table = RawTable(
            frame.set_axis(column_names((names or written)[margin:width]), axis=1), positional=not has_header
        )
        table.notes += self._layout_notes(start - bool(names), first, end, width) + beside
        if names:
            table.notes.append("Joined the two rows of the header.")
        table.empty_rows = self._empty_rows(start, end, has_header, width)
        if has_header:
            _skip_repeated_headers(table, written[margin:])
        return table

    def _empty_rows(self, start: int, end: int, has_header: bool, width: int) -> list[int]:
        """Such as `,,`. A blank line is a row only between those of a table of one column."""
        lines, blank = self.cells.index, self.blanks.index
        below_start = (blank > lines[start]) | (start == 0 and not has_header)
        inside = (blank > lines[start]) & (blank < lines[end - 1])
        written = self.blanks.to_numpy() >= min(width, 2)
        within = inside | (below_start & (end == len(lines)))
        return blank[(written & within) | (inside & (width == 1))].tolist()

    def _layout_notes(self, start: int, first: int, end: int, width: int) -> list[str]:
        notes, lines, unit = [], self.cells.index, str(self.cells.index.name)
        if start:
            notes.append(f"Skipped {counted(start, unit)} of text above the table.")
        if end < len(lines):
            notes.append(f"Skipped the totals or remarks from {unit} {lines[end]} on.")
        if len(short := lines[first:end][self.lengths[first:end] < width]):
            notes.append(
                f"{counted(len(short), unit)} ended early (first: {unit} {short[0]}); "
                "the last cells count as missing."
            )
        return notes

    def _has_row_names(self, start: int, end: int) -> bool:
        """R numbers its rows in a first column, for which the header has no cell."""
        rows = slice(start + 1, end)
        if end - start < 3 or (self.lengths[rows] != self.lengths[start] + 1).any():
            return False
        numbers = self.cells.iloc[rows, 0]
        return (
            bool(self.filled[rows, self.lengths[start]].all())
            and numbers.is_unique
            and numbers.iloc[0] == "1"
        )

    def _end(self, first: int) -> int:
        """Where the data stop, and a line of totals or remarks below them begins."""
        end = len(self.cells)
        if self.filled[: first + 1].sum(axis=1).max() < 3:
            return end
        counts, lines = self.filled.sum(axis=1), self.cells.index
        lone = end
        while lone > first + 1 and counts[lone - 1] == 1:
            lone -= 1
        # A lone cell is data, too, unless it lacks the separators or stands apart from the rows above.
        apart = (row for row in range(lone, end) if self.lengths[row] == 1 or lines[row] > lines[row - 1] + 1)
        end = next((row for row in apart if self._is_phrase(row)), end)
        return end - _ends_in_totals(self.cells.iloc[first:end])

    def _is_phrase(self, row: int) -> bool:
        cell = self.cells.iloc[row, int(self.filled[row].argmax())]
        return " " in cell or not any(character.isalnum() for character in cell)

    def _width(self, start: int, end: int, header_rows: int) -> int:
        """Up to the last column that is named, or that most rows reach and some fill."""
        filled = self.filled[start:end]
        if header_rows:
            shown = filled[:header_rows].any(axis=0) | (filled.mean(axis=0) > 0.5)
            reach = self.lengths[start : start + header_rows].max()
        else:
            shown, reach = filled.any(axis=0), np.bincount(self.lengths[start:end]).argmax()
        return int(np.flatnonzero(shown[:reach]).max(initial=0)) + 1

    def _remarks_beside(self, start: int, first: int, end: int, width: int) -> list[str]:
        """In text, a cell past the others' last separator may instead have pushed its row along."""
        longer = first + np.flatnonzero(self.filled[first:end, width:].any(axis=1))
        if not len(longer):
            return []
        usual = min(self.lengths[start], np.median(self.lengths[first:end]))
        if len(pushed := longer[self.lengths[longer] > usual]):
            row = pushed[0]
            raise UserError(
                f"{str(self.cells.index.name).capitalize()} {self.cells.index[row]} has "
                f"{np.flatnonzero(self.filled[row])[-1] + 1} cells, but the table has {width}. "
                "Name every column and quote cells that hold the separator, or set data.separator."
            )
        count, row = int(self.filled[longer, width:].sum()), longer[0]
        place = f"{self.cells.index.name} {self.cells.index[row]}"
        column = width + self.filled[row, width:].argmax() + 1
        return [f"Skipped {counted(count, 'cell')} beside the table (first: {place}, column {column})."]


def _flatten(rows: Iterable[tuple[int, Sequence[str]]]) -> tuple[np.ndarray, np.ndarray, pa.Array]:
    """Line numbers, row lengths, and all the cells in one array that ends with an extra empty one."""
    lines: list[int] = []
    lengths: list[int] = []
    chunks, widest, remaining = [], 0, iter(rows)
    while batch := list(islice(remaining, _BATCH)):
        numbers, cells = zip(*batch, strict=True)
        lines += numbers
        lengths += map(len, cells)
        widest = max(widest, *map(len, cells))
        limits.check_shape(len(lines) - 1, widest)
        chunks.append(pc.utf8_trim_whitespace(pa.array(cells, pa.list_(pa.large_string())).flatten()))
    flat = pa.concat_arrays([*chunks, pa.array([""], pa.large_string())])
    return np.array(lines, np.int64), np.array(lengths, np.int64), flat


def _ends_in_totals(cells: pd.DataFrame) -> bool:
    """The word is not enough: "total" can be a category. Some column must add up, too."""
    if len(cells) < 4 or not _TOTALS & {cell.casefold().rstrip(":") for cell in cells.iloc[-1]}:
        return False
    numbers = cells.apply(lambda column: pd.to_numeric(column.str.replace(",", "."), errors="coerce"))
    sums = numbers.iloc[:-1].sum()
    return bool((np.isclose(sums, numbers.iloc[-1]) & (sums > numbers.iloc[:-1].max())).any())


def _skip_repeated_headers(table: RawTable, header: list[str]) -> None:
    """Files that were joined end to end repeat their header."""
    frame = table.frame
    if not (starts_alike := frame.iloc[:, 0] == header[0]).any():
        return
    suspects = frame[starts_alike]
    repeats = suspects.index[(suspects.to_numpy() == np.array(header, object)).all(axis=1)]
    if len(repeats) and len(header) > 1:
        table.frame = frame.drop(index=repeats)
        table.notes.append(f"Skipped {counted(len(repeats), 'row')} that repeated the header.")

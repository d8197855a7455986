"""Whether a column holds numbers or categories. The user's word comes first, then the file's."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from knndt.data.read.table import Declared
from knndt.data.values.categories import PADDED_CODE, Categories, find_categories, look_alikes
from knndt.data.values.markers import GAPS, NO_MARKERS, Markers, as_numbers, unmistakable_codes
from knndt.data.values.numbers import NumberReader, Numbers, refuse_infinite, refuse_words
from knndt.data.values.text import as_text, level_key, locate, name_key, passes
from knndt.errors import UserError, listing
from knndt.records.data import Kind, Unit

FEWEST_GAPS_FOR_A_LEVEL = 3  # the encoder gives no smaller level a column


@dataclass(frozen=True)
class Hints:
    kind: Kind | None = None  # the user's
    declared: Declared = field(default_factory=Declared)
    markers: Markers = NO_MARKERS
    as_written: bool = False

    def categories_of(self, cells: pd.Series) -> Categories:
        """A level that the file declares is never merged with another, and is no gap."""
        levels = self.declared.levels
        values = {level_key(level) for level in levels if name_key(level) in GAPS - {"", "?"}}
        markers = replace(self.markers, not_missing=self.markers.not_missing | values - self.markers.missing)
        return find_categories(cells, markers, self.as_written or bool(look_alikes(levels)))


@dataclass(frozen=True, eq=False)
class ParsedColumn:
    cells: pd.Series
    hints: Hints
    values: np.ndarray  # numbers, or places in `categories`; NaN for a gap
    categories: Categories | None = None
    notes: list[str] = field(default_factory=list)
    unit: Unit | None = None
    order: list[str] = field(default_factory=list)
    found_codes: list[str] = field(default_factory=list)
    fault: UserError | None = None  # it matters only if the column is to be a feature

    @property
    def name(self) -> str:
        return str(self.cells.name)

    @cached_property
    def tally(self) -> tuple[np.ndarray, np.ndarray]:
        """The different values in order, and the rows of each."""
        return np.unique(self.values[~np.isnan(self.values)], return_counts=True)

    @property
    def distinct(self) -> np.ndarray:
        return self.tally[0]

    @cached_property
    def filled(self) -> int:
        return int(self.tally[1].sum())

    @property
    def gaps(self) -> int:
        return len(self.values) - self.filled

    @cached_property
    def codes(self) -> np.ndarray:
        """Per row, a place in `distinct`; -1 for a gap."""
        return np.where(np.isnan(self.values), -1, np.searchsorted(self.distinct, self.values))

    @cached_property
    def is_whole(self) -> bool:
        return self.categories is None and bool((self.distinct % 1 == 0).all())

    @cached_property
    def sample(self) -> list[str]:
        """Some of the categories, in lower case."""
        keys = self.categories.keys if self.categories else []
        return [key.casefold() for key in keys[:: max(1, len(keys) // 500)]]

    def without(self, rows: np.ndarray) -> "ParsedColumn":
        cells = self.cells[~rows]
        if self.categories:
            return replace(_categories(cells, self.hints), notes=self.notes)
        return replace(self, cells=cells, values=self.values[~rows])


def parse_column(cells: pd.Series, reader: NumberReader, hints: Hints) -> ParsedColumn:
    declared = hints.declared
    if declared.ordered and hints.kind != "categorical":
        return _ranks(cells, hints)
    if (kind := hints.kind or declared.kind) == "categorical":
        return _categories(cells, hints)
    try:
        numbers = reader.read(cells, markers=hints.markers)
        if kind is None and (note := _why_categories(cells, numbers)) is not None:
            return _categories(cells, hints, note)
        refuse_words(
            cells,
            numbers,
            "Correct it, list it in data.missing_codes, or list the column in data.categorical.",
        )
        refuse_infinite(cells, numbers)
    except UserError as fault:
        return replace(_categories(cells, hints), fault=fault)
    parsed = without_codes(ParsedColumn(cells, hints, numbers.values, notes=numbers.notes, unit=numbers.unit))
    if kind is None and not parsed.filled and len(hints.categories_of(cells).keys) > 1:
        return _categories(cells, hints)  # answers such as "none" and "unknown"
    ticked = len(parsed.distinct) == 1 and parsed.gaps >= FEWEST_GAPS_FOR_A_LEVEL
    return _categories(cells, hints) if ticked and kind is None else parsed


def without_codes(parsed: ParsedColumn) -> ParsedColumn:
    if len(codes := unmistakable_codes(parsed.values)):
        codes = np.setdiff1d(codes, as_numbers(parsed.hints.markers.not_missing))
    if not len(codes):
        return parsed
    coded, found = np.isin(parsed.values, codes), [f"{code:.15g}" for code in codes]
    note = (
        f"In '{parsed.name}', read {listing(found)} as missing: far outside the other values "
        "(data.not_missing overrules)."
    )
    values = np.where(coded, np.nan, parsed.values)
    return replace(parsed, values=values, found_codes=found, notes=[*parsed.notes, note])


def _categories(cells: pd.Series, hints: Hints, note: str = "") -> ParsedColumn:
    categories = hints.categories_of(cells)
    notes = [*filter(None, [note]), *categories.spelling_notes(cells.name)]
    values = np.where(categories.codes < 0, np.nan, categories.codes)
    return ParsedColumn(cells, hints, values, categories, notes)


def _ranks(cells: pd.Series, hints: Hints) -> ParsedColumn:
    order = [level for level in hints.declared.levels if level_key(level) not in hints.markers.missing]
    categories = replace(hints, as_written=True).categories_of(cells)
    ranks = np.array([*(order.index(name) + 1 for name in categories.names), np.nan])[categories.codes]
    note = f"'{cells.name}' is ordered, so {listing(order, 6)} are read as 1 to {len(order)}."
    return ParsedColumn(cells, hints, ranks, notes=[note], order=order)


def _why_categories(cells: pd.Series, numbers: Numbers) -> str | None:
    """A note, perhaps empty, for a column of categories. None for numbers, even with a faulty cell."""
    values = numbers.values[~np.isnan(numbers.values)]
    if not len(values):
        return "" if numbers.words.any() else None
    if (padded := _padded_codes(cells, numbers.values)) is not None:
        return f"'{cells.name}' is read as codes, such as {locate(cells, padded)} (data.numeric overrules)."
    if not numbers.words.any() or _are_stray_words(cells, numbers, values):
        return None
    return f"'{cells.name}' is read as categories, since {locate(cells, numbers.words)} is not a number."


def _padded_codes(cells: pd.Series, values: np.ndarray) -> np.ndarray | None:
    """Marks cells such as 0042, unless they only pad a dense scale to one width, as 045 to 110 kg do."""
    if cells.dtype.kind != "O":
        return None
    text = as_text(cells)
    # A quick look first, since nearly every column has none.
    if not (passes(pc.starts_with, text, "00") | (passes(pc.starts_with, text, "0") & (values >= 1))).any():
        return None
    if not (padded := text.str.fullmatch(PADDED_CODE).to_numpy()).any():
        return None
    distinct, widths = np.unique(values[~np.isnan(values)]), text[text.str.match("[0-9]")].str.len()
    dense = len(distinct) > 20 and np.median(np.diff(distinct)) <= 2
    return None if dense and widths.min() == widths.max() else padded


def _are_stray_words(cells: pd.Series, numbers: Numbers, values: np.ndarray) -> bool:
    """Tells measurements with a typo or a "<0.5" from categories (1, 2, 3+) and codes (250, V57)."""
    many = len(np.unique(values)) > 10
    words = as_text(cells[numbers.words])
    words = words[~words.str.match(r"[<>≤≥]")] if many else words
    if len(words) <= max(1, 0.05 * len(values)):
        return len(values) > 2
    return many and len(words) < len(values) and words.nunique() <= 5

"""Numbers as people write them: 1234.5, "1,234.5", "1.234,5", "1 234,5", "$12", "(3)" and "5%"."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from knndt.data.values.markers import GAPS, NO_MARKERS, NUMERIC_GAPS, Markers, Span, as_numbers
from knndt.data.values.text import as_arrow, as_text, locate, passes
from knndt.errors import UserError, listing
from knndt.records.data import Unit

_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
# As pandas, Python and ISO 8601 write them.
_DURATION = r"-?[0-9]+ days?(,? \+?[0-9]+:[0-9]{2}:[0-9.]+)?|P-?[0-9]+DT[0-9]+H[0-9]+M[0-9.]+S"
_PLAIN = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?|[+-]?(?i:inf|infinity)"
_WITH_POINT = rf"{_PLAIN}|[+-]?[1-9][0-9]{{0,2}}(,[0-9]{{2,3}})*,[0-9]{{3}}(\.[0-9]*)?"
_WITH_COMMA = r"[+-]?(([0-9]+(,[0-9]+)?|,[0-9]+)([eE][+-]?[0-9]+)?|[1-9][0-9]{0,2}(\.[0-9]{3})+(,[0-9]+)?)"
_BARE = (
    ("[−–]", "-"),
    (r"^([+-]?)\s*[$€£¥₹]\s*|\s*[$€£¥₹%]$", r"\1"),
    (r"^\([$€£¥₹]?([0-9.,]+)\)$", r"-\1"),
    (r"^([0-9.,]+)-$", r"-\1"),
)
_SPACE = "[ '’\u00a0\u202f\u2009]"
_SPACED = rf"[+-]?[0-9]{{1,3}}({_SPACE}[0-9]{{3}})+([.,][0-9]+)?"
_EMPTY, _NULL = pa.scalar("", pa.large_string()), pa.scalar(None, pa.large_string())
_CELLS_TRIED = 20
_ANY_NUMBER = re.compile(f"{_WITH_POINT}|{_WITH_COMMA}|{_SPACED}")


@dataclass(frozen=True)
class Numbers:
    values: np.ndarray  # float64; NaN for a gap or a word
    words: np.ndarray  # marks the cells that are neither numbers nor gaps
    notes: list[str] = field(default_factory=list)
    unit: Unit | None = None


@dataclass(frozen=True)
class _Readings:
    """Each cell's value if decimals follow a point, and if they follow a comma; NaN where it has none."""

    point: np.ndarray
    comma: np.ndarray

    @cached_property
    def ambiguous(self) -> np.ndarray:
        return (self.point != self.comma) & ~np.isnan(self.point) & ~np.isnan(self.comma)

    @property
    def votes(self) -> np.ndarray:
        """How many cells need the point, and how many the comma."""
        no_point, no_comma = np.isnan(self.point), np.isnan(self.comma)
        return np.array([(no_comma & ~no_point).sum(), (no_point & ~no_comma).sum()])

    def under(self, mark: str) -> np.ndarray:
        first, second = (self.point, self.comma) if mark == "." else (self.comma, self.point)
        return np.where(np.isnan(first), second, first)


def is_number(cell: str) -> bool:
    cell = cell.translate(_FULL_WIDTH)
    for pattern, replacement in _BARE:
        cell = re.sub(pattern, replacement, cell)
    return bool(_ANY_NUMBER.fullmatch(cell))


class NumberReader:
    """Reads a table's columns. Whether 1,234 is a thousand or one is settled by the cells around it.

    `decimal`, the decimal mark, overrules that.
    """

    def __init__(self, frame: pd.DataFrame, decimal: str | None = None) -> None:
        self.frame, self.decimal = frame, decimal

    def read(self, cells: pd.Series, span: Span | None = None, markers: Markers = NO_MARKERS) -> Numbers:
        """`span` is the range that the column had at training."""
        no_words = np.zeros(len(cells), bool)
        if cells.dtype.kind == "m":
            return Numbers(_days(cells), no_words, unit="durations")
        if cells.dtype.kind in "iuf":
            numbers = Numbers(cells.to_numpy(np.float64, na_value=np.nan), no_words)
        else:
            numbers = self._read_text(cells, span, markers)
        if not markers.missing:
            return numbers
        coded = np.isin(numbers.values, as_numbers(markers.missing))
        return replace(numbers, values=np.where(coded, np.nan, numbers.values))

    def _read_text(self, cells: pd.Series, span: Span | None, markers: Markers) -> Numbers:
        text = as_text(cells)
        if not np.asarray(pc.string_is_ascii(as_arrow(text))).all():
            text = text.str.translate(_FULL_WIDTH)
        if markers.missing:
            text = text.mask(text.str.lower().isin(markers.missing), "")
        readings = _readings(text)
        if cells.dtype == object:
            stored = np.array([isinstance(cell, float) for cell in cells], bool)
            readings.comma[stored] = readings.point[stored]
        values = readings.under(".")
        words, notes = _words(text, values, markers)
        if words.any() and np.isnan(values).all() and _are_durations(text, words):
            days = _days(pd.to_timedelta(text.where(words), errors="coerce"))
            return Numbers(days, words & np.isnan(days), unit="durations")
        if readings.ambiguous.any() and words.mean() < 0.5:
            values = readings.under(self.decimal or self._mark(text, readings, span))
            if (grouped := readings.ambiguous & (np.abs(values) >= 1000)).any():
                notes.append(
                    f"Read {locate(text, grouped)} as {values[grouped][0]:g} (data.decimal overrules)."
                )
        if (percent := passes(pc.ends_with, text, "%") & ~words).any():
            values = _as_shares(text, values, percent)
            notes.append(f"'{cells.name}' holds percentages, so 5% is read as 0.05.")
        return Numbers(values, words, notes, "percentages" if percent.any() else None)

    @cached_property
    def _table_votes(self) -> np.ndarray:
        written = (cells for _, cells in self.frame.items() if cells.dtype.kind == "O")
        return sum((_readings(as_text(cells)).votes for cells in written), np.zeros(2, int))

    def _mark(self, text: pd.Series, readings: _Readings, span: Span | None) -> str:
        ambiguous, votes = readings.ambiguous, readings.votes
        mark = _elected(votes, ambiguous.sum()) or _elected(self._table_votes, ambiguous.sum())
        mark = mark or _fitting(readings, span)
        with_comma = ambiguous & passes(pc.match_substring, text, ",")
        if mark is None and not with_comma.any() and votes[0] >= votes[1]:
            return "."
        if mark and not _stands_out(readings.under(mark), ambiguous):
            return mark
        cell = with_comma if with_comma.any() else ambiguous
        raise UserError(
            f"{locate(text, cell)} could be {readings.point[cell][0]:g} or {readings.comma[cell][0]:g}. "
            "Set data.decimal to the file's decimal mark, '.' or ','."
        )


def _are_durations(text: pd.Series, words: np.ndarray) -> bool:
    return bool(passes(pc.match_substring_regex, text, f"^({_DURATION})$")[words].all())


def _days(durations: pd.Series) -> np.ndarray:
    return (durations / pd.Timedelta(days=1)).to_numpy(np.float64, na_value=np.nan)


def _elected(votes: np.ndarray, undecided: int) -> str | None:
    """A stray cell or two must not decide for a whole column."""
    clear = votes.max() > 5 * votes.min() and 20 * votes.max() >= undecided
    return ".,"[votes.argmax()] if clear else None


def _fitting(readings: _Readings, span: Span | None) -> str | None:
    """The one mark, if just one, that gives values of about the size seen at training."""
    if span is None:
        return None
    least, most = max(span[0], -span[1], 0) / 10, max(-span[0], span[1]) * 10
    sizes = {mark: np.abs(readings.under(mark)[readings.ambiguous]) for mark in ".,"}
    marks = [mark for mark, size in sizes.items() if least <= size.min() and size.max() <= most]
    return marks[0] if len(marks) == 1 else None


def _stands_out(values: np.ndarray, ambiguous: np.ndarray) -> bool:
    """Whether the thousands dwarf the rest of the column, as 1,234 typed for 1.234 would."""
    others = np.abs(values[~ambiguous & ~np.isnan(values)])
    return len(others) >= 10 and np.abs(values[ambiguous]).min() >= max(1000, 50 * others.max())


def _words(text: pd.Series, values: np.ndarray, markers: Markers) -> tuple[np.ndarray, list[str]]:
    """Marks the cells that are neither numbers nor gaps; with a note if a gap is not plainly one."""
    words = np.isnan(values)
    if not words.any():
        return words, []
    found = as_arrow(text).filter(words).combine_chunks().dictionary_encode()
    distinct = found.dictionary.to_pylist()
    is_gap = np.array([markers.is_gap(word, NUMERIC_GAPS) for word in distinct])
    words[words] = ~is_gap[found.indices]
    gaps = sorted(word for word in compress(distinct, is_gap) if word.lower() not in GAPS)
    if not gaps:
        return words, []
    unusual = listing((f"'{marker}'" for marker in gaps), 3)
    return words, [f"In '{text.name}', {unusual} counts as missing (data.not_missing overrules)."]


def refuse_words(cells: pd.Series, numbers: Numbers, mend: str) -> None:
    if numbers.words.any():
        raise UserError(f"{locate(cells, numbers.words)} is not a number. {mend}")


def refuse_infinite(cells: pd.Series, numbers: Numbers) -> None:
    # Past this size a square overflows, and with it every distance and variance.
    huge = np.abs(numbers.values) > 1e150
    if huge.any():
        raise UserError(f"{locate(cells, huge)} is infinite or too large to use. Correct or empty that cell.")


def _plain_numbers(text: pd.Series) -> np.ndarray:
    """NaN for all other cells. Arrow's cast is quick, but slow to fail: it words an error for every cell."""
    cells = as_arrow(text)
    filled = pc.if_else(pc.equal(cells, _EMPTY), _NULL, cells)
    try:
        pc.cast(filled[:_CELLS_TRIED], pa.float64())
        return np.array(pc.cast(filled, pa.float64()))
    except pa.ArrowInvalid:
        return _floats(text, passes(pc.match_substring_regex, text, f"^({_PLAIN})$"))


def _readings(text: pd.Series) -> _Readings:
    point = _plain_numbers(text)
    dot = passes(pc.find_substring, text, ".")
    comma = np.where(dot < 0, point, np.nan)
    if ((dot > 0) & (np.asarray(pc.binary_length(as_arrow(text))) - dot == 4)).any():
        grouped = passes(pc.match_substring_regex, text, r"^[+-]?[1-9][0-9]{0,2}\.[0-9]{3}$")
        comma[grouped] = np.round(point[grouped] * 1000)
    # Most cells are done by now.
    rest = np.isnan(point)
    if rest.any() and (rest := rest & passes(pc.match_substring_regex, text, r"^[^A-Za-z]*[0-9]")).any():
        codes, distinct = pd.factorize(text[rest])
        bare = _bare(pd.Series(distinct))
        with_point, with_comma = (bare.str.fullmatch(form).to_numpy() for form in (_WITH_POINT, _WITH_COMMA))
        point[rest] = _floats(bare.str.replace(",", ""), with_point)[codes]
        comma[rest] = _floats(bare.str.replace(".", "").str.replace(",", "."), with_comma)[codes]
    return _Readings(point, comma)


def _bare(text: pd.Series) -> pd.Series:
    if not text.str.contains(r"[^0-9eE.,+-]|-$").any():
        return text
    for pattern, replacement in _BARE:
        text = text.str.replace(pattern, replacement, regex=True)
    return text.mask(text.str.fullmatch(_SPACED), text.str.replace(_SPACE, "", regex=True))


def _floats(text: pd.Series, valid: np.ndarray) -> np.ndarray:
    """Arrow's parser rounds correctly, which pandas' default one does not."""
    values = np.full(len(text), np.nan)
    values[valid] = pc.cast(as_arrow(text).filter(valid), pa.float64()).to_numpy()
    return values


def _as_shares(text: pd.Series, values: np.ndarray, percent: np.ndarray) -> np.ndarray:
    unmarked = ~percent & (np.abs(values) > 0)
    if unmarked.any():
        raise UserError(
            f"{locate(text, percent)} has a percent sign, but {locate(text, unmarked)} has none. "
            "Write the whole column one way."
        )
    # Through text, since 1.1 / 100 is not the float 0.011.
    return np.array([float(f"{value / 100:.15g}") for value in values])

"""Numbers as people write them: 1234.5, "1,234.5", "1.234,5", "1 234,5", "$12", "(3)" and "5%"."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from knndt.data.text import GAPS, as_text, locate
from knndt.errors import UserError

# Among numbers these can only mean that there is no value.
NUMERIC_GAPS = GAPS | {
    *("none", "nil", "missing", "unknown", "nd", "n.d.", "n.a", "not available", "not applicable"),
    *("-", "--", "---", "–", "—", ".", "..", "#div/0!", "#value!", "#num!", "#null!", "#ref!", "#name?"),
}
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
_ANY_NUMBER = re.compile(f"{_WITH_POINT}|{_WITH_COMMA}|{_SPACED}")


@dataclass(frozen=True)
class Numbers:
    values: np.ndarray  # float64; NaN for a gap or a word
    words: np.ndarray  # marks the cells that are neither numbers nor gaps
    note: str | None = None


def is_number(cell: str) -> bool:
    for pattern, replacement in _BARE:
        cell = re.sub(pattern, replacement, cell)
    return bool(_ANY_NUMBER.fullmatch(cell))


class NumberReader:
    """Reads a table's columns. Whether 1,234 is a thousand or one is settled by the cells around it."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame = frame

    def read(self, cells: pd.Series, span: tuple[float, float] | None = None) -> Numbers:
        """`span` is the range that the column had at training."""
        if cells.dtype.kind in "iuf":
            return Numbers(cells.to_numpy(np.float64, na_value=np.nan), np.zeros(len(cells), bool))
        text = as_text(cells)
        point, comma = _readings(text)
        if cells.dtype == object:
            stored = np.array([isinstance(cell, float) for cell in cells], bool)
            comma[stored] = point[stored]
        values, note = np.where(np.isnan(point), comma, point), None
        ambiguous = np.abs(point) != np.abs(comma)
        ambiguous &= ~np.isnan(point) & ~np.isnan(comma)
        words = np.isnan(values)
        words[words] = ~text[words].str.lower().isin(NUMERIC_GAPS).to_numpy()
        if ambiguous.any() and words.mean() < 0.5:
            mark = self.frame.attrs.get("decimal") or _only(_marks(point, comma))
            if mark is None:
                mark = self._mark_from_context(text, ambiguous, point, comma, span)
                if mark == ",":
                    note = (
                        f"Read {locate(text, ambiguous)} as {comma[ambiguous][0]:g}: decimals follow a comma."
                    )
            values[ambiguous] = (point if mark == "." else comma)[ambiguous]
        percent = text.str.endswith("%").to_numpy() & ~words
        if percent.any():
            values, note = _as_shares(text, values, percent), f"'{cells.name}' holds percentages: 5% is 0.05."
        return Numbers(values, words, note)

    @cached_property
    def _table_mark(self) -> str | None:
        written = (cells for _, cells in self.frame.items() if cells.dtype.kind == "O")
        return _only(set().union(*(_marks(*_readings(as_text(cells))) for cells in written)))

    def _mark_from_context(
        self,
        text: pd.Series,
        ambiguous: np.ndarray,
        point: np.ndarray,
        comma: np.ndarray,
        span: tuple[float, float] | None,
    ) -> str:
        if span:
            fitting = {
                mark
                for mark, values in ((".", point[ambiguous]), (",", comma[ambiguous]))
                if ((span[0] <= values) & (values <= span[1])).all()
            }
            if mark := _only(fitting):
                return mark
        if self._table_mark and not _marks(point, comma):
            return self._table_mark
        unsettled = ambiguous & text.str.contains(",", regex=False).to_numpy()
        if unsettled.any():
            raise UserError(
                f"{locate(text, unsettled)} could be {point[unsettled][0]:g} or {comma[unsettled][0]:g}. "
                "Set data.decimal to the file's decimal mark, '.' or ','."
            )
        return "."


def refuse_words(cells: pd.Series, numbers: Numbers, mend: str) -> None:
    if numbers.words.any():
        raise UserError(f"{locate(cells, numbers.words)} is not a number. {mend}")


def refuse_infinite(cells: pd.Series, numbers: Numbers) -> None:
    # Past this size a square overflows, and with it every distance and variance.
    huge = np.abs(numbers.values) > 1e150
    if huge.any():
        raise UserError(f"{locate(cells, huge)} is infinite or too large to use. Correct or empty that cell.")


def _readings(text: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's value if decimals follow a point, and if they follow a comma; NaN where it has none."""
    point = _floats(text, text.str.fullmatch(_PLAIN).to_numpy())
    dotted = text.str.contains(".", regex=False).to_numpy()
    comma = np.where(dotted, np.nan, point)
    # Most cells are done by now. Left are those that are not plain, or are as short as -123.456.
    rest = np.isnan(point) | (dotted & (text.str.len().to_numpy() - text.str.find(".").to_numpy() == 4))
    if rest.any():
        codes, distinct = pd.factorize(text[rest])
        bare = _bare(pd.Series(distinct))
        with_point, with_comma = (bare.str.fullmatch(form).to_numpy() for form in (_WITH_POINT, _WITH_COMMA))
        point[rest] = _floats(bare.str.replace(",", ""), with_point)[codes]
        comma[rest] = _floats(bare.str.replace(".", "").str.replace(",", "."), with_comma)[codes]
    return point, comma


def _bare(text: pd.Series) -> pd.Series:
    if not text.str.contains(r"[^0-9A-Za-z.,?+-]|-$").any():
        return text
    for pattern, replacement in _BARE:
        text = text.str.replace(pattern, replacement, regex=True)
    return text.mask(text.str.fullmatch(_SPACED), text.str.replace(_SPACE, "", regex=True))


def _floats(text: pd.Series, valid: np.ndarray) -> np.ndarray:
    """Arrow's parser rounds correctly, which pandas' default one does not."""
    values = np.full(len(text), np.nan)
    values[valid] = pc.cast(pa.array(text).filter(valid), pa.float64()).to_numpy()
    return values


def _marks(point: np.ndarray, comma: np.ndarray) -> set[str]:
    """The decimal marks that some cell cannot be read without."""
    needs = {".": np.isfinite(point) & np.isnan(comma), ",": np.isfinite(comma) & np.isnan(point)}
    return {mark for mark, cells in needs.items() if cells.any()}


def _only(marks: set[str]) -> str | None:
    return next(iter(marks)) if len(marks) == 1 else None


def _as_shares(text: pd.Series, values: np.ndarray, percent: np.ndarray) -> np.ndarray:
    unmarked = ~percent & (np.abs(values) > 0)
    if unmarked.any():
        raise UserError(
            f"{locate(text, percent)} has a percent sign, but {locate(text, unmarked)} has none. "
            "Write the whole column one way."
        )
    # Through text, since 1.1 / 100 is not the float 0.011.
    return np.array([float(f"{value / 100:.15g}") for value in values])

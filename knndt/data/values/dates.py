"""Dates: which cells are written as one, and their order in time."""

import re
import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from knndt.data.values.markers import NUMERIC_GAPS
from knndt.data.values.text import as_text, locate
from knndt.errors import UserError

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"\d{1,2}:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)? ?(z|utc|[+-]\d\d:?\d\d)?"
_DAY = (
    r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}|\d{1,2}[-/.] ?\d{1,2}[-/.] ?(\d\d|\d{4})|(19|20)\d\d-(0[1-9]|1[0-2])"
    rf"|\d{{1,2}}(st|nd|rd|th|\.)?[ /-]?{_MONTH}[ ,/-]*\d{{2,4}}|{_MONTH} \d{{1,2}}(st|nd|rd|th)?,? \d{{4}}"
    rf"|{_MONTH}[ -]\d{{4}}"
)
_DATE = rf"([a-z]+day,? |[a-z]{{3}}, )?({_DAY})([t ,]+{_TIME})?"
_DATE_OR_TIME = re.compile(f"{_DATE}|{_TIME}")
_DAY_AND_MONTH = r"^(?:[a-z]+,? )?(\d{1,2})([-/.]) ?(\d{1,2})[-/.]"


def are_dates(sample: Sequence[str]) -> bool:
    """Whether most of these are dates, or times of day."""
    return sum(len(text) < 60 and bool(_DATE_OR_TIME.fullmatch(text.lower())) for text in sample) > 0.8 * len(
        sample
    )


def read_dates(cells: pd.Series) -> np.ndarray:
    """Days since 1970, with NaN for a gap."""
    if cells.dtype.kind == "M":
        return _days(pd.to_datetime(cells, utc=True))
    codes, distinct = pd.factorize(as_text(cells))
    texts = pd.Series(distinct)
    filled = ~texts.str.lower().isin(NUMERIC_GAPS).to_numpy()
    days = np.full(len(texts), np.nan)
    dated = texts.str.lower().str.fullmatch(rf"{_DATE}|\d{{4}}[-/ ]?q[1-4]|\d{{1,2}}/\d{{4}}").to_numpy()
    day_first = _day_comes_first(cells, texts, codes)
    with warnings.catch_warnings(action="ignore"):  # pandas warns of each day that must be a month
        # The first cell's format reads most columns at once; "mixed" takes the rest, one by one.
        for one_by_one in (False, True):
            for year_first in (True, False):
                left = dated & np.isnan(days) & (texts.str.match(r"\d{4}").to_numpy() == year_first)
                if left.any():
                    swap = day_first and not year_first
                    form = None if one_by_one else guess_datetime_format(texts[left].iloc[0], dayfirst=swap)
                    read = pd.to_datetime(
                        texts[left], format=form or "mixed", dayfirst=swap, utc=True, errors="coerce"
                    )
                    days[left] = _days(read)
    if (unread := filled & np.isnan(days)).any():
        raise UserError(f"{locate(cells, unread[codes])} is not a date. Write it as 2024-01-31, or empty it.")
    return days[codes]


def _days(moments: pd.Series) -> np.ndarray:
    return ((moments - pd.Timestamp(0, tz="UTC").as_unit("s")) / pd.Timedelta(days=1)).to_numpy(np.float64)


def _day_comes_first(cells: pd.Series, texts: pd.Series, codes: np.ndarray) -> bool:
    numeric = texts.str.lower().str.match(_DAY_AND_MONTH)
    if not numeric.any():
        return False
    parts = texts[numeric].str.lower().str.extract(_DAY_AND_MONTH).reindex(texts.index)
    first, second = (parts[place].astype(float).to_numpy() for place in (0, 2))
    day_first, month_first = first > 12, second > 12
    if day_first.any() and month_first.any():
        raise UserError(
            f"{locate(cells, day_first[codes])} has the day first, but {locate(cells, month_first[codes])} "
            "has the month first. Write the column's dates as 2024-01-31."
        )
    if day_first.any() or month_first.any():
        return bool(day_first.any())
    # Nobody writes the month first with dots.
    if (unclear := numeric.to_numpy() & (first != second) & (parts[1] != ".").to_numpy()).any():
        raise UserError(
            f"{locate(cells, unclear[codes])} could have the day or the month first, and no other date "
            "tells. Write the column's dates as 2024-01-31."
        )
    return True

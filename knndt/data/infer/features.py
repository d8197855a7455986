"""What each column is: a number, a category, or something to leave out."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from knndt.data import limits
from knndt.data.infer import identifiers
from knndt.data.infer.target import Target
from knndt.data.matrix import level_lost_by_pandas
from knndt.data.values.categories import Categories, find_categories
from knndt.data.values.numbers import NumberReader, Numbers, refuse_infinite, refuse_words
from knndt.data.values.text import as_text, locate, name_words
from knndt.errors import UserError
from knndt.records.data import Column

IDENTIFIER = "identifier"
ROW_NUMBER = "identifier (a row number)"

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"\d{1,2}:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)? ?(z|utc|[+-]\d\d:?\d\d)?"
_DAY = (
    r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}|\d{1,2}[-/.] ?\d{1,2}[-/.] ?(\d\d|\d{4})|(19|20)\d\d-(0[1-9]|1[0-2])"
    rf"|\d{{1,2}}(st|nd|rd|th|\.)?[ /-]?{_MONTH}[ ,/-]*\d{{2,4}}|{_MONTH} \d{{1,2}}(st|nd|rd|th)?,? \d{{4}}"
    rf"|{_MONTH}[ -]\d{{4}}"
)
_DATE = re.compile(rf"([a-z]+day,? |[a-z]{{3}}, )?({_DAY})([t ,]+{_TIME})?|{_TIME}")
_QUANTITY = re.compile(r"-?[\d.,]+( [^\d\s]\S*|[^\d\s_.,-]{2,6})|\d{1,3}/\d{1,3}")
_DATE_NAME = re.compile(r"\b(date|datetime|timestamp|dob)\b")
_REMARK_NAME = re.compile(r"\b(comments?|notes?|remarks?|description|text)\b")


@dataclass(frozen=True)
class Feature:
    column: Column
    values: np.ndarray
    notes: list[str]


def read_feature(
    cells: pd.Series, reader: NumberReader, target: Target | None, *, nominal: bool, keep: bool
) -> Feature | str:
    """The column as a feature, or the reason to leave it out. `keep` overrules all but empty and constant."""
    name = str(cells.name)
    numbers = None if nominal else reader.read(cells)
    if numbers is not None and not numbers.words.any():
        if np.isnan(numbers.values).all() and len(find_categories(cells).keys) > 1:
            return _categorical(cells, find_categories(cells), [])  # answers such as "none" and "unknown"
        refuse_infinite(cells, numbers)
        return _unusable_numbers(name, numbers.values, target, keep) or _numeric(name, numbers)
    levels = find_categories(cells)
    if len(levels.keys) < 2:
        return _constant(levels.codes < 0)
    named = identifiers.is_named_identifier(name, len(levels.keys), levels.counts.sum(), coded=True)
    if numbers and not named and _is_numeric_with_faults(cells, numbers):
        refuse_words(cells, numbers, "Correct or empty it, or list the column in data.categorical.")
    if not keep and (reason := _unusable_text(name, levels, target)):
        return reason
    if numbers is None or np.isnan(numbers.values).all():
        return _categorical(cells, levels, [])
    note = f"'{name}' is read as categories, since {locate(cells, numbers.words)} is not a number."
    return _categorical(cells, levels, [note])


def _constant(gaps: np.ndarray) -> str:
    return "empty" if gaps.all() else "constant but for its gaps" if gaps.any() else "constant"


def _is_numeric_with_faults(cells: pd.Series, numbers: Numbers) -> bool:
    """Tells measurements with a typo or a "<0.5" from categories (1, 2, 3+) and codes (250, V57)."""
    values = numbers.values[~np.isnan(numbers.values)]
    words = as_text(cells[numbers.words])
    words = words[~words.str.match(r"[<>≤≥]")] if len(np.unique(values)) > 10 else words
    if len(words) <= max(1, 0.05 * len(values)):
        return len(values) > 2
    return len(np.unique(values)) > 10 and len(words) < len(values) and words.nunique() <= 5


def _unusable_numbers(name: str, values: np.ndarray, target: Target | None, keep: bool) -> str | None:
    present = values[~np.isnan(values)]
    if len(present) == 0 or present.min() == present.max():
        return _constant(np.isnan(values))
    if keep:
        return None
    # As a spreadsheet's day count, as 20240131 or as seconds since 1970, a date is a large number.
    if present.min() > 10_000 and _DATE_NAME.search(name_words(name)):
        return "date or time"
    if (present == np.round(present)).all() and identifiers.is_row_number(present):
        return ROW_NUMBER
    return IDENTIFIER if identifiers.is_numeric_identifier(name, values, target) else None


def _unusable_text(name: str, levels: Categories, target: Target | None) -> str | None:
    sample = levels.keys[:: max(1, len(levels.keys) // 500)]
    if np.mean([len(key) < 60 and bool(_DATE.fullmatch(key)) for key in sample]) > 0.8:
        return "date or time"
    if identifiers.hardly_repeats(levels) and not identifiers.names_person(name) and _are_quantities(sample):
        return f"numbers written with text, such as '{levels.names[0]}'"
    if identifiers.is_text_identifier(name, levels, target):
        return IDENTIFIER
    words = np.mean([len(key.split()) for key in sample])
    one_offs = (levels.counts == 1).mean()
    sentences = words >= 5 and len(levels.keys) >= 8 and one_offs >= 0.25
    remarks = words >= 2 and one_offs > 0 and _REMARK_NAME.search(name_words(name))
    return "free text" if sentences or remarks or identifiers.hardly_repeats(levels) else None


def _are_quantities(keys: list[str]) -> bool:
    """Such as "72 kg" or "120/80", which repeat by chance and so must not pass for identifiers."""
    return sum(bool(_QUANTITY.fullmatch(key)) for key in keys) > 0.9 * len(keys)


def _numeric(name: str, numbers: Numbers) -> Feature:
    # Sorted, so that the sums do not depend on the order of the rows.
    present = np.sort(numbers.values[~np.isnan(numbers.values)])
    column = Column(
        name=name,
        kind="numeric",
        missing=len(numbers.values) - len(present),
        mean=present.mean(),
        sd=present.std(ddof=1),
        min=present[0],
        max=present[-1],
        unit=numbers.unit,
    )
    return Feature(column, numbers.values, numbers.notes)


def _categorical(cells: pd.Series, levels: Categories, notes: list[str]) -> Feature:
    if len(levels.keys) > limits.MOST_LEVELS:
        raise UserError(
            f"Column '{cells.name}' has {len(levels.keys):,} categories, and the limit is "
            f"{limits.MOST_LEVELS:,}. Leave it out with --drop."
        )
    column = Column(
        name=str(cells.name),
        kind="categorical",
        missing=int((levels.codes < 0).sum()),
        levels=levels.names,
        level_counts=levels.counts.tolist(),
        commonest=levels.names[levels.counts.argmax()],
        blank_means=None if (levels.codes < 0).any() else level_lost_by_pandas(levels.names),
    )
    return Feature(
        column, np.where(levels.codes < 0, np.nan, levels.codes), notes + levels.spelling_notes(cells.name)
    )

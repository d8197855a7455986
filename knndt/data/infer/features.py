"""Which columns are no features, and the record of those that are."""

import re

import numpy as np

from knndt.data import limits
from knndt.data.infer import identifiers
from knndt.data.infer.kinds import FEWEST_GAPS_FOR_A_LEVEL, ParsedColumn
from knndt.data.infer.times import are_numbered_dates
from knndt.data.matrix import level_lost_by_pandas
from knndt.data.values.dates import are_dates
from knndt.data.values.text import name_words
from knndt.errors import UserError
from knndt.records.data import Column

IDENTIFIER = "identifier"
ROW_NUMBER = "identifier (a row number)"
GAP_LEVEL = "(missing)"

_QUANTITY = re.compile(r"-?[\d.,]+( [^\d\s]\S*|[^\d\s_.,-]{2,6})|\d{1,3}/\d{1,3}")
_REMARK_NAME = re.compile(r"\b(comments?|notes?|remarks?|description|text)\b")


def why_empty(column: ParsedColumn) -> str | None:
    """The reason to leave out a column that tells no rows apart."""
    if len(column.distinct) + _has_gap_level(column) > 1:
        return None
    return "empty" if not column.filled else "constant where it is not missing" if column.gaps else "constant"


def why_no_measurement(column: ParsedColumn) -> str | None:
    if not column.filled or column.order or column.unit:
        return None
    if identifiers.is_personal_detail(column):
        return "a name or contact detail"
    if column.categories:
        return _why_text_is_none(column)
    if are_numbered_dates(column.name, column.distinct):
        return "date or time"
    if identifiers.is_row_number(column):
        return ROW_NUMBER
    return IDENTIFIER if identifiers.is_identifier(column) else None


def _why_text_is_none(column: ParsedColumn) -> str | None:
    sample, rare = column.sample, identifiers.hardly_repeats(column)
    if column.fault:  # measurements hardly repeat too
        return IDENTIFIER if identifiers.is_named_identifier(column) else None
    if are_dates(sample):
        return "date or time"
    # Such as "72 kg" or "120/80", which repeat by chance and so must not pass for identifiers.
    quantities = sum(bool(_QUANTITY.fullmatch(key)) for key in sample) > 0.9 * len(sample)
    if rare and quantities and not identifiers.names_person(column.name):
        return "numbers written with text"
    if identifiers.is_identifier(column):
        return IDENTIFIER
    words = np.mean([len(key.split()) for key in sample])
    one_offs = (column.tally[1] == 1).mean()
    sentences = words >= 5 and len(column.distinct) >= 8 and one_offs >= 0.25
    remarks = words >= 2 and one_offs > 0 and _REMARK_NAME.search(name_words(column.name))
    return "free text" if sentences or remarks or rare else None


def refuse_unusable(column: ParsedColumn) -> None:
    if column.fault:
        raise column.fault
    if column.categories and len(column.distinct) > limits.MOST_LEVELS:
        raise UserError(
            f"Column '{column.name}' has {len(column.distinct):,} categories, and the limit is "
            f"{limits.MOST_LEVELS:,}. Leave it out with --drop."
        )


def as_feature(column: ParsedColumn, binds_rows: bool) -> tuple[Column, np.ndarray]:
    """The record by which a model reads this column again, and the values that it is trained on."""
    hints, values = column.hints, column.values
    record = Column(
        name=column.name,
        kind="categorical" if column.categories else "numeric",
        missing=column.gaps,
        missing_codes=sorted({*hints.markers.missing, *column.found_codes}),
        binds_rows=binds_rows,
    )
    if column.categories is None:
        present = np.sort(
            values[~np.isnan(values)]
        )  # so that the sums do not depend on the order of the rows
        figures = {"mean": present.mean(), "sd": present.std(ddof=1), "min": present[0], "max": present[-1]}
        fields = {name: float(value) for name, value in figures.items()}
        return record.model_copy(update=fields | {"unit": column.unit, "order": column.order}), values
    levels, counts, gap_level = column.categories.names, column.tally[1].tolist(), None
    commonest = levels[int(np.argmax(counts))]
    if _has_gap_level(column):
        gap_level = GAP_LEVEL if GAP_LEVEL not in levels else f"({max(levels, key=len)} missing)"
        values = np.where(np.isnan(values), len(levels), values)
        levels, counts = [*levels, gap_level], [*counts, column.gaps]
    return record.model_copy(
        update={
            "levels": levels,
            "level_counts": counts,
            "commonest": commonest,
            "gap_level": gap_level,
            "blank_means": None if column.gaps else level_lost_by_pandas(levels),
            "codes": {code: label for code, label in hints.declared.codes.items() if label in levels},
        }
    ), values


def _has_gap_level(column: ParsedColumn) -> bool:
    return column.categories is not None and column.gaps >= FEWEST_GAPS_FOR_A_LEVEL

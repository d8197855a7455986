"""Columns that say which row or whose row it is, judged by their own name and values alone."""

import re

import numpy as np

from knndt.data.infer.kinds import ParsedColumn
from knndt.data.values.text import name_words

MANY_VALUES = 20  # up to here, repeating values under an ordinary name are a category
MORE_THAN_A_CALENDAR = 31  # hours, days and the like repeat as evenly as patients do

_PERSON = (
    "patient|subject|subj|participant|person|individual|respondent|volunteer|donor|customer|client|user"
    "|member|student|employee|speaker|animal|mouse|rat|pig|chick|cow|dog|horse|sheep"
)
_THING = "case|record|sample|specimen|row|serial|study|account|chart|ticket|encounter"
_NUMBER = "id|no|nr|nbr|num|number|code|key|code number"
# These match `name_words`: patient_id, PatientID and PATIENTID are one name.
_PERSON_ID = re.compile(
    rf"(.* )?({_PERSON}|pat|pt|cust) ?({_NUMBER}|name)|id ?({_PERSON})|id|id ({_NUMBER})|mrn|usubjid|seqn"
    r"|(family|household|twin|mother) ?id"
)
_PERSON_WORD = re.compile(rf"{_PERSON}|(full|last|sur)? ?name|[pse]id")
_THING_ID = re.compile(rf"(.* )?({_THING}) ?({_NUMBER})")
_OTHER_ID = re.compile(r"(.* )?(id|uuid|guid|identifier)|id .*|case|record|sample|unnamed 0")
_UNTELLING = re.compile(rf"c[0-9]+|x|index|idx|row|(.* )?({_NUMBER})")  # such as `hospital number`
_PERSONAL = re.compile(
    r"(.* )?((first|given|middle|maiden|fore) ?name|(tele|cell ?)?phone|mobile|tel|fax|e ?mail|address|ssn)"
    rf"( ({_NUMBER}))?"
)
_MEASURE = re.compile(
    r"\b(age|dose|temp|temperature|(year|month|week|day|hour|minute)s?|time|score|percent|pct|count"
    r"|weight|height|length|wavelength|depth|distance|concentration|pressure|price|cost|[mk]g|[cmkn]m"
    r"|mutation|variant|gene|diagnosis)\b"
)
_PERSON_CODE = re.compile(rf"({_PERSON}|pat|pt|sub|id|p|s)[ _-]?[0-9]+")


def names_person(name: str) -> bool:
    """Not so for `entered_by_user_id`: the row is not about that person."""
    words = name_words(name)
    return bool(_PERSON_ID.fullmatch(words) or _PERSON_WORD.fullmatch(words)) and " by " not in words


def is_identifier(column: ParsedColumn) -> bool:
    if is_named_identifier(column):
        return True
    if column.categories:
        return _has_digits(column) and hardly_repeats(column)
    return _is_serial_number(column) or _is_long_number(column)


def is_named_identifier(column: ParsedColumn) -> bool:
    """The name says so, or the codes' own prefix does, and the values could be that."""
    words, distinct = name_words(column.name), len(column.distinct)
    if _PERSON_ID.fullmatch(words):
        return distinct > 2
    if column.categories is None and (not column.is_whole or (len(words) == 3 and _is_small_scale(column))):
        return False  # SID is also the strong ion difference
    if column.categories and distinct > MANY_VALUES and all(map(_PERSON_CODE.fullmatch, column.sample)):
        return not is_measure(column)
    many = distinct > max(MANY_VALUES, column.filled / 50) or distinct == column.filled
    coded = column.categories is None or _has_digits(column)
    # A `subject` can also be maths, and a `student` yes or no.
    if (person := _PERSON_WORD.fullmatch(words)) or _THING_ID.fullmatch(words):
        return many or (coded and distinct >= (6 if person else 10))
    return many and bool(_OTHER_ID.fullmatch(words))


def is_personal_detail(column: ParsedColumn) -> bool:
    named = len(column.distinct) >= 10 and _PERSONAL.fullmatch(name_words(column.name))
    return bool(named) and (column.categories is not None or column.distinct[0] >= 100_000)


def is_row_number(column: ParsedColumn) -> bool:
    """Whole numbers that hardly repeat and follow on, unless they could be a measurement's grid."""
    distinct = column.distinct
    if not column.is_whole or len(distinct) < max(10, 0.9 * column.filled) or is_measure(column):
        return False
    follow_on = (np.diff(distinct) == 1).mean()
    if len(distinct) < 50:
        return _starts_a_count(distinct) and follow_on == 1
    return follow_on >= 0.8 and (_starts_a_count(distinct) or distinct[-1] > 120 or _is_untelling(column))


def _is_serial_number(column: ParsedColumn) -> bool:
    """Whole numbers that never repeat, though they are so crowded that a measurement would."""
    if not column.is_whole or not MANY_VALUES < len(column.distinct) == column.filled or is_measure(column):
        return False
    return _repeats_by_chance(column) > (10 if _is_untelling(column) or column.distinct[0] >= 1000 else 50)


def _is_long_number(column: ParsedColumn) -> bool:
    """Unrounded and as long as a phone number; or a shorter `number` that repeats far beyond chance."""
    distinct = column.distinct
    if not column.is_whole or len(distinct) <= MANY_VALUES or distinct[len(distinct) // 4] < 100_000:
        return False
    if is_measure(column) or (distinct % 10 == 0).mean() >= 0.3:
        return False
    repeats = column.filled - len(distinct) > 5 + 20 * _repeats_by_chance(column)
    return bool(1e8 <= distinct[0] > distinct[-1] / 10 or (repeats and _is_untelling(column)))


def _repeats_by_chance(column: ParsedColumn) -> float:
    low, high = np.quantile(column.distinct, [0.25, 0.75])
    return float(column.filled**2 / (4 * (high - low)))


def hardly_repeats(column: ParsedColumn) -> bool:
    distinct = len(column.distinct)
    return distinct == column.filled >= 10 or distinct > max(MANY_VALUES, column.filled / 2)


def looks_like_codes(column: ParsedColumn) -> bool:
    """Text with digits, numbers that count up from 1, or long ones: all of which could be ids."""
    if is_measure(column):
        return False
    if column.categories:
        return _has_digits(column)
    distinct = column.distinct
    counts_up = _starts_a_count(distinct) and (np.diff(distinct) == 1).mean() >= 0.7
    long = distinct[0] >= 1000 and distinct[-1] < 10 * distinct[0] and (distinct % 10 == 0).mean() < 0.3
    return column.is_whole and (counts_up or long)


def is_laid_out_as_ids(column: ParsedColumn) -> bool:
    """Codes with two of three marks: there are many, each fills one block, and their counts are even."""
    counts = column.tally[1]
    if len(counts) < 10 or counts.mean() < 1.2 or not looks_like_codes(column):
        return False
    many = len(counts) > MORE_THAN_A_CALENDAR
    in_blocks = np.count_nonzero(np.diff(column.codes)) + 1 == len(counts) and not _is_histogram(column)
    even = counts.var() < 0.2 * (counts.mean() - 1) or np.bincount(counts).max() >= 0.7 * len(counts)
    return int(many) + int(in_blocks) + int(even and counts.mean() >= 1.9 and (many or column.is_whole)) >= 2


def _is_histogram(column: ParsedColumn) -> bool:
    """A measurement's counts rise and fall smoothly. One patient's visits say nothing of the next one's."""
    logs = np.log(column.tally[1])
    return not has_level_counts(column) and bool(np.mean(np.diff(logs) ** 2) < 1.2 * logs.var())


def has_level_counts(column: ParsedColumn) -> bool:
    """A measurement has a few common values and many rare ones."""
    counts = column.tally[1]
    return bool(counts.max() <= 4 * np.median(counts) and (counts == 1).mean() < 0.35)


def _has_digits(column: ParsedColumn) -> bool:
    coded = sum(len(key.split()) <= 2 and any(map(str.isdigit, key)) for key in column.sample)
    return coded > 0.9 * len(column.sample)


def _starts_a_count(distinct: np.ndarray) -> bool:
    return bool(distinct[0] in (0, 1) or (distinct[0] > 100 and distinct[0] % 100 == 1))


def _is_small_scale(column: ParsedColumn) -> bool:
    return bool(column.distinct[0] > 5 and column.distinct[-1] < 100)


def _is_untelling(column: ParsedColumn) -> bool:
    return bool(_UNTELLING.fullmatch(name_words(column.name)))


def is_measure(column: ParsedColumn) -> bool:
    years = column.categories is None and column.distinct[0] > 1800 and column.distinct[-1] < 2100
    return bool(years or _MEASURE.search(name_words(column.name)))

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
    r"|mutation|variant|gene|diagnosis)\b"
)
_PERSON_CODE = re.compile(rf"({_PERSON}|pat|pt|sub|id|p|s)[ _-]?[0-9]+")


def names_person(name: str) -> bool:
    """Not so for `entered_by_user_id`: the row is not about that person."""
    words = name_words(name)
    return bool(_PERSON_ID.fullmatch(words) or _PERSON_WORD.fullmatch(words)) and " by " not in words


def is_named_identifier(column: ParsedColumn) -> bool:
    words, distinct = name_words(column.name), len(column.distinct)
    if _PERSON_ID.fullmatch(words):
        return distinct > 2
    if column.categories is None and (not column.is_whole or (len(words) == 3 and _is_small_scale(column))):
        return False  # SID is also the strong ion difference
    many = distinct > max(MANY_VALUES, column.filled / 50) or distinct == column.filled
    coded = column.categories is None or _has_digits(column)
    # A `subject` can also be maths, and a `student` yes or no.
    if _PERSON_WORD.fullmatch(words):
        return many or (coded and distinct >= 6)
    if _THING_ID.fullmatch(words):
        return many or (coded and distinct >= 10)
    return many and bool(_OTHER_ID.fullmatch(words))


def is_personal_detail(column: ParsedColumn) -> bool:
    named = len(column.distinct) >= 10 and _PERSONAL.fullmatch(name_words(column.name))
    return bool(named) and (column.categories is not None or column.distinct[0] >= 100_000)


def is_row_number(column: ParsedColumn) -> bool:
    """Whole numbers that hardly repeat and follow on, unless they could be a measurement's grid."""
    distinct = column.distinct
    if not column.is_whole or len(distinct) < max(10, 0.9 * column.filled) or _is_measure(column):
        return False
    follow_on = (np.diff(distinct) == 1).mean()
    if len(distinct) < 50:
        return _starts_a_count(distinct) and follow_on == 1
    return follow_on >= 0.8 and (_starts_a_count(distinct) or distinct[-1] > 120 or _is_untelling(column))


def is_identifier(column: ParsedColumn) -> bool:
    if is_named_identifier(column):
        return True
    if column.categories:
        person_codes = len(column.distinct) > MANY_VALUES and all(map(_PERSON_CODE.fullmatch, column.sample))
        return _has_digits(column) and (hardly_repeats(column) or (person_codes and not _is_measure(column)))
    distinct = column.distinct
    if not column.is_whole or len(distinct) <= MANY_VALUES or _is_measure(column):
        return False
    # A measurement repeats about as often as its spread makes likely. Serial numbers do not.
    low, high = np.quantile(distinct, [0.25, 0.75])
    repeats, by_chance = column.filled - len(distinct), column.filled**2 / (4 * (high - low))
    unrounded = (distinct % 10 == 0).mean() < 0.3
    if repeats == 0 and by_chance > 10:
        return _is_untelling(column) or distinct[0] >= 1000 or by_chance > 50
    if distinct[0] >= 1e8 and distinct[-1] < 10 * distinct[0] and unrounded:
        return True  # as long as a phone number
    return _is_untelling(column) and low >= 100_000 and unrounded and repeats > 5 + 20 * by_chance


def hardly_repeats(column: ParsedColumn) -> bool:
    distinct = len(column.distinct)
    return distinct == column.filled >= 10 or distinct > max(MANY_VALUES, column.filled / 2)


def looks_like_codes(column: ParsedColumn) -> bool:
    """Text with digits, numbers that count up from 1, or long ones: all of which could be ids."""
    if _is_measure(column):
        return False
    if column.categories:
        return _has_digits(column)
    distinct = column.distinct
    counts_up = _starts_a_count(distinct) and (np.diff(distinct) == 1).mean() >= 0.7
    long = distinct[0] >= 1000 and distinct[-1] < 10 * distinct[0] and (distinct % 10 == 0).mean() < 0.3
    return column.is_whole and (counts_up or long)


def is_laid_out_as_ids(column: ParsedColumn) -> bool:
    """Codes that each fill one block of the file, or that repeat more evenly than chance allows."""
    counts = column.tally[1]
    if len(counts) < 10 or counts.mean() < 1.9 or not looks_like_codes(column):
        return False
    many = len(counts) > MORE_THAN_A_CALENDAR
    blocks = np.count_nonzero(np.diff(column.codes)) + 1
    # A file that is sorted by a count has blocks too, but a few are far longer than the rest.
    in_blocks = blocks == len(counts) and counts.max() <= 4 * np.median(counts)
    even = counts.var() < 0.2 * (counts.mean() - 1) or np.bincount(counts).max() >= 0.7 * len(counts)
    return (in_blocks and (many or column.is_whole)) or (many and even)


def _has_digits(column: ParsedColumn) -> bool:
    coded = sum(len(key.split()) <= 2 and any(map(str.isdigit, key)) for key in column.sample)
    return coded > 0.9 * len(column.sample)


def _starts_a_count(distinct: np.ndarray) -> bool:
    return bool(distinct[0] in (0, 1) or (distinct[0] > 100 and distinct[0] % 100 == 1))


def _is_small_scale(column: ParsedColumn) -> bool:
    return bool(column.distinct[0] > 5 and column.distinct[-1] < 100)


def _is_untelling(column: ParsedColumn) -> bool:
    return bool(_UNTELLING.fullmatch(name_words(column.name)))


def _is_measure(column: ParsedColumn) -> bool:
    years = column.categories is None and column.distinct[0] > 1800 and column.distinct[-1] < 2100
    return bool(years or _MEASURE.search(name_words(column.name)))

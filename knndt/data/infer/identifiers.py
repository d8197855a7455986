"""Columns that say which row or whose row it is, and the groups that they imply."""

import re

import numpy as np
import pandas as pd

from knndt.data.infer.leaks import fixes_target, jumps_between
from knndt.data.infer.target import Target
from knndt.data.values.categories import Categories, find_categories
from knndt.data.values.text import name_words

FEWEST_GROUPS = 10
MANY_VALUES = 20  # up to here, repeating values under an ordinary name are a category

_PERSON = (
    "patient|subject|subj|participant|person|individual|respondent|volunteer|donor|customer|client|user"
    "|member|student|employee|speaker|animal|mouse"
)
_THING = "case|record|sample|specimen|row|serial|study|account|chart|ticket|encounter"
_NUMBER = "id|no|nr|nbr|num|number|code|key|code number"
# These match `name_words`: patient_id, PatientID and PATIENTID are one name.
_PERSON_ID = re.compile(
    rf"(.* )?({_PERSON}|pat|pt|cust) ?({_NUMBER}|name)|id ?({_PERSON})|[pse]?id|id ({_NUMBER})|mrn|usubjid"
)
_PERSON_WORD = re.compile(rf"{_PERSON}|(full|last|sur)? ?name")
_THING_ID = re.compile(rf"(.* )?({_THING}) ?({_NUMBER})")
_OTHER_ID = re.compile(r"(.* )?(id|uuid|guid|identifier)|id .*|case|record|sample|unnamed 0")
_UNTELLING = re.compile(rf"c[0-9]+|index|idx|row|(.* )?({_NUMBER})")  # such as `hospital number`
_CODED = re.compile(r"(.* )?(code|id|type|category|site|centre|center|ward|region|race|ethnicity)")
_PERSON_CODE = re.compile(rf"({_PERSON}|pat|pt|sub|id|p|s)[ _-]?[0-9]+")
_COUNTER = r"^(.*[^\W_](?=[_./ -])|.*[0-9](?=[a-z]))[_./ -]*[a-z]{0,7}[_ ]?([0-9]{1,3})$"


def names_person(name: str) -> bool:
    return bool(_PERSON_ID.fullmatch(words := name_words(name)) or _PERSON_WORD.fullmatch(words))


def is_named_identifier(name: str, distinct: int, filled: int, coded: bool) -> bool:
    """`coded` says that the values are numbers, or have digits in them."""
    words = name_words(name)
    many = distinct > max(MANY_VALUES, filled / 50) or distinct == filled
    if _PERSON_ID.fullmatch(words):
        return distinct > 2
    # A `subject` can also be maths, and a `student` yes or no.
    if _PERSON_WORD.fullmatch(words) or _THING_ID.fullmatch(words):
        return many or (coded and distinct >= FEWEST_GROUPS)
    return many and bool(_OTHER_ID.fullmatch(words))


def is_row_number(values: np.ndarray) -> bool:
    """Whole numbers that hardly repeat and mostly follow on from each other, in whatever order."""
    distinct = np.unique(values)
    fewest = 10 if distinct[0] in (0, 1) else 50
    if len(distinct) < max(fewest, 0.9 * len(values)):
        return False
    return bool((np.diff(distinct) == 1).mean() >= (0.8 if len(distinct) >= 50 else 1))


def is_numeric_identifier(name: str, values: np.ndarray, target: Target | None) -> bool:
    """`values` has NaN for gaps."""
    present = values[~np.isnan(values)]
    distinct = np.unique(present)
    if (distinct != np.round(distinct)).any():
        return bool(_PERSON_ID.fullmatch(name_words(name)))  # such as 101.2 for a second visit
    if is_named_identifier(name, len(distinct), len(present), coded=True):
        return True
    if len(distinct) <= MANY_VALUES:
        return False
    code_like = _repeats_unlike_a_measurement(distinct, len(present))
    if code_like and _UNTELLING.fullmatch(name_words(name)):
        return True
    if target is None or not (code_like or (np.diff(distinct) == 1).mean() >= 0.8):
        return False
    return singles_out_people(values, target)


def singles_out_people(values: np.ndarray, target: Target) -> bool:
    """Whether rows that share a value share their target, in no order of the values."""
    distinct = np.unique(values[~np.isnan(values)])
    if not MANY_VALUES < len(distinct) < len(values):
        return False
    codes = np.where(np.isnan(values), -1, np.searchsorted(distinct, values))
    return fixes_target(codes, target) and jumps_between(codes, target)


def looks_coded(name: str, values: np.ndarray) -> bool:
    """A few whole numbers under a name such as `site code`."""
    if not _CODED.fullmatch(name_words(name)):
        return False
    distinct = np.unique(values[~np.isnan(values)])
    return 2 < len(distinct) <= MANY_VALUES and bool((distinct % 1 == 0).all())


def is_text_identifier(name: str, levels: Categories, target: Target | None) -> bool:
    distinct, filled = len(levels.keys), int(levels.counts.sum())
    sample = levels.keys[:1000]
    coded = sum(len(key.split()) <= 2 and any(map(str.isdigit, key)) for key in sample) > 0.9 * len(sample)
    if is_named_identifier(name, distinct, filled, coded):
        return True
    if not coded:
        return False
    if hardly_repeats(levels):
        return True
    if distinct <= MANY_VALUES:
        return False
    return all(map(_PERSON_CODE.fullmatch, levels.keys)) or bool(
        target and fixes_target(levels.codes, target)
    )


def hardly_repeats(levels: Categories) -> bool:
    distinct, filled = len(levels.keys), levels.counts.sum()
    return bool(distinct == filled >= 10 or distinct > max(MANY_VALUES, filled / 2))


def group_codes(cells: pd.Series) -> tuple[np.ndarray, bool]:
    """Each row's group, and whether a trailing counter was cut off to find it."""
    levels = find_categories(cells)
    stems = _stems(levels)
    codes = levels.codes if stems is None else np.append(stems, -1)[levels.codes]
    # Rows without an identifier are not known to belong together.
    return np.where(codes < 0, codes.max() + np.cumsum(codes < 0), codes), stems is not None


def _stems(levels: Categories) -> np.ndarray | None:
    """For identifiers such as S01_1, S01_2, S02_1: a code for each one's S01 or S02."""
    if len(levels.keys) < 0.9 * levels.counts.sum() or not re.match(_COUNTER, "".join(levels.keys[:1])):
        return None
    parts = pd.Series(levels.keys).str.extract(_COUNTER)
    if parts[0].isna().any():
        return None
    # A counter starts again for each stem; the serial number in 2021-044, 2022-045 does not.
    lowest = parts[1].astype(int).groupby(parts[0]).min()
    if not FEWEST_GROUPS <= len(lowest) < len(parts) or (lowest <= 1).mean() < 0.8:
        return None
    return pd.factorize(parts[0], sort=True)[0]


def _repeats_unlike_a_measurement(distinct: np.ndarray, rows: int) -> bool:
    """Crowded numbers that never repeat, or long and unrounded ones that repeat far beyond chance."""
    low, high = np.quantile(distinct, [0.25, 0.75])
    repeats, by_chance = rows - len(distinct), rows**2 / (4 * (high - low))
    if repeats == 0:
        return bool(by_chance > 10)
    return bool(low >= 100_000 and (distinct % 10 == 0).mean() < 0.3 and repeats > 5 + 20 * by_chance)

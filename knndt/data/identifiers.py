"""Columns that say which row or whose row it is, and the groups that they imply."""

import re

import numpy as np
import pandas as pd

from knndt.data.leaks import fixes_target, jumps_between
from knndt.data.levels import Levels, find_levels
from knndt.data.target import Target
from knndt.data.text import name_words

FEWEST_GROUPS = 10
MANY_VALUES = 20  # up to here, repeating values under an ordinary name are a category

_PERSON = (
    "patient|pat|pt|subject|subj|participant|person|individual|respondent|volunteer|donor|customer|client"
    "|user|member|student|employee|speaker|animal|mouse|rat"
)
_THING = "case|record|sample|specimen|row|serial|study|account|chart|hospital|order|ticket|encounter"
_NUMBER = "id|no|nr|nbr|num|number|code|key|code number"
# Written without spaces, so that patient_id, PatientID and PATIENTID are one name.
_PERSON_ID = re.compile(
    rf".*({_PERSON})id|({_PERSON})({_NUMBER.replace(' ', '')}|name)|id({_PERSON})|[ps]?id|mrn|usubjid"
)
_PERSON_WORD = re.compile(rf"{_PERSON}|(full|last|sur)?name")
_OTHER_ID = re.compile(
    rf"(.* )?(id|uuid|guid|identifier)|id .*|(.* )?({_THING}|{_PERSON}) ?({_NUMBER})"
    "|case|record|sample|row|idx|unnamed 0"
)
_COUNTER = r"^(.*[^\W_])[_./ -]+[A-Za-z]{0,7}([0-9]{1,3})$"


def names_person(name: str) -> bool:
    joined = name_words(name).replace(" ", "")
    return bool(_PERSON_ID.fullmatch(joined) or _PERSON_WORD.fullmatch(joined))


def is_row_number(values: np.ndarray) -> bool:
    """Whole numbers that hardly repeat and mostly follow on from each other, in whatever order."""
    distinct = np.unique(values)
    fewest = 10 if distinct[0] in (0, 1) else 50
    return len(distinct) >= max(fewest, 0.9 * len(values)) and bool(
        (np.diff(distinct) == 1).mean() >= (0.8 if len(distinct) >= 50 else 1)
    )


def is_numeric_identifier(name: str, values: np.ndarray, target: Target | None) -> bool:
    """`values` are whole numbers, with NaN for gaps."""
    present = values[~np.isnan(values)]
    distinct = np.unique(present)
    if _is_named_identifier(name, len(distinct), len(present), coded=True):
        return True
    if len(distinct) <= MANY_VALUES or len(distinct) == len(present):
        return False
    if re.fullmatch(r"c[0-9]+", name) and _are_long_codes(distinct, len(present)):
        return True
    if target is None or (np.diff(distinct) == 1).mean() < 0.8:
        return False
    codes = np.where(np.isnan(values), -1, np.searchsorted(distinct, values))
    return fixes_target(codes, target) and jumps_between(codes, target)


def is_text_identifier(name: str, levels: Levels, target: Target | None) -> bool:
    distinct, filled = len(levels.keys), int(levels.counts.sum())
    coded = np.mean([bool(re.fullmatch(r"(\S+ )?\S*[0-9]\S*", key)) for key in levels.keys[:1000]]) > 0.9
    if _is_named_identifier(name, distinct, filled, bool(coded)):
        return True
    if not coded:
        return False
    if hardly_repeats(levels):
        return True
    return distinct > MANY_VALUES and target is not None and fixes_target(levels.codes, target)


def hardly_repeats(levels: Levels) -> bool:
    distinct, filled = len(levels.keys), levels.counts.sum()
    return bool(distinct == filled >= 10 or distinct > max(MANY_VALUES, filled / 2))


def group_codes(cells: pd.Series) -> tuple[np.ndarray, bool]:
    """Each row's group, and whether a trailing counter was cut off to find it."""
    levels = find_levels(cells)
    stems = _stems(levels)
    codes = levels.codes if stems is None else np.append(stems, -1)[levels.codes]
    # Rows without an identifier are not known to belong together.
    return np.where(codes < 0, codes.max() + np.cumsum(codes < 0), codes), stems is not None


def _stems(levels: Levels) -> np.ndarray | None:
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


def _is_named_identifier(name: str, distinct: int, filled: int, coded: bool) -> bool:
    words = name_words(name)
    joined = words.replace(" ", "")
    many = distinct > max(MANY_VALUES, filled / 50) or distinct == filled
    if _PERSON_ID.fullmatch(joined):
        return distinct > 2
    if _PERSON_WORD.fullmatch(joined):  # but a `subject` can be maths, and a `student` yes or no
        return distinct >= FEWEST_GROUPS if coded else many
    return many and bool(_OTHER_ID.fullmatch(words))


def _are_long_codes(distinct: np.ndarray, rows: int) -> bool:
    """Long, unrounded numbers that repeat far more often than measurements so spread out would."""
    low, high = np.quantile(distinct, [0.25, 0.75])
    by_chance = rows**2 / (2 * (high - low))
    return bool(
        low >= 100_000 and (distinct % 10 == 0).mean() < 0.3 and rows - len(distinct) > 5 + 10 * by_chance
    )

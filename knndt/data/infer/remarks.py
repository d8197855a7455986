"""Notes on columns that have a second plausible reading. Each names them all, and the key that chooses."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from knndt.data.infer.identifiers import MANY_VALUES
from knndt.data.infer.kinds import FEWEST_GAPS_FOR_A_LEVEL, ParsedColumn
from knndt.data.values.text import name_words
from knndt.errors import counted, listing

_MOST_NOTES = 8
_CODED = re.compile(r"(.* )?(code|id|type|category|site|centre|center|ward|region|race|ethnicity)")
_DOUBTFUL_CODES = (-8, -7, -1, 7, 8, 9, 77, 88, 98, 99, 999)


def column_notes(features: Sequence[ParsedColumn]) -> Iterator[str]:
    own = [note for column in features for note in column.notes]
    yield from own[:_MOST_NOTES]
    if rest := own[_MOST_NOTES:]:
        yield f"Not shown: {counted(len(rest), 'more note')} like these."
    if gapped := [
        f"'{one.name}'" for one in features if one.categories and one.gaps >= FEWEST_GAPS_FOR_A_LEVEL
    ]:
        yield f"Missing values are a category of their own in {listing(gapped, _MOST_NOTES)}."
    numbers = [column for column in features if column.categories is None]
    if coded := [f"'{column.name}'" for column in numbers if _may_hold_codes(column)]:
        yield f"Read {listing(coded)} as numbers; list those that hold codes in data.categorical."
    if doubts := [f"{listing(codes)} in '{one.name}'" for one in numbers if (codes := _doubtful_codes(one))]:
        yield f"Read {listing(doubts)} as values; list those that mean 'unknown' in data.missing_codes."


def _may_hold_codes(column: ParsedColumn) -> bool:
    named = column.hints.kind is None and _CODED.fullmatch(name_words(column.name))
    return bool(named) and column.is_whole and 2 < len(column.distinct) <= MANY_VALUES


def _doubtful_codes(column: ParsedColumn) -> list[str]:
    """Such as 9 beside the answers 1 to 5, or -1 below a count."""
    shaped = np.isin(column.distinct, _DOUBTFUL_CODES)
    codes, others = column.distinct[shaped], column.distinct[~shaped]
    if len(others) < 2 or others[0] < 0 or (others.tolist() == [0, 1] and -1 in codes):
        return []
    apart = (codes < 0) | ((codes > 1.3 * others[-1]) & (codes.max(initial=0) % 10 == 9))
    if column.is_whole and others[-1] + 1 in codes:
        apart = codes < 0  # the scale goes on
    return [text for code in codes[apart] if (text := f"{code:g}") not in column.hints.markers.not_missing]

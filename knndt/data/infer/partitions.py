"""The ways in which one column can tie rows together."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from knndt.data.infer.identifiers import is_measure
from knndt.data.infer.kinds import ParsedColumn

FEWEST_GROUPS = 10
BY_STEM = "by its stem"
# Each parts a code into `stem` and `rest`: S01_1, S01_L_2, S01V1 or S01L, and L_S01.
_CUTS = (
    r"^(?P<stem>.*[^\W_])[_./ -]+(?P<rest>[^\W_]+)$",
    r"^(?P<stem>.*?[0-9][^\W_]*)[_./ -]+(?P<rest>.+)$",
    r"^(?P<stem>.*[0-9])[_./ -]*(?P<rest>[a-z]{1,7}[_ ]?[0-9]{0,3})$",
    r"^(?P<rest>[^\W_]+)[_./ -]+(?P<stem>.*[0-9].*)$",
)


@dataclass(frozen=True, eq=False)
class Partition:
    codes: np.ndarray  # -1 where a row has no value
    manner: str = ""  # for the note
    is_patterned: bool = False  # the cells themselves show it, whatever the other columns do


def other_partitions(column: ParsedColumn) -> Iterator[Partition]:
    """Besides by equal values: by the value above, where it is written once per block, and by a stem."""
    if len(column.distinct) < FEWEST_GROUPS:
        return
    unique = len(column.distinct) >= 0.9 * column.filled
    if unique and column.gaps >= column.filled / 4:
        written = column.codes >= 0
        above = column.codes[written][np.maximum(written.cumsum() - 1, 0)]
        yield Partition(
            above, "written once per block", bool(written[0]) and column.gaps >= 0.6 * column.filled
        )
    if column.categories:
        yield from _stems(column, column.categories.keys)
    elif unique and not is_measure(column) and (stems := _numbered_stems(column.distinct)) is not None:
        yield Partition(np.append(stems, -1)[column.codes], BY_STEM, is_patterned=True)


def _numbered_stems(distinct: np.ndarray) -> np.ndarray | None:
    """For 101.1, 101.2, 102.1 or 1101, 1102, 1201, whose last digits count from 1 again and again."""
    units = distinct / 10 ** np.round(np.log10(np.diff(distinct).min()))
    if (
        units[0] < 0
        or units[-1] > 1e15
        or np.abs(units - units.round()).max() > 1e-4
        or np.diff(units).min() > 1.5
    ):
        return None
    for base in (10, 100, 1000):
        stems, counters = np.divmod(units.round().astype(np.int64), base)
        _, firsts, codes = np.unique(stems, return_index=True, return_inverse=True)
        restarts = counters.min() == 1 and (counters[firsts] == 1).mean() >= 0.8
        if restarts and FEWEST_GROUPS <= len(firsts) <= 0.9 * len(distinct):
            return codes
    return None


def _stems(column: ParsedColumn, keys: list[str]) -> Iterator[Partition]:
    texts = pd.Series(keys).str.lower()
    for cut in _CUTS:
        if texts[:: max(1, len(texts) // 200)].str.match(cut).mean() < 0.3:
            continue
        parts = texts.str.extract(cut)
        stems, distinct = pd.factorize(parts["stem"].fillna(texts), sort=True)
        if FEWEST_GROUPS <= len(distinct) <= 0.9 * len(texts):
            # A counter or a side comes again with each stem. The serial number in 2021-044 does not.
            rests = parts["rest"].fillna("").value_counts()
            sides = len(rests) <= 3 and all(map(str.isalpha, rests.index))
            counted = sides or len(texts) >= 0.9 * column.filled
            patterned = counted and rests.iloc[0] >= 0.6 * len(distinct)
            # Read backwards, S01_1 would group the first visits.
            patterned &= cut != _CUTS[-1] or len(rests) < len(distinct)
            yield Partition(np.append(stems, -1)[column.codes], BY_STEM, bool(patterned))


def dense(codes: np.ndarray) -> np.ndarray:
    """Codes from 0 up. A row without a value is not known to belong with any other."""
    apart = np.where(codes < 0, codes.max() + np.cumsum(codes < 0), codes)
    return np.unique(apart, return_inverse=True)[1]

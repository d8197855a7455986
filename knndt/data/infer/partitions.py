"""The ways in which one column can tie rows together."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from knndt.data.infer.identifiers import is_named_identifier
from knndt.data.infer.kinds import ParsedColumn

FEWEST_GROUPS = 10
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
    if len(column.distinct) >= 0.9 * column.filled and column.gaps >= column.filled / 4:
        written = column.codes >= 0
        above = column.codes[written][np.maximum(written.cumsum() - 1, 0)]
        yield Partition(
            above, "written once per block", bool(written[0]) and column.gaps >= 0.6 * column.filled
        )
    if column.categories:
        yield from _stems(column, column.categories.keys)
    elif not column.is_whole and is_named_identifier(column):  # such as 101.2 for a second visit
        yield from _stems(column, [str(value) for value in column.distinct.tolist()])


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
            yield Partition(np.append(stems, -1)[column.codes], "by its stem", bool(patterned))


def dense(codes: np.ndarray) -> np.ndarray:
    """Codes from 0 up. A row without a value is not known to belong with any other."""
    apart = np.where(codes < 0, codes.max() + np.cumsum(codes < 0), codes)
    return np.unique(apart, return_inverse=True)[1]

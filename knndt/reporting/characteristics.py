"""The table of characteristics, laid out as a paper has it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import cast

import pandas as pd

from knndt.records.characteristics import Characteristic, Characteristics, Counts, Spread
from knndt.reporting.columns_of_text import aligned

MOST_LEVELS = 20
NOTHING = "–"
REMARK = "Shares are of the rows with a value. IQR is the range from the first quartile to the third."


@dataclass(frozen=True, repr=False)
class CharacteristicsTable:
    """It prints as `knndt describe --by` does. `numbers` holds every figure in full."""

    numbers: Characteristics

    @property
    def table(self) -> pd.DataFrame:
        header, *rows = self._rows()
        return pd.DataFrame(rows, columns=header)

    def _rows(self) -> list[list[str]]:
        found = self.numbers
        rows = [
            ["column", "statistic", "overall", *(f"{found.by}: {name}" for name in found.groups)],
            ["rows", "n", *(f"{count:,}" for count in (found.rows, *found.groups.values()))],
        ]
        for column in found.columns:
            rows += [[column.name * (place == 0), *line] for place, line in enumerate(_lines(column))]
        return rows

    def __repr__(self) -> str:
        return "\n".join([*aligned(self._rows()), "", REMARK])

    def _repr_html_(self) -> str:
        return f"{self.table.to_html(index=False)}<p>{REMARK}</p>"


def _lines(column: Characteristic) -> Iterator[list[str]]:
    each = [column.overall, *column.groups.values()]
    if isinstance(column.overall, Counts):
        yield from _count_lines(cast(list[Counts], each))
    else:
        yield from _spread_lines(cast(list[Spread], each), column.unit == "percentages")
    if column.overall.missing:
        yield ["missing, n", *(f"{own.missing:,}" for own in each)]


def _count_lines(each: Sequence[Counts]) -> Iterator[list[str]]:
    overall = each[0].counts
    commonest = set(sorted(overall, key=lambda level: -overall[level])[:MOST_LEVELS])
    lines = [(level, [level]) for level in overall if level in commonest]
    if others := [level for level in overall if level not in commonest]:
        lines.append((f"{len(others):,} more", others))
    for name, levels in lines:
        counts = [(sum(own.counts[level] for level in levels), own.n) for own in each]
        yield [
            f"{name}, n (%)",
            *(f"{count:,} ({100 * count / n:.1f})" if n else NOTHING for count, n in counts),
        ]


def _spread_lines(each: Sequence[Spread], as_percentages: bool) -> Iterator[list[str]]:
    # Three digits of the overall deviation, and as many decimals all along the line.
    factor, sign = (100, "%") if as_percentages else (1, "")
    decimals = max(2 - math.floor(math.log10(factor * (each[0].sd or 1))), 0)

    def show(value: float | None) -> str:
        return NOTHING if value is None else f"{factor * value:z,.{decimals}f}{sign}"

    yield ["mean (SD)", *(f"{show(own.mean)} ({show(own.sd)})" if own.n else NOTHING for own in each)]
    medians = (f"{show(own.median)} ({show(own.q1)} to {show(own.q3)})" if own.n else NOTHING for own in each)
    yield ["median (IQR)", *medians]

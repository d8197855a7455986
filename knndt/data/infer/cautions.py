"""What puts a score in doubt. These may look at the target, since they decide nothing.

A caution goes wherever the score goes, so it names columns but never quotes a cell.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from knndt.data.infer.kinds import ParsedColumn
from knndt.data.infer.target import Target
from knndt.errors import listing

_ROWS_SEEN = 5000
_FEWEST_ROWS = 20
_FEW_VALUES = 10
_MOST_NAMED = 8


def cautions(features: Sequence[ParsedColumn], target: Target | None) -> Iterator[str]:
    if leaks := [column for column in features if target and _gives_target_away(column, target)]:
        which = _names(leaks) if len(leaks) == 1 else f"Each of {_names(leaks)}"
        yield f"{which} alone predicts the target almost perfectly; --drop it if it is a leak."
    if spiked := list(filter(_has_spike_of_zeros, features)):
        yield (
            f"Zeros in {_names(spiked)} lie far below the other values. If they mean 'not measured', list "
            "them in data.missing_codes; if they are real, in data.not_missing."
        )


def _gives_target_away(column: ParsedColumn, target: Target) -> bool:
    if len(column.values) < _FEWEST_ROWS:
        return False
    if target.labels and len(column.distinct) <= max(_FEW_VALUES, len(target.labels)):
        table = np.zeros((len(column.distinct) + 1, len(target.labels)))
        np.add.at(table, (column.codes, target.values), 1)
        right = np.bincount(table.argmax(axis=1), table.max(axis=1), len(target.labels))
        rest = np.arange(len(right)) != table.sum(axis=0).argmax()
        return bool(right.sum() >= 0.96 * table.sum() and right[rest].sum() >= 0.85 * table[:, rest].sum())
    # Do rows that are next to each other by this column share their target?
    rows = sorted_rows(column.values, _ROWS_SEEN)
    differences = target.differences(rows[:-1], rows[1:])
    if target.task == "regression":
        return differences.mean() < 0.02 * target.difference_by_chance
    unavoidable = len(target.labels) - 1
    expected = target.difference_by_chance * len(rows)
    return expected > 5 * unavoidable and differences.sum() - unavoidable < 0.05 * expected


def _has_spike_of_zeros(column: ParsedColumn) -> bool:
    distinct, counts = column.tally
    if column.categories or len(distinct) < 20 or distinct[0] != 0 or "0" in column.hints.markers.not_missing:
        return False
    low, first, third = np.quantile(column.values[column.values > 0], [0.05, 0.25, 0.75])
    spike = max(3, 0.005 * column.filled) <= counts[0] < column.filled / 2
    return bool(spike and low > 1.75 * (third - first) and distinct[1] > 0.2 * first)


def sorted_rows(values: np.ndarray, most: int | None = None) -> np.ndarray:
    """Shuffled first, so that a file sorted by class does not order the ties."""
    rows = np.random.default_rng(0).permutation(len(values))[:most]
    return rows[np.argsort(values[rows], kind="stable")]


def _names(columns: Sequence[ParsedColumn]) -> str:
    return listing((f"'{column.name}'" for column in columns), _MOST_NAMED)

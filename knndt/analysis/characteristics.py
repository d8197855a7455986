"""The table of characteristics that opens a paper: each column, overall and in each group."""

import numpy as np
import pandas as pd

from knndt.data.cells import as_cell, as_written
from knndt.data.dataset import Dataset
from knndt.data.read.table import find_column
from knndt.data.subgroups import subgroups_of
from knndt.records.characteristics import Characteristic, Characteristics, Counts, Spread
from knndt.records.data import Column

Variable = tuple[np.ndarray, list[str], Column | None]  # numbers, or codes into the levels; NaN for a gap


def characteristics(dataset: Dataset, by: str | None) -> Characteristics:
    variables, groups = _variables(dataset), {}
    if by is not None:
        by = find_column(dataset.cells.columns, by)
        groups = (
            _groups(by, *variables.pop(by)[:2])
            if by in variables
            else subgroups_of(dataset.cells, by, dataset.options)
        )
    return Characteristics(
        by=by,
        rows=dataset.summary.rows,
        groups={name: int(rows.sum()) for name, rows in groups.items()},
        columns=[
            Characteristic(
                name=name,
                unit=column.unit if column and not levels else None,
                overall=_summary(values, levels),
                groups={group: _summary(values[rows], levels) for group, rows in groups.items()},
            )
            for name, (values, levels, column) in variables.items()
        ],
    )


def _variables(dataset: Dataset) -> dict[str, Variable]:
    """The features and the target, in the table's order."""
    data = dataset.summary
    found = {
        own.name: _variable(own, values)
        for own, values in zip(data.features, dataset.features.T, strict=True)
    }
    found[data.target] = dataset.target.astype(np.float64), list(data.classes), None
    return {name: found[name] for name in dataset.cells.columns if name in found}


def _variable(column: Column, values: np.ndarray) -> Variable:
    if column.kind == "categorical":
        levels = [level for level in column.levels if level != column.gap_level]
        return np.where(values < len(levels), values, np.nan), levels, column
    if column.order:
        return values - 1, column.order, column
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) > 2:
        return values, [], column
    # The median of a 0/1 column tells a reader nothing.
    codes = np.where(np.isnan(values), np.nan, distinct.searchsorted(values))
    return codes, [as_written(as_cell(column, value)) for value in distinct.tolist()], column


def _groups(name: str, values: np.ndarray, levels: list[str]) -> dict[str, np.ndarray]:
    """From the values as they were read, so that a code for a gap makes no group."""
    if not levels:
        return subgroups_of(pd.DataFrame({name: values}), name)
    by_code = subgroups_of(pd.DataFrame({name: values}), name, are_codes=True)
    return {levels[int(float(code))] if code[0].isdigit() else code: rows for code, rows in by_code.items()}


def _summary(values: np.ndarray, levels: list[str]) -> Counts | Spread:
    present = values[~np.isnan(values)]
    sizes = {"n": len(present), "missing": len(values) - len(present)}
    if levels:
        counts = dict(
            zip(levels, np.bincount(present.astype(np.int64), minlength=len(levels)).tolist(), strict=True)
        )
        shares = {level: count / len(present) if len(present) else None for level, count in counts.items()}
        return Counts(**sizes, counts=counts, shares=shares)
    if not len(present):
        return Spread(**sizes)
    q1, median, q3 = np.quantile(present, [0.25, 0.5, 0.75])
    sd = present.std(ddof=1) if len(present) > 1 else None
    return Spread(**sizes, mean=present.mean(), sd=sd, median=median, q1=q1, q3=q3)

"""The names of a new file's columns, for a model whose training file had no header."""

import numpy as np
import pandas as pd

from knndt.data.matrix import UNSEEN, read_column
from knndt.data.values.numbers import NumberReader
from knndt.errors import UserError
from knndt.records.data import Column, DataSummary

_ROWS_SEEN = 200


def names_by_place(frame: pd.DataFrame, header: list[str], summary: DataSummary) -> list[str]:
    """`header`, with or without the target. Refuses a file that fits another layout of its width better."""
    width, unlabelled = frame.shape[1], [name for name in header if name != summary.target]
    if width == len(header):
        names = header
        others = {
            f"an extra first column, such as an id, and no '{summary.target}'": ["", *unlabelled],
            f"an extra last column and no '{summary.target}'": [*unlabelled, ""],
        }
    elif width == len(unlabelled):
        names = unlabelled
        others = {
            f"'{summary.target}' but no '{left_out.name}'": [name for name in header if name != left_out.name]
            for left_out in summary.dropped[:5]
        }
    else:
        raise UserError(
            f"The file has {width} columns and not the model's column names. Without those names it needs "
            f"{len(header)} columns, or {len(header) - 1} without the target, in the order used for training."
        )
    top, features = frame.head(_ROWS_SEEN), {column.name for column in summary.features}
    for layout, other in others.items():
        moves_features = any(one != two and one in features for one, two in zip(names, other, strict=True))
        if moves_features and _misfit(top, other, summary) + 0.5 <= _misfit(top, names, summary):
            raise UserError(
                f"Does the file have {layout}? Its values fit that better than the training file's order. "
                f"Give it a header with the model's column names ({header[0]} to {header[-1]}), "
                "or exactly the training file's columns."
            )
    return names


def _misfit(frame: pd.DataFrame, names: list[str], summary: DataSummary) -> float:
    """How many columns' worth of cells are unlike the training table's."""
    columns = {column.name: column for column in summary.features}
    if summary.classes:
        columns[summary.target] = Column(
            name=summary.target, kind="categorical", missing=0, levels=list(summary.classes)
        )
    reader, total = NumberReader(frame), 0.0
    for place, name in enumerate(names):
        if (column := columns.get(name)) is None:
            continue
        try:
            values = read_column(frame.iloc[:, place], column, reader)
        except UserError:
            total += 1
            continue
        if column.levels:
            total += np.mean(values == UNSEEN)
        elif len(values) >= 5 and (np.diff(values) == 1).all():
            total += 1  # a row number
        elif column.span:
            total += np.mean((values < column.span[0]) | (values > column.span[1]))
    return total

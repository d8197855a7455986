"""The way in: a file, a built-in name or a DataFrame becomes a dataset."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from knndt.data import limits
from knndt.data.builtin import BUILT_IN, BuiltIn, read_built_in
from knndt.data.dataset import Dataset
from knndt.data.held_aside import marked_rows
from knndt.data.infer.understanding import understand
from knndt.data.options import DataOptions, TestRows
from knndt.data.problems import naming
from knndt.data.read.files import read_table
from knndt.data.read.header import find_table
from knndt.data.read.table import find_column, from_frame, refuse_repeated_names
from knndt.data.values.numbers import NumberReader
from knndt.data.values.text import name_key
from knndt.errors import UserError


def load_dataset(
    options: DataOptions,
    frame: pd.DataFrame | None = None,
    *,
    target_required: bool = True,
    time: str | None = None,
) -> Dataset:
    """Reads `frame` if there is one, else `options.source`.

    Without `target_required`, a table that could not be trained on is still described. `time` names
    the column that orders the rows, which is then no feature.
    """
    with naming(options.source if frame is None else None):
        return _load(options, frame, target_required, time)


def _load(
    options: DataOptions, frame: pd.DataFrame | None, target_required: bool, time: str | None
) -> Dataset:
    source, credit = options.source, None
    if frame is not None:
        table = from_frame(frame)
    elif source is None:
        raise UserError("No data was given. Set data.source to a file or a built-in dataset's name.")
    elif source in BUILT_IN:
        table, credit = read_built_in(source), BUILT_IN[source].credit
        options = _with_defaults(options, BUILT_IN[source])
    else:
        table = read_table(Path(source), options, lambda grid: find_table(grid, options))
    if table.frame.shape[1] == 0:
        raise UserError("The table has no columns.")
    limits.check_shape(*table.frame.shape)
    if options.columns:
        table.rename(options.columns)
    refuse_repeated_names(list(table.frame.columns))
    everyone, set_aside = table.frame.index, None
    if isinstance(rule := options.test, TestRows):
        name = find_column(table.frame.columns, rule.column)
        marked = marked_rows(table.frame[name], rule, NumberReader(table.frame, options.decimal))
        table.frame, set_aside = table.frame[~marked], table.frame[marked]
        table.notes.append(f"Set {rule.words} aside as test rows: {marked.sum():,}.")
        if name_key(name) not in map(name_key, options.keep):  # the test rows' values are all new
            options = options.model_copy(update={"drop": [*options.drop, name]})
    dataset = understand(table, options, credit, target_required, time)
    return replace(
        dataset, places=everyone.get_indexer(dataset.cells.index) + 1, set_aside=set_aside, options=options
    )


def _with_defaults(options: DataOptions, built_in: BuiltIn) -> DataOptions:
    if options.target and name_key(options.target) != built_in.target:
        return options  # the built-in positive class belongs to the built-in target
    positive = options.positive or built_in.positive
    return options.model_copy(update={"target": built_in.target, "positive": positive})

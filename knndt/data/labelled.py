"""Rows with a known outcome, on which a finished model is tested."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from knndt.data.drift import drift_notes
from knndt.data.infer.kinds import Hints
from knndt.data.infer.roles import given_markers
from knndt.data.infer.target import lacks_target
from knndt.data.matrix import UNSEEN, read_column
from knndt.data.new_rows import read_new_rows
from knndt.data.options import DataOptions
from knndt.data.problems import naming
from knndt.data.read.table import find_column, with_plain_axes
from knndt.data.reader import ColumnReader, NewRows
from knndt.data.values.numbers import NumberReader, refuse_infinite, refuse_words
from knndt.data.values.text import locate, name_key
from knndt.errors import UserError, counted, listing
from knndt.records.data import Column, DataSummary


@dataclass(frozen=True, eq=False)
class LabelledRows(NewRows):
    source: str
    target: np.ndarray  # class codes of the training table, or numbers
    cautions: list[str]

    def without(self, rows: np.ndarray) -> Self:
        return replace(
            self, cells=self.cells[~rows], features=self.features[~rows], target=self.target[~rows]
        )


def read_labelled(
    source: Path | pd.DataFrame, data: DataSummary, options: DataOptions, reader: ColumnReader | None = None
) -> LabelledRows:
    """Read as the training rows were. Rows without an outcome are left out."""
    reader = reader or ColumnReader.of(data)
    if isinstance(source, pd.DataFrame):
        cells = with_plain_axes(source)
        features = reader.read(cells, options.decimal)
        rows = NewRows(cells, features, list(drift_notes(features, data.features, data.rows)))
    else:
        rows = read_new_rows(source, data, options, reader)
    with naming(source if isinstance(source, Path) else None):
        target = _outcomes(rows.cells, data, options)
    lacking = np.isnan(target)
    notes = rows.notes + [
        f"Left out {counted(lacking.sum(), 'row')} without a value for '{data.target}'."
    ] * bool(lacking.any())
    typed = np.nan_to_num(target).astype(np.int64 if data.classes else np.float64)
    name = source.name if isinstance(source, Path) else "the test table"
    return LabelledRows(rows.cells, rows.features, notes, name, typed, []).without(lacking)


def _outcomes(frame: pd.DataFrame, data: DataSummary, options: DataOptions) -> np.ndarray:
    unlabelled = "so these rows cannot be scored. `knndt predict` needs no outcome."
    if name_key(data.target) not in map(name_key, frame.columns):
        raise UserError(f"There is no column '{data.target}', {unlabelled}")
    cells = frame[data.target if data.target in frame else find_column(frame.columns, data.target)]
    hints = Hints(markers=given_markers(options, data.target))
    numbers = NumberReader(frame, options.decimal)
    if data.classes:
        codes = sorted(hints.markers.missing)
        column = Column(
            name=data.target, kind="categorical", missing=0, levels=list(data.classes), missing_codes=codes
        )
        values = read_column(cells, column, numbers)
        if (unseen := values == UNSEEN).any():
            raise UserError(
                f"{locate(cells, unseen)} is no class that the model knows ({listing(data.classes)}), "
                f"like {counted(unseen.sum(), 'row')} in all. Recode those outcomes, or empty them."
            )
    else:
        read = numbers.read(cells, markers=hints.markers)
        refuse_words(cells, read, "Correct or empty that cell.")
        refuse_infinite(cells, read)
        values = np.where(lacks_target(cells, numbers, hints)[0], np.nan, read.values)
    if np.isnan(values).all():
        raise UserError(f"'{data.target}' is empty, {unlabelled}")
    return values

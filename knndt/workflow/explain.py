"""`knndt explain`: why rows get their predictions."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from numbers import Integral
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from knndt.analysis.reasons import reasons_for
from knndt.data.new_rows import read_new_rows
from knndt.data.options import DataOptions
from knndt.errors import UserError, counted
from knndt.records.data import DataSummary
from knndt.records.reasons import Reasons
from knndt.reporting.reasons import reasons_text
from knndt.store.model import open_model

MOST_ROWS = 1_000
MOST_CELLS = 50_000  # each costs a prediction
MOST_PRINTED = 10
METHOD = (
    "A column's move is how far the figure would fall if that value alone were the typical one: the training "
    "rows' median, or their commonest category. It describes the model, not a cause."
)
Rows: TypeAlias = str | Path | pd.DataFrame


class Explanations(list[Reasons]):
    """A `Reasons` for each row. It prints as `knndt explain` does."""

    def __init__(self, reasons: Iterable[Reasons], target: str) -> None:
        super().__init__(reasons)
        self.target = target

    def text(self, most: int | None = None) -> str:
        rest = [f"And {counted(len(self) - most, 'more row')}."] if most and len(self) > most else []
        return "\n\n".join([*(reasons_text(own, self.target) for own in self[:most]), *rest, METHOD])

    def __repr__(self) -> str:
        return self.text(MOST_PRINTED)

    def _repr_pretty_(self, printer: object, cycle: bool) -> None:
        printer.text(repr(self))  # type: ignore[attr-defined]


def explain(
    folder: str | Path, rows: Rows, row: int | Sequence[int] = (), trust: Sequence[str] = ()
) -> Explanations:
    """Why an export gives the rows of a file or a DataFrame their predictions. `row` counts from 1."""
    model = open_model(Path(folder), trust)
    return explain_rows(model.pipeline, model.card.data, rows, row)


def explain_rows(
    pipeline: Pipeline,
    data: DataSummary,
    rows: Rows,
    row: int | Sequence[int],
    most: int | None = MOST_ROWS,
    options: DataOptions | None = None,
    say: Callable[[str], None] = warnings.warn,
) -> Explanations:
    """Those that `row` names; else the first `most`, or fewer of a wide table; or all."""
    X = _features(pipeline, data, rows, options, say)
    asked = np.ravel(row).tolist()
    for number in asked:
        if not isinstance(number, Integral) or not 1 <= int(number) <= len(X):
            raise UserError(f"There is no row {number!r}. The rows are numbered from 1 to {len(X):,}.")
    first = len(X) if most is None else min(len(X), most, MOST_CELLS // X.shape[1] + 1)
    if not asked and first < len(X):
        say(f"These are the first {first:,} of {len(X):,} rows. Ask for others by number (--row, or --all).")
    numbers = asked or list(range(1, first + 1))
    reasons = reasons_for(pipeline, data, X[np.subtract(numbers, 1)], numbers, in_full=len(asked) == 1)
    return Explanations(reasons, data.target)


def _features(
    pipeline: Pipeline, data: DataSummary, rows: Rows, options: DataOptions | None, say: Callable[[str], None]
) -> np.ndarray:
    if not isinstance(rows, str | Path):
        if not len(X := pipeline["columns"].transform(rows)):
            raise UserError("The table has no rows to explain.")
        return X
    read = read_new_rows(Path(rows), data, options, pipeline["columns"])
    for note in read.notes:
        say(note)
    return read.features

"""`knndt predict`: an export's predictions for a file."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from knndt.config.sources import load_config, make_importable
from knndt.data.new_rows import read_new_rows
from knndt.data.options import DataOptions
from knndt.data.read.table import find_column
from knndt.errors import unknown
from knndt.store.model import open_model

READING_KEYS = ("data.separator", "data.decimal", "data.encoding", "data.sheet")


class PredictedRows(NamedTuple):
    header: list[str]
    rows: list[tuple[object, ...]]
    notes: list[str]  # on how the file was read, and where it is unlike the training table


def reading_options(reading: Mapping[str, Any]) -> DataOptions:
    """`reading` holds overrides of the `data` section, such as the sheet."""
    for key in reading.keys() - {"sheet", *READING_KEYS}:
        raise unknown("key for reading new rows:", key, READING_KEYS)
    return load_config({}, reading).data


def allow_own_code(trust: Sequence[str]) -> None:
    if trust:
        make_importable(Path.cwd())


def predict_file(
    export: Path,
    file: Path,
    reading: Mapping[str, Any],
    threshold: float | None,
    keep: Sequence[str],
    trust: Sequence[str],
) -> PredictedRows:
    options = reading_options(reading)
    allow_own_code(trust)
    model = open_model(export, trust)
    rows = read_new_rows(file, model.card.data, options, model.pipeline["columns"])
    kept = rows.cells[[find_column(rows.cells.columns, name) for name in keep]].astype(object)
    table = model.table(rows, threshold)
    header = [*(f"{name}_input" if name in table else str(name) for name in kept.columns), *table.columns]
    parts = kept.where(kept.notna(), None), table
    columns = [column.tolist() for part in parts for _, column in part.items()]
    return PredictedRows(header, list(zip(*columns, strict=True)), rows.notes)

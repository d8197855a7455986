"""SPSS, Stata and SAS files, with their value labels and the gaps that they declare."""

from math import inf
from pathlib import Path
from typing import Any

import pandas as pd

from knndt.data import limits
from knndt.data.read.table import Declared, RawTable, from_frame
from knndt.data.values.text import level_key, tidy
from knndt.errors import UserError

# By a file's ending, the name of pyreadstat's reader.
READERS = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}


def read_statistical(path: Path, encoding: str | None) -> RawTable:
    import pyreadstat

    reader = READERS[path.suffix.lower()]
    settings: dict[str, Any] = {"encoding": encoding} if encoding else {}
    if reader == "read_sav":
        settings["user_missing"] = True  # so that the codes are known again in new rows
    catalogues = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat"))
    try:
        shape = getattr(pyreadstat, reader)(path, metadataonly=True, **settings)[1]
        limits.check_shape(shape.number_rows or 0, shape.number_columns)
        frame, about = getattr(pyreadstat, reader)(path, **settings)
        labels = about.variable_value_labels
        if reader == "read_sas7bdat" and (catalogue := next(filter(Path.is_file, catalogues), None)):
            formats = pyreadstat.read_sas7bcat(catalogue, **settings)[1].value_labels
            labels = {name: formats.get(form, {}) for name, form in about.variable_to_label.items()}
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise UserError(f"Cannot read '{path.name}': {error}.") from error
    table = from_frame(frame)
    columns = []
    for place, (name, (_, cells)) in enumerate(zip(frame.columns, table.frame.items(), strict=True)):
        cells, table.declared[place] = _labelled(
            cells, labels.get(name, {}), about.missing_ranges.get(name, [])
        )
        columns.append(cells)
    table.frame = pd.concat(columns, axis=1)
    return table


def _labelled(
    cells: pd.Series, labels: dict[Any, str], gaps: list[dict[str, Any]]
) -> tuple[pd.Series, Declared]:
    """A column is categorical if every value has a label. A scale may label only its ends."""
    missing = []
    if gaps:
        ends = (gap[end] for gap in gaps for end in ("lo", "hi"))
        known = {*cells.dropna().unique().tolist(), *labels, *ends} - {inf, -inf}
        missing = [value for value in known if any(gap["lo"] <= value <= gap["hi"] for gap in gaps)]
        cells = cells.mask(cells.isin(missing))
    codes = sorted(map(level_key, missing))
    labels = {code: tidy(label) for code, label in labels.items() if code not in missing}
    if not labels or not cells.dropna().isin([*labels, ""]).all():
        # These formats store 3 as 3.0.
        is_whole = cells.dtype.kind == "f" and not (cells.to_numpy() % 1 > 0).any()
        return cells.convert_dtypes() if is_whole else cells, Declared(missing=codes)
    spelt = {level_key(code): label for code, label in labels.items()}
    return cells.map(labels), Declared("categorical", list(labels.values()), codes=spelt, missing=codes)

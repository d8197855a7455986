"""The rows of a table that `data.test` sets aside, before anything is learnt from it."""

import re

import numpy as np
import pandas as pd

from knndt.data.infer.times import given_times
from knndt.data.options import TestRows
from knndt.data.values.dates import read_dates
from knndt.data.values.numbers import NumberReader
from knndt.data.values.text import as_text, level_key
from knndt.errors import UserError, unknown


def marked_rows(cells: pd.Series, rule: TestRows, reader: NumberReader) -> np.ndarray:
    if rule.values is None:
        marked = given_times(cells, reader) >= _start(cells, str(rule.start), reader)
    else:
        keys = as_text(cells).map(level_key)
        for value in rule.values:
            if not (keys == level_key(value)).any():
                raise unknown(f"value of '{cells.name}' in data.test:", value, sorted(set(as_text(cells))))
        marked = keys.isin(list(map(level_key, rule.values))).to_numpy()
    if marked.all() or not marked.any():
        raise UserError(f"data.test selects {'every' if marked.any() else 'no'} row of '{cells.name}'.")
    return marked


def _start(cells: pd.Series, start: str, reader: NumberReader) -> float:
    if cells.dtype.kind == "M" or reader.read(cells).words.any():
        day = f"{start}-01-01" if re.fullmatch(r"\d{4}", start) else start
        return float(read_dates(pd.Series([day], pd.Index([1], name="value"), name="data.test.from"))[0])
    try:
        return float(start)
    except ValueError:
        raise UserError(
            f"'{cells.name}' holds numbers, so data.test.from must be one; got '{start}'."
        ) from None

"""A column's values as subgroups of the rows."""

from itertools import pairwise

import numpy as np
import pandas as pd

from knndt.data.infer.kinds import Hints, ParsedColumn, parse_column
from knndt.data.infer.roles import given_markers
from knndt.data.options import DataOptions
from knndt.data.read.table import find_column
from knndt.data.values.numbers import NumberReader
from knndt.data.values.text import name_key
from knndt.errors import UserError

MOST_DISTINCT_NUMBERS = 10  # more are cut at their quartiles, unless they are codes
MOST_SUBGROUPS = 100
FEWEST_ROWS_TO_NAME = 5  # a rarer value could point to one person


def subgroups_of(
    frame: pd.DataFrame,
    wanted: str,
    options: DataOptions | None = None,
    *,
    are_codes: bool = False,
    training: pd.DataFrame | None = None,
) -> dict[str, np.ndarray]:
    """Each subgroup's name, and marks on its rows. The column is read as `options` would read a feature.

    Numbers are cut where they are cut in `training`, so that the two tables' bands can be compared.
    """
    options = options or DataOptions()
    column = to_cut = _read(frame, wanted, options, are_codes)
    if training is not None and name_key(wanted) in map(name_key, training.columns):
        known = _read(training, wanted, options, are_codes)
        to_cut = known if not known.categories and len(known.distinct) > MOST_DISTINCT_NUMBERS else column
    values = column.values
    if column.categories:
        found = {name: values == place for place, name in enumerate(column.categories.names)}
    elif len(to_cut.distinct) <= MOST_DISTINCT_NUMBERS:
        found = {f"{value:g}": values == value for value in column.distinct}
    else:
        cuts = sorted({float(f"{cut:.3g}") for cut in np.nanquantile(to_cut.values, [0.25, 0.5, 0.75])})
        found = {
            _range_name(low, high): (low <= values) & (values < high)
            for low, high in pairwise([-np.inf, *cuts, np.inf])
        }
    named = {name: rows for name, rows in found.items() if rows.sum() >= FEWEST_ROWS_TO_NAME}
    if len(named) > MOST_SUBGROUPS:
        raise UserError(
            f"'{column.name}' would make {len(named):,} subgroups, and the limit is {MOST_SUBGROUPS}."
        )
    gaps = np.isnan(values)
    rest = {"(rare values)": ~np.any([gaps, *named.values()], axis=0), "(missing)": gaps}
    return named | {name: rows for name, rows in rest.items() if rows.any()}


def _read(frame: pd.DataFrame, wanted: str, options: DataOptions, are_codes: bool) -> ParsedColumn:
    cells, key = frame[wanted if wanted in frame else find_column(frame.columns, wanted)], name_key(wanted)
    hints = Hints(
        kind="categorical" if are_codes or key in map(name_key, options.categorical) else None,
        markers=given_markers(options, wanted),
        as_written=key in map(name_key, options.as_written),
    )
    return parse_column(cells, NumberReader(frame, options.decimal), hints)


def _range_name(low: float, high: float) -> str:
    if low == -np.inf:
        return f"below {high:g}"
    return f"{low:g} or more" if high == np.inf else f"{low:g} to below {high:g}"

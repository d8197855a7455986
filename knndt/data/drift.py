"""Where new rows are unlike those that a model was trained on."""

from collections.abc import Iterator, Sequence

import numpy as np

from knndt.data.matrix import UNSEEN
from knndt.records.data import Column

MOST_ROWS = 0.5  # a few such rows are ordinary
FAR = 2  # standard deviations beyond the training range
FEWEST_REPEATS = 3


def drift_notes(matrix: np.ndarray, columns: Sequence[Column], training_rows: int) -> Iterator[str]:
    for column, values in zip(columns, matrix.T, strict=True):
        of_all = f"of {len(values):,} rows"
        gaps = int((values == len(column.levels) - 1 if column.gap_level else np.isnan(values)).sum())
        if gaps > (MOST_ROWS + column.missing / training_rows) * len(values):
            filled_in = "" if column.gap_level else ", and was filled in"
            yield f"'{column.name}' is missing in {gaps:,} {of_all}{filled_in}."
        if column.kind == "categorical" and (unseen := int((values == UNSEEN).sum())):
            yield f"'{column.name}' has a category that training never saw in {unseen:,} {of_all}."
        if column.min is not None and column.max is not None and column.kind == "numeric":
            outside = int(((values < column.min) | (values > column.max)).sum())
            if code := _likely_code(values, column):
                yield (
                    f"'{column.name}' is {code[0]:g} in {code[1]:,} {of_all}, far from its training range, "
                    f"{column.min:g} to {column.max:g}. That was taken as a measurement: if it means "
                    "'not measured', empty those cells."
                )
                outside -= code[1]
            if outside > MOST_ROWS * len(values):
                yield (
                    f"'{column.name}' is outside its training range, {column.min:g} to {column.max:g}, in "
                    f"{outside:,} {of_all}. Are the units the same?"
                )


def _likely_code(values: np.ndarray, column: Column) -> tuple[float, int] | None:
    """A value such as 0 or 999 that another source may write for a gap, and its count."""
    if not (column.span and column.sd):
        return None
    low, high = column.span
    far = values[(values < low - FAR * column.sd) | (values > high + FAR * column.sd)]
    distinct, counts = np.unique(far, return_counts=True)
    # Other units put many different values out of range, and a code only one.
    likely = (counts >= max(FEWEST_REPEATS, len(far) / 2)) | ((distinct == 0) & (counts >= len(far) / 2))
    return (float(distinct[likely][0]), int(counts[likely][0])) if likely.any() else None

"""How a column's cells are read, as tables. They come from asking our own reader about each spelling."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from knndt.data.matrix import UNSEEN, read_column
from knndt.data.values.markers import SHAPED_AS_CODES, as_numbers, unmistakable_codes
from knndt.data.values.numbers import NumberReader
from knndt.data.values.text import TRUTHS, level_key
from knndt.records.data import Column

# With this, a text is never a level as written, and still has that level's key.
ZERO_WIDTH_SPACE = "\u200b"


class NumberReading(NamedTuple):
    column: str
    words: dict[str, float | None]  # those that stand for a number or a gap in this column alone
    codes: list[float]  # declared gaps
    usual: tuple[float, float]  # from these outwards, a number such as 999 or -99 is a gap
    percentages: bool
    largest_plain: float  # where training had a unit, a larger number without one is in another: 80 for 80%


class CategoryReading(NamedTuple):
    """Each table gives a code. For ordered categories that is their number, and None is a gap."""

    column: str
    spellings: dict[str, int | None]  # as written
    keys: dict[str, int | None]  # then by `level_key`
    gap: int | None  # for a marker such as "?"
    absent: int | None  # for no value at all
    unseen: int | None  # None refuses it


def number_reading(column: Column) -> NumberReading:
    truths = TRUTHS if column.span == (0, 1) else {"true": True, "false": False}
    words: dict[str, float | None] = {word: float(truth) for word, truth in truths.items() if word.isalpha()}
    words |= {code: None for code in column.missing_codes if not len(as_numbers([code]))}
    usual = -np.inf, np.inf
    if column.span:
        far, (low, high) = unmistakable_codes(SHAPED_AS_CODES, column.span), column.span
        usual = float(far[far < low].max(initial=-np.inf)), float(far[far > high].min(initial=np.inf))
    codes = as_numbers(column.missing_codes).tolist()
    largest = 3 * max(map(abs, column.span)) if column.unit and column.span else np.inf
    return NumberReading(column.name, words, codes, usual, column.unit == "percentages", largest)


def category_reading(column: Column, read_as: np.ndarray | None = None, fill: float = 0) -> CategoryReading:
    """`read_as` holds what the model makes of each code from -1 on, and `fill` is the code of a gap."""
    levels = column.order or column.levels
    as_categories = column.model_copy(update={"kind": "categorical", "levels": levels})

    def codes(cells: list[str | None]) -> list[float]:
        return read_column(
            pd.Series(cells, dtype=object), as_categories, NumberReader(pd.DataFrame())
        ).tolist()

    def final(code: float) -> int | None:
        if read_as is None:
            return int(code) + 1 if code >= 0 else None
        return int(read_as[int(fill if np.isnan(code) else code) + 1])

    def table(texts: list[str], ending: str = "") -> dict[str, int | None]:
        found = zip(texts, codes([text + ending for text in texts]), strict=True)
        return {text: final(code) for text, code in found if code != UNSEEN}

    # Not every database knows the letter cases beyond ASCII.
    cases = [own for level in levels if not level.isascii() for own in (level.upper(), level.title())]
    keys = [*map(level_key, [*levels, *column.codes]), *column.missing_codes, *TRUTHS]
    gap, absent = map(final, codes(["", None]))
    spellings = table([*levels, *cases])
    return CategoryReading(column.name, spellings, table(keys, ZERO_WIDTH_SPACE), gap, absent, final(UNSEEN))

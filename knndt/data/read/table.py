"""A table as it was read, before anything in it is understood."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from knndt.data.values.text import name_key, tidy
from knndt.errors import UserError, listing, unknown
from knndt.records.data import Kind


@dataclass(frozen=True)
class Declared:
    """What a file says about one of its columns."""

    kind: Kind | None = None
    levels: list[str] = field(default_factory=list)
    ordered: bool = False
    codes: dict[str, str] = field(default_factory=dict)  # from a stored code to its level
    missing: list[str] = field(default_factory=list)  # codes that are gaps


@dataclass
class RawTable:
    frame: pd.DataFrame  # its index is each row's line or row number, for messages
    notes: list[str] = field(default_factory=list)
    positional: bool = False  # the column names are not the file's own
    declared: dict[int, Declared] = field(default_factory=dict)  # by the column's place
    last_is_target: bool = False
    empty_rows: list[int] = field(default_factory=list)  # the lines, not in `frame`, of rows with no value

    def rename(self, names: list[str]) -> None:
        if len(names) != self.frame.shape[1]:
            raise UserError(
                f"data.columns gives {len(names)} names, but the table has {self.frame.shape[1]} columns."
            )
        self.frame.columns = pd.Index(column_names(names))
        self.positional = True


def column_names(written: Iterable[object]) -> list[str]:
    """Tidied; a column without a name is called after its place."""
    return [tidy(name) or f"c{place}" for place, name in enumerate(written, 1)]


def find_column(names: Iterable[Any], wanted: str) -> Any:
    """The one of `names` that is `wanted`: as written, or else whatever its letter case and padding."""
    names = list(names)
    alike = [name for name in names if name_key(name) == name_key(wanted)]
    matches = [name for name in alike if tidy(name) == tidy(wanted)] or alike
    if not matches:
        raise unknown("column", wanted, names)
    if len(matches) > 1:
        raise UserError(f"More than one column is named '{wanted}' (letter case aside). Rename one of them.")
    return matches[0]


def refuse_repeated_names(names: Iterable[str]) -> None:
    if repeated := [f"'{name}'" for name, count in Counter(names).items() if count > 1]:
        raise UserError(f"More than one column is named {listing(repeated)}. Rename one of each.")


def with_plain_axes(frame: pd.DataFrame) -> pd.DataFrame:
    """Columns named by text, and rows numbered. A named index, such as a patient id, becomes a column."""
    if not isinstance(frame, pd.DataFrame):
        raise UserError(f"The data must be a pandas DataFrame, not a {type(frame).__name__}.")
    if frame.index.name not in ("line", "row"):
        named = [name for name in frame.index.names if name is not None and name not in frame.columns]
        frame = frame.reset_index(named) if named else frame
        frame = frame.set_axis(pd.RangeIndex(1, len(frame) + 1, name="row"))
    return frame.set_axis(column_names(frame.columns), axis=1)


def from_frame(frame: pd.DataFrame) -> RawTable:
    frame = with_plain_axes(frame)
    declared = {
        place: Declared(
            "categorical", [tidy(level) for level in kind.categories.astype("str")], bool(kind.ordered)
        )
        for place, kind in enumerate(frame.dtypes)
        if isinstance(kind, pd.CategoricalDtype)
    }
    return RawTable(frame, declared=declared)

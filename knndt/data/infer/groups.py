"""Which rows must stay together in one fold."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from knndt.data.infer.identifiers import FEWEST_GROUPS, group_codes, names_person
from knndt.errors import UserError


@dataclass(frozen=True)
class Groups:
    column: str
    codes: np.ndarray
    cut_counter: bool

    @property
    def count(self) -> int:
        return int(self.codes.max()) + 1

    @property
    def note(self) -> str:
        by = f"'{self.column}'" + (", less its trailing counter," if self.cut_counter else "")
        return f"Rows that share {by} stay in one fold: {self.count:,} groups."


def given_groups(cells: pd.Series) -> Groups:
    groups = Groups(str(cells.name), *group_codes(cells))
    if groups.count < 2:
        raise UserError(f"The groups column '{cells.name}' has one value only, so the rows cannot be split.")
    return groups


def find_groups(frame: pd.DataFrame, identifiers: list[str]) -> tuple[Groups | None, list[str]]:
    """The best of the identifiers that repeat, and notes. A person's comes first, then the coarsest."""
    candidates = [Groups(name, *group_codes(frame[name])) for name in identifiers]
    repeating = [groups for groups in candidates if groups.count < len(frame)]
    repeating.sort(key=lambda groups: (not names_person(groups.column), groups.count))
    for groups in repeating:
        if groups.count >= FEWEST_GROUPS:
            return groups, [groups.note.removesuffix(".") + " (data.groups: false turns this off)."]
    return None, [
        f"'{groups.column}' has only {groups.count} values, so folds ignore it (--groups uses it)."
        for groups in repeating
    ]

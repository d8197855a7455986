"""A column as categories."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from knndt.data.text import GAPS, as_text, in_order, level_key, tidy


@dataclass(frozen=True)
class Levels:
    keys: list[str]  # sorted
    names: list[str]  # each level's commonest spelling
    codes: np.ndarray  # per row, a place in `keys`; -1 for a gap
    merged: list[str]  # the spellings of one level that has several, if any has

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.keys))

    def merge_note(self, column: object) -> list[str]:
        if not self.merged:
            return []
        spellings = " and ".join(f"'{spelling}'" for spelling in self.merged[:3])
        return [f"In '{column}', spellings such as {spellings} count as one value."]


def find_levels(cells: pd.Series) -> Levels:
    """Nothing in the result depends on the order of the rows."""
    codes, distinct = pd.factorize(as_text(cells))
    texts = distinct.tolist()
    keys = [level_key(text) for text in texts]
    spellings: dict[str, list[str]] = {}
    for _, text, key in sorted(zip((-np.bincount(codes)).tolist(), texts, keys, strict=True)):
        if key not in GAPS:
            spellings.setdefault(key, []).append(text)
    places = {key: place for place, key in enumerate(in_order(spellings))}
    return Levels(
        keys=list(places),
        names=[tidy(spellings[key][0]) for key in places],
        codes=np.array([places.get(key, -1) for key in keys], np.int64)[codes],
        merged=next((spellings[key] for key in places if len(spellings[key]) > 1), []),
    )

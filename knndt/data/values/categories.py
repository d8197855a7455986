"""A column as categories, and which spellings are one category."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from knndt.data.values.markers import NO_MARKERS, Markers
from knndt.data.values.text import as_text, in_order, level_key, tidy

_EVERYDAY_WORDS = {"y", "n", "m", "f", "t", "l", "r", "x", "no", "yes", "true", "male"}
_GENOTYPE = re.compile(r"(([a-z])[/|]?\2 ?)+")
PADDED_CODE = r"0[0-9]{2,}(\.[0-9]+)?"


@dataclass(frozen=True)
class Categories:
    keys: list[str]  # sorted
    names: list[str]  # each level's commonest spelling
    codes: np.ndarray  # per row, a place in `keys`; -1 for a gap
    merged: list[str]  # the spellings of one level that has several, if any has

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.keys))

    def spelling_notes(self, column: object) -> list[str]:
        if self.merged:
            spellings = " and ".join(f"'{spelling}'" for spelling in self.merged[:3])
            return [f"In '{column}', spellings such as {spellings} count as one (data.as_written overrules)."]
        if alike := next(iter(look_alikes(self.names)), None):
            return [f"In '{column}', values such as '{alike[0]}' and '{alike[1]}' are kept apart."]
        return []


def find_categories(cells: pd.Series, markers: Markers = NO_MARKERS, as_written: bool = False) -> Categories:
    """Nothing in the result depends on the order of the rows."""
    codes, distinct = pd.factorize(as_text(cells))
    texts = distinct.tolist()
    keys = [None if markers.is_gap(text) else level_key(text) for text in texts]
    spellings = _spellings(texts, keys, np.bincount(codes))
    ordered = in_order(spellings)
    if as_written or not all(_is_one_word(key, own) for key, own in spellings.items() if len(own) > 1):
        ordered = [name for key in ordered for name in sorted(set(map(tidy, spellings[key])))]
        keys = [key and tidy(text) for key, text in zip(keys, texts, strict=True)]
        spellings = _spellings(texts, keys, np.bincount(codes))
    places: dict[str | None, int] = {key: place for place, key in enumerate(ordered)}
    return Categories(
        keys=ordered,
        names=[tidy(spellings[key][0]) for key in ordered],
        codes=np.array([places.get(key, -1) for key in keys], np.int64)[codes],
        merged=next((spellings[key] for key in ordered if len(spellings[key]) > 1), []),
    )


def look_alikes(names: Iterable[str]) -> list[list[str]]:
    """The sets of names that differ only as spellings of one word do."""
    by_key: dict[str, list[str]] = {}
    for name in names:
        by_key.setdefault(level_key(name), []).append(name)
    return [same for same in by_key.values() if len(same) > 1]


def _spellings(texts: list[str], keys: Sequence[str | None], counts: np.ndarray) -> dict[str, list[str]]:
    spellings: dict[str, list[str]] = {}
    for _, text, key in sorted(zip((-counts).tolist(), texts, keys, strict=True)):
        if key is not None:
            spellings.setdefault(key, []).append(text)
    return spellings


def _is_one_word(key: str, spellings: list[str]) -> bool:
    """Not so for `A` and `a`, `AA` and `Aa`, `hid` and `hId`, or `042` and `0042`."""
    if any(re.fullmatch(PADDED_CODE, text) for text in spellings):
        return False
    words = {"".join(filter(str.isalpha, text)) for text in spellings}
    letters = max(map(len, words))
    if len(words) == 1 or key in _EVERYDAY_WORDS:
        return True
    if letters == 1 or _GENOTYPE.fullmatch(key):
        return False
    return letters > 4 or all(text in (text.lower(), text.upper(), text.title()) for text in spellings)

"""Which cells stand for a gap."""

from collections.abc import Iterable
from dataclasses import dataclass
from string import ascii_lowercase

import numpy as np
import pandas as pd

from knndt.data.values.text import level_key, name_key

Span = tuple[float, float]

# "None", "-" and "unknown" are not here: among categories they are answers.
GAPS = frozenset(
    {
        *("", "?", "na", "n/a", "n.a.", "nan", "null", "<na>", "nat", "\\n"),
        *("#n/a", "#div/0!", "#value!", "#num!", "#null!", "#ref!", "#name?"),
        *(".", *(f".{letter}" for letter in ascii_lowercase + "_")),  # Stata's and SAS's
    }
)
# Among numbers these can only mean that there is no value.
NUMERIC_GAPS = GAPS | {
    *("none", "nil", "missing", "unknown", "nd", "n.d.", "n.a", "not available", "not applicable"),
    *("-", "--", "---", "–", "—", ".."),
}
_UNSIGNED_CODES = [
    *(digit * length for digit in "78" for length in range(2, 13)),
    *(digit * length for digit in "56" for length in range(4, 13)),
    *("32767", "32768", "65535", "2147483647", "2147483648", "1e30"),  # the ends of what instruments store
    *("9" * length + last for length in range(1, 12) for last in ("6", "7", "8", "9", "9.9", "9.99")),
]
SHAPED_AS_CODES = np.sort(
    [-9, -555, -666, *(sign * float(code) for code in _UNSIGNED_CODES for sign in (1, -1))]
)


@dataclass(frozen=True)
class Markers:
    """One column's exceptions to the default markers, as level keys."""

    missing: frozenset[str] = frozenset()
    not_missing: frozenset[str] = frozenset()

    @classmethod
    def of(cls, missing: Iterable[object] = (), not_missing: Iterable[object] = ()) -> "Markers":
        values = frozenset(map(level_key, not_missing)) - {""}
        return cls(frozenset(map(level_key, missing)) - values, values)

    def is_gap(self, text: str, defaults: frozenset[str] = GAPS) -> bool:
        if self.missing or self.not_missing:
            key = level_key(text)
            if key in self.missing or key in self.not_missing:
                return key in self.missing
        return name_key(text) in defaults


NO_MARKERS = Markers()


def as_numbers(keys: Iterable[str]) -> np.ndarray:
    numbers = pd.to_numeric(np.array(sorted(keys), object), errors="coerce").astype(float)
    return numbers[~np.isnan(numbers)]


def unmistakable_codes(values: np.ndarray, span: Span | None = None) -> np.ndarray:
    """Values such as 999 or -99 that lie far outside `span`, or else outside the column's other values."""
    shaped = SHAPED_AS_CODES[np.searchsorted(SHAPED_AS_CODES[:-1], values)] == values
    if not shaped.any():
        return values[:0]
    codes = np.unique(values[shaped])
    if span is None:
        others = values[~shaped & ~np.isnan(values)]
        span = (others.min(), others.max()) if len(others) else (0.0, 0.0)
    low, high = span
    if low == high:
        return codes[:0]
    far = np.maximum(codes - high, low - codes) > 2 * (high - low)
    return codes[far | ((codes < 0) & (low >= 0))]

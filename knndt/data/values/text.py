"""Cells as text: how names and spellings are compared."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

TRUTHS = {
    **dict.fromkeys(("1", "true", "t", "yes", "y"), True),
    **dict.fromkeys(("0", "false", "f", "no", "n"), False),
}
TEXT = pd.StringDtype("pyarrow", np.nan)  # what "str" means from pandas 3 on
_NO_TEXT = pa.scalar("", pa.large_string())
_PLAIN_PUNCTUATION = str.maketrans("‘’“”–—−", "''\"\"---", "\u200b\ufeff")
_SIMPLE_NUMBER = re.compile(r"[+-]?([0-9]{1,30}([.,][0-9]{0,30})?|\.[0-9]{1,30})(e[+-]?[0-9]{1,2})?")


def tidy(text: object) -> str:
    """Without padding, and with single plain spaces inside."""
    return " ".join(unicodedata.normalize("NFC", str(text)).split())


def name_key(name: object) -> str:
    key = tidy(name).casefold()
    return key if key.isascii() else unicodedata.normalize("NFKC", key).translate(_PLAIN_PUNCTUATION)


def name_words(name: str) -> str:
    """`PatientID` and `patient_id` both give "patient id"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).replace("#", " no ")
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))


def level_key(value: object) -> str:
    """What the spellings of one category share: "Yes", " yes" and "yes."; 1, 1.0 and "01"."""
    key = name_key(value)
    if not _SIMPLE_NUMBER.fullmatch(key):
        return key.rstrip(".") or key
    digits = f"{Decimal(key.replace(',', '.')):f}"
    digits = digits.rstrip("0").rstrip(".") if "." in digits else digits
    return "0" if digits == "-0" else digits


def in_order(keys: Iterable[str]) -> list[str]:
    """Level keys sorted: by value if all are numbers."""
    keys = list(keys)
    return sorted(keys, key=Decimal) if all(map(_SIMPLE_NUMBER.fullmatch, keys)) else sorted(keys)


def as_text(cells: pd.Series) -> pd.Series:
    """Any column as unpadded strings, with "" for an absent value."""
    text = pc.utf8_trim_whitespace(cells.array.astype(TEXT, copy=False).__arrow_array__()).fill_null(_NO_TEXT)
    return pd.Series(TEXT.__from_arrow__(text), cells.index, name=cells.name, copy=False)


def as_arrow(text: pd.Series) -> pa.ChunkedArray:
    """For Arrow's own functions: on a wide table, pandas' cost per call would outweigh the work."""
    return text.array.__arrow_array__()


def passes(test: Callable[..., pa.Array], text: pd.Series, pattern: str) -> np.ndarray:
    """The result of one of Arrow's string functions, for each cell."""
    return np.asarray(test(as_arrow(text), pattern))


def locate(cells: pd.Series, where: np.ndarray) -> str:
    """Names the first marked cell, for a message. The index says where each row came from."""
    position = int(where.argmax())
    value = tidy(cells.iloc[position])
    shown = value if len(value) <= 40 else value[:40] + "…"
    return f"'{shown}' in column '{cells.name}', {cells.index.name} {cells.index[position]}"

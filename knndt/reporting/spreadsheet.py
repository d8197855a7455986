"""CSV in which users' text stays text when a spreadsheet opens it."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import Any

FORMULA = re.compile(r"\s*[-+=@]|[\t\r]")
# Numbers, and labels such as "-" and "+ve", which can call nothing and must come back as they were written.
HARMLESS = re.compile(r"\s*[-+]([\d.,]+([eE][-+]?\d+)?%?|ve|[-+]*)\s*", re.IGNORECASE)


def as_text(cell: Any) -> Any:
    if isinstance(cell, str) and FORMULA.match(cell) and not HARMLESS.fullmatch(cell):
        return f"'{cell}"
    return cell


def csv_text(header: Sequence[str], rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(as_text, header))
    writer.writerows(map(as_text, row) for row in rows)
    return text.getvalue()

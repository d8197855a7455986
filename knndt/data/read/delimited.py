"""Text files with a separator between cells."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import clevercsv

from knndt.data.read.grid import Grid
from knndt.errors import UserError

SEPARATORS = [",", ";", "\t", "|", " "]
_SAMPLE_LINES = 60
_SAMPLE_WIDTH = 3000
_SAMPLE_CHARACTERS = 30_000
_LONG_QUOTED_CELL = re.compile(r"""(?<![^,;\t|\n])"(?:[^"]|""){100,}+"(?=[,;\t|\r\n])""")


def read_delimited(text: str, separator: str | None) -> Grid:
    if (place := text.find("\0")) >= 0:
        line = text.count("\n", 0, place) + 1
        raise UserError(f"Line {line} has a NUL character, so the file is damaged or is not text.")
    dialect = clevercsv.Detector().detect(_sample(text), delimiters=[separator] if separator else SEPARATORS)
    if dialect is None and separator is None:
        raise UserError("Cannot tell what separates the file's cells. Set data.separator.")
    found: dict[str, Any] = dialect.to_dict() if dialect else {}
    separator = separator or str(found["delimiter"] or ",")
    if separator == " ":
        text = text.replace("\t", " ")
    parse = partial(
        csv.reader,
        delimiter=separator,
        quotechar="'" if found.get("quotechar") == "'" else '"',
        escapechar="\\" if found.get("escapechar") == "\\" else None,
        skipinitialspace=True,
    )
    return Grid.of(_rows(text, parse))


def _sample(text: str) -> str:
    # Cut off in the middle of a quoted note, a sample would seem to be separated by spaces.
    start = _LONG_QUOTED_CELL.sub('"a note"', text[: 50 * _SAMPLE_CHARACTERS])
    filled = (line for line in io.StringIO(start, newline=None) if line.strip())
    # The library's time grows with the square of a line's length.
    lines = [line[:_SAMPLE_WIDTH].rstrip("\n") + "\n" for line in islice(filled, _SAMPLE_LINES)]
    longest = max(map(len, lines), default=1)
    # The library would take these two for quotation marks, and then be unable to decide.
    return "".join(lines[: _SAMPLE_CHARACTERS // longest]).replace("`", "x").replace("~", "x") or ","


def _rows(text: str, parse: Callable[..., Any]) -> Iterator[tuple[int, list[str]]]:
    lines = list(io.StringIO(text, newline=None))
    reader, done = parse(lines), 0
    try:
        for row in reader:
            # A quotation mark that is never closed would swallow the rows after it.
            if reader.line_num > done + 1:
                next(parse(lines[done : reader.line_num], strict=True))
            yield done + 1, row
            done = reader.line_num
    except csv.Error as error:
        raise UserError(f"Cannot read line {done + 1}: {error}. Is a quotation mark left open?") from error

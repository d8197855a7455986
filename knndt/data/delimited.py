"""Text files with a separator between cells."""

import csv
import io
from collections.abc import Iterator
from functools import partial
from itertools import islice

import clevercsv

from knndt.data.grid import Grid
from knndt.errors import UserError

SEPARATORS = [",", ";", "\t", "|", " "]
_SAMPLE_LINES = 60
_SAMPLE_CHARACTERS = 30_000


def read_delimited(text: str, separator: str | None) -> Grid:
    dialect = clevercsv.Detector().detect(_sample(text), delimiters=[separator] if separator else SEPARATORS)
    if dialect is None and separator is None:
        raise UserError("Cannot tell what separates the file's cells. Set data.separator.")
    separator = separator or (dialect and dialect.delimiter) or ","
    if separator == " ":
        text = text.replace("\t", " ")
    return Grid.of(_rows(text, separator, "'" if dialect and dialect.quotechar == "'" else '"'))


def _sample(text: str) -> str:
    filled = (line for line in io.StringIO(text[: 50 * _SAMPLE_CHARACTERS], newline=None) if line.strip())
    lines = list(islice(filled, _SAMPLE_LINES))
    longest = max(map(len, lines), default=1)
    return "".join(lines[: max(5, _SAMPLE_CHARACTERS // longest)]) or ","


def _rows(text: str, separator: str, quote: str) -> Iterator[tuple[int, list[str]]]:
    lines = list(io.StringIO(text, newline=None))
    parse = partial(csv.reader, delimiter=separator, quotechar=quote, skipinitialspace=True)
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

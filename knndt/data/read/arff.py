"""Weka's ARFF files. SciPy's and liac-arff's readers refuse real ones over a stray tab or comma."""

import io
import re
from collections.abc import Iterator

from knndt.data.read.grid import Grid
from knndt.data.read.table import Declared, RawTable, column_names
from knndt.data.values.text import tidy
from knndt.errors import UserError

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)", re.IGNORECASE)
_VALUE = re.compile(rf"\s*({_QUOTED}|[^,]*)\s*(?:,|$)")
_BEFORE_COMMENT = re.compile(rf"((?>{_QUOTED}|.)*?)(?:(?:\s|(?<=['\"]))%.*)?")
_TYPES = ("{", "numeric", "real", "integer", "string", "date")

Lines = Iterator[tuple[int, str]]


def is_arff(text: str) -> bool:
    return next(_lines(text[:100_000]), (0, ""))[1].lower().startswith("@relation")


def read_arff(text: str) -> RawTable:
    lines = _lines(text)
    names, types = _attributes(lines)
    notes: list[str] = []
    rows = [(number, _cells(number, line, len(names), notes)) for number, line in lines]
    if not rows:
        raise UserError("The ARFF file has no rows after @data.")
    return RawTable(
        Grid.of(rows).cells.set_axis(column_names(names), axis=1),
        notes[:3],
        declared=dict(enumerate(map(_declared, types))),
        last_is_target=True,
    )


def _declared(kind: str) -> Declared:
    if kind.startswith("{"):
        levels = _VALUE.findall(kind[1:].rpartition("}")[0])
        return Declared("categorical", [tidy(_unquote(level)) for level in levels if level])
    return Declared(None if kind.lower().startswith(("string", "date")) else "numeric")


def _lines(text: str) -> Lines:
    for number, line in enumerate(map(str.strip, io.StringIO(text, newline=None)), 1):
        if line and not line.startswith("%"):
            yield number, line


def _attributes(lines: Lines) -> tuple[list[str], list[str]]:
    names: list[str] = []
    types: list[str] = []
    for number, line in lines:
        if line.lower().startswith("@data") and names:
            return names, types
        if not line.lower().startswith("@attribute"):
            continue
        match = _ATTRIBUTE.match(line)
        if not match or not match[2].lower().startswith(_TYPES):
            raise UserError(
                f"Line {number} ({line[:60]}) is not a numeric, nominal, string or date attribute. "
                "Save the data as one flat table."
            )
        names.append(_unquote(match[1]))
        types.append(match[2])
    raise UserError("The ARFF file needs @attribute lines, followed by @data.")


def _cells(number: int, line: str, width: int, notes: list[str]) -> list[str]:
    if line.startswith("{"):
        raise UserError(f"Line {number} is in sparse ARFF, which is not read. Save the file as dense ARFF.")
    if "%" in line:
        line = _BEFORE_COMMENT.fullmatch(line)[1].rstrip()  # type: ignore[index]
    quoted = "'" in line or '"' in line
    cells = _VALUE.findall(line) if quoted else line.split(",")
    if "," not in line:
        cells = re.findall(rf"{_QUOTED}|\S+", line)
    while len(cells) > width and not cells[-1].strip():
        cells.pop()
    # ARFF writes a gap as "?", so an empty cell too many can only be a doubled comma.
    if len(cells) > width and len(filled := [cell for cell in cells if cell.strip()]) == width:
        notes.append(f"Read the doubled comma on line {number} as one.")
        cells = filled
    if len(cells) != width:
        raise UserError(f"Line {number} has {len(cells)} values, but the file declares {width} attributes.")
    return [_unquote(cell) for cell in cells] if quoted else cells


def _unquote(value: str) -> str:
    if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
        return re.sub(r"\\(['\"\\%])", r"\1", value[1:-1])
    return value

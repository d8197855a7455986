"""From a path to a table, whatever the file's format."""

import gzip
import re
import shutil
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

import pyarrow as pa

from knndt.data import limits
from knndt.data.options import DataOptions
from knndt.data.read import statistical, workbook
from knndt.data.read.arff import is_arff, read_arff
from knndt.data.read.decoding import decoded
from knndt.data.read.delimited import read_delimited
from knndt.data.read.grid import Grid
from knndt.data.read.table import RawTable, from_frame
from knndt.errors import UserError, listing

_NO_TABLE = re.compile(
    r"(^|/)(\.[^./]|__MACOSX|readme|licen[cs]e|index$)|\.(names|md|pdf|docx?|html?|zip)$", re.IGNORECASE
)


def read_table(path: Path, options: DataOptions, find_table: Callable[[Grid], RawTable]) -> RawTable:
    """`find_table` picks the table out of rows that may have a title and may lack a header."""
    if not path.is_file():
        raise UserError(f"'{path}' is a folder, not a data file." if path.is_dir() else f"No file '{path}'.")
    try:
        limits.check_bytes(path.stat().st_size)
        return _read(path, options, find_table)
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, pa.ArrowException) as error:
        raise UserError(f"Cannot read '{path}': {error}") from error


def _read(path: Path, options: DataOptions, find_table: Callable[[Grid], RawTable]) -> RawTable:
    suffix = path.suffix.lower()
    if suffix == ".zip":
        return _read_zip(path, options, find_table)
    if suffix in workbook.SUFFIXES:
        grid, notes = workbook.read_sheet(path, options.sheet)
        table = find_table(grid)
        table.notes += notes
        return table
    if options.sheet is not None:
        raise UserError(f"'{path.name}' is not a spreadsheet, so it has no sheet '{options.sheet}'.")
    if suffix in (".parquet", ".pq"):
        return _read_parquet(path)
    if suffix in statistical.READERS:
        return statistical.read_statistical(path, options.encoding)
    text, notes = decoded(
        _unpack(path) if suffix == ".gz" else path.read_bytes(), options.encoding, path.name
    )
    if is_arff(text) or suffix == ".arff":
        table = read_arff(text)
    else:
        table = find_table(read_delimited(text, options.separator))
    table.notes += notes
    return table


def _read_zip(path: Path, options: DataOptions, find_table: Callable[[Grid], RawTable]) -> RawTable:
    with zipfile.ZipFile(path) as archive, TemporaryDirectory() as folder:
        tables = [
            one for one in archive.infolist() if not one.is_dir() and not _NO_TABLE.search(one.filename)
        ]
        if len(tables) != 1:
            held = f"several files ({listing(one.filename for one in tables)})" if tables else "no table"
            raise UserError(f"'{path.name}' holds {held}. Unpack it, and name the table.")
        limits.check_bytes(tables[0].file_size)
        # The name inside is not to be trusted as a path.
        unpacked = Path(folder, "table" + re.sub(r"[^\w.]", "", PurePosixPath(tables[0].filename).suffix))
        try:
            with archive.open(tables[0]) as source, unpacked.open("wb") as copy:
                shutil.copyfileobj(source, copy)
        except RuntimeError as error:  # a password, or a rare compression
            raise UserError(f"Cannot unpack '{path.name}': {error}.") from error
        return _read(unpacked, options, find_table)


def _read_parquet(path: Path) -> RawTable:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        limits.check_shape(file.metadata.num_rows, file.metadata.num_columns)
        return from_frame(file.read().to_pandas())


def _unpack(path: Path) -> bytes:
    with gzip.open(path) as file:
        limits.check_bytes(file.seek(limits.MOST_BYTES + 1))  # measures it without holding it
        file.seek(0)
        return file.read()

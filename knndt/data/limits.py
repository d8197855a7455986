"""How large a table may be. docs/your-data.md states the same figures."""

from knndt.errors import UserError

MOST_BYTES = 1_000_000_000  # of a file, and of what a gzip, zip or xlsx file unpacks to
MOST_ROWS = 2_000_000
MOST_COLUMNS = 20_000
MOST_CELLS = 100_000_000
MOST_LEVELS = 10_000
MOST_CLASSES = 200
FEWEST_ROWS = 10


def check_bytes(size: int) -> None:
    if size > MOST_BYTES:
        raise UserError(
            f"The file holds more than {MOST_BYTES // 10**6:,} MB of data, which is the limit. "
            "Use a sample of its rows."
        )


def check_shape(rows: int, columns: int) -> None:
    for count, most, what in (
        (rows, MOST_ROWS, "rows"),
        (columns, MOST_COLUMNS, "columns"),
        (rows * columns, MOST_CELLS, "cells"),
    ):
        if count > most:
            raise UserError(f"The table has more than {most:,} {what}, which is the limit. Use a part of it.")

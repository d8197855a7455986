"""A table as plain lines, which read the same in a terminal, a pipe and a notebook."""

from collections.abc import Sequence

from rich.cells import cell_len

from knndt.reporting.markup import marked
from knndt.reporting.progress import printable


def aligned(rows: Sequence[Sequence[object]]) -> list[str]:
    cells = [[printable(marked(cell)).replace("\n", " ") for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join(
            cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)
        ).rstrip()
        for row in cells
    ]

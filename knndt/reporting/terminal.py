"""What the commands show a person."""

import re
from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from knndt.config.schema import Config
from knndt.records import MEMBERS
from knndt.records.data import DataSummary
from knndt.records.study import StudyRecord
from knndt.reporting.columns_of_text import aligned
from knndt.reporting.markup import Best, Block, marked
from knndt.reporting.progress import printable

MOST_ROWS_FITTED = 200  # to the terminal's width, which takes rich a millisecond a row


def show_table(console: Console, rows: Sequence[Sequence[object]]) -> None:
    lines = aligned(rows)
    if len(rows) > MOST_ROWS_FITTED:
        show_lines(console, [*lines, ""])
        return
    is_narrow = max(map(len, lines)) > console.width
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name in rows[0]:
        table.add_column(printable(name), overflow="fold", no_wrap=name in ("kind", "model"))
    for row in rows[1:]:
        table.add_row(*(_cell(cell, is_narrow) for cell in row))
    console.print(table, "")


def _cell(cell: object, is_narrow: bool) -> Text:
    if isinstance(cell, Best):
        return Text(marked(cell), style="bold")
    # On a narrow terminal an interval goes under its score, rather than being broken in two.
    return Text(re.sub(r" (?=\(\S+ to \S+\)$)", "\n" if is_narrow else " ", printable(cell)))


def show_lines(console: Console, lines: Sequence[str]) -> None:
    console.print(printable("\n".join(lines)), soft_wrap=not console.is_terminal)


def show_blocks(console: Console, blocks: Sequence[Block]) -> None:
    for block in blocks:
        if isinstance(block, str):
            show_lines(console, [block])
        else:
            show_table(console, block)


def show_description(console: Console, data: DataSummary) -> None:
    show_lines(console, [*data.lines(), ""])
    rows: list[list[object]] = [
        ["column", "kind", "missing", "mean", "sd", "min", "max", "levels", "commonest"]
    ]
    for column in data.features:
        figures = [
            "" if value is None else f"{value:.5g}"
            for value in (column.mean, column.sd, column.min, column.max)
        ]
        rows.append(
            [
                column.name,
                column.kind,
                column.missing,
                *figures,
                len(column.levels) or "",
                column.commonest or "",
            ]
        )
    show_table(console, rows)
    if len(data.classes) > 1:
        shares = ([label, count, f"{count / data.rows:.1%}"] for label, count in data.classes.items())
        show_table(console, [[data.target, "rows", "share"], *shares])


def plan_lines(records: Sequence[StudyRecord], trials: Sequence[int]) -> list[str]:
    """One dataset's plan."""
    first, protocol = records[0], records[0].protocol
    folds = f"{protocol.folds} folds × {protocol.repeats}" if protocol.folds > 1 else "one validation split"
    outer = "one 80/20 split" if protocol.outer_splits == 1 else f"{protocol.outer_splits} outer folds"
    assessed = {
        "nested": f"nested in {outer}, with {protocol.inner_folds} inner folds",
        "holdout": f"tested on {outer}",
        "cv": "not nested",
    }[protocol.evaluation]
    searches = ", ".join(
        f"{record.model} {'up to ' * bool(Config.of(record).search.timeout)}{count:,} ({record.sampler})"
        if MEMBERS not in record.space and not record.source
        else f"{record.model} 1 (a mean{f' of {record.source} trials' * bool(record.source)})"
        for record, count in zip(records, trials, strict=True)
    )
    summary, *decisions = first.data.lines()
    notes = dict.fromkeys(note for record in records for note in record.notes)
    plan = f"Trials: {searches}; by {protocol.metric} on {folds}; {assessed}."
    return [f"{first.dataset}: {summary}", *(f"  {line}" for line in (*decisions, *notes, plan))]

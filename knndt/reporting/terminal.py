"""What the commands show a person."""

import re
from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from knndt.analysis.comparison import by_dataset, paired_groups
from knndt.analysis.effects import win_counts
from knndt.analysis.ranking import rankings
from knndt.config.schema import Config
from knndt.errors import listing
from knndt.records import MEMBERS
from knndt.records.data import DataSummary
from knndt.records.study import StudyRecord
from knndt.reporting.check_tables import check_tables
from knndt.reporting.leaderboard import score_tables
from knndt.reporting.progress import printable
from knndt.reporting.retired import retired_notes
from knndt.reporting.verdicts import (
    baseline_warning,
    cautions,
    number,
    pair_verdicts,
    ranking_verdict,
    score_caveat,
    setting,
    short_name,
)
from knndt.store.folder import FinishedStudy

MOST_NAMED = 8
NARROW = 100


def show_table(console: Console, rows: Sequence[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name in rows[0]:
        table.add_column(printable(name), overflow="fold", no_wrap=name in ("kind", "model"))
    # On a narrow terminal an interval goes under its score, rather than being broken in two.
    opening = "\n(" if console.width < NARROW else " ("
    for row in rows[1:]:
        table.add_row(*(re.sub(r" \((?=\S+ to \S+\)$)", opening, printable(cell)) for cell in row))
    console.print(table, "")


def show_lines(console: Console, lines: Sequence[str]) -> None:
    console.print(printable("\n".join(lines)), soft_wrap=not console.is_terminal)


def data_lines(data: DataSummary) -> list[str]:
    """What the table is, then every decision taken in reading it."""
    line = f"{data.rows:,} rows, {len(data.features):,} features"
    if data.classes:
        classes = listing((f"{label} {count:,}" for label, count in data.classes.items()), MOST_NAMED)
        line += f"; target {data.target} ({classes})"
    elif data.target:
        line += f"; target {data.target} (regression)"
    if data.positive is not None:
        line += f"; positive class {data.positive}{' (a guess)' * data.positive_is_guess}"
    by_reason: dict[str, list[str]] = {}
    for column in data.dropped:
        by_reason.setdefault(column.reason, []).append(column.name)
    left_out = [f"Left out {listing(names, MOST_NAMED)}: {reason}" for reason, names in by_reason.items()]
    return [line, *left_out, *data.notes]


def show_description(console: Console, data: DataSummary) -> None:
    show_lines(console, [*data_lines(data), ""])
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
    summary, *decisions = data_lines(first.data)
    notes = dict.fromkeys(note for record in records for note in record.notes)
    plan = f"Trials: {searches}; by {protocol.metric} on {folds}; {assessed}."
    return [f"{first.dataset}: {summary}", *(f"  {line}" for line in (*decisions, *notes, plan))]


def duration(seconds: float) -> str:
    for unit, size in (("h", 3600), ("min", 60), ("s", 1), ("ms", 1e-3)):
        if seconds >= (2 * size if size > 1 else size):
            return f"{seconds / size:.{int(seconds < 10 * size)}f} {unit}"
    return f"{seconds * 1000:.2f} ms"


def remarks(studies: Sequence[FinishedStudy]) -> list[str]:
    """The verdicts that go under a leaderboard."""
    lines = []
    for own in by_dataset(studies).values():
        verdicts = [
            *pair_verdicts(own),
            *(baseline_warning(study).strip() for study in own),
            *(f"Caution: {text}" for text in cautions(own)),
            *retired_notes(own),
        ]
        lines += [f"{own[0].record.dataset}: {verdict}" for verdict in verdicts if verdict]
    lines += map(ranking_verdict, rankings(studies))
    return [*lines, *dict.fromkeys(score_caveat(study.record) for study in studies)]


def show_leaderboard(console: Console, studies: Sequence[FinishedStudy]) -> None:
    for table in score_tables(studies):
        show_table(console, table)
    for group in paired_groups(studies):
        for title, table in check_tables(group).items():
            show_lines(console, [f"{group[0].record.dataset}: {title}"])
            show_table(console, table)
    show_lines(console, remarks(studies))


def winner_lines(study: FinishedStudy) -> list[str]:
    record, result = study.record, study.result
    wins, splits = win_counts(result.outer_params), len(result.outer_params)
    settings = [f"{name}={setting(value)}" for name, value in result.best_params.items()]
    metric = record.protocol.metric
    lines = [
        f"{record.label}: best of {result.trials:,} is {' '.join(settings) or 'the defaults'}",
        f"  cv_{metric} {number(result.cv[metric])} (for choosing only); "
        f"fits in {duration(result.fit_seconds)}, predicts a fold in {duration(result.predict_seconds)}",
    ]
    if members := result.best_params.get(MEMBERS):
        names = "; ".join(short_name(member, record) for member in members)
        lines[0] = f"{record.label}: the mean of {names}"
    if record.protocol.evaluation == "nested" and splits > 1 and result.trials > 1:
        commonest = ", ".join(f"{name}={setting(own[0][0])} ({own[0][1]}×)" for name, own in wins.items())
        lines.append(f"  Commonest winners in {splits} outer folds: {commonest}")
    if record.data.positive is not None:
        lines[1] += f"; positive class {record.data.positive}"
    if result.failed:
        cause = next(trial.error for trial in study.trials if trial.error)
        lines.append(f"  {result.failed:,} trials failed. The first: {cause}")
    if record.replay:
        lines.append("  This repeats an exported configuration, so it is not on the leaderboard.")
    return [*lines, *(f"  {note}" for note in result.notes)]

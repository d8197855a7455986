"""A study as it may be shown outside its workspace: with no value that is one row's."""

import re
from dataclasses import replace

from knndt.records.data import Column, DataSummary
from knndt.records.study import StudyRecord, Trial
from knndt.store.folder import FEWEST_ROWS_TO_HIDE_AMONG, FinishedStudy

QUOTED = re.compile(r"(?<!\w)'(.*?)'(?!\w)", re.DOTALL)
KEPT_BACK = "named in the workspace"


def without_rows(study: FinishedStudy) -> FinishedStudy:
    # A note's later sentences may be an estimator's own message, which can quote anything.
    notes = [note.partition(". ")[0].rstrip(".") + "." for note in study.result.notes]
    result = study.result.model_copy(update={"notes": notes})
    shown = replace(study, record=record_without_rows(study.record), result=result)
    if external := study.checks.external:  # its notes quote cells
        external = external.model_copy(update={"notes": []})
        vars(shown)["checks"] = study.checks.model_copy(update={"external": external})
    if "trials" in vars(study):
        vars(shown)["trials"] = study.trials
    return shown


def record_without_rows(record: StudyRecord) -> StudyRecord:
    data = summary_without_rows(record.data)
    return record.model_copy(update={"data": data, "notes": [_unquoted(note, data) for note in record.notes]})


def trial_without_rows(trial: Trial) -> Trial:
    """An error keeps only its type."""
    if trial.error is None:
        return trial
    kind = re.match(r"\w+(?=:)", trial.error)
    return trial.model_copy(
        update={"error": f"{kind[0] if kind else 'An error'}; its message is in the workspace."}
    )


def summary_without_rows(data: DataSummary) -> DataSummary:
    """The notes on reading a table quote its cells, so only the cautions stay, and without those quotes."""
    names = {
        label: f"(class {place + 1})" if rows == 1 else label
        for place, (label, rows) in enumerate(data.classes.items())
    }
    shown = data.model_copy(
        update={
            "classes": {names[label]: rows for label, rows in data.classes.items()},
            "positive": names.get(data.positive) if data.positive is not None else None,
            "features": [_column_without_rows(column, data.rows) for column in data.features],
            "dropped": [column.model_copy(update={"reason": KEPT_BACK}) for column in data.dropped],
        }
    )
    cautions = [_unquoted(caution, shown) for caution in data.cautions]
    return shown.model_copy(update={"notes": cautions, "cautions": cautions})


def has_lone_class(data: DataSummary) -> bool:
    """The label of a class with one row is that row's value, and models and figures repeat it."""
    return 1 in data.classes.values()


def _column_without_rows(column: Column, rows: int) -> Column:
    counts = column.level_counts or [0] * len(column.levels)
    names = {
        level: level
        if count >= FEWEST_ROWS_TO_HIDE_AMONG or level in (column.gap_level, column.blank_means)
        else f"(rare level {place + 1})"
        for place, (level, count) in enumerate(zip(column.levels, counts, strict=True))
    }
    levels = list(names.values())
    codes = {code: level for code, level in column.codes.items() if names.get(level, level) == level}
    hidden: dict[str, object] = {"levels": levels, "codes": codes, "min": None, "max": None}
    if column.commonest not in levels:
        hidden["commonest"] = None
    if rows - column.missing < FEWEST_ROWS_TO_HIDE_AMONG:
        hidden |= {"mean": None, "sd": None}
    return column.model_copy(update=hidden)


def _unquoted(text: str, data: DataSummary) -> str:
    columns = [one.name for one in data.features] + [one.name for one in data.dropped]
    names = {data.target, data.groups, *data.classes, *columns}
    return QUOTED.sub(lambda quote: quote[0] if quote[1] in names else "'…'", text)

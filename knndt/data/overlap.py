"""Test rows that training has already seen: duplicates of its rows, and further rows of its patients."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from knndt.data.dataset import Dataset
from knndt.data.duplicates import first_duplicates, first_rows, joint_groups
from knndt.data.infer.features import IDENTIFIER, ROW_NUMBER
from knndt.data.infer.identifiers import names_person
from knndt.data.infer.kinds import Hints, parse_column
from knndt.data.infer.partitions import other_partitions
from knndt.data.labelled import LabelledRows
from knndt.data.values.numbers import NumberReader
from knndt.data.values.text import as_text, name_key
from knndt.errors import UserError, counted, series
from knndt.records.data import DataSummary


def identifier_columns(data: DataSummary) -> list[str]:
    dropped = [one.name for one in data.dropped if one.reason in (IDENTIFIER, ROW_NUMBER, "names the groups")]
    return list(dict.fromkeys([*data.group_columns, *dropped]))


def seen_rows(training: Dataset, test: LabelledRows) -> dict[str, np.ndarray]:
    """By how they are known: marks on the test rows that are not new."""
    known = len(training.target)
    found = {
        "duplicate a training row": first_duplicates(np.vstack([training.features, test.features]))[known:]
        < known
    }
    groups = np.arange(known) if training.groups is None else training.groups
    for name, cells in _shared_identifiers(training.summary, test):
        for codes in _partitions(
            pd.concat([as_text(training.cells[name]), as_text(cells)], ignore_index=True)
        ):
            ours, theirs = codes[:known], codes[known:]
            # A stem counts only if the training folds kept its rows together too.
            if (groups == groups[first_rows(ours)])[ours >= 0].all():
                reason = f"share '{name}' with a training row"
                found[reason] = found.get(reason, False) | (np.isin(theirs, ours) & (theirs >= 0))
    return {reason: rows for reason, rows in found.items() if rows.any()}


def without_seen(test: LabelledRows, seen: dict[str, np.ndarray]) -> LabelledRows:
    if not seen:
        return test
    rows = np.any(list(seen.values()), axis=0)
    reasons = series([f"{own.sum():,} {reason}" for reason, own in seen.items()])
    way_out = " If equal ids are different people, rename that column there." * any(
        "share" in one for one in seen
    )
    if rows.all():
        raise UserError(f"No row of {test.source} is new to the model: {reasons}.{way_out}")
    caution = (
        f"Left out {counted(rows.sum(), 'row')} of {test.source} that training has seen: {reasons}.{way_out}"
    )
    return replace(test.without(rows), cautions=[*test.cautions, caution])


def groups_among(test: LabelledRows, data: DataSummary) -> np.ndarray:
    """A code per row. One patient's rows, and duplicates, count as one in an interval."""
    groups = joint_groups(first_duplicates(test.features), None)
    for _, cells in _shared_identifiers(data, test):
        codes = next(_partitions(as_text(cells)))
        joined = joint_groups(first_rows(groups), np.where(codes < 0, -1 - np.arange(len(codes)), codes))
        groups = joined if joined.max() > 1 else groups  # one hospital's number is no patient's
    return groups


def _shared_identifiers(data: DataSummary, test: LabelledRows) -> Iterator[tuple[str, pd.Series]]:
    """Every file numbers its own rows from 1, so such a column counts only if it is named for a person."""
    counters = {one.name for one in data.dropped if one.reason == ROW_NUMBER} - set(data.group_columns)
    present = {name_key(name): name for name in test.cells.columns}
    for name in identifier_columns(data):
        is_personal = name not in counters or (names_person(name) and name_key(name) != "id")
        if is_personal and name_key(name) in present:
            yield name, test.cells[present[name_key(name)]]


def _partitions(cells: pd.Series) -> Iterator[np.ndarray]:
    column = parse_column(cells, NumberReader(cells.to_frame(), None), Hints(kind="categorical"))
    yield column.codes
    yield from (partition.codes for partition in other_partitions(column))

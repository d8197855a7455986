"""From a table of raw cells to a dataset: the target, the features, the groups, and what is left out."""

import hashlib
import json
from dataclasses import dataclass

import numpy as np
import pandas as pd

from knndt.data import gaps, limits
from knndt.data.cells import find_column
from knndt.data.dataset import Dataset
from knndt.data.features import IDENTIFIER, ROW_NUMBER, Feature, read_feature
from knndt.data.groups import Groups, find_groups, given_groups
from knndt.data.identifiers import names_person
from knndt.data.leaks import gives_target_away
from knndt.data.numbers import NumberReader
from knndt.data.options import DataOptions
from knndt.data.table import Table
from knndt.data.target import TARGET_NAMES, Target, lacks_target, read_target
from knndt.data.text import counted, level_key, name_key
from knndt.errors import UserError, listing
from knndt.records import DataSummary, Dropped

_ON_REQUEST = "dropped on request"


@dataclass(frozen=True)
class _Roles:
    """The columns that the user or the file singled out, under the table's own names."""

    target: str | None
    groups: str | None
    drop: set[str]
    keep: set[str]
    nominal: set[str]


def understand(table: Table, options: DataOptions, credit: str | None, target_required: bool) -> Dataset:
    notes = list(table.notes)
    roles = _roles(table, options, target_required, notes)
    frame, reader = table.frame, NumberReader(table.frame)
    fewest = limits.FEWEST_ROWS if target_required else 1
    if roles.target and (lacking := lacks_target(frame[roles.target], reader)).any():
        frame = frame[~lacking]
        notes.append(f"Left out {counted(lacking.sum(), 'row')} without a value for '{roles.target}'.")
    _check_rows(frame, fewest, notes)
    target = _target(frame, reader, roles, options)
    features, reasons = _columns(frame, reader, target, roles, options)
    if features and (lost := gaps.sparse_rows(features, options)).any():
        frame = frame[~lost]
        notes.append(gaps.loss_note(lost, target))
        _check_rows(frame, fewest, notes)
        target = _target(frame, reader, roles, options.model_copy(update={"task": target and target.task}))
        features = _read_again(features, frame, reader, reasons)
    if not features and target_required:
        left_out = listing(f"'{name}' ({reason})" for name, reason in reasons.items()) or "none"
        raise UserError(f"No column is left to predict from. Left out: {left_out}. data.keep overrules.")
    notes += target.notes if target else []
    notes += [note for feature in features for note in feature.notes]
    groups = _groups(frame, reader, target, roles, options, reasons, notes)
    notes += _leak_notes(features, target)
    return _assemble(table, len(frame), roles, target, features, reasons, groups, credit, notes)


def _roles(table: Table, options: DataOptions, target_required: bool, notes: list[str]) -> _Roles:
    names = list(table.frame.columns)
    target = find_column(names, options.target) if options.target else _evident_target(table, notes)
    if target is None and target_required:
        raise UserError(f"Say which column to predict with --target. The columns are: {listing(names, 100)}.")
    groups = find_column(names, options.groups) if options.groups else None
    drop, keep, categorical = (
        {find_column(names, name) for name in given}
        for given in (options.drop, options.keep, options.categorical)
    )
    if target is not None and (target in drop or target == groups):
        raise UserError(f"'{target}' is the target, so it can be neither dropped nor the groups column.")
    if both := sorted(drop & keep):
        raise UserError(f"'{both[0]}' is both in data.drop and in data.keep. Remove it from one.")
    return _Roles(target, groups, drop, keep | categorical, categorical | {names[at] for at in table.nominal})


def _evident_target(table: Table, notes: list[str]) -> str | None:
    names = list(table.frame.columns)
    found = [name for name in names if name_key(name) in TARGET_NAMES]
    if len(found) != 1 and table.last_is_target:
        found = names[-1:]
    if len(found) != 1:
        return None
    notes.append(f"Took '{found[0]}' as the target (--target overrules).")
    return found[0]


def _check_rows(frame: pd.DataFrame, fewest: int, notes: list[str]) -> None:
    if len(frame) < fewest:
        causes = "".join(f" {note}" for note in notes if note.startswith("Left out"))
        raise UserError(
            f"Too few rows: the table has {len(frame)} to use, and needs at least {fewest}.{causes}"
        )


def _target(frame: pd.DataFrame, reader: NumberReader, roles: _Roles, options: DataOptions) -> Target | None:
    if roles.target is None:
        return None
    return read_target(frame[roles.target], reader, options, roles.target in roles.nominal)


def _columns(
    frame: pd.DataFrame, reader: NumberReader, target: Target | None, roles: _Roles, options: DataOptions
) -> tuple[list[Feature], dict[str, str]]:
    """The features, and the reason why each other column is none; both by name."""
    features, reasons = [], {}
    for name in sorted(set(frame.columns) - {roles.target}, key=name_key):
        found: Feature | str
        if name in roles.drop:
            found = _ON_REQUEST
        elif name == roles.groups and name not in roles.keep:
            found = "names the groups"
        else:
            found = read_feature(
                frame[name], reader, target, nominal=name in roles.nominal, keep=name in roles.keep
            )
        if isinstance(found, str):
            reasons[name] = found
        elif reason := gaps.too_sparse(found, options):
            reasons[name] = reason
        else:
            features.append(found)
    return features, reasons


def _read_again(
    features: list[Feature], frame: pd.DataFrame, reader: NumberReader, reasons: dict[str, str]
) -> list[Feature]:
    """The same columns on fewer rows, where levels can vanish and a column can turn constant."""
    remaining = []
    for column in (feature.column for feature in features):
        found = read_feature(
            frame[column.name], reader, None, nominal=column.kind == "categorical", keep=True
        )
        if isinstance(found, str):
            reasons[column.name] = found
        else:
            remaining.append(found)
    return remaining


def _groups(
    frame: pd.DataFrame,
    reader: NumberReader,
    target: Target | None,
    roles: _Roles,
    options: DataOptions,
    reasons: dict[str, str],
    notes: list[str],
) -> Groups | None:
    if options.groups is False:
        return None
    if roles.groups:
        given = given_groups(frame[roles.groups])
        notes.append(given.note)
        return given
    # Dropping a patient's number does not stop the patient's rows from resembling each other.
    identifiers = [
        name
        for name, reason in reasons.items()
        if reason == IDENTIFIER
        or (reason == ROW_NUMBER and frame[name].duplicated().any())
        or (reason == _ON_REQUEST and names_person(name))
    ]
    groups, found = find_groups(frame, identifiers)
    notes += found
    return groups


def _leak_notes(features: list[Feature], target: Target | None) -> list[str]:
    if target is None:
        return []
    names = [f"'{feature.column.name}'" for feature in features if gives_target_away(feature.values, target)]
    return [
        f"{name} alone all but gives the target away; --drop it if it is not known beforehand."
        for name in names[:5]
    ]


def _assemble(
    table: Table,
    rows: int,
    roles: _Roles,
    target: Target | None,
    features: list[Feature],
    reasons: dict[str, str],
    groups: Groups | None,
    credit: str | None,
    notes: list[str],
) -> Dataset:
    target = target or Target("classification", np.zeros(rows, np.int64))
    summary = DataSummary(
        rows=rows,
        target=roles.target or "",
        task=target.task,
        classes=target.classes,
        positive=target.positive,
        positive_is_guess=target.positive_is_guess,
        features=[feature.column for feature in features],
        dropped=[Dropped(name=name, reason=reasons[name]) for name in sorted(reasons, key=name_key)],
        groups=groups.column if groups else None,
        header=list(table.frame.columns) if table.positional else None,
        credit=credit,
        notes=notes,
    )
    matrix = np.empty((rows, len(features)))
    for place, feature in enumerate(features):
        matrix[:, place] = feature.values
    codes = groups.codes if groups else None
    return Dataset(
        summary, matrix, target.values, target.labels, codes, _hash(summary, matrix, target, codes)
    )


def _hash(summary: DataSummary, matrix: np.ndarray, target: Target, groups: np.ndarray | None) -> str:
    columns = [[name_key(column.name), *map(level_key, column.levels)] for column in summary.features]
    names = [columns, name_key(summary.target), [level_key(label) for label in target.labels]]
    digest = hashlib.sha256(json.dumps(names).encode())
    for values in (matrix, target.values, *([] if groups is None else [groups])):
        # Adding zero turns -0.0 into 0.0; NaNs, too, come in several bit patterns.
        digest.update(np.where(np.isnan(values), np.inf, values + 0.0).astype("<f8").tobytes())
    return digest.hexdigest()

"""From a table of raw cells to a dataset: the target, the features, the groups, and what is left out."""

import hashlib
import json
from contextlib import suppress
from dataclasses import replace

import numpy as np

from knndt.data import limits
from knndt.data.dataset import Dataset
from knndt.data.infer import gaps
from knndt.data.infer.features import IDENTIFIER, ROW_NUMBER, Feature, read_feature
from knndt.data.infer.groups import Groups, find_groups, given_groups
from knndt.data.infer.identifiers import looks_coded, singles_out_people
from knndt.data.infer.leaks import gives_target_away
from knndt.data.infer.roles import Roles, find_roles
from knndt.data.infer.target import Target, lacks_target, read_target
from knndt.data.infer.times import find_times, given_times
from knndt.data.options import DataOptions
from knndt.data.read.table import RawTable
from knndt.data.values.numbers import NumberReader
from knndt.data.values.text import level_key, name_key
from knndt.errors import UserError, counted, listing
from knndt.records import Task
from knndt.records.data import DataSummary, Dropped

_MOST_NOTES_OF_A_KIND = 8
_MOST_CAUTIONS = 2


def understand(
    table: RawTable, options: DataOptions, credit: str | None, target_required: bool, time: str | None
) -> Dataset:
    roles = find_roles(table, options, time)
    if roles.target is None and target_required:
        columns = listing(table.frame.columns, 100)
        raise UserError(f"Say which column to predict with --target. The columns are: {columns}.")
    reading = _Reading(table, options, roles, limits.FEWEST_ROWS if target_required else 1)
    try:
        reading.find_target()
    except UserError as error:
        if target_required or options.target or roles.target is None:
            raise
        # Nobody asked for this target, so its faults must not stop a description.
        reading = _Reading(table, options, replace(roles, target=None), 1)
        reading.notes.append(str(error))
    reading.find_features()
    if target_required and not reading.features:
        left_out = listing(f"'{name}' ({reason})" for name, reason in reading.reasons.items())
        hint = f"Left out: {left_out}; see data.keep." if left_out else "Is data.separator right?"
        raise UserError(f"No column is left to predict from. {hint}")
    reading.drop_sparse_rows()
    reading.note_columns()
    reading.find_groups()
    reading.find_leaks()
    return reading.dataset(credit)


class _Reading:
    """What is known so far. `understand` calls the steps in order."""

    def __init__(self, table: RawTable, options: DataOptions, roles: Roles, fewest_rows: int) -> None:
        self.options, self.roles, self.fewest_rows = options, roles, fewest_rows
        self.frame = table.frame
        self.header = list(table.frame.columns) if table.positional else None
        self.reader = NumberReader(table.frame, options.decimal)
        self.notes = list(table.notes)
        self.cautions: list[str] = []
        self.rows_read = len(table.frame)
        self.target: Target | None = None
        self.features: list[Feature] = []  # sorted by name
        self.reasons: dict[str, str] = {}  # why each other column is left out
        self.groups: Groups | None = None

    def find_target(self) -> None:
        name = self.roles.target
        if name and not self.options.target:
            self.notes.append(f"Took '{name}' as the target (--target overrules).")
        lacking = lacks_target(self.frame[name], self.reader) if name else np.zeros(len(self.frame), bool)
        self._leave_out(lacking, f"Left out {counted(lacking.sum(), 'row')} without a value for '{name}'.")
        self._read_target(self.options.task)

    def find_features(self) -> None:
        for name in sorted(
            set(self.frame.columns) - {self.roles.target}, key=lambda name: (name_key(name), name)
        ):
            if name == self.roles.time:
                self.reasons[name] = "orders the rows in time"
            elif name in self.roles.drop:
                self.reasons[name] = "dropped on request"
            elif name == self.roles.groups and name not in self.roles.keep:
                self.reasons[name] = "names the groups"
            else:
                self._add(name, self._read(name, name in self.roles.nominal, name in self.roles.keep))

    def drop_sparse_rows(self) -> None:
        if not self.features or not (lost := gaps.sparse_rows(self.features, self.options)).any():
            return
        self._leave_out(lost, gaps.loss_note(lost, self.target))
        # On fewer rows a class or a level can vanish, and a column can turn constant.
        self._read_target(self.target.task if self.target else None)
        columns, self.features = [feature.column for feature in self.features], []
        for column in columns:
            self._add(column.name, self._read(column.name, column.kind == "categorical", keep=True))
        if not self.features:
            raise UserError("Every column is constant in the rows that are left. Impute the gaps.")

    def note_columns(self) -> None:
        if self.target and self.target.positive_is_guess:
            guess = self.target.positive
            self.notes.append(f"Guessed that '{guess}', the rarer class, is positive (--positive overrules).")
        self._note_some([note for feature in self.features for note in feature.notes])
        self._note_some(
            [
                f"'{feature.column.name}' is read as a number; list it in data.categorical if it holds codes."
                for feature in self.features
                if feature.column.kind == "numeric" and looks_coded(feature.column.name, feature.values)
            ]
        )

    def find_leaks(self) -> None:
        if not (target := self.target):
            return
        for feature in self.features:
            name = feature.column.name
            if gives_target_away(feature.values, target):
                self.cautions.append(
                    f"'{name}' alone all but gives the target away; --drop it if it is a leak."
                )
            elif not self.groups and singles_out_people(feature.values, target):
                self.cautions.append(
                    f"Rows that share '{name}' share their target. If they are one person's, the scores are "
                    "too good: name the person's column with --groups."
                )
        self._note_some(self.cautions)

    def find_groups(self) -> None:
        if self.roles.groups:
            self.groups = given_groups(self.frame[self.roles.groups])
            self.notes.append(self.groups.note)
        elif self.options.groups is not False:
            self.groups, notes = find_groups(self.frame, list(filter(self._may_group, self.reasons)))
            self.notes += notes

    def dataset(self, credit: str | None) -> Dataset:
        target = self.target or Target("classification", np.zeros(len(self.frame), np.int64))
        if time := self.roles.time:
            times: np.ndarray | None = given_times(self.frame[time], self.reader)
        else:
            time, times = find_times(self.frame.drop(columns=self.roles.target or []), self.reader)
        summary = DataSummary(
            time=time,
            rows=len(self.frame),
            target=self.roles.target or "",
            task=target.task,
            classes=target.classes,
            positive=target.positive,
            positive_is_guess=target.positive_is_guess,
            features=[feature.column for feature in self.features],
            dropped=[
                Dropped(name=name, reason=self.reasons[name]) for name in sorted(self.reasons, key=name_key)
            ],
            groups=self.groups.column if self.groups else None,
            header=self.header,
            credit=credit,
            notes=self.notes,
            cautions=self.cautions[:_MOST_CAUTIONS],
            rows_left_out=self.rows_read - len(self.frame),
        )
        matrix = np.empty((len(self.frame), len(self.features)))
        for place, feature in enumerate(self.features):
            matrix[:, place] = feature.values
        codes = self.groups.codes if self.groups else None
        return Dataset(
            summary,
            matrix,
            target.values,
            target.labels,
            codes,
            _hash(summary, matrix, target, codes),
            times=times,
        )

    def _leave_out(self, rows: np.ndarray, note: str) -> None:
        if rows.any():
            self.frame = self.frame[~rows]
            self.notes.append(note)
        if len(self.frame) < self.fewest_rows:
            raise UserError(
                f"Too few rows: the table has {len(self.frame)} to use, and needs {self.fewest_rows}."
                + (f" {note}" if rows.any() else "")
            )

    def _read_target(self, task: Task | None) -> None:
        if name := self.roles.target:
            nominal = name in self.roles.nominal
            self.target = read_target(self.frame[name], self.reader, task, self.options.positive, nominal)
            self.notes += [note for note in self.target.notes if note not in self.notes]

    def _read(self, name: str, nominal: bool, keep: bool) -> Feature | str:
        return read_feature(self.frame[name], self.reader, self.target, nominal=nominal, keep=keep)

    def _add(self, name: str, found: Feature | str) -> None:
        if isinstance(found, str):
            self.reasons[name] = found
        elif reason := gaps.too_sparse(found, self.options):
            self.reasons[name] = reason
        else:
            self.features.append(found)

    def _may_group(self, name: str) -> bool:
        reason: Feature | str = self.reasons[name]
        if name in self.roles.drop:
            # Dropping a patient's number does not stop the patient's rows from resembling each other.
            with suppress(UserError):
                reason = self._read(name, name in self.roles.nominal, keep=False)
        return reason == IDENTIFIER or (reason == ROW_NUMBER and self.frame[name].duplicated().any())

    def _note_some(self, notes: list[str]) -> None:
        self.notes += notes[:_MOST_NOTES_OF_A_KIND]
        if rest := notes[_MOST_NOTES_OF_A_KIND:]:
            self.notes.append(f"Held back {counted(len(rest), 'more note')} like these.")


def _hash(summary: DataSummary, matrix: np.ndarray, target: Target, groups: np.ndarray | None) -> str:
    columns = [[name_key(column.name), *map(level_key, column.levels)] for column in summary.features]
    names = [columns, name_key(summary.target), [level_key(label) for label in target.labels]]
    digest = hashlib.sha256(json.dumps(names).encode())
    for values in (matrix, target.values, *([] if groups is None else [groups])):
        # Adding zero turns -0.0 into 0.0; NaNs, too, come in several bit patterns.
        digest.update(np.where(np.isnan(values), np.inf, values + 0.0).astype("<f8", copy=False).data)
    return digest.hexdigest()

"""From a table of raw cells to a dataset: the target, the features, the groups, and what is left out.

Three rules run through this package. The target never decides what is dropped or grouped. Grouping and
dropping are separate questions. What the file declares wins over what its cells suggest.
"""

from dataclasses import replace

import numpy as np

from knndt.data import limits
from knndt.data.dataset import Dataset, content_hash
from knndt.data.infer import cautions, features, gaps
from knndt.data.infer.dependence import signs_of_dependence
from knndt.data.infer.groups import GroupFinder, Groups
from knndt.data.infer.kinds import ParsedColumn, parse_column
from knndt.data.infer.partitions import dense
from knndt.data.infer.remarks import column_notes
from knndt.data.infer.roles import Roles, find_roles
from knndt.data.infer.similarity import Similarity
from knndt.data.infer.target import Target, lacks_target, read_target
from knndt.data.infer.times import find_times, given_times
from knndt.data.options import DataOptions
from knndt.data.problems import Problems
from knndt.data.read.table import RawTable
from knndt.data.values.numbers import NumberReader
from knndt.data.values.text import name_key
from knndt.errors import UserError, counted, listing
from knndt.records import Task
from knndt.records.data import DataSummary, Dropped


def understand(
    table: RawTable, options: DataOptions, credit: str | None, target_required: bool, time: str | None
) -> Dataset:
    roles = find_roles(table, options, time)
    if roles.target is None and target_required:
        columns = listing(table.frame.columns, 100)
        raise UserError(f"Say which column to predict with --target. The columns are: {columns}.")
    reading = _Reading(table, options, roles, limits.FEWEST_ROWS if target_required else 1)
    with reading.problems.noted():
        reading.find_target()
    if reading.problems.messages and roles.target and not (target_required or options.target):
        # Nobody asked for this target, so its faults must not stop a description.
        faults, reading = reading.problems.messages, _Reading(table, options, replace(roles, target=None), 1)
        reading.notes += faults
    reading.find_features()
    reading.problems.refuse()
    reading.find_groups()
    if target_required and not reading.features:
        left_out = listing(f"'{name}' ({reason})" for name, reason in reading.reasons.items())
        hint = f"Left out: {left_out}; see data.keep." if left_out else "Is data.separator right?"
        raise UserError(f"No column is left to predict from. {hint}")
    reading.drop_sparse_rows()
    return reading.dataset(credit, must_be_scored=target_required)


class _Reading:
    """What is known so far. `understand` calls the steps in order."""

    def __init__(self, table: RawTable, options: DataOptions, roles: Roles, fewest_rows: int) -> None:
        self.options, self.roles, self.fewest_rows = options, roles, fewest_rows
        self.frame = table.frame
        self.header = list(table.frame.columns) if table.positional else None
        self.reader = NumberReader(table.frame, options.decimal)
        self.notes, self.problems = list(table.notes), Problems()
        self.rows_read = len(table.frame)
        self.target: Target | None = None
        self.columns: list[ParsedColumn] = []  # all but the target, sorted by name
        self.looks: dict[str, str | None] = {}  # why each one is no measurement, whatever the user says
        self.reasons: dict[str, str] = {}  # why a column is left out
        self.groups = Groups(np.arange(0))

    @property
    def features(self) -> list[ParsedColumn]:
        return [column for column in self.columns if column.name not in self.reasons]

    def find_target(self) -> None:
        name, lacking = self.roles.target, np.zeros(len(self.frame), bool)
        if name:
            if not self.options.target:
                self.notes.append(f"Took '{name}' as the target (--target overrules).")
            lacking, notes = lacks_target(self.frame[name], self.reader, self.roles.hints[name])
            self.notes += notes
        self._leave_out(lacking, f"Left out {counted(lacking.sum(), 'row')} without a value for '{name}'.")
        self._read_target(self.options.task)

    def find_features(self) -> None:
        for name in sorted(
            set(self.frame.columns) - {self.roles.target}, key=lambda one: (name_key(one), one)
        ):
            column = parse_column(self.frame[name], self.reader, self.roles.hints[name])
            self.columns.append(column)
            self.looks[name] = features.why_no_measurement(column)
            if reason := self._why_left_out(column):
                self.reasons[name] = reason
                continue
            with self.problems.noted():
                features.refuse_unusable(column)
        if self.roles.time:
            with self.problems.noted():
                given_times(self.frame[self.roles.time], self.reader)

    def find_groups(self) -> None:
        """A dropped column counts too: leaving out a patient's number does not make the rows independent."""
        self.groups = Groups(np.arange(len(self.frame)))
        if self.options.groups is False:
            return
        ids = {
            name for name, look in self.looks.items() if look in (features.IDENTIFIER, features.ROW_NUMBER)
        }
        dates = {name for name, look in self.looks.items() if look == "date or time"} | {self.roles.time}
        columns = [one for one in self.columns if one.name not in dates or one.name in self.roles.groups]
        finder = GroupFinder(columns, self.features, ids, len(self.frame))
        self.groups = finder.given(self.roles.groups) if self.roles.groups else finder.found()
        for chosen in self.groups.chosen:
            if chosen.is_plain_id and chosen.column.name not in self.roles.keep | self.roles.typed:
                self.reasons.setdefault(chosen.column.name, features.IDENTIFIER)

    def drop_sparse_rows(self) -> None:
        if not self.features or not (lost := gaps.sparse_rows(self.features, self.options)).any():
            return
        self._leave_out(lost, gaps.loss_note(lost, self.target))
        self.groups.codes = dense(self.groups.codes[~lost])
        # On fewer rows a class or a level can vanish, and a column can turn constant.
        self._read_target(self.target.task if self.target else None)
        self.columns = [column.without(lost) for column in self.features]
        self.reasons |= {one.name: reason for one in self.columns if (reason := features.why_empty(one))}
        if not self.features:
            raise UserError("Every column is constant in the rows that are left. Use data.missing: median.")

    def dataset(self, credit: str | None, must_be_scored: bool) -> Dataset:
        target, groups = (
            self.target or Target("classification", np.zeros(len(self.frame), np.int64)),
            self.groups,
        )
        records, matrix = [], np.empty((len(self.frame), len(self.features)))
        for place, column in enumerate(self.features):
            record, matrix[:, place] = features.as_feature(column, column.name in groups.columns)
            records.append(record)
        codes = groups.codes if groups.source else None
        questions, doubts = self._doubts(matrix, codes)
        if must_be_scored:
            self.problems.messages += questions
            self.problems.refuse()
        if time := self.roles.time:
            times: np.ndarray | None = given_times(self.frame[time], self.reader)
        else:
            time, times = find_times(self.frame[self._may_hold_dates()], self.reader)
        grouping = [groups.note(int(groups.codes.max()) + 1)] if groups.source else []
        if kept := [f"'{one.name}'" for one in records if one.binds_rows and one.name not in self.roles.keep]:
            grouping.append(f"Kept {listing(kept)} as a feature too; --drop it if it is only a code.")
        summary = DataSummary(
            rows=len(self.frame),
            target=self.roles.target or "",
            task=target.task,
            classes=target.classes,
            positive=target.positive,
            positive_is_guess=target.positive_is_guess,
            features=records,
            dropped=[
                Dropped(name=name, reason=self.reasons[name]) for name in sorted(self.reasons, key=name_key)
            ],
            groups=groups.source,
            group_columns=groups.columns,
            time=time,
            header=self.header,
            credit=credit,
            notes=[
                *self.notes,
                *target.remarks,
                *column_notes(self.features),
                *grouping,
                *questions,
                *doubts,
            ],
            cautions=[*questions, *doubts],
            rows_left_out=self.rows_read - len(self.frame),
        )
        digest = content_hash(summary, matrix, target.values, target.labels, codes)
        return Dataset(
            summary,
            matrix,
            target.values,
            target.labels,
            codes,
            digest,
            _rules_for_new_rows(summary),
            times,
            self.frame,
        )

    def _may_hold_dates(self) -> list[str]:
        """Plain numbers do not, which spares a wide table a second reading."""
        numbers = {one.name for one in self.columns if not one.categories and not self.looks[one.name]}
        return [name for name in self.frame.columns if name not in numbers and name != self.roles.target]

    def _doubts(self, matrix: np.ndarray, codes: np.ndarray | None) -> tuple[list[str], list[str]]:
        """The questions that must be answered before any score, and the cautions that go with one."""
        questions = list(self.groups.questions)
        doubts = [*self.groups.cautions, *cautions.cautions(self.features, self.target)]
        if self.target and self.features and self.options.groups is not False:
            suspects = [column for column in self.features if column.name not in self.roles.keep]
            similarity = Similarity(self.features, len(matrix))
            for doubt in signs_of_dependence(suspects, matrix, similarity, self.target, codes):
                (questions if doubt.stops and not self.roles.groups else doubts).append(doubt.text)
        return questions, doubts

    def _why_left_out(self, column: ParsedColumn) -> str | None:
        name, roles = column.name, self.roles
        if name == roles.time:
            return "orders the rows in time"
        if name in roles.drop:
            return "dropped on request"
        if name in roles.groups and name not in roles.keep:
            return "names the groups"
        look = None if name in roles.keep or name in roles.typed else self.looks[name]
        return features.why_empty(column) or look or gaps.too_sparse(column, self.options)

    def _leave_out(self, rows: np.ndarray, note: str) -> None:
        if (left := len(rows) - rows.sum()) < self.fewest_rows:
            raise UserError(
                f"Too few rows: the table has {left} to use, and needs {self.fewest_rows}."
                + (f" {note}" if rows.any() else "")
            )
        if rows.any():
            self.frame = self.frame[~rows]
            self.notes.append(note)

    def _read_target(self, task: Task | None) -> None:
        if name := self.roles.target:
            hints = self.roles.hints[name]
            self.target = read_target(self.frame[name], self.reader, task, self.options.positive, hints)
            self.notes += [note for note in self.target.notes if note not in self.notes]


def _rules_for_new_rows(summary: DataSummary) -> dict[str, object]:
    """What changes no training value, but how the model reads new rows."""
    fields = {"missing_codes", "codes", "order"}
    own = {
        column.name: column.model_dump(include=fields, exclude_defaults=True) for column in summary.features
    }
    return {name: settings for name, settings in own.items() if settings}

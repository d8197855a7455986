"""The columns that the user or the file singled out, under the table's own names."""

from dataclasses import dataclass

from knndt.data.infer.target import TARGET_NAMES
from knndt.data.options import DataOptions
from knndt.data.read.table import RawTable, find_column
from knndt.data.values.text import name_key
from knndt.errors import UserError


@dataclass(frozen=True)
class Roles:
    target: str | None
    groups: str | None
    time: str | None
    drop: set[str]
    keep: set[str]
    nominal: set[str]  # categories, even if they are written as numbers


def find_roles(table: RawTable, options: DataOptions, time: str | None) -> Roles:
    names = list(table.frame.columns)
    target = find_column(names, options.target) if options.target else _evident_target(table)
    groups = find_column(names, options.groups) if options.groups else None
    drop, keep, categorical = (
        {find_column(names, name) for name in given}
        for given in (options.drop, options.keep, options.categorical)
    )
    if target is not None and (target in drop or target == groups):
        raise UserError(f"'{target}' is the target, so it can be neither dropped nor the groups column.")
    time = find_column(names, time) if time else None
    if time is not None and time == target:
        raise UserError(f"'{target}' is the target, so it cannot be the time column.")
    if both := sorted(drop & keep):
        raise UserError(f"'{both[0]}' is both in data.drop and in data.keep. Remove it from one.")
    nominal = categorical | {names[place] for place in table.nominal}
    return Roles(target, groups, time, drop, keep | (categorical - {groups}), nominal)


def _evident_target(table: RawTable) -> str | None:
    names = list(table.frame.columns)
    found = [name for name in names if name_key(name) in TARGET_NAMES]
    if len(found) == 1:
        return found[0]
    return names[-1] if table.last_is_target else None

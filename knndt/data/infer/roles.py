"""What the user and the file say of each column, under the table's own names."""

from collections.abc import Iterable
from dataclasses import dataclass

from knndt.data.infer.kinds import Hints
from knndt.data.infer.target import TARGET_NAMES
from knndt.data.options import CellValues, DataOptions
from knndt.data.problems import Problems
from knndt.data.read.table import Declared, RawTable, find_column
from knndt.data.values.markers import Markers
from knndt.data.values.text import name_key
from knndt.errors import UserError

EVERY_COLUMN = "*"


@dataclass(frozen=True)
class Roles:
    target: str | None
    groups: list[str]
    time: str | None
    drop: set[str]
    keep: set[str]  # features, whatever they look like and even if they name the groups
    typed: set[str]  # listed under a kind, which makes them features unless they have another role
    hints: dict[str, Hints]


def find_roles(table: RawTable, options: DataOptions, time: str | None) -> Roles:
    names, problems = list(table.frame.columns), Problems()
    exact = set(names)

    def named(given: Iterable[str | None]) -> list[str]:
        found = []
        for name in filter(None, given):
            with problems.noted():
                found.append(name if name in exact else find_column(names, name))
        return found

    def by_column(given: CellValues) -> dict[str, list[str]]:
        lists = given if isinstance(given, dict) else {EVERY_COLUMN: given}
        own = {name: lists[key] for key in lists if key != EVERY_COLUMN for name in named([key])}
        return {name: [*lists.get(EVERY_COLUMN, []), *own.get(name, [])] for name in names}

    target = next(iter(named([options.target])), None) if options.target else _evident_target(table)
    time = next(iter(named([time])), None)
    groups = named(options.groups if isinstance(options.groups, list) else [options.groups or None])
    lists = {
        key: set(named(getattr(options, key)))
        for key in ("drop", "keep", "numeric", "categorical", "as_written")
    }
    missing, not_missing = by_column(options.missing_codes), by_column(options.not_missing)
    problems.refuse()
    if target is not None and target in (*lists["drop"], *groups, time):
        raise UserError(f"'{target}' is the target, so it cannot be dropped, or name the groups or the time.")
    for one, other in (("drop", "keep"), ("numeric", "categorical")):
        if both := sorted(lists[one] & lists[other]):
            raise UserError(f"'{both[0]}' is both in data.{one} and in data.{other}. Remove it from one.")

    hints = {}
    for place, name in enumerate(names):
        declared = table.declared.get(place, Declared())
        hints[name] = Hints(
            "numeric"
            if name in lists["numeric"]
            else "categorical"
            if name in lists["categorical"]
            else None,
            declared,
            Markers.of([*missing[name], *declared.missing], not_missing[name]),
            name in lists["as_written"],
        )
    typed = lists["numeric"] | lists["categorical"]
    return Roles(target, groups, time, lists["drop"], lists["keep"], typed, hints)


def given_markers(options: DataOptions, name: str) -> Markers:
    """What the config says of one column's missing values, in any table that has the column."""

    def values(given: CellValues) -> list[str]:
        lists = given if isinstance(given, dict) else {EVERY_COLUMN: given}
        return [one for key in lists if name_key(key) in (EVERY_COLUMN, name_key(name)) for one in lists[key]]

    return Markers.of(values(options.missing_codes), values(options.not_missing))


def _evident_target(table: RawTable) -> str | None:
    names = list(table.frame.columns)
    found = [name for name in names if name_key(name) in TARGET_NAMES]
    if len(found) == 1:
        return found[0]
    return names[-1] if table.last_is_target else None

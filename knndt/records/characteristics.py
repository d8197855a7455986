"""A table's characteristics by group. `knndt describe --by COL --json` prints them."""

from knndt.records import Record
from knndt.records.data import Unit


class Spread(Record):
    n: int  # rows with a value
    missing: int
    mean: float | None = None
    sd: float | None = None
    median: float | None = None
    q1: float | None = None
    q3: float | None = None


class Counts(Record):
    n: int
    missing: int
    counts: dict[str, int]
    shares: dict[str, float | None]  # of `n`


class Characteristic(Record):
    name: str
    unit: Unit | None
    overall: Spread | Counts
    groups: dict[str, Spread | Counts]


class Characteristics(Record):
    by: str | None
    rows: int
    groups: dict[str, int]  # each one's rows
    columns: list[Characteristic]

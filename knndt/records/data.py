"""How a table was read."""

from typing import Literal

from knndt.records import Record, Task


class Column(Record):
    """A feature: how to read it again, and its statistics."""

    name: str
    kind: Literal["numeric", "categorical"]
    missing: int
    levels: list[str] = []  # a categorical cell's code is its place in this list
    commonest: str | None = None
    mean: float | None = None
    sd: float | None = None
    min: float | None = None
    max: float | None = None


class Dropped(Record):
    name: str
    reason: str


class DataSummary(Record):
    """How a table was read. `knndt describe --json` prints it."""

    rows: int
    target: str
    task: Task
    classes: dict[str, int]  # label to count, in the order of the class codes; empty for regression
    positive: str | None  # two classes only
    positive_is_guess: bool = False
    features: list[Column]  # sorted by name
    dropped: list[Dropped]
    groups: str | None = None  # the column that keeps rows together
    header: list[str] | None = None  # for a file without a header: the names that its columns were given
    credit: str | None = None
    rows_left_out: int = 0  # for lack of a target, or for their gaps; `rows` does not count them
    notes: list[str] = []
    cautions: list[str] = []  # the notes that put the scores in doubt

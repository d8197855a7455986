"""How a table was read."""

from typing import Literal

from knndt.errors import listing
from knndt.records import Record, Task

Kind = Literal["numeric", "categorical"]
Unit = Literal["percentages", "durations"]
MOST_NAMED = 8


class Column(Record):
    """A feature: how to read it again, and its statistics."""

    name: str
    kind: Kind
    missing: int
    levels: list[str] = []  # a categorical cell's code is its place in this list
    level_counts: list[int] = []  # the rows of each level; format 1 lacks them
    commonest: str | None = None
    mean: float | None = None
    sd: float | None = None
    min: float | None = None
    max: float | None = None
    # Format 1 has none of the rest, so each default is how its models read new rows.
    missing_codes: list[str] = []  # gaps, besides the default markers
    gap_level: str | None = None  # the last of `levels`, which holds the gaps; without it they are imputed
    blank_means: str | None = None  # the level, such as "None", that pandas would have read as NaN
    codes: dict[str, str] = {}  # a labelled file's codes, and the level that each stands for
    order: list[str] = []  # ordered categories, which are read as the numbers 1, 2, 3...
    unit: Unit | None = None  # percentages are read as shares, and durations as days
    binds_rows: bool = False  # it also names the groups, so new rows are expected to have new values

    @property
    def span(self) -> tuple[float, float] | None:
        return None if self.min is None or self.max is None else (self.min, self.max)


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
    groups: str | None = None  # what keeps rows together: a column, "a and b", or "near duplicates"
    group_columns: list[str] = []  # the columns among that
    time: str | None = None  # the column that orders the rows in time
    header: list[str] | None = None  # for a file without a header: the names that its columns were given
    credit: str | None = None
    rows_left_out: int = 0  # for lack of a target, or for their gaps; `rows` does not count them
    notes: list[str] = []
    cautions: list[str] = []  # the notes that put the scores in doubt

    @property
    def positive_code(self) -> int:
        """The positive class's place among two classes, else -1."""
        return -1 if self.positive is None else list(self.classes).index(self.positive)

    def lines(self) -> list[str]:
        """What the table is, then every decision taken in reading it."""
        line = f"{self.rows:,} rows, {len(self.features):,} features"
        if self.classes:
            classes = listing((f"{label} {count:,}" for label, count in self.classes.items()), MOST_NAMED)
            line += f"; target {self.target} ({classes})"
        elif self.target:
            line += f"; target {self.target} (regression)"
        if self.positive is not None:
            line += f"; positive class {self.positive}{' (a guess)' * self.positive_is_guess}"
        by_reason: dict[str, list[str]] = {}
        for column in self.dropped:
            by_reason.setdefault(column.reason, []).append(column.name)
        left_out = [f"Left out {listing(names, MOST_NAMED)}: {reason}" for reason, names in by_reason.items()]
        return [line, *left_out, *self.notes]

    def __repr__(self) -> str:
        return "\n".join(self.lines())

    __str__ = __repr__

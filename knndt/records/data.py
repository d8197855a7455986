"""How a table was read."""

from typing import Literal

from knndt.records import Record, Task

Kind = Literal["numeric", "categorical"]
Unit = Literal["percentages", "durations"]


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

"""What the report's template takes as a table."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Cell:
    """A figure, with a quieter remark such as its interval."""

    text: str
    remark: str = ""
    best: bool = False


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str | Cell]]
    note: str = ""

"""The `data` section of a config."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from knndt.records import Task

Imputer = Literal["median", "regression"]


class DataOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, defer_build=True)

    source: str | None = None  # a file or a built-in name; None when a DataFrame is handed over
    target: str | None = None
    task: Task | None = None
    positive: str | None = None
    drop: list[str] = []
    keep: list[str] = []  # use these although they look like identifiers, dates or free text
    groups: str | Literal[False] | None = None  # None looks for a repeating identifier; False does not
    columns: list[str] | None = None
    categorical: list[str] = []
    sheet: str | None = None
    # Each of these is worked out from the file unless it is given.
    header: bool | None = None
    separator: str | None = Field(None, min_length=1, max_length=1)
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    missing: Imputer | Literal["drop"] | list[Imputer] = "median"
    max_missing_in_row: float | None = Field(None, ge=0, le=1)
    max_missing_in_column: float | None = Field(None, ge=0, le=1)

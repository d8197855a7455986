"""The `data` section of a config."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from knndt.records import Task

Imputer = Literal["median", "regression"]
CellValues = list[str] | dict[str, list[str]]  # for every column; or by column, with "*" for every one


class DataOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, defer_build=True)

    source: str | None = None  # a file or a built-in name; None when a DataFrame is handed over
    target: str | None = None
    task: Task | None = None
    positive: str | None = None
    drop: list[str] = []
    keep: list[str] = []  # use these although they look like identifiers, dates or free text
    groups: str | list[str] | Literal[False] | None = None  # None looks for them; False does not
    columns: list[str] | None = None
    numeric: list[str] = []
    categorical: list[str] = []
    as_written: list[str] = []  # no two spellings are merged in these
    missing_codes: CellValues = []
    not_missing: CellValues = []
    sheet: str | None = None
    # Each of these is worked out from the file unless it is given.
    header: bool | None = None
    separator: str | None = Field(None, min_length=1, max_length=1)
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    missing: Imputer | Literal["drop"] | list[Imputer] = "median"
    max_missing_in_row: float | None = Field(None, ge=0, le=1)
    max_missing_in_column: float | None = Field(None, ge=0, le=1)

    @field_validator("numeric", "as_written", "missing_codes", "not_missing", mode="before")
    @classmethod
    def _one_value_is_a_list(cls, given: Any) -> Any:
        if isinstance(given, dict):
            return {key: cls._one_value_is_a_list(values) for key, values in given.items()}
        return [given] if isinstance(given, str | int | float) else given

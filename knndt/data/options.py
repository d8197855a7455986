"""The `data` section of a config."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from knndt.errors import UserError
from knndt.records import Task

Imputer = Literal["median", "regression"]
CellValues = list[str] | dict[str, list[str]]  # for every column; or by column, with "*" for every one


STRICT = ConfigDict(
    frozen=True, extra="forbid", coerce_numbers_to_str=True, defer_build=True, serialize_by_alias=True
)


class TestRows(BaseModel):
    """The rows of the table itself that test the final model: from some time on, or with some values."""

    model_config = STRICT

    column: str
    start: str | None = Field(None, alias="from")
    values: list[str] | None = None

    @property
    def words(self) -> str:
        which = f"from {self.start} on" if self.values is None else f"of {' or '.join(self.values)}"
        return f"the part with a '{self.column}' {which}"


class DataOptions(BaseModel):
    model_config = STRICT

    source: str | None = None  # a file or a built-in name; None when a DataFrame is handed over
    target: str | None = None
    task: Task | None = None
    positive: str | None = None
    test: str | TestRows | None = None  # a file, or some of the rows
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

    @field_validator("test", mode="before")
    @classmethod
    def _file_or_rule(cls, given: Any) -> Any:
        if given is None or isinstance(given, str | TestRows):
            return given
        rule = {key: own for key, own in given.items() if own is not None} if isinstance(given, dict) else {}
        if set(rule) not in ({"column", "from"}, {"column", "values"}):
            raise UserError(
                "data.test takes a file, {column: year, from: 2023} or {column: site, values: [Lyon]}; "
                f"got {given!r}."
            )
        return rule | (
            {"values": cls._one_value_is_a_list(rule["values"])}
            if "values" in rule
            else {"from": str(rule["from"])}
        )

    @field_validator("positive", mode="before")
    @classmethod
    def _label_as_text(cls, given: Any) -> Any:
        return None if given is None else str(given)

    @field_validator(
        *("drop", "keep", "numeric", "categorical", "as_written", "missing_codes", "not_missing"),
        mode="before",
    )
    @classmethod
    def _one_value_is_a_list(cls, given: Any) -> Any:
        if isinstance(given, dict):
            return {key: cls._one_value_is_a_list(values) for key, values in given.items()}
        return [given] if isinstance(given, str | int | float) else given

"""A setting that a family or a step declares."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from math import inf
from typing import Any

from knndt.errors import UserError, unknown


@dataclass(frozen=True)
class Parameter:
    """`default` is what is searched unless the config says otherwise: a list of choices, a range such as
    `{"low": 1, "high": 20}`, or a function from the table's `DataSummary` to either. None searches nothing.
    """

    name: str
    default: Any = None
    _: KW_ONLY
    label: str = ""  # on axes and in sentences; the name by default
    short: str = ""  # what stands before its number in a run's name
    simpler: int = 0  # +1 if a larger value makes a simpler model, -1 if a smaller one does
    only_with: tuple[str, Collection[Any]] | None = None  # it matters only when that setting has such a value
    optional: bool = False  # searched by default only where the config gives none of the family's others
    choices: Collection[Any] | None = None  # any other value is refused before the search
    unset: Any = None  # what a step gets when the setting is not searched
    at_most_rows: bool = False  # values above the size of the smallest training fold are left out
    # A winner at or beyond these gets no advice to widen the range.
    least: float = -inf
    most: float = inf
    shown: Sequence[Any] = ()  # the values whose decision boundaries are drawn beside the winner's
    terms: Mapping[str, str] = field(default_factory=dict)  # choices that a reader could not look up
    remarks: Mapping[str, str] = field(default_factory=dict)  # for figures that show a choice's scores

    def check(self, where: str, values: Sequence[Any]) -> None:
        for value in values:
            if isinstance(self.choices, range):
                if type(value) is not int or value not in self.choices:
                    wanted = f"a whole number of {self.choices.start} or more"
                    raise UserError(f"{where}.{self.name} must be {wanted}, not {value!r}.")
            elif self.choices is not None and value not in list(self.choices):
                raise unknown(self.name, value, self.choices)

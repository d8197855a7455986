"""All that the rest of knndt knows about a step."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

from knndt.parameters import Parameter
from knndt.records import Task
from knndt.records.data import DataSummary

# A numeric column's name, or the column and level of a 0/1 column.
InputName = str | tuple[str, str]
# For each of a step's settings, the values that a study gives it; the two ends, for a range.
Values = Mapping[str, Sequence[Any]]


class Context(NamedTuple):
    """What a step may know before it sees its training rows."""

    task: Task
    n_levels: tuple[int, ...]  # per column of the table; 0 for a numeric one
    positive: int  # the positive class's code where there are two, else -1
    seed: int
    only_numbers: bool  # no row that the model will meet has a gap or a category
    decides: bool = True  # false where only probabilities will be looked at


@dataclass(frozen=True)
class Step:
    """`build(context, **settings)` returns what is fitted on each fold's training rows, or None for nothing.

    Before the model, that is a scikit-learn transformer, or a sampler with `fit_resample`. After it, it has
    `transform(predictions)`, from `Predictions` to `Predictions`, and perhaps `fit(predictions, y)`, which
    gets cross-validated predictions of the training rows.
    """

    build: Callable[..., Any]
    parameters: Sequence[Parameter] = ()
    _: KW_ONLY
    after: bool = False
    order: int = 50  # among the steps on its side of the model
    words: str | Callable[[Values, DataSummary], str] = ""  # a clause for the methods paragraph, or ""
    holds_rows: bool | Callable[[Values], bool] = True  # so that the model stays out of outside stores


def in_words(name: InputName) -> str:
    return name if isinstance(name, str) else " is ".join(name)

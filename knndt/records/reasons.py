"""Why one row got its prediction. `knndt explain --json` prints it."""

from knndt.records import Record

Cell = str | float | None  # in the user's words and units; None for a gap


class Move(Record):
    column: str
    value: Cell
    typical: Cell
    effect: float  # the row's figure, less what it would be with the typical value


class Question(Record):
    condition: str
    column: str | None  # None where a step has mixed the columns
    value: Cell
    read_as: Cell  # what the model put in place of a gap, or of a rare or unseen category
    rows: int  # of training, that meet every condition so far
    figure: float  # the answer, had the questions ended here


class Neighbour(Record):
    weight: float
    outcome: bool | int | float | str
    pull: float
    rows: int  # how many training rows this stands for
    distance: float | None  # None where several models measure it, each in its own way
    values: dict[str, Cell] | None  # None where this sums the lighter neighbours with one outcome


class Reasons(Record):
    """Its figures are the probability of the class `label`, or the predicted number."""

    row: int  # from 1
    prediction: bool | int | float | str
    label: str | None
    figure: float
    probabilities: dict[str, float]
    threshold: float | None
    own_figure: float  # before any step after the model, such as calibration
    columns: list[Move]
    path: list[Question] | None = None
    # With neighbours, `own_figure` is `start`, plus their pulls, plus `remainder`.
    neighbours: list[Neighbour] | None = None
    start: float | None = None
    remainder: float | None = None

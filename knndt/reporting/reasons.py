"""One row's reasons, for a person to read."""

from collections.abc import Callable, Sequence

from knndt.data.cells import as_written
from knndt.errors import counted
from knndt.records.reasons import Neighbour, Reasons
from knndt.reporting.columns_of_text import aligned
from knndt.reporting.progress import printable
from knndt.reporting.verdicts import number

MOST_COLUMNS, MOST_NEIGHBOURS = 5, 10


def reasons_text(reasons: Reasons, target: str) -> str:
    figure = f"P({reasons.label})" if reasons.label is not None else target
    show = "{:.3f}".format if reasons.label is not None else number
    parts = [
        _path(reasons, figure, show),
        _neighbours(reasons, figure, target, show),
        _moves(reasons, figure, show),
    ]
    lines = [f"  {line}" if line else "" for part in parts if part for line in ("", *part)]
    return "\n".join(printable(line).replace("\n", " ") for line in [_answer(reasons, target, show), *lines])


Show = Callable[[float], str]


def _answer(reasons: Reasons, target: str, show: Show) -> str:
    opening = f"Row {reasons.row}: {target} is predicted as"
    adjusted = f" ({show(reasons.own_figure)} before calibration)" * (reasons.own_figure != reasons.figure)
    if reasons.label is None:
        return f"{opening} {show(reasons.figure)}{adjusted}."
    threshold = "" if reasons.threshold is None else f", and the threshold is {show(reasons.threshold)}"
    return (
        f"{opening} {reasons.prediction}. P({reasons.label}) is {show(reasons.figure)}{adjusted}{threshold}."
    )


def _path(reasons: Reasons, figure: str, show: Show) -> list[str]:
    if not reasons.path:
        return [] if reasons.path is None else ["The model asks no question: every row gets this answer."]
    rows = [
        [
            own.condition,
            as_written(own.value) + f", read as {as_written(own.read_as)}" * (own.read_as is not None),
            f"{own.rows:,}",
            show(own.figure),
        ]
        for own in reasons.path
    ]
    return aligned([["path", "this row", "training rows", figure], *rows])


def _neighbours(reasons: Reasons, figure: str, target: str, show: Show) -> list[str]:
    if reasons.neighbours is None or reasons.start is None:
        return []
    shown = [own for own in reasons.neighbours[:MOST_NEIGHBOURS] if own.values is not None]
    moves = [
        move for move in reasons.columns if any((own.values or {})[move.column] is not None for own in shown)
    ]
    moves = moves[:MOST_COLUMNS]
    rows = [
        ["neighbour", "weight", target, "pull", *(move.column for move in moves)],
        ["this row", "", "", "", *(as_written(move.value) for move in moves)],
    ]
    for place, own in enumerate(shown, 1):
        cells = [(own.values or {})[move.column] for move in moves]
        rows.append(
            [
                f"{place}" + f" ({own.rows} equal rows)" * (own.rows > 1),
                f"{own.weight:.3f}",
                str(own.outcome) if reasons.label is not None else as_written(float(own.outcome)),
                _signed(own.pull, show),
                *("" if cell is None else as_written(cell) for cell in cells),
            ]
        )
    for outcome, same in _by_outcome(reasons.neighbours[len(shown) :], reasons.label is not None).items():
        more = counted(sum(own.rows for own in same), "more row")
        weight, pull = sum(own.weight for own in same), sum(own.pull for own in same)
        rows.append([more, f"{weight:.3f}", outcome, _signed(pull, show), *[""] * len(moves)])
    start = f"{show(reasons.start)} before any neighbour is heard"
    sums = (
        f"{figure} is {start}. Their pulls add {_signed(sum(own.pull for own in reasons.neighbours), show)}"
    )
    if reasons.remainder:
        sums += f", and keeping probabilities within 0 to 1 adds {_signed(reasons.remainder, show)}"
    return [*aligned(rows), f"{sums}."]


def _by_outcome(neighbours: Sequence[Neighbour], are_classes: bool) -> dict[str, list[Neighbour]]:
    found: dict[str, list[Neighbour]] = {}
    for own in neighbours:
        found.setdefault(str(own.outcome) if are_classes else "", []).append(own)
    return found


def _moves(reasons: Reasons, figure: str, show: Show) -> list[str]:
    rows = [
        [move.column, as_written(move.value), as_written(move.typical), _signed(move.effect, show)]
        for move in reasons.columns[:MOST_COLUMNS]
        if move.effect
    ]
    if not rows:
        return [f"No one column, set to its typical value, changes {figure}."]
    return aligned([["column", "this row", "typical", f"moves {figure} by"], *rows])


def _signed(value: float, show: Show) -> str:
    return f"{'-' if value < 0 else '+'}{show(abs(value))}"

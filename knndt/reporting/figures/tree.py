"""The top of the final tree, drawn from left to right so that long column names fit."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from knndt.errors import counted
from knndt.records.results import TreeNode
from knndt.reporting.figures import canvas
from knndt.reporting.labels import in_full, shorten
from knndt.store.folder import FinishedStudy

LEVELS = 4
LINK = 0.42  # the room between two levels, in inches like all else here
TEXT_SIZE = 8
TEXT_LINE = 0.14


@dataclass(frozen=True)
class Box:
    node: TreeNode
    level: int
    slot: float  # leaves take 0, 1, … from the top, and a parent sits midway between its children
    children: tuple["Box", ...]

    def walk(self) -> Iterator["Box"]:
        yield self
        for child in self.children:
            yield from child.walk()


def diagram(study: FinishedStudy) -> Figure:
    assert study.result.tree is not None
    boxes = list(_arrange(study.result.tree, 0, 0).walk())
    levels, slots = max(box.level for box in boxes) + 1, max(box.slot for box in boxes) + 1
    across = canvas.FULL - canvas.EDGE - 0.25
    width = min(2.8, (across - LINK * (levels - 1)) / levels)
    texts = [_lines(box.node, study, width - 0.14) for box in boxes]
    slot_height = TEXT_LINE * max(len(question) + len(facts) for question, facts in texts) + 0.22
    cut = any(box.node.question and not box.children for box in boxes)
    figure, (axes,) = canvas.sheet(
        "The top of the final tree" if cut else "The final tree",
        f"{canvas.about(study)} ({in_full(study.result.best_params)}), fitted on all the rows."
        + _threshold_note(study)
        + (" A dashed box has more questions after it." if cut else ""),
        plot_height=slots * slot_height,
        left=canvas.EDGE,
        above=0,
        below=0.02,
    )
    axes.set(xlim=(0, across), ylim=((slots - 0.5) * slot_height, -slot_height / 2))
    axes.set_axis_off()
    for box, (question, facts) in zip(boxes, texts, strict=True):
        x, y = box.level * (width + LINK), box.slot * slot_height
        _draw_box(axes, box, (x, y), width, question, facts, _tint(box.node, study))
        for answer, child in zip(("yes", "no"), box.children, strict=False):
            bend, end = x + width + 0.1, child.slot * slot_height
            xs = [x + width, bend, bend, x + width + LINK]
            axes.plot(xs, [y, y, end, end], color=canvas.GREY, linewidth=0.9)
            axes.text(bend + 0.06, end - 0.04, answer, size=TEXT_SIZE, color="#555555")
    return figure


def _arrange(node: TreeNode, level: int, first_slot: float) -> Box:
    if node.yes is None or node.no is None or level == LEVELS - 1:
        return Box(node, level, first_slot, ())
    yes = _arrange(node.yes, level + 1, first_slot)
    no = _arrange(node.no, level + 1, max(box.slot for box in yes.walk()) + 1)
    return Box(node, level, (yes.slot + no.slot) / 2, (yes, no))


def _threshold_note(study: FinishedStudy) -> str:
    if study.result.threshold is None:
        return ""
    risk = "calibrated risk" if study.result.best_params.get("calibrate") else "risk"
    return f" It predicts {study.record.data.positive} from a {risk} of {study.result.threshold:.1%}."


def _decided(node: TreeNode, study: FinishedStudy) -> int | None:
    """The code of the predicted class. It is unknown here if calibration comes before a threshold."""
    threshold, positive = study.result.threshold, study.record.data.positive_code
    if threshold is None:
        return int(np.argmax(node.shares))
    if study.result.best_params.get("calibrate"):
        return None
    return positive if node.shares[positive] >= threshold else 1 - positive


def _answer(node: TreeNode, study: FinishedStudy) -> str:
    if not node.shares:
        return f"→ {node.prediction}"
    if study.result.threshold is None:
        return f"→ {node.prediction} ({max(node.shares):.0%})"
    data, code = study.record.data, _decided(node, study)
    risk = f"risk {node.shares[data.positive_code]:.0%}"
    return f"uncalibrated {risk}" if code is None else f"→ {list(data.classes)[code]} ({risk})"


def _lines(node: TreeNode, study: FinishedStudy, inches: float) -> tuple[list[str], list[str]]:
    question = _question_lines(f"{node.question}?", inches) if node.question else []
    prediction = canvas.wrapped(_answer(node, study), inches, TEXT_SIZE, 2)
    return question, [counted(node.rows, "row"), *prediction]


def _question_lines(question: str, inches: float) -> list[str]:
    """A long column name may be shortened, but its test gets a line of its own."""
    size = TEXT_SIZE * canvas.BOLD_WIDTH
    if canvas.text_width(question, size) <= inches:
        return [shorten(question, len(question))]
    name, sign, value = question.rpartition(" ≤ " if " ≤ " in question else " is ")
    return [
        *canvas.wrapped(name, inches, size, 3),
        *canvas.wrapped(f"{sign.lstrip()}{value}", inches, size, 2),
    ]


def _tint(node: TreeNode, study: FinishedStudy) -> np.ndarray:
    """The predicted class's colour, stronger where the rows agree more."""
    if not node.shares or (code := _decided(node, study)) is None:
        return np.full(3, 0.96)
    data = study.record.data
    place = code if data.positive is None else int(list(data.classes)[code] == data.positive)
    chance = 1 / len(node.shares)
    strength = 0.04 + 0.3 * max(node.shares[code] - chance, 0) / (1 - chance)
    return 1 - strength * (1 - np.array(to_rgb(canvas.colour(place))))


def _draw_box(
    axes: Axes,
    box: Box,
    left_middle: tuple[float, float],
    width: float,
    question: list[str],
    facts: list[str],
    tint: np.ndarray,
) -> None:
    x, y = left_middle
    height = TEXT_LINE * (len(question) + len(facts)) + 0.1
    dashes = "--" if question and not box.children else "-"
    frame = Rectangle((x, y - height / 2), width, height, fc=tint, ec=canvas.GREY, lw=0.8, ls=dashes)
    axes.add_artist(frame).set_clip_on(False)
    for place, line in enumerate([*question, *facts]):
        baseline = y - height / 2 + 0.02 + TEXT_LINE * (place + 1)
        axes.text(x + 0.07, baseline, line, size=TEXT_SIZE, weight="bold" if place < len(question) else None)

"""The column to predict: the task, the classes and the positive one."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from knndt.data import limits
from knndt.data.values.categories import Categories, find_categories
from knndt.data.values.numbers import NumberReader, Numbers, refuse_infinite, refuse_words
from knndt.data.values.text import level_key, name_key
from knndt.errors import UserError, unknown
from knndt.records import Task

TARGET_NAMES = ("class", "target", "label")
MOST_INTEGER_CLASSES = 15
_NEGATIVE_POSITIVE = [
    *(("0", "1"), ("-1", "1"), ("no", "yes"), ("n", "y"), ("false", "true"), ("f", "t"), ("-", "+")),
    *(("negative", "positive"), ("neg", "pos"), ("absent", "present")),
]


@dataclass(frozen=True)
class Target:
    task: Task
    values: np.ndarray
    labels: tuple[Any, ...] = ()
    positive: str | None = None
    positive_is_guess: bool = False
    notes: list[str] = field(default_factory=list)

    @property
    def classes(self) -> dict[str, int]:
        return {str(label): int((self.values == code).sum()) for code, label in enumerate(self.labels)}


def lacks_target(cells: pd.Series, reader: NumberReader) -> np.ndarray:
    numbers = reader.read(cells)
    gaps = np.isnan(numbers.values)
    return gaps if not numbers.words.any() and not gaps.all() else find_categories(cells).codes < 0


def read_target(
    cells: pd.Series, reader: NumberReader, task: Task | None, positive: str | None, nominal: bool
) -> Target:
    """`cells` has no gaps. `nominal` says that the column was declared to hold categories."""
    numbers = reader.read(cells)
    notes: list[str] = []
    if task is None:
        task, notes = ("classification", []) if nominal else _infer_task(cells, numbers)
    if task == "classification":
        return _classes(cells, positive, notes)
    if positive is not None:
        raise UserError(f"'{cells.name}' is a number to predict, so it has no positive class. See --task.")
    refuse_words(cells, numbers, "Correct or empty that cell, or use --task classification.")
    refuse_infinite(cells, numbers)
    if np.ptp(numbers.values) == 0:
        raise UserError(
            f"The target '{cells.name}' is the same in every row, so there is nothing to predict."
        )
    return Target(task, numbers.values, notes=notes + numbers.notes)


def _infer_task(cells: pd.Series, numbers: Numbers) -> tuple[Task, list[str]]:
    values = np.unique(numbers.values[~numbers.words])
    count = len(values)
    few = count <= min(MOST_INTEGER_CLASSES, len(cells) / 2)
    if count <= 2 or numbers.words.mean() > 0.5 or (few and numbers.words.any()):
        return "classification", []
    if (values != np.round(values)).any():
        return "regression", [
            f"'{cells.name}' holds fractions, so the task is regression (--task overrules)."
        ]
    named = name_key(cells.name) in ("class", "label") and count <= min(limits.MOST_CLASSES, len(cells) / 5)
    task: Task = "classification" if few or named else "regression"
    return task, [f"'{cells.name}' has {count} different integers, so the task is {task} (--task overrules)."]


def _classes(cells: pd.Series, wanted: str | None, notes: list[str]) -> Target:
    levels = find_categories(cells)
    count = len(levels.keys)
    if count < 2:
        raise UserError(
            f"The target '{cells.name}' has only one class, '{levels.names[0]}'. It needs two or more."
        )
    if count > limits.MOST_CLASSES or levels.counts.max() == 1:
        raise UserError(
            f"The target '{cells.name}' has {count:,} classes in {len(cells):,} rows. Classes must repeat, "
            f"and be at most {limits.MOST_CLASSES}: choose another --target, or --task regression."
        )
    labels, notes = _labels(cells, levels), notes + levels.spelling_notes(cells.name)
    if count > 2:
        if wanted is not None:
            raise UserError(f"--positive is for two classes, but '{cells.name}' has {count}.")
        return Target("classification", levels.codes, labels, notes=notes)
    if wanted is not None and level_key(wanted) not in levels.keys:
        raise unknown("positive class", wanted, labels)
    key = _evident_positive(*levels.keys) if wanted is None else level_key(wanted)
    positive = str(labels[levels.keys.index(key) if key else int(levels.counts[1] <= levels.counts[0])])
    return Target("classification", levels.codes, labels, positive, not key, notes)


def _labels(cells: pd.Series, levels: Categories) -> tuple[Any, ...]:
    """A DataFrame's own numbers or booleans; else the text as it is most often written."""
    _, first_rows = np.unique(levels.codes, return_index=True)
    stored = np.array(cells.iloc[first_rows].tolist())
    return tuple(stored.tolist() if stored.dtype.kind in "biuf" else levels.names)


def _evident_positive(first: str, second: str) -> str | None:
    for negative, positive in ((first, second), (second, first)):
        denial = rf"(not|non|no)[ _-]?{re.escape(positive)}"
        if (negative, positive) in _NEGATIVE_POSITIVE or re.fullmatch(denial, negative):
            return positive
    return None

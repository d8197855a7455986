"""The column to predict: the task, the classes and the positive one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from knndt.data import limits
from knndt.data.infer.kinds import Hints, ParsedColumn, without_codes
from knndt.data.values.categories import Categories
from knndt.data.values.numbers import NumberReader, Numbers, refuse_infinite, refuse_words
from knndt.data.values.text import as_text, level_key, name_key
from knndt.errors import UserError, counted, listing, unknown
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

    def ranked(self) -> Self:
        """Numbers by their ranks, and classes as they are."""
        return self if self.labels else replace(self, values=pd.Series(self.values).rank().to_numpy())

    def differences(self, these: np.ndarray, those: np.ndarray) -> np.ndarray:
        """Between the targets of two arrays of rows."""
        steps = self.values[these] - self.values[those]
        return steps**2 if self.task == "regression" else steps != 0

    @property
    def difference_by_chance(self) -> float:
        if self.task == "regression":
            return float(2 * self.values.var())
        return float(1 - ((np.bincount(self.values) / len(self.values)) ** 2).sum())

    @property
    def remarks(self) -> Iterator[str]:
        if self.positive_is_guess:
            yield f"Guessed that '{self.positive}', the rarer class, is positive (--positive overrules)."
        if lone := [f"'{label}'" for label, count in self.classes.items() if count == 1]:
            yield f"Only one row has the class {listing(lone, 8)}, so no fold can both learn and score it."


def lacks_target(cells: pd.Series, reader: NumberReader, hints: Hints) -> tuple[np.ndarray, list[str]]:
    """Marks the rows without a target; with a note on any code that was taken for a gap."""
    if not hints.declared.levels:
        numbers = reader.read(cells, markers=hints.markers)
        if not numbers.words.any() and not np.isnan(numbers.values).all():
            parsed = without_codes(ParsedColumn(cells, hints, numbers.values))
            # Beside 1 and 2, but no 0, "None" may well be the lowest grade.
            if len(parsed.distinct) <= MOST_INTEGER_CLASSES and parsed.distinct[0] == 1:
                _ask_if_class(cells, np.isnan(parsed.values), ("none", "nil"), hints)
            return np.isnan(parsed.values), parsed.notes
    categories = hints.categories_of(cells)
    if categories.names and all(re.fullmatch("[A-Z][A-Za-z]?", name) for name in categories.names):
        is_na = ("na",) if any(len(name) == 2 for name in categories.names) else ()
        _ask_if_class(cells, categories.codes < 0, is_na, hints)
    return categories.codes < 0, []


def _ask_if_class(cells: pd.Series, gaps: np.ndarray, markers: tuple[str, ...], hints: Hints) -> None:
    written = as_text(cells[gaps])
    doubtful = written[written.str.lower().isin(set(markers) - hints.markers.missing)]
    if len(doubtful):
        setting = f"{{{cells.name}: [{doubtful.iloc[0]}]}}"
        raise UserError(
            f"Is '{doubtful.iloc[0]}' a class of '{cells.name}', or a missing value? It is in "
            f"{counted(len(doubtful), 'row')}. Set data.not_missing or data.missing_codes to {setting}."
        )


def read_target(
    cells: pd.Series, reader: NumberReader, task: Task | None, positive: str | None, hints: Hints
) -> Target:
    """`cells` has no gaps."""
    kind = hints.kind or hints.declared.kind
    if task == "classification" or (task is None and kind == "categorical"):
        return _classes(cells, hints, positive, [])
    if hints.declared.codes:  # a labelled scale is predicted by its codes
        cells = cells.map({label: code for code, label in hints.declared.codes.items()})
    numbers, notes = reader.read(cells, markers=hints.markers), list[str]()
    if task is None:
        task, notes = _infer_task(cells, numbers, declared_numeric=hints.declared.kind == "numeric")
    if task == "classification":
        return _classes(cells, hints, positive, notes)
    if positive is not None:
        raise UserError(f"'{cells.name}' is a number to predict, so it has no positive class. See --task.")
    refuse_words(cells, numbers, "Correct or empty that cell, or use --task classification.")
    refuse_infinite(cells, numbers)
    if np.ptp(numbers.values) == 0:
        raise UserError(
            f"The target '{cells.name}' is the same in every row, so there is nothing to predict."
        )
    return Target(task, numbers.values, notes=notes + numbers.notes)


def _infer_task(cells: pd.Series, numbers: Numbers, declared_numeric: bool) -> tuple[Task, list[str]]:
    values = np.unique(numbers.values[~numbers.words])
    count = len(values)
    few = count <= min(MOST_INTEGER_CLASSES, len(cells) / 2)
    if count <= 2 or numbers.words.mean() > 0.5 or (few and numbers.words.any()):
        return "classification", []
    if declared_numeric:
        return "regression", [
            f"The file declares '{cells.name}' numeric, so the task is regression (--task overrules)."
        ]
    if (values != np.round(values)).any():
        return "regression", [
            f"'{cells.name}' holds fractions, so the task is regression (--task overrules)."
        ]
    named = name_key(cells.name) in ("class", "label") and count <= min(limits.MOST_CLASSES, len(cells) / 5)
    task: Task = "classification" if few or named else "regression"
    return task, [f"'{cells.name}' has {count} different integers, so the task is {task} (--task overrules)."]


def _classes(cells: pd.Series, hints: Hints, wanted: str | None, notes: list[str]) -> Target:
    levels = hints.categories_of(cells)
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
    if wanted is None:
        key = _evident_positive(*levels.keys)
    else:
        spellings = (wanted, level_key(wanted), level_key(hints.declared.codes.get(level_key(wanted), "")))
        if not (key := next((spelling for spelling in spellings if spelling in levels.keys), None)):
            raise unknown("positive class", wanted, labels)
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

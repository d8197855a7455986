"""A model as a Python module that imports only the standard library."""

import inspect
import pprint
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from knndt.data.values import markers, text
from knndt.models.formulas import Branches
from knndt.standalone import python_reader
from knndt.standalone.program import Answer, Program, number
from knndt.standalone.reading import CategoryReading, NumberReading

INDENT = "    "
OPENING = '''"""A trained model. It needs only Python's standard library.

A row is a dict from column names to cells, such as `csv.DictReader` gives. None is a gap.
"""

from __future__ import annotations

import datetime
import math
import re
import unicodedata
from collections.abc import Mapping
from decimal import Decimal
from math import inf
from typing import Any
'''
PREDICT = """
def predict(row):
    return answer(row)[0]

"""
PREDICT_PROBA = '''
def predict_proba(row):
    """Each class's probability."""
    return dict(zip(CLASSES, answer(row)[1:]))

'''
COPIED = (
    python_reader.cell_of,
    python_reader.read_number,
    python_reader.read_category,
    text.tidy,
    text.name_key,
    text.level_key,
)


class PythonProgram(Program):
    COMMENT, EQUALS, EXP, LOG = "# {}", "==", "math.exp", "math.log"

    def literal(self, value: Any) -> str:
        return repr(value)

    def choice(self, cases: Sequence[tuple[str, str]], otherwise: str) -> str:
        return "".join(f"{_bracketed(value)} if {test} else " for test, value in cases) + otherwise

    def largest(self, names: Sequence[str]) -> str:
        return self.let("largest", f"max([{', '.join(names)}])")

    def read(self, reading: NumberReading | CategoryReading) -> str:
        function = "read_number" if isinstance(reading, NumberReading) else "read_category"
        name = self.let(
            f"read {reading.column}", f"{function}(row, {reading.column!r}, COLUMNS[{reading.column!r}])"
        )
        self.readings[name] = reading
        return name

    def is_gap(self, name: str) -> str:
        return f"{name} is None"

    def text(self, answer: Answer) -> str:
        return self._module([_returned(answer)])

    def text_of_branches(self, branches: Branches, inputs: Sequence[str], leaves: dict[int, Answer]) -> str:
        sizes = np.ones(len(branches.inputs))
        for node in np.flatnonzero(branches.inputs >= 0)[::-1]:
            sizes[node] = sizes[branches.lower[node]] + sizes[branches.upper[node]]

        def lines(node: int, indent: str) -> Iterator[str]:
            """Only the smaller side is indented, so that no depth is too much for Python."""
            while node not in leaves:
                sides = [("<=", int(branches.lower[node])), (">", int(branches.upper[node]))]
                (sign, smaller), (_, larger) = sorted(sides, key=lambda side: sizes[side[1]])
                yield f"{indent}if {inputs[branches.inputs[node]]} {sign} {number(branches.cuts[node])}:"
                yield from lines(smaller, indent + INDENT)
                node = larger
            yield indent + _returned(leaves[node])

        return self._module(list(lines(0, "")))

    def _module(self, ending: list[str]) -> str:
        values = self.needed(ending)
        body = [*(f"{name} = {value}" for name, value in values.items()), *ending]
        readings = [own._asdict() for name, own in self.readings.items() if name in values]
        constants = {
            "COLUMNS": {fields.pop("column"): fields for fields in readings},
            "_PLAIN_PUNCTUATION": text._PLAIN_PUNCTUATION,
        }
        sets = {
            "GAPS": markers.GAPS,
            "NUMERIC_GAPS": markers.NUMERIC_GAPS,
            "SHAPED_AS_CODES": markers.SHAPED_AS_CODES.tolist(),
        }
        return "\n".join(
            [
                OPENING,
                *self.heading,
                *([f"CLASSES = {list(self.labels)!r}"] if self.labels else []),
                "",
                PREDICT + PREDICT_PROBA * bool(self.labels),
                "def answer(row):",
                f'{INDENT}"""The prediction, then any probabilities."""',
                *(INDENT + line for line in body),
                "\n\n# The rest reads the cells as they were read in training.\n",
                *(f"{name} = {_shown(value)}" for name, value in constants.items()),
                *(f"{name} = set({_shown(sorted(members))})" for name, members in sets.items()),
                f"_SIMPLE_NUMBER = re.compile({text._SIMPLE_NUMBER.pattern!r})\n",
                *(f"\n{inspect.getsource(function)}" for function in COPIED),
            ]
        )


def _bracketed(value: str) -> str:
    return f"({value})" if " if " in value else value


def _returned(answer: Answer) -> str:
    return f"return [{', '.join([answer.prediction, *answer.probabilities])}]"


def _shown(value: object) -> str:
    return pprint.pformat(value, indent=1, width=100, compact=True, sort_dicts=False)

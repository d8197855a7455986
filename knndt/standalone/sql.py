"""A model as one SQL query on a table called `new_rows`."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from knndt.data.values.markers import GAPS, NUMERIC_GAPS, SHAPED_AS_CODES
from knndt.errors import UserError
from knndt.models.formulas import Branches
from knndt.standalone.program import NAME, Answer, Program, number
from knndt.standalone.reading import CategoryReading, NumberReading

TABLE = "new_rows"
PLAIN_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
REMARKS = [
    f"It scores the table or view {TABLE}. A row with a cell that it cannot read gets NULL.",
    "MATERIALIZED has each stage computed once. Remove that word if your database refuses it.",
]
NEXT = "\n      "


class SqlProgram(Program):
    COMMENT, EQUALS, EXP, LOG = "-- {}", "=", "EXP", "LN"

    def __init__(
        self, heading: Sequence[str], labels: Sequence[Any], classes: Sequence[str], keep: Sequence[str] = ()
    ) -> None:
        """The columns in `keep` are carried along."""
        super().__init__([*heading, *REMARKS], labels, classes)
        self.cells: dict[str, str] = {}  # from the table itself, so whatever they hold names no value
        self.faults: dict[str, str] = {}  # by a cell's name, the name of what is 1 where it cannot be read
        self.kept = {column: self._cell(f"kept {column}", _column(column)) for column in keep}

    def literal(self, value: Any) -> str:
        if isinstance(value, str):
            return _quoted(value, "'")
        return str(value).upper() if isinstance(value, bool) else repr(value)

    def choice(self, cases: Sequence[tuple[str, str]], otherwise: str) -> str:
        gap = NEXT if len(cases) > 2 else " "
        whens = "".join(f"{gap}WHEN {test} THEN {value}" for test, value in cases)
        return f"CASE{whens}{gap}ELSE {otherwise} END" if cases else otherwise

    def largest(self, names: Sequence[str]) -> str:
        if len(names) == 1:
            return names[0]
        first, second = self.largest(names[: len(names) // 2]), self.largest(names[len(names) // 2 :])
        return self.let("larger", self.choice([(f"{first} >= {second}", first)], second))

    def is_gap(self, name: str) -> str:
        return f"{name} IS NULL"

    def read(self, reading: NumberReading | CategoryReading) -> str:
        # Through text, since a column may be of any type, and SQLite would cast a word to 0.
        column = reading.column
        cell = self._cell(f"cell {column}", f"TRIM(REPLACE(CAST({_column(column)} AS VARCHAR), '  ', ' '))")
        readable: str | None
        if isinstance(reading, NumberReading):
            name, readable = self._number(cell, reading)
        else:
            name, readable = self._category(cell, reading)
        if readable:
            self.faults[name] = self.let(f"unread {column}", self.choice([(readable, "0")], "1"))
        return name

    def _cell(self, words: str, expression: str) -> str:
        name = self.let(words, "")
        self.cells[name] = expression
        return name

    def _plain_number(self, cell: str, words: str, percentages: bool = False) -> str:
        """NULL unless the cell is a number."""
        digits = f"RTRIM({cell}, '%')" if percentages else cell
        shaped = (
            f"LTRIM({digits}, '+-.0123456789eE') = '' AND LTRIM({digits}, '+-.eE') <> '' "
            f"AND LOWER({cell}) NOT LIKE 'e%' AND {cell} NOT LIKE '%.%.%' "
            f"AND REPLACE(LOWER({cell}), 'e-', 'e') NOT LIKE '_%-%'"
        )
        cases = [(f"{shaped} AND {digits} <> {cell}", _double(f"{digits} || 'e-2'"))] * percentages
        return self.let(f"number {words}", self.choice([*cases, (shaped, _double(cell))], "NULL"))

    def _number(self, cell: str, reading: NumberReading) -> tuple[str, str]:
        value, lowered = self._plain_number(cell, reading.column, reading.percentages), f"LOWER({cell})"
        cases = self._lookups(lowered, reading.words)
        cases += [(f"{value} IN ({', '.join(map(number, reading.codes))})", "NULL")] * bool(reading.codes)
        ends = zip(("<=", ">="), reading.usual, strict=True)
        if beyond := " OR ".join(f"{value} {sign} {number(end)}" for sign, end in ends if math.isfinite(end)):
            cases.append((f"({beyond}) AND {value} IN (SELECT code FROM codes_for_gaps)", "NULL"))
        readable = (
            f"{cell} IS NULL OR {value} IS NOT NULL OR {lowered} IN ({self._listed(reading.words)}) "
            f"OR {lowered} IN (SELECT word FROM gaps_among_numbers)"
        )
        name = self.let(f"read {reading.column}", self.choice(cases, value))
        if math.isfinite(largest := reading.largest_plain):
            in_unit = f"{name} IS NULL OR ABS({name}) <= {number(largest)} OR RTRIM({cell}, '%') <> {cell}"
            readable = f"({readable}) AND ({in_unit})"
        return name, readable

    def _category(self, cell: str, reading: CategoryReading) -> tuple[str, str | None]:
        numbers = {float(key): code for key, code in reading.keys.items() if PLAIN_NUMBER.fullmatch(key)}
        words = {key: code for key, code in reading.keys.items() if not PLAIN_NUMBER.fullmatch(key)}
        cases = [
            (f"{cell} IS NULL", _code(reading.absent)),
            *self._lookups(cell, reading.spellings),
            *self._lookups(f"RTRIM(LOWER({cell}), '.')", words),
            *(self._lookups(self._plain_number(cell, reading.column), numbers) if numbers else []),
            (f"LOWER({cell}) IN (SELECT word FROM gaps)", _code(reading.gap)),
        ]
        name = self.let(f"read {reading.column}", self.choice(cases, str(reading.unseen or 0)))
        return name, f"{name} IS NULL OR {name} > 0" if reading.unseen is None else None

    def _lookups(self, expression: str, table: Mapping[Any, Any]) -> list[tuple[str, str]]:
        by_code = defaultdict(list)
        for key, code in table.items():
            by_code[code].append(key)
        return [(f"{expression} IN ({self._listed(keys)})", _code(code)) for code, keys in by_code.items()]

    def _listed(self, values: Iterable[Any]) -> str:
        return ", ".join(map(self.literal, values))

    def text_of_branches(self, branches: Branches, inputs: Sequence[str], leaves: dict[int, Answer]) -> str:
        """A line per leaf, since databases allow few levels of CASE."""
        tests: dict[int, list[str]] = {0: []}
        for node, place in enumerate(branches.inputs.tolist()):
            for sign, side in (("<=", branches.lower), (">", branches.upper)) if place >= 0 else ():
                tests[side[node]] = [*tests[node], f"{inputs[place]} {sign} {number(branches.cuts[node])}"]
        *others, last = leaves
        leaf = self.let(
            "leaf", self.choice([(" AND ".join(tests[own]), str(own)) for own in others], str(last))
        )
        prediction, *shares = (
            self.choice(
                [(f"{leaf} = {own}", value) for own, value in zip(others, values, strict=False)], values[-1]
            )
            for values in zip(*([own.prediction, *own.probabilities] for own in leaves.values()), strict=True)
        )
        return self.text(Answer(prediction, shares))

    def text(self, answer: Answer) -> str:
        names = ["prediction", *(f"probability_{name}" for name in self.classes)]
        prediction = answer.prediction if self.labels else _double(answer.prediction)
        outputs = [prediction, *map(_double, answer.probabilities)]
        if faults := [self.faults[name] for name in self.needed(outputs) if name in self.faults]:
            unread = self.let("unread", self.weighted_sum(0, [1] * len(faults), faults))
            outputs = [self.choice([(f"{unread} > 0", "NULL")], output) for output in outputs]
        kept = {f"{column}_input" if column in names else column: own for column, own in self.kept.items()}
        final = kept | dict(zip(names, outputs, strict=True))
        stages = self._stages(list(final.values()))
        tables = [
            f"gaps (word) AS (VALUES {self._rows(GAPS)})",
            f"gaps_among_numbers (word) AS (VALUES {self._rows(NUMERIC_GAPS)})",
            f"codes_for_gaps (code) AS (VALUES {self._rows(SHAPED_AS_CODES.tolist())})",
        ]
        for place, columns in enumerate(stages):
            source = f"stage{place - 1}" if place else TABLE
            tables.append(f"stage{place} AS MATERIALIZED (\n  SELECT\n{_lines(columns)}\n  FROM {source}\n)")
        selected = _lines(f"{value} AS {_quoted(name)}" for name, value in final.items())
        query = ["WITH", ",\n".join(tables), "SELECT", selected, f"FROM stage{len(stages) - 1};"]
        return "\n".join([*self.heading, *query, ""])

    def _rows(self, values: Iterable[Any]) -> str:
        return ", ".join(f"({self.literal(value)})" for value in sorted(values))

    def _stages(self, outputs: list[str]) -> list[list[str]]:
        """A query can use only the names of the one before it, so each passes on what later ones need."""
        values = self.needed(outputs)
        made: dict[str, int] = {}
        last_used: dict[str, int] = {}
        for name, value in values.items():
            sources = made.keys() & set(NAME.findall(value))
            made[name] = max((made[source] + 1 for source in sources), default=0)
            last_used |= {source: max(made[name], last_used.get(source, 0)) for source in sources}
        count = max(made.values(), default=0) + 1
        last_used |= dict.fromkeys(NAME.findall(" ".join(outputs)), count)
        return [
            [
                f"{self.cells.get(name, value)} AS {name}" if made[name] == stage else name
                for name, value in values.items()
                if made[name] <= stage < last_used.get(name, 0)
            ]
            or ["1 AS one"]  # a model may need no column
            for stage in range(count)
        ]


def _quoted(text: str, mark: str = '"') -> str:
    if "\0" in text:
        raise UserError(f"SQL cannot hold the character NUL, which is in {text!r}. Use --format python.")
    return mark + text.replace(mark, mark * 2) + mark


def _column(name: str) -> str:
    """Without the table's name, SQLite would take a column that is missing for a piece of text."""
    return f"{TABLE}.{_quoted(name)}"


def _double(expression: str) -> str:
    return f"CAST({expression} AS DOUBLE PRECISION)"


def _code(code: float | None) -> str:
    return "NULL" if code is None else str(code)


def _lines(columns: Iterable[str]) -> str:
    return ",\n".join(f"    {column}" for column in columns)

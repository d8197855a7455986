"""A calculation as named expressions. Arithmetic and comparisons read the same in every language here."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from knndt.models.formulas import Branches
from knndt.standalone.reading import CategoryReading, NumberReading

NAME = re.compile(r"\b[a-z][a-z0-9_]*_[0-9]+\b")
LONGEST_STEM = 30
TERMS_PER_BRACKET = 30  # a parser refuses a sum of a thousand terms in a row


class Answer(NamedTuple):
    """Expressions for the prediction, and for each class's probability."""

    prediction: str
    probabilities: Sequence[str] = ()


class Program:
    """A user's text enters it only through `literal` and `_read`, which quote it."""

    COMMENT: str
    EQUALS: str
    EXP: str
    LOG: str

    def __init__(self, heading: Sequence[str], labels: Sequence[Any], classes: Sequence[str]) -> None:
        """`labels` are the classes as values, and `classes` as names. Regression has neither."""
        self.heading = [self.COMMENT.format(line) for line in heading]
        self.labels, self.classes = labels, classes
        self.values: dict[str, str] = {}
        self.readings: dict[str, NumberReading | CategoryReading] = {}

    def let(self, words: str, expression: str) -> str:
        """Name an expression. The number at the end keeps the name apart from others, and from keywords."""
        stem = "_".join(re.findall("[a-z0-9]+", words.lower()))[:LONGEST_STEM].strip("_")
        name = f"{stem if stem[:1].isalpha() else 'x' + stem}_{len(self.values)}"
        self.values[name] = expression
        return name

    def needed(self, expressions: Sequence[str]) -> dict[str, str]:
        """The values that these depend on, in order. A column that none needs is not even read."""
        wanted = set(NAME.findall(" ".join(expressions)))
        for name in reversed(self.values):
            if name in wanted:
                wanted.update(NAME.findall(self.values[name]))
        return {name: value for name, value in self.values.items() if name in wanted}

    def weighted_sum(self, constant: float, weights: Sequence[float], names: Sequence[str]) -> str:
        terms = [f"{number(weight)} * {name}" for weight, name in zip(weights, names, strict=True) if weight]
        terms = [number(constant), *terms] if constant or not terms else terms
        while len(terms) > TERMS_PER_BRACKET:
            starts = range(0, len(terms), TERMS_PER_BRACKET)
            terms = [f"({' + '.join(terms[at : at + TERMS_PER_BRACKET])})" for at in starts]
        return " + ".join(terms)

    def clipped(self, name: str, low: float, high: float) -> str:
        ends = [(f"{name} {sign} {number(end)}", number(end)) for sign, end in (("<", low), (">", high))]
        return self.choice([(test, end) for test, end in ends if "inf" not in end], name)

    def literal(self, value: Any) -> str:
        raise NotImplementedError

    def choice(self, cases: Sequence[tuple[str, str]], otherwise: str) -> str:
        """The value of the first case whose condition holds."""
        raise NotImplementedError

    def largest(self, names: Sequence[str]) -> str:
        """A name for it."""
        raise NotImplementedError

    def read(self, reading: NumberReading | CategoryReading) -> str:
        """A name for a cell's number, which may be a gap, or for its category's code."""
        raise NotImplementedError

    def is_gap(self, name: str) -> str:
        raise NotImplementedError

    def text(self, answer: Answer) -> str:
        raise NotImplementedError

    def text_of_branches(self, branches: Branches, inputs: Sequence[str], leaves: dict[int, Answer]) -> str:
        raise NotImplementedError


def number(value: float) -> str:
    """In full, and in brackets if negative, since two minus signs begin a comment in SQL."""
    return f"({float(value)!r})" if value < 0 else repr(float(value) + 0.0)

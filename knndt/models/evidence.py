"""What an estimator can show for one answer, by having a method `paths` or `neighbourhoods`.

Both take rows and, for each, the column of the prediction to account for: a class's code, or 0 for a number.
"""

from typing import NamedTuple

import numpy as np


class Turn(NamedTuple):
    """A question on the way to an answer."""

    input: int
    cut: float
    above: bool
    rows: int  # of training, that came this way
    value: float  # the answer, had the questions ended here


class Neighbourhood(NamedTuple):
    """The training rows behind an answer, which is `start` plus the sum of `pulls`.

    A pull is a weight times how far the outcome lies above what was expected of that neighbour. Weights can
    be negative, and then a probability below 0 has still to be cut off.
    """

    start: float
    points: np.ndarray
    rows: np.ndarray  # how many equal rows each point stands for
    distances: np.ndarray
    outcomes: np.ndarray  # class codes, or mean targets
    weights: np.ndarray
    pulls: np.ndarray

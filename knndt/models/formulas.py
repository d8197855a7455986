"""The forms in which an estimator's method `formula` can give its whole fit, to be written as code."""

from typing import NamedTuple

import numpy as np


class Branches(NamedTuple):
    """By node, from the root. A row goes to `lower` if its input is at most the cut, else to `upper`."""

    inputs: np.ndarray  # -1 for a leaf
    cuts: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    values: np.ndarray  # (nodes, classes); one column for regression


class Lines(NamedTuple):
    """One line is the prediction. Several are the classes' scores, and their softmax the probabilities."""

    slopes: np.ndarray
    intercepts: np.ndarray  # −∞ for a class that training lacked

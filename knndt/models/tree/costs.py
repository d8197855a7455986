"""What a split gains under each cost.

A cost scores a batch of candidate splits of one node, so that its loops vectorise. A gain is the fall in
rows × cost. To add a cost, write its function and list it in `_BUILT_IN`.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba import njit, typeof, types
from numba.core.errors import NumbaError
from numba.extending import register_jitable

from knndt.errors import UserError
from knndt.kernels import kernel
from knndt.models.extensions import is_reference, resolve
from knndt.models.fingerprint import code_fingerprint

# Kernels work in arrays that Python allocates, so they can go without reference counts. Inlining matters
# because a call copies every field of the tuples that it is passed.
KERNEL: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "forceinline": True}
# The most candidates in a batch: they fit the fastest cache, and the classes' lines do not collide in it.
BATCH = 136


class Candidates(NamedTuple):
    """Up to `BATCH` splits of one node, each told by one of its sides. Regression has a single class."""

    present: np.ndarray  # the codes of the node's classes; "class" below means a place in this list
    totals: np.ndarray  # per class: the node's rows, or the sum of its targets
    sides: np.ndarray  # (classes, candidates): the same for the side
    sizes: np.ndarray  # the side's rows
    gains: np.ndarray  # written by the cost
    tiebreaks: np.ndarray  # zeros, unless the cost writes a second gain that settles ties in the first
    x_log_x: np.ndarray  # of every possible count, in bits


def empty_candidates(n_classes: int, x_log_x: np.ndarray) -> Candidates:
    return Candidates(
        present=np.zeros(n_classes, np.uint32),
        totals=np.empty(n_classes, np.int64),
        sides=np.empty((n_classes, BATCH), np.int64),
        sizes=np.empty(BATCH, np.int64),
        gains=np.empty(BATCH),
        tiebreaks=np.zeros(BATCH),
        x_log_x=x_log_x,
    )


# Takes the candidates, how many there are, and the node's numbers of classes and of rows. Returns the
# node's own rows × cost, where the class counts tell it.
Cost = Callable[[Candidates, int, int, int], float]
CANDIDATES = typeof(empty_candidates(1, np.zeros(1)))
COST = types.float64(CANDIDATES, types.int64, types.int64, types.int64)


@register_jitable(**KERNEL)
def _between_sides(batch: Candidates, count: int, classes: int, rows: int, out: np.ndarray) -> None:
    """The sum of squares between the two sides, over all classes."""
    for j in range(count):
        out[j] = 0.0
    for k in range(classes):
        side, total = batch.sides[k], float(batch.totals[k])
        for j in range(count):
            excess = float(side[j]) * rows - float(batch.sizes[j]) * total
            out[j] += excess * excess
    for j in range(count):
        size = float(batch.sizes[j])
        out[j] /= size * (rows - size) * rows


def gini(batch: Candidates, count: int, classes: int, rows: int) -> float:
    """1 − Σ p²"""
    _between_sides(batch, count, classes, rows, batch.gains)
    squares = 0
    for k in range(classes):
        squares += batch.totals[k] * batch.totals[k]
    return rows - squares / rows


def entropy(batch: Candidates, count: int, classes: int, rows: int) -> float:
    """−Σ p log₂ p"""
    table, gains = batch.x_log_x, batch.gains
    whole = table[rows]
    for k in range(classes):
        whole -= table[batch.totals[k]]
    # Unsigned indices spare the test for negative ones.
    for j in range(count):
        gains[j] = whole - table[np.uint64(batch.sizes[j])] - table[np.uint64(rows - batch.sizes[j])]
    for k in range(classes):
        side, total = batch.sides[k], batch.totals[k]
        for j in range(count):
            gains[j] += table[np.uint64(side[j])] + table[np.uint64(total - side[j])]
    return whole


def misclassification(batch: Candidates, count: int, classes: int, rows: int) -> float:
    """1 − max p. Most splits gain nothing, so Gini settles ties: else the tree peels off a row a level."""
    most_here, most_there, most = batch.gains, batch.tiebreaks, 0
    for j in range(count):
        most_here[j] = most_there[j] = 0.0
    for k in range(classes):
        side, total = batch.sides[k], batch.totals[k]
        most = total if total > most else most
        for j in range(count):
            here, there = float(side[j]), float(total - side[j])
            most_here[j] = here if here > most_here[j] else most_here[j]
            most_there[j] = there if there > most_there[j] else most_there[j]
    for j in range(count):
        batch.gains[j] = most_here[j] + most_there[j] - most
    _between_sides(batch, count, classes, rows, batch.tiebreaks)
    return float(rows - most)


_BUILT_IN: dict[str, Cost] = {"misclassification": misclassification, "entropy": entropy, "gini": gini}
CLASSIFICATION_COSTS = tuple(_BUILT_IN)
REGRESSION_COSTS = ("squared_error",)


def compiled_cost(name: str) -> Cost:
    """The kernel of a built-in cost, or of `module:attribute`."""
    if is_reference(name):
        return _own_cost(name, code_fingerprint(name))
    # Gini is the squared error of class indicators, so the same sums give both gains.
    return _built_in_cost("gini" if name in REGRESSION_COSTS else name)


@cache
def _built_in_cost(name: str) -> Cost:
    return kernel(COST, **KERNEL)(_BUILT_IN[name])


@cache
def _own_cost(reference: str, version: str) -> Cost:
    """Compiled once for each `version` of the user's code."""
    impurity = _compiled_impurity(reference)
    complaint = f"The cost '{reference}' must give a finite number of 0 or more, also where a share is 0."

    @njit
    def weighted(shares: np.ndarray, rows: int) -> float:
        value = impurity(shares)
        if not -1e-9 < value < np.inf:
            raise UserError(complaint)
        return rows * value

    def cost(batch: Candidates, count: int, classes: int, rows: int) -> float:
        here, there = np.zeros(len(batch.totals)), np.zeros(len(batch.totals))
        for k in range(classes):
            here[batch.present[k]] = batch.totals[k] / rows
        whole = weighted(here, rows)
        for j in range(count):
            size = batch.sizes[j]
            here[:] = there[:] = 0.0  # the user's function may have written to them
            for k in range(classes):
                here[batch.present[k]] = batch.sides[k, j] / size
                there[batch.present[k]] = (batch.totals[k] - batch.sides[k, j]) / (rows - size)
            batch.gains[j] = whole - weighted(here, size) - weighted(there, rows - size)
        return whole

    return njit(COST)(cost)


def _compiled_impurity(reference: str) -> Callable[[np.ndarray], float]:
    function = resolve(reference)
    try:
        signature = types.float64(types.float64[::1])
        return njit(signature, boundscheck=True, error_model="numpy")(getattr(function, "py_func", function))
    except (NumbaError, TypeError) as error:
        cause = next((line for line in str(error).splitlines() if not line.startswith("Failed in")), "")
        raise UserError(
            f"Numba cannot compile the cost '{reference}': {cause}\n"
            "Write it as a function from an array of class shares to a number, with NumPy and math alone."
        ) from error

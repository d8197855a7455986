"""What a split gains under each cost.

A cost scores a batch of candidate splits of one node, so that its loops vectorise. A gain is the fall in
rows × cost. To add a cost, write its function and list it in `_BUILT_IN`.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba import njit, typeof, types
from numba.core import cgutils
from numba.core.errors import NumbaError

from knndt.errors import UserError
from knndt.kernels import BORROWING, inlined, intrinsic, kernel
from knndt.models.extensions import is_reference, resolve
from knndt.models.fingerprint import code_fingerprint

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


# A cost takes the candidates, how many there are, and the node's numbers of classes and of rows. It returns
# the node's own rows × cost, where the class counts tell it.
COST = types.float64(typeof(empty_candidates(1, np.zeros(1))), types.int64, types.int64, types.int64)


class CompiledCost(NamedTuple):
    address: int
    function: Any  # which owns the code there


@intrinsic
def call_cost(typing: Any, address: Any, batch: Any, count: Any, classes: Any, rows: Any) -> Any:
    """Numba can pass a kernel to another, but takes as long to do so as a small tree takes to grow."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        convention, kinds = context.call_conv, (COST.return_type, COST.args)
        function = builder.inttoptr(arguments[0], convention.get_function_type(*kinds).as_pointer())
        status, value = convention.call_function(builder, function, *kinds, arguments[1:])
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return value

    return types.float64(types.int64, *COST.args), build


@inlined
def _between_sides(batch: Candidates, count: int, classes: int, rows: int, out: np.ndarray) -> None:
    """The sum of squares between the two sides, over all classes.

    Most processors convert only 32-bit integers to floats in bulk, so wider ones go in two halves.
    """
    for j in range(count):
        out[j] = 0.0
    for k in range(1 if classes == 2 else classes):  # two classes have the same square
        side, total = batch.sides[k], float(batch.totals[k])
        for j in range(count):
            amount = float(np.int32(side[j]))
            if classes == 1:
                amount += float(np.int32(side[j] + 2**31 >> 32)) * 2.0**32
            excess = amount * rows - float(np.int32(batch.sizes[j])) * total
            out[j] += excess * excess
    copies = 2.0 if classes == 2 else 1.0
    for j in range(count):
        size = float(np.int32(batch.sizes[j]))
        out[j] = copies * out[j] / (size * (rows - size) * rows)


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
            here, there = float(np.int32(side[j])), float(np.int32(total - side[j]))
            most_here[j] = here if here > most_here[j] else most_here[j]
            most_there[j] = there if there > most_there[j] else most_there[j]
    for j in range(count):
        batch.gains[j] = most_here[j] + most_there[j] - most
    _between_sides(batch, count, classes, rows, batch.tiebreaks)
    return float(rows - most)


_BUILT_IN = {"misclassification": misclassification, "entropy": entropy, "gini": gini}
CLASSIFICATION_COSTS = tuple(_BUILT_IN)
REGRESSION_COSTS = ("squared_error",)


def compiled_cost(name: str) -> CompiledCost:
    """The kernel of a built-in cost, or of `module:attribute`."""
    if is_reference(name):
        return _own_cost(name, code_fingerprint(name))
    # Gini is the squared error of class indicators, so the same sums give both gains.
    return _built_in_cost("gini" if name in REGRESSION_COSTS else name)


@cache
def _built_in_cost(name: str) -> CompiledCost:
    return _located(kernel(COST, no_cpython_wrapper=True, **BORROWING)(_BUILT_IN[name]))


@cache
def _own_cost(reference: str, version: str) -> CompiledCost:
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

    return _located(njit(COST)(cost))


def _located(function: Any) -> CompiledCost:
    [compiled] = function.overloads.values()
    return CompiledCost(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name), function)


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

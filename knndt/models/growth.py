"""Grow a tree, depth first, keeping at every node what a shallower tree would predict there."""

import math
import threading
from typing import NamedTuple

import numpy as np
from numba import njit, typeof, types
from numba.extending import register_jitable

from knndt.models.base import TrainingRows
from knndt.models.costs import COST, KERNEL, Candidates, Cost, compiled_cost, empty_candidates
from knndt.models.extensions import is_reference
from knndt.models.tree_columns import ROW, Columns, arrange, read_only
from knndt.models.tree_splits import BATCH, Node, Scratch, best_split, is_constant

# What rounding can add to a gain, as a share of the largest gain possible.
ROUNDING = 1e-13
# The columns of the table of links, and of the table of measures.
FEATURE, RIGHT, DEPTH, ROWS = range(4)
THRESHOLD, BELOW, ABOVE, GAIN, NODE_COST = range(5)
_COMPILING = threading.Lock()


class Nodes(NamedTuple):
    """A line per node. A left child follows its parent; a leaf's feature is -1."""

    links: np.ndarray
    measures: np.ndarray  # BELOW and ABOVE are the training values on either side of the threshold
    values: np.ndarray  # the class shares, or the mean


class Rules(NamedTuple):
    max_depth: int
    min_split: int
    min_leaf: int
    min_gain: float
    concave: bool  # whether the cost is known to be


class Targets(NamedTuple):
    y: np.ndarray  # float64, also for classes
    is_regression: bool
    precision: float  # the relative error that storing a target may have left in it


class Moves(NamedTuple):
    pending: np.ndarray  # a line per node that waits: its start, rows, depth, and the parent it is right of
    goes_left: np.ndarray
    spare: np.ndarray


def grow(
    rows: TrainingRows, cost: str, max_depth: int, min_split: int, min_leaf: int, min_gain: float
) -> Nodes:
    columns = rows.derived(arrange)
    n_rows, n_bins, width = len(rows.y), len(columns.cuts), max(rows.n_classes, 1)
    max_depth, min_leaf = min(max_depth, n_rows), min(min_leaf, n_rows)
    n_nodes = 2 * min(n_rows // min_leaf, 2 ** min(max_depth, 32))
    nodes = Nodes(np.empty((n_nodes, 4), np.int64), np.empty((n_nodes, 5)), np.empty((n_nodes, width)))
    # An odd length keeps the classes' lines out of each other's cache sets.
    capacity = max(n_rows + BATCH, n_bins) | 1
    scratch = Scratch(
        amounts=np.empty(n_rows, np.int64),
        histogram=np.empty((width + 1, n_bins + 1), np.int64),
        running=np.empty(width, np.int64),
        sources=np.empty(capacity, np.uint32),
    )
    arguments = (
        read_only(rows.X),
        rows.derived(_targets),
        Columns(columns.entries.copy(), *columns[1:]),
        Rules(max_depth, max(min_split, 2 * min_leaf), min_leaf, min_gain, not is_reference(cost)),
        empty_candidates(width, capacity, rows.derived(_x_log_x)),
        scratch,
        Moves(np.empty((max_depth + 2, 4), np.int64), np.empty(n_rows, np.uint8), np.empty(n_rows, np.int64)),
        nodes,
    )
    with _COMPILING:
        if not _grow.overloads:
            # Known by its signature alone, any cost is served by one kernel from the disk cache.
            _grow.compile((types.FunctionType(COST), *map(typeof, arguments)))
            _grow.disable_compile()
    n_grown = _grow(compiled_cost(cost), *arguments)
    return Nodes(*(table[:n_grown].copy() for table in nodes))


def _targets(rows: TrainingRows) -> Targets:
    y = rows.y.astype(np.float64)
    is_exact = rows.n_classes > 0 or bool((y == np.rint(y)).all())
    return Targets(y, rows.n_classes == 0, 0.0 if is_exact else 2.0**-52)


def _x_log_x(rows: TrainingRows) -> np.ndarray:
    counts = np.arange(len(rows.y) + 1.0)
    counts[1:] *= np.log2(counts[1:])
    return counts


@register_jitable(**KERNEL)
def _tally_classes(
    members: np.ndarray, y: np.ndarray, batch: Candidates, amounts: np.ndarray, shares: np.ndarray
) -> int:
    """Fill in the node's totals, amounts and shares. Returns how many classes it has."""
    totals, classes = batch.totals, 0
    for label in range(len(totals)):
        totals[label] = 0
    for i in range(len(members)):
        row = members[i] & ROW
        amounts[row] = y[row]
        totals[np.uint64(amounts[row])] += 1
    for label in range(len(totals)):
        shares[label] = totals[label] / len(members)
        batch.present[classes] = label
        classes += totals[label] > 0
    if classes == 2:
        for i in range(len(members)):
            amounts[members[i] & ROW] = amounts[members[i] & ROW] == batch.present[0]
    return classes


@register_jitable(**KERNEL)
def _tally_targets(
    members: np.ndarray, targets: Targets, batch: Candidates, amounts: np.ndarray, mean: np.ndarray
) -> tuple[float, float, float]:
    """Fill in the node's total, amounts and mean. Returns its cost, their noise, and an amount's unit.

    Amounts are the centred targets in fixed point, as fine as 63 bits allow. Their sums are exact, so neither
    the order of the rows nor a large offset can change them.
    """
    y, rows, low, high = targets.y, len(members), np.inf, -np.inf
    for i in range(rows):
        value = y[members[i] & ROW]
        low, high = value if value < low else low, value if value > high else high
    if low == high:
        mean[0] = low
        return 0.0, 0.0, 1.0
    exponent = math.frexp((high - low) * rows)[1] - 62
    unit = math.ldexp(1.0, exponent if exponent > -1022 else -1022)
    scale, total = 1.0 / unit, 0
    for i in range(rows):
        row = members[i] & ROW
        amounts[row] = (y[row] - low) * scale
        total += amounts[row]
    centre, squares = total // rows, 0.0
    for i in range(rows):
        row = members[i] & ROW
        amounts[row] -= centre
        squares += float(amounts[row]) * float(amounts[row])
    batch.totals[0] = total - centre * rows
    mean[0] = low + total / rows * unit
    # 1e9 + 0.1 is stored with an error that moves gains too. The cap keeps real differences apart.
    stored = 4 * targets.precision * (high if high > -low else -low) * scale * math.sqrt(squares)
    cap = 1e-3 * squares / rows
    return squares, ROUNDING * squares + (stored if stored < cap else cap), unit


@register_jitable(**KERNEL)
def _mark_sides(
    values: np.ndarray, members: np.ndarray, cut: float, goes_left: np.ndarray, measures: np.ndarray
) -> int:
    """Mark the rows whose value is at most `cut`, and record the threshold. Returns how many they are."""
    below, above, n_left = -np.inf, np.inf, 0
    for i in range(len(members)):
        row = members[i] & ROW
        value = values[row]
        goes_left[row] = value <= cut
        n_left += value <= cut
        left, right = value if value <= cut else -np.inf, np.inf if value <= cut else value
        below, above = left if left > below else below, right if right < above else above
    middle = below / 2 + above / 2
    # Between adjacent floats the midpoint may round up.
    measures[THRESHOLD] = middle if below <= middle < above else below
    measures[BELOW], measures[ABOVE] = below, above
    return n_left


@register_jitable(**KERNEL)
def _partition(column: np.ndarray, goes_left: np.ndarray, spare: np.ndarray) -> None:
    """Move the marked rows to the front, keeping the order on both sides."""
    n_left = 0
    for i in range(len(column)):
        entry = column[i]
        column[np.uint64(n_left)] = spare[np.uint64(i - n_left)] = entry
        n_left += goes_left[entry & ROW]
    for i in range(len(column) - n_left):
        column[np.uint64(n_left + i)] = spare[i]


@register_jitable(**KERNEL)
def _put(line: np.ndarray, first: int, second: int, third: int, fourth: int) -> None:
    line[0], line[1], line[2], line[3] = first, second, third, fourth


@njit(cache=True, nogil=True, **KERNEL)
def _grow(
    cost: Cost,
    X: np.ndarray,
    targets: Targets,
    columns: Columns,
    rules: Rules,
    batch: Candidates,
    scratch: Scratch,
    moves: Moves,
    nodes: Nodes,
) -> int:
    """Fill `nodes`, and return how many there are."""
    entries, pending, none = columns.entries, moves.pending, np.int64(-1)
    _put(pending[0], np.int64(0), len(X), np.int64(0), none)
    waiting, index = 1, -1
    while waiting:
        waiting, index = waiting - 1, index + 1
        start, rows, depth = pending[waiting, 0], pending[waiting, 1], pending[waiting, 2]
        if pending[waiting, 3] != none:
            nodes.links[pending[waiting, 3], RIGHT] = index
        members, measures = entries[len(entries) - 1, start : start + rows], nodes.measures[index]
        if targets.is_regression:
            total, noise, unit = _tally_targets(members, targets, batch, scratch.amounts, nodes.values[index])
            classes, is_pure = 1, total == 0
        else:
            classes = _tally_classes(members, targets.y, batch, scratch.amounts, nodes.values[index])
            total, unit, is_pure = cost(batch, np.int64(0), classes, rows), 1.0, classes == 1
            noise = ROUNDING * (total if total > rows else rows)
        _put(nodes.links[index], none, none, depth, rows)
        measures[THRESHOLD] = measures[BELOW] = measures[ABOVE] = measures[GAIN] = 0.0
        measures[NODE_COST] = total / rows * unit * unit
        if is_pure or depth >= rules.max_depth or rows < rules.min_split:
            continue

        node = Node(start, rows, classes, total, noise)
        split = best_split(cost, columns, batch, scratch, node, rules.min_leaf, rules.concave)
        # Rounded up, so that a gain of exactly `min_gain` is enough.
        gain = (split.gain + noise) / len(X) * unit * unit
        if split.feature < 0 or gain < rules.min_gain:
            continue
        nodes.links[index, FEATURE], measures[GAIN] = split.feature, gain
        values, line = X[:, split.feature], split.source - len(columns.cuts)
        cut = columns.cuts[split.source] if line < 0 else values[entries[line, start + split.size - 1] & ROW]
        n_left = _mark_sides(values, members, cut, moves.goes_left, measures)
        ends_here = depth + 1 == rules.max_depth or max(n_left, rows - n_left) < rules.min_split
        for line in range(len(entries) - 1 if ends_here else 0, len(entries)):
            column = entries[line, start : start + rows]
            if not is_constant(column):  # it stays so, and is never read again
                _partition(column, moves.goes_left, moves.spare)
        _put(pending[waiting], start + n_left, rows - n_left, depth + 1, index)
        _put(pending[waiting + 1], start, n_left, depth + 1, none)
        waiting += 2
    return index + 1

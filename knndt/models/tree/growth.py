"""Grow a tree, depth first, keeping at every node what a shallower tree would predict there.

`tree_columns` arranges the table, `tree_tally` sums up a node, `tree_splits` finds its best split, and
`costs` says what best means. A node's rows are one stretch of every sorted column, which a split divides.
"""

import inspect
import threading
import zlib
from typing import Any, NamedTuple

import numpy as np
from numba import typeof, types
from numba.extending import register_jitable

from knndt.kernels import kernel
from knndt.models.base import TrainingRows, read_only
from knndt.models.extensions import is_reference
from knndt.models.tree import columns as tree_columns
from knndt.models.tree import costs
from knndt.models.tree import splits as tree_splits
from knndt.models.tree import tally as tree_tally
from knndt.models.tree.columns import ROW, Columns, arrange
from knndt.models.tree.costs import COST, KERNEL, Candidates, Cost, compiled_cost, empty_candidates
from knndt.models.tree.splits import Listing, best_split, empty_listing, is_constant
from knndt.models.tree.tally import Tally, Targets, empty_tally, tally_classes, tally_targets

# The columns of the table of links, and of the table of measures. Saved models depend on them.
FEATURE, RIGHT, DEPTH, ROWS = range(4)
THRESHOLD, BELOW, ABOVE, GAIN, NODE_COST = range(5)
NONE = -1
_COMPILING = threading.Lock()
_compiled: list[Any] = []


class Nodes(NamedTuple):
    """A line per node. A left child follows its parent; a leaf's feature is -1."""

    links: np.ndarray
    measures: np.ndarray  # BELOW and ABOVE are the training values on either side of the threshold
    values: np.ndarray  # the class shares, or the mean


class Limits(NamedTuple):
    max_depth: int
    min_split: int
    min_leaf: int
    min_gain: float


class Moves(NamedTuple):
    pending: np.ndarray  # a line per node that waits: its start, rows, depth, and the parent it is right of
    goes_left: np.ndarray
    spare: np.ndarray


class Work(NamedTuple):
    concave: bool  # whether the cost is known to be
    limits: Limits
    X: np.ndarray
    targets: Targets
    columns: Columns
    tally: Tally
    listing: Listing
    batch: Candidates
    moves: Moves
    nodes: Nodes


def grow(rows: TrainingRows, cost: str, limits: Limits) -> Nodes:
    columns = rows.derived(arrange)
    n_rows, width = len(rows.y), max(rows.n_classes, 1)
    max_depth, min_leaf = min(limits.max_depth, n_rows), min(limits.min_leaf, n_rows)
    n_nodes = 2 * min(n_rows // min_leaf, 2 ** min(max_depth, 32))
    nodes = Nodes(np.empty((n_nodes, 4), np.int64), np.empty((n_nodes, 5)), np.empty((n_nodes, width)))
    tally = empty_tally(n_rows, width)
    work = Work(
        not is_reference(cost),
        Limits(max_depth, max(limits.min_split, 2 * min_leaf), min_leaf, limits.min_gain),
        read_only(rows.X),
        rows.derived(_targets),
        Columns(columns.entries.copy(), *columns[1:]),
        tally,
        empty_listing(n_rows, len(columns.cuts), len(tally.amounts)),
        empty_candidates(width, rows.derived(_x_log_x)),
        Moves(np.empty((max_depth + 2, 4), np.int64), np.empty(n_rows, np.uint8), np.empty(n_rows, np.int64)),
        nodes,
    )
    n_grown = _kernel(work)(compiled_cost(cost), work)
    return Nodes(*(table[:n_grown].copy() for table in nodes))


def _kernel(example: Work) -> Any:
    """`_grow`, compiled once. It knows a cost by its signature alone, so one cached kernel serves all."""
    with _COMPILING:
        if not _compiled:
            inlined = "".join(map(inspect.getsource, (costs, tree_columns, tree_splits, tree_tally)))
            checksum = zlib.crc32(inlined.encode())

            def grow_tree(cost: Cost, work: Work) -> int:
                _ = checksum  # Numba's cache notices changes to this file and to a closure, not to imports
                return _grow(cost, work)

            signature = (types.FunctionType(COST), typeof(example))
            _compiled.append(kernel(signature, **KERNEL)(grow_tree))
    return _compiled[0]


def _targets(rows: TrainingRows) -> Targets:
    y = rows.y.astype(np.float64)
    is_exact = rows.n_classes > 0 or bool((y == np.rint(y)).all())
    return Targets(y, rows.n_classes == 0, 0.0 if is_exact else 2.0**-52)


def _x_log_x(rows: TrainingRows) -> np.ndarray:
    counts = np.arange(len(rows.y) + 1.0)
    counts[1:] *= np.log2(counts[1:])
    return counts


@register_jitable(**KERNEL)
def _grow(cost: Cost, work: Work) -> int:
    """Fill the nodes, and return how many there are."""
    concave, limits, X, targets, columns, tally, listing, batch, moves, nodes = work
    entries, pending = columns.entries, moves.pending
    _put(pending[0], 0, len(X), 0, NONE)
    waiting, index = 1, -1
    while waiting:
        waiting, index = waiting - 1, index + 1
        start, rows, depth = pending[waiting, 0], pending[waiting, 1], pending[waiting, 2]
        if pending[waiting, 3] != NONE:
            nodes.links[pending[waiting, 3], RIGHT] = index
        members, measures = entries[len(entries) - 1, start : start + rows], nodes.measures[index]
        if targets.is_regression:
            node = tally_targets(members, targets, batch, tally.amounts[0], nodes.values[index])
        else:
            node = tally_classes(members, targets.y, cost, batch, tally, nodes.values[index])
        _put(nodes.links[index], NONE, NONE, depth, rows)
        measures[THRESHOLD] = measures[BELOW] = measures[ABOVE] = measures[GAIN] = 0.0
        measures[NODE_COST] = node.cost / rows * node.unit * node.unit
        if node.is_pure or depth >= limits.max_depth or rows < limits.min_split:
            continue

        split = best_split(
            cost, targets.y, columns, tally, listing, batch, node, start, limits.min_leaf, concave
        )
        # Rounded up, so that a gain of exactly `min_gain` is enough.
        gain = (split.gain + node.noise) / len(X) * node.unit * node.unit
        if split.feature < 0 or gain < limits.min_gain:
            continue
        nodes.links[index, FEATURE], measures[GAIN] = split.feature, gain
        values, line = X[:, split.feature], split.source - len(columns.cuts)
        cut = columns.cuts[split.source] if line < 0 else values[entries[line, start + split.size - 1] & ROW]
        n_left = _divide(members, values, cut, moves, measures)
        if depth + 1 < limits.max_depth and max(n_left, rows - n_left) >= limits.min_split:
            for line in range(len(entries) - 1):
                column = entries[line, start : start + rows]
                if not is_constant(column):  # else it stays so, and its rows are never read again
                    _partition(column, moves.goes_left, moves.spare)
        _put(pending[waiting], start + n_left, rows - n_left, depth + 1, index)
        _put(pending[waiting + 1], start, n_left, depth + 1, NONE)
        waiting += 2
    return index + 1


@register_jitable(**KERNEL)
def _divide(members: np.ndarray, values: np.ndarray, cut: float, moves: Moves, measures: np.ndarray) -> int:
    """Mark and move to the front the rows with a value up to `cut`, and record the threshold."""
    for i in range(len(members)):
        moves.goes_left[members[i] & ROW] = values[members[i] & ROW] <= cut
    n_left = _partition(members, moves.goes_left, moves.spare)
    below, above = -np.inf, np.inf
    for i in range(n_left):
        value = values[members[i] & ROW]
        below = value if value > below else below
    for i in range(n_left, len(members)):
        value = values[members[np.uint64(i)] & ROW]
        above = value if value < above else above
    middle = below / 2 + above / 2
    # Between adjacent floats the midpoint may round up.
    measures[THRESHOLD] = middle if below <= middle < above else below
    measures[BELOW], measures[ABOVE] = below, above
    return n_left


@register_jitable(**KERNEL)
def _partition(column: np.ndarray, goes_left: np.ndarray, spare: np.ndarray) -> int:
    """Move the marked rows to the front, keeping the order on both sides. Returns how many they are."""
    n_left = 0
    for i in range(len(column)):
        entry = column[i]
        column[np.uint64(n_left)] = spare[np.uint64(i - n_left)] = entry
        n_left += goes_left[entry & ROW]
    for i in range(len(column) - n_left):
        column[np.uint64(n_left + i)] = spare[i]
    return n_left


@register_jitable(**KERNEL)
def _put(line: np.ndarray, first: int, second: int, third: int, fourth: int) -> None:
    line[0], line[1], line[2], line[3] = first, second, third, fourth

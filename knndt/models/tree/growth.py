"""Grow a tree, depth first, keeping at every node what a shallower tree would predict there.

`columns` arranges the table, `tally` sums up a node, `splits` finds its best split, and
`costs` says what best means. A node's rows are one stretch of every sorted column, which a split divides.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from knndt.kernels import BORROWING, inlined, kernel
from knndt.models.base import TrainingRows, read_only
from knndt.models.extensions import is_reference
from knndt.models.tree import columns as tree_columns
from knndt.models.tree import costs
from knndt.models.tree import splits as tree_splits
from knndt.models.tree import tally as tree_tally
from knndt.models.tree.columns import ROW, Columns, arrange, count_lowest
from knndt.models.tree.costs import Candidates, compiled_cost, empty_candidates
from knndt.models.tree.splits import Listing, best_split, empty_listing, is_constant
from knndt.models.tree.tally import (
    Layout,
    Tally,
    Targets,
    empty_tally,
    fill_amounts,
    lay_out_counters,
    tally_classes,
    tally_targets,
)

# The columns of the table of links, and of the table of measures. Saved models depend on them.
FEATURE, RIGHT, DEPTH, ROWS = range(4)
THRESHOLD, BELOW, ABOVE, GAIN, NODE_COST = range(5)
NONE = -1
# By side, right and then left: what puts a value out of the running for BELOW, and for ABOVE, with no branch.
BEYOND = np.array([[-np.inf, -0.0], [-0.0, np.inf]])
# On a small table, allocating takes as long as growing, and a search grows many trees of one size.
MOST_CELLS_KEPT = 2**14
_idle: dict[tuple[int, int, int, int, str], "Scratch"] = {}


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


class Scratch(NamedTuple):
    tally: Tally
    listing: Listing
    batch: Candidates
    moves: Moves
    nodes: Nodes


def grow(rows: TrainingRows, cost: str, limits: Limits) -> Nodes:
    entries, *bins = columns = rows.derived(arrange)
    n_rows, width, min_leaf = len(rows.y), max(rows.n_classes, 1), min(limits.min_leaf, len(rows.y))
    is_small = n_rows * width <= MOST_CELLS_KEPT
    most_leaves = n_rows if is_small else min(n_rows // min_leaf, 2 ** min(limits.max_depth, 32))
    size = n_rows, width, len(columns.cuts), most_leaves, cost
    scratch = _idle.pop(size, None) or _scratch(*size[:-1])
    n_nodes = _grow(
        compiled_cost(cost).address,
        not is_reference(cost),
        Limits(limits.max_depth, max(limits.min_split, 2 * min_leaf), min_leaf, limits.min_gain),
        read_only(rows.X),
        rows.derived(_targets),
        Columns(entries.copy(), *bins),
        *scratch,
    )
    links, measures, values = scratch.nodes
    nodes = Nodes(links[:n_nodes].copy(), measures[:n_nodes].copy(), values[:n_nodes].copy())
    if is_small:
        _idle.clear()
        _idle[size] = scratch
    return nodes


def _scratch(n_rows: int, width: int, n_bins: int, most_leaves: int) -> Scratch:
    tally, n_nodes = empty_tally(n_rows, width), 2 * most_leaves
    return Scratch(
        tally,
        empty_listing(n_rows, n_bins, len(tally.amounts)),
        empty_candidates(width, _x_log_x(n_rows.bit_length())),
        Moves(
            np.empty((most_leaves + 2, 4), np.int64), np.empty(n_rows, np.uint8), np.empty(n_rows, np.int64)
        ),
        Nodes(np.empty((n_nodes, 4), np.int64), np.empty((n_nodes, 5)), np.empty((n_nodes, width))),
    )


def _targets(rows: TrainingRows) -> Targets:
    y = rows.y.astype(np.float64)
    is_exact = rows.n_classes > 0 or bool((y == np.rint(y)).all())
    return Targets(y, rows.n_classes == 0, 0.0 if is_exact else 2.0**-52)


@lru_cache(maxsize=4)
def _x_log_x(bits: int) -> np.ndarray:
    counts = np.arange(2.0**bits)
    counts[1:] *= np.log2(counts[1:])
    return counts


@kernel(inlines=[costs, tree_columns, tree_splits, tree_tally], **BORROWING)
def _grow(
    cost: int,
    concave: bool,
    limits: Limits,
    X: np.ndarray,
    targets: Targets,
    columns: Columns,
    tally: Tally,
    listing: Listing,
    batch: Candidates,
    moves: Moves,
    nodes: Nodes,
) -> int:
    """Fill the nodes, and return how many there are. The cost, known by its address, may be `concave`."""
    entries, pending = columns.entries, moves.pending
    _put(pending[0], 0, len(X), 0, NONE)
    waiting, index = 1, -1
    layout, laid_out_until = Layout(0, 0, 0), 0
    # The sorted columns of the latest split are divided only when one of its children needs them.
    split_start = split_stop = n_left = 0
    while waiting:
        waiting, index = waiting - 1, index + 1
        start, rows, depth = pending[waiting, 0], pending[waiting, 1], pending[waiting, 2]
        if pending[waiting, 3] != NONE:
            nodes.links[pending[waiting, 3], RIGHT] = index
        members, measures = entries[len(entries) - 1, start : start + rows], nodes.measures[index]
        if targets.is_regression:
            node = tally_targets(members, targets, batch, tally, nodes.values[index])
        else:
            if start >= laid_out_until:
                layout = lay_out_counters(members, targets.y, tally, batch.totals)
                laid_out_until = start + rows * (layout.words == 1)
                if layout.words == 1 or len(entries) > 1:  # bins need no amounts
                    fill_amounts(members, targets.y, tally, layout.words)
            node = tally_classes(members, targets.y, layout, cost, batch, tally, nodes.values[index])
        _put(nodes.links[index], NONE, NONE, depth, rows)
        measures[THRESHOLD] = measures[BELOW] = measures[ABOVE] = measures[GAIN] = 0.0
        measures[NODE_COST] = node.cost / rows * node.unit * node.unit
        if node.is_pure or depth >= limits.max_depth or rows < limits.min_split:
            continue

        for line in range(len(entries) - 1 if start < split_stop else 0):
            column = entries[line, split_start:split_stop]
            if not is_constant(column):  # else it stays so, and its rows are never read again
                _divide_sorted(column, n_left, moves)
        split_stop = 0
        gain, feature, cut = best_split(
            cost, X, targets.y, columns, tally, listing, batch, node, start, depth, limits.min_leaf, concave
        )
        # Rounded up, so that a gain of exactly `min_gain` is enough.
        gain = (gain + node.noise) / len(X) * node.unit * node.unit
        if feature < 0 or gain < limits.min_gain:
            continue
        nodes.links[index, FEATURE], measures[GAIN] = feature, gain
        n_left = _divide(members, X[:, feature], cut, moves, measures)
        if n_left > 2 or rows - n_left > 2:
            split_start, split_stop = start, start + rows
        _put(pending[waiting], start + n_left, rows - n_left, depth + 1, index)
        _put(pending[waiting + 1], start, n_left, depth + 1, NONE)
        waiting += 2
    return index + 1


@inlined
def _divide(members: np.ndarray, values: np.ndarray, cut: float, moves: Moves, measures: np.ndarray) -> int:
    """Mark and move to the front the rows with a value up to `cut`, and record the threshold."""
    n_left, below, above = 0, -np.inf, np.inf
    for i in range(len(members)):
        row = members[i] & ROW
        value = values[row]
        moves.goes_left[row] = is_left = value <= cut
        members[np.uint64(n_left)] = moves.spare[np.uint64(i - n_left)] = row
        n_left += is_left
        low, high = value + BEYOND[0, np.uint8(is_left)], value + BEYOND[1, np.uint8(is_left)]
        below, above = low if low > below else below, high if high < above else above
    for i in range(len(members) - n_left):
        members[np.uint64(n_left + i)] = moves.spare[i]
    middle = below / 2 + above / 2
    # Between adjacent floats the midpoint may round up.
    measures[THRESHOLD] = middle if below <= middle < above else below
    measures[BELOW], measures[ABOVE] = below, above
    return n_left


@inlined
def _divide_sorted(column: np.ndarray, n_left: int, moves: Moves) -> None:
    """Move the marked rows to the front, keeping the order on both sides.

    One entry stands for all that hold a sparse column's lowest value, so those need only be counted.
    """
    lowest, stand_in, moved = count_lowest(column), column[0], 0
    rest = column[lowest:]
    for i in range(len(rest)):
        entry = rest[i]
        rest[np.uint64(moved)] = moves.spare[np.uint64(i - moved)] = entry
        moved += moves.goes_left[entry & ROW]
    for i in range(len(rest) - moved):
        rest[np.uint64(moved + i)] = moves.spare[i]
    for i in range(moved if lowest else 0):
        column[np.uint64(n_left - moved + i)] = rest[i]
    for i in range(n_left if n_left > lowest else lowest, lowest + moved):
        column[np.uint64(i)] = stand_in


@inlined
def _put(line: np.ndarray, first: int, second: int, third: int, fourth: int) -> None:
    line[0], line[1], line[2], line[3] = first, second, third, fourth

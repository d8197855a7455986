"""The search for one node's best split: list the candidates in batches, score them, keep the best.

Hot loops write first and then advance by a condition, because a branch on the data is mispredicted half the
time. They index with unsigned numbers, which spares Numba's test for negative ones.
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from knndt.models.costs import KERNEL, Candidates, Cost
from knndt.models.tree_columns import RANK_SHIFT, ROW, SHARED, Columns

# Candidates are scored once there are this many, so that small nodes need few calls.
BATCH = 128


class Node(NamedTuple):
    start: int  # its rows are entries[:, start : start + rows]
    rows: int
    classes: int  # how many are present; 1 in regression
    cost: float  # rows × cost
    noise: float  # gains that differ by no more than this are equal


class Split(NamedTuple):
    gain: float
    tiebreak: float
    feature: int  # -1 while there is none
    source: int  # its place in `Columns.features`
    size: int


class Scratch(NamedTuple):
    # Per row, what it adds to a side: its target, or with two classes whether it is of the first.
    # With more classes, its class.
    amounts: np.ndarray
    histogram: np.ndarray  # (classes + 1, bins + 1); the last line counts all rows
    running: np.ndarray  # per class
    sources: np.ndarray  # per candidate


@register_jitable(**KERNEL)
def count_bins(columns: Columns, batch: Candidates, scratch: Scratch, node: Node) -> None:
    """Leave in the histogram, for each bin, the sum over the bins before it."""
    histogram, n_bins = scratch.histogram, len(columns.cuts)
    sizes = histogram[len(histogram) - 1]
    for b in range(n_bins + 1):
        sizes[b] = 0
    for place in range(node.classes):
        line = histogram[batch.present[place]]
        for b in range(n_bins + 1):
            line[b] = 0

    members = columns.entries[len(columns.entries) - 1]
    for i in range(node.start, node.start + node.rows):
        row = members[np.uint64(i)] & ROW
        amount, first, stop = scratch.amounts[row], columns.row_starts[row], columns.row_starts[row + 1]
        if node.classes == 1:
            for cell in range(first, stop):
                level = columns.row_bins[np.uint64(cell)]
                histogram[0, level] += amount
                sizes[level] += 1
        else:
            line = histogram[batch.present[1 - amount] if node.classes == 2 else amount]
            for cell in range(first, stop):
                line[columns.row_bins[np.uint64(cell)]] += 1

    for place in range(node.classes):
        line, before = histogram[batch.present[place]], 0
        for b in range(n_bins + 1):
            here = line[b]
            sizes[b] += here if node.classes > 1 else 0
            line[b] = before
            before += here
    before = 0
    for b in range(n_bins + 1):
        sizes[b], before = before, before + sizes[b]


@register_jitable(**KERNEL)
def list_binned(columns: Columns, batch: Candidates, scratch: Scratch, node: Node, min_leaf: int) -> int:
    """Start the batch with the splits of all binned columns. Returns how many there are."""
    spans, sizes, count = columns.spans, scratch.histogram[len(scratch.histogram) - 1], 0
    for b in range(len(spans)):
        size = sizes[spans[b, 1]] - sizes[spans[b, 0]]
        batch.sizes[np.uint64(count)] = size
        scratch.sources[np.uint64(count)] = b
        count += (sizes[b + 1] > sizes[b]) & (size >= min_leaf) & (node.rows - size >= min_leaf)
    for place in range(node.classes if node.classes > 2 else 1):
        line, side = scratch.histogram[batch.present[place]], batch.sides[batch.present[place]]
        for j in range(count):
            source = scratch.sources[j]
            side[j] = line[spans[source, 1]] - line[spans[source, 0]]
    return count


@register_jitable(**KERNEL)
def list_sorted(
    column: np.ndarray, batch: Candidates, scratch: Scratch, count: int, min_leaf: int, concave: bool
) -> int:
    """Add the splits of a node's part of a sorted column to the batch. Returns the batch's new length.

    Under a concave cost the best split never falls inside a run of rows with one target, so those are left out.
    """
    amounts, side, total = scratch.amounts, batch.sides[batch.present[0]], 0
    for i in range(min_leaf - 1):
        total += amounts[column[i] & ROW]
    entry, last = column[min_leaf - 1], len(column) - min_leaf
    amount, forced = amounts[entry & ROW], 1
    for size in range(min_leaf, last + 1):
        following = column[np.uint64(size)]
        next_amount = amounts[following & ROW]
        total += amount
        batch.sizes[np.uint64(count)] = size
        side[np.uint64(count)] = total
        ends_run = ((amount ^ next_amount) | ((entry | following) & SHARED) | forced) != 0
        count += (entry >> RANK_SHIFT != following >> RANK_SHIFT) & (ends_run | (size == last))
        entry, amount, forced = following, next_amount, 0 if concave else 1
    return count


@register_jitable(**KERNEL)
def count_classes(
    column: np.ndarray, batch: Candidates, scratch: Scratch, classes: int, first: int, stop: int
) -> None:
    """Fill in the sides of the candidates that `list_sorted` added, where one sum cannot tell them."""
    running, counted = scratch.running, 0
    for place in range(classes):
        running[batch.present[place]] = 0
    for j in range(first, stop):
        size = batch.sizes[np.uint64(j)]
        for i in range(counted, size):
            running[np.uint64(scratch.amounts[column[np.uint64(i)] & ROW])] += 1
        counted = size
        for place in range(classes):
            label = batch.present[place]
            batch.sides[label, np.uint64(j)] = running[label]


@register_jitable(**KERNEL)
def keep_best(
    cost: Cost,
    features: np.ndarray,
    batch: Candidates,
    sources: np.ndarray,
    count: int,
    node: Node,
    best: Split,
) -> Split:
    """Score the batch. A column's candidates come in rising order, so of equals the first stays."""
    if node.classes == 2:
        first, second = batch.sides[batch.present[0]], batch.sides[batch.present[1]]
        for j in range(count):
            second[j] = batch.sizes[j] - first[j]
    cost(batch, count, node.classes, node.rows)
    for j in range(count):
        gain = batch.gains[j]
        if gain < best.gain - node.noise:
            continue
        tiebreak = batch.tiebreaks[j]
        if gain <= best.gain + node.noise:
            if tiebreak < best.tiebreak - node.noise:
                continue
            if tiebreak <= best.tiebreak + node.noise and features[sources[j]] >= best.feature:
                continue
        best = Split(gain, tiebreak, features[sources[j]], np.int64(sources[j]), batch.sizes[j])
    return best


@register_jitable(**KERNEL)
def best_split(
    cost: Cost,
    columns: Columns,
    batch: Candidates,
    scratch: Scratch,
    node: Node,
    min_leaf: int,
    concave: bool,
) -> Split:
    best, count = Split(-np.inf, 0.0, -1, 0, 0), np.int64(0)
    n_bins, n_sorted = len(columns.cuts), len(columns.entries) - 1
    if n_bins:
        count_bins(columns, batch, scratch, node)
        count = list_binned(columns, batch, scratch, node, min_leaf)
    for line in range(n_sorted + 1):
        if count >= BATCH or (count > 0 and (line == n_sorted or node.rows == 2)):
            best = keep_best(cost, columns.features, batch, scratch.sources, count, node, best)
            count = 0
        if line == n_sorted:
            break
        is_unbeatable = best.gain >= node.cost - node.noise and best.feature < columns.features[n_bins + line]
        column = columns.entries[line, node.start : node.start + node.rows]
        if is_unbeatable or is_constant(column):
            continue
        first, count = count, list_sorted(column, batch, scratch, count, min_leaf, concave)
        for j in range(first, count):
            scratch.sources[np.uint64(j)] = n_bins + line
        if node.classes > 2:
            count_classes(column, batch, scratch, node.classes, first, count)
    return best


@register_jitable(**KERNEL)
def is_constant(column: np.ndarray) -> bool:
    return column[0] >> RANK_SHIFT == column[len(column) - 1] >> RANK_SHIFT

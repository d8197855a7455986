"""The search for one node's best split: list the candidates, score them in batches, keep the best.

Hot loops write first and then advance by a condition, because a branch on the data is mispredicted half the
time. They index with unsigned numbers, which spares Numba's test for negative ones.
"""

from typing import NamedTuple

import numpy as np

from knndt.kernels import inlined
from knndt.models.tree.columns import KEY_SHIFT, ROW, SPARE_BINS, Columns, count_lowest
from knndt.models.tree.costs import BATCH, Candidates, call_cost
from knndt.models.tree.tally import WHOLE_WORD, Node, Tally

SIGN = -(2**63)
DEEPEST_SUBTRACTION, FEWEST_ROWS_TO_SUBTRACT = 24, 24


class BestSplit(NamedTuple):
    gain: float
    tiebreak: float
    feature: int  # -1 while there is none
    source: int  # its place in `Columns.features`
    size: int


class Listing(NamedTuple):
    """Candidates that wait for their score, and room to work them out."""

    sources: np.ndarray
    sizes: np.ndarray
    sums: np.ndarray  # (words, candidates)
    histogram: np.ndarray  # (words + 1, bins); the last line counts rows, unless the only word does
    occupied: np.ndarray  # the bins that hold a row
    places: np.ndarray  # per bin: how many occupied ones come before it
    running: np.ndarray
    # By depth: the histogram of the node's parent, and where its rows start and stop (at 0, if none is kept).
    parents: np.ndarray
    stretches: np.ndarray


def empty_listing(n_rows: int, n_bins: int, n_words: int) -> Listing:
    capacity = max(n_rows + BATCH, n_bins + 1)
    return Listing(
        sources=np.empty(capacity, np.int64),
        sizes=np.empty(capacity, np.int64),
        sums=np.empty((n_words, capacity), np.int64),
        histogram=np.zeros((n_words + 1, n_bins + SPARE_BINS), np.int64),
        occupied=np.empty(n_bins, np.uint32),
        places=np.empty(n_bins + 1, np.uint32),
        running=np.zeros(capacity, np.int64),
        parents=np.empty((DEEPEST_SUBTRACTION + 1, n_bins), np.int64),
        stretches=np.zeros((DEEPEST_SUBTRACTION + 1, 2), np.int64),
    )


@inlined
def _fill_histogram(
    start: int, depth: int, y: np.ndarray, columns: Columns, tally: Tally, listing: Listing, node: Node
) -> None:
    """Where two children keep their parent's one word, the larger's histogram is that less the smaller's."""
    histogram, parents, stretches = listing.histogram, listing.parents, listing.stretches
    stop, members = start + node.rows, columns.entries[len(columns.entries) - 1]
    first, last = (stretches[depth, 0], stretches[depth, 1]) if depth <= DEEPEST_SUBTRACTION else (0, 0)
    subtracts = 0 < last - first < 2 * node.rows
    first, last = (start, stop) if not subtracts else (stop, last) if first == start else (first, start)
    sizes, n_bins = histogram[len(histogram) - 1], len(columns.cuts)
    for i in range(first, last):
        row = members[np.uint64(i)] & ROW
        if node.words == 1:
            line, amount = np.uint32(0), tally.amounts[0, row]
        else:
            code = np.uint32(y[row])
            line, amount = tally.words[code], 1 << tally.shifts[code] | 1
        cell, place = columns.row_starts[row], np.uint32(0)
        while place < n_bins:  # how many bins a row has is hard to predict, and in fours it varies less
            for step in range(SPARE_BINS):
                place = columns.row_bins[np.uint64(cell + step)]
                histogram[line, place] += amount
                if node.mask == WHOLE_WORD:
                    sizes[place] += 1
            cell += SPARE_BINS
    for word in range(node.words if node.words > 1 else 0):
        for b in range(n_bins):
            sizes[b] += histogram[word, b] & node.mask
    for b in range(n_bins if subtracts else 0):
        histogram[0, b] = parents[depth, b] - histogram[0, b]
    if depth < DEEPEST_SUBTRACTION:
        keeps = node.words == 1 and node.mask != WHOLE_WORD and node.rows >= FEWEST_ROWS_TO_SUBTRACT
        stretches[depth + 1, 0], stretches[depth + 1, 1] = start, stop * keeps
        for b in range(n_bins if keeps else 0):
            parents[depth + 1, b] = histogram[0, b]


@inlined
def _list_binned(spans: np.ndarray, listing: Listing, node: Node, min_leaf: int) -> int:
    """Empty the histogram into the splits of the binned columns. Returns how many there are."""
    occupied, places, running = listing.occupied, listing.places, listing.running
    is_one_line = node.words == 1 and node.mask != WHOLE_WORD
    sizes, n_occupied = listing.histogram[0 if is_one_line else len(listing.histogram) - 1], 0
    for b in range(len(spans)):
        occupied[np.uint64(n_occupied)] = b
        n_occupied += sizes[b] != 0
        places[b + 1] = n_occupied
    places[0] = count = 0

    _drain(sizes, occupied, n_occupied, running)
    for i in range(n_occupied):
        b = occupied[i]
        side = running[places[spans[b, 1]]] - running[places[spans[b, 0]]]
        size, place = side & node.mask, np.uint64(count)
        listing.sizes[place], listing.sums[0, place], listing.sources[place] = size, side, b
        count += (size >= min_leaf) & (node.rows - size >= min_leaf)
    for word in range(0 if is_one_line else node.words):
        _drain(listing.histogram[word], occupied, n_occupied, running)
        for j in range(count):
            source = np.uint64(listing.sources[j])
            listing.sums[word, j] = running[places[spans[source, 1]]] - running[places[spans[source, 0]]]
    return count


@inlined
def _drain(line: np.ndarray, occupied: np.ndarray, n_occupied: int, running: np.ndarray) -> None:
    """Total the occupied bins up, and clear them. A total may wrap around: differences stay right."""
    total = 0
    for i in range(n_occupied):
        total += line[occupied[i]]
        running[i + 1], line[occupied[i]] = total, 0


@inlined
def _list_sorted(
    column: np.ndarray,
    tally: Tally,
    listing: Listing,
    first: int,
    words: int,
    min_leaf: int,
    concave: bool,
) -> int:
    """List the splits of a node's part of a sorted column, from place `first`. Returns where they stop.

    Under a concave cost the best split is never inside a run of rows of one class, unless `min_leaf` ends it.
    """
    sizes, sums, running, amounts = listing.sizes, listing.sums, listing.running, tally.amounts
    lowest = count_lowest(column)
    least = lowest if lowest > min_leaf else min_leaf
    total = _sum_before(column, least - 1, lowest > 0, amounts[0], tally.sums[0])
    entry, last, stop = column[least - 1], len(column) - min_leaf, first
    inside_runs, is_listed = SIGN, False
    for size in range(least, last + 1):
        following = column[np.uint64(size)]
        total += amounts[0, entry & ROW]
        sizes[np.uint64(stop)], sums[0, np.uint64(stop)] = size, total
        is_listed = ((entry ^ following) | (entry & inside_runs)) >> KEY_SHIFT != 0
        stop += is_listed
        entry, inside_runs = following, 0 if concave else SIGN
    stop += (entry < 0) & (not is_listed)
    for word in range(1, words):
        total = _sum_before(column, least - 1, lowest > 0, amounts[word], tally.sums[word])
        for size in range(least, last + 1):
            total += amounts[word, column[np.uint64(size - 1)] & ROW]
            running[np.uint64(size)] = total
        for j in range(first, stop):
            sums[word, np.uint64(j)] = running[np.uint64(sizes[np.uint64(j)])]
    return stop


@inlined
def _sum_before(column: np.ndarray, place: int, is_sparse: bool, amounts: np.ndarray, whole: int) -> int:
    """The entry at `place` may name any row that has a sparse column's lowest value: adding it cancels."""
    total = 0
    for i in range(place if is_sparse else 0, len(column) if is_sparse else place):
        total += amounts[column[np.uint64(i)] & ROW]
    return whole - total if is_sparse else total


@inlined
def _keep_best(
    cost: int,
    features: np.ndarray,
    tally: Tally,
    listing: Listing,
    n_listed: int,
    batch: Candidates,
    node: Node,
    best: BestSplit,
) -> BestSplit:
    """Score the listing. A column's candidates come in rising order, so of equals the first stays."""
    for start in range(0, n_listed, BATCH):
        count = BATCH if start + BATCH < n_listed else n_listed - start
        for j in range(count):
            batch.sizes[j] = listing.sizes[np.uint64(start + j)]
        for k in range(node.classes):
            word, shift = tally.words[batch.present[k]], tally.shifts[batch.present[k]]
            for j in range(count):
                batch.sides[k, j] = listing.sums[word, np.uint64(start + j)] >> shift & node.mask
        call_cost(cost, batch, count, node.classes, node.rows)
        for j in range(count):
            gain = batch.gains[j]
            if gain < best.gain - node.noise:
                continue
            tiebreak, source = batch.tiebreaks[j], listing.sources[start + j]
            if gain <= best.gain + node.noise:
                if tiebreak < best.tiebreak - node.noise:
                    continue
                if tiebreak <= best.tiebreak + node.noise and features[source] >= best.feature:
                    continue
            best = BestSplit(gain, tiebreak, features[source], source, batch.sizes[j])
    return best


@inlined
def best_split(
    cost: int,
    X: np.ndarray,
    y: np.ndarray,
    columns: Columns,
    tally: Tally,
    listing: Listing,
    batch: Candidates,
    node: Node,
    start: int,
    depth: int,
    min_leaf: int,
    concave: bool,
) -> tuple[float, int, float]:
    """Of the rows that `columns.entries` holds from `start` on: the best split's gain, its feature (or -1),
    and the largest value that it sends left."""
    best, count = BestSplit(-np.inf, 0.0, -1, 0, 0), 0
    n_bins, n_sorted = len(columns.cuts), len(columns.entries) - 1
    members = columns.entries[n_sorted, start : start + node.rows]
    if node.rows == 2:  # the first column that tells them apart will do, so theirs are never sorted
        for feature in range(X.shape[1]):
            if X[members[0], feature] != X[members[1], feature]:
                for k in range(node.classes):
                    word, shift = tally.words[batch.present[k]], tally.shifts[batch.present[k]]
                    batch.sides[k, 0] = tally.amounts[word, members[0]] >> shift & node.mask
                batch.sizes[0] = 1
                call_cost(cost, batch, 1, node.classes, 2)
                one, other = X[members[0], feature], X[members[1], feature]
                return batch.gains[0], feature, one if one < other else other
        return 0.0, -1, 0.0
    if n_bins:
        _fill_histogram(start, depth, y, columns, tally, listing, node)
        count = _list_binned(columns.spans, listing, node, min_leaf)
    for line in range(n_sorted + 1):
        if count >= BATCH or line == n_sorted:
            best = _keep_best(cost, columns.features, tally, listing, count, batch, node, best)
            count = 0
        column, source = columns.entries[line, start : start + node.rows], n_bins + line
        if line == n_sorted or is_constant(column):
            continue
        # No later column can beat a perfect split.
        if best.gain < node.cost - node.noise or best.feature > columns.features[source]:
            first = count
            count = _list_sorted(column, tally, listing, first, node.words, min_leaf, concave)
            for j in range(first, count):
                listing.sources[np.uint64(j)] = source
    if best.feature < 0:
        return 0.0, -1, 0.0
    if best.source < n_bins:
        return best.gain, best.feature, columns.cuts[best.source]
    row = columns.entries[best.source - n_bins, start + best.size - 1] & ROW
    return best.gain, best.feature, X[row, best.feature]


@inlined
def is_constant(column: np.ndarray) -> bool:
    return column[0] >= 0 and column[0] >> KEY_SHIFT == column[len(column) - 1] >> KEY_SHIFT

"""The search for one node's best split: list the candidates, score them in batches, keep the best.

Hot loops write first and then advance by a condition, because a branch on the data is mispredicted half the
time. They index with unsigned numbers, which spares Numba's test for negative ones.
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from knndt.models.tree.columns import KEY_SHIFT, ROW, Columns
from knndt.models.tree.costs import BATCH, KERNEL, Candidates, Cost
from knndt.models.tree.tally import WHOLE_WORD, Node, Tally

SIGN = -(2**63)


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
    histogram: np.ndarray  # (words + 1, bins); the last line counts rows
    occupied: np.ndarray  # the bins that hold a row
    places: np.ndarray  # per bin: how many occupied ones come before it
    running: np.ndarray


def empty_listing(n_rows: int, n_bins: int, n_words: int) -> Listing:
    capacity = max(n_rows + BATCH, n_bins + 1)
    return Listing(
        sources=np.empty(capacity, np.int64),
        sizes=np.empty(capacity, np.int64),
        sums=np.empty((n_words, capacity), np.int64),
        histogram=np.zeros((n_words + 1, n_bins), np.int64),
        occupied=np.empty(n_bins, np.uint32),
        places=np.empty(n_bins + 1, np.uint32),
        running=np.zeros(capacity, np.int64),
    )


@register_jitable(**KERNEL)
def _count_bins(
    members: np.ndarray, y: np.ndarray, columns: Columns, tally: Tally, histogram: np.ndarray, node: Node
) -> None:
    sizes = histogram[len(histogram) - 1]
    for i in range(len(members)):
        row = members[i] & ROW
        first, stop = columns.row_starts[row], columns.row_starts[row + 1]
        if node.mask == WHOLE_WORD:
            amount = tally.amounts[0, row]
            for cell in range(first, stop):
                b = columns.row_bins[np.uint64(cell)]
                histogram[0, b] += amount
                sizes[b] += 1
        else:
            word = tally.words[np.uint32(y[row])]
            amount = tally.amounts[word, row]
            for cell in range(first, stop):
                histogram[word, columns.row_bins[np.uint64(cell)]] += amount
    for word in range(0 if node.mask == WHOLE_WORD else node.words):
        for b in range(len(sizes)):
            sizes[b] += histogram[word, b] & node.mask


@register_jitable(**KERNEL)
def _list_binned(spans: np.ndarray, listing: Listing, node: Node, min_leaf: int) -> int:
    """Empty the histogram into the splits of the binned columns. Returns how many there are."""
    occupied, places, running = listing.occupied, listing.places, listing.running
    sizes, n_occupied = listing.histogram[len(listing.histogram) - 1], 0
    for b in range(len(sizes)):
        occupied[np.uint64(n_occupied)] = b
        n_occupied += sizes[b] != 0
        places[b + 1] = n_occupied
    places[0] = count = 0

    _drain(sizes, occupied, n_occupied, running)
    for i in range(n_occupied):
        b = occupied[i]
        size = running[places[spans[b, 1]]] - running[places[spans[b, 0]]]
        listing.sizes[np.uint64(count)], listing.sources[np.uint64(count)] = size, b
        count += (size >= min_leaf) & (node.rows - size >= min_leaf)
    for word in range(node.words):
        _drain(listing.histogram[word], occupied, n_occupied, running)
        for j in range(count):
            source = np.uint64(listing.sources[j])
            listing.sums[word, j] = running[places[spans[source, 1]]] - running[places[spans[source, 0]]]
    return count


@register_jitable(**KERNEL)
def _drain(line: np.ndarray, occupied: np.ndarray, n_occupied: int, running: np.ndarray) -> None:
    """Total the occupied bins up, and clear them. A total may wrap around: differences stay right."""
    total = 0
    for i in range(n_occupied):
        total += line[occupied[i]]
        running[i + 1], line[occupied[i]] = total, 0


@register_jitable(**KERNEL)
def _list_sorted(
    column: np.ndarray,
    amounts: np.ndarray,
    listing: Listing,
    first: int,
    words: int,
    min_leaf: int,
    concave: bool,
) -> int:
    """List the splits of a node's part of a sorted column, from place `first`. Returns where they stop.

    Under a concave cost the best split is never inside a run of rows of one class, unless `min_leaf` ends it.
    """
    sizes, sums, running, total = listing.sizes, listing.sums, listing.running, 0
    for i in range(min_leaf - 1):
        total += amounts[0, column[i] & ROW]
    entry, last, stop = column[min_leaf - 1], len(column) - min_leaf, first
    inside_runs, is_listed = SIGN, False
    for size in range(min_leaf, last + 1):
        following = column[np.uint64(size)]
        total += amounts[0, entry & ROW]
        sizes[np.uint64(stop)], sums[0, np.uint64(stop)] = size, total
        is_listed = ((entry ^ following) | (entry & inside_runs)) >> KEY_SHIFT != 0
        stop += is_listed
        entry, inside_runs = following, 0 if concave else SIGN
    stop += (entry < 0) & (not is_listed)
    for word in range(1, words):
        total = 0
        for i in range(last):
            total += amounts[word, column[i] & ROW]
            running[i + 1] = total
        for j in range(first, stop):
            sums[word, np.uint64(j)] = running[np.uint64(sizes[np.uint64(j)])]
    return stop


@register_jitable(**KERNEL)
def _keep_best(
    cost: Cost,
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
        cost(batch, count, node.classes, node.rows)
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


@register_jitable(**KERNEL)
def best_split(
    cost: Cost,
    y: np.ndarray,
    columns: Columns,
    tally: Tally,
    listing: Listing,
    batch: Candidates,
    node: Node,
    start: int,
    min_leaf: int,
    concave: bool,
) -> BestSplit:
    """The best split of the rows that `columns.entries` holds from `start` on."""
    best, count = BestSplit(-np.inf, 0.0, -1, 0, 0), 0
    n_bins, n_sorted = len(columns.cuts), len(columns.entries) - 1
    if n_bins:
        members = columns.entries[n_sorted, start : start + node.rows]
        _count_bins(members, y, columns, tally, listing.histogram, node)
        count = _list_binned(columns.spans, listing, node, min_leaf)
    for line in range(n_sorted):
        # Any split of two rows is perfect, and no later column can beat a perfect split.
        if count >= BATCH or node.rows == 2:
            best = _keep_best(cost, columns.features, tally, listing, count, batch, node, best)
            count = 0
        source = n_bins + line
        if best.gain >= node.cost - node.noise and best.feature < columns.features[source]:
            break
        column = columns.entries[line, start : start + node.rows]
        if not is_constant(column):
            first = count
            count = _list_sorted(column, tally.amounts, listing, first, node.words, min_leaf, concave)
            for j in range(first, count):
                listing.sources[np.uint64(j)] = source
    return _keep_best(cost, columns.features, tally, listing, count, batch, node, best)


@register_jitable(**KERNEL)
def is_constant(column: np.ndarray) -> bool:
    return column[0] >= 0 and column[0] >> KEY_SHIFT == column[len(column) - 1] >> KEY_SHIFT

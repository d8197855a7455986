"""Sum up a node, and give each of its rows the integer amount that it adds to a side of a split.

Integer sums are exact, so the order of the rows changes nothing.

In regression the amount is the centred target in fixed point. In classification a 64-bit word is cut into
counters that are just wide enough for the node, so that one addition counts for several classes. With 200
rows and three classes, a row of the second class adds

    third     second    first     all rows
    00000000  00000001  00000000  00000001

Classes that do not fit go into further words. Once they fit one, the whole subtree keeps that layout.
"""

import math
from typing import NamedTuple

import numpy as np

from knndt.kernels import inlined
from knndt.models.tree.columns import ROW
from knndt.models.tree.costs import Candidates, call_cost

# What rounding can add to a gain, as a share of the largest gain possible.
ROUNDING = 1e-13
WHOLE_WORD = -1  # the mask in regression, where a word holds one sum


class Targets(NamedTuple):
    y: np.ndarray  # float64, also for classes
    is_regression: bool
    precision: float  # the relative error that storing a target may have left in it


class Tally(NamedTuple):
    amounts: np.ndarray  # (words, rows)
    sums: np.ndarray  # per word, over the node
    labels: np.ndarray  # the codes of the classes that have a counter
    # Per class code, where its counter is.
    words: np.ndarray
    shifts: np.ndarray


class Layout(NamedTuple):
    classes: int
    words: int
    mask: int  # of a counter


class Node(NamedTuple):
    rows: int
    classes: int  # how many are present; 1 in regression
    words: int
    mask: int  # of a counter
    cost: float  # rows × cost, in squared units
    noise: float  # gains that differ by no more than this are equal
    unit: float  # what an amount of 1 stands for
    is_pure: bool


def empty_tally(n_rows: int, n_classes: int) -> Tally:
    classes_per_word = 63 // n_rows.bit_length() - 1
    amounts = np.empty((math.ceil(n_classes / classes_per_word), n_rows), np.int64)
    labels, words = np.zeros((2, n_classes), np.uint32)
    return Tally(amounts, np.empty(len(amounts), np.int64), labels, words, np.zeros(n_classes, np.int64))


@inlined
def lay_out_counters(members: np.ndarray, y: np.ndarray, tally: Tally, seen: np.ndarray) -> Layout:
    for label in range(len(seen)):
        seen[label] = 0
    for i in range(len(members)):
        seen[np.uint32(y[members[i] & ROW])] = 1
    classes = 0
    for label in range(len(seen)):
        tally.labels[classes] = label
        classes += seen[label]
    bits = 1
    while len(members) >> bits:
        bits += 1
    last_word, shift = 0, 0
    for k in range(classes):
        shift += bits
        if shift + bits > 63:
            last_word, shift = last_word + 1, bits
        tally.words[tally.labels[k]], tally.shifts[tally.labels[k]] = last_word, shift
    return Layout(classes, last_word + 1, (1 << bits) - 1)


@inlined
def fill_amounts(members: np.ndarray, y: np.ndarray, tally: Tally, words: int) -> None:
    """In the first so many words."""
    for word in range(words):
        for i in range(len(members)):
            row = members[i] & ROW
            code = np.uint32(y[row])
            tally.amounts[word, row] = (1 << tally.shifts[code] | 1) * (tally.words[code] == word)


@inlined
def tally_classes(
    members: np.ndarray,
    y: np.ndarray,
    layout: Layout,
    cost: int,
    batch: Candidates,
    tally: Tally,
    shares: np.ndarray,
) -> Node:
    rows, total = len(members), 0
    if layout.words == 1:
        for i in range(rows):
            total += tally.amounts[0, members[i] & ROW]
        tally.sums[0] = total
    else:
        for word in range(layout.words):
            tally.sums[word] = 0
        for i in range(rows):
            code = np.uint32(y[members[i] & ROW])
            tally.sums[tally.words[code]] += 1 << tally.shifts[code] | 1
    for label in range(len(shares)):
        shares[label] = 0.0
    classes = 0
    for k in range(layout.classes):
        code = tally.labels[k]
        total = tally.sums[tally.words[code]] >> tally.shifts[code] & layout.mask
        shares[code], batch.present[classes], batch.totals[classes] = total / rows, code, total
        classes += total > 0
    whole = call_cost(cost, batch, 0, classes, rows)
    noise = ROUNDING * (whole if whole > rows else rows)
    return Node(rows, classes, layout.words, layout.mask, whole, noise, 1.0, classes == 1)


@inlined
def tally_targets(
    members: np.ndarray, targets: Targets, batch: Candidates, tally: Tally, mean: np.ndarray
) -> Node:
    """Each node takes the finest unit that its sums allow, so an offset or an outlier costs no precision."""
    y, amounts, rows, low, high = targets.y, tally.amounts[0], len(members), np.inf, -np.inf
    for i in range(rows):
        value = y[members[i] & ROW]
        low, high = value if value < low else low, value if value > high else high
    if low == high:
        mean[0] = low
        return Node(rows, 1, 1, WHOLE_WORD, 0.0, 0.0, 1.0, True)
    exponent = math.frexp(high - low)[1] + math.frexp(float(rows))[1] - 62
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
    batch.totals[0] = tally.sums[0] = total - centre * rows
    mean[0] = low + total / rows * unit
    # 1e9 + 0.1 is stored with an error that moves gains too. The cap keeps real differences apart.
    stored = 4 * targets.precision * (high if high > -low else -low) * scale * math.sqrt(squares)
    cap = 1e-3 * squares / rows
    noise = ROUNDING * squares + (stored if stored < cap else cap)
    return Node(rows, 1, 1, WHOLE_WORD, squares, noise, unit, False)

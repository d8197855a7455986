"""Sum up a node, and give each of its rows the integer amount that it adds to a side of a split.

Integer sums are exact, so the order of the rows changes nothing.

In regression the amount is the centred target in fixed point. In classification a 64-bit word is cut into
counters that are just wide enough for the node, so that one addition counts for several classes. With 200
rows and three classes, a row of the second class adds

    third     second    first     all rows
    00000000  00000001  00000000  00000001

Classes that do not fit go into further words.
"""

import math
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from knndt.models.tree.columns import ROW
from knndt.models.tree.costs import KERNEL, Candidates, Cost

# What rounding can add to a gain, as a share of the largest gain possible.
ROUNDING = 1e-13
WHOLE_WORD = -1  # the mask in regression, where a word holds one sum


class Targets(NamedTuple):
    y: np.ndarray  # float64, also for classes
    is_regression: bool
    precision: float  # the relative error that storing a target may have left in it


class Tally(NamedTuple):
    amounts: np.ndarray  # (words, rows)
    # Per class code, where its counter is.
    words: np.ndarray
    shifts: np.ndarray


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
    return Tally(amounts, np.zeros(n_classes, np.uint32), np.zeros(n_classes, np.int64))


@register_jitable(**KERNEL)
def tally_classes(
    members: np.ndarray, y: np.ndarray, cost: Cost, batch: Candidates, tally: Tally, shares: np.ndarray
) -> Node:
    rows, totals = len(members), batch.totals
    for label in range(len(totals)):
        totals[label] = 0
    for i in range(rows):
        totals[np.uint32(y[members[i] & ROW])] += 1
    classes = 0
    for label in range(len(totals)):
        total = totals[label]
        shares[label], batch.present[classes], totals[classes] = total / rows, label, total
        classes += total > 0

    bits = 1
    while rows >> bits:
        bits += 1
    last_word, shift = 0, 0
    for k in range(classes):
        shift += bits
        if shift + bits > 63:
            last_word, shift = last_word + 1, bits
        tally.words[batch.present[k]], tally.shifts[batch.present[k]] = last_word, shift
    for word in range(last_word + 1 if classes > 1 else 0):  # a pure node is never split
        for i in range(rows):
            row = members[i] & ROW
            code = np.uint32(y[row])
            tally.amounts[word, row] = (1 << tally.shifts[code] | 1) * (tally.words[code] == word)

    whole = cost(batch, 0, classes, rows)
    noise = ROUNDING * (whole if whole > rows else rows)
    return Node(rows, classes, last_word + 1, (1 << bits) - 1, whole, noise, 1.0, classes == 1)


@register_jitable(**KERNEL)
def tally_targets(
    members: np.ndarray, targets: Targets, batch: Candidates, amounts: np.ndarray, mean: np.ndarray
) -> Node:
    """Each node takes the finest unit that its sums allow, so an offset or an outlier costs no precision."""
    y, rows, low, high = targets.y, len(members), np.inf, -np.inf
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
    batch.totals[0] = total - centre * rows
    mean[0] = low + total / rows * unit
    # 1e9 + 0.1 is stored with an error that moves gains too. The cap keeps real differences apart.
    stored = 4 * targets.precision * (high if high > -low else -low) * scale * math.sqrt(squares)
    cap = 1e-3 * squares / rows
    noise = ROUNDING * squares + (stored if stored < cap else cap)
    return Node(rows, 1, 1, WHOLE_WORD, squares, noise, unit, False)

"""Extremely randomised trees (after Geurts et al., 2006), which rank columns and say which rows are alike.

A split draws some columns and one threshold in each, and keeps the best by Gini's index or squared error.
A threshold lies between two of the node's rows, drawn at random, so outliers attract few of them.
"""

from typing import NamedTuple

import numpy as np

from knndt.kernels import BORROWING, inlined, kernel
from knndt.models.base import TrainingRows
from knndt.models.moments import standard_scores
from knndt.models.sampling import bounded_sample

TREES = 24
FEWEST_ROWS_TO_SPLIT = 4
MOST_DRAWS = 32  # a split draws half the columns, up to this many or the root of their number
LEAF = -1


class Forest(NamedTuple):
    """The nodes of all the trees, each tree depth first. A left child follows its parent."""

    roots: np.ndarray
    features: np.ndarray  # LEAF at a leaf
    thresholds: np.ndarray  # values up to this go left
    rights: np.ndarray
    gains: np.ndarray  # the impurity that a split removed, summed over its rows


def importances(rows: TrainingRows, seed: int) -> np.ndarray:
    """Each column's share of the impurity that the forest removes. Equal shares if it removes none."""
    forest, n_features = rows.derived(grow_forest, seed), rows.X.shape[1]
    splits = forest.features != LEAF
    gains = np.bincount(forest.features[splits], forest.gains[splits], n_features)
    return gains / gains.sum() if gains.sum() > 0 else np.full(n_features, 1 / n_features)


def grow_forest(rows: TrainingRows, seed: int, n_trees: int = TREES) -> Forest:
    sample = rows.derived(bounded_sample)
    n_rows, n_features = sample.X.shape
    if rows.n_classes:
        labels, amounts = sample.y, np.ones(n_rows)
    else:
        labels, amounts = np.zeros(n_rows, np.int64), standard_scores(sample.y)
    by_class = labels.argsort(kind="stable")
    draws = min((n_features + 1) // 2, max(MOST_DRAWS, int(n_features**0.5)))
    room = 2 * n_rows * n_trees
    links = np.empty(room, np.int32), np.empty(room), np.empty(room, np.int32), np.empty(room)
    roots, state = np.empty(n_trees, np.int32), np.random.SeedSequence(seed).generate_state(1, np.uint64)
    columns = sample.X[by_class].T.copy()
    scratch = (
        *np.empty((2, n_rows), np.uint32),
        np.arange(n_features),
        np.empty((n_rows + 1, 3), np.int64),
        np.empty(rows.n_classes + 2, np.uint64),
        np.empty(rows.n_classes + 1),
    )
    n_nodes = _grow(
        columns,
        labels[by_class],
        amounts[by_class],
        draws,
        FEWEST_ROWS_TO_SPLIT,
        state,
        scratch,
        roots,
        *links,
    )
    return Forest(roots, *(table[:n_nodes].copy() for table in links))


@kernel(**BORROWING)
def _grow(
    columns: np.ndarray,
    labels: np.ndarray,
    amounts: np.ndarray,
    draws: int,
    fewest: int,
    state: np.ndarray,
    scratch: tuple[np.ndarray, ...],
    roots: np.ndarray,
    features: np.ndarray,
    thresholds: np.ndarray,
    rights: np.ndarray,
    gains: np.ndarray,
) -> int:
    """Fill the nodes, and return how many there are. `labels` ascend, and every node keeps that order."""
    n_features, n_rows = columns.shape
    members, spare, shuffled, pending, edges, totals = scratch
    node, random = -1, state[0]
    for tree in range(len(roots)):
        roots[tree], waiting = node + 1, 1
        pending[0, 0], pending[0, 1], pending[0, 2] = 0, n_rows, LEAF
        for i in range(n_rows):
            members[i] = i
        while waiting:
            node, waiting = node + 1, waiting - 1
            start, end, parent = pending[waiting, 0], pending[waiting, 1], pending[waiting, 2]
            if parent != LEAF:
                rights[parent] = node
            features[node], thresholds[node], rights[node], gains[node] = LEAF, 0.0, LEAF, 0.0
            size = end - start
            n_runs = _tally(members, start, end, labels, amounts, edges, totals) if size >= fewest else 0
            best, drawn = -1.0, 0
            for place in range(n_features if n_runs else 0):
                random, pick = _below(random, n_features - place)
                feature = shuffled[place + pick]
                shuffled[place + pick], shuffled[place] = shuffled[place], feature
                random, threshold = _draw_threshold(random, columns, feature, members, start, size)
                if threshold == np.inf:
                    continue
                gain = _gain(columns, feature, threshold, members, amounts, edges, totals, n_runs, size)
                if gain > best:
                    best, features[node], thresholds[node], gains[node] = gain, feature, threshold, gain
                drawn += 1
                if drawn == draws:
                    break
            if features[node] != LEAF:
                middle = _partition(columns, features[node], thresholds[node], members, start, end, spare)
                pending[waiting, 0], pending[waiting, 1], pending[waiting, 2] = middle, end, node
                pending[waiting + 1, 0], pending[waiting + 1, 1], pending[waiting + 1, 2] = (
                    start,
                    middle,
                    LEAF,
                )
                waiting += 2
    return node + 1


@inlined
def _below(state: np.uint64, limit: int) -> tuple[np.uint64, int]:
    """The next state of a linear congruential generator, and from its top bits a number below `limit`."""
    state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return state, np.int64((state >> np.uint64(32)) * np.uint64(limit) >> np.uint64(32))  # type: ignore[return-value]


@inlined
def _tally(
    members: np.ndarray,
    start: int,
    end: int,
    labels: np.ndarray,
    amounts: np.ndarray,
    edges: np.ndarray,
    totals: np.ndarray,
) -> int:
    """Find each class's run of rows and its total. Returns how many runs there are, or 0 for a pure node."""
    run, total, varies, first = 0, 0.0, False, members[start]
    edges[0], label = start, labels[first]
    for i in range(np.uint64(start), np.uint64(end)):
        row = members[i]
        if labels[row] != label:
            totals[run], edges[run + 1] = total, i
            run, total, label = run + 1, 0.0, labels[row]
        total += amounts[row]
        varies |= amounts[row] != amounts[first]
    totals[run], edges[run + 1] = total, end
    return run + 1 if run or varies else 0


@inlined
def _draw_threshold(
    random: np.uint64, columns: np.ndarray, feature: int, members: np.ndarray, start: int, size: int
) -> tuple[np.uint64, float]:
    """A point between two different values of the node, or infinity if it has but one."""
    random, first = _below(random, size)
    random, second = _below(random, size)
    random, along = _below(random, 2**20)
    one = columns[feature, members[np.uint64(start + first)]]
    for _ in range(size):
        other = columns[feature, members[np.uint64(start + second)]]
        if other != one:
            low, high, share = one if one < other else other, other if one < other else one, along / 2**20
            between = low * (1 - share) + high * share
            return random, between if low <= between < high else low
        second = second + 1 if second + 1 < size else 0
    return random, np.inf


@inlined
def _gain(
    columns: np.ndarray,
    feature: int,
    threshold: float,
    members: np.ndarray,
    amounts: np.ndarray,
    edges: np.ndarray,
    totals: np.ndarray,
    n_runs: int,
    size: int,
) -> float:
    """Σ left² / its rows + Σ right² / its rows − Σ total² / all rows, over the classes or the one target."""
    n_left, lefts, rights, whole = 0, 0.0, 0.0, 0.0
    for run in range(n_runs):
        count, left = 0, 0.0
        if n_runs > 1:
            for i in range(edges[run], edges[run + 1]):
                count += columns[np.uint64(feature), members[i]] <= threshold
            left = float(count)
        else:
            for i in range(edges[run], edges[run + 1]):
                goes_left = columns[np.uint64(feature), members[i]] <= threshold
                count, left = count + goes_left, left + amounts[members[i]] * goes_left
        n_left, lefts, whole = n_left + count, lefts + left * left, whole + totals[run] ** 2
        rights += (totals[run] - left) ** 2
    gain = lefts / n_left + rights / (size - n_left) - whole / size
    return 0.0 if gain < 0 else gain


@inlined
def _partition(
    columns: np.ndarray,
    feature: int,
    threshold: float,
    members: np.ndarray,
    start: int,
    end: int,
    spare: np.ndarray,
) -> int:
    """Move the rows that go left to the front, keeping the order on both sides. Returns where they end."""
    middle = np.uint64(start)
    for i in range(np.uint64(start), np.uint64(end)):
        row = members[i]
        members[middle] = spare[i - middle] = row
        middle += np.uint64(columns[np.uint64(feature), row] <= threshold)
    for i in range(middle, np.uint64(end)):
        members[i] = spare[i - middle]
    return np.int64(middle)  # type: ignore[return-value]

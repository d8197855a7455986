"""Boosted lazy trees, after Friedman, Kohavi and Yun (1996) and Fern and Brodley (2003).

Nothing is grown in advance. For each new row, only its own path is: every test keeps the rows on that row's
side. Each round grows a path afresh, with more weight on the rows that followed the last one and were of
another class than its answer.
"""

from collections.abc import Iterator
from numbers import Real
from typing import NamedTuple, Self

import numpy as np

from knndt.errors import UserError
from knndt.families.base import Family
from knndt.kernels import BORROWING, inlined, kernel
from knndt.models.base import Settings, SharedClassifier, TrainingRows, check_whole, read_only
from knndt.models.sampling import bounded_sample
from knndt.parameters import Parameter

BINS = 16  # a test is at one of a column's quantiles
LEAST_GAIN = 1e-9
# Entropy is at least ln 4 times Gini's index, which rules most tests out without a logarithm.
ENTROPY_PER_GINI = 1.386


class Scratch(NamedTuple):
    weights: np.ndarray
    rows: np.ndarray  # those still on the path
    passed: np.ndarray  # per row: how many tests
    powers: np.ndarray  # of the factors `wrong` and `right`
    held: np.ndarray  # (classes, columns × bins) of weights
    sizes: np.ndarray  # (columns × bins) of rows
    totals: np.ndarray  # per class
    kept: np.ndarray  # per class


class LazyTreeClassifier(SharedClassifier):
    """The mean class shares at the ends of `rounds` paths, each end holding `fewest_rows` or more.

    A row's weight is multiplied by `right` or `wrong` once for each test that it passed.
    """

    free_params = ("rounds",)

    def __init__(
        self, rounds: int = 10, fewest_rows: int = 10, right: float = 0.98, wrong: float = 1.15
    ) -> None:
        self.rounds = rounds
        self.fewest_rows = fewest_rows
        self.right = right
        self.wrong = wrong

    def check_params(self) -> None:
        check_whole("rounds", self.rounds, 1)
        check_whole("fewest_rows", self.fewest_rows, 1)
        if not (
            isinstance(self.right, Real)
            and isinstance(self.wrong, Real)
            and 0 < self.right <= 1 <= self.wrong <= 2
        ):
            raise UserError(
                "right must be above 0 and up to 1, and wrong from 1 to 2; "
                f"got {self.right!r} and {self.wrong!r}."
            )

    def fit_rows(self, rows: TrainingRows, settings: Settings) -> Self:
        sample = rows.derived(bounded_sample)
        self.edges_ = np.quantile(sample.X, np.arange(1, BINS) / BINS, axis=0, method="lower").T.copy()
        self.bins_, self.y_, self.n_classes_ = self._binned(sample.X), sample.y, rows.n_classes
        self.n_features_in_ = rows.X.shape[1]
        return self

    def predict_many(self, X: np.ndarray, settings: Settings) -> Iterator[np.ndarray]:
        ends = np.zeros((int(settings["rounds"].max()), len(X), self.n_classes_))
        known = read_only(self.bins_, np.uint8), read_only(self.y_, np.int64)
        n_rows, n_bins = len(self.y_), self.bins_.shape[1] * BINS
        scratch = Scratch(
            np.empty(n_rows),
            np.empty(n_rows, np.uint32),
            np.empty(n_rows, np.uint32),
            np.empty((2, min(n_rows, n_bins))),
            np.empty((self.n_classes_, n_bins)),
            np.empty(n_bins, np.int32),
            np.empty(self.n_classes_),
            np.empty(self.n_classes_),
        )
        _boost(
            *known,
            self._binned(X),
            int(self.fewest_rows),
            float(self.right),
            float(self.wrong),
            scratch,
            ends,
        )
        yield ends.cumsum(axis=0)[settings["rounds"] - 1] / settings["rounds"][:, None, None]

    def _binned(self, X: np.ndarray) -> np.ndarray:
        columns = [edges.searchsorted(values) for edges, values in zip(self.edges_, X.T, strict=True)]
        return np.column_stack(columns).astype(np.uint8)


@kernel(**BORROWING)
def _boost(
    bins: np.ndarray,
    y: np.ndarray,
    queries: np.ndarray,
    fewest: int,
    right: float,
    wrong: float,
    scratch: Scratch,
    ends: np.ndarray,
) -> None:
    """Fill `ends[round, query]` with the class shares at the end of that path."""
    weights, rows, passed, powers = scratch.weights, scratch.rows, scratch.passed, scratch.powers
    for tests in range(powers.shape[1]):
        powers[0, tests], powers[1, tests] = wrong**tests, right**tests
    for query in range(len(queries)):
        for row in range(len(y)):
            weights[row] = 1.0
        for turn in range(len(ends)):
            count, shares, answer, heaviest = len(y), ends[turn, query], 0, 0.0
            for row in range(len(y)):
                rows[row], passed[row] = row, 0
            while True:
                column, low, high = _best_test(bins, y, rows[:count], queries[query], fewest, scratch)
                if column < 0:
                    break
                before, count = count, 0
                for i in range(before):
                    rows[np.uint64(count)] = row = rows[i]
                    passes = (low <= bins[row, column]) & (bins[row, column] <= high)
                    passed[row], count = passed[row] + passes, count + passes
            for i in range(count):
                shares[y[rows[i]]] += 1
            for label in range(len(shares)):
                shares[label] /= count
                answer = label if shares[label] > shares[answer] else answer
            for row in range(len(y)):
                weights[row] *= powers[np.uint8(y[row] == answer), passed[row]]
                heaviest = weights[row] if weights[row] > heaviest else heaviest
            for row in range(len(y)):
                weights[row] /= heaviest


@inlined
def _best_test(
    bins: np.ndarray, y: np.ndarray, rows: np.ndarray, query: np.ndarray, fewest: int, scratch: Scratch
) -> tuple[int, int, int]:
    """The column and the range of its bins, around the query's, whose rows have the least entropy."""
    weights, _, _, _, held, sizes, totals, kept = scratch
    for label in range(len(totals)):
        totals[label] = 0.0
    for i in range(len(rows)):
        totals[y[rows[i]]] += weights[rows[i]]
    present = 0
    for label in range(len(totals)):
        present += totals[label] > 0
        for b in range(len(sizes)):
            held[label, b] = sizes[b] = 0
    best, least = (-1, 0, 0), np.log(present) - LEAST_GAIN
    if least < 0 or len(rows) <= fewest:
        return best
    for i in range(len(rows)):
        # The classes weigh the same here, so that a move towards a rare one counts as a gain.
        label, own = y[rows[i]], bins[rows[i]]
        weight, line = weights[rows[i]] / totals[label] if totals[label] else 0.0, held[label]
        for column in range(len(query)):
            place = np.uint64(column * BINS + own[column])
            line[place] += weight
            sizes[place] += 1
    for column in range(len(query)):
        for start, step in ((0, 1), (BINS - 1, -1)):
            size, is_new = 0, False
            for label in range(len(kept)):
                kept[label] = 0.0
            for steps in range(BINS - 1):
                last = start + step * steps
                place, total, squares = np.uint64(column * BINS + last), 0.0, 0.0
                for label in range(len(kept)):
                    kept[label] += held[label, place]
                    total, squares = total + kept[label], squares + kept[label] * kept[label]
                size, is_new = size + sizes[place], is_new | (sizes[place] > 0)
                if is_new & ((last - np.int64(query[column])) * step >= 0) & (fewest <= size < len(rows)):
                    is_new, whole = False, total * total
                    if whole > 1e-200 and ENTROPY_PER_GINI * (whole - squares) > (least + LEAST_GAIN) * whole:
                        continue
                    entropy = 0.0
                    for label in range(len(kept)):
                        if kept[label] > 0:
                            entropy -= kept[label] / total * np.log(kept[label] / total)
                    if entropy < least:
                        best = (column, last, start) if start else (column, start, last)
                        least = entropy - LEAST_GAIN
    return best


LAZY_TREES = Family(
    "boosted lazy decision trees (after Friedman et al., and Fern and Brodley)",
    LazyTreeClassifier,
    parameters=[
        Parameter("rounds", [1, 2, 3, 5, 7, 10], simpler=-1),
        Parameter("fewest_rows", [10, 30], simpler=1),
    ],
    plot_by=["fewest_rows"],
    is_slow=lambda params: True,
)

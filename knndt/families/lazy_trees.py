"""Boosted lazy trees, after Friedman, Kohavi and Yun (1996) and Fern and Brodley (2003).

Nothing is grown in advance. For each new row, only its own path is: every test keeps the rows on that row's
side. Each round grows a path afresh, with more weight on the rows that followed the last one and were of
another class than its answer.
"""

from collections.abc import Iterator
from numbers import Real
from typing import Self

import numpy as np

from knndt.errors import UserError
from knndt.families.base import Family
from knndt.kernels import kernel
from knndt.models.base import Settings, SharedClassifier, TrainingRows, check_whole, read_only
from knndt.models.distinct import bounded_sample
from knndt.parameters import Parameter

BINS = 16  # a test is at one of a column's quantiles
LEAST_GAIN = 1e-9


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
        _boost(*known, self._binned(X), int(self.fewest_rows), float(self.right), float(self.wrong), ends)
        yield ends.cumsum(axis=0)[settings["rounds"] - 1] / settings["rounds"][:, None, None]

    def _binned(self, X: np.ndarray) -> np.ndarray:
        columns = [edges.searchsorted(values) for edges, values in zip(self.edges_, X.T, strict=True)]
        return np.column_stack(columns).astype(np.uint8)


@kernel()
def _boost(
    bins: np.ndarray,
    y: np.ndarray,
    queries: np.ndarray,
    fewest: int,
    right: float,
    wrong: float,
    ends: np.ndarray,
) -> None:
    """Fill `ends[round, query]` with the class shares at the end of that path."""
    for query in range(len(queries)):
        weights = np.ones(len(y))
        for turn in range(len(ends)):
            rows, passed, shares = np.arange(len(y)), np.zeros(len(y), np.int64), ends[turn, query]
            while True:
                column, low, high = _best_test(bins, y, weights, rows, queries[query], fewest, len(shares))
                if column < 0:
                    break
                rows = rows[(low <= bins[rows, column]) & (bins[rows, column] <= high)]
                passed[rows] += 1
            shares += np.bincount(y[rows], minlength=len(shares)) / len(rows)
            answer = shares.argmax()
            for row in range(len(y)):
                weights[row] *= (right if y[row] == answer else wrong) ** passed[row]
            weights /= weights.max()


@kernel()
def _best_test(
    bins: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    rows: np.ndarray,
    query: np.ndarray,
    fewest: int,
    n_classes: int,
) -> tuple[int, int, int]:
    """The column and the range of its bins, around the query's, whose rows have the least entropy."""
    totals = np.bincount(y[rows], weights[rows], minlength=n_classes)
    best, least = (-1, 0, 0), np.log((totals > 0).sum()) - LEAST_GAIN
    if least < 0:
        return best
    held, sizes = np.zeros((len(query), BINS, n_classes)), np.zeros((len(query), BINS), np.int64)
    for row in rows:
        # The classes weigh the same here, so that a move towards a rare one counts as a gain.
        weight = weights[row] / totals[y[row]] if totals[y[row]] else 0.0
        for column in range(len(query)):
            held[column, bins[row, column], y[row]] += weight
            sizes[column, bins[row, column]] += 1
    kept = np.empty(n_classes)
    for column in range(len(query)):
        for start, step in ((0, 1), (BINS - 1, -1)):
            kept[:], size, is_new = 0.0, 0, False
            for last in range(start, BINS - 1 - start, step):
                for label in range(n_classes):
                    kept[label] += held[column, last, label]
                size, is_new = size + sizes[column, last], is_new or sizes[column, last] > 0
                if is_new and (last - np.int64(query[column])) * step >= 0 and fewest <= size < len(rows):
                    entropy, is_new = _entropy(kept), False
                    if entropy < least:
                        best, least = (column, min(start, last), max(start, last)), entropy - LEAST_GAIN
    return best


@kernel()
def _entropy(weights: np.ndarray) -> float:
    total, entropy = weights.sum(), 0.0
    for weight in weights:
        if weight > 0:
            entropy -= weight / total * np.log(weight / total)
    return entropy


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

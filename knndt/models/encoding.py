"""Fills gaps and turns categories into 0/1 columns, from what the training rows alone show."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from knndt.records.data import Column

IMPUTERS = ("median", "regression")
FEWEST_ROWS_PER_LEVEL = 3
MOST_LEVELS = 50
MOST_PREDICTORS = 30
RIDGE = 0.1  # per row, on standardised columns: small tables have few observed rows for each coefficient
NUMERIC, POOLED = -2, -1


class Encoder(TransformerMixin, BaseEstimator):
    """`n_levels` has an entry per input column: 0 for numbers, else how many level codes it can hold.

    Output column i comes from input column `sources_[i]`. It is that column's number where `levels_[i]` is
    NUMERIC, and otherwise says whether the cell holds that level (or, for POOLED, any rare one).
    """

    def __init__(self, n_levels: Sequence[int] = (), imputer: str = "median") -> None:
        self.n_levels = n_levels
        self.imputer = imputer

    def fit(self, X: np.ndarray, y: object = None) -> Self:
        gaps = np.isnan(X)
        self.fill_ = _medians(X, len(X) - gaps.sum(axis=0))
        levels = [np.array([NUMERIC])] * len(self.n_levels)
        self.categorical_ = np.flatnonzero(self.n_levels)
        readings = [np.empty(0)]
        for column in self.categorical_.tolist():
            codes = X[~gaps[:, column], column].astype(np.int64)
            counts = np.bincount(codes, minlength=self.n_levels[column])
            self.fill_[column] = counts.argmax()
            levels[column], reading = _levels(counts)
            readings.append(reading)
        self.readings_ = np.concatenate(readings)
        self.reading_starts_ = np.cumsum([len(reading) for reading in readings[:-1]], dtype=np.int64)
        self.sources_ = np.repeat(np.arange(len(levels)), [len(own) for own in levels])
        self.levels_ = np.concatenate(levels)
        self.regressed_ = np.empty(0, dtype=np.int64)
        if self.imputer == "regression":
            self._fit_regressions(self._encode(X, gaps), gaps[:, self.sources_])
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        gaps = np.isnan(X)
        encoded = self._encode(X, gaps)
        filled = encoded.copy() if len(self.regressed_) else encoded
        for place, column in enumerate(self.regressed_):
            rows = gaps[:, self.sources_[column]]
            guesses = (encoded[rows] * self.slopes_[place]).sum(axis=1) + self.intercepts_[place]
            filled[rows, column] = guesses.clip(*self.ranges_[place])
        return filled

    def undo(self, X: np.ndarray, inputs: np.ndarray) -> None:
        """Write to `inputs` the numbers and level codes that X shows. Gaps stay filled, and levels pooled."""
        for values, source, level in zip(X.T, self.sources_.tolist(), self.levels_.tolist(), strict=True):
            if level == NUMERIC:
                inputs[:, source] = values
                continue
            if len(others := set(self.readings_of(source).tolist()) - {level}) == 1:
                inputs[values < 0.5, source] = others.pop()
            inputs[values > 0.5, source] = level

    def readings_of(self, source: int) -> np.ndarray:
        """The level that each of a categorical column's codes, from -1 on, is read as."""
        start = self.reading_starts_[self.categorical_.searchsorted(source)]
        return self.readings_[start : start + self.n_levels[source] + 1]

    def output_names(self, columns: Sequence[Column]) -> list[str | tuple[str, str]]:
        """A numeric column's name, or a 0/1 column's source and level."""
        names: list[str | tuple[str, str]] = []
        for source, level in zip(self.sources_.tolist(), self.levels_.tolist(), strict=True):
            column = columns[source]
            if level == NUMERIC:
                names.append(column.name)
            else:
                names.append((column.name, "a rare level" if level == POOLED else column.levels[level]))
        return names

    def _encode(self, X: np.ndarray, gaps: np.ndarray) -> np.ndarray:
        filled = np.where(gaps, self.fill_, X)
        if not len(self.categorical_):
            return np.ascontiguousarray(filled)
        codes = filled[:, self.categorical_].astype(np.int64)
        filled[:, self.categorical_] = self.readings_[self.reading_starts_ + codes + 1]
        spread = filled[:, self.sources_]
        return np.ascontiguousarray(np.where(self.levels_ == NUMERIC, spread, spread == self.levels_))

    def _fit_regressions(self, encoded: np.ndarray, gaps: np.ndarray) -> None:
        """Ridge-regress each numeric column that has gaps on those most like it, filled by the median."""
        self.regressed_ = np.flatnonzero(gaps.any(axis=0) & ~gaps.all(axis=0) & (self.levels_ == NUMERIC))
        scale = np.where(np.ptp(encoded, axis=0) > 0, encoded.std(axis=0), np.inf)
        standard = (encoded - encoded.mean(axis=0)) / scale
        closest_first = np.argsort(-np.abs(standard[:, self.regressed_].T @ standard), kind="stable")
        self.slopes_ = np.zeros((len(self.regressed_), encoded.shape[1]))
        self.intercepts_ = np.zeros(len(self.regressed_))
        self.ranges_ = np.zeros((len(self.regressed_), 2))
        for place, (column, closest) in enumerate(zip(self.regressed_, closest_first, strict=True)):
            others, rows = closest[closest != column][:MOST_PREDICTORS], ~gaps[:, column]
            known, observed = encoded[:, others][rows], encoded[rows, column]
            centred = (known - known.mean(axis=0)) / scale[others]
            damped = centred.T @ centred + RIDGE * len(known) * np.eye(len(others))
            slopes = np.linalg.solve(damped, centred.T @ (observed - observed.mean())) / scale[others]
            self.slopes_[place, others] = slopes
            self.intercepts_[place] = observed.mean() - slopes @ known.mean(axis=0)
            self.ranges_[place] = observed.min(), observed.max()


def _medians(X: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """Each column's median, or 0 where it has no value. Several times faster than `nanmedian`."""
    ordered, columns = np.sort(X, axis=0), np.arange(X.shape[1])
    middle = ordered[(observed - 1) // 2, columns] / 2 + ordered[observed // 2, columns] / 2
    return np.where(observed > 0, middle, 0.0)


def _levels(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The levels that get a column, and the level that each code (from -1, unseen, on) is read as."""
    seen = np.flatnonzero(counts)
    if len(seen) <= 2:
        own, columns = seen, seen[-1:] if len(seen) else np.array([POOLED])
    else:
        commonest = np.argsort(-counts, kind="stable")[:MOST_LEVELS]
        own = np.sort(commonest[counts[commonest] >= FEWEST_ROWS_PER_LEVEL])
        columns = own if len(own) == len(seen) else np.append(own, POOLED)
    # Without a pool, a level that training never showed says no more than a gap does.
    reading = np.full(len(counts) + 1, float(POOLED if len(own) < len(seen) else counts.argmax()))
    reading[own + 1] = own
    return columns, reading

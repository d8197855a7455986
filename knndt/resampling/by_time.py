"""Earlier rows train, and later ones score."""

from functools import cached_property

import numpy as np

from knndt.errors import UserError, counted
from knndt.resampling.base import TEST, TRAIN, UNUSED, Probe, Split, Splitter

FEWEST_ROWS_TO_PROBE = 50


class TimeSplitter(Splitter):
    """The later half of the rows is cut into periods. Each is scored by a model of all the rows before it."""

    scheme = "forward-chaining validation"
    repeatable = False

    def divide(self, rows: np.ndarray, folds: int, random: np.random.Generator) -> list[Split]:
        starts = self._times_at(rows, np.linspace(0.5, 1, folds + 1)[:-1])
        return [
            self._split(rows, *period, random) for period in zip(starts, [*starts[1:], np.inf], strict=True)
        ]

    def fifths(self, rows: np.ndarray, random: np.random.Generator) -> list[Split]:
        return [self._split(rows, self._times_at(rows, np.array([0.8]))[0], np.inf, random)]

    def manner(self) -> list[str]:
        return [f"made by “{self.dataset.summary.time}”, with every scored row later than its training rows"]

    def notes(self) -> list[str]:
        return [f"Folds follow '{self.dataset.summary.time}': earlier rows train, and later ones score."]

    def probe(self) -> Probe | None:
        if (
            self.dataset.times is None
            or len(dated := np.flatnonzero(~np.isnan(self._times))) < FEWEST_ROWS_TO_PROBE
        ):
            return None
        try:
            split = self.fifth(dated, 0)
        except UserError:
            return None  # nobody asked for this split
        column = self.dataset.summary.time
        return Probe(
            split,
            f"on the latest {len(split.test):,} rows by '{column}', when trained on earlier ones",
            f"Expect that on future rows. To search and score by time, set cv.time to '{column}'.",
        )

    @cached_property
    def _times(self) -> np.ndarray:
        assert self.dataset.times is not None
        return self.dataset.times

    def _times_at(self, rows: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """The times that these shares of `rows` come before, or as near as equal times allow."""
        if gaps := int(np.isnan(self._times[rows]).sum()):
            raise UserError(
                f"cv.time needs a time for every row, and '{self.dataset.summary.time}' lacks one in "
                f"{counted(gaps, 'row')}. Fill those in, or remove them."
            )
        times, counts = np.unique(self._times[rows], return_counts=True)
        if len(times) < 2:
            return np.full(len(shares), np.inf)
        before = np.cumsum(counts)[:-1] / len(rows)
        return times[1:][np.abs(before - shares[:, None]).argmin(axis=1)]

    def _split(self, rows: np.ndarray, start: float, end: float, random: np.random.Generator) -> Split:
        times, groups = self._times[rows], self.groups[rows]
        earlier, within = times < start, (start <= times) & (times < end)
        # A group with rows on both sides serves one side, drawn by lot, and its other rows rest.
        both = random.permutation(np.intersect1d(groups[earlier], groups[within]))
        scored, trained = np.array_split(both, [-(-len(both) // 3)])
        roles = np.full(len(self.groups), UNUSED, dtype=np.int8)
        roles[rows[earlier & ~np.isin(groups, scored)]] = TRAIN
        roles[rows[within & ~np.isin(groups, trained)]] = TEST
        return Split(roles)

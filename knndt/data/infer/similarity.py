"""How alike rows are in their features, which tells a patient's number from a measurement.

Rows with the same patient's number resemble each other more than they do the rows of the next number. Rows of
the same age are no closer to each other than to those a year older. The target plays no part.
"""

from collections.abc import Sequence

import numpy as np

from knndt.data.infer.kinds import ParsedColumn

_MOST_COLUMNS = 100
_MOST_PAIRS = 1000
_FEWEST_PAIRS = 8
_OTHER_CATEGORY = 0.4  # a little more than two rows drawn at random differ in rank
_SIDES = (-1, -1, 1, 1)


class Similarity:
    """Rows are compared by their ranks in each column, from 0 to 1."""

    def __init__(self, features: Sequence[ParsedColumn], rows: int) -> None:
        columns = features[:: -(-len(features) // _MOST_COLUMNS) or 1]
        self.names = np.array([column.name for column in columns], object)
        self.nominal = np.array([column.categories is not None for column in columns], bool)
        # Measured finely enough that two rows seldom agree by chance.
        self.fine = ~self.nominal & np.array(
            [len(one.distinct) >= 10 and one.tally[1].max() + one.gaps < 0.3 * rows for one in columns], bool
        )
        self.ranks = np.empty((rows, len(columns)), np.float32)
        for place, column in enumerate(columns):
            counts = column.tally[1]
            middles = np.append((counts.cumsum() - counts / 2) / column.filled, 0.5)
            self.ranks[:, place] = column.codes if column.categories else middles[column.codes]

    def cohesion(self, codes: np.ndarray, source: str, settled: np.ndarray) -> float:
        """How often a row is closer to one with its own code than to one with the next code up or down.

        That is 0.5 for a measurement, however smoothly the other columns follow it, and 1 for a patient's
        number whose rows are near duplicates. What chance could add is taken off. Rows that share a code in
        `settled` are known to belong together, and count as one. The column `source` is not looked at.
        """
        random = np.random.default_rng(0)
        rows = random.permutation(np.flatnonzero(codes >= 0))
        rows = rows[np.argsort(codes[rows], kind="stable")]
        _, starts, sizes = np.unique(codes[rows], return_index=True, return_counts=True)
        run = np.repeat(np.arange(len(sizes)), sizes)
        pairs = np.flatnonzero((run[:-1] == run[1:]) & (settled[rows[:-1]] != settled[rows[1:]]))
        pairs = random.permutation(pairs)[:_MOST_PAIRS]
        ends = np.sort([settled[rows[pairs]], settled[rows[pairs + 1]]], axis=0)
        different = len(np.unique(ends[0] * len(codes) + ends[1]))
        independent = min(different, len(np.union1d(pairs, pairs + 1)) * 3 // 4)
        used = self.names != source
        if independent < _FEWEST_PAIRS or len(sizes) < 2 or not used.any():
            return 0.0
        own = self._differences(rows[pairs], rows[pairs + 1])[:, used]
        wins = []
        for side in _SIDES:
            beside = run[pairs] + side
            beside = np.where((beside < 0) | (beside == len(sizes)), beside - 2 * side, beside)
            others = rows[starts[beside] + random.integers(sizes[beside])]
            lead = self._differences(rows[pairs], others)[:, used] - own
            # A hair's lead, as `birth_year` gives `age`, is a draw.
            wins.append(np.clip(lead.mean(axis=1) / 0.04, -1, 1).mean())
            if wins[0] < 0.1:
                break  # as for nearly every column: the other sides will not make it evidence
        return float(0.5 + np.mean(wins) / 2 - 0.8 / np.sqrt(independent))

    def points(self, rows: np.ndarray, only_fine: bool) -> np.ndarray:
        """Coordinates for `rows`. The logit undoes the ranks' squeezing of the tails."""
        numbers = self.ranks[rows][:, self.fine if only_fine else ~self.nominal]
        parts = [np.log(numbers / (1 - numbers))]
        for codes in () if only_fine else self.ranks[rows][:, self.nominal].T:
            parts.append(2 * (codes[:, None] % 8 == np.arange(min(codes.max() + 1, 8))))
        return np.hstack(parts, dtype=np.float32)

    def _differences(self, these: np.ndarray, those: np.ndarray) -> np.ndarray:
        steps = np.abs(self.ranks[these] - self.ranks[those])
        return np.where(self.nominal, _OTHER_CATEGORY * (steps > 0), steps)

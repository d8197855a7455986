"""The splits of one dataset, which all its models share."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit

from knndt.config.schema import Config
from knndt.data.dataset import Dataset
from knndt.data.duplicates import bundles, first_copies
from knndt.errors import UserError
from knndt.records import Evaluation
from knndt.records.study import Protocol

REPEAT_BELOW_ROWS = 2_000
REPEATS = 5
SINGLE_OUTER_SPLIT_ABOVE_ROWS = 10_000
SINGLE_OUTER_SPLIT_FROM_GROUPS = 1_000
FEWEST_GROUPS_TO_RESAMPLE = 3
UNUSED, TRAIN, TEST = 0, 1, 2
SEARCH_STREAM, OUTER_STREAM, INNER_STREAM = range(3)


@dataclass(frozen=True, eq=False)
class Split:
    roles: np.ndarray  # int8 per row: UNUSED, TRAIN or TEST

    @property
    def train(self) -> np.ndarray:
        return np.flatnonzero(self.roles == TRAIN)

    @property
    def test(self) -> np.ndarray:
        return np.flatnonzero(self.roles == TEST)


@dataclass(frozen=True, eq=False)
class Folds:
    search: list[Split]  # score the logged trials
    outer: list[Split]  # score the headline
    inner: list[list[Split]]  # score the search inside each outer split; nested only
    bundles: np.ndarray  # rows with the same code are never parted
    protocol: Protocol
    notes: list[str]

    def smallest_training_set(self) -> int:
        return min(len(split.train) for splits in (self.search, *self.inner) for split in splits)

    def arrays(self) -> dict[str, np.ndarray]:
        named = {"search": self.search, "outer": self.outer}
        named |= {f"inner_{place}": splits for place, splits in enumerate(self.inner)}
        return {name: np.array([split.roles for split in splits]) for name, splits in named.items()}


def make_folds(dataset: Dataset, config: Config, metric: str, evaluation: Evaluation) -> Folds:
    n = len(dataset.target)
    everyone = np.arange(n)
    copied_from = first_copies(dataset.features)
    dealer = Dealer(dataset, bundles(copied_from, dataset.groups), config.seed)
    repeats = config.cv.repeats or (REPEATS if n < REPEAT_BELOW_ROWS else 1)

    n_bundles = int(dealer.bundles.max()) + 1
    plenty = n > SINGLE_OUTER_SPLIT_ABOVE_ROWS and n_bundles >= SINGLE_OUTER_SPLIT_FROM_GROUPS
    single_outer = evaluation == "holdout" or (evaluation == "nested" and plenty)
    outer = [dealer.fifth(everyone, OUTER_STREAM)] if single_outer else []
    searched = outer[0].train if evaluation == "holdout" else everyone
    if config.cv.folds == 1:
        partitions = [[dealer.fifth(searched, SEARCH_STREAM)]]
    else:
        partitions = dealer.partitions(searched, config.cv.folds, repeats, SEARCH_STREAM)
    search = [split for partition in partitions for split in partition]
    outer = outer or search
    inner = []
    if evaluation == "nested":
        way_out = ", or set evaluation=cv, whose scores are optimistic"
        for place, split in enumerate(outer):
            inner += dealer.partitions(split.train, config.cv.inner_folds, 1, INNER_STREAM + place, way_out)

    protocol = Protocol(
        evaluation=evaluation,
        metric=metric,
        selection=config.selection,
        seed=config.seed,
        folds=len(partitions[0]),
        repeats=len(partitions),
        outer_splits=len(outer),
        inner_folds=min(map(len, inner), default=None),
        test_share=sum(len(split.test) for split in outer) / sum(len(split.train) for split in outer),
        groups=n_bundles if n_bundles < n else None,
        copies=int((copied_from != everyone).sum()),
        splits_hash=_hash(outer, config.seed),
    )
    return Folds(search, outer, inner, dealer.bundles, protocol, _notes(protocol, config))


def _hash(splits: Sequence[Split], seed: int) -> str:
    roles = b"".join(split.roles.tobytes() for split in splits)
    return hashlib.sha256(roles + str(seed).encode()).hexdigest()[:16]


def _notes(protocol: Protocol, config: Config) -> list[str]:
    notes = []
    if protocol.copies:
        rows = "1 row copies" if protocol.copies == 1 else f"{protocol.copies:,} rows copy"
        notes.append(f"{rows} an earlier row; copies stay in one fold.")
    for name, used, asked in (
        ("folds", protocol.folds, config.cv.folds),
        ("inner folds", protocol.inner_folds, config.cv.inner_folds),
    ):
        if used is not None and used < asked:
            notes.append(f"Using {used} {name}, not {asked}: with more, some could not be scored.")
    return notes


@dataclass(frozen=True, eq=False)
class Dealer:
    """Deals bundles of rows into stratified folds.

    scikit-learn's grouped splitter loops over groups in Python, and one copied row makes every row a group.
    """

    dataset: Dataset
    bundles: np.ndarray
    seed: int

    def partitions(
        self, rows: np.ndarray, most_folds: int, repeats: int, stream: int, way_out: str = ""
    ) -> list[list[Split]]:
        """Distinct partitions of `rows`, into as many folds as can all be scored."""
        for folds in range(min(most_folds, len(rows)), 1, -1):
            dealt = [self._deal(rows, folds, stream, repeat) for repeat in range(repeats)]
            if all(self._can_score(split) for partition in dealt for split in partition):
                distinct = {frozenset(split.roles.tobytes() for split in each): each for each in dealt}
                return list(distinct.values())
        raise self._too_few(way_out)

    def fifth(self, rows: np.ndarray, stream: int) -> Split:
        """An 80/20 split, or the nearest that groups allow."""
        scorable = [split for split in self._deal(rows, 5, stream, 0) if self._can_score(split)]
        usable = [
            split for split in scorable if len(set(self.bundles[split.test])) >= FEWEST_GROUPS_TO_RESAMPLE
        ]
        if scorable and not usable:
            raise UserError(
                f"A held-out fifth would have fewer than {FEWEST_GROUPS_TO_RESAMPLE} independent rows or "
                "groups, too few to score. Use evaluation: nested."
            )
        if not usable:
            raise self._too_few()
        return min(usable, key=lambda split: abs(len(split.test) - len(rows) // 5))

    def _deal(self, rows: np.ndarray, folds: int, stream: int, repeat: int) -> list[Split]:
        random = np.random.default_rng([self.seed, stream, repeat])
        bundle = np.unique(self.bundles[rows], return_inverse=True)[1]
        n_strata = max(len(self.dataset.labels), 1)
        stratum = self.dataset.target[rows] if self.dataset.labels else 0
        cells = np.bincount(bundle * n_strata + stratum, minlength=(bundle.max() + 1) * n_strata)
        counts = cells.reshape(-1, n_strata)
        sizes, luck = counts.sum(axis=1), random.random(len(counts))
        # Large bundles go first, loosely enough that repeats differ. Single rows then even the folds out.
        order = np.lexsort((luck, counts.argmax(axis=1), -(sizes - 1) * (0.25 + luck)))
        fold = np.empty(len(counts), dtype=np.int64)
        fold[order] = _emptiest_folds(counts[order] / np.maximum(counts.sum(axis=0), 1), sizes[order], folds)
        roles = np.full((folds, len(self.bundles)), UNUSED, dtype=np.int8)
        roles[:, rows] = np.where(fold[bundle] == np.arange(folds)[:, None], TEST, TRAIN)
        return [Split(own) for own in roles]

    def _can_score(self, split: Split) -> bool:
        sides = (self.dataset.target[split.train], self.dataset.target[split.test])
        return all(len(side) > 1 and (not self.dataset.labels or np.ptp(side) > 0) for side in sides)

    def _too_few(self, way_out: str = "") -> UserError:
        summary = self.dataset.summary
        has = f"The table has {summary.rows} rows"
        if summary.classes:
            rarest = min(summary.classes, key=summary.classes.__getitem__)
            has = f"Class '{rarest}' has {summary.classes[rarest]} of the {summary.rows} rows"
        if (n_bundles := self.bundles.max() + 1) < summary.rows:
            has += f", which form {n_bundles} groups that must stay together"
        need = "two classes" if summary.classes else "two rows"
        return UserError(f"{has}: too few for every fold to hold {need}. Add data{way_out}.")


@njit(cache=True, nogil=True)
def _emptiest_folds(shares: np.ndarray, sizes: np.ndarray, folds: int) -> np.ndarray:
    """Give each bundle in turn to the fold that has least of its classes, then to the smallest."""
    held, rows = np.zeros((folds, shares.shape[1])), np.zeros(folds)
    chosen = np.zeros(len(shares), dtype=np.int64)
    for bundle in range(len(shares)):
        best, least = 0, np.inf
        for fold in range(folds):
            overlap = 0.0
            for stratum in range(shares.shape[1]):
                overlap += held[fold, stratum] * shares[bundle, stratum]
            if overlap < least * (1 - 1e-9) or (overlap <= least * (1 + 1e-9) and rows[fold] < rows[best]):
                best, least = fold, overlap
        chosen[bundle] = best
        rows[best] += sizes[bundle]
        for stratum in range(shares.shape[1]):
            held[best, stratum] += shares[bundle, stratum]
    return chosen

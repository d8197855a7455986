"""The splits of one dataset, which all its models share."""

import hashlib
import pkgutil
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from knndt.config.schema import Config
from knndt.data.dataset import Dataset
from knndt.data.duplicates import first_duplicates, joint_groups
from knndt.records import Evaluation
from knndt.records.study import Protocol
from knndt.resampling import SPLITTERS
from knndt.resampling.base import Probe, Split
from knndt.resampling.stratified import StratifiedSplitter

REPEAT_BELOW_ROWS = 2_000
REPEATS = 5
SINGLE_OUTER_SPLIT_ABOVE_ROWS = 10_000
SINGLE_OUTER_SPLIT_FROM_GROUPS = 1_000
SEARCH_STREAM, OUTER_STREAM, INNER_STREAM = range(3)


@dataclass(frozen=True, eq=False)
class Folds:
    search: list[Split]  # score the logged trials
    outer: list[Split]  # score the headline
    inner: list[list[Split]]  # score the search inside each outer split; nested only
    probes: list[Probe]
    groups: np.ndarray  # rows with the same code are never parted
    protocol: Protocol
    notes: list[str]

    def searched(self) -> list[Split]:
        """Every split that trials are scored on."""
        return [split for splits in (self.search, *self.inner) for split in splits]

    def inner_hash(self) -> str | None:
        """The seed and the outer splits decide stratified inner ones, but not those of every kind."""
        if self.protocol.scheme == StratifiedSplitter.scheme:
            return None
        return _hash(self.searched(), self.protocol.seed)

    def arrays(self) -> dict[str, np.ndarray]:
        named = {"search": self.search, "outer": self.outer}
        named |= {f"inner_{place}": splits for place, splits in enumerate(self.inner)}
        return {name: np.array([split.roles for split in splits]) for name, splits in named.items()}


def make_folds(dataset: Dataset, config: Config, metric: str, evaluation: Evaluation) -> Folds:
    n = len(dataset.target)
    everyone = np.arange(n)
    duplicate_of = first_duplicates(dataset.features)
    groups = joint_groups(duplicate_of, dataset.groups)
    kinds = {
        key: pkgutil.resolve_name(home)(dataset, groups, config.seed, getattr(config.cv, key))
        for key, home in SPLITTERS.items()
    }
    asked = [splitter for splitter in kinds.values() if splitter.column]
    splitter = asked[0] if asked else StratifiedSplitter(dataset, groups, config.seed)
    probes = [] if asked else list(filter(None, (kind.probe() for kind in kinds.values())))
    repeats = (config.cv.repeats or (REPEATS if n < REPEAT_BELOW_ROWS else 1)) if splitter.repeatable else 1
    n_groups = int(groups.max()) + 1
    plenty = (
        not config.cv.site
        and n > SINGLE_OUTER_SPLIT_ABOVE_ROWS
        and n_groups >= SINGLE_OUTER_SPLIT_FROM_GROUPS
    )
    single_outer = evaluation == "holdout" or (evaluation == "nested" and plenty)
    outer = [splitter.fifth(everyone, OUTER_STREAM)] if single_outer else []
    searched = outer[0].train if evaluation == "holdout" else everyone
    if config.cv.folds == 1:
        partitions = [[splitter.fifth(searched, SEARCH_STREAM)]]
    else:
        partitions = splitter.partitions(searched, config.cv.folds, repeats, SEARCH_STREAM)
    search = [split for partition in partitions for split in partition]
    outer = outer or search
    inner: list[list[Split]] = []
    if evaluation == "nested":
        way_out = ", or set evaluation=cv, whose scores are optimistic"
        for place, split in enumerate(outer):
            inner += splitter.partitions(split.train, config.cv.inner_folds, 1, INNER_STREAM + place, way_out)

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
        groups=n_groups if n_groups < n else None,
        copies=int((duplicate_of != everyone).sum()),
        splits_hash=_hash(outer, config.seed),
        scheme=splitter.scheme,
        manner=splitter.manner(),
    )
    return Folds(search, outer, inner, probes, groups, protocol, splitter.notes() + _notes(protocol, config))


def _hash(splits: Sequence[Split], seed: int) -> str:
    roles = b"".join(split.roles.tobytes() for split in splits)
    return hashlib.sha256(roles + str(seed).encode()).hexdigest()[:16]


def _notes(protocol: Protocol, config: Config) -> list[str]:
    notes = []
    if protocol.copies:
        rows = "1 row duplicates" if protocol.copies == 1 else f"{protocol.copies:,} rows duplicate"
        notes.append(f"{rows} an earlier row; duplicates stay in one fold.")
    for name, used, asked in (
        ("folds", protocol.folds, config.cv.folds),
        ("inner folds", protocol.inner_folds, config.cv.inner_folds),
    ):
        if used is not None and used < asked and not config.cv.site:
            notes.append(f"Using {used} {name}, not {asked}: with more, some could not be scored.")
    return notes
